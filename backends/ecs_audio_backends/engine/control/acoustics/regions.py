"""The first step in finding rooms: the open tiles of a window are cut into regions at every possible doorway."""

from ...dialect import Shorts, logic
from ..walls.grid import SOLID
from .rows import BEYOND_WINDOW, OFF_GRID, OPEN_SKY, ROOFED, SOLID_TILE, Ceiling, RoomMap, TileRegion

WIDEST_DOORWAY = 6.0  # Metres.


@logic
def index_in(rooms: RoomMap, column: int, row: int) -> int:
    """Of a tile in the window's arrays, by its place in the window."""
    return (row + 1) * (rooms.columns + 2) + column + 1


@logic
def _height_at(ceiling: Ceiling, column: int, row: int) -> float:
    return float(ceiling.heights[row * ceiling.row_step + column * ceiling.column_step])


@logic
def read_row(rooms: RoomMap, row: int) -> None:
    """Notes the kind of each tile in a row of the window, and of the border beside it."""
    grid = rooms.grid
    ceiling = rooms.ceiling
    kinds = rooms.kinds
    left_doorways = rooms.left_doorways
    upper_doorways = rooms.upper_doorways
    left = rooms.left
    columns = rooms.columns
    start = index_in(rooms, 0, row)
    grid_row = rooms.top + row
    tiles = grid.tiles[grid_row * grid.stride + left : grid_row * grid.stride + left + columns]
    for column in range(columns):
        kind = ROOFED if _height_at(ceiling, left + column, grid_row) > 0.0 else OPEN_SKY
        kinds[start + column] = SOLID_TILE if tiles[column] >= SOLID else kind
        left_doorways[start + column] = 0
        upper_doorways[start + column] = 0
    kinds[start - 1] = BEYOND_WINDOW if left else OFF_GRID
    kinds[start + columns] = BEYOND_WINDOW if left + columns < grid.columns else OFF_GRID
    if row == 0:
        _fill_row(rooms, -1, BEYOND_WINDOW if grid_row else OFF_GRID)
    if row == rooms.rows - 1:
        _fill_row(rooms, rooms.rows, BEYOND_WINDOW if grid_row + 1 < grid.rows else OFF_GRID)


@logic
def _fill_row(rooms: RoomMap, row: int, kind: int) -> None:
    for column in range(rooms.columns):
        rooms.kinds[index_in(rooms, column, row)] = kind


@logic
def mark_left_doorways(rooms: RoomMap, column: int) -> None:
    if column:
        _mark_doorways(rooms, index_in(rooms, column, -1), rooms.rows, rooms.columns + 2, 1, rooms.left_doorways)


@logic
def mark_upper_doorways(rooms: RoomMap, row: int) -> None:
    if row:
        _mark_doorways(rooms, index_in(rooms, -1, row), rooms.columns, 1, rooms.columns + 2, rooms.upper_doorways)


@logic
def _mark_doorways(rooms: RoomMap, start: int, count: int, along: int, across: int, doorways: Shorts) -> None:
    """Walks one line of the grid. A doorway is a short stretch that is open on both sides, where the width changes."""
    kinds = rooms.kinds
    longest = WIDEST_DOORWAY / rooms.tile_metres * (1.0 + 1e-9)
    stretch_kind = SOLID_TILE
    first = start
    for step in range(1, count + 2):
        at = start + step * along
        kind = int(kinds[at])
        if kind != kinds[at - across] or kind < ROOFED:
            kind = SOLID_TILE
        if kind == stretch_kind:
            continue
        if stretch_kind != SOLID_TILE and at - first <= longest * along:
            before = first - along
            widens_before = kinds[before] == stretch_kind or kinds[before - across] == stretch_kind
            widens_after = kinds[at] == stretch_kind or kinds[at - across] == stretch_kind
            if widens_before or widens_after:
                width = (at - first) // along
                for tile in range(first, at, along):
                    doorways[tile] = width if widens_before and widens_after else -width
        stretch_kind = kind
        first = at


@logic
def label_row(rooms: RoomMap, row: int) -> None:
    """Takes the row in runs: tiles side by side, of one kind and with no doorway between them."""
    kinds = rooms.kinds
    doorways = rooms.left_doorways
    start = index_in(rooms, 0, row)
    column = 0
    while column < rooms.columns:
        kind = kinds[start + column]
        end = column + 1
        if kind >= ROOFED:
            while kinds[start + end] == kind and not doorways[start + end]:
                end += 1
            _label_run(rooms, row, column, end - column)
        column = end


@logic
def _label_run(rooms: RoomMap, row: int, column: int, length: int) -> None:
    kinds = rooms.kinds
    labels = rooms.labels
    stride = rooms.columns + 2
    first = index_in(rooms, column, row)
    kind = int(kinds[first])
    label = _join_above(rooms, first, length)
    if label < 0:
        label = _add_region(rooms, kind, (rooms.top + row) * rooms.grid.columns + rooms.left + column)
    region = rooms.regions[label]
    ceiling = rooms.ceiling
    volume = 0.0
    for step in range(length):
        at = first + step
        labels[at] = label
        volume += _height_at(ceiling, rooms.left + column + step, rooms.top + row)
        _add_side(region, kind, int(kinds[at - stride]))
        _add_side(region, kind, int(kinds[at + stride]))
        if rooms.upper_doorways[at]:
            _add_contact(rooms, label, labels[at - stride], int(rooms.upper_doorways[at]))
    region.area += length
    region.volume += volume
    _add_side(region, kind, int(kinds[first - 1]))
    _add_side(region, kind, int(kinds[first + length]))
    if rooms.left_doorways[first]:
        _add_contact(rooms, label, labels[first - 1], int(rooms.left_doorways[first]))


@logic
def _join_above(rooms: RoomMap, first: int, length: int) -> int:
    """Unites the regions that a run touches in the row above, and returns the result. -1 if there are none."""
    kinds = rooms.kinds
    labels = rooms.labels
    stride = rooms.columns + 2
    label = -1
    last_seen = -1
    for at in range(first, first + length):
        if kinds[at - stride] == kinds[at] and not rooms.upper_doorways[at] and labels[at - stride] != last_seen:
            last_seen = labels[at - stride]
            label = root_of(rooms, last_seen) if label < 0 else unite(rooms, label, last_seen)
    return label


@logic
def _add_region(rooms: RoomMap, kind: int, key: int) -> int:
    label = rooms.region_count
    rooms.region_count += 1
    region = rooms.regions[label]
    region.parent = label
    region.key = key
    region.kind = kind
    region.area = 0.0
    region.volume = 0.0
    region.perimeter = 0.0
    region.width = 0.0
    region.open_sides = 0.0
    region.unseen_sides = 0.0
    return label


@logic
def _add_side(region: TileRegion, kind: int, neighbour: int) -> None:
    if neighbour == kind:
        return
    region.perimeter += 1.0
    if neighbour == BEYOND_WINDOW:
        region.unseen_sides += 1.0
    elif neighbour != SOLID_TILE:
        region.open_sides += 1.0


@logic
def _add_contact(rooms: RoomMap, one: int, other: int, doorway: int) -> None:
    contact = rooms.contacts[rooms.contact_count]
    rooms.contact_count += 1
    contact.first = one
    contact.second = other
    contact.length = 1.0
    contact.widest = abs(doorway)
    contact.widest_mirrored = doorway if doorway > 0 else -2 * doorway
    rooms.regions[one].perimeter += 1.0
    rooms.regions[root_of(rooms, other)].perimeter += 1.0


@logic
def root_of(rooms: RoomMap, label: int) -> int:
    """The region that this one has become a part of. It halves the path as it goes."""
    regions = rooms.regions
    while regions[label].parent != label:
        regions[label].parent = regions[regions[label].parent].parent
        label = regions[label].parent
    return label


@logic
def unite(rooms: RoomMap, one: int, other: int) -> int:
    """Merges two regions into the larger, and returns that. Its key is then in the main part of a room."""
    kept = root_of(rooms, one)
    gone = root_of(rooms, other)
    if kept == gone:
        return kept
    if rooms.regions[gone].area > rooms.regions[kept].area:
        kept, gone = gone, kept
    whole = rooms.regions[kept]
    part = rooms.regions[gone]
    part.parent = kept
    whole.width = max(whole.width, part.width)
    whole.area += part.area
    whole.volume += part.volume
    whole.perimeter += part.perimeter
    whole.open_sides += part.open_sides
    whole.unseen_sides += part.unseen_sides
    return kept
