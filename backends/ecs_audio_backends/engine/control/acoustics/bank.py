"""Sharing out the bank's few reverbs, and its send planes, among the places that need them."""

from ...dialect import copy_row, logic
from ...rows.common import NEVER
from ...rows.reverbs import FIRST_ROOM_PLANE, ROOM_PLANES
from ...shared.sleep import is_asleep
from ..rows import NONE
from .places import is_tuned_alike
from .rows import NOWHERE, AcousticsRow, Place, PlaceReverb
from .tails import begin_tail

_INAUDIBLE = 1e-5
_KEEPING_ADVANTAGE = 2.0  # A place keeps its plane until another is this much louder, so that nothing flaps.


@logic
def reverb_of(acoustics: AcousticsRow, key: int) -> int:
    """The index of a place's reverb, or NONE."""
    for index in range(len(acoustics.reverbs)):
        if acoustics.reverbs[index].place.key == key:
            return index
    return NONE


@logic
def claim_reverbs(acoustics: AcousticsRow) -> None:
    """The listeners' places come first, and then the loudest others."""
    for listener in range(acoustics.space.listeners):
        around = acoustics.surroundings[listener]
        for index in range(around.place_count):
            _claim(acoustics, around.places[index], listener)
    for _ in range(ROOM_PLANES):
        index = _neediest(acoustics)
        if index == NONE:
            break
        sounding = acoustics.sounding[index]
        sounding.need = 0.0
        sounding.reverb = _claim(acoustics, sounding.place, 0)
    _share_planes(acoustics)


@logic
def _neediest(acoustics: AcousticsRow) -> int:
    best = NONE
    most = _INAUDIBLE
    for index in range(acoustics.sounding_count):
        need = acoustics.sounding[index].need
        if need * _KEEPING_ADVANTAGE > most:
            reverb = reverb_of(acoustics, acoustics.sounding[index].place.key)
            if reverb != NONE and acoustics.reverbs[reverb].plane != NONE:
                need *= _KEEPING_ADVANTAGE
            if need > most:
                best = index
                most = need
    return best


@logic
def _claim(acoustics: AcousticsRow, place: Place, listener: int) -> int:
    """Returns the index of the place's reverb, or NONE if all are needed by others."""
    index = reverb_of(acoustics, place.key)
    if index == NONE:
        index = _least_needed(acoustics)
        if index == NONE:
            return NONE
        release(acoustics.reverbs[index])
        acoustics.reverbs[index].is_closed = 0
        acoustics.reverbs[index].ends_at = NEVER
        begin_tail(acoustics, acoustics.reverbs[index], listener)
    reverb = acoustics.reverbs[index]
    if reverb.wanted_in != acoustics.round:
        reverb.wanted_in = acoustics.round
        reverb.needs_tuning |= not (reverb.is_made and is_tuned_alike(reverb.place, place))
        copy_row(reverb.place, place)
    return index


@logic
def _least_needed(acoustics: AcousticsRow) -> int:
    """One that sleeps; else one that has yet to be made; else the one with the oldest tail."""
    best = NONE
    for index in range(len(acoustics.reverbs)):
        reverb = acoustics.reverbs[index]
        if reverb.wanted_in == acoustics.round:
            continue
        if not reverb.is_made:
            return best if best != NONE and is_asleep(acoustics.reverbs[best].effect) else index
        if best == NONE or _is_less_needed(reverb, acoustics.reverbs[best]):
            best = index
    return best


@logic
def _is_less_needed(reverb: PlaceReverb, other: PlaceReverb) -> bool:
    if is_asleep(reverb.effect) != is_asleep(other.effect):
        return is_asleep(reverb.effect)
    return reverb.wanted_in < other.wanted_in


@logic
def release(reverb: PlaceReverb) -> None:
    """It no longer belongs to a place, so nothing more is fed to it."""
    reverb.place.key = NOWHERE
    reverb.plane = NONE


@logic
def _share_planes(acoustics: AcousticsRow) -> None:
    """A reverb keeps its plane after its voices have gone, for their echoes, until another place needs that plane."""
    for index in range(acoustics.sounding_count):
        sounding = acoustics.sounding[index]
        if sounding.reverb != NONE:
            acoustics.reverbs[sounding.reverb].plane_used_in = acoustics.round
    for index in range(acoustics.sounding_count):
        sounding = acoustics.sounding[index]
        if sounding.reverb != NONE and acoustics.reverbs[sounding.reverb].plane == NONE:
            acoustics.reverbs[sounding.reverb].plane = _free_plane(acoustics)


@logic
def _free_plane(acoustics: AcousticsRow) -> int:
    """One that no reverb has, or else the one that has been out of use for longest."""
    taken = 0
    oldest = NONE
    for index in range(len(acoustics.reverbs)):
        reverb = acoustics.reverbs[index]
        if reverb.plane != NONE:
            taken |= 1 << reverb.plane
            if oldest == NONE or reverb.plane_used_in < acoustics.reverbs[oldest].plane_used_in:
                oldest = index
    for plane in range(FIRST_ROOM_PLANE, FIRST_ROOM_PLANE + ROOM_PLANES):
        if not taken & 1 << plane:
            return plane
    plane = acoustics.reverbs[oldest].plane
    acoustics.reverbs[oldest].plane = NONE
    return plane
