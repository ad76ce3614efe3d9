"""Reading a voice's row. Nothing here changes it."""

from ...dialect import copy_row, entry
from ..rows import (
    INDEX_MASK,
    NONE,
    PoolRow,
    VoiceRow,
)
from .refresh import refresh_row
from .slots import index_of
from .virtual import advance_row, apply_commands


@entry
def is_open(pool: PoolRow, handle: int) -> bool:
    return index_of(pool, handle) != NONE


@entry
def slot_of(pool: PoolRow, handle: int) -> int:
    return pool.rows[handle & INDEX_MASK].slot


@entry
def frame_of(pool: PoolRow, handle: int) -> float:
    return pool.rows[handle & INDEX_MASK].frame


@entry
def may_be_heard(pool: PoolRow, handle: int) -> bool:
    """A quick check, as of the last flush. False means silent; True means probably audible."""
    row = pool.rows[handle & INDEX_MASK]
    return row.slot != NONE and not row.idle and row.loudness > 0.0


@entry
def inspect(pool: PoolRow, handle: int, view: VoiceRow) -> None:
    """Copies a voice into `view`, as it would be after a flush. The voice itself does not change."""
    now = pool.now
    copy_row(view, pool.rows[handle & INDEX_MASK])
    pool.now = pool.engine.clock
    view.contending = 1  # So that rating the copy does not list the voice.
    refresh_row(pool, view)
    if view.commanded:
        apply_commands(pool, view)
    advance_row(pool, view)
    pool.now = now
