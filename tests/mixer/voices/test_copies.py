"""Exact copies of a one-shot add up as separate sources would."""

import random

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Limit, Listener, Sound
from tests.support.rig import RATE, TEN_MS

LEVEL = 0.01
"""It leaves the limiter with nothing to do."""


@pytest.fixture
def quiet(make_rig):
    def make(compiled=True, **config):
        rig = make_rig(compiled, **{"limiter": True, **config})
        rig.add("hit", np.full(RATE, LEVEL))
        rig.add("other", np.full(RATE, LEVEL))
        return rig

    return make


def test_thirty_are_15_decibels_louder_than_one_from_their_first_sample(quiet, compiled):
    one, thirty, plain = quiet(compiled), quiet(compiled), quiet(compiled, limiter=False)
    one.mixer.play("hit")
    for _ in range(30):
        thirty.mixer.play("hit")
        plain.mixer.play("hit")
    assert_allclose(thirty.render(TEN_MS), 30**0.5 * one.render(TEN_MS), rtol=1e-5)
    assert_allclose(plain.render(TEN_MS), 30 * LEVEL, rtol=1e-5)


@pytest.mark.parametrize("channels", [1, 2, 6, 8])
@pytest.mark.parametrize("seed", range(3))
def test_the_power_is_the_sum_of_each_ones_alone(quiet, channels, seed):
    chance = random.Random(seed)
    placed = [{"x": chance.uniform(-9, 9), "z": chance.uniform(-9, 9)} for _ in range(seed + 2)]
    plays = [{"gain": chance.random(), **how} for how in [*placed, {}, {"stereo": True, "left": 0.2}]]
    rig = quiet(channels=channels)
    alone = []
    for options in plays:
        rig.mixer.play("hit", **options)
        alone.append(rig.settled())
        rig.mixer.stop_all()
    for options in plays:
        rig.mixer.play("hit", **options)
    plain = np.sum(alone, axis=0)
    assert_allclose(rig.settled(), plain * np.linalg.norm(alone) / np.linalg.norm(plain), rtol=1e-4, atol=1e-8)


def test_one_in_each_ear_loses_nothing(quiet):
    rig = quiet()
    rig.mixer.play("hit", stereo=True, left=0)
    rig.mixer.play("hit", stereo=True, right=0)
    assert_array_equal(rig.settled(), np.float32(LEVEL))


@pytest.mark.parametrize(
    "differs",
    [{"clip": "other"}, {"group": "g"}, {"pitch": 1.01}, {"pitch_variance": 0.1}, {"start": 0.1}, {"at": 1 / RATE}],
    ids=str,
)
def test_a_voice_that_differs_is_no_copy(quiet, differs):
    rig = quiet()
    for options in ({}, {}, differs):
        rig.mixer.play(**{"clip": "hit", **options})
    assert_allclose(rig.settled(), (2**0.5 + 1) * LEVEL, rtol=1e-4)


def test_loops_and_voices_of_a_later_frame_are_no_copies(quiet):
    rig = quiet()
    for _ in range(2):
        rig.mixer.play("hit", loop=True)
        rig.mixer.play("hit", loop=True)
        rig.mixer.play("hit")
        rig.render(1)
    assert_allclose(rig.settled(), 6 * LEVEL, rtol=1e-5)


def test_voices_that_wait_for_one_leader_are_copies_of_each_other_only(quiet):
    rig = quiet()
    rig.add("longer", np.zeros(200))
    first, second = rig.mixer.play("blip", gain=0), rig.mixer.play("longer")
    for leader in (first, first, second):
        rig.mixer.play("hit", after=leader)
    assert_allclose(rig.settled(), (2**0.5 + 1) * LEVEL, rtol=1e-4)


def test_many_sets_at_once(quiet):
    rig = quiet()
    sizes = range(1, 21)
    for size in random.Random(0).sample(sizes, 210, counts=sizes):
        rig.mixer.play("hit", start=size / 100)
    assert_allclose(rig.settled(), LEVEL * np.sqrt(sizes).sum(), rtol=1e-4)


def test_copies_are_counted_as_they_start_whenever_they_were_sent(quiet):
    rig = quiet()
    handles = []
    for _ in range(9):
        handles.append(rig.mixer.play("hit", at=0.1))
        rig.render(100)
    for handle in handles[:5]:
        rig.mixer.stop(handle)
    assert_allclose(rig.render(RATE // 5)[-1], 2 * LEVEL, rtol=1e-5)
    rig.mixer.stop(handles[5])  # The others were scaled once and for all.
    assert_allclose(rig.settled(), 1.5 * LEVEL, rtol=1e-5)


def test_the_scale_is_no_part_of_a_voices_gain_or_loudness(quiet):
    rig = quiet()
    rig.mixer.set_limit("k", Limit(voices=9))
    handles = [rig.mixer.play("hit", key="k") for _ in range(9)]
    rig.render(100)
    assert not rig.mixer.play("hit", key="k") and {voice.gain for voice in rig.mixer.voice_list()} == {1}
    rig.mixer.bulk.set_gains(handles, [2] * 9)
    assert_allclose(rig.settled(), 6 * LEVEL, rtol=1e-5)


@pytest.mark.parametrize("positions", [True, False])
def test_sounds_and_plays_of_one_frame_are_copies_and_a_restore_keeps_that(quiet, positions):
    world = quiet(world=True)
    esper.create_entity(Listener())
    entities = [esper.create_entity(Sound("hit")) for _ in range(3)]
    esper.process()
    handle = world.mixer.play("hit")
    assert_allclose(world.settled(), 2 * LEVEL, rtol=1e-5)
    world.mixer.stop(handle)
    esper.delete_entity(entities[0])
    world.frames(2)
    ecs_audio.restore(ecs_audio.snapshot(positions=positions))
    assert_allclose(world.frames(3)[-1], (1 if positions else 2**0.5) * LEVEL, rtol=1e-5)
