"""Binaural decoding filters for a third-order ambisonic bus, derived from the MIT KEMAR data (see CREDIT.md).

The bus has 16 channels in ACN order, SN3D, with x to the front, y to the left and z up. Filter each channel with its
row of `filters`, and sum those with m >= 0 into mid and the rest into side: left is mid + side, right is mid - side.
"""

import math
from importlib import resources

import numpy as np
from numpy.typing import NDArray

__all__ = ["filters"]

STORED_FREQUENCY = 48_000
_TAP_MULTIPLE = 16
# The stored filters start at once, so on any other sample grid they need room to ring before their onset.
_LEAD_SAMPLES = 4
_PASSBAND = 0.9
_STOPBAND_WEIGHT = 0.02


def filters(frequency: int) -> NDArray[np.float32]:
    """Return one FIR per ambisonic channel for a mixer at `frequency` Hz, as (16, taps) with taps a multiple of 16."""
    if not 8_000 <= frequency <= 192_000:
        raise ValueError(f"HRTF needs a mixer frequency from 8000 to 192000 Hz, not {frequency}")
    with resources.files(__name__).joinpath("kemar.npy").open("rb") as file:
        stored: NDArray[np.float32] = np.load(file)
    return stored if frequency == STORED_FREQUENCY else _refit(stored, frequency)


def _refit(stored: NDArray[np.float32], frequency: int) -> NDArray[np.float32]:
    """Fit the same response at another rate: a resampler's long pre-ringing would cost either delay or accuracy."""
    lower_frequency = min(frequency, STORED_FREQUENCY)
    stored_times = _LEAD_SAMPLES / lower_frequency + np.arange(stored.shape[1]) / STORED_FREQUENCY
    taps = _TAP_MULTIPLE * math.ceil((stored_times[-1] * frequency + _LEAD_SAMPLES) / _TAP_MULTIPLE)

    hertz = np.fft.rfftfreq(8 * taps, 1 / frequency)
    wanted = stored @ np.exp(-2j * np.pi * np.outer(stored_times, hertz))
    wanted[:, hertz > STORED_FREQUENCY / 2] = 0
    weights = np.where(hertz <= _PASSBAND * lower_frequency / 2, 1.0, _STOPBAND_WEIGHT**2)

    # Weighted least squares, by the normal equations.
    lags = np.abs(np.subtract.outer(np.arange(taps), np.arange(taps)))
    autocorrelation = np.fft.irfft(weights)[lags]
    correlation = np.fft.irfft(weights * wanted)[:, :taps]
    fitted = np.linalg.solve(autocorrelation, correlation.T)
    return np.ascontiguousarray(fitted.T, dtype=np.float32)
