"""The demo's sounds."""

import numpy as np
from numpy.typing import NDArray

RATE = 48_000
BPM = 120
BAR_SECONDS = 4 * 60 / BPM
Wave = NDArray[np.float64]

_INTRO = (57, 60, 64, 69, 72, 76, 81, 76)
_LOOP = (69, 64, 60, 64, 67, 62, 59, 62, 65, 60, 57, 60, 64, 59, 56, 59)
_BATTLE = (81, 69, 69, 81, 69, 69, 82, 69, 81, 69, 69, 79, 69, 77, 76, 74)


def _times(seconds: float) -> Wave:
    return np.arange(round(seconds * RATE)) / RATE


def _pluck(note: int, seconds: float) -> Wave:
    time = _times(seconds)
    hertz = 440 * 2 ** ((note - 69) / 12)
    wave = sum(np.sin(2 * np.pi * hertz * partial * time) / partial**2 for partial in (1, 2, 3))
    return np.asarray(0.4 * wave * np.minimum(1, time / 0.004) * (1 - time / seconds) ** 2)


def calm() -> Wave:
    """A rising bar, and then two that loop."""
    return np.concatenate([_pluck(note, BAR_SECONDS / 8) for note in _INTRO + _LOOP])


def battle() -> Wave:
    """One bar of quick notes over a bass."""
    tune = np.concatenate([_pluck(note, BAR_SECONDS / 16) for note in _BATTLE])
    return np.asarray(tune + np.tile(_pluck(45, BAR_SECONDS / 4), 4))


def footstep() -> Wave:
    time = _times(0.3)
    gravel = np.convolve(np.random.default_rng(0).normal(size=len(time)), np.hanning(24) / 12, "same")
    thud = np.sin(2 * np.pi * 80 * time)
    return np.asarray((0.5 * gravel + 0.4 * thud) * np.minimum(1, time / 0.002) * np.exp(-time * 28) * (1 - time / 0.3))


def engine() -> Wave:
    """A drone of whole cycles, so that it loops with no click."""
    time = _times(1)
    drone = sum(np.sin(2 * np.pi * 70 * partial * time + partial**2) / partial for partial in range(1, 14))
    return np.asarray(0.2 * drone * (1 + 0.3 * np.sin(2 * np.pi * 14 * time)))
