"""A clip that plays what the game writes to it."""

import threading

import numpy as np
from numpy.typing import ArrayLike

from ecs_audio.clips.clip import Clip
from ecs_audio.clips.content.base import Content, Context
from ecs_audio.clips.content.ring import KEPT_BEHIND, Ring
from ecs_audio.clips.files import as_samples
from ecs_audio.clips.resample.packets import PacketConverter
from ecs_audio.clips.samples import Samples, silence
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.sources import FEED, SampleSource
from ecs_audio_backends.engine.shared.storage import stitch

FEED_SECONDS = 30
LIVE_SECONDS = 0.25
_SPARE_SECONDS = 1
_LEAST_DROP_SECONDS = 0.05  # Each drop is a crossfade, so a sender whose clock is a little fast should cause few.
# A device asks for blocks at its own pace, so even packets that are on time need some slack.
_SLACK_SECONDS = 0.03
_SMALL_PACKET_SECONDS = 0.1


class Fed(Content):
    """A feed's ring, which is the source of its one voice."""

    shares_sources = True

    def __init__(self, context: Context, name: str, frequency: int, channels: int, live: bool) -> None:
        super().__init__(context, name, frequency, 0)
        self.channels = channels
        self.live = live
        self.was_played = False
        frames = (FEED_SECONDS + _SPARE_SECONDS) * self.rate_out + KEPT_BEHIND
        self.ring = Ring(context.controller, FEED, frames, silence(0, min(channels, 2)))
        self.skip_to = context.controller.writer(self.ring.source, "skip_to")
        self.nbytes = self.ring.source.rest.nbytes

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        self.was_played = True
        return self.ring.source

    def extent(self, options: PlayOptions) -> tuple[int, int, int]:
        return self.ring.source.limit, 0, self.ring.source.lap_end

    def first_frame(self) -> int:
        """The oldest that waits."""
        return max(self.ring.read(), self.ring.source.skip_to)

    def nearest_waiting(self, frame: float) -> float:
        """Where a voice that has kept time with no slot really is: a feed may have run dry, or dropped frames."""
        return max(self.first_frame(), min(frame, self.ring.written))

    def samples(self) -> Samples:
        first = self.first_frame()
        end = self.ring.written
        source = self.ring.source
        samples = np.empty((max(0, end - first), source.channels), np.float32)
        stitch(samples.reshape(-1), source, first, end)
        return samples


class Feed(Clip):
    """A clip that plays what the game writes to it, such as voice chat or a synthesizer. See `Audio.open_feed`.

    It has one voice at a time, which waits in silence whenever it runs dry. Any one thread may write.
    """

    def __init__(self, fed: Fed) -> None:
        super().__init__(fed.name, lambda clip: fed)
        self._fed = fed
        self._converter = None
        if fed.frequency != fed.rate_out:
            self._converter = PacketConverter(fed.frequency, fed.rate_out, fed.ring.source.channels)
        self._closed = False
        self._lock = threading.Lock()

    @property
    def queued(self) -> float:
        """Seconds that are written and not yet played."""
        return max(0, self._fed.ring.written - self._fed.first_frame()) / self._fed.rate_out

    def write(self, samples: ArrayLike) -> None:
        """Queues samples of shape `(frames,)` or `(frames, channels)`.

        Raises `BufferError`, and takes none of them, if more than 30 s would be waiting. A live feed never does: it
        drops the oldest of more than 0.25 s.
        """
        fed = self._fed
        block = as_samples(samples)
        shape = np.shape(samples)
        if (shape[1] if len(shape) == 2 else 1) != fed.channels:
            raise ValueError(f"the feed {self.path!r} has {fed.channels} channel(s), so not the shape {shape}")
        with self._lock:
            if self._closed or self.status != "ready":
                raise ValueError(f"the feed {self.path!r} is closed")
            if not fed.live and self.queued + len(block) / fed.frequency > FEED_SECONDS:
                raise BufferError(f"the feed {self.path!r} holds {FEED_SECONDS} s, and {self.queued:.1f} s are waiting")
            if len(block):
                fed.frames += len(block)
                self._queue(block[-round(2 * LIVE_SECONDS * fed.frequency) :] if fed.live else block)

    def clear(self) -> None:
        """Drops all that waits. The voice ramps out, and goes on with what is written next."""
        with self._lock:
            self._fed.skip_to(self._fed.ring.written)

    def close(self) -> None:
        """Ends the feed: its voice ends after the last sample written."""
        with self._lock:
            ring = self._fed.ring
            if self._converter and not self._closed and self.queued:
                ring.write(self._converter.flush())
            self._closed = True
            ring.end_at(ring.written)

    def _queue(self, block: Samples) -> None:
        fed = self._fed
        ring = self._fed.ring
        if not self.queued:
            if self._converter:
                self._converter.clear()  # So that no end of the last utterance comes before this one.
            on_a_device = fed.context.mixes and fed.context.pump.threaded
            if on_a_device and fed.was_played and len(block) < _SMALL_PACKET_SECONDS * fed.frequency:
                ring.write(silence(round(_SLACK_SECONDS * fed.rate_out), block.shape[1]))
        block = self._converter.convert(block) if self._converter else block
        first = fed.first_frame()
        oldest = ring.written + len(block) - int(LIVE_SECONDS * fed.rate_out)
        if fed.live and oldest > first:
            fed.skip_to(max(oldest, first + round(_LEAST_DROP_SECONDS * fed.rate_out)))
        ring.write(block)
