"""Pitch from movement. Velocities are derived from the places that each update sees."""

import math

from ...dialect import Row, entry, logic, row
from ..rows import POSITIONED, PoolRow, SpaceRow, VoiceRow
from .refresh import command
from .slots import mark_dirty

MAX_MACH = 0.75
REST_SECONDS = 0.1  # Physics may step less often than the game updates, so only a longer stop counts as one.
UNEVEN = 0.02  # A speed that is this far from those before and after it shows that steps and updates are out of step.
UNEVEN_SECONDS = 1.0
AVERAGE_SECONDS = 0.3
MOST_UNEVEN = 2.5  # An update sees one step, or two, where the last saw one. More is a jump.
NEW_SPEED = 2.1  # This far from the average, the speed has changed, and the average begins again.


@row
class Axis(Row):
    """The place along one axis, and the last three speeds."""

    place: float
    first: float
    second: float
    third: float


@row
class Motion(Row):
    """How a voice or a listener has been moving."""

    handle: int
    waited: float  # Since it last moved.
    uneven: float  # The seconds for which its average speed is to be used.
    length: float  # The path that it has lately covered, and the time that this took. Both fade away.
    seconds: float
    scale: float  # From the median of its speeds to the one that is used.
    x: Axis
    y: Axis
    z: Axis


@row
class Motions(Row):
    """One for each row of the pool, or for each listener of a space."""

    rows: list[Motion]


@logic
def _track_axis(axis: Axis, place: float, seconds: float, rests: bool) -> None:
    if rests:
        axis.first = axis.second = axis.third = 0.0
    elif seconds:
        axis.first, axis.second, axis.third = (place - axis.place) / seconds, axis.first, axis.second
    axis.place = place


@logic
def _track(motion: Motion, handle: int, x: float, y: float, z: float, dt: float) -> None:
    is_new = motion.handle != handle
    moved = x != motion.x.place or y != motion.y.place or z != motion.z.place
    motion.waited += dt
    seconds = min(motion.waited, max(dt, REST_SECONDS)) if moved else 0.0
    rests = is_new or (not moved and motion.waited > REST_SECONDS)
    _track_axis(motion.x, x, seconds, rests)
    _track_axis(motion.y, y, seconds, rests)
    _track_axis(motion.z, z, seconds, rests)
    if rests:
        motion.uneven = motion.length = motion.seconds = 0.0
    elif moved:
        _average_speed(motion, seconds)
    motion.handle = handle
    if moved or is_new:
        motion.waited = 0.0


@logic
def _average_speed(motion: Motion, seconds: float) -> None:
    """With physics at another rate than the updates, each move seems too quick or too slow, but the average is right.

    Only the speed is averaged, and only while it is uneven, so that a turn or an even change of speed shows at once.
    """
    x = motion.x
    y = motion.y
    z = motion.z
    first = _length(x.first, y.first, z.first)
    second = _length(x.second, y.second, z.second)
    third = _length(x.third, y.third, z.third)
    median = _length(_speed(x), _speed(y), _speed(z))
    motion.uneven -= seconds
    motion.scale = 1.0
    if median == 0.0:
        motion.length = motion.seconds = 0.0
        return
    if third and not min(first, third) * (1.0 - UNEVEN) <= second <= max(first, third) * (1.0 + UNEVEN):
        motion.uneven = UNEVEN_SECONDS
    kept = math.exp(-seconds / AVERAGE_SECONDS) if _is_near(median * motion.seconds, motion.length, NEW_SPEED) else 0.0
    motion.length = kept * motion.length + seconds * (first if _is_near(first, median, MOST_UNEVEN) else median)
    motion.seconds = kept * motion.seconds + seconds
    if motion.uneven > 0.0:
        motion.scale = motion.length / (motion.seconds * median)


@logic
def _length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


@logic
def _is_near(one: float, other: float, ratio: float) -> bool:
    return one <= ratio * other and other <= ratio * one


@logic
def _speed(axis: Axis) -> float:
    """The median of the last three ignores a teleport, however short."""
    return max(min(axis.first, axis.second), min(max(axis.first, axis.second), axis.third))


@logic
def _mach(motion: Motion, x: float, y: float, z: float) -> float:
    along = motion.scale * (_speed(motion.x) * x + _speed(motion.y) * y + _speed(motion.z) * z)
    return max(-MAX_MACH, min(MAX_MACH, along))


@logic
def _ratio(voice: VoiceRow, motion: Motion, listeners: Motions, sound_speed: float) -> float:
    """As the nearest listener hears it."""
    ratio = 1.0
    nearest = math.inf
    for index in range(voice.space.listeners):
        listener = listeners.rows[index]
        x = voice.x - listener.x.place
        y = voice.y - listener.y.place
        z = voice.z - listener.z.place
        distance = _length(x, y, z)
        if distance < nearest:
            nearest = distance
            scale = 1.0 / (max(distance, 1e-9) * sound_speed)
            x = x * scale
            y = y * scale
            z = z * scale
            ratio = (1.0 + _mach(listener, x, y, z)) / (1.0 + _mach(motion, x, y, z))
    return ratio


@entry
def update_doppler(
    pool: PoolRow, space: SpaceRow, listeners: Motions, voices: Motions, dt: float, sound_speed: float
) -> None:
    """For the voices of one space, virtual ones too, so that they keep their time."""
    for index in range(space.listeners):
        pose = space.poses[index]
        _track(listeners.rows[index], 1, pose.x, pose.y, pose.z, dt)
    for index in range(pool.rows_used):
        voice = pool.rows[index]
        motion = voices.rows[index]
        if voice.handle and voice.space is space:
            _track(motion, voice.handle if voice.placement == POSITIONED else 0, voice.x, voice.y, voice.z, dt)
            ratio = _ratio(voice, motion, listeners, sound_speed) if voice.placement == POSITIONED else 1.0
            if ratio != voice.doppler:
                voice.doppler = ratio
                command(voice)
                mark_dirty(pool, voice)
