"""Four samples at a time. The build turns these into portable LLVM vectors, with `+`, `-` and `*` between them."""

import numpy as np

from . import Floats, Gains, logic

Quad = Floats
Quads = tuple[Quad, Quad, Quad, Quad]
Spans = tuple[Floats, Floats, Floats, Floats]


def load(samples: Floats | Gains, index: int) -> Quad:
    return np.asarray(samples, np.float32)[np.arange(index, index + 4)]


def skip_bytes(samples: Floats, offset: int) -> Floats:
    """What follows an offset in bytes, which is a multiple of 4. Unlike an index, it needs no scaling."""
    return samples[offset // 4 :]


def store(target: Floats, index: int, quad: Quad) -> None:
    target[np.arange(index, index + 4)] = quad


@logic
def load_four(samples: Floats, index: int) -> Quads:
    """Sixteen samples in a row."""
    return load(samples, index), load(samples, index + 4), load(samples, index + 8), load(samples, index + 12)


@logic
def store_four(target: Floats, index: int, quads: Quads) -> None:
    store(target, index, quads[0])
    store(target, index + 4, quads[1])
    store(target, index + 8, quads[2])
    store(target, index + 12, quads[3])


def splat(value: float) -> Quad:
    return np.full(4, value, np.float32)


def evens(first: Quad, second: Quad) -> Quad:
    return np.concatenate((first, second))[0::2]


def odds(first: Quad, second: Quad) -> Quad:
    return np.concatenate((first, second))[1::2]


def lows(first: Quad, second: Quad) -> Quad:
    return np.concatenate((first[:2], second[:2]))


def highs(first: Quad, second: Quad) -> Quad:
    return np.concatenate((first[2:], second[2:]))


def zip_lows(first: Quad, second: Quad) -> Quad:
    return np.stack((first[:2], second[:2]), axis=1).ravel()


def shifted(first: Quad, second: Quad) -> Quad:
    """The last of `first`, and then three of `second`."""
    return np.concatenate((first[3:], second[:3]))


def pair_sums(first: Quad, second: Quad) -> Quad:
    return evens(first, second) + odds(first, second)


@logic
def quad_of(a: float, b: float, c: float, d: float) -> Quad:
    return evens(lows(splat(a), splat(b)), lows(splat(c), splat(d)))


def fractions(position: int, step: int, bits: int) -> Quad:
    """The fractional parts of four positions, a step apart, whose lowest `bits` (under 32) lie after the point."""
    return np.array([(position + step * index) % (1 << bits) / (1 << bits) for index in range(4)], np.float32)


def magnitude_bits(samples: Floats, index: int) -> int:
    """A sample without its sign, as an integer. These sort as magnitudes do, with NaN above them all."""
    return int(samples.view(np.int32)[index]) & 0x7FFFFFFF


def from_bits(bits: int) -> float:
    return float(np.int32(bits).view(np.float32))


def prefetch(samples: Floats, index: int) -> None:
    """Asks early for a cache line that will be read once. The index may lie outside the array."""


def prefetch_far(samples: Floats, index: int) -> None:
    """Asks early for a cache line, but only as far as the outermost cache."""
