"""Making a row for a new voice, filling in what only a new voice can be given, and freeing the row."""

from ...dialect import copy_row, entry
from ...shared.ramps import aim
from ..rows import (
    GAIN_RAMP,
    INDEX_BITS,
    INDEX_MASK,
    LOW_PASS_RAMP,
    NONE,
    PITCH_RAMP,
    GroupTotals,
    PoolRow,
    SpaceRow,
)
from .slots import free_row, index_of


@entry
def open_voice(
    pool: PoolRow,
    group: GroupTotals,
    space: SpaceRow,
    owner: int,
    in_world: bool,
    clip: int,
    gain: float,
    pitch: float,
    frame: float,
    x: float,
    y: float,
    z: float,
) -> int:
    """Returns the handle of a new row, for `admit` to judge once it is filled in, or 0 if the table is full."""
    if pool.live == len(pool.rows):
        return 0
    index = pool.rows_used
    if pool.free_row_count:
        pool.free_row_count -= 1
        index = pool.free_rows[pool.free_row_count]
    pool.rows_used = max(pool.rows_used, index + 1)
    pool.serial += 1
    pool.live += 1
    pool.now = pool.engine.clock
    row = pool.rows[index]
    # The row may still be in the pool's lists, from its last voice.
    dirty = row.dirty
    pending = row.pending
    contending = row.contending
    copy_row(row, pool.blank)
    row.dirty = dirty
    row.pending = pending
    row.contending = contending
    row.handle = pool.serial << INDEX_BITS | index
    row.group = group
    row.space = space
    row.owner = owner
    row.in_world = in_world
    row.clip = clip
    row.x = x
    row.y = y
    row.z = z
    row.frame = frame
    row.peak_gain = gain
    row.transport.gain.target = gain
    row.transport.pitch.target = pitch
    return row.handle


@entry
def close_voice(pool: PoolRow, handle: int) -> None:
    index = index_of(pool, handle)
    if index != NONE:
        pool.now = pool.engine.clock
        free_row(pool, pool.rows[index])


@entry
def set_start(
    pool: PoolRow,
    handle: int,
    fade_from: float,
    fade_frames: int,
    equal_power: bool,
    is_new: bool,
    frees_slot: bool,
    keeps_time: bool,
) -> None:
    """For a voice that has not been admitted yet."""
    row = pool.rows[handle & INDEX_MASK]
    aim(row.transport.envelope, 0, fade_from, 1.0, fade_frames)
    row.transport.equal_power = equal_power
    row.is_new = is_new
    row.frees_slot = frees_slot
    row.keeps_time = keeps_time


@entry
def restore_ramp(pool: PoolRow, handle: int, which: int, level: float, target: float, frames: int, asked: int) -> None:
    """Gives a voice that has not been admitted yet a fade that is under way, and that was `asked` frames long."""
    row = pool.rows[handle & INDEX_MASK]
    transport = row.transport
    # Until a voice runs, its ramps stand at the time 0.
    if which == GAIN_RAMP:
        aim(transport.gain, 0, level, target, frames)
        row.peak_gain = max(level, target)
        row.asked_gain = target
        row.asked_gain_frames = asked
    elif which == PITCH_RAMP:
        aim(transport.pitch, 0, level, target, frames)
        row.asked_pitch_frames = asked
    elif which == LOW_PASS_RAMP:
        aim(transport.low_pass, 0, level, target, frames)
        row.asked_low_pass_frames = asked
    else:
        aim(transport.envelope, 0, level, target, frames)


@entry
def restore_transport(pool: PoolRow, handle: int, equal_power: bool, begun: bool, ends_at: int) -> None:
    """The rest of what a voice that has not been admitted yet takes over from an earlier one."""
    transport = pool.rows[handle & INDEX_MASK].transport
    transport.equal_power |= equal_power
    transport.begun = begun
    transport.ends_at = ends_at


@entry
def restore_copy_gain(pool: PoolRow, handle: int, gain: float) -> None:
    """For a voice that goes on from where an earlier one was. It keeps that one's scale, and is no copy of another."""
    row = pool.rows[handle & INDEX_MASK]
    row.clip = 0
    row.copy_gain = gain


@entry
def restore_pin(
    pool: PoolRow,
    handle: int,
    left: float,
    right: float,
    side: float,
    front: float,
    up: float,
    width: float,
    coefficient: float,
    send: float,
) -> None:
    """Has a voice that has not been admitted yet keep this panning, wherever the listeners are."""
    row = pool.rows[handle & INDEX_MASK]
    row.pinned = 1
    row.in_range = max(left, right) > 0.0
    row.distance_gain = 1.0
    panning = row.panning
    panning.left = left
    panning.right = right
    panning.side = side
    panning.front = front
    panning.up = up
    panning.width = width
    panning.coefficient = coefficient
    panning.send = send
