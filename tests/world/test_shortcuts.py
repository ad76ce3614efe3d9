"""What is skipped or batched to save time must never change what is heard."""

import math
import random

import esper
import numpy as np
import pytest

import ecs_audio
from ecs_audio import Limit, Listener, Sound
from tests.support.rig import CENTRE


@pytest.mark.parametrize("seed", range(12))
def test_a_one_shot_starts_on_the_pass_that_brings_it_in_range(world, seed):
    chance, ears = random.Random(seed), Listener()
    sounds = [Sound("dc", x=chance.uniform(-14, 14), z=chance.uniform(8, 14), max_distance=10) for _ in range(20)]
    esper.create_entity(ears)
    for sound in sounds:
        esper.create_entity(sound)
    has_been_near = [False] * len(sounds)
    for _ in range(10):
        world.frame(240)  # Ten of these are within a one-shot's patience.
        for index, sound in enumerate(sounds):
            has_been_near[index] |= math.dist((sound.x, sound.z), (ears.x, ears.z)) <= sound.max_distance
            if seed % 3 != 0:
                sound.x, sound.z = sound.x + chance.uniform(-1, 1), sound.z - chance.uniform(0, 0.5)
        assert [sound.voice > 0 for sound in sounds] == has_been_near
        if seed % 3 != 1:
            ears.z += chance.uniform(0, 0.6)
        chance.choice(sounds).max_distance += 1
    world.frames(8)
    assert all(sound.voice for sound in sounds)


def test_a_one_shot_that_stays_out_of_range_is_asked_for_once_and_then_ends(world):
    ears, sound = Listener(), Sound("dc", x=500)
    esper.create_entity(ears), esper.create_entity(sound)
    for ears.x in range(5):
        world.frame()
    assert (sound.voice, world.mixer.monitor.voice_accounting().refused) == (0, 1)
    world.frames(4)
    assert sound.voice < 0


def test_a_loop_that_is_far_away_follows_its_group_and_its_own_changes(world):
    ears, sound = Listener(), Sound("ramp", loop=True, x=500, group="far")
    esper.create_entity(ears), esper.create_entity(sound)
    world.frames(6)
    world.mixer.pause_group("far")
    for ears.z in range(6):
        world.frame()
    assert world.mixer.tell(sound.voice) == pytest.approx(0.1, abs=0.003)
    world.mixer.resume_group("far")
    sound.max_distance = 1000
    assert world.frame().any() and not world.mixer.virtual(sound.voice)


def test_listeners_take_over_from_each_other_with_no_change_to_the_world(world):
    near, far = Listener(active=False), Listener(x=500)
    esper.create_entity(near), esper.create_entity(far), esper.create_entity(Sound("dc", loop=True, spatial=True))
    for near.active, far.active, level in [(False, True, 0), (True, True, 0), (True, False, 0.5), (False, True, 0)]:
        assert world.frames(4)[-1] == pytest.approx([level * CENTRE] * 2)


def test_a_sound_that_takes_the_place_of_an_equal_one_starts_anew(world):
    entity = esper.create_entity(Sound("ramp", loop=True))
    world.frames(6)
    esper.add_component(entity, new := Sound("ramp", loop=True))
    world.frame()
    assert world.mixer.tell(new.voice) == pytest.approx(1 / 60, abs=0.003)


@pytest.mark.parametrize("shared", [False, True])
def test_variances_are_numpys_own_stream_whenever_a_save_is_made(make_rig, shared):
    seed, expected = np.random.default_rng(5) if shared else 5, np.random.default_rng(5)
    mixer = make_rig(world=True, seed=seed).mixer
    for index in range(300):
        handle = mixer.play("dc", gain_variance=0.5)
        assert mixer.voice_list()[0].applied == pytest.approx(0.5 + expected.random())
        mixer.stop(handle)
        if shared:
            assert seed.random() == expected.random()
        elif index in (0, 7, 135, 136):
            ecs_audio.restore(ecs_audio.snapshot())


def test_a_key_replaces_its_oldest_voice_though_that_joined_it_last(world):
    mixer = world.mixer
    mixer.set_limit("k", Limit(voices=3, replace=True))
    esper.create_entity(oldest := Sound("dc"))
    world.frame()
    first, second = (mixer.play("dc", key="k") for _ in range(2))
    handle, oldest.key = oldest.voice, "k"
    world.frame()
    for leaving, staying in [(handle, first), (first, second)]:
        assert mixer.play("dc", key="k")
        assert not mixer.playing(leaving) and mixer.playing(staying)
