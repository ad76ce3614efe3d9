import json

import esper
import pytest

from ecs_audio import Catalogue, CatalogueError, Limit, NullBackend, Sound

TOML = """\
# Größe
[door]
path = "sfx/tür.wav"
gain = 0.5
stream = false

[ui.click]
variants = ["ui/a.wav", "ui/b.wav"]
max_concurrent = 2
cooldown = 0.1
cone = [90, 180, 0]
"""
JSON = json.dumps(
    {
        "door": {"path": "sfx/tür.wav", "gain": 0.5, "stream": False},
        "ui.click": {
            "variants": ["ui/a.wav", "ui/b.wav"],
            "max_concurrent": 2.0,
            "cooldown": 0.1,
            "cone": [90, 180, 0],
        },
    },
    indent=1,
    ensure_ascii=False,
)


def load(folder, text, name="sounds.toml", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return Catalogue.load(folder / name)


@pytest.mark.parametrize(("name", "text"), [("a.toml", TOML), ("a.JSON", JSON)])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("/", "\\\\"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, text, saved):
    catalogue = load(tmp_path, saved(text), name)
    catalogue.validate()
    assert {id: (entry.paths, entry.options, entry.stream, entry.limit) for id, entry in catalogue.items()} == {
        "door": (("sfx/tür.wav",), {"gain": 0.5}, False, None),
        "ui.click": (("ui/a.wav", "ui/b.wav"), {"cone": (90, 180, 0)}, None, Limit(2, 0.1)),
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gain = 0.5", 'gain = "loud"', "'door'.*gain"),
        ("gain = 0.5", "gian = 0.5", "'door'.*gian"),
        ("gain = 0.5", "gain = nan", "'door'.*gain"),
        ("gain = 0.5", "ref_distance = 9\nmax_distance = 2", "'door'.*ref_distance"),
        ("gain = 0.5", "variants = ['a']", "'door'.*either"),
        ("max_concurrent = 2", "max_concurrent = 2.5", "'ui.click'.*max_concurrent"),
        ("sfx/t", "sfx\\t", "'door'.*control character"),
        ("ui/a", "ui\\a", "single quotes"),
        ("[door]", "[door", "line 2"),
        ("[door]", "version = 1\n[door]", "'version'"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(CatalogueError, match=message):
        load(tmp_path, TOML.replace(old, new))


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(CatalogueError, match="UTF-8"):
        load(tmp_path, TOML, encoding="cp1252")
    for text, message in [
        ('{"a": {"path": "x"}, "a": {"path": "y"}}', "twice"),
        ("[" * 100_000, "recursion|Stack overflow"),
        ("[]", "object"),
    ]:
        with pytest.raises(CatalogueError, match=message):
            load(tmp_path, text, "a.json")
    with pytest.raises(CatalogueError, match=r"gone\.toml"):
        Catalogue.load(tmp_path / "gone.toml")


def test_missing_files(tmp_path):
    (tmp_path / "ui").mkdir()
    (tmp_path / "ui/a.wav").touch()
    assert load(tmp_path, TOML).missing_files(tmp_path) == ["sfx/tür.wav", "ui/b.wav"]


def test_gain_and_pitch_multiply_and_other_options_replace(make):
    world = make(world=True, catalogue={"hum": {"path": "dc", "gain": 0.5, "pitch": 2, "loop": True, "group": "a"}})
    world.mixer.play("hum", gain=0.5, pitch=0.25, group="b")
    sound = Sound("hum", loop=False)
    esper.create_entity(sound)
    assert world.frame()[99, 0] == pytest.approx(0.375)
    sound.gain, sound.pitch = 4, 2
    world.frame()
    voices = [(voice.gain, voice.pitch, voice.group, voice.loop) for voice in world.mixer.voice_list()]
    assert voices == [(0.25, 0.5, "b", True), (2, 4, "a", False)] and sound.clip == "hum"


def test_an_entrys_limit_holds_under_any_key(make):
    mixer = make(catalogue={"shot": {"path": "dc", "max_concurrent": 2}}).mixer
    assert [bool(mixer.play("shot", key=key)) for key in (None, "mine", "other")] == [True, True, False]
    assert mixer.last_refusal == "key_limit" and mixer.key_count("mine") == 1


def test_a_server_and_a_client_pick_alike_and_never_repeat(make_rig):
    catalogue = Catalogue({"step": {"variants": ["dc", "sine", "ramp"], "pitch_variance": 0.1}})
    server = make_rig(backend=NullBackend(), catalogue=catalogue, seed=5, max_voices=100).mixer
    client = make_rig(catalogue=catalogue, seed=5, max_voices=100).mixer
    for index in range(100):
        server.play("step")
        client.play("step", x=99 if index < 10 else 1)
    picks, heard = ([(voice.clip, voice.pitch) for voice in mixer.voice_list()] for mixer in (server, client))
    clips = [clip for clip, _ in picks]
    assert picks[10:] == heard and all(map(str.__ne__, clips, clips[1:])) and min(map(clips.count, set(clips))) > 20
