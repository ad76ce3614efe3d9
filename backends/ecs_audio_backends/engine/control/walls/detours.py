"""Routes that pass an obstacle on its other side, such as by the second of two doors.

The search holds only the shortest route to each place. But behind an obstacle that can be passed on both sides, the
routes from the two sides meet. So a walk along its outline, from a corner that the shortest route turns on, comes to a
corner whose route is from the other side. That route, the outline back, and the rest of the shortest route make a
string, which is pulled taut.
"""

import math

from ...dialect import copy_row, logic
from ...rows.walls import Grid, Point, Search
from .grid import length_of
from .routes import measure_route, pull_taut
from .search import MAX_POINTS, WIDTH, is_corner, place_of, solid_x, solid_y

MAX_DETOUR = 12.0  # In tiles. No route that is this much longer than the shortest is sought.
NO_DETOUR, SAME_OBSTACLE, FOUND = range(3)
_MAX_TURNS = 48
_FACES = 1 << 3 | 1 << 5 | 1 << 10 | 1 << 12  # The masks of the vertices along a straight face.


@logic
def keep_shortest(search: Search) -> None:
    """Keeps the route that was just found, as the one from which detours are sought."""
    search.shortest_count = search.point_count if search.point_count <= len(search.shortest) else 0
    search.shortest_length = search.route.length
    for index in range(search.shortest_count):
        copy_row(search.shortest[index], search.points[index])


@logic
def bend_at(search: Search, corner: int) -> float:
    """How far the shortest route bends at one of its points, in half turns."""
    before = search.shortest[corner - 1]
    point = search.shortest[corner]
    after = search.shortest[corner + 1]
    in_x = point.x - before.x
    in_y = point.y - before.y
    out_x = after.x - point.x
    out_y = after.y - point.y
    return abs(math.atan2(in_x * out_y - in_y * out_x, in_x * out_x + in_y * out_y)) / math.pi


@logic
def find_detour(search: Search, grid: Grid, corner: int) -> int:
    """Seeks the route round the other side of the obstacle at one point of the shortest route.

    If it is FOUND, it is in `search.points` and `search.route`. SAME_OBSTACLE says to ask again at the next point.
    """
    shortest = search.shortest
    start = _vertex_at(shortest[corner])
    following = _vertex_at(shortest[corner + 1]) if corner + 2 < search.shortest_count else -1
    inside = _middle_of_tile(search, start)
    step, hand = _first_step(search, corner)
    waiting = _lay_rest_of_route(search, corner)
    crossings = 0
    for index in range(corner):
        crossings += _crosses(inside, _place(shortest[index]), _place(shortest[index + 1]))
    vertex = start
    for _ in range(_MAX_TURNS):
        previous = vertex
        vertex = _end_of_face(search, vertex, step)
        if vertex == following:
            return SAME_OBSTACLE
        if vertex == start or not _is_near_route(search, vertex):
            break
        crossings += _crosses(inside, place_of(search, previous), place_of(search, vertex))
        if _is_settled_corner(search, vertex) and (crossings + _crossings_of_route(search, vertex, inside)) & 1:
            return _finish_detour(search, grid, vertex, waiting)
        step, hand = _turn(search.masks[vertex], step, hand)
        waiting -= 1
        search.points[waiting].x, search.points[waiting].y = place_of(search, vertex)
    return NO_DETOUR


@logic
def _finish_detour(search: Search, grid: Grid, vertex: int, waiting: int) -> int:
    search.route.length = pull_taut(search, vertex, waiting)
    if search.route.length > search.shortest_length + MAX_DETOUR:
        return NO_DETOUR
    measure_route(search, grid)
    return FOUND


@logic
def _lay_rest_of_route(search: Search, corner: int) -> int:
    """Copies the shortest route, from a point on, to the end of `search.points`. Returns where it begins there."""
    start = MAX_POINTS - (search.shortest_count - corner)
    for index in range(corner, search.shortest_count):
        copy_row(search.points[start + index - corner], search.shortest[index])
    return start


@logic
def _is_near_route(search: Search, vertex: int) -> bool:
    """Whether a detour could go round a vertex, without being too long or leaving the search's window."""
    x, y = place_of(search, vertex)
    start = search.shortest[0]
    end = search.shortest[search.shortest_count - 1]
    least = length_of(x - start.x, y - start.y) + length_of(end.x - x, end.y - y)
    return least <= search.shortest_length + MAX_DETOUR and min(x, y) >= 2.0 and max(x, y) <= WIDTH - 2.0


@logic
def _is_settled_corner(search: Search, vertex: int) -> bool:
    """Past the end of the shortest route, what the search knows depends on which other voices have asked."""
    is_settled = search.distances[vertex] < min(search.reach, search.shortest_length + 1.0)
    return is_settled and is_corner(search.masks[vertex])


# Two routes to a place pass a tile on different sides if together they cross a ray from it an odd number of times.


@logic
def _crosses(ray: tuple[float, float], start: tuple[float, float], end: tuple[float, float]) -> int:
    """1 if a leg crosses the ray that runs from a point towards higher x."""
    if (start[1] < ray[1]) == (end[1] < ray[1]):
        return 0
    return int(start[0] + (end[0] - start[0]) * (ray[1] - start[1]) / (end[1] - start[1]) > ray[0])


@logic
def _crossings_of_route(search: Search, vertex: int, ray: tuple[float, float]) -> int:
    """Counts along the search's route from a vertex back to the listener."""
    crossings = 0
    while vertex >= 0:
        parent = search.parents[vertex]
        crossings += _crosses(ray, place_of(search, vertex), place_of(search, parent))
        search.trace_work += 1
        vertex = parent
    return crossings + _crosses(ray, place_of(search, vertex), _place(search.shortest[0]))


@logic
def _place(point: Point) -> tuple[float, float]:
    return point.x, point.y


@logic
def _vertex_at(point: Point) -> int:
    return int(point.y) * WIDTH + int(point.x)


@logic
def _middle_of_tile(search: Search, corner: int) -> tuple[float, float]:
    """The middle of the one solid tile at a corner."""
    x, y = place_of(search, corner)
    return x + 0.5 * solid_x(search.masks[corner]), y + 0.5 * solid_y(search.masks[corner])


# A walk along an outline has a `step`, and a `hand` that points from the outline into the obstacle.


@logic
def _first_step(search: Search, corner: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The step and the hand along that face of a corner which lies in the route's shadow."""
    point = search.shortest[corner]
    before = search.shortest[corner - 1]
    mask = search.masks[_vertex_at(point)]
    along_x = solid_x(mask), 0
    along_y = 0, solid_y(mask)
    if (point.x - before.x) * solid_x(mask) > (point.y - before.y) * solid_y(mask):
        return along_x, along_y
    return along_y, along_x


@logic
def _end_of_face(search: Search, vertex: int, step: tuple[int, int]) -> int:
    """The next vertex at which the outline turns, or one at the edge of the search's window."""
    place, towards = (vertex % WIDTH, step[0]) if step[0] else (vertex // WIDTH, step[1])
    room = WIDTH - 1 - place if towards > 0 else place - 1
    stride = step[0] + step[1] * WIDTH
    steps = 1
    while steps < room and _FACES >> search.masks[vertex + steps * stride] & 1:
        steps += 1
    search.trace_work += 2 + (steps >> 3)
    return vertex + steps * stride


@logic
def _turn(mask: int, step: tuple[int, int], hand: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
    """The step and the hand by which a walk leaves the end of a face."""
    if is_corner(mask):
        return hand, (-step[0], -step[1])
    return (-hand[0], -hand[1]), step
