"""Carrying the numbers that a game writes to its Sounds on every frame over to their voices."""

from ...dialect import Doubles, Ints, Row, entry, logic, row
from ..rows import PoolRow
from .setters import is_coordinate, is_gain, is_pitch, move_voice, place_voice, set_gain, set_pitch

# What a move of a Sound does, besides moving its voice.
ONLY_MOVES = 0
POSITIONS_VOICE = 1  # Even if the game has made the voice unpositioned through its handle.
TELLS_WORLD = 2  # The Sound had no place, so the pass must look at it again.


@row
class PolledRow(Row):
    """The numbers that were last taken from one Sound on one entity. A bad value is never taken."""

    x: float
    y: float
    z: float
    gain: float
    pitch: float
    handle: int
    on_move: int
    keeps_time: int  # Its voice is the clock of a Sound that repeats, which the pitch must not change.
    bad: int  # It has a bad value now.
    gap: float  # If it was out of range, how much more it and the listener must move before that can change.


@row
class PolledTable(Row):
    """The Sounds of one world."""

    rows: list[PolledRow]
    order: Ints  # The rows in use, in the order of `numbers`.
    numbers: Doubles  # Every x, and then every y, z, gain and pitch.
    changed: Ints  # The rows that need more than `poll` can do.
    bad: int  # How many have a bad value now.


@entry
def poll(pool: PoolRow, table: PolledTable, listener_moved: float) -> int:
    """Returns how many rows it listed as changed."""
    count = 0
    stride = len(table.order)
    numbers = table.numbers
    table.bad = 0
    for index in range(stride):
        last = table.rows[table.order[index]]
        x = numbers[index]
        y = numbers[stride + index]
        z = numbers[2 * stride + index]
        gain = numbers[3 * stride + index]
        pitch = numbers[4 * stride + index]
        changed = last.gap > 0.0 and _closes_gap(last, listener_moved, x, y, z)
        if x != last.x or y != last.y or z != last.z or gain != last.gain or pitch != last.pitch or last.bad:
            changed |= _take(pool, last, x, y, z, gain, pitch)
        if changed:
            table.changed[count] = table.order[index]
            count += 1
        table.bad += last.bad
    return count


@entry
def clear(table: PolledTable, index: int) -> None:
    """Makes a row ready for a new Sound."""
    last = table.rows[index]
    last.x = 0.0
    last.y = 0.0
    last.z = 0.0
    last.gain = 1.0
    last.pitch = 1.0
    last.bad = 0
    connect(table, index, 0, ONLY_MOVES, False)


@entry
def connect(table: PolledTable, index: int, handle: int, on_move: int, keeps_time: bool) -> None:
    last = table.rows[index]
    last.handle = handle
    last.on_move = on_move
    last.keeps_time = keeps_time
    last.gap = 0.0


@logic
def _closes_gap(last: PolledRow, listener_moved: float, x: float, y: float, z: float) -> bool:
    last.gap -= listener_moved + abs(x - last.x) + abs(y - last.y) + abs(z - last.z)
    return not last.gap > 0.0


@logic
def _take(pool: PoolRow, last: PolledRow, x: float, y: float, z: float, gain: float, pitch: float) -> bool:
    """Sends the good values. Returns whether the Sound has turned bad or good, or has got a place."""
    good_x = is_coordinate(pool, x)
    good_y = is_coordinate(pool, y)
    good_z = is_coordinate(pool, z)
    moved = _move(pool, last, x if good_x else last.x, y if good_y else last.y, z if good_z else last.z)
    if gain != last.gain and is_gain(pool, gain):
        set_gain(pool, last.handle, gain, 0)
        last.gain = gain
    if pitch != last.pitch and is_pitch(pitch):
        set_pitch(pool, 0 if last.keeps_time else last.handle, pitch, 0)
        last.pitch = pitch
    was_bad = last.bad != 0
    bad = not (good_x and good_y and good_z and is_gain(pool, gain) and is_pitch(pitch))
    last.bad = bad
    return bad != was_bad or (moved and last.on_move == TELLS_WORLD)


@logic
def _move(pool: PoolRow, last: PolledRow, x: float, y: float, z: float) -> bool:
    if x == last.x and y == last.y and z == last.z:
        return False
    if last.on_move == POSITIONS_VOICE:
        place_voice(pool, last.handle, x, y, z)
    else:
        move_voice(pool, last.handle, x, y, z)
    last.x = x
    last.y = y
    last.z = z
    return True
