"""From the Zones around each listener to the weight of each reverb."""

import math

import numpy as np
from numpy.typing import NDArray

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.effects import Reverb
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.reverb_bank import ReverbBank, Settings, settings_of
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.space.zone import Zone, edits_of_zones, encode_zones
from ecs_audio_backends import library
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.hearing.zones import ZONE_FIELDS, find_zones


class ZoneTable:
    """The Zones of one space, as rows of ZONE_FIELDS."""

    def __init__(self, zones: list[Zone], y_up: bool) -> None:
        self.zones = zones
        self._y_up = y_up
        self.found = np.zeros(len(zones), np.int64).data
        self.depths = np.zeros(len(zones)).data
        self._rows = np.zeros((len(zones), len(ZONE_FIELDS)))
        self._edits = -1
        self._moved: tuple[NDArray[np.intp], NDArray[np.float64]] | None = None

    def move(self, indices: NDArray[np.intp], places: NDArray[np.float64]) -> None:
        """Gives some Zones the places of their entities."""
        self._moved = indices, places
        self._rows[indices, :3] = places

    def rows(self) -> NDArray[np.float64]:
        if self._edits != edits_of_zones():
            self._edits = edits_of_zones()
            self._rows.ravel()[:] = np.frombuffer(encode_zones(self.zones, self._y_up))
            if self._moved:
                self.move(*self._moved)
        return self._rows

    def size_of(self, index: int) -> tuple[float, float]:
        """Its area on the ground, and then its height."""
        half_x, half_y, half_z, radius = self._rows[index, 3:7].tolist()
        across, up = (half_z, half_y) if self._y_up else (half_y, half_z)
        return 4 * half_x * across + math.pi * radius * radius, up + radius


class Zones:
    """Sends the engine the reverbs that the listeners of every space are in."""

    def __init__(self, controller: Controller, pool: Pool, geometry: Geometry) -> None:
        self._pool = pool
        self._y_up = geometry.axes == "y_up"
        self._bank = ReverbBank(controller)
        self._find = library.bind(find_zones, controller.compiled)
        self.tables: dict[Space, ZoneTable] = {}
        """Only for the spaces that have Zones and are heard."""

    def make_table(self, zones: list[Zone]) -> ZoneTable:
        return ZoneTable(zones, self._y_up)

    def replace(self, space: Space, zones: list[Zone]) -> None:
        for zone in zones:
            if not isinstance(zone, Zone):
                raise TypeError(f"zones must be Zones, not {zone!r:.80}")
        self.remove(space)
        if zones:
            self.tables[space] = self.make_table(zones)

    def remove(self, space: Space) -> None:
        if self.tables.pop(space, None):
            for pose in space.row.poses:
                pose.in_zone = 0.0
            self._pool.rate_all()

    def before_flush(self) -> None:
        """A listener's depth in Zones scales the sends that it hears, and the reverbs share what is sent."""
        if not (self.tables or self._bank.is_fed):
            return
        powers: dict[Settings, float] = {}
        reverbs: dict[Settings, Reverb] = {}
        total = 0.0
        for space, table in list(self.tables.items()):
            if space.suspended:
                self.remove(space)
                continue
            for pose in space.row.poses[: space.row.listeners]:
                weights = self._weigh(table, self._find(pose, table.rows().ravel(), table.found, table.depths), reverbs)
                depth = sum(weights.values())
                if depth != pose.in_zone:
                    pose.in_zone = depth
                    self._pool.rate_all()
                total += depth * depth
                for settings, weight in weights.items():
                    powers[settings] = powers.get(settings, 0.0) + weight * weight
        self._bank.feed({key: (reverbs[key], math.sqrt(power / total)) for key, power in powers.items() if power})

    @staticmethod
    def _weigh(table: ZoneTable, count: int, reverbs: dict[Settings, Reverb]) -> dict[Settings, float]:
        """The smallest Zone takes its depth as its share, and each larger one does so of what is left."""
        weights: dict[Settings, float] = {}
        found = list(zip(table.found[:count], table.depths[:count], strict=True))
        left = 1.0
        if count > 1:
            found.sort(key=lambda item: table.size_of(item[0]))
        for index, depth in found:
            reverb = table.zones[index].reverb
            settings = settings_of(reverb)
            reverbs.setdefault(settings, reverb)
            weights[settings] = weights.get(settings, 0.0) + left * depth
            left *= 1.0 - depth
            if not left:
                break
        return weights
