"""The memory of a mixer's voices, and the only way to write to it."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ecs_audio.options import MAX_COORDINATE, MAX_GAIN
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.pool import allocator, flush, opening, playheads, queries, repair, setters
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
"""This counts the virtual ones."""
_FIRST_ROWS = 64


class SideTable(Protocol):
    """A table that has a row of its own for each of the pool's, and grows with it."""

    def grow(self, size: int) -> None: ...


class Pool:
    """Has a row for each voice and for each slot. Its methods are those of `engine.control`, which has the rules."""

    def __init__(self, controller: Controller) -> None:
        self.capacity = controller.format.voices
        self.compiled = controller.compiled
        self.no_key = new(KeyRow)
        self.row = _empty_pool(controller, self.no_key)
        self.side_tables: weakref.WeakSet[SideTable] = weakref.WeakSet()
        self.grow()

        entry = self.bind
        self.admit = entry(allocator.admit)
        self.reap = entry(flush.reap_all)
        self.is_busy = entry(flush.is_busy)
        self.most_messages = entry(flush.most_messages)
        self.settle = entry(flush.settle)
        self.post = entry(flush.post)
        self.rebuild_lists = entry(repair.rebuild_lists)

        self.open_voice = entry(opening.open_voice)
        self.close_voice = entry(opening.close_voice)
        self.restore_ramp = entry(opening.restore_ramp)
        self.restore_transport = entry(opening.restore_transport)
        self.restore_pin = entry(opening.restore_pin)
        self.restore_copy_gain = entry(opening.restore_copy_gain)
        self.set_start = entry(opening.set_start)

        self.set_options = entry(setters.set_options)
        self.place_voice = entry(setters.place_voice)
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
        self.pin = entry(setters.pin)
        self.set_expendable = entry(setters.set_expendable)
        self.schedule_start = entry(setters.schedule_start)
        self.schedule_stop = entry(setters.schedule_stop)
        self.fade_back = entry(setters.fade_back)
        self.schedule_gain = entry(setters.schedule_gain)
        self.move_voice = entry(setters.move_voice)
        self.seek = entry(setters.seek)
        self.swap_source = entry(setters.swap_source)
        self.seek_in_source = entry(setters.seek_in_source)
        self.swap_to_source = entry(setters.swap_to_source)

        self.put_frame = entry(playheads.put_frame)
        self.take_ramps = entry(playheads.take_ramps)
        self.set_leader = entry(playheads.set_leader)
        self.set_source = entry(playheads.set_source)
        self.set_limit = entry(playheads.set_limit)
        self.set_frame = entry(playheads.set_frame)

        self.is_open = entry(queries.is_open)
        self.frame_of = entry(queries.frame_of)
        self.slot_of = entry(queries.slot_of)
        self._inspect = entry(queries.inspect)
        self.may_be_heard = entry(queries.may_be_heard)

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """An entry of the engine whose first parameter is the pool."""
        return bind(function, self.compiled, self.row)

    @property
    def size(self) -> int:
        """How many rows there are for voices, in use or not."""
        return len(self.row.rows)

    @property
    def in_use(self) -> int:
        """How many slots have a voice."""
        return self.capacity - self.row.free_slot_count

    def has_issued(self, handle: int) -> bool:
        return 0 < handle >> INDEX_BITS <= self.row.serial

    def last_loudness(self, handle: int) -> float:
        """The loudness of a voice that has only just been refused."""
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
        size = min(MAX_VOICES, max(_FIRST_ROWS, self.capacity + 1, 2 * self.size))
        row.free_rows = np.resize(row.free_rows, size)
        row.dirty = np.resize(row.dirty, size)
        row.pending = np.resize(row.pending, size)
        row.contenders = np.resize(row.contenders, size)
        row.events = np.empty(2 * EVENT_WORDS * size, np.int64)  # In one call a voice can gain a slot and lose it.
        row.tournaments[WAITING].nodes = np.empty(2 * size, np.int64)
        for side_table in self.side_tables:
            side_table.grow(size)
        row.rows = grown(row.rows, size)  # Last, since the engine takes its length for that of all the others.

    def take_events(self) -> list[int]:
        """Three numbers for each event: its kind, the handle, and the slot or the time."""
        row = self.row
        count = row.event_count
        row.event_count = 0
        return row.events[: EVENT_WORDS * count].tolist()  # type: ignore[no-any-return]

    def inspect(self, handle: int) -> VoiceRow:
        """A copy of a live voice's row, as it would be after a flush."""
        view = VoiceRow()
        self._inspect(handle, view)
        return view

    def handles(self) -> list[int]:
        """The handle of every row that is in use."""
        handles = columns(self.row.rows)["handle"][: self.row.rows_used]
        return handles[handles != 0].tolist()  # type: ignore[no-any-return]

    def handles_in_slots(self) -> list[int]:
        """Oldest first."""
        indices = columns(self.row.slots)["index"][: self.row.slots_used]
        return sorted(columns(self.row.rows)["handle"][indices[indices != NONE]].tolist())

    def rate_all(self) -> None:
        """For when something that many voices share has changed."""
        self.row.regrouped = 1
        self.row.stale = 1

    def rate_places(self) -> None:
        """For when only a listener has moved."""
        self.row.stale = 1


def grown(rows: list[AnyRow], size: int) -> list[AnyRow]:
    """A longer table, for the game's thread, that begins with the same rows."""
    longer = table(type(rows[0]), size, stable=False, lazy=True)
    ctypes.memmove(ctypes.addressof(longer[0]), ctypes.addressof(rows[0]), len(rows) * ctypes.sizeof(rows[0]))
    return longer


def _empty_pool(controller: Controller, no_key: KeyRow) -> PoolRow:
    """A pool with all its slots free, and no room for voices yet."""
    capacity = controller.format.voices
    row = PoolRow(engine=controller.engine, no_key=no_key, wake_at=NEVER)
    row.scales_copies = controller.format.limiter
    row.max_gain = MAX_GAIN
    row.max_coordinate = MAX_COORDINATE
    _fill_blank(row.blank, no_key)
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
    return row


def _fill_blank(voice: VoiceRow, no_key: KeyRow) -> None:
    """Sets the fields that are not 0 in a new voice."""
    voice.slot = NONE
    voice.outside_since = NONE
    voice.key = no_key
    voice.second_key = no_key
    voice.wake_at = NEVER
    voice.limit = NEVER
    voice.doppler = 1.0
    voice.cone_gain = 1.0
    voice.copy_gain = 1.0
    voice.panning.coefficient = 1.0
    voice.is_new = 1
    voice.commanded = 1
    voice.message = COMMAND
    voice.asked_gain_frames = UNSET
    voice.asked_pitch_frames = UNSET
    voice.asked_low_pass_frames = UNSET

    transport = voice.transport
    for time in ("stop_at", "ends_at", "gain_at"):
        setattr(transport, time, NEVER)
    transport.start_at = UNSET
    transport.resume_at = UNSET
    transport.envelope.target = 1.0
    transport.low_pass.target = 1.0

    commands = voice.commands
    commands.group_pitch.target = 1.0
    for time in ("start_at", "resume_at", "stop_at", "gain_at"):
        setattr(commands, time, UNSET)
    commands.seek = UNSET
    for fade in (commands.gain, commands.pitch, commands.low_pass):
        fade.target = UNSET
        fade.origin = UNSET
