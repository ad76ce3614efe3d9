"""Makes the signal of a run that the compiled mix cannot add straight from its source."""

from ...dialect import Floats, clear, copy, kernel, logic
from ...dialect.quads import evens, load, odds, prefetch, splat, store
from ...rows.engine import Engine
from ...rows.mixing import Run
from ...rows.resampling import CUBIC_TAPS
from .resampling import resample_band_limited
from .runs import is_filtered, low_pass
from .sources import stitch_frames
from .tuned_resampling import resample_cubic, resample_stereo


@kernel
def make_signal(engine: Engine, run: Run, scratch: Floats, ahead: Floats, frames: int) -> Floats:
    """A run's signal over a chunk that is rounded up to `frames`. A split run's is interleaved.

    `ahead` is the samples of a later run, which are fetched meanwhile.
    """
    state = run.state
    sides = 1 + state.split
    offset = (run.time - engine.now) * sides
    target = scratch[offset : offset + ((run.frames + 7) & -8) * sides]
    signal = _read(engine, run, target if run.taps == 1 else engine.signal, ahead)
    if run.taps != 1:
        _resample(engine, run, target, signal, ahead)
        signal = target
    if is_filtered(state):
        low_pass(engine, run, target, signal)
    elif run.taps == 1 and len(run.samples) == len(target):  # Its samples are still in the source.
        copy(target, signal)
    if run.frames != frames:
        clear(scratch[0:offset])
        clear(scratch[offset + run.frames * sides : frames * sides])
    return scratch[0 : frames * sides]


@logic
def _read(engine: Engine, run: Run, room: Floats, ahead: Floats) -> Floats:
    """The samples that a run reads, with as many channels as its signal has. Those that must be made go in `room`."""
    state = run.state
    folds = state.source.channels == 2 and not state.split
    samples = run.samples
    if not len(samples):
        samples = stitch_frames(run, run.taps, room if run.taps == 1 and not folds else engine.stitched)
    return _blend_sides(room, samples, state.left_share, ahead) if folds else samples


@logic
def _resample(engine: Engine, run: Run, target: Floats, samples: Floats, ahead: Floats) -> None:
    state = run.state
    if run.taps == CUBIC_TAPS and state.split:
        resample_stereo(engine, target, samples, run.phase, state.step, ahead)
    elif run.taps == CUBIC_TAPS:
        resample_cubic(engine, target, samples, run.phase, state.step, ahead)
    elif state.split:
        frames = len(samples) >> 1
        left = engine.signal[0:frames]
        right = engine.signal[frames : 2 * frames]
        _part_sides(left, right, samples, ahead)
        resample_band_limited(engine, target, left, right, run, ahead)
    else:
        resample_band_limited(engine, target, samples, samples[0:0], run, ahead)


@logic
def _blend_sides(target: Floats, samples: Floats, left: float, ahead: Floats) -> Floats:
    """Folds interleaved frames to one channel. `left` is the left one's share."""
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
def _part_sides(left: Floats, right: Floats, samples: Floats, ahead: Floats) -> None:
    for index in range(0, len(left) - 3, 4):
        prefetch(ahead, 2 * index)
        one = load(samples, 2 * index)
        other = load(samples, 2 * index + 4)
        store(left, index, evens(one, other))
        store(right, index, odds(one, other))
    index = len(left) & -4
    while index < len(left):
        left[index] = samples[2 * index]
        right[index] = samples[2 * index + 1]
        index += 1
