"""What the voice of one track plays: its layers as one source, how it ends, and the transition for the next track."""

import copy
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.joins import is_converted
from ecs_audio.clips.content.laps import Ending, Laps, LoopLayout, slack_of
from ecs_audio.clips.content.region import Bounds
from ecs_audio.clips.music_settings import MusicSettings, check_lengths, loop_in_bars
from ecs_audio.clips.resample.timeline import converted_length
from ecs_audio.clips.samples import Samples
from ecs_audio.mixer.music.fader import Fader, Move
from ecs_audio.mixer.music.grid import BeatGrid, Boundary
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.dialect import new, table
from ecs_audio_backends.engine.rows.common import NEVER, Ramp
from ecs_audio_backends.engine.rows.sources import Layer, SampleSource, Transition
from ecs_audio_backends.engine.shared.ramps import aim

_CODA_FRAMES = 8192  # Covers what differs between a converted clip's end in a loop, alone and in a join.
_NO_SAMPLES = np.zeros(2, np.float32)


class FadeOut(NamedTuple):
    """How a track makes way for the next: after a last lap, or by a fade from a frame."""

    lap: int | None = None
    joins: bool = False
    fade_at: float = 0.0
    fade_frames: int = 0


class NextTrackStart(NamedTuple):
    """The voice that a track starts, and at which of its own frames."""

    follower: int = 0
    start_at: float = 0.0
    joins: bool = False


class Driver(Protocol):
    """Is told of what the game does to the voice by its handle."""

    def take_seek(self, frame: float) -> None: ...

    def take_change(self, options: PlayOptions, content: Content | None) -> None: ...


class _Parts(NamedTuple):
    """A source for each layer, made for one ending, and what gives each back."""

    sources: list[SampleSource]
    releases: list[Callable[[], None]]
    ending: Ending
    first: int
    are_laps: bool

    def release(self) -> None:
        while self.releases:
            self.releases.pop()()


def measure(content: Content) -> None:
    """Makes a length exact that a header only hints at. Raises LoadError."""
    if not content.exact and content.file:
        with content.file.reopen() as reader:
            content.frames = content.file.frames = reader.measure()
        content.exact = content.file.exact = True


def check_contents(piece: MusicSettings, contents: Sequence[Content], options: PlayOptions) -> None:
    """Raises ValueError if a track and its layers do not fit the piece, or LoadError."""
    if piece.bars or piece.layers:
        for content in contents:
            measure(content)
    check_lengths(piece, contents[0], dict(zip(piece.layers, contents[1:], strict=True)), options.loop_start)


class Arrangement(Content):
    """The content of one voice. `contents` has the track's and then each layer's.

    Each change makes a new source for the engine from the same parts, so that it takes effect as a whole.
    """

    def __init__(self, piece: MusicSettings, contents: list[Content], options: PlayOptions) -> None:
        track = contents[0]
        self.context = track.context
        self.rate_out = track.rate_out
        self.options = options
        self.faders = dict[str, Fader]()
        self.last_lap = None if options.loop else 0
        self.exit = FadeOut()
        self.handover = NextTrackStart()
        self.joined = False
        self.track: Callable[[], Driver | None] = lambda: None
        """A weak reference, so that the samples go with the voice and need no collection."""
        self._body: _Parts | None = None
        self._coda: _Parts | None = None
        self._source: SampleSource | None = None
        self.take_up(piece, contents, options)

    def take_up(self, piece: MusicSettings, contents: list[Content], options: PlayOptions) -> None:
        self.piece = piece
        self.contents = contents
        self.options = options
        self.faders = {name: self.faders.get(name) or Fader(0.0) for name in piece.layers}
        self._known_frames = -1

    def __getattr__(self, name: str) -> object:
        """Its length, its file and all else of a content are the track's, which may learn them late."""
        return getattr(self.contents[0], name)

    @property
    def resident(self) -> bool:  # type: ignore[override]
        return self.contents[0].resident

    def samples(self) -> Samples:
        return self.contents[0].samples()

    # Its shape

    @property
    def form(self) -> LoopLayout:
        self._follow_length()
        return self._form

    @property
    def grid(self) -> BeatGrid | None:
        self._follow_length()
        return self._grid

    def set_last_lap(self, lap: int | None) -> None:
        self.last_lap = lap
        self._known_frames = -1

    def _follow_length(self) -> None:
        track = self.contents[0]
        piece = self.piece
        rate = self.rate_out
        if track.frames == self._known_frames:
            return
        self._known_frames = track.frames
        if piece.bars:
            start, lap = loop_in_bars(piece, track, self.options.loop_start)
            length = converted_length(track.frames, track.frequency, rate)
            self._form = LoopLayout(
                round(start * rate), lap * rate, length, length > (start + lap) * rate + slack_of(track)
            )
        else:
            _, first, end = track.bounds(self._looping(True))
            self._form = LoopLayout(
                first, end - first if track.frames else 1, track.bounds(self._looping(False))[0], False
            )
        self._grid = BeatGrid(piece, self._form, self.last_lap, rate) if piece.bpm else None

    def _looping(self, loop: bool) -> PlayOptions:
        options = copy.copy(self.options)
        options.loop = loop
        return options

    @property
    def _ending(self) -> Ending:
        if self.last_lap is not None:
            return Ending(self.last_lap, True, self.exit.joins)
        return Ending() if self.exit.lap is None else Ending(self.exit.lap, self.form.rings, self.exit.joins)

    @property
    def end(self) -> float:
        """Where the music of a track that does not loop is over. A tail may ring on."""
        if self.last_lap is None:
            return math.inf
        form = self.form
        return form.end_of(self.last_lap) if form.rings else form.limit(Ending(self.last_lap, True))

    def boundary(self, on: Boundary, frame: float) -> float:
        """The first of its kind that is not before the frame, or else the end. Raises ValueError."""
        if on == "end":
            form = self.form
            return self.end if self.last_lap is not None else form.end_of(form.lap_at(math.ceil(frame) - 1))
        return min(self.end, self.require_grid(f"on={on!r}").next(on, frame))

    def require_grid(self, wanted: str) -> BeatGrid:
        if (grid := self.grid) is None:
            raise ValueError(f"{wanted} needs a bpm, and the music {self.name!r} has none")
        return grid

    def bounds(self, options: PlayOptions) -> Bounds:
        form = self.form
        ending = self._ending
        return Bounds(form.limit(ending), form.start, NEVER if ending.lap == 0 else form.end_of(0))

    # Its sources

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        if track := self.track():
            track.take_seek(start)
        return self.sources_from(start)

    def sources_from(self, start: float) -> SampleSource:
        """Makes every part anew."""
        self._release_parts()
        own = Ending() if self.last_lap is None else Ending(self.last_lap, True)
        self._body = self._make_parts(own, int(start), self._needs_laps(own))
        return self.rearranged(start, start)

    def takes_change(self, options: PlayOptions, content: Content | None) -> bool:
        if track := self.track():
            track.take_change(options, content)
        return True

    def release(self, source: SampleSource) -> None:
        if source is self._source:
            self._release_parts()

    def own_bytes(self, source: SampleSource) -> int:
        return sum(
            part.rest.nbytes if parts.are_laps else content.own_bytes(part)
            for parts in (self._body, self._coda)
            if parts and self.context.mixes
            for content, part in zip(self.contents, parts.sources, strict=False)  # An edit may add a layer.
        )

    def _release_parts(self) -> None:
        for parts in (self._body, self._coda):
            if parts:
                parts.release()
        self._body = self._coda = self._source = None

    def _needs_laps(self, ending: Ending) -> bool:
        """Otherwise each file's own loop will do, which starts at once and shares its memory."""
        track = self.contents[0]
        if self.piece.bars or ending.lap or (self.joined and is_converted(track)):
            return True
        return (
            len({(each.frequency, each.frames, each.loop_points, self._channels_of(each)) for each in self.contents})
            > 1
        )

    def _channels_of(self, content: Content) -> int:
        return 1 if not self.context.mixes else content.file.channels if content.file else content.samples().shape[1]

    def _make_parts(self, ending: Ending, first: int, are_laps: bool) -> _Parts:
        parts = _Parts([], [], ending, first, are_laps)
        pump = self.context.pump
        channels = self._body.sources[0].channels if self._body else max(map(self._channels_of, self.contents))
        for content in self.contents:
            if not are_laps:
                source = content.source(self._looping(ending.lap is None), first)
                parts.releases.append(functools.partial(content.release, source))
            elif self.context.mixes:
                job = Laps(content, self.form, ending, channels, first, self.joined)
                source = job.source
                parts.releases.append(functools.partial(pump.remove, job))
                pump.add(job)
            else:
                source = new(SampleSource, samples=_NO_SAMPLES, channels=1, wrap_end=1, written=NEVER)
                source.limit, source.lap_start, source.lap_end = self.form.limit(ending), *self.bounds(self.options)[1:]
            parts.sources.append(source)
        return parts

    def _update_coda(self, frame: float, soonest: float) -> None:
        """From where the ending that is wanted differs from the body's, a coda takes over."""
        assert self._body
        form = self.form
        ending = self._ending
        if self._coda and self._coda.first <= frame:
            self._body.release()
            self._body = self._coda
            self._coda = None
        if self._coda and self._coda.ending != ending:
            self._coda.release()
            self._coda = None
        body = self._body
        if self._coda or body.ending == ending:
            return
        parting = min(form.limit(body.ending), form.limit(ending))
        if body.ending[:2] != ending[:2]:
            parting = min(parting, *(form.end_of(each.lap) for each in (body.ending, ending) if each.lap is not None))
        is_mended = body.are_laps and body.ending.lap is None
        if parting < form.limit(ending) or not (is_mended or body.ending.joins or not self._has_edges):
            first = min(parting, max(parting - _CODA_FRAMES, math.ceil(soonest)))
            self._coda = self._make_parts(ending, first, True)

    @property
    def _has_edges(self) -> bool:
        return any(map(is_converted, self.contents)) or (self._ending.joins and bool(self.piece.bars))

    def rearranged(self, frame: float, soonest: float) -> SampleSource:
        """A source as things stand, for a voice that is at `frame`. A worker can be ready by `soonest`."""
        self._update_coda(frame, soonest)
        body = self._body
        coda = self._coda
        exit = self.exit
        handover = self.handover
        assert body
        layers = table(Layer, len(self.contents))
        for index, (layer, fader) in enumerate(zip(layers, [Fader(1.0), *self.faders.values()], strict=True)):
            layer.body = body.sources[index]
            layer.coda = (coda or body).sources[index]
            _draw(layer.gain, fader.move)
            _draw(layer.next_gain, fader.pending or Move(0.0, 0.0, NEVER, 0))
        source = new(SampleSource, samples=_NO_SAMPLES, channels=body.sources[0].channels, wrap_end=1)
        source.kind = max(part.kind for part in (*body.sources, *(coda or body).sources))
        source.limit, source.lap_start, source.lap_end = self.bounds(self.options)
        if not self.exact and self.exit.lap is None:
            source.limit = NEVER
        source.layers = layers
        source.layer_count = len(layers)
        source.coda_at = coda.first if coda else NEVER
        source.transition = Transition(*handover, exit.fade_at, exit.fade_frames)
        vars(source)["parts"] = body.sources, coda and coda.sources  # Its layers have only their addresses.
        self._source = source
        return source


def _draw(ramp: Ramp, move: Move) -> None:
    aim(ramp, move.begin, move.origin, move.target, move.frames)
