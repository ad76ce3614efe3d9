"""What ducks and states share: each changes some groups by a weight that moves between 0 and 1.

An adjustment is heard, but it is no setting of the group. So it is left out of loudness and of saves.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ecs_audio.options import MAX_GAIN
from ecs_audio_backends.engine.rows.common import Ramp
from ecs_audio_backends.engine.shared.ramps import level


class Weight:
    """How far a duck or a state is in force. It moves in a straight line."""

    def __init__(self, cause: str) -> None:
        self.cause = cause
        """Words for the duck or state, for reports."""
        self.ramp = Ramp()

    def is_off(self, now: int) -> bool:
        return not self.ramp.target and now >= self.ramp.end


class Adjustment(NamedTuple):
    """What one duck or state does to one group, at a weight of 1."""

    weight: Weight
    gain: float = 1.0
    pitch: float = 1.0
    octaves: float = 0.0
    """How far below open it puts the cutoff of the group's low-pass."""
    is_duck: bool = False


def gain_and_octaves(adjustments: Iterable[Adjustment], time: int) -> tuple[float, float]:
    """States multiply. The deepest duck wins, and so does the lowest cutoff."""
    states = 1.0
    deepest_duck = 1.0
    most_octaves = 0.0
    for weight, gain, _, octaves, is_duck in adjustments:
        share = level(weight.ramp, time)
        factor = 1.0 + share * (gain - 1.0)
        if is_duck:
            deepest_duck = min(deepest_duck, factor)
        else:
            states *= factor
        if octaves:
            most_octaves = max(most_octaves, share * octaves)
    return min(MAX_GAIN, states * deepest_duck), most_octaves


def pitching(adjustments: Iterable[Adjustment]) -> list[Adjustment]:
    """Those that change the pitch."""
    return [adjustment for adjustment in adjustments if adjustment.pitch != 1.0]


def pitch_at(adjustments: Iterable[Adjustment], time: int) -> float:
    pitch = 1.0
    for adjustment in adjustments:
        pitch *= adjustment.pitch ** level(adjustment.weight.ramp, time)
    return pitch


def ends_of(adjustments: Iterable[Adjustment], now: int) -> list[int]:
    """When each weight that is moving will come to rest."""
    return [end for adjustment in adjustments if (end := adjustment.weight.ramp.end) > now]
