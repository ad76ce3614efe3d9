"""Soundproof tiles, and voices and listeners that are inside a wall."""

import math

import numpy as np
import pytest

from ecs_audio import observe, why_silent
from tests.support import geometry
from tests.support.rig import decibels, rms
from tests.support.walls import gain_at, heard, level, listen, stand, two_rooms


@pytest.mark.parametrize("config", [{}, {"hrtf": True}, {"channels": 6}])
def test_an_infinite_tile_lets_nothing_through(make, config):
    grid = np.where(two_rooms(), math.inf, 0)
    rig = level(make, grid, (5.5, 5.5), **config)
    rig.mixer.walls.ceiling = 3
    assert rig.mixer.play("sine", x=6, y=15, gain=1000) == 0 and why_silent(0) == "behind_wall"
    rig.mixer.walls[10, 5] = 0
    rig.mixer.play("sine", loop=True, x=6, y=15)
    assert rms(rig.render(3000)) > 0.05
    rig.mixer.walls[10, 5] = math.inf
    rig.mixer.walls.ceiling = None
    rig.mixer.stop_all()
    rig.mixer.walls[10, 5] = 0
    rig.mixer.play("sine", loop=True, x=6, y=15, gain=1000)
    rig.render(1000)
    rig.mixer.walls[10, 5] = math.inf
    assert np.isfinite(rig.render(6000)).all() and not rig.render(1000).any()
    assert observe(rig.mixer).sources[0].gain.walls == 0


@pytest.mark.parametrize("aside", [0, 1e-9, 0.3])
def test_infinite_tiles_that_touch_at_a_corner_let_nothing_through(make_rig, aside):
    rig = level(make_rig, np.where(np.eye(140)[::-1], math.inf, 0), (65 + aside, 65))
    assert listen(rig, 75 + aside, 75, gain=1000)[0] == 0


def test_sound_goes_along_and_round_an_infinite_wall(make):
    grid = np.where(two_rooms(10), math.inf, 0)
    grid[3, 3] = 0.2
    rig = level(make, grid, (2, 10))
    assert listen(rig, 8, 10)[0] == pytest.approx(gain_at(6, 0), rel=1e-4)
    assert listen(rig, 2, 11)[0] == pytest.approx(gain_at(17, 1), rel=1e-3)


@pytest.mark.parametrize("value", [0.5, 1, math.inf])
def test_the_middle_of_a_solid_tile_counts_as_at_the_louder_side(make, value):
    rig = level(make, np.where(two_rooms(), value, 0), (5.5, 4))
    assert [listen(rig, 5.5, y)[0] for y in (10.1, 10.5)] == pytest.approx([gain_at(6, 0)] * 2, rel=1e-4)
    stand(rig, 5.5, 16)
    assert [listen(rig, 5.5, y)[0] for y in (10.9, 10.5)] == pytest.approx([gain_at(5, 0)] * 2, rel=1e-4)
    stand(rig, 5.5, 10.5)
    assert [listen(rig, 5.5, y)[0] for y in (4, 16)] == pytest.approx([gain_at(6, 0), gain_at(5, 0)], rel=1e-4)


def levels_along(make_rig, grid, walker, other, places):
    """The gain with the listener or the voice at each place, and the other of the two standing still."""
    rig = level(make_rig, grid, other)
    gains = []
    for place in places:
        stand(rig, *(place if walker == "listener" else other))
        gains.append(listen(rig, *(other if walker == "listener" else place))[0])
    return np.array(gains)


@pytest.mark.parametrize("walker", ["listener", "voice"])
@pytest.mark.parametrize(("thick", "doors"), [(1, ()), (1, (12,)), (3, ()), (3, (12,))])
@pytest.mark.parametrize("other", [(5.5, 4), (9, 17)])
def test_sinking_through_a_wall_has_no_step(make_rig, walker, thick, doors, other):
    places = [(5.5, y) for y in np.arange(9.9, 10.1 + thick, 0.02)]
    levels = decibels(levels_along(make_rig, two_rooms(*doors, thick=thick), walker, other, places))
    assert np.abs(np.diff(levels)).max() < (1 if thick == 1 else 2.5) and np.ptp(levels) > 3


@pytest.mark.parametrize("walker", ["listener", "voice"])
def test_one_that_has_sunk_a_little_is_still_heard_by_the_door(make_rig, walker):
    gains = levels_along(make_rig, np.where(two_rooms(12), math.inf, 0), walker, (5.5, 15), [(5.5, 10), (5.5, 10.1)])
    route = np.array([(5.5, 10), (12, 10), (12, 11), (5.5, 15)])
    assert gains == pytest.approx([gain_at(7.5 + math.hypot(6.5, 4), geometry.bend(route))] * 2, rel=1e-3)


@pytest.mark.parametrize("walker", ["listener", "voice"])
@pytest.mark.parametrize("seed", range(3))
def test_a_straight_walk_through_anything_has_no_step(make_rig, walker, seed):
    """Through pillars, corners and the ends of walls, at any angle."""
    rng = np.random.default_rng(seed)
    grid = np.kron(rng.random((8, 8)) < 0.3, np.ones((2, 2))) * (rng.random((16, 16)) < 0.9)
    places = np.linspace(rng.uniform(1, 6, 2), rng.uniform(8, 12, 2), 400)
    gains = levels_along(make_rig, grid, walker, geometry.open_place(rng, grid), places)
    assert grid[places[:, 1].astype(int), places[:, 0].astype(int)].any() and np.abs(np.diff(gains)).max() < 0.08


def test_a_listener_deep_in_a_wall_hears_its_own_footsteps(make):
    rig = level(make, np.ones((9, 9)), (4.3, 4.6))
    assert listen(rig, 4.3, 4.6)[0] == pytest.approx(1)


def test_a_walking_listener_in_a_wall_keeps_the_routes_of_a_crowd(make_rig):
    """Its searches, one for each side, are kept from frame to frame. They must end as fresh ones would."""
    rng = np.random.default_rng(0)
    grid = (rng.random((24, 24)) < 0.15) * 1.0
    grid[12, 12] = 1
    places = [geometry.open_place(rng, grid) for _ in range(40)]
    walked, placed = level(make_rig, grid, (6, 12.4)), level(make_rig, grid, (12.45, 12.4))
    for rig in walked, placed:
        for x, y in places:
            rig.dc(x=x, y=y, gain=0.02)
    for x in np.linspace(6, 12.45, 60):
        stand(walked, x, 12.4)
        walked.render(800)
    for _ in range(40):
        walked.render(800)
    assert heard(walked) == pytest.approx(heard(placed), rel=1e-4)
