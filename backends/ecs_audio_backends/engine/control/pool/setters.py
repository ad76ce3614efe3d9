"""Every write to a voice's row. A stale handle is skipped, and a setter that returns False has refused a value."""

from ...dialect import Doubles, Ints, copy_row, entry, logic
from ...rows.common import MAX_PITCH, MIN_PITCH, NEVER, Ramp
from ...rows.sources import SampleSource
from ...rows.voices import COMMAND, UNSET, Transport
from ...shared.one_pole import coefficient_for
from ...shared.ramps import aim
from ..rows import (
    CHANGED,
    GAIN_RAMP,
    INDEX_BITS,
    INDEX_MASK,
    LOW_PASS_RAMP,
    NONE,
    PITCH_RAMP,
    POSITIONED,
    GroupTotals,
    KeyRow,
    PoolRow,
    SpaceRow,
    VoiceRow,
)
from .refresh import command, refresh_row, set_wake
from .slots import free_row, index_of, join_keys, leave_keys, mark_moved, mark_pending
from .virtual import advance_row, apply_commands, next_wake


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
    row.transport.gain.target = row.peak_gain = gain
    row.transport.pitch.target = pitch
    return row.handle


@entry
def close_voice(pool: PoolRow, handle: int) -> None:
    index = index_of(pool, handle)
    if index != NONE:
        pool.now = pool.engine.clock
        free_row(pool, pool.rows[index])


@entry
def is_open(pool: PoolRow, handle: int) -> bool:
    return index_of(pool, handle) != NONE


@logic
def _moved(pool: PoolRow, handle: int) -> VoiceRow:
    """The row of a handle, listed to be rated again. For a stale one, a row that nothing reads."""
    index = index_of(pool, handle)
    if index == NONE:
        return pool.unread
    row = pool.rows[index]
    mark_moved(pool, row)
    return row


@logic
def _changed(pool: PoolRow, handle: int) -> VoiceRow:
    row = _moved(pool, handle)
    row.dirty |= CHANGED
    return row


@logic
def _commanded(pool: PoolRow, handle: int) -> VoiceRow:
    row = _changed(pool, handle)
    command(row)
    return row


@logic
def is_gain(pool: PoolRow, gain: float) -> bool:
    return 0.0 <= gain <= pool.max_gain


@logic
def is_coordinate(pool: PoolRow, value: float) -> bool:
    return abs(value) <= pool.max_coordinate


@logic
def is_pitch(pitch: float) -> bool:
    return MIN_PITCH <= pitch <= MAX_PITCH


@entry
def set_position(pool: PoolRow, handle: int, x: float, y: float, z: float) -> bool:
    if not (is_coordinate(pool, x) and is_coordinate(pool, y) and is_coordinate(pool, z)):
        return False
    place_voice(pool, handle, x, y, z)
    return True


@logic
def place_voice(pool: PoolRow, handle: int, x: float, y: float, z: float) -> None:
    row = _moved(pool, handle)
    row.x = x
    row.y = y
    row.z = z
    if row.placement != POSITIONED:
        row.placement = POSITIONED
        row.dirty = row.dirty | CHANGED


@entry
def move_voice(pool: PoolRow, handle: int, x: float, y: float, z: float) -> None:
    """Changes a voice's place, but not whether it is positioned."""
    row = _moved(pool, handle)
    row.x = x
    row.y = y
    row.z = z


@entry
def set_gain(pool: PoolRow, handle: int, gain: float, frames: int) -> bool:
    if not is_gain(pool, gain):
        return False
    if frames and _repeats_gain_fade(pool, handle, gain, frames):
        return True
    row = _commanded(pool, handle)
    row.asked_gain = gain
    row.asked_gain_frames = frames
    row.commands.gain = gain
    row.commands.gain_frames = frames
    row.peak_gain = max(row.peak_gain, gain) if frames else gain
    if not frames:
        row.commands.gain_from = gain
    return True


@logic
def _repeats_gain_fade(pool: PoolRow, handle: int, gain: float, frames: int) -> bool:
    row = pool.rows[handle & INDEX_MASK]
    if gain != row.asked_gain or frames != row.asked_gain_frames:
        return False
    pool.now = pool.engine.clock
    advance_row(pool, row)  # A scheduled change may have replaced the fade since.
    is_stopping = row.transport.ends_at < NEVER  # A stop holds the gain where it was.
    return is_stopping or _heading(row.transport.gain, row.commands.gain) == gain


@logic
def _heading(ramp: Ramp, commanded: float) -> float:
    """The target that a ramp will have after the next flush."""
    return ramp.target if commanded == UNSET else commanded


@entry
def schedule_gain(pool: PoolRow, handle: int, gain: float, frames: int, at: int) -> None:
    row = _commanded(pool, handle)
    row.commands.next_gain = gain
    row.commands.next_gain_frames = frames
    row.commands.gain_at = at
    row.peak_gain = max(row.peak_gain, gain)


@entry
def set_pitch(pool: PoolRow, handle: int, pitch: float, frames: int) -> bool:
    if not is_pitch(pitch):
        return False
    row = _changed(pool, handle)
    commands = row.commands
    if frames != row.asked_pitch_frames or pitch != _heading(row.transport.pitch, commands.pitch) or not frames:
        command(row)
        row.asked_pitch_frames = frames
        commands.pitch = pitch
        commands.pitch_frames = frames
        if not frames:
            commands.pitch_from = pitch
    return True


@entry
def set_low_pass(pool: PoolRow, handle: int, hz: float, frames: int) -> None:
    """From half the mixer's rate up, there is no filter."""
    row = _changed(pool, handle)
    commands = row.commands
    frequency = pool.engine.frequency
    coefficient = coefficient_for(1.0, hz, frequency) if 2.0 * hz < frequency else 1.0
    if frames != row.asked_low_pass_frames or coefficient != _heading(row.transport.low_pass, commands.low_pass):
        command(row)
        row.asked_low_pass_frames = frames
        commands.low_pass = coefficient
        commands.low_pass_frames = frames
        if not frames:
            commands.low_pass_from = coefficient


@entry
def set_positions(pool: PoolRow, handles: Ints, places: Doubles) -> bool:
    """One bad value changes nothing."""
    are_good = True
    for index in range(len(places)):  # With no early exit, it is vectorised.
        are_good &= is_coordinate(pool, places[index])
    if not are_good:
        return False
    for index in range(len(handles)):
        place_voice(pool, handles[index], places[3 * index], places[3 * index + 1], places[3 * index + 2])
    return True


@entry
def set_gains(pool: PoolRow, handles: Ints, gains: Doubles) -> bool:
    """One bad value changes nothing."""
    for index in range(len(gains)):
        if not is_gain(pool, gains[index]):
            return False
    for index in range(len(handles)):
        set_gain(pool, handles[index], gains[index], 0)
    return True


@entry
def set_options(
    pool: PoolRow,
    handle: int,
    placement: int,
    loops: bool,
    cut: bool,
    priority: float,
    gain_factor: float,
    pitch_factor: float,
    left: float,
    right: float,
    ref_distance: float,
    max_distance: float,
    rolloff: float,
    inverse: bool,
    occlusion: float,
    send: float,
    walls: bool,
) -> None:
    """A `placement` of NONE leaves it as it is."""
    row = _commanded(pool, handle)
    if placement != NONE:
        row.placement = placement
    row.loops = loops
    row.cut = cut
    row.own_priority = priority
    row.gain_factor = gain_factor
    row.pitch_factor = pitch_factor
    row.left = left
    row.right = right
    row.ref_distance = ref_distance
    row.max_distance = max_distance
    row.rolloff = rolloff
    row.inverse = inverse
    row.occlusion = occlusion
    row.send = send
    row.walls = walls


@entry
def set_cone(pool: PoolRow, handle: int, inner: float, outer: float, gain: float, x: float, y: float, z: float) -> None:
    row = _changed(pool, handle)
    row.cone_inner = inner
    row.cone_outer = outer
    row.cone_gain = gain
    row.facing_x = x
    row.facing_y = y
    row.facing_z = z


@entry
def set_extent(pool: PoolRow, handle: int, x: float, y: float, z: float) -> None:
    row = _changed(pool, handle)
    row.extent_x = 0.5 * x
    row.extent_y = 0.5 * y
    row.extent_z = 0.5 * z


@entry
def set_start(
    pool: PoolRow, handle: int, fade_from: float, fade_frames: int, equal_power: bool, is_new: bool, frees_slot: bool
) -> None:
    """For a voice that has not been admitted yet."""
    row = pool.rows[handle & INDEX_MASK]
    aim(row.transport.envelope, 0, fade_from, 1.0, fade_frames)
    row.transport.equal_power = equal_power
    row.is_new = is_new
    row.frees_slot = frees_slot


@entry
def restore_ramp(pool: PoolRow, handle: int, which: int, level: float, target: float, frames: int) -> None:
    """Gives a voice that has not been admitted yet a fade that an earlier voice had under way."""
    row = pool.rows[handle & INDEX_MASK]
    transport = row.transport
    # Until a voice runs, its ramps stand at the time 0.
    if which == GAIN_RAMP:
        aim(transport.gain, 0, level, target, frames)
        row.peak_gain = max(level, target)
    elif which == PITCH_RAMP:
        aim(transport.pitch, 0, level, target, frames)
    elif which == LOW_PASS_RAMP:
        aim(transport.low_pass, 0, level, target, frames)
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


@entry
def set_keys(pool: PoolRow, handle: int, key: KeyRow, second_key: KeyRow) -> None:
    row = _changed(pool, handle)
    leave_keys(pool, row)
    row.key = key
    row.second_key = second_key
    join_keys(pool, row)


@entry
def set_group(pool: PoolRow, handle: int, group: GroupTotals) -> None:
    _commanded(pool, handle).group = group


@entry
def pin(pool: PoolRow, handle: int) -> None:
    """Has a voice that has been heard keep its present level and direction."""
    row = _changed(pool, handle)
    row.pinned = row.flushed


@entry
def set_expendable(pool: PoolRow, handle: int) -> None:
    _changed(pool, handle).expendable = 1


@entry
def set_pause(pool: PoolRow, handle: int, paused: bool, resume_at: int) -> None:
    row = _commanded(pool, handle)
    row.own_pause = paused
    row.commands.resume_at = resume_at


@entry
def add_holds(pool: PoolRow, handles: Ints, change: int) -> None:
    for index in range(len(handles)):
        _changed(pool, handles[index]).holds += change


@entry
def schedule_start(pool: PoolRow, handle: int, at: int) -> None:
    _commanded(pool, handle).commands.start_at = at


@entry
def schedule_stop(pool: PoolRow, handle: int, at: int, frames: int) -> None:
    commands = _commanded(pool, handle).commands
    commands.stop_at = at
    commands.stop_frames = frames


@entry
def fade_back(pool: PoolRow, handle: int, frames: int) -> None:
    """Calls off a voice's stop, and brings it back to its full level."""
    commands = _commanded(pool, handle).commands
    commands.stop_at = UNSET
    commands.fade_back_frames = max(frames, pool.engine.ramp)


@entry
def seek(pool: PoolRow, handle: int, frame: float) -> None:
    _commanded(pool, handle).commands.seek = frame


@entry
def seek_in_source(pool: PoolRow, handle: int, source: SampleSource, frame: float) -> None:
    """Moves a voice to a frame of another source."""
    set_source(pool, handle, source)
    seek(pool, handle, frame)


@entry
def swap_source(pool: PoolRow, handle: int, swap: int) -> None:
    _commanded(pool, handle).commands.swap = swap


@entry
def swap_to_source(pool: PoolRow, handle: int, source: SampleSource, swap: int) -> None:
    """Has a voice go on, from where it is, in another source."""
    set_source(pool, handle, source)
    swap_source(pool, handle, swap)


# The setters below may be called between `settle` and `post`, so they leave no commands for `settle`.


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
    row.limit = limit
    if row.flushed:
        set_wake(pool, row, next_wake(pool, row))


@entry
def set_frame(pool: PoolRow, handle: int, frame: float, time: int) -> None:
    """Corrects the game's reckoning of where a voice is, by where it was at a time of the clock."""
    row = pool.rows[handle & INDEX_MASK]
    transport = row.transport
    row.frame = max(0.0, frame + (row.time - time) * transport.running * transport.pitch.target * row.rate)


@entry
def put_frame(pool: PoolRow, handle: int, frame: float) -> None:
    """Says where a virtual voice is at present."""
    row = pool.rows[handle & INDEX_MASK]
    pool.now = pool.engine.clock
    advance_row(pool, row)
    row.frame = frame


@entry
def slot_of(pool: PoolRow, handle: int) -> int:
    return pool.rows[handle & INDEX_MASK].slot


@entry
def may_be_heard(pool: PoolRow, handle: int) -> bool:
    """A quick check, as of the last flush. False means silent; True means probably audible."""
    row = pool.rows[handle & INDEX_MASK]
    return row.slot != NONE and not row.idle and row.loudness > 0.0


@entry
def frame_of(pool: PoolRow, handle: int) -> float:
    return pool.rows[handle & INDEX_MASK].frame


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
            row.commands.start_at = transport.start_at = max(transport.start_at, ended_at)
    row.after = leader
    transport.waiting = leader != 0 and not transport.begun
    if row.flushed:
        set_wake(pool, row, next_wake(pool, row))
    row.message = max(row.message, COMMAND)
    mark_pending(pool, row)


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
