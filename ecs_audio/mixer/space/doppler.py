"""The memory that Doppler needs. Its rules are in the engine's `control/pool/doppler.py`."""

import weakref
from collections.abc import Collection, Iterable, Sequence

import msgspec
import numpy as np

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio.mixer.space.space import Space, Spaces
from ecs_audio.options import MAX_COORDINATE, Coordinate, Seconds
from ecs_audio_backends.engine.control.hearing.motion import Motion, Motions, is_known, last_place, velocity
from ecs_audio_backends.engine.control.pool.doppler import NO_VOICE, follow_trail, inherit_motion, update_doppler
from ecs_audio_backends.engine.control.rows import INDEX_MASK, MAX_LISTENERS
from ecs_audio_backends.engine.dialect import new, table

SPEED_OF_SOUND = 343.3
_MOST_ELDERS = 8
_SPARE_ENTITIES = 64


class Movement(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How a voice or a listener was moving at the last update. Snapshots store it."""

    x: Coordinate = 0.0
    y: Coordinate = 0.0
    z: Coordinate = 0.0
    speed_x: Coordinate = 0.0
    speed_y: Coordinate = 0.0
    speed_z: Coordinate = 0.0
    waited: Seconds = 0.0
    """Since it last moved, up to a second."""


class _Tracks:
    """What is remembered of one space."""

    def __init__(self) -> None:
        self.listeners = _motions(MAX_LISTENERS)
        self.elders: dict[int, tuple[int, ...]] = {}
        """For each entity, the handles of its oldest voices. Some may have ended."""


class Doppler:
    """Remembers how each voice and each listener has been moving."""

    def __init__(self, pool: Pool, spaces: Spaces, factor: float) -> None:
        self._spaces = spaces
        self._update = pool.bind(update_doppler)
        self._inherit = pool.bind(inherit_motion)
        self._follow_trail = pool.bind(follow_trail)
        self._sound_speed = SPEED_OF_SOUND * spaces.geometry.scale / factor
        self._scratch = new(Motion)
        self._voices = _motions(pool.size)
        self._tracks: weakref.WeakKeyDictionary[Space, _Tracks] = weakref.WeakKeyDictionary()
        pool.side_tables.add(self)

    def grow(self, size: int) -> None:
        self._voices.rows = grown(self._voices.rows, size)

    def update(self, dt: float, spaces: Iterable[Space]) -> None:
        if dt:
            self._spaces.worlds.note_places(dt)
            for space in spaces:
                self._update(space.row, self._tracks_of(space).listeners, self._voices, dt, self._sound_speed)

    def start(self, handle: int, space: Space, entity: int, live: Collection[int]) -> None:
        """Gives a new voice its entity's velocity, as another of the `live` voices or the entity's trail shows it."""
        tracks = self._tracks_of(space)
        elders = tuple(filter(live.__contains__, tracks.elders.get(entity, ())))
        motions = (self._voices.rows[elder & INDEX_MASK] for elder in elders)
        if not any(motion.handle in elders and self._give(handle, space, motion) for motion in motions):
            self._start_from_trail(handle, space, entity)
        tracks.elders[entity] = (*elders, handle)[:_MOST_ELDERS]
        if len(tracks.elders) > 2 * len(live) + _SPARE_ENTITIES:  # Over half of these entities have no voice left.
            tracks.elders = {
                each: handles for each, handles in tracks.elders.items() if any(map(live.__contains__, handles))
            }

    def _start_from_trail(self, handle: int, space: Space, entity: int) -> None:
        if trail := self._spaces.worlds.trail_of(entity):
            self._follow_trail(self._scratch, np.array(trail))
            self._give(handle, space, self._scratch)

    def _give(self, handle: int, space: Space, motion: Motion) -> bool:
        return bool(self._inherit(self._tracks_of(space).listeners, self._voices, handle, motion, self._sound_speed))

    def save_voice(self, handle: int) -> Movement | None:
        """None if its velocity is not known yet."""
        return _save(self._voices.rows[handle & INDEX_MASK], handle)

    def restore_voice(self, handle: int, space: Space, movement: Movement) -> None:
        _restore(self._scratch, movement)
        self._give(handle, space, self._scratch)

    def save_listeners(self, space: Space) -> list[Movement | None]:
        return [_save(motion, NO_VOICE) for motion in self._tracks_of(space).listeners.rows[: space.row.listeners]]

    def restore_listeners(self, space: Space, movements: Sequence[Movement | None]) -> None:
        """Also forgets how the entities were moving."""
        tracks = _Tracks()
        for motion, movement in zip(tracks.listeners.rows, movements, strict=False):
            if movement is not None:
                _restore(motion, movement)
        self._spaces.worlds.forget_trails()
        self._tracks[space] = tracks

    def _tracks_of(self, space: Space) -> _Tracks:
        return self._tracks.get(space) or self._tracks.setdefault(space, _Tracks())


def _save(motion: Motion, handle: int) -> Movement | None:
    if not is_known(motion, handle):
        return None
    speeds = velocity(motion)
    if not all(abs(speed) <= MAX_COORDINATE for speed in speeds):
        return None
    return Movement(*last_place(motion), *speeds, min(1.0, motion.waited))


def _restore(motion: Motion, movement: Movement) -> None:
    for axis, place, speed in (
        (motion.x, movement.x, movement.speed_x),
        (motion.y, movement.y, movement.speed_y),
        (motion.z, movement.z, movement.speed_z),
    ):
        axis.place = place
        axis.first = speed
        axis.second = speed
        axis.third = speed
    motion.uneven = 0.0
    motion.path = 0.0
    motion.path_seconds = 0.0
    motion.scale = 1.0
    motion.waited = movement.waited
    motion.moves_needed = 0
    motion.handle = NO_VOICE


def _motions(count: int) -> Motions:
    return Motions(rows=table(Motion, count, stable=False))
