"""Keeps a tracer's window and searches on its listener, as that moves, the tiles change and voices ask for more.

A search goes on serving a listener who has moved a little, as each route is pulled taut from where the listener is.
A listener that has sunk into a wall has a search for each of its sides.
"""

import math

from ...dialect import logic
from ...rows.walls import Grid, Search, Side, Tracer
from .grid import length_of
from .lines import is_blocked
from .search import begin_search, drift, forget_search
from .sides import find_sides
from .window import MAX_REACH, SLACK_METRES, fit_window, read_tiles, widen_margin

TELEPORT_METRES = 8.0  # A longer step is a jump to another place, and not movement.
_MAX_DRIFT_METRES = 4.0  # How far the listener may be from where its search began.
_REACH_GROWTH = 1.25  # The least, so that voices with ever longer ranges seldom spoil the searches.
_MOVES_BEFORE_SHRINKING = 600
_VERTICES_READ_A_UNIT = 12  # Of work.
_NO_SEARCH = -1


@logic
def place_listener(tracer: Tracer, grid: Grid, x: float, y: float) -> None:
    """Takes up the listener's place and any changed tiles, and drops each search that no longer serves."""
    is_edited = tracer.window.version != grid.version
    has_moved = x != tracer.listener.x or y != tracer.listener.y
    if not (is_edited or has_moved):
        return
    if has_moved:
        _move_listener(tracer, x, y)
    if is_edited:
        tracer.serial += 1
        tracer.edit_serial = tracer.serial
    _update_window(tracer, grid, False)
    tracer.listener_side_count = find_sides(grid, x, y, tracer.listener_sides)
    _share_out_searches(tracer, grid)


@logic
def _move_listener(tracer: Tracer, x: float, y: float) -> None:
    if length_of(x - tracer.listener.x, y - tracer.listener.y) > TELEPORT_METRES * tracer.fineness:
        hurry(tracer)
    tracer.listener.x = x
    tracer.listener.y = y
    tracer.moved_in = tracer.frame
    tracer.moves_since_far_voice += 1
    if tracer.moves_since_far_voice == _MOVES_BEFORE_SHRINKING:  # The next voices will say what they need.
        tracer.window.reach = 0.0
        tracer.window.margin = 0
        tracer.window.columns = 0


@logic
def hurry(tracer: Tracer) -> None:
    """Has every way traced at once, in this pass and the next."""
    tracer.hurried_passes = 2


@logic
def _update_window(tracer: Tracer, grid: Grid, has_new_reach: bool) -> None:
    window = tracer.window
    widen_margin(window, grid, tracer.listener.x, tracer.listener.y)
    has_moved = fit_window(window, grid, tracer.listener.x, tracer.listener.y, SLACK_METRES * tracer.fineness)
    has_changed = False
    if window.version != grid.version:
        has_changed = read_tiles(window, grid)
        tracer.trace_work += window.rows * window.columns // _VERTICES_READ_A_UNIT
    for index in range(len(tracer.searches)):
        search = tracer.searches[index]
        if has_moved or has_changed or has_new_reach:
            drop_search(tracer, search)
        if has_moved or has_new_reach:
            forget_search(search)


@logic
def drop_search(tracer: Tracer, search: Search) -> None:
    """If the listener has drifted, a way that was traced by this search may not be the shortest, so all are due."""
    if search.is_begun and search.is_taken and drift(search) > 0.0:
        tracer.serial += 1
        tracer.is_behind = 1
    search.is_begun = 0


@logic
def _share_out_searches(tracer: Tracer, grid: Grid) -> None:
    """Gives each of the listener's sides a search: one that it can go on with, or else a free one."""
    for index in range(len(tracer.searches)):
        tracer.searches[index].is_taken = 0
    for index in range(tracer.listener_side_count):
        side = tracer.listener_sides[index]
        _take_search(tracer, side, _search_that_serves(tracer, grid, side))
    for index in range(tracer.listener_side_count):
        side = tracer.listener_sides[index]
        if side.search == _NO_SEARCH:
            _take_search(tracer, side, _free_search(tracer))
            tracer.serial += tracer.searches[side.search].is_begun
            tracer.searches[side.search].is_begun = 0


@logic
def _take_search(tracer: Tracer, side: Side, index: int) -> None:
    side.search = index
    if index != _NO_SEARCH:
        search = tracer.searches[index]
        search.is_taken = 1
        search.listener.x = side.x
        search.listener.y = side.y


@logic
def _search_that_serves(tracer: Tracer, grid: Grid, side: Side) -> int:
    """Of those that began near a side, and in sight of it, the nearest."""
    found = _NO_SEARCH
    least = _MAX_DRIFT_METRES * tracer.fineness
    for index in range(len(tracer.searches)):
        search = tracer.searches[index]
        if search.is_begun and not search.is_taken:
            x = search.origin.x + tracer.window.left
            y = search.origin.y + tracer.window.top
            distance = length_of(side.x - x, side.y - y)
            if distance <= least and not is_blocked(grid, x, y, side.x, side.y):
                found = index
                least = distance
    return found


@logic
def _free_search(tracer: Tracer) -> int:
    """The first, so that the others' memory is not touched unless the listener sinks into a wall."""
    index = 0
    while tracer.searches[index].is_taken:
        index += 1
    return index


@logic
def reach_side(tracer: Tracer, grid: Grid, end: Side, longest: float) -> bool:
    """Has the window hold every route up to a length, to one of a voice's sides. False if the side is too far."""
    window = tracer.window
    # The listener's side may be a tile from the listener, and the vertices of the voice's tile farther than the voice.
    if length_of(end.x - tracer.listener.x, end.y - tracer.listener.y) > longest + 1.0:
        return False
    reach = min(MAX_REACH, longest + _MAX_DRIFT_METRES * tracer.fineness + math.sqrt(2.0))
    if 2.0 * reach > window.reach:
        tracer.moves_since_far_voice = 0
    margin = window.margin
    widen_margin(window, grid, end.x, end.y)
    has_new_reach = reach > window.reach
    if has_new_reach:
        window.reach = min(MAX_REACH, max(reach, _REACH_GROWTH * window.reach))
    if has_new_reach or window.margin != margin:
        _update_window(tracer, grid, has_new_reach)
    return True


@logic
def search_from(tracer: Tracer, listener_side: int) -> Search:
    """Begins it, unless it is under way."""
    search = tracer.searches[tracer.listener_sides[listener_side].search]
    if not search.is_begun:
        begin_search(search, tracer.frame)
    return search
