"""The shortest any-angle routes from a place, by Dijkstra's algorithm over the convex corners of the walls.

A route bends only at such a corner, and only into the corner's shadow. So each corner, nearest first, sweeps its
shadow. No graph is built that a door would spoil, and a search goes only as far as the voices have asked.
"""

from ...dialect import logic
from ...rows.walls import ORIGIN, Search
from .grid import length_of
from .heap import nearest_distance, pop
from .sweep import place_of, sweep_from
from .window import mask_at, solid_x, solid_y

UNLIMITED = 1 << 60
SETTLED_LEAD = 3.0  # Once a search is this far past a tile, it has passed that tile's neighbours too.
_UPRIGHT = 1e9  # The slopes of rays that run across a sweep's axis, and along it.
_FLAT = 1e-8
_CORNER_WORK = 16
_RESETS_A_UNIT = 32  # Of work.


@logic
def begin_search(search: Search, frame: float) -> None:
    """Starts from where the listener is now, and finds what can be seen from there."""
    window = search.window
    search.is_begun = 1
    search.began = frame
    search.work = 0
    search.heap_size = 0
    search.origin.x = search.listener.x - window.left
    search.origin.y = search.listener.y - window.top
    _reset_distances(search)
    for step_y in range(-1, 2, 2):
        for step_x in range(-1, 2, 2):
            _add_work(search, sweep_from(search, ORIGIN, True, step_x, step_y, _UPRIGHT))


@logic
def _reset_distances(search: Search) -> None:
    reach = search.window.reach
    stale = search.distances[min(search.stale_from, search.stale_to) : search.stale_to]
    for index in range(len(stale)):
        stale[index] = reach
    _add_work(search, len(stale) // _RESETS_A_UNIT)
    search.stale_from = len(search.distances)
    search.stale_to = 0


@logic
def forget_search(search: Search) -> None:
    """For when the window has moved, or its reach has changed."""
    search.is_begun = 0
    search.stale_from = 0
    search.stale_to = search.window.rows * search.window.columns


@logic
def _add_work(search: Search, work: int) -> None:
    search.work += work
    search.work_in_pass += work


@logic
def drift(search: Search) -> float:
    """How far the listener has moved since the search began."""
    window = search.window
    return length_of(
        search.listener.x - window.left - search.origin.x, search.listener.y - window.top - search.origin.y
    )


@logic
def is_reached(search: Search, vertex: int) -> bool:
    return bool(search.distances[vertex] < search.window.reach)


@logic
def distance_to(search: Search, tile: int) -> float:
    """That of the tile's nearest vertex, so far."""
    found = search.distances
    below = tile + search.window.columns
    return float(min(min(found[tile], found[tile + 1]), min(found[below], found[below + 1])))


@logic
def settle(search: Search, tile: int, allowance: int) -> bool:
    """Goes on until the search has passed a tile. False if its work in this pass comes to `allowance` first."""
    while search.heap_size and nearest_distance(search) <= distance_to(search, tile) + SETTLED_LEAD:
        if search.work_in_pass >= allowance:
            return False
        _add_work(search, _CORNER_WORK + _sweep_shadow(search, pop(search)))
    return True


@logic
def _sweep_shadow(search: Search, corner: int) -> int:
    """A corner's shadow lies between a face of its tile and the ray that grazes it. Returns the work."""
    x, y = place_of(search, corner)
    from_x, from_y = place_of(search, search.parents[corner])
    mask = mask_at(search.window, corner)
    step_x = solid_x(mask)
    step_y = solid_y(mask)
    into_x = (x - from_x) * step_x
    into_y = (y - from_y) * step_y
    along_x = into_x >= 0.0 and into_y <= 0.0
    ahead = into_x if along_x else into_y
    aside = -into_y if along_x else -into_x
    if aside < 0.0:  # The ray runs into the tile, and casts no shadow.
        return 0
    slope = max(_FLAT, aside / ahead) if ahead > 0.0 else _UPRIGHT
    sign = 1 if along_x else -1
    return sweep_from(search, corner, along_x, sign * step_x, -sign * step_y, slope)
