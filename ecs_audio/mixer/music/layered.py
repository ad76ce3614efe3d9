"""The source that a track's voice plays: the sum of its layers, with the track's plan written into it."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.joins import is_converted
from ecs_audio.clips.content.laps import Ending, Laps
from ecs_audio.mixer.music.arrangement import Arrangement
from ecs_audio.mixer.music.fader import Fader, Move
from ecs_audio.mixer.music.plan import TrackPlan
from ecs_audio_backends.engine.dialect import new, table
from ecs_audio_backends.engine.rows.common import NEVER, Ramp
from ecs_audio_backends.engine.rows.sources import FollowerStart, Layer, SampleSource
from ecs_audio_backends.engine.shared.ramps import aim

_CODA_FRAMES = 8192  # Covers what differs between a converted clip's end in a loop, alone and in a join.
_NO_SAMPLES = np.zeros(2, np.float32)
_NO_MOVE = Move(0.0, 0.0, NEVER, 0)


class _Parts(NamedTuple):
    """A source for each layer, made for one ending, from the frame `first` on."""

    arrangement: Arrangement
    ending: Ending
    first: int
    are_laps: bool
    """Workers lay the laps out. Otherwise each file plays its own loop."""
    sources: list[SampleSource]
    releases: list[Callable[[], None]]

    def release(self) -> None:
        while self.releases:
            self.releases.pop()()


class LayeredSources:
    """Makes the sources of one voice. Each change is a new source over the same parts, so it takes effect as a whole.

    The *body* has the parts that are playing. Where the track is to end otherwise than they do, a *coda* takes over.
    """

    def __init__(self) -> None:
        self._body: _Parts | None = None
        self._coda: _Parts | None = None
        self._newest: SampleSource | None = None

    def start(self, arrangement: Arrangement, frame: float) -> SampleSource:
        """A source from new parts, for a voice that starts or is sought."""
        self._release_parts()
        ending = arrangement.own_ending
        channels = max(map(_channels_of, arrangement.contents))
        self._body = _make_parts(arrangement, ending, int(frame), channels, _needs_laps(arrangement, ending))
        return self.rearranged(arrangement, frame, frame)

    def rearranged(self, arrangement: Arrangement, frame: float, soonest: float) -> SampleSource:
        """A source as things stand, for a voice that is at `frame`. A worker can be ready by the frame `soonest`."""
        if self._body is None or self._body.arrangement is not arrangement:  # A change was interrupted.
            return self.start(arrangement, frame)
        self._retire_coda(arrangement.ending, frame)
        if self._coda is None:
            self._coda = _make_coda(self._body, soonest)
        self._newest = _sum_of(self._body, self._coda)
        return self._newest

    def _retire_coda(self, ending: Ending, frame: float) -> None:
        """A coda that the voice has reached becomes the body, and one for another ending is dropped."""
        body = self._body
        coda = self._coda
        if body and coda and coda.first <= frame:
            self._body = coda
            self._coda = None
            body.release()
        elif coda and coda.ending != ending:
            self._coda = None
            coda.release()

    def release(self, source: SampleSource) -> None:
        if source is self._newest:
            self._release_parts()

    def _release_parts(self) -> None:
        held = self._body, self._coda
        self._body = None
        self._coda = None
        self._newest = None
        for parts in filter(None, held):
            parts.release()

    @property
    def nbytes(self) -> int:
        """The memory that the voice has to itself."""
        return sum(
            source.rest.nbytes if parts.are_laps else content.own_bytes(source)
            for parts in filter(None, (self._body, self._coda))
            for content, source in zip(parts.arrangement.contents, parts.sources, strict=True)
            if content.context.mixes
        )


def _channels_of(content: Content) -> int:
    if not content.context.mixes:
        return 1
    return content.file.channels if content.file else int(content.samples().shape[1])


def _needs_laps(arrangement: Arrangement, ending: Ending) -> bool:
    """If not, each file's own loop will do, which starts at once and shares its memory."""
    contents = arrangement.contents
    if arrangement.settings.bars or ending.lap or (arrangement.plan.joined and is_converted(contents[0])):
        return True
    return len({(each.frequency, each.frames, each.loop_points, _channels_of(each)) for each in contents}) > 1


def _make_parts(arrangement: Arrangement, ending: Ending, first: int, channels: int, are_laps: bool) -> _Parts:
    parts = _Parts(arrangement, ending, first, are_laps, sources=[], releases=[])
    for content in arrangement.contents:
        pump = content.context.pump
        if not are_laps:
            source = content.source(arrangement.options_with(loop=ending.lap is None), first)
            parts.releases.append(functools.partial(content.release, source))
        elif content.context.mixes:
            job = Laps(content, arrangement.layout, ending, channels, first, arrangement.plan.joined)
            source = job.source
            parts.releases.append(functools.partial(pump.remove, job))
            pump.add(job)
        else:
            source = new(SampleSource, samples=_NO_SAMPLES, channels=1, wrap_end=1, written=NEVER)
            _, source.lap_start, source.lap_end = arrangement.bounds
            source.limit = arrangement.layout.limit(ending)
        parts.sources.append(source)
    return parts


def _make_coda(body: _Parts, soonest: float) -> _Parts | None:
    """The parts for the ending that is wanted. None if the body will do, cut short."""
    arrangement = body.arrangement
    layout = arrangement.layout
    ending = arrangement.ending
    if ending == body.ending:
        return None
    # The first frame at which the two endings differ.
    parting = min(layout.limit(body.ending), layout.limit(ending))
    if (body.ending.lap, body.ending.plays_on) != (ending.lap, ending.plays_on):
        parting = min(parting, *(layout.end_of(each.lap) for each in (body.ending, ending) if each.lap is not None))
    if parting >= layout.limit(ending) and _can_be_cut(body, ending):
        return None
    first = min(parting, max(parting - _CODA_FRAMES, math.ceil(soonest)))
    return _make_parts(arrangement, ending, first, body.sources[0].channels, are_laps=True)


def _can_be_cut(body: _Parts, ending: Ending) -> bool:
    """Whether the body's last frames before the end already suit a join."""
    arrangement = body.arrangement
    needs_mending = any(map(is_converted, arrangement.contents)) or (ending.joins and bool(arrangement.settings.bars))
    is_mended = body.ending.joins or (body.are_laps and body.ending.lap is None)
    return is_mended or not needs_mending


def _sum_of(body: _Parts, coda: _Parts | None) -> SampleSource:
    arrangement = body.arrangement
    plan = arrangement.plan
    last = coda or body
    source = new(SampleSource, samples=_NO_SAMPLES, channels=body.sources[0].channels, wrap_end=1)
    source.kind = max(part.kind for part in (*body.sources, *last.sources))
    source.limit, source.lap_start, source.lap_end = arrangement.bounds
    ends_after_lap = plan.fade_out is not None and plan.fade_out.lap is not None
    if not (arrangement.contents[0].exact or ends_after_lap):
        source.limit = NEVER  # The engine takes it from the stream, once that knows its length.
    source.coda_at = coda.first if coda else NEVER

    layers = table(Layer, len(body.sources))
    faders = [Fader(1.0), *(plan.faders[name] for name in arrangement.settings.layers)]
    for layer, fader, body_source, coda_source in zip(layers, faders, body.sources, last.sources, strict=True):
        layer.body = body_source
        layer.coda = coda_source
        _write_move(layer.gain, fader.move)
        _write_move(layer.next_gain, fader.pending or _NO_MOVE)
    source.layers = layers
    source.layer_count = len(layers)
    vars(source)["parts"] = body.sources, last.sources  # Keeps them alive: the layers hold only their addresses.
    _write_transition(source, plan)
    return source


def _write_move(ramp: Ramp, move: Move) -> None:
    aim(ramp, move.begin, move.origin, move.target, move.frames)


def _write_transition(source: SampleSource, plan: TrackPlan) -> None:
    starts = [(handle, stinger.start_at, False) for handle, stinger in plan.stingers.items()]
    if plan.next_start:
        starts.append(plan.next_start)
    if starts:
        rows = table(FollowerStart, len(starts))
        for row, start in zip(rows, starts, strict=True):
            row.handle, row.start_at, row.joins = start
        source.follower_starts = rows
        source.follower_start_count = len(rows)
    if plan.fade_out:
        source.fade_at = plan.fade_out.fade_at
        source.fade_frames = plan.fade_out.fade_frames
