"""The stream's callback: from the engine's rate and channels to the device's."""

import math

from ..dialect import Floats, logic
from ..rows.callback import CallbackContext
from ..rows.common import ONE
from ..shared.ramps import steer
from .buses.output import take_mono
from .commits import take_commits
from .mix.blocks import clear, copy, interleave, plane, scale_by
from .mix.mixing import resample_sinc
from .render import render_chunk

OUTPUT_UNDERFLOW = 4  # PortAudio's flag.
CONVERT_FRAMES = 64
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
        context.dac_origin = dac_time - (engine.now - context.filled) / engine.frequency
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
    done = 0
    mix = engine.master.speakers
    backlog = context.backlog
    sinc = context.sinc
    # Converting the rate can overshoot the limiter's ceiling, and runs a little behind the slider's ramp.
    settled = engine.slider.end == 0 or engine.now - context.filled >= engine.slider.end + sinc.taps
    ceiling = (engine.slider.target if settled else 1.0) if engine.limiter.span else math.inf
    while done < frames:
        bus = mix
        count = frames - done
        missing = count
        if context.step != ONE:
            count = min(count, CONVERT_FRAMES)
            missing = ((context.phase + context.step * (count + 3)) >> 32) + sinc.taps - context.filled
        if missing > 0:
            now = engine.now
            made = render_chunk(engine, missing)
            if not engine.mixing:
                done += made
                continue
            if now < context.level.end or context.level.target != 1.0:
                for channel in range(mix.width):
                    scale_by(plane(mix, channel, made), context.level, now)
            if context.step != ONE:
                for channel in range(mix.width):
                    start = channel * backlog.stride + context.filled
                    copy(backlog.samples[start : start + made], plane(mix, channel, made))
                context.filled += made
                continue
            count = made
        else:
            bus = context.converted
            travelled = context.phase + context.step * count
            for channel in range(mix.width):
                waiting = plane(backlog, channel, context.filled)
                resample_sinc(plane(bus, channel, (count + 3) & -4), waiting, context.phase, context.step, sinc)
                copy(waiting, waiting[travelled >> 32 : context.filled])
            context.filled -= travelled >> 32
            context.phase = travelled & (ONE - 1)
        interleave(
            output[done * context.channels : (done + count) * context.channels], bus, count, context.matrix, ceiling
        )
        done += count
