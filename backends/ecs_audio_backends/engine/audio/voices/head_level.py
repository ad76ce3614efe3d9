"""How much power the ambisonic gains in `engine.pan` bring to the two ears."""

import math

from ...dialect import logic
from ...rows.common import AMBISONIC_WIDTH
from ...rows.engine import Engine


@logic
def power_of_one(engine: Engine) -> float:
    """For one channel of sound."""
    power = 0.0
    for row in range(AMBISONIC_WIDTH):
        part = _weighted(engine, row, 0)
        power += part * part
    return power


@logic
def power_of_pair(engine: Engine) -> float:
    """For the two channels of a wide voice, against their fold. It is midway between alike and unrelated channels."""
    alike = 0.0
    unrelated = 0.0
    for row in range(AMBISONIC_WIDTH):
        left = _weighted(engine, row, 0)
        right = _weighted(engine, row, AMBISONIC_WIDTH)
        alike += (left + right) * (left + right)
        unrelated += 2.0 * (left * left + right * right)  # Their fold has only half of their power.
    return math.sqrt(alike * unrelated)


@logic
def _weighted(engine: Engine, row: int, first: int) -> float:
    total = 0.0
    for column in range(row, AMBISONIC_WIDTH):
        total += float(engine.hrtf_loudness[row * AMBISONIC_WIDTH + column]) * float(engine.pan[first + column])
    return total
