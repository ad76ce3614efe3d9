"""Groups and states in a catalogue: reading them, hearing them, editing them and restoring over them."""

import json
import pickle
from pathlib import Path

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Catalogue, CatalogueError, Compressor, Delay, HighPass, LowPass, restore, snapshot
from ecs_audio.cli import main
from ecs_audio.clips import watcher
from tests.support.rig import CLICK, fit, largest_step
from tests.support.workers import replace, wait_until

TOML = """\
[groups.master]
defaults = { max_distance = 700, distance_model = "inverse" }

[groups.steps]
parent = "sfx"
gain = 0.5
defaults = { pitch_variance = 0.1 }

[groups.music]
effects = [{ type = "Compressor", ratio = 2 }]
duck_under = [{ other = "speech", gain = 0.3, hold = 0.6 }]

[states.hurt]
fade = 0.5
gain = { music = 0.5, "ui.clicks" = 0 }
low_pass = { sfx = 600, music = 2000 }
pitch = { sfx = 0.9 }
"""
LONGHAND = """\
groups.master.defaults.max_distance = 7e2
groups.master.defaults.distance_model = 'inverse'
"groups.steps" = { parent = "sfx", gain = 0.5, defaults = { pitch_variance = 0.1 } }
[[groups.music.effects]]
type = "Compressor"
ratio = 2.0
[groups.music.duck_under]
other = "speech"
gain = 0.3
hold = 0.6
[states.hurt]
fade = 0.5
pitch.sfx = 0.9
[states.hurt.gain]
ui.clicks = 0
music = 0.5
[states.hurt.low_pass]
sfx = 600
music = 2_000
"""
TABLES = msgspec.toml.decode(TOML)


def load(folder, text, name="sounds.toml"):
    (folder / name).write_bytes(text.encode())
    return Catalogue.load(folder / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", LONGHAND),
        ("a.toml", "\ufeff" + TOML.replace("\n", "\r\n")),
        ("a.json", json.dumps(TABLES)),
        ("a.json", json.dumps({f"{kind}.{name}": TABLES[kind][name] for kind in TABLES for name in TABLES[kind]})),
    ],
    ids=["longhand", "windows", "json", "flat json"],
)
def test_the_tables_read_the_same_however_they_are_typed(tmp_path, name, text):
    catalogue, usual = load(tmp_path, text, name), Catalogue(TABLES)
    assert (catalogue.groups, catalogue.states, len(catalogue)) == (usual.groups, usual.states, 0)
    assert catalogue.groups["music"].effects == (Compressor(ratio=2),)
    assert catalogue.states["hurt"].gain == {"music": 0.5, "ui.clicks": 0}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gain = 0.5\n", "gian = 0.5\n", "'groups.steps'.*`gain`"),
        ("gain = 0.5\n", "volume = 0.5\n", "'groups.steps'.*`gain`"),
        ("gain = 0.5\n", "gain = -6\n", "'groups.steps'.*gain cannot be -6"),
        ("defaults = { p", "default = { p", "'groups.steps.default'.*`defaults`"),
        ("pitch_variance", "pitch_varience", "'groups.steps'.*`pitch_variance`"),
        ("pitch_variance", "gain", "'groups.steps'.*cannot hold `gain`"),
        ('"inverse"', '"invers"', "'groups.master'.*`inverse`"),
        ("max_distance = 700", "max_distance = 7, ref_distance = 9", "'groups.master'.*ref_distance"),
        ('"Compressor"', '"compresor"', "'groups.music'.*`Compressor`"),
        ('"Compressor", ratio = 2', '"LowPass"', "'groups.music'.*needs `hz`"),
        ('type = "Compressor", ', "", "'groups.music'.*`type`"),
        ("ratio", "ration", "'groups.music'.*`ratio`"),
        ("ratio = 2", "ratio = 0", "'groups.music'.*ratio cannot be 0"),
        ("duck_under", "ducks_under", "'groups.music'.*`duck_under`"),
        ("hold", "holds", "'groups.music'.*`hold`"),
        ('other = "speech", ', "", "'groups.music'.*needs `other`"),
        ('"speech"', '"master"', "'groups.music'.*contains"),
        ('parent = "sfx"', 'parent = "steps"', "'groups.steps'.*cycle"),
        ("[groups.master]", '[groups.master]\nparent = "sfx"', "'groups.master'.*no `parent`"),
        ("low_pass", "lowpass", "'states.hurt.lowpass'.*`low_pass`"),
        ("fade", "faed", "'states.hurt'.*`fade`"),
        ("{ sfx = 0.9 }", "0.9", "'states.hurt'.*for each group"),
        ("sfx = 600", "sfx = 0", "'states.hurt'.*low_pass of 'sfx'"),
        ("[states.hurt]", "[state.hurt]", "'state.hurt'.*`states`"),
        ("[groups.steps]", "[Group.steps]", "'Group.steps'.*`groups`"),
        ("[states.hurt]", "[states]", r"'states'.*\[states.NAME\]"),
    ],
)
def test_a_mistake_names_its_table_and_the_right_word(tmp_path, capsys, old, new, message):
    assert old in TOML
    with pytest.raises(CatalogueError, match=message) as caught:
        load(tmp_path, TOML.replace(old, new))
    assert main(["check", str(tmp_path / "sounds.toml")]) == 1
    assert str(caught.value).splitlines()[0].split(": ", 1)[1] in capsys.readouterr().err


def test_check_counts_the_tables_and_doubts_a_misspelt_group(tmp_path, capsys):
    load(tmp_path, TOML)
    assert main(["check", str(tmp_path / "sounds.toml")]) == 0
    printed = capsys.readouterr()
    assert "3 groups, 1 states" in printed.out and not printed.err
    load(tmp_path, TOML.replace("music = 0.5", "musci = 0.5"))
    assert main(["check", str(tmp_path / "sounds.toml")]) == 0
    assert "'states.hurt': no sound here plays in the group 'musci'. Did you mean 'music'?" in capsys.readouterr().err


@pytest.mark.parametrize(
    "ids",
    [
        ["groups.x", "states.y"],
        ["groups", "states"],
        ["groups", "groups.x", "groups.x.y"],
        ["groups.x.defaults", "groups.x.effects.deep.er", "groups.y.duck_under"],
        ["states.y.gain", "states.y.pitch.sfx", "states.y.low_pass.a.b"],
        ["groups.path.variants", "states.variants.path"],
        ["groups.x", "groups.x.markers", "groupsx", "my.groups.x"],
    ],
)
@pytest.mark.parametrize("file", ['path = "a.wav"', 'variants = ["a.wav"]'])
def test_a_table_that_names_a_file_is_a_sound_as_it_always_was(tmp_path, ids, file):
    for header in ("[{}]", '["{}"]'):
        catalogue = load(tmp_path, "".join(f"{header.format(id)}\n{file}\ngain = 0.5\n" for id in ids))
        assert {id: (entry.paths, entry.options) for id, entry in catalogue.items()} == {
            id: (("a.wav",), {"gain": 0.5}) for id in ids
        }
        assert not catalogue.groups and not catalogue.states


def test_sounds_and_groups_may_share_a_section(tmp_path):
    sounds = '[groups.cheer]\npath = "a.wav"\nmarkers = { peak = 1 }\n[groups.steps.soft]\npath = "b.wav"\n'
    catalogue = load(tmp_path, f"{TOML}{sounds}[groups.ui.clicks]\n[groups.defaults]\ngain = 0")
    assert list(catalogue) == ["groups.steps.soft", "groups.cheer"] and catalogue["groups.cheer"].markers == {"peak": 1}
    assert list(catalogue.groups) == ["master", "steps", "music", "ui.clicks", "defaults"]


def test_the_mix_is_heard_from_the_first_sample_and_each_mixer_has_its_own(make):
    catalogue = Catalogue(
        {
            "groups.sfx": {"gain": 0.5, "duck_under": {"other": "speech", "gain": 0.5, "fade": 0}},
            "groups.steps": {"parent": "sfx", "pitch": 2, "effects": [{"type": "Delay", "time": 0.01, "feedback": 0}]},
            "groups.speech": {"gain": 0.5},
            "groups.off": {"muted": True, "paused": True},
            "states.hurt": {"fade": 0, "gain": {"steps": 0.5}},
        }
    )
    make(catalogue=catalogue).mixer.group("steps").effects[0].wet = 1
    rig = make(catalogue=catalogue)
    rig.mixer.states["hurt"] = 1
    rig.mixer.play("blip", group="steps")
    rig.dc(group="speech", stereo=True, left=0)
    out = rig.left(1000)
    assert_allclose(out[[2, 40, 60, 482, 520, 540]], [1 / 16, 1 / 16, 0, 1 / 32, 1 / 32, 0], atol=1e-6)
    assert rig.mixer.group_muted("off") and rig.mixer.group_paused("off")


@pytest.fixture
def watched(make_rig, tmp_path, monkeypatch):
    """Makes a mixer that watches a catalogue, and a function that edits it."""
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watcher, "SETTLE_SECONDS", 0.02)

    def make(text):
        load(tmp_path, text)
        rig = make_rig(watch=True, root=tmp_path, catalogue="sounds.toml")

        def edit(old, new):
            nonlocal text
            assert old in text
            text = text.replace(old, new)
            (tmp_path / "draft").write_text(text)
            replace(tmp_path / "draft", tmp_path / "sounds.toml")
            wait_until(lambda: rig.mixer._core._edits._watcher.edits)
            return rig.left(3000)

        return rig, edit

    return make


def test_an_edit_to_a_group_writes_only_the_keys_that_changed(watched, caplog):
    rig, edit = watched(
        "[groups.a]\ngain = 0.5\npitch = 2\ndefaults = { rolloff = 2, send = 0 }\n[groups.b]\ngain = 0.5"
    )
    group = rig.mixer.group("a")
    rig.dc(group="a")
    group.pitch, group.defaults["send"] = 1, 1
    parts = [rig.left(100), edit("gain = 0.5\npitch", 'gain = 0.25\nparent = "b"\npitch')]
    assert parts[-1][-1] == 0.0625 and group.pitch == 1
    group.gain = 1
    parts.append(edit("rolloff = 2", "priority = 3"))
    assert parts[-1][-1] == 0.25 and group.defaults == {"send": 1, "priority": 3}
    parts.append(edit("[groups.b]\ngain = 0.5", ""))
    assert parts[-1][-1] == 0.5 and largest_step(*parts) < CLICK and not caplog.records
    rig.mixer.group("c").parent = "a"
    assert edit('gain = 0.25\nparent = "b"', 'gain = 0.125\nparent = "c"')[-1] == 0.0625 and group.parent == "b"
    assert "'groups.a'" in caplog.text and "cycle" in caplog.text


def test_an_edit_to_effects_keeps_the_running_ones_and_the_games_own(watched):
    rig, edit = watched('[groups.a]\neffects = [{ type = "LowPass", hz = 9000 }, { type = "Delay", wet = 0 }]')
    effects = rig.mixer.group("a").effects
    low_pass = effects[0]
    effects[1].time = 0.5
    effects.append(HighPass(1))
    rig.mixer.play("sine", loop=True, group="a")
    assert fit(edit("9000", "440")[2000:], 440)[0] == pytest.approx(0.5 * 0.5**0.5, rel=1e-2)
    edit("wet = 0", "wet = 0, feedback = 0")
    assert effects == [LowPass(440), Delay(0.5, 0, 0), HighPass(1)] and effects[0] is low_pass
    edit('"Delay", wet = 0, feedback = 0', '"Compressor"')
    assert effects == [LowPass(440), Compressor(), HighPass(1)] and effects[0] is low_pass


def test_edits_to_states_and_ducks_are_heard(watched):
    rig, edit = watched(
        '[groups.a]\nduck_under = { other = "b", gain = 0.5, fade = 0 }\n[states.s]\ngain = { a = 0.5 }'
    )
    rig.dc(group="a"), rig.dc(group="b", stereo=True, left=0)
    rig.mixer.states["s"] = 1
    parts = [rig.left(13_000)]
    for old, new, level in [
        ("a = 0.5", "a = 0.25", 1 / 16),
        ("gain = 0.5", "gain = 0.75", 3 / 32),
        ("s.s", "s.t", 3 / 8),
    ]:
        parts.append(edit(old, new))
        assert parts[-1][-1] == level
    rig.mixer.states["s"] = rig.mixer.states["t"] = 1
    assert rig.left(13_000)[-1] == 3 / 32 and largest_step(*parts) < CLICK


def test_restore_resets_to_the_catalogue(make_rig):
    rig = make_rig(
        world=True, catalogue={"groups": {"a": {"gain": 0.5, "parent": "b"}, "b": {"gain": 0.5, "pitch": 2}}}
    )
    saved = snapshot()
    rig.mixer.group("a").parent, rig.mixer.group("b").gain, rig.mixer.group("b").pitch = None, 1, 1
    del saved["groups"]["b"]["declared"], saved["groups"]["b"]["pitch"]
    saved["groups"]["b"]["gain"] = 1  # As in a save from before the catalogue had the group.
    restore(saved)
    rig.dc(group="a")
    assert rig.settled()[0] == 0.125 and rig.mixer.group("b").pitch == 2
    rig.mixer.group("a").gain, rig.mixer.group("b").muted = 0, True
    restore({**saved, "groups": {}})
    assert rig.settled()[0] == 0.125


def test_a_save_keeps_what_the_game_changed_and_takes_the_rest_from_a_newer_catalogue(make_rig):
    old = {"gain": 0.5, "pitch": 0.5, "parent": "x", "effects": [LowPass(100)]}
    mixer = make_rig(world=True, catalogue={"groups": {"a": old, "b": old}}).mixer
    group = mixer.group("a")
    group.gain, group.parent, group.effects = 1, None, []
    saved = json.dumps(snapshot())
    mixer.destroy()
    new = {"gain": 0.25, "pitch": 2, "parent": "y", "effects": [HighPass(50)]}
    mixer = make_rig(world=True, catalogue={"groups": {"a": new, "b": new}}).mixer
    restore(saved)
    assert [(group.gain, group.pitch, group.parent, group.effects) for group in map(mixer.group, "ab")] == [
        (1, 2, None, []),
        (0.25, 2, "y", [HighPass(50)]),
    ]


def test_limits_are_refused_at_loading():
    for tables, message in [
        ({"states": {f"s{index}": {} for index in range(1025)}}, "1024 states"),
        ({"groups": {f"g{index}": {"effects": [LowPass(9)] * 8} for index in range(129)}}, "1024 effects"),
        ({"groups": {f"g{index}": {"parent": f"g{index + 1}"} for index in range(32)}}, "32 deep"),
        ({"groups.g": {"duck_under": [str(index) for index in np.arange(65)]}}, "at most 64"),
    ]:
        with pytest.raises(CatalogueError, match=message):
            Catalogue(tables)


def test_a_saved_fade_goes_on_to_its_own_end_under_a_newer_catalogue(make_rig):
    mixer = make_rig(world=True).mixer
    mixer.set_group_gain("a", 0)
    mixer.set_group_gain("a", 1, fade=0.1)
    saved = snapshot(positions=True)
    mixer.destroy()
    rig = make_rig(world=True, catalogue={"groups.a": {"gain": 0.25}})
    restore(saved)
    rig.dc(group="a")
    assert_allclose(rig.left(4800), np.linspace(0, 0.5, 4800, endpoint=False), atol=1e-6)


def test_a_released_pickle_of_a_catalogue_opens_whole():
    catalogue = pickle.loads(Path(__file__).with_name("catalogue-0.1.0.pickle").read_bytes())
    assert catalogue == Catalogue({"theme": {"path": "dc", "bpm": 120, "gain": 0.5, "cooldown": 1}})
    assert not catalogue.groups and not catalogue.states


def test_a_word_in_capitals_gets_the_right_one():
    with pytest.raises(CatalogueError, match="Did you mean `inverse`"):
        Catalogue({"groups": {"sfx": {"defaults": {"distance_model": "INVERSE"}}}})
