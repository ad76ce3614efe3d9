"""The compiled one-pole low-pass. A prefix scan makes four frames at once, so only one in four waits for the last."""

from ...dialect import Floats, logic, replaces
from ...dialect.quads import Quad, evens, highs, load, lows, odds, quad_of, shifted, splat, store, zip_lows
from . import runs


@logic
def _decays(coefficients: Quad) -> tuple[Quad, Quad, Quad]:
    """What is left at each frame of the output one frame before, two frames before, and before the quad."""
    ones = splat(1.0)
    single = ones - coefficients
    double = single * shifted(ones, single)
    return single, double, double * lows(ones, double)


@logic
def _scan(scaled: Quad, decays: tuple[Quad, Quad, Quad], before: Quad) -> Quad:
    """Four outputs, from the inputs times their coefficients and the four outputs before."""
    single, double, whole = decays
    pairs = scaled + single * shifted(splat(0.0), scaled)
    outputs: Quad = pairs + double * lows(splat(0.0), pairs) + whole * splat(before[3])
    return outputs


@replaces(runs.one_pole)
def one_pole(target: Floats, samples: Floats, sides: int, coefficient: float, slope: float, last: Floats) -> None:
    frames = quad_of(0.0, 1.0, 2.0, 3.0)
    coefficients = splat(coefficient) + splat(slope) * frames
    decays = _decays(coefficients)
    left = splat(last[0])
    right = splat(last[1])
    if sides == 1 and not slope:
        for index in range(0, len(target), 4):
            left = _scan(load(samples, index) * coefficients, decays, left)
            store(target, index, left)
        return
    for index in range(0, len(target), 4 * sides):
        if sides == 1:
            left = _scan(load(samples, index) * coefficients, decays, left)
            store(target, index, left)
        else:
            one = load(samples, index)
            other = load(samples, index + 4)
            left = _scan(evens(one, other) * coefficients, decays, left)
            right = _scan(odds(one, other) * coefficients, decays, right)
            store(target, index, zip_lows(left, right))
            store(target, index + 4, zip_lows(highs(left, left), highs(right, right)))
        if slope:
            frames = frames + splat(4.0)
            coefficients = splat(coefficient) + splat(slope) * frames
            decays = _decays(coefficients)
