"""How a reverb's tail is heard: from all sides inside its place, and from outside by the route to its anchor."""

import math

from ...dialect import copy_row, logic
from ...rows.reverbs import MAX_REVERBS, ReverbMix
from ...shared.sleep import is_asleep
from ..hearing.loudness import rate_voice
from ..rows import NONE, PoolRow, VoiceRow
from ..vectors import Vector, clamp
from ..walls.level import bend_gain
from .listeners import weight_of
from .rows import NOWHERE, AcousticsRow, PlaceReverb, SoundingPlace
from .sources import heard_point, listener_plane

_NEPERS_A_DECAY = 6.908  # 60 dB.
_MOST_DIRECTED = 0.9  # Of a tail's power.
_DIRECTED_FROM_METRES = 2.0  # A tail that was made nearer than this is still partly all round the listener.
_LEAST_GAIN = 0.003
_MOST_EXPOSURE = 16.0
_EXPOSURE_RETURN = 0.2  # Nepers a decay: slow enough to leave the decay alone.


@logic
def begin_tail(acoustics: AcousticsRow, reverb: PlaceReverb, listener: int) -> None:
    """Until a voice sounds in its place, a tail's anchor is where the listener was."""
    pose = acoustics.space.poses[listener]
    _move_anchor(acoustics, reverb, acoustics.default_anchor, (pose.x, pose.y, pose.z))
    reverb.anchor_voice = 0
    reverb.anchor_loudness = 0.0
    _trace_afresh(reverb)


@logic
def _move_anchor(acoustics: AcousticsRow, reverb: PlaceReverb, model: VoiceRow, point: Vector) -> None:
    anchor = reverb.anchor
    anchor.space = acoustics.space
    anchor.x, anchor.y, anchor.z = point
    anchor.ref_distance = model.ref_distance
    anchor.max_distance = model.max_distance
    anchor.rolloff = model.rolloff
    anchor.inverse = model.inverse
    anchor.walls = model.walls


@logic
def _trace_afresh(reverb: PlaceReverb) -> None:
    """Under a new handle an anchor has no way yet, and nothing that was measured of the old one counts."""
    reverb.anchor.handle -= MAX_REVERBS
    reverb.anchor_gain = 0.0


@logic
def follow_loudest(pool: PoolRow, acoustics: AcousticsRow, reverb: PlaceReverb, sounding: SoundingPlace) -> None:
    """Moves the anchor to the loudest voice in the place, unless the tail of an earlier one is still louder."""
    if not sounding.loudness:
        return
    row = pool.rows[sounding.loudest]
    if row.handle != reverb.anchor_voice:
        if sounding.loudness <= reverb.anchor_loudness:
            return
        reverb.anchor_voice = row.handle
        _trace_afresh(reverb)
    reverb.anchor_loudness = max(reverb.anchor_loudness, sounding.loudness)
    reverb.anchored_in = acoustics.round
    _move_anchor(acoustics, reverb, row, heard_point(row))


@logic
def age_tail(acoustics: AcousticsRow, reverb: PlaceReverb) -> None:
    reverb.anchor_loudness *= math.exp(-_NEPERS_A_DECAY * acoustics.step / reverb.place.decay)


@logic
def find_mix(pool: PoolRow, acoustics: AcousticsRow, reverb: PlaceReverb, mix: ReverbMix) -> None:
    inside = 0.0
    for listener in range(acoustics.space.listeners):
        inside = max(inside, weight_of(acoustics.surroundings[listener], reverb.place))
    if is_asleep(reverb.effect):
        reverb.exposure = 1.0
    directed = 0.0
    coefficient = 1.0
    if inside < 1.0:
        coefficient = _hear_anchor(pool, acoustics, reverb, inside)
        nearness = reverb.anchor.distance / (_DIRECTED_FROM_METRES * acoustics.metre)
        directed = _MOST_DIRECTED * (1.0 - inside) * min(1.0, nearness)
        directed = 1.0 - (1.0 - directed) * coefficient  # Only the directed part has a low-pass.
    else:
        _trace_afresh(reverb)
    _relax_exposure(acoustics, reverb)
    gain = reverb.place.wet * reverb.exposure
    copy_row(mix.panning, reverb.anchor.panning)
    mix.panning.positioned = 1
    mix.panning.left = mix.panning.right = gain * math.sqrt(directed)
    mix.panning.coefficient = coefficient
    mix.diffuse = gain * math.sqrt(1.0 - directed)
    _find_feeds(acoustics, reverb, mix)


@logic
def _hear_anchor(pool: PoolRow, acoustics: AcousticsRow, reverb: PlaceReverb, inside: float) -> float:
    """Returns the coefficient of the tail's low-pass.

    What a voice sends has been through the walls already, so only what has changed since then acts on the tail.
    """
    anchor = reverb.anchor
    rate_voice(pool, anchor)
    gain = _LEAST_GAIN
    if anchor.distance_gain:
        gain = max(gain, anchor.panning.left / math.sqrt(anchor.distance_gain) / bend_gain(anchor))
    coefficient = anchor.panning.coefficient
    if reverb.anchor_gain:
        exposure = reverb.exposure * math.pow(gain / reverb.anchor_gain, 1.0 - inside)
        reverb.exposure = max(_LEAST_GAIN, min(_MOST_EXPOSURE, exposure))
    else:
        reverb.fed_coefficient = coefficient
    reverb.anchor_gain = gain
    if reverb.anchored_in == acoustics.round:  # What it is fed now takes the place of what it was fed before.
        renewed = min(1.0, acoustics.step / (0.5 * reverb.place.decay))
        reverb.fed_coefficient += renewed * (coefficient - reverb.fed_coefficient)
    return math.pow(min(1.0, coefficient / reverb.fed_coefficient), 1.0 - inside)


@logic
def _relax_exposure(acoustics: AcousticsRow, reverb: PlaceReverb) -> None:
    """That of a reverb that never sleeps would otherwise drift to one of its limits."""
    if reverb.exposure != 1.0 and reverb.wanted_in == acoustics.round:
        gap = math.log(reverb.exposure)
        reverb.exposure = math.exp(gap - clamp(gap, _EXPOSURE_RETURN * acoustics.step / reverb.place.decay))


@logic
def _find_feeds(acoustics: AcousticsRow, reverb: PlaceReverb, mix: ReverbMix) -> None:
    for plane in range(len(mix.feeds)):
        mix.feeds[plane] = 0.0
    if reverb.place.key == NOWHERE:
        return
    if reverb.plane != NONE:
        mix.feeds[reverb.plane] = 1.0 / reverb.exposure
    for listener in range(acoustics.space.listeners):
        around = acoustics.surroundings[listener]
        for index in range(around.place_count):
            if around.places[index].key == reverb.place.key:
                mix.feeds[listener_plane(listener)] += around.places[index].feed / reverb.exposure
