"""Which of a world's Listeners hear."""

import logging
from typing import TypeVar

import esper

from ecs_audio.mixer.space.geometry import Point
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.space import Space, Spaces
from ecs_audio.mixer.space.walls import WALLS_TYPES, Walls
from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled
from ecs_audio.world.positions import Positions
from ecs_audio.world.requests import component_at

log = logging.getLogger("ecs_audio")

Component = TypeVar("Component")


def _present(kind: type[Component]) -> list[tuple[int, Component]]:
    """Those on the entities of the current world that are neither deleted nor disabled."""
    if not esper_private.holders(kind):
        return []
    deleted = esper_private.dying()
    disabled = esper_private.holders(Disabled)
    return [pair for pair in esper.get_component(kind) if pair[0] not in deleted and pair[0] not in disabled]


def active_listeners() -> dict[int, Listener]:
    """Those of the current world that can hear, by entity."""
    return {entity: ears for entity, ears in _present(Listener) if ears.active}


def place_of_listener(ears: Listener, component: object | None, positions: Positions | None) -> Point:
    """`component` is the one that its entity has for it to follow."""
    return positions.read(component) if positions and component is not None else (ears.x, ears.y, ears.z)


class Listeners:
    """Keeps a world's space on its Listeners and its Walls. A chosen Listener is kept for as long as it is active."""

    def __init__(self, spaces: Spaces, positions: Positions | None) -> None:
        self._spaces = spaces
        self._positions = positions
        self.space = spaces.make()
        self._entities: list[int] = []
        self.count = 0
        """How many are active, whether or not they hear."""
        self._changes = esper_private.Changes()
        # As of the last search: whether each was inactive, whether it hears, and the component that it follows.
        self._present: list[tuple[Listener, bool, bool, object]] = []
        self._walls: Walls | None = None
        self._warned_of_many = self._warned_of_walls = False

    @property
    def entities(self) -> list[int]:
        """Those that hear."""
        return self._entities

    @entities.setter
    def entities(self, entities: list[int]) -> None:
        self._entities, self._changes = entities, esper_private.Changes()

    def follow(self) -> Space:
        """It runs twice a frame and in every `play`, so esper is searched only after a change."""
        if self._changes.happened():
            self._search()
        space = self.space
        readings = []
        for ears, inactive, hears, component in self._present:
            if (not ears.active) is not inactive:
                self._search()
                return self.follow()
            if hears:
                x, y, z = place_of_listener(ears, component, self._positions)
                readings.append((x, y, z, ears.forward, ears.up))
        space.lacks_listener = False
        if not readings:
            readings = [self._spaces.reading()]
            space.lacks_listener = not any(readings[0][:3])
        space.follow(readings, self._spaces.walls if self._walls is None else self._walls)
        return space

    def _search(self) -> None:
        present = dict(_present(Listener))
        active = [entity for entity, ears in present.items() if ears.active]
        self.count = len(active)
        if active != self._entities:
            self._choose(active)
        self._present = [
            (present.pop(each), False, True, component_at(each, self._positions)) for each in self._entities
        ]
        self._present += [(ears, not ears.active, False, None) for ears in present.values()]
        walls = {entity: walls for kind in WALLS_TYPES for entity, walls in _present(kind)}
        if len(walls) > 1 and not self._warned_of_walls:
            self._warned_of_walls = True
            log.warning("%d entities have Walls, but only those of entity %d are heard.", len(walls), max(walls))
        self._walls = walls[max(walls)] if walls else None

    def _choose(self, active: list[int]) -> None:
        kept = [entity for entity in self._entities if entity in active]
        self._entities = (kept + sorted(set(active).difference(kept)))[: self._spaces.most_listeners]
        if len(active) > len(self._entities) and not self._warned_of_many:
            self._warned_of_many = True
            hearing = ", ".join(map(str, self._entities))
            cure = "" if self._spaces.most_listeners > 1 else " With split_screen=True, up to four would."
            log.warning("%d Listeners are active, but only entity %s hears.%s", len(active), hearing, cure)
