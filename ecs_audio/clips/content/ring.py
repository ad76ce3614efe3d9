"""The writing end of a source that is filled while it plays."""

import numpy as np

from ecs_audio.clips.samples import Samples, copy_bytes
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.resampling import MAX_TAPS
from ecs_audio_backends.engine.rows.sources import SampleSource

RING_SECONDS = 5.5
RING_FRAMES = 1 << 18
"""The least that a stream's ring holds."""
KEPT_BEHIND = 4096  # The resampler's taps reach back from the playhead.


class Ring:
    """A source that plays `head`, which others may share, and then what is written. It has no frames before `first`."""

    def __init__(self, controller: Controller, kind: int, frames: int, head: Samples, first: int = 0) -> None:
        self.frames = frames
        self.written = max(first, len(head))
        self._start = len(head)
        self._memory = np.empty((frames, head.shape[1]), np.float32)
        source = new(
            SampleSource, samples=head.reshape(-1), rest=self._memory.reshape(-1), channels=head.shape[1], kind=kind
        )
        source.wrap_start = len(head)
        source.wrap_end = len(head) + frames
        source.first = first
        source.read = first
        source.written = self.written
        source.limit = NEVER
        source.lap_end = NEVER
        self.source = source
        self.read = controller.reader(source, "read")
        self.end_at = controller.writer(source, "limit")
        self._publish = controller.writer(source, "written")

    @property
    def room(self) -> int:
        return self.frames - KEPT_BEHIND - max(0, self.written - self.read())

    def skip_to_voice(self) -> None:
        """Leaves out the frames that the voice has passed, as one that starts late does."""
        needed = self.read() - MAX_TAPS
        if needed > self.written:
            self.source.first = needed
            self.written = needed

    def write(self, block: Samples) -> None:
        """The block must fit in `room`."""
        at = (self.written - self._start) % self.frames
        copy_bytes(self._memory[at:], block[: self.frames - at])
        copy_bytes(self._memory, block[self.frames - at :])
        self.written += len(block)
        self._publish(self.written)
