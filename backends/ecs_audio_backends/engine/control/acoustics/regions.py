"""The first step in finding rooms: the open tiles of a window are cut into regions at every possible doorway."""

from ...dialect import Floats, Shorts, logic
from ..walls.grid import SOLID
from .rows import BEYOND_WINDOW, OFF_GRID, OPEN_SKY, ROOFED, SOLID_TILE, RoomMap, TileRegion

WIDEST_DOORWAY = 6.0  # Metres.


@logic
def index_in(rooms: RoomMap, column: int, row: int) -> int:
    """Of a tile in the window's arrays, by its place in the window."""
    return (row + 1) * (rooms.columns + 2) + column + 1


@logic
def _heights_from(rooms: RoomMap, column: int, row: int) -> Floats:
    """The ceiling's heights from a place in the window on. They are `column_step` apart."""
    ceiling = rooms.ceiling
    first = (rooms.top + row) * ceiling.row_step + (rooms.left + column) * ceiling.column_step
    return ceiling.heights[first : len(ceiling.heights)]


@logic
def read_row(rooms: RoomMap, row: int) -> None:
    """Notes the kind of each tile in a row of the window, and of the border beside it."""
    grid = rooms.grid
    kinds = rooms.kinds
    left = rooms.left
    columns = rooms.columns
    start = index_in(rooms, 0, row)
    grid_row = rooms.top + row
    tiles = grid.tiles[grid_row * grid.stride + left : grid_row * grid.stride + left + columns]
    _read_kinds(kinds[start : start + columns], tiles, _heights_from(rooms, 0, row), rooms.ceiling.column_step)
    _fill(rooms.left_doorways[start : start + columns], 0)
    _fill(rooms.upper_doorways[start : start + columns], 0)
    kinds[start - 1] = BEYOND_WINDOW if left else OFF_GRID
    kinds[start + columns] = BEYOND_WINDOW if left + columns < grid.columns else OFF_GRID
    stride = columns + 2
    if row == 0:
        _fill(kinds[start - stride : start - stride + columns], BEYOND_WINDOW if grid_row else OFF_GRID)
    if row == rooms.rows - 1:
        _fill(kinds[start + stride : start + stride + columns], BEYOND_WINDOW if grid_row + 1 < grid.rows else OFF_GRID)


@logic
def _read_kinds(kinds: Shorts, tiles: Floats, heights: Floats, step: int) -> None:
    for column in range(len(kinds)):
        kind = ROOFED if heights[column * step] > 0.0 else OPEN_SKY
        kinds[column] = SOLID_TILE if tiles[column] >= SOLID else kind


@logic
def _fill(items: Shorts, value: int) -> None:
    for index in range(len(items)):
        items[index] = value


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
    stride = rooms.columns + 2
    first = index_in(rooms, column, row)
    kind = int(kinds[first])
    label = _join_above(rooms, first, length)
    if label < 0:
        label = _add_region(rooms, kind, (rooms.top + row) * rooms.grid.columns + rooms.left + column)
    labels = rooms.labels[first : first + length]
    for step in range(length):
        labels[step] = label
    region = rooms.regions[label]
    region.area += length
    region.volume += _sum_of(_heights_from(rooms, column, row), rooms.ceiling.column_step, length)
    _add_sides(region, kind, kinds[first - stride : first - stride + length])
    _add_sides(region, kind, kinds[first + stride : first + stride + length])
    _add_sides(region, kind, kinds[first - 1 : first])
    _add_sides(region, kind, kinds[first + length : first + length + 1])
    doorways = rooms.upper_doorways
    for at in range(first, first + length):
        if doorways[at]:
            _add_contact(rooms, label, rooms.labels[at - stride], int(doorways[at]))
    if rooms.left_doorways[first]:
        _add_contact(rooms, label, rooms.labels[first - 1], int(rooms.left_doorways[first]))


@logic
def _sum_of(heights: Floats, step: int, count: int) -> float:
    if not step:
        return count * float(heights[0])
    total = 0.0
    for index in range(count):
        total += float(heights[index])
    return total


@logic
def _join_above(rooms: RoomMap, first: int, length: int) -> int:
    """Unites the regions that a run touches in the row above, and returns the result. -1 if there are none."""
    kinds = rooms.kinds
    labels = rooms.labels
    doorways = rooms.upper_doorways
    kind = kinds[first]
    stride = rooms.columns + 2
    label = -1
    last_seen = -1
    for at in range(first, first + length):
        if labels[at - stride] != last_seen and kinds[at - stride] == kind and not doorways[at]:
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
def _add_sides(region: TileRegion, kind: int, neighbours: Shorts) -> None:
    for index in range(len(neighbours)):
        neighbour = neighbours[index]
        if neighbour != kind:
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
