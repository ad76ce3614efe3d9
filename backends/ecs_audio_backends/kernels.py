"""The tables of weights that the resamplers read."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .engine.dialect import Doubles, Floats, floats, new, table
from .engine.rows.common import MAX_PITCH, ONE
from .engine.rows.resampling import (
    CUBIC_BITS,
    LEAST_FILTERED,
    LONG_SINC_TAPS,
    MAX_TAPS,
    SHORT_SINC_TAPS,
    SINC_BITS,
    Sinc,
    VoiceFilter,
)

FILTERS_AN_OCTAVE = 12
MAX_RATIO = 3  # The longest step that is left once a decimator has taken its stride.
_LEAST_RATIO = 1.15  # With less, a decimator or the short sinc would dull the treble.

_DEVICE_TAPS = 64
# Kaiser's beta for a depth of rejection, and the width of the transition that comes with it, in cycles over the length.
_DEVICE_BETA = 8.0  # 80 dB.
_DEVICE_TRANSITION = 5.0
_DECIMATOR_BETA = 9.0  # 90 dB.
_DECIMATOR_TRANSITION = 5.7

# A voice's bands, as shares of the rate of the mix, or of the clip where that is lower. 48 kHz is 1.
_EXACT_BAND = 0.2
_FLAT_BAND = 0.3125
_BRIGHT_BAND = 0.44
_STOP_BAND = 0.55  # The little that passes between half the rate and this folds back to above 21 kHz.
# How much an error counts in each of those.
_BAND_WEIGHTS = (20.0, 1.0, 0.006)
_STOP_WEIGHT = 80.0


class _Window(NamedTuple):
    """A sinc under a Kaiser window. The cutoff is in cycles a frame; at 0 it is the window alone."""

    taps: int
    cutoff: float
    beta: float

    def at(self, offsets: Doubles) -> Doubles:
        """Its weights at these distances from its centre, scaled so that each row adds up to 1."""
        shape = np.sinc(2 * self.cutoff * offsets) * np.i0(self.beta * np.sqrt(1 - (2 * offsets / self.taps) ** 2))
        weights: Doubles = shape / shape.sum(axis=-1, keepdims=True)
        return weights

    def response(self, frequencies: Doubles, points_a_frame: int) -> Doubles:
        """Its gain at frequencies in cycles a frame. Several points a frame stand in for the continuous curve."""
        offsets = np.arange(1, self.taps * points_a_frame) / points_a_frame - self.taps / 2
        gains: Doubles = np.cos(2 * np.pi * np.outer(frequencies, offsets)) @ self.at(offsets)
        return gains


# These two lose much treble, which the prefilter puts in beforehand. In return their images are very faint.
_SHORT_SINC = _Window(SHORT_SINC_TAPS, 0.0, 14.0)
_LONG_SINC = _Window(LONG_SINC_TAPS, 0.22, 12.5)


@functools.cache
def cubic_weights() -> Floats:
    """Catmull-Rom weights for four taps, at the middle of each phase."""
    t = (np.arange(1 << CUBIC_BITS) + 0.5) / (1 << CUBIC_BITS)
    by_tap = [t * (t * (2 - t) - 1), 2 + t * t * (3 * t - 5), t * (1 + t * (4 - 3 * t)), t * t * (t - 1)]
    return _aligned(0.5 * np.stack(by_tap, axis=1))


@functools.cache
def stereo_cubic_weights() -> Floats:
    return _aligned(cubic_weights().repeat(2))


def _aligned(weights: Doubles | Floats) -> Floats:
    copy = floats(weights.size)
    copy[:] = weights.ravel()
    return copy


def _in_fours(length: float) -> int:
    return 4 * math.ceil(length / 4)


def _tabulate(window: _Window) -> Sinc:
    phases = np.linspace(0, 1, (1 << SINC_BITS) + 1)[:, None]
    rows = window.at(np.arange(window.taps) - (window.taps // 2 - 1) - phases).reshape(len(phases), -1, 4)
    return new(Sinc, taps=window.taps, weights=_aligned(np.stack([rows[:-1], np.diff(rows, axis=0)], axis=2)))


_voice_sinc = functools.cache(_tabulate)


def device_sinc(step: float) -> Sinc:
    """A low-pass for reading `step` frames at a time."""
    stretch = max(1.0, step)
    taps = min(MAX_TAPS, _in_fours(round(_DEVICE_TAPS * stretch)))
    return _tabulate(_Window(taps, (0.5 - 0.25 * _DEVICE_TRANSITION / _DEVICE_TAPS) / stretch, _DEVICE_BETA))


class _Stages(NamedTuple):
    """The sizes of the three stages of a `VoiceFilter`."""

    stride: int
    decimator: _Window
    prefilter_taps: int
    sinc: _Window

    def cost(self, step: float) -> float:
        """Of a frame of the mix, in taps of the prefilter. Summing a decimator's lanes costs about six."""
        filters = self.prefilter_taps + (1.3 * (self.decimator.taps + 6) if self.stride > 1 else 0)
        return filters * step / self.stride + 3 * self.sinc.taps


def _stages(step: float, stride: int) -> _Stages:
    ratio = step / stride
    decimator = _Window(0, 0.0, 0.0)
    if stride > 1:
        # It need only stop what would fold into the band that is kept. The prefilter makes up for its early fall.
        stops = 1 / stride - 0.5 / step
        decimator = _Window(_in_fours(_DECIMATOR_TRANSITION / stops), stops / 2, _DECIMATOR_BETA)
    if ratio < _LEAST_RATIO:
        return _Stages(stride, decimator, _in_fours(16 * ratio), _LONG_SINC)
    return _Stages(stride, decimator, _in_fours(16.5 * ratio), _SHORT_SINC)


@functools.cache
def _sinc_response(sinc: _Window) -> tuple[Doubles, Doubles]:
    frequencies = np.linspace(0, 2.5, 1281)
    return frequencies, sinc.response(frequencies, 8)


def _design_prefilter(step: float, stages: _Stages) -> Doubles:
    """The symmetric filter that brings all three stages nearest to the bands, by weighted least squares."""
    stride = stages.stride
    inputs = np.linspace(0, 0.5, 96 * stride + 1)  # Sines, in cycles a frame of the clip.
    heard = inputs * step
    decimated = np.abs((inputs * stride + 0.5) % 1 - 0.5)
    # The sinc gives each sine itself, in the first column, and its images.
    outputs = np.abs(decimated[:, None] + np.array([0, -1, 1, -2, 2]))
    gains = np.interp(outputs, *_sinc_response(stages.sinc))
    if stride > 1:
        gains *= stages.decimator.response(inputs, 1)[:, None]
    unwanted = np.maximum(outputs * step / stride, heard[:, None]) >= _STOP_BAND
    leaks = _STOP_WEIGHT * np.sqrt(np.sum(gains**2, axis=1, where=unwanted))
    wanted = np.select([heard < _EXACT_BAND, heard <= _FLAT_BAND, heard < _BRIGHT_BAND], _BAND_WEIGHTS)
    cosines = np.cos(2 * np.pi * np.outer(decimated, np.arange(stages.prefilter_taps // 2)))
    equations = np.vstack([cosines * (gains[:, 0] * wanted)[:, None], cosines * leaks[:, None]])
    goals = np.concatenate([wanted, np.zeros_like(leaks)])
    terms = np.linalg.solve(equations.T @ equations, equations.T @ goals)  # `lstsq` takes many times as long.
    terms /= terms.sum()  # So that a steady level passes exactly.
    return np.concatenate([terms[:0:-1] / 2, terms[:1], terms[1:] / 2])


def _fill_filter(design: VoiceFilter, step: float) -> None:
    """Each filter has an odd length, so that it has a centre. A last tap of 0 makes that a multiple of 4."""
    strides = range(math.ceil(step / MAX_RATIO), max(1, int(step / _LEAST_RATIO)) + 1)
    stages = min((_stages(step, stride) for stride in strides), key=lambda stages: stages.cost(step))
    half = stages.decimator.taps // 2
    design.step = round(step * ONE)
    design.stride = stages.stride
    design.sinc = _voice_sinc(stages.sinc)
    design.prefilter = _aligned(np.append(_design_prefilter(step, stages), 0.0))
    if stages.stride > 1:
        design.decimator = _aligned(np.append(stages.decimator.at(np.arange(1.0 - half, half)), 0.0))
    # The frames before a position that the stages need. They need a few more after it, as their work is rounded up.
    before = (stages.sinc.taps // 2 + stages.prefilter_taps // 2 - 2) * stages.stride + max(0, half - 1)
    design.skipped = 4 * stages.stride + LEAST_FILTERED // 2
    design.reach = 2 * (before + design.skipped + 1)


@functools.cache
def voice_filters() -> list[VoiceFilter]:
    """A filter for every pitch, in order."""
    filters = table(VoiceFilter, round(math.log2(MAX_PITCH)) * FILTERS_AN_OCTAVE + 1)
    for index, design in enumerate(filters):
        _fill_filter(design, 2 ** (index / FILTERS_AN_OCTAVE))
    return filters
