"""Straight lines through a grid of tiles, and the open places next to a solid one."""

import math

from ...dialect import logic
from ...rows.walls import Grid, Point

SOLID = 0.5
# A place is kept this far inside its tile, so that it is on one side of every wall.
INSET = 1e-5
# Past this, under -140 dB is left.
MAX_THICKNESS = 12.0
OPEN_REACH = 16.0


@logic
def length_of(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@logic
def floor(value: float) -> int:
    """Unlike `math.floor`, it is no library call on any processor."""
    whole = int(value)
    return whole - 1 if whole > value else whole


@logic
def tile_at(grid: Grid, column: int, row: int) -> float:
    if column < 0 or row < 0 or column >= grid.columns or row >= grid.rows:
        return 0.0
    return float(grid.tiles[row * grid.stride + column])


@logic
def find_sides(grid: Grid, x: float, y: float, sides: list[Point]) -> int:
    """Fills `sides` with where a place counts as being: itself, or on a solid tile each adjoining open side.

    Returns their number. It is 0 deep in a wall, and then the first is the place itself.
    """
    if _enter(grid, floor(x), floor(y), x, y, sides[0]):
        return 1
    for row in range(floor(y - INSET), floor(y + INSET) + 1):
        for column in range(floor(x - INSET), floor(x + INSET) + 1):
            if _enter(grid, column, row, x, y, sides[0]):
                return 1
    sides[0].x = x
    sides[0].y = y
    count = 0
    for side in range(4):
        step = 2 * (side & 1) - 1
        if _enter(grid, floor(x) + (step if side < 2 else 0), floor(y) + (0 if side < 2 else step), x, y, sides[count]):
            count += 1
    return count


@logic
def find_open(grid: Grid, x: float, y: float, box: tuple[float, float, float, float]) -> tuple[float, float]:
    """The nearest open place to one that is deep in a wall, within a box's least and most x and y. Else the place."""
    best_x = x
    best_y = y
    least = OPEN_REACH
    (left, right, top, bottom) = box
    for row in range(floor(max(top, y - OPEN_REACH)), floor(min(bottom, y + OPEN_REACH)) + 1):
        for column in range(floor(max(left, x - OPEN_REACH)), floor(min(right, x + OPEN_REACH)) + 1):
            if tile_at(grid, column, row) < SOLID:
                open_x = min(max(x, column), column + 1.0)
                open_y = min(max(y, row), row + 1.0)
                if length_of(open_x - x, open_y - y) < least:
                    best_x = open_x
                    best_y = open_y
                    least = length_of(open_x - x, open_y - y)
    return best_x, best_y


@logic
def _enter(grid: Grid, column: int, row: int, x: float, y: float, nearest: Point) -> bool:
    if tile_at(grid, column, row) >= SOLID:
        return False
    nearest.x = min(max(x, column + INSET), column + 1 - INSET)
    nearest.y = min(max(y, row + INSET), row + 1 - INSET)
    return True


@logic
def is_blocked(grid: Grid, x: float, y: float, to_x: float, to_y: float) -> bool:
    return _cross_tiles(grid, x, y, to_x - x, to_y - y, SOLID, math.inf, 1.0) > 0.0


@logic
def leg_thickness(grid: Grid, x: float, y: float, to_x: float, to_y: float) -> float:
    """That of a route's leg, which only grazes solid tiles. Along an edge it takes the thinner tile of each pair."""
    along_x = _is_on_edge(y, to_y)
    along_y = _is_on_edge(x, to_x)
    if not (along_x or along_y):
        return _cross_tiles(grid, x, y, to_x - x, to_y - y, 0.0, SOLID, MAX_THICKNESS)
    start, end = (min(x, to_x), max(x, to_x)) if along_x else (min(y, to_y), max(y, to_y))
    edge = floor((y if along_x else x) + 0.5)
    total = 0.0
    for step in range(floor(start), floor(end) + 1):
        column, row = (step, edge) if along_x else (edge, step)
        value = min(tile_at(grid, column, row), tile_at(grid, column - int(not along_x), row - int(along_x)))
        total += value * (min(end, step + 1.0) - max(start, float(step)))
    return total


@logic
def _is_on_edge(start: float, end: float) -> bool:
    edge = floor(start + 0.5)
    return max(abs(start - edge), abs(end - edge)) < 2 * INSET


@logic
def thickness(grid: Grid, x: float, y: float, to_x: float, to_y: float, limit: float) -> float:
    """A line's length inside tiles, times their value, up to `limit`.

    A line along the edge between tiles takes the thinner side.
    """
    shift_x = 3 * INSET if _is_on_edge(x, to_x) else 0.0
    shift_y = 3 * INSET if _is_on_edge(y, to_y) else 0.0
    total = _cross_tiles(grid, x + shift_x, y + shift_y, to_x - x, to_y - y, 0.0, math.inf, limit)
    if total > 0.0 and shift_x + shift_y > 0.0:
        total = min(total, _cross_tiles(grid, x - shift_x, y - shift_y, to_x - x, to_y - y, 0.0, math.inf, limit))
    return 0.0 if total < 10 * INSET else min(total, limit)


@logic
def _cross_tiles(
    grid: Grid, x: float, y: float, dx: float, dy: float, least: float, below: float, limit: float
) -> float:
    """Amanatides and Woo's traversal. `at` runs from 0 to 1 along the line. The loop avoids branches on tiles."""
    length = length_of(dx, dy)
    per_x = 1.0 / (dx if abs(dx) > 1e-30 else 1e-30)
    per_y = 1.0 / (dy if abs(dy) > 1e-30 else 1e-30)
    # Only the part within a tile of the grid is walked, however long the line is.
    first_x = (-1.0 - x) * per_x
    last_x = (grid.columns + 1.0 - x) * per_x
    first_y = (-1.0 - y) * per_y
    last_y = (grid.rows + 1.0 - y) * per_y
    at = max(0.0, max(min(first_x, last_x), min(first_y, last_y)))
    end = min(1.0, min(max(first_x, last_x), max(first_y, last_y)))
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
        if (along_x != came_along_x) & (max(before, after) < SOLID) & (value >= SOLID) & (until < end):
            # It cuts a corner of this tile. A solid tile that touches that corner makes a whole wall of the two.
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
