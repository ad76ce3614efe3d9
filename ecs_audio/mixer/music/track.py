"""One request for music, from when it is made until its voice has gone."""

import logging
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.content.region import Bounds
from ecs_audio.clips.music_settings import SETTING_TYPES, MusicSettings
from ecs_audio.mixer.buses.groups import Fade
from ecs_audio.mixer.buses.tree import NoRoomForGroup
from ecs_audio.mixer.music.arrangement import Arrangement
from ecs_audio.mixer.music.beats import BeatCount
from ecs_audio.mixer.music.fader import Fader
from ecs_audio.mixer.music.grid import BeatGrid, Boundary
from ecs_audio.mixer.music.layered import LayeredSources
from ecs_audio.mixer.music.loading import load_layers, load_what_fits, measure
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.plan import StingerStart, TrackPlan
from ecs_audio.mixer.music.playhead import Playhead
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.voice import Start, Voice
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.common import NEVER, ONE
from ecs_audio_backends.engine.rows.sources import SampleSource
from ecs_audio_backends.engine.rows.voices import CROSSFADE, REARRANGE
from ecs_audio_backends.engine.shared.transport import step_of

log = logging.getLogger("ecs_audio")


class Change(NamedTuple):
    """When and how a track takes over from the one before."""

    on: Boundary | None = None
    fade: float = 0.0
    in_step: bool = False
    queued: bool = False

    @property
    def is_planned(self) -> bool:
        """Whether the track before starts this one. If not, the two crossfade at once."""
        return self.on is not None or self.in_step


QUEUED = Change("end", queued=True)


class Track:
    """A track has no voice while it waits for a device or a slot, or is far back in the queue.

    It is the `Arranger` of its voice, unless it plays a feed. So it makes the voice's sources, and hears of each seek.
    """

    shares_sources = False

    def __init__(
        self,
        parts: MixerParts,
        before_jump: Callable[[], None],
        given: Mapping[str, Any],
        request: Request,
        settings: MusicSettings,
        variation: Variation,
        change: Change,
    ) -> None:
        """`before_jump` must read the playheads, so that no beat before a seek is lost."""
        self._parts = parts
        self._before_jump = before_jump

        # What was asked for.
        self.given = {name: getattr(settings if name in SETTING_TYPES else request.options, name) for name in given}
        """The keywords of the call, as they were checked."""
        self.request = request
        self.settings = settings
        self.variation = variation
        self.change = change
        self.entry_frame: float | None = None
        """Where it enters, if not at its `start`: where it left off, or in step with the track before."""
        self.saved_start: Start | None = None
        """What a snapshot, or an earlier voice of this request, leaves to its voice."""
        self.starts_paused = False

        # What it plays.
        self.plan = TrackPlan({name: Fader(0.0) for name in settings.layers}, None if request.options.loop else 0)
        self.loaded: tuple[Entry, Content] | None = None
        self.arrangement: Arrangement | None = None
        """None until it is loaded, and for a feed."""
        self._sources = LayeredSources()
        self._crossfaded_from: object = None

        # How it takes over from the track before.
        self.switch_frame: float | None = None
        """The frame of the track before at which this one takes over. None until that has been planned."""
        self.anchor = 0.0
        """The frame of this track that lands there."""
        self.start_frame = 0.0
        """The frame of the track before at which this one's voice starts, which is earlier if it has a pickup."""

        # How far it has got.
        self._handle = 0
        self.playhead = Playhead(parts)
        self.beats = BeatCount()
        self.has_begun = False
        """Its voice has sounded."""
        self.has_taken_over = False
        """It is or was the playing track, though the engine may still be just short of its switch frame."""
        self.is_finished = False
        """It played to its end, or handed over as planned. It was not stopped."""
        self.needs_replanning = False
        """It was sought, or its loop changed, so the track after it must find its boundary again."""

    # Its state

    @property
    def name(self) -> str:
        return self.request.name

    @property
    def was_started(self) -> bool:
        """Whether it has been given a voice, which may have ended since."""
        return self._handle != 0

    @property
    def voice(self) -> Voice | None:
        return self._parts.voices.live.get(self._handle)

    @property
    def handle(self) -> int:
        """That of its voice while the voice lasts, and otherwise 0."""
        return self._handle if self.voice else 0

    @property
    def is_over(self) -> bool:
        """Whether its voice has ended, or been stopped."""
        voice = self.voice
        return self._parts.voices.is_stopping(voice) if voice else self.was_started

    @property
    def grid(self) -> BeatGrid | None:
        return self.arrangement.grid if self.arrangement else None

    def has_boundary(self, on: Boundary) -> bool:
        return self.arrangement is not None and self.arrangement.has_boundary(on)

    @property
    def speed(self) -> float:
        """Frames of the track for each frame of the mix, once any fade of the pitch is over."""
        if not self.voice:
            return self.playhead.speed
        row = self._parts.pool.inspect(self._handle)
        transport = row.transport
        return step_of(transport.pitch.target * transport.group_pitch.target * transport.rate.target) / ONE

    @property
    def soonest(self) -> float:
        """The first of its frames at which something can still be made to happen."""
        notice = self._parts.notice
        is_under_way = (self.has_begun or self.has_taken_over) and self.playhead.is_jump_sent
        return self.playhead.deadline(notice * self.speed) if notice and is_under_way else self.playhead.frame

    @property
    def first_free_frame(self) -> float:
        """A boundary must lie ahead of what has been mixed, and of where the track itself comes in."""
        return max(self.soonest, 0.0 if self.has_begun else self.anchor) + 0.5

    # Loading and starting

    def load(self, clip: object) -> bool:
        """Returns False, with the refusal noted, if its file or the device is missing. A misfit is a ValueError."""
        loaded = self._fetch(clip)
        files = loaded and load_layers(self._parts, self.request, self.settings, loaded[1], self.request.options)
        if loaded and files:
            self._take_files(loaded, *files)
        return self.loaded is not None

    def load_late(self) -> bool:
        """For when the call that asked for it is long over. It plays with those of its settings that fit."""
        if self.loaded is None and (loaded := self._fetch()):
            self._take_files(loaded, *load_what_fits(self._parts, self.request, self.settings, loaded[1]))
        return self.loaded is not None

    def _fetch(self, clip: object = None) -> tuple[Entry, Content] | None:
        """If the catalogue now lists another file than it drew, it plays that one, as long as that can be read."""
        for variation in dict.fromkeys((self.request.refit(self.variation), self.variation)):
            if loaded := self._parts.admission.fetch(self.request, variation, clip):
                self.variation = variation
                return loaded
        return None

    def _take_files(self, loaded: tuple[Entry, Content], settings: MusicSettings, contents: list[Content]) -> None:
        self.settings = settings
        if type(loaded[1]) is not FeedContent:
            self.arrangement = Arrangement(settings, contents, self.request.options, self.plan)
        self.loaded = loaded

    def measure(self) -> None:
        """For when its end has to be known exactly."""
        if self.arrangement:
            measure(self.arrangement.contents[0])

    def start(self, priority: float) -> bool:
        """Gives a loaded track its voice, unless that is refused."""
        assert self.loaded
        parts = self._parts
        options = msgspec.structs.replace(self.request.options, priority=priority)  # type: ignore[type-var]
        request = msgspec.structs.replace(self.request, options=options)
        counted = self.beats.next
        try:
            voice = parts.admission.start(parts.scope, request, self.variation, self.loaded, self._how_to_start())
        except NoRoomForGroup as error:
            parts.warn_once(f"The music {self.name!r} cannot play: {error}")
            return False
        if voice is None:
            return False
        voice.request = self.request
        if counted == self.beats.next + 1:  # It was saved just after a beat, which must not come twice.
            self.beats.next = counted
        if self.starts_paused:
            parts.voices.set_paused(voice, True)
        self.playhead.follow(voice.handle)
        self._handle = voice.handle
        self.saved_start = None
        parts.admission.usage_warnings.started(voice.handle)
        return True

    def _how_to_start(self) -> Start:
        saved = self.saved_start or Start()
        if saved.seconds is None:
            crossfades = self.change.on is None or self.change.in_step
            fade = Fade(0.0, self.request.options.fade_in or (self.change.fade if crossfades else 0.0))
            seconds = None if self.entry_frame is None else round(self.entry_frame) / self._parts.voices.frequency
            saved = Start(seconds, fade, resumes=saved.resumes and seconds is None, state=saved.state)
        return msgspec.structs.replace(saved, equal_power=True, arranger=self if self.arrangement else None)

    def again(self) -> "Track":
        """The same request with no voice yet. What was done to this one, by its handle or to its layers, stays."""
        parts = self._parts
        twin = Track(parts, self._before_jump, self.given, self.request, self.settings, self.variation, self.change)
        twin.entry_frame = self.entry_frame
        twin.plan.faders = {name: Fader(fader.target) for name, fader in self.plan.faders.items()}
        twin.plan.last_lap = None if self.plan.last_lap is None else 0
        twin.needs_replanning = True
        if voice := self.voice:
            twin.saved_start = parts.admission.capture.start_of(voice, positions=False)
        if old := self.arrangement:
            twin.arrangement = Arrangement(old.settings, old.contents, old.options, twin.plan)
        twin.loaded = self.loaded
        return twin

    # Keeping up with the engine

    def note_start(self) -> None:
        """For when the track before has started this one's voice."""
        if (voice := self.voice) and (slot := self.playhead.slot):
            self._parts.voices.note_early_start(voice, slot.transport)
        self.has_begun = True

    def note_fade(self) -> None:
        """Looks whether the engine has begun its planned fade. From then on its voice counts as stopped."""
        voice = self.voice
        slot = self.playhead.slot if self.plan.fade_out and self.plan.fade_out.fade_frames else None
        if voice and slot and slot.faded and slot.transport.ends_at < NEVER:
            self._parts.pool.take_ramps(voice.handle, slot.transport)
            voice.stopped = True
            self.plan.fade_out = None

    # Changing it

    def set_priority(self, priority: float) -> None:
        if voice := self.voice:
            self._parts.voices.change(voice, {"priority": priority})

    def call_off_exit(self) -> None:
        """Makes it play on, and start no other track."""
        if self.plan.fade_out or self.plan.next_start:
            self.plan.fade_out = None
            self.plan.next_start = None
            self.send_plan()

    def set_layer(self, name: str, gain: float, fade: float, on: Boundary | None) -> bool:
        """Returns whether anything changed. With no such boundary as `on`, the fade begins at once."""
        fader = self.plan.faders[name]
        playhead = self.playhead
        arrangement = self.arrangement
        if on is not None and not self.has_boundary(on):
            on = None
        fader.reach(self.soonest if playhead.has_moved else playhead.frame - 1)
        if fader.is_doing(gain, fade, on, playhead.frame):
            return False
        frames = round(max(self._parts.controller.engine.ramp, self._parts.voices.frames(fade)) * self.speed)
        if fader.pending and gain == fader.move.target:
            fader.pending = None
        elif not (arrangement and self.was_started):
            fader.move_now(0, gain, 0)
        elif on is None:
            fader.move_now(int(playhead.frame), gain, frames if fade or playhead.has_moved else 0)
        else:
            soonest = self.soonest + (0.5 if playhead.has_moved else 0.0)
            fader.move_on(on, round(arrangement.boundary(on, soonest)), gain, frames)
        fader.asked_fade = fade
        self.send_plan()
        return True

    def stinger_start(self, on: Boundary, frame: float) -> StingerStart:
        return StingerStart(on, frame, frame - 0.5 * self.speed)

    def send_plan(self, crossfades: bool = False) -> None:
        """Gives its voice a source with the plan as it stands. With `crossfades`, the files are read anew."""
        parts = self._parts
        voice = self.voice
        if not (voice and self.arrangement):
            return
        if voice.is_virtual:
            parts.voices.playheads.set_limit(voice)
            return
        if crossfades:  # The engine stays on the old source until the new one is ready, so that must be kept.
            self._crossfaded_from = self._crossfaded_from, voice.sources
            source = self._sources.start(self.arrangement, self.playhead.frame)
        else:
            source = self._sources.rearranged(self.arrangement, self.playhead.frame, self.soonest)
        vars(source)["former"] = self._crossfaded_from
        parts.voices.playheads.replace_source(voice, source, CROSSFADE if crossfades else REARRANGE)

    def take_edit(self, settings: MusicSettings, content: Content, options: PlayOptions) -> None:
        """Takes up other files or another tempo, in step. What does not fit is logged, and changes nothing."""
        old = self.arrangement
        assert old
        try:
            files = load_layers(self._parts, self.request, settings, content, options)
        except ValueError as error:
            log.warning("An edit was ignored for %s", error)
            return
        if files and not (_same_loop(options, old.options) and files == (old.settings, old.contents)):
            self._take_arrangement(old, Arrangement(*files, options, self.plan))

    def _take_arrangement(self, old: Arrangement, new: Arrangement) -> None:
        voice = self.voice
        assert voice
        next_number = int(self.beats.number(old.grid, self.beats.next)) if old.grid else None
        frame = self.playhead.frame
        self.plan.faders = {name: Fader(0.0) for name in new.settings.layers} | self.plan.faders
        self.settings = new.settings
        self.arrangement = new
        self.needs_replanning = True
        voice.content = new.contents[0]
        if new.layout == old.layout and list(new.settings.layers) == list(old.settings.layers):
            self._find_boundaries(frame)
            self.send_plan(crossfades=True)
        else:
            frame = old.frame_in_file(frame)
            self.playhead.jump(self.playhead.frame)  # The new grid must count no beats of the old timeline.
            self._parts.voices.playheads.seek(voice, frame)
        if grid := new.grid:
            self.beats.go_on_from(grid.beats.count_before(frame) if next_number is None else next_number, grid, frame)

    # As the arranger of its voice

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        assert self.arrangement
        if self.was_started:
            self._before_jump()
            if not self.playhead.take_new_slot():
                self._take_seek(start)
        self.playhead.jump(start)
        if grid := self.grid:
            self.beats.next = grid.beats.count_before(start - 0.5)
        return self._sources.start(self.arrangement, start)

    def _take_seek(self, frame: float) -> None:
        assert self.arrangement
        if self.plan.last_lap:
            self.plan.last_lap = self.arrangement.layout.lap_at(frame)
        for fader in self.plan.faders.values():
            fader.reach(self.playhead.frame)
            fader.shift(round(frame - self.playhead.frame))
        self._find_boundaries(frame)
        self.beats.extra_bars = 0
        self.needs_replanning = True
        if not self.has_begun:
            self.entry_frame = None
            self.anchor = max(frame, self.settings.first_beat * self._parts.voices.frequency)

    def _find_boundaries(self, frame: float) -> None:
        """Moves what waits for a boundary to the first such boundary after a frame."""
        arrangement = self.arrangement
        assert arrangement
        for fader in self.plan.faders.values():
            fader.reach(self.playhead.frame)
            if pending := fader.pending:
                fader.move_on(
                    fader.on, round(arrangement.boundary(fader.on, frame + 1)), pending.target, pending.frames
                )
        self.plan.stingers = {
            handle: self.stinger_start(stinger.on, arrangement.boundary(stinger.on, frame + 1))
            for handle, stinger in self.plan.stingers.items()
        }

    def take_change(self, options: PlayOptions, content: Content | None) -> None:
        """For `set_loop`, and for an edit of its file or its catalogue entry."""
        arrangement = self.arrangement
        assert arrangement
        self._before_jump()
        if options.loop != (self.plan.last_lap is None):
            self._set_loop(arrangement, options.loop)
        if content or not _same_loop(options, arrangement.options):
            self.take_edit(self.settings, content or arrangement.contents[0], options)

    def _set_loop(self, arrangement: Arrangement, loop: bool) -> None:
        voice = self.voice
        playhead = self.playhead
        self.measure()
        layout = arrangement.layout
        is_past_loop = loop and playhead.frame > layout.end_of(self.plan.last_lap or 0)
        self.plan.last_lap = None if loop else layout.lap_at(math.floor(self.soonest if playhead.has_moved else 0))
        self.needs_replanning = True
        if voice and is_past_loop:  # It goes back into its loop.
            self._parts.voices.playheads.seek(voice, playhead.frame)
        else:
            self.send_plan()

    def release(self, source: SampleSource) -> None:
        self._sources.release(source)

    def own_bytes(self, source: SampleSource) -> int:
        return self._sources.nbytes

    def bounds(self, options: PlayOptions) -> Bounds:
        assert self.arrangement
        return self.arrangement.bounds


def _same_loop(one: PlayOptions, other: PlayOptions) -> bool:
    return (one.loop_start, one.end) == (other.loop_start, other.end)
