"""The shapes that a level's tiles were drawn from, so that one can be changed without harm to those that it touches."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecs_audio.mixer.space.pieces import Box, Canvas, Piece, Segment, bounds_of

Pieces = tuple[Piece, ...]


class _Door(NamedTuple):
    """A shape that has been given a value."""

    value: float
    bounds: Box
    cuts: frozenset[int]
    """The fixed pieces that it makes a gap in. It leaves alone those that only meet its ends."""


class Drawing:
    """A level's fixed pieces and its doors. It never changes."""

    def __init__(self, grid: Box, fixed: Pieces, bounds: NDArray[np.int64], doors: dict[Pieces, _Door]) -> None:
        self.grid = grid
        self._fixed = fixed
        self._bounds = bounds
        """A row for each fixed piece."""
        self._doors = doors

    @classmethod
    def of(cls, grid: Box, fixed: Iterable[Piece] = ()) -> "Drawing":
        fixed = tuple(fixed)
        return cls(grid, fixed, np.array([piece.bounds for piece in fixed], np.int64).reshape(-1, 4), {})

    def draw_fixed(self, tiles: Canvas) -> None:
        for piece in self._fixed:
            piece.draw(tiles, self.grid, 1.0)

    def area_of(self, door: Pieces) -> Box:
        """The tiles that a change of a door can reach: its own, and those of the jambs beside it."""
        return bounds_of(door).grown().within(self.grid)

    def with_door(self, door: Pieces, value: float) -> "Drawing":
        doors = dict(self._doors)
        earlier = doors.pop(door, None)
        cuts = earlier.cuts if earlier else self._cut_by(door)
        if value or cuts:  # Otherwise it has left no trace, as when a platform has moved on.
            doors[door] = _Door(value, bounds_of(door), cuts)
        return Drawing(self.grid, self._fixed, self._bounds, doors)

    def _cut_by(self, door: Pieces) -> frozenset[int]:
        """The fixed pieces that lie under a door's middle, or wholly under the door."""
        area = self.area_of(door)
        covered = cover_of(door, area)
        middle = np.zeros_like(covered)
        for piece in door:
            middle[piece.middle_in(area)] = True
        cuts = []
        for index in self._fixed_in(area):
            is_drawn = self._render_fixed(index, area, []) > 0
            fixed = self._fixed[index]
            # The middle of a door that goes right through a box may lie only on its hollow.
            is_parted = any(_split(fixed, piece) != [fixed] for piece in door)
            is_under = cover_of([fixed], area) if is_parted else is_drawn
            if (is_under & middle).any() or (is_drawn.any() and covered[is_drawn].all()):
                cuts.append(index)
        return frozenset(cuts)

    def _fixed_in(self, area: Box) -> list[int]:
        left, top, right, bottom = self._bounds.T
        is_in_area = (left < area.right) & (right > area.left) & (top < area.bottom) & (bottom > area.top)
        indices: list[int] = np.flatnonzero(is_in_area).tolist()
        return indices

    def render(self, area: Box) -> Canvas:
        tiles = _blank(area)
        doors = {pieces: door for pieces, door in self._doors.items() if door.bounds.meets(area.grown())}
        for index in self._fixed_in(area):
            gaps = [piece for pieces, door in doors.items() if index in door.cuts for piece in pieces]
            np.maximum(tiles, self._render_fixed(index, area, gaps), out=tiles)
        for pieces, door in doors.items():
            for piece in pieces:
                self._on_grid(piece).draw(tiles, area, door.value)
        return tiles

    def _on_grid(self, piece: Piece) -> Piece:
        """A box that sticks out of the grid, as a door in an outer wall may, keeps both of its faces."""
        return piece.within(self.grid) if isinstance(piece, Box) and piece.meets(self.grid) else piece

    def _render_fixed(self, index: int, area: Box, gaps: list[Piece]) -> Canvas:
        """A box with a gap right through it is drawn as two, so that sound cannot get into its hollow."""
        parts = [self._fixed[index]]
        for gap in gaps:
            parts = [part for whole in parts for part in _split(whole, gap)]
        tiles = _blank(area)
        for part in parts:
            part.draw(tiles, area, 1.0)
        tiles[cover_of(gaps, area)] = 0
        return tiles

    def saved(self) -> tuple[Any, ...]:
        """As plain tuples of numbers, for a pickle."""
        return _plain(self._fixed), [(_plain(pieces), door.value) for pieces, door in self._doors.items()]

    @classmethod
    def restored(cls, grid: Box, saved: tuple[Any, ...]) -> "Drawing":
        fixed, doors = saved
        drawing = cls.of(grid, _pieces(fixed))
        for door, value in doors:
            drawing = drawing.with_door(_pieces(door), value)
        return drawing


def cover_of(pieces: Iterable[Piece], area: Box) -> NDArray[np.bool_]:
    """Which of an area's tiles some piece lies on. A box lies on its hollow too."""
    covered = np.zeros((area.height, area.width), np.bool_)
    for piece in pieces:
        covered[piece.index_in(area)] = True
    return covered


def _split(piece: Piece, gap: Piece) -> list[Piece]:
    return list(piece.split_by(gap)) if isinstance(piece, Box) and isinstance(gap, Box) else [piece]


def _blank(area: Box) -> Canvas:
    return np.zeros((area.height, area.width), np.float32)


def _plain(pieces: Pieces) -> list[tuple[float, ...]]:
    return [tuple(piece) for piece in pieces]


def _pieces(saved: list[Any]) -> Pieces:
    return tuple(Box(*numbers) if len(numbers) == len(Box._fields) else Segment(*numbers) for numbers in saved)
