"""The compiled resamplers."""

from ...dialect import Floats, inline, logic, replaces
from ...dialect.quads import (
    Quad,
    Quads,
    Spans,
    fractions,
    highs,
    load,
    lows,
    pair_sums,
    prefetch,
    skip_bytes,
    splat,
    store,
    store_four,
    zip_lows,
)
from ...rows.engine import Engine
from ...rows.resampling import CUBIC_BITS, LONG_SINC_TAPS, SHORT_SINC_TAPS, SINC_BITS, Sinc
from . import resampling
from .tuned_blocks import correlate

_DECIMATOR_AHEAD = 384  # Frames. A high pitch crosses cache lines so fast that it pays to ask for them early.
_CUBIC_SHIFT = 32 - CUBIC_BITS
_SINC_SHIFT = 32 - SINC_BITS
_SINC_MASK = (1 << SINC_BITS) - 1


@logic
def _totals(sums: Quads) -> Quad:
    """The sum of each of four quads."""
    return pair_sums(pair_sums(sums[0], sums[1]), pair_sums(sums[2], sums[3]))


@logic
def _sinc_row(weights: Floats, taps: int, position: int) -> Floats:
    at = (position >> _SINC_SHIFT & _SINC_MASK) * (2 * taps)
    return weights[at : at + 2 * taps]


@logic
def _weights(row: Floats, tap: int, between: float) -> Quad:
    return load(row, 2 * tap) + load(row, 2 * tap + 4) * splat(between)


@logic
def _from_position(samples: Floats, position: int) -> Floats:
    return samples[position >> 32 : len(samples)]


@logic
def _add_taps(sums: Quads, reads: Spans, rows: Spans, between: Quad, tap: int) -> Quads:
    return (
        sums[0] + load(reads[0], tap) * _weights(rows[0], tap, between[0]),
        sums[1] + load(reads[1], tap) * _weights(rows[1], tap, between[1]),
        sums[2] + load(reads[2], tap) * _weights(rows[2], tap, between[2]),
        sums[3] + load(reads[3], tap) * _weights(rows[3], tap, between[3]),
    )


@inline
def _four_dots(reads: Spans, rows: Spans, between: Quad, taps: int) -> Quad:
    zero = splat(-0.0)  # Adding to this changes nothing, not even a sign, so the compiler leaves it out.
    sums = zero, zero, zero, zero
    tap = 0
    while tap < taps:
        sums = _add_taps(sums, reads, rows, between, tap)
        tap += 4
    return _totals(sums)


@inline
def _resample_one(target: Floats, samples: Floats, position: int, step: int, weights: Floats, taps: int) -> None:
    for index in range(0, len(target), 4):
        second = position + step
        third = second + step
        fourth = third + step
        reads = (
            _from_position(samples, position),
            _from_position(samples, second),
            _from_position(samples, third),
            _from_position(samples, fourth),
        )
        rows = (
            _sinc_row(weights, taps, position),
            _sinc_row(weights, taps, second),
            _sinc_row(weights, taps, third),
            _sinc_row(weights, taps, fourth),
        )
        store(target, index, _four_dots(reads, rows, fractions(position, step, _SINC_SHIFT), taps))
        position = fourth + step


@replaces(resampling.resample_sinc)
def resample_sinc(target: Floats, samples: Floats, phase: int, step: int, sinc: Sinc) -> None:
    """The two lengths that voices use get a copy of the loop each, which the compiler unrolls."""
    if sinc.taps == SHORT_SINC_TAPS:
        _resample_one(target, samples, phase, step, sinc.weights, SHORT_SINC_TAPS)
    elif sinc.taps == LONG_SINC_TAPS:
        _resample_one(target, samples, phase, step, sinc.weights, LONG_SINC_TAPS)
    else:
        _resample_one(target, samples, phase, step, sinc.weights, sinc.taps)


@inline
def _resample_two(target: Floats, left: Floats, right: Floats, position: int, step: int, sinc: Sinc, taps: int) -> None:
    """Two frames a step. Each weight appears twice, and the compiler works it out once."""
    weights = sinc.weights
    for index in range(0, len(target), 4):
        second = position + step
        reads = (
            _from_position(left, position),
            _from_position(right, position),
            _from_position(left, second),
            _from_position(right, second),
        )
        first_row = _sinc_row(weights, taps, position)
        second_row = _sinc_row(weights, taps, second)
        between = fractions(position, step, _SINC_SHIFT)
        rows = first_row, first_row, second_row, second_row
        store(target, index, _four_dots(reads, rows, zip_lows(between, between), taps))
        position = second + step


@replaces(resampling.resample_sinc_pair)
def resample_sinc_pair(target: Floats, left: Floats, right: Floats, phase: int, step: int, sinc: Sinc) -> None:
    if sinc.taps == SHORT_SINC_TAPS:
        _resample_two(target, left, right, phase, step, sinc, SHORT_SINC_TAPS)
    else:
        _resample_two(target, left, right, phase, step, sinc, LONG_SINC_TAPS)


@replaces(resampling.prefilter)
def prefilter(target: Floats, samples: Floats, weights: Floats, ahead: Floats) -> None:
    zero = splat(0.0)
    for start in range(0, len(target), 16):
        index = min(start, len(target) - 16)  # The last block overlaps the one before.
        prefetch(ahead, index)
        store_four(target, index, correlate((zero, zero, zero, zero), samples, index, weights))


@inline
def _add_strided(sums: Quads, samples: Floats, at: int, stride: int, weights: Quad) -> Quads:
    return (
        sums[0] + load(samples, at) * weights,
        sums[1] + load(samples, at + stride) * weights,
        sums[2] + load(samples, at + 2 * stride) * weights,
        sums[3] + load(samples, at + 3 * stride) * weights,
    )


@replaces(resampling.decimate)
def decimate(target: Floats, samples: Floats, stride: int, weights: Floats) -> None:
    zero = splat(0.0)
    for start in range(0, len(target), 8):
        index = min(start, len(target) - 8)  # The last block overlaps the one before.
        first = samples[index * stride : len(samples)]
        second = samples[(index + 4) * stride : len(samples)]
        for line in range(0, 8 * stride, 16):
            prefetch(first, _DECIMATOR_AHEAD + line)
        low = zero, zero, zero, zero
        high = low
        tap = 0
        while tap + 8 <= len(weights):
            low = _add_strided(low, first, tap, stride, load(weights, tap))
            high = _add_strided(high, second, tap, stride, load(weights, tap))
            low = _add_strided(low, first, tap + 4, stride, load(weights, tap + 4))
            high = _add_strided(high, second, tap + 4, stride, load(weights, tap + 4))
            tap += 8
        if tap < len(weights):
            low = _add_strided(low, first, tap, stride, load(weights, tap))
            high = _add_strided(high, second, tap, stride, load(weights, tap))
        store(target, index, _totals(low))
        store(target, index + 4, _totals(high))


@logic
def _cubic_frame(samples: Floats, cubic: Floats, position: int, frame_mask: int) -> Quad:
    """Neither mask is a constant, so Arm shifts and masks in one instruction. The loop is bound by their count."""
    weights = skip_bytes(cubic, position >> (_CUBIC_SHIFT - 4) & (4 * len(cubic) - 16))
    return load(skip_bytes(samples, position >> 30 & frame_mask), 0) * load(weights, 0)


@inline
def cubic_quad(samples: Floats, cubic: Floats, position: int, step: int) -> tuple[Quad, int]:
    """Four frames, and the position after them."""
    mask = -(len(cubic) >> CUBIC_BITS)  # It is -4, which the compiler must not know.
    a = _cubic_frame(samples, cubic, position, mask)
    b = _cubic_frame(samples, cubic, position + step, mask)
    position += 2 * step
    c = _cubic_frame(samples, cubic, position, mask)
    d = _cubic_frame(samples, cubic, position + step, mask)
    return _totals((a, b, c, d)), position + 2 * step


@logic
def resample_cubic(engine: Engine, target: Floats, samples: Floats, position: int, step: int, ahead: Floats) -> None:
    """The target's length is a multiple of 8. Meanwhile it fetches as much of `ahead` as it reads of `samples`."""
    cubic = engine.cubic
    for index in range(0, len(target), 8):
        prefetch(ahead, position >> 32)
        for half in range(0, 8, 4):
            quad, position = cubic_quad(samples, cubic, position, step)
            store(target, index + half, quad)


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
