"""Measures of a reverb. A response is its impulse response, of shape (frames, channels), with no direct sound."""

import numpy as np
from scipy import signal

RATE = 48_000


def octave(response, hertz, rate=RATE):
    edges = [hertz / 2**0.5, min(hertz * 2**0.5, 0.48 * rate)]
    return signal.sosfilt(signal.butter(3, edges, "band", fs=rate, output="sos"), response, axis=0)


def power(response):
    return np.square(response, dtype=float).sum(axis=1)


def decay(response, hertz=1000, rate=RATE):
    """Seconds to fall by 60 dB in one octave: Schroeder's integral, fitted from -5 to -35 dB."""
    left = np.cumsum(power(octave(response, hertz, rate))[::-1])[::-1]
    level = 10 * np.log10(left / left[0] + 1e-30)
    frames = np.flatnonzero((level <= -5) & (level >= -35))
    return -60 / np.polyfit(frames / rate, level[frames], 1)[0]


def level(response, hertz=1000):
    """Decibels in one octave, against a unit impulse."""
    impulse = np.eye(RATE // 10, 1)
    return 10 * np.log10(power(octave(response, hertz)).sum() / power(octave(impulse, hertz)).sum() + 1e-30)


def first_reflection(response):
    """Seconds until it is first within 20 dB of its peak."""
    powers = power(response)
    return np.flatnonzero(powers > powers.max() / 100)[0] / RATE


def half_energy(response):
    """Seconds until half of its energy has come."""
    total = np.cumsum(power(response))
    return np.searchsorted(total, total[-1] / 2) / RATE


def early_likeness(one, other):
    """The correlation of the first 80 ms of two responses."""
    frames = round(0.08 * RATE)
    return abs(np.corrcoef(one[:frames].ravel(), other[:frames].ravel())[0, 1])


def ringing(response, seconds):
    """The spread in dB of the tail's spectrum about its third-octave mean, given its decay. Noise gives 5.6."""
    tail = response[round(0.15 * RATE) : round((0.15 + seconds / 2) * RATE), 0]
    tail = tail * 10 ** (3 * np.arange(len(tail)) / RATE / seconds) * signal.windows.tukey(len(tail), 0.2)
    hertz = np.fft.rfftfreq(len(tail), 1 / RATE)
    powers = np.abs(np.fft.rfft(tail)) ** 2
    bins = np.flatnonzero((hertz > 200) & (hertz < 4000))
    low = (bins / 1.122).astype(int)
    high = (bins * 1.122).astype(int) + 1
    sums = np.concatenate([[0], np.cumsum(powers)])
    return np.std(10 * np.log10(powers[bins] * (high - low) / (sums[high] - sums[low])))


def wobble(samples, hertz):
    """How far a steady sine's level (dB) and pitch (cents) stray, as standard deviations over windows of 20 ms."""
    window = signal.windows.blackmanharris(RATE // 25)
    shifted = samples * np.exp(-2j * np.pi * hertz * np.arange(len(samples)) / RATE)
    envelope = signal.fftconvolve(shifted, window, "valid")[:: RATE // 50]
    offsets = np.angle(envelope[1:] / envelope[:-1]) * 50 / (2 * np.pi)
    return np.std(20 * np.log10(np.abs(envelope))), np.std(1200 * np.log2(1 + offsets / hertz))
