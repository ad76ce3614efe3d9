"""Which Zones a point is in, and how much each of them counts there."""

import math

from ...dialect import copy_row, logic
from ..rows import NONE
from ..vectors import Vector, length
from .rows import MAX_ZONES_BLENDED, NOWHERE, AcousticsRow, Place, ZoneShape


@logic
def _gaps(zone: ZoneShape, point: Vector) -> Vector:
    """How far a point is outside a Zone's box along each axis. They are negative inside it."""
    x = abs(point[0] - zone.x) - zone.half_x
    y = abs(point[1] - zone.y) - zone.half_y
    z = abs(point[2] - zone.z) - zone.half_z
    return x, y, z


@logic
def _is_near(zone: ZoneShape, point: Vector, reach: float) -> bool:
    """A quick check. It is false for a Zone whose place is NaN."""
    x, y, z = _gaps(zone, point)
    margin = zone.radius + zone.fade + reach
    return x <= margin and y <= margin and z <= margin


@logic
def _depth_in(zone: ZoneShape, point: Vector) -> float:
    """1 inside a Zone, and 0 from the end of its fade on."""
    if not _is_near(zone, point, 0.0):
        return 0.0
    x, y, z = _gaps(zone, point)
    outside = length((max(0.0, x), max(0.0, y), max(0.0, z))) - zone.radius
    if outside <= 0.0:
        return 1.0
    return 1.0 - outside / zone.fade if outside < zone.fade else 0.0


@logic
def list_nearby_zones(acoustics: AcousticsRow, reach: float) -> None:
    """Lists the Zones that come within this distance of a listener, and some that nearly do."""
    space = acoustics.space
    count = 0
    for index in range(acoustics.zone_count):
        zone = acoustics.zones[index]
        depth = -1.0
        for listener in range(space.listeners):
            pose = space.poses[listener]
            if _is_near(zone, (pose.x, pose.y, pose.z), reach):
                depth = max(depth, _depth_in(zone, (pose.x, pose.y, pose.z)))
        if depth >= 0.0:
            acoustics.nearby[count] = index
            acoustics.nearby_depths[count] = depth
            count += 1
    acoustics.nearby_count = count


@logic
def weigh_zones(acoustics: AcousticsRow, point: Vector, places: list[Place]) -> tuple[int, float]:
    """Lists the nearby Zones that a point is in. Returns how many, and the share that they leave for a room.

    The smallest Zone takes the point's depth in it as its share, and each larger one takes that much of the rest.
    """
    rest = 1.0
    count = 0
    index = NONE
    while rest > 0.0 and count < MAX_ZONES_BLENDED:
        index = _next_larger(acoustics, point, index)
        if index == NONE:
            break
        depth = _depth_in(acoustics.zones[index], point)
        copy_row(places[count], acoustics.zone_places[index])
        places[count].share = rest * depth
        places[count].feed = rest * depth
        rest *= 1.0 - depth
        count += 1
    return count, rest


@logic
def _next_larger(acoustics: AcousticsRow, point: Vector, last: int) -> int:
    """The smallest Zone with a reverb that a point is in, of those that are larger than `last`. NONE if none is."""
    best = NONE
    for position in range(acoustics.nearby_count):
        index = acoustics.nearby[position]
        rings_here = _depth_in(acoustics.zones[index], point) > 0.0 and acoustics.zone_places[index].key != NOWHERE
        is_next = rings_here and (last == NONE or _is_smaller(acoustics, last, index))
        if is_next and (best == NONE or _is_smaller(acoustics, index, best)):
            best = index
    return best


@logic
def _is_smaller(acoustics: AcousticsRow, one: int, other: int) -> bool:
    """By their area on the ground, then by their height, and then by their order."""
    area, height = _size_of(acoustics.zones[one], acoustics.y_up)
    other_area, other_height = _size_of(acoustics.zones[other], acoustics.y_up)
    if area != other_area:
        return area < other_area
    return height < other_height if height != other_height else one < other


@logic
def _size_of(zone: ZoneShape, y_up: int) -> tuple[float, float]:
    half_depth = zone.half_z if y_up else zone.half_y
    half_height = zone.half_y if y_up else zone.half_z
    return 4.0 * zone.half_x * half_depth + math.pi * zone.radius * zone.radius, half_height + zone.radius
