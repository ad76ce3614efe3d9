"""The mix of a table of runs, batched in numpy. The leaves here have a second body in the `tuned` modules."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...dialect import Floats, columns, logic
from ...rows.common import STRIDE
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.resampling import CUBIC_BITS, SINC_BITS, SPARE_STRIDES, Sinc
from .blocks import COUNTING, add, plane
from .runs import (
    is_filtered,
    low_pass,
    mark_send,
    send_at,
    send_slope,
    sends,
    sinc_for,
    taps_for,
)
from .sources import frames_in_place, stitch_frames

_FRAMES = np.arange(STRIDE)


def resample_sinc(target: Floats, samples: Floats, phase: int, step: int, sinc: Sinc) -> None:
    """The tuned body needs a target whose length is a multiple of 4."""
    positions = phase + step * _FRAMES[: len(target)]
    rows = sinc.weights.reshape(-1, 2, sinc.taps)[(positions >> (32 - SINC_BITS)) & ((1 << SINC_BITS) - 1)]
    between = (positions & ((1 << (32 - SINC_BITS)) - 1)) / (1 << (32 - SINC_BITS))
    taps = samples[(positions >> 32)[:, None] + np.arange(sinc.taps)]
    target[:] = np.einsum("ij,ij->i", taps, rows[:, 0] + between[:, None] * rows[:, 1])


def decimate(target: Floats, samples: Floats, stride: int, weights: Floats) -> None:
    """The tuned body needs lengths that are multiples of 8 for the target, and of 4 for the weights."""
    target[:] = sliding_window_view(samples, len(weights))[::stride][: len(target)] @ weights


@logic
def resample_band_limited(engine: Engine, target: Floats, samples: Floats, run: MixState) -> None:
    """`samples` is one side of the frames that the run reads."""
    sinc = sinc_for(engine, run.step)
    stride = sinc.stride
    phase = run.phase
    step = run.step
    if stride > 1:
        # The frames that are kept lie at multiples of the stride on the samples, so the cut into runs changes nothing.
        lead = run.frame % stride
        phase = ((lead << 32) + phase) // stride
        step = step // stride
        decimated = engine.decimated[0 : (((phase + step * (len(target) - 1)) >> 32) + sinc.taps + 7) & -8]
        decimate(decimated, samples[(SPARE_STRIDES + 1) * stride - lead : len(samples)], stride, sinc.decimator)
        samples = decimated
    resample_sinc(target, samples, phase, step, sinc)


def _resample_cubic(engine: Engine, pieces: list[bytes], starts: list[int], steps: list[int], frames: int) -> Floats:
    samples = np.frombuffer(b"".join(pieces), np.float32)
    positions = np.array(steps)[:, None] * _FRAMES[:frames]
    positions += np.array(starts)[:, None]
    positions >>= 32 - CUBIC_BITS
    weights = engine.cubic.reshape(-1, 4).take(positions & ((1 << CUBIC_BITS) - 1), axis=0)
    positions >>= CUBIC_BITS
    # Each item is four taps. Clipping only touches frames past the end of a short run, which are dropped.
    taps = np.ndarray(len(samples) - 3, np.complex128, samples, strides=(4,)).take(positions, mode="clip")
    weights *= taps.view(np.float32).reshape(weights.shape)
    halves = weights.view(np.complex64)  # numpy is slow to sum along so short an axis.
    sums = halves[..., 0] + halves[..., 1]
    signals: Floats = sums.real + sums.imag
    return signals


def _sides(engine: Engine, run: MixState, taps: int) -> tuple[Floats, ...]:
    frames = frames_in_place(run, taps)
    if not len(frames):
        frames = stitch_frames(run, taps, engine.stitched)
    if run.split:
        return frames[0::2], frames[1::2]
    return (frames,) if run.source.channels == 1 else ((frames[0::2] + frames[1::2]) * np.float32(0.5),)


def _render(engine: Engine, runs: list[MixState], frames: int) -> tuple[Floats, list[int]]:
    """A row for each side of each run, over the whole chunk, and the run that each row belongs to."""
    signals = np.zeros((2 * len(runs), frames), np.float32)
    owners: list[int] = []
    pitched = []
    pieces = []
    starts = []
    steps = []
    size = 0
    unfinished = []  # Runs that must be filtered or moved to their place in the chunk, and their first rows.
    for index, run in enumerate(runs):
        if run.frames < frames or is_filtered(run):
            unfinished.append((run, len(owners)))
        taps = taps_for(engine, run)
        for samples in _sides(engine, run, taps):
            if taps == 4:
                pitched.append(len(owners))
                pieces.append(samples.tobytes())
                starts.append((size << 32) + run.phase)
                steps.append(run.step)
                size += len(samples)
            elif taps == 1:
                signals[len(owners), : run.frames] = samples[: run.frames]
            else:
                resample_band_limited(engine, signals[len(owners), : run.frames], samples, run)
            owners.append(index)
    if pitched:
        signals[pitched] = _resample_cubic(engine, pieces, starts, steps, frames)
    for run, row in unfinished:
        rows = signals[row : row + 1 + run.split]
        offset = run.time - engine.now
        interleaved = rows[:, : run.frames].T.flatten()
        if is_filtered(run):
            low_pass(engine, run, interleaved, interleaved)
        rows.fill(0.0)
        rows[:, offset : offset + run.frames] = interleaved.reshape(run.frames, -1).T
    return signals[: len(owners)], owners


def mix(engine: Engine, frames: int) -> None:
    """Adds each run to its bus, for the chunk that begins at `engine.now`."""
    runs = engine.runs[: engine.run_count]
    table = columns(engine.runs)
    signals, owners = _render(engine, runs, frames)
    rows = np.array(owners)
    for row, owner in enumerate(owners):
        if sends(run := runs[owner]):
            mark_send(run)
            target = plane(run.group.send, 0, frames)
            share = 0.5 if run.split else 1.0
            add(target, signals[row], share * send_at(run, engine.now), share * send_slope(run))
    gains = table["gains"].take(rows, 0)
    slopes = table["slopes"].take(rows, 0)
    buses = table["_bus"][rows]
    if len(owners) > len(runs):
        rights = np.flatnonzero(rows[1:] == rows[:-1]) + 1
        gains[rights, 0] = slopes[rights, 0] = gains[rights - 1, 1] = slopes[rights - 1, 1] = 0.0
    ramping = np.count_nonzero(slopes)
    if ramping:
        gains += slopes * (engine.now - table["began"][rows, None])
    owner_by_bus = dict(zip(buses.tolist(), owners, strict=True))
    for address, owner in owner_by_bus.items():
        bus = runs[owner].bus
        chosen = buses == address if len(owner_by_bus) > 1 else slice(None)
        planes = bus.samples.reshape(bus.width, -1)[:, bus.lead : bus.lead + frames]
        batch = signals[chosen]
        planes += gains[chosen, : bus.width].T @ batch
        if ramping:
            planes += (slopes[chosen, : bus.width].T @ batch) * COUNTING[:frames]
