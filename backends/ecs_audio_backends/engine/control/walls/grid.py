"""The tiles of a level."""

import math

from ...dialect import logic
from ...rows.walls import Grid

SOLID = 0.5  # No route crosses a tile of this value or more.
INSET = 1e-5  # A place is kept this far inside its tile, so that it is on one side of every wall.
_OPAQUE = 1e9  # Stands for an infinite tile, which would give NaN over a length of 0.


@logic
def length_of(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@logic
def floor(value: float) -> int:
    """Unlike `math.floor`, it is no library call on any processor."""
    whole = int(value)
    return whole - 1 if whole > value else whole


@logic
def ceil(value: float) -> int:
    return -floor(-value)


@logic
def tile_at(grid: Grid, column: int, row: int) -> float:
    """Outside the grid, all is open."""
    if column < 0 or row < 0 or column >= grid.columns or row >= grid.rows:
        return 0.0
    return min(_OPAQUE, float(grid.tiles[row * grid.stride + column]))


@logic
def is_solid(grid: Grid, column: int, row: int) -> bool:
    return tile_at(grid, column, row) >= SOLID
