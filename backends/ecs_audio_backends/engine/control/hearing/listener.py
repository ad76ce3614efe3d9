"""How one listener hears a positioned voice."""

import math

from ...dialect import copy_row, logic
from ...rows.walls import Path
from ...shared.one_pole import coefficient_for, in_series
from ..attenuation import distance_gain, occlusion_gain, send_gain
from ..rows import PoolRow, Pose, VoiceRow
from ..vectors import Vector, cosine_between, length, opposite
from ..walls.level import in_space, way_of
from ..walls.paths import path_at
from .image import apparent_width, direction_of, direction_of_route, set_image
from .offsets import has_extent, heard_offset
from .shares import blend

OCCLUDED_HZ = 800.0
AIR_HZ = 10_000.0
NARROWING_BEND = 0.25  # In half turns. An extent that is heard round this much of a bend is a point.


@logic
def hear(pool: PoolRow, row: VoiceRow, listener: int) -> None:
    """Sets a voice's panning, its `distance_gain` and whether it is `walled`, as this listener hears it."""
    pose = row.space.poses[listener]
    offset = heard_offset(row, pose)
    width = apparent_width(row, pose) if has_extent(row) else 0.0
    distance = length(offset)
    if row.space.has_walls and row.walls and distance <= row.max_distance:
        cone = _hear_by_ways(pool, row, listener, offset, width)
    else:
        row.walled = 0
        cone = _cone_gain(row, opposite(offset))
        _set_levels(pool, row, pose, distance, row.occlusion, cone, 1.0)
        set_image(row, direction_of(pool, row, pose, offset), width)
    row.distance_gain = gain_at_distance(row, distance) * cone


@logic
def _hear_by_ways(pool: PoolRow, row: VoiceRow, listener: int, offset: Vector, width: float) -> float:
    """Blends the paths through and round the walls that have a share in a voice. Returns the gain of its cone."""
    space = row.space
    way = way_of(pool, row, listener, offset)
    row.walled = way.path_count > 1 or not way.first.is_straight or way.first.occlusion > 0.0
    shares = 0.0
    cone = 0.0
    for index in range(way.path_count):
        path = path_at(way, index)
        shares += path.share
        cone += path.share * _hear_path(pool, row, space.poses[listener], path, offset, width)
        if index:
            blend(space.mean, row.panning, path.share / shares)
        elif way.path_count > 1:
            copy_row(space.mean, row.panning)
    if way.path_count > 1:
        copy_row(row.panning, space.mean)
    return cone


@logic
def _hear_path(pool: PoolRow, row: VoiceRow, pose: Pose, path: Path, offset: Vector, width: float) -> float:
    """Returns the gain of the voice's cone, along the leg that leaves it."""
    if path.is_straight:
        departure = opposite(offset)
        arrival = offset
        direction = direction_of(pool, row, pose, offset)
    else:
        departure = in_space(row.space.level, path.departure, opposite(offset))
        arrival = in_space(row.space.level, path.offset, offset)
        direction = direction_of_route(pool, row, pose, arrival, offset)
    cone = _cone_gain(row, departure)
    _set_levels(pool, row, pose, length(arrival), row.occlusion + path.occlusion, cone, path.boost)
    set_image(row, direction, width * max(0.0, 1.0 - path.bend / NARROWING_BEND))
    return cone


@logic
def _set_levels(
    pool: PoolRow, row: VoiceRow, pose: Pose, distance: float, occlusion: float, cone: float, boost: float
) -> None:
    """Sets a voice's gains and its low-pass as if it were this far away, behind this much occlusion."""
    panning = row.panning
    direct = gain_at_distance(row, distance)
    gain = boost * row.gain_factor * occlusion_gain(occlusion)
    panning.left = gain * direct * cone
    panning.right = panning.left
    panning.send = gain * _send(row, pose, direct, distance)
    panning.coefficient = occlusion_coefficient(pool, occlusion)
    if pool.air:
        panning.coefficient = in_series(panning.coefficient, _air_coefficient(pool, distance))


@logic
def gain_at_distance(row: VoiceRow, distance: float) -> float:
    return distance_gain(distance, row.ref_distance, row.max_distance, row.rolloff, row.inverse)


@logic
def send_option(row: VoiceRow) -> float:
    """That of a positioned voice."""
    return 1.0 if row.send < 0.0 else row.send


@logic
def _send(row: VoiceRow, pose: Pose, direct: float, distance: float) -> float:
    if not row.space.has_reverbs:
        return 0.0
    send = send_option(row)
    return send * send_gain(direct, distance, row.ref_distance, send * send * pose.reverb_power)


@logic
def _cone_gain(row: VoiceRow, departure: Vector) -> float:
    """For sound that leaves a voice in this direction."""
    if row.cone_gain == 1.0:
        return 1.0
    angle = math.acos(cosine_between(departure, (row.facing_x, row.facing_y, row.facing_z)))
    if angle <= row.cone_inner:
        return 1.0
    if angle >= row.cone_outer:
        return row.cone_gain
    return 1.0 + (row.cone_gain - 1.0) * (angle - row.cone_inner) / (row.cone_outer - row.cone_inner)


@logic
def occlusion_coefficient(pool: PoolRow, occlusion: float) -> float:
    """The coefficient of a one-pole that does nothing in the open, and cuts off at OCCLUDED_HZ behind a wall."""
    if occlusion == 0.0:
        return 1.0
    behind_wall = 1.0 - math.exp(-2.0 * math.pi * OCCLUDED_HZ / pool.engine.frequency)
    return math.exp(min(1.0, occlusion) * math.log(behind_wall))


@logic
def _air_coefficient(pool: PoolRow, distance: float) -> float:
    """The true loss is an exponential. Past its first three terms, a one-pole would take the bass with the treble."""
    exponent = pool.air * distance * math.log(10.0) / 10.0
    loss = exponent * (1.0 + exponent * (0.5 + exponent / 6.0))
    return coefficient_for(loss, AIR_HZ, pool.engine.frequency)
