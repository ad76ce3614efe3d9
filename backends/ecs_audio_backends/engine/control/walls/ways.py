"""The louder of a voice's two ways, through walls and round them, and when to work it out again.

A few voices on a small map are traced in every pass. As the work grows, a search or a way is kept for longer, and the
change is heard as a glide. With a crowd of voices, the work of a door is also spread over several passes, nearest
first. Once nothing moves, all are brought up to date.
"""

from ...dialect import copy_row, logic
from ...rows.walls import FROM_SIDE, OUT_OF_RANGE, ROUND, STRAIGHT, UNTRACED, Grid, Point, Search, Way, WayTerms
from ..attenuation import distance_gain, occlusion_gain
from .grid import INSET, MAX_THICKNESS, find_sides, floor, is_blocked, length_of, thickness
from .routes import find_route
from .search import RANGE, SLACK, WIDTH, begin_search, copy_window, distance_to, settle

_FRAMES_A_SECOND = 60.0
_CROWD = 32  # Voices in range. With fewer, no way waits for the search.
# Work in a frame, in units of about one vertex. The listener's movement restarts a search only as the mean allows.
_MEAN_WORK = 1200
_MEAN_WORK_FOR_FEW = 8000
# The most, with a crowd. A search is urgent after a door, and once the listener has stopped.
_SEARCH_WORK = 2000
_URGENT_SEARCH_WORK = 7000
_OVERDUE_SEARCH_WORK = 20000
_TRACE_WORK = 4000
_MAX_DRIFT = 4.0  # How far the listener may be from where its search began.
_TELEPORT = 8.0
_REST_FRAMES = 3.0
_MAX_FRAMES = 30  # The longest that a way is kept because little has moved.
# For each voice in range, the share of a voice's distance that it or the listener may move before it is traced again.
_TOLERANCE = 1 / 3000


@logic
def begin_pass(search: Search, grid: Grid, x: float, y: float, clock: float) -> None:
    """Starts a pass over a listener's voices. `clock` is the output's, in seconds."""
    search.step = max(1.0, min(1e6, (clock - search.clock) * _FRAMES_A_SECOND))
    search.frame += search.step
    search.clock = clock
    search.voices = 0
    search.pending = 0
    search.hurry = max(0, search.hurry - 1)
    search.earlier_work = search.work
    search.trace_work = 0
    place_listener(search, grid, x, y)
    if search.origin_count and _drift(search) > 0.0:
        mean = _MEAN_WORK_FOR_FEW if search.crowd < _CROWD else _MEAN_WORK
        if _is_at_rest(search) or (search.frame - search.began) * mean >= search.work:
            search.origin_count = 0
            search.serial += 1
        else:
            search.pending = 1


@logic
def place_listener(search: Search, grid: Grid, x: float, y: float) -> None:
    """Takes up the listener's place and any changed tiles, and drops a search that no longer serves."""
    edited = search.version != grid.version
    if not edited and x == search.listener.x and y == search.listener.y:
        return
    if x != search.listener.x or y != search.listener.y:
        if length_of(x - search.listener.x, y - search.listener.y) > _TELEPORT:
            search.hurry = 2
        search.listener.x = x
        search.listener.y = y
        search.moved = search.frame
    search.side_count = find_sides(grid, x, y, search.sides)
    left = floor(x) - WIDTH // 2
    top = floor(y) - WIDTH // 2
    strayed = max(abs(left - search.left), abs(top - search.top)) > SLACK
    if strayed:
        search.left = left
        search.top = top
        search.origin_count = 0
    if edited or strayed:
        search.serial += 1
        if copy_window(search, grid) and edited:
            search.urgent = search.serial
    usable = search.origin_count == search.side_count and _drift(search) <= _MAX_DRIFT
    for index in range(search.origin_count if usable else 0):
        origin = search.origins[index]
        side = search.sides[index]
        usable &= not is_blocked(grid, origin.x + search.left, origin.y + search.top, side.x, side.y)
    if search.origin_count and not usable:
        search.origin_count = 0
        search.serial += 1


@logic
def _drift(search: Search) -> float:
    most = 0.0
    for index in range(search.origin_count):
        origin = search.origins[index]
        side = search.sides[index]
        most = max(most, length_of(side.x - search.left - origin.x, side.y - search.top - origin.y))
    return most


@logic
def _is_at_rest(search: Search) -> bool:
    return search.frame - search.moved >= _REST_FRAMES


@logic
def follow_way(search: Search, grid: Grid, source: WayTerms, way: Way) -> bool:
    """Traces a way if it is due. True if it has changed by more than a frame's movement explains."""
    search.voices += 1
    kind = way.kind
    occlusion = way.occlusion
    x = way.offset.x
    y = way.offset.y
    listener = search.listener
    was = way.source
    moved = abs(source.x - was.x) + abs(source.y - was.y) + abs(source.height - was.height)
    at_once = kind == UNTRACED or search.hurry != 0 or (moved > _TELEPORT and kind != OUT_OF_RANGE)
    moved += abs(listener.x - way.listener.x) + abs(listener.y - way.listener.y)
    altered = source.occlusion != was.occlusion or source.near != was.near or source.far != was.far
    altered |= source.rolloff != was.rolloff or source.inverse != was.inverse
    if kind >= STRAIGHT and moved == 0.0 and way.serial == search.serial and not altered:
        return False
    search.crowd += kind == UNTRACED
    if not at_once and _can_wait(search, grid, source, way, moved):
        search.pending = 1
        way.waited = way.waited + 1
        if kind == OUT_OF_RANGE:  # Until its turn, it is heard through the walls.
            trace_way(search, grid, source, way, False)
            copy_row(way.source, source)
            way.serial = search.serial - 1
            way.frame = -_MAX_FRAMES
        elif _is_cut_off(search, way):  # To show that there is no other route may take the whole search.
            trace_way(search, grid, source, way, False)
            way.cut_off = search.urgent
            return True
        return False
    trace_way(search, grid, source, way, True)
    shift = length_of(way.offset.x - x, way.offset.y - y) if max(kind, way.kind) > STRAIGHT else 0.0
    step = max(abs(way.occlusion - occlusion), shift / max(1.0, length_of(x, y)))
    jumped = kind >= STRAIGHT and step > (0.0 if way.waited else 0.03)
    copy_row(way.source, source)
    copy_row(way.listener, listener)
    way.serial = search.serial
    way.frame = search.frame
    way.waited = 0
    return jumped


@logic
def _is_cut_off(search: Search, way: Way) -> bool:
    """Whether the search since a door has gone past the length of a way, and not come to its source."""
    if max(way.serial, way.cut_off) >= search.urgent or not (search.origin_count and search.heap_size):
        return False
    passed = search.distances[search.heap[0]]
    source = search.source
    if passed < length_of(way.offset.x, way.offset.y) + 3.0 or search.trace_work >= search.step * _TRACE_WORK:
        return False
    column = floor(source.x) - search.left
    row = floor(source.y) - search.top
    inside = min(column, row) >= 0 and max(column, row) < WIDTH - 1
    return inside and distance_to(search, row * WIDTH + column) > passed


@logic
def _can_wait(search: Search, grid: Grid, source: WayTerms, way: Way, moved: float) -> bool:
    distance = length_of(source.x - search.listener.x, source.y - search.listener.y)
    patience = 12 + search.crowd // 12
    urgent = way.serial < search.urgent and way.kind >= STRAIGHT
    fresh = way.kind >= STRAIGHT and not urgent and search.frame - way.frame < min(patience, _MAX_FRAMES)
    if fresh and moved < distance * search.crowd * _TOLERANCE:
        return True
    if search.crowd < _CROWD or way.waited > 4 * _MAX_FRAMES:
        return False
    if search.trace_work >= search.step * _TRACE_WORK:
        return True
    if distance > RANGE or not search.side_count:
        return False
    _require_search(search, source)
    work = _URGENT_SEARCH_WORK if urgent or _is_at_rest(search) else _SEARCH_WORK
    # A listener who keeps spoiling the search must not keep the far voices waiting for ever.
    limit = search.earlier_work + int(search.step * (_OVERDUE_SEARCH_WORK if way.waited > 2 * _MAX_FRAMES else work))
    for index in range(find_sides(grid, source.x, source.y, search.source_sides)):
        side = search.source_sides[index]
        if not settle(search, int(side.y - search.top) * WIDTH + int(side.x - search.left), limit):
            return True
    return False


@logic
def trace_way(search: Search, grid: Grid, source: WayTerms, way: Way, seeks_route: bool) -> None:
    """Works out a way now. Its route is left in `search.points`."""
    side_count = find_sides(grid, source.x, source.y, search.source_sides)
    loudest = -1.0
    clear = False
    limit = MAX_THICKNESS
    for pair in range(max(1, search.side_count) * max(1, side_count)):
        start = search.sides[pair // max(1, side_count)]
        end = search.source_sides[pair % max(1, side_count)]
        x = end.x - start.x
        y = end.y - start.y
        crossed = thickness(grid, start.x, start.y, end.x, end.y, limit)
        gain = _gain(source, length_of(x, y), crossed)
        search.trace_work += 20 + int(min(abs(x) + abs(y), grid.rows + grid.columns))
        if gain > loudest and (crossed < limit or pair == 0):
            loudest = gain
            clear = crossed == 0.0
            limit = min(MAX_THICKNESS, crossed + 1.0)
            in_place = _is_at(start, search.listener.x, search.listener.y) and _is_at(end, source.x, source.y)
            way.kind = STRAIGHT if in_place else FROM_SIDE
            way.occlusion = crossed
            way.offset.x = x
            way.offset.y = y
            way.departure.x = -x
            way.departure.y = -y
    if clear or not seeks_route or not search.side_count:
        return
    best = -1
    route = search.route
    for index in range(side_count):
        _require_search(search, source)
        if find_route(search, grid, search.source_sides[index].x, search.source_sides[index].y):
            gain = _gain(source, route.length, route.bend + route.thickness)
            if gain > loudest:
                loudest = gain
                best = index
                way.kind = ROUND
                way.occlusion = route.bend + route.thickness
                way.offset.x = route.arrival.x * route.length
                way.offset.y = route.arrival.y * route.length
                way.departure.x = route.departure.x * route.length
                way.departure.y = route.departure.y * route.length
    if 0 <= best < side_count - 1:
        find_route(search, grid, search.source_sides[best].x, search.source_sides[best].y)


@logic
def _require_search(search: Search, source: WayTerms) -> None:
    reach = source.far + _MAX_DRIFT + 1.5  # The vertices of a source's tile may be farther than it is.
    if reach > search.reach:
        if _drift(search) > 0.0:  # Other ways were waiting for the search to catch up.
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
