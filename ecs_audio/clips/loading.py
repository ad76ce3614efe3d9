"""From a file to content: resident or streamed, whole or only begun, now or in the background."""

import contextlib
import importlib
from collections.abc import Iterable
from typing import Literal, TypeAlias

from ecs_audio.clips.content.base import START_SECONDS, Content, Context
from ecs_audio.clips.content.decoding import Decoding
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.streams import Streamed
from ecs_audio.clips.formats import libsndfile
from ecs_audio.clips.formats.clip_file import ClipFile, open_file
from ecs_audio.clips.formats.reader import MAX_FRAMES, Reader
from ecs_audio.clips.origins import Origin
from ecs_audio.clips.resample.timeline import PIECE_FRAMES, converted
from ecs_audio.errors import LoadError

Pace: TypeAlias = Literal["start", "whole", "background"]
"""Only what a voice needs to start; all, as quickly as can be; or all, in pieces that never hold the GIL for long."""

_BRIEF_SECONDS = 2 * START_SECONDS  # A file up to this long is always decoded in one go.
_COUNTED_SECONDS = 10.0  # A file whose header has no length is counted up to here, and estimated beyond.
_PYAV_SUFFIXES = (".m4a", ".mp4", ".aac", ".webm", ".wma")  # The usual ones. PyAV is too large to import for none.
_MAX_OPEN_FILES = 32  # In a greater burst of first plays, each worker opens its file again.


def read_content(context: Context, origin: Origin, name: str, stream: bool | None, pace: Pace) -> Content:
    """Raises LoadError."""
    file, reader = open_file(origin, name)
    try:
        content = _read_opened(context, file, reader, stream, pace)
    except BaseException:
        reader.close()
        raise
    if isinstance(content, Resident):
        content.fill_later()  # Only now, so that an interruption never closes a reader that a worker is using.
    return content


def import_ahead(known_files: Iterable[str]) -> None:
    """These are left out of a mixer's start, and should not fall on the frame of its first file or draw either."""
    libsndfile.bindings()
    importlib.import_module("tinytag")
    importlib.import_module("numpy.random")
    if any(name.lower().endswith(_PYAV_SUFFIXES) for name in known_files):
        with contextlib.suppress(ImportError):  # Loading such a file says how to install it.
            importlib.import_module("av")


def _read_opened(context: Context, file: ClipFile, reader: Reader, stream: bool | None, pace: Pace) -> Content:
    """The reader is closed, or handed to the content."""
    rate_out = context.controller.format.frequency
    most_frames = converted(MAX_FRAMES, rate_out, min(file.frequency, rate_out))
    if stream is None:
        streams_from = int(min(most_frames, context.stream_seconds * file.frequency))
    else:
        streams_from = 0 if stream else most_frames
    if not file.exact:
        _count_frames(context, file, reader, pace, streams_from if stream is not False else None)
    is_short = file.exact and file.frames < streams_from
    # A resident clip needs its length before it can start, so a first play streams a file that does not state one.
    is_unknown_at_start = pace == "start" and not file.exact
    if not is_short and (stream is not False or is_unknown_at_start):
        return Streamed(context, file, reader, hurried=pace == "start", may_share=not stream)
    if pace == "whole" or not is_short or file.frames <= _BRIEF_SECONDS * file.frequency:
        with reader:
            return Resident.whole(context, file.name, reader.read_all(most_frames), file.frequency, file)
    return _start_resident(context, Decoding(file, context.controller, reader=reader), pace)


def _count_frames(context: Context, file: ClipFile, reader: Reader, pace: Pace, streams_from: int | None) -> None:
    """Finds the length of a file whose header has none, where that is worth the time."""
    brief_frames = _BRIEF_SECONDS * file.frequency
    if not context.mixes:
        reader.measure()
    elif pace == "start" and file.frames <= brief_frames:
        reader.count_frames(PIECE_FRAMES, brief_frames)
    elif pace != "start" and streams_from is not None:
        reader.count_frames(PIECE_FRAMES, max(streams_from, _COUNTED_SECONDS * file.frequency))
    file.frames = reader.frames
    file.exact = reader.exact


def _start_resident(context: Context, decoding: Decoding, pace: Pace) -> Resident:
    content = Resident.started(context, decoding)
    if pace == "background" or not content.filled:
        content.fill_now()
        if not content.frames:
            raise LoadError(f"cannot load {content.name}: it holds no audio (0 frames)")
    elif context.pump.jobs > _MAX_OPEN_FILES:
        decoding.close()
    return content
