"""The edges of a converted clip where it joins another.

Alone, a clip is converted with silence around it, so it rings at both ends and is up to half a frame too long or short.
For a join it is converted as if its wave went on, and its ending is stretched, by under a cent, to a whole frame.
"""

from typing import NamedTuple

import numpy as np

from ecs_audio.clips.resample.timeline import Ratio, Read, ceil_div, converted_length, resample_span
from ecs_audio.clips.samples import Samples
from ecs_audio.errors import LoadError

_PREDICTOR_ORDER = 16
_FITTED_FRAMES = 192  # A clip with no file keeps this many of its own frames at each end.


class Edges(NamedTuple):
    """What replaces a clip's first frames, and those from `ending_at` on, at the mixer's rate."""

    opening: Samples
    ending: Samples
    ending_at: int


def convert_edges(read: Read, length: int, ratio: Ratio) -> Edges:
    """Raises LoadError if `read` does not have `length` frames."""
    periods = max(0, length - ratio.stretch) // ratio.period
    ending_at = periods * ratio.period_out
    ending_frames = converted_length(length, *ratio.rates) - ending_at
    ending = _convert_span(read, length, ratio.context, periods * ratio.period, length, ending_frames)
    opening_periods = min(periods, ceil_div(ratio.context, ratio.period))
    if not opening_periods:
        return Edges(ending, ending, 0)
    opening_end = opening_periods * ratio.period
    opening = _convert_span(read, length, ratio.context, 0, opening_end, opening_periods * ratio.period_out)
    return Edges(opening, ending, ending_at)


def _convert_span(read: Read, length: int, context: int, first: int, end: int, frames_out: int) -> Samples:
    """Converts the frames from `first` to `end`. What the clip lacks of the `context` on each side is predicted."""
    frames = end - first
    before = min(context, first)
    samples = read(first - before, before + frames + context)[: length - first + before]
    after = len(samples) - before - frames
    if after < 0:
        raise LoadError("the file is shorter than it was")
    samples = _extended(samples, context - after)
    samples = _extended(samples[::-1], context - before)[::-1].copy()
    return resample_span([samples], context, frames, frames_out)


def _extended(samples: Samples, count: int) -> Samples:
    """The samples and `count` more, by linear prediction. Burg's method gives a predictor that never blows up."""
    if count <= 0:
        return samples
    known = samples[-_FITTED_FRAMES:].astype(float)
    order = min(_PREDICTOR_ORDER, len(known) - 1)
    weights = np.eye(order + 1, 1).repeat(known.shape[1], axis=1)
    forward = known
    backward = known
    for index in range(1, order + 1):
        forward = forward[1:]
        backward = backward[:-1]
        reflection = -2 * (forward * backward).sum(axis=0) / ((forward**2 + backward**2).sum(axis=0) + 1e-12)
        forward, backward = forward + reflection * backward, backward + reflection * forward
        weights[: index + 1] += reflection * weights[index::-1]
    wave = np.concatenate([known, np.zeros((count, known.shape[1]))])
    for index in range(len(known), len(wave)):
        wave[index] = -(weights[:0:-1] * wave[index - order : index]).sum(axis=0)
    return np.concatenate([samples, wave[len(known) :]], dtype=np.float32)
