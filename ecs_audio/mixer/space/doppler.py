"""The memory that Doppler needs. Its rules are in the engine's `control/pool/doppler.py`."""

import weakref
from collections.abc import Collection, Iterable

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio.mixer.space.space import Space
from ecs_audio_backends.engine.control.hearing.motion import Motion, Motions
from ecs_audio_backends.engine.control.pool.doppler import inherit_motion, update_doppler
from ecs_audio_backends.engine.control.rows import MAX_LISTENERS
from ecs_audio_backends.engine.dialect import table

SPEED_OF_SOUND = 343.3
_MOST_ELDERS = 8
_SPARE_ENTITIES = 64


class _Tracks:
    """What is remembered of one space."""

    def __init__(self) -> None:
        self.listeners = _motions(MAX_LISTENERS)
        self.elders: dict[int, tuple[int, ...]] = {}
        """For each entity, the handles of its oldest voices. Some may have ended."""


class Doppler:
    """Remembers how each voice and each listener has been moving."""

    def __init__(self, pool: Pool, scale: float, factor: float) -> None:
        self._update = pool.bind(update_doppler)
        self._inherit = pool.bind(inherit_motion)
        self._sound_speed = SPEED_OF_SOUND * scale / factor
        self._voices = _motions(pool.size)
        self._tracks: weakref.WeakKeyDictionary[Space, _Tracks] = weakref.WeakKeyDictionary()
        pool.side_tables.add(self)

    def grow(self, size: int) -> None:
        self._voices.rows = grown(self._voices.rows, size)

    def update(self, dt: float, spaces: Iterable[Space]) -> None:
        if dt:
            for space in spaces:
                self._update(space.row, self._tracks_of(space).listeners, self._voices, dt, self._sound_speed)

    def start(self, handle: int, space: Space, entity: int, live: Collection[int]) -> None:
        """Gives a new voice its entity's velocity, if another of the `live` voices has shown it."""
        tracks = self._tracks_of(space)
        elders = tuple(filter(live.__contains__, tracks.elders.get(entity, ())))
        for elder in elders:
            if self._inherit(tracks.listeners, self._voices, handle, elder, self._sound_speed):
                break
        tracks.elders[entity] = (*elders, handle)[:_MOST_ELDERS]
        if len(tracks.elders) > 2 * len(live) + _SPARE_ENTITIES:  # Over half of these entities have no voice left.
            tracks.elders = {
                each: handles for each, handles in tracks.elders.items() if any(map(live.__contains__, handles))
            }

    def _tracks_of(self, space: Space) -> _Tracks:
        return self._tracks.get(space) or self._tracks.setdefault(space, _Tracks())


def _motions(count: int) -> Motions:
    return Motions(rows=table(Motion, count, stable=False))
