"""What rooms and Zones have in common."""

from ...dialect import logic
from ..vectors import Vector
from ..walls.level import on_grid
from .rooms import key_of, room_at, room_on_tile
from .rows import NOWHERE, OUTDOORS, AcousticsRow, Place, RoomMap


@logic
def is_zone(place: Place) -> bool:
    return place.key < OUTDOORS


@logic
def is_tuned_alike(one: Place, other: Place) -> bool:
    return one.decay == other.decay and one.size == other.size and one.damping == other.damping


@logic
def renew_key(acoustics: AcousticsRow, rooms: RoomMap, place: Place, inside: Vector) -> None:
    """Once a map is remade, finds a room again by the tile of its old key, or else by a point that was inside it."""
    if place.key < 0:
        return
    label = room_on_tile(rooms, place.key % rooms.grid.columns, place.key // rooms.grid.columns)
    if label < 0:
        x, y = on_grid(acoustics.space.level, inside)
        label = room_at(rooms, x, y)
    if label != NOWHERE:
        place.key = key_of(rooms, label)
