"""How far routes reach, with tiles of any size."""

import math

import numpy as np
import pytest

from ecs_audio import Walls, observe
from tests.support import geometry
from tests.support.rig import decibels, largest_step
from tests.support.walls import gain_and_side, gain_at, heard, level, listen, stand, two_rooms


@pytest.mark.parametrize("model", ["linear", "inverse"])
@pytest.mark.parametrize("walker", ["listener", "voice"])
def test_with_small_tiles_a_pillar_takes_the_same_out_to_the_end_of_the_range(make_rig, model, walker):
    grid = np.zeros((60, 230))
    grid[28:32, 10:14] = 1
    rig = make_rig(axes="screen")
    rig.mixer.walls = Walls(grid, tile=8)
    stand(rig, 40, 238)
    walled, free = (rig.dc(x=40, y=238, distance_model=model, walls=walls, gain=0) for walls in (True, False))
    left = []
    for tiles in range(16, 200):
        gains = []
        for voice, other in (walled, free), (free, walled):
            if walker == "listener":
                stand(rig, 40 + 8 * tiles, 238)
            else:
                rig.mixer.set_position(voice, 40 + 8 * tiles, 238, 0)
            rig.mixer.set_gain(voice, 1)
            rig.mixer.set_gain(other, 0)
            gains.append(heard(rig)[0])
        left.append(decibels(gains[0] / gains[1]))
    assert np.abs(np.diff(left)).max() < 0.25 and -3.5 < min(left) < max(left) < -0.3


def long_wall(door):
    """The listener and the voice are on either side of it, this many tiles from its one door."""
    grid = np.zeros((5, 900))
    grid[1:4] = math.inf
    grid[1:4, 450 + door] = 0
    return grid, np.array([(450.5, 0.5), (450 + door, 1), (450 + door, 4), (450.5, 4.5)])


def by_the_door(rig, door):
    grid, route = long_wall(door)
    rig.mixer.walls = Walls(grid, tile=1)
    length = np.hypot(*np.diff(route, axis=0).T).sum()
    return heard(rig)[0] / gain_at(length, geometry.bend(route), 1e4)


def test_routes_count_in_full_to_256_tiles_and_then_fade_out(make_rig):
    rig = level(make_rig, [[0]], (450.5, 0.5))
    rig.dc(x=450.5, y=4.5, max_distance=1e4)
    assert [by_the_door(rig, door) for door in (10, 70, 126)] == pytest.approx([1, 1, 1], rel=1e-4)
    levels = np.array([by_the_door(rig, door) for door in range(126, 172)])
    audible = decibels(levels[levels > 0])
    assert np.abs(np.diff(audible)).max() < 2 * 0.8 and audible[-1] < -45 and levels[-1] == 0


def test_a_route_of_a_hundred_tiles_on_each_engine(make):
    rig = level(make, [[0]], (450.5, 0.5))
    rig.dc(x=450.5, y=4.5, max_distance=1e4)
    assert by_the_door(rig, 70) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_routes_to_and_from_places_outside_the_grid(make_rig, seed):
    """Each voice reaches farther than the last, and may lie farther out, so the window has to grow."""
    rng = np.random.default_rng(seed)
    grid = np.zeros((12, 12))
    grid[2:10, 3:6] = grid[0:3, 3:12] = math.inf
    graph = geometry.Graph(grid)
    rig = level(make_rig, grid, (0, 0))
    for radius in 10, 14, 25, 60, 100, 12:
        heading = np.exp(2j * np.pi * rng.random())
        ears, place = ((4.5 + each.real, 5 + each.imag) for each in (radius * heading, -(8 + radius) * heading))
        stand(rig, *ears)
        routes = list(graph.routes(ears, place))[:2]
        gains = [gain_at(length, geometry.bend(points), 4 * radius) for length, points in routes]
        assert len(routes[0][1]) > 2
        assert gains[0] * 0.999 <= listen(rig, *place, max_distance=4 * radius)[0] <= max(gains) * 1.05


def test_a_voice_that_carries_farther_than_the_last_is_heard_down_a_winding_passage(make):
    grid = np.pad(np.zeros((11, 19)), 1, constant_values=math.inf)
    grid[2::4, :19] = grid[4::4, 2:] = math.inf
    rig = level(make, grid, (1.5, 1.5))
    assert listen(rig, 18.5, 3.5, max_distance=25)[0] > 0
    length, _ = next(geometry.Graph(grid).routes((1.5, 1.5), (10.5, 11.5)))
    assert listen(rig, 10.5, 11.5, max_distance=200)[0] == pytest.approx(gain_at(length, 1, 200), rel=1e-4)


def test_routes_are_the_same_after_a_far_voice_has_come_and_gone(make_rig):
    rig = level(make_rig, np.pad(two_rooms(10, thick=2), (0, 400)), (5.5, 5.5))
    rig.dc(x=7, y=15)
    before = heard(rig)
    listen(rig, 7, 16, max_distance=1e4)
    parts = [rig.render(6000)[-100:]]
    for step in range(700):
        stand(rig, 5.5 + 1e-6 * (step % 2), 5.5)
        parts.append(rig.render(64))
    assert gain_and_side(parts[-1][-1]) == pytest.approx(before, rel=1e-5) and largest_step(*parts) < 1e-6


@pytest.mark.parametrize("place", [(5.5, 7), (9.8, 9.9), (10.2, 6), (15.3, 9.5)])
def test_small_tiles_sound_as_large_ones_do(make_rig, place):
    results = []
    for split in 1, 4:
        rig = make_rig(axes="screen")
        rig.mixer.walls = Walls(np.kron(two_rooms(4, 16) * 12, np.ones((split, split))), tile=32 / split)
        stand(rig, 32 * place[0], 32 * place[1])
        results.append(listen(rig, 32 * 10.5, 32 * 17))
    assert results[0][0] > 0.2 and results[1] == pytest.approx(results[0], abs=1e-3)


def test_with_small_tiles_a_river_is_followed_as_far_through_rock(make_rig):
    grid = np.ones((21, 31))
    grid[1:4, 1:30] = grid[1:20, 22:30] = 0
    rig = make_rig(axes="screen")
    rig.mixer.walls = Walls(np.kron(grid, np.ones((4, 4))), tile=8)
    stand(rig, 32 * 10.5, 32 * 2.5)
    rig.dc(x=32 * 10.5, y=32 * 10.5, extent=(32 * 30, 0))
    route = np.array([(10.5, 2.5), (22, 4), (22, 10.5)])
    assert heard(rig)[0] == pytest.approx(gain_at(math.dist(*route[:2]) + 6.5, geometry.bend(route)), rel=1e-3)
    np.testing.assert_allclose(observe(rig.mixer).sources[0].route, 32 * route, atol=0.01)
