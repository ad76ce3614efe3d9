"""Many voices in one call."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ecs_audio.mixer.base.guard import Guard, guarded
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.voice import checked_handle
from ecs_audio.options import MAX_COORDINATE, MAX_GAIN, checked
from ecs_audio.suggestions import FixedAttributes


class Bulk(FixedAttributes):
    """`mixer.bulk`: setters that take arrays. Stale handles are skipped, and one bad value changes nothing."""

    def __init__(self, pool: Pool, guard: Guard) -> None:
        self._pool = pool
        self._guard = guard

    @guarded
    def set_positions(self, handles: ArrayLike, xyz: ArrayLike) -> None:
        """`set_position` for each handle, from an array of shape `(len(handles), 3)`."""
        self._set(self._pool.set_positions, "xyz", handles, xyz, (3,), -MAX_COORDINATE, MAX_COORDINATE)

    @guarded
    def set_gains(self, handles: ArrayLike, gains: ArrayLike) -> None:
        """`set_gain` for each handle, from an array of the same length."""
        self._set(self._pool.set_gains, "gains", handles, gains, (), 0.0, MAX_GAIN)

    def _set(
        self,
        setter: Callable[..., bool],
        name: str,
        handles: ArrayLike,
        values: ArrayLike,
        each: tuple[int, ...],
        low: float,
        high: float,
    ) -> None:
        voices = _as_handles(handles)
        numbers = _as_numbers(name, values)
        if not voices.size and not numbers.size:
            return
        if voices.ndim != 1 or numbers.shape != voices.shape + each:
            raise ValueError(f"{name} must have the shape {(voices.size, *each)}, not {numbers.shape}")
        if not setter(voices.data, numbers.reshape(-1).data):
            bad = np.argwhere(~((numbers >= low) & (numbers <= high)))[0]
            raise ValueError(f"{name}{bad.tolist()} cannot be {numbers[tuple(bad)]}: the range is {low:g} to {high:g}")


def _as_numbers(name: str, values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        for value in array.flat:
            checked(name, value, float)
    return np.ascontiguousarray(array, np.float64)


def _as_handles(handles: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(handles)
    if array.dtype.kind not in "iu":
        for handle in array.flat:
            checked_handle(handle)
    return np.ascontiguousarray(array, np.int64)
