"""Where a source's frames lie in memory."""

from ..dialect import Floats, clear, copy, logic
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


@logic
def stitch(target: Floats, source: SampleSource, first: int, edge: int) -> None:
    """Fills `target` with the frames from `first`. Those before the source's first, or from `edge` on, are silent."""
    shift = source.channels - 1  # Between frames and samples, for one channel or two.
    count = len(target) >> shift
    start = 0
    stop = count
    if first < source.first:
        start = min(count, source.first - first)
        clear(target[0 : start << shift])
    if first + count > edge:
        stop = max(start, edge - first)
        clear(target[stop << shift : count << shift])
    laps_start = max(start, source.wrap_start - first)
    first_lap_end = min(stop, laps_start + source.wrap_end - source.wrap_start)
    _copy_frames(target[start << shift : first_lap_end << shift], source, first + start)
    if first_lap_end < stop:
        _repeat(target[laps_start << shift : stop << shift], (first_lap_end - laps_start) << shift)


@logic
def _copy_frames(target: Floats, source: SampleSource, frame: int) -> None:
    shift = source.channels - 1
    frame = wrap(frame, source.wrap_start, source.wrap_end)  # Kept in the loop, to spare each piece a division.
    done = 0
    while done < len(target):
        piece = stored_frames(source, frame, (len(target) - done) >> shift)
        copy(target[done : len(target)], piece)
        size = max(1, len(piece) >> shift)
        done += size << shift
        frame = frame + size if frame + size < source.wrap_end else source.wrap_start


@logic
def _repeat(target: Floats, done: int) -> None:
    """Fills `target` with copies of its first `done` samples. Each copy doubles them."""
    while 0 < done < len(target):
        size = min(done, len(target) - done)
        copy(target[done : len(target)], target[0:size])
        done += size
