"""Binaural cues of a pair of ear impulse responses, and the raw KEMAR pairs to compare them with.

A pair is an array (2, samples), left ear first. Azimuths are degrees anticlockwise from the front, so 90 is left.
Level and time differences are positive for a source on the left.
"""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import signal

Floats = NDArray[np.float64]

KEMAR_SOFA = Path("/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")
KEMAR_RATE = 44_100
ILD_CENTRES = 1000 * 2 ** (np.arange(10) / 3)  # 1 to 8 kHz
SPECTRUM_CENTRES = 1000 * 2 ** (np.arange(-6, 13) / 3)  # 250 Hz to 16 kHz

_HALF_BAND = 2 ** (1 / 6)
_LONGEST_ITD = 0.001
_LAG_OVERSAMPLING = 8


def kemar_circle(path: Path = KEMAR_SOFA) -> dict[int, Floats]:
    """Return the measured pairs at ear height, at KEMAR_RATE, for azimuths 0, 5, ... 355."""
    from ecs_audio_backends.hrtf.derive import read_sofa  # only this function needs h5py and scipy

    measured = read_sofa(path)
    if measured.rate != KEMAR_RATE:
        raise ValueError(f"{path} is sampled at {measured.rate} Hz, not {KEMAR_RATE}")
    level = measured.elevations == 0
    return {round(azimuth): pair for azimuth, pair in zip(measured.azimuths[level], measured.pairs[level], strict=True)}


def band_ild(pair: ArrayLike, rate: int, low: float = 1000, high: float = 8000) -> float:
    """Return left minus right in dB, over one band."""
    left, right = _band_levels(pair, rate, np.array([low]), np.array([high]))[:, 0]
    return float(left - right)


def third_octave_ild(pair: ArrayLike, rate: int, centres: Floats = ILD_CENTRES) -> Floats:
    """Return left minus right in dB, for each band."""
    levels = _band_levels(pair, rate, centres / _HALF_BAND, centres * _HALF_BAND)
    return np.asarray(levels[0] - levels[1])


def third_octave_spectrum(pair: ArrayLike, rate: int, centres: Floats = SPECTRUM_CENTRES) -> Floats:
    """Return the power gain of both ears together in dB, for each band. An equal-power pan gives 0."""
    levels = _band_levels(pair, rate, centres / _HALF_BAND, centres * _HALF_BAND)
    return np.asarray(10 * np.log10((10 ** (levels / 10)).sum(axis=0)))


def itd(pair: ArrayLike, rate: int, low_pass: float | None = 1500) -> float:
    """Return the seconds by which the right ear lags, at the cross-correlation's peak. `None` measures broadband."""
    hertz, (left, right) = _spectra(pair, rate)
    cross_spectrum = right * left.conj()
    if low_pass is not None:
        cross_spectrum /= 1 + (hertz / low_pass) ** 16  # an eighth-order Butterworth on each ear
    lag_rate = rate * _LAG_OVERSAMPLING
    correlation = np.fft.irfft(cross_spectrum, 2 * (len(hertz) - 1) * _LAG_OVERSAMPLING)
    reach = round(_LONGEST_ITD * lag_rate)
    lags = np.arange(-reach, reach + 1)
    return float(lags[correlation[lags].argmax()] / lag_rate)


def _spectra(pair: ArrayLike, rate: int) -> tuple[Floats, NDArray[np.complex128]]:
    ears = np.asarray(pair, dtype=np.float64)
    if ears.ndim != 2 or len(ears) != 2:
        raise ValueError(f"a pair has shape (2, samples), not {ears.shape}")
    size = 1 << max(2 * ears.shape[1], rate // 8).bit_length()
    return np.asarray(np.fft.rfftfreq(size, 1 / rate), dtype=np.float64), np.fft.rfft(ears, size)


def _band_levels(pair: ArrayLike, rate: int, lows: Floats, highs: Floats) -> Floats:
    if lows.max() >= rate / 2:
        raise ValueError(f"a band from {lows.max():.0f} Hz lies beyond what a rate of {rate} Hz holds")
    hertz, spectra = _spectra(pair, rate)
    in_band = (hertz[:, None] >= lows) & (hertz[:, None] < highs)
    return np.asarray(10 * np.log10(np.abs(spectra) ** 2 @ in_band / in_band.sum(axis=0)))


def loudness(samples):
    """In LU, with the K-weighting of ITU-R BS.1770, for frames at 48 kHz."""
    shelf = [1.53512485958697, -2.69169618940638, 1.19839281085285, 1, -1.69065929318241, 0.73248077421585]
    high_pass = [1, -2, 1, 1, -1.99004745483398, 0.99007225036621]
    return float(10 * np.log10(np.square(signal.sosfilt([shelf, high_pass], samples, axis=0)).mean(axis=0).sum()))


def treble(samples):
    """The level above 4 kHz, in dB."""
    return float(10 * np.log10(np.square(np.abs(np.fft.rfft(samples, axis=0)[len(samples) // 12 :])).sum()))
