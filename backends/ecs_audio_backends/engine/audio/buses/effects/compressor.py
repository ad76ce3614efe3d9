"""A feed-forward compressor with a decoupled peak detector. All channels share one gain, so the image stays put."""

import math

from ....dialect import logic
from ....rows.common import Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level

HOLD_SECONDS = 0.0126  # Half a cycle of 40 Hz, so that a steady note has a steady gain, however short the release.
SAME_PEAK = 0.99  # The crests of a steady note fall between samples, so they differ a little.
_LOG_THRESHOLD, _SLOPE, _ATTACK, _RELEASE, _GAIN = range(5)  # The parameters. The slope is 1 / ratio - 1.
_PEAK, _HOLD, _ENVELOPE = range(3)  # The state.


@logic
def run_compressor(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    """The send does not steer the gain, but is scaled by it like the speakers."""
    now = engine.now
    state = effect.state
    parameters = effect.parameters
    samples = bus.samples
    peak = float(state[_PEAK])
    hold_frames = int(state[_HOLD])
    envelope = float(state[_ENVELOPE])
    attack = parameters[_ATTACK].target
    release = parameters[_RELEASE].target
    for index in range(frames):
        loudest = 0.0
        for channel in range(engine.width):
            loudest = max(loudest, abs(float(samples[channel * bus.stride + index])))
        if loudest >= SAME_PEAK * peak:
            peak = max(peak, loudest)
            hold_frames = int(HOLD_SECONDS * engine.frequency)
        elif hold_frames:
            hold_frames -= 1
        else:
            peak += release * (loudest - peak)
        envelope = min(peak, envelope + attack * (peak - envelope))
        excess = max(0.0, math.log(envelope + 1e-30) - level(parameters[_LOG_THRESHOLD], now + index))
        gain = level(parameters[_GAIN], now + index) * math.exp(excess * level(parameters[_SLOPE], now + index))
        for channel in range(bus.width):
            samples[channel * bus.stride + index] *= gain
    state[_PEAK] = peak
    state[_HOLD] = hold_frames
    state[_ENVELOPE] = envelope
    return peak
