"""The last steps of the mix: mono, the limiter, the master's slider, and the meter."""

from ...dialect import clear, logic
from ...rows.common import METER_FRAMES, STRIDE, Bus
from ...rows.engine import Engine
from ...shared.ramps import level, steer
from ..mix.blocks import add, plane, scale_by
from .limiter import limit
from .meter import measure


@logic
def finish_mix(engine: Engine, frames: int) -> None:
    now = engine.now
    bus = engine.master.speakers
    if engine.commit.mono or level(engine.mono, now):
        _fold_to_mono(engine, bus, frames)
    limit(engine, bus, frames)
    for channel in range(bus.width):
        scale_by(plane(bus, channel, frames), engine.slider, now)
    measure(engine.master.meter, bus, now, frames)
    engine.peaks[now // METER_FRAMES % len(engine.peaks)] = engine.master.meter.peak


@logic
def take_mono(engine: Engine) -> None:
    sounding = engine.master.speakers.used_until >= engine.now
    steer(engine.mono, engine.now, float(engine.commit.mono), 4 * engine.ramp if sounding else 0)


@logic
def _fold_to_mono(engine: Engine, bus: Bus, frames: int) -> None:
    """Crossfades to the same signal on both front speakers, and silence on the others."""
    mono = engine.scratch[0:frames]
    change = engine.scratch[STRIDE : STRIDE + frames]
    clear(mono)
    for channel in range(bus.width):
        add(mono, plane(bus, channel, frames), engine.mono_weights[channel], 0.0)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        clear(change)
        add(change, block, -1.0, 0.0)
        scale_by(change, engine.mono, engine.now)
        add(block, change, 1.0, 0.0)
    scale_by(mono, engine.mono, engine.now)
    for side in range(2):
        add(plane(bus, side, frames), mono, 1.0, 0.0)
