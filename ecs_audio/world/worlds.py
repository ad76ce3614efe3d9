"""The worlds that share a mixer. esper tells nobody when one is left or deleted, so every update looks."""

import logging
import weakref
from collections.abc import Callable, Iterable
from operator import attrgetter

import esper

from ecs_audio.mixer.core import Core
from ecs_audio.mixer.space.geometry import Point
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.world import esper_private
from ecs_audio.world.components import Sounds, sound_types
from ecs_audio.world.positions import Positions
from ecs_audio.world.world_audio import WorldAudio

log = logging.getLogger("ecs_audio")

LEFT_SECONDS = 0.25
_UPDATES_BEFORE_WARNING = 3
_space_of = attrgetter("space")


class Worlds:
    """Suspends a world that has been left, and closes one that has gone. A suspended one costs nothing a frame.

    `installed_core` gives the mixer of the current world.
    """

    def __init__(self, core: Core, installed_core: Callable[[], Core | None]) -> None:
        self._core = core
        self._installed_core = installed_core
        self.positions: Positions | None = None
        """What the newest world follows."""
        self._by_name: dict[str, tuple[WorldAudio, weakref.ref[esper.Processor]]] = {}
        self._active: dict[WorldAudio, int] = {}  # With the passes that each had made at the last update.
        self._names: list[str] = []
        self._lost_processor = False
        self._unheard_updates: dict[str, int] = {}
        core.spaces.current = self._current_space

    def add(self, world: WorldAudio, processor: esper.Processor) -> None:
        if world.name in self._by_name:
            self._close(self._by_name[world.name][0])
        self._by_name[world.name] = world, weakref.ref(processor, self._note_lost_processor)
        self.positions = world.positions
        self._names = []
        self.activate(world)

    def activate(self, world: WorldAudio) -> None:
        self._active.setdefault(world, -1)
        world.space.set_suspended(False)

    def _note_lost_processor(self, reference: object) -> None:
        self._lost_processor = True

    def _current(self) -> WorldAudio | None:
        found = self._by_name.get(esper.current_world)
        return found[0] if found else None

    def _current_space(self) -> Space:
        found = self._by_name.get(esper.current_world)
        return found[0].listeners.follow() if found else self._core.spaces.follow_default()

    def entity_listener(self) -> Listener | None:
        world = self._current()
        heard = world and world.listeners.follow().last_good[0]
        return Listener(*heard) if world and heard and world.listeners.entities else None

    def place_of(self, entity: int) -> Point | None:
        world = self._current()
        return world.place_of(entity) if world and esper_private.identity(entity) is not None else None

    def follow(self, voice: Voice, entity: int) -> None:
        if world := self._current():
            world.follow(voice, entity)

    def unfollow(self, voice: Voice) -> None:
        for world, _ in self._by_name.values():
            world.unfollow(voice)

    def follow_edits(self, ids: set[str]) -> None:
        for world, _ in self._by_name.values():
            world.follow_edits(ids)

    def active_spaces(self) -> Iterable[Space]:
        return map(_space_of, self._active)

    def before_update(self, dt: float) -> None:
        self._close_those_that_have_gone()
        current = self._current()
        if current is not None:
            if current.passes == self._active.get(current, current.passes):  # The world is paused.
                current.idle()
            self._active[current] = current.passes
        for world in self._active:
            world.passes_since_update = 0
        if len(self._active) > (current is not None):
            for world in list(self._active):
                if world is not current and self._core.game_time - world.passed_at >= LEFT_SECONDS:
                    world.space.set_suspended(True)
                    del self._active[world]
        if current is None or not current.passes:
            self._warn_of_unheard_sounds()

    def _close_those_that_have_gone(self) -> None:
        names = esper.list_worlds()
        if names != self._names or self._lost_processor:
            self._names = names
            self._lost_processor = False
            kept = set(names)
            for world, processor in list(self._by_name.values()):
                if world.name not in kept or processor() is None:
                    self._close(world)
        if found := self._by_name.get(esper.current_world):
            installed = found[1]()
            if installed is None or esper.get_processor(type(installed)) is not installed:
                self._close(found[0])

    def _close(self, world: WorldAudio) -> None:
        world.close()
        del self._by_name[world.name]
        self._active.pop(world, None)

    def _warn_of_unheard_sounds(self) -> None:
        name = esper.current_world
        core = self._installed_core()
        count = self._unheard_updates.get(name, 0)
        if count >= _UPDATES_BEFORE_WARNING or core not in (None, self._core):
            return
        kinds: list[type] = [*sound_types(), Sounds]
        if any(esper.get_component(kind) for kind in kinds):
            self._unheard_updates[name] = count + 1
            if count + 1 == _UPDATES_BEFORE_WARNING:
                cure = (
                    "esper.process() or ecs_audio.run_pass() each frame" if core else "ecs_audio.install(mixer) in it"
                )
                log.warning("The world %r has Sounds that no audio pass has seen: call %s.", name, cure)

    def mixer_destroyed(self) -> None:
        for world, _ in list(self._by_name.values()):
            self._close(world)
        self._installed_core()  # It removes the processor of a destroyed mixer.
