"""A mixer's parts, put together, and the order in which a frame runs them."""

import os
import time
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

from ecs_audio.clips.catalogue import durations_of
from ecs_audio.clips.library import Library
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.ducking import Ducking
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.config import Config
from ecs_audio.mixer.edits import Edits
from ecs_audio.mixer.monitor.audibility import Audibility
from ecs_audio.mixer.monitor.recording import Recording
from ecs_audio.mixer.space.doppler import Doppler
from ecs_audio.mixer.space.geometry import Geometry, Point
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.space import Space, Spaces
from ecs_audio.mixer.space.zones import Zones
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.callbacks import Callbacks
from ecs_audio.mixer.voices.requests import Resolver
from ecs_audio.mixer.voices.usage_warnings import UsageWarnings
from ecs_audio.mixer.voices.voice import Scope, Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.timing import Timing
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller

if TYPE_CHECKING:
    from ecs_audio.mixer.music.deck import Deck

_cores: "weakref.WeakKeyDictionary[Core, None]" = weakref.WeakKeyDictionary()


class SharingWorlds(Protocol):
    """What a mixer asks of the worlds that share it."""

    def before_update(self, dt: float) -> None: ...

    def active_spaces(self) -> Iterable[Space]:
        """Those of the worlds that have not been left."""

    def entity_listener(self) -> Listener | None:
        """A copy of the Listener that hears in the current world, at its entity's place."""

    def place_of(self, entity: int) -> Point | None:
        """In the current world. None if there is no such entity, or it has no place."""

    def follow(self, voice: Voice, entity: int) -> None:
        """Keeps a voice at an entity of the current world."""

    def unfollow(self, voice: Voice) -> None: ...

    def follow_edits(self, ids: set[str]) -> None:
        """Tells the Sounds that these catalogue entries have been edited."""

    def mixer_destroyed(self) -> None: ...


class Core:
    """What is behind an `Audio`. The worlds drive these parts directly."""

    def __init__(self, config: Config, backend: Backend, callbacks: Callbacks) -> None:
        self.backend = backend
        self.guard = Guard()
        self.scope = Scope()
        self.controller = controller = Controller(config.format, backend.compiled)
        self.library = Library(
            controller, backend, config.root, config.stream_seconds, config.cache_bytes, config.watch
        )
        self.pool = pool = Pool(controller)
        geometry = Geometry(config.axes, config.scale)
        self.spaces = Spaces(pool, geometry, config.air, config.split_screen)
        self.groups = Groups(controller, self.guard, pool)
        self.zones = Zones(controller, pool, geometry)
        self.voices = voices = Voices(controller, self.guard, pool, geometry, callbacks)
        self.resolver = Resolver(config.catalogue, config.seed, geometry)
        for id, entry in self.resolver.catalogue.items():
            voices.limits.set_limit(id, entry.limit, ())
        resolver = self.resolver
        self.library.ids = lambda: list(resolver.catalogue)
        self.library.durations = durations_of(self.resolver.catalogue.values())
        self.usage_warnings = UsageWarnings(backend, controller, pool, self.spaces)
        self.admission = Admission(
            backend,
            self.guard,
            self.library,
            self.resolver,
            pool,
            voices,
            self.groups,
            self.spaces,
            self.usage_warnings,
        )
        self.audibility = Audibility(backend, controller, pool, self.groups, self.usage_warnings)
        self.ducking = Ducking(
            self.guard,
            self.groups,
            pool,
            lambda handle: pool.may_be_heard(handle) and self.audibility.is_heard(voices.live[handle]),
        )
        self.deck: Deck | None = None
        self._doppler = Doppler(pool, geometry.scale, config.doppler) if config.doppler else None
        self.worlds: SharingWorlds | None = None
        self.recording: Recording | None = None
        self.update_timing = Timing()
        self.pass_timing = Timing()
        self.destroyed = False
        self._updated_at = time.perf_counter()
        backend.open(controller, config.device, config.reconnect)
        backend.catch_up = self.library.pump.catch_up
        self._edits = (
            Edits(self.library, config.catalogue, self.resolver, voices, self.groups) if config.watch else None
        )
        _cores[self] = None

    @property
    def game_time(self) -> float:
        """The sum of every update's step."""
        return self.pool.row.game_time

    def set_rendering(self, hrtf: bool, mono: bool) -> None:
        self.guard.check()
        if hrtf:
            self.groups.prepare_hrtf()
        self.controller.draft.hrtf = hrtf and not mono
        self.controller.draft.mono = mono
        self.controller.changed = True

    def open_deck(self) -> "Deck":
        """It is imported and made on first use, so that a game with no music pays nothing for it."""
        if self.deck is None:
            from ecs_audio.mixer.music.deck import Deck

            self.deck = Deck(self.backend, self.pool, self.resolver, self.admission, self.voices, self.groups)
        return self.deck

    def flush(self) -> None:
        if not self.destroyed:
            self.follow_listeners()
            self.send()

    def follow_listeners(self) -> None:
        self.spaces.follow_default()
        if self.worlds is not None:
            self.spaces.current()

    def send(self) -> None:
        """A flush, for callers that have followed the listeners. With no room in the rings, the changes wait."""
        controller = self.controller
        pool = self.pool
        if self.deck is not None:
            self.deck.before_send()
        self.groups.before_flush()
        self.usage_warnings.sent()
        self.zones.before_flush()
        if not (controller.changed or pool.is_busy() or self.ducking.has_rules):
            return
        if not controller.has_room(pool.most_messages()):
            self.backend.make_room()
            if not controller.has_room(pool.most_messages()):
                return
        while pool.settle():  # A loop that has lost its slot may be owed another.
            self.voices.take_events()
        self.ducking.follow_rules()
        controller.commit(pool.post)

    def update(self, dt: float | None) -> int:
        began = time.perf_counter()
        self.guard.settled = True
        if not self.destroyed:
            self._step(began - self._updated_at if dt is None else dt)
            self._updated_at = began
            self.update_timing.add(time.perf_counter() - began)
        # Last, when all is consistent.
        callbacks = self.voices.callbacks()
        if callbacks and (callbacks.due or callbacks.markers_due):
            callbacks.run()
            self.flush()
        return self.pool.in_use

    def _step(self, dt: float) -> None:
        voices = self.voices
        self.pool.row.game_time += dt
        if self.worlds is not None:
            self.worlds.before_update(dt)
        voices.reap()
        if self._edits is not None and (ids := self._edits.apply()) is not None:
            if self.deck is not None:
                self.deck.follow_edits()
            if self.worlds is not None:
                self.worlds.follow_edits(ids)
        if voices.playheads.virtual_feeds:
            voices.playheads.drain_virtual_feeds()
        self.follow_listeners()
        spaces = [self.spaces.default, *(self.worlds.active_spaces() if self.worlds else ())]
        for space in spaces:
            if space.level is not None:
                space.level.before_update()
        if self._doppler is not None:
            self._doppler.update(dt, spaces)
        self.send()
        self.backend.poll(dt)
        voices.reap()
        if self.backend.state == "failed":
            self._stop_everything()
        self.controller.free_retired()
        self.hear_markers()
        self.library.update()

    def hear_markers(self) -> None:
        """Hands each marker that the player has heard to its world, or to the game's function."""
        markers = self.voices.markers
        callbacks = self.voices.callbacks()
        if callbacks and (markers.cursors or markers.mixed or callbacks.on_marker):
            for mixed_at, voice, name in markers.update(self.backend.heard_frame()):
                if on_marker := callbacks.on_marker.get(voice.handle):
                    callbacks.markers_due.append((on_marker, voice.handle, name))
                elif voice.entity is not None:
                    voice.space.heard_markers.append((mixed_at, voice.entity, name))
            for handle in markers.take_finished():
                callbacks.on_marker.pop(handle, None)

    def _stop_everything(self) -> None:
        if self.deck is not None:
            self.deck.stop(0.0)
        for voice in list(self.voices.live.values()):
            self.voices.release(voice)

    def destroy(self) -> None:
        if self.destroyed:
            return
        self.destroyed = True
        self.usage_warnings.sent()
        self.backend.close()
        if self.recording:
            self.recording.stop()
        self._stop_everything()
        if self._edits is not None:
            self._edits.close()
        self.library.close()
        self.backend.when_engine_stops(lambda: self.controller.forget_retired())  # Keeps all the parts until then.
        if self.worlds is not None:
            self.worlds.mixer_destroyed()

    def abandon(self) -> None:
        """In a forked child: the mixer counts as destroyed, and what it shares with the parent is left alone."""
        if not self.destroyed:
            self.destroyed = True
            self.backend.abandon()
            self.library.abandon()
            if self.recording:
                self.recording.active = False
            self._stop_everything()
            if callbacks := self.voices.callbacks():
                callbacks.due.clear()
            if self.worlds is not None:
                self.worlds.mixer_destroyed()


def newest_core() -> Core | None:
    return next((core for core in reversed(list(_cores)) if not core.destroyed), None)


def _abandon_all() -> None:
    for core in list(_cores):
        core.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_all)
