"""Where a voice or a listener that is in a wall counts as being.

It counts as at the nearest point of each open tile that is less than a tile away. Each of these *sides* is muffled the
more, the farther it is beside the nearest one, and has faded to nothing by the time that it is dropped. So what is
heard changes smoothly as a place sinks in, and in the middle of a tile no side is muffled at all.
"""

from ...dialect import logic
from ...rows.walls import Grid, Side
from ..attenuation import occlusion_for
from .grid import INSET, floor, is_solid, length_of, tile_at

MAX_SIDES = 4
FULLY_HEARD_DEPTH = 0.5 + 2 * INSET  # Deeper in a wall than this, even the nearest side is muffled.
_MOST_MUFFLING = 4.0  # A tile of a higher value muffles as one of this does, so that the fade is never a step.

Box = tuple[float, float, float, float]  # The least and the most x, and then y.


@logic
def find_sides(grid: Grid, x: float, y: float, sides: list[Side]) -> int:
    """Fills `sides`, nearest first, and returns their number. It is 0 deep in a wall.

    A place in the open has one side, which is itself. After the sides comes the place itself in any case.
    """
    is_open = _touches_open_tile(grid, x, y, sides[0])
    count = 1 if is_open else _find_open_neighbours(grid, x, y, sides)
    if count and not is_open:
        _put_nearest_first(sides, count)
        _muffle(sides, count, tile_at(grid, floor(x), floor(y)))
    sides[count].x = x
    sides[count].y = y
    sides[count].depth = 0.0
    sides[count].occlusion = 0.0
    return count


@logic
def count_line_ends(sides: list[Side], count: int) -> int:
    """How many of the places that `find_sides` gave can be the end of a straight line. A sunk place itself can."""
    return count + int(count == 0 or sides[0].depth > 0.0)


@logic
def _touches_open_tile(grid: Grid, x: float, y: float, side: Side) -> bool:
    """If it does, the place is put in `side`, just inside that tile."""
    column = floor(x)
    row = floor(y)
    if is_solid(grid, column, row):
        for near_row in range(floor(y - INSET), floor(y + INSET) + 1):
            for near_column in range(floor(x - INSET), floor(x + INSET) + 1):
                if is_solid(grid, column, row):
                    column = near_column
                    row = near_row
        if is_solid(grid, column, row):
            return False
    _move_into_tile(x, y, column, row, side)
    side.depth = 0.0
    side.occlusion = 0.0
    return True


@logic
def _find_open_neighbours(grid: Grid, x: float, y: float, sides: list[Side]) -> int:
    column = floor(x)
    row = floor(y)
    count = 0
    for other_row in range(row - 1, row + 2):
        for other_column in range(column - 1, column + 2):
            if is_solid(grid, other_column, other_row):
                continue
            is_diagonal = other_column != column and other_row != row
            if is_diagonal and not (is_solid(grid, other_column, row) and is_solid(grid, column, other_row)):
                continue  # An open tile between the two is nearer, and leads to it.
            side = sides[count]
            _move_into_tile(x, y, other_column, other_row, side)
            side.depth = length_of(side.x - x, side.y - y)
            count += int(side.depth < 1.0)
    return count


@logic
def _move_into_tile(x: float, y: float, column: int, row: int, nearest: Side) -> None:
    nearest.x = min(max(x, column + INSET), column + 1 - INSET)
    nearest.y = min(max(y, row + INSET), row + 1 - INSET)


@logic
def _put_nearest_first(sides: list[Side], count: int) -> None:
    first = sides[0]
    for index in range(1, count):
        other = sides[index]
        if other.depth < first.depth:
            first.x, other.x = other.x, first.x
            first.y, other.y = other.y, first.y
            first.depth, other.depth = other.depth, first.depth


@logic
def _muffle(sides: list[Side], count: int, tile_value: float) -> None:
    for index in range(count):
        side = sides[index]
        beside_nearest = sides[0].depth / side.depth
        before_dropped = (1.0 - side.depth) / (1.0 - FULLY_HEARD_DEPTH)
        gain = min(beside_nearest, before_dropped)
        side.occlusion = occlusion_for(gain) * max(1.0, min(_MOST_MUFFLING, tile_value))


@logic
def find_exit(grid: Grid, x: float, y: float, box: Box, within: float) -> tuple[float, float]:
    """Where a box comes out of the rock that a place is in. If that is not within a distance, the place itself.

    An exit on the grid is preferred, since a level's outer wall may keep any route from one that is beyond its edge.
    """
    left, right, top, bottom = box
    on_grid = max(left, 0.0), min(right, grid.columns - INSET), max(top, 0.0), min(bottom, grid.rows - INSET)
    exit_x, exit_y = _nearest_open(grid, x, y, on_grid, within)
    is_cut = left < 0.0 or top < 0.0 or right >= grid.columns or bottom >= grid.rows
    if is_cut and exit_x == x and exit_y == y:
        return _nearest_open(grid, x, y, box, within)
    return exit_x, exit_y


@logic
def _nearest_open(grid: Grid, x: float, y: float, box: Box, within: float) -> tuple[float, float]:
    """It looks in ever larger square rings of tiles."""
    best_x = x
    best_y = y
    least = within
    left, right, top, bottom = box
    for ring in range(int(within) + 2):
        if ring - 1.0 >= least:
            break
        for row in range(floor(max(top, y - ring)), floor(min(bottom, y + ring)) + 1):
            column = floor(max(left, x - ring))
            while column <= floor(min(right, x + ring)):
                if max(abs(column - floor(x)), abs(row - floor(y))) < ring:
                    column = floor(x) + ring  # Past the tiles of the smaller rings.
                    continue
                open_x = min(max(x, column), column + 1.0)
                open_y = min(max(y, row), row + 1.0)
                if not is_solid(grid, column, row) and length_of(open_x - x, open_y - y) < least:
                    best_x = open_x
                    best_y = open_y
                    least = length_of(open_x - x, open_y - y)
                column += 1
    return best_x, best_y
