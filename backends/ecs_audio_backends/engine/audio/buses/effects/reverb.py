"""A feedback delay network after Jot: sixteen lines and a Hadamard matrix, behind all-pass diffusers."""

import math

from ....dialect import logic
from ....rows.common import STRIDE, Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level
from ...mix.blocks import add, butterfly, clear, copy, peak, plane, scale, scale_by
from .lines import line, put, tap

LINES = 16
DIFFUSERS = 4  # For each side.
# Seconds. Every delay is longer than a chunk, so whole chunks go at once.
SHORTEST = 0.021
LONGEST = 0.079
DIFFUSION = 0.55
DAMPING_REACH = 0.75  # Full damping takes this share off the decay time of the highest frequencies.


@logic
def run_reverb(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    """Parameters: the seconds to fall by 60 dB, the damping, the wet level and the dry level."""
    decay = effect.parameters[0]
    damping = effect.parameters[1]
    now = engine.now
    frequency = engine.frequency
    scratch = engine.scratch
    delayed = scratch[LINES * STRIDE : LINES * STRIDE + frames]
    feed = scratch[(LINES + 1) * STRIDE : (LINES + 1) * STRIDE + frames]
    # Gains move in a straight line from tick to tick, wherever the chunk lies between them.
    since = max(now & -engine.ramp, decay.begin)
    until = (now | (engine.ramp - 1)) + 1
    fall = -6.9078 / level(decay, since)
    next_fall = -6.9078 / level(decay, until)
    extra_fall = fall * (1.0 / (1.0 - DAMPING_REACH * level(damping, until)) - 1.0)
    kept = next_kept = 0.0  # The share of the energy that survives a trip through the lines.
    clear(scratch[0 : LINES * STRIDE])
    for index in range(LINES):
        delay = int(frequency * SHORTEST * math.exp(math.log(LONGEST / SHORTEST) * index / (LINES - 1))) | 1
        # A quarter makes the Hadamard matrix lossless.
        gain = 0.25 * math.exp(fall * delay / frequency)
        next_gain = 0.25 * math.exp(next_fall * delay / frequency)
        kept += gain * gain
        next_kept += next_gain * next_gain
        slope = (next_gain - gain) / (until - since)
        gain += slope * (now - since)
        smear = 0.5 - 0.5 * math.exp(extra_fall * delay / frequency)
        block = scratch[index * STRIDE : index * STRIDE + frames]
        tap(block, line(effect, index), now - delay, gain * (1.0 - smear), slope * (1.0 - smear))
        tap(block, line(effect, index), now - delay - 1, gain * smear, slope * smear)
    half = STRIDE
    while half < LINES * STRIDE:
        for start in range(0, LINES * STRIDE, 2 * half):
            butterfly(scratch[start : start + half], scratch[start + half : start + 2 * half])
        half *= 2

    # Scaled so that noise comes back at about the wet level, whatever the decay.
    drive = math.sqrt(1.0 / kept - 1.0)
    drive_slope = (math.sqrt(1.0 / next_kept - 1.0) - drive) / (until - since)
    drive += drive_slope * (now - since)
    wet = level(effect.parameters[2], now)
    wet_slope = (level(effect.parameters[2], now + frames) - wet) / frames
    stored = 0.0
    for side in range(2):
        clear(feed)
        for channel in range(side, engine.width, 2):
            add(feed, plane(bus, channel, frames), drive, drive_slope)
        for channel in range(side, bus.width, 2):
            scale_by(plane(bus, channel, frames), effect.parameters[3], now)
        for stage in range(DIFFUSERS):
            memory = line(effect, LINES + side * DIFFUSERS + stage)
            delay = max(engine.chunk, int(frequency * 0.0053)) + int(frequency * (0.0017 * stage + 0.00061 * side))
            clear(delayed)
            tap(delayed, memory, now - delay - stage * stage * 7, 1.0, 0.0)
            add(feed, delayed, DIFFUSION, 0.0)
            put(memory, now, feed)
            scale(feed, -DIFFUSION, 0.0)
            add(feed, delayed, 1.0, 0.0)
        for channel in range(side, engine.width, 2):
            if channel // 2 != 1 or engine.width < 6:  # Nothing for the centre and the subwoofer.
                start = (channel + 2) * STRIDE
                add(plane(bus, channel, frames), scratch[start : start + frames], wet, wet_slope)
        for index in range(side, LINES, 2):
            copy(delayed, scratch[index * STRIDE : index * STRIDE + frames])
            add(delayed, feed, -1.0 if index % 3 == 0 else 1.0, 0.0)
            put(line(effect, index), now, delayed)
        stored = max(stored, peak(delayed))
    return stored
