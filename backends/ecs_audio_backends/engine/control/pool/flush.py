"""What a flush does for the voices: it settles who has a slot, and then writes the messages for the audio thread."""

from ...dialect import copy_row, entry, logic
from ...rows.engine import Commit
from ...rows.voices import COMMAND, MOVE, START, VACATE, VoiceParams
from ..rows import ENDED, NONE, PoolRow, VoiceRow
from .allocator import make_virtual, reap, rebalance
from .copies import may_be_copy, scale_copies
from .ranking import rank_slot
from .refresh import refresh, refresh_row, set_wake
from .slots import add_event, free_row, index_of
from .virtual import apply_commands, has_run_out, next_wake, peak_gain

# A loop keeps its slot while it is only a little out of range, so that nothing flaps at the edge; but not for long.
RANGE_MARGIN = 1.05
MARGIN_SECONDS = 0.25


@entry
def is_busy(pool: PoolRow) -> bool:
    """Whether a flush has anything to do."""
    lists = pool.dirty_count | pool.pending_count | pool.vacated_count
    return (lists | pool.stale | pool.unbalanced) != 0 or pool.engine.clock >= pool.wake_at


@entry
def most_messages(pool: PoolRow) -> int:
    """How many `post` can write at most, after `settle`."""
    return min(len(pool.slots), pool.slots_used + pool.live)


@entry
def reap_all(pool: PoolRow) -> int:
    """Frees the voices that have played to their end, with a slot or without. Returns the number of events."""
    reap(pool)
    if pool.engine.clock >= pool.wake_at:
        pool.now = pool.engine.clock
        refresh(pool)
        for position in range(pool.pending_count):
            row = pool.rows[pool.pending[position]]
            if row.handle and row.slot == NONE and row.flushed and not row.commanded:
                _end_if_over(pool, row)
    return pool.event_count


@logic
def _end_if_over(pool: PoolRow, row: VoiceRow) -> None:
    if has_run_out(pool, row):
        add_event(pool, ENDED, row, min(pool.now, row.transport.ends_at))
        free_row(pool, row)


@entry
def settle(pool: PoolRow) -> int:
    """Carries out what was asked, ends what has run out and hands out slots. Returns the number of events."""
    pool.now = pool.engine.clock
    refresh(pool)
    for position in range(pool.pending_count):
        row = pool.rows[pool.pending[position]]
        if row.handle and row.admitted:
            _settle_row(pool, row)
    if pool.unbalanced:
        rebalance(pool)
    if pool.has_starters and pool.scales_copies:
        scale_copies(pool)
    return pool.event_count


@logic
def _settle_row(pool: PoolRow, row: VoiceRow) -> None:
    if row.commanded:
        apply_commands(pool, row)
        set_wake(pool, row, next_wake(pool, row))
        if row.peak_gain != peak_gain(row):
            row.peak_gain = peak_gain(row)
            refresh_row(pool, row)
            if row.slot != NONE:
                rank_slot(pool, row.slot)
        pool.has_starters |= may_be_copy(pool, row)
    if row.slot == NONE:
        _end_if_over(pool, row)
    elif row.in_range or not (row.frees_slot and row.loops):
        row.outside_since = NONE
    else:
        if row.outside_since == NONE:
            row.outside_since = pool.now
        deadline = row.outside_since + int(MARGIN_SECONDS * pool.engine.frequency)
        if pool.now >= deadline or row.distance > RANGE_MARGIN * row.max_distance:
            row.outside_since = NONE
            make_virtual(pool, row)
        else:
            set_wake(pool, row, min(row.wake_at, deadline))


@entry
def post(pool: PoolRow, draft: Commit) -> None:
    """Writes a message for each slot that has changed, and counts it in the draft of the next commit."""
    ring = pool.engine.voice_params
    for position in range(pool.vacated_count):
        slot = pool.vacated[position]
        pool.slots[slot].vacated = 0
        index = pool.slots[slot].index
        if index == NONE or not pool.rows[index].has_source:
            params = ring[draft.voice_params % len(ring)]
            params.kind = VACATE
            params.slot = slot
            draft.voice_params += 1
    for position in range(pool.pending_count):
        row = pool.rows[pool.pending[position]]
        row.pending = 0
        if not row.handle or _is_half_made(row):
            continue
        if row.slot != NONE:
            _write_params(pool, row, ring[draft.voice_params % len(ring)])
            draft.voice_params += 1
        if row.message != MOVE:
            row.message = MOVE
            _clear_commands(pool, row)
    pool.vacated_count = 0
    pool.pending_count = 0


@logic
def _is_half_made(row: VoiceRow) -> bool:
    """An interrupted call can leave a row so. The step that completes the row lists it for a flush again."""
    return not row.admitted or (row.slot != NONE and not row.has_source)


@logic
def _clear_commands(pool: PoolRow, row: VoiceRow) -> None:
    commands = row.commands
    transport = row.transport
    copy_row(commands, pool.blank.commands)
    commands.paused = transport.paused
    copy_row(commands.group_pitch, transport.group_pitch)
    copy_row(commands.rate, transport.rate)


@logic
def _write_params(pool: PoolRow, row: VoiceRow, params: VoiceParams) -> None:
    params.kind = row.message
    params.slot = row.slot
    copy_row(params.panning, row.panning)
    copy_row(params.routes, row.routes)
    # From the row, as reading the message back would wait for the ring's memory.
    params.panning.left = row.panning.left * row.copy_gain
    params.panning.right = row.panning.right * row.copy_gain
    params.panning.send = row.panning.send * row.copy_gain
    if row.message >= COMMAND:
        leader = index_of(pool, row.after)
        params.source = row.source
        params.group = row.group.bus
        params.cut = row.cut
        params.after = row.after
        params.after_slot = NONE if leader == NONE else pool.rows[leader].slot
        copy_row(params.commands, row.commands)
    if row.message == START:
        params.handle = row.handle
        params.sent_at = pool.now
        params.commands.seek = row.frame
        copy_row(params.transport, row.transport)
