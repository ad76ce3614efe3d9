"""The numbers that a game writes to its Sounds on every frame, sent to their voices in bulk."""

import contextlib
import ctypes
import math
import struct
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio.mixer.link.emitter import Emitter
from ecs_audio_backends.engine.control.pool import polling
from ecs_audio_backends.engine.control.pool.polling import PolledRow, PolledTable
from ecs_audio_backends.engine.dialect import table
from ecs_audio_backends.library import bind

Numbers = tuple[float, float, float, float, float]
"""An x, y, z, gain and pitch."""

_COLUMNS = 5
_ROW_SIZE = ctypes.sizeof(PolledRow)
_unpack_numbers: Callable[..., Numbers] = struct.Struct(f"{_COLUMNS}d").unpack_from


class Poller:
    """Has a row for each emitter of a world, with the numbers that it last took and the voice to send them to."""

    def __init__(self, pool: Pool) -> None:
        self._table = PolledTable(rows=table(PolledRow, 1, stable=False))
        self._bytes = _bytes_of(self._table.rows)
        self._poll = pool.bind(polling.poll)
        self._clear = bind(polling.clear, pool.compiled, self._table)
        self._connect = bind(polling.connect, pool.compiled, self._table)
        self._columns: list[list[Any] | None] = []
        """What the last poll was given."""
        self._has_bad = False
        self.revision = 0
        """It rises whenever a poll finds any number changed."""
        self.set_order([])

    def clear_row(self, row: int) -> None:
        if row * _ROW_SIZE >= len(self._bytes):
            self._table.rows = grown(self._table.rows, 2 * row + 16)
            self._bytes = _bytes_of(self._table.rows)
        self._clear(row)

    def set_order(self, rows: list[int]) -> None:
        """The rows in use, in the order in which `poll` is given their numbers."""
        self._bytes = _bytes_of(self._table.rows)  # An interruption may have left it on the rows before they grew.
        self._columns = [None] * _COLUMNS
        self._numbers = np.zeros((_COLUMNS, len(rows)))
        self._table.order = np.zeros(0, np.int64)  # An interruption must not leave it longer than the arrays below.
        self._table.numbers = self._numbers.reshape(-1)
        self._table.changed = np.empty(len(rows), np.int64)
        self._table.order = np.array(rows, np.int64)

    def connect(self, emitter: Emitter) -> None:
        """Has its numbers sent to the voice that it has now, if any."""
        if emitter.positioned:
            on_move = polling.POSITIONS_VOICE
        else:
            on_move = polling.TELLS_WORLD if emitter.takes_a_place else polling.ONLY_MOVES
        self._connect(emitter.row, emitter.handle, on_move, emitter.repeat is not None)

    def poll(self, columns: list[list[Any]], listener_moved: float) -> list[int]:
        """Takes every x, y, z, gain and pitch.

        Returns the rows that have turned bad or good, have got a place, or may have come in range.
        """
        differing = [index for index, column in enumerate(columns) if not _are_equal(column, self._columns[index])]
        if not (differing or listener_moved):
            return []
        for index in differing:
            self._numbers[index] = as_floats(columns[index])
        self.revision += 1
        count = self._poll(self._table, listener_moved)
        self._has_bad = self._table.bad > 0
        self._columns = list(columns)
        return self._table.changed[:count].tolist() if count else []

    def numbers(self, emitter: Emitter) -> Numbers:
        """The x, y, z, gain and pitch that were last taken."""
        return _unpack_numbers(self._bytes, emitter.row * _ROW_SIZE)

    def has_bad_number(self, emitter: Emitter) -> bool:
        return self._has_bad and bool(self._table.rows[emitter.row].bad)

    def set_place(self, row: int, x: float, y: float, z: float) -> None:
        polled = self._table.rows[row]
        polled.x = x
        polled.y = y
        polled.z = z

    def set_gap(self, row: int, gap: float) -> None:
        """For an emitter that is out of range by this much."""
        self._table.rows[row].gap = gap


def _bytes_of(rows: Any) -> memoryview:
    """ctypes would describe the rows' layout anew for every read."""
    return np.frombuffer(rows, np.uint8).data


def _are_equal(column: list[Any], last: list[Any] | None) -> bool:
    try:
        return column == last
    except Exception:  # It runs the game's own comparisons, and an array does not compare as one value.
        return False


def as_floats(column: list[Any]) -> "array[float]":
    """With NaN for what is no number."""
    try:
        return array("d", column)
    except Exception:  # It runs the game's own `__float__`.
        floats = array("d", [math.nan]) * len(column)
        for index, value in enumerate(column):
            with contextlib.suppress(Exception):
                floats[index] = value
        return floats
