"""Decoding a file a block at a time while it plays, though it may go away or change meanwhile."""

import logging
from collections.abc import Callable

import numpy as np

from ecs_audio.clips.formats.buffered import BufferedReader
from ecs_audio.clips.formats.clip_file import ClipFile, open_file
from ecs_audio.clips.formats.reader import Reader
from ecs_audio.clips.resample.timeline import PIECE_FRAMES, Loop, Ratio, Timeline
from ecs_audio.clips.samples import Samples, silence
from ecs_audio_backends.controller import Controller

log = logging.getLogger("ecs_audio")

RETRY_SECONDS = 0.25
PATIENCE_SECONDS = 5.0
"""How long a sound that does not loop waits for its file."""
JOIN_FRAMES = 256
_SAME_SAMPLE = 1e-4


class Decoding:
    """A file's timeline, in order. After an error it tries again, in step, with the file that is there then."""

    def __init__(
        self,
        file: ClipFile,
        controller: Controller,
        loop_of: Callable[[ClipFile], Loop | None] = lambda file: None,
        reader: Reader | None = None,
    ) -> None:
        self.file = file
        self._channels = file.channels
        self._loop_of = loop_of
        self._clock = controller.clock
        self._rate = controller.format.frequency
        self.position = 0
        self.replaced = False
        """The blocks now come from a file that sounds different."""
        self.observer: Callable[[int, Samples], None] | None = None
        """Called with the first frame and the samples of each read from the file."""
        self._last = silence(0, file.channels)
        self._failed_at: int | None = None
        self._retry_at = 0
        self._buffer: BufferedReader | None = None
        self._timeline: Timeline | None = None
        if reader is not None:
            self._begin(reader)

    @property
    def length(self) -> int | None:
        """The file's frame at which the first pass ends, once that is known."""
        return self._timeline.length if self._timeline else None

    @property
    def end(self) -> int | None:
        """The frame of the mix at which the first pass ends, once that is known."""
        return self._timeline.end if self._timeline else None

    @property
    def is_due(self) -> bool:
        """False during the pause after an error."""
        return self._failed_at is None or self._clock() >= self._retry_at

    @property
    def is_overdue(self) -> bool:
        """Whether reads have been failing for longer than a one-shot waits."""
        return self._failed_at is not None and self._clock() >= self._failed_at + PATIENCE_SECONDS * self._rate

    def move_to(self, position: int, before: Samples | None = None) -> None:
        """`before` holds the frames that were played up to there, if any."""
        self.position = position
        self._last = self._last[:0] if before is None else before[-JOIN_FRAMES:]

    def read(self, most: int = PIECE_FRAMES) -> Samples:
        """The next block, which is empty at a one-shot's end. Raises LoadError, or whatever a decoder meets."""
        step = None if self._timeline else self._reopen()
        assert self._timeline
        block = self._fit_channels(self._timeline.block(self.position, most))
        if self.file.was_overwritten():
            raise self.file.changed_error()
        if step is not None:
            block = block.copy()
            block[:JOIN_FRAMES] += decay(step)[: len(block)]
        self._failed_at = None
        if len(block):
            self.move_to(self.position + len(block), block[-JOIN_FRAMES:].copy())
        return block

    def try_read(self, most: int = PIECE_FRAMES) -> Samples | None:
        """Like `read`, but it gives None after an error. Only the first of a series of errors is logged."""
        try:
            return self.read(most)
        except Exception as error:  # Whatever a decoder meets, it holds up this sound alone.
            self.close()
            self._retry_at = self._clock() + round(RETRY_SECONDS * self._rate)
            if self._failed_at is None:
                self._failed_at = self._clock()
                log.warning("The sound %s waits for its file: %s", self.file.name, error)
            return None

    def close(self) -> None:
        """Closes the file. A later read opens it again."""
        buffer = self._buffer
        self._buffer = None
        self._timeline = None
        if buffer:
            buffer.close()

    def _begin(self, reader: Reader) -> Timeline:
        file = self.file
        self._buffer = BufferedReader(file.reopen, file.channels, reader)
        ratio = Ratio(file.frequency, self._rate)
        length = file.frames if file.exact else None
        self._timeline = Timeline(self.read_original, ratio, file.channels, self._loop_of(file), length)
        return self._timeline

    def _reopen(self) -> Samples | None:
        """Returns the step from the new samples to the old, if the file now sounds different."""
        old = self.file
        if not old.has_changed():
            self._begin(old.reopen())
            return None
        self.file, reader = open_file(old.origin, old.name)
        last = self._last
        again = self._fit_channels(self._begin(reader).frames(self.position - len(last), len(last)))
        same_size = (old.frequency, old.frames, len(last)) == (self.file.frequency, self.file.frames, len(again))
        if same_size and np.abs(last - again).max(initial=0) < _SAME_SAMPLE:
            return None
        self.replaced = True
        return last[-1] - again[-1] if len(again) else None

    def read_original(self, first: int, count: int) -> Samples:
        """Frames at the file's own rate. It is quick near the last block, and only allowed while the file is open."""
        assert self._buffer
        samples = self._buffer.read(first, count)
        file = self.file
        # A disk that is taken away reads as a file that ends.
        if len(samples) < count and first + len(samples) < file.frames and file.has_changed():
            raise file.changed_error()
        if self.observer:
            self.observer(first, samples)
        return samples

    def _fit_channels(self, block: Samples) -> Samples:
        if block.shape[1] == self._channels:
            return block
        return np.repeat(block.mean(axis=1, keepdims=True), self._channels, axis=1)


def decay(frame: Samples) -> Samples:
    """A line from this frame down to silence."""
    return np.linspace(1, 0, JOIN_FRAMES + 1, dtype=np.float32)[1:, None] * frame
