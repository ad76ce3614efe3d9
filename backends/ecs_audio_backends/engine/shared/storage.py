"""Where a source's frames lie in memory."""

from ..dialect import Floats, logic
from ..rows.sources import SampleSource


@logic
def wrap(frame: int, start: int, end: int) -> int:
    """Where an unrolled frame lies in a loop."""
    return frame if frame < end else start + (frame - start) % (end - start)


@logic
def stored_frames(source: SampleSource, frame: int, count: int) -> Floats:
    """Up to `count` interleaved frames from an unrolled one: as many as lie together in memory."""
    channels = source.channels
    shared = len(source.samples)
    last = source.wrap_end
    at = wrap(frame, source.wrap_start, last)
    start = at * channels
    end = (at + count if at + count < last else last) * channels
    if start < shared:
        return source.samples[start : end if end < shared else shared]
    return source.rest[start - shared : end - shared]
