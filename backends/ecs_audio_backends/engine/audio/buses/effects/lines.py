"""Delay lines: rings that are indexed by the clock."""

import numpy as np

from ....dialect import Floats, logic, replaces
from ....rows.effects import EffectState
from ...mix.blocks import add

NEGLIGIBLE = 1e-15  # Far below hearing, and far above the denormal numbers that x86 is slow to work on.


def copy_flushed(target: Floats, source: Floats) -> None:
    """Copies `source` to the start of `target`, with zeros for its negligible samples. They may be one block."""
    target[: len(source)] = source * (np.abs(source) > NEGLIGIBLE)


@replaces(copy_flushed)
def _copy_flushed(target: Floats, source: Floats) -> None:
    for index in range(len(source)):
        target[index] = source[index] if abs(source[index]) > np.float32(NEGLIGIBLE) else np.float32(0.0)


@logic
def line(effect: EffectState, index: int) -> Floats:
    return effect.lines[index * effect.line_frames : (index + 1) * effect.line_frames]


@logic
def tap(target: Floats, ring: Floats, time: int, gain: float, slope: float) -> None:
    """Adds what was put in from `time` on."""
    at = time % len(ring)
    size = min(len(target), len(ring) - at)
    add(target, ring[at : at + size], gain, slope)
    if size < len(target):
        add(target[size : len(target)], ring[0 : len(target) - size], gain + slope * size, slope)


@logic
def put(ring: Floats, time: int, source: Floats) -> None:
    at = time % len(ring)
    size = min(len(source), len(ring) - at)
    copy_flushed(ring[at : at + size], source[0:size])
    if size < len(source):
        copy_flushed(ring, source[size : len(source)])
