"""Finding, among many voices, the few that have reached a marker."""

from ...dialect import Doubles, Ints, entry
from ..rows import INDEX_MASK, NONE, PoolRow
from .virtual import advance_row


@entry
def find_passed(pool: PoolRow, handles: Ints, frames: Doubles, passed: Ints) -> int:
    """Lists the live handles that may have got to their frames, and returns how many there are."""
    pool.now = pool.engine.clock
    count = 0
    for index in range(len(handles)):
        row = pool.rows[handles[index] & INDEX_MASK]
        if row.slot == NONE:
            advance_row(pool, row)
        frame = row.frame if row.slot == NONE else pool.engine.reports[row.slot].frame + 1.0
        if frame >= frames[index]:
            passed[count] = handles[index]
            count += 1
    return count
