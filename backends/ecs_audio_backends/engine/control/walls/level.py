"""Between a space's voices, in the game's units and axes, and the search, in tiles."""

import math

from ...dialect import entry, logic
from ...rows.reverbs import MAX_REVERBS
from ...rows.walls import OUT_OF_RANGE, UNTRACED, LevelRow, Point, Search, Way
from ..attenuation import occlusion_gain
from ..rows import INDEX_MASK, PoolRow, Pose, SpaceRow, VoiceRow
from ..vectors import Vector
from .grid import find_open, find_sides
from .tracing import retrace, trace_way
from .ways import begin_pass, follow_way, place_listener

GLIDE_SECONDS = 0.1


@entry
def begin_frame(pool: PoolRow, space: SpaceRow) -> None:
    """Gives each search its work for a frame, and has the voices rated if some way is out of date."""
    level = space.level
    for listener in range(space.listeners):
        search = level.searches[listener]
        serial = search.serial
        pending = search.pending
        search.crowd = min(search.voices if search.counting else search.crowd, pool.live)
        x, y = _on_grid(level, space.poses[listener])
        begin_pass(search, level.grid, x, y, pool.engine.clock / pool.engine.frequency)
        pool.stale |= pending | (serial != search.serial)
        search.counting = pool.stale


@logic
def on_grid(level: LevelRow, point: Vector) -> tuple[float, float]:
    x, y, z = point
    return (x - level.origin_x) / level.tile, ((z if level.on_xz else y) - level.origin_y) / level.tile


@logic
def _on_grid(level: LevelRow, pose: Pose) -> tuple[float, float]:
    return on_grid(level, (pose.x, pose.y, pose.z))


@logic
def _kept_way(row: VoiceRow, listener: int) -> Way:
    """A row with a negative handle is no voice, but stands for the tail of a reverb."""
    search = row.space.level.searches[listener]
    return search.ways[row.handle & INDEX_MASK] if row.handle > 0 else search.tail_ways[-row.handle % MAX_REVERBS]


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
    x, y, z = offset
    level = row.space.level
    per_tile = 1.0 / row.space.level.tile
    listener_x, listener_y = _on_grid(level, pose)
    along_rows, centre, half = (z, row.z - pose.z, row.extent_z) if level.on_xz else (y, row.y - pose.y, row.extent_y)
    near_x = listener_x + x * per_tile
    near_y = listener_y + along_rows * per_tile
    if not (x or along_rows) or find_sides(level.grid, near_x, near_y, level.searches[0].source_sides):
        return x, y, z
    centre_x = listener_x + (row.x - pose.x) * per_tile
    centre_y = listener_y + centre * per_tile
    half_x = row.extent_x * per_tile
    half_y = half * per_tile
    box = centre_x - half_x, centre_x + half_x, centre_y - half_y, centre_y + half_y
    open_x, open_y = find_open(level.grid, near_x, near_y, box)
    x = (open_x - listener_x) * level.tile
    along_rows = (open_y - listener_y) * level.tile
    return (x, y, along_rows) if level.on_xz else (x, along_rows, z)


@logic
def _ask(row: VoiceRow, listener: int, offset: Vector) -> Search:
    """Describes a voice, at this offset, to a listener's search."""
    x, y, z = offset
    level = row.space.level
    search = level.searches[listener]
    per_tile = 1.0 / level.tile
    source = search.source
    listener_x, listener_y = _on_grid(level, row.space.poses[listener])
    place_listener(search, level.grid, listener_x, listener_y)
    along_rows, height = (z, y) if level.on_xz else (y, z)
    source.x = listener_x + x * per_tile
    source.y = listener_y + along_rows * per_tile
    source.height = height * per_tile
    source.near = row.ref_distance * per_tile
    source.far = row.max_distance * per_tile
    source.rolloff = row.rolloff
    source.inverse = row.inverse
    source.occlusion = row.occlusion
    return search


@logic
def way_of(pool: PoolRow, row: VoiceRow, listener: int, offset: Vector) -> Way:
    """How a listener hears a voice at this offset."""
    search = _ask(row, listener, offset)
    way = _kept_way(row, listener)
    if way.handle != row.handle:
        way.handle = row.handle
        way.kind = UNTRACED
        way.waited = 0
        way.glide_until = 0
    if follow_way(search, row.space.level.grid, search.source, way):
        start_glide(pool, row)
        way.glide_until = row.glide_until  # The row may be a copy that is only being looked at.
    row.glide_until = max(row.glide_until, way.glide_until)
    return way


@logic
def start_glide(pool: PoolRow, row: VoiceRow) -> None:
    row.glide_until = pool.now + int(GLIDE_SECONDS * pool.engine.frequency)


@logic
def leave_range(row: VoiceRow) -> None:
    """Its ways go out of date unseen."""
    for listener in range(row.space.listeners):
        way = _kept_way(row, listener)
        way.handle = row.handle
        way.kind = OUT_OF_RANGE
        way.waited = 0


@logic
def in_space(level: LevelRow, vector: Point, like: Vector) -> Vector:
    """Turns a vector on the grid into the game's units and axes. It gets its height from `like`."""
    x = vector.x * level.tile
    other = vector.y * level.tile
    return (x, like[1], other) if level.on_xz else (x, other, like[2])


@logic
def trace_route(row: VoiceRow, listener: int, offset: Vector) -> None:
    """Leaves the points of a voice's louder way in the search, and the way itself as it was."""
    search = _ask(row, listener, offset)
    trace_way(search, row.space.level.grid, search.source, search.scratch, True)
    retrace(search, row.space.level.grid, search.scratch.first)
