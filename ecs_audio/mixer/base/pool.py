"""The memory of a mixer's voices, and the only way to write to it."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ecs_audio.options import MAX_COORDINATE, MAX_GAIN
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.pool import allocator, flush, setters
from ecs_audio_backends.engine.control.rows import (
    EVENT_WORDS,
    INDEX_BITS,
    INDEX_MASK,
    NONE,
    WAITING,
    KeyRow,
    Link,
    PoolRow,
    SlotRow,
    Tournament,
    VoiceRow,
)
from ecs_audio_backends.engine.dialect import AnyRow, columns, ints, new, table
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.voices import COMMAND, UNSET
from ecs_audio_backends.library import bind

MAX_VOICES = INDEX_MASK + 1
"""With the virtual ones."""
_FIRST_ROWS = 64


class SideTable(Protocol):
    """It has a row of its own for each of the pool's."""

    def grow(self, size: int) -> None: ...


class Pool:
    """Has a row for each voice and for each slot. Its methods are those of `engine.control`, which has the rules."""

    def __init__(self, controller: Controller) -> None:
        self.capacity = capacity = controller.format.voices
        self.compiled = controller.compiled
        self.no_key = new(KeyRow)
        self.row = row = PoolRow(engine=controller.engine, no_key=self.no_key, wake_at=NEVER)
        row.max_gain = MAX_GAIN
        row.max_coordinate = MAX_COORDINATE
        _fill_blank(row.blank, self.no_key)
        row.slots = table(SlotRow, capacity, stable=False)
        row.links = table(Link, 2 * capacity, stable=False, lazy=True)
        columns(row.slots)["index"] = NONE
        row.free_slots = np.arange(capacity)[::-1].copy()
        row.free_slot_count = capacity
        row.vacated = ints(capacity)
        row.tournaments = table(Tournament, WAITING + 1)
        for tournament in row.tournaments[:WAITING]:
            tournament.nodes = ints(2 * capacity)
            tournament.size = capacity
            tournament.sign = 1.0
        row.tournaments[WAITING].sign = -1.0
        row.rows = table(VoiceRow, 1, stable=False)
        row.free_rows = ints(0)
        row.dirty = ints(0)
        row.pending = ints(0)
        row.contenders = ints(0)
        self.size = 0
        self.side_tables: weakref.WeakSet[SideTable] = weakref.WeakSet()
        self.grow()

        entry = self.bind
        self.admit = entry(allocator.admit)
        self.reap = entry(flush.reap_all)
        self.is_busy = entry(flush.is_busy)
        self.most_messages = entry(flush.most_messages)
        self.settle = entry(flush.settle)
        self.post = entry(flush.post)
        self.put_frame = entry(setters.put_frame)
        self.open_voice = entry(setters.open_voice)
        self.close_voice = entry(setters.close_voice)
        self.set_start = entry(setters.set_start)
        self.set_options = entry(setters.set_options)
        self.set_position = entry(setters.set_position)
        self.set_positions = entry(setters.set_positions)
        self.set_gain = entry(setters.set_gain)
        self.set_gains = entry(setters.set_gains)
        self.set_pitch = entry(setters.set_pitch)
        self.set_low_pass = entry(setters.set_low_pass)
        self.set_cone = entry(setters.set_cone)
        self.set_extent = entry(setters.set_extent)
        self.set_keys = entry(setters.set_keys)
        self.set_group = entry(setters.set_group)
        self.set_pause = entry(setters.set_pause)
        self.add_holds = entry(setters.add_holds)
        self.set_expendable = entry(setters.set_expendable)
        self.set_leader = entry(setters.set_leader)
        self.schedule_start = entry(setters.schedule_start)
        self.schedule_stop = entry(setters.schedule_stop)
        self.schedule_gain = entry(setters.schedule_gain)
        self.move_voice = entry(setters.move_voice)
        self.seek = entry(setters.seek)
        self.swap_source = entry(setters.swap_source)
        self.set_source = entry(setters.set_source)
        self.set_limit = entry(setters.set_limit)
        self.set_frame = entry(setters.set_frame)
        self.frame_of = entry(setters.frame_of)
        self.slot_of = entry(setters.slot_of)
        self._inspect = entry(setters.inspect)
        self.may_be_heard = entry(setters.may_be_heard)
        self._inspected = row.inspected

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """An entry of the engine whose first parameter is the pool."""
        return bind(function, self.compiled, self.row)

    @property
    def in_use(self) -> int:
        """How many slots have a voice."""
        return self.capacity - self.row.free_slot_count

    def has_issued(self, handle: int) -> bool:
        return 0 < handle >> INDEX_BITS <= self.row.serial

    def last_loudness(self, handle: int) -> float:
        """Of a voice that has only just been refused."""
        return self.row.rows[handle & INDEX_MASK].loudness

    def last_gap(self, handle: int) -> float:
        """How far beyond its range such a voice was."""
        row = self.row.rows[handle & INDEX_MASK]
        return row.distance - row.max_distance

    def grow(self) -> None:
        """Makes room for more voices."""
        if self.size == MAX_VOICES:
            raise ValueError(f"a mixer has at most {MAX_VOICES:,} voices, with the virtual ones")
        row = self.row
        self.size = min(MAX_VOICES, max(_FIRST_ROWS, self.capacity + 1, 2 * self.size))
        row.rows = grown(row.rows, self.size)
        row.free_rows, row.dirty, row.pending, row.contenders = (
            np.resize(old, self.size) for old in (row.free_rows, row.dirty, row.pending, row.contenders)
        )
        # In one call a voice can gain a slot, and lose it again.
        row.events = np.empty(2 * EVENT_WORDS * self.size, np.int64)
        row.tournaments[WAITING].nodes = np.empty(2 * self.size, np.int64)
        for side_table in self.side_tables:
            side_table.grow(self.size)

    def take_events(self) -> list[int]:
        """For each, in order: its kind, the handle, and the slot or the time."""
        row = self.row
        count = row.event_count
        row.event_count = 0
        return row.events[: EVENT_WORDS * count].tolist()  # type: ignore[no-any-return]

    def inspect(self, handle: int) -> VoiceRow:
        """A live voice as it would be after a flush. The next call overwrites it."""
        self._inspect(handle)
        return self._inspected

    def unsent_row(self, handle: int) -> VoiceRow:
        """The row of a voice that has not been admitted yet, to put the fades of a captured one into."""
        return self.row.rows[handle & INDEX_MASK]

    def handles_in_slots(self) -> list[int]:
        """Oldest first."""
        indices = columns(self.row.slots)["index"][: self.row.slots_used]
        return sorted(columns(self.row.rows)["handle"][indices[indices != NONE]].tolist())

    def rate_all(self) -> None:
        """For when something that many voices share has changed."""
        self.row.stale = self.row.regrouped = 1

    def rate_places(self) -> None:
        """For when only a listener has moved."""
        self.row.stale = 1


def grown(rows: list[AnyRow], size: int) -> list[AnyRow]:
    """A longer table, for the game's thread, that begins with the same rows."""
    longer = table(type(rows[0]), size, stable=False, lazy=True)
    ctypes.memmove(ctypes.addressof(longer[0]), ctypes.addressof(rows[0]), len(rows) * ctypes.sizeof(rows[0]))
    return longer


def _fill_blank(voice: VoiceRow, no_key: KeyRow) -> None:
    voice.slot = voice.outside_since = NONE
    voice.key = voice.second_key = no_key
    voice.wake_at = voice.limit = NEVER
    voice.doppler = voice.cone_gain = voice.panning.coefficient = 1.0
    voice.is_new = 1
    voice.commanded = 1
    voice.message = COMMAND
    transport = voice.transport
    commands = voice.commands
    transport.stop_at = transport.ends_at = transport.gain_at = NEVER
    transport.start_at = transport.resume_at = UNSET
    transport.envelope.target = transport.low_pass.target = commands.group_pitch.target = 1.0
    commands.start_at = commands.resume_at = commands.stop_at = commands.gain_at = UNSET
    commands.seek = commands.gain = commands.gain_from = commands.pitch = commands.pitch_from = UNSET
    commands.low_pass = commands.low_pass_from = UNSET
