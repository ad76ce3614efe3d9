"""What rooms and Zones have in common."""

import math

from ...dialect import logic
from ..vectors import clamp
from .rows import OUTDOORS, Place


@logic
def is_zone(place: Place) -> bool:
    return place.key < OUTDOORS


@logic
def is_tuned_alike(one: Place, other: Place) -> bool:
    return one.decay == other.decay and one.size == other.size and one.damping == other.damping


@logic
def prominence(place: Place) -> float:
    """What a place's share is multiplied by, in the decay of a blend. A long tail outlasts a louder, short one."""
    return place.decay * place.decay


@logic
def approach(value: float, target: float, nepers: float) -> float:
    """Moves a value towards a target by no more than this ratio."""
    if not (value and target):
        return target
    gap = math.log(target / value)
    return target if abs(gap) <= nepers else value * math.exp(clamp(gap, nepers))
