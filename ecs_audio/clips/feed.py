"""A clip that plays what the game writes to it."""

import threading

import numpy as np
from numpy.typing import ArrayLike

from ecs_audio.clips.clip import Clip
from ecs_audio.clips.content.feed import FEED_SECONDS, FeedContent
from ecs_audio.clips.resample.packets import PacketConverter
from ecs_audio.clips.samples import Samples, as_samples, silence

LIVE_SECONDS = 0.25
_LEAST_DROP_SECONDS = 0.05  # Each drop is a crossfade, so a sender whose clock is a little fast should cause few.
# A device asks for blocks at its own pace, so even packets that are on time need some slack.
_SLACK_SECONDS = 0.03
_SMALL_PACKET_SECONDS = 0.1


class Feed(Clip):
    """A clip that plays what the game writes to it, such as voice chat or a synthesizer. See `Audio.open_feed`.

    It has one voice at a time, which waits in silence whenever it runs dry. Any one thread may write.
    """

    def __init__(self, content: FeedContent) -> None:
        super().__init__(content.name, lambda name: content)
        self._content = content
        self._converter = None
        if content.frequency != content.rate_out:
            self._converter = PacketConverter(content.frequency, content.rate_out, content.ring.source.channels)
        self._closed = False
        self._lock = threading.RLock()  # A finalizer may close the feed in the middle of a write.

    @property
    def queued(self) -> float:
        """Seconds that are written and not yet played."""
        return max(0, self._content.ring.written - self._content.first_frame()) / self._content.rate_out

    def write(self, samples: ArrayLike) -> None:
        """Queues samples of shape `(frames,)` or `(frames, channels)`.

        Raises `BufferError`, and takes none of them, if more than 30 s would be waiting. A live feed never does: it
        drops the oldest of more than 0.25 s.
        """
        content = self._content
        block = as_samples(samples)
        shape = np.shape(samples)
        if (shape[1] if len(shape) == 2 else 1) != content.channels:
            raise ValueError(f"the feed {self.path!r} has {content.channels} channel(s), so not the shape {shape}")
        with self._lock:
            if self._closed or self.status != "ready":
                raise ValueError(f"the feed {self.path!r} is closed")
            if not content.live and self.queued + len(block) / content.frequency > FEED_SECONDS:
                raise BufferError(f"the feed {self.path!r} holds {FEED_SECONDS} s, and {self.queued:.1f} s are waiting")
            if len(block):
                content.frames += len(block)
                self._queue(block[-round(2 * LIVE_SECONDS * content.frequency) :] if content.live else block)

    def clear(self) -> None:
        """Drops all that waits. The voice ramps out, and goes on with what is written next."""
        with self._lock:
            self._content.skip_to(self._content.ring.written)

    def close(self) -> None:
        """Ends the feed: its voice ends after the last sample written."""
        with self._lock:
            ring = self._content.ring
            if self._converter and not self._closed and self.queued:
                ring.write(self._converter.flush())
            self._closed = True
            ring.end_at(ring.written)

    def _queue(self, block: Samples) -> None:
        content = self._content
        if not self.queued:
            self._restart(block)
        if self._converter:
            block = self._converter.convert(block)
        if content.live:
            self._drop_oldest(len(block))
        content.ring.write(block)

    def _restart(self, block: Samples) -> None:
        """Prepares a feed that has run dry for its next block."""
        content = self._content
        if self._converter:
            self._converter.clear()  # So that no end of the last utterance comes before this one.
        on_a_device = content.context.mixes and content.context.pump.threaded
        if on_a_device and content.was_played and len(block) < _SMALL_PACKET_SECONDS * content.frequency:
            content.ring.write(silence(round(_SLACK_SECONDS * content.rate_out), block.shape[1]))

    def _drop_oldest(self, new_frames: int) -> None:
        """Keeps a live feed within its delay, once `new_frames` more are written."""
        content = self._content
        first = content.first_frame()
        oldest_kept = content.ring.written + new_frames - int(LIVE_SECONDS * content.rate_out)
        if oldest_kept > first:
            content.skip_to(max(oldest_kept, first + round(_LEAST_DROP_SECONDS * content.rate_out)))
