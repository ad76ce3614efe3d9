"""The Zones of each space, as the engine reads them."""

import numpy as np
from numpy.typing import NDArray

from ecs_audio.effects import last_edit
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.space.zone import Zone, last_zone_edit, packed_shapes
from ecs_audio_backends.engine.control.acoustics.rows import NOWHERE, Place, ZoneShape
from ecs_audio_backends.engine.dialect import table


class ZoneTable:
    """The Zones of one space. Their shapes are all kept up to date, but their reverbs only near the listeners."""

    def __init__(self, zones: list[Zone], y_up: bool) -> None:
        self.zones = zones
        self._y_up = y_up
        count = max(1, len(zones))
        self.shapes = table(ZoneShape, count, stable=False)
        self.places = table(Place, count, stable=False, lazy=True)
        self._rows = np.asarray(self.shapes).view(np.float64).reshape(count, -1)[: len(zones)]
        self._packed_at = -1
        self._moved: tuple[NDArray[np.intp], NDArray[np.float64]] | None = None
        self._described: set[int] = set()
        self._described_at = (-1, -1)

    def move(self, indices: NDArray[np.intp], places: NDArray[np.float64]) -> None:
        """Gives some Zones the places of their entities."""
        self._moved = indices, places
        self._rows[indices, :3] = places

    def rows(self) -> NDArray[np.float64]:
        """Brings the shapes up to date, and returns them with a column for each field of `ZoneShape`."""
        edit = last_zone_edit()
        if self._packed_at != edit:
            self._rows.ravel()[:] = np.frombuffer(packed_shapes(self.zones, self._y_up))
            if self._moved:
                self.move(*self._moved)
            self._packed_at = edit
        return self._rows

    def describe(self, indices: list[int]) -> None:
        """Brings the places of these Zones up to date with their reverbs."""
        edits = last_zone_edit(), last_edit()
        if edits != self._described_at:
            self._described = set()
            self._described_at = edits
        if not self._described.issuperset(indices):
            for index in indices:
                _describe(self.zones[index], self.places[index])
            self._described.update(indices)


def _describe(zone: Zone, place: Place) -> None:
    reverb = zone.reverb
    if reverb is None:
        place.key = NOWHERE
        return
    place.key = -id(zone)
    place.decay = reverb.decay
    place.size = reverb.size or 0.0
    place.damping = reverb.damping
    place.wet = reverb.wet


class Zones:
    """Holds the table of each space that has Zones."""

    def __init__(self, geometry: Geometry) -> None:
        self._y_up = geometry.axes == "y_up"
        self.tables: dict[Space, ZoneTable] = {}

    def make_table(self, zones: list[Zone]) -> ZoneTable:
        return ZoneTable(zones, self._y_up)

    def replace(self, space: Space, zones: list[Zone]) -> None:
        for zone in zones:
            if not isinstance(zone, Zone):
                raise TypeError(f"zones must be Zones, not {zone!r:.80}")
        if zones:
            self.tables[space] = self.make_table(zones)
        else:
            self.remove(space)

    def remove(self, space: Space) -> None:
        self.tables.pop(space, None)
