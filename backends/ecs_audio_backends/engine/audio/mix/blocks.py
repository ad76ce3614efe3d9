"""Arithmetic on blocks of samples. The leaves here have a second body in `tuned_blocks`."""

import numpy as np

from ...dialect import Floats, logic
from ...rows.common import STRIDE, Bus, Ramp
from ...shared.ramps import level, next_corner

SANE = 1e12  # Far above any real mix, and low enough that no effect overflows.
_LEAST_NORMAL = np.finfo(np.float32).smallest_normal
COUNTING = np.arange(STRIDE, dtype=np.float32)


def scale(block: Floats, gain: float, slope: float) -> None:
    block *= gain + slope * COUNTING[: len(block)] if slope else gain


def add(target: Floats, samples: Floats, gain: float, slope: float) -> None:
    """Adds all of `samples`, under a linear gain, to the start of `target`."""
    target[: len(samples)] += samples * (gain + slope * COUNTING[: len(samples)] if slope else gain)


def butterfly(first: Floats, second: Floats) -> None:
    difference = first - second
    first[:] = first + second
    second[:] = difference


def peak(block: Floats) -> float:
    """The largest magnitude; NaN if there is one."""
    magnitudes = np.abs(block)
    return float(magnitudes[magnitudes.argmax()])  # `max` takes four times as long on a short block.


def energy(block: Floats) -> float:
    return float(block.dot(block))


def convolve(target: Floats, samples: Floats, weights: Floats) -> None:
    """`target[i] += samples[i:i + len(weights)] @ weights`, for a target whose length is a multiple of 16."""
    target += np.correlate(samples[: len(target) + len(weights) - 1], weights)


def interleave(target: Floats, bus: Bus, frames: int, matrix: Floats, ceiling: float) -> None:
    planes = bus.samples.reshape(bus.width, -1)[:, :frames]
    routed = planes.T @ matrix.reshape(-1, bus.width).T
    routed[np.abs(routed) < _LEAST_NORMAL] = 0.0
    np.minimum(np.maximum(routed, -ceiling), ceiling, out=target.reshape(frames, -1))


@logic
def plane(bus: Bus, channel: int, frames: int) -> Floats:
    return plane_from(bus, channel, 0, frames)


@logic
def plane_from(bus: Bus, channel: int, first: int, frames: int) -> Floats:
    start = channel * bus.stride + bus.lead + first
    return bus.samples[start : start + frames]


@logic
def scale_by(block: Floats, ramp: Ramp, now: int) -> None:
    done = 0
    while done < len(block):
        count = min(len(block) - done, next_corner(ramp, now + done) - now - done)
        gain = level(ramp, now + done)
        slope = (level(ramp, now + done + count) - gain) / count
        if gain != 1.0 or slope:
            scale(block[done : done + count], gain, slope)
        done += count


@logic
def sane_peak(block: Floats) -> float:
    """The peak, after zeroing any sample that is not finite or is absurdly large."""
    largest = peak(block)
    if largest <= SANE:
        return largest
    largest = 0.0
    for index in range(len(block)):
        if abs(block[index]) <= SANE:
            largest = max(largest, float(abs(block[index])))
        else:
            block[index] = 0.0
    return largest
