"""Starting a voice: from a request to a row that the pool has admitted."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ecs_audio.clips.clip import Clip, Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.library import Library
from ecs_audio.errors import LoadError
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.space.doppler import Doppler
from ecs_audio.mixer.space.space import Spaces
from ecs_audio.mixer.voices.callbacks import OnEnd, OnMarker, check_callbacks
from ecs_audio.mixer.voices.capture import Capture
from ecs_audio.mixer.voices.requests import ClipLike, Request, Resolver, Variation, require_no_repeat
from ecs_audio.mixer.voices.usage_warnings import UsageWarnings
from ecs_audio.mixer.voices.voice import Scope, Start, Voice, checked_handle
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
_LONG_SECONDS = 2.0  # A player may well walk up to a world's one-shot that lasts this long.
_START_KEYWORDS = frozenset({"name", "at", "after"})
_ADMITTING = ("playing", "reconnecting")


def _waits_unheard(scope: Scope, content: Content, start: Start, outcome: int) -> bool:
    """Whether a one-shot that was refused keeps time with no slot, until it can be heard."""
    if start.resumes and start.seconds is not None:  # It was under way.
        return True
    is_long = content.frames >= _LONG_SECONDS * content.frequency
    return is_long and scope.space is not None and outcome in (OUT_OF_RANGE, BEHIND_WALL)


class Admission:
    """Every voice starts here, whether `play`, a Sound or the music asked for it."""

    def __init__(
        self,
        backend: Backend,
        library: Library,
        resolver: Resolver,
        pool: Pool,
        voices: Voices,
        groups: Groups,
        spaces: Spaces,
        usage_warnings: UsageWarnings,
        doppler: Doppler | None,
    ) -> None:
        self._backend = backend
        self._library = library
        self._resolver = resolver
        self._pool = pool
        self._voices = voices
        self._groups = groups
        self._spaces = spaces
        self._doppler = doppler
        self.capture = Capture(pool, voices, doppler)
        self.usage_warnings = usage_warnings
        self.last_refusal: Refusal | None = None
        self.refused = 0
        self.last_gap = 0.0
        """How far beyond its range the last voice was that was refused as out of range."""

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
        on_end: OnEnd | None = None,
        on_marker: OnMarker | None = None,
        receipt: list[Request] | None = None,
        *,
        defaults: Mapping[str, Any] | None = None,
        entity: int | None = None,
    ) -> int:
        """What `Audio.play` and its like do. Returns a handle, or 0. A `receipt` is filled in for `take_back`."""
        has_callbacks = on_end is not None or on_marker is not None
        if has_callbacks:
            check_callbacks(on_end, on_marker)
        if clip is None:
            return self.refuse(Refusal.clip_unavailable)
        require_no_repeat(given)
        if given.get("after") is not None:
            checked_handle(given["after"])
        request = self._resolver.resolve(clip, given, defaults, ParsedRequest)
        if receipt is not None:
            receipt.append(request)
        request.options.every = None  # A catalogue entry that repeats is played once.
        variation = self._resolver.vary(request)
        loaded = self.fetch(request, variation, clip)
        if loaded is None:
            self.caption_without_output(scope, request, variation, entity)
            return 0
        start = USUAL_START if _START_KEYWORDS.isdisjoint(given) else self._start_of(scope, request.options)
        voice = self.start(scope, request, variation, loaded, start, entity)
        if voice is None:
            return 0
        if has_callbacks:
            self._add_callbacks(voice, on_end, on_marker)
        self.usage_warnings.started(voice.handle, is_urgent=start is USUAL_START and not request.options.loop)
        return voice.handle

    def take_back(self, request: Request) -> None:
        """Ends the voice of a `play` that was cut short, as the game never got its handle. A name still reaches one."""
        for voice in list(self._voices.live.values()):
            if voice.request is request and voice.name is None:
                self._voices.release(voice)

    def _start_of(self, scope: Scope, keywords: Any) -> Start:
        """From the keywords that `play` takes beside the play options."""
        leader = self._voices.live.get(keywords.after)
        if leader is not None and scope.cap is not None and leader.scope is not scope:
            leader = None  # An owner's voice waits only for its own.
        return Start(name=keywords.name, at=self.frame_of(keywords.at), after=leader)

    def _add_callbacks(self, voice: Voice, on_end: OnEnd | None, on_marker: OnMarker | None) -> None:
        callbacks = self._voices.callbacks()
        if callbacks is not None and on_end is not None:
            callbacks.on_end[voice.handle] = on_end
        if callbacks is not None and on_marker is not None:
            self._voices.markers.add(voice, even_with_none=True)
            callbacks.on_marker[voice.handle] = on_marker

    def refuse(self, refusal: Refusal) -> int:
        self.last_refusal = refusal
        self.refused += 1
        return 0

    def fetch(self, request: Request, variation: Variation, clip: object = None) -> tuple[Entry, Content] | None:
        """Loads the clip if it must. With no output or no clip, it notes the refusal."""
        if not self.has_output:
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
        tag: object = None,
    ) -> Voice | None:
        """Builds a voice, has the pool judge it, and makes it live. Returns None if it is refused."""
        entry, content = loaded
        replaced = 0 if start.name is None else scope.named(start.name)
        if scope.cap is not None and not replaced and self._is_full(scope, scope.cap):
            self.refuse(Refusal.owner_limit)
            return None
        frame = self._first_frame(request, variation, content, start)
        voice = self._open(scope, request, variation, entry, content, frame, entity)
        voice.tag = tag
        self._write_start(voice, start)
        outcome = self._judge(voice, replaced)
        if outcome <= ADMITTED_VIRTUAL:
            self._make_live(voice, frame, has_slot=outcome == ADMITTED)
            if self._doppler is not None:
                self._start_moving(self._doppler, voice, start)
            return voice
        if not start.persistent and _waits_unheard(scope, content, start, outcome):
            if replaced in self._voices.live:
                self._voices.release(self._voices.live[replaced])
            persistent = msgspec.structs.replace(start, persistent=True)
            return self.start(scope, request, variation, loaded, persistent, entity, tag)
        self._note_refusal(voice, outcome)
        return None

    def _is_full(self, scope: Scope, cap: int) -> bool:
        if len(scope.voices) >= cap:
            self._voices.reap()
        return len(scope.voices) >= cap

    def _write_start(self, voice: Voice, start: Start) -> None:
        """Completes a new voice's row: its keys, its filter, its fade-in and its schedule."""
        voices = self._voices
        options = voice.options
        voice.name = start.name
        voice.leader = start.after
        voice.arranger = start.arranger
        if options.key is not None or voice.request.entry is not None:
            voices.limits.link(voice)
        if options.low_pass is not None and not (start.state and start.state.low_pass):
            voices.set_low_pass(voice, options.low_pass, 0.0)
        if start is not USUAL_START or options.fade_in:
            level, seconds = start.fade or (0.0, options.fade_in)
            frames = voices.frames(seconds) if seconds else 0
            self._pool.set_start(
                voice.handle, level, frames, start.equal_power, not start.resumes, start.persistent, start.keeps_time
            )
        if start.at is not None:
            self._pool.schedule_start(voice.handle, start.at)
        if start.resumes and start.seconds is not None:
            self._pool.restore_copy_gain(voice.handle, start.state.copy_gain if start.state else 1.0)
        if start.state:
            self.capture.apply(voice, start.state)

    def _judge(self, voice: Voice, replaced: int) -> int:
        """The pool's verdict. The voices that gave way to this one have ended, or gone virtual."""
        outcome: int = self._pool.admit(voice.handle, replaced)
        if self._pool.row.event_count:
            self._voices.take_events()
        return outcome

    def _note_refusal(self, voice: Voice, outcome: int) -> None:
        if outcome == VOICE_LIMIT:
            self.usage_warnings.pool_is_full(voice.request.name, voice.handle)
        elif outcome == OUT_OF_RANGE:
            self.last_gap = self._pool.last_gap(voice.handle)
        self.refuse(REFUSALS[outcome])

    def _make_live(self, voice: Voice, frame: float, has_slot: bool) -> None:
        voices = self._voices
        entry = voice.entry
        content = voice.content
        if type(content) is FeedContent and entry.voices:  # A feed has only one voice.
            voices.stop_each([other for other in voices.live.values() if other.content is content], 0.0)
        if has_slot:
            voices.playheads.attach(voice, frame)
        else:
            voices.playheads.set_limit(voice)
        voices.add(voice)
        if voice.entity is not None:
            voices.markers.add(voice)
        self._library.played[entry] = None
        self.last_refusal = None

    def _start_moving(self, doppler: Doppler, voice: Voice, start: Start) -> None:
        if voice.entity is not None:
            doppler.start(voice.handle, voice.space, voice.entity, self._voices.live)
        if start.state and start.state.movement:
            doppler.restore_voice(voice.handle, voice.space, start.state.movement)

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
        """A voice with a row that can be rated. It is not live yet."""
        options = request.options
        group = self._groups.master if options.group is None else self._groups.open(options.group)
        space = scope.space or self._spaces.current()  # A Sound's world has just followed its listener.
        handle = self._pool.open_voice(
            group.totals, space.row, scope.owner_id, scope.space is not None, id(content),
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
            unloaded: Any = None  # With no `end`, rating a voice never looks at its clip.
            options = msgspec.structs.replace(request.options, end=None)  # type: ignore[type-var]
            request = msgspec.structs.replace(request, options=options)
            voice = self._open(scope, request, variation, unloaded, unloaded, 0, entity)
            voice.name = getattr(options, "name", None)  # Only `play` and its like take one.
            self._voices.captions.show_once(voice)
            self._pool.close_voice(voice.handle)

    def _first_frame(self, request: Request, variation: Variation, content: Content, start: Start) -> float:
        options = request.options
        frequency = self._voices.frequency
        if type(content) is FeedContent:
            return content.first_frame()
        if start.seconds is not None:
            return round(start.seconds * frequency * 1e6) / 1e6  # Much quicker than rounding to six places.
        frame = round(options.start * frequency) if options.start else 0
        if variation.start:  # A one-shot must not start past its end.
            room = max(0, content.bounds(options).limit - frame)
            frame += int(variation.start * min(room, options.start_variance * frequency))
        return frame
