"""Gives a converted clip's source the edges that it needs where its voice joins another."""

import contextlib
import functools
import weakref

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.streams import Streamed
from ecs_audio.clips.formats.buffered import BufferedReader
from ecs_audio.clips.resample.edges import Edges, convert_edges
from ecs_audio.clips.resample.timeline import Ratio
from ecs_audio.errors import LoadError
from ecs_audio_backends.engine.rows.sources import SampleSource

_known: "weakref.WeakKeyDictionary[Content, Edges]" = weakref.WeakKeyDictionary()


def is_converted(content: Content) -> bool:
    return content.frequency != content.rate_out and content.context.mixes and isinstance(content, Resident | Streamed)


def mend_later(content: Content, source: SampleSource) -> None:
    """Has a worker give a source its edges."""
    if is_converted(content) and not source.mended:
        content.context.pump.submit(functools.partial(_mend, content, source))


def _mend(content: Content, source: SampleSource) -> None:
    edges = edges_of(content)
    if edges and edges.ending.shape[1] == source.channels:
        source.opening = edges.opening.reshape(-1)
        source.ending = edges.ending.reshape(-1)
        source.ending_at = edges.ending_at
        content.context.controller.writer(source, "mended")(1)


def edges_of(content: Content) -> Edges | None:
    """For workers. None if the clip is not converted, or its file cannot be read."""
    if content not in _known and is_converted(content) and content.frames:
        with contextlib.suppress(LoadError):
            # If another worker was quicker, the engine may be reading its edges, so those stay.
            _known.setdefault(content, _read_edges(content))
    return _known.get(content)


def _read_edges(content: Content) -> Edges:
    ratio = Ratio(content.frequency, content.rate_out)
    if isinstance(content, Resident) and (content.file is None or content.file.has_changed()):
        content.fill_now()
        return convert_edges(content.original_frames, content.frames, ratio)
    assert content.file
    reader = content.file.reopen()
    with contextlib.closing(BufferedReader(content.file.reopen, content.file.channels, reader)) as buffered:
        return convert_edges(buffered.read, content.frames if content.exact else reader.measure(), ratio)
