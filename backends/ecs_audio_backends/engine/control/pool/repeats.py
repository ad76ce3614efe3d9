"""The timing of Sounds that repeat. Each has a *timekeeper*: a voice with no slot, whose frame is its clock."""

from ...dialect import Ints, Row, entry, logic, row
from ..rows import NONE, PoolRow, VoiceRow
from .refresh import refresh
from .slots import index_of
from .virtual import advance_row

_MASK = 0xFFFFFFFF
_MULTIPLIER = 0x45D9F3B  # Small enough that no product overflows 64 bits, so Python and compiled code agree.
_MOST_STEPS = 4096  # A clock that is more intervals ahead than this is caught up with in one step.
INTERVAL = 0  # The first of the things that each repeat draws.


@row
class RepeatRow(Row):
    """One Sound that repeats. Times are frames of its timekeeper."""

    handle: int  # Of the timekeeper.
    seed: int
    count: int  # The number of the next repeat to be started.
    next_at: float
    shortest: float  # The range of its intervals.
    longest: float
    was_out_of_range: int  # At the last look.


@row
class RepeatTable(Row):
    """The Sounds of one world that repeat, in the rows that they have in its `PolledTable`."""

    rows: list[RepeatRow]
    due: Ints


@logic
def _scramble(value: int) -> int:
    value = (value ^ value >> 16) * _MULTIPLIER & _MASK
    value = (value ^ value >> 16) * _MULTIPLIER & _MASK
    return value ^ value >> 16


@entry
def draw(seed: int, count: int, purpose: int) -> float:
    """A number from 0 up to 1 that depends only on the arguments, so repeats that nobody hears need not be drawn."""
    return _scramble(_scramble(_scramble(seed + purpose & _MASK) + count & _MASK) ^ seed) / (_MASK + 1)


@logic
def _step(repeat: RepeatRow) -> None:
    share = draw(repeat.seed, repeat.count, INTERVAL)
    repeat.next_at += repeat.shortest + share * (repeat.longest - repeat.shortest)
    repeat.count += 1


@entry
def step_repeat(table: RepeatTable, index: int) -> None:
    """Moves on to the repeat after the next."""
    _step(table.rows[index])


@entry
def find_due(pool: PoolRow, table: RepeatTable, horizon: int, grace: float) -> int:
    """Lists the rows in range whose next repeat may come within `horizon` frames of the mix, and returns how many.

    It skips the repeats that are late by more than `grace`, or by half an interval, so that none come in a burst.
    One that came due out of range is not late but unheard, so it has no grace, unless it is the first.
    """
    pool.now = pool.engine.clock
    refresh(pool)  # A timekeeper may have come into range in this very pass.
    count = 0
    for index in range(len(table.rows)):
        repeat = table.rows[index]
        found = index_of(pool, repeat.handle) if repeat.handle else NONE
        if found == NONE:
            continue
        timekeeper = pool.rows[found]
        if not timekeeper.in_range:
            repeat.was_out_of_range = 1
        elif not _is_paused(timekeeper):
            advance_row(pool, timekeeper)
            _skip_late(repeat, timekeeper.frame, grace)
            repeat.was_out_of_range = 0
            group_pitch = max(timekeeper.group.pitch.origin, timekeeper.group.pitch.target)
            if repeat.next_at <= timekeeper.frame + horizon * group_pitch * timekeeper.transport.pitch.target:
                table.due[count] = index
                count += 1
    return count


@logic
def _is_paused(timekeeper: VoiceRow) -> bool:
    return timekeeper.own_pause != 0 or timekeeper.holds != 0 or timekeeper.group.paused != 0


@logic
def _skip_late(repeat: RepeatRow, frame: float, grace: float) -> None:
    mean = 0.5 * (repeat.shortest + repeat.longest)
    missed = int((frame - repeat.next_at) / mean)
    if missed > _MOST_STEPS:
        repeat.next_at += missed * mean
        repeat.count += missed
    while repeat.next_at < frame - min(grace, 0.5 * repeat.shortest):
        _step(repeat)
    if repeat.was_out_of_range and repeat.count > 0 and repeat.next_at < frame - 1.0:
        _step(repeat)
