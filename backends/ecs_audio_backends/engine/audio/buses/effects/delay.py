"""Echoes, from one delay line for each channel."""

from ....dialect import logic
from ....rows.common import STRIDE, Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level
from ...mix.blocks import add, clear, copy, peak, plane_from
from .lines import line, put, tap

CROSSFADE_TICKS = 4
_OLD, _NEW, _LEFT = range(3)  # The state: two delays, and the frames left of the crossfade between them.


@logic
def run_delay(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    """Parameters: the time in frames, the feedback and the wet level. A new time crossfades: a glide detunes."""
    state = effect.state
    parameters = effect.parameters
    length = CROSSFADE_TICKS * engine.ramp
    wanted = int(parameters[0].target)
    stored = 0.0
    done = 0
    while done < frames:
        if not state[_LEFT] and wanted != state[_NEW]:
            state[_LEFT] = length if state[_NEW] else 0
            state[_OLD] = state[_NEW]
            state[_NEW] = wanted
        old = int(state[_OLD])
        new = int(state[_NEW])
        left = int(state[_LEFT])
        time = engine.now + done
        count = min(frames - done, new)
        if left:
            count = min(count, min(old, left))
            state[_LEFT] = left - count
        feedback = level(parameters[1], time)
        wet = level(parameters[2], time)
        feedback_slope = (level(parameters[1], time + count) - feedback) / count
        wet_slope = (level(parameters[2], time + count) - wet) / count
        echo = engine.scratch[0:count]
        fed = engine.scratch[STRIDE : STRIDE + count]
        for channel in range(bus.width):
            block = plane_from(bus, channel, done, count)
            memory = line(effect, channel)
            clear(echo)
            tap(echo, memory, time - new, 1.0 - left / length, 1.0 / length if left else 0.0)
            if left:
                tap(echo, memory, time - old, left / length, -1.0 / length)
            stored = max(stored, peak(echo))
            copy(fed, block)
            add(fed, echo, feedback, feedback_slope)
            put(memory, time, fed)
            add(block, echo, wet, wet_slope)
        done += count
    return stored
