"""The shortest route to one voice, and what the ear needs to know of a route."""

import math

from ...dialect import logic
from ...rows.walls import Grid, Point, Route, Search, Side, Tracer, Window
from .grid import length_of
from .lines import leg_thickness
from .search import UNLIMITED, is_reached, settle
from .taut import LAST_POINT, pull_taut
from .window import vertex_at

_ARRIVAL_METRES = 3.0  # A route is heard from its mean heading over this much of it.
_TINY = 1e-9


@logic
def tile_of(window: Window, side: Side) -> int:
    return vertex_at(window, side.x - window.left, side.y - window.top)


@logic
def find_route(tracer: Tracer, grid: Grid, search: Search, end: Side) -> bool:
    """Makes `tracer.route` the shortest route to a place in the window. False if there is none."""
    tile = tile_of(search.window, end)
    settle(search, tile, UNLIMITED)
    best = -1
    latest = -1
    shortest = math.inf
    # Each vertex of the place's tile may be reached round another side of some wall.
    for index in range(4):
        if _has_own_route(search, tile, index):
            latest = _vertex_of(search, tile, index)
            length = _route_by(tracer, search, latest, end)
            if length < shortest:
                best = latest
                shortest = length
    if best < 0:
        return False
    tracer.route.length = shortest if best == latest else _route_by(tracer, search, best, end)
    measure_route(tracer, grid)
    return True


@logic
def _vertex_of(search: Search, tile: int, index: int) -> int:
    return tile + (index & 1) + (index >> 1) * search.window.columns


@logic
def _has_own_route(search: Search, tile: int, index: int) -> bool:
    """Whether one of a tile's vertices is reached, and by another corner than those before it are."""
    vertex = _vertex_of(search, tile, index)
    if not is_reached(search, vertex):
        return False
    for earlier in range(index):
        other = _vertex_of(search, tile, earlier)
        if is_reached(search, other) and search.parents[other] == search.parents[vertex]:
            return False
    return True


@logic
def _route_by(tracer: Tracer, search: Search, vertex: int, end: Side) -> float:
    last = tracer.route.points[LAST_POINT]
    last.x = end.x - search.window.left
    last.y = end.y - search.window.top
    return pull_taut(tracer, search, vertex, LAST_POINT)


@logic
def measure_route(tracer: Tracer, grid: Grid) -> None:
    """Fills in the rest of `tracer.route` from its points."""
    route = tracer.route
    last = route.point_count - 1
    _set_direction(route.departure, route.points[last], route.points[last - 1].x, route.points[last - 1].y)
    _set_direction(route.arrival, route.points[0], route.points[1].x, route.points[1].y)
    _follow_corners(route, min(route.length, _ARRIVAL_METRES * tracer.fineness))
    route.thickness = _thickness_of(route, tracer.window, grid) if tracer.window.has_thin_tiles else 0.0


@logic
def _follow_corners(route: Route, stretch: float) -> None:
    """Adds up a route's bend, and turns its arrival from the first leg's heading to the mean heading of a stretch.

    If it came along the first leg, a voice would swing round at once as the listener passes a corner.
    """
    remaining = stretch
    mean_turn = 0.0
    route.bend = 0.0
    for corner in range(1, route.point_count - 1):
        if remaining > 0.0:
            before = route.points[corner - 1]
            remaining -= length_of(route.points[corner].x - before.x, route.points[corner].y - before.y)
        if remaining <= 0.0 and route.bend >= 1.0:
            break
        turn = _turn_at(route, corner)
        route.bend = min(1.0, route.bend + abs(turn) / math.pi)
        if remaining > 0.0:
            mean_turn += turn * remaining / stretch
    if mean_turn:
        _rotate(route.arrival, mean_turn)


@logic
def _set_direction(direction: Point, start: Point, x: float, y: float) -> None:
    length = max(length_of(x - start.x, y - start.y), _TINY)
    direction.x = (x - start.x) / length
    direction.y = (y - start.y) / length


@logic
def _rotate(direction: Point, radians: float) -> None:
    cosine = math.cos(radians)
    sine = math.sin(radians)
    x = direction.x
    direction.x = cosine * x - sine * direction.y
    direction.y = sine * x + cosine * direction.y


@logic
def bend_at(route: Route, corner: int) -> float:
    """How far a route bends at one of its points, in half turns."""
    return abs(_turn_at(route, corner)) / math.pi


@logic
def _turn_at(route: Route, corner: int) -> float:
    """In radians, from x towards y."""
    before = route.points[corner - 1]
    point = route.points[corner]
    after = route.points[corner + 1]
    in_x = point.x - before.x
    in_y = point.y - before.y
    out_x = after.x - point.x
    out_y = after.y - point.y
    return math.atan2(in_x * out_y - in_y * out_x, in_x * out_x + in_y * out_y)


@logic
def _thickness_of(route: Route, window: Window, grid: Grid) -> float:
    total = 0.0
    for index in range(route.point_count - 1):
        start = route.points[index]
        end = route.points[index + 1]
        total += leg_thickness(
            grid, start.x + window.left, start.y + window.top, end.x + window.left, end.y + window.top
        )
    return total
