"""Carrying what a game writes to its Sounds every frame over to their voices, with no Python for each."""

from ...dialect import Boxed, Doubles, Foreign, Ints, Row, entry, logic, row
from ..rows import NONE, PoolRow
from .setters import is_coordinate, is_gain, is_pitch, move_voice, place_voice, set_gain, set_pitch


@row
class SoundRow(Row):
    """The first slots of a Sound. Python lays them out in the order of their names, with private ones first."""

    revision: Boxed
    gain: Boxed
    pitch: Boxed
    x: Boxed
    y: Boxed
    z: Boxed


@row
class PolledRow(Row):
    """What was last read from one Sound on one entity. A bad value is never taken."""

    x: float
    y: float
    z: float
    gain: float
    pitch: float
    revision: float
    sound: Foreign[SoundRow]
    handle: int
    positioned: int
    bad: int  # It has a bad value now.
    gap: float  # If it was out of range, how much more it and the listener must move before that can change.


@row
class PolledTable(Row):
    """The Sounds of one world."""

    rows: list[PolledRow]
    order: Ints  # The rows in use.
    follows: Ints  # For each of those, the index of the place that overrides its own, or NONE.
    changed: Ints  # The rows that need more than this.
    bad: int  # How many have a bad value now.


@entry
def poll(pool: PoolRow, table: PolledTable, places: Doubles, listener_moved: float) -> int:
    """`places` has every x, then every y and every z. Returns how many rows it listed as changed."""
    count = 0
    stride = len(places) // 3
    table.bad = 0
    for index in range(len(table.order)):
        last = table.rows[table.order[index]]
        place = table.follows[index] if stride else NONE
        sound = last.sound
        if place == NONE:
            x = sound.x
            y = sound.y
            z = sound.z
        else:
            x = places[place]
            y = places[stride + place]
            z = places[2 * stride + place]
        is_near = False
        if last.gap > 0.0:
            last.gap -= listener_moved + abs(x - last.x) + abs(y - last.y) + abs(z - last.z)
            is_near = not last.gap > 0.0
        if _take(pool, last, sound, x, y, z) or is_near:
            table.changed[count] = table.order[index]
            count += 1
        table.bad += last.bad
    return count


@entry
def connect(table: PolledTable, index: int, handle: int, positioned: bool) -> None:
    last = table.rows[index]
    last.handle = handle
    last.positioned = positioned
    last.gap = 0.0


@logic
def _take(pool: PoolRow, last: PolledRow, sound: SoundRow, x: float, y: float, z: float) -> bool:
    gain = sound.gain
    pitch = sound.pitch
    revision = sound.revision
    moved = x != last.x or y != last.y or z != last.z
    revised = revision != last.revision
    if not (moved or revised or gain != last.gain or pitch != last.pitch or last.bad):
        return False
    good_x = is_coordinate(pool, x)
    good_y = is_coordinate(pool, y)
    good_z = is_coordinate(pool, z)
    x = x if good_x else last.x
    y = y if good_y else last.y
    z = z if good_z else last.z
    if x != last.x or y != last.y or z != last.z:
        last.x = x
        last.y = y
        last.z = z
        if last.positioned:
            place_voice(pool, last.handle, x, y, z)
        else:
            move_voice(pool, last.handle, x, y, z)
    if gain != last.gain and set_gain(pool, last.handle, gain, 0):
        last.gain = gain
    if pitch != last.pitch and set_pitch(pool, last.handle, pitch, 0):
        last.pitch = pitch
    bad = not (good_x and good_y and good_z and is_gain(pool, gain) and is_pitch(pitch))
    changed = revised or bad != (last.bad != 0)
    last.revision = revision
    last.bad = bad
    return changed
