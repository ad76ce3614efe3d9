"""Each listener has two maps of the rooms round it: one that is read, and one that is being made to replace it."""

from ...dialect import logic
from ..vectors import Vector
from ..walls.level import on_grid
from .rooms import key_of, room_at, room_on_tile
from .rows import NOWHERE, AcousticsRow, Place, RoomMap, Surroundings
from .survey import DONE, begin_survey, continue_survey, find_rooms

WINDOW_METRES = 72.0  # From the centre of a window to its edge.
# Shares of a window's reach. With less than the first left on some side, the next map is begun. With less than the
# second, as after a teleport, it is made at once.
_RENEWED_SHARE = 0.78
_URGENT_SHARE = 0.5
_WORK_A_SECOND = 24_000  # For each tile of a window's reach.
_WAIT_SECONDS = 0.02  # The frame of an edit is left to the search for routes, which has the most to do then.
_LONGEST_STEP = 1000.0


@logic
def map_of(acoustics: AcousticsRow, listener: int) -> RoomMap:
    return acoustics.maps[2 * listener + acoustics.surroundings[listener].map_in_use]


@logic
def keep_map(acoustics: AcousticsRow, listener: int) -> None:
    """Keeps a listener's map round it, and up to date with the tiles."""
    around = acoustics.surroundings[listener]
    rooms = map_of(acoustics, listener)
    draft = acoustics.maps[2 * listener + 1 - around.map_in_use]
    pose = acoustics.space.poses[listener]
    point = pose.x, pose.y, pose.z
    x, y = on_grid(acoustics.space.level, point)
    if not rooms.grid_version or _is_near_edge(rooms, x, y, _URGENT_SHARE):
        find_rooms(draft, x, y)
    elif draft.stage != DONE:
        _work_on(draft, around, acoustics.step)
    elif _is_edited(rooms) or _is_near_edge(rooms, x, y, _RENEWED_SHARE):
        begin_survey(draft, x, y)
        around.wait = _WAIT_SECONDS
        _work_on(draft, around, acoustics.step)
    else:
        return
    if draft.stage == DONE:
        around.map_in_use = 1 - around.map_in_use
        _renew_keys(acoustics, listener, point)


@logic
def _work_on(draft: RoomMap, around: Surroundings, step: float) -> None:
    seconds = min(_LONGEST_STEP, step - around.wait)
    around.wait = max(0.0, around.wait - step)
    continue_survey(draft, int(seconds * _WORK_A_SECOND * max(draft.reach, WINDOW_METRES)))


@logic
def _is_edited(rooms: RoomMap) -> bool:
    return rooms.grid_version != rooms.grid.version or rooms.heights_version != rooms.ceiling.heights_version


@logic
def _is_near_edge(rooms: RoomMap, x: float, y: float, share: float) -> bool:
    """An edge of the window that is also one of the grid does not count."""
    margin = share * rooms.reach
    right = rooms.left + rooms.columns
    bottom = rooms.top + rooms.rows
    if (rooms.left > 0 and x < rooms.left + margin) or (right < rooms.grid.columns and x > right - margin):
        return True
    return (rooms.top > 0 and y < rooms.top + margin) or (bottom < rooms.grid.rows and y > bottom - margin)


@logic
def _renew_keys(acoustics: AcousticsRow, listener: int, point: Vector) -> None:
    rooms = map_of(acoustics, listener)
    around = acoustics.surroundings[listener]
    for index in range(around.room_count):
        _renew_key(acoustics, rooms, around.rooms[index], point)
    for index in range(len(acoustics.reverbs)):
        anchor = acoustics.reverbs[index].anchor
        _renew_key(acoustics, rooms, acoustics.reverbs[index].place, (anchor.x, anchor.y, anchor.z))


@logic
def _renew_key(acoustics: AcousticsRow, rooms: RoomMap, place: Place, inside: Vector) -> None:
    """Finds a room on a new map by the tile of its old key, or else by a point that was inside it."""
    if place.key < 0:
        return
    label = room_on_tile(rooms, place.key % rooms.grid.columns, place.key // rooms.grid.columns)
    if label < 0:
        x, y = on_grid(acoustics.space.level, inside)
        label = room_at(rooms, x, y)
    if label != NOWHERE:
        place.key = key_of(rooms, label)
