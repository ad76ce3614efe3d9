"""The compiled resamplers, which make four frames a step."""

from ...dialect import Floats, logic, replaces
from ...dialect.quads import Quad, highs, load, lows, pair_sums, prefetch, skip_bytes, splat, store
from ...rows.engine import Engine
from ...rows.resampling import CUBIC_BITS, SINC_BITS, Sinc
from . import mixing

_DECIMATOR_AHEAD = 384  # Frames. A high pitch crosses cache lines so fast that it pays to ask for them early.
_CUBIC_SHIFT = 32 - CUBIC_BITS
_SINC_SHIFT = 32 - SINC_BITS
_SINC_MASK = (1 << SINC_BITS) - 1


@logic
def _sinc_row(weights: Floats, taps: int, position: int) -> Floats:
    row = (position >> _SINC_SHIFT & _SINC_MASK) * 2 * taps
    return weights[row : row + 2 * taps]


@logic
def _between(position: int) -> Quad:
    return splat((position & ((1 << _SINC_SHIFT) - 1)) / (1 << _SINC_SHIFT))


@logic
def _weights(row: Floats, tap: int, between: Quad) -> Quad:
    return load(row, tap) + load(row, (len(row) >> 1) + tap) * between


@replaces(mixing.resample_sinc)
def resample_sinc(target: Floats, samples: Floats, phase: int, step: int, sinc: Sinc) -> None:
    taps = sinc.taps
    weights = sinc.weights
    for index in range(0, len(target), 4):
        p0 = phase
        p1 = phase + step
        p2 = phase + 2 * step
        p3 = phase + 3 * step
        r0 = _sinc_row(weights, taps, p0)
        r1 = _sinc_row(weights, taps, p1)
        r2 = _sinc_row(weights, taps, p2)
        r3 = _sinc_row(weights, taps, p3)
        b0 = _between(p0)
        b1 = _between(p1)
        b2 = _between(p2)
        b3 = _between(p3)
        t0 = t1 = t2 = t3 = splat(0.0)
        tap = 0
        while tap < taps:
            t0 = t0 + load(samples, (p0 >> 32) + tap) * _weights(r0, tap, b0)
            t1 = t1 + load(samples, (p1 >> 32) + tap) * _weights(r1, tap, b1)
            t2 = t2 + load(samples, (p2 >> 32) + tap) * _weights(r2, tap, b2)
            t3 = t3 + load(samples, (p3 >> 32) + tap) * _weights(r3, tap, b3)
            tap += 4
        store(target, index, pair_sums(pair_sums(t0, t1), pair_sums(t2, t3)))
        phase += 4 * step


@replaces(mixing.decimate)
def decimate(target: Floats, samples: Floats, stride: int, weights: Floats) -> None:
    for index in range(0, len(target), 8):
        for line in range(0, 8 * stride, 16):
            prefetch(samples, index * stride + _DECIMATOR_AHEAD + line)
        t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = splat(0.0)
        tap = 0
        while tap < len(weights):
            weight = load(weights, tap)
            at = index * stride + tap
            t0 = t0 + load(samples, at) * weight
            t1 = t1 + load(samples, at + stride) * weight
            t2 = t2 + load(samples, at + 2 * stride) * weight
            t3 = t3 + load(samples, at + 3 * stride) * weight
            t4 = t4 + load(samples, at + 4 * stride) * weight
            t5 = t5 + load(samples, at + 5 * stride) * weight
            t6 = t6 + load(samples, at + 6 * stride) * weight
            t7 = t7 + load(samples, at + 7 * stride) * weight
            tap += 4
        store(target, index, pair_sums(pair_sums(t0, t1), pair_sums(t2, t3)))
        store(target, index + 4, pair_sums(pair_sums(t4, t5), pair_sums(t6, t7)))


@logic
def _cubic_frame(samples: Floats, cubic: Floats, position: int, frame_mask: int) -> Quad:
    """Neither mask is a constant, so Arm shifts and masks in one instruction. The loop is bound by their count."""
    weights = skip_bytes(cubic, position >> (_CUBIC_SHIFT - 4) & (4 * len(cubic) - 16))
    return load(skip_bytes(samples, position >> 30 & frame_mask), 0) * load(weights, 0)


@logic
def resample_cubic(engine: Engine, target: Floats, samples: Floats, position: int, step: int, ahead: Floats) -> None:
    """The target's length is a multiple of 8. Meanwhile it fetches as much of `ahead` as it reads of the source."""
    cubic = engine.cubic
    mask = -(len(cubic) >> CUBIC_BITS)  # It is -4, which the compiler must not know.
    for index in range(0, len(target), 8):
        for half in range(0, 8, 4):
            prefetch(skip_bytes(ahead, position >> 30 & mask), 0)
            a = _cubic_frame(samples, cubic, position, mask)
            b = _cubic_frame(samples, cubic, position + step, mask)
            position += 2 * step
            c = _cubic_frame(samples, cubic, position, mask)
            d = _cubic_frame(samples, cubic, position + step, mask)
            position += 2 * step
            store(target, index + half, pair_sums(pair_sums(a, b), pair_sums(c, d)))


@logic
def _stereo_frame(samples: Floats, cubic: Floats, position: int) -> Quad:
    at = (position >> 32) << 1
    row = (position >> _CUBIC_SHIFT & ((1 << CUBIC_BITS) - 1)) << 3
    return load(samples, at) * load(cubic, row) + load(samples, at + 4) * load(cubic, row + 4)


@logic
def resample_stereo(engine: Engine, target: Floats, samples: Floats, position: int, step: int, ahead: Floats) -> None:
    """The same for interleaved frames."""
    cubic = engine.stereo_cubic
    for index in range(0, len(target), 8):
        prefetch(ahead, position >> 31)
        for half in range(0, 8, 4):
            first = _stereo_frame(samples, cubic, position)
            second = _stereo_frame(samples, cubic, position + step)
            store(target, index + half, lows(first, second) + highs(first, second))
            position += 2 * step
