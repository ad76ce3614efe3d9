"""Which Sounds a world has, and what was written to them. esper has no hooks, so this is found by comparing."""

import contextlib
import itertools
import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_audio.mixer.voices.poller import Poller
from ecs_audio.world import esper_private
from ecs_audio.world.components import Sound, Sounds, edits_of_sounds, playback_of, polled_of, serials_of, sound_types
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.positions import Positions

Integers = NDArray[np.int64]

_SERIAL_BITS = 32
_SERIAL_MASK = (1 << _SERIAL_BITS) - 1
_NONE = np.zeros(0, np.int64)


def list_sounds() -> tuple[list[int], list[Sound]]:
    """Every Sound of the current world, and the entity of each."""
    entities, sounds = esper_private.query(*sound_types())
    for entity, many in zip(*esper_private.query(Sounds), strict=True):
        entities += [entity] * len(many)
        sounds += many.values()
    return entities, sounds


def _key_of(entity: Any, serial: Any) -> Any:
    """Of numbers or of arrays."""
    return entity << _SERIAL_BITS | serial & _SERIAL_MASK


class Tracker:
    """Keeps an emitter, and a row of the poller, for each Sound on each entity."""

    def __init__(self, poller: Poller, positions: Positions | None) -> None:
        self._poller = poller
        self._positions = positions
        self.by_key: dict[int, Emitter] = {}
        """A key is the entity above the Sound's serial number."""
        self._by_row: list[Any] = []
        self._free_rows: list[int] = []
        self._epoch: object = None
        self._edits = -1
        self._listing: tuple[list[int], list[Sound]] = [], []
        # These are in the order of the keys.
        self._keys = self._rows = _NONE
        self._followed: list[Any] = []
        self._follows = b""
        self._polled: list[Any] | None = None

    @property
    def follows_any(self) -> bool:
        return bool(self._followed)

    def find(self, entity: int, sound: Sound) -> Emitter | None:
        return self.by_key.get(_key_of(entity, *serials_of([sound])))

    def emitters_of(self, sound: Sound) -> list[Emitter]:
        return self._emitters(self._keys & _SERIAL_MASK == _key_of(0, *serials_of([sound])))

    def emitters_on(self, entities: set[int]) -> list[Emitter]:
        return self._emitters(np.isin(self._keys >> _SERIAL_BITS, np.fromiter(entities, np.int64, len(entities))))

    def _emitters(self, chosen: NDArray[np.bool_]) -> list[Emitter]:
        return [self._by_row[row] for row in self._rows[chosen].tolist()]

    def refresh(self, drop: Callable[[Emitter], None]) -> list[Emitter]:
        """Drops the emitters that have gone, and returns the new ones."""
        epoch = esper_private.epoch()
        edits = edits_of_sounds()
        if epoch is self._epoch and (self._edits == edits or not esper_private.holders(Sounds)):
            return []
        self._epoch = epoch
        self._edits = edits
        entities, sounds = list_sounds()
        added = []
        # Most of what a game spawns has no Sound.
        if entities != self._listing[0] or not all(map(operator.is_, sounds, self._listing[1])):
            added = self._match(entities, sounds, drop)
            self._listing = (entities, sounds)
            self._polled = None
        if self._positions:
            self._find_followed(self._positions.kind)
        return added

    def _match(self, entities: list[int], sounds: list[Sound], drop: Callable[[Emitter], None]) -> list[Emitter]:
        keys = _key_of(_integers(entities), _integers(serials_of(sounds)))
        keys, indices = np.unique(keys, return_index=True)  # One entity may have the same Sound under two names.
        _, stays, at = np.intersect1d(self._keys, keys, assume_unique=True, return_indices=True)
        goes = np.ones(len(self._keys), bool)
        goes[stays] = False
        for emitter in self._emitters(goes):
            drop(emitter)
        self._poller.set_order(_NONE)  # It must never read a Sound that has been let go.
        for key in self._keys[goes].tolist():
            row = self.by_key.pop(key).row
            self._by_row[row] = None
            self._free_rows.append(row)
        rows = np.full(len(keys), -1, np.int64)
        rows[at] = self._rows[stays]
        new = np.flatnonzero(rows < 0)
        added = []
        if len(new):
            rows[new] = taken = self._take_rows(len(new))
            for index, row in zip(indices[new].tolist(), taken, strict=True):
                playback = playback_of(sounds[index])
                emitter = self._by_row[row] = Emitter(entities[index], sounds[index], playback, row, playback.replays)
                added.append(emitter)
            self.by_key.update(zip(keys[new].tolist(), added, strict=True))
            self._poller.add(rows[new], [emitter.sound for emitter in added])
        self._keys = keys
        self._rows = rows
        self._poller.set_order(rows)
        return added

    def _take_rows(self, count: int) -> list[int]:
        free = self._free_rows
        size = len(self._by_row)
        if count > len(free):
            self._by_row += [None] * max(count - len(free), size // 2, 16)
            free += range(size, len(self._by_row))
            self._poller.resize(len(self._by_row))
        taken = free[:count]
        free[:count] = []
        return taken

    def _find_followed(self, kind: type) -> None:
        entities = (self._keys >> _SERIAL_BITS).tolist()
        follows = bytes(map(esper_private.holders(kind).__contains__, entities))
        self._followed = esper_private.components(itertools.compress(entities, follows), kind)
        if follows != self._follows:
            self._poller.set_followers(np.frombuffer(follows, bool))
            self._follows = follows
            self._polled = None

    def poll(self, listener_moved: float) -> list[Emitter]:
        """Sends places, gains and pitches to the voices, and returns the emitters that need more than that."""
        places = self._positions.read_all(self._followed) if self._positions and self._followed else None
        if places is None and not self._poller.compiled:  # Python takes far longer to find that nothing was written.
            last = self._polled
            self._polled = list(map(polled_of, self._listing[1]))
            with contextlib.suppress(ValueError):  # An array does not compare as one value.
                if last == self._polled and not listener_moved:
                    return []
        rows = self._poller.poll(places, listener_moved)
        return [self._by_row[row] for row in rows] if rows else []


def _integers(numbers: list[int]) -> Integers:
    """It is twice as quick as numpy's own conversion."""
    return np.frombuffer(struct.Struct(f"{len(numbers)}q").pack(*numbers), np.int64)
