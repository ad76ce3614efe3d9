"""Which Zones a world has, and where."""

import numpy as np

from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.space.zone import zone_types
from ecs_audio.mixer.space.zones import Zones
from ecs_audio.world import esper_private
from ecs_audio.world.positions import Positions
from ecs_audio.world.requests import absent_entities


class WorldZones:
    """Keeps the mixer's table for one world in step with its Zone components."""

    def __init__(self, zones: Zones, space: Space, positions: Positions | None) -> None:
        self._zones = zones
        self._space = space
        self._positions = positions
        self._table = zones.make_table([])
        self._entities: list[int] = []
        self._followers = np.zeros(0, np.intp)
        self._components: list[object] = []
        self._changes = esper_private.Changes()

    def follow(self) -> None:
        if not self._entities and esper_private.has_none(zone_types()):
            return
        if self._changes.happened():
            self._list()
        if self._positions and self._components:
            self._table.move(self._followers, self._positions.read_all(self._components).T)
        if self._entities:
            self._zones.tables[self._space] = self._table
        else:
            self.close()

    def _list(self) -> None:
        entities, zones = esper_private.query(*zone_types())
        absent = absent_entities()
        if absent and not absent.isdisjoint(entities):
            zones = [zone for entity, zone in zip(entities, zones, strict=True) if entity not in absent]
            entities = [entity for entity in entities if entity not in absent]
        followers = self._followers[:0]
        self._components = []
        if self._positions and not (placed := esper_private.holders(self._positions.kind)).isdisjoint(entities):
            followers = np.flatnonzero(np.fromiter(map(placed.__contains__, entities), bool, len(entities)))
            self._components = esper_private.components(filter(placed.__contains__, entities), self._positions.kind)
        if zones != self._table.zones or not np.array_equal(followers, self._followers):
            self._table = self._zones.make_table(zones)
        self._entities = entities
        self._followers = followers

    def close(self) -> None:
        self._zones.remove(self._space)
