"""The compiled mix: it puts the runs in order, makes each one's signal, and adds them to their buses in batches."""

from ...dialect import Floats, logic, replaces
from ...dialect.quads import evens, load, odds, prefetch, splat, store
from ...rows.engine import Engine
from ...rows.mixing import BATCH, Lane, MixState
from . import mixing
from .blocks import clear, copy
from .runs import is_filtered, low_pass, mark_send, sends, taps_for
from .sources import frames_in_place, stitch_frames
from .tuned_batches import add_batch
from .tuned_resampling import resample_cubic, resample_stereo


@logic
def _blend_sides(target: Floats, samples: Floats, left: float, ahead: Floats) -> Floats:
    frames = len(samples) >> 1
    right = 1.0 - left
    for index in range(0, frames - 3, 4):
        prefetch(ahead, 2 * index)
        one = load(samples, 2 * index)
        other = load(samples, 2 * index + 4)
        store(target, index, evens(one, other) * splat(left) + odds(one, other) * splat(right))
    index = frames & -4
    while index < frames:
        target[index] = samples[2 * index] * left + samples[2 * index + 1] * right
        index += 1
    return target[0:frames]


@logic
def _render(engine: Engine, run: MixState, lane: Lane, ahead: Floats, frames: int) -> Floats:
    """A run's signal over a chunk that is rounded up to `frames`. A split run's is interleaved."""
    taps = taps_for(engine, run)
    sides = 1 + run.split
    scratch = lane.scratch
    offset = (run.time - engine.now) * sides
    count = (run.frames + 7) & -8
    folds = run.source.channels > sides
    whole = scratch[0 : frames * sides]
    target = scratch[offset : offset + count * sides]
    filtered = is_filtered(run)
    fills = run.frames == frames
    samples = lane.samples
    if not len(samples):
        samples = stitch_frames(run, taps, target if taps == 1 and not folds else engine.stitched)
    if folds:
        samples = _blend_sides(target if taps == 1 else engine.signal, samples, 0.5, ahead)
    if taps == 1:
        if not filtered:
            if fills:
                return samples
            copy(target, samples)
    elif taps == 4 and run.split:
        resample_stereo(engine, target, samples, run.phase, run.step, ahead)
    elif taps == 4:
        resample_cubic(engine, target, samples, run.phase, run.step, ahead)
    else:
        for side in range(sides):
            one = engine.scratch[0:count] if run.split else target
            signal = _blend_sides(engine.signal, samples, 1.0 - side, ahead) if run.split else samples
            mixing.resample_band_limited(engine, one, signal, run)
            for index in range(count * run.split):
                target[2 * index + side] = one[index]
    if filtered:
        low_pass(engine, run, target, samples if taps == 1 else target)
    if not fills:
        clear(whole[0:offset])
        clear(whole[offset + run.frames * sides : len(whole)])
    return whole


@logic
def _chain(engine: Engine) -> int:
    """Links the runs so that those which can share a pass follow each other, and returns the first."""
    runs = engine.runs
    first = -1
    for index in range(engine.run_count):
        run = runs[index]
        bus = run.bus
        leader = (bus.last_split if run.split else bus.last_single) - 1
        if leader < 0:
            run.next_run = first
            first = index
        else:
            run.next_run = runs[leader].next_run
            runs[leader].next_run = index
        if run.split:
            bus.last_split = index + 1
        else:
            bus.last_single = index + 1
    return first


@logic
def _queue(engine: Engine) -> None:
    """Gives each run a lane, in the order of the mix. The samples of those to come can then be fetched early."""
    runs = engine.runs
    lanes = engine.lanes
    index = _chain(engine)
    for place in range(engine.run_count):
        run = runs[index]
        lane = lanes[place]
        lane.run = index
        lane.samples = frames_in_place(run, taps_for(engine, run))
        index = run.next_run


@replaces(mixing.mix)
def mix(engine: Engine, frames: int) -> None:
    runs = engine.runs
    lanes = engine.lanes
    count = engine.run_count
    first = 0
    rounded = (frames + 15) & -16
    _queue(engine)
    while first < count:
        leader = runs[lanes[first].run]
        place = first
        sending = False
        bus = leader.bus
        split = leader.split
        end = min(count, first + BATCH)
        while place < end:
            lane = lanes[place]
            run = runs[lane.run]
            if run.bus is not bus or run.split != split:
                break
            lane.signal = _render(engine, run, lane, lanes[place + BATCH].samples, rounded)
            if sends(run):
                mark_send(run)
                sending = True
            place += 1
        add_batch(engine, first, place, sending, rounded)
        bus.last_single = bus.last_split = 0
        first = place
