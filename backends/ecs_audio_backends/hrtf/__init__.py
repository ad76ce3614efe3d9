"""Binaural decoding filters for a third-order ambisonic bus, derived from the MIT KEMAR data (see CREDIT.md).

The bus has 16 channels in ACN order, SN3D, with x to the front, y to the left and z up. Filter each channel with its
row of `filters`, and sum those with m >= 0 into mid and the rest into side: left is mid + side, right is mid - side.
"""

import math
from importlib import resources

import numpy as np
from numpy.typing import NDArray

__all__ = ["filters", "loudness_weights"]

STORED_FREQUENCY = 48_000
_TAP_MULTIPLE = 16
# The stored filters start at once, so on any other sample grid they need room to ring before their onset.
_LEAD_SAMPLES = 4
_PASSBAND = 0.9
_STOPBAND_WEIGHT = 0.02
# The spectrum that loudness is judged by. It lies between white and pink noise, so it suits both hiss and rumble.
_FLAT_BELOW_HZ = 100.0
_TILT = 0.6
_SPECTRUM_SIZE = 4096


def filters(frequency: int) -> NDArray[np.float32]:
    """Return one FIR per ambisonic channel for a mixer at `frequency` Hz, as (16, taps) with taps a multiple of 16."""
    if not 8_000 <= frequency <= 192_000:
        raise ValueError(f"HRTF needs a mixer frequency from 8000 to 192000 Hz, not {frequency}")
    with resources.files(__name__).joinpath("kemar.npy").open("rb") as file:
        stored: NDArray[np.float32] = np.load(file)
    return stored if frequency == STORED_FREQUENCY else _refit(stored, frequency)


def loudness_weights(responses: NDArray[np.float32], frequency: int) -> NDArray[np.float32]:
    """Return an upper triangular matrix W. For a voice's 16 gains g, the power at the ears goes as |W g| squared."""
    hertz = np.fft.rfftfreq(_SPECTRUM_SIZE, 1 / frequency)
    spectra = np.fft.rfft(responses.astype(np.float64), _SPECTRUM_SIZE)
    products = (spectra * (1 + hertz / _FLAT_BELOW_HZ) ** -_TILT @ spectra.conj().T).real
    # What mid and side have in common adds in one ear and cancels in the other.
    is_side = np.array([m < 0 for order in range(4) for m in range(-order, order + 1)])
    products[is_side[:, None] != is_side] = 0
    return np.ascontiguousarray(np.linalg.cholesky(products).T, dtype=np.float32)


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
