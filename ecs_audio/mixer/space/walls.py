"""A level's tiles, as the game gives and edits them."""

import itertools
import numbers
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from ecs_audio.effects import Reverb
from ecs_audio.mixer.space.ceiling import DEFAULT_ABSORPTION, RoomSettings, checked_heights
from ecs_audio.options import MAX_COORDINATE, Coordinate, checked
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.walls import Grid

MAX_SIDE = 4096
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

    __slots__ = ("__weakref__", "_grid", "_origin", "_plane", "_rooms", "_tile", "_tiles")

    def __init_subclass__(cls) -> None:
        WALLS_TYPES.append(cls)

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
        values = _checked_grid(grid)
        rows, columns = values.shape
        self._rooms = RoomSettings(checked_heights(ceiling, (rows, columns)), absorption, wet)
        # An odd number of cache lines, or a column's tiles would all compete for one place in the cache.
        stride = 16 * ((columns + 15) // 16 | 1)
        memory = np.zeros(rows * stride, np.float32)
        self._tiles = memory.reshape(rows, stride)[:, :columns]
        _store(self._tiles, values)
        self._grid = new(Grid, tiles=memory, rows=rows, columns=columns, stride=stride, version=next(_versions))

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
        before = self._tiles[index]
        after = np.empty_like(before)
        _store(after, _checked_values(value))
        if (before != after).any():
            self._grid.version = next(_versions)
            self._tiles[index] = after

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self[:], dtype, copy=copy)

    def __getstate__(self) -> tuple[Any, ...]:
        arguments = self[:], self._tile, self._origin, self._plane, self.ceiling, self.absorption, self.wet
        return arguments, getattr(self, "__dict__", {})

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Walls.__init__(self, *state[0])
        getattr(self, "__dict__", {}).update(state[1])

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"Walls(<{rows} by {columns}>, tile={self._tile:g}, origin={self._origin}, plane={self._plane!r})"


WALLS_TYPES: list[type[Walls]] = [Walls]
"""With its subclasses, which esper keeps apart."""


def grid_of(walls: Walls) -> Grid:
    return walls._grid


def room_settings_of(walls: Walls) -> RoomSettings:
    return walls._rooms


def _checked_grid(grid: Any) -> NDArray[Any]:
    # A nested list is measured first, as numpy would read all of a huge one before it could be refused.
    if isinstance(grid, list | tuple) and grid and isinstance(grid[0], list | tuple | range | bytearray | np.ndarray):
        _require_shape((len(grid), *_first_lengths(grid[0])))
        for index, row in enumerate(grid):
            if not hasattr(row, "__len__") or len(row) != len(grid[0]):
                raise ValueError(f"the grid is ragged: row {index} does not have the {len(grid[0])} tiles of row 0")
    elif isinstance(grid, np.ndarray):
        _require_shape(grid.shape)
    values = _numbers(grid)
    _require_shape(values.shape)
    return _checked_values(values)


def _first_lengths(items: Any) -> tuple[int, ...]:
    """A row's length, and that of its first tile if that is wrongly a list too."""
    if isinstance(items, np.ndarray):
        return tuple(items.shape)
    return (len(items), len(items[0])) if items and isinstance(items[0], list | tuple) else (len(items),)


def _require_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"the grid must be 2D, with at least one row and one column, but its shape is {shape}")
    if max(shape) > MAX_SIDE:
        raise ValueError(f"the grid is too large: {shape[0]} by {shape[1]} tiles, and the limit is {MAX_SIDE} a side")


def _numbers(given: Any) -> NDArray[Any]:
    try:
        values = np.asarray(given)
    except ValueError:
        raise ValueError("the grid is ragged: each tile must be one number") from None
    if values.dtype.kind in "US":
        raise ValueError("the grid's tiles must be numbers, not text")
    if values.dtype.kind not in "biuf":
        for value in values.flat:
            if not isinstance(value, numbers.Real | np.bool_):
                raise ValueError(f"the grid's tiles must be numbers, not {type(value).__name__}")
    return values


def _checked_values(given: Any) -> NDArray[Any]:
    values = _numbers(given)
    is_good = values >= 0
    if not is_good.all():
        index = np.unravel_index(np.argmin(is_good), values.shape)
        where = f" at {[int(each) for each in index]}" if index else ""
        raise ValueError(f"tiles must be 0 (open) or more, where 1 is a wall, not {values[index]!s:.40}{where}")
    return values


def _store(tiles: NDArray[np.float32], values: NDArray[Any]) -> None:
    """A number that is too large for a tile becomes infinite."""
    with np.errstate(over="ignore"):
        tiles[...] = np.minimum(values, 1e300) if values.dtype == object else values
