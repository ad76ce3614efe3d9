"""One step of a search: following the rays that leave a corner, and giving each vertex that they see a distance.

The rays go in wedges, one line of the grid at a time. A wedge is split by the solid tiles that it meets, and narrows
to the vertices that it wins. So over a whole search each tile is visited about once.
"""

import math

from ...dialect import logic
from ...rows.walls import ORIGIN, Search
from .grid import ceil, floor
from .heap import push
from .window import is_corner, is_pinch, mask_at

MAX_WEDGES = 4096
_TINY = 1e-10
# Rays between two vertices can be the shortest though neither vertex is. How far the vertices may lose by, times
# their distance from the root, is at most this.
_LOSS_BETWEEN_VERTICES = 0.15


@logic
def place_of(search: Search, vertex: int) -> tuple[float, float]:
    """In the window."""
    if vertex == ORIGIN:
        return search.origin.x, search.origin.y
    row = vertex // search.window.columns
    return float(vertex - row * search.window.columns), float(row)


@logic
def sweep_from(search: Search, root: int, along_x: bool, step_x: int, step_y: int, slope: float) -> int:
    """Follows the rays from `root` in the quadrant of the two steps, from an axis up to `slope`. Returns the work."""
    _set_axes(search, root, along_x, step_x, step_y)
    search.wedge_count = 0
    _add_wedge(search, 1, 0.0, slope)
    work = 0
    while search.wedge_count:
        search.wedge_count -= 1
        wedge = search.wedges[search.wedge_count]
        work += _follow_wedge(search, wedge.line, wedge.low, wedge.high)
    return work


@logic
def _set_axes(search: Search, root: int, along_x: bool, step_x: int, step_y: int) -> None:
    window = search.window
    sweep = search.sweep
    x, y = place_of(search, root)
    base_x = step_x * floor(step_x * x)
    base_y = step_y * floor(step_y * y)
    room_x = window.columns - 2 - base_x if step_x > 0 else base_x - 1
    room_y = window.rows - 2 - base_y if step_y > 0 else base_y - 1
    sweep.root = root
    sweep.root_distance = 0.0 if root == ORIGIN else search.distances[root]
    sweep.base = base_y * window.columns + base_x
    sweep.root_along = abs(x - base_x) if along_x else abs(y - base_y)
    sweep.root_across = abs(y - base_y) if along_x else abs(x - base_x)
    sweep.line_step = step_x if along_x else step_y * window.columns
    sweep.vertex_step = step_y * window.columns if along_x else step_x
    sweep.last_line = room_x if along_x else room_y
    sweep.last_vertex = min(room_y if along_x else room_x, int(window.reach - sweep.root_distance) + 2)
    sweep.tile_bit = (2 if (step_x < 0) == along_x else 1) * (4 if (step_y > 0) == along_x else 1)


@logic
def _add_wedge(search: Search, line: int, low: float, high: float) -> None:
    if line <= search.sweep.last_line and search.wedge_count < MAX_WEDGES:
        wedge = search.wedges[search.wedge_count]
        wedge.line = line
        wedge.low = low
        wedge.high = high
        search.wedge_count += 1


@logic
def _follow_wedge(search: Search, line: int, low: float, high: float) -> int:
    """Takes a wedge across the tiles before a line, in a narrower one for each run of them that is open."""
    sweep = search.sweep
    masks = search.window.masks
    root_across = sweep.root_across
    vertex_step = sweep.vertex_step
    tile_bit = sweep.tile_bit
    line_start = sweep.base + line * sweep.line_step
    far = line - sweep.root_along
    near = max(far - 1.0, _TINY)
    tile = int(min(root_across + low * near + _TINY, sweep.last_vertex))
    end = ceil(min(root_across + high * far - _TINY, sweep.last_vertex))
    work = 0
    while tile < end:
        if masks[line_start + tile * vertex_step] & tile_bit:
            tile += 1
            continue
        first = tile
        while tile < end and not masks[line_start + tile * vertex_step] & tile_bit:
            tile += 1
        run_low = max(low, (first - root_across) / near)
        run_high = min(high, (tile - root_across) / far)
        if run_high - run_low >= _TINY / 100:
            work += _reach_line(search, line, run_low, run_high)
    return work


@logic
def _reach_line(search: Search, line: int, low: float, high: float) -> int:
    """Offers the vertices that a wedge meets on a line a route by its root, and goes on where that may be shortest."""
    sweep = search.sweep
    distances = search.distances
    root_across = sweep.root_across
    root_distance = sweep.root_distance
    vertex_step = sweep.vertex_step
    line_start = sweep.base + line * sweep.line_step
    far = line - sweep.root_along
    seen_low = root_across + low * far
    seen_high = root_across + high * far
    first = int(seen_low + _TINY)
    last = ceil(seen_high - _TINY)
    _mark_stale(search, line_start + first * vertex_step, line_start + last * vertex_step)
    kept_from = -1
    kept_to = -1
    for across in range(first, last + 1):
        vertex = line_start + across * vertex_step
        aside = across - root_across
        leg = math.sqrt(far * far + aside * aside)
        lead = distances[vertex] - root_distance - leg
        if lead > _TINY and seen_low - _TINY <= across <= seen_high + _TINY:
            _reach_vertex(search, vertex, root_distance + leg)
        if lead * leg > -_LOSS_BETWEEN_VERTICES:
            kept_from = across if kept_from < 0 else kept_from
            kept_to = across
        if kept_from >= 0 and (across == last or across > kept_to + 1):
            kept_low = max(low, (kept_from - 1 - root_across) / far)
            kept_high = min(high, (kept_to + 1 - root_across) / far)
            _add_wedge(search, line + 1, kept_low, kept_high)
            kept_from = -1
    return last - first + 4


@logic
def _mark_stale(search: Search, one: int, other: int) -> None:
    search.stale_from = min(search.stale_from, min(one, other))
    search.stale_to = max(search.stale_to, max(one, other) + 1)


@logic
def _reach_vertex(search: Search, vertex: int, distance: float) -> None:
    mask = mask_at(search.window, vertex)
    if is_pinch(mask):
        return
    search.distances[vertex] = distance
    search.parents[vertex] = search.sweep.root
    if is_corner(mask):
        push(search, vertex)
