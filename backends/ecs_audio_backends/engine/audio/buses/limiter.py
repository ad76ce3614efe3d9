"""A look-ahead limiter. Its gain moves in straight lines, and is already down when a peak comes out."""

from ...dialect import copy, logic
from ...rows.common import Bus
from ...rows.engine import Engine
from ..mix.blocks import peak, plane, plane_from, sane_peak, scale

HOLD_SECONDS = 0.025  # Longer than half a cycle of the lowest note, so that a steady overload has a steady gain.
RELEASE_SECONDS = 0.025
SAME_GAIN = 1.02  # A peak that needs nearly the present gain renews the hold.
OVERSHOOT = 1.05  # The release heads a little past 1, so that it gets there.


@logic
def limit(engine: Engine, bus: Bus, frames: int) -> None:
    limiter = engine.limiter
    loudest = 0.0
    for channel in range(bus.width):  # Also with the limiter off, as it zeroes any sample that is not finite.
        loudest = max(loudest, sane_peak(plane(bus, channel, frames)))
    if not limiter.span:
        return
    _delay(limiter.delayed, bus, frames)
    is_down = min(limiter.gain, limiter.next_gain) != 1.0
    if is_down or max(loudest, limiter.peak, limiter.last_peak) > limiter.ceiling:
        _apply_gain(engine, bus, frames)
    _keep_history(limiter.delayed, frames)


@logic
def _delay(delayed: Bus, bus: Bus, frames: int) -> None:
    """Puts the chunk after the history in `delayed`, and replaces it with the samples of `delayed.lead` frames ago."""
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        start = channel * delayed.stride
        copy(plane(delayed, channel, frames), block)
        copy(block, delayed.samples[start : start + frames])


@logic
def _keep_history(delayed: Bus, frames: int) -> None:
    for channel in range(delayed.width):
        history = delayed.samples[channel * delayed.stride : (channel + 1) * delayed.stride]
        copy(history, history[frames : frames + delayed.lead])


@logic
def _apply_gain(engine: Engine, bus: Bus, frames: int) -> None:
    """Scales what comes out, and notes the peak of what goes in, a span at a time."""
    limiter = engine.limiter
    span = limiter.span
    done = 0
    while done < frames:
        into = (engine.now + done) % span
        count = min(frames - done, span - into)
        slope = (limiter.next_gain - limiter.gain) / span
        for channel in range(bus.width):
            limiter.peak = max(limiter.peak, peak(plane_from(limiter.delayed, channel, done, count)))
            scale(plane_from(bus, channel, done, count), limiter.gain + slope * into, slope)
        done += count
        if into + count == span:
            _choose_gain(engine)


@logic
def _choose_gain(engine: Engine) -> None:
    """Sets the gain for the end of the span that comes out next. It must suit that span and the one after."""
    limiter = engine.limiter
    allowed = limiter.ceiling / max(limiter.ceiling, limiter.peak, limiter.last_peak)
    gain = limiter.next_gain
    limiter.gain = gain
    limiter.hold_frames -= limiter.span
    if allowed < min(1.0, gain * SAME_GAIN):
        limiter.hold_frames = int(HOLD_SECONDS * engine.frequency)
    if limiter.hold_frames <= 0:
        gain += (OVERSHOOT - gain) * limiter.span / (RELEASE_SECONDS * engine.frequency)
    limiter.next_gain = min(allowed, gain)
    limiter.last_peak = limiter.peak
    limiter.peak = 0.0
