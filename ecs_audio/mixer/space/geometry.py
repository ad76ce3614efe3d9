"""The game's axes and units."""

import math
from typing import Literal

from ecs_audio.options import MAX_COORDINATE, MIN_DISTANCE, PlayOptions, Point, require_distances

Axes = Literal["y_up", "z_up", "screen"]

REF_METRES = 1.0
MAX_METRES = 50.0
SCREEN_PAN_METRES = 10.0
SCREEN_SCALE = 32.0
_PARALLEL = 1e-6  # Two directions whose cross product is shorter than this count as parallel.
# Ahead and up. On a screen, ahead is the top edge and up is towards the player.
_AT_REST: dict[str, tuple[Point, Point]] = {
    "y_up": ((0, 0, -1), (0, 1, 0)),
    "z_up": ((0, 1, 0), (0, 0, 1)),
    "screen": ((0, -1, 0), (0, 0, -1)),
}


def unit(vector: tuple[float, ...], least: float = 0.0) -> Point | None:
    """The direction of a vector of two or three numbers, or None if it is no longer than `least`."""
    x, y, z = (*vector, 0.0)[:3]
    length = math.hypot(x, y, z)
    return (x / length, y / length, z / length) if length > least else None


def _cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


class Geometry:
    """Which way is up, and how long a metre is."""

    def __init__(self, axes: Axes, scale: float | None) -> None:
        self.axes = axes
        self.ground = "xz" if axes == "y_up" else "xy"
        self.scale = scale or (SCREEN_SCALE if axes == "screen" else 1.0)
        self.pan_reach = SCREEN_PAN_METRES * self.scale if axes == "screen" else 0.0
        self._near = REF_METRES * self.scale
        self._far = MAX_METRES * self.scale

    def distances(self, options: PlayOptions) -> tuple[float, float]:
        """A voice's `ref_distance` and `max_distance`. Raises ValueError if they are the wrong way round."""
        near = options.ref_distance or self._near
        far = options.max_distance or self._far
        if near >= far:
            require_distances(near, far)
        return near, far

    def missing_distance(self, near: float | None, far: float | None) -> dict[str, float]:
        """If only one distance is set, and it clashes with the usual other: an other in the usual proportion."""
        if near and not far and near >= self._far:
            return {"max_distance": min(MAX_COORDINATE, near * MAX_METRES / REF_METRES)}
        if far and not near and far <= self._near:
            return {"ref_distance": max(MIN_DISTANCE, far * REF_METRES / MAX_METRES)}
        return {}

    def box(self, size: tuple[float, ...]) -> Point:
        """Widths along x, y and z. Two numbers lie along the ground."""
        if len(size) == 3:
            return size[0], size[1], size[2]
        return (size[0], 0.0, size[1]) if self.axes == "y_up" else (size[0], size[1], 0.0)

    def head_axes(self, forward: Point | None, up: Point | None) -> tuple[Point, Point, Point]:
        """A listener's right, up and front."""
        rest_front, rest_up = _AT_REST[self.axes]
        front = forward or rest_front
        right = unit(_cross(front, up or rest_up), _PARALLEL)
        if right is None:  # The game's `up` lies along its `forward`.
            right = unit(_cross(front, rest_up), _PARALLEL)
        if right is None:  # It looks straight up or down, so the ears stay where they are at rest.
            right = _cross(rest_front, rest_up)
        return right, _cross(right, front), front
