"""Exact routes by brute force, sharing nothing with the product: a visibility graph over every corner."""

import numpy as np
from scipy.sparse.csgraph import dijkstra


def lengths_inside(starts, ends, lows, highs):
    """For each segment and each box, the length of the one inside the other."""
    starts, steps = starts[:, None], (ends - starts)[:, None]
    steps = np.where(steps == 0, 1e-300, steps)
    with np.errstate(over="ignore"):
        one, other = (lows - starts) / steps, (highs - starts) / steps
    enter, leave = np.minimum(one, other).max(2).clip(0, 1), np.maximum(one, other).min(2).clip(0, 1)
    return (leave - enter).clip(0) * np.hypot(*steps.T).T


def thickness(grid, start, end):
    lows = np.argwhere(grid > 0)[:, ::-1].astype(float)
    return float(lengths_inside(np.array([start], float), np.array([end], float), lows, lows + 1)[0] @ grid[grid > 0])


class Graph:
    """Tiles are grown by a hair, which closes the gap between two that touch, and corners stand just clear of them."""

    def __init__(self, grid):
        solid = np.pad(np.asarray(grid) >= 0.5, 1)
        tiles = np.argwhere(solid)[:, ::-1] - 1.0
        self.lows, self.highs = tiles - 1e-7, tiles + 1 + 1e-7
        corners = []
        for y, x in np.ndindex(solid.shape[0] - 1, solid.shape[1] - 1):
            if solid[y : y + 2, x : x + 2].sum() == 1:
                ((below, right),) = np.argwhere(solid[y : y + 2, x : x + 2])
                corners.append((x + 1e-6 * (1 - 2 * right), y + 1e-6 * (1 - 2 * below)))
        self.corners = np.array(corners).reshape(-1, 2)
        self.edges = np.array([self.legs(corner, self.corners) for corner in self.corners])

    def legs(self, start, ends):
        """The distance to each end, or infinity if a wall is in the way."""
        starts = np.broadcast_to(np.asarray(start, float), ends.shape)
        clear = ~lengths_inside(starts, ends, self.lows, self.highs).any(1)
        return np.where(clear, np.hypot(*(ends - starts).T), np.inf)

    def is_open(self, points):
        """Whether a route only grazes the walls."""
        points = np.asarray(points, float)
        return not lengths_inside(points[:-1], points[1:], self.lows + 1e-4, self.highs - 1e-4).any()

    def routes(self, listener, source):
        """The shortest route for each first leg, shortest first, as (length, points from the listener)."""
        nodes = np.vstack([self.corners, source])
        edges = np.full((len(nodes),) * 2, np.inf)
        edges[:-1, :-1], edges[-1] = self.edges, self.legs(source, nodes)
        rest, following = dijkstra(edges, indices=len(nodes) - 1, return_predecessors=True)
        totals = self.legs(listener, nodes) + rest
        for node in np.argsort(totals)[: np.isfinite(totals).sum()]:
            total, points = totals[node], [listener]
            while node >= 0:
                points.append(nodes[node])
                node = following[node]
            yield total, np.array(points, float)


def bend(points):
    """In half turns."""
    legs = np.diff(points, axis=0) @ (1, 1j)
    return float(np.abs(np.angle(legs[1:] / legs[:-1])).sum() / np.pi)


def random_map(rng, side):
    """Pillars of some density, or long walls with gaps."""
    if rng.random() < 0.6:
        return (rng.random((side, side)) < rng.choice([0.04, 0.12, 0.25, 0.35])).astype(float)
    grid = np.zeros((side, side))
    for _ in range(side // 2):
        line, first = rng.integers(side, size=2)
        (grid if rng.random() < 0.5 else grid.T)[line, first : first + rng.integers(2, side // 2)] = 1
    return grid


def open_place(rng, grid, margin=0.02):
    tiles = np.argwhere(grid < 0.5)
    return tiles[rng.integers(len(tiles))][::-1] + rng.uniform(margin, 1 - margin, 2)
