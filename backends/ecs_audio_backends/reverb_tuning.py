"""From a reverb's decay, size and damping to the delays, gains and filters that the engine runs."""

import functools
import math
import random

import numpy as np
from numpy.typing import NDArray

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

_DECAY_HZ = 1000.0
_TREBLE_HZ = 8000.0
_TREBLE_FALL = 1.7  # The treble's decay is exp(-this * damping) of the whole.
_MOST_FILTERED = 0.25  # The share of the loss at _DECAY_HZ that may come from the low-pass. The bass rings on longer.

# Fixed, irregular patterns, so that no two delays are in a simple ratio.
_draw = random.Random(1).random
_JITTER = np.array([[2 * _draw() - 1 for _ in range(LINES)] for _ in range(4)])
_LINE_SHAPE = np.geomspace(0.6, 1.5, LINES) * (1 + 0.02 * _JITTER[0])
_ENTRY_SHAPE = (np.argsort(_JITTER[1]) * (1 + 0.03 * _JITTER[2]) / LINES).clip(0, 1)
_ENTRY_SIGNS = np.sign(_JITTER[3])
_STAGE_SHAPE = np.array([0.452, 0.0153, 0.1377, 0.0419, 0.251, 0.0263, 0.0758])[:DIFFUSER_STAGES]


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

    lines = _LINE_SHAPE * mean_line
    losses = 60 * lines / decay  # Decibels for one trip.
    filters = [_low_pass(loss, damping, frequency) for loss in losses.tolist()]
    coefficients, filter_gains = np.array(filters).T
    kept = 10 ** (-losses / 20)

    # The entry taps fill the time until the lines have come round. They are scaled so that the tail's energy is 1.
    entries = _ENTRY_SHAPE * mean_line
    entry_gains = _ENTRY_SIGNS * 10 ** (-3 * entries / decay)
    entry_gains *= math.sqrt((1 - np.mean(kept**2)) / np.sum(entry_gains**2) / 2**DIFFUSER_STAGES)

    matrix_gain = math.sqrt(LINES)
    return (
        *_taps(_STAGE_SHAPE * burst, np.ones(DIFFUSER_STAGES), frequency),
        *_taps(entries + _FIRST_REFLECTION_PER_METRE * metres, entry_gains / filter_gains, frequency),
        *_taps(lines, kept / filter_gains / matrix_gain, frequency),
        *coefficients.tolist(),
    )


def _stepped(value: float) -> float:
    """Delays change in steps. Each change costs the tail a little, so a slow slide must not make one on every frame."""
    return math.pow(2, round(math.log2(value) * _STEPS_PER_OCTAVE) / _STEPS_PER_OCTAVE)


def _taps(seconds: NDArray[np.float64], gains: NDArray[np.float64], frequency: int) -> list[float]:
    delays = np.maximum(1, np.round(seconds * frequency))
    return list(np.stack([delays, gains], axis=1).ravel().tolist())


def _low_pass(loss: float, damping: float, frequency: int) -> tuple[float, float]:
    """For a line that loses this many decibels a trip: its filter's coefficient, and that filter's gain at 1 kHz."""
    treble_loss = loss * math.expm1(_TREBLE_FALL * damping)
    coefficient = max(
        coefficient_for(10 ** (treble_loss / 10) - 1, _TREBLE_HZ, frequency),
        coefficient_for(10 ** (_MOST_FILTERED * loss / 10) - 1, _DECAY_HZ, frequency),
    )
    angle = 2 * math.pi * _DECAY_HZ / frequency
    return coefficient, coefficient / abs(1 - (1 - coefficient) * complex(math.cos(angle), math.sin(angle)))
