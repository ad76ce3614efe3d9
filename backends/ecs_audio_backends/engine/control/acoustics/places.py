"""What rooms and Zones have in common."""

import math

from ...dialect import logic
from ..vectors import clamp
from .rows import OUTDOORS, Place

# Tails of like rooms add up by their gains, and others by their powers. This lies between the two.
CROSSFADE_EXPONENT = 0.75
_LEAST_WET = 1e-6  # A blend of dry places still has a decay.


@logic
def is_zone(place: Place) -> bool:
    return place.key < OUTDOORS


@logic
def is_tuned_alike(one: Place, other: Place) -> bool:
    return one.decay == other.decay and one.size == other.size and one.damping == other.damping


@logic
def prominence(place: Place) -> float:
    """What a place's share is multiplied by, in the decay of a blend. A long tail outlasts a louder, short one.

    Its wet level counts as the share would that feeds it as much. So a trace of a hall outweighs open sky.
    """
    return place.decay * place.decay * math.pow(max(_LEAST_WET, place.wet), 1.0 / CROSSFADE_EXPONENT)


@logic
def approach(value: float, target: float, nepers: float) -> float:
    """Moves a value towards a target by no more than this ratio."""
    if not (value and target):
        return target
    gap = math.log(target / value)
    return target if abs(gap) <= nepers else value * math.exp(clamp(gap, nepers))
