"""Finding the paths to one voice: the straight line, the shortest route, and detours from that."""

import math

from ...dialect import logic
from ...rows.walls import THROUGH, TRACED, Grid, Path, Side, Tracer, VoiceTerms, Way
from ..attenuation import ABOUT_AS_LOUD, distance_gain, occlusion_gain
from .detours import FOUND, SAME_OBSTACLE, find_detour, keep_shortest
from .grid import INSET, length_of
from .lines import MAX_THICKNESS, thickness
from .listener import reach_side, search_from
from .paths import choose_paths
from .routes import bend_at, find_route, tile_of
from .search import settle
from .sides import count_line_ends, find_sides

MAX_OBSTACLES = 3  # On a route, from the listener, round whose other sides detours are sought.
FULL_ROUTE = 256.0  # In tiles. A longer route fades out,
LONGEST_ROUTE = 336.0  # and has lost 60 dB by this length, where the search ends.
_FADE_NEPERS = math.log(1000.0) / (LONGEST_ROUTE - FULL_ROUTE)
_LAST_STRETCH = 0.05  # Of a voice's range.
_DETOUR_METRES = 10.0  # A detour this much longer counts at half of its gain, so that it fades before it is lost.
_FULL_BEND = 1 / 12  # In half turns. A detour counts in full once the shortest route bends this much at its obstacle.


@logic
def trace_way(tracer: Tracer, grid: Grid, way: Way, seeks_routes: bool) -> None:
    """Works out the way to `tracer.voice` now."""
    side_count = find_sides(grid, tracer.voice.x, tracer.voice.y, tracer.voice_sides)
    through = tracer.candidates[0]
    tracer.candidate_count = 1
    _trace_through(tracer, grid, side_count, through)
    if seeks_routes and through.occlusion > 0.0:
        for listener_side in range(tracer.listener_side_count):
            for voice_side in range(side_count):
                _add_routes(tracer, grid, listener_side, voice_side)
    way.state = TRACED
    choose_paths(tracer, way)


@logic
def retrace(tracer: Tracer, grid: Grid, path: Path) -> None:
    """Puts the points of a path that was just traced in `tracer.route`. One through the walls has none."""
    tracer.route.point_count = 0
    if path.listener_side != THROUGH:
        search = search_from(tracer, path.listener_side)
        find_route(tracer, grid, search, tracer.voice_sides[path.voice_side])
        if path.corner:
            keep_shortest(tracer)
            find_detour(tracer, grid, search, path.corner)


@logic
def search_towards_voice(tracer: Tracer, grid: Grid, allowance: int) -> bool:
    """Does the searching that a trace of `tracer.voice` will need. False if this pass's work comes to `allowance`."""
    for voice_side in range(find_sides(grid, tracer.voice.x, tracer.voice.y, tracer.voice_sides)):
        end = tracer.voice_sides[voice_side]
        if not reach_side(tracer, grid, end, _longest_route(tracer.voice)):
            continue
        for listener_side in range(tracer.listener_side_count):
            search = search_from(tracer, listener_side)
            if not settle(search, tile_of(tracer.window, end), allowance // tracer.listener_side_count):
                return False
    return True


@logic
def _longest_route(voice: VoiceTerms) -> float:
    return min(LONGEST_ROUTE, (1.0 + _LAST_STRETCH) * voice.far)


@logic
def _trace_through(tracer: Tracer, grid: Grid, side_count: int, path: Path) -> None:
    """The loudest straight line from the listener, or a side of it, to the voice or a side of it."""
    path.gain = -1.0
    path.listener_side = THROUGH
    for start in range(count_line_ends(tracer.listener_sides, tracer.listener_side_count)):
        for end in range(count_line_ends(tracer.voice_sides, side_count)):
            _try_line(tracer, grid, tracer.listener_sides[start], tracer.voice_sides[end], path)
    path.score = path.gain if path.occlusion < MAX_THICKNESS else 0.0


@logic
def _try_line(tracer: Tracer, grid: Grid, start: Side, end: Side, path: Path) -> None:
    """Makes a line the path, if it is the first or is louder than the path."""
    voice = tracer.voice
    is_first = path.gain < 0.0
    limit = MAX_THICKNESS if is_first else min(MAX_THICKNESS, path.occlusion + 1.0)
    x = end.x - start.x
    y = end.y - start.y
    occlusion = start.occlusion + end.occlusion
    if occlusion < limit:
        occlusion += thickness(grid, start.x, start.y, end.x, end.y, limit)
        tracer.trace_work += 20 + int(min(abs(x) + abs(y), grid.rows + grid.columns))
    gain = _gain(voice, length_of(x, y), min(occlusion, limit))
    if is_first or (gain > path.gain and occlusion < limit):
        path.is_straight = _is_at(start, tracer.listener.x, tracer.listener.y) and _is_at(end, voice.x, voice.y)
        path.gain = gain
        path.occlusion = min(occlusion, limit)
        path.offset.x = x
        path.offset.y = y
        path.departure.x = -x
        path.departure.y = -y


@logic
def _add_routes(tracer: Tracer, grid: Grid, listener_side: int, voice_side: int) -> None:
    """Adds the shortest route between two sides to the candidates, and the detours from it."""
    start = tracer.listener_sides[listener_side]
    end = tracer.voice_sides[voice_side]
    if not (_could_be_heard(tracer, start, end) and reach_side(tracer, grid, end, _longest_route(tracer.voice))):
        return
    if find_route(tracer, grid, search_from(tracer, listener_side), end):
        _add_route(tracer, listener_side, voice_side, 0)
        _add_detours(tracer, grid, listener_side, voice_side)


@logic
def _could_be_heard(tracer: Tracer, start: Side, end: Side) -> bool:
    """False if even a clear line between two sides would have no share beside a candidate that has been found."""
    most = _gain(tracer.voice, length_of(end.x - start.x, end.y - start.y), start.occlusion + end.occlusion)
    best = 0.0
    for index in range(tracer.candidate_count):
        best = max(best, tracer.candidates[index].score)
    return most > ABOUT_AS_LOUD * best


@logic
def _add_route(tracer: Tracer, listener_side: int, voice_side: int, corner: int) -> Path:
    """Makes a candidate of the route that was just measured."""
    route = tracer.route
    start = tracer.listener_sides[listener_side]
    end = tracer.voice_sides[voice_side]
    length = _heard_length(tracer.voice, route.length, length_of(end.x - start.x, end.y - start.y))
    path = tracer.candidates[tracer.candidate_count]
    tracer.candidate_count += 1
    path.listener_side = listener_side
    path.voice_side = voice_side
    path.corner = corner
    path.bend = route.bend
    path.occlusion = route.bend + route.thickness + start.occlusion + end.occlusion
    path.gain = _gain(tracer.voice, length, path.occlusion)
    path.score = path.gain * _fade_of_long_route(route.length)
    path.offset.x = route.arrival.x * length
    path.offset.y = route.arrival.y * length
    path.departure.x = route.departure.x * length
    path.departure.y = route.departure.y * length
    return path


@logic
def _heard_length(voice: VoiceTerms, length: float, straight: float) -> float:
    """Over the last stretch of a voice's range, what a route adds to the straight distance counts less and less.

    So a voice behind a pillar fades out with its range, as it does in the open, and is not cut off before that.
    """
    range_left = voice.far - length_of(straight, voice.height)
    weight = max(0.0, range_left / (_LAST_STRETCH * voice.far))
    return length if weight >= 1.0 else straight + (length - straight) * weight


@logic
def _fade_of_long_route(length: float) -> float:
    if length <= FULL_ROUTE:
        return 1.0
    return math.exp(_FADE_NEPERS * (FULL_ROUTE - length)) if length < LONGEST_ROUTE else 0.0


@logic
def _add_detours(tracer: Tracer, grid: Grid, listener_side: int, voice_side: int) -> None:
    """Adds a candidate for each of the first obstacles on the route that was just found, if it has another side."""
    keep_shortest(tracer)
    search = search_from(tracer, listener_side)
    obstacles = 0
    bend = 0.0
    for corner in range(1, tracer.shortest.point_count - 1):
        bend += bend_at(tracer.shortest, corner)
        outcome = find_detour(tracer, grid, search, corner)
        if outcome == FOUND:
            path = _add_route(tracer, listener_side, voice_side, corner)
            path.score *= _weight_of_detour(tracer, bend)
        if outcome != SAME_OBSTACLE:
            bend = 0.0
            obstacles += 1
            if obstacles == MAX_OBSTACLES:
                break


@logic
def _weight_of_detour(tracer: Tracer, bend: float) -> float:
    """1 at a tie with the shortest route. It falls as the detour grows, and as that route comes off the obstacle."""
    excess = (tracer.route.length - tracer.shortest.length) / (_DETOUR_METRES * tracer.fineness)
    full_bend = min(_FULL_BEND, tracer.route.bend)
    contact = bend / full_bend if bend < full_bend else 1.0
    return (ABOUT_AS_LOUD + (1.0 - ABOUT_AS_LOUD) * contact) / (1.0 + excess * excess)


@logic
def _is_at(side: Side, x: float, y: float) -> bool:
    return abs(side.x - x) + abs(side.y - y) < 5 * INSET


@logic
def _gain(voice: VoiceTerms, length: float, occlusion: float) -> float:
    distance = length_of(length, voice.height)
    gain = distance_gain(distance, voice.near, voice.far, voice.rolloff, voice.inverse)
    return gain * occlusion_gain(occlusion + voice.occlusion)
