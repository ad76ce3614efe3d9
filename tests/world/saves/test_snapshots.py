import copy
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import Limit, Listener, SnapshotError, Sound, restore, snapshot
from tests.support.rig import RATE, TEN_MS, ramp, tone
from tests.world import scene
from tests.world.scene import COMPONENTS, Place, Stats, Team

VERSION_1 = Path(__file__).parent.with_name("snapshot-v1.json")
VERSION_2 = Path(__file__).parent.with_name("snapshot-v2.json")
VERSION_3 = VERSION_1.with_name("snapshot-v3.json")


@pytest.fixture
def rig():
    rig = scene.install()
    scene.populate(rig)
    rig.frames(25)
    yield rig
    rig.mixer.destroy()


def save():
    return snapshot(positions=True, components=COMPONENTS)


def test_a_fresh_process_continues_the_render(rig, tmp_path):
    saved = save()
    assert json.loads(json.dumps(saved, allow_nan=False)) == saved
    (tmp_path / "save.json").write_text(json.dumps(saved))
    command = [sys.executable, "-m", "tests.world.scene", tmp_path / "save.json", tmp_path / "out.npy"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[3])
    assert_allclose(np.load(tmp_path / "out.npy")[TEN_MS:], scene.go_on(rig)[TEN_MS:], atol=1e-5)


def test_version_1_opens_whole(rig):
    """The stored file was saved from this very scene, so it must give the same world and sound."""
    expected = scene.go_on(rig)
    esper.switch_world("loaded")
    loaded = scene.install(seed=1)
    ids = restore(VERSION_1.read_text("utf-8"), components=COMPONENTS)
    assert esper.component_for_entity(ids[2], Stats) == Stats(Team.RED, (1, 2), {3: Place(4, 5)})
    assert esper.component_for_entity(ids[9], scene.Voice).speaker == "Zoë"
    assert loaded.mixer.group_paused("frozen") and loaded.mixer.group("steps").parent == "sfx"
    assert_allclose(scene.go_on(loaded)[TEN_MS:], expected[TEN_MS:], atol=1e-5)
    loaded.mixer.destroy()


def test_version_2_opens_whole(rig):
    scene.add_what_version_2_holds(rig)
    expected = scene.go_on(rig)
    esper.switch_world("loaded")
    loaded = scene.install(seed=1)
    loaded.add("long", tone(120, 96_000, level=0.2))
    loaded.mixer.set_limit("bark", Limit(cooldown=2))
    restore(VERSION_2.read_text("utf-8"), components=COMPONENTS)
    assert loaded.mixer.group("low group").effects == rig.mixer.group("low group").effects
    assert not loaded.mixer.play("dc", key="bark", gain=0.1)
    assert_allclose(scene.go_on(loaded)[2 * TEN_MS :], expected[2 * TEN_MS :], atol=2e-4)
    loaded.mixer.destroy()


def test_version_3_opens_whole(rig):
    scene.add_what_version_3_holds(rig)
    expected = scene.go_on_from_version_3(rig)
    esper.switch_world("loaded")
    loaded = scene.install(seed=1)
    loaded.add("long", tone(120, 96_000, level=0.2))
    restore(VERSION_3.read_text("utf-8"), components=COMPONENTS)
    assert loaded.mixer.group("low group").effects[0].size == 12
    assert [sound.doppler for _, sound in esper.get_component(Sound) if sound.clip == "long"] == [0.5]
    assert_allclose(scene.go_on_from_version_3(loaded)[2 * TEN_MS :], expected[2 * TEN_MS :], atol=2e-4)
    loaded.mixer.destroy()


def test_without_positions_sounds_start_again_with_the_same_draws(compiled):
    rig = scene.install(compiled=compiled)
    scene.populate(rig, fade=0)
    first = rig.frames(3)
    saved = snapshot(components=COMPONENTS)
    rig.mixer.play("step", gain=0)
    rig.frames(3)
    restore(saved, components=COMPONENTS)
    assert snapshot(components=COMPONENTS) == saved
    assert_allclose(rig.frames(3)[TEN_MS:], first[TEN_MS:], atol=1e-5)
    rig.mixer.destroy()


def test_restore_trusts_recreates_and_removes(world):
    kept, lost = (esper.create_entity(Sound("dc", loop=True, gain=gain), "tag") for gain in (1, 2))
    saved = snapshot()
    esper.delete_entity(lost)
    extra = esper.create_entity(Sound("dc", loop=True, fade_out=9), Listener(), "tag")
    world.mixer.set_group_gain("master", 0)
    world.mixer.pause_group("later")
    world.mixer.music.play("dc")
    world.frame()
    assert restore(saved) == {kept: kept, lost: lost}
    assert world.frame()[-1, 0] == 1.5 and esper.components_for_entity(extra) == ("tag",)
    assert esper.has_component(kept, str) and not world.mixer.group_paused("later")


def test_a_game_that_rebuilt_its_world_passes_its_own_ids(world):
    for gain in (1, 2):
        esper.create_entity(Sound("dc", loop=True, gain=gain))
    saved = snapshot()
    esper.clear_database()
    rebuilt = esper.create_entity("new")
    for bad in ({1: 99}, {1: rebuilt, 2: rebuilt}, {"one": 1}):
        with pytest.raises(SnapshotError, match="entities"):
            restore(saved, entities=bad)
    assert restore(saved, entities={"2": rebuilt}) == {2: rebuilt}
    assert (world.frame() == 1).all() and list(esper._entities) == [rebuilt]


def test_a_restored_loop_returns_to_its_loop_point(world):
    world.add("r", ramp(3000))
    esper.create_entity(Sound("r", loop=True, start=100 / RATE, end=2000 / RATE))
    world.frame()
    saved = snapshot(positions=True)
    world.frames(2)
    restore(saved)
    restore(snapshot(positions=True))
    assert_array_equal(world.frames(2)[TEN_MS:, 0], ramp(3000)[[*range(900, 2000), *range(100, 600)]][TEN_MS:])


def test_a_one_shot_that_ended_just_before_the_save_still_despawns(world):
    entity = esper.create_entity(Sound("blip", on_finish="despawn"))
    world.frame()
    restore(snapshot())
    assert not world.frame().any() and not esper.entity_exists(entity)


def test_a_save_from_the_pause_menu_changes_no_slider_and_leaves_nothing_paused(world):
    mixer = world.mixer
    esper.create_entity(Sound("dc", loop=True, group="sfx"))
    world.frame()
    mixer.volumes["sfx"] = 0.1
    with mixer.hold(), mixer.group("sfx").duck():
        saved = snapshot(positions=True)
    mixer.volumes["sfx"] = 0.5
    restore(saved)
    assert world.frame()[-1, 0] == 0.25 and dict(mixer.volumes) == {"sfx": 0.5}


@pytest.mark.parametrize("generator", [np.random.MT19937, np.random.Philox, np.random.SFC64])
def test_any_of_numpys_generators_is_saved(make_rig, generator):
    world = make_rig(world=True, seed=generator(1))
    saved = json.dumps(snapshot())
    world.dc(pitch_variance=0.5)
    restore(saved)
    world.dc(pitch_variance=0.5)
    first, second = world.mixer.voice_list()
    assert first.pitch == second.pitch != 1


def damage(*path, value=...):
    def apply(data):
        for step in path[:-1]:
            data = data[step]
        if value is ...:
            del data[path[-1]]
        else:
            data[path[-1]] = value

    return apply


@pytest.mark.parametrize(
    ("harm", "named"),
    [
        (damage("version", value=4), "version"),
        (damage("version"), "version"),
        (damage("entities"), "entities"),
        (damage("music"), "music"),
        (damage("master", "gain", value="loud"), r"master\.gain"),
        (damage("groups", "sfx", "parent", value="steps"), "cycle"),
        (damage("groups", "sfx", "parent", value="nowhere"), "nowhere"),
        (damage("groups", "sfx", "effects", 0, "parameters", "hz", value=-1), "hz"),
        (damage("random", "state", value="{}"), "random.state"),
        (damage("random", "state", value='{"bit_generator": "seed"}'), "random.state"),
        (damage("music", "options", "max_distance", value=0.1), "music.*max_distance"),
        (damage("entities", -1, "sound", 0, "options", "gain", value=float("nan")), r"options\.gain"),
        (damage("entities", -1, "sound", 0, "options", "gian", value=1), "gian"),
        (damage("entities", -1, "sound", 0, "clip"), "clip"),
        (damage("entities", -1, "id", value=2), "twice"),
        (damage("entities", -2, "sound", 0, "subclass", "name", value="Gone"), "Gone"),
        (damage("entities", 0, "components", "Stats", "team", value="blue"), "Stats.*team"),
        (damage("entities", 0, "components", "Health", value={}), "Health.*components"),
    ],
)
def test_a_bad_snapshot_names_its_field_and_touches_nothing(rig, harm, named):
    damaged = save()
    harm(damaged)
    rig.mixer.master_gain = 0.25
    esper.delete_entity(3, immediate=True)
    rig.frame()
    before, voices = save(), rig.mixer.voice_list()
    with pytest.raises(SnapshotError, match=named):
        restore(damaged, components=COMPONENTS)
    assert save() == before and rig.mixer.voice_list() == voices


def test_cut_text_is_refused_and_a_byte_order_mark_is_not(rig):
    text = json.dumps(save())
    for bad in (text[:-1], text[: len(text) // 2], "", "[" * 100_000, None, []):
        with pytest.raises(SnapshotError):
            restore(bad, components=COMPONENTS)
    assert restore("\ufeff" + text, components=COMPONENTS) == restore(text.encode("utf-16"), components=COMPONENTS)


def test_restoring_leaves_the_data_alone(rig):
    saved = save()
    kept = copy.deepcopy(saved)
    restore(saved, components=COMPONENTS)
    scene.go_on(rig)
    assert saved == kept


def test_what_could_not_be_restored_is_refused_at_the_save(world):
    @dataclass
    class Sprite:
        image: object

    with pytest.raises(SnapshotError, match="dataclass"):
        snapshot(components=[str])
    esper.create_entity(Sprite(object()), Place(np.float32(1), "two"))
    for kind in (Sprite, Place):
        with pytest.raises(SnapshotError, match=f"{kind.__name__} of entity 1"):
            snapshot(components=[kind])
    esper.switch_world("empty")
    with pytest.raises(RuntimeError, match="install"):
        snapshot()


@pytest.mark.parametrize("positions", [False, True])
def test_no_cooldown_keeps_a_restored_sound_from_resuming(make, positions):
    world = make(world=True, catalogue={"tune": {"path": "dc", "cooldown": 5}, "hit": {"path": "dc", "cooldown": 0.01}})
    world.mixer.music.play("tune", fade=0)
    for _ in range(3):
        esper.create_entity(Sound("hit"))
        world.frame()
    restore(snapshot(positions))
    assert world.frame()[-1, 0] == 2


def test_a_save_from_a_finished_handler_still_despawns(world):
    saves = []

    def autosave(entity):
        saves.append(snapshot())

    esper.set_handler("sound_finished", autosave)
    esper.create_entity(Sound("blip", on_finish="despawn"))
    world.frames(3)
    (entity,) = restore(saves[0]).values()
    assert not world.frames(2).any() and not esper.entity_exists(entity) and len(saves) == 1
