"""The content of a feed: a ring that the game writes to."""

import numpy as np

from ecs_audio.clips.content.base import Content, Context
from ecs_audio.clips.content.region import Bounds
from ecs_audio.clips.content.ring import KEPT_BEHIND, Ring
from ecs_audio.clips.samples import Samples, silence
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.sources import FEED, SampleSource
from ecs_audio_backends.engine.shared.storage import stitch

FEED_SECONDS = 30
_SPARE_SECONDS = 1


class FeedContent(Content):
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

    def bounds(self, options: PlayOptions) -> Bounds:
        return Bounds(self.ring.source.limit, 0, self.ring.source.lap_end)

    def first_frame(self) -> int:
        """The oldest frame that is written and not yet played."""
        return max(self.ring.read(), self.ring.source.skip_to)

    def nearest_waiting(self, frame: float) -> float:
        """Brings a virtual voice's frame among those that wait, as the feed may have run dry or dropped some."""
        return max(self.first_frame(), min(frame, self.ring.written))

    def samples(self) -> Samples:
        first = self.first_frame()
        end = self.ring.written
        source = self.ring.source
        samples = np.empty((max(0, end - first), source.channels), np.float32)
        stitch(samples.reshape(-1), source, first, end)
        return samples
