"""What `Walls` takes, and what it refuses."""

import copy
import pickle

import numpy as np
import pytest

from ecs_audio import Walls

DIAGONAL = [[1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    "grid",
    [
        DIAGONAL,
        tuple(map(tuple, DIAGONAL)),
        np.array(DIAGONAL, bool),
        np.array(DIAGONAL, ">u2"),
        np.asfortranarray(DIAGONAL, np.float16),
        np.array(DIAGONAL, object),
        [np.array(row) for row in DIAGONAL],
        [bytearray(row) for row in DIAGONAL],
    ],
)
def test_any_array_or_nested_list_is_a_grid(grid):
    walls = Walls(grid)
    assert walls.shape == (2, 3) and np.array_equal(walls, DIAGONAL)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ([[0, 1], [0]], "ragged: row 1"),
        ([[0, 1], 1], "ragged: row 1"),
        ([[0, 1], [0, [1]]], "ragged"),
        (["#.", ".#"], "not text"),
        ([["0", "1"]], "not text"),
        ([[0, None]], "not NoneType"),
        ([[1j]], "not complex"),
        (None, "not NoneType"),
        ([[0, 0], [0, -1]], r"must be 0 \(open\) or more, where 1 is a wall, not -1 at \[1, 1\]"),
        ([[0, -np.inf]], "not -inf"),
        ([[0, np.nan]], "not nan"),
        ([0, 1], "2D"),
        ([], "2D"),
        ([[]], "2D"),
        (np.zeros((2, 2, 3)), "2D"),
        ([[[0] * 4096] * 4096] * 4096, "2D"),
        ([[0] * 4097], "limit is 4096"),
        ([[0] * 10**5] * 10**5, "100000 by 100000"),
        (np.broadcast_to(0, (10**6, 10**6)), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_grid_is_refused(grid, message):
    with pytest.raises(ValueError, match=message):
        Walls(grid)


@pytest.mark.parametrize("given", [{"tile": 0}, {"tile": np.nan}, {"origin": (1,)}, {"origin": "ab"}, {"plane": "yz"}])
def test_a_bad_argument_is_named(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        Walls(DIAGONAL, **given)


def test_a_tile_may_be_as_large_as_a_number_can_be():
    walls = Walls([[2, np.inf, 10**400, 0]])
    walls[0, 3] = 1e300
    assert np.array_equal(walls, [[2, np.inf, np.inf, np.inf]])


def test_edits_are_checked_and_reach_only_the_copy():
    grid = np.zeros((3, 4))
    walls = Walls(grid)
    walls[1, 2], walls[0, :2] = 0.25, (1, 0.5)
    for index, value, error in [((0, 0), -2, ValueError), ((0, 0), "1", ValueError), ((3, 0), 1, IndexError)]:
        with pytest.raises(error):
            walls[index] = value
    with pytest.raises(ValueError, match="read-only"):
        walls[1][2] = 1
    with pytest.raises(AttributeError):
        walls.tile = 16
    assert np.array_equal(walls, [[1, 0.5, 0, 0], [0, 0, 0.25, 0], [0, 0, 0, 0]]) and walls[1, 2] == 0.25
    assert not grid.any()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda walls: pickle.loads(pickle.dumps(walls))])
def test_a_copy_is_separate(clone):
    walls = Walls(DIAGONAL, tile=2, origin=np.array([3, 4]), plane="xy")
    twin = clone(walls)
    twin[0, 0] = 0
    assert (walls[0, 0], twin[1, 1], twin.tile, twin.origin, twin.plane) == (1, 1, 2, (3, 4), "xy")
