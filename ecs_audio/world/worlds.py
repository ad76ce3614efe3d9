"""The worlds that share a mixer. esper tells nobody when one is left or deleted, so every update looks."""

import logging
import weakref
from collections.abc import Callable
from typing import Any

import esper

from ecs_audio.mixer.link import MixerLink, Worlds
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.options import Point
from ecs_audio.world import esper_private
from ecs_audio.world.components import holder_types
from ecs_audio.world.positions import PositionSpec
from ecs_audio.world.trails import Trails
from ecs_audio.world.world_audio import WorldAudio

log = logging.getLogger("ecs_audio")

LEFT_SECONDS = 0.25
_UPDATES_BEFORE_WARNING = 3


class EsperWorlds(Worlds[Any]):
    """Suspends a world that has been left, and closes one that has gone. A suspended one costs nothing a frame.

    `installed_mixer` gives the mixer of the current world.
    """

    def __init__(self, mixer: MixerLink, installed_mixer: Callable[[], MixerLink | None]) -> None:
        self._mixer = mixer
        self._installed_mixer = installed_mixer
        self.position: PositionSpec | None = None
        """What the newest world follows."""
        self.made_by_install = False
        self._by_name: dict[str, tuple[WorldAudio, weakref.ref[esper.Processor]]] = {}
        self._active: dict[WorldAudio, int] = {}
        """Those that have not been left, with the passes that each had made at the last update."""
        self._names: list[str] = []
        self._trails = Trails()
        self._lost_processor = False
        self._unheard_updates = 0
        self._warned_of: set[str] = set()

    def add(self, world: WorldAudio, processor: esper.Processor) -> None:
        if world.name in self._by_name:
            self._close(self._by_name[world.name][0])
        self._by_name[world.name] = world, weakref.ref(processor, self._note_lost_processor)
        self.position = world.positions.spec
        self._names = []
        self.activate(world)

    def activate(self, world: WorldAudio) -> None:
        self._active.setdefault(world, -1)
        world.link.set_suspended(False)

    def has_any(self) -> bool:
        """Whether any world still has this mixer."""
        self._close_those_that_have_gone()
        return bool(self._by_name)

    def _note_lost_processor(self, reference: object) -> None:
        self._lost_processor = True

    def _current(self) -> WorldAudio | None:
        found = self._by_name.get(esper.current_world)
        return found[0] if found else None

    # What the mixer asks

    def current_space(self) -> Any:
        if esper.current_world not in self._by_name:
            return None
        world, _ = self._by_name[esper.current_world]
        world.listeners.follow()
        return world.link.space

    def active_spaces(self) -> list[Any]:
        return [world.link.space for world in self._active]

    def listener(self) -> Listener | None:
        if (world := self._current()) is None:
            return None
        self._mixer.run(world.listeners.follow)
        return world.listeners.for_the_game()

    def take_pose(self, listener: Listener) -> None:
        world = self._current()
        if (hearing := self.listener()) is not None and world is not None and world.listeners.hearing:
            for axis in "xyz":
                if getattr(listener, axis) != getattr(hearing, axis):  # A write may raise.
                    setattr(hearing, axis, getattr(listener, axis))
            hearing.forward = listener.forward
            hearing.up = listener.up

    def place_of(self, entity: int) -> Point | None:
        if (world := self._current()) is None:
            return None
        world.prepare_play()
        return world.place_of(entity)

    def note_places(self, dt: float) -> None:
        if world := self._current():
            self._trails.note(world.positions, dt)

    def trail_of(self, entity: int) -> list[float]:
        return self._trails.of(entity)

    def forget_trails(self) -> None:
        self._trails = Trails()

    def has_gone(self, entity: int) -> bool:
        return self._current() is not None and esper_private.identity(entity) is None

    def follow(self, handle: int, entity: int) -> None:
        if world := self._current():
            world.follow(handle, entity)

    def unfollow(self, handle: int) -> None:
        for world, _ in self._by_name.values():
            world.unfollow(handle)

    def follow_edits(self, ids: set[str]) -> None:
        for world, _ in self._by_name.values():
            world.follow_edits(ids)

    def before_update(self) -> None:
        self._close_those_that_have_gone()
        current = self._current()
        is_paused = current is not None and current.passes == self._active.get(current, current.passes)
        if current is not None and is_paused:
            self.activate(current)
            current.idle()
        for world, passes in list(self._active.items()):
            self._active[world] = world.passes
            world.link.note_update()
            if world is not current and self._mixer.game_time - world.passed_at >= LEFT_SECONDS:
                world.link.set_suspended(True)
                del self._active[world]
            elif world.passes == passes:
                world.emitters.keep_repeating()
        if current is None or (is_paused and not self._is_processed(current)):
            self._warn_of_unheard_sounds()
        else:
            self._unheard_updates = 0

    def mixer_destroyed(self) -> None:
        for world, _ in list(self._by_name.values()):
            self._close(world)
        self._installed_mixer()  # It removes the processor of a destroyed mixer.

    # Worlds that have gone, and Sounds that no world plays

    def _close_those_that_have_gone(self) -> None:
        names = esper.list_worlds()
        if names != self._names or self._lost_processor:
            self._lost_processor = False
            kept = set(names)
            for world, processor in list(self._by_name.values()):
                if world.name not in kept or processor() is None:
                    self._close(world)
            self._names = names
        if found := self._by_name.get(esper.current_world):
            installed = found[1]()
            if installed is None or esper.get_processor(type(installed)) is not installed:
                self._close(found[0])

    def _close(self, world: WorldAudio) -> None:
        world.close()
        self._active.pop(world, None)
        del self._by_name[world.name]

    def _is_processed(self, world: WorldAudio) -> bool:
        return esper_private.is_processed(self._by_name[world.name][1]())

    def _warn_of_unheard_sounds(self) -> None:
        """For a current world in which no pass of this mixer can run."""
        name = esper.current_world
        if name in self._warned_of or self._installed_mixer() not in (None, self._mixer):
            return
        self._unheard_updates = 0 if esper_private.has_none(holder_types()) else self._unheard_updates + 1
        if self._unheard_updates >= _UPDATES_BEFORE_WARNING:
            self._warned_of.add(name)
            log.warning("The world %r has Sounds, but no audio pass: call ecs_audio.install(mixer) in it.", name)
