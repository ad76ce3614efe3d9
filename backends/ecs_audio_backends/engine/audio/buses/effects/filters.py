"""Second-order Butterworth filters in Zavalishin's state-variable form, which stays stable while it glides."""

import math

from ....dialect import Floats, logic
from ....rows.common import Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level
from ...mix.blocks import peak, plane
from .lines import copy_flushed

_DAMPING = math.sqrt(2.0)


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
    for channel in range(0, bus.width, 2):
        other = min(channel + 1, bus.width - 1)  # An odd channel is its own partner.
        _filter_pair(effect.state, bus, channel, other, frames, math.exp(start), growth, high_pass)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        copy_flushed(block, block)  # A high cutoff falls through the denormal numbers within one chunk.
    return 2.0 * peak(effect.state[0 : 2 * bus.width])


@logic
def _filter_pair(
    state: Floats, bus: Bus, first: int, second: int, frames: int, warp: float, growth: float, high_pass: int
) -> None:
    """Each sample waits for the one before, so two channels in one loop take little longer than one."""
    left = plane(bus, first, frames)
    right = plane(bus, second, frames)
    left_band = float(state[2 * first])
    left_low = float(state[2 * first + 1])
    right_band = float(state[2 * second])
    right_low = float(state[2 * second + 1])
    for index in range(frames):
        norm = 1.0 / (1.0 + warp * (_DAMPING + warp))
        left_out, left_band, left_low = _step(float(left[index]), left_band, left_low, warp, norm, high_pass)
        right_out, right_band, right_low = _step(float(right[index]), right_band, right_low, warp, norm, high_pass)
        left[index] = left_out
        right[index] = right_out
        warp *= growth
    state[2 * first] = left_band
    state[2 * first + 1] = left_low
    state[2 * second] = right_band
    state[2 * second + 1] = right_low


@logic
def _step(
    sample: float, band_state: float, low_state: float, warp: float, norm: float, high_pass: int
) -> tuple[float, float, float]:
    """One sample of output, and the two states after it."""
    band = norm * band_state + norm * warp * (sample - low_state)
    low = low_state + warp * band
    out = sample - _DAMPING * band - low if high_pass else low
    return out, 2.0 * band - band_state, 2.0 * low - low_state
