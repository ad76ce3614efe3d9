"""Making the pool's lists again from its rows.

Nothing can interrupt a compiled entry, but `KeyboardInterrupt` can stop one halfway when the engine runs as Python.
"""

from ...dialect import entry, logic
from ..rows import NONE, PoolRow
from .slots import join_keys, mark_dirty, mark_pending, mark_vacated


@entry
def rebuild_lists(pool: PoolRow) -> None:
    """Takes each row's `handle` and `slot` as the truth. The caller has emptied the list of every key."""
    pool.event_count = 0
    pool.round = 0
    pool.ranked = 0
    pool.endings = NONE
    pool.wake_at = 0
    _list_rows(pool)
    _list_slots(pool)


@logic
def _list_rows(pool: PoolRow) -> None:
    pool.live = 0
    pool.free_row_count = 0
    pool.dirty_count = 0
    pool.pending_count = 0
    pool.contender_count = 0
    for index in range(pool.rows_used):
        row = pool.rows[index]
        row.dirty = 0
        row.pending = 0
        row.contending = 0
        if row.handle:
            pool.live += 1
            mark_dirty(pool, row)
            mark_pending(pool, row)
        else:
            pool.free_rows[pool.free_row_count] = index
            pool.free_row_count += 1


@logic
def _list_slots(pool: PoolRow) -> None:
    for slot in range(len(pool.slots)):
        pool.slots[slot].index = NONE
        pool.slots[slot].vacated = 0
    for index in range(pool.rows_used):
        row = pool.rows[index]
        if row.handle and row.slot != NONE:
            pool.slots[row.slot].index = index
            join_keys(pool, row)
    pool.free_slot_count = 0
    pool.vacated_count = 0
    for slot in range(len(pool.slots) - 1, -1, -1):
        if pool.slots[slot].index == NONE:
            pool.free_slots[pool.free_slot_count] = slot
            pool.free_slot_count += 1
        if slot < pool.slots_used:
            mark_vacated(pool, slot)  # The flush empties only those that have no voice by then.
