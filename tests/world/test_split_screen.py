"""Which of several listeners hears a voice."""

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Listener, Sound, Walls, observe
from tests.support.rig import CLICK, RATE, at_sides, largest_step


def test_each_voice_is_heard_by_the_nearest_of_four_listeners(make_rig):
    rig, one = make_rig(world=True, split_screen=True), make_rig()
    for index in range(4):
        esper.create_entity(Listener(x=200 * index, forward=(0, 0, 1 if index % 2 else -1)))
    one.dc(x=5, z=-2)
    expected = one.settled()
    for index in range(4):
        handle = rig.dc(x=200 * index + 5, z=-2)
        assert_allclose(rig.settled(), expected[:: -1 if index % 2 else 1], atol=1e-6)
        rig.mixer.stop(handle)


@pytest.mark.parametrize(("apart", "z", "rolloff"), [(20, 0, 1), (20, 3, 1), (4, 0, 1), (60, 1, 1), (20, 0, 0)])
def test_a_sound_that_passes_between_two_players_moves_across_and_never_flips(make_rig, apart, z, rolloff):
    rig, sound = make_rig(world=True, split_screen=True), Sound("dc", loop=True, z=z, x=-0.25 * apart, rolloff=rolloff)
    esper.create_entity(Listener(x=-apart / 2)), esper.create_entity(Listener(x=apart / 2)), esper.create_entity(sound)
    parts = []
    for sound.x in np.linspace(-0.25 * apart, 0.25 * apart, 101):
        parts.append(rig.frame())
    left, right = np.square([part[-1] for part in parts]).T
    pan = (right - left) / (right + left) / 0.9
    assert pan[0] > 0.8 and pan[-1] < -0.8 and np.abs(np.diff(pan)).max() < 0.15 and largest_step(*parts) < 0.002


def test_a_player_who_joins_or_leaves_makes_no_click(make_rig):
    rig, second = make_rig(world=True, split_screen=True), Listener(x=30, active=False)
    esper.create_entity(Listener()), esper.create_entity(second), esper.create_entity(Sound("dc", loop=True, x=29))
    parts = [rig.frames(2)]
    for second.active, expected in [(True, at_sides(0.5, 0)), (False, at_sides(0, 0.5 * 21 / 49))]:
        parts.append(rig.frames(RATE // 8000))
        assert parts[-1][-1] == pytest.approx(expected, abs=1e-6)
    assert largest_step(*parts) < CLICK


def players(make, *xs):
    rig = make(world=True, split_screen=True, axes="z_up")
    for x in xs:
        esper.create_entity(Listener(x=x, y=0.5))
    return rig


@pytest.mark.parametrize("far", [12, 40])
@pytest.mark.parametrize(("model", "gain"), [("linear", lambda at: (50 - at) / 49), ("inverse", lambda at: 1 / at)])
def test_a_player_behind_rock_does_not_take_the_others_sounds_away(make, far, model, gain):
    rig = players(make, -6, far)
    esper.create_entity(Walls(np.ones((400, 4)), tile=1, origin=(-5, -200)))
    esper.create_entity(Sound("dc", loop=True, x=0, y=0.5, distance_model=model))
    assert_allclose(rig.frames(2)[-1], at_sides(0.5 * gain(far), 0), atol=1e-6)
    assert observe().sources[0].route == ((far, 0.5), (0, 0.5))


def test_the_player_whom_a_cone_faces_hears_it_and_it_moves_across_as_it_turns(make_rig):
    rig = players(make_rig, -3, 10)
    horn = Sound("dc", loop=True, x=0, y=0.5, cone=(40, 300, 0), direction=(1, 0))
    esper.create_entity(horn)
    parts = [rig.frames(2)]
    for angle in np.radians(np.arange(0, 181, 2)):
        horn.direction = np.cos(angle), np.sin(angle)
        parts.append(rig.frame())
    assert_allclose(parts[0][-1], at_sides(0.5 * 40 / 49, 0), atol=1e-6)
    assert_allclose(rig.frames(4)[-1], at_sides(0, 0.5 * 47 / 49), atol=1e-6)
    left, right = np.square([part[-1] for part in parts]).T
    assert np.abs(np.diff((right - left) / (right + left))).max() < 0.15


def test_where_distance_changes_no_gain_the_nearer_player_hears(make_rig):
    rig = players(make_rig, -20, 5)
    esper.create_entity(Sound("dc", loop=True, x=0, y=0.5, rolloff=0))
    assert_allclose(rig.frame()[-1], at_sides(0.5, 0), atol=1e-6)
