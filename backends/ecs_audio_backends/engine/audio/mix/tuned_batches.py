"""The compiled mix's last step: adding four runs to a bus in one pass, while the samples of later runs are fetched.

`frames` is always a multiple of 16, which is a cache line of samples.
"""

from ...dialect import Floats, inline, kernel, logic
from ...dialect.quads import Quad, Quads, Spans, evens, highs, load, lows, odds, prefetch, prefetch_far, splat, store
from ...rows.engine import Engine
from ...rows.mixing import BATCH, LOOKAHEAD, MixState, Run
from .blocks import plane
from .tuned_resampling import cubic_quad

States = tuple[MixState, MixState, MixState, MixState]
Fours = tuple[int, int, int, int]
Fetches = tuple[Spans, Spans]  # The samples of the next batch, and those of one further on.
Sides = tuple[Floats, Floats]  # Two channels of a bus.
SideGains = tuple[Quads, Quads]  # For each of those two, the gain of each run.


@logic
def queued(engine: Engine, place: int) -> Run:
    """Past the end of the queue it is any run, which is good enough to fetch."""
    return engine.runs[int(engine.queue[place])]


@logic
def _samples_of(engine: Engine, first: int) -> Spans:
    return (
        queued(engine, first).samples,
        queued(engine, first + 1).samples,
        queued(engine, first + 2).samples,
        queued(engine, first + 3).samples,
    )


@inline
def _fetch(fetches: Fetches, member: int, index: int) -> None:
    """Two stages, spread through the arithmetic. One stage is much slower, and a burst slower still."""
    prefetch(fetches[0][member], index)
    prefetch_far(fetches[1][member], index)


@logic
def _load_all(signals: Spans, index: int) -> Quads:
    return load(signals[0], index), load(signals[1], index), load(signals[2], index), load(signals[3], index)


@logic
def _add_dot(total: Quad, samples: Quads, gains: Quads) -> Quad:
    added: Quad = total + samples[0] * gains[0] + samples[1] * gains[1] + samples[2] * gains[2] + samples[3] * gains[3]
    return added


@logic
def _dot(samples: Quads, gains: Quads) -> Quad:
    return _add_dot(splat(-0.0), samples, gains)


@inline
def _gains_at(state: MixState, channel: int, now: int) -> Quad:
    gains = load(state.gains, channel)
    return gains + load(state.slopes, channel) * splat(now - state.began) if state.ramping else gains


@inline
def _gains(states: States, first: int, now: int) -> Quads:
    """For each run, its gains on the four channels from `first`, at the start of the chunk."""
    a, b, c, d = states
    return _gains_at(a, first, now), _gains_at(b, first, now), _gains_at(c, first, now), _gains_at(d, first, now)


@inline
def _slopes(states: States, first: int) -> Quads:
    a, b, c, d = states
    return load(a.slopes, first), load(b.slopes, first), load(c.slopes, first), load(d.slopes, first)


@logic
def _splats(quad: Quad) -> Quads:
    return splat(quad[0]), splat(quad[1]), splat(quad[2]), splat(quad[3])


@inline
def _two_channels(gains: Quads, upper: int) -> SideGains:
    """From four channels of each run, the lower or the upper two."""
    a, b, c, d = gains
    first, second = (highs(a, b), highs(c, d)) if upper else (lows(a, b), lows(c, d))
    return _splats(evens(first, second)), _splats(odds(first, second))


@inline
def _add_steady(sides: Sides, index: int, samples: Quads, gains: SideGains) -> None:
    left = _add_dot(load(sides[0], index), samples, gains[0])
    right = _add_dot(load(sides[1], index), samples, gains[1])
    store(sides[0], index, left)
    store(sides[1], index, right)


@inline
def _add_ramped(sides: Sides, index: int, samples: Quads, gains: SideGains, slopes: SideGains, times: Floats) -> None:
    time = load(times, index)
    left = _add_dot(load(sides[0], index), samples, gains[0]) + _dot(samples, slopes[0]) * time
    right = _add_dot(load(sides[1], index), samples, gains[1]) + _dot(samples, slopes[1]) * time
    store(sides[0], index, left)
    store(sides[1], index, right)


@logic
def _is_ramping(states: States) -> bool:
    return (states[0].ramping | states[1].ramping | states[2].ramping | states[3].ramping) != 0


@logic
def _sides(state: MixState, channel: int, frames: int) -> Sides:
    return plane(state.bus, channel, frames), plane(state.bus, channel + 1, frames)


@inline
def _add_mono(engine: Engine, states: States, signals: Spans, fetches: Fetches, channel: int, frames: int) -> None:
    """Adds to two channels of the bus."""
    sides = _sides(states[0], channel, frames)
    gains = _two_channels(_gains(states, channel & -4, engine.now), channel & 2)
    if _is_ramping(states):
        slopes = _two_channels(_slopes(states, channel & -4), channel & 2)
        times = engine.counting
        for line in range(0, frames, 16):  # Written out, as the compiler would not unroll so much.
            _fetch(fetches, 0, line)
            _add_ramped(sides, line, _load_all(signals, line), gains, slopes, times)
            _fetch(fetches, 1, line)
            _add_ramped(sides, line + 4, _load_all(signals, line + 4), gains, slopes, times)
            _fetch(fetches, 2, line)
            _add_ramped(sides, line + 8, _load_all(signals, line + 8), gains, slopes, times)
            _fetch(fetches, 3, line)
            _add_ramped(sides, line + 12, _load_all(signals, line + 12), gains, slopes, times)
    else:
        for line in range(0, frames, 16):
            for member in range(BATCH):
                _fetch(fetches, member, line)
                _add_steady(sides, line + 4 * member, _load_all(signals, line + 4 * member), gains)


@inline
def _add_split(sides: Sides, signals: Spans, by_run: Quads, fetches: Fetches, times: Floats) -> None:
    """Adds interleaved signals, whose sides are parted only after they are summed. Any `times` multiply the gains."""
    a, b, c, d = by_run
    gains = lows(a, a), lows(b, b), lows(c, c), lows(d, d)
    for line in range(0, 2 * len(sides[0]), 16):
        for half in range(2):
            index = (line >> 1) + 4 * half
            _fetch(fetches, 2 * half, line)
            one = _dot(_load_all(signals, line + 8 * half), gains)
            _fetch(fetches, 2 * half + 1, line)
            other = _dot(_load_all(signals, line + 8 * half + 4), gains)
            time = load(times, index) if len(times) else splat(1.0)
            store(sides[0], index, load(sides[0], index) + evens(one, other) * time)
            store(sides[1], index, load(sides[1], index) + odds(one, other) * time)


@logic
def _member(engine: Engine, first: int, place: int, end: int) -> tuple[MixState, Floats]:
    """A short batch is filled up with silence, under the gains of its first run."""
    run = queued(engine, place if place < end else first)
    return run.state, run.signal if place < end else engine.silence


@kernel
def add_batch(engine: Engine, first: int, end: int, frames: int) -> None:
    """Adds the signals of the queue's runs from `first` to `end`, which share a bus and a `split`."""
    a, signal_a = _member(engine, first, first, end)
    b, signal_b = _member(engine, first, first + 1, end)
    c, signal_c = _member(engine, first, first + 2, end)
    d, signal_d = _member(engine, first, first + 3, end)
    states = a, b, c, d
    signals = signal_a, signal_b, signal_c, signal_d
    fetches = _samples_of(engine, first + BATCH), _samples_of(engine, first + LOOKAHEAD)
    if a.split:
        _add_split(_sides(a, 0, frames), signals, _gains(states, 0, engine.now), fetches, engine.counting[0:0])
        if _is_ramping(states):
            _add_split(_sides(a, 0, frames), signals, _slopes(states, 0), fetches, engine.counting)
    else:
        for channel in range(0, max(a.width, b.width, c.width, d.width), 2):
            _add_mono(engine, states, signals, fetches, channel, frames)
    for member in range(BATCH):  # A read that begins within a cache line ends in one more.
        _fetch(fetches, member, frames << a.split)


@inline
def _cubic_quads(samples: Spans, cubic: Floats, positions: Fours, steps: Fours) -> tuple[Quads, Fours]:
    """The next four frames of each of four runs, and their positions after those."""
    a, after_a = cubic_quad(samples[0], cubic, positions[0], steps[0])
    b, after_b = cubic_quad(samples[1], cubic, positions[1], steps[1])
    c, after_c = cubic_quad(samples[2], cubic, positions[2], steps[2])
    d, after_d = cubic_quad(samples[3], cubic, positions[3], steps[3])
    return (a, b, c, d), (after_a, after_b, after_c, after_d)


@inline
def _fetch_as_far(ahead: Spans, positions: Fours) -> None:
    """Takes the next batch to move at the pace of this one."""
    for member in range(BATCH):
        prefetch(ahead[member], positions[member] >> 32)


@kernel
def add_cubic_batch(engine: Engine, first: int, frames: int) -> None:
    """Resamples four mono runs as it adds them to two channels.

    Resampling keeps a processor's integer units busy, and adding its vector units, so the two overlap.
    """
    a, b, c, d = queued(engine, first), queued(engine, first + 1), queued(engine, first + 2), queued(engine, first + 3)
    states = a.state, b.state, c.state, d.state
    positions = a.phase, b.phase, c.phase, d.phase
    steps = a.state.step, b.state.step, c.state.step, d.state.step
    samples = _samples_of(engine, first)
    ahead = _samples_of(engine, first + BATCH)
    cubic = engine.cubic
    sides = _sides(a.state, 0, frames)
    gains = _two_channels(_gains(states, 0, engine.now), 0)
    if _is_ramping(states):
        slopes = _two_channels(_slopes(states, 0), 0)
        times = engine.counting
        for start in range(0, frames, 8):
            _fetch_as_far(ahead, positions)
            quads, positions = _cubic_quads(samples, cubic, positions, steps)
            _add_ramped(sides, start, quads, gains, slopes, times)
            quads, positions = _cubic_quads(samples, cubic, positions, steps)
            _add_ramped(sides, start + 4, quads, gains, slopes, times)
    else:
        for start in range(0, frames, 8):
            _fetch_as_far(ahead, positions)
            quads, positions = _cubic_quads(samples, cubic, positions, steps)
            _add_steady(sides, start, quads, gains)
            quads, positions = _cubic_quads(samples, cubic, positions, steps)
            _add_steady(sides, start + 4, quads, gains)
