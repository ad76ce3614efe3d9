"""The window: for each vertex near a listener, which of its four tiles are solid.

The bits of a vertex's mask are 1 for the tile at lower x and y, 2 at higher x, 4 at higher y, and 8 at both. A window
is only as large as the voices' range and the grid make it.
"""

from ...dialect import logic
from ...rows.walls import Grid, Window
from .grid import SOLID, ceil, floor, tile_at

MAX_FINENESS = 4.0
MAX_REACH = 360.0
SLACK_METRES = 6.0  # How far the listener can go before the window has to be moved.
_BORDER = 4  # Vertices between the window's edge and any place that is routed to.
MAX_VERTICES = (2 * ceil(MAX_REACH + SLACK_METRES * MAX_FINENESS + _BORDER) + 1) ** 2
# Each has a bit for every mask of its kind.
_CORNERS = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8
_PINCHES = 1 << 6 | 1 << 9
_FACES = 1 << 3 | 1 << 5 | 1 << 10 | 1 << 12


@logic
def mask_at(window: Window, vertex: int) -> int:
    return int(window.masks[vertex])


@logic
def vertex_at(window: Window, x: float, y: float) -> int:
    """The vertex at the low corner of the tile that holds a place in the window."""
    return int(y) * window.columns + int(x)


@logic
def is_corner(mask: int) -> bool:
    """One of its tiles is solid. Routes bend only at such a vertex."""
    return _CORNERS >> mask & 1 != 0


@logic
def is_pinch(mask: int) -> bool:
    """Two solid tiles touch only here. No route passes, and the vertex has no one distance."""
    return _PINCHES >> mask & 1 != 0


@logic
def is_on_face(mask: int) -> bool:
    """The straight face of a wall runs through it."""
    return _FACES >> mask & 1 != 0


@logic
def solid_x(mask: int) -> int:
    """Which way a corner's solid tile lies: 1 or -1."""
    return 1 if mask & (2 | 8) else -1


@logic
def solid_y(mask: int) -> int:
    return 1 if mask & (4 | 8) else -1


@logic
def widen_margin(window: Window, grid: Grid, x: float, y: float) -> None:
    """Allows for a place that may be outside the grid."""
    outside = max(max(-x, x - grid.columns), max(-y, y - grid.rows))
    needed = max(0, ceil(outside)) + _BORDER
    if needed > window.margin:
        window.margin = 2 * needed - _BORDER


@logic
def fit_window(window: Window, grid: Grid, x: float, y: float, slack: float) -> bool:
    """Moves the window if it does not hold all that is within its reach of a listener. Returns whether it did.

    Its tiles have then to be read again.
    """
    left, right = _span(window, x, 0.0, grid.columns)
    top, bottom = _span(window, y, 0.0, grid.rows)
    holds_columns = window.left <= left and right < window.left + window.columns
    holds_rows = window.top <= top and bottom < window.top + window.rows
    if holds_columns and holds_rows:
        return False
    left, right = _span(window, x, slack, grid.columns)
    top, bottom = _span(window, y, slack, grid.rows)
    window.version = 0
    window.left = left
    window.top = top
    window.columns = right - left + 1
    window.rows = bottom - top + 1
    return True


@logic
def _span(window: Window, centre: float, slack: float, tiles: int) -> tuple[int, int]:
    """Along one axis, the first and the last vertex that are needed."""
    radius = ceil(window.reach + slack) + _BORDER
    return max(floor(centre) - radius, -window.margin), min(floor(centre) + radius, tiles + window.margin)


@logic
def read_tiles(window: Window, grid: Grid) -> bool:
    """Brings the masks up to date. Returns whether any of them has changed."""
    differences = 0
    window.has_thin_tiles = 0
    masks = window.masks
    for vertex in range(window.columns):  # No route comes near the first row.
        masks[vertex] = 0
    for row in range(1, window.rows):
        differences |= _read_row(window, grid, row)
    window.version = grid.version
    return differences != 0


@logic
def _read_row(window: Window, grid: Grid, row: int) -> int:
    """Returns the bits that have changed in any of the row's masks."""
    # The vertices from `first` to `end` have a tile of the grid on each side.
    first = max(0, min(window.columns, 1 - window.left))
    end = max(first, min(window.columns, grid.columns - window.left))
    if not 0 <= window.top + row < grid.rows:
        end = first
    differences = _read_at_edge(window, grid, row, 0, first)
    if end > first:
        differences |= _read_inside(window, grid, row, first, end)
    return differences | _read_at_edge(window, grid, row, end, window.columns)


@logic
def _mask_below(above: int, left_tile: float, right_tile: float) -> int:
    """A vertex shares two of its tiles with the vertex above it."""
    return above >> 2 | 4 * int(left_tile >= SOLID) | 8 * int(right_tile >= SOLID)


@logic
def _read_at_edge(window: Window, grid: Grid, row: int, first: int, end: int) -> int:
    differences = 0
    for column in range(first, end):
        vertex = row * window.columns + column
        left_tile = tile_at(grid, window.left + column - 1, window.top + row)
        right_tile = tile_at(grid, window.left + column, window.top + row)
        mask = _mask_below(mask_at(window, vertex - window.columns), left_tile, right_tile)
        window.has_thin_tiles |= int(0.0 < right_tile < SOLID)
        differences |= mask ^ mask_at(window, vertex)
        window.masks[vertex] = mask
    return differences


@logic
def _read_inside(window: Window, grid: Grid, row: int, first: int, end: int) -> int:
    """Does the same for the bulk of a row, with no check of bounds, so that the compiler can vectorise it."""
    count = end - first
    vertex = row * window.columns + first
    masks = window.masks[vertex : vertex + count]
    above = window.masks[vertex - window.columns : vertex - window.columns + count]
    tile = (window.top + row) * grid.stride + window.left + first
    left_tiles = grid.tiles[tile - 1 : tile - 1 + count]
    right_tiles = grid.tiles[tile : tile + count]
    differences = 0
    is_any_thin = False
    for index in range(count):
        mask = _mask_below(int(above[index]), left_tiles[index], right_tiles[index])
        is_any_thin |= (right_tiles[index] > 0.0) & (right_tiles[index] < SOLID)
        differences |= mask ^ int(masks[index])
        masks[index] = mask
    window.has_thin_tiles |= int(is_any_thin)
    return differences
