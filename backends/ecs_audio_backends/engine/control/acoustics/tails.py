"""How a reverb's tail is heard: from all sides inside its place, and from outside by the route to its anchor."""

import math

from ...dialect import copy_row, logic
from ...rows.reverbs import MAX_REVERBS, ReverbMix
from ...rows.voices import AT_POINT
from ...shared.sleep import is_asleep
from ..hearing.loudness import rate_voice
from ..rows import NONE, PoolRow, VoiceRow
from ..vectors import Vector
from ..walls.level import bend_gain
from .listeners import weight_of
from .places import approach
from .rows import NOWHERE, AcousticsRow, PlaceReverb, SoundingPlace
from .sends import heard_point, listener_plane

_NEPERS_A_DECAY = 6.908  # 60 dB.
_MOST_DIRECTED = 0.9  # Of a tail's power.
_DIRECTED_FROM_METRES = 2.0  # A tail that was made nearer than this is still partly all round the listener.
_LEAST_GAIN = 0.003
_MOST_RISE = 4.0  # A tail gets no louder than this over what was fed to it, which is as much as one door takes.
_LEAST_EXPOSURE = 1e-6
_LEAST_FED_EXPOSURE = 0.02
_EXPOSURE_RATE = 28.0  # Nepers a second: a door takes a twentieth of one.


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
    """Its limits ease as what it holds dies away."""
    left = math.exp(-_NEPERS_A_DECAY * min(10.0, acoustics.step / reverb.place.decay))
    reverb.anchor_loudness *= left
    reverb.most_exposure = min(_MOST_RISE, reverb.most_exposure / math.sqrt(left))


@logic
def find_mix(pool: PoolRow, acoustics: AcousticsRow, reverb: PlaceReverb, mix: ReverbMix) -> None:
    inside = 0.0
    for listener in range(acoustics.space.listeners):
        inside = max(inside, weight_of(acoustics.surroundings[listener], reverb.place))
    was = reverb.anchor_gain
    coefficient = _hear_anchor(pool, acoustics, reverb, inside)
    _follow_exposure(acoustics, reverb, math.pow(reverb.anchor_gain / was, 1.0 - inside) if was else 1.0)
    nearness = reverb.anchor.distance / (_DIRECTED_FROM_METRES * acoustics.metre)
    directed = _MOST_DIRECTED * (1.0 - inside) * min(1.0, nearness)
    directed = 1.0 - (1.0 - directed) * coefficient  # Only the directed part has a low-pass.
    gain = reverb.place.wet * reverb.exposure
    copy_row(mix.panning, reverb.anchor.panning)
    mix.panning.positioned = AT_POINT
    mix.panning.left = gain * math.sqrt(directed)
    mix.panning.right = mix.panning.left
    mix.panning.coefficient = coefficient
    mix.diffuse = gain * math.sqrt(1.0 - directed)
    mix.log_scale = reverb.log_scale
    mix.ends_at = reverb.ends_at
    _find_feeds(acoustics, reverb, mix)


@logic
def _hear_anchor(pool: PoolRow, acoustics: AcousticsRow, reverb: PlaceReverb, inside: float) -> float:
    """Measures the anchor's gain, and returns the coefficient of the tail's low-pass.

    What a voice sends has been through the walls already, so only what has changed since then acts on the tail.
    """
    anchor = reverb.anchor
    rate_voice(pool, anchor)
    gain = _LEAST_GAIN
    if anchor.distance_gain:
        gain = max(gain, anchor.panning.left / math.sqrt(anchor.distance_gain) / bend_gain(anchor))
    coefficient = anchor.panning.coefficient
    if not reverb.anchor_gain:
        reverb.fed_coefficient = coefficient
    reverb.anchor_gain = gain
    if reverb.anchored_in == acoustics.round:  # What it is fed now takes the place of what it was fed before.
        renewed = min(1.0, acoustics.step / (0.5 * reverb.place.decay))
        reverb.fed_coefficient += renewed * (coefficient - reverb.fed_coefficient)
    return math.pow(min(1.0, coefficient / reverb.fed_coefficient), 1.0 - inside)


@logic
def _follow_exposure(acoustics: AcousticsRow, reverb: PlaceReverb, change: float) -> None:
    """`change` is the factor by which the tail should be louder than in the last round."""
    if is_asleep(reverb.effect):
        reverb.exposure = 1.0
        reverb.wanted_exposure = 1.0
        reverb.most_exposure = _MOST_RISE
        return
    if reverb.wanted_in == acoustics.round:
        if reverb.exposure < _LEAST_FED_EXPOSURE:
            _rescale(reverb)
        reverb.most_exposure = min(reverb.most_exposure, _MOST_RISE * reverb.exposure)
    reverb.wanted_exposure = max(_LEAST_EXPOSURE, min(reverb.most_exposure, reverb.wanted_exposure * change))
    # The input and the output glide separately, so the two cancel only over small steps.
    nepers = min(math.log(_MOST_RISE), _EXPOSURE_RATE * acoustics.step)
    reverb.exposure = approach(reverb.exposure, reverb.wanted_exposure, nepers)


@logic
def _rescale(reverb: PlaceReverb) -> None:
    """Has the audio thread multiply the tail itself by the exposure, which would otherwise only ever drift down."""
    reverb.log_scale += math.log(reverb.exposure)
    reverb.wanted_exposure /= reverb.exposure
    reverb.most_exposure /= reverb.exposure
    reverb.exposure = 1.0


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
