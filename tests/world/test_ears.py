"""Where a world is heard from while its Listeners come and go."""

import copy
import json
import math
import random
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Disabled, Listener, Sound, play_one_shot
from tests.support.rig import at_sides, panned


@dataclass
class Place:
    x: float
    y: float = 0.0


@pytest.fixture
def world(make):
    return make(world=True, position=Place)


LOSSES = {
    "deleted": esper.delete_entity,
    "deleted at once": lambda player: esper.delete_entity(player, immediate=True),
    "disabled": lambda player: esper.add_component(player, Disabled()),
    "inactive": lambda player: setattr(esper.component_for_entity(player, Listener), "active", False),
    "removed": lambda player: esper.remove_component(player, Listener),
}


def level_far_from_the_origin(world):
    player = esper.create_entity(Listener(), Place(3000))
    esper.create_entity(Sound("dc", loop=True), Place(3025.5))
    assert_allclose(world.frame()[-1], at_sides(0, 0.25), atol=1e-6)
    return player


@pytest.mark.parametrize("loss", LOSSES)
def test_the_ears_stay_where_the_last_listener_was(world, loss):
    LOSSES[loss](level_far_from_the_origin(world))
    assert_allclose(world.frames(4), np.tile(at_sides(0, 0.25), (3200, 1)), atol=1e-6)
    assert world.mixer.listener.x == 3000


def test_the_players_death_is_heard(world):
    player = level_far_from_the_origin(world)
    esper.delete_entity(player)
    assert play_one_shot(player, "dc")
    assert_allclose(world.frames(4)[-1], at_sides(0, 0.25) + 0.5 * panned(0), atol=1e-6)


def test_they_outlast_the_database_and_a_save_keeps_them(world):
    player = level_far_from_the_origin(world)
    esper.component_for_entity(player, Listener).forward = (0, 0, 1)
    world.frame()
    esper.clear_database()
    world.frame()
    esper.create_entity(Sound("dc", loop=True), Place(3025.5))
    assert_allclose(world.frame()[-1], at_sides(0.25, 0), atol=1e-6)
    saved = json.dumps(ecs_audio.snapshot(components=[Place]))
    esper.create_entity(Listener())
    assert not world.frames(4)[-1].any()
    ecs_audio.restore(saved, components=[Place])
    assert_allclose(world.frames(4)[-1], at_sides(0.25, 0), atol=1e-6)


def test_a_save_keeps_the_pose_of_a_listener_that_does_not_hear(world):
    entity = esper.create_entity(Listener(x=7, forward=(1, 0, 0), active=False))
    ecs_audio.restore(ecs_audio.snapshot())
    assert esper.component_for_entity(entity, Listener) == Listener(x=7, forward=(1, 0, 0), active=False)


@pytest.mark.parametrize("way", ["write", "write to a kept one", "assign", "new entity"])
def test_they_move_again_for_the_game(world, way):
    kept = world.mixer.listener
    esper.delete_entity(level_far_from_the_origin(world))
    world.frame()
    if way == "write":
        world.mixer.listener.x += 51
    elif way == "assign":
        world.mixer.listener = Listener(x=3051)
    elif way == "new entity":
        esper.create_entity(Listener(x=3051))
    else:
        kept.x = 3051
    assert_allclose(world.frames(4)[-1], at_sides(0.25, 0), atol=1e-6)


def test_a_write_to_the_mixers_listener_reaches_the_entity_or_is_refused(world):
    player = esper.create_entity(ears := Listener())
    esper.create_entity(Sound("dc", loop=True, x=34.5))
    world.mixer.listener.x = 9
    assert_allclose(world.frame()[-1], at_sides(0, 0.25), atol=1e-6)
    world.mixer.listener = Listener(x=60)
    assert_allclose(world.frames(4)[-1], at_sides(0.25, 0), atol=1e-6)
    esper.add_component(player, Place(9))
    with pytest.raises(AttributeError, match="position component"):
        world.mixer.listener.x = 1
    world.mixer.listener.forward = (0, 0, 1)
    assert ears.forward == (0, 0, 1)
    assert world.mixer.listener == Listener(x=9, forward=(0, 0, 1)) == copy.copy(world.mixer.listener)


@pytest.mark.parametrize("new_x", [25.5, 900])
@pytest.mark.parametrize("frames_between", [0, 2])
@pytest.mark.parametrize("plays_first", [False, True])
def test_a_fade_out_keeps_its_level_when_another_listener_takes_over(world, new_x, frames_between, plays_first):
    esper.create_entity(Listener())
    esper.create_entity(Sound("dc", loop=True, fade_out=1, x=25.5))
    world.frame()
    esper.clear_database()
    parts = [world.frame() for _ in range(frames_between)]
    esper.create_entity(Listener(x=new_x))
    if plays_first:
        world.mixer.play("blip", gain=0)
        world.mixer.flush()
    heard = np.concatenate([*parts, world.frames(10)])
    assert_allclose(heard, np.outer(1 - np.arange(len(heard)) / 48_000, at_sides(0, 0.25)), atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_whatever_happens_to_an_entity_the_others_are_heard_as_geometry_says(make_rig, seed):
    """Every Sound is a steady level, so the mix is the sum of what distance and direction leave of each."""
    world = make_rig(world=True, position=Place)
    chance = random.Random(seed)
    sounds, listeners, disabled = {}, {}, set()

    def spawn(has_ears):
        place = Place(3000 + chance.uniform(-30, 30))
        entity = esper.create_entity(place, Listener() if has_ears else Sound("dc", loop=True, gain=chance.random()))
        (listeners if has_ears else sounds)[entity] = place

    def expected(ears):
        total = np.zeros(2)
        for entity in sounds.keys() - disabled:
            offset = sounds[entity].x - ears
            level = min(1, max(0, 1 - (abs(offset) - 1) / 49)) * esper.component_for_entity(entity, Sound).gain
            total += 0.5 * level * panned(math.copysign(min(1, abs(offset)), offset))
        return total

    for has_ears in [True] + [False] * 5:
        spawn(has_ears)
    hearer = None
    for _ in range(30):
        active = listeners.keys() - disabled
        hearer = hearer if hearer in active else min(active, default=None)
        if hearer is not None:
            ears = listeners[hearer].x
        assert_allclose(world.frame(3200)[-1], expected(ears), atol=1e-5)

        action = chance.choice(["spawn", "spawn", "delete", "disable", "replace", "move", "clear"])
        entity = chance.choice([*sounds, *listeners, *listeners] or [None])
        if action == "spawn" or entity is None:
            spawn(has_ears=chance.random() < 0.3)
        elif action == "delete":
            esper.delete_entity(entity, immediate=chance.random() < 0.5)
            (sounds if entity in sounds else listeners).pop(entity)
        elif action == "disable":
            esper.remove_component(entity, Disabled) if entity in disabled else esper.add_component(entity, Disabled())
            disabled ^= {entity}
        elif action == "replace":
            esper.add_component(
                entity, Sound("dc", loop=True, gain=chance.random()) if entity in sounds else Listener()
            )
        elif action == "move":
            (sounds | listeners)[entity].x += chance.uniform(-9, 9)
        elif chance.random() < 0.3:
            esper.clear_database()
            sounds, listeners, disabled = {}, {}, set()


@pytest.mark.parametrize("new_x", [26, 60, 3000])
def test_a_save_keeps_the_level_of_a_fade_out_that_another_listener_took_over(world, new_x):
    esper.create_entity(Listener())
    esper.create_entity(Sound("dc", loop=True, fade_out=1, x=25.5))
    world.frame()
    esper.clear_database()
    esper.create_entity(Listener(x=new_x))
    world.frames(3)
    ecs_audio.restore(json.dumps(ecs_audio.snapshot(positions=True)))
    world.frame()
    assert_allclose(world.frames(5), np.outer(1 - np.arange(3200, 7200) / 48_000, at_sides(0, 0.25)), atol=1e-4)
