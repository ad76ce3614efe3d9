"""The settings that turn a level's tiles into rooms."""

import itertools
import numbers
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from ecs_audio.effects import Reverb
from ecs_audio.options import Fraction, checked
from ecs_audio_backends.engine.control.acoustics.rows import Ceiling
from ecs_audio_backends.engine.dialect import new

MAX_HEIGHT = 1000.0
DEFAULT_ABSORPTION = 0.15

Heights = float | NDArray[np.float32] | None
_Absorption = Annotated[float, Meta(ge=0.02, le=1)]
_versions = itertools.count(1)


class RoomSettings:
    """A level's `ceiling`, `absorption` and `wet`, checked, and as the engine reads them. It never changes."""

    def __init__(self, heights: Heights, absorption: Any, wet: Any, earlier: "RoomSettings | None" = None) -> None:
        self.heights = heights
        self.absorption: float = checked("absorption", absorption, _Absorption)
        self.wet: float = checked("wet", wet, Fraction)
        self.row: Ceiling = new(Ceiling, absorption=self.absorption, damping=Reverb.damping, wet=self.wet)
        self.row.heights = np.asarray(0.0 if heights is None else heights, np.float32).ravel()
        if isinstance(heights, np.ndarray):
            self.row.row_step = heights.shape[1]
            self.row.column_step = 1
        self.row.version = next(_versions)
        has_same_heights = earlier is not None and earlier.heights is heights
        self.row.heights_version = earlier.row.heights_version if earlier and has_same_heights else self.row.version

    def changed(self, heights: Heights, absorption: Any, wet: Any) -> "RoomSettings":
        """The settings with these values, which are these same settings if nothing differs."""
        if heights is self.heights or np.array_equal(np.asarray(heights), np.asarray(self.heights)):
            heights = self.heights
        other = RoomSettings(heights, absorption, wet, self)
        is_same = heights is self.heights and (other.absorption, other.wet) == (self.absorption, self.wet)
        return self if is_same else other


def checked_heights(ceiling: Any, shape: tuple[int, int]) -> Heights:
    """One height, or a copy of a grid of them that cannot be written to."""
    if ceiling is None:
        return None
    expected = "ceiling must be a height in metres, or a grid of heights"
    try:
        heights = np.asarray(float(ceiling) if _is_number(ceiling) else ceiling)
    except (ValueError, OverflowError):
        raise ValueError(f"{expected}, with one number for each tile") from None
    if heights.dtype.kind == "b":
        raise ValueError(f"{expected}, not True or False. For a mask of roofed tiles, pass `np.where(mask, 3.0, 0)`")
    if heights.dtype.kind not in "iuf":
        raise ValueError(f"{expected}, not {ceiling!r:.60}")
    if heights.ndim and heights.shape != shape:
        raise ValueError(f"a grid of ceiling heights must have the shape of the tiles, {shape}, not {heights.shape}")
    is_good = (heights >= 0) & (heights <= MAX_HEIGHT)
    if not is_good.all():
        index = np.unravel_index(np.argmin(is_good), heights.shape)
        where = f" at {[int(each) for each in index]}" if index else ""
        raise ValueError(f"ceiling must be from 0 (open sky) to {MAX_HEIGHT:g} metres, not {heights[index]}{where}")
    if not heights.ndim:
        return float(heights)
    grid = np.array(heights, np.float32, order="C")
    grid.flags.writeable = False  # A write to it would not be noticed.
    return grid


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
