"""The places that each listener is in: its Zones, and then the room underfoot, which it glides into."""

import math

from ...dialect import copy_row, logic
from ..vectors import Vector, length
from ..walls.level import on_grid
from .maps import map_of
from .places import CROSSFADE_EXPONENT, approach, is_tuned_alike, is_zone, prominence
from .rooms import describe_room, room_at
from .rows import MAX_ROOMS_BLENDED, NOWHERE, AcousticsRow, Place, Surroundings
from .zones import weigh_zones

# From room to room, a listener's decay changes by 1.8% and its wet level by 0.5 dB in a sixtieth of a second. Measured
# from the samples of two blended tails, the decay can change three times as fast.
_DECAY_RATE = 1.05  # Nepers a second, as is the next.
_WET_RATE = 3.1
_WIDEST_SPREAD = (
    1.65  # Nepers. Tails whose decays are further apart hand over more abruptly, so they glide more slowly.
)
_SHORTEST_GLIDE = 0.25
_TELEPORT_METRES = 5.0
_QUIETEST_SHARE = 0.05  # Of the level's `wet`. A glide out of a drier room than this takes no longer.
# Up to the first of these powers no usual send is capped, so all count as the second. A glide between two ordinary
# rooms then does not have every voice rated again.
_HARMLESS_POWER = 0.12
_USUAL_POWER = 0.0625


@logic
def follow_listener(acoustics: AcousticsRow, listener: int) -> None:
    """Brings a listener's list of places up to date."""
    pose = acoustics.space.poses[listener]
    around = acoustics.surroundings[listener]
    point = pose.x, pose.y, pose.z
    count, rest = weigh_zones(acoustics, point, around.places)
    if acoustics.has_rooms:
        _follow_room(acoustics, listener, point)
    else:
        around.room_count = 0
    for index in range(around.room_count if rest else 0):
        copy_row(around.places[count], around.rooms[index])
        around.places[count].share *= rest
        around.places[count].feed = rest * math.pow(around.rooms[index].share, CROSSFADE_EXPONENT)
        count += 1
    around.place_count = count


@logic
def _follow_room(acoustics: AcousticsRow, listener: int, point: Vector) -> None:
    around = acoustics.surroundings[listener]
    rooms = map_of(acoustics, listener)
    moved = length((point[0] - around.x, point[1] - around.y, point[2] - around.z))
    if moved > _TELEPORT_METRES * acoustics.metre or around.ceiling_version != rooms.ceiling.version:
        around.room_count = 0
    around.x, around.y, around.z = point
    around.ceiling_version = rooms.ceiling.version
    x, y = on_grid(acoustics.space.level, point)
    label = room_at(rooms, x, y)
    if label == NOWHERE:  # Deep in a wall, it keeps the sound of where it was.
        return
    underfoot = acoustics.scratch[0]
    describe_room(rooms, label, underfoot)
    index = _list_room(around, underfoot)
    _follow_settings(around.rooms[index], underfoot, acoustics.step)
    _glide_into(around, index, acoustics.step, _QUIETEST_SHARE * rooms.ceiling.wet)


@logic
def _list_room(around: Surroundings, room: Place) -> int:
    """Its index among the listener's rooms. In a full list, it takes over the least share."""
    faintest = 0
    for index in range(around.room_count):
        if around.rooms[index].key == room.key:
            return index
        if around.rooms[index].share < around.rooms[faintest].share:
            faintest = index
    if around.room_count == MAX_ROOMS_BLENDED:
        room.share = around.rooms[faintest].share
        copy_row(around.rooms[faintest], room)
        return faintest
    room.share = 0.0 if around.room_count else 1.0
    copy_row(around.rooms[around.room_count], room)
    around.room_count += 1
    return around.room_count - 1


@logic
def _follow_settings(heard: Place, room: Place, step: float) -> None:
    """A room's own sound changes as a door opens, or as more of a huge one comes into the window."""
    heard.size = room.size
    heard.decay = approach(heard.decay, room.decay, _DECAY_RATE * step)
    heard.wet = approach(heard.wet, room.wet, _WET_RATE * step)


@logic
def _glide_into(around: Surroundings, entered: int, step: float, least_wet: float) -> None:
    """Moves a part of the other rooms' shares to the one underfoot, and drops them when it has all."""
    room = around.rooms[entered]
    part = min(_part_for_decay(around, room, step), _part_for_level(around, room, step, least_wet))
    if part >= 1.0 or around.room_count == 1:
        room.share = 1.0
        copy_row(around.rooms[0], room)
        around.room_count = 1
        return
    for index in range(around.room_count):
        around.rooms[index].share *= 1.0 - part
    room.share += part


@logic
def _part_for_decay(around: Surroundings, room: Place, step: float) -> float:
    """The largest part that one step may move, if the decay that is heard is to change at its rate."""
    total = 0.0
    log_decay = 0.0
    shortest = room.decay
    longest = room.decay
    for index in range(around.room_count):
        other = around.rooms[index]
        weight = other.share * prominence(other)
        total += weight
        log_decay += weight * math.log(other.decay)
        shortest = min(shortest, other.decay)
        longest = max(longest, other.decay)
    gap = abs(math.log(room.decay) - log_decay / total)
    allowed = _DECAY_RATE * step / max(1.0, math.log(longest / shortest) / _WIDEST_SPREAD)
    return 1.0 if gap <= allowed else allowed / (allowed + (gap - allowed) * prominence(room) / total)


@logic
def _part_for_level(around: Surroundings, room: Place, step: float, least_wet: float) -> float:
    """The same for the wet level, and for the shortest glide."""
    wet = 0.0
    for index in range(around.room_count):
        wet += around.rooms[index].share * around.rooms[index].wet
    seconds_left = _SHORTEST_GLIDE * (1.0 - room.share)
    if room.wet != wet:
        seconds_left = max(seconds_left, abs(room.wet - wet) / max(wet, least_wet) / _WET_RATE)
    return 1.0 if seconds_left <= step else step / seconds_left


@logic
def weight_of(around: Surroundings, place: Place) -> float:
    """How far a listener is in a place. Zones that have the same settings count as one place."""
    weight = 0.0
    for index in range(around.place_count):
        other = around.places[index]
        if other.key == place.key or _are_like_zones(other, place):
            weight += other.feed
    return min(1.0, weight)


@logic
def _are_like_zones(one: Place, other: Place) -> bool:
    return is_zone(one) and is_zone(other) and is_tuned_alike(one, other) and one.wet == other.wet


@logic
def reverb_power(around: Surroundings) -> float:
    """The most power that a listener's reverbs can give back, for a send of 1."""
    gain = 0.0
    for index in range(around.place_count):
        gain += around.places[index].feed * around.places[index].wet
    return gain * gain if gain * gain > _HARMLESS_POWER else _USUAL_POWER
