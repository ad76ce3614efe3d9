"""The compiled mix's last step: adding four runs to a bus in one pass, while the samples of later runs are fetched."""

from ...dialect import Floats, kernel, logic
from ...dialect.quads import (
    Quad,
    Quads,
    Spans,
    evens,
    highs,
    load,
    lows,
    odds,
    prefetch,
    prefetch_far,
    splat,
    store,
)
from ...rows.engine import Engine
from ...rows.mixing import BATCH, LOOKAHEAD, MixState, Run
from .blocks import plane

States = tuple[MixState, MixState, MixState, MixState]


@logic
def queued(engine: Engine, place: int) -> Run:
    """Past the end of the queue it is any run, which is good enough to fetch."""
    return engine.runs[engine.queue[place]]


@logic
def _samples_of(engine: Engine, first: int) -> Spans:
    return (
        queued(engine, first).samples,
        queued(engine, first + 1).samples,
        queued(engine, first + 2).samples,
        queued(engine, first + 3).samples,
    )


@logic
def _fetch(near: Spans, far: Spans, member: int, index: int) -> None:
    """Two stages, spread through the arithmetic. One stage is much slower, and a burst slower still."""
    prefetch(near[member], index)
    prefetch_far(far[member], index)


@logic
def _load_all(signals: Spans, index: int) -> Quads:
    return load(signals[0], index), load(signals[1], index), load(signals[2], index), load(signals[3], index)


@logic
def _splats(quad: Quad) -> Quads:
    return splat(quad[0]), splat(quad[1]), splat(quad[2]), splat(quad[3])


@logic
def _dot(samples: Quads, gains: Quads) -> Quad:
    a, b, c, d = samples
    p, q, r, s = gains
    total: Quad = a * p + b * q + c * r + d * s
    return total


@logic
def _add_dot(total: Quad, samples: Quads, gains: Quads) -> Quad:
    a, b, c, d = samples
    p, q, r, s = gains
    added: Quad = total + a * p + b * q + c * r + d * s
    return added


@logic
def _gains(state: MixState, channel: int, now: int) -> Quad:
    gains = load(state.gains, channel)
    return gains + load(state.slopes, channel) * splat(now - state.began) if state.ramping else gains


@logic
def _two_channels(a: Quad, b: Quad, c: Quad, d: Quad, upper: int) -> tuple[Quads, Quads]:
    """From four channels of each run, the lower or the upper two."""
    first, second = (highs(a, b), highs(c, d)) if upper else (lows(a, b), lows(c, d))
    return _splats(evens(first, second)), _splats(odds(first, second))


@logic
def _add_ramps(left: Floats, right: Floats, at: int, x: Quads, t: Quad, a: Quads, b: Quads, p: Quads, q: Quads) -> None:
    """The gains are `a + p * t` on the left, and `b + q * t` on the right."""
    one = _add_dot(load(left, at), x, a)
    other = _add_dot(load(right, at), x, b)
    store(left, at, one + _dot(x, p) * t)
    store(right, at, other + _dot(x, q) * t)


@logic
def _add_mono(engine: Engine, states: States, signals: Spans, first: int, ramping: int, frames: int) -> None:
    """Two channels a pass."""
    r0, r1, r2, r3 = states
    now = engine.now
    counting = engine.counting
    near = _samples_of(engine, first + BATCH)
    far = _samples_of(engine, first + LOOKAHEAD)
    for channel in range(0, max(r0.width, r1.width, r2.width, r3.width), 2):
        left = plane(r0.bus, channel, frames)
        right = plane(r0.bus, channel + 1, frames)
        at = channel & -4
        upper = channel & 2
        a, b = _two_channels(_gains(r0, at, now), _gains(r1, at, now), _gains(r2, at, now), _gains(r3, at, now), upper)
        if ramping:
            p, q = _two_channels(
                load(r0.slopes, at), load(r1.slopes, at), load(r2.slopes, at), load(r3.slopes, at), upper
            )
            for line in range(0, frames, 16):  # Written out, as the compiler would not unroll so much.
                _fetch(near, far, 0, line)
                _add_ramps(left, right, line, _load_all(signals, line), load(counting, line), a, b, p, q)
                _fetch(near, far, 1, line)
                _add_ramps(left, right, line + 4, _load_all(signals, line + 4), load(counting, line + 4), a, b, p, q)
                _fetch(near, far, 2, line)
                _add_ramps(left, right, line + 8, _load_all(signals, line + 8), load(counting, line + 8), a, b, p, q)
                _fetch(near, far, 3, line)
                _add_ramps(left, right, line + 12, _load_all(signals, line + 12), load(counting, line + 12), a, b, p, q)
        else:
            for line in range(0, frames, 16):
                for member in range(BATCH):
                    index = line + 4 * member
                    _fetch(near, far, member, line)
                    x = _load_all(signals, index)
                    one = _add_dot(load(left, index), x, a)
                    other = _add_dot(load(right, index), x, b)
                    store(left, index, one)
                    store(right, index, other)
    for member in range(BATCH):  # A read that begins within a line ends in one more.
        _fetch(near, far, member, frames)


@logic
def _add_split(engine: Engine, states: States, signals: Spans, first: int, ramping: int, frames: int) -> None:
    """Interleaved signals, whose sides are parted only after they are summed."""
    r0, r1, r2, r3 = states
    now = engine.now
    counting = engine.counting
    near = _samples_of(engine, first + BATCH)
    far = _samples_of(engine, first + LOOKAHEAD)
    left = plane(r0.bus, 0, frames)
    right = plane(r0.bus, 1, frames)
    g0 = _gains(r0, 0, now)
    g1 = _gains(r1, 0, now)
    g2 = _gains(r2, 0, now)
    g3 = _gains(r3, 0, now)
    for rises in range(1 + ramping):
        gains = lows(g0, g0), lows(g1, g1), lows(g2, g2), lows(g3, g3)
        for line in range(0, 2 * frames, 16):
            for half in range(2):
                index = (line >> 1) + 4 * half
                _fetch(near, far, 2 * half, line)
                one = _dot(_load_all(signals, line + 8 * half), gains)
                _fetch(near, far, 2 * half + 1, line)
                other = _dot(_load_all(signals, line + 8 * half + 4), gains)
                if rises:
                    store(left, index, load(left, index) + evens(one, other) * load(counting, index))
                    store(right, index, load(right, index) + odds(one, other) * load(counting, index))
                else:
                    store(left, index, load(left, index) + evens(one, other))
                    store(right, index, load(right, index) + odds(one, other))
        g0 = load(r0.slopes, 0)
        g1 = load(r1.slopes, 0)
        g2 = load(r2.slopes, 0)
        g3 = load(r3.slopes, 0)
    for member in range(BATCH):
        _fetch(near, far, member, 2 * frames)


@logic
def _member(engine: Engine, first: int, place: int, end: int) -> tuple[MixState, Floats]:
    """A short batch is filled up with silence, under the gains of its first run."""
    run = queued(engine, place if place < end else first)
    return run.state, run.signal if place < end else engine.silence


@kernel
def add_batch(engine: Engine, first: int, end: int, frames: int) -> None:
    """Adds the queue's runs from `first` to `end`, which share a bus and a `split`. `frames` is a multiple of 16."""
    r0, s0 = _member(engine, first, first, end)
    r1, s1 = _member(engine, first, first + 1, end)
    r2, s2 = _member(engine, first, first + 2, end)
    r3, s3 = _member(engine, first, first + 3, end)
    states = (r0, r1, r2, r3)
    signals = (s0, s1, s2, s3)
    ramping = r0.ramping | r1.ramping | r2.ramping | r3.ramping
    if r0.split:
        _add_split(engine, states, signals, first, ramping, frames)
    else:
        _add_mono(engine, states, signals, first, ramping, frames)
