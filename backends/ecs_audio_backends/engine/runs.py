"""What both bodies of the mix share: finding a run's samples, and dulling them."""

from .blocks import clear, copy
from .dialect import Floats, logic
from .tables import ONE, Engine, Head, Sinc

CUBIC_BITS = 10
SINC_BITS = 6
MAX_TAPS = 640
SPARE_STRIDES = 7  # On each side of a sieve's reach, as its work is rounded up to eight frames.


@logic
def fold(frame: int, start: int, end: int) -> int:
    """Where an unrolled frame lies in a loop."""
    return frame if frame < end else start + (frame - start) % (end - start)


@logic
def sinc_for(engine: Engine, step: int) -> Sinc:
    index = 0
    while engine.sincs[index].step < step and index + 1 < len(engine.sincs):
        index += 1
    return engine.sincs[index]


@logic
def taps_for(engine: Engine, head: Head) -> int:
    """How many frames make one. At a single tap, the samples pass bit for bit."""
    if head.step == ONE and head.phase == 0:
        return 1
    return sinc_for(engine, head.step).reach if engine.high_quality else 4


@logic
def window(run: Head, taps: int, scratch: Floats) -> Floats:
    """The interleaved frames that a run reads, in one piece: in place if it can be, else stitched in `scratch`."""
    tape = run.tape
    channels = tape.channels
    first = run.frame - (taps - 1) // 2
    count = ((run.phase + run.step * (((run.frames + 7) & -8) - 1)) >> 32) + taps
    at = fold(first, tape.wrap_start, tape.wrap_end)
    if first >= tape.first and at + count <= tape.wrap_end and first + count <= run.edge:
        return tape.samples[at * channels : (at + count) * channels]

    done = min(count, max(0, tape.first - first)) * channels
    stop = max(done, min(count, run.edge - first) * channels)
    if done:
        clear(scratch[0:done])
    at = fold(first + done // channels, tape.wrap_start, tape.wrap_end) * channels
    size = min(stop - done, tape.wrap_end * channels - at)
    copy(scratch[done : done + size], tape.samples[at : at + size])
    done += size
    laps_start, at = done, tape.wrap_start * channels
    size = min(stop - done, tape.wrap_end * channels - at)
    copy(scratch[done : done + size], tape.samples[at : at + size])
    done += size
    while done < stop:  # A short loop: each copy doubles the laps.
        size = min(stop - done, done - laps_start)
        copy(scratch[done : done + size], scratch[laps_start : laps_start + size])
        done += size
    if stop < count * channels:
        clear(scratch[stop : count * channels])
    return scratch[0 : count * channels]


@logic
def dull(engine: Engine, run: Head, signal: Floats) -> None:
    """Occlusion's low-pass, over a run's interleaved frames. Its state stays with the head that made the run."""
    head, sides = engine.heads[run.index], 1 + run.split
    for side in range(sides):
        state = head.filtered_right if side else head.filtered_left
        if head.filtered_until != run.time:
            state = float(signal[side])
        coefficient = run.openness + run.openness_slope * (run.time - run.began)
        for index in range(side, sides * run.frames, sides):
            state += coefficient * (float(signal[index]) - state)
            signal[index] = state
            coefficient += run.openness_slope
        if side:
            head.filtered_right = state if abs(state) > 1e-20 else 0.0
        else:
            head.filtered_left = state if abs(state) > 1e-20 else 0.0
    head.filtered_until = run.time + run.frames
