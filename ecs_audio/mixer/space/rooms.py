"""The memory in which the engine finds a level's rooms."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ecs_audio.mixer.space.walls import Walls, grid_of, room_settings_of
from ecs_audio_backends.engine.control.acoustics.maps import WINDOW_METRES
from ecs_audio_backends.engine.control.acoustics.rooms import paint_decays
from ecs_audio_backends.engine.control.acoustics.rows import Contact, Place, RoomMap, TileRegion
from ecs_audio_backends.engine.control.acoustics.survey import DONE, find_rooms
from ecs_audio_backends.engine.dialect import table
from ecs_audio_backends.library import bind

# Tiles from the centre of a window to its edge.
MIN_REACH = 16
MAX_REACH = 320


@dataclass(frozen=True)
class Room:
    """How the place that a listener is in rings. Between two places, it is a blend of them."""

    decay: float
    """Seconds to fall by 60 dB."""
    size: float
    """Its width in metres, as on `Reverb`."""
    wet: float
    """The level of its reverb."""


def has_ceiling(walls: Walls | None) -> bool:
    return walls is not None and walls.ceiling is not None


def prepare_map(room_map: RoomMap, walls: Walls, metre: float, reach: int | None = None) -> None:
    """Gives a map the memory for a window on these walls. The caller keeps the walls and their settings alive."""
    tile_metres = walls.tile / metre
    if reach is None:
        reach = max(MIN_REACH, math.ceil(min(MAX_REACH, WINDOW_METRES / tile_metres)))
    rows, columns = (min(side, 2 * reach) for side in walls.shape)
    room_map.grid_version = 0
    room_map.stage = DONE
    room_map.grid = grid_of(walls)
    room_map.ceiling = room_settings_of(walls).row
    room_map.tile_metres = tile_metres
    room_map.reach = reach
    if (rows, columns) == (room_map.rows, room_map.columns):
        return
    room_map.rows = 0
    with_border = (rows + 2) * (columns + 2)
    room_map.kinds = np.empty(with_border, np.int16)
    room_map.left_doorways = np.empty(with_border, np.int16)
    room_map.upper_doorways = np.empty(with_border, np.int16)
    room_map.labels = np.empty(with_border, np.int64)
    # These two are for the worst map there could be. Only the pages that are used take up memory.
    room_map.regions = table(TileRegion, rows * columns, stable=False, lazy=True)
    room_map.contacts = table(Contact, 2 * rows * columns, stable=False, lazy=True)
    room_map.columns = columns
    room_map.rows = rows


def decays_near(walls: Walls, metre: float, point: tuple[float, float]) -> NDArray[np.float32]:
    """The decay on each tile, for a picture. It is NaN in walls, under open sky and far from the point."""
    room_map = RoomMap()
    prepare_map(room_map, walls, metre, MAX_REACH)
    x, y = ((place - origin) / walls.tile for place, origin in zip(point, walls.origin, strict=True))
    bind(find_rooms, compiled=True)(room_map, x, y)
    window = np.full((room_map.rows, room_map.columns), np.nan, np.float32)
    bind(paint_decays, compiled=True)(room_map, Place(), window.ravel())
    decays = np.full(walls.shape, np.nan, np.float32)
    decays[room_map.top : room_map.top + room_map.rows, room_map.left : room_map.left + room_map.columns] = window
    return decays
