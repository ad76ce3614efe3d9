"""A stand-in for a recording device, for a game's tests."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..engine.dialect import Floats
from ..routing import capture_matrix


class ArrayInput:
    """Plays an array in as `clock` runs, and then gives no more frames. It has no thread."""

    name = "array"
    failure = None

    def __init__(self, source: ArrayLike, frequency: int, channels: int, clock: Callable[[], float]) -> None:
        samples = np.asarray(source)
        if samples.dtype.kind != "f" or samples.ndim not in (1, 2) or 0 in samples.shape[1:]:
            raise ValueError(
                "source must be floats from -1 to 1, of shape (frames,) or (frames, channels), "
                f"not {samples.dtype} of shape {samples.shape}"
            )
        if samples.ndim == 1:
            samples = samples[:, None]
        if samples.shape[1] not in (1, channels) and not channels == 1 < samples.shape[1] <= 8:
            raise ValueError(f"source has {samples.shape[1]} channels, and {channels} were asked for")
        if not np.isfinite(samples).all():
            raise ValueError("source holds a NaN or an infinity")
        self._frames = (samples @ capture_matrix(samples.shape[1], channels).T).astype(np.float32)
        self._frequency = frequency
        self._clock = clock
        self._began = clock()
        self._played = 0
        self._written = 0
        self._paused = False

    def written(self) -> int:
        due = min(len(self._frames), round((self._clock() - self._began) * self._frequency))
        if due > self._played:
            if not self._paused:  # Close the gap that the frames of a pause have left.
                self._frames[self._written : self._written + due - self._played] = self._frames[self._played : due]
                self._written += due - self._played
            self._played = due
        return self._written

    def copy(self, first: int, target: Floats) -> bool:
        before_start = max(0, -first)
        target[:before_start] = 0
        target[before_start:] = self._frames[first + before_start : first + len(target)]
        return True

    def set_paused(self, paused: bool) -> None:
        self.written()
        self._paused = paused

    def close(self) -> None:
        self._frames = self._frames[:0].copy()
