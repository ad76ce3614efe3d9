"""Where a voice is, as seen from a listener."""

from ...dialect import inline, logic
from ..rows import Pose, VoiceRow
from ..vectors import Vector, clamp, length
from ..walls.level import out_of_rock


@logic
def has_extent(row: VoiceRow) -> bool:
    return row.extent_x != 0.0 or row.extent_y != 0.0 or row.extent_z != 0.0


@inline
def nearest_offset(row: VoiceRow, pose: Pose) -> Vector:
    """From a listener to a voice, or to the nearest point of its extent."""
    x = row.x - pose.x
    y = row.y - pose.y
    z = row.z - pose.z
    if has_extent(row):
        return x - clamp(x, row.extent_x), y - clamp(y, row.extent_y), z - clamp(z, row.extent_z)
    return x, y, z


@inline
def heard_offset(row: VoiceRow, pose: Pose) -> Vector:
    """The nearest offset. If that is deep in a wall, it is moved to where the extent comes out of the wall."""
    offset = nearest_offset(row, pose)
    if has_extent(row) and row.walls and row.space.has_walls:
        return out_of_rock(row, pose, offset)
    return offset


@logic
def is_within_range(row: VoiceRow) -> bool:
    """By the distance that was last measured."""
    return row.distance <= row.max_distance


@inline
def measure_distance(row: VoiceRow) -> bool:
    """Finds a voice's nearest listener and its distance from that one. Returns whether that is within range."""
    space = row.space
    row.listener = 0
    row.distance = length(nearest_offset(row, space.poses[0]))
    for listener in range(1, space.listeners):
        distance = length(nearest_offset(row, space.poses[listener]))
        if distance < row.distance:
            row.listener = listener
            row.distance = distance
    return is_within_range(row)
