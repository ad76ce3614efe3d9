"""The one place that works out how loud a voice is, and from where it is heard."""

import math

from ...dialect import entry, logic
from ...rows.voices import Panning
from ...rows.walls import STRAIGHT
from ...shared.one_pole import coefficient_for, in_series
from ..attenuation import distance_gain, occlusion_gain
from ..rows import AUDIBLE, INDEX_MASK, NONE, POSITIONED, STEREO, PoolRow, Pose, VoiceRow
from ..walls.level import in_space, leave_range, out_of_rock, start_glide, trace_route, way_of

OCCLUDED_HZ = 800.0
AIR_HZ = 10_000.0
BLEND_RATIO = 1.35  # A listener who is this many times as far as the nearest has no share in a voice.


@logic
def rate_voice(pool: PoolRow, row: VoiceRow) -> None:
    """Sets a voice's distance, panning and loudness."""
    panning = row.panning
    was_walled = row.walled
    row.walled = 0
    if row.placement == POSITIONED:
        space = row.space
        was_in_range = _is_within_range(row)
        row.in_range = _measure(row)
        if not row.in_range:
            row.distance_gain = panning.left = panning.right = panning.send = 0.0
            if was_in_range and space.has_walls:
                leave_range(row)
        elif space.listeners == 1:
            row.distance_gain = _hear(pool, row, 0, panning)
        else:
            _blend_listeners(pool, row)
        # A voice may yet be turned up or turned round, so neither a low gain nor a silent cone counts against it.
        if row.walled and row.gain_factor and row.distance_gain:
            row.in_range = panning.left * max(1.0 / row.gain_factor, row.peak_gain * row.group.gain) >= AUDIBLE
    else:
        gain = row.gain_factor * occlusion_gain(row.occlusion)
        panning.left = gain * row.left if row.placement == STEREO else gain
        panning.right = gain * row.right if row.placement == STEREO else gain
        panning.coefficient = _occlusion_coefficient(pool, row.occlusion)
        panning.send = 0.0
        for listener in range(row.space.listeners):
            panning.send = max(panning.send, gain * row.send * row.space.poses[listener].in_zone)
        row.in_range = 1
        row.distance_gain = 1.0
    if row.walled != was_walled and row.flushed:
        start_glide(pool, row)
    panning.glide = row.glide_until - pool.now
    panning.positioned = row.placement == POSITIONED
    panning.rate = row.pitch_factor * row.doppler
    row.loudness = row.peak_gain * max(panning.left, panning.right) * row.group.gain


@logic
def stays_out_of_range(row: VoiceRow) -> bool:
    """Whether it was too far away when it was last rated, and still is. Then nothing else about it has changed."""
    return not (row.in_range or _is_within_range(row) or _measure(row))


@logic
def _measure(row: VoiceRow) -> bool:
    """Sets the distance from the nearest listener, and returns whether that is within range."""
    space = row.space
    row.distance = _distance(row, space.poses[0])
    for listener in range(1, space.listeners):
        row.distance = min(row.distance, _distance(row, space.poses[listener]))
    return _is_within_range(row)


@logic
def _is_within_range(row: VoiceRow) -> bool:
    return row.distance <= row.max_distance


@logic
def _offset(row: VoiceRow, pose: Pose) -> tuple[float, float, float]:
    """From a listener to the nearest point of a voice's extent."""
    x = row.x - pose.x
    y = row.y - pose.y
    z = row.z - pose.z
    if _has_extent(row):
        return x - _clamp(x, row.extent_x), y - _clamp(y, row.extent_y), z - _clamp(z, row.extent_z)
    return x, y, z


@logic
def _has_extent(row: VoiceRow) -> bool:
    return row.extent_x != 0.0 or row.extent_y != 0.0 or row.extent_z != 0.0


@logic
def _heard_offset(row: VoiceRow, pose: Pose) -> tuple[float, float, float]:
    x, y, z = _offset(row, pose)
    return out_of_rock(row, pose, x, y, z) if _has_extent(row) and row.walls and row.space.has_walls else (x, y, z)


@logic
def _distance(row: VoiceRow, pose: Pose) -> float:
    x, y, z = _offset(row, pose)
    return math.sqrt(x * x + y * y + z * z)


@logic
def _clamp(value: float, most: float) -> float:
    return most if value > most else -most if value < -most else value


@logic
def _hear(pool: PoolRow, row: VoiceRow, listener: int, panning: Panning) -> float:
    """Fills in how one listener hears a voice, and returns the gain of its straight distance and its cone."""
    space = row.space
    occlusion = row.occlusion
    pose = space.poses[listener]
    x, y, z = _heard_offset(row, pose)
    distance = math.sqrt(x * x + y * y + z * z)
    fall = straight_fall = _distance_gain(row, distance)
    leaving_x = -x
    leaving_y = -y
    leaving_z = -z
    if space.has_walls and row.walls and distance <= row.max_distance:
        way = way_of(pool, row, listener, x, y, z)
        occlusion += way.occlusion
        row.walled |= way.kind != STRAIGHT or way.occlusion > 0.0
        if way.kind != STRAIGHT:
            leaving_x, leaving_y, leaving_z = in_space(space.level, way.departure, -y, -z)
            x, y, z = in_space(space.level, way.offset, y, z)
            distance = math.sqrt(x * x + y * y + z * z)
            fall = _distance_gain(row, distance)
    cone = _cone_gain(row, leaving_x, leaving_y, leaving_z, distance)
    gain = row.gain_factor * occlusion_gain(occlusion)
    panning.left = panning.right = gain * fall * cone
    send = pose.in_zone * (1.0 if row.send < 0.0 else row.send)
    panning.send = gain * math.sqrt(fall) * send if send else 0.0
    panning.coefficient = _occlusion_coefficient(pool, occlusion)
    if pool.air:
        # The first three terms of the true loss. Past them, a one-pole would take the bass with the treble.
        loss = pool.air * distance * math.log(10.0) / 10.0
        air = coefficient_for(loss * (1.0 + loss * (0.5 + loss / 6.0)), AIR_HZ, pool.engine.frequency)
        panning.coefficient = in_series(panning.coefficient, air)
    shrink = 1.0 / (pool.pan_reach if pool.pan_reach else max(distance, row.ref_distance))
    side = panning.side = _clamp((x * pose.right_x + y * pose.right_y + z * pose.right_z) * shrink, 1.0)
    front = (x * pose.front_x + y * pose.front_y + z * pose.front_z) * shrink
    panning.front = _clamp(front, 1.0) * math.sqrt(1.0 - side * side) if pool.pan_reach else front
    panning.up = 0.0 if pool.pan_reach else (x * pose.up_x + y * pose.up_y + z * pose.up_z) * shrink
    return straight_fall * cone


@entry
def find_route(pool: PoolRow, handle: int) -> int:
    """Traces a voice for the nearest listener, and returns which that is. NONE if walls do not apply to it."""
    row = pool.rows[handle & INDEX_MASK]
    nearest = 0
    if row.placement != POSITIONED or not (row.walls and row.space.has_walls):
        return NONE
    poses = row.space.poses
    for listener in range(1, row.space.listeners):
        if _distance(row, poses[listener]) < _distance(row, poses[nearest]):
            nearest = listener
    x, y, z = _heard_offset(row, poses[nearest])
    trace_route(row, nearest, x, y, z)
    return nearest


@logic
def _blend_listeners(pool: PoolRow, row: VoiceRow) -> None:
    """Split screen: the nearest listener hears, and any that is about as near has a share."""
    space = row.space
    one = pool.nearest
    panning = row.panning
    width = (BLEND_RATIO - 1.0) * max(row.distance, row.ref_distance)
    total = fall = gain = send = coefficient = side = front = up = 0.0
    for listener in range(space.listeners):
        pose = space.poses[listener]
        share = 1.0 - (_distance(row, pose) - row.distance) / width
        if share > 0.0:
            total += share
            fall += share * _hear(pool, row, listener, one)
            gain = gain + share * one.left
            send = send + share * one.send
            coefficient = coefficient + share * one.coefficient
            side = side + share * one.side
            front = front + share * one.front
            up = up + share * one.up
    row.distance_gain = fall / total
    panning.left = panning.right = gain / total
    panning.send = send / total
    panning.coefficient = coefficient / total
    panning.side = _clamp(side / total, 1.0)
    panning.front = front / total
    panning.up = up / total


@logic
def _distance_gain(row: VoiceRow, distance: float) -> float:
    return distance_gain(distance, row.ref_distance, row.max_distance, row.rolloff, row.inverse)


@logic
def _cone_gain(row: VoiceRow, x: float, y: float, z: float, length: float) -> float:
    """For sound that leaves a voice along a vector of this length."""
    if row.cone_gain == 1.0 or length < 1e-9:
        return 1.0
    angle = math.acos(_clamp((x * row.facing_x + y * row.facing_y + z * row.facing_z) / length, 1.0))
    if angle <= row.cone_inner:
        return 1.0
    if angle >= row.cone_outer:
        return row.cone_gain
    return 1.0 + (row.cone_gain - 1.0) * (angle - row.cone_inner) / (row.cone_outer - row.cone_inner)


@logic
def _occlusion_coefficient(pool: PoolRow, occlusion: float) -> float:
    """1 in the open, and OCCLUDED_HZ behind a wall."""
    if occlusion == 0.0:
        return 1.0
    walled = 1.0 - math.exp(-2.0 * math.pi * OCCLUDED_HZ / pool.engine.frequency)
    return math.exp(min(1.0, occlusion) * math.log(walled))
