"""The arithmetic of the one low-pass that a voice has, for occlusion, air and its `low_pass` together.

A one-pole with the coefficient `a` has a power response of `1 / (1 + spread * 4 * sin(w / 2) ** 2)`, where `spread` is
`(1 - a) / a ** 2`. Adding spreads is close to running the filters one after another.
"""

import math

from ..dialect import logic


@logic
def coefficient_for(loss: float, hz: float, frequency: int) -> float:
    """The one-pole that divides the power at `hz` by `1 + loss`."""
    sine = math.sin(math.pi * min(0.5, hz / frequency))
    return _coefficient(loss / (4.0 * sine * sine))


@logic
def in_series(first: float, second: float) -> float:
    if first == 1.0 or second == 1.0:
        return first * second
    return _coefficient((1.0 - first) / (first * first) + (1.0 - second) / (second * second))


@logic
def _coefficient(spread: float) -> float:
    return 2.0 / (1.0 + math.sqrt(1.0 + 4.0 * spread))
