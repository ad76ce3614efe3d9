"""The mixer's end of a world's Sounds: the numbers that a game writes every frame, sent to their voices in bulk."""

import ctypes
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio_backends.engine.control.pool import polling
from ecs_audio_backends.engine.control.pool.polling import PolledRow, PolledTable, SoundRow
from ecs_audio_backends.engine.dialect import columns, table
from ecs_audio_backends.engine.dialect import unbox as unbox
from ecs_audio_backends.library import bind

POLLED_FIELDS = tuple(SoundRow.layout)
_UNREAD = np.frombuffer(bytes(PolledRow(gain=1.0, pitch=1.0, revision=-1.0)), PolledRow)
_ROW_SIZE = ctypes.sizeof(PolledRow)
_unpack_values: Callable[..., Any] = struct.Struct("5d").unpack_from
_NO_PLACES = np.zeros(0).data


class Poller:
    """Has a row for each Sound of a world, with its last good place, gain and pitch, and the voice to send them to."""

    def __init__(self, pool: Pool) -> None:
        self.compiled = pool.compiled
        self._table = PolledTable(rows=table(PolledRow, 1, stable=False))
        self._rows = self._table.rows
        self._poll = pool.bind(polling.poll)
        self.connect: Callable[[int, int, bool], None] = bind(polling.connect, pool.compiled, self._table)
        """Gives a row a handle, or 0, and says whether that voice is positioned."""
        self.bad_values = 0
        """How many Sounds had one at the last poll."""
        self.resize(1)
        self.set_order(np.zeros(0, np.int64))

    def resize(self, size: int) -> None:
        self._rows = self._table.rows = grown(self._rows, size)
        self._columns = columns(self._rows)
        self._table.changed = np.empty(size, np.int64)

    def add(self, rows: NDArray[np.int64], sounds: list[Any]) -> None:
        """Their first slots are the POLLED_FIELDS. Each is read in place, so it must live while it is in the order."""
        fresh = _UNREAD.repeat(len(rows))
        fresh["_sound"] = np.fromiter(map(id, sounds), np.int64, len(rows)) + object.__basicsize__
        self._columns[rows] = fresh

    def set_order(self, rows: NDArray[np.int64]) -> None:
        """The rows in use."""
        self._table.order = rows

    def set_followers(self, follows: NDArray[np.bool_]) -> None:
        """Which of those take their places from `poll`."""
        self._table.follows = np.where(follows, np.cumsum(follows, dtype=np.int64) - 1, -1)

    def poll(self, places: NDArray[np.float64] | None, listener_moved: float) -> list[int]:
        """Takes the followers' x, y and z, in three rows.

        Returns the rows that were revised, have turned bad or good, or may have closed their gap.
        """
        count = self._poll(self._table, _NO_PLACES if places is None else places.reshape(-1).data, listener_moved)
        self.bad_values = self._table.bad
        return self._table.changed[:count].tolist() if count else []

    def values(self, row: int) -> tuple[float, float, float, float, float]:
        """Its last good x, y, z, gain and pitch."""
        return _unpack_values(self._rows, row * _ROW_SIZE)  # type: ignore[no-any-return]

    def set_place(self, row: int, x: float, y: float, z: float) -> None:
        polled = self._rows[row]
        polled.x = x
        polled.y = y
        polled.z = z

    def set_gap(self, row: int, gap: float) -> None:
        """For a Sound that is out of range by this much."""
        self._rows[row].gap = gap
