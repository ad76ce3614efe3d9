"""Second-order Butterworth filters in Zavalishin's state-variable form, which stays stable while it glides."""

import math

from ....dialect import logic
from ....rows.common import Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level
from ...mix.blocks import plane
from .lines import copy_flushed


@logic
def cutoff_parameter(hertz: float, frequency: int) -> float:
    """A filter's one parameter. It is a logarithm, so that a glide is even in pitch."""
    return math.log(math.tan(math.pi * min(hertz / frequency, 0.49)))


@logic
def run_low_pass(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    return _filter(effect, bus, engine.now, frames, 0)


@logic
def run_high_pass(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    return _filter(effect, bus, engine.now, frames, 1)


@logic
def _filter(effect: EffectState, bus: Bus, now: int, frames: int, high_pass: int) -> float:
    start = level(effect.parameters[0], now)
    growth = math.exp((level(effect.parameters[0], now + frames) - start) / frames)
    state = effect.state
    stored = 0.0
    damping = math.sqrt(2.0)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        band_state = float(state[2 * channel])
        low_state = float(state[2 * channel + 1])
        warp = math.exp(start)
        for index in range(frames):
            norm = 1.0 / (1.0 + warp * (damping + warp))
            high = (float(block[index]) - (damping + warp) * band_state - low_state) * norm
            band = warp * high + band_state
            low = warp * band + low_state
            band_state = band + warp * high
            low_state = low + warp * band
            block[index] = high if high_pass else low
            warp *= growth
        copy_flushed(block, block)  # A high cutoff falls through the denormal numbers within one chunk.
        state[2 * channel] = band_state
        state[2 * channel + 1] = low_state
        stored = max(stored, abs(band_state) + abs(low_state))
    return stored
