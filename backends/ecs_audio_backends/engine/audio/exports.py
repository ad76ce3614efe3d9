"""The ways into the audio thread's code: from PortAudio, and from Python."""

from ..dialect import Floats, entry, floats_at, flush_denormals, logic, restore_float_mode, stream_callback
from ..rows.callback import CallbackContext
from ..rows.capture import Intake
from ..rows.common import ONE
from .capture import capture
from .serve import OUTPUT_UNDERFLOW, serve


@stream_callback
def output_callback(
    context: CallbackContext, input: int, output: int, frames: int, flags: int, dac_time: float, now: float
) -> bool:
    _play(context, floats_at(output, frames * context.channels), frames, flags, dac_time, now)
    return context.ends_stream != 0


@stream_callback
def input_callback(
    intake: Intake, input: int, output: int, frames: int, flags: int, dac_time: float, now: float
) -> bool:
    capture(intake, floats_at(input, frames * intake.converter.backlog.width))
    return intake.ends_stream != 0


@entry
def fill_output(context: CallbackContext, output: Floats, frames: int, flags: int, dac_time: float, now: float) -> None:
    _play(context, output, frames, flags, dac_time, now)


@logic
def _play(context: CallbackContext, output: Floats, frames: int, flags: int, dac_time: float, now: float) -> None:
    if context.infers_underflows:
        # The device's buffer is empty, or it emptied while the last block was being mixed. It starts out empty.
        if context.drained_at > 0.0 and (dac_time <= now or now > context.drained_at):
            flags |= OUTPUT_UNDERFLOW
        context.drained_at = dac_time + frames * (context.converter.step / ONE) / context.engine.frequency
    float_mode = flush_denormals()
    serve(context, output, frames, flags, dac_time)
    restore_float_mode(float_mode)
