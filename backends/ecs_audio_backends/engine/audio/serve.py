"""The stream's callback: from the engine's rate and channels to the device's."""

import math

from ..dialect import Floats, clear, copy, logic
from ..rows.callback import CONVERT_FRAMES, CallbackContext
from ..rows.common import ONE, Bus
from ..shared.ramps import steer
from .buses.output import take_mono
from .commits import take_commits
from .conversion import convert, frames_missing
from .mix.blocks import interleave, plane, plane_from, scale_by
from .render import render_chunk

OUTPUT_UNDERFLOW = 4  # PortAudio's flag.
ROUNDING_MARGIN = 1 - 1e-6  # Keeps rounding from taking a limited sample past the master's slider.


@logic
def serve(context: CallbackContext, output: Floats, frames: int, flags: int, dac_time: float) -> None:
    """Fills `output` with interleaved frames. With an empty `output`, it only lets the frames pass."""
    # The game clears `open` and then reads `busy`, so one of the two sides always sees the other.
    context.busy = 1
    if context.open:
        engine = context.engine
        if flags & OUTPUT_UNDERFLOW:
            context.underflows += 1
        context.dac_origin = dac_time - (engine.now - context.converter.filled) / engine.frequency
        engine.mixing = len(output) > 0 or frames == 0
        steer(context.level, engine.now, 0.0 if context.closing else 1.0, engine.ramp)
        take_commits(engine)
        take_mono(engine)
        engine.limiter.ceiling = (1.0 if engine.slider.target == 1.0 else ROUNDING_MARGIN) / context.headroom
        _fill(context, output, frames)
        context.faded = context.level.target == 0.0 and engine.now >= context.level.end
    else:
        clear(output)
    context.callbacks += 1
    context.busy = 0


@logic
def _fill(context: CallbackContext, output: Floats, frames: int) -> None:
    engine = context.engine
    ceiling = _ceiling(context)
    done = 0
    while done < frames:
        if not engine.mixing:
            done += render_chunk(engine, frames - done)
        else:
            bus, count = _next_frames(context, frames - done)
            block = output[done * context.channels : (done + count) * context.channels]
            interleave(block, bus, count, context.matrix, ceiling)
            done += count


@logic
def _ceiling(context: CallbackContext) -> float:
    """Where the output is clipped. Converting the rate can overshoot the limiter, and lags behind the slider's ramp."""
    engine = context.engine
    slider = engine.slider
    if not engine.limiter.span:
        return math.inf
    is_settled = slider.end == 0 or engine.now - context.converter.filled >= slider.end + context.converter.sinc.taps
    return slider.target if is_settled else 1.0


@logic
def _next_frames(context: CallbackContext, wanted: int) -> tuple[Bus, int]:
    """Makes up to `wanted` frames at the device's rate. Returns the bus that they are on, and their number."""
    speakers = context.engine.master.speakers
    converter = context.converter
    if converter.step == ONE:
        return speakers, _render(context, wanted)
    count = min(wanted, CONVERT_FRAMES)
    while frames_missing(converter, count) > 0:
        made = _render(context, frames_missing(converter, count))
        for channel in range(speakers.width):
            copy(plane_from(converter.backlog, channel, converter.filled, made), plane(speakers, channel, made))
        converter.filled += made
    convert(converter, count)
    return converter.converted, count


@logic
def _render(context: CallbackContext, wanted: int) -> int:
    """Renders a chunk under the stream's own fade in or out, and returns its length."""
    engine = context.engine
    now = engine.now
    made = render_chunk(engine, wanted)
    if now < context.level.end or context.level.target != 1.0:
        for channel in range(engine.master.speakers.width):
            scale_by(plane(engine.master.speakers, channel, made), context.level, now)
    return made
