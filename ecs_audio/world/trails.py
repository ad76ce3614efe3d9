"""Where entities have lately been, so that the first sound of one that was silent has its Doppler shift at once."""

from collections import deque
from typing import NamedTuple

from ecs_audio.options import MAX_COORDINATE
from ecs_audio.world import esper_private
from ecs_audio.world.positions import Columns, Positions

MAX_ENTITIES = 2000
"""With more that have a place, reading them all would take too much of a frame, and no trails are kept."""
_UPDATES = 12


class _Places(NamedTuple):
    """What one update saw."""

    indices: dict[int, int]
    columns: Columns
    dt: float


class Trails:
    """Keeps the places of the current world's entities at the last few updates."""

    def __init__(self) -> None:
        self._updates: deque[_Places] = deque(maxlen=_UPDATES)
        self._numbering: object = None
        self._epoch: object = None
        self._holders: tuple[dict[int, int], list[object]] = {}, []
        """For each entity with a place, the index of its component, and those components."""

    def note(self, positions: Positions, dt: float) -> None:
        is_followed = 0 < len(esper_private.holders(positions.kind)) <= MAX_ENTITIES
        if not is_followed or self._numbering is not esper_private.numbering():
            self._updates.clear()
            self._numbering = esper_private.numbering()
        if not is_followed:
            return
        if self._epoch is not esper_private.epoch():
            entities, found = esper_private.query(positions.kind)
            self._holders = dict(zip(entities, range(len(entities)), strict=True)), found
            self._epoch = esper_private.epoch()
        indices, components = self._holders
        if components:
            self._updates.append(_Places(indices, positions.read_all(components), dt))

    def of(self, entity: int) -> list[float]:
        """Its x, y, z and dt at each update, oldest first. There are none if it had a bad place."""
        if self._numbering is not esper_private.numbering():
            return []
        values: list[float] = []
        for indices, (xs, ys, zs), dt in self._updates:
            if (index := indices.get(entity)) is not None:
                values += xs[index], ys[index], zs[index], dt
        try:
            trail = list(map(float, values))
        except Exception:  # They are the game's own objects.
            return []
        return trail if sum(map(abs, trail)) <= MAX_COORDINATE * len(trail) else []
