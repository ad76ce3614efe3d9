"""Getting voices for the emitters that want one: loading their clips, starting them, and waiting where they must."""

import logging
import math
from typing import Generic

import msgspec

from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.link.emitter import AnyEmitter
from ecs_audio.mixer.link.loader import Loaded, PassLoader
from ecs_audio.mixer.link.poller import Poller
from ecs_audio.mixer.link.repeats import Repeats
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.admission import USUAL_START
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.voice import Scope, Start, Voice

log = logging.getLogger("ecs_audio")

ONE_SHOT_PATIENCE = 0.1
_NO_ROOM_SECONDS = 0.25
_LASTING_START = Start(persistent=True)


class Starter(Generic[AnyEmitter]):
    """Each emitter that is wanted and has no voice is in one of its queues."""

    def __init__(
        self, core: Core, scope: Scope, space: Space, poller: Poller, loader: PassLoader, repeats: Repeats[AnyEmitter]
    ) -> None:
        self._core = core
        self._scope = scope
        self._space = space
        self._poller = poller
        self._loader = loader
        self._repeats = repeats
        self.finished: list[AnyEmitter] = []
        self._ready: dict[AnyEmitter, None] = {}
        """To be tried by the next pass."""
        self.out_of_range: dict[AnyEmitter, None] = {}
        """One-shots. The poller tells when each may have come in range."""
        self._without_output: dict[AnyEmitter, None] = {}
        self._without_clip: dict[AnyEmitter, None] = {}
        self._without_feed: dict[AnyEmitter, None] = {}
        """Their feed has ended, or another voice has it."""
        self._without_room: dict[AnyEmitter, None] = {}
        self._library_revision = -1
        self._try_room_at = 0.0
        self._shared_feeds: set[str] = set()

    def queue(self, emitter: AnyEmitter) -> None:
        """Has it tried by the next pass, unless it waits for a clip or a feed."""
        if emitter.on_feed:
            self._without_feed[emitter] = None
        elif emitter not in self._without_clip:
            self._ready[emitter] = None

    def withdraw(self, emitter: AnyEmitter) -> None:
        emitter.deadline = None
        emitter.start = None
        self._ready.pop(emitter, None)
        self.out_of_range.pop(emitter, None)
        self._without_output.pop(emitter, None)
        self._without_clip.pop(emitter, None)
        self._without_feed.pop(emitter, None)
        self._without_room.pop(emitter, None)

    def finish(self, emitter: AnyEmitter) -> None:
        emitter.phase = "ended"
        self.withdraw(emitter)
        self.finished.append(emitter)

    def start_waiting(self) -> None:
        """Gives a voice to each emitter that can have one now."""
        self._wake()
        loaded = self._load_clips() if self._ready else {}
        if self._without_clip and self._library_revision != self._core.library.revision:
            self._library_revision = self._core.library.revision
            self._wake_those_with_clips()
        if self._ready:
            ready = self._ready
            self._ready = {}
            has_output = self._core.admission.has_output
            for emitter in ready:
                self._try(emitter, loaded, has_output)
        if self._without_feed:
            self._take_free_feeds()

    def start_now(self, emitter: AnyEmitter) -> None:
        """For one that is ready, out of turn."""
        self._ready.pop(emitter, None)
        loaded: dict[str, Loaded | None] = {}
        if has_output := self._core.admission.has_output:
            self._load(emitter, loaded)
        self._try(emitter, loaded, has_output)

    def _wake(self) -> None:
        core = self._core
        if self._without_output and core.admission.has_output:
            self._ready = self._without_output | self._ready
            self._without_output = {}
        if self._without_room and core.game_time >= self._try_room_at:
            self._try_room_at = core.game_time + _NO_ROOM_SECONDS
            self._ready |= self._without_room
            self._without_room = {}
        if self.out_of_range:
            now = core.game_time
            for emitter in [emitter for emitter in self.out_of_range if now > (emitter.deadline or 0.0)]:
                self.finish(emitter)

    # Clips

    def _draw(self, emitter: AnyEmitter) -> Variation:
        if emitter.variation is not None:
            return emitter.variation
        if emitter.repeat is not None:
            emitter.variation = self._repeats.first_variation(emitter.repeat)
        else:
            assert emitter.request is not None
            emitter.variation = self._core.resolver.vary(emitter.request)
        return emitter.variation

    def _load(self, emitter: AnyEmitter, into: dict[str, Loaded | None]) -> None:
        path = self._draw(emitter).path
        if path not in into and emitter.request is not None:
            into[path] = self._loader.load(path, emitter.request.stream)
        if emitter.repeat is not None and into.get(path) is None:
            emitter.variation = self._repeats.stand_in(emitter.repeat) or emitter.variation

    def _load_clips(self) -> dict[str, Loaded | None]:
        """By path, the clips of the ready emitters that there was time to load, and None for those that failed."""
        loaded: dict[str, Loaded | None] = {}
        missing = []
        for emitter in self._ready:
            path = self._draw(emitter).path
            if path not in loaded:
                if found := self._loader.at_hand(path):
                    loaded[path] = found
                else:
                    missing.append(emitter)
        if missing and self._core.admission.has_output:
            self._load_nearest_first(missing, loaded)
        return loaded

    def _load_nearest_first(self, missing: list[AnyEmitter], into: dict[str, Loaded | None]) -> None:
        """Workers take the files of the Sounds out of earshot that there is no time for."""
        loader = self._loader
        remoteness = {emitter: self._remoteness(emitter) for emitter in missing}
        missing.sort(key=remoteness.__getitem__)
        for emitter in missing:
            if remoteness[emitter] <= 1 and loader.has_time:
                self._load(emitter, into)
        if not loader.has_time:
            return
        deadline = loader.far_deadline()
        left: dict[str, bool | None] = {}
        for emitter in missing:
            if remoteness[emitter] > 1 and loader.spent < deadline:
                self._load(emitter, into)
            elif remoteness[emitter] > 1 and emitter.request is not None:
                left[self._draw(emitter).path] = emitter.request.stream
        for path, stream in left.items():
            if path not in into:
                self._core.library.preload(path, stream)

    def _remoteness(self, emitter: AnyEmitter) -> float:
        """Its distance from the nearest listener, as a share of its range."""
        if not emitter.positioned or emitter.request is None:
            return 0.0
        options = emitter.request.options
        place = self._poller.numbers(emitter)[:3]
        distance = min([math.dist(place, pose[:3]) for pose in self._space.last_good])
        return (distance - math.hypot(*options.extent or ()) / 2) / self._core.geometry.distances(options)[1]

    def _wake_those_with_clips(self) -> None:
        for emitter in list(self._without_clip):
            if self._loader.at_hand(self._draw(emitter).path):
                self._ready[emitter] = None
                del self._without_clip[emitter]

    # Starting

    def fill_in(self, emitter: AnyEmitter) -> Request:
        """Its request, with the numbers that were last polled, as a new voice would start with it."""
        request = emitter.request
        assert request is not None
        options = request.options
        options.x, options.y, options.z, options.gain, options.pitch = self._poller.numbers(emitter)
        if emitter.repeat is not None:
            options.pitch = 1.0
        return request

    def _try(self, emitter: AnyEmitter, loaded: dict[str, Loaded | None], has_output: bool) -> None:
        if emitter.deadline is not None:
            self.out_of_range.pop(emitter, None)
            if self._core.game_time > emitter.deadline:
                self.finish(emitter)
                return
        variation = emitter.variation or self._draw(emitter)
        found = loaded.get(variation.path) or self._loader.at_hand(variation.path)
        emitter.on_feed = found is not None and type(found[1]) is FeedContent and emitter.repeat is None
        if not has_output:
            self._wait_for_output(emitter, self.fill_in(emitter), variation)
        elif found is not None:
            self._start(emitter, self.fill_in(emitter), variation, found)
        elif variation.path not in loaded:  # There was no time to load it.
            self._ready[emitter] = None
        else:
            emitter.refusal = Refusal.clip_unavailable
            if emitter.lasts:
                self._without_clip[emitter] = None
            else:
                self.finish(emitter)

    def _start(self, emitter: AnyEmitter, request: Request, variation: Variation, loaded: Loaded) -> None:
        admission = self._core.admission
        start = emitter.start or USUAL_START
        entity: int | None = emitter.entity
        if emitter.repeat is not None:
            start = Start(persistent=True, keeps_time=True, state=start.state)
            entity = None  # So that its clip's markers are not announced.
        elif emitter.lasts:
            start = _LASTING_START if start is USUAL_START else msgspec.structs.replace(start, persistent=True)
        if emitter.on_feed:
            self._warn_of_shared_feed(loaded)
        try:
            voice = admission.start(self._scope, request, variation, loaded, start, entity, tag=emitter)
        except ValueError as error:  # The mixer has no room for its group, or for any more voices.
            emitter.complain(request.name, str(error))
            if emitter.lasts:
                self._without_room[emitter] = None
            else:
                self.finish(emitter)
            return
        if voice is None:
            self._wait(emitter, admission.last_refusal)
        else:
            self._take_voice(emitter, voice, start)

    def _take_voice(self, emitter: AnyEmitter, voice: Voice, start: Start) -> None:
        resumed_by_handle = start.state is not None and start.state.paused is False
        if emitter.paused and not resumed_by_handle:
            self._core.voices.set_paused(voice, True)
        emitter.voice = voice
        emitter.last_handle = voice.handle
        emitter.refusal = None
        emitter.problem = None
        emitter.start = None
        emitter.deadline = None
        self._poller.connect(emitter)
        if emitter.repeat is not None:
            self._repeats.begin(emitter, emitter.repeat)
            if doppler := self._core.doppler:  # Its repeats take their velocity from the timekeeper.
                doppler.start(voice.handle, voice.space, emitter.entity, self._core.voices.live)

    def _wait_for_output(self, emitter: AnyEmitter, request: Request, variation: Variation) -> None:
        if emitter.repeat is not None:  # Its caption is shown for as long as it would be repeated.
            options = msgspec.structs.replace(request.options, caption=emitter.repeat.request.options.caption)  # type: ignore[type-var]
            request = msgspec.structs.replace(request, options=options)
        self._core.admission.caption_without_output(self._scope, request, variation, emitter.entity)
        if emitter.lasts and request.options.caption is None:  # One with a caption is shown on each pass.
            emitter.refusal = Refusal.no_device
            self._without_output[emitter] = None
        else:
            self._wait(emitter, Refusal.no_device)

    def _wait(self, emitter: AnyEmitter, refusal: Refusal | None) -> None:
        emitter.refusal = refusal
        if emitter.deadline is None and not emitter.lasts:
            emitter.deadline = self._core.game_time + ONE_SHOT_PATIENCE
        self._poller.connect(emitter)
        if refusal is Refusal.out_of_range:
            self.out_of_range[emitter] = None
            self._poller.set_gap(emitter.row, self._core.admission.last_gap)
        else:
            self._ready[emitter] = None

    # Feeds

    def _take_free_feeds(self) -> None:
        """The emitter that lost a feed last is the first to take it back."""
        for emitter in reversed(list(self._without_feed)):
            found = self._loader.at_hand(self._draw(emitter).path)
            if found is not None and self._is_free(*found):
                del self._without_feed[emitter]
                self._try(emitter, {}, self._core.admission.has_output)

    def _is_free(self, entry: Entry, content: Content) -> bool:
        if type(content) is not FeedContent:
            return True
        if content.first_frame() >= content.ring.source.limit:
            return False  # It is closed, and has been played to its end.
        holders = self._voices_on(entry, content)
        return all(voice.scope.space is not None and voice.space.suspended for voice in holders)

    def _voices_on(self, entry: Entry, content: Content) -> list[Voice]:
        return [voice for voice in self._core.voices.live.values() if voice.content is content] if entry.voices else []

    def _warn_of_shared_feed(self, loaded: Loaded) -> None:
        name = loaded[1].name
        others = [voice for voice in self._voices_on(*loaded) if voice.tag and voice.scope is self._scope]
        if others and name not in self._shared_feeds:
            self._shared_feeds.add(name)
            log.warning("Two Sounds play the feed %r, which has only one voice. The newer is heard.", name)
