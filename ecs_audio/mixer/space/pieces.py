"""Shapes as tiles. Each shape becomes *pieces*: one box, or some straight segments. Places here are in tiles."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecs_audio.mixer.space.shapes import Line, PlanePoint, Rectangle, Shape

Canvas = NDArray[np.float32]
"""The tiles of an area."""
OUTLINE = 0.5
"""A line through a rectangle crosses its outline twice."""
_NUDGE = 1e-6  # So that two edges that differ only by rounding fall on the same tile.


class Box(NamedTuple):
    """The tiles from `left` and `top`, up to but not including `right` and `bottom`."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def bounds(self) -> "Box":
        return self

    def transposed(self) -> "Box":
        return Box(self.top, self.left, self.bottom, self.right)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self) -> "Box":
        """By a tile on each side."""
        return Box(self.left - 1, self.top - 1, self.right + 1, self.bottom + 1)

    def within(self, area: "Box") -> "Box":
        """The part that is in an area. It may have no tiles."""
        left = min(max(self.left, area.left), area.right)
        top = min(max(self.top, area.top), area.bottom)
        return Box(left, top, max(left, min(self.right, area.right)), max(top, min(self.bottom, area.bottom)))

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def index_in(self, area: "Box") -> tuple[slice, slice]:
        """Where it lies on an area's canvas."""
        part = self.within(area).moved(-area.left, -area.top)
        return slice(part.top, part.bottom), slice(part.left, part.right)

    def middle_in(self, area: "Box") -> tuple[slice, slice]:
        """The same for its middle, which leaves out each end of its length."""
        if self.width >= self.height:
            end = _end_of(self.width)
            return self._replace(left=self.left + end, right=self.right - end).index_in(area)
        end = _end_of(self.height)
        return self._replace(top=self.top + end, bottom=self.bottom - end).index_in(area)

    def draw(self, canvas: Canvas, area: "Box", value: float) -> None:
        """Draws its outline. If it is one tile thick, that tile stands for both of its faces."""
        left, top, right, bottom = self
        if min(self.width, self.height) == 1:
            _raise(canvas, self.index_in(area), value)
            return
        for face in (
            Box(left, top, right, top + 1),
            Box(left, bottom - 1, right, bottom),
            Box(left, top, left + 1, bottom),
            Box(right - 1, top, right, bottom),
        ):
            _raise(canvas, face.index_in(area), OUTLINE * value)

    def split_by(self, gap: "Box") -> list["Box"]:
        """The parts on each side of a gap that goes right through it. Otherwise it stays whole."""
        if not self.meets(gap):
            return [self]
        if gap.top <= self.top and gap.bottom >= self.bottom:
            parts = [self._replace(right=gap.left), self._replace(left=gap.right)]
        elif gap.left <= self.left and gap.right >= self.right:
            parts = [self._replace(bottom=gap.top), self._replace(top=gap.bottom)]
        else:
            return [self]
        return [part for part in parts if part.width > 0 and part.height > 0]


class Segment(NamedTuple):
    """A straight line, one tile thick. Tiles that touch at a corner are a wall, so it has no more than those."""

    start_x: float
    start_y: float
    end_x: float
    end_y: float
    weight: float = 1.0

    @property
    def bounds(self) -> Box:
        left, right = sorted(map(math.floor, (self.start_x, self.end_x)))
        top, bottom = sorted(map(math.floor, (self.start_y, self.end_y)))
        return Box(left, top, right + 1, bottom + 1)

    def moved(self, x: int, y: int) -> "Segment":
        return Segment(self.start_x + x, self.start_y + y, self.end_x + x, self.end_y + y, self.weight)

    def index_in(self, area: Box) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows and the columns of its tiles on an area's canvas, in order along it."""
        if abs(self.end_x - self.start_x) >= abs(self.end_y - self.start_y):
            return self._index_along_x(area)
        columns, rows = Segment(self.start_y, self.start_x, self.end_y, self.end_x)._index_along_x(area.transposed())
        return rows, columns

    def _index_along_x(self, area: Box) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """It has the tile that it is on at the middle of each column, and those that its ends are on."""
        (start_x, start_y), (end_x, end_y) = sorted([(self.start_x, self.start_y), (self.end_x, self.end_y)])
        span = self.bounds.within(area)
        xs = np.concatenate([[start_x], np.arange(span.left, span.right) + 0.5, [end_x]])
        columns = np.floor(xs).astype(np.intp) - area.left
        rows = np.floor(np.interp(xs, (start_x, end_x), (start_y, end_y)) + _NUDGE / 2).astype(np.intp) - area.top
        is_kept = (rows >= 0) & (rows < area.height) & (columns >= 0) & (columns < area.width)
        is_kept[1:] &= (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
        return rows[is_kept], columns[is_kept]

    def middle_in(self, area: Box) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        rows, columns = self.index_in(area)
        end = _end_of(len(rows))
        return rows[end : len(rows) - end], columns[end : len(rows) - end]

    def draw(self, canvas: Canvas, area: Box, value: float) -> None:
        _raise(canvas, self.index_in(area), self.weight * value)


Piece = Box | Segment


def _end_of(length: int) -> int:
    """How many tiles of a piece count as each of its ends: a quarter, if that leaves a middle."""
    return math.ceil(length / 4) if length > 2 else 0


def _raise(canvas: Canvas, index: tuple[slice, slice] | tuple[NDArray[np.intp], ...], value: float) -> None:
    """Where pieces overlap, the thickest counts."""
    canvas[index] = np.maximum(canvas[index], value)


def pieces_of(shape: Shape, origin: PlanePoint, tile: float) -> tuple[Piece, ...]:
    """A rectangle with no size, such as a point on a Tiled map, has none."""

    def in_tiles(point: PlanePoint) -> PlanePoint:
        return (point[0] - origin[0]) / tile + _NUDGE, (point[1] - origin[1]) / tile + _NUDGE

    if isinstance(shape, Line):
        return _segments(map(in_tiles, shape.points), 1.0)
    if not (shape.width or shape.height):
        return ()
    if shape.rotation % 90:
        points, weight = _turned_rectangle(shape, tile)
        return _segments(map(in_tiles, points), weight)
    one = in_tiles(shape.point_at(0, 0))
    other = in_tiles(shape.point_at(1, 1))
    left, right = _snapped(one[0], other[0])
    top, bottom = _snapped(one[1], other[1])
    return (Box(left, top, right, bottom),)


def _segments(points: Iterable[PlanePoint], weight: float) -> tuple[Segment, ...]:
    return tuple(Segment(*start, *end, weight) for start, end in itertools.pairwise(points))


def _turned_rectangle(shape: Rectangle, tile: float) -> tuple[list[PlanePoint], float]:
    """Its outline and that line's weight. If its faces could fall on the same tiles, its centre line instead."""
    if min(abs(shape.width), abs(shape.height)) >= 1.5 * tile:
        return [shape.point_at(*corner) for corner in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))], OUTLINE
    if abs(shape.width) >= abs(shape.height):
        return [shape.point_at(0, 0.5), shape.point_at(1, 0.5)], 1.0
    return [shape.point_at(0.5, 0), shape.point_at(0.5, 1)], 1.0


def _snapped(one: float, other: float) -> tuple[int, int]:
    """Two edges go to the nearest lines of the grid, so rectangles that touch still do. At least a tile is left."""
    low, high = sorted(math.floor(edge + 0.5) for edge in (one, other))
    middle = math.floor((one + other) / 2)
    return (low, high) if high > low else (middle, middle + 1)


def bounds_of(pieces: Iterable[Piece]) -> Box:
    lefts, tops, rights, bottoms = zip(*(piece.bounds for piece in pieces), strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def joined(pieces: list[Piece]) -> list[Piece]:
    """Makes one box of each row or column of blocks. Otherwise a line along a seam would cross many walls.

    A block that is in both a row and a column joins the longer.
    """
    boxes = {piece for piece in pieces if isinstance(piece, Box)}
    rows = _rows_of(boxes)
    columns = _rows_of(box.transposed() for box in boxes)
    level = {box for box in boxes if rows[box].width >= columns[box.transposed()].width}
    upright = _rows_of(box.transposed() for box in boxes - level)
    runs = {*_rows_of(level).values(), *(column.transposed() for column in upright.values())}
    return [*sorted(runs), *(piece for piece in pieces if isinstance(piece, Segment))]


def _rows_of(boxes: Iterable[Box]) -> dict[Box, Box]:
    """For each box, the row that it makes with those of the same top and bottom that touch or overlap it."""
    runs: dict[tuple[int, int], list[list[Box]]] = defaultdict(list)
    ends: dict[tuple[int, int], int] = {}
    for box in sorted(boxes):
        span = box.top, box.bottom
        if span not in ends or box.left > ends[span]:
            runs[span].append([])
        runs[span][-1].append(box)
        ends[span] = max(box.right, ends.get(span, box.right))
    rows: dict[Box, Box] = {}
    for run in itertools.chain.from_iterable(runs.values()):
        rows.update(dict.fromkeys(run, bounds_of(run)))
    return rows
