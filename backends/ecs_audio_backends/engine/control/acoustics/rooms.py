"""Looking a room up on a map, and working out how each room rings."""

import math

from ...dialect import Floats, entry, logic
from ..walls.grid import floor
from .regions import index_in, root_of
from .rows import NOWHERE, OPEN_SKY, OUTDOORS, ROOFED, Place, RoomMap, TileRegion

_SKY_WALL_METRES = 3.0  # How high the walls round a yard count as.
_SKY_WET = 0.1
# A room's wet level falls as the share of its surface that is open goes from the first of these to the second.
_ENCLOSED_OPENNESS = 0.25
_OUTDOOR_OPENNESS = 0.6
_SHORTEST_DECAY = 0.1  # A room that should be deader than this is made quieter instead.
_LONGEST_DECAY = 30.0


@logic
def room_on_tile(rooms: RoomMap, column: int, row: int) -> int:
    """The label of the room on a tile of the grid. OUTDOORS off the grid, and NOWHERE in a wall or off the window."""
    if column < 0 or row < 0 or column >= rooms.grid.columns or row >= rooms.grid.rows:
        return OUTDOORS
    column -= rooms.left
    row -= rooms.top
    if column < 0 or row < 0 or column >= rooms.columns or row >= rooms.rows:
        return NOWHERE
    at = index_in(rooms, column, row)
    return root_of(rooms, rooms.labels[at]) if rooms.kinds[at] >= ROOFED else NOWHERE


@logic
def room_at(rooms: RoomMap, x: float, y: float) -> int:
    """The same for a place. One on a solid tile, such as a torch, is in the room on the nearest open side."""
    column = floor(x)
    row = floor(y)
    label = room_on_tile(rooms, column, row)
    if label != NOWHERE:
        return label
    least = math.inf
    for side in range(4):
        step = 2 * (side & 1) - 1
        within = x - column if side < 2 else y - row
        gap = within if step < 0 else 1.0 - within
        found = room_on_tile(rooms, column + step, row) if side < 2 else room_on_tile(rooms, column, row + step)
        if found == OUTDOORS:
            gap += 1.0  # A torch on a level's outer wall is meant to be inside.
        if found != NOWHERE and gap < least:
            least = gap
            label = found
    return label


@logic
def key_of(rooms: RoomMap, label: int) -> int:
    return rooms.regions[label].key if label >= 0 else label


@logic
def describe_room(rooms: RoomMap, label: int, place: Place) -> None:
    """Fills in the reverb of a room, or that of OUTDOORS."""
    place.key = key_of(rooms, label)
    place.damping = rooms.ceiling.damping
    if label == OUTDOORS:
        place.size = 100.0
        _set_decay(rooms, place, _SKY_WALL_METRES, 2.0, 1.0, _SKY_WET)  # For each square metre of ground.
    else:
        _describe_region(rooms, rooms.regions[label], place)


@logic
def _describe_region(rooms: RoomMap, region: TileRegion, place: Place) -> None:
    metres = rooms.tile_metres
    has_sky = region.kind == OPEN_SKY
    area = region.area * metres * metres
    height = _SKY_WALL_METRES if has_sky else region.volume / region.area
    surface = 2.0 * area + (region.perimeter - region.unseen_sides) * metres * height
    openings = region.open_sides * metres * height + (area if has_sky else 0.0)
    enclosure = (_OUTDOOR_OPENNESS - openings / surface) / (_OUTDOOR_OPENNESS - _ENCLOSED_OPENNESS)
    wet = _SKY_WET if has_sky else max(_SKY_WET, min(1.0, enclosure))
    # A square's side, and about twice a corridor's width.
    place.size = max(1.0, min(100.0, 4.0 * region.area / region.perimeter * metres))
    _set_decay(rooms, place, area * height, surface, openings, wet)


@logic
def _set_decay(rooms: RoomMap, place: Place, volume: float, surface: float, openings: float, wet: float) -> None:
    """Eyring's formula, with the loss in the air. An opening absorbs all that reaches it."""
    reflected = (1.0 - rooms.ceiling.absorption) * (1.0 - openings / surface)
    decay = 0.161 * volume / (0.004 * volume - surface * math.log(reflected)) if reflected > 0.0 else 0.0
    place.decay = max(_SHORTEST_DECAY, min(_LONGEST_DECAY, decay))
    place.wet = rooms.ceiling.wet * wet * min(1.0, decay / _SHORTEST_DECAY)


@entry
def paint_decays(rooms: RoomMap, place: Place, decays: Floats) -> None:
    """Writes the decay on each roofed tile of the window, row after row. `place` is scratch."""
    described = NOWHERE
    for row in range(rooms.rows):
        for column in range(rooms.columns):
            label = room_on_tile(rooms, rooms.left + column, rooms.top + row)
            if label >= 0 and rooms.regions[label].kind == ROOFED:
                if label != described:
                    describe_room(rooms, label, place)
                    described = label
                decays[row * rooms.columns + column] = place.decay
