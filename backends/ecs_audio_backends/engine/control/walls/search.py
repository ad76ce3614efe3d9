"""The shortest any-angle routes from a listener, by Dijkstra's algorithm over the convex corners of walls.

A route bends only at such a corner, and only into the corner's shadow. So each corner, nearest first, sweeps its
shadow with wedges of rays, and gives each vertex that it sees a distance. A wedge narrows to the vertices that it
wins, so each tile is visited about once, and no graph is built that a door would spoil.
"""

import math

from ...dialect import Floats, doubles, floats, ints, logic, table
from ...rows.walls import Grid, Path, Point, Search, Wedge
from .grid import SOLID, floor, length_of

RANGE = 64  # Routes are sought within this many tiles of the listener.
SLACK = 6  # How far the listener may be from the window's centre.
WIDTH = 2 * (RANGE + SLACK + 3)
MAX_POINTS = 8192
MAX_WEDGES = 4096
MAX_OBSTACLES = 3  # On a route, from the listener, round whose other sides detours are sought.
UNLIMITED = 1 << 60
# The bits of a vertex's mask: 1 is the tile at lower x and y, 2 at higher x, 4 at higher y, and 8 at both.
_CORNERS = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8
_PINCHES = 1 << 6 | 1 << 9
_UPRIGHT = 1e9
_FLAT = 1e-8
_TINY = 1e-10


def allocate(search: Search) -> None:
    vertices = WIDTH * WIDTH
    search.tiles, search.distances = floats(vertices), doubles(vertices)
    search.masks, search.parents, search.heap, search.heap_places = (ints(vertices) for _ in range(4))
    search.wedges, search.points = table(Wedge, MAX_WEDGES, stable=False), table(Point, MAX_POINTS, stable=False)
    search.origins, search.sides, search.source_sides = (table(Point, 4) for _ in range(3))
    search.shortest = table(Point, MAX_POINTS // 8, stable=False)
    search.candidates = table(Path, 1 + len(search.source_sides) * (1 + MAX_OBSTACLES))


@logic
def is_corner(mask: int) -> bool:
    return _CORNERS >> mask & 1 != 0


@logic
def is_pinch(mask: int) -> bool:
    """Two solid tiles touch only here. No route passes, and the vertex has no one distance."""
    return _PINCHES >> mask & 1 != 0


@logic
def solid_x(mask: int) -> int:
    """Which way a corner's solid tile lies."""
    return 1 if mask & 10 else -1


@logic
def solid_y(mask: int) -> int:
    return 1 if mask & 12 else -1


@logic
def place_of(search: Search, vertex: int) -> tuple[float, float]:
    if vertex < 0:
        return search.origins[-1 - vertex].x, search.origins[-1 - vertex].y
    return float(vertex % WIDTH), float(vertex // WIDTH)


@logic
def copy_window(search: Search, grid: Grid) -> bool:
    """Takes up the tiles round the listener, and drops the search if a route may differ. True if any tile does."""
    tiles = search.tiles
    masks = search.masks
    first = -search.left
    end = grid.columns - search.left
    changed = 0
    thin = 0
    differences = 0
    first = max(0, min(WIDTH, first))
    end = max(0, min(WIDTH, end))
    for y in range(WIDTH):
        line = tiles[y * WIDTH : (y + 1) * WIDTH]
        row = search.top + y
        start, stop = (first, end) if 0 <= row < grid.rows else (0, 0)
        offset = row * grid.stride + search.left
        for x in range(start, stop):
            value = grid.tiles[offset + x]
            changed |= int(value != line[x])
            thin |= int(value > 0.0) & int(value < SOLID)
            line[x] = value
        changed |= _clear(line, 0, start) | _clear(line, stop, WIDTH)
    for vertex in range(WIDTH + 1, WIDTH * WIDTH if changed else 0):
        mask = int(tiles[vertex - WIDTH - 1] >= SOLID) + 2 * int(tiles[vertex - WIDTH] >= SOLID)
        mask += 4 * int(tiles[vertex - 1] >= SOLID) + 8 * int(tiles[vertex] >= SOLID)
        differences |= mask ^ masks[vertex]
        masks[vertex] = mask
    if differences:
        search.origin_count = 0
    search.has_thin_tiles = thin
    search.version = grid.version
    return changed != 0


@logic
def _clear(line: Floats, start: int, stop: int) -> int:
    """Returns 1 if any of those tiles was not open."""
    changed = 0
    for x in range(start, stop):
        changed |= int(line[x] != 0.0)
        line[x] = 0.0
    return changed


@logic
def begin_search(search: Search) -> None:
    """Starts from the listener's sides, and finds what they see."""
    distances = search.distances
    reach = search.reach
    for vertex in range(WIDTH * WIDTH):
        distances[vertex] = reach
    for index in range(search.heap_size):
        search.heap_places[search.heap[index]] = 0
    search.heap_size = 0
    search.work = 0
    search.began = search.frame
    search.origin_count = search.side_count
    for index in range(search.side_count):
        search.origins[index].x = search.sides[index].x - search.left
        search.origins[index].y = search.sides[index].y - search.top
    for index in range(4 * search.side_count):
        _sweep(search, -1 - (index >> 2), 0.0, True, 2 * (index & 1) - 1, (index & 2) - 1, _UPRIGHT)


@logic
def drift(search: Search) -> float:
    """How far the listener has moved since the search began."""
    most = 0.0
    for index in range(search.origin_count):
        origin = search.origins[index]
        side = search.sides[index]
        most = max(most, length_of(side.x - search.left - origin.x, side.y - search.top - origin.y))
    return most


@logic
def distance_to(search: Search, tile: int) -> float:
    """That of its nearest vertex so far."""
    found = search.distances
    return float(min(min(found[tile], found[tile + 1]), min(found[tile + WIDTH], found[tile + WIDTH + 1])))


@logic
def settle(search: Search, tile: int, work: int) -> bool:
    """Goes on with the search until it has passed a tile and those next to it. False if its work comes to `work`."""
    distances = search.distances
    while search.heap_size:
        if distances[search.heap[0]] > distance_to(search, tile) + 3.0:
            break
        if search.work >= work:
            return False
        corner = _pop(search)
        x, y = place_of(search, corner)
        from_x, from_y = place_of(search, search.parents[corner])
        if length_of(x - search.origins[0].x, y - search.origins[0].y) > RANGE:
            continue
        step_x = solid_x(search.masks[corner])
        step_y = solid_y(search.masks[corner])
        into_x = (x - from_x) * step_x
        into_y = (y - from_y) * step_y
        # The shadow lies between a face of the tile and the ray that grazes its corner.
        along_x = into_x >= 0.0 and into_y <= 0.0
        ahead, aside = (into_x, -into_y) if along_x else (into_y, -into_x)
        if aside >= 0.0:
            slope = max(_FLAT, aside / ahead) if ahead > 0.0 else _UPRIGHT
            sign = 1 if along_x else -1
            _sweep(search, corner, float(search.distances[corner]), along_x, sign * step_x, -sign * step_y, slope)
    return True


@logic
def _sweep(search: Search, root: int, start: float, along_x: bool, step_x: int, step_y: int, slope: float) -> None:
    """Follows the rays from `root` in one quadrant, from an axis up to `slope`, one line of the grid at a time.

    Lines are counted along that axis, and a line's vertices across it, both from the vertex at or behind the root.
    """
    masks = search.masks
    distances = search.distances
    wedges = search.wedges
    x, y = place_of(search, root)
    base_x = step_x * floor(step_x * x)
    base_y = step_y * floor(step_y * y)
    room_x = WIDTH - 2 - base_x if step_x > 0 else base_x - 1
    room_y = WIDTH - 2 - base_y if step_y > 0 else base_y - 1
    root_along, root_across = (abs(x - base_x), abs(y - base_y)) if along_x else (abs(y - base_y), abs(x - base_x))
    line_step, vertex_step = (step_x, step_y * WIDTH) if along_x else (step_y * WIDTH, step_x)
    last_line, last_vertex = (room_x, room_y) if along_x else (room_y, room_x)
    last_vertex = min(last_vertex, int(min(search.reach - start, WIDTH)) + 2)
    # The tile that lies before a vertex's line, and on the way to its next vertex.
    tile_bit = (2 if (step_x < 0) == along_x else 1) * (4 if (step_y > 0) == along_x else 1)
    wedges[0].line = 1
    wedges[0].low = 0.0
    wedges[0].high = slope
    count = 1
    work = 0
    while count:
        count -= 1
        line = wedges[count].line
        low = wedges[count].low
        high = wedges[count].high
        far = line - root_along
        near = max(far - 1.0, _TINY)
        origin = base_y * WIDTH + base_x + line * line_step
        tile = int(min(root_across + low * near + _TINY, last_vertex))
        end = -floor(-min(root_across + high * far - _TINY, last_vertex)) if line <= last_line else 0
        while tile < end:
            if masks[origin + tile * vertex_step] & tile_bit:
                tile += 1
                continue
            # The rays that pass a run of open tiles.
            first = tile
            while tile < end and not masks[origin + tile * vertex_step] & tile_bit:
                tile += 1
            run_low = max(low, (first - root_across) / near)
            run_high = min(high, (tile - root_across) / far)
            if run_high - run_low < _TINY / 100:
                continue
            seen_low = root_across + run_low * far
            seen_high = root_across + run_high * far
            first = int(seen_low + _TINY)
            last = -floor(_TINY - seen_high)
            kept_from = -1
            kept_to = -1
            for across in range(first, last + 1):
                vertex = origin + across * vertex_step
                aside = across - root_across
                leg = math.sqrt(far * far + aside * aside)
                lead = distances[vertex] - start - leg
                if lead > _TINY and seen_low - _TINY <= across <= seen_high + _TINY:
                    _reach_vertex(search, vertex, root, start + leg)
                # Rays between two vertices can be the shortest though neither vertex is, by less as they go on.
                if lead * leg > -0.15:
                    kept_from = across if kept_from < 0 else kept_from
                    kept_to = across
                if kept_from >= 0 and (across == last or across > kept_to + 1) and count < MAX_WEDGES:
                    wedges[count].line = line + 1
                    wedges[count].low = max(run_low, (kept_from - 1 - root_across) / far)
                    wedges[count].high = min(run_high, (kept_to + 1 - root_across) / far)
                    count = count + 1
                    kept_from = -1
            work += last - first + 4
    search.work += work


@logic
def _reach_vertex(search: Search, vertex: int, parent: int, distance: float) -> None:
    mask = search.masks[vertex]
    if is_pinch(mask):
        return
    search.distances[vertex] = distance
    search.parents[vertex] = parent
    if is_corner(mask):
        _push(search, vertex, distance)


@logic
def _push(search: Search, corner: int, distance: float) -> None:
    """Puts a corner in the heap, or moves it up."""
    heap = search.heap
    places = search.heap_places
    if not places[corner]:
        search.heap_size += 1
        places[corner] = search.heap_size
    place = places[corner]
    while place > 1 and search.distances[heap[(place >> 1) - 1]] > distance:
        heap[place - 1] = heap[(place >> 1) - 1]
        places[heap[place - 1]] = place
        place >>= 1
    heap[place - 1] = corner
    places[corner] = place


@logic
def _pop(search: Search) -> int:
    heap = search.heap
    places = search.heap_places
    distances = search.distances
    search.heap_size -= 1
    search.work += 16
    size = search.heap_size
    place = 1
    nearest = heap[0]
    last = heap[size]
    while 2 * place <= size:
        child = 2 * place
        child += int(distances[heap[child]] < distances[heap[child - 1]])
        if child > size or distances[heap[child - 1]] >= distances[last]:
            break
        heap[place - 1] = heap[child - 1]
        places[heap[place - 1]] = place
        place = child
    heap[place - 1] = last
    places[last] = place
    places[nearest] = 0
    return int(nearest)
