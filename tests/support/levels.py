"""Tile maps for the tests of rooms, and Eyring's decay worked out from their plans."""

import math

import numpy as np
from scipy import ndimage


def eyring(area, perimeter, height=3.0, absorption=0.15, openings=0.0):
    """For a floor in square metres, and a perimeter in metres, of which `openings` are open from floor to ceiling."""
    surface = 2 * area + perimeter * height
    absorbed = (absorption * (surface - openings * height) + openings * height) / surface
    return 0.161 * area * height / (-surface * math.log(1 - absorbed) + 0.004 * area * height)


def carved(shape, *boxes):
    """Solid rock, with a room for each (x, y, width, height)."""
    grid = np.ones(shape, bool)
    for x, y, width, height in boxes:
        grid[y : y + height, x : x + width] = False
    return grid


def hall_and_corridor():
    """A hall of 20 by 20 at the left. A door at x=21, y=10 leads to a corridor, 2 wide, that runs along y."""
    return carved((42, 26), (1, 1, 20, 20), (21, 10, 1, 1), (22, 1, 2, 40))


def dungeon(seed):
    """Rooms from closets to halls, each joined to the last by a corridor."""
    random = np.random.default_rng(seed)
    grid = np.ones((48, 64), bool)
    width = 1 + seed % 2
    last = None
    for _ in range(40):
        rows, columns = random.integers(2, 15, 2)
        top = random.integers(1, 47 - rows)
        left = random.integers(1, 63 - columns)
        if not grid[top - 1 : top + rows + 1, left - 1 : left + columns + 1].all():
            continue
        grid[top : top + rows, left : left + columns] = False
        y = top + rows // 2
        x = left + columns // 2
        if last:
            grid[min(y, last[0]) : max(y, last[0]) + width, x : x + width] = False
            grid[last[0] : last[0] + width, min(x, last[1]) : max(x, last[1]) + width] = False
        last = y, x
    return grid


def cave(seed):
    grid = np.random.default_rng(seed).random((46, 62)) < 0.47
    for _ in range(4):
        grid = ndimage.convolve(grid.astype(int), np.ones((3, 3), int), mode="constant", cval=1) >= 5
    return np.pad(grid, 1, constant_values=True)


def longest_walk(grid):
    """The centres of the tiles, as (x, y), on a long way through the largest open part of a map."""
    labels, _ = ndimage.label(~grid)
    start = tuple(np.argwhere(labels == np.argmax(np.bincount(labels.ravel())[1:]) + 1)[0])
    came_from = {start: None}
    queue = [start]
    for row, column in queue:
        for tile in (row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1):
            if not grid[tile] and tile not in came_from:
                came_from[tile] = row, column
                queue.append(tile)
    walk = [queue[-1]]
    while came_from[walk[-1]]:
        walk.append(came_from[walk[-1]])
    return np.array(walk)[:, ::-1] + 0.5
