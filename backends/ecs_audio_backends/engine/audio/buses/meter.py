"""Peak and energy, over windows of METER_FRAMES on the clock."""

from ...dialect import logic
from ...rows.common import METER_FRAMES, Bus, Meter
from ..mix.blocks import energy, plane, sane_peak


@logic
def measure(meter: Meter, bus: Bus, now: int, frames: int) -> None:
    window = now // METER_FRAMES
    if meter.filling != window:
        meter.filling = window
        meter.peak = 0.0
        meter.energy = 0.0
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        meter.peak = max(meter.peak, sane_peak(block))
        meter.energy += energy(block)
    if (now + frames) % METER_FRAMES == 0:
        meter.last_peak = meter.peak
        meter.last_energy = meter.energy
        meter.closed = window + 1
