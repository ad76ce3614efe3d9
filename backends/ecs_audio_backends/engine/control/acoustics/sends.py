"""The places that voices are in, and the send planes by which each voice reaches a reverb."""

from ...dialect import copy_row, logic
from ...rows.reverbs import FIRST_ROOM_PLANE, ROOM_PLANES
from ...rows.voices import SendRoute
from ..attenuation import send_gain
from ..hearing.listener import gain_at_distance, send_option
from ..hearing.offsets import nearest_offset
from ..pool.slots import mark_pending
from ..rows import INDEX_BITS, NONE, POSITIONED, PoolRow, VoiceRow
from ..vectors import Vector
from ..walls.level import bend_gain, on_grid
from .listeners import weight_of
from .maps import map_of
from .places import is_zone
from .rooms import describe_room, key_of, room_at
from .rows import AcousticsRow, Place, VoicePlace
from .zones import weigh_zones

# What a listener carries glides from room to room as the listener does. From here on, a voice is in its own room.
_CARRIED_METRES = 0.5
_APART_METRES = 1.5


@logic
def listener_plane(listener: int) -> int:
    return FIRST_ROOM_PLANE + ROOM_PLANES + listener - 1 if listener else 0


@logic
def _sends(pool: PoolRow, acoustics: AcousticsRow, slot: int) -> bool:
    index = pool.slots[slot].index
    return index != NONE and pool.rows[index].space is acoustics.space and pool.rows[index].panning.send > 0.0


@logic
def newest_serial(pool: PoolRow, acoustics: AcousticsRow) -> int:
    """Of the voices that send."""
    newest = 0
    for slot in range(pool.slots_used):
        if _sends(pool, acoustics, slot):
            newest = max(newest, pool.rows[pool.slots[slot].index].handle >> INDEX_BITS)
    return newest


@logic
def place_voices(pool: PoolRow, acoustics: AcousticsRow) -> None:
    """Lists the places that have voices in them, and notes where the voice in each slot is."""
    acoustics.sounding_count = 0
    for slot in range(pool.slots_used):
        acoustics.voice_places[slot].sounding = NONE
        index = pool.slots[slot].index
        if _sends(pool, acoustics, slot) and pool.rows[index].placement == POSITIONED:
            _place_voice(pool, acoustics, index, acoustics.voice_places[slot])


@logic
def farthest_distance(pool: PoolRow, acoustics: AcousticsRow) -> float:
    """Of the voices that send."""
    distance = 0.0
    for slot in range(pool.slots_used):
        if _sends(pool, acoustics, slot) and pool.rows[pool.slots[slot].index].placement == POSITIONED:
            distance = max(distance, pool.rows[pool.slots[slot].index].distance)
    return distance


@logic
def heard_point(row: VoiceRow) -> Vector:
    """Where a voice is, or the point of its extent that is nearest to its listener."""
    pose = row.space.poses[row.listener]
    x, y, z = nearest_offset(row, pose)
    return pose.x + x, pose.y + y, pose.z + z


@logic
def _place_voice(pool: PoolRow, acoustics: AcousticsRow, index: int, where: VoicePlace) -> None:
    row = pool.rows[index]
    depth = _find_place(acoustics, row, where)
    if where.sounding == NONE:
        return
    sounding = acoustics.sounding[where.sounding]
    # Its listener feeds the place already, as far as that listener is in it.
    share = depth - weight_of(acoustics.surroundings[row.listener], sounding.place)
    where.share = share * _own_send(acoustics, row, sounding.place) if share > 0.0 else 0.0
    loudness = 0.0 if row.idle else row.peak_gain * row.group.gain * row.panning.send
    sounding.need = max(sounding.need, loudness * where.share * sounding.place.wet)
    if loudness > sounding.loudness:
        sounding.loudness = loudness
        sounding.loudest = index


@logic
def _find_place(acoustics: AcousticsRow, row: VoiceRow, where: VoicePlace) -> float:
    """Notes the Zone or the room that counts the most where a voice is, and returns its share."""
    point = heard_point(row)
    count, rest = weigh_zones(acoustics, point, acoustics.scratch)
    heaviest = acoustics.scratch[0]
    for index in range(1, count):
        if acoustics.scratch[index].share > heaviest.share:
            heaviest = acoustics.scratch[index]
    if acoustics.has_rooms and row.walls and (not count or rest > heaviest.share):
        where.sounding = _list_room(acoustics, row, point)
        return rest
    if not count:
        return 0.0
    where.sounding = _index_of(acoustics, heaviest.key)
    if where.sounding == NONE:
        where.sounding = _add(acoustics)
        copy_row(acoustics.sounding[where.sounding].place, heaviest)
    return heaviest.share


@logic
def _list_room(acoustics: AcousticsRow, row: VoiceRow, point: Vector) -> int:
    rooms = map_of(acoustics, row.listener)
    x, y = on_grid(acoustics.space.level, point)
    label = room_at(rooms, x, y)
    if label < 0:
        return NONE
    index = _index_of(acoustics, key_of(rooms, label))
    if index == NONE:
        index = _add(acoustics)
        describe_room(rooms, label, acoustics.sounding[index].place)
    return index


@logic
def _index_of(acoustics: AcousticsRow, key: int) -> int:
    for index in range(acoustics.sounding_count):
        if acoustics.sounding[index].place.key == key:
            return index
    return NONE


@logic
def _add(acoustics: AcousticsRow) -> int:
    sounding = acoustics.sounding[acoustics.sounding_count]
    sounding.loudness = 0.0
    sounding.need = 0.0
    sounding.reverb = NONE
    acoustics.sounding_count += 1
    return acoustics.sounding_count - 1


@logic
def _own_send(acoustics: AcousticsRow, row: VoiceRow, place: Place) -> float:
    """A voice's send to the place that it is in, over its send to its listener's places."""
    gain = 1.0 / bend_gain(row)
    if not is_zone(place):
        apart = (row.distance / acoustics.metre - _CARRIED_METRES) / (_APART_METRES - _CARRIED_METRES)
        gain *= max(0.0, min(1.0, apart))
    # The cap that keeps a sound from getting louder as it leaves must allow for this reverb too.
    send = send_option(row)
    power = send * send * row.space.poses[row.listener].reverb_power
    own_power = send * send * place.wet * place.wet
    direct = gain_at_distance(row, row.distance)
    capped = send_gain(direct, row.distance, row.ref_distance, power + own_power)
    return gain * capped / send_gain(direct, row.distance, row.ref_distance, power) if capped else 0.0


@logic
def route_voices(pool: PoolRow, acoustics: AcousticsRow) -> None:
    """Tells each voice its planes, once the loudest places have been given theirs."""
    wettest = _wettest_listener(acoustics)
    for slot in range(pool.slots_used):
        if not _sends(pool, acoustics, slot):
            continue
        row = pool.rows[pool.slots[slot].index]
        listener = row.listener if row.placement == POSITIONED else wettest
        is_in_a_place = acoustics.surroundings[listener].place_count > 0
        _set_route(pool, row, row.routes.listener, listener_plane(listener) if is_in_a_place else NONE, 1.0)
        where = acoustics.voice_places[slot]
        reverb = acoustics.sounding[where.sounding].reverb if where.sounding != NONE else NONE
        plane = acoustics.reverbs[reverb].plane if reverb != NONE else NONE
        _set_route(pool, row, row.routes.room, plane, where.share)


@logic
def _wettest_listener(acoustics: AcousticsRow) -> int:
    poses = acoustics.space.poses
    wettest = 0
    for listener in range(1, acoustics.space.listeners):
        if poses[listener].reverb_power > poses[wettest].reverb_power:
            wettest = listener
    return wettest


@logic
def _set_route(pool: PoolRow, row: VoiceRow, route: SendRoute, plane: int, share: float) -> None:
    """A send that ends keeps its plane, to fade out on."""
    if plane == NONE or not share:
        plane = route.plane
        share = 0.0
    if plane != route.plane or share != route.share:
        route.plane = plane
        route.share = share
        mark_pending(pool, row)
