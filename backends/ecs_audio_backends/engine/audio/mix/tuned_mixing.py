"""The compiled mix: it puts the runs in order, and adds them to their buses in batches."""

from ...dialect import Floats, inline, kernel, logic, replaces
from ...dialect.quads import load, pair_sums, store
from ...rows.common import STRIDE
from ...rows.engine import Engine
from ...rows.mixing import BATCH, CUBIC, MONO, SPLIT, Run
from ...rows.resampling import CUBIC_TAPS
from . import mixing
from .runs import add_sends, is_filtered, taps_for
from .sources import frames_in_place
from .tuned_batches import add_batch, add_cubic_batch, queued
from .tuned_signals import make_signal


@replaces(mixing.mix)
def mix(engine: Engine, frames: int) -> None:
    rounded = (frames + 15) & -16
    _queue_runs(engine, rounded)
    first = 0
    while first < engine.run_count:
        first = _mix_batch(engine, first, rounded)


@kernel
def _queue_runs(engine: Engine, frames: int) -> None:
    """Finds each run's samples, and lists the runs so that those which can share a batch follow each other."""
    runs = engine.runs
    count = engine.run_count
    head = -1
    for index in range(count):
        _find_samples(engine, runs[index], frames)
        head = _link(runs, index, head)
    queue = engine.queue
    for place in range(count):
        queue[place] = head
        head = runs[head].next


@logic
def _find_samples(engine: Engine, run: Run, frames: int) -> None:
    state = run.state
    taps = taps_for(engine, state.step, run.phase)
    samples = frames_in_place(run, taps)
    # Then the samples need no stitching, folding, padding or filtering.
    is_plain = len(samples) > 0 and state.source.channels == 1 + state.split
    is_plain &= run.frames == frames and not is_filtered(state)
    run.taps = taps
    run.samples = samples
    run.signal = samples[0 : len(samples) if is_plain and taps == 1 else 0]
    run.sends = state.sends
    if state.split:
        run.kind = SPLIT
    elif taps == CUBIC_TAPS and is_plain and state.width == 2 and not state.sends:
        run.kind = CUBIC
    else:
        run.kind = MONO


@logic
def _link(runs: list[Run], index: int, head: int) -> int:
    """Links a run after the last that has its bus and its kind, or else before `head`. Returns the new head."""
    run = runs[index]
    before = _swap_last_run(run, index + 1) - 1
    run.follows_its_like = before >= 0
    if before < 0:
        run.next = head
        return index
    run.next = runs[before].next
    runs[before].next = index
    return head


@inline
def _swap_last_run(run: Run, number: int) -> int:
    """Sets the number of the last run that has this one's bus and kind, and returns what it was."""
    bus = run.state.bus
    if run.kind == MONO:
        number, bus.last_mono = bus.last_mono, number
    elif run.kind == CUBIC:
        number, bus.last_cubic = bus.last_cubic, number
    else:
        number, bus.last_split = bus.last_split, number
    return number


@logic
def _mix_batch(engine: Engine, first: int, frames: int) -> int:
    """Mixes as many runs as can share a pass, from a place in the queue. Returns the place after them."""
    leader = queued(engine, first)
    if not leader.follows_its_like:
        _swap_last_run(leader, 0)  # Ready for the next table of runs.
    end = first + 1
    while end < min(engine.run_count, first + BATCH) and queued(engine, end).follows_its_like:
        end += 1
    if leader.kind == CUBIC and end == first + BATCH:
        add_cubic_batch(engine, first, frames)
        return end
    for place in range(first, end):
        run = queued(engine, place)
        if not len(run.signal):
            ahead = queued(engine, place + BATCH).samples
            run.signal = make_signal(engine, run, _scratch(engine, place - first), ahead, frames)
        if run.sends:
            _send(engine, run, frames)
    add_batch(engine, first, end, frames)
    return end


@kernel
def _send(engine: Engine, run: Run, frames: int) -> None:
    signal = run.signal
    if not run.state.split:
        add_sends(engine, run, signal[0:frames], 1.0)
        return
    both_sides = engine.scratch[0:frames]
    for index in range(0, frames, 4):
        store(both_sides, index, pair_sums(load(signal, 2 * index), load(signal, 2 * index + 4)))
    add_sends(engine, run, both_sides, 0.5)


@logic
def _scratch(engine: Engine, member: int) -> Floats:
    return engine.batch_signals[member * 2 * STRIDE : (member + 1) * 2 * STRIDE]
