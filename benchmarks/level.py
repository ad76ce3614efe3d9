"""What walls and rooms add to a frame of 1,000 looping Sounds and a walking listener, beside one with no walls."""

import itertools
import math
import time

import esper
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

import ecs_audio
from benchmarks.measure import RATE, Row, print_rows, race
from ecs_audio import Listener, OfflineBackend, Sound, Walls

SOUNDS = 1000
AREA = 256
TILE = 32
RANGE = 64
CEILING = 3.0
FRAMES = 360
DOOR_EVERY = 90
ROUNDS = 5
TILES_A_SECOND = 4
WALK_RADIUS = 20


def rooms(side: int) -> np.ndarray:
    """Of 15 by 15, with a door in each wall."""
    wall = np.arange(side) % 16 == 0
    door = np.arange(side) % 16 == 8
    return (wall[:, None] | wall) & ~(door[:, None] | door)


def maze(side: int) -> np.ndarray:
    """Corridors one tile wide: each cell opens to the one above it or to the one on its left."""
    grid = np.ones((side, side), bool)
    up = np.random.default_rng(0).random((side // 2, side // 2)) < 0.5
    grid[1::2, 1::2] = False
    grid[::2, 1::2] = ~up
    grid[1::2, ::2] = up
    return grid


def pillars(side: int) -> np.ndarray:
    return np.random.default_rng(0).random((side, side), np.float32) < 0.05


def dense_pillars(side: int) -> np.ndarray:
    return np.random.default_rng(0).random((side, side), np.float32) < 0.2


def finer(grid: np.ndarray, split: int) -> np.ndarray:
    return grid.repeat(split, 0).repeat(split, 1)


def frame_times(grid: np.ndarray, walled: bool, split: int = 1, ceiling: float | None = None) -> np.ndarray:
    """Of the game's thread. The listener walks in a circle, through whatever is there, and a tile near it changes.

    Each tile of the grid is given as `split` by `split` smaller ones.
    """
    esper.switch_world("level")
    mixer = ecs_audio.install(backend=OfflineBackend(), axes="screen")
    rng = np.random.default_rng(1)
    centre = len(grid) // 2
    walls = Walls(finer(grid, split), TILE / split, ceiling=ceiling)
    mixer.load_samples("hum", rng.uniform(-0.1, 0.1, RATE), RATE)
    if walled:
        esper.create_entity(walls)
    ears = Listener()
    esper.create_entity(ears)
    for x, y in (centre + rng.uniform(-AREA / 2, AREA / 2, (SOUNDS, 2))) * TILE:
        esper.create_entity(Sound("hum", loop=True, x=x, y=y))
    times = []
    for frame in range(-10, FRAMES):
        angle = frame * TILES_A_SECOND / 60 / WALK_RADIUS
        x = centre + WALK_RADIUS * math.cos(angle)
        y = centre + WALK_RADIUS * math.sin(angle)
        began = time.thread_time()
        ears.x = x * TILE
        ears.y = y * TILE
        if walled and frame % DOOR_EVERY == DOOR_EVERY // 2:
            door = np.s_[split * int(y) : split * int(y + 1), split * int(x - 3) : split * int(x - 2)]
            walls[door] = 1 - walls[door]
        esper.process(1 / 60)
        mixer.update(1 / 60)
        times.append(time.thread_time() - began)
        output = mixer.backend.render(RATE // 60)
    assert output.any()
    mixer.destroy()
    esper.switch_world("default")
    esper.delete_world("level")
    return np.array(times[10:])


def dijkstra_time(grid: np.ndarray, reach: int) -> float:
    """In eight directions, over the open tiles within range."""
    centre = len(grid) // 2
    window = np.s_[centre - reach : centre + reach + 1]
    distances = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
    is_open = ~grid[window, window] & (distances <= reach)
    nodes = np.cumsum(is_open).reshape(is_open.shape) - 1
    ends = []
    weights = []
    padded = np.pad(np.where(is_open, nodes, -1), 1, constant_values=-1)
    for down, right in set(np.ndindex(3, 3)) - {(1, 1)}:
        others = padded[down : down + len(nodes), right : right + len(nodes)]
        ends.append(np.stack([nodes, others])[:, is_open & (others >= 0)])
        weights.append(np.full(ends[-1].shape[1], math.hypot(down - 1, right - 1)))
    graph = csr_array((np.concatenate(weights), np.hstack(ends).astype(np.int32)), shape=(is_open.sum(),) * 2)
    # The edge of the range cuts a maze into pieces. With a start in each, every tile is visited once.
    nearest_first = np.argsort(distances[is_open])
    starts = nearest_first[np.unique(connected_components(graph)[1][nearest_first], return_index=True)[1]]
    return race(lambda: dijkstra(graph, indices=starts, min_only=True))[0]


def map_rows(name: str, grid: np.ndarray, split: int = 1) -> list[Row]:
    # Each round does the same work, so the best of each frame leaves out only the machine's noise.
    kinds = [(False, split), (True, split), (True, split, CEILING)]
    rounds = [[frame_times(grid, *kind) for kind in kinds] for _ in range(ROUNDS)]
    plain, walled, roofed = 1e6 * np.min(rounds, axis=0)
    search = 1e6 * dijkstra_time(finer(grid, split), RANGE * split)
    return [
        Row(f"mean frame: {name}", walled.mean(), plain.mean(), "µs", "no walls", 1 / 2),
        Row(f"most added: {name}", (walled - plain).max(), search, "µs", "scipy", 1),
        Row(f"mean frame with a ceiling: {name}", roofed.mean(), plain.mean(), "µs", "no walls", 1 / 3),
        Row(f"most added with a ceiling: {name}", (roofed - plain).max(), search, "µs", "scipy", 1),
    ]


def shape_rows(count: int) -> list[Row]:
    """For rectangles that lie anywhere on a level of 1,000 by 1,000 tiles."""
    shapes = np.random.default_rng(0).uniform((0, 0, 8, 8), (8000, 8000, 200, 200), (count, 4)).tolist()
    walls = Walls.from_shapes(shapes)
    values = itertools.cycle((0, 1))
    (making,) = race(lambda: Walls.from_shapes(shapes), rounds=2)
    changing, repeating = race(
        lambda: walls.set_shape(shapes[0], next(values)), lambda: walls.set_shape(shapes[1], 1), repeat=20
    )
    return [
        Row(f"from_shapes: {count:,} rectangles", 1e3 * making, None, "ms"),
        Row(f"set_shape among {count:,}: a change", 1e6 * changing, None, "µs"),
        Row(f"set_shape among {count:,}: a repeat", 1e6 * repeating, None, "µs"),
    ]


def rows() -> list[Row]:
    found = []
    for side in AREA, 4096:
        for make in rooms, maze, pillars, dense_pillars:
            found += map_rows(f"{make.__name__.replace('_', ' ')}, {side:,} a side", make(side))
    for make, side in (rooms, 4 * AREA), (pillars, 4 * AREA), (rooms, 4096):
        found += map_rows(f"{make.__name__}, tiles of 8 px, {side:,} a side", make(side // 4), split=4)
    return found + shape_rows(1000) + shape_rows(10_000)


if __name__ == "__main__":
    print_rows(rows())
