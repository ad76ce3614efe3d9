"""What both bodies of the mix share: the choice of a resampler, a run's low-pass and its sends."""

from ...dialect import Doubles, Floats, logic
from ...rows.common import ONE
from ...rows.engine import Engine
from ...rows.mixing import MixState, Run, Send
from ...rows.resampling import CUBIC_TAPS
from .blocks import COUNTING, add, plane
from .resampling import filter_for

_NEGLIGIBLE = 1e-20  # A filter forgets less than this, before it decays into slow denormal numbers.


@logic
def taps_for(engine: Engine, step: int, phase: int) -> int:
    """How many frames make one. At a single tap, the samples pass bit for bit."""
    if step == ONE and phase == 0:
        return 1
    return filter_for(engine, step).reach if engine.high_quality else CUBIC_TAPS


@logic
def is_filtered(state: MixState) -> bool:
    return state.coefficient < 1.0 or state.coefficient_slope != 0.0


def one_pole(target: Floats, samples: Floats, sides: int, coefficient: float, slope: float, last: Floats) -> None:
    """`y += c * (x - y)` over interleaved frames, from the outputs in `last`, with `c` rising by `slope` a frame.

    The target may be `samples` itself. The tuned body needs a number of frames that is a multiple of 4.
    """
    frames = samples[: len(target)].reshape(-1, sides).astype(float)
    if slope:
        target[:] = _gliding_one_pole(frames, coefficient + slope * COUNTING[: len(frames), None].astype(float), last)
        return
    decay = 1.0 - coefficient
    outputs = coefficient * frames.ravel()
    outputs[:sides] += decay * last[:sides]
    span = sides
    while span < len(outputs) and decay > _NEGLIGIBLE:  # A prefix scan: each pass doubles what an output has heard.
        outputs[span:] += decay * outputs[:-span]
        decay *= decay
        span *= 2
    target[:] = outputs


def _gliding_one_pole(frames: Doubles, coefficients: Doubles, last: Floats) -> Doubles:
    """The same scan, with a decay for each frame."""
    outputs = coefficients * frames
    decays = 1.0 - coefficients
    outputs[0] += decays[0] * last[: frames.shape[1]]
    span = 1
    while span < len(outputs):
        outputs[span:] += decays[span:] * outputs[:-span]
        decays[span:] = decays[span:] * decays[:-span]
        span *= 2
    return outputs.ravel()


@logic
def low_pass(engine: Engine, run: Run, target: Floats, samples: Floats) -> None:
    """A voice's low-pass, over a run's interleaved frames."""
    state = run.state
    memory = engine.memories[state.memory]
    sides = 1 + state.split
    last = engine.scratch[0:2]
    if memory.until == run.time and run.time != state.fresh_at:
        last[0] = memory.left if state.split else 0.5 * (memory.left + memory.right)  # Its leader may have been split.
        last[1] = memory.right
    else:
        last[0] = samples[0]
        last[1] = samples[sides - 1]
    slope = state.coefficient_slope
    one_pole(target, samples, sides, state.coefficient + slope * (run.time - state.began), slope, last)
    left = float(target[sides * (run.frames - 1)])
    right = float(target[sides * run.frames - 1])
    memory.left = left if abs(left) > _NEGLIGIBLE else 0.0
    memory.right = right if abs(right) > _NEGLIGIBLE else 0.0
    memory.until = run.time + run.frames


@logic
def add_sends(engine: Engine, run: Run, signal: Floats, gain: float) -> None:
    """Adds one channel of a run's signal, over the whole chunk, to its group's send planes."""
    _add_send(engine, run, run.state.listener_send, signal, gain)
    _add_send(engine, run, run.state.room_send, signal, gain)


@logic
def _add_send(engine: Engine, run: Run, send: Send, signal: Floats, gain: float) -> None:
    state = run.state
    slope = send.slope if state.ramping else 0.0
    if send.gain or slope:
        group = state.group
        group.planes.width = max(group.planes.width, engine.width + send.plane + 1)
        start = send.gain + slope * (engine.now - state.began)
        add(plane(group.sends, send.plane, len(signal)), signal, gain * start, gain * slope)
