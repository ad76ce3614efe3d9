"""Where a listener seems to hear a voice: its direction, and how wide it is."""

import math

from ...dialect import inline, logic
from ...shared.speakers import focus_of
from ..rows import PoolRow, Pose, VoiceRow
from ..vectors import Vector, clamp, cosine_between, dot, length, shortened
from .offsets import nearest_offset

_TURNED_ASIDE = 0.5 * math.pi


@inline
def set_image(row: VoiceRow, direction: Vector, width: float) -> None:
    """Sets the direction and the width in a voice's panning."""
    focus = focus_of(width)
    panning = row.panning
    panning.side = focus * direction[0]
    panning.front = focus * direction[1]
    panning.up = focus * direction[2]
    panning.width = width


@inline
def direction_of(pool: PoolRow, row: VoiceRow, pose: Pose, offset: Vector) -> Vector:
    """The side, front and up of sound that comes from this offset. Near the head it is shorter than 1."""
    side = dot(offset, (pose.right_x, pose.right_y, pose.right_z))
    front = dot(offset, (pose.front_x, pose.front_y, pose.front_z))
    if pool.pan_reach:  # On a screen the pan follows the horizontal offset, and not the direction.
        side = clamp(side / pool.pan_reach, 1.0)
        return side, clamp(front / pool.pan_reach, 1.0) * math.sqrt(1.0 - side * side), 0.0
    up = dot(offset, (pose.up_x, pose.up_y, pose.up_z))
    scale = 1.0 / max(length(offset), row.ref_distance)
    return clamp(side * scale, 1.0), front * scale, up * scale


@logic
def direction_of_route(pool: PoolRow, row: VoiceRow, pose: Pose, arrival: Vector, straight: Vector) -> Vector:
    """For a voice at the offset `straight`, which seems to be at `arrival`.

    On a screen, the pan of a far place swings faster than its direction does, and would whip round at a door. So a
    route counts as no longer than the pan's reach. What that takes off the voice's own pan is given back, the more
    fully the less the route is turned aside, so that nothing moves as a voice goes behind a pillar.
    """
    if not pool.pan_reach:
        return direction_of(pool, row, pose, arrival)
    by_route = direction_of(pool, row, pose, shortened(arrival, pool.pan_reach))
    by_line = direction_of(pool, row, pose, shortened(straight, pool.pan_reach))
    own = direction_of(pool, row, pose, straight)
    kept = max(0.0, 1.0 - math.acos(cosine_between(arrival, straight)) / _TURNED_ASIDE)
    side = clamp(by_route[0] + kept * (own[0] - by_line[0]), 1.0)
    return side, clamp(by_route[1] + kept * (own[1] - by_line[1]), math.sqrt(1.0 - side * side)), 0.0


@logic
def apparent_width(row: VoiceRow, pose: Pose) -> float:
    """The angle that a voice's extent takes up along the ground, in half turns. It is 1 inside the extent."""
    nearest = nearest_offset(row, pose)
    least_cosine = 1.0
    for corner in range(4):
        for other in range(corner):
            cosine = cosine_between(_corner(row, pose, nearest, corner), _corner(row, pose, nearest, other))
            least_cosine = min(least_cosine, cosine)
    # A line that is seen from its end takes up no angle, so the last steps towards any extent widen it too.
    size = 2.0 * max(row.extent_x, row.extent_y, row.extent_z)
    closeness = 1.0 - length(nearest) / min(row.ref_distance, size)
    return max(math.acos(least_cosine) / math.pi, closeness)


@logic
def _corner(row: VoiceRow, pose: Pose, nearest: Vector, corner: int) -> Vector:
    """From a listener to one of an extent's four corners along the ground, at the height of its nearest point."""
    x = row.x - pose.x + (row.extent_x if corner & 1 else -row.extent_x)
    sign = 1.0 if corner & 2 else -1.0
    if row.space.y_up:
        return x, nearest[1], row.z - pose.z + sign * row.extent_z
    return x, row.y - pose.y + sign * row.extent_y, nearest[2]
