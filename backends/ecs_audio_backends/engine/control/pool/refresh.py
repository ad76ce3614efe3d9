"""Bringing up to date what follows from the game's settings: each voice's pause, priority and loudness."""

import math

from ...dialect import copy_row, logic
from ...rows.common import NEVER
from ...rows.voices import COMMAND, Panning
from ..hearing.loudness import rate_voice, stays_out_of_range
from ..rows import CHANGED, NONE, PoolRow, VoiceRow
from .ranking import rank_slot
from .slots import mark_contender, mark_pending
from .virtual import advance_row, next_wake, peak_gain


@logic
def refresh_row(pool: PoolRow, row: VoiceRow) -> bool:
    """Brings one voice up to date. Returns whether the next flush has anything to do for it."""
    _follow_group(row)
    return _rate(pool, row)


@logic
def _follow_group(row: VoiceRow) -> None:
    group = row.group
    commands = row.commands
    suspended = row.in_world != 0 and row.space.suspended != 0
    paused = row.own_pause != 0 or row.holds != 0 or group.paused != 0 or suspended
    if paused != commands.paused or row.pitch_serial != group.pitch_serial:
        commands.paused = paused
        row.pitch_serial = group.pitch_serial
        copy_row(commands.group_pitch, group.pitch)
        command(row)
    row.idle = paused or group.silenced != 0
    row.priority = -math.inf if row.expendable or suspended else row.own_priority


@logic
def _rate(pool: PoolRow, row: VoiceRow) -> bool:
    before = _audible_part(row.panning)
    rate_voice(pool, row)
    if row.slot == NONE:
        mark_contender(pool, row)
        return row.commanded != 0
    changed = before != _audible_part(row.panning)
    return changed or row.commanded != 0 or (row.frees_slot != 0 and not row.in_range)


@logic
def _audible_part(panning: Panning) -> tuple[float, ...]:
    """What a move of a voice or a listener can change."""
    image = panning.side, panning.front, panning.up, panning.stereo_side, panning.width
    return (*image, panning.left, panning.send, panning.coefficient)


@logic
def command(row: VoiceRow) -> None:
    """Notes that a voice's `commands` have something for the next flush."""
    row.commanded = 1
    row.message = max(row.message, COMMAND)


@logic
def set_wake(pool: PoolRow, row: VoiceRow, time: int) -> None:
    row.wake_at = time
    pool.wake_at = min(pool.wake_at, time)


@logic
def refresh(pool: PoolRow) -> None:
    """Brings up to date every voice that may need it."""
    if pool.now >= pool.wake_at:
        _wake(pool)
    if pool.stale:
        pool.ranked = 0
        for index in range(pool.rows_used):
            row = pool.rows[index]
            if row.handle and not row.dirty:
                _refresh_voice(pool, row, False)
    if 8 * pool.dirty_count > len(pool.slots):  # Ranking them all again is then quicker than one by one.
        pool.ranked = 0
    for position in range(pool.dirty_count):
        row = pool.rows[pool.dirty[position]]
        changed = row.dirty & CHANGED
        row.dirty = 0
        if row.handle:
            _refresh_voice(pool, row, changed != 0)
    pool.unbalanced |= pool.stale | pool.dirty_count
    pool.stale = 0
    pool.regrouped = 0
    pool.dirty_count = 0


@logic
def _refresh_voice(pool: PoolRow, row: VoiceRow, changed: bool) -> None:
    """Brings a voice up to date. If it has not `changed` itself, then a place, a listener or a group has."""
    if changed or pool.regrouped:
        _follow_group(row)
        if row.commanded or (changed and row.slot != NONE):
            mark_pending(pool, row)
    if changed or row.slot != NONE or not stays_out_of_range(row):
        if _rate(pool, row):
            mark_pending(pool, row)
        if row.slot != NONE:
            rank_slot(pool, row.slot)


@logic
def _wake(pool: PoolRow) -> None:
    """Looks at the voices whose fade is over, or that may have ended."""
    pool.wake_at = NEVER
    pool.unbalanced = 1
    for index in range(pool.rows_used):
        row = pool.rows[index]
        if row.handle:
            if pool.now >= row.wake_at:
                advance_row(pool, row)
                if not row.commanded:
                    row.peak_gain = peak_gain(row)
                row.wake_at = next_wake(pool, row)
                mark_pending(pool, row)
                _refresh_voice(pool, row, True)
            set_wake(pool, row, row.wake_at)
