"""Echoes, from one delay line for each channel."""

from ....dialect import clear, copy, logic
from ....rows.common import STRIDE, Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level
from ...mix.blocks import add, peak, plane_from
from .lines import line, put, tap

CROSSFADE_TICKS = 4
_TIME, _FEEDBACK, _WET = range(3)  # The parameters. The time is in frames.
_OLD, _NEW, _LEFT = range(3)  # The state: two delays, and the frames left of the crossfade between them.


@logic
def run_delay(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    """A new time crossfades with the old, since a glide would detune the echoes."""
    state = effect.state
    wanted = int(effect.parameters[_TIME].target)
    stored = 0.0
    done = 0
    while done < frames:
        if not state[_LEFT] and wanted != state[_NEW]:
            state[_LEFT] = CROSSFADE_TICKS * engine.ramp if state[_NEW] else 0
            state[_OLD] = state[_NEW]
            state[_NEW] = wanted
        left = int(state[_LEFT])
        count = min(frames - done, int(state[_NEW]))  # A span may read only what earlier spans have written.
        if left:
            count = min(count, min(int(state[_OLD]), left))
        stored = max(stored, _echo_span(engine, effect, bus, done, count))
        state[_LEFT] = max(0, left - count)
        done += count
    return stored


@logic
def _echo_span(engine: Engine, effect: EffectState, bus: Bus, start: int, count: int) -> float:
    """Adds the echoes to `count` frames of the chunk, and feeds those to the lines. Returns the echoes' peak."""
    time = engine.now + start
    left = int(effect.state[_LEFT])
    length = CROSSFADE_TICKS * engine.ramp
    feedback = level(effect.parameters[_FEEDBACK], time)
    feedback_slope = (level(effect.parameters[_FEEDBACK], time + count) - feedback) / count
    wet = level(effect.parameters[_WET], time)
    wet_slope = (level(effect.parameters[_WET], time + count) - wet) / count
    echo = engine.scratch[0:count]
    fed = engine.scratch[STRIDE : STRIDE + count]
    loudest = 0.0
    for channel in range(bus.width):
        block = plane_from(bus, channel, start, count)
        memory = line(effect, channel)
        clear(echo)
        tap(echo, memory, time - int(effect.state[_NEW]), 1.0 - left / length, 1.0 / length if left else 0.0)
        if left:
            tap(echo, memory, time - int(effect.state[_OLD]), left / length, -1.0 / length)
        loudest = max(loudest, peak(echo))
        copy(fed, block)
        add(fed, echo, feedback, feedback_slope)
        put(memory, time, fed)
        add(block, echo, wet, wet_slope)
    return loudest
