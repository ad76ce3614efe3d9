"""When to work out again how a voice is heard, through walls and round them.

A few voices on a small map are traced in every pass. As the work grows, a search or a way is kept for longer, and the
change is heard as a glide. With a crowd of voices, the work of a door is also spread over several passes, nearest
first. Once nothing moves, all are brought up to date.
"""

from ...dialect import copy_row, logic
from ...rows.walls import OUT_OF_RANGE, TRACED, UNTRACED, Grid, Search, Way, WayTerms
from .grid import find_sides, floor, is_blocked, length_of
from .paths import mean_of
from .search import RANGE, SLACK, WIDTH, copy_window, distance_to, drift, settle
from .tracing import MAX_DRIFT, require_search, trace_way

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
    if search.origin_count and drift(search) > 0.0:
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
    usable = search.origin_count == search.side_count and drift(search) <= MAX_DRIFT
    for index in range(search.origin_count if usable else 0):
        origin = search.origins[index]
        side = search.sides[index]
        usable &= not is_blocked(grid, origin.x + search.left, origin.y + search.top, side.x, side.y)
    if search.origin_count and not usable:
        search.origin_count = 0
        search.serial += 1


@logic
def _is_at_rest(search: Search) -> bool:
    return search.frame - search.moved >= _REST_FRAMES


@logic
def follow_way(search: Search, grid: Grid, source: WayTerms, way: Way) -> bool:
    """Traces a way if it is due. True if it has changed by more than a frame's movement explains."""
    search.voices += 1
    kind = way.kind
    listener = search.listener
    was = way.source
    moved = abs(source.x - was.x) + abs(source.y - was.y) + abs(source.height - was.height)
    at_once = kind == UNTRACED or search.hurry != 0 or (moved > _TELEPORT and kind != OUT_OF_RANGE)
    moved += abs(listener.x - way.listener.x) + abs(listener.y - way.listener.y)
    altered = source.occlusion != was.occlusion or source.near != was.near or source.far != was.far
    altered |= source.rolloff != was.rolloff or source.inverse != was.inverse
    if kind == TRACED and moved == 0.0 and way.serial == search.serial and not altered:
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
    step = _trace_again(search, grid, source, way)
    jumped = kind == TRACED and step > (0.0 if way.waited else 0.03)
    copy_row(way.source, source)
    copy_row(way.listener, listener)
    way.serial = search.serial
    way.frame = search.frame
    way.waited = 0
    return jumped


@logic
def _trace_again(search: Search, grid: Grid, source: WayTerms, way: Way) -> float:
    """Returns how much the way has changed: in its occlusion, or in its place as a part of its distance."""
    was_straight = way.path_count == 1 and way.first.is_straight
    old_occlusion, old_x, old_y = mean_of(way)
    trace_way(search, grid, source, way, True)
    occlusion, x, y = mean_of(way)
    stays_straight = was_straight and way.path_count == 1 and way.first.is_straight
    shift = 0.0 if stays_straight else length_of(x - old_x, y - old_y)
    return max(abs(occlusion - old_occlusion), shift / max(1.0, length_of(old_x, old_y)))


@logic
def _is_cut_off(search: Search, way: Way) -> bool:
    """Whether the search since a door has gone past the length of a way, and not come to its source."""
    if max(way.serial, way.cut_off) >= search.urgent or not (search.origin_count and search.heap_size):
        return False
    passed = search.distances[search.heap[0]]
    source = search.source
    if (
        passed < length_of(way.first.offset.x, way.first.offset.y) + 3.0
        or search.trace_work >= search.step * _TRACE_WORK
    ):
        return False
    column = floor(source.x) - search.left
    row = floor(source.y) - search.top
    inside = min(column, row) >= 0 and max(column, row) < WIDTH - 1
    return inside and distance_to(search, row * WIDTH + column) > passed


@logic
def _can_wait(search: Search, grid: Grid, source: WayTerms, way: Way, moved: float) -> bool:
    distance = length_of(source.x - search.listener.x, source.y - search.listener.y)
    patience = 12 + search.crowd // 12
    urgent = way.serial < search.urgent and way.kind == TRACED
    fresh = way.kind == TRACED and not urgent and search.frame - way.frame < min(patience, _MAX_FRAMES)
    if fresh and moved < distance * search.crowd * _TOLERANCE:
        return True
    if search.crowd < _CROWD or way.waited > 4 * _MAX_FRAMES:
        return False
    if search.trace_work >= search.step * _TRACE_WORK:
        return True
    if distance > RANGE or not search.side_count:
        return False
    require_search(search, source)
    work = _URGENT_SEARCH_WORK if urgent or _is_at_rest(search) else _SEARCH_WORK
    # A listener who keeps spoiling the search must not keep the far voices waiting for ever.
    limit = search.earlier_work + int(search.step * (_OVERDUE_SEARCH_WORK if way.waited > 2 * _MAX_FRAMES else work))
    for index in range(find_sides(grid, source.x, source.y, search.source_sides)):
        side = search.source_sides[index]
        if not settle(search, int(side.y - search.top) * WIDTH + int(side.x - search.left), limit):
            return True
    return False
