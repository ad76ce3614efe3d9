"""From a reverb's decay, size and damping to the delays, gains and filters that the engine runs."""

import cmath
import functools
import math
import random
from typing import NamedTuple

from .engine.audio.buses.effects.reverb import DIFFUSER_STAGES, LINES
from .engine.shared.one_pole import coefficient_for

MIN_SIZE = 1.0
MAX_SIZE = 100.0
USUAL_SIZE_PER_SECOND = 7.5
MAX_SIZE_PER_SECOND = 30.0  # A wider room would have died away before its tail had built up.
LONGEST_DELAY = 0.4
"""Seconds. No tap reaches further back, and none of the diffuser's further than a quarter of it."""

_FIRST_REFLECTION_PER_METRE = 0.001
_BURST_PER_METRE = 0.002
_LINE_PER_METRE = 0.002
# The lines together hold about 0.9 of the decay. Their resonances then overlap, and the tail does not ring.
_LINE_PER_SECOND = 0.055
_SHORTEST_MEAN_LINE = 0.015  # So that every line is longer than a chunk.
_LONGEST_MEAN_LINE = 0.25
_STEPS_PER_OCTAVE = 5
_MATRIX_GAIN = math.sqrt(LINES)

_DECAY_HZ = 1000.0
_TREBLE_HZ = 8000.0
_TREBLE_FALL = 1.7  # The treble's decay is exp(-this * damping) of the whole.
_MOST_FILTERED = 0.25  # The share of the loss at _DECAY_HZ that may come from the low-pass. The bass rings on longer.

# Fixed, irregular patterns, so that no two delays are in a simple ratio.
_draw = random.Random(1).random
_JITTER = [[2 * _draw() - 1 for _ in range(LINES)] for _ in range(4)]
_LINE_SHAPE = [0.6 * 2.5 ** (index / (LINES - 1)) * (1 + 0.02 * _JITTER[0][index]) for index in range(LINES)]
_ENTRY_ORDER = sorted(range(LINES), key=_JITTER[1].__getitem__)
_ENTRY_SHAPE = [_ENTRY_ORDER[index] * (1 + 0.03 * _JITTER[2][index]) / LINES for index in range(LINES)]
_ENTRY_SIGNS = [math.copysign(1, jitter) for jitter in _JITTER[3]]
_STAGE_SHAPE = [0.452, 0.0153, 0.1377, 0.0419, 0.251, 0.0263, 0.0758]


class _LineFilter(NamedTuple):
    """A line's one-pole low-pass."""

    coefficient: float
    gain: float  # At the frequency for which the decay is stated.


def size_in_effect(decay: float, size: float | None) -> float:
    """In metres: the size that was given, within what the decay allows, or else the usual one for that decay."""
    wanted = USUAL_SIZE_PER_SECOND * decay if size is None else size
    return min(wanted, MAX_SIZE_PER_SECOND * decay, MAX_SIZE)


@functools.lru_cache(maxsize=256)
def tune(decay: float, size: float | None, damping: float, frequency: int) -> tuple[float, ...]:
    """The tuning, in the order in which the engine reads it."""
    metres = _stepped(size_in_effect(decay, size))
    mean_line = max(_stepped(_LINE_PER_SECOND * decay), _LINE_PER_METRE * metres)
    mean_line = min(max(mean_line, _SHORTEST_MEAN_LINE), _LONGEST_MEAN_LINE)
    burst = max(_BURST_PER_METRE * metres, 2 * mean_line / LINES)  # It must fill the gaps between the entry taps.

    lines = [shape * mean_line for shape in _LINE_SHAPE]
    kept = [10 ** (-3 * seconds / decay) for seconds in lines]
    filters = [_low_pass(60 * seconds / decay, damping, frequency) for seconds in lines]

    # The entry taps fill the time until the lines have come round. They are scaled so that the tail's energy is 1.
    entries = [shape * mean_line for shape in _ENTRY_SHAPE]
    entry_gains = [10 ** (-3 * seconds / decay) for seconds in entries]
    lost = 1 - math.hypot(*kept) ** 2 / LINES
    entry_scale = math.sqrt(lost / 2**DIFFUSER_STAGES) / math.hypot(*entry_gains)

    tuning: list[float] = []
    for shape in _STAGE_SHAPE:
        tuning += _frames(shape * burst, frequency), 1.0
    for seconds, gain, sign, low_pass in zip(entries, entry_gains, _ENTRY_SIGNS, filters, strict=True):
        delay = _frames(seconds + _FIRST_REFLECTION_PER_METRE * metres, frequency)
        tuning += delay, sign * gain * entry_scale / low_pass.gain
    for seconds, gain, low_pass in zip(lines, kept, filters, strict=True):
        tuning += _frames(seconds, frequency), gain / low_pass.gain / _MATRIX_GAIN
    return *tuning, *(low_pass.coefficient for low_pass in filters)


def _stepped(value: float) -> float:
    """Delays change in steps. Each change costs the tail a little, so a slow slide must not make one on every frame."""
    return math.pow(2, round(math.log2(value) * _STEPS_PER_OCTAVE) / _STEPS_PER_OCTAVE)


def _frames(seconds: float, frequency: int) -> int:
    return max(1, round(seconds * frequency))


def _low_pass(loss: float, damping: float, frequency: int) -> _LineFilter:
    """For a line that loses this many decibels on each trip."""
    treble_loss = loss * math.expm1(_TREBLE_FALL * damping)
    coefficient = max(
        coefficient_for(10 ** (treble_loss / 10) - 1, _TREBLE_HZ, frequency),
        coefficient_for(10 ** (_MOST_FILTERED * loss / 10) - 1, _DECAY_HZ, frequency),
    )
    angle = 2 * math.pi * _DECAY_HZ / frequency
    return _LineFilter(coefficient, coefficient / abs(1 - cmath.rect(1 - coefficient, angle)))
