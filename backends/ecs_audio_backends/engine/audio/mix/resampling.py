"""The resamplers of `quality="high"` and of the devices. The leaves have a second body in `tuned_resampling`."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...dialect import Floats, logic
from ...rows.common import STRIDE
from ...rows.engine import Engine
from ...rows.mixing import Run
from ...rows.resampling import LEAST_FILTERED, SINC_BITS, Sinc, VoiceFilter

FRAME_NUMBERS = np.arange(STRIDE)


def resample_sinc(target: Floats, samples: Floats, phase: int, step: int, sinc: Sinc) -> None:
    """The tuned body needs a target whose length is a multiple of 4."""
    positions = phase + step * FRAME_NUMBERS[: len(target)]
    rows = sinc.weights.reshape(-1, sinc.taps // 4, 2, 4)[(positions >> (32 - SINC_BITS)) & ((1 << SINC_BITS) - 1)]
    between = (positions & ((1 << (32 - SINC_BITS)) - 1)) / (1 << (32 - SINC_BITS))
    taps = samples[(positions >> 32)[:, None] + np.arange(sinc.taps)]
    weights = rows[:, :, 0] + between[:, None, None] * rows[:, :, 1]
    target[:] = np.einsum("ij,ij->i", taps, weights.reshape(taps.shape))


def resample_sinc_pair(target: Floats, left: Floats, right: Floats, phase: int, step: int, sinc: Sinc) -> None:
    """The same for a voice's two channels, into interleaved frames."""
    resample_sinc(target[0::2], left, phase, step, sinc)
    resample_sinc(target[1::2], right, phase, step, sinc)


def decimate(target: Floats, samples: Floats, stride: int, weights: Floats) -> None:
    """The tuned body needs a target of at least 8, and a number of weights that is a multiple of 4."""
    target[:] = sliding_window_view(samples, len(weights))[::stride][: len(target)] @ weights


def prefilter(target: Floats, samples: Floats, weights: Floats, ahead: Floats) -> None:
    """The tuned body needs a target of at least LEAST_FILTERED. Meanwhile it fetches as much of `ahead`."""
    target[:] = np.correlate(samples[: len(target) + len(weights) - 1], weights)


@logic
def filter_for(engine: Engine, step: int) -> VoiceFilter:
    """The first of the engine's filters that is narrow enough for a step."""
    filters = engine.voice_filters
    index = 0
    while filters[index].step < step and index + 1 < len(filters):
        index += 1
    return filters[index]


@logic
def resample_band_limited(engine: Engine, target: Floats, left: Floats, right: Floats, run: Run, ahead: Floats) -> None:
    """From the channels of the frames that a run reads. With an empty `right`, the target is not interleaved."""
    design = filter_for(engine, run.state.step)
    # The frames that are kept lie at multiples of the stride on the source, so the cut into runs changes nothing.
    lead = run.frame % design.stride
    phase = ((lead << 32) + run.phase) // design.stride
    step = run.state.step // design.stride
    frames = len(target) >> 1 if len(right) else len(target)
    count = max(LEAST_FILTERED, ((phase + step * (frames - 1)) >> 32) + design.sinc.taps)
    first = design.skipped - lead
    filtered = engine.filtered[0:count]
    _band_limit(engine, filtered, left[first : len(left)], design, ahead)
    if len(right):
        filtered_right = engine.filtered[count : 2 * count]
        _band_limit(engine, filtered_right, right[first : len(right)], design, ahead)
        resample_sinc_pair(target, filtered, filtered_right, phase, step, design.sinc)
    else:
        resample_sinc(target, filtered, phase, step, design.sinc)


@logic
def _band_limit(engine: Engine, target: Floats, samples: Floats, design: VoiceFilter, ahead: Floats) -> None:
    if design.stride > 1:
        decimated = engine.decimated[0 : len(target) + len(design.prefilter) - 1]
        decimate(decimated, samples, design.stride, design.decimator)
        samples = decimated
    prefilter(target, samples, design.prefilter, ahead)
