"""Finding a voice's samples in its source."""

from ...dialect import Floats, copy, logic
from ...rows.mixing import JOINS_IN, JOINS_OUT, Run
from ...rows.sources import FEED, SampleSource
from ...shared.storage import stitch, stored_frames
from .layers import layered_sample, mix_layers

_FITTED_FRAMES = 16


@logic
def sample_at(source: SampleSource, frame: int, channel: int) -> float:
    """One sample of an unrolled frame. A mono source gives the same for either channel."""
    channel = min(channel, source.channels - 1)
    if source.layer_count:
        return layered_sample(source, frame, channel)
    return float(stored_frames(source, frame, 1)[channel])


@logic
def _read_range(run: Run, step: int, taps: int) -> tuple[int, int]:
    """The first frame that a run reads and their count, with its work rounded up to 8 frames."""
    last_position = run.phase + step * (((run.frames + 7) & -8) - 1)
    return run.frame - ((taps - 1) >> 1), (last_position >> 32) + taps


@logic
def frames_in_place(run: Run, taps: int) -> Floats:
    """The interleaved frames that a run reads, if they lie in one piece. Else an empty span where they begin."""
    state = run.state
    source = state.source
    first, count = _read_range(run, state.step, taps)
    if first + count > source.wrap_end and count > source.wrap_end - source.wrap_start:
        return source.samples[0:0]  # A short loop is in the cache already, so its place is not worth a division.
    if first < source.first:
        return stored_frames(source, source.first, 0)
    frames = stored_frames(source, first, count)
    if first + count > state.edge or len(frames) < count * source.channels:
        return frames[0:0]
    return frames[0:0] if state.joins and _reads_mended_edge(source, first, count) else frames


@logic
def _reads_mended_edge(source: SampleSource, first: int, count: int) -> bool:
    return source.mended != 0 and (first * source.channels < len(source.opening) or first + count > source.ending_at)


@logic
def stitch_frames(run: Run, taps: int, scratch: Floats) -> Floats:
    """The same frames, gathered in `scratch` from the laps of a loop and the silence around the source."""
    state = run.state
    first, count = _read_range(run, state.step, taps)
    target = scratch[0 : count * state.source.channels]
    _gather(target, run, first)
    if state.joins & JOINS_IN and first < 0 < first + count:
        _extrapolate(target, run, first, 0, -1, -first)
    # A region that is cut from a longer clip has real frames after its limit, up to the edge.
    edge = state.edge
    if state.joins & JOINS_OUT and state.source.limit <= edge and first < edge < first + count:
        _extrapolate(target, run, first, edge - 1, 1, min(first + count - edge, taps >> 1))
    return target


@logic
def _gather(target: Floats, run: Run, first: int) -> None:
    state = run.state
    source = state.source
    if source.layer_count:
        mix_layers(target, source, first, state.edge)
        return
    stitch(target, source, first, state.edge)
    if source.kind == FEED and source.first < state.edge < source.limit:
        _hold_last_frame(target, source, first, state.edge)
    if state.joins and source.mended:
        channels = source.channels
        if state.joins & JOINS_IN and len(source.opening) <= min(source.limit, source.lap_end, state.edge) * channels:
            _overlay(target, source.opening, -first * channels)
        if state.joins & JOINS_OUT and source.ending_at + len(source.ending) // channels == source.limit:
            _overlay(target, source.ending, (source.ending_at - first) * channels)


@logic
def _hold_last_frame(target: Floats, source: SampleSource, first: int, edge: int) -> None:
    """A feed can run dry at any level. The resampler and a declick read on past that, where silence would click."""
    for frame in range(max(0, edge - first), len(target) // source.channels):
        copy(target[frame * source.channels : len(target)], stored_frames(source, edge - 1, 1))


@logic
def _overlay(target: Floats, samples: Floats, at: int) -> None:
    start = max(0, at)
    end = min(len(target), at + len(samples))
    if start < end:
        copy(target[start:end], samples[start - at : end - at])


@logic
def _extrapolate(target: Floats, run: Run, first: int, last: int, direction: int, count: int) -> None:
    """Carries the wave on past the `last` frame at a join, as the resampler would take silence for a step.

    A sine has `x[n + m] = 2 cos(wm) x[n] - x[n - m]`.
    """
    channels = run.state.source.channels
    centre = (last - first) * channels
    spare = target[centre + direction * channels : centre + (direction + 1) * channels]
    for channel in range(channels):
        cosine = _fit_cosine(spare, run, last, direction, channel)
        # cos(wm) for each m follows the same recurrence.
        before = 1.0
        now = cosine
        for distance in range(1, count + 1):
            mirrored = _sample(spare, run, last - direction * distance, channel)
            target[centre + direction * distance * channels + channel] = 2.0 * now * target[centre + channel] - mirrored
            before, now = now, 2.0 * cosine * now - before


@logic
def _fit_cosine(spare: Floats, run: Run, last: int, direction: int, channel: int) -> float:
    """The `cos(w)` that fits the frames up to `last` best, by least squares."""
    outer = 0.0
    middle = 0.0
    product = 0.0
    energy = 1e-30
    for distance in range(_FITTED_FRAMES):
        inner = _sample(spare, run, last - direction * distance, channel)
        if distance >= 2:
            product += middle * (outer + inner)
            energy += 2.0 * middle * middle
        outer = middle
        middle = inner
    return max(-1.0, min(1.0, product / energy))


@logic
def _sample(spare: Floats, run: Run, frame: int, channel: int) -> float:
    """Reads through `spare`, which is one frame long, and leaves it as it was."""
    left = float(spare[0])
    right = float(spare[len(spare) - 1])
    _gather(spare, run, frame)
    sample = float(spare[channel])
    spare[0] = left
    spare[len(spare) - 1] = right
    return sample
