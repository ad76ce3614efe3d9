"""The bodies that are compiled in place of the numpy ones in `blocks`."""

from typing import Any

import numpy as np

from ...dialect import Floats, replaces
from ...dialect.quads import from_bits, load, magnitude_bits, splat, store
from ...rows.common import Bus
from . import blocks
from .blocks import clear, plane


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


@replaces(blocks.convolve)
def convolve(target: Floats, samples: Floats, weights: Floats) -> None:
    for index in range(0, len(target), 16):
        a = load(target, index)
        b = load(target, index + 4)
        c = load(target, index + 8)
        d = load(target, index + 12)
        for tap in range(len(weights)):
            weight = splat(weights[tap])
            at = index + tap
            a = a + weight * load(samples, at)
            b = b + weight * load(samples, at + 4)
            c = c + weight * load(samples, at + 8)
            d = d + weight * load(samples, at + 12)
        store(target, index, a)
        store(target, index + 4, b)
        store(target, index + 8, c)
        store(target, index + 12, d)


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
