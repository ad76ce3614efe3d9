"""The mix of a table of runs, batched in numpy. `tuned_mixing` has the body that is compiled in its place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dialect import Floats, as_columns
from ...rows.engine import Engine
from ...rows.mixing import MixState, Run
from ...rows.resampling import CUBIC_BITS, CUBIC_TAPS
from .blocks import COUNTING
from .resampling import FRAME_NUMBERS, resample_band_limited
from .runs import add_sends, is_filtered, low_pass, taps_for
from .sources import frames_in_place, stitch_frames


class _CubicBatch:
    """The channels that need the cubic resampler. numpy is far quicker at them all together than one by one."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self._pieces: list[bytes] = []
        self._starts: list[int] = []
        self._steps: list[int] = []
        self._size = 0

    def add(self, row: int, samples: Floats, phase: int, step: int) -> None:
        self.rows.append(row)
        self._pieces.append(samples.tobytes())
        self._starts.append((self._size << 32) + phase)
        self._steps.append(step)
        self._size += len(samples)

    def resample(self, cubic: Floats, frames: int) -> Floats:
        samples = np.frombuffer(b"".join(self._pieces), np.float32)
        positions = np.array(self._steps)[:, None] * FRAME_NUMBERS[:frames]
        positions += np.array(self._starts)[:, None]
        positions >>= 32 - CUBIC_BITS
        weights = cubic.reshape(-1, CUBIC_TAPS).take(positions & ((1 << CUBIC_BITS) - 1), axis=0)
        positions >>= CUBIC_BITS
        # Each item is four taps. Clipping only touches frames past the end of a short run, which are dropped.
        taps = np.ndarray(len(samples) - 3, np.complex128, samples, strides=(4,)).take(positions, mode="clip")
        weights *= taps.view(np.float32).reshape(weights.shape)
        halves = weights.view(np.complex64)  # numpy is slow to sum along so short an axis.
        sums = halves[..., 0] + halves[..., 1]
        signals: Floats = sums.real + sums.imag
        return signals


def mix(engine: Engine, frames: int) -> None:
    """Adds each run to its bus, for the chunk that begins at `engine.now`."""
    runs = engine.runs[: engine.run_count]
    states = [run.state for run in runs]
    signals, owners = _render(engine, runs, states, frames)
    for row, owner in enumerate(owners):
        if states[owner].sends:
            add_sends(engine, runs[owner], signals[row], 0.5 if states[owner].split else 1.0)
    _add_to_buses(engine, states, signals, owners)


def _sides(engine: Engine, run: Run, state: MixState, taps: int) -> tuple[Floats, ...]:
    """The samples that a run reads: two channels if it is split, and otherwise one."""
    frames = frames_in_place(run, taps)
    if not len(frames):
        frames = stitch_frames(run, taps, engine.stitched)
    if state.split:
        return frames[0::2], frames[1::2]
    if state.source.channels == 1:
        return (frames,)
    return (frames[0::2] * np.float32(state.left_share) + frames[1::2] * np.float32(1.0 - state.left_share),)


def _render(engine: Engine, runs: list[Run], states: list[MixState], frames: int) -> tuple[Floats, list[int]]:
    """A row for each side of each run, over the whole chunk, and the run that each row belongs to."""
    signals = np.zeros((2 * len(runs), frames), np.float32)
    owners: list[int] = []
    cubic = _CubicBatch()
    unfinished = []  # Runs that must be filtered or moved to their place in the chunk, and their rows.
    for index, (run, state) in enumerate(zip(runs, states, strict=True)):
        if run.frames < frames or is_filtered(state):
            unfinished.append((run, signals[len(owners) : len(owners) + 1 + state.split]))
        taps = taps_for(engine, state.step, run.phase)
        for samples in _sides(engine, run, state, taps):
            row = len(owners)
            if taps == CUBIC_TAPS:
                cubic.add(row, samples, run.phase, state.step)
            elif taps == 1:
                signals[row, : run.frames] = samples[: run.frames]
            else:
                resample_band_limited(engine, signals[row, : run.frames], samples, samples[:0], run, samples)
            owners.append(index)
    if cubic.rows:
        signals[cubic.rows] = cubic.resample(engine.cubic, frames)
    for run, rows in unfinished:
        _filter_and_place(engine, run, rows)
    return signals[: len(owners)], owners


def _filter_and_place(engine: Engine, run: Run, rows: Floats) -> None:
    interleaved = rows[:, : run.frames].T.flatten()
    if is_filtered(run.state):
        low_pass(engine, run, interleaved, interleaved)
    offset = run.time - engine.now
    rows.fill(0.0)
    rows[:, offset : offset + run.frames] = interleaved.reshape(run.frames, -1).T


def _gains_and_slopes(engine: Engine, table: NDArray[Any], rows: NDArray[Any]) -> tuple[Floats, Floats | None]:
    """For each row of the signals, its gains at the start of the chunk, and their slopes if any has one."""
    gains = table["gains"].take(rows, 0)
    slopes = table["slopes"].take(rows, 0)
    if len(rows) > len(table):  # Each side of a split run goes to its own speaker only.
        rights = np.flatnonzero(rows[1:] == rows[:-1]) + 1
        gains[rights, 0] = 0.0
        slopes[rights, 0] = 0.0
        gains[rights - 1, 1] = 0.0
        slopes[rights - 1, 1] = 0.0
    if not np.count_nonzero(slopes):
        return gains, None
    gains += slopes * (engine.now - table["began"][rows, None])
    return gains, slopes


def _add_to_buses(engine: Engine, states: list[MixState], signals: Floats, owners: list[int]) -> None:
    """One product of matrices for each bus."""
    frames = signals.shape[1]
    table = as_columns(states)
    rows = np.array(owners)
    gains, slopes = _gains_and_slopes(engine, table, rows)
    buses = table["_bus"][rows]
    owner_by_bus = dict(zip(buses.tolist(), owners, strict=True))
    for address, owner in owner_by_bus.items():
        bus = states[owner].bus
        chosen = buses == address if len(owner_by_bus) > 1 else slice(None)
        planes = bus.samples.reshape(bus.width, -1)[:, bus.lead : bus.lead + frames]
        batch = signals[chosen]
        planes += gains[chosen, : bus.width].T @ batch
        if slopes is not None:
            planes += (slopes[chosen, : bus.width].T @ batch) * COUNTING[:frames]
