"""Scaling one-shots that are exact copies of each other, so that they add up as separate sources would."""

import math

from ...dialect import Gains, logic
from ...shared.speakers import pan_in_stereo, pan_in_surround
from ...shared.transport import runs_from
from ..rows import NONE, PoolRow, VoiceRow
from .slots import mark_pending

_ROUNDING = 1e-6  # Gains are float32, and a copy that loses nothing should keep its very samples.


@logic
def may_be_copy(pool: PoolRow, row: VoiceRow) -> bool:
    """Whether a voice is a one-shot that has yet to play its first sample."""
    transport = row.transport
    if not row.clip or row.loops or transport.begun or transport.paused:
        return False
    return max(row.time, runs_from(transport)) >= pool.now


@logic
def scale_copies(pool: PoolRow) -> None:
    """Sorts the voices that are about to start into sets of copies, by a hash table, and scales each set.

    It runs on every flush until they have started, since a later flush may add a copy or take one away.
    """
    pool.has_starters = 0
    for slot in range(pool.slots_used):
        pool.slots[slot].first_set = NONE
    for slot in range(pool.slots_used):
        index = pool.slots[slot].index
        if index != NONE and may_be_copy(pool, pool.rows[index]):
            pool.has_starters = 1
            _enter(pool, slot)
    for bucket in range(pool.slots_used):
        first = pool.slots[bucket].first_set
        while first != NONE:
            _scale_set(pool, first)
            first = pool.slots[first].next_set


@logic
def _row_in(pool: PoolRow, slot: int) -> VoiceRow:
    return pool.rows[pool.slots[slot].index]


@logic
def _enter(pool: PoolRow, slot: int) -> None:
    row = _row_in(pool, slot)
    entered = pool.slots[slot]
    mixed = row.clip // 16 + int(1e6 * _pitch(row)) + int(row.frame) + _start_time(pool, row)
    bucket = pool.slots[mixed % pool.slots_used]
    first = bucket.first_set
    while first != NONE and not _are_copies(pool, row, _row_in(pool, first)):
        first = pool.slots[first].next_set
    if first == NONE:
        entered.next_copy = NONE
        entered.next_set = bucket.first_set
        bucket.first_set = slot
    else:
        entered.next_copy = pool.slots[first].next_copy
        pool.slots[first].next_copy = slot


@logic
def _pitch(row: VoiceRow) -> float:
    return row.transport.pitch.target * row.pitch_factor


@logic
def _start_time(pool: PoolRow, row: VoiceRow) -> int:
    """When its first frame is due. A start that is late skips ahead, so it counts by the time that was asked for."""
    due = runs_from(row.transport)
    return due if due >= 0 else pool.now


@logic
def _are_copies(pool: PoolRow, one: VoiceRow, other: VoiceRow) -> bool:
    same_sound = one.clip == other.clip and one.frame == other.frame and _pitch(one) == _pitch(other)
    same_time = _start_time(pool, one) == _start_time(pool, other) and one.after == other.after
    return same_sound and same_time and one.group is other.group


@logic
def _scale_set(pool: PoolRow, first: int) -> None:
    scale = 1.0 if pool.slots[first].next_copy == NONE else _scale_for(pool, first)
    slot = first
    while slot != NONE:
        row = _row_in(pool, slot)
        if row.copy_gain != scale:
            row.copy_gain = scale
            mark_pending(pool, row)
        slot = pool.slots[slot].next_copy


@logic
def _scale_for(pool: PoolRow, first: int) -> float:
    """The amplitude that separate sources would have, over the amplitude that the copies have."""
    gains = pool.speaker_gains
    sums = pool.speaker_sums
    for channel in range(pool.engine.width):
        sums[channel] = 0.0
    separate = 0.0
    slot = first
    while slot != NONE:
        for channel in range(_find_speaker_gains(pool, _row_in(pool, slot), gains)):
            separate += float(gains[channel]) * gains[channel]
            sums[channel] += gains[channel]
        slot = pool.slots[slot].next_copy
    together = 0.0
    for channel in range(pool.engine.width):
        together += float(sums[channel]) * sums[channel]
    return math.sqrt(separate / together) if together > separate * (1.0 + _ROUNDING) else 1.0


@logic
def _find_speaker_gains(pool: PoolRow, row: VoiceRow, gains: Gains) -> int:
    """Returns how many it wrote. With HRTF, the two ears count as two speakers."""
    engine = pool.engine
    panning = row.panning
    gain = row.peak_gain
    if engine.channels == 1:
        gains[0] = 0.5 * gain * (panning.left + panning.right)
        return 1
    if not panning.positioned:
        gains[0] = gain * panning.left
        gains[1] = gain * panning.right
        return 2
    if engine.channels == 2:
        pan_in_stereo(gains, 0, gain * panning.left, panning.stereo_side)
    else:
        pan_in_surround(gains, 0, engine.channels, engine.speakers, gain * panning.left, panning.side, panning.front)
    return engine.channels
