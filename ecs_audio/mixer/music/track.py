"""One request for music, from when it is made until its voice has gone."""

import copy
import logging
import math
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.music_settings import MusicSettings
from ecs_audio.errors import LoadError
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.music.arrangement import Arrangement, FadeOut, NextTrackStart, check_contents, measure
from ecs_audio.mixer.music.fader import Fader
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.playhead import Playhead
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import PlayOptions
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.voices import CROSSFADE, REARRANGE, Transport

log = logging.getLogger("ecs_audio")


class Change(NamedTuple):
    """When and how a track takes over from the one before."""

    on: Boundary | None = None
    fade: float = 0.0
    in_step: bool = False
    queued: bool = False


class MixerParts(NamedTuple):
    """The parts of a mixer that music plays through."""

    controller: Controller
    pool: Pool
    voices: Voices
    admission: Admission
    scope: Scope
    notice: int
    """The frames by which a request must come before its boundary, for the device and the workers to be in time."""


class Track:
    """It has no voice while it waits for a device, or far back in the queue. A feed has no arrangement."""

    def __init__(
        self,
        rack: MixerParts,
        given: Mapping[str, Any],
        request: Request,
        piece: MusicSettings,
        variation: Variation,
        change: Change,
    ) -> None:
        self._rack = rack
        self.given = given
        self.request = request
        self.piece = piece
        self.variation = variation
        self.change = change
        self.faders = {name: Fader(0.0) for name in piece.layers}
        self.loaded: tuple[Entry, Content] | None = None
        self.arrangement: Arrangement | None = None
        self.voice: Voice | None = None
        self.playhead = Playhead(rack.controller, rack.pool)
        self.paused = False
        """For when it gets a voice."""
        self.resume: Start | None = None
        self.last_lap = None if request.options.loop else 0
        self.exit = FadeOut()
        """For its arrangement. With `resume`, they are what a snapshot puts back."""
        self.before_jump: Callable[[], None] = lambda: None

        self.mark: float | None = None
        """The frame of the track before on which this one takes over."""
        self.anchor = 0.0
        """The frame of its own that lands there."""
        self.start_at = 0.0
        """The frame of the track before on which its voice starts."""
        self.has_begun = False
        self.is_due = False
        """It counts as the playing track, though the engine may be just short of its mark."""
        self.needs_replanning = False
        """It was sought, or its loop changed, so what follows it must find its boundary again."""
        self.next_beat = 0
        self._former_source: object = None

    @property
    def name(self) -> str:
        return self.request.name

    @property
    def is_over(self) -> bool:
        """Whether its voice has ended, or been stopped."""
        voice = self.voice
        voices = self._rack.voices
        return voice is not None and (voice.handle not in voices.live or voices.is_stopping(voice))

    @property
    def handle(self) -> int:
        return self.voice.handle if self.voice and self.voice.handle in self._rack.voices.live else 0

    @property
    def speed(self) -> float:
        """Its frames for each of the mix, once any fade of the pitch is over."""
        if not self.handle:
            return self.playhead.speed
        row = self._rack.pool.inspect(self.handle)
        return row.transport.pitch.target * row.transport.group_pitch.target * row.rate

    @property
    def soonest(self) -> float:
        """The first of its frames at which something can still be made to happen."""
        rack = self._rack
        voice = self.voice
        is_under_way = (self.has_begun or self.is_due) and voice and voice.sought_commit <= rack.controller.sent
        return self.playhead.frame + (rack.notice * self.speed if rack.notice and is_under_way else 0.0)

    @property
    def fade_in(self) -> float:
        """For when it takes over on a boundary."""
        return self.request.options.fade_in or (self.change.fade if self.change.in_step else 0.0)

    def load(self, clip: object = None) -> bool:
        """False, with the refusal noted, if a file or the device is missing. Raises ValueError for a misfit."""
        if self.loaded is None:
            loaded = self._rack.admission.fetch(self.request, self.variation, clip)
            contents = loaded and self._contents(self.piece, loaded[1], self.request.options)
            if loaded and contents:
                self.loaded = loaded
                if type(loaded[1]) is not FeedContent:
                    self.arrangement = Arrangement(self.piece, contents, self.request.options)
                    self.arrangement.faders = self.faders
                    self.arrangement.exit = self.exit
                    self.arrangement.set_last_lap(self.last_lap)
        return self.loaded is not None

    def _contents(self, piece: MusicSettings, track: Content, options: PlayOptions) -> list[Content] | None:
        admission = self._rack.admission
        contents = [track]
        for path in piece.layers.values():
            if (loaded := admission.fetch(self.request, Variation(path))) is None:
                return None
            contents.append(loaded[1])
        try:
            if (piece.bpm or piece.layers) and any(type(content) is FeedContent for content in contents):
                raise ValueError("a feed can have neither a bpm nor layers, nor be one")
            check_contents(piece, contents, options)
        except LoadError as error:
            log.warning("%s", error)
            return None
        except ValueError as error:
            raise ValueError(f"the music {self.name!r}: {error}") from None
        return contents

    def start(self, start: Start, priority: float) -> bool:
        """Gives a loaded track a new voice, unless that is refused."""
        assert self.loaded
        rack = self._rack
        arrangement = self.arrangement
        options = copy.copy(self.request.options)
        options.priority = priority
        request = msgspec.structs.replace(self.request, options=options)
        loaded = self.loaded
        if arrangement:
            arrangement.track = weakref.ref(self)
            loaded = loaded[0], arrangement
        voice = self.voice = rack.admission.start(rack.scope, request, self.variation, loaded, start)
        if voice is None:
            return False
        rack.admission.usage_warnings.started(voice.handle)
        voice.request = self.request
        self.resume = None
        self.needs_replanning = False
        self.playhead.follow(voice)
        if self.paused:
            rack.voices.set_paused(voice, True)
        return True

    def part_with_voice(self) -> "Track":
        """Returns a track that takes its voice away, so that it can be started again."""
        former = copy.copy(self)
        self.voice, self.has_begun, self.playhead = None, False, Playhead(self._rack.controller, self._rack.pool)
        if old := former.arrangement:
            old.track = weakref.ref(former)
            self.faders = {name: Fader(fader.target) for name, fader in self.faders.items()}
            self.arrangement = Arrangement(self.piece, old.contents, old.options)
            self.arrangement.faders = self.faders
            self.arrangement.joined = old.joined
            self.arrangement.set_last_lap(None if old.last_lap is None else 0)
        return former

    def follow(self, leader: Voice | None) -> None:
        voice = self.voice
        assert voice
        if voice.leader and voice.leader.followers:
            voice.leader.followers.pop(voice.handle, None)
        self._rack.voices.follow(voice, leader, NEVER)

    def note_start(self) -> None:
        """For when the engine has started its voice."""
        self.has_begun = True
        if self.handle and (slot := self.playhead.slot):
            self.follow(None)
            self._copy_ramps(slot.transport)

    def note_fade(self) -> None:
        """Looks whether the engine has begun the fade of its exit. From then on it counts as stopped."""
        voice = self.voice
        arrangement = self.arrangement
        if voice and arrangement and arrangement.exit.fade_frames and self.handle:
            slot = self.playhead.slot
            if slot and slot.faded and slot.transport.ends_at < NEVER:
                own = self._copy_ramps(slot.transport)
                own.envelope = slot.transport.envelope
                own.ends_at = slot.transport.ends_at
                arrangement.exit = FadeOut()
                voice.stopped = True

    def _copy_ramps(self, engines: Transport) -> Transport:
        """Corrects the pool's copy of the transport, which knows nothing of transitions, and returns it."""
        own = self._rack.pool.unsent_row(self.handle).transport
        own.running = engines.running
        own.begun = 1
        own.halted_at = engines.halted_at
        for name in ("gain", "envelope", "pitch", "low_pass"):
            if getattr(own, name).target == getattr(engines, name).target:  # Else a change is on its way.
                setattr(own, name, getattr(engines, name))
        return own

    def set_priority(self, priority: float) -> None:
        if self.voice and self.handle:
            self._rack.voices.change(self.voice, {"priority": priority})

    def measure(self) -> None:
        """For when its end has to be known."""
        if self.arrangement:
            try:
                measure(self.arrangement.contents[0])
            except LoadError as error:
                log.warning("%s", error)

    def rearrange(self, crossfades: bool = False) -> None:
        """Sends what has changed in its arrangement."""
        voice = self.voice
        arrangement = self.arrangement
        rack = self._rack
        frame = self.playhead.frame
        if not (voice and arrangement and self.handle):
            return
        if voice.is_virtual:
            rack.voices.playheads.set_limit(voice)
            return
        if crossfades:  # The engine stays on the old source until the new one is ready.
            self._former_source, source = (self._former_source, voice.sources), arrangement.sources_from(frame)
        else:
            source = arrangement.rearranged(frame, self.soonest)
        rack.controller.retire(voice.sources)
        voice.sources = (source,)
        vars(source)["former"] = self._former_source
        rack.pool.set_source(voice.handle, source)
        rack.pool.swap_source(voice.handle, CROSSFADE if crossfades else REARRANGE)

    def call_off_exit(self) -> None:
        arrangement = self.arrangement
        if arrangement and (arrangement.exit, arrangement.handover) != (FadeOut(), NextTrackStart()):
            arrangement.exit, arrangement.handover = FadeOut(), NextTrackStart()
            self.rearrange()

    def fader(self, name: str) -> Fader:
        if not isinstance(name, str) or name not in self.faders:
            known = ", ".join(map(repr, self.faders)) or "none"
            raise ValueError(f"the music {self.name!r} has no layer {name!r:.80}: it has {known}")
        return self.faders[name]

    def set_layer(self, name: str, gain: float, fade: float, on: Boundary | None) -> bool:
        """Returns whether anything changed."""
        fader = self.faders[name]
        arrangement = self.arrangement
        ramp = self._rack.controller.engine.ramp
        frame = self.playhead.frame
        fader.reach(self.soonest if self.playhead.has_moved else frame - 1)
        if on is not None and on != "end" and arrangement:
            arrangement.require_grid(f"on={on!r}")
        if gain == fader.target and (on is not None or fader.pending is None):
            return False
        speed = self.speed
        frames = round(max(ramp, self._rack.voices.frames(fade)) * speed)
        if fader.pending and gain == fader.move.target:
            fader.pending = None
        elif not (arrangement and self.voice):
            self.faders[name] = Fader(gain)
        elif on is None:
            fader.move_now(int(frame), gain, frames if fade or self.playhead.has_moved else 0)
        else:
            fader.move_on(on, round(arrangement.boundary(on, self.soonest + self.playhead.has_moved / 2)), gain, frames)
        self.rearrange()
        return True

    def take_seek(self, frame: float) -> None:
        """The voice is about to get a new source, from this frame."""
        arrangement = self.arrangement
        assert arrangement
        if self.voice:
            self.before_jump()
            if not self.playhead.is_returning():
                self._move_faders(frame)
                if arrangement.last_lap:
                    arrangement.set_last_lap(arrangement.form.lap_at(frame))
                self.needs_replanning = True
                if not self.has_begun:
                    self.anchor = max(frame, self.piece.first_beat * self._rack.voices.frequency)
        self.playhead.jump(frame)
        if grid := arrangement.grid:
            self.next_beat = grid.beats.count_before(frame - 0.5)

    def _move_faders(self, frame: float) -> None:
        assert self.arrangement
        for fader in self.faders.values():
            fader.reach(self.playhead.frame)
            fader.shift(round(frame - self.playhead.frame))
            if fader.pending:
                begin = round(self.arrangement.boundary(fader.on, frame + 1))
                fader.move_on(fader.on, begin, fader.pending.target, fader.pending.frames)

    def take_change(self, options: PlayOptions, content: Content | None) -> None:
        """For `set_loop`, and for an edit of its file or its catalogue entry."""
        arrangement = self.arrangement
        assert arrangement
        self.before_jump()
        if options.loop != (arrangement.last_lap is None):
            self.measure()
            lap = arrangement.form.lap_at(math.floor(self.soonest if self.playhead.has_moved else 0))
            if not options.loop or self.playhead.frame <= arrangement.form.end_of(arrangement.last_lap or 0):
                arrangement.set_last_lap(None if options.loop else lap)
                self.needs_replanning = True
                self.rearrange()
            else:  # It is past the end of its loop, so it goes back into it.
                arrangement.set_last_lap(None)
                self._seek(self.playhead.frame)
        old = arrangement.options
        if content or (options.loop_start, options.end) != (old.loop_start, old.end):
            self.take_edit(self.piece, content or arrangement.contents[0], options)

    def take_edit(self, piece: MusicSettings, content: Content, options: PlayOptions) -> None:
        """Takes up other files or another tempo, in step. What does not fit is logged, and changes nothing."""
        arrangement = self.arrangement
        voice = self.voice
        assert arrangement and voice
        try:
            contents = self._contents(piece, content, options)
        except ValueError as error:
            log.warning("An edit was ignored for %s", error)
            return
        old = arrangement.options
        same_loop = (options.loop_start, options.end) == (old.loop_start, old.end)
        if not contents or (same_loop and piece == self.piece and contents == arrangement.contents):
            return
        form = arrangement.form
        frame = self.playhead.frame
        arrangement.take_up(piece, contents, options)
        is_alike = arrangement.form == form and list(piece.layers) == list(self.piece.layers)
        self.piece = piece
        self.faders = arrangement.faders
        self.needs_replanning = True
        if is_alike:
            self.rearrange(crossfades=True)
            self.next_beat = grid.beats.count_before(frame) if (grid := arrangement.grid) else 0
        else:
            self._seek(frame - form.offset(form.lap_at(frame)))

    def _seek(self, frame: float) -> None:
        assert self.voice
        self._rack.voices.playheads.seek(self.voice, frame)
