"""The pool's lists: which rows and slots are in use, and what the next flush and the game must hear of."""

from ...dialect import logic
from ...rows.voices import START
from ..rows import CHANGED, EVENT_WORDS, INDEX_MASK, MOVED, NONE, KeyRow, PoolRow, VoiceRow
from .ranking import rank_slot


@logic
def index_of(pool: PoolRow, handle: int) -> int:
    """The row of a handle, or NONE for a stale one."""
    index = handle & INDEX_MASK
    return index if handle > 0 and index < pool.rows_used and pool.rows[index].handle == handle else NONE


@logic
def mark_dirty(pool: PoolRow, row: VoiceRow) -> None:
    mark_moved(pool, row)
    row.dirty |= CHANGED


@logic
def mark_moved(pool: PoolRow, row: VoiceRow) -> None:
    if not row.dirty:
        row.dirty = MOVED
        pool.dirty[pool.dirty_count] = row.handle & INDEX_MASK
        pool.dirty_count += 1


@logic
def mark_contender(pool: PoolRow, row: VoiceRow) -> None:
    if row.admitted and not (row.contending or row.keeps_time):
        row.contending = 1
        pool.contenders[pool.contender_count] = row.handle & INDEX_MASK
        pool.contender_count += 1


@logic
def mark_pending(pool: PoolRow, row: VoiceRow) -> None:
    if not row.pending:
        row.pending = 1
        pool.pending[pool.pending_count] = row.handle & INDEX_MASK
        pool.pending_count += 1


@logic
def mark_vacated(pool: PoolRow, slot: int) -> None:
    if not pool.slots[slot].vacated:
        pool.slots[slot].vacated = 1
        pool.vacated[pool.vacated_count] = slot
        pool.vacated_count += 1


@logic
def add_event(pool: PoolRow, kind: int, row: VoiceRow, detail: int) -> None:
    at = EVENT_WORDS * pool.event_count
    pool.events[at] = kind
    pool.events[at + 1] = row.handle
    pool.events[at + 2] = detail
    pool.event_count += 1


@logic
def holder_of(pool: PoolRow, link: int) -> int:
    """The row of the voice that a link in a key's list stands for."""
    return pool.slots[link >> 1].index


@logic
def join_keys(pool: PoolRow, row: VoiceRow) -> None:
    if row.slot != NONE:
        _join_key(pool, row.key, 2 * row.slot, row.handle)
        _join_key(pool, row.second_key, 2 * row.slot + 1, row.handle)


@logic
def leave_keys(pool: PoolRow, row: VoiceRow) -> None:
    if row.slot != NONE:
        _leave_key(pool, row.key, 2 * row.slot)
        _leave_key(pool, row.second_key, 2 * row.slot + 1)


@logic
def _join_key(pool: PoolRow, key: KeyRow, link: int, handle: int) -> None:
    if key is not pool.no_key:
        key.count += 1
        older = key.last
        newer = NONE
        while older != NONE and pool.rows[holder_of(pool, older)].handle > handle:
            newer = older
            older = pool.links[older].previous
        _connect(pool, key, older, link)
        _connect(pool, key, link, newer)


@logic
def _leave_key(pool: PoolRow, key: KeyRow, link: int) -> None:
    if key is not pool.no_key:
        key.count -= 1
        _connect(pool, key, pool.links[link].previous, pool.links[link].next)


@logic
def _connect(pool: PoolRow, key: KeyRow, older: int, newer: int) -> None:
    if older == NONE:
        key.first = newer
    else:
        pool.links[older].next = newer
    if newer == NONE:
        key.last = older
    else:
        pool.links[newer].previous = older


@logic
def take_slot(pool: PoolRow, row: VoiceRow) -> None:
    """Gives a voice a slot. The caller has made sure that one is free."""
    pool.free_slot_count -= 1
    slot = pool.free_slots[pool.free_slot_count]
    pool.slots_used = max(pool.slots_used, slot + 1)
    row.message = START
    row.has_source = 0
    row.slot = slot
    pool.slots[slot].index = row.handle & INDEX_MASK
    join_keys(pool, row)
    mark_pending(pool, row)
    rank_slot(pool, slot)


@logic
def free_slot(pool: PoolRow, row: VoiceRow) -> None:
    slot = row.slot
    if slot == NONE:
        return
    leave_keys(pool, row)
    row.slot = NONE
    pool.slots[slot].index = NONE
    pool.free_slots[pool.free_slot_count] = slot
    pool.free_slot_count += 1
    pool.unbalanced = 1
    mark_vacated(pool, slot)
    rank_slot(pool, slot)


@logic
def free_row(pool: PoolRow, row: VoiceRow) -> None:
    free_slot(pool, row)
    pool.free_rows[pool.free_row_count] = row.handle & INDEX_MASK
    pool.free_row_count += 1
    pool.live -= 1
    row.handle = 0
