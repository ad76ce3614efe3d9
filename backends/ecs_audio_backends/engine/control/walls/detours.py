"""Routes that pass an obstacle on its other side, such as by the second of two doors.

The search holds only the shortest route to each place. But behind an obstacle that can be passed on both sides, the
routes from the two sides meet. So a walk along its outline, from a corner that the shortest route turns on, comes to a
corner whose route is from the other side. That route, the outline back, and the rest of the shortest route make a
string, which is pulled taut.
"""

from ...dialect import copy_row, logic
from ...rows.walls import ORIGIN, Grid, Point, Route, Search, Tracer, Window
from .grid import length_of
from .routes import measure_route
from .sweep import place_of
from .taut import MAX_POINTS, pull_taut
from .window import is_corner, is_on_face, mask_at, solid_x, solid_y, vertex_at

MAX_DETOUR_METRES = 12.0  # No route that is this much longer than the shortest is sought.
NO_DETOUR, SAME_OBSTACLE, FOUND = range(3)
_MAX_TURNS = 48  # Of a walk along an outline, with tiles of a metre.


@logic
def keep_shortest(tracer: Tracer) -> None:
    """Keeps the route that was just found, as the one from which detours are sought."""
    route = tracer.route
    shortest = tracer.shortest
    shortest.point_count = route.point_count if route.point_count <= len(shortest.points) else 0
    shortest.length = route.length
    for index in range(shortest.point_count):
        copy_row(shortest.points[index], route.points[index])


@logic
def find_detour(tracer: Tracer, grid: Grid, search: Search, corner: int) -> int:
    """Seeks the route round the other side of the obstacle at one point of the shortest route.

    If it is FOUND, it is in `tracer.route`. SAME_OBSTACLE says to ask again at the next point.
    """
    window = search.window
    shortest = tracer.shortest
    start = _vertex_at(window, shortest.points[corner])
    following = _vertex_at(window, shortest.points[corner + 1]) if corner + 2 < shortest.point_count else -1
    inside = _middle_of_tile(search, start)
    step, hand = _first_step(window, shortest, corner)
    waiting = _lay_rest_of_route(tracer, corner)
    crossings = 0
    for index in range(corner):
        crossings += _crosses(inside, _place(shortest.points[index]), _place(shortest.points[index + 1]))
    vertex = start
    for _ in range(int(_MAX_TURNS * tracer.fineness)):
        previous = vertex
        vertex = _end_of_face(tracer, vertex, step)
        if vertex == following:
            return SAME_OBSTACLE
        if vertex == start or not _is_near_route(tracer, search, vertex):
            break
        crossings += _crosses(inside, place_of(search, previous), place_of(search, vertex))
        is_settled = _is_settled_corner(search, vertex, shortest.length)
        if is_settled and (crossings + _crossings_of_route(tracer, search, vertex, inside)) & 1:
            return _finish_detour(tracer, grid, search, vertex, waiting)
        step, hand = _turn(mask_at(window, vertex), step, hand)
        waiting -= 1
        tracer.route.points[waiting].x, tracer.route.points[waiting].y = place_of(search, vertex)
    return NO_DETOUR


@logic
def _longest_detour(tracer: Tracer) -> float:
    return tracer.shortest.length + MAX_DETOUR_METRES * tracer.fineness


@logic
def _finish_detour(tracer: Tracer, grid: Grid, search: Search, vertex: int, waiting: int) -> int:
    tracer.route.length = pull_taut(tracer, search, vertex, waiting)
    if tracer.route.length > _longest_detour(tracer):
        return NO_DETOUR
    measure_route(tracer, grid)
    return FOUND


@logic
def _lay_rest_of_route(tracer: Tracer, corner: int) -> int:
    """Copies the shortest route, from a point on, to the end of the route's points. Returns where it begins there."""
    shortest = tracer.shortest
    start = MAX_POINTS - (shortest.point_count - corner)
    for index in range(corner, shortest.point_count):
        copy_row(tracer.route.points[start + index - corner], shortest.points[index])
    return start


@logic
def _is_near_route(tracer: Tracer, search: Search, vertex: int) -> bool:
    """Whether a detour could go round a vertex, without being too long or leaving the window."""
    x, y = place_of(search, vertex)
    start = tracer.shortest.points[0]
    end = tracer.shortest.points[tracer.shortest.point_count - 1]
    least = length_of(x - start.x, y - start.y) + length_of(end.x - x, end.y - y)
    is_in_window = min(x, y) >= 3.0 and x <= search.window.columns - 2.0 and y <= search.window.rows - 2.0
    return least <= _longest_detour(tracer) and is_in_window


@logic
def _is_settled_corner(search: Search, vertex: int, shortest_length: float) -> bool:
    """Past the end of the shortest route, what the search knows depends on which other voices have asked."""
    is_settled = search.distances[vertex] < min(search.window.reach, shortest_length + 1.0)
    return is_settled and is_corner(mask_at(search.window, vertex))


# Two routes to a place pass a tile on different sides if together they cross a ray from it an odd number of times.


@logic
def _crosses(ray: tuple[float, float], start: tuple[float, float], end: tuple[float, float]) -> int:
    """1 if a leg crosses the ray that runs from a point towards higher x."""
    if (start[1] < ray[1]) == (end[1] < ray[1]):
        return 0
    return int(start[0] + (end[0] - start[0]) * (ray[1] - start[1]) / (end[1] - start[1]) > ray[0])


@logic
def _crossings_of_route(tracer: Tracer, search: Search, vertex: int, ray: tuple[float, float]) -> int:
    """Counts along the search's route from a vertex back to the listener."""
    crossings = 0
    place = place_of(search, vertex)
    while vertex != ORIGIN:
        vertex = search.parents[vertex]
        parent_place = place_of(search, vertex)
        crossings += _crosses(ray, place, parent_place)
        tracer.trace_work += 1
        place = parent_place
    return crossings + _crosses(ray, place, _place(tracer.shortest.points[0]))


@logic
def _place(point: Point) -> tuple[float, float]:
    return point.x, point.y


@logic
def _vertex_at(window: Window, point: Point) -> int:
    return vertex_at(window, point.x, point.y)


@logic
def _middle_of_tile(search: Search, corner: int) -> tuple[float, float]:
    """The middle of the one solid tile at a corner."""
    x, y = place_of(search, corner)
    mask = mask_at(search.window, corner)
    return x + 0.5 * solid_x(mask), y + 0.5 * solid_y(mask)


# A walk along an outline has a `step`, and a `hand` that points from the outline into the obstacle.


@logic
def _first_step(window: Window, route: Route, corner: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The step and the hand along that face of a corner which lies in the route's shadow."""
    point = route.points[corner]
    before = route.points[corner - 1]
    mask = mask_at(window, _vertex_at(window, point))
    along_x = solid_x(mask), 0
    along_y = 0, solid_y(mask)
    if (point.x - before.x) * solid_x(mask) > (point.y - before.y) * solid_y(mask):
        return along_x, along_y
    return along_y, along_x


@logic
def _end_of_face(tracer: Tracer, vertex: int, step: tuple[int, int]) -> int:
    """The next vertex at which the outline turns, or one at the edge of the window."""
    window = tracer.window
    step_x, step_y = step
    place = vertex % window.columns if step_x else vertex // window.columns
    last = window.columns - 1 if step_x else window.rows - 1
    room = last - place if step_x + step_y > 0 else place - 1
    stride = step_x + step_y * window.columns
    steps = 1
    while steps < room and is_on_face(mask_at(window, vertex + steps * stride)):
        steps += 1
    tracer.trace_work += 2 + (steps >> 3)
    return vertex + steps * stride


@logic
def _turn(mask: int, step: tuple[int, int], hand: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
    """The step and the hand by which a walk leaves the end of a face."""
    if is_corner(mask):
        return hand, (-step[0], -step[1])
    return (-hand[0], -hand[1]), step
