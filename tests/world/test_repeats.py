"""A Sound that repeats."""

import json
import random
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Disabled, Limit, Listener, NullBackend, Sound, play_one_shot
from tests.support.rig import RATE, at_sides

MS = RATE // 1000
LEVELS = {"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.4}
CATALOGUE = {
    "step": {"variants": list(LEVELS), "every": [0.05, 0.15]},
    "pair": {"variants": ["a", "b"], "every": 0.05},
}


@dataclass
class Place:
    x: float
    y: float = 0.0


def with_steps(rig):
    for name, level in LEVELS.items():
        rig.add(name, np.full(200, level))
    return rig


@pytest.fixture
def game(make_rig):
    return lambda **config: with_steps(
        make_rig(world=True, catalogue=CATALOGUE, position=Place, **{"seed": 1, **config})
    )


def onsets(heard):
    sounding = np.abs(heard).sum(axis=1) > 1e-6
    return np.flatnonzero(sounding & ~np.concatenate([[False], sounding[:-1]]))


def steps(heard):
    """When each began, and its level."""
    return [(at, round(float(heard[at + 100].max()), 4)) for at in onsets(heard[:-200]).tolist()]


def spawn(clip="blip", *others, **options):
    sound = Sound(clip, **options)
    return esper.create_entity(sound, *others), sound


@pytest.mark.parametrize("rate", [24, 60, 144])
@pytest.mark.parametrize("every", [0.01, 0.137])
def test_it_keeps_its_interval_at_any_frame_rate(world, rate, every):
    _, sound = spawn(every=every, pitch=2)
    at = onsets(world.frames(rate // 2, RATE // rate))
    assert len(at) == np.ceil(rate // 2 * (RATE // rate) / RATE / every)
    assert_allclose(at, np.arange(len(at)) * every * RATE, atol=1)
    assert sound.voice > 0


def test_what_is_drawn_depends_on_the_seed_and_not_on_the_frames(game):
    heard = []
    for seed, lengths in (1, [800]), (1, [2000, 333, 1500, 167]), (2, [800]):
        esper.clear_database()
        world = game(seed=seed)
        spawn("step")
        heard.append(steps(np.concatenate([world.frame(n) for _ in range(8 * RATE // sum(lengths)) for n in lengths])))
    times, levels = np.transpose(heard[0])
    assert heard[0] == heard[1] != heard[2]
    assert 0.05 * RATE <= min(np.diff(times)) < 0.06 * RATE and 0.14 * RATE < max(np.diff(times)) <= 0.15 * RATE
    assert np.diff(levels).all() and min(np.unique(levels, return_counts=True)[1]) > len(levels) / 8
    assert set(levels) == set(LEVELS.values())


def test_two_variants_take_turns_and_each_repeat_has_its_own_variances(game):
    world = game()
    spawn("pair", gain_variance=0.2)
    levels = np.array([level for _, level in steps(world.frames(60))])
    assert np.diff(levels > 0.14).all() and len(set(levels)) == len(levels) == 20


def test_both_engines_and_a_server_draw_the_same(game):
    drawn = []
    for config in {}, {"compiled": False}, {"backend": NullBackend()}:
        esper.clear_database()
        world, clips = game(**config), {}
        spawn("step")
        for _ in range(60):
            esper.process()
            clips |= {source.handle: source.clip for source in ecs_audio.observe().sources[1:]}
            world.mixer.update(1 / 60) if "backend" in config else world.render(800)
        drawn.append(list(clips.values()))
    assert drawn[0] == drawn[1] == drawn[2] and len(drawn[0]) > 7


def test_a_stall_brings_no_burst(world):
    spawn(every=0.1)
    heard = np.concatenate([world.frames(3), world.frame(RATE + 800), world.frames(26)])
    assert onsets(heard).tolist() == [0, 4800, *range(52_800, 72_000, 4800)]


@pytest.mark.parametrize("way", ["hold", "paused", "group", "world"])
@pytest.mark.parametrize("before", [2, 5])
def test_it_resumes_on_time_after_any_pause(world, way, before):
    _, sound = spawn(every=0.1, group="steps")
    world.frames(before)
    if way == "hold":
        lease = world.mixer.hold()
    elif way == "world":
        esper.switch_world("menu")
    sound.paused = way == "paused"
    world.mixer.group("steps").paused = way == "group"
    during = world.frames(40)
    if way == "hold":
        lease.release()
    esper.switch_world("default")
    sound.paused = world.mixer.group("steps").paused = False
    after = onsets(world.frames(30))
    assert not during[RATE // 4 + 800 :].any() and (way == "world" or not during.any())
    assert_allclose(np.diff(after), 4800, atol=1)
    if way != "world":
        assert after[0] == pytest.approx(4800 - before * 800, abs=MS)
    else:
        ran_for = (before - 1 + 14) * 800  # The 15th update since the last pass holds the world.
        assert after[0] == pytest.approx(-ran_for % 4800, abs=MS)


def test_it_goes_on_while_its_world_is_not_processed(world):
    spawn(every=0.1)
    heard = np.concatenate([world.frame(), *(world.render(800) for _ in range(29))])
    assert onsets(heard).tolist() == list(range(0, 24_000, 4800))


def test_it_follows_the_pitch_of_its_group(world):
    world.mixer.set_group_pitch("slow", 0.5)
    world.frame()
    spawn(every=0.1, group="slow")
    assert_allclose(onsets(world.frames(40)), [0, 9600, 19_200, 28_800], atol=1)


@pytest.mark.parametrize("written_after", [1, 5])
def test_a_write_acts_on_the_next_interval(world, written_after):
    _, sound = spawn(every=0.1)
    parts = [world.frames(written_after)]
    for frame in range(20):
        sound.every = 0.05 + frame % 2 * 1e-9
        parts.append(world.frame())
    assert_allclose(onsets(np.concatenate(parts))[:5], [0, 4800, 7200, 9600, 12_000], atol=1)


def test_a_long_wait_gives_way_to_a_far_shorter_interval(world):
    _, sound = spawn(every=35)
    standing = world.frames(6)
    sound.every = 0.1
    assert_allclose(onsets(np.concatenate([standing, world.frames(15)])), [0, 9600, 14_400], atol=1)


STOPS = {
    "playing": lambda entity, sound: setattr(sound, "playing", False),
    "deleted": lambda entity, sound: esper.delete_entity(entity),
    "disabled": lambda entity, sound: esper.add_component(entity, Disabled()),
    "every": lambda entity, sound: setattr(sound, "every", None),
}


@pytest.mark.parametrize("way", STOPS)
def test_when_it_stops_what_has_begun_rings_out_and_no_more_come(world, way):
    world.add("long", np.full(9600, 0.25))
    entity, sound = spawn("long", every=0.1, fade_out=0.01)
    world.frames(5)
    STOPS[way](entity, sound)
    assert_array_equal(world.frames(20)[:, 0], [0.25] * 5600 + [0] * 10_400)
    assert world.mixer.monitor.voice_accounting().virtual == 0


@pytest.mark.parametrize("off", [0, 1, 4])
def test_a_flicker_of_playing_does_not_hurry_it(world, off):
    """A platformer's `on_ground` is often true on only some frames. A repeat that is due while it is off waits."""
    _, sound = spawn(every=0.25)
    heard = []
    for frame in range(60):
        sound.playing = False
        sound.playing = frame % (off + 1) == 0
        heard.append(world.frame())
    gaps = np.diff(onsets(np.concatenate(heard)))
    assert len(gaps) == 3 and (gaps >= 12_000).all() and (gaps <= 12_000 + off * 800).all()


def test_a_new_clip_keeps_the_rhythm_and_a_real_stop_does_not(game):
    world = game()
    _, sound = spawn("a", every=0.5)
    world.frames(10)
    sound.clip = "b"
    assert steps(world.frames(25)) == [(16_000, 0.2)]
    sound.playing = False
    world.frames(6)
    sound.playing = True
    assert steps(world.frames(5)) == [(0, 0.2)]


def test_one_that_is_made_anew_on_every_frame_keeps_its_interval(world):
    entity = esper.create_entity()
    heard = []
    for _ in range(20):
        esper.add_component(entity, Sound("blip", every=0.1))
        heard.append(world.frame())
    assert onsets(np.concatenate(heard)).tolist() == [0, 4800, 9600, 14_400]


def test_every_can_be_turned_on_again_and_a_stop_from_outside_restarts_it(world):
    _, sound = spawn(every=0.1)
    world.frames(2)
    sound.every = None
    assert not world.frames(12).any() and sound.voice < 0
    sound.every = 0.1
    assert onsets(world.frames(11)).tolist() == [0, 4800] and sound.voice > 0
    world.mixer.stop(sound.voice)
    assert onsets(world.frames(11)).tolist() == [0, 4800]


def test_a_repeat_follows_its_entity_and_its_gain(game):
    world = game()
    _, sound = spawn("dc", place := Place(25.5), every=5)
    assert_allclose(world.frame()[-1], at_sides(0, 0.25), atol=1e-6)
    place.x, sound.gain = -25.5, 0.5
    assert_allclose(world.frames(4)[-1], at_sides(0.125, 0), atol=1e-6)
    assert ecs_audio.why_silent(sound) is None
    world.frames(60)
    assert ecs_audio.why_silent(sound) == "never_started"


@pytest.mark.parametrize(("axes", "up"), [("y_up", 1), ("z_up", 2)])
@pytest.mark.parametrize("placed", [True, False])
def test_scatter_puts_each_on_the_ground_where_it_stays(game, axes, up, placed):
    world, places = game(axes=axes), {}
    esper.create_entity(Listener(x=100))
    place = Place(100)
    spawn("blip", *[place] * placed, every=0.02, scatter=8)
    for frame in range(120):
        place.x = 100 + frame % 2 * 1e-3
        esper.process()
        for source in ecs_audio.observe().sources[1:]:
            assert places.setdefault(source.handle, (source.route[-1], source.distance))[0] == source.route[-1]
        world.render(800)
    offsets = np.array([point for point, _ in places.values()]) - (100, 0)
    radii = np.hypot(*offsets.T)
    assert_allclose(radii, [distance for _, distance in places.values()], atol=2e-3)
    assert radii.max() < 8.01 and 0.1 < np.mean(radii < 4) < 0.4 and (np.abs(offsets.mean(axis=0)) < 1.5).all()


def test_repeats_that_are_scattered_into_range_are_heard(game):
    world = game()
    spawn(every=0.01, scatter=40, x=55)
    assert 10 < len(onsets(world.frames(60))) < 60


def test_a_repeat_that_is_paused_goes_with_its_sound(world):
    entity, sound = spawn("dc", every=5)
    world.frame()
    sound.paused = True
    assert not world.frames(2)[-1].any()
    esper.delete_entity(entity)
    world.frame()
    assert world.mixer.sounding() == 0


def test_out_of_range_it_starts_nothing_and_comes_back_in_step(game):
    heard = []
    for away in (False, True):
        esper.clear_database()
        world = game()
        spawn("step", place := Place(900 if away else 1))
        world.frames(90)
        accounting = world.mixer.monitor.voice_accounting()
        assert not away or (accounting.started, accounting.refused) == (1, 0)
        place.x = 1
        world.frames(6)
        heard.append(steps(world.frames(60)))
    assert heard[0] == heard[1] and len(heard[0]) > 5


@pytest.mark.parametrize("seed", range(6))
def test_a_restored_game_repeats_as_the_unbroken_one(game, seed):
    chance = random.Random(seed)
    world = game(seed=seed)
    place = Place(chance.choice([1, 900]))
    spawn("step", place, scatter=chance.choice([0, 3]), gain_variance=0.3)
    world.frames(chance.randrange(1, 40), 811)
    saved = json.dumps(ecs_audio.snapshot(positions=True, components=[Place]))

    def go_on(world):
        parts = [world.frames(2)]
        esper.get_component(Place)[0][1].x = 1
        return np.concatenate([*parts, world.frames(50)])[300:]

    expected = go_on(world)
    restored = game(seed=99)
    ecs_audio.restore(saved, components=[Place])
    assert_allclose(go_on(restored), expected, atol=1e-5)
    assert len(onsets(expected)) > 4


def test_a_cooldown_that_is_shorter_than_the_interval_loses_none(world):
    world.mixer.set_limit("gun", Limit(cooldown=0.03))
    spawn(every=0.05, key="gun")
    assert onsets(world.frames(30)).tolist() == list(range(0, 24_000, 2400))


@pytest.mark.parametrize("every", [0.03, 0.1])
def test_a_limit_that_replaces_cuts_a_repeat_only_just_before_the_next(world, every):
    world.mixer.set_limit("gun", Limit(voices=1, replace=True))
    spawn("dc", every=every, key="gun")
    heard = world.frames(60)[:, 0]
    starts = np.arange(0, RATE - 200, round(every * RATE))
    assert (heard[starts + 100] > 0.3).all() and np.mean(heard > 0.3) > 1 - 1.5 / 60 / every


def test_its_clock_is_never_heard_and_cannot_be_sought_or_ended_through_the_handle(world):
    entity, _ = spawn("dc", loop=True, x=900)
    world.mixer.stop(world.dc(x=900))
    esper.process()
    esper.delete_entity(entity)
    play_one_shot(entity, "blip")
    _, sound = spawn(every=0.1)
    parts = [world.frames(3)]
    world.mixer.set_loop(sound.voice, False)
    world.mixer.seek(sound.voice, 0.001)
    heard = np.concatenate([*parts, world.frames(27)])
    assert onsets(heard).tolist() == list(range(0, 24_000, 4800)) and np.count_nonzero(heard[:, 0]) == 500


def test_play_plays_an_entry_that_repeats_once(game):
    world = game()
    world.mixer.play("pair")
    assert len(onsets(world.frames(20))) == 1
    play_one_shot(esper.create_entity(), "pair")
    assert len(onsets(world.frames(20))) == 1
    with pytest.raises(ValueError, match="Sound"):
        world.mixer.play("dc", every=1)


@pytest.mark.parametrize(
    "options",
    [{"every": 0.005}, {"every": (2, 1)}, {"every": (1,)}, {"every": 1, "loop": True}, {"scatter": -1}],
    ids=str,
)
def test_what_makes_no_sense_is_refused(options):
    with pytest.raises(ValueError, match=r"every|scatter"):
        Sound("dc", **options)
    with pytest.raises(ecs_audio.CatalogueError, match=r"every|scatter"):
        ecs_audio.Catalogue({"bird": {"path": "dc", **options}})


def test_only_the_repeats_have_a_route_and_duck_another_group(make_rig):
    rig = make_rig(world=True, axes="screen", scale=1)
    rig.mixer.group("music").duck_under("birds", gain=0, fade=0)
    music = rig.dc(group="music")
    esper.create_entity(ecs_audio.Walls([[0, 1, 0], [0, 0, 0]], tile=1))
    esper.create_entity(ecs_audio.Listener(x=0.5, y=0.5))
    esper.create_entity(Sound("dc", every=1, end=0.1, x=2.5, y=0.5, group="birds"))
    rig.frames(3)
    sound, _, repeat = ecs_audio.observe().sources
    assert sound.route is None and len(repeat.route) == 4 and ecs_audio.why_silent(music) == "group_silent"
    assert rig.frames(10)[-1, 0] == 0.5


def test_a_repeat_that_came_due_out_of_range_is_not_played_late(game):
    world = game()
    spawn("blip", place := Place(900), every=0.3)
    world.frames(21)
    place.x = 1
    assert_allclose(onsets(world.frames(39)) / RATE + 0.35, [0.6, 0.9], atol=0.001)


def test_a_pause_through_the_handle_reaches_the_repeats(world):
    entity, sound = spawn("dc", every=0.1)
    world.frames(5)  # One is sounding, and the next has been scheduled.
    world.mixer.pause(sound.voice)
    assert not world.frames(20)[480:].any()
    world.mixer.resume(sound.voice)
    assert_allclose(world.frames(2)[[790, 1599], 0], [0.5, 1.0], atol=1e-6)
    world.mixer.pause(sound.voice)
    esper.delete_entity(entity)
    world.frame()
    assert world.mixer.sounding() == 0


def test_a_fade_through_the_handle_fades_the_repeats(world):
    _, sound = spawn(every=0.25)
    world.frames(6)
    world.mixer.set_gain(sound.voice, 0, fade=1)
    heard = world.frames(66)
    assert_allclose(heard[onsets(heard), 0], [0.5 * (1 - at) for at in (0.15, 0.4, 0.65, 0.9)], atol=1e-3)


@pytest.mark.parametrize("way", ["defaults", "parent", "group"])
def test_its_range_follows_the_defaults_of_its_group(game, way):
    world = game()
    mixer = world.mixer
    mixer.group("far").defaults = {"max_distance": 201}
    _, sound = spawn("blip", Place(101), every=0.25, group="birds")
    assert not world.frames(10).any()
    if way == "defaults":
        mixer.group("birds").defaults = {"max_distance": 201}
    elif way == "parent":
        mixer.group("birds").parent = "far"
    else:
        sound.group = "far"
    assert_allclose(world.frames(10)[5 * 800 + 50], at_sides(0, 0.25), atol=1e-5)


@pytest.mark.parametrize("variants", [["blip", "gone.wav"], ["gone.wav", "blip"]])
def test_a_variant_that_is_missing_loses_only_its_own_repeats(make_rig, variants):
    world = make_rig(world=True, seed=1, catalogue={"step": {"variants": variants, "every": 0.1}})
    spawn("step")
    assert np.diff(onsets(world.frames(36))).tolist() == [9600, 9600]


def test_a_save_made_straight_after_a_restore_keeps_the_repeats_with_their_sound(world):
    entity, _ = spawn("dc", every=5)
    world.frames(3)
    for _ in range(2):
        ecs_audio.restore(ecs_audio.snapshot(positions=True))
    world.frame()
    esper.component_for_entity(entity, Sound).gain = 0.5
    assert world.frames(2)[-1, 0] == pytest.approx(0.25)


def test_why_silent_tells_that_its_repeats_are_refused(game):
    world = game(max_voices=1)
    hum = world.dc(priority=1)
    entity, _ = spawn(every=0.3)
    world.frames(10)
    assert ecs_audio.why_silent(entity=entity) == "refused"
    world.mixer.stop(hum)
    world.frames(12)
    assert ecs_audio.why_silent(entity=entity) == "never_started"


def test_a_repeat_that_is_due_in_the_frame_in_which_the_ears_arrive_is_heard(game):
    world = game()
    esper.create_entity(ears := Listener(x=500))
    esper.create_entity(Sound("a", every=0.11, x=0))
    world.frames(6)
    ears.x = 0
    assert np.flatnonzero(world.frame()[:, 0])[0] == 10 * MS
