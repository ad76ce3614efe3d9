"""Starting a voice: from a request to a row that the pool has admitted."""

from collections.abc import Callable, Mapping
from threading import get_ident
from typing import Any

import msgspec

from ecs_audio.clips.clip import Clip, Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.feed import Fed
from ecs_audio.clips.library import Library
from ecs_audio.errors import LoadError
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.space.space import Spaces
from ecs_audio.mixer.voices.capture import Capture
from ecs_audio.mixer.voices.requests import ClipLike, Request, Resolver, Variation
from ecs_audio.mixer.voices.usage_warnings import UsageWarnings
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import ParsedRequest, Seconds, checked
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.engine.control.rows import (
    ADMITTED,
    ADMITTED_VIRTUAL,
    BEHIND_WALL,
    COOLDOWN,
    KEY_LIMIT,
    OUT_OF_RANGE,
    VOICE_LIMIT,
)

REFUSALS = {
    OUT_OF_RANGE: Refusal.out_of_range,
    BEHIND_WALL: Refusal.behind_wall,
    KEY_LIMIT: Refusal.key_limit,
    COOLDOWN: Refusal.cooldown,
    VOICE_LIMIT: Refusal.voice_limit,
}
USUAL_START = Start()
_ADMITTING = ("playing", "reconnecting")


class Admission:
    """Every voice starts here, whether `play`, a Sound or the music asked for it."""

    def __init__(
        self,
        backend: Backend,
        guard: Guard,
        library: Library,
        resolver: Resolver,
        pool: Pool,
        voices: Voices,
        groups: Groups,
        spaces: Spaces,
        usage_warnings: UsageWarnings,
    ) -> None:
        self._backend = backend
        self._guard = guard
        self._library = library
        self._resolver = resolver
        self._pool = pool
        self._voices = voices
        self._groups = groups
        self._spaces = spaces
        self.capture = Capture(pool, voices)
        self.usage_warnings = usage_warnings
        self.last_refusal: Refusal | None = None
        self.refused = 0
        self.last_gap = 0.0
        """By how far the last voice that was out of range missed."""

    @property
    def has_output(self) -> bool:
        return self._backend.state in _ADMITTING

    def frame_of(self, at: float | None) -> int | None:
        return None if at is None else self._voices.frames(checked("at", at, Seconds))

    def play(
        self,
        scope: Scope,
        clip: ClipLike | None,
        given: Mapping[str, Any],
        on_end: Callable[[int], object] | None = None,
        defaults: Mapping[str, Any] | None = None,
        entity: int | None = None,
    ) -> int:
        if get_ident() != self._guard.ident:
            self._guard.check()
        if on_end is not None and not callable(on_end):
            raise TypeError(f"on_end must be callable, not {on_end!r}: play options are keywords")
        if clip is None:
            return self.refuse(Refusal.clip_unavailable)
        request = self._resolver.resolve(clip, given, defaults, ParsedRequest)
        options: Any = request.options
        variation = self._resolver.vary(request)
        if (loaded := self.fetch(request, variation, clip)) is None:
            self.caption_without_output(scope, request, variation, entity)
            return 0
        start = USUAL_START
        if options.name is not None or options.at is not None:
            start = Start(name=options.name, at=self.frame_of(options.at))
        voice = self.start(scope, request, variation, loaded, start, entity)
        if voice is None:
            return 0
        self.usage_warnings.started(voice.handle)
        if on_end is not None and (callbacks := self._voices.callbacks()):
            callbacks.waiting[voice.handle] = on_end
            voice.has_callback = True
        if options.after:
            leader = self._voices.live.get(options.after)
            if leader is not None and leader is not voice and (scope.cap is None or leader.scope is scope):
                self._voices.follow(voice, leader)
        return voice.handle

    def refuse(self, refusal: Refusal) -> int:
        self.last_refusal = refusal
        self.refused += 1
        return 0

    def fetch(self, request: Request, variation: Variation, clip: object = None) -> tuple[Entry, Content] | None:
        """Loads the clip if it must. With no output or no clip, it notes the refusal."""
        if self._backend.state not in _ADMITTING:
            self.refuse(Refusal.no_device)
            return None
        entry = self._library.entries.get(variation.path)
        if entry is not None and (content := entry.content) is not None:
            return entry, content
        try:
            if isinstance(clip, Clip) and clip.status == "released":
                raise LoadError(f"cannot play {clip.path}: the clip was released")
            return self._library.load(variation.path, request.stream)
        except LoadError as error:
            self._library.complain(error)
            self.refuse(Refusal.clip_unavailable)
            return None

    def start(
        self,
        scope: Scope,
        request: Request,
        variation: Variation,
        loaded: tuple[Entry, Content],
        start: Start,
        entity: int | None = None,
    ) -> Voice | None:
        """Returns None for a voice that is refused."""
        voices = self._voices
        pool = self._pool
        options = request.options
        entry, content = loaded
        replaced = 0 if start.name is None else scope.named(start.name)
        if scope.cap is not None and len(scope.voices) >= scope.cap and not replaced:
            voices.reap()
            if len(scope.voices) >= scope.cap:
                self.refuse(Refusal.owner_limit)
                return None
        is_feed = type(content) is Fed
        frame = 0.0
        if is_feed or start.seconds is not None or options.start or variation.start:
            frame = self._first_frame(request, variation, content, start)

        voice = self._open(scope, request, variation, entry, content, frame, entity)
        handle = voice.handle
        if options.key is not None or request.entry is not None:
            voices.limits.link(voice)
        if options.low_pass is not None and not (start.state and start.state.low_pass):
            voices.set_low_pass(voice, options.low_pass, 0.0)
        if start is not USUAL_START or options.fade_in:
            level, seconds = start.fade or (0.0, options.fade_in)
            frames = voices.frames(seconds) if seconds else 0
            pool.set_start(handle, level, frames, start.equal_power, not start.resumes, start.persistent)
            if start.at is not None:
                pool.schedule_start(handle, start.at)
            if start.state:
                self.capture.apply(voice, start.state)

        if self.usage_warnings.range_checks and request.positioned:
            self.usage_warnings.check_range(handle, voice.space, options.max_distance is not None)
        outcome = pool.admit(handle, replaced)
        if pool.row.event_count:
            voices.take_events()
        if outcome > ADMITTED_VIRTUAL:
            if start.resumes and start.seconds is not None and not start.persistent:
                # It was under way, so it keeps time with no slot until it can be heard.
                start = msgspec.structs.replace(start, persistent=True)
                return self.start(scope, request, variation, loaded, start, entity)
            if outcome == VOICE_LIMIT:
                self.usage_warnings.pool_is_full(request.name, handle)
            elif outcome == OUT_OF_RANGE:
                self.last_gap = pool.last_gap(handle)
            self.refuse(REFUSALS[outcome])
            return None
        if is_feed and entry.voices:  # A feed has one voice.
            voices.stop_each([other for other in voices.live.values() if other.content is content], 0.0)
        if outcome == ADMITTED:
            voices.playheads.attach(voice, frame)
        else:
            voices.playheads.set_limit(voice)
        voices.live[handle] = scope.voices[handle] = voice
        voice.group.handles.add(handle)
        if start.name is not None:
            voice.name = start.name
            scope.names[start.name] = voice
        voices.started += 1
        entry.voices += 1
        entry.used = next(self._library.ticks)
        if entry.counted != content.nbytes:
            self._library.recount(entry)
        if entity is not None and (request.entry is not None or content.file is not None):
            voices.markers.add(voice)
        if options.caption is not None:
            voices.captions.add(voice)
        self.last_refusal = None
        return voice

    def _open(
        self,
        scope: Scope,
        request: Request,
        variation: Variation,
        entry: Entry,
        content: Content,
        frame: float,
        entity: int | None,
    ) -> Voice:
        """A voice with a row that can be rated. It is not live."""
        options = request.options
        group = self._groups.master if options.group is None else self._groups.get(options.group)
        space = scope.space or self._spaces.current()  # A Sound's world has just followed its listener.
        handle = self._pool.open_voice(
            group.totals, space.row, scope.owner_id, scope.space is not None,
            options.gain, options.pitch, frame, options.x, options.y, options.z,
        )  # fmt: skip
        if not handle:
            self._pool.grow()
            return self._open(scope, request, variation, entry, content, frame, entity)
        voice = Voice(handle, request, variation, options, group, scope, space, entry, content, entity)
        self._voices.write_options(voice, request.positioned)
        if options.cone is not None or options.extent is not None:
            self._voices.write_shape(voice)
        return voice

    def caption_without_output(self, scope: Scope, request: Request, variation: Variation, entity: int | None) -> None:
        """A player who has no sound device can still read what would have been heard."""
        if request.options.caption is not None and not self.has_output:
            unloaded: Any = None  # Only a cut needs the clip.
            options = msgspec.structs.replace(request.options, end=None)  # type: ignore[type-var]
            voice = self._open(
                scope, msgspec.structs.replace(request, options=options), variation, unloaded, unloaded, 0, entity
            )
            self._voices.captions.show_once(voice)
            self._pool.close_voice(voice.handle)

    def _first_frame(self, request: Request, variation: Variation, content: Content, start: Start) -> float:
        options = request.options
        frequency = self._voices.frequency
        if type(content) is Fed:
            return content.first_frame()
        if start.seconds is not None:
            return round(start.seconds * frequency, 6)
        frame = round(options.start * frequency)
        if variation.start:  # A one-shot must not start past its end.
            room = max(0, content.extent(options)[0] - frame)
            frame += int(variation.start * min(room, options.start_variance * frequency))
        return frame
