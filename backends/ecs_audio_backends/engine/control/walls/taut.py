"""Pulling a string taut round the corners of the walls.

A search has routes to vertices, from where the listener was. A string that is laid along one, with its ends where the
listener and the voice are now, tightens into the shortest route that passes each wall on the same side.

The string is in the route's `points`. Its taut part grows from their start, and the rest waits at their end.
"""

import math

from ...dialect import copy_row, logic
from ...rows.walls import ORIGIN, Point, Route, Search, Tracer
from .grid import ceil, length_of
from .sweep import place_of
from .window import is_corner, mask_at, solid_x, solid_y, vertex_at

MAX_POINTS = 8192
LAST_POINT = MAX_POINTS - 1
_NO_CORNER = -1
_TINY = 1e-9


@logic
def pull_taut(tracer: Tracer, search: Search, vertex: int, waiting: int) -> float:
    """Makes the tracer's route of the search's route to `vertex`, and of the points from `waiting` on.

    Returns its length, which is infinite if it has too many points.
    """
    route = tracer.route
    points = route.points
    tracer.trace_work += 40
    while waiting > 2:
        waiting -= 1
        points[waiting].x, points[waiting].y = place_of(search, vertex)
        if vertex == ORIGIN:
            points[0].x = search.listener.x - search.window.left
            points[0].y = search.listener.y - search.window.top
            return _length_of(route) if _tighten(tracer, search, waiting) else math.inf
        vertex = search.parents[vertex]
    return math.inf


@logic
def _length_of(route: Route) -> float:
    points = route.points
    length = 0.0
    for index in range(route.point_count - 1):
        length += length_of(points[index + 1].x - points[index].x, points[index + 1].y - points[index].y)
    return length


@logic
def _tighten(tracer: Tracer, search: Search, waiting: int) -> bool:
    """Takes the waiting points in turn. Each either joins the taut part or is let go. False if there is no room."""
    points = tracer.route.points
    taut = 0
    for _ in range(8 * MAX_POINTS):
        if waiting == LAST_POINT or waiting - taut < 3:
            break
        tracer.trace_work += 3
        if _is_held(search, points[taut], points[waiting], points[waiting + 1]):
            taut += 1
            copy_row(points[taut], points[waiting])
            waiting += 1
            continue
        waiting = _let_go(tracer, search, points[taut], waiting)
        if taut:  # The corner before may have come loose.
            waiting -= 1
            copy_row(points[waiting], points[taut])
            taut -= 1
    if waiting < LAST_POINT:
        return False
    copy_row(points[taut + 1], points[waiting])
    tracer.route.point_count = taut + 2
    return True


@logic
def _is_held(search: Search, before: Point, point: Point, after: Point) -> bool:
    """Whether a point is a corner whose tile lies inside the string's bend."""
    mask = mask_at(search.window, vertex_at(search.window, point.x, point.y))
    if int(point.x) != point.x or int(point.y) != point.y or not is_corner(mask):
        return False
    in_x = point.x - before.x
    in_y = point.y - before.y
    out_x = after.x - point.x
    out_y = after.y - point.y
    side_in = in_x * solid_y(mask) - in_y * solid_x(mask)
    side_out = out_x * solid_y(mask) - out_y * solid_x(mask)
    return side_in * side_out > 0.0 and (in_x * out_y - in_y * out_x) * side_in > -_TINY


@logic
def _let_go(tracer: Tracer, search: Search, before: Point, waiting: int) -> int:
    """Lets the first waiting point slide along its next leg until a corner stops the string. Returns the new first."""
    points = tracer.route.points
    point = points[waiting]
    after = points[waiting + 1]
    corner = _first_corner_met(tracer, search, before, point, after)
    if corner == _NO_CORNER:
        return waiting + 1
    # The string now runs past that corner to meet its next leg, and is slack where it does.
    corner_x, corner_y = place_of(search, corner)
    dx = corner_x - before.x
    dy = corner_y - before.y
    leg_x = after.x - point.x
    leg_y = after.y - point.y
    scale = ((point.x - before.x) * leg_y - (point.y - before.y) * leg_x) / (dx * leg_y - dy * leg_x)
    if scale > 1.0 + _TINY:
        point.x = before.x + scale * dx
        point.y = before.y + scale * dy
        waiting -= 1
    points[waiting].x = corner_x
    points[waiting].y = corner_y
    return waiting


@logic
def _first_corner_met(tracer: Tracer, search: Search, pivot: Point, start: Point, end: Point) -> int:
    """The corner that stops a line from `pivot` as its other end slides from `start` to `end`.

    It is sought among the vertices in the triangle of the three, a column at a time.
    """
    end_x = end.x - pivot.x
    end_y = end.y - pivot.y
    area = (start.x - pivot.x) * end_y - (start.y - pivot.y) * end_x
    if abs(area) < _TINY:
        return _NO_CORNER
    turn = 1.0 if area > 0.0 else -1.0
    window = search.window
    left, middle, right = _from_left_to_right(pivot, start, end)
    long_slope = (right.y - left.y) / (right.x - left.x)
    left_slope = (middle.y - left.y) / max(middle.x - left.x, _TINY)
    right_slope = (right.y - middle.y) / max(right.x - middle.x, _TINY)
    tracer.trace_work += int(abs(area) / 16 + (right.x - left.x) / 4)
    found = _NO_CORNER
    for column in range(ceil(left.x), int(right.x) + 1):
        one = left.y + (column - left.x) * long_slope
        other = middle.y + (column - middle.x) * (left_slope if column < middle.x else right_slope)
        for row in range(int(min(one, other) + 1.0 - _TINY), int(max(one, other) + _TINY) + 1):
            mask = mask_at(window, row * window.columns + column)
            if is_corner(mask) and (column != start.x or row != start.y):
                x = column - pivot.x
                y = row - pivot.y
                comes_sooner = (x * end_y - y * end_x) * turn > _TINY
                if comes_sooner and (x * solid_y(mask) - y * solid_x(mask)) * turn > 0.0:
                    found = row * window.columns + column
                    end_x = x
                    end_y = y
    return found


@logic
def _from_left_to_right(left: Point, middle: Point, right: Point) -> tuple[Point, Point, Point]:
    if middle.x < left.x:
        left, middle = middle, left
    if right.x < middle.x:
        middle, right = right, middle
    if middle.x < left.x:
        left, middle = middle, left
    return left, middle, right
