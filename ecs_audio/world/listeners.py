"""Which of a world's Listeners hear, and where the ears are when none does."""

import logging
import operator
from collections.abc import Callable
from typing import Any

from ecs_audio.mixer.link import Reading, WorldLink
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.walls import Walls
from ecs_audio.options import Point, checked_place
from ecs_audio.world import esper_private
from ecs_audio.world.positions import Positions
from ecs_audio.world.queries import present
from ecs_audio.world.stand_ins import MisfiledWarnings

log = logging.getLogger("ecs_audio")


def active_listeners() -> dict[int, Listener]:
    """Those of the current world that can hear, by entity."""
    return {entity: ears for entity, ears in present(Listener).items() if ears.active}


def place_of_listener(entity: int, ears: Listener, positions: Positions) -> Point:
    """Raises ValueError if it has a bad place, or follows a component that has."""
    component = positions.component_of(entity)
    return checked_place(ears.x, ears.y, ears.z) if component is None else positions.read(component)


def _reading(ears: Listener) -> Reading:
    return ears.x, ears.y, ears.z, ears.forward, ears.up


class Listeners:
    """Keeps a world's ears on its Listeners, and its Walls current. A chosen Listener is kept while it is active.

    `before_change` is called before the ears pass to another Listener, or lose their last.
    """

    def __init__(
        self, link: WorldLink[Any], positions: Positions, misfiled: MisfiledWarnings, before_change: Callable[[], None]
    ) -> None:
        self._link = link
        self._positions = positions
        self._misfiled = misfiled
        self._before_change = before_change
        self.hearing: dict[int, Listener] = {}
        self.count = 0
        """How many are active, whether or not they hear."""
        self.resting: list[Listener] = []
        """Where the ears stay after the last Listener has gone."""
        self._fallback: tuple[Listener, str] | None = None
        """The mixer's own listener when they came to rest, and its values. A change to it ends the rest."""
        self._preferred: list[int] = []
        self._changes = esper_private.Changes()
        self._activity: list[tuple[Listener, bool]] = []
        """Each Listener that is present, and whether it was active at the last search."""
        self._followed: list[tuple[Listener, object | None]] = []
        """Each Listener that hears, and the component that it takes its place from, if any."""
        self._walls: Walls | None = None
        self._said: set[str] = set()

    def search_again(self) -> None:
        self._changes = esper_private.Changes()

    def restore(self, hearing: list[int], resting: list[Listener]) -> None:
        self._preferred = hearing
        self.hearing = {}
        self._rest_at(resting)
        self.search_again()

    def follow(self) -> None:
        """It runs twice a frame and in every `play`, so esper is searched only after a change."""
        is_stale = self._changes.happened()
        for ears, was_active in self._activity:
            is_stale |= bool(ears.active) != was_active
        if is_stale:
            self._search()
        try:
            readings = self._readings() if self._followed else self._resting_readings()
        except ValueError as error:
            self._warn_once("The listener stays where it was: %s", error)
            readings = self._link.heard_from()
        self._link.hear_from(readings, self._walls)

    def _readings(self) -> list[Reading]:
        """The mixer checks their values, when they have changed."""
        readings = []
        for ears, component in self._followed:
            x, y, z = (ears.x, ears.y, ears.z) if component is None else self._positions.read_unchecked(component)
            readings.append((x, y, z, ears.forward, ears.up))
        return readings

    def _resting_readings(self) -> list[Reading]:
        """None at all means that the mixer's own listener hears."""
        if self._fallback is not None:
            ears, values = self._fallback
            if ears is not self._link.mixer.listener or repr(ears) != values:
                self._rest_at([])
        return [_reading(ears) for ears in self.resting]

    def _rest_at(self, resting: list[Listener]) -> None:
        ears = self._link.mixer.listener
        self._fallback = (ears, repr(ears)) if resting else None
        self.resting = resting

    def _search(self) -> None:
        listeners = present(Listener, self._misfiled)
        active = {entity: ears for entity, ears in listeners.items() if ears.active}
        hearing = {entity: active[entity] for entity in self._choose(active)}
        if len(hearing) != len(self.hearing) or any(map(operator.is_not, hearing.values(), self.hearing.values())):
            self._before_change()
            self._rest_at([] if hearing else [Listener(*pose) for pose in self._link.heard_from()])
        self.hearing = hearing
        self._followed = [(ears, self._positions.component_of(entity)) for entity, ears in hearing.items()]
        self._preferred = list(hearing)
        self.count = len(active)
        self._activity = [(ears, entity in active) for entity, ears in listeners.items()]
        self._walls = self._find_walls()

    def _choose(self, active: dict[int, Listener]) -> list[int]:
        most = self._link.mixer.most_listeners
        kept = [entity for entity in self._preferred if entity in active]
        chosen = (kept + sorted(active.keys() - kept))[:most]
        if len(active) > most:
            cure = "" if most > 1 else " With split_screen=True, up to four would."
            hearing = ", ".join(map(str, chosen))
            self._warn_once("%d Listeners are active, but only entity %s hears.%s", len(active), hearing, cure)
        return chosen

    def _find_walls(self) -> Walls | None:
        walls = present(Walls, self._misfiled)
        if len(walls) > 1:
            self._warn_once("%d entities have Walls, but only those of entity %d are heard.", len(walls), max(walls))
        return walls[max(walls)] if walls else None

    def _warn_once(self, message: str, *arguments: object) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning(message, *arguments)

    def for_the_game(self) -> Listener | None:
        """What `mixer.listener` gives, so that a write to it is heard. None if the mixer's own listener hears."""
        for entity, ears in self.hearing.items():
            if self._positions.component_of(entity) is None:
                return ears
            return _FollowingListener.of(entity, ears, self._link.heard_from()[0][:3])
        return self.resting[0] if self.resting else None


class _FollowingListener(Listener):
    """A copy of a Listener, at the place of the component that it follows. Other writes go to the Listener itself."""

    _original: tuple[int, Listener] | None = None

    @classmethod
    def of(cls, entity: int, ears: Listener, place: Point) -> Listener:
        copy = cls()
        vars(copy).update(vars(ears), x=place[0], y=place[1], z=place[2], _original=(entity, ears))
        return copy

    def __setattr__(self, name: str, value: Any) -> None:
        if self._original is not None:
            entity, ears = self._original
            if name in ("x", "y", "z"):
                raise AttributeError(
                    f"the ears follow entity {entity}: move its position component, not mixer.listener"
                )
            setattr(ears, name, value)
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Listener, (*_reading(self), self.active, self.bucket)

    def __eq__(self, other: object) -> bool:
        return Listener(*self.__reduce__()[1]) == other
