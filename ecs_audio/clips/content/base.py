"""What a clip holds, and the sources that voices play it from."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ecs_audio.clips.clip_file import ClipFile
from ecs_audio.clips.content.clicks import seam_step
from ecs_audio.clips.content.pump import Pump
from ecs_audio.clips.content.region import Region, choose_region
from ecs_audio.clips.resample.timeline import converted, converted_length
from ecs_audio.clips.samples import Samples
from ecs_audio.errors import LoadError
from ecs_audio.options import PlayOptions
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.sources import SampleSource

log = logging.getLogger("ecs_audio")

LEAD_SECONDS = 0.25
"""A voice with less than this to play waits for its worker before it starts, rather than run dry."""
START_SECONDS = 0.5
"""What is decoded on the game's thread for a first play. A worker has that long to follow it up."""


@dataclass
class Context:
    """What all the contents of one mixer share."""

    controller: Controller
    pump: Pump
    mixes: bool
    """Without it no sample is ever read, and only lengths matter."""
    stream_seconds: float
    copies_files: bool
    """Windows lets no editor replace an open file, so there a stream of a watched one reads a copy."""
    changed: deque["Content"] = field(default_factory=deque)
    """Those whose size or file has changed, for the library's next update."""
    on_release: dict[int, Callable[[SampleSource], None]] = field(default_factory=dict)
    """By the id of a source that costs something while a voice has it: what takes it back."""
    clicking: set[str] = field(default_factory=set)
    """The clips whose loops have been warned of."""


class Content(ABC):
    """The sound of a clip. A voice keeps its content, though the clip is reloaded or released."""

    resident = False
    shares_sources = False
    """One source serves any voice from any place. Otherwise each start and each seek needs its own."""

    def __init__(self, context: Context, name: str, frequency: int, frames: int, file: ClipFile | None = None) -> None:
        self.context = context
        self.name = name
        self.file = file
        self.frequency = frequency
        self.rate_out = context.controller.format.frequency
        self.frames = frames
        self.exact = file.exact if file else True
        self.loop_points = file.loop_points if file else None
        self.nbytes = 0
        self.stale = False
        """It no longer matches its file, so later voices should read that again."""
        self._last_extent: tuple[object, tuple[int, int, int]] = None, (0, 0, 0)

    @abstractmethod
    def source(self, options: PlayOptions, start: float) -> SampleSource:
        """A source that has the frames from `start` on, or soon will."""

    @abstractmethod
    def samples(self) -> Samples:
        """All of it, at the mixer's rate."""

    def release(self, source: SampleSource) -> None:
        """The voice that asked for this source, of this content or of one that it had before, has left it."""
        if take_back := self.context.on_release.get(id(source)):
            take_back(source)

    def takes_change(self, options: PlayOptions, content: "Content | None") -> bool:
        """Whether it has itself brought its one voice onto new loop options or other content."""
        return False

    def tidy(self) -> None:  # noqa: B027
        """Frees what no voice needs. It is called in the update after the content was noted as changed."""

    def own_bytes(self, source: SampleSource) -> int:
        """The memory that the voice on this source has to itself."""
        return 0

    def region(self, options: PlayOptions) -> Region:
        return choose_region(options, self.frequency, self.frames if self.exact else None, self.loop_points)

    def extent(self, options: PlayOptions) -> tuple[int, int, int]:
        """The `limit`, `lap_start` and `lap_end` of a source for these options, without making one."""
        asked = options.loop, options.start, options.end, options.loop_start, self.frames, self.exact
        if asked != self._last_extent[0]:
            self._last_extent = asked, self._extent(self.region(options), self.frames)
        return self._last_extent[1]

    def check_seam(self, source: SampleSource) -> None:
        """Warns, once for each clip, of a loop that clicks. The source must hold the frames around its first seam."""
        if self.name not in self.context.clicking and (step := seam_step(source, self.rate_out / self.frequency)):
            self.context.clicking.add(self.name)
            log.warning(
                "The loop of %s clicks: at its seam, %.3f s in, the wave jumps by %.2f. Edit the sound so that its end"
                " meets its start, or move `loop_start` or `end`. `ecs-audio info FILE --plot` draws the seam.",
                self.name, source.lap_end / self.rate_out, step,
            )  # fmt: skip

    def _lay_out(self, source: SampleSource, region: Region, frames: int | None) -> SampleSource:
        """Sets where a source ends or loops, as far as that is known."""
        source.limit, source.lap_start, source.lap_end = self._extent(region, frames)
        return source

    def _extent(self, region: Region, frames: int | None) -> tuple[int, int, int]:
        rates = (self.frequency, self.rate_out)
        start = region.loop_start
        end = region.end if frames is None else frames if region.end is None else min(region.end, frames)
        if start is None or frames == 0:
            return NEVER if end is None else converted_length(end, *rates), 0, NEVER
        if end is None:
            return NEVER, converted(start, *rates), NEVER
        start = start if start < end else 0
        lap_start = converted(start, *rates)
        return NEVER, lap_start, lap_start + max(1, converted(end - start, *rates))

    def _silent_source(self, region: Region) -> SampleSource:
        source = new(SampleSource, samples=np.zeros(1, np.float32), channels=1, wrap_end=1, written=NEVER)
        return self._lay_out(source, region, self.frames)


class Absent(Content):
    """Only a length, for a server that has the catalogue but not the files."""

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        return self._silent_source(self.region(options))

    def samples(self) -> Samples:
        raise LoadError(f"{self.name} has no samples: its file is absent, and the catalogue gives only its duration")
