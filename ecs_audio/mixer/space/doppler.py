"""The memory of Doppler's reckoning, which is in the engine's `control/doppler.py`."""

import weakref
from collections.abc import Iterable

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio.mixer.space.space import Space
from ecs_audio_backends.engine.control.pool.doppler import Motion, Motions, update_doppler
from ecs_audio_backends.engine.control.rows import MAX_LISTENERS
from ecs_audio_backends.engine.dialect import table

SPEED_OF_SOUND = 343.3


class Doppler:
    """Remembers how each voice and each listener has been moving."""

    def __init__(self, pool: Pool, scale: float, factor: float) -> None:
        self._update = pool.bind(update_doppler)
        self._sound_speed = SPEED_OF_SOUND * scale / factor
        self._voices = _motions(pool.size)
        self._listeners: weakref.WeakKeyDictionary[Space, Motions] = weakref.WeakKeyDictionary()
        pool.side_tables.add(self)

    def grow(self, size: int) -> None:
        self._voices.rows = grown(self._voices.rows, size)

    def update(self, dt: float, spaces: Iterable[Space]) -> None:
        for space in spaces if dt else ():
            if space not in self._listeners:
                self._listeners[space] = _motions(MAX_LISTENERS)
            self._update(space.row, self._listeners[space], self._voices, dt, self._sound_speed)


def _motions(count: int) -> Motions:
    return Motions(rows=table(Motion, count, stable=False))
