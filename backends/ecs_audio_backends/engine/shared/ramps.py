"""Values that move with the clock, so that the size of a block never changes them."""

from ..dialect import logic
from ..rows.common import NEVER, Ramp


@logic
def level(ramp: Ramp, time: int) -> float:
    value = ramp.target
    if time < ramp.end:
        value += (ramp.origin - value) * (ramp.end - time) / (ramp.end - ramp.begin)
    if time < ramp.knee:
        value += ramp.excess * (ramp.knee - time) / (ramp.knee - ramp.begin)
    return value


@logic
def next_corner(ramp: Ramp, time: int) -> int:
    corner = ramp.end if time < ramp.end else NEVER
    return ramp.knee if time < ramp.knee < corner else corner


@logic
def aim(ramp: Ramp, now: int, origin: float, target: float, frames: int) -> None:
    ramp.origin = origin
    ramp.target = target
    ramp.begin = now
    ramp.end = now + frames if frames > 0 and origin != target else 0
    ramp.knee = 0


@logic
def set_level(ramp: Ramp, value: float) -> None:
    ramp.target = value
    ramp.end = 0
    ramp.knee = 0


@logic
def steer(ramp: Ramp, now: int, target: float, frames: int) -> None:
    """Heads for a new target from the present level."""
    if target != ramp.target:
        aim(ramp, now, level(ramp, now), target, frames)


@logic
def postpone(ramp: Ramp, frames: int) -> None:
    if ramp.end:
        ramp.begin += frames
        ramp.end += frames


@logic
def bend(ramp: Ramp, now: int, origin: float, via: float, via_frames: int, target: float, frames: int) -> None:
    """Aims a ramp along two straight lines: to `via` after `via_frames`, and on to `target` after `frames`."""
    if via_frames >= frames or via == target:
        aim(ramp, now, origin, target, via_frames)
        return
    slope = (target - via) / (frames - via_frames)
    aim(ramp, now, via - slope * via_frames, target, frames)
    ramp.excess = origin - ramp.origin
    ramp.knee = now + via_frames
