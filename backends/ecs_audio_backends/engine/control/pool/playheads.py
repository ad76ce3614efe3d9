"""Telling a row what its voice plays and where it has got to.

These may be called between `settle` and `post`, so they leave no commands for `settle`.
"""

from ...dialect import copy_row, entry, logic
from ...rows.common import NEVER, Ramp
from ...rows.sources import SampleSource
from ...rows.voices import COMMAND, Transport
from ..rows import (
    INDEX_MASK,
    NONE,
    PoolRow,
)
from .refresh import set_wake
from .slots import index_of, mark_pending
from .virtual import advance_row, next_wake


@entry
def set_source(pool: PoolRow, handle: int, source: SampleSource) -> None:
    row = pool.rows[handle & INDEX_MASK]
    row.source = source
    row.has_source = 1
    mark_pending(pool, row)


@entry
def set_limit(pool: PoolRow, handle: int, limit: int) -> None:
    """The frame at which a virtual voice ends."""
    row = pool.rows[handle & INDEX_MASK]
    row.limit = NEVER if row.keeps_time else limit
    if row.flushed:
        set_wake(pool, row, next_wake(pool, row))


@entry
def set_frame(pool: PoolRow, handle: int, frame: float, time: int) -> None:
    """Corrects the game's reckoning of where a voice is, by where it was at a time of the clock."""
    row = pool.rows[handle & INDEX_MASK]
    transport = row.transport
    row.frame = max(0.0, frame + (row.time - time) * transport.running * transport.pitch.target * transport.rate.target)


@entry
def put_frame(pool: PoolRow, handle: int, frame: float) -> None:
    """Says where a virtual voice is at present."""
    row = pool.rows[handle & INDEX_MASK]
    pool.now = pool.engine.clock
    advance_row(pool, row)
    row.frame = frame


@entry
def set_leader(pool: PoolRow, handle: int, leader: int, ended_at: int) -> None:
    """Has a voice follow another or, with 0, lets it go: from when its leader ended by itself, or else from now."""
    index = index_of(pool, handle)
    if index == NONE:
        return
    row = pool.rows[index]
    transport = row.transport
    if transport.waiting and not leader and not transport.paused and row.flushed:
        advance_row(pool, row)
        if ended_at < NEVER:
            transport.start_at = max(transport.start_at, ended_at)
            row.commands.start_at = transport.start_at
    row.after = leader
    transport.waiting = leader != 0 and not transport.begun
    if row.flushed:
        set_wake(pool, row, next_wake(pool, row))
    row.message = max(row.message, COMMAND)
    mark_pending(pool, row)


@entry
def take_ramps(pool: PoolRow, handle: int, mixed: Transport) -> None:
    """Corrects a voice's transport by a copy of the audio thread's, which a music transition has started or faded."""
    own = pool.rows[handle & INDEX_MASK].transport
    own.running = mixed.running
    own.begun = 1
    own.halted_at = mixed.halted_at
    if mixed.ends_at < own.ends_at:
        own.ends_at = mixed.ends_at
        copy_row(own.envelope, mixed.envelope)
    _take_ramp(own.gain, mixed.gain)
    _take_ramp(own.envelope, mixed.envelope)
    _take_ramp(own.pitch, mixed.pitch)
    _take_ramp(own.low_pass, mixed.low_pass)


@logic
def _take_ramp(own: Ramp, mixed: Ramp) -> None:
    if own.target == mixed.target:  # Otherwise a change is still on its way to the audio thread.
        copy_row(own, mixed)
