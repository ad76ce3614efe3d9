"""Make kemar.npy: `python -m ecs_audio_backends.hrtf.derive SOFA_FILE`. Needs h5py and scipy.

The measurements are equalised and fitted bin by bin with magnitude least squares. The taps are then refined directly,
which keeps them short and causal and lets the fit favour the cues around the horizontal circle.
Only the left ear is fitted, because the right ear is its mirror image.
"""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path

import h5py  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special  # type: ignore[import-untyped]

from ecs_audio_backends.hrtf import STORED_FREQUENCY

Floats = NDArray[np.float64]
Spectra = NDArray[np.complex128]

ORDER = 3
TAPS = 128
FFT_SIZE = 512
HERTZ = np.arange(FFT_SIZE // 2 + 1) * STORED_FREQUENCY / FFT_SIZE

BASS_CROSSOVER = (150.0, 400.0)  # below it the data shows the measurement speaker, not the head
PHASE_CROSSOVER = (1400.0, 2000.0)  # above it third order cannot follow the phase
TREBLE_CROSSOVER = (18_000.0, 22_000.0)
LEAD_SAMPLES = 2
ONSET_THRESHOLD = 0.1

CAP_WEIGHT = 0.3
CIRCLE_WEIGHT = 0.3
PHASE_WEIGHT = 4.0
BAND_LEVEL_WEIGHT = 0.02
CIRCLE_LEVEL_WEIGHT = 0.06
FRONT_BEHIND_LEVEL_WEIGHT = 0.04
DIFFUSE_LEVEL_WEIGHT = 1.0
CORRELATION_WEIGHT = 0.006
CORRELATION_SHARPNESS = 30.0
CORRELATION_TOLERANCE = 60e-6  # seconds
ITERATIONS = 600


@dataclass(frozen=True)
class Measurements:
    """Impulse responses (directions, 2, samples), left ear first. Angles are degrees, and azimuth 90 is left."""

    pairs: Floats
    azimuths: Floats
    elevations: Floats
    rate: int


@dataclass(frozen=True)
class Target:
    """The wanted left-ear spectra over the whole sphere, with each direction's share of its area."""

    spectra: Spectra
    azimuths: Floats
    elevations: Floats
    areas: Floats
    measured: NDArray[np.bool_]


def read_sofa(path: str | Path) -> Measurements:
    """Read a SimpleFreeFieldHRIR file whose source positions are spherical."""
    with h5py.File(path, "r") as sofa:
        positions = sofa["SourcePosition"][:]
        return Measurements(sofa["Data.IR"][:], positions[:, 0], positions[:, 1], round(sofa["Data.SamplingRate"][0]))


def harmonics(azimuths: Floats, elevations: Floats, order: int = ORDER) -> Floats:
    """Return the encoding gains (directions, channels), in ACN order and SN3D, for angles in degrees."""
    azimuths = np.radians(azimuths)
    heights = np.sin(np.radians(elevations))
    channels = []
    for n in range(order + 1):
        for m in range(-n, n + 1):
            scale = math.sqrt((2 if m else 1) * math.factorial(n - abs(m)) / math.factorial(n + abs(m)))
            legendre = (-1) ** abs(m) * special.lpmv(abs(m), n, heights)  # without the Condon-Shortley sign
            channels.append(scale * legendre * (np.sin(-m * azimuths) if m < 0 else np.cos(m * azimuths)))
    return np.stack(channels, axis=1)


def rising(crossover: tuple[float, float]) -> Floats:
    return np.asarray(np.sin(np.pi / 2 * np.interp(HERTZ, crossover, (0, 1))) ** 2)


def delayed(seconds: float | Floats) -> Spectra:
    return np.asarray(np.exp(-2j * np.pi * np.multiply.outer(seconds, HERTZ)))


def minimum_phase(magnitude: Floats) -> Spectra:
    cepstrum = np.fft.irfft(np.log(magnitude))
    cepstrum[1 : FFT_SIZE // 2] *= 2
    cepstrum[FFT_SIZE // 2 + 1 :] = 0
    return np.asarray(np.exp(np.fft.rfft(cepstrum)))


def fill_cap(data: Measurements) -> Target:
    """Add rings below the lowest measured one, which fade from it to its average at the pole."""
    spectra = data.pairs[:, 0] @ delayed(np.arange(data.pairs.shape[2]) / data.rate)
    lowest = data.elevations.min()
    rim = data.elevations == lowest
    magnitude = np.abs(spectra[rim])
    phase = np.unwrap(np.angle(spectra[rim]))
    anchor = np.searchsorted(HERTZ, BASS_CROSSOVER[1])
    turns = (phase[:, anchor] - np.angle(spectra[rim, anchor].sum())) / (2 * np.pi)
    phase -= 2 * np.pi * np.round(turns)[:, None]

    rings = [spectra]
    azimuths = [data.azimuths]
    elevations = [data.elevations]
    for elevation in np.arange(lowest - 10, -91, -10):
        kept = math.cos(math.radians(elevation)) / math.cos(math.radians(lowest))
        ring_magnitude = kept * magnitude + (1 - kept) * magnitude.mean(axis=0)
        rings.append(ring_magnitude * np.exp(1j * (kept * phase + (1 - kept) * phase.mean(axis=0))))
        azimuths.append(data.azimuths[rim])
        elevations.append(np.full(rim.sum(), elevation))

    every_elevation = np.concatenate(elevations)
    levels, ring_of, counts = np.unique(every_elevation, return_inverse=True, return_counts=True)
    edges = np.concatenate([[-90], (levels[1:] + levels[:-1]) / 2, [90]])
    areas = (np.diff(np.sin(np.radians(edges))) / 2 / counts)[ring_of]
    return Target(np.concatenate(rings), np.concatenate(azimuths), every_elevation, areas, every_elevation >= lowest)


def equalise(raw: Target) -> Target:
    """Flatten the diffuse field to half power in each ear, drop the flight time and extend the bass to DC."""
    diffuse = np.sqrt(raw.areas @ np.abs(raw.spectra) ** 2)
    diffuse = np.interp(np.clip(HERTZ, BASS_CROSSOVER[0], 20_000), HERTZ, diffuse)
    treble = 1 - 0.9 * rising(TREBLE_CROSSOVER)
    spectra = raw.spectra * minimum_phase(treble / diffuse) * (TREBLE_CROSSOVER[1] > HERTZ)

    envelopes = np.abs(np.fft.irfft(spectra[raw.measured]))[:, :TAPS]
    onset = (envelopes > ONSET_THRESHOLD * envelopes.max()).any(axis=0).argmax()
    spectra *= delayed((LEAD_SAMPLES - onset) / STORED_FREQUENCY)

    # The speaker's roll-off also turns the phase, so up to 1 kHz the part common to all directions becomes a delay.
    average = raw.areas @ spectra
    upper = np.searchsorted(HERTZ, 1000)
    spectra *= -np.sign(average[upper].imag)  # upright polarity: the head's centre lags by under half a cycle here
    average = raw.areas @ spectra
    centre_delay = -np.angle(average[upper]) / (2 * np.pi * HERTZ[upper])
    spectra[:, :upper] *= (delayed(centre_delay) * np.exp(-1j * np.angle(average)))[:upper]

    anchor = np.searchsorted(HERTZ, BASS_CROSSOVER[1])
    extra_delays = -np.angle(spectra[:, anchor] / delayed(centre_delay)[anchor]) / (2 * np.pi * HERTZ[anchor])
    above_bass = rising(BASS_CROSSOVER)
    spectra = above_bass * spectra + (1 - above_bass) * delayed(centre_delay + extra_delays)
    return Target(spectra * math.sqrt(0.5), raw.azimuths, raw.elevations, raw.areas, raw.measured)


def magnitude_least_squares(spectra: Spectra, gains: Floats, weights: Floats) -> Floats:
    """Fit complex values in the low bins; above them, fit magnitudes with the phase carried on from the bin before."""
    solver = np.linalg.solve(gains.T * weights @ gains, gains.T * weights)
    fitted = solver @ spectra
    one_bin_on = np.exp(1j * np.angle(fitted[0, 1]))
    for index in np.flatnonzero(PHASE_CROSSOVER[0] < HERTZ):
        phase = np.angle(gains @ fitted[:, index - 1] * one_bin_on)
        fitted[:, index] = solver @ (np.abs(spectra[:, index]) * np.exp(1j * phase))
    return np.asarray(np.fft.irfft(fitted)[:, :TAPS])


class Misfit:
    """The error of a set of taps, with its gradient. Complex gradients are d/d(real) + i d/d(imaginary)."""

    def __init__(self, target: Target, order: int) -> None:
        self.target = target
        self.gains = harmonics(target.azimuths, target.elevations, order)
        self.magnitudes = np.abs(target.spectra)
        circle = np.flatnonzero(target.elevations == 0)
        self.circle = circle[np.argsort(target.azimuths[circle])]
        self.mirror = np.roll(self.circle[::-1], 1)
        front_and_behind = self.circle[[0, len(circle) // 2]]

        sphere = target.areas * np.where(target.measured, 1, CAP_WEIGHT)
        self.direction_weights = sphere.copy()
        self.direction_weights[circle] += CIRCLE_WEIGHT / len(circle)
        self.level_weights = BAND_LEVEL_WEIGHT * sphere
        self.level_weights[circle] += CIRCLE_LEVEL_WEIGHT / len(circle)
        self.level_weights[front_and_behind] += FRONT_BEHIND_LEVEL_WEIGHT / 2

        per_octave = 1 / np.maximum(HERTZ, 500)
        per_octave /= per_octave.sum()
        self.phase_bins = np.searchsorted(HERTZ, PHASE_CROSSOVER[1])
        self.complex_weights = (PHASE_WEIGHT * per_octave * (1 - rising(PHASE_CROSSOVER)))[: self.phase_bins]
        self.magnitude_weights = per_octave

        # Third-octave bands at every sixth of an octave, so that no one choice of band edges is favoured.
        centres = 1000 * 2 ** (np.arange(-6, 26) / 6)
        in_band = np.abs(np.log2(np.maximum(HERTZ, 1)[:, None] / centres)) <= 1 / 6
        self.bands = in_band / in_band.sum(axis=0)
        self.band_powers = self.magnitudes**2 @ self.bands
        self.diffuse_power = target.areas @ self.magnitudes**2

        lags = np.arange(-96, 97) / 96_000
        self.to_correlation = delayed(-lags).T
        cross = target.spectra[self.mirror] * target.spectra[self.circle].conj()
        wanted_lags = lags[(cross @ self.to_correlation).real.argmax(axis=1)]
        self.right_lags = np.abs(lags - wanted_lags[:, None]) <= CORRELATION_TOLERANCE
        powers = (self.magnitudes**2).sum(axis=1)
        self.correlation_scale = CORRELATION_SHARPNESS / np.sqrt(powers[self.circle] * powers[self.mirror])[:, None]

    def __call__(self, flat_taps: Floats) -> tuple[float, Floats]:
        channels = np.fft.rfft(flat_taps.reshape(-1, TAPS), FFT_SIZE)
        ears = (self.gains @ channels.view(np.float64)).view(np.complex128)
        total, gradient = self.level_error(ears)

        difference = (ears - self.target.spectra)[:, : self.phase_bins]
        weighted = np.outer(self.direction_weights, self.complex_weights) * difference
        total += np.vdot(difference, weighted).real
        gradient[:, : self.phase_bins] += 2 * weighted

        error, by_cross = self.correlation_error(ears[self.mirror] * ears[self.circle].conj())
        total += error
        gradient[self.mirror] += by_cross * ears[self.circle]
        gradient[self.circle] += by_cross.conj() * ears[self.mirror]

        by_channel = (self.gains.T @ gradient.view(np.float64)).view(np.complex128)
        return total, np.fft.fft(by_channel.conj(), FFT_SIZE)[:, :TAPS].real.ravel()

    def level_error(self, ears: Spectra) -> tuple[float, Spectra]:
        """Compare magnitudes by bin, levels by band (where the far ear counts as much as the near) and mean power."""
        powers = ears.real**2 + ears.imag**2 + 1e-12
        magnitudes = np.sqrt(powers)
        difference = magnitudes - self.magnitudes
        weighted = np.outer(self.direction_weights, self.magnitude_weights) * difference
        total = np.vdot(difference, weighted)
        by_power = weighted / magnitudes

        band_powers = powers @ self.bands
        log_ratio = np.log(band_powers / self.band_powers)
        weighted = self.level_weights[:, None] * log_ratio / self.bands.shape[1]
        total += np.vdot(log_ratio, weighted)
        by_power += 2 * weighted / band_powers @ self.bands.T

        excess = self.target.areas @ powers - self.diffuse_power
        weighted = DIFFUSE_LEVEL_WEIGHT * self.magnitude_weights * excess
        total += np.vdot(excess, weighted)
        by_power += 2 * np.outer(self.target.areas, weighted)
        return float(total), 2 * by_power * ears

    def correlation_error(self, cross: Spectra) -> tuple[float, Spectra]:
        """Ask the ears' broadband cross-correlation to peak at the measured lag, which magnitudes alone do not."""
        scores = (cross @ self.to_correlation).real * self.correlation_scale
        right_scores = np.where(self.right_lags, scores, -np.inf)
        weight = CORRELATION_WEIGHT / len(scores)
        total = weight * (special.logsumexp(scores, axis=1) - special.logsumexp(right_scores, axis=1)).sum()
        by_score = weight * (special.softmax(scores, axis=1) - special.softmax(right_scores, axis=1))
        return float(total), by_score * self.correlation_scale @ self.to_correlation.conj().T


def derive(data: Measurements, order: int = ORDER) -> NDArray[np.float32]:
    """Return the decoding filters (channels, TAPS) at STORED_FREQUENCY."""
    target = equalise(fill_cap(data))
    misfit = Misfit(target, order)
    start = magnitude_least_squares(target.spectra, misfit.gains, misfit.direction_weights)
    options = {"maxiter": ITERATIONS, "ftol": 0, "gtol": 0}
    result = optimize.minimize(misfit, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(result.x.reshape(-1, TAPS), dtype=np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description="Derive the ambisonic HRTF filters from the MIT KEMAR measurements.")
    parser.add_argument("sofa_file", type=Path, help="on Debian, /usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("kemar.npy"))
    arguments = parser.parse_args()
    np.save(arguments.output, derive(read_sofa(arguments.sofa_file)))


if __name__ == "__main__":
    main()
