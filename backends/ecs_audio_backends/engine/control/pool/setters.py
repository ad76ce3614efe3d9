"""The changes that a game makes to a voice.

A stale handle is skipped. So is a call that only repeats the last one, so that a fade which is under way runs on.
"""

from ...dialect import Doubles, Ints, entry, logic
from ...rows.common import MAX_PITCH, MIN_PITCH, NEVER, Ramp
from ...rows.sources import SampleSource
from ...rows.voices import UNSET, FadeCommand
from ...shared.one_pole import coefficient_for
from ..rows import (
    CHANGED,
    NONE,
    POSITIONED,
    GroupTotals,
    KeyRow,
    PoolRow,
    VoiceRow,
)
from .playheads import set_source
from .refresh import command
from .slots import index_of, join_keys, leave_keys, mark_moved
from .virtual import advance_row


@logic
def _row_of(pool: PoolRow, handle: int) -> VoiceRow:
    """The row of a handle. For a stale one, a row that nothing reads."""
    index = index_of(pool, handle)
    return pool.unread if index == NONE else pool.rows[index]


@logic
def _moved(pool: PoolRow, handle: int) -> VoiceRow:
    """The same, listed to be rated again."""
    row = _row_of(pool, handle)
    if row.handle:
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
def place_voice(pool: PoolRow, handle: int, x: float, y: float, z: float) -> None:
    """Makes a voice positioned, at this place."""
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
def set_gain(pool: PoolRow, handle: int, gain: float, frames: int) -> None:
    if _repeats_gain(pool, _row_of(pool, handle), gain, frames):
        return
    row = _commanded(pool, handle)
    row.asked_gain = gain
    row.asked_gain_frames = frames
    row.peak_gain = max(row.peak_gain, gain) if frames else gain
    _ask_fade(row.commands.gain, gain, frames)


@logic
def _ask_fade(fade: FadeCommand, target: float, frames: int) -> None:
    fade.target = target
    fade.frames = frames
    if not frames:  # A fade that is asked for before the next flush starts from here.
        fade.origin = target


@logic
def _repeats_gain(pool: PoolRow, row: VoiceRow, gain: float, frames: int) -> bool:
    if gain != row.asked_gain or frames != row.asked_gain_frames:
        return False
    pool.now = pool.engine.clock
    advance_row(pool, row)  # A scheduled change may have replaced the fade since.
    is_stopping = row.transport.ends_at < NEVER  # A stop holds the gain where it was.
    return is_stopping or _heading(row.transport.gain, row.commands.gain) == gain


@logic
def _heading(ramp: Ramp, fade: FadeCommand) -> float:
    """The target that a ramp will have after the next flush."""
    return ramp.target if fade.target == UNSET else fade.target


@entry
def schedule_gain(pool: PoolRow, handle: int, gain: float, frames: int, at: int) -> None:
    row = _commanded(pool, handle)
    row.commands.next_gain = gain
    row.commands.next_gain_frames = frames
    row.commands.gain_at = at
    row.peak_gain = max(row.peak_gain, gain)


@entry
def set_pitch(pool: PoolRow, handle: int, pitch: float, frames: int) -> None:
    row = _row_of(pool, handle)
    if frames == row.asked_pitch_frames and pitch == _heading(row.transport.pitch, row.commands.pitch):
        return
    row.asked_pitch_frames = frames
    _ask_fade(_commanded(pool, handle).commands.pitch, pitch, frames)


@entry
def set_low_pass(pool: PoolRow, handle: int, hz: float, frames: int) -> None:
    """From half the mixer's rate up, there is no filter."""
    frequency = pool.engine.frequency
    coefficient = coefficient_for(1.0, hz, frequency) if 2.0 * hz < frequency else 1.0
    row = _row_of(pool, handle)
    heading = _heading(row.transport.low_pass, row.commands.low_pass)
    if frames == row.asked_low_pass_frames and abs(heading / coefficient - 1.0) < 1e-9:  # A save rounds the target.
        return
    row.asked_low_pass_frames = frames
    _ask_fade(_commanded(pool, handle).commands.low_pass, coefficient, frames)


@entry
def set_positions(pool: PoolRow, handles: Ints, places: Doubles) -> bool:
    """Returns False, and changes nothing, if any value is bad."""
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
    """Returns False, and changes nothing, if any value is bad."""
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
    doppler: float,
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
    row.doppler_factor = doppler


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
    """`resume_at` is a time before which it stays still, or CANCEL for none."""
    row = _row_of(pool, handle)
    has_no_time = resume_at < 0 and row.commands.resume_at < 0 and row.transport.resume_at < 0
    if paused == (row.own_pause != 0) and has_no_time:
        return
    _commanded(pool, handle).commands.resume_at = resume_at
    row.own_pause = paused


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
    row = _commanded(pool, handle)
    if not row.keeps_time:
        row.commands.seek = frame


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
