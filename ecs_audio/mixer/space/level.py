"""Keeps the engine on a space's Walls."""

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.tracer import allocate_tracer
from ecs_audio.mixer.space.walls import Walls, grid_of
from ecs_audio.options import Point
from ecs_audio_backends.engine.control.hearing import loudness
from ecs_audio_backends.engine.control.rows import SpaceRow
from ecs_audio_backends.engine.control.walls import level
from ecs_audio_backends.engine.control.walls.listener import hurry
from ecs_audio_backends.engine.control.walls.window import MAX_FINENESS
from ecs_audio_backends.engine.dialect import new, table
from ecs_audio_backends.engine.rows.walls import LevelRow, Tracer

Route = tuple[tuple[float, float], ...]


def _is_inside(walls: Walls, along_columns: float, along_rows: float) -> bool:
    rows, columns = walls.shape
    left, top = walls.origin
    return left < along_columns < left + columns * walls.tile and top < along_rows < top + rows * walls.tile


class Level:
    """The Walls that a space is heard through, with a tracer for each listener that it may have."""

    def __init__(self, pool: Pool, geometry: Geometry, space: SpaceRow, listeners: int) -> None:
        self._pool = pool
        self._geometry = geometry
        self._space = space
        self._row = new(LevelRow, tracers=table(Tracer, listeners))
        self._kept_alive = [allocate_tracer(tracer, pool.size) for tracer in self._row.tracers]
        self._begin_frame = pool.bind(level.begin_frame)
        self._find_route = pool.bind(loudness.find_route)
        self.walls: Walls | None = None
        self.plane = geometry.ground
        self._has_depth = False
        """A listener has left the plane z = 0 among these walls, so the game is no side-scroller."""
        self._version = 0
        self._had_pass = False
        space.level = self._row
        pool.side_tables.add(self)

    def follow(self, walls: Walls | None, ears: Point) -> None:
        """Takes up other Walls, or an edit of them. `ears` is where the first listener is."""
        version = 0 if walls is None else grid_of(walls).version
        self._has_depth = ears[2] != 0 or (self._has_depth and walls is self.walls)
        plane = self._plane_of(walls, ears)
        is_replaced = walls is not self.walls or plane != self.plane
        if is_replaced:
            self._replace(walls, plane)
        if is_replaced or version != self._version:
            self._pool.rate_all()
            self._version = version

    def _plane_of(self, walls: Walls | None, ears: Point) -> str:
        """If it is unset: the ground, but for a side-scroller, whose listener is on the map only if that is upright."""
        if walls is not None and walls.plane:
            return walls.plane
        if walls is None or self._has_depth or self._geometry.ground == "xy":
            return self._geometry.ground
        x, y, z = ears
        is_known_upright = walls is self.walls and self.plane == "xy"
        return "xy" if is_known_upright or (_is_inside(walls, x, y) and not _is_inside(walls, x, z)) else "xz"

    def _replace(self, walls: Walls | None, plane: str) -> None:
        """The engine has no walls until the row is whole, so an interruption leaves it no stale address."""
        row = self._row
        self._space.has_walls = False
        self.walls = None
        self.plane = plane
        if walls is None:
            return
        row.grid = grid_of(walls)
        row.tile = walls.tile
        row.origin_x, row.origin_y = walls.origin
        row.on_xz = plane == "xz"
        for tracer in row.tracers:
            tracer.fineness = max(1.0, min(MAX_FINENESS, self._geometry.scale / walls.tile))
            hurry(tracer)
        self.walls, self._space.has_walls = walls, True

    def grow(self, size: int) -> None:
        for tracer in self._row.tracers:
            tracer.ways = grown(tracer.ways, size)

    def before_pass(self) -> None:
        self._had_pass = True
        if self.walls is not None:
            self._begin_frame(self._space)

    def before_update(self) -> None:
        """A frame's pass and its update share one allowance of work."""
        if not self._had_pass:
            self.before_pass()
        self._had_pass = False

    def route(self, handle: int, listener: int) -> Route | None:
        """From a listener to a positioned voice, by the corners of its best path. None if walls do not apply to it."""
        if not self._find_route(handle, listener):
            return None
        row = self._row
        tracer = row.tracers[listener]
        window = tracer.window
        corners = tracer.route.points[: tracer.route.point_count][1:-1]
        points = [
            (tracer.listener.x, tracer.listener.y),
            *((corner.x + window.left, corner.y + window.top) for corner in corners),
            (tracer.voice.x, tracer.voice.y),
        ]
        return tuple((row.origin_x + x * row.tile, row.origin_y + y * row.tile) for x, y in points)
