"""Between a space's voices, in the game's units and axes, and the tracers, in tiles."""

import math

from ...dialect import entry, logic
from ...rows.reverbs import MAX_REVERBS
from ...rows.walls import OUT_OF_RANGE, UNTRACED, LevelRow, Point, Tracer, Way
from ..attenuation import occlusion_gain
from ..rows import INDEX_MASK, PoolRow, Pose, SpaceRow, VoiceRow
from ..vectors import Vector
from .listener import place_listener
from .sides import FULLY_HEARD_DEPTH, find_exit, find_sides
from .tracing import retrace, trace_way
from .ways import begin_pass, follow_way

GLIDE_SECONDS = 0.1
_OUT_OF_ROCK_METRES = 16.0  # How far an extent is followed through rock.


@entry
def begin_frame(pool: PoolRow, space: SpaceRow) -> None:
    """Gives each tracer its work for a frame, and has the voices rated if some way is out of date."""
    level = space.level
    for listener in range(space.listeners):
        tracer = level.tracers[listener]
        serial = tracer.serial
        was_behind = tracer.is_behind
        tracer.voices_in_range = min(tracer.asked if tracer.asks_all else tracer.voices_in_range, pool.live)
        x, y = _listener_on_grid(level, space.poses[listener])
        begin_pass(tracer, level.grid, x, y, pool.engine.clock / pool.engine.frequency)
        pool.stale |= was_behind | (serial != tracer.serial)
        tracer.asks_all = pool.stale


@logic
def on_grid(level: LevelRow, point: Vector) -> tuple[float, float]:
    x, y, z = point
    return (x - level.origin_x) / level.tile, ((z if level.on_xz else y) - level.origin_y) / level.tile


@logic
def _listener_on_grid(level: LevelRow, pose: Pose) -> tuple[float, float]:
    return on_grid(level, (pose.x, pose.y, pose.z))


@logic
def _in_tiles(level: LevelRow, vector: Vector) -> Vector:
    """A vector's parts along the columns, along the rows and in height."""
    x, y, z = vector
    per_tile = 1.0 / level.tile
    return x * per_tile, (z if level.on_xz else y) * per_tile, (y if level.on_xz else z) * per_tile


@logic
def _from_tiles(level: LevelRow, x: float, y: float, like: Vector) -> Vector:
    return (x * level.tile, like[1], y * level.tile) if level.on_xz else (x * level.tile, y * level.tile, like[2])


@logic
def in_space(level: LevelRow, vector: Point, like: Vector) -> Vector:
    """Turns a vector on the grid into the game's units and axes. It gets its height from `like`."""
    return _from_tiles(level, vector.x, vector.y, like)


@logic
def _kept_way(row: VoiceRow, listener: int) -> Way:
    """A row with a negative handle is no voice, but stands for the tail of a reverb."""
    tracer = row.space.level.tracers[listener]
    return tracer.ways[row.handle & INDEX_MASK] if row.handle > 0 else tracer.tail_ways[-row.handle % MAX_REVERBS]


@logic
def bend_gain(row: VoiceRow) -> float:
    """The part of a voice's gain that its room's tail does not lose: half of the decibels that the bends take.

    A tail fills its room, so it leaves by the door without the turn that the voice has to make there.
    """
    if not (row.walled and row.space.has_walls):
        return 1.0
    path = _kept_way(row, row.listener).first
    return math.sqrt(occlusion_gain(path.occlusion) / occlusion_gain(max(0.0, path.occlusion - path.bend)))


@logic
def out_of_rock(row: VoiceRow, pose: Pose, offset: Vector) -> Vector:
    """Moves the offset of an extent's nearest point, if that is deep in a wall, to where the extent comes out."""
    level = row.space.level
    tracer = level.tracers[0]
    listener_x, listener_y = _listener_on_grid(level, pose)
    x, y, _ = _in_tiles(level, offset)
    if not (x or y):
        return offset
    has_sides = find_sides(level.grid, listener_x + x, listener_y + y, tracer.voice_sides) > 0
    if has_sides and tracer.voice_sides[0].depth <= FULLY_HEARD_DEPTH:
        return offset
    centre_x, centre_y = on_grid(level, (row.x, row.y, row.z))
    half_x, half_y, _ = _in_tiles(level, (row.extent_x, row.extent_y, row.extent_z))
    box = centre_x - half_x, centre_x + half_x, centre_y - half_y, centre_y + half_y
    open_x, open_y = find_exit(level.grid, listener_x + x, listener_y + y, box, _OUT_OF_ROCK_METRES * tracer.fineness)
    return _from_tiles(level, open_x - listener_x, open_y - listener_y, offset)


@logic
def _tracer_for(row: VoiceRow, listener: int, offset: Vector) -> Tracer:
    """A listener's tracer, with its `voice` set to this one, at this offset."""
    level = row.space.level
    tracer = level.tracers[listener]
    listener_x, listener_y = _listener_on_grid(level, row.space.poses[listener])
    place_listener(tracer, level.grid, listener_x, listener_y)
    x, y, height = _in_tiles(level, offset)
    voice = tracer.voice
    voice.x = listener_x + x
    voice.y = listener_y + y
    voice.height = height
    voice.near = row.ref_distance / level.tile
    voice.far = row.max_distance / level.tile
    voice.rolloff = row.rolloff
    voice.inverse = row.inverse
    voice.occlusion = row.occlusion
    return tracer


@logic
def way_of(pool: PoolRow, row: VoiceRow, listener: int, offset: Vector) -> Way:
    """How a listener hears a voice at this offset."""
    way = _kept_way(row, listener)
    if way.handle != row.handle:
        way.handle = row.handle
        way.state = UNTRACED
        way.waited = 0
        way.glide_until = 0
    if follow_way(_tracer_for(row, listener, offset), row.space.level.grid, way):
        start_glide(pool, row)
        way.glide_until = row.glide_until  # The row may be a copy that is only being looked at.
    row.glide_until = max(row.glide_until, way.glide_until)
    return way


@logic
def start_glide(pool: PoolRow, row: VoiceRow) -> None:
    row.glide_until = pool.now + int(GLIDE_SECONDS * pool.engine.frequency)


@logic
def leave_range(row: VoiceRow) -> None:
    """Marks a voice's ways as out of date, since they are not followed while it is out of range."""
    for listener in range(row.space.listeners):
        way = _kept_way(row, listener)
        way.handle = row.handle
        way.state = OUT_OF_RANGE
        way.waited = 0


@logic
def trace_route(row: VoiceRow, listener: int, offset: Vector) -> None:
    """Leaves the points of a voice's loudest path in its listener's tracer, and the voice's own way as it was."""
    tracer = _tracer_for(row, listener, offset)
    trace_way(tracer, row.space.level.grid, tracer.observed_way, True)
    retrace(tracer, row.space.level.grid, tracer.observed_way.first)
