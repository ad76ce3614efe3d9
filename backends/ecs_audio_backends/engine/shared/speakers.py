"""From a direction to a gain for each speaker, at equal power."""

import math

from ..dialect import Gains, logic
from ..rows.engine import Speaker


@logic
def focus_of(width: float) -> float:
    """The length of the mean direction of an arc. It is 1 for a point, and 2 / pi for half of a circle."""
    half_angle = 0.5 * math.pi * width
    return math.sin(half_angle) / half_angle if half_angle else 1.0


@logic
def pan_in_stereo(gains: Gains, first: int, gain: float, side: float) -> None:
    """Writes the left and the right gain, from the index `first`."""
    gains[first] = gain * math.sqrt(max(0.0, 0.5 - 0.5 * side))
    gains[first + 1] = gain * math.sqrt(max(0.0, 0.5 + 0.5 * side))


@logic
def pan_in_surround(
    gains: Gains, first: int, channels: int, speakers: list[Speaker], gain: float, side: float, front: float
) -> None:
    """Pulkki's pairwise panning. If the direction is shorter than 1, all the speakers share the rest of the power."""
    count = len(speakers)
    focus = min(1.0, side * side + front * front)
    for channel in range(channels):
        gains[first + channel] = 0.0
    pair, share = _pair_around(speakers, side, front)
    for index in range(count):
        direct = share if index == pair else 1.0 - share if index == (pair + 1) % count else 0.0
        gains[first + speakers[index].channel] = gain * math.sqrt(focus * direct + (1.0 - focus) / count)


@logic
def _pair_around(speakers: list[Speaker], side: float, front: float) -> tuple[int, float]:
    """The speaker that a direction lies clockwise of, and its share of the power. The next speaker has the rest."""
    for index in range(len(speakers)):
        this = speakers[index]
        following = speakers[(index + 1) % len(speakers)]
        this_gain = front * following.side - side * following.front
        following_gain = side * this.front - front * this.side
        if this_gain > 0.0 and following_gain >= 0.0:
            ratio = following_gain / this_gain
            return index, 1.0 / (1.0 + ratio * ratio)
    return 0, 0.0
