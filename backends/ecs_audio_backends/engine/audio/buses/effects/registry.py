"""The engine function of each kind of effect.

To add an effect, write its function, add it to KERNELS and `run_kernel`, and name it in a subclass of `Effect`. The
function changes a chunk of `bus` in place. It returns the largest value that it still holds, so that it can sleep once
that is silent. If `bus` is wider than `engine.width`, the rest are its sends to the reverbs of rooms and Zones.
"""

from collections.abc import Callable

from ....dialect import logic
from ....rows.common import Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from . import compressor, delay, filters, reverb

Kernel = Callable[[Engine, EffectState, Bus, int], float]

KERNELS: tuple[Kernel, ...] = (
    filters.run_low_pass,
    filters.run_high_pass,
    delay.run_delay,
    reverb.run_reverb,
    compressor.run_compressor,
)
"""An effect's `kind` is its index here."""

_LOW_PASS = KERNELS.index(filters.run_low_pass)
_HIGH_PASS = KERNELS.index(filters.run_high_pass)
_DELAY = KERNELS.index(delay.run_delay)
_REVERB = KERNELS.index(reverb.run_reverb)
_COMPRESSOR = KERNELS.index(compressor.run_compressor)


@logic
def run_kernel(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    """The dialect has no function pointers, so each kind has a branch."""
    if effect.kind == _LOW_PASS:
        return filters.run_low_pass(engine, effect, bus, frames)
    if effect.kind == _HIGH_PASS:
        return filters.run_high_pass(engine, effect, bus, frames)
    if effect.kind == _DELAY:
        return delay.run_delay(engine, effect, bus, frames)
    if effect.kind == _REVERB:
        return reverb.run_reverb(engine, effect, bus, frames)
    if effect.kind == _COMPRESSOR:
        return compressor.run_compressor(engine, effect, bus, frames)
    return 0.0
