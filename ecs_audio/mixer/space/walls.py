"""A level's tiles, as the game gives and edits them."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Self

from ecs_audio.effects import Reverb
from ecs_audio.mixer.space.ceiling import DEFAULT_ABSORPTION, RoomSettings, checked_heights
from ecs_audio.mixer.space.drawing import Drawing, Pieces, cover_of
from ecs_audio.mixer.space.pieces import Box, bounds_of, joined, pieces_of
from ecs_audio.mixer.space.shapes import read_shape, read_shapes
from ecs_audio.mixer.space.tiles import MAX_SIDE, checked_grid, checked_value, checked_values, store
from ecs_audio.options import MAX_COORDINATE, Coordinate, checked
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.walls import Grid

log = logging.getLogger("ecs_audio")

_MOST_SHAPES_REMEMBERED = 4096
Plane = Literal["xy", "xz"]
_TileSize = Annotated[float, Meta(ge=1e-6, le=MAX_COORDINATE)]
_Origin = tuple[Coordinate, Coordinate]
_OptionalPlane = Plane | None
_versions = itertools.count(1)


class Walls:
    """The tiles that sound goes through and round: a component, or `mixer.walls` in a game with no world.

    `grid[row, column]` is 0 where it is open and 1 where it is solid, and a value between lets some sound through.
    A tile of 2 counts as two of 1, and one of `math.inf` lets nothing through. The grid is copied: edit it with
    `walls[row, column] = value`, which takes slices too.

    `tile` is a tile's width in game units, and `origin` the low corner of tile [0, 0]. Columns run along x, and rows
    along the other axis of `plane`, which is the ground if unset. With a `ceiling`, each room rings by its own size
    and shape.
    """

    __slots__ = (
        "__weakref__",
        "_drawing",
        "_grid",
        "_has_warned",
        "_origin",
        "_plane",
        "_rooms",
        "_shape_values",
        "_tile",
        "_tiles",
    )

    def __init__(
        self,
        grid: ArrayLike,
        tile: float = 32,
        origin: Sequence[float] = (0, 0),
        plane: Plane | None = None,
        ceiling: ArrayLike | None = None,
        absorption: float = DEFAULT_ABSORPTION,
        wet: float = Reverb.wet,
    ) -> None:
        self._tile: float = checked("tile", tile, _TileSize)
        self._origin: tuple[float, float] = checked("origin", origin, _Origin)
        self._plane: Plane | None = checked("plane", plane, _OptionalPlane)
        values = checked_grid(grid)
        rows, columns = values.shape
        self._rooms = RoomSettings(checked_heights(ceiling, (rows, columns)), absorption, wet)
        # An odd number of cache lines, or a column's tiles would all compete for one place in the cache.
        stride = 16 * ((columns + 15) // 16 | 1)
        memory = np.zeros(rows * stride, np.float32)
        self._tiles = memory.reshape(rows, stride)[:, :columns]
        store(self._tiles, values)
        self._grid = new(Grid, tiles=memory, rows=rows, columns=columns, stride=stride, version=next(_versions))
        self._drawing = Drawing.of(Box(0, 0, columns, rows))
        self._shape_values: dict[Pieces, float] = {}
        """What `set_shape` has written since the last direct edit, so that it is quick to ask again."""
        self._has_warned = False

    @classmethod
    def from_shapes(cls, shapes: Iterable[Any], tile: float = 8, *, bounds: Any = None, **keywords: Any) -> Self:
        """The walls of a level that is no grid. Crossing any one shape counts as about one wall.

        A shape is a rectangle, as `(x, y, width, height)` or as an object with those attributes, or else a line through
        two or more points. They are drawn on a grid of `tile`, which is large enough for them and for `bounds`, a
        rectangle in which `set_shape` may add others. The other keywords are those of `Walls`.
        """
        tile = checked("tile", tile, _TileSize)
        has_origin = "origin" in keywords
        anchor = checked("origin", keywords.pop("origin", (0, 0)), _Origin)
        pieces = [piece for shape in read_shapes(shapes) for piece in pieces_of(shape, anchor, tile)]
        held = [*pieces, *(() if bounds is None else pieces_of(read_shape("bounds", bounds), anchor, tile))]
        if has_origin or not held:
            held.append(Box(0, 0, 1, 1))
        area = bounds_of(held)
        if max(area.width, area.height) > MAX_SIDE:
            raise ValueError(
                f"the shapes span {area.width} by {area.height} tiles of {tile:g}, and the limit is {MAX_SIDE} a side: "
                "pass a larger `tile`"
            )
        origin = anchor[0] + area.left * tile, anchor[1] + area.top * tile
        walls = cls(np.zeros((area.height, area.width), np.bool_), tile=tile, origin=origin, **keywords)
        moved = [piece.moved(-area.left, -area.top) for piece in pieces]
        walls._drawing = Drawing.of(walls._drawing.grid, joined(moved))
        walls._drawing.draw_fixed(walls._tiles)
        return walls

    def set_shape(self, shape: Any, value: float) -> None:
        """Makes crossing a shape count as `value` walls: 0 opens it as a door, and 1 shuts it.

        It may be one of those that the walls were made from, a new one, or a stretch of a longer wall. The walls that
        meet its ends stay as they are. Asking again changes nothing, and costs little.
        """
        door = pieces_of(read_shape("shape", shape), self._origin, self._tile)
        value = checked_value(value)
        if not door or self._shape_values.get(door) == value:
            return
        self._warn_if_off_grid(shape, door, value)
        drawing = self._drawing.with_door(door, value)
        area = drawing.area_of(door)
        tiles = drawing.render(area)
        # Any other tile in the area may have been edited directly.
        is_redrawn = cover_of(door, area) | (tiles != self._drawing.render(area))
        index = area.index_in(drawing.grid)
        self._write(index, np.where(is_redrawn, tiles, self._tiles[index]))
        self._drawing = drawing
        if len(self._shape_values) >= _MOST_SHAPES_REMEMBERED:
            self._shape_values.clear()
        self._shape_values[door] = value

    def _warn_if_off_grid(self, shape: Any, door: Pieces, value: float) -> None:
        bounds = bounds_of(door)
        if value and not self._has_warned and bounds.within(self._drawing.grid.grown()) != bounds:
            self._has_warned = True
            log.warning(
                "The shape %.60r goes beyond the grid of its Walls, where it stops no sound. "
                "To make room for it, pass `bounds` to Walls.from_shapes.",
                shape,
            )

    @property
    def tile(self) -> float:
        """A tile's width, in game units."""
        return self._tile

    @property
    def origin(self) -> tuple[float, float]:
        """The low corner of tile [0, 0]."""
        return self._origin

    @property
    def plane(self) -> Plane | None:
        """The axes of columns and rows; None for the ground."""
        return self._plane

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self._grid.rows, self._grid.columns

    @property
    def ceiling(self) -> Any:
        """A height in metres, or a grid of heights with 0 for open sky. None: rooms have no reverb."""
        return self._rooms.heights

    @ceiling.setter
    def ceiling(self, ceiling: ArrayLike | None) -> None:
        self._rooms = self._rooms.changed(checked_heights(ceiling, self.shape), self.absorption, self.wet)

    @property
    def absorption(self) -> float:
        """The share of a sound's energy that a wall, floor or ceiling takes, from 0.02 to 1."""
        return self._rooms.absorption

    @absorption.setter
    def absorption(self, absorption: float) -> None:
        self._rooms = self._rooms.changed(self.ceiling, absorption, self.wet)

    @property
    def wet(self) -> float:
        """The level of each room's reverb, as on `Reverb`."""
        return self._rooms.wet

    @wet.setter
    def wet(self, wet: float) -> None:
        self._rooms = self._rooms.changed(self.ceiling, self.absorption, wet)

    def __getitem__(self, index: Any) -> Any:
        found = self._tiles[index]
        if not isinstance(found, np.ndarray):
            return float(found)
        found.flags.writeable = False  # A write to it would not be noticed.
        return found

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        tiles = np.empty_like(self._tiles[index])
        store(tiles, checked_values(value))
        if self._write(index, tiles):
            self._shape_values.clear()

    def _write(self, index: Any, tiles: NDArray[np.float32]) -> bool:
        """Returns whether that changed anything. If it did not, no new search is started."""
        if (tiles == self._tiles[index]).all():
            return False
        self._grid.version = next(_versions)
        self._tiles[index] = tiles
        return True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self[:], dtype, copy=copy)

    def __getstate__(self) -> tuple[Any, ...]:
        arguments = self[:], self._tile, self._origin, self._plane, self.ceiling, self.absorption, self.wet
        return arguments, getattr(self, "__dict__", {}), self._drawing.saved()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Walls.__init__(self, *state[0])
        getattr(self, "__dict__", {}).update(state[1])
        if len(state) > 2:  # The first release had no shapes.
            self._drawing = Drawing.restored(self._drawing.grid, state[2])

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"Walls(<{rows} by {columns}>, tile={self._tile:g}, origin={self._origin}, plane={self._plane!r})"


def grid_of(walls: Walls) -> Grid:
    return walls._grid


def room_settings_of(walls: Walls) -> RoomSettings:
    return walls._rooms
