"""A Sound on an entity."""

import copy
import dataclasses
import logging
import pickle
from dataclasses import dataclass
from pathlib import Path

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Disabled, Limit, Sound, Sounds, encode, play_one_shot
from tests.support.rig import CLICK, RATE, TEN_MS, at_sides, largest_step, ramp


def spawn(clip="dc", *others, **options):
    sound = Sound(clip, **options)
    return esper.create_entity(sound, *others), sound


@pytest.fixture
def finished():
    entities = []

    def handler(entity):
        entities.append(entity)

    esper.set_handler("sound_finished", handler)
    yield entities
    del handler


def test_it_plays_from_the_first_sample_of_the_next_pass(world):
    _, sound = spawn("ramp", gain=0.5)
    assert sound.voice == 0
    esper.process(1, "any", arguments=True)
    assert_array_equal(world.mixer.backend.render(100)[:, 0], ramp(RATE)[:100] / 2)
    assert world.mixer.playing(sound.voice) and world.mixer.voice_list()[0].owned


def test_the_pass_runs_after_the_games_own_processors(world):
    class Spawner(esper.Processor):
        def process(self, dt):
            spawn()

    esper.add_processor(Spawner(), priority=-1000)
    assert world.frame()[0, 0] == 0.5


def test_install_and_of(make_rig):
    assert ecs_audio.of() is None
    ecs_audio.run_pass()
    mixer = make_rig(world=True).mixer
    assert ecs_audio.of() is mixer
    _, sound = spawn()
    ecs_audio.run_pass()
    mixer.destroy()
    assert ecs_audio.of() is None and esper.get_processor(ecs_audio.AudioProcessor) is None and sound.voice == 0
    for bad, error in [({"mixer": mixer}, ValueError), ({"mixer": mixer, "seed": 1}, ValueError),
                       ({"mixer": 48000}, TypeError), ({"position": "x"}, ValueError)]:  # fmt: skip
        with pytest.raises(error):
            ecs_audio.install(**bad)
    assert make_rig(world=True).frame()[0, 0] == 0.5


@pytest.mark.parametrize(
    ("writes", "expected"),
    [
        ({"gain": 0.5}, [0.25, 0.25]),
        ({"paused": True}, [0, 0]),
        ({"playing": False}, [0, 0]),
        ({"clip": None}, [0, 0]),
        ({"clip": "low"}, [-0.5, -0.5]),
        ({"group": "quiet"}, [0.125, 0.125]),
        ({"stereo": True, "left": 0.5}, [0.25, 0.5]),
        ({"spatial": True, "x": -25.5}, at_sides(0.25, 0).tolist()),
        ({"spatial": True, "x": 6, "max_distance": 11}, at_sides(0, 0.25).tolist()),
        ({"occlusion": 1}, [0.125, 0.125]),
        ({"x": 25.5}, at_sides(0, 0.25)),
        ({"x": 10, "spatial": False}, [0.5, 0.5]),
        ({"x": 10, "stereo": True}, [0.5, 0.5]),
    ],
    ids=str,
)
def test_writes_reach_the_voice_without_a_click(world, writes, expected):
    world.add("low", np.full(100, -0.5))
    world.mixer.set_group_gain("quiet", 0.25)
    _, sound = spawn(loop=True)
    before, handle = world.frame(), sound.voice
    for name, value in writes.items():
        setattr(sound, name, value)
    after = world.frame()
    assert largest_step(before, after) < CLICK
    assert_allclose(after[-1], expected, atol=1e-6)
    assert (sound.voice == handle) == (not writes.keys() & {"clip", "playing"})


def test_pitch_place_region_and_key_are_followed(world):
    _, sound = spawn("ramp", loop=True, x=1)
    world.frame()
    sound.pitch, sound.x, sound.key, sound.priority = 2, -1, "k", 3
    assert_allclose(world.frame()[-1], at_sides((800 + 2 * 799) / RATE, 0), atol=2e-3)
    assert world.mixer.tell(sound.voice) == 2400 / RATE and world.mixer.key_count("k") == 1
    sound.loop_start, sound.end = 1000 / RATE, 3000 / RATE
    world.frame()
    assert world.mixer.tell(sound.voice) == 2000 / RATE
    sound.loop = False
    world.frames(3)
    assert sound.voice < 0


def test_writing_the_same_values_every_frame_restarts_nothing(world):
    _, sound = spawn("ramp", fade_in=0.05)
    parts = []
    for _ in range(4):
        sound.clip, sound.playing, sound.gain, sound.group = Path("ramp"), True, 1.0, None
        parts.append(world.frame()[:, 0])
    assert_allclose(np.concatenate(parts), ramp(RATE)[:3200] * np.minimum(1, np.arange(3200) / 2400), atol=1e-7)


def clear_then_set(sound):
    sound.playing = False
    sound.playing = True


@pytest.mark.parametrize("again", [lambda sound: setattr(sound, "voice", 0), clear_then_set])
def test_a_one_shot_ends_once_and_can_be_played_again(world, finished, again):
    entity, sound = spawn("blip")
    for count in (1, 2):
        assert np.count_nonzero(world.frames(4)[:, 0]) == 100
        assert sound.voice < 0 and finished == [entity] * count
        again(sound)
    with pytest.raises(ValueError, match="only 0"):
        sound.voice = 5


def test_disabled_stops_and_enabling_starts_again(world, finished):
    entity, sound = spawn("ramp")
    done, _ = spawn("blip")
    world.frames(2)
    for each in (entity, done):
        esper.add_component(each, Disabled())
    assert not world.frame()[TEN_MS:].any() and sound.voice == 0
    for each in (entity, done):
        esper.remove_component(each, Disabled)
    assert_array_equal(world.frame()[:, 0], ramp(RATE)[:800])
    assert finished == [done]


def test_fade_out_applies_when_the_entity_goes(world):
    entity, _ = spawn(loop=True, fade_out=0.05)
    world.frame()
    esper.delete_entity(entity)
    assert_allclose(world.frames(4)[:, 0], np.maximum(0, 0.5 - np.arange(3200) / 4800), atol=1e-6)
    assert world.mixer.update(0) == 0


def test_a_loop_starts_again_when_it_can_but_a_one_shot_does_not(make, finished):
    world = make(world=True, max_voices=2)
    (_, loop), (entity, once) = spawn(loop=True), spawn()
    world.frame()
    thieves = [world.dc(priority=1, gain=0) for _ in range(2)]
    assert not world.frames(2)[TEN_MS:].any() and world.mixer.virtual(loop.voice) and once.voice == -1
    for thief in thieves:
        world.mixer.stop(thief)
    assert world.frames(4)[-1, 0] == 0.5 and finished == [entity]
    world.mixer.stop_all()
    assert world.frames(2)[-1, 0] == 0.5 and world.mixer.sounding() == 1


@pytest.mark.parametrize(("frames_refused", "plays"), [(5, True), (8, False)])
def test_a_refused_one_shot_waits_a_tenth_of_a_second(make, frames_refused, plays):
    world = make(world=True, max_voices=1)
    blocker = world.dc(gain=0, priority=1)
    _, sound = spawn()
    world.frames(frames_refused)
    world.mixer.stop(blocker)
    assert world.frame().any() == plays == (sound.voice > 0)


def test_loops_wait_for_their_key(world):
    world.mixer.set_limit("torch", Limit(voices=2, cooldown=0.04))
    torches = [spawn(loop=True, key="torch") for _ in range(4)]
    assert world.frames(9)[[0, -1], 0].tolist() == [0.5, 1]
    esper.delete_entity(torches[0][0])
    world.frame()
    assert [ecs_audio.why_silent(sound) for _, sound in torches[1:]] == [None, None, "refused"]


def test_a_loop_of_an_empty_clip_ends(world, finished):
    world.add("empty", [])
    entity, _ = spawn("empty", loop=True)
    world.frames(5)
    assert finished == [entity]


@pytest.mark.parametrize(
    "writes",
    [{"gain": float("nan")}, {"x": float("inf")}, {"pitch": 0}, {"group": ""}, {"loop_start": "soon"},
     {"max_distance": 0.1}, {"on_finish": "explode"}, {"fade_out": -1}, {"clip": 1.5}, {"clip": "missing.ogg"}],
    ids=str,
)  # fmt: skip
@pytest.mark.parametrize("started", [False, True])
def test_a_bad_sound_is_logged_once_and_harms_no_other(make_rig, caplog, writes, started):
    world = make_rig(world=True)
    _, good = spawn(loop=True, x=-1)
    entity, bad = spawn(loop=True, x=1)
    if started:
        world.frame()
    old = {name: getattr(bad, name) for name in writes}
    for frame in range(4):
        for name, value in writes.items():
            setattr(bad, name, value)
        good.gain = 1 + frame % 2
        out = world.frame()
    assert out[-1] == pytest.approx(at_sides(1, 0.5 if started and "clip" not in writes else 0))
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    for name, value in old.items():
        setattr(bad, name, value)
    assert world.frame()[-1] == pytest.approx(at_sides(1, 0.5))
    for name, value in writes.items():
        setattr(bad, name, value)
    esper.delete_entity(entity)
    assert world.frame()[-1] == pytest.approx(at_sides(1, 0))


def test_a_sound_refuses_bad_values_when_it_is_made():
    for options in ({"gain": -1}, {"on_finish": "x"}, {"fade_out": float("nan")}, {"clip": ""}, {"group": 10**9}):
        with pytest.raises(ValueError):
            Sound(**{"clip": "dc", **options})
    with pytest.raises(TypeError):
        Sounds(engine="engine.ogg")


def test_a_missing_file_plays_once_it_is_there(world, tmp_path):
    path = tmp_path / "late.wav"
    (_, loop), (_, once) = spawn(path, loop=True), spawn(path)
    world.frame()
    assert (loop.voice, once.voice) == (0, -1)
    path.write_bytes(encode(np.full(900, 0.25), RATE))
    spawn(path)
    assert (world.frame() == 0.5).all()


def test_it_behaves_as_a_dataclass(world):
    _, sound = spawn(
        world.mixer.load("dc"), group=ecs_audio.group_id("sfx"), x=np.float32(2), cone=[10, 20, 0], loop=True
    )
    world.frame()
    assert (sound.clip, sound.group, sound.cone) == ("dc", "sfx", (10, 20, 0))
    twins = [copy.copy(sound), copy.deepcopy(sound), pickle.loads(pickle.dumps(sound)), dataclasses.replace(sound),
             eval(repr(sound)), Sound(**dataclasses.asdict(sound))]  # fmt: skip
    for twin in twins:
        assert twin == sound and twin.voice == 0 < sound.voice
        esper.create_entity(twin)
    twins[0].x, twins[1].loop = 3, False
    world.frame()
    assert twins[0] != sound != twins[1] and world.mixer.sounding() == 7
    assert not dataclasses.replace(Sound("dc"), gain=2).spatial


def test_a_pickled_world_keeps_finished_one_shots_finished(world):
    entity = esper.create_entity(Sounds(once=Sound("blip"), hum=Sound("dc", loop=True, gain=0.5)))
    world.frames(2)
    saved = pickle.dumps(esper.components_for_entity(entity))
    esper.clear_database()
    world.frame()
    esper.create_entity(*pickle.loads(saved))
    assert (world.frame() == 0.25).all()


def test_a_place_of_zero_counts_if_it_was_given(world):
    world.mixer.listener.x = 25.5
    spawn(x=0, y=0)
    assert_allclose(world.frame()[0], at_sides(0.25, 0), atol=1e-6)


@dataclass
class Hum(Sound):
    clip: str = "dc"
    gain: float = 0.5
    loop: bool = True
    surface: str = "stone"


@pytest.mark.parametrize("alias", [None, Sound])
def test_a_subclass_plays(world, alias):
    hum = Hum(surface="wood")
    esper.add_component(esper.create_entity(), hum, alias)
    assert (world.frame() == 0.25).all()
    hum.gain, hum.paused = 1, False
    assert world.frame()[-1, 0] == 0.5 and pickle.loads(pickle.dumps(hum)) == hum != Hum()


def test_one_sound_on_two_entities_sounds_on_each(world):
    first, sound = spawn(loop=True)
    second = esper.create_entity(sound)
    assert (world.frame() == 1).all()
    sound.gain = 0.5
    esper.delete_entity(second)
    assert world.frame()[-1, 0] == 0.25 and world.mixer.playing(sound.voice)
    esper.delete_entity(first)
    assert world.frame()[-1, 0] == 0 and sound.voice == 0


def test_a_one_shot_that_is_put_on_again_plays_again(world):
    entity, bang = spawn("blip", on_finish="remove")
    world.frames(3)
    assert bang.voice < 0 and not esper.has_component(entity, Sound)
    esper.add_component(entity, bang)
    assert np.count_nonzero(world.frames(3)[:, 0]) == 100


def test_sounds_puts_several_on_one_entity(world, finished):
    car = Sounds(engine=Sound("dc", loop=True), horn=Sound("blip", on_finish="remove"))
    entity = esper.create_entity(car)
    assert world.frames(2)[[0, -1], 0].tolist() == [1, 0.5] and list(car) == ["engine"] and finished == [entity]
    car["siren"] = Sound("dc", loop=True, gain=0.5)
    assert world.frame()[-1, 0] == 0.75
    del car["engine"]
    assert world.frame()[-1, 0] == 0.25
    assert copy.copy(car) == car == eval(repr(car)) and copy.copy(car)["siren"].voice == 0


def test_despawn_survives_the_games_own_late_delete(world):
    entity, _ = spawn("blip", on_finish="despawn")
    world.frames(2)
    assert not esper.entity_exists(entity)

    class Reaper(esper.Processor):
        def process(self, dt):
            esper.delete_entity(entity)

    esper.add_processor(Reaper())
    world.frames(3)
    assert not esper.get_component(Sound)


@pytest.mark.parametrize("handler", ["deletes", "clears", "replays", "raises"])
def test_a_handler_may_do_anything(world, caplog, handler):
    def on_finished(entity):
        if handler == "deletes":
            esper.delete_entity(entity, immediate=True)
        elif handler == "clears":
            esper.clear_database()
            esper.create_entity("an innocent with the same id")
        elif handler == "replays":
            sound.voice = 0
        else:
            raise KeyError

    esper.set_handler("sound_finished", on_finished)
    _, sound = spawn("blip", on_finish="despawn")
    world.frames(4)
    assert esper.entity_exists(1) == (handler in ("clears", "replays"))
    assert bool(caplog.records) == (handler == "raises")


def test_play_one_shot_can_be_scheduled_and_named(world):
    entity = esper.create_entity()
    play_one_shot(entity, "dc", name="cry")
    play_one_shot(entity, "blip", name="cry", at=300 / RATE)
    assert world.frame()[:, 0].tolist() == [0] * 300 + [0.5] * 100 + [0] * 400


def test_play_one_shot_follows_its_entity_and_outlives_it(world):
    entity, sound = spawn(playing=False, x=51, max_distance=101, group="voices")
    handle = play_one_shot(entity, "dc")
    assert_allclose(world.frame()[0], at_sides(0, 0.25), atol=1e-6)
    sound.x = -51
    world.frame()
    esper.delete_entity(entity)
    assert play_one_shot(entity, "dc", gain=2)
    world.frame()
    esper.clear_database()
    spawn(playing=False, x=51)
    assert_allclose(world.frames(2)[-1], at_sides(0.75, 0), atol=1e-6)
    assert world.mixer.playing(handle) and world.mixer.voice_list()[0].group == "voices"


def test_play_one_shot_needs_no_sound(world):
    entity = esper.create_entity()
    play_one_shot(entity, "dc")
    assert (world.frame() == 0.5).all()
    with pytest.raises(ValueError, match="cannot loop"):
        play_one_shot(entity, "dc", loop=True)
    assert play_one_shot(99, "dc") == 0 and world.mixer.last_refusal == "no_entity"
    with pytest.raises(ValueError, match="gain"):
        play_one_shot(99, "dc", gain=-1)


@pytest.mark.parametrize("installed", [False, True])
def test_sounds_in_a_world_with_no_mixer_get_one_warning_and_a_loading_screen_none(world, caplog, installed):
    if not installed:
        esper.switch_world("forgotten")
    spawn()
    for _ in range(10):
        world.render(10)
    assert ["install" in record.message for record in caplog.records] == ([] if installed else [True])


def test_a_fading_voice_never_blocks_its_own_successor(make):
    world = make(world=True, max_voices=1)
    world.mixer.set_limit("k", Limit(voices=1))
    _, sound = spawn("sine", key="k", fade_out=0.5)
    world.frame()
    sound.clip = "dc"
    assert world.frame()[-1, 0] == 0.5


def test_a_one_shot_that_ended_in_a_pause_is_not_replayed_by_disabled(world, finished):
    entity, _ = spawn("blip")
    world.frame()
    esper.add_component(entity, Disabled())
    world.render(800), world.frame()
    esper.remove_component(entity, Disabled)
    assert not world.frame().any() and finished == [entity]


def test_a_bad_value_blocks_no_good_one(world):
    _, sound = spawn(loop=True, gain=0.5)
    world.frame()
    sound.gain, sound.left, sound.stereo, sound.right = float("nan"), -1, True, 0
    assert world.frame()[-1].tolist() == [0.25, 0]
    sound.max_distance, sound.paused = 0.1, True
    assert world.frame()[-1].tolist() == [0, 0]


def test_a_sound_that_moves_to_the_origin_keeps_its_place(world):
    world.mixer.listener.x = 25.5
    entity, sound = spawn(x=5, gain=0)
    world.frame()
    sound.x = 0
    twin = copy.deepcopy(sound)
    twin.gain = 1
    esper.create_entity(twin)
    play_one_shot(entity, "dc")
    assert_allclose(world.frame()[0], at_sides(0.5, 0), atol=1e-6)


def test_a_catalogues_options_reach_any_sound(make):
    world = make(world=True, catalogue={"far": {"path": "blip", "x": 25.5, "loop": True}})
    esper.create_entity(dataclasses.replace(Sound("far"), gain=0.5))
    _, late = spawn("far")
    late.gain = float("nan")
    assert_allclose(world.frames(2)[-1], at_sides(0, 0.125), atol=1e-6)
    late.gain = 1
    assert_allclose(world.frame()[-1], at_sides(0, 0.375), atol=1e-6)


def test_a_one_shot_takes_the_occlusion_that_was_set_last(world):
    sound = Sound("dc", loop=True, gain=0)
    entity = esper.create_entity(sound)
    world.frame()
    world.mixer.set_occlusion(sound.voice, 1)
    handle = play_one_shot(entity, "dc")
    assert_allclose(world.frames(6)[-1], 0.5 * 0.25, atol=1e-4)
    world.mixer.stop(handle)
    sound.occlusion = 1e-6
    play_one_shot(entity, "dc")
    assert_allclose(world.frames(6)[-1], 0.5, atol=1e-4)
