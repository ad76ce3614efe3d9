"""What both bodies of the mix share: the choice of a resampler, a run's low-pass and its send."""

from ...dialect import Floats, logic
from ...rows.common import ONE
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.resampling import Sinc
from .blocks import COUNTING

_NEGLIGIBLE = 1e-20  # A filter forgets less than this, before it decays into slow denormal numbers.


@logic
def sinc_for(engine: Engine, step: int) -> Sinc:
    index = 0
    while engine.sincs[index].step < step and index + 1 < len(engine.sincs):
        index += 1
    return engine.sincs[index]


@logic
def taps_for(engine: Engine, state: MixState) -> int:
    """How many frames make one. At a single tap, the samples pass bit for bit."""
    if state.step == ONE and state.phase == 0:
        return 1
    return sinc_for(engine, state.step).reach if engine.high_quality else 4


@logic
def is_filtered(run: MixState) -> bool:
    return run.coefficient < 1.0 or run.coefficient_slope != 0.0


def one_pole(target: Floats, samples: Floats, sides: int, coefficient: float, slope: float, last: Floats) -> None:
    """`y += c * (x - y)` over interleaved frames, from the outputs in `last`, with `c` rising by `slope` a frame.

    The target may be the source. The tuned body needs a number of frames that is a multiple of 4.
    """
    coefficients = coefficient + slope * COUNTING[: len(target) // sides, None].astype(float)
    outputs = coefficients * samples[: len(target)].reshape(-1, sides)
    decays = 1.0 - coefficients
    outputs[0] += decays[0] * last[:sides]
    span = 1
    while span < len(outputs):  # A prefix scan: each pass doubles the frames that an output has heard.
        outputs[span:] += decays[span:] * outputs[:-span]
        decays[span:] = decays[span:] * decays[:-span]
        span *= 2
    target[:] = outputs.ravel()


@logic
def low_pass(engine: Engine, run: MixState, target: Floats, samples: Floats) -> None:
    """A voice's low-pass, over a run's interleaved frames."""
    memory = engine.memories[run.memory]
    sides = 1 + run.split
    last = engine.scratch[0:2]
    if memory.until == run.time and run.time != run.fresh_at:
        last[0] = memory.left if run.split else 0.5 * (memory.left + memory.right)  # Its leader may have been split.
        last[1] = memory.right
    else:
        last[0] = samples[0]
        last[1] = samples[sides - 1]
    slope = run.coefficient_slope
    one_pole(target, samples, sides, run.coefficient + slope * (run.time - run.began), slope, last)
    left = float(target[sides * (run.frames - 1)])
    right = float(target[sides * run.frames - 1])
    memory.left = left if abs(left) > _NEGLIGIBLE else 0.0
    memory.right = right if abs(right) > _NEGLIGIBLE else 0.0
    memory.until = run.time + run.frames


@logic
def sends(run: MixState) -> bool:
    return run.send != 0.0 or run.send_slope != 0.0


@logic
def mark_send(run: MixState) -> None:
    """Marks the bus that a run sends to as in use until the run ends."""
    bus = run.group.send
    bus.used_until = max(bus.used_until, run.time + run.frames)


@logic
def send_slope(run: MixState) -> float:
    return run.send_slope if run.ramping else 0.0


@logic
def send_at(run: MixState, time: int) -> float:
    return run.send + send_slope(run) * (time - run.began)
