"""What games really do, which must lose no sound and raise nothing."""

from dataclasses import dataclass
from types import SimpleNamespace

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Audio, Listener, LowPass, OfflineBackend, Sound, Walls, play_one_shot
from ecs_audio.world import esper_private
from tests.support.rig import RATE, Rig, at_sides, ramp


@dataclass
class Place:
    x: float
    y: float = 0.0


# Sounds that are made anew


@pytest.mark.parametrize("by_name", [False, True])
def test_a_loop_that_is_made_anew_on_every_frame_plays_on(world, by_name):
    wave = np.linspace(0, 0.5, 8000)
    world.add("rise", wave)
    entity = esper.create_entity(sounds := ecs_audio.Sounds())
    heard = []
    for frame in range(8):
        sound = Sound("rise", loop=True, gain=1 if frame < 5 else 0.5)
        sounds.update(engine=sound) if by_name else esper.add_component(entity, sound)
        heard.append(world.frame()[:, 0])
    assert_allclose(np.concatenate(heard[:5]), wave[:4000], atol=1e-6)
    assert_allclose(heard[7], wave[5600:6400] / 2, atol=1e-6)
    sound.playing = False
    assert not world.frames(2)[800:].any()


def test_a_loop_plays_on_if_every_frame_clears_and_sets_playing(world):
    wave = np.linspace(0, 0.5, 8000)
    world.add("rise", wave)
    esper.create_entity(horn := Sound("rise", loop=True, playing=False))
    heard = []
    for is_down in [False] + [True] * 5 + [False] * 2:
        horn.playing = False
        horn.playing = is_down
        heard.append(world.frame()[:, 0])
    assert_allclose(np.concatenate(heard[1:6]), wave[:4000], atol=1e-6)
    assert not heard[7].any()


@pytest.mark.parametrize("way", ["another option", "a one-shot", "a new level", "a restore"])
def test_any_other_new_sound_starts_from_the_top(world, way):
    wave = np.linspace(0, 0.5, 8000)
    world.add("rise", wave)
    loop = way != "a one-shot"
    entity = esper.create_entity(Sound("rise", loop=loop))
    saved = ecs_audio.snapshot()
    world.frame()
    if way == "a restore":
        ecs_audio.restore(saved)
    elif way == "a new level":
        esper.clear_database()
        assert esper.create_entity(Sound("rise", loop=True)) == entity
    else:
        esper.add_component(entity, Sound("rise", loop=loop, **{"priority": 1} if loop else {}))
    assert_allclose(world.frames(2)[800:, 0], wave[800:1600], atol=1e-6)


# One-shots at entities


@pytest.mark.parametrize(
    ("hum", "clip", "options", "reach"),
    [
        ({"max_distance": 5}, "dc", {}, 50),
        ({"max_distance": 101}, "dc", {}, 101),
        ({"max_distance": 101, "rolloff": 3}, "dc", {"max_distance": 71}, 71),
        ({"max_distance": 101, "rolloff": 3}, "step", {}, 61),
        ({"max_distance": 101, "rolloff": 3, "group": "far"}, "dc", {}, 201),
    ],
)
def test_a_one_shot_takes_only_a_longer_range_and_only_if_it_has_none(make_rig, hum, clip, options, reach):
    world = make_rig(world=True, catalogue={"step": {"path": "dc", "max_distance": 61}})
    world.mixer.group("far").defaults = {"max_distance": 201}
    enemy = esper.create_entity(Sound("dc", loop=True, gain=0, x=21, **hum))
    assert play_one_shot(enemy, clip, **options)
    assert_allclose(world.frame()[-1], at_sides(0, 0.5 * (1 - 20 / (reach - 1))), atol=1e-6)


def test_a_one_shot_calls_back(make_rig):
    world, calls = make_rig(world=True, catalogue={"bite": {"path": "blip", "markers": {"snap": 0.001}}}), []
    handle = play_one_shot(esper.create_entity(), "bite", calls.append, on_marker=lambda *both: calls.append(both))
    world.frames(3)
    assert sorted(calls, key=str) == [(handle, "snap"), handle]


@pytest.mark.parametrize("from_sound", [True, False])
@pytest.mark.parametrize("hidden_by", ["distance", "walls"])
@pytest.mark.parametrize("seconds", [1.9, 2])
def test_a_long_one_shot_that_starts_unheard_is_heard_in_step_when_it_can_be(make, from_sound, hidden_by, seconds):
    world = make(world=True, position=Place, axes="z_up")
    line = ramp(round(seconds * RATE))
    world.add("line", line)
    ears = Place(-60 if hidden_by == "distance" else -20, 0.5)
    esper.create_entity(Listener(), ears)
    if hidden_by == "walls":
        esper.create_entity(Walls(np.ones((400, 12)), origin=(-15, -200), tile=1))
    speaker = esper.create_entity(Place(1, 0.5), *([Sound("line")] if from_sound else []))
    handle = 0 if from_sound else play_one_shot(speaker, "line", name="line")
    assert not world.frames(12).any() and world.mixer.sounding() == 0
    handle = handle or (esper.component_for_entity(speaker, Sound).voice if from_sound else 0)
    assert world.mixer.virtual(handle) == (seconds >= 2)
    ears.x = 0
    assert_allclose(world.frames(18)[-1], at_sides(0, line[23_999] * (seconds >= 2)), atol=1e-4)
    assert not world.mixer.play("line", x=900)


def test_a_long_one_shot_out_of_range_replaces_one_of_its_name_and_ends_on_time(world):
    world.add("line", np.full(2 * RATE, 0.5))
    near, far = esper.create_entity(), esper.create_entity(Listener(x=900, active=False))
    first = play_one_shot(near, "line", name="line")
    second = play_one_shot(far, "line", name="line")
    assert not world.mixer.playing(first) and world.mixer.virtual(second)
    world.frames(11, 9600), world.frame(0)
    assert not world.mixer.playing(second)


def test_a_pending_marker_never_reaches_the_entity_that_takes_the_id(make_rig):
    world, heard = make_rig(world=True, catalogue={"bite": {"path": "dc", "markers": {"a": 0.01, "b": 0.1}}}), []

    def note(entity, name):
        heard.append(name)

    esper.set_handler("sound_marker", note)
    play_one_shot(esper.create_entity(Sound("bite")), "bite")
    world.frame()
    world.mixer.update(0)
    esper.clear_database()
    play_one_shot(esper.create_entity(), "bite", start=0.05)
    world.frames(10)
    assert heard == ["b"]


# Places


def test_a_sound_that_gets_its_place_late_becomes_positioned(make):
    world = make(world=True, position=Place)
    entity = esper.create_entity(Sound("dc", loop=True))
    assert world.frame()[-1].tolist() == [0.5, 0.5]
    esper.add_component(entity, Place(-25.5))
    assert_allclose(world.frames(4)[-1], at_sides(0.25, 0), atol=1e-6)


def test_a_sound_that_has_moved_to_the_origin_is_still_placed_after_a_save(world):
    world.mixer.listener.x = 25.5
    entity = esper.create_entity(sound := Sound("dc", x=5))
    world.frame()
    sound.x, sound.playing = 0, False
    ecs_audio.restore(ecs_audio.snapshot())
    esper.component_for_entity(entity, Sound).playing = True
    assert_allclose(world.frames(2)[-1], at_sides(0.25, 0), atol=1e-6)


class Body:
    def __init__(self):
        self.pos = (1, 2)
        self.table = {"x": 1, "y": 2}

    def where(self):
        return self.pos


@pytest.mark.parametrize(("path", "words"), [("position", "no attribute"), ("table", "dict"), ("where", "method")])
@pytest.mark.parametrize("component", [Listener, lambda: Sound("dc", loop=True)])
def test_a_place_that_cannot_be_read_is_named(make_rig, caplog, path, words, component):
    world = make_rig(world=True, position=(Body, path))
    esper.create_entity(Body(), component())
    world.frames(3)
    assert len(caplog.records) == 1 and f"Body.{path}" in caplog.text and words in caplog.text


# Endings


def test_a_handler_that_switches_worlds_loses_no_ending(world):
    finished = []

    def leave(entity):
        finished.append(entity)
        if len(finished) == 1:
            esper.switch_world("game over")

    esper.set_handler("sound_finished", leave)
    entities = [esper.create_entity(Sound("blip", on_finish="despawn")) for _ in range(3)]
    world.frames(3)
    assert len(finished) == 1
    esper.switch_world("default")
    world.frames(2)
    assert sorted(finished) == entities and not esper.get_component(Sound)


def test_despawned_entities_go_in_a_game_that_never_calls_process(world):
    for _ in range(50):
        esper.create_entity(Sound("blip", on_finish="despawn"))
    for _ in range(3):
        ecs_audio.run_pass()
        world.render(800)
    assert not esper.get_component(Sound)


@pytest.mark.parametrize(("frames", "immediate"), [(2, True), (2, False), (4, False)])
def test_the_game_may_delete_what_was_despawned_at_any_time(world, frames, immediate):
    entity = esper.create_entity(Sound("blip", on_finish="despawn"))
    esper.create_entity(Sound("dc", loop=True))
    world.frames(frames)
    esper.switch_world("menu"), esper.switch_world("default")
    esper.delete_entity(entity, immediate)
    assert (world.frames(2) == 0.5).all()


def test_a_despawn_never_hastens_the_delete_of_another_entity_with_its_id(world):
    entity = esper.create_entity(Sound("blip", on_finish="despawn"))
    world.frames(2)
    esper.clear_database()
    assert esper.create_entity() == entity
    esper.delete_entity(entity)
    ecs_audio.run_pass()
    assert play_one_shot(entity, "dc")


# Feeds


def talk(world, feed, frames=4):
    for _ in range(frames):
        feed.write(np.full(800, 0.25))
        heard = world.frame()
    return heard[-1]


def test_a_sound_on_a_feed_outlasts_distance_theft_and_the_feed_itself(make):
    world = make(world=True, max_voices=1)
    feed = world.mixer.open_feed("chat", RATE, live=True)
    esper.create_entity(sound := Sound("chat", x=500))
    assert not talk(world, feed, 12).any()
    sound.x = 1
    assert_allclose(talk(world, feed), at_sides(0, 0.25), atol=1e-6)
    thief = world.dc(priority=1, gain=0)
    assert not talk(world, feed, 12).any()
    world.mixer.stop(thief)
    assert_allclose(talk(world, feed), at_sides(0, 0.25), atol=1e-6)
    feed.close()
    world.frames(20)
    started = world.mixer.monitor.voice_accounting().started
    assert not world.frames(5).any() and world.mixer.monitor.voice_accounting().started == started
    assert_allclose(talk(world, world.mixer.open_feed("chat", RATE)), at_sides(0, 0.25), atol=1e-6)


def test_a_feed_that_is_opened_again_while_it_plays_is_taken_up(world):
    esper.create_entity(Sound("chat"))
    for _ in range(2):
        assert talk(world, world.mixer.open_feed("chat", RATE), 6).tolist() == [0.25, 0.25]


def test_of_two_sounds_on_a_feed_the_newer_is_heard(world, caplog):
    feed = world.mixer.open_feed("chat", RATE, live=True)
    esper.create_entity(Sound("chat", x=-1))
    newer = esper.create_entity(Sound("chat", x=1))
    assert_allclose(talk(world, feed, 10), at_sides(0, 0.25), atol=1e-6)
    assert world.mixer.monitor.voice_accounting().started == 2 and len(caplog.records) == 1
    esper.delete_entity(newer)
    assert_allclose(talk(world, feed), at_sides(0.25, 0), atol=1e-6)


def test_a_world_takes_its_feed_back_from_one_that_was_left(world):
    feed = world.mixer.open_feed("chat", RATE, live=True)
    for name, x in ("default", -1), ("menu", 1):
        esper.switch_world(name)
        ecs_audio.install(world.mixer)
        esper.create_entity(Sound("chat", x=x))
        talk(world, feed, 20)
    esper.switch_world("default")
    assert_allclose(talk(world, feed, 20), at_sides(0.25, 0), atol=1e-6)


# Groups


def test_a_sound_with_no_room_for_its_group_is_logged_and_waits(make_rig, caplog):
    world = make_rig(world=True)
    enemies = []
    for index in range(1030):
        world.mixer.group(f"enemy {index}").parent = "enemies"
        enemies.append(esper.create_entity(Sound("dc", loop=True, x=900, group=f"enemy {index}")))
    esper.create_entity(Sound("dc", loop=True))
    last = esper.component_for_entity(enemies[-1], Sound)
    last.x = 1
    assert world.frames(2)[-1].tolist() == [0.5, 0.5] and ecs_audio.why_silent(last) == "invalid"
    assert 6 <= len(caplog.records) <= 8
    for entity in enemies[:20]:
        esper.delete_entity(entity)
    assert_allclose(world.frames(20)[-1], 0.5 + at_sides(0, 0.5), atol=1e-6)


# Installing


def install():
    return Rig(ecs_audio.install(backend=OfflineBackend(), limiter=False))


def is_destroyed(mixer):
    return ecs_audio.why_silent(0, mixer) == "no_backend"


def test_a_second_install_replaces_and_destroys_the_first():
    esper.create_entity(Sound("dc", loop=True))
    first = install()
    first.frame()
    second = install()
    assert is_destroyed(first.mixer) and ecs_audio.of() is second.mixer and (second.frame() == 0.5).all()


@pytest.mark.parametrize("kept_by", ["the game", "another world"])
def test_a_mixer_that_is_someone_elses_is_only_taken_out(kept_by):
    if kept_by == "the game":
        first = Rig(ecs_audio.install(Audio(backend=OfflineBackend(), limiter=False)))
    else:
        first = install()
        esper.switch_world("level")
        ecs_audio.install(first.mixer)
    esper.create_entity(Sound("dc", loop=True))
    first.frame()
    second = install()
    assert (second.frame() == 0.5).all() and not first.render(800)[-1].any() and first.dc()


def test_a_bad_install_leaves_the_old_mixer(world):
    with pytest.raises(ValueError):
        ecs_audio.install(backend=OfflineBackend(), axes="2d")
    assert ecs_audio.of() is world.mixer and world.dc()


def test_installing_the_same_mixer_changes_only_the_position(world):
    world.mixer.group("sfx").effects = [LowPass(100)]
    esper.create_entity(sound := Sound("dc", loop=True), Place(25.5))
    world.frame()
    handle = sound.voice
    for position in (Place, None):
        assert ecs_audio.install(world.mixer, position=position) is world.mixer
        assert_allclose(world.frames(4)[-1], at_sides(0, 0.25), atol=1e-6)
    assert sound.voice == handle and world.mixer.monitor.profile() and len(esper._processors) == 1


@pytest.mark.parametrize("same_mixer", [True, False])
def test_a_game_that_empties_the_processors_is_warned_and_can_install_again(caplog, same_mixer):
    rig = install()
    rig.frame()
    esper._processors.clear()
    esper.create_entity(Sound("dc", loop=True))
    assert not rig.frames(6).any() and len(caplog.records) == 1 and "install" in caplog.text
    if same_mixer:
        ecs_audio.install(rig.mixer)
    else:
        rig = install()
    assert (rig.frame() == 0.5).all()


def test_an_old_esper_gets_a_sentence_that_names_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(esper_private, "esper", SimpleNamespace(version="2.5", World=object))
        with pytest.raises(RuntimeError, match=r"esper 2\.5.*Audio\(\)"):
            ecs_audio.install(backend=OfflineBackend())
        with Audio(backend=OfflineBackend()) as mixer:
            assert ecs_audio.observe(mixer).sources == []
