"""One route from a search: pulled taut between where its ends are now, and measured."""

import math

from ...dialect import copy_row, logic
from ...rows.walls import Grid, Point, Search
from .grid import floor, leg_thickness, length_of
from .search import MAX_POINTS, RANGE, UNLIMITED, WIDTH, is_corner, place_of, settle, solid_x, solid_y

_TINY = 1e-9


@logic
def find_route(search: Search, grid: Grid, x: float, y: float) -> bool:
    """Puts the shortest route to an open place in `search.points` and `search.route`. False if there is none."""
    if length_of(x - search.listener.x, y - search.listener.y) > RANGE:
        return False
    x = x - search.left
    y = y - search.top
    tile = int(y) * WIDTH + int(x)
    best = -1
    latest = -1
    shortest = math.inf
    settle(search, tile, UNLIMITED)
    # Each vertex of the place's tile may be reached round another side of some wall.
    for index in range(4):
        vertex = _vertex_of(tile, index)
        repeated = search.distances[vertex] >= search.reach
        for earlier in range(index):
            other = _vertex_of(tile, earlier)
            repeated |= search.distances[other] < search.reach and search.parents[other] == search.parents[vertex]
        if not repeated:
            latest = vertex
            length = _route_by(search, vertex, x, y)
            if length < shortest:
                best = vertex
                shortest = length
    if best < 0:
        return False
    search.route.length = shortest if best == latest else _route_by(search, best, x, y)
    measure_route(search, grid)
    return True


@logic
def _vertex_of(tile: int, index: int) -> int:
    return tile + (index & 1) + (index >> 1) * WIDTH


@logic
def _route_by(search: Search, vertex: int, x: float, y: float) -> float:
    search.points[MAX_POINTS - 1].x = x
    search.points[MAX_POINTS - 1].y = y
    return pull_taut(search, vertex, MAX_POINTS - 1)


@logic
def pull_taut(search: Search, vertex: int, waiting: int) -> float:
    """Lays a string along the search's route to `vertex` and on through the points from `waiting`, and tightens it.

    The taut part grows from the start of `points`, and the rest waits at its end. Returns the length.
    """
    points = search.points
    search.trace_work += 40
    while waiting > 2:
        waiting -= 1
        points[waiting].x, points[waiting].y = place_of(search, vertex)
        if vertex < 0:
            break
        vertex = search.parents[vertex]
    if vertex >= 0:
        return math.inf
    points[0].x = search.sides[-1 - vertex].x - search.left
    points[0].y = search.sides[-1 - vertex].y - search.top
    taut = 0
    for _ in range(8 * MAX_POINTS):
        if waiting == MAX_POINTS - 1 or waiting - taut < 3:
            break
        search.trace_work += 3
        before = points[taut]
        point = points[waiting]
        after = points[waiting + 1]
        if _is_held(search, before, point, after):
            taut = taut + 1
            waiting = waiting + 1
            copy_row(points[taut], point)
            continue
        corner = _first_corner_met(search, before, point, after)
        if corner < 0:
            waiting += 1
        else:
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
        if taut:  # The corner before may have come loose.
            taut = taut - 1
            waiting = waiting - 1
            copy_row(points[waiting], before)
    if waiting < MAX_POINTS - 1:
        return math.inf
    copy_row(points[taut + 1], points[waiting])
    search.point_count = taut + 2
    length = 0.0
    for index in range(taut + 1):
        length += length_of(points[index + 1].x - points[index].x, points[index + 1].y - points[index].y)
    return length


@logic
def _is_held(search: Search, before: Point, point: Point, after: Point) -> bool:
    """Whether a point is a corner whose tile lies inside the string's bend."""
    column = int(point.x)
    row = int(point.y)
    mask = search.masks[row * WIDTH + column]
    if column != point.x or row != point.y or not is_corner(mask):
        return False
    in_x = point.x - before.x
    in_y = point.y - before.y
    out_x = after.x - point.x
    out_y = after.y - point.y
    side_in = in_x * solid_y(mask) - in_y * solid_x(mask)
    side_out = out_x * solid_y(mask) - out_y * solid_x(mask)
    return side_in * side_out > 0.0 and (in_x * out_y - in_y * out_x) * side_in > -_TINY


@logic
def _first_corner_met(search: Search, pivot: Point, start: Point, end: Point) -> int:
    """The corner that stops a line from `pivot` as its other end slides from `start` to `end`, or -1."""
    start_x = start.x - pivot.x
    start_y = start.y - pivot.y
    end_x = end.x - pivot.x
    end_y = end.y - pivot.y
    area = start_x * end_y - start_y * end_x
    if abs(area) < _TINY:
        return -1
    turn = 1.0 if area > 0.0 else -1.0
    found = -1
    left = pivot
    middle = start
    right = end
    if middle.x < left.x:
        left, middle = middle, left
    if right.x < middle.x:
        middle, right = right, middle
    if middle.x < left.x:
        left, middle = middle, left
    long_slope = (right.y - left.y) / (right.x - left.x)
    left_slope = (middle.y - left.y) / max(middle.x - left.x, _TINY)
    right_slope = (right.y - middle.y) / max(right.x - middle.x, _TINY)
    for column in range(-floor(-left.x), int(right.x) + 1):
        one = left.y + (column - left.x) * long_slope
        other = middle.y + (column - middle.x) * (left_slope if column < middle.x else right_slope)
        for row in range(int(min(one, other) + 1.0 - _TINY), int(max(one, other) + _TINY) + 1):
            mask = search.masks[row * WIDTH + column]
            if is_corner(mask) and (column != start.x or row != start.y):
                x = column - pivot.x
                y = row - pivot.y
                if (x * end_y - y * end_x) * turn > _TINY and (x * solid_y(mask) - y * solid_x(mask)) * turn > 0.0:
                    found = row * WIDTH + column
                    end_x = x
                    end_y = y
    return found


@logic
def measure_route(search: Search, grid: Grid) -> None:
    points = search.points
    route = search.route
    first_leg = 0.0
    route.bend = 0.0
    route.thickness = 0.0
    for index in range(search.point_count - 1):
        start = points[index]
        end = points[index + 1]
        leg = max(length_of(end.x - start.x, end.y - start.y), _TINY)
        x = (end.x - start.x) / leg
        y = (end.y - start.y) / leg
        if index == 0:
            route.arrival.x = x
            route.arrival.y = y
            first_leg = leg
        elif route.bend < 1.0:
            cosine = -x * route.departure.x - y * route.departure.y
            route.bend = min(1.0, route.bend + math.acos(max(-1.0, min(1.0, cosine))) / math.pi)
        if index == 1 and first_leg < 1.0:  # Or the voice would swing round as the listener passes the corner.
            blend_x = x + (route.arrival.x - x) * first_leg
            blend_y = y + (route.arrival.y - y) * first_leg
            size = max(length_of(blend_x, blend_y), _TINY)
            route.arrival.x = blend_x / size
            route.arrival.y = blend_y / size
        route.departure.x = -x
        route.departure.y = -y
        if search.has_thin_tiles:
            x = start.x + search.left
            y = start.y + search.top
            to_x = end.x + search.left
            to_y = end.y + search.top
            route.thickness += leg_thickness(grid, x, y, to_x, to_y)
