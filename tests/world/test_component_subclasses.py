"""Subclasses of `Sounds`, `Listener` and `Disabled`, which esper files apart from their bases."""

import copy
import json
import pickle
from dataclasses import dataclass

import esper
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Disabled, Listener, SnapshotError, Sound, Sounds
from tests.support.rig import at_sides


class Car(Sounds):
    def __init__(self, plate):
        super().__init__(engine=Sound("dc", loop=True, gain=0.5))
        self.plate = plate


@dataclass
class Radio(Sounds):
    station: int = 1


@dataclass
class Camera(Listener):
    zoom: float = 1.0


class Drone(Camera):
    pass


@dataclass(frozen=True)
class Stunned(Disabled):
    seconds: float = 1.0


@pytest.fixture
def world(make_rig):
    return make_rig(world=True)


def test_subclasses_of_sounds_play_and_follow_edits_beside_a_plain_one(world):
    car, radio = Car("A1"), Radio()
    entity = esper.create_entity(car, radio, Sounds(engine=Sound("dc", loop=True, gain=0.25)))
    assert world.frame()[-1, 0] == 0.375
    radio["song"] = Sound("dc", loop=True, gain=0.125)
    car["horn"] = Sound("blip", on_finish="remove")
    assert world.frames(3)[-1, 0] == 0.4375 and list(car) == ["engine"]
    assert len(ecs_audio.observe().sources) == 3
    esper.remove_component(entity, Car)
    assert world.frames(2)[-1, 0] == 0.1875


@pytest.mark.parametrize("way", [copy.copy, copy.deepcopy, lambda car: pickle.loads(pickle.dumps(car))])
def test_a_copy_of_a_subclass_of_sounds_keeps_its_class_and_has_its_own_sounds(world, way):
    car = Car("A1")
    twin = way(car)
    car["engine"].gain = 0
    esper.create_entity(twin)
    assert (type(twin), twin.plate, world.frame()[-1, 0]) == (Car, "A1", 0.25)


@pytest.mark.parametrize("is_fresh", [False, True])
def test_a_subclass_of_sounds_is_restored_in_step(world, is_fresh):
    car = Car("A1")
    car["engine"].clip = "ramp"
    entity = esper.create_entity(car, Sounds(engine=Sound("dc", loop=True, gain=0.25)))
    world.frames(3)
    saved = json.dumps(ecs_audio.snapshot(positions=True))
    expected = world.frames(3)
    car["siren"] = Sound("dc", loop=True)
    esper.create_entity(Car("B2"))
    world.frames(2)
    if is_fresh:
        esper.clear_database()
    ecs_audio.restore(saved)
    restored = esper.component_for_entity(entity, Car)
    assert list(restored) == ["engine"] and (restored is car) != is_fresh
    assert_allclose(world.frames(3)[800:], expected[800:], atol=1e-6)


def test_a_damaged_sound_in_a_subclass_is_refused_and_nothing_changes(world):
    esper.create_entity(Car("A1"))
    saved = ecs_audio.snapshot()
    saved["entities"][0]["components"]["Car"]["engine"]["options"]["gain"] = -1
    with pytest.raises(SnapshotError, match=r"components\.Car.*gain"):
        ecs_audio.restore(saved)
    assert world.frame()[-1, 0] == 0.25


@pytest.mark.parametrize("kind", [Camera, Drone])
def test_a_subclass_of_listener_hears(world, kind):
    ears = kind(x=1000.0)
    player = esper.create_entity(ears)
    esper.create_entity(Sound("dc", loop=True, x=1025.5))
    assert_allclose(world.frames(2)[-1], at_sides(0, 0.25), atol=1e-6)
    assert world.mixer.listener is ears and ecs_audio.audience(player, 1) == [player]
    ears.x = 1051.0
    assert_allclose(world.frames(4)[-1], at_sides(0.25, 0), atol=1e-6)


def test_a_subclass_of_disabled_stops_sounds_and_deafens(world):
    entity = esper.create_entity(Sound("dc", loop=True), Listener())
    world.frame()
    esper.add_component(entity, Stunned())
    assert not world.frames(2)[-1].any()
    assert ecs_audio.why_silent(entity=entity) == "disabled" and ecs_audio.audience((0, 0), 1) == []
    esper.remove_component(entity, Stunned)
    assert_array_equal(world.frames(2)[-1], [0.5, 0.5])


def test_subclasses_of_listener_and_disabled_are_saved_if_listed_and_otherwise_left_alone(world):
    camera = Camera(x=1000.0, forward=(0, 0, -1), zoom=2.0)
    player = esper.create_entity(camera)
    esper.create_entity(Sound("dc", loop=True, x=1025.5))
    enemy = esper.create_entity(Sound("dc", loop=True), Stunned(3.0))
    ecs_audio.restore(ecs_audio.snapshot())
    assert esper.component_for_entity(player, Camera) is camera
    assert_allclose(world.frames(2)[-1], at_sides(0, 0.25), atol=1e-6)

    saved = json.dumps(ecs_audio.snapshot(components=[Camera, Stunned]))
    esper.clear_database()
    ecs_audio.restore(saved, components=[Camera, Stunned])
    assert esper.component_for_entity(player, Camera) == camera
    assert esper.component_for_entity(enemy, Stunned) == Stunned(3.0)
    assert_allclose(world.frames(2)[-1], at_sides(0, 0.25), atol=1e-6)
