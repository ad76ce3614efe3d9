"""A mixer's parts, put together, and the order in which a frame runs them."""

import os
import time
import weakref

from ecs_audio.clips.library import Library
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.declared import DeclaredMix
from ecs_audio.mixer.buses.ducking import Ducking
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.buses.holds import Holds
from ecs_audio.mixer.buses.states import MixStates
from ecs_audio.mixer.config import Config
from ecs_audio.mixer.edits import Edits
from ecs_audio.mixer.monitor.audibility import Audibility
from ecs_audio.mixer.monitor.recording import Recorder
from ecs_audio.mixer.music.deck import Deck
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.space.acoustics import Acoustics
from ecs_audio.mixer.space.doppler import Doppler
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.space import Space, Spaces
from ecs_audio.mixer.space.zones import Zones
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.callbacks import Callbacks
from ecs_audio.mixer.voices.requests import Resolver
from ecs_audio.mixer.voices.usage_warnings import UsageWarnings
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import MASTER
from ecs_audio.timing import Timing
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller

_LONGEST_STEP = 7 * 86_400.0  # A longer step counts as this, which keeps a server's clock in range and its work short.
_cores: "weakref.WeakKeyDictionary[Core, None]" = weakref.WeakKeyDictionary()


class Core:
    """Makes a mixer's parts, from the bottom up, and runs them on each frame. The parts below it do not know it."""

    def __init__(self, config: Config, backend: Backend, callbacks: Callbacks) -> None:
        self.backend = backend
        self.guard = Guard()
        self.controller = Controller(config.format, backend.compiled)
        self.pool = Pool(self.controller)
        self.geometry = Geometry(config.axes, config.scale)
        self.groups = Groups(self.controller, self.guard, self.pool)
        self.resolver = Resolver(config.catalogue, config.seed, self.geometry, self.groups)
        self.library = Library(
            self.controller,
            backend,
            config.root,
            self.resolver.catalogue,
            config.stream_seconds,
            config.cache_bytes,
            config.watch,
        )

        self.spaces = Spaces(self.pool, self.geometry, config.air, config.split_screen, config.pan_width)
        self.zones = Zones(self.geometry)
        self.acoustics = Acoustics(self.controller, self.guard, self.pool, self.geometry, self.zones)
        self.doppler = Doppler(self.pool, self.spaces, config.doppler) if config.doppler else None

        self.voices = Voices(self.controller, self.guard, self.pool, self.geometry, callbacks)
        for id, entry in self.resolver.catalogue.items():
            self.voices.limits.set_limit(id, entry.limit, ())
        self.usage_warnings = UsageWarnings(backend, self.controller, self.pool)
        self.admission = Admission(
            backend,
            self.library,
            self.resolver,
            self.pool,
            self.voices,
            self.groups,
            self.spaces,
            self.usage_warnings,
            self.doppler,
        )
        self.audibility = Audibility(backend, self.controller, self.pool, self.voices, self.groups, self.usage_warnings)
        self.ducking = Ducking(self.guard, self.groups, self.audibility.is_handle_heard)
        self.holds = Holds(self.guard, self.groups, self.pool)
        self.states = MixStates(self.guard, self.groups)
        mix = DeclaredMix(self.groups, self.ducking, self.states)
        if config.catalogue is not None:
            mix.apply(config.catalogue)
        self.recorder = Recorder(self.controller, self.library.pump)

        self.update_timing = Timing()
        self.pass_timing = Timing()
        self.destroyed = False
        self._is_shut_down = False
        self._updated_at = time.perf_counter()

        backend.open(self.controller, config.device, config.reconnect, self.library.pump.catch_up)
        parts = MixerParts(backend, self.controller, self.pool, self.resolver, self.admission, self.voices)
        self.deck = Deck(parts, self.groups, self.guard)
        self._edits: Edits | None = None
        if config.watch:
            self._edits = Edits(self.library, config.catalogue, self.resolver, self.voices, self.groups, mix)
        _cores[self] = None

    @property
    def game_time(self) -> float:
        """The sum of every update's step."""
        return self.pool.row.game_time

    def set_rendering(self, hrtf: bool, mono: bool) -> None:
        if hrtf:
            self.groups.prepare_hrtf()
        self.controller.draft.hrtf = hrtf and not mono
        self.controller.draft.mono = mono
        self.controller.changed = True

    def stop_group(self, name: str, fade: float) -> None:
        if group := self.groups.by_name.get(name):
            self.voices.stop_each([self.voices.live[handle] for handle in sorted(group.all_handles())], fade)
            self.voices.captions.remove_ended(lambda origin: group in origin.group.lineage())
        self.deck.forget(name)
        if name == MASTER:
            self.groups.end_tails(fade)
            self.acoustics.end_tails(self.groups.frames(fade))

    def flush(self) -> None:
        if not self.destroyed:
            self.send(self.follow_listeners())

    def follow_listeners(self) -> Space:
        """Returns the current space."""
        default = self.spaces.follow_default()
        return self.spaces.worlds.current_space() or default

    def send(self, current: Space) -> None:
        """A flush, for callers that have followed the listeners. With no room in the rings, the changes wait."""
        controller = self.controller
        pool = self.pool
        self.deck.before_send()
        self.usage_warnings.sent()
        self.acoustics.before_rating(current)
        self.states.before_flush(self.acoustics.state_depths)
        self.groups.before_flush()
        if not (controller.changed or pool.is_busy() or self.ducking.ducks or self.acoustics.is_active):
            return
        if not controller.has_room(pool.most_messages()):
            self.backend.make_room()
            if not controller.has_room(pool.most_messages()):
                return
        while pool.settle():  # A loop that has lost its slot may be owed another.
            self.voices.take_events()
        self.ducking.before_commit()
        self.acoustics.before_commit()
        if controller.has_room(pool.most_messages()):  # Those two may have added messages.
            controller.commit(pool.post)

    def update(self, dt: float | None) -> None:
        """A frame's work, but for the game's callbacks. With no `dt`, the step is the time since the last one."""
        self.guard.settled = True
        if self.destroyed:
            return
        began = time.perf_counter()
        self.usage_warnings.updated(dt)
        self._step(min(_LONGEST_STEP, began - self._updated_at if dt is None else dt))
        self._updated_at = began
        self.update_timing.add(time.perf_counter() - began)

    def _step(self, dt: float) -> None:
        self.pool.row.game_time += dt
        self.spaces.worlds.before_update()
        self.voices.reap()
        self._follow_edits()
        if self.voices.playheads.virtual_feeds:
            self.voices.playheads.drain_virtual_feeds()
        current = self.follow_listeners()
        self._follow_motion(dt, current)
        self.send(current)
        self.backend.poll(dt)
        self.voices.reap()
        if self.backend.state == "failed":
            self._stop_everything()
        self.controller.free_retired()
        self.hear_markers()
        self.library.update()
        self.deck.end_frame()

    def _follow_edits(self) -> None:
        ids = None if self._edits is None else self._edits.apply()
        if ids is not None:
            self.deck.follow_edits()
            self.spaces.worlds.follow_edits(ids)

    def _follow_motion(self, dt: float, current: Space) -> None:
        spaces = [self.spaces.default, *self.spaces.worlds.active_spaces()]
        for space in spaces:
            if space.level is not None:
                space.level.before_update()
        self.acoustics.update(dt, current, spaces)
        if self.doppler is not None:
            self.doppler.update(dt, spaces)

    def hear_markers(self) -> None:
        if self.voices.markers.are_awaited:
            self.voices.hear_markers(self.backend.heard_frame())

    def _stop_everything(self) -> None:
        self.deck.stop(0.0)
        for voice in list(self.voices.live.values()):
            self.voices.release(voice)

    def destroy(self) -> None:
        """Each step is safe twice, so a call that was interrupted can be made again."""
        if self._is_shut_down:
            return
        self.destroyed = True
        self.usage_warnings.closing()
        self.backend.close()
        self.recorder.stop()
        self._stop_everything()
        if self._edits is not None:
            self._edits.close()
        self.library.close()
        self.backend.when_engine_stops(lambda: self.controller.forget_retired())  # Keeps all the parts until then.
        self.spaces.worlds.mixer_destroyed()
        self._is_shut_down = True

    def finalize(self) -> None:
        """For a mixer that the game has let go of. The collector may call this on any thread, and during any call."""
        if self.guard.busy:
            self.guard.put_off(self.destroy)
        else:
            self.guard.run_now(self.destroy)

    def abandon(self) -> None:
        """In a forked child: the mixer counts as destroyed, and what it shares with the parent is left alone."""
        if self.destroyed:
            return
        self.destroyed = True
        self._is_shut_down = True
        self.backend.abandon()
        self.library.abandon()
        self.recorder.abandon()
        self._stop_everything()
        if callbacks := self.voices.callbacks():
            callbacks.ends_due.clear()
        self.spaces.worlds.mixer_destroyed()


def newest_core() -> Core | None:
    return next((core for core in reversed(list(_cores)) if not core.destroyed), None)


def _abandon_all() -> None:
    for core in list(_cores):
        core.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_all)
