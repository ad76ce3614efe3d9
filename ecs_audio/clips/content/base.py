"""A clip's content, which is its sound, and the sources through which the engine's voices read that."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ecs_audio.clips.content.pump import Pump
from ecs_audio.clips.content.region import Bounds, Region, bounds_of, choose_region
from ecs_audio.clips.formats.clip_file import ClipFile
from ecs_audio.clips.samples import Samples
from ecs_audio.clips.seams import judge_seam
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
    """False for a backend that reads no samples, where only lengths matter."""
    stream_seconds: float
    copies_files: bool
    """Windows lets no editor replace an open file, so there a stream of a watched one reads a copy."""
    changed: deque["Content"] = field(default_factory=deque)
    """The contents whose size or file has changed, for the library's next update."""
    on_release: dict[int, Callable[[SampleSource], None]] = field(default_factory=dict)
    """What to call when a voice leaves a source, by the source's id. Most sources need nothing."""
    clicking: set[str] = field(default_factory=set)
    """The names of the clips whose loops have been warned of."""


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

    @property
    def is_partial(self) -> bool:
        """Whether it was opened in haste for a first play, and so holds less than `load` gives."""
        return False

    @abstractmethod
    def source(self, options: PlayOptions, start: float) -> SampleSource:
        """A source that has the frames from `start` on, or soon will."""

    @abstractmethod
    def samples(self) -> Samples:
        """All of it, at the mixer's rate."""

    def release(self, source: SampleSource) -> None:
        """Called when a voice leaves a source, which may be of a content that the voice had earlier."""
        if take_back := self.context.on_release.get(id(source)):
            take_back(source)

    def tidy(self) -> None:  # noqa: B027
        """Frees what no voice needs. It is called in the update after the content was noted as changed."""

    def own_bytes(self, source: SampleSource) -> int:
        """The memory that the voice on this source has to itself."""
        return 0

    def region(self, options: PlayOptions) -> Region:
        return choose_region(options, self.frequency, self.frames if self.exact else None, self.loop_points)

    def bounds(self, options: PlayOptions) -> Bounds:
        """Where a source for these options would end or loop, without making one."""
        return bounds_of(self.region(options), self.frames, self.frequency, self.rate_out)

    def check_seam(self, ending: Samples, opening: Samples, start: int, end: int) -> None:
        """Warns, once for each clip, if the loop from `start` to `end` clicks. All is at the clip's own rate."""
        if not judge_seam(ending, opening, end - start).seamless and self.name not in self.context.clicking:
            self.context.clicking.add(self.name)
            log.warning(
                "The loop of %s clicks: the wave jumps at its seam, %.3f s in. Edit the sound so that its end meets"
                " its start, or move `loop_start` or `end`. `ecs-audio info FILE --plot` draws the seam.",
                self.name,
                end / self.frequency,
            )

    def _lay_out(self, source: SampleSource, region: Region, frames: int | None) -> SampleSource:
        """Sets where a source ends or loops, as far as that is known."""
        source.limit, source.lap_start, source.lap_end = self._bounds_of(region, frames)
        return source

    def _bounds_of(self, region: Region, frames: int | None) -> Bounds:
        return bounds_of(region, frames, self.frequency, self.rate_out)

    def _silent_source(self, region: Region) -> SampleSource:
        source = new(SampleSource, samples=np.zeros(1, np.float32), channels=1, wrap_end=1, written=NEVER)
        return self._lay_out(source, region, self.frames)


class Absent(Content):
    """Only a length, for a server that has the catalogue but not the files."""

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        return self._silent_source(self.region(options))

    def samples(self) -> Samples:
        raise LoadError(f"{self.name} has no samples: its file is absent, and the catalogue gives only its duration")
