"""A space's Walls, and the memory of the searches round them."""

from ecs_audio.mixer.base.pool import Pool, grown
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.walls import Walls, grid_of
from ecs_audio_backends.engine.control.hearing import loudness
from ecs_audio_backends.engine.control.rows import MAX_LISTENERS, SpaceRow
from ecs_audio_backends.engine.control.walls import level
from ecs_audio_backends.engine.control.walls.search import allocate
from ecs_audio_backends.engine.dialect import new, table
from ecs_audio_backends.engine.rows.reverbs import MAX_REVERBS
from ecs_audio_backends.engine.rows.walls import LevelRow, Search, Way

Route = tuple[tuple[float, float], ...]


class Level:
    """Keeps a space's row on its Walls, with a search for each listener and a way for each voice."""

    def __init__(self, pool: Pool, geometry: Geometry, space: SpaceRow) -> None:
        self._pool = pool
        self._geometry = geometry
        self._space = space
        self._row = space.level = new(LevelRow, searches=table(Search, MAX_LISTENERS))
        self._searches: list[Search] = []
        self._begin_frame = pool.bind(level.begin_frame)
        self._find_route = pool.bind(loudness.find_route)
        self.walls: Walls | None = None
        self._version = 0
        self._had_pass = False
        pool.side_tables.add(self)

    def follow(self, walls: Walls | None) -> None:
        """Takes up other Walls, an edit of them, or more listeners."""
        version = 0 if walls is None else grid_of(walls).version
        if version != self._version:
            if walls is not self.walls:
                self._replace(walls)
            self._version = version
            self._pool.rate_all()
        while len(self._searches) < self._space.listeners:
            search = self._row.searches[len(self._searches)]
            allocate(search)
            search.ways = table(Way, self._pool.size, stable=False)
            search.tail_ways = table(Way, MAX_REVERBS, stable=False)
            self._searches.append(search)

    def _replace(self, walls: Walls | None) -> None:
        row = self._row
        self.walls = walls
        self._space.has_walls = walls is not None
        if walls is not None:
            row.grid = grid_of(walls)
            row.tile = walls.tile
            (row.origin_x, row.origin_y) = walls.origin
            row.on_xz = (walls.plane or self._geometry.ground) == "xz"
        for search in self._searches:
            search.hurry = 2

    def grow(self, size: int) -> None:
        for search in self._searches:
            search.ways = grown(search.ways, size)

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
        search = self._searches[listener]
        corners = [(point.x + search.left, point.y + search.top) for point in search.points[: search.point_count][1:-1]]
        points = [(search.listener.x, search.listener.y), *corners, (search.source.x, search.source.y)]
        return tuple((row.origin_x + x * row.tile, row.origin_y + y * row.tile) for x, y in points)
