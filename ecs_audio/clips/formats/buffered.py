"""Random access to a file's frames, for reads that mostly overlap and move forward."""

from collections.abc import Callable

from ecs_audio.clips.formats.reader import Reader
from ecs_audio.clips.samples import Samples, join, silence

# A read this near to the last one is no jump: what lies behind is kept, and a gap ahead is read through.
_NEAR_FRAMES = 1 << 14


class BufferedReader:
    """Keeps the frames that were read last, since seeking is slow. It opens the file when it first needs to."""

    def __init__(self, open: Callable[[], Reader], channels: int, reader: Reader | None = None) -> None:
        self._open = open
        self._channels = channels
        self._reader = reader
        self._length: int | None = None
        self._forget(0)

    def _forget(self, frame: int) -> None:
        self._recent = silence(0, self._channels)
        self._recent_first = frame

    def read(self, first: int, count: int) -> Samples:
        """`count` frames from `first`, or fewer at the file's end. The result must not be changed."""
        end = first + count if self._length is None else min(first + count, self._length)
        if first >= end:
            return self._recent[:0]
        if not self._recent_first <= first <= self._recent_first + len(self._recent) + _NEAR_FRAMES:
            self._forget(first)
        if end > self._recent_first + len(self._recent):
            self._read_file(first, end)
        return self._recent[first - self._recent_first : end - self._recent_first]

    def _read_file(self, first: int, end: int) -> None:
        recent_end = self._recent_first + len(self._recent)
        self._reader = self._reader or self._open()
        self._reader.seek(recent_end)
        fresh = self._reader.read(end - recent_end)
        # An empty read after a jump shows only that the end lies somewhere before it.
        if len(fresh) < end - recent_end and (len(fresh) or len(self._recent) or not recent_end):
            self._length = recent_end + len(fresh)
        dropped = max(0, min(first - _NEAR_FRAMES, recent_end) - self._recent_first)
        self._recent = join([self._recent[dropped:], fresh], self._channels)
        self._recent_first += dropped

    def close(self) -> None:
        """Closes the file. A later read opens it again."""
        reader = self._reader
        self._reader = None
        self._forget(0)
        if reader:
            reader.close()
