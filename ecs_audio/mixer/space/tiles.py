"""Checking the tiles that a game gives."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SIDE = 4096
_LARGEST_TILE = float(np.finfo(np.float32).max)


def checked_grid(grid: Any) -> NDArray[Any]:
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
    return checked_values(values)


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


def checked_values(given: Any) -> NDArray[Any]:
    values = _numbers(given)
    is_good = values >= 0
    if not is_good.all():
        index = np.unravel_index(np.argmin(is_good), values.shape)
        where = f" at {[int(each) for each in index]}" if index else ""
        raise ValueError(f"tiles must be 0 (open) or more, where 1 is a wall, not {values[index]!s:.40}{where}")
    return values


def checked_value(value: Any) -> float:
    is_number = isinstance(value, numbers.Real | np.bool_)
    if not (is_number and value >= 0):
        raise ValueError(f"value must be 0 (open) or more, where 1 is a wall, not {value!r:.40}")
    return float(value) if value < _LARGEST_TILE else math.inf


def store(tiles: NDArray[np.float32], values: NDArray[Any]) -> None:
    """A number that is too large for a tile becomes infinite."""
    with np.errstate(over="ignore"):
        tiles[...] = np.where(values < _LARGEST_TILE, values, math.inf) if values.dtype == object else values
