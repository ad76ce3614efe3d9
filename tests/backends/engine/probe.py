"""Each feature of the dialect. A test copies this into the engine, builds it, and checks both paths."""

import math

import numpy as np
import pytest

from ecs_audio_backends.engine.dialect import (
    Doubles,
    Floats,
    Ints,
    Ref,
    Row,
    Shorts,
    doubles,
    entry,
    ints,
    logic,
    new,
    quads,
    row,
    shorts,
    table,
)
from ecs_audio_backends.library import bind


@row
class Leaf(Row):
    value: int


@row
class Probe(Row):
    whole: Ints
    real: Doubles
    short: Shorts
    leaves: list[Leaf]
    chosen: Ref[Leaf]


@logic
def split(value: float) -> tuple[int, float]:
    return math.floor(value), value - math.floor(value)


@entry
def mathematics(probe: Probe, x: float, y: float) -> None:
    real = probe.real
    real[0], real[1], real[2], real[3] = math.sqrt(x), math.exp(x), math.log(x), math.acos(x)
    real[4], real[5], real[6], real[7] = math.atan2(y, x), math.hypot(x, y), math.sin(y), math.cos(y)
    real[8], real[9], real[10], real[11] = abs(y), x**y, math.log2(x), math.tan(x)
    probe.whole[0], real[12] = split(y)
    probe.whole[1], probe.whole[2], real[13] = int(y), abs(math.ceil(y)), float(min(3, 2, 5)) + max(x, 0, y)


@entry
def total(probe: Probe, first: int, last: int) -> int:
    part, result = probe.whole[first:last], 0
    for index in range(len(part)):
        result += part[index] << 40
    return result + len(probe.leaves[first:last])


@entry
def twice(probe: Probe) -> float:
    return 2 * total(probe, 0, 1) + float(probe.short[1]) + float(quads.load(probe.short, 1)[3])


@entry
def choose(probe: Probe, leaf: Leaf, bump: bool) -> bool:
    changed = probe.chosen is not leaf
    probe.chosen = leaf
    probe.chosen.value += bump
    return changed and probe.chosen is leaf


@entry
def last(samples: Floats, handles: Ints) -> float:
    return float(samples[len(samples) - 1]) + handles[len(handles) - 1]


def check(compiled):
    one, other = new(Leaf), new(Leaf)
    probe = new(Probe, whole=ints(4), real=doubles(14), short=shorts(5), leaves=table(Leaf, 4), chosen=one)
    assert bind(mathematics, compiled, probe)(0.5, -2.25) is None
    x, y = 0.5, -2.25
    expected = [x**0.5, np.exp(x), np.log(x), np.pi / 3, np.arctan2(y, x), np.hypot(x, y), np.sin(y), np.cos(y)]
    np.testing.assert_allclose(probe.real, [*expected, 2.25, 2**2.25, -1, np.tan(x), 0.75, 2.5], rtol=1e-14)
    assert list(probe.whole) == [-3, -2, 2, 0] and type(probe.whole[0]) is int and type(probe.real[0]) is float
    assert bind(total, compiled, probe)(np.int64(0), 3) == (-3 << 40) + 3
    probe.short[:] = 1, -32768, 3, 4, -5
    assert bind(twice, compiled)(probe) == 2 * ((-3 << 40) + 1) - 32768 - 5
    pick = bind(choose, compiled, probe)
    assert [pick(other, True), pick(other, False), other.value, one.value] == [True, False, 1, 0]
    assert probe.chosen is other
    assert bind(last, compiled)(np.float32([1, 2.5]), np.int64([7, 8, -1])) == 1.5
    if compiled:
        for function, arguments in [
            (total, (probe, 0)),
            (total, (probe, 0, 1.5)),
            (total, (one, 0, 1)),
            (total, (None, 0, 1)),
            (mathematics, (probe, "1", 1)),
            (last, (np.zeros(2), ints(1))),
        ]:
            with pytest.raises(TypeError):
                bind(function, True)(*arguments)
        with pytest.raises(TypeError, match="Leaf"):
            bind(total, True, one)
        with pytest.raises(TypeError, match="arguments"):
            bind(total, True, probe)(probe, 0, 1)
        with pytest.raises(OverflowError):
            bind(total, True, probe)(0, 1 << 63)
        with pytest.raises(ValueError, match="contiguous"):
            bind(last, True)(np.zeros(4, np.float32)[::2], ints(1))
