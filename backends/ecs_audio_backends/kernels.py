"""The tables of weights that the resamplers read."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from .engine.dialect import Floats, floats, table
from .engine.rows.common import ONE
from .engine.rows.resampling import CUBIC_BITS, MAX_TAPS, SINC_BITS, SPARE_STRIDES, Sinc

VOICE_TAPS = 24
SINCS_AN_OCTAVE = 8
_KAISER_BETA = 8.0  # About 80 dB of rejection.
_TRANSITION = 5.0  # The width of that window's transition band, in cycles over its length.
_DECIMATOR_FLAT = 0.23  # Of the output rate. Where the sinc begins to fall, it is down by under half a decibel.
_LEAST_DECIMATED_STEP = 1.25  # With less left for the sinc, the decimator would dull the top.
_DECIMATOR_TAP_COST = 0.4  # Against a tap of the sinc, which also blends two phases.


@functools.cache
def cubic_weights() -> Floats:
    """Catmull-Rom weights for four taps, at the middle of each phase."""
    t = (np.arange(1 << CUBIC_BITS) + 0.5) / (1 << CUBIC_BITS)
    by_tap = [t * (t * (2 - t) - 1), 2 + t * t * (3 * t - 5), t * (1 + t * (4 - 3 * t)), t * t * (t - 1)]
    weights = floats(4 << CUBIC_BITS)
    weights[:] = 0.5 * np.stack(by_tap, axis=1).ravel()
    return weights


@functools.cache
def stereo_cubic_weights() -> Floats:
    weights = floats(8 << CUBIC_BITS)
    weights[:] = cubic_weights().repeat(2)
    return weights


def _low_pass(cutoff: float, length: int, phases: int) -> NDArray[np.float64]:
    """A row for each phase from 0 to 1, both included."""
    offsets = np.arange(length) - (length // 2 - 1) - np.linspace(0, 1, phases + 1)[:, None]
    rows = np.sinc(2 * cutoff * offsets) * np.i0(_KAISER_BETA * np.sqrt(1 - (2 * offsets / length) ** 2))
    return rows / rows.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def _in_fours(length: float) -> int:
    return 4 * math.ceil(round(length) / 4)


def _cutoff(taps: int) -> float:
    """In cycles a frame, at a step of 1."""
    return 0.5 - 0.25 * _TRANSITION / taps


def design_sinc(sinc: Sinc, step: float, taps: int) -> None:
    """Fills in a low-pass for reading `step` frames at a time, which is `taps` long at a step of 1."""
    stretch = max(1.0, step)
    length = min(MAX_TAPS, _in_fours(taps * stretch))
    rows = _low_pass(_cutoff(taps) / stretch, length, 1 << SINC_BITS)
    sinc.step = round(step * ONE)
    sinc.taps = length
    sinc.reach = length
    sinc.stride = 1
    sinc.weights = floats(2 * length << SINC_BITS)
    sinc.weights[:] = np.stack([rows[:-1], np.diff(rows, axis=0)], axis=1).ravel()


def _decimator_band(step: float, stride: int) -> tuple[float, float]:
    """Where a decimator begins to fall, and from where anything would fold back to below the cutoff of its sinc."""
    return _DECIMATOR_FLAT / step, 1 / stride - _cutoff(VOICE_TAPS) / step


def _decimator_taps(step: float, stride: int) -> int:
    passes, stops = _decimator_band(step, stride)
    return _in_fours(_TRANSITION / (stops - passes) + 1) if stride > 1 else 0


def _cost(step: float, stride: int) -> float:
    return _in_fours(VOICE_TAPS * step / stride) + _DECIMATOR_TAP_COST * _decimator_taps(step, stride) * step / stride


@functools.cache
def voice_sincs() -> list[Sinc]:
    """Filters for every pitch up to four octaves."""
    sincs = table(Sinc, 4 * SINCS_AN_OCTAVE + 1)
    for index, sinc in enumerate(sincs):
        step = 2 ** (index / SINCS_AN_OCTAVE)
        stride = min(range(1, max(1, int(step / _LEAST_DECIMATED_STEP)) + 1), key=functools.partial(_cost, step))
        design_sinc(sinc, step / stride, VOICE_TAPS)
        if stride > 1:
            sinc.decimator = floats(_decimator_taps(step, stride))
            sinc.decimator[:] = _low_pass(sum(_decimator_band(step, stride)) / 2, len(sinc.decimator), 1)[0]
            sinc.step = round(step * ONE)
            sinc.stride = stride
            sinc.reach = (sinc.taps + 2 * SPARE_STRIDES) * stride + len(sinc.decimator)
    return sincs
