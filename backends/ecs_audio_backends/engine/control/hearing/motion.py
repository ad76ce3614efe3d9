"""Velocities, derived from the places that each update sees."""

import math

from ...dialect import Row, logic, row
from ..vectors import Vector, length

REST_SECONDS = 0.1  # Physics may step less often than the game updates, so only a longer stop counts as one.
MOVES_TO_KNOW = 2  # One move alone may be a teleport.
UNEVEN = 0.02  # A speed that is this far from those before and after it shows that steps and updates are out of step.
UNEVEN_SECONDS = 1.0
AVERAGE_SECONDS = 0.3
MOST_UNEVEN = 2.5  # An update sees one step, or two, where the last saw one. More is a jump.
NEW_SPEED = 2.1  # This far from the average, the speed has changed, and the average begins again.


@row
class Axis(Row):
    """The place along one axis, and the last three speeds, newest first."""

    place: float
    first: float
    second: float
    third: float


@row
class Motion(Row):
    """How a voice or a listener has been moving."""

    handle: int  # Whose it is. Another handle begins it afresh.
    moves_needed: int  # Until its velocity is known.
    waited: float  # Seconds since it last moved.
    uneven: float  # The seconds for which its average speed is still to be used.
    path: float  # The length that it has lately covered. It fades away, as does the next.
    path_seconds: float
    scale: float  # From the median of its speeds to the speed that is used.
    x: Axis
    y: Axis
    z: Axis


@row
class Motions(Row):
    """One for each row of the pool, or for each listener of a space."""

    rows: list[Motion]


@logic
def track(motion: Motion, handle: int, place: Vector, dt: float) -> None:
    """Takes the place that one update sees."""
    motion.waited += dt
    if motion.handle != handle:
        _come_to_rest(motion)
        motion.handle = handle
        motion.moves_needed = MOVES_TO_KNOW
        motion.waited = 0.0
    elif place != last_place(motion):
        _take_move(motion, place, min(motion.waited, max(dt, REST_SECONDS)))
        motion.moves_needed = max(0, motion.moves_needed - 1)
        motion.waited = 0.0
    elif motion.waited > REST_SECONDS:
        _come_to_rest(motion)
        motion.moves_needed = 0
    motion.x.place, motion.y.place, motion.z.place = place


@logic
def last_place(motion: Motion) -> Vector:
    return motion.x.place, motion.y.place, motion.z.place


@logic
def is_known(motion: Motion, handle: int) -> bool:
    return motion.handle == handle and not motion.moves_needed


@logic
def velocity(motion: Motion) -> Vector:
    return motion.scale * _median(motion.x), motion.scale * _median(motion.y), motion.scale * _median(motion.z)


@logic
def _median(axis: Axis) -> float:
    """The median of the last three speeds ignores a teleport, however short."""
    return max(min(axis.first, axis.second), min(max(axis.first, axis.second), axis.third))


@logic
def _come_to_rest(motion: Motion) -> None:
    _stop(motion.x)
    _stop(motion.y)
    _stop(motion.z)
    motion.uneven = 0.0
    motion.path = 0.0
    motion.path_seconds = 0.0


@logic
def _stop(axis: Axis) -> None:
    axis.first = 0.0
    axis.second = 0.0
    axis.third = 0.0


@logic
def _take_move(motion: Motion, place: Vector, seconds: float) -> None:
    _add_speed(motion.x, place[0], seconds)
    _add_speed(motion.y, place[1], seconds)
    _add_speed(motion.z, place[2], seconds)
    _average_speed(motion, seconds)


@logic
def _add_speed(axis: Axis, place: float, seconds: float) -> None:
    axis.third = axis.second
    axis.second = axis.first
    axis.first = (place - axis.place) / seconds


@logic
def _average_speed(motion: Motion, seconds: float) -> None:
    """With physics at another rate than the updates, each move seems too quick or too slow, but the average is right.

    Only the speed is averaged, and only while it is uneven, so that a turn or an even change of speed shows at once.
    """
    newest = length((motion.x.first, motion.y.first, motion.z.first))
    median = length((_median(motion.x), _median(motion.y), _median(motion.z)))
    motion.uneven -= seconds
    motion.scale = 1.0
    if median == 0.0:
        motion.path = 0.0
        motion.path_seconds = 0.0
        return
    if _is_uneven(motion, newest):
        motion.uneven = UNEVEN_SECONDS
    is_same_speed = _is_near(median * motion.path_seconds, motion.path, NEW_SPEED)
    kept = math.exp(-seconds / AVERAGE_SECONDS) if is_same_speed else 0.0
    speed = newest if _is_near(newest, median, MOST_UNEVEN) else median
    motion.path = kept * motion.path + seconds * speed
    motion.path_seconds = kept * motion.path_seconds + seconds
    if motion.uneven > 0.0:
        motion.scale = motion.path / (motion.path_seconds * median)


@logic
def _is_uneven(motion: Motion, newest: float) -> bool:
    """Whether the middle one of the last three speeds lies outside the other two."""
    middle = length((motion.x.second, motion.y.second, motion.z.second))
    oldest = length((motion.x.third, motion.y.third, motion.z.third))
    lies_between = min(newest, oldest) * (1.0 - UNEVEN) <= middle <= max(newest, oldest) * (1.0 + UNEVEN)
    return oldest != 0.0 and not lies_between


@logic
def _is_near(one: float, other: float, ratio: float) -> bool:
    return one <= ratio * other and other <= ratio * one
