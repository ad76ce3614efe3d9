"""Finding the paths to one voice: the straight line, the shortest route, and detours from that."""

from ...dialect import logic
from ...rows.walls import THROUGH, TRACED, Grid, Path, Point, Search, Way, WayTerms
from ..attenuation import ABOUT_AS_LOUD, distance_gain, occlusion_gain
from .detours import FOUND, SAME_OBSTACLE, bend_at, find_detour, keep_shortest
from .grid import INSET, MAX_THICKNESS, find_sides, length_of, thickness
from .paths import choose_paths
from .routes import find_route
from .search import MAX_OBSTACLES, begin_search, drift

MAX_DRIFT = 4.0  # How far the listener may be from where its search began.
_DETOUR_SCALE = 10.0  # A detour of this many tiles counts at half of its gain, so that it fades before it is lost.
_FULL_BEND = 1 / 12  # In half turns. A detour counts in full once the shortest route bends this much at its obstacle.


@logic
def trace_way(search: Search, grid: Grid, source: WayTerms, way: Way, seeks_route: bool) -> None:
    """Works out a way now."""
    side_count = find_sides(grid, source.x, source.y, search.source_sides)
    through = search.candidates[0]
    search.candidate_count = 1
    _trace_through(search, grid, source, side_count, through)
    if seeks_route and through.occlusion > 0.0 and search.side_count:
        for side in range(side_count):
            require_search(search, source)
            if find_route(search, grid, search.source_sides[side].x, search.source_sides[side].y):
                _add_route(search, source, side, 0)
                _add_detours(search, grid, source, side)
    way.kind = TRACED
    choose_paths(search, way)


@logic
def retrace(search: Search, grid: Grid, path: Path) -> None:
    """Puts the points of a path that was just traced in `search.points`. One through the walls has none."""
    search.point_count = 0
    if path.side != THROUGH:
        find_route(search, grid, search.source_sides[path.side].x, search.source_sides[path.side].y)
        if path.corner:
            keep_shortest(search)
            find_detour(search, grid, path.corner)


@logic
def _trace_through(search: Search, grid: Grid, source: WayTerms, side_count: int, path: Path) -> None:
    """The loudest straight line from a side of the listener to a side of the source."""
    path.gain = -1.0
    limit = MAX_THICKNESS
    for pair in range(max(1, search.side_count) * max(1, side_count)):
        start = search.sides[pair // max(1, side_count)]
        end = search.source_sides[pair % max(1, side_count)]
        x = end.x - start.x
        y = end.y - start.y
        crossed = thickness(grid, start.x, start.y, end.x, end.y, limit)
        gain = _gain(source, length_of(x, y), crossed)
        search.trace_work += 20 + int(min(abs(x) + abs(y), grid.rows + grid.columns))
        if gain > path.gain and (crossed < limit or pair == 0):
            limit = min(MAX_THICKNESS, crossed + 1.0)
            path.is_straight = _is_at(start, search.listener.x, search.listener.y) and _is_at(end, source.x, source.y)
            path.gain = path.score = gain
            path.occlusion = crossed
            path.offset.x = x
            path.offset.y = y
            path.departure.x = -x
            path.departure.y = -y
    path.side = THROUGH


@logic
def _add_route(search: Search, source: WayTerms, side: int, corner: int) -> Path:
    """Makes a candidate of the route that was just measured."""
    route = search.route
    path = search.candidates[search.candidate_count]
    search.candidate_count += 1
    path.side = side
    path.corner = corner
    path.bend = route.bend
    path.occlusion = route.bend + route.thickness
    path.gain = path.score = _gain(source, route.length, path.occlusion)
    path.offset.x = route.arrival.x * route.length
    path.offset.y = route.arrival.y * route.length
    path.departure.x = route.departure.x * route.length
    path.departure.y = route.departure.y * route.length
    return path


@logic
def _add_detours(search: Search, grid: Grid, source: WayTerms, side: int) -> None:
    """Adds a candidate for each of the first obstacles on the route that was just found, if it has another side."""
    keep_shortest(search)
    obstacles = 0
    bend = 0.0
    for corner in range(1, search.shortest_count - 1):
        bend += bend_at(search, corner)
        outcome = find_detour(search, grid, corner)
        if outcome == FOUND:
            path = _add_route(search, source, side, corner)
            path.score *= _weight_of_detour(search, bend)
        if outcome != SAME_OBSTACLE:
            bend = 0.0
            obstacles += 1
            if obstacles == MAX_OBSTACLES:
                break


@logic
def _weight_of_detour(search: Search, bend: float) -> float:
    """1 at a tie with the shortest route. It falls as the detour grows, and as that route comes off the obstacle."""
    excess = (search.route.length - search.shortest_length) / _DETOUR_SCALE
    full_bend = min(_FULL_BEND, search.route.bend)
    contact = bend / full_bend if bend < full_bend else 1.0
    return (ABOUT_AS_LOUD + (1.0 - ABOUT_AS_LOUD) * contact) / (1.0 + excess * excess)


@logic
def require_search(search: Search, source: WayTerms) -> None:
    """Begins a search, unless one is under way that reaches as far as the source carries."""
    reach = source.far + MAX_DRIFT + 1.5  # The vertices of a source's tile may be farther than it is.
    if reach > search.reach:
        if drift(search) > 0.0:  # Other ways were waiting for the search to catch up.
            search.serial = search.serial + 1
            search.pending = 1
        search.reach = max(reach, 1.25 * search.reach)
        search.origin_count = 0
    if not search.origin_count:
        search.earlier_work -= search.work
        begin_search(search)


@logic
def _is_at(point: Point, x: float, y: float) -> bool:
    return abs(point.x - x) + abs(point.y - y) < 5 * INSET


@logic
def _gain(source: WayTerms, length: float, occlusion: float) -> float:
    distance = length_of(length, source.height)
    gain = distance_gain(distance, source.near, source.far, source.rolloff, source.inverse)
    return gain * occlusion_gain(occlusion + source.occlusion)
