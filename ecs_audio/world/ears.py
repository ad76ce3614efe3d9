"""Which Listener hears."""

import logging
from collections.abc import Callable

import esper

from ecs_audio.mixer.core import Core
from ecs_audio.mixer.space import Listener
from ecs_audio.mixer.voice import Scope
from ecs_audio.world.places import Places

log = logging.getLogger("ecs_audio")


class Ears:
    def __init__(self, core: Core, scope: Scope, places: Places | None) -> None:
        self._core, self._scope, self._places = core, scope, places
        self.entity: int | None = None
        self.count = 0
        self._warned_of_many = self._warned_of_none = False

    def follow(self, absent: set[int], sounds_follow: bool, has_places: Callable[[], object]) -> None:
        space = self._core.space
        active = {
            entity: ears for entity, ears in esper.get_component(Listener) if ears.active and entity not in absent
        }
        self.count = len(active)
        if self.entity not in active:
            self.entity = min(active, default=None)
        other = space.hearer
        if other is not self._scope:
            # A world with nothing to hear, such as a HUD that runs in turn with the game, leaves the ears alone.
            if other is not None and not (other.held or active or has_places()):
                return
            # The sounds of a world that has just been left must not be heard from the next one's ears.
            if other is not None:
                self._core.voices.pin(other, True)
            self._core.voices.pin(self._scope, False)
            space.hearer = self._scope
        if self.entity is None:
            if space.driven:
                space.listener.x = space.listener.y = space.listener.z = 0.0
                space.listener.forward = space.listener.up = None
                space.driven = False
            elif sounds_follow and not self._warned_of_none and space.listener == Listener():
                self._warned_of_none = True
                log.warning("Sounds follow their entities, but no entity has a Listener: the ears are at the origin.")
        else:
            if len(active) > 1 and not self._warned_of_many:
                self._warned_of_many = True
                log.warning("%d Listeners are active. The one on entity %d hears.", len(active), self.entity)
            ears, listener = active[self.entity], space.listener
            listener.x, listener.y, listener.z = self.place_of(self.entity, ears)
            listener.forward, listener.up, space.driven = ears.forward, ears.up, True
        space.follow_listener()

    def place_of(self, entity: int, ears: Listener) -> tuple[float, float, float]:
        component = esper.try_component(entity, self._places.kind) if self._places else None
        return self._places.read(component) if self._places and component is not None else (ears.x, ears.y, ears.z)
