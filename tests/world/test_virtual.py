"""Worlds with far more loops than voices."""

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Listener, Sound, encode, observe, why_silent
from tests.support.rig import CLICK, NEAR_EAR, RATE, at_sides, largest_step, ramp


def emitter(clip="dc", **options):
    sound = Sound(clip, loop=True, **options)
    esper.create_entity(sound)
    return sound


def has_slot(sound):
    mixer = ecs_audio.of()
    return mixer.playing(sound.voice) and not mixer.virtual(sound.voice)


@pytest.mark.parametrize("starts_in_range", [False, True])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_loop_out_of_range_holds_no_slot_and_comes_back_in_step(world, tmp_path, starts_in_range, streamed):
    (tmp_path / "r.wav").write_bytes(encode(ramp(10_000), RATE))
    sound = emitter(world.mixer.load(tmp_path / "r.wav", streamed), x=1 if starts_in_range else 99, rolloff=0)
    world.frame()
    sound.x = 99
    before = world.frames(19)
    assert (
        world.mixer.sounding() == 0
        and world.mixer.virtual(sound.voice)
        and observe().sources[0].position == 6000 / RATE
    )
    sound.x = 1
    out = world.frames(4)
    assert largest_step(before[-1:], out) < CLICK and out[100, 1] < 0.1
    assert_allclose(out[2400:, 1], NEAR_EAR * ramp(10_000)[8400:9200], atol=1e-6)


def test_a_virtual_loop_keeps_time_through_pitch_changes_and_pauses(world):
    far, near = (emitter("ramp", x=x, group="world") for x in (99, 1))
    world.frames(2)
    far.pitch = near.pitch = 1.5
    world.frames(2)
    world.mixer.pause_group("world")
    world.frames(2)
    world.mixer.resume_group("world")
    with world.mixer.hold():
        far.x = 1
        assert not world.frames(2).any()
        far.x = 99
    world.frame()
    far.paused = near.paused = True
    world.frames(2)
    far.paused = near.paused = False
    far.x = 1
    world.frame()
    assert world.mixer.tell(far.voice) == world.mixer.tell(near.voice) == (1600 + 1.5 * 3200) / RATE


def test_priority_and_then_loudness_decide(make):
    world = make(world=True, max_voices=3)
    world.mixer.set_group_muted("muted", True)
    sounds = [emitter(x=10), emitter(x=2, gain=0.1), emitter(x=40, priority=1), emitter(x=1, group="muted")]
    sounds += [emitter(x=20), emitter(x=1, occlusion=1), emitter(x=2, distance_model="inverse")]
    sounds += [emitter(x=60, priority=2)]
    world.frame()
    assert [index for index, sound in enumerate(sounds) if has_slot(sound)] == [0, 2, 4]
    world.mixer.set_group_muted("muted", False)
    sounds[7].x = 49
    world.frame()
    assert [index for index, sound in enumerate(sounds) if has_slot(sound)] == [0, 2, 7]


def test_loops_take_only_the_slots_that_the_rules_give_them(make):
    world = make(world=True, max_voices=2)
    equal, lower = world.dc(), world.dc(priority=-1)
    far, near, unplaced = emitter(x=30), emitter(x=2), Sound("dc", loop=True)
    world.frame()
    assert world.mixer.playing(equal) and world.mixer.virtual(lower) and has_slot(near) and not has_slot(far)
    esper.create_entity(unplaced)
    world.frame()
    assert has_slot(near) and not has_slot(unplaced)
    world.mixer.stop(equal)
    world.frame()
    assert has_slot(unplaced) and not has_slot(far)


@pytest.mark.parametrize("rival", [False, True])
def test_no_flapping_at_a_boundary(make_rig, rival):
    world, ears = make_rig(world=True, max_voices=1), Listener()
    esper.create_entity(ears)
    sounds = [emitter(x=x) for x in ([-10, 10] if rival else [50])]
    for frame in range(120):
        ears.x = 0.3 * (-1) ** frame
        world.frame()
        assert has_slot(sounds[-1])
    world.frames(20)
    assert [has_slot(sound) for sound in sounds] == ([False, True] if rival else [False])


@pytest.mark.no_cover
def test_on_a_walk_among_10000_loops_none_that_is_virtual_is_twice_as_loud_as_one_that_is_heard(make_rig):
    world, ears = make_rig(world=True, max_voices=64), Listener(x=-100)
    places = np.random.default_rng(0).uniform(-250, 250, (10_000, 2))
    sounds = [emitter(x=x, z=z) for x, z in places]
    esper.create_entity(ears)

    def heard_and_distances():
        return np.array([has_slot(sound) for sound in sounds]), np.hypot(places[:, 0] - ears.x, places[:, 1])

    for step in range(300):
        ears.x += 0.5
        world.frame()
        if step % 30 == 0:
            heard, distances = heard_and_distances()
            assert heard.sum() == 64 and 2 * (50 - distances[heard].max()) > 50 - distances[~heard].min()


def test_a_hold_leaves_later_loops_alone(world):
    earlier = emitter(x=99)
    world.frame()
    with world.mixer.hold():
        later = emitter(x=99)
        world.frame()
        earlier.x = later.x = 1
        assert (
            world.frames(4)[-1, 1] == pytest.approx(0.5 * NEAR_EAR) and later.voice and why_silent(earlier) == "paused"
        )


def test_a_virtual_loop_takes_up_a_new_region_in_step(world):
    far, near = (emitter("ramp", x=x, end=0.02) for x in (99, 1))
    world.frames(4)
    far.end = near.end = 0.5
    world.frames(2)
    far.x = 1
    world.frame()
    assert world.mixer.tell(far.voice) == world.mixer.tell(near.voice) == (3200 % 960 + 2400) / RATE


def test_a_cone_that_faces_away_gives_its_slot_to_a_loop_that_can_be_heard(make):
    world = make(world=True, max_voices=1)
    horn = emitter(x=-2, cone=(60, 120, 0), direction=(-1, 0), rolloff=0)
    emitter(x=20, gain=0.4, rolloff=0)
    assert_allclose(world.frames(6)[-1], at_sides(0, 0.2), atol=1e-6)
    # The listener lies 45 degrees off its axis, where it has half its gain, and then 33, where it has nine tenths.
    for degrees, heard in [(45, at_sides(0, 0.2)), (33, at_sides(0.45, 0)), (180, at_sides(0, 0.2))]:
        horn.direction = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        assert_allclose(world.frames(6)[-1], heard, atol=1e-6)


def test_a_cone_on_top_of_the_listener_ranks_at_its_full_gain(make):
    world = make(world=True, max_voices=1)
    rival, horn = emitter(x=2, gain=0.5), emitter(spatial=True, cone=(0, 0, 0), direction=(1, 0))
    world.frames(2)
    assert has_slot(horn) and not has_slot(rival)


def test_a_feed_that_is_out_of_range_drains_and_comes_back_at_the_present(world):
    feed = world.mixer.open_feed("chat", RATE)
    sound = emitter(feed, x=99)
    for packet in range(40):
        feed.write(np.full(800, packet / 100))
        sound.x = 1 if packet >= 30 else 99
        out = world.frame()
    assert out[-1, 1] == pytest.approx(0.39, abs=0.011) and feed.queued <= 1 / 60
    sound.x = 99
    world.frame()
    feed.close()
    world.frames(4)
    assert sound.voice == 0


@pytest.mark.parametrize("pitch", [1, 0.5])
@pytest.mark.parametrize("dry_frames", [0, 20])
def test_a_feed_that_is_out_of_range_drains_at_the_pace_that_it_would_play(world, pitch, dry_frames):
    feed = world.mixer.open_feed("radio", RATE)
    world.mixer.group("sfx").pitch = pitch
    sound = emitter(feed, x=99, group="sfx")
    for _ in range(dry_frames):
        world.frame()
    feed.write(np.arange(RATE) / RATE)
    world.frames(30)
    sound.x = 1
    assert world.frames(6)[-1, 1] == pytest.approx(0.6 * pitch, abs=1 / 59)


@pytest.mark.parametrize("x", [1, 99])
def test_a_virtual_voice_has_ended_as_soon_as_a_real_one(world, x):
    sound = emitter("dc", x=x)
    world.frames(3)
    sound.loop = False
    world.frames(57)
    world.mixer.backend.render(400)
    sound.playing = False  # Too late to keep it from finishing.
    world.frame()
    assert sound.voice < 0
