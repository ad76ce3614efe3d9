"""A Sound's place, gain and pitch, which the pass polls."""

import copy
import json
import logging
import random
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Sound, Sounds, play_one_shot
from tests.support.rig import at_sides


@pytest.fixture(autouse=True)
def clip_of_ones(world):
    world.add("one", np.ones(4800))


class Broken:
    def __float__(self):
        raise RuntimeError("no")


@pytest.mark.parametrize("kind", [float, int, np.float32, np.float64, np.int16, np.array, Decimal, Fraction])
def test_any_kind_of_number_is_heard_and_saved(world, caplog, kind):
    sound = Sound("one", loop=True, x=1)
    esper.create_entity(sound)
    assert world.frame()[-1] == pytest.approx(at_sides(0, 1))
    sound.x, sound.gain = kind(-1), kind(2)
    world.frame()
    assert world.frame()[-1] == pytest.approx(at_sides(2, 0))
    saved = json.loads(json.dumps(ecs_audio.snapshot()))["entities"][0]["sound"][0]["options"]
    assert saved == {"loop": True, "x": -1, "gain": 2} and not caplog.records


@pytest.mark.parametrize("name", ["x", "gain", "pitch"])
@pytest.mark.parametrize("junk", ["1", None, (1, 2), np.array([1.0, 2.0]), 1j, 10**400, Broken()], ids=type)
def test_what_is_no_number_is_logged_once_and_the_last_good_one_stays(world, caplog, name, junk):
    sound = Sound("one", loop=True, x=1, gain=0.5)
    entity = esper.create_entity(sound)
    world.frame()
    good = getattr(sound, name)
    for _ in range(3):
        setattr(sound, name, copy.copy(junk))
        assert world.frame()[-1] == pytest.approx(at_sides(0, 0.5))
    assert [(record.levelno, f"{name} cannot be" in record.message) for record in caplog.records] == [
        (logging.WARNING, True)
    ]
    assert ecs_audio.snapshot()["entities"][0]["sound"][0]["options"] == {"loop": True, "x": 1, "gain": 0.5}
    assert ecs_audio.observe().sources[0].audible
    if name != "x":
        assert play_one_shot(entity, "one", gain=0)
    setattr(sound, name, good)
    sound.gain = 0.25
    world.frame()
    assert world.frame()[-1] == pytest.approx(at_sides(0, 0.25))


def test_one_sounds_bad_number_does_not_make_anothers_odd_kind_bad(world, caplog):
    bad, odd = Sound("one", loop=True), Sound("one", loop=True)
    bad.gain, odd.gain = "loud", Decimal("0.5")
    esper.create_entity(Sounds(bad=bad, odd=odd))
    assert world.frame()[-1].tolist() == [0.5, 0.5] and len(caplog.records) == 1


def test_a_deleted_number_is_logged_and_the_last_good_one_stays(world, caplog):
    sound = Sound("one", loop=True, gain=0.5)
    esper.create_entity(sound)
    world.frame()
    del sound.gain
    assert (world.frames(2) == 0.5).all() and len(caplog.records) == 1 and "gain" in caplog.text


def test_ctrl_c_inside_a_values_conversion_is_raised_and_the_game_goes_on(world):
    class Interrupted:
        def __float__(self):
            raise KeyboardInterrupt

    sound = Sound("one", loop=True)
    esper.create_entity(sound)
    sound.gain = Interrupted()
    with pytest.raises(KeyboardInterrupt):
        world.frame()
    sound.gain = 0.5
    assert (world.frame() == 0.5).all()


def test_a_write_between_the_constructor_and_the_pass_counts(world):
    sound = Sound("one", loop=True, stereo=True, left=1, right=0)
    sound.right, sound.gain = 0.5, 0.5
    esper.create_entity(sound)
    assert world.frame()[-1].tolist() == [0.5, 0.25]


def test_a_subclass_with_slots_of_its_own_is_read_alike(world):
    @dataclass
    class Engine(Sound):
        __slots__ = ("a_first_name",)

    sound = Engine(clip="one", loop=True, gain=0.5)
    sound.a_first_name = 7.0
    esper.create_entity(sound)
    assert world.frame()[-1].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("seed", range(3))
def test_any_spawns_swaps_and_writes_leave_the_sum_of_the_gains(world, seed):
    chance, holders = random.Random(seed), {}
    spare = [Sound("one", loop=True, gain=chance.random()) for _ in range(6)]
    for _ in range(40):
        for _ in range(chance.randrange(6)):
            action, sound = chance.randrange(4), chance.choice(spare)
            if action == 0 or not holders:
                many = Sounds()
                holders[esper.create_entity(many)] = many
            elif action == 1:
                entity = chance.choice(list(holders))
                esper.delete_entity(entity, immediate=chance.random() < 0.5)
                del holders[entity]
            elif action == 2:
                chance.choice(list(holders.values()))[chance.choice("abc")] = sound
            else:
                sound.gain = chance.random()
        world.frame()
        heard = [sound for many in holders.values() for sound in {id(each): each for each in many.values()}.values()]
        assert_allclose(world.frame()[-1], sum(sound.gain for sound in heard), rtol=1e-5)
