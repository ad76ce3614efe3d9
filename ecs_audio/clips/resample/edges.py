"""The edges of a converted clip where it joins another.

Alone, a clip is converted with silence around it, so it rings at both ends and is up to half a frame too long or short.
For a join it is converted as if its wave went on, and its ending is stretched, by under a cent, to a whole frame.
"""

import contextlib
import functools
import weakref
from math import gcd
from typing import NamedTuple

import numpy as np

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.streams import Streamed
from ecs_audio.clips.resample.buffered import BufferedReader
from ecs_audio.clips.resample.timeline import Ratio, Read, converted_length, resample
from ecs_audio.clips.samples import Samples, join, silence
from ecs_audio.errors import LoadError
from ecs_audio_backends.engine.rows.sources import SampleSource

_PREDICTOR_ORDER = 16
_FITTED_FRAMES = 192  # A clip with no file keeps this many of its own frames at each end.


class Edges(NamedTuple):
    """What replaces a clip's first frames, and those from `ending_at` on, at the mixer's rate."""

    opening: Samples
    ending: Samples
    ending_at: int


_known: "weakref.WeakKeyDictionary[Content, Edges | None]" = weakref.WeakKeyDictionary()


def is_converted(content: Content) -> bool:
    return content.frequency != content.rate_out and content.context.mixes and isinstance(content, Resident | Streamed)


def mend_later(content: Content, source: SampleSource) -> None:
    """Has a worker give a source its edges."""
    if is_converted(content) and not source.mended:
        content.context.pump.submit(functools.partial(_mend, content, source))


def _mend(content: Content, source: SampleSource) -> None:
    edges = edges_of(content)
    if edges and edges.ending.shape[1] == source.channels:
        source.opening, source.ending = edges.opening.reshape(-1), edges.ending.reshape(-1)
        source.ending_at = edges.ending_at
        content.context.controller.writer(source, "mended")(1)


def edges_of(content: Content) -> Edges | None:
    """For workers. None if the clip is not converted, or its file cannot be read."""
    if content not in _known and is_converted(content) and content.frames:
        with contextlib.suppress(LoadError):
            _known.setdefault(content, _read_edges(content))  # The engine may be reading another worker's.
    return _known.get(content)


def _read_edges(content: Content) -> Edges | None:
    ratio = Ratio(content.frequency, content.rate_out)
    if isinstance(content, Resident) and (content.file is None or content.file.has_changed()):
        content.fill_now()
        return _convert_edges(content.original_frames, content.frames, ratio)
    assert content.file
    reader = content.file.reopen()
    with contextlib.closing(BufferedReader(content.file.reopen, content.file.channels, reader)) as buffered:
        return _convert_edges(buffered.read, content.frames if content.exact else reader.measure(), ratio)


def _convert_edges(read: Read, length: int, ratio: Ratio) -> Edges | None:
    def convert(first: int, end: int, frames_out: int) -> Samples:
        frames = end - first
        context = ratio.context
        before = min(context, first)
        samples = read(first - before, before + frames + context)[: length - first + before]
        if len(samples) < before + frames:
            raise LoadError("the file is shorter than it was")
        after = len(samples) - before - frames
        samples = _extended(_extended(samples, context - after)[::-1], context - before)[::-1].copy()
        # The piece begins on a whole output frame only after a whole number of its own ratio's periods.
        padding = -context % (frames // gcd(frames, frames_out))
        skipped = (padding + context) * frames_out // frames
        padded = join([silence(padding, samples.shape[1]), samples], samples.shape[1])
        return resample(padded, frames, frames_out)[skipped : skipped + frames_out]

    periods = max(0, length - ratio.stretch) // ratio.period
    ending_at = periods * ratio.period_out
    ending = convert(periods * ratio.period, length, converted_length(length, *ratio.rates) - ending_at)
    opening = min(periods, -(-ratio.context // ratio.period))
    if not opening:
        return Edges(ending, ending, 0)
    return Edges(convert(0, opening * ratio.period, opening * ratio.period_out), ending, ending_at)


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
