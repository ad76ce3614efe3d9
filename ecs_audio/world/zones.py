"""Which Zones a world has, and where."""

from typing import Any

from ecs_audio.mixer.link import WorldLink
from ecs_audio.mixer.space.zone import Zone
from ecs_audio.world import esper_private
from ecs_audio.world.components import with_subclasses
from ecs_audio.world.positions import Positions
from ecs_audio.world.queries import present_of_type
from ecs_audio.world.stand_ins import MisfiledWarnings


class WorldZones:
    """Keeps the mixer in step with one world's Zone components."""

    def __init__(self, link: WorldLink[Any], positions: Positions, misfiled: MisfiledWarnings) -> None:
        self._link = link
        self._positions = positions
        self._misfiled = misfiled
        self._zones: list[Zone] = []
        self._followers: list[int] = []
        """The indices of the Zones that follow a component."""
        self._followed: list[object] = []
        self._changes = esper_private.Changes()

    def search_again(self) -> None:
        self._changes = esper_private.Changes()

    def follow(self) -> None:
        if not self._zones and esper_private.has_none(with_subclasses(Zone)):
            return
        if self._changes.happened():
            self._search()
        places = self._positions.read_all(self._followed) if self._followed else None
        self._link.set_zones(self._zones, self._followers, places)

    def _search(self) -> None:
        entities: list[int] = []
        zones: list[Zone] = []
        for kind in with_subclasses(Zone):
            found = present_of_type(kind, self._misfiled)
            entities += found.keys()
            zones += found.values()
        components = []
        if not esper_private.holders(self._positions.kind).isdisjoint(entities):
            components = esper_private.components(entities, self._positions.kind)
        followers = [index for index, component in enumerate(components) if component is not None]
        self._followed = [components[index] for index in followers]
        if zones != self._zones or followers != self._followers:  # New lists tell the link that something changed.
            self._zones = zones
            self._followers = followers
