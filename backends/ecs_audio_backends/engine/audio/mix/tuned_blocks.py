"""The bodies that are compiled in place of the numpy ones in `blocks`."""

from typing import Any

import numpy as np

from ...dialect import Floats, clear, inline, logic, replaces
from ...dialect.quads import Quad, Quads, from_bits, load, load_four, magnitude_bits, splat, store, store_four
from ...rows.common import Bus
from . import blocks
from .blocks import plane


@replaces(blocks.scale)
def scale(block: Floats, gain: float, slope: float) -> None:
    start = np.float32(gain)
    rise = np.float32(slope)
    for index in range(len(block)):
        block[index] *= start + rise * np.float32(np.int32(index)) if slope else start


@replaces(blocks.add)
def add(target: Floats, samples: Floats, gain: float, slope: float) -> None:
    start = np.float32(gain)
    rise = np.float32(slope)
    for index in range(len(samples)):
        target[index] += samples[index] * (start + rise * np.float32(np.int32(index)) if slope else start)


@replaces(blocks.butterfly)
def butterfly(first: Floats, second: Floats) -> None:
    for index in range(0, len(first), 4):
        one = load(first, index)
        other = load(second, index)
        store(first, index, one + other)
        store(second, index, one - other)


@replaces(blocks.peak)
def peak(block: Floats) -> float:
    largest: Any = np.int32(0)
    for index in range(len(block)):
        bits = magnitude_bits(block, index)
        largest = bits if bits > largest else largest
    return from_bits(largest)


@replaces(blocks.energy)
def energy(block: Floats) -> float:
    sums = splat(0.0)
    whole = len(block) & -4
    for index in range(0, whole, 4):
        sums = sums + load(block, index) * load(block, index)
    total = float(sums[0] + sums[1] + sums[2] + sums[3])
    while whole < len(block):
        total += block[whole] * block[whole]
        whole += 1
    return total


@logic
def _add_tap(sums: Quads, samples: Floats, at: int, weight: float) -> Quads:
    a, b, c, d = load_four(samples, at)
    gain = splat(weight)
    return sums[0] + a * gain, sums[1] + b * gain, sums[2] + c * gain, sums[3] + d * gain


@inline
def _add_four_taps(sums: Quads, samples: Floats, at: int, weights: Quad) -> Quads:
    sums = _add_tap(sums, samples, at, weights[0])
    sums = _add_tap(sums, samples, at + 1, weights[1])
    sums = _add_tap(sums, samples, at + 2, weights[2])
    return _add_tap(sums, samples, at + 3, weights[3])


@inline
def correlate(sums: Quads, samples: Floats, index: int, weights: Floats) -> Quads:
    """Adds to sixteen outputs of a filter. Taps that are four apart share their loads, so it takes eight at a time."""
    tap = 0
    while tap + 8 <= len(weights):
        sums = _add_four_taps(sums, samples, index + tap, load(weights, tap))
        sums = _add_four_taps(sums, samples, index + tap + 4, load(weights, tap + 4))
        tap += 8
    if tap + 4 <= len(weights):
        sums = _add_four_taps(sums, samples, index + tap, load(weights, tap))
        tap += 4
    while tap < len(weights):
        sums = _add_tap(sums, samples, index + tap, weights[tap])
        tap += 1
    return sums


@replaces(blocks.convolve)
def convolve(target: Floats, samples: Floats, weights: Floats) -> None:
    for index in range(0, len(target), 16):
        store_four(target, index, correlate(load_four(target, index), samples, index, weights))


@replaces(blocks.interleave)
def interleave(target: Floats, bus: Bus, frames: int, matrix: Floats, ceiling: float) -> None:
    width = bus.width
    top = np.float32(ceiling)
    channels = len(matrix) // width
    if channels == 2 and width == 2:
        left = plane(bus, 0, frames)
        right = plane(bus, 1, frames)
        a = matrix[0]
        b = matrix[1]
        c = matrix[2]
        d = matrix[3]
        for index in range(frames):
            target[2 * index] = a * left[index] + b * right[index]
            target[2 * index + 1] = c * left[index] + d * right[index]
    else:
        clear(target)
        for cell in range(len(matrix)):
            if matrix[cell]:
                samples = plane(bus, cell % width, frames)
                weight = matrix[cell]
                channel = cell // width
                for index in range(frames):
                    target[index * channels + channel] += weight * samples[index]
    for index in range(len(target)):
        sample = top if target[index] > top else target[index]
        target[index] = -top if sample < -top else sample
