"""Straight lines through the tiles. A line's *thickness* is its length in each tile times that tile's value."""

import math

from ...dialect import logic
from ...rows.walls import Grid
from .grid import INSET, SOLID, floor, length_of, tile_at

MAX_THICKNESS = 12.0  # It would leave under -140 dB, so it counts as letting nothing through.


@logic
def thickness(grid: Grid, x: float, y: float, to_x: float, to_y: float, limit: float) -> float:
    """Counts up to `limit`. A line along the edge between tiles takes the thinner side."""
    shift_x = 3 * INSET if _is_on_edge(x, to_x) else 0.0
    shift_y = 3 * INSET if _is_on_edge(y, to_y) else 0.0
    total = _cross_tiles(grid, x + shift_x, y + shift_y, to_x - x, to_y - y, 0.0, math.inf, limit)
    if total > 0.0 and shift_x + shift_y > 0.0:
        total = min(total, _cross_tiles(grid, x - shift_x, y - shift_y, to_x - x, to_y - y, 0.0, math.inf, limit))
    return 0.0 if total < 10 * INSET else min(total, limit)


@logic
def is_blocked(grid: Grid, x: float, y: float, to_x: float, to_y: float) -> bool:
    """Whether a line enters a solid tile."""
    return _cross_tiles(grid, x, y, to_x - x, to_y - y, SOLID, math.inf, 1.0) > 0.0


@logic
def leg_thickness(grid: Grid, x: float, y: float, to_x: float, to_y: float) -> float:
    """That of a route's leg, which only grazes solid tiles. Along an edge it takes the thinner tile of each pair."""
    along_x = _is_on_edge(y, to_y)
    along_y = _is_on_edge(x, to_x)
    if not (along_x or along_y):
        return _cross_tiles(grid, x, y, to_x - x, to_y - y, 0.0, SOLID, MAX_THICKNESS)
    start = min(x, to_x) if along_x else min(y, to_y)
    end = max(x, to_x) if along_x else max(y, to_y)
    edge = floor((y if along_x else x) + 0.5)
    total = 0.0
    for step in range(floor(start), floor(end) + 1):
        if along_x:
            value = min(tile_at(grid, step, edge), tile_at(grid, step, edge - 1))
        else:
            value = min(tile_at(grid, edge, step), tile_at(grid, edge - 1, step))
        if value < SOLID:
            total += value * (min(end, step + 1.0) - max(start, float(step)))
    return total


@logic
def _is_on_edge(start: float, end: float) -> bool:
    edge = floor(start + 0.5)
    return max(abs(start - edge), abs(end - edge)) < 2 * INSET


@logic
def _reciprocal(step: float) -> float:
    return 1.0 / (step if abs(step) > 1e-30 else 1e-30)


@logic
def _part_near_grid(start: float, per_step: float, tiles: int) -> tuple[float, float]:
    """Along one axis, where a line comes within a tile of the grid and where it leaves, as parts of its length."""
    low = (-1.0 - start) * per_step
    high = (tiles + 1.0 - start) * per_step
    return min(low, high), max(low, high)


@logic
def _cross_tiles(
    grid: Grid, x: float, y: float, dx: float, dy: float, least: float, below: float, limit: float
) -> float:
    """The thickness in the tiles whose value is from `least` to under `below`. It may stop once that passes `limit`.

    This is Amanatides and Woo's traversal. `at` runs from 0 to 1 along the line. The loop avoids branches on tiles.
    """
    length = length_of(dx, dy)
    per_x = _reciprocal(dx)
    per_y = _reciprocal(dy)
    enters_x, leaves_x = _part_near_grid(x, per_x, grid.columns)
    enters_y, leaves_y = _part_near_grid(y, per_y, grid.rows)
    at = max(0.0, max(enters_x, enters_y))
    end = min(1.0, min(leaves_x, leaves_y))
    if at >= end:
        return 0.0
    column = floor(x + at * dx)
    row = floor(y + at * dy)
    step_x = 1 if per_x > 0.0 else -1
    step_y = 1 if per_y > 0.0 else -1
    next_x = (column + max(step_x, 0) - x) * per_x
    next_y = (row + max(step_y, 0) - y) * per_y
    total = 0.0
    before = 1.0
    value = tile_at(grid, column, row)
    came_along_x = False
    for _ in range(grid.rows + grid.columns + 8):
        along_x = next_x < next_y
        until = min(end, min(next_x, next_y))
        column += step_x if along_x else 0
        row += 0 if along_x else step_y
        next_x += abs(per_x) if along_x else 0.0
        next_y += 0.0 if along_x else abs(per_y)
        after = tile_at(grid, column, row)
        inside = (until - at) * length * value
        cuts_corner = (along_x != came_along_x) & (max(before, after) < SOLID) & (value >= SOLID) & (until < end)
        if cuts_corner:  # A solid tile that touches this one at that corner makes a whole wall of the two.
            other = tile_at(grid, column - (0 if along_x else step_x), row - (step_y if along_x else 0))
            inside = max(inside, min(value, other) if other >= SOLID else 0.0)
        total += inside if (value >= least) & (value < below) else 0.0
        if until >= end or total >= limit:
            break
        at = until
        before = value
        value = after
        came_along_x = along_x
    return total
