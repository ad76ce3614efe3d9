"""The engine function of each kind of effect.

To add an effect, write its function, list it in KERNELS, and name it in a subclass of `Effect`. The function changes a
chunk of `bus` in place, and returns the largest value that it still holds, so that it can sleep once that is silent.
If `bus` is wider than `engine.width`, its last plane is the send to the reverbs of Zones.
"""

from collections.abc import Callable
from types import FunctionType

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


@logic
def _bypass(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    return 0.0


_kind = -1
_kernel = _bypass
_otherwise = _bypass


def _branch(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    if effect.kind == _kind:
        return _kernel(engine, effect, bus, frames)
    return _otherwise(engine, effect, bus, frames)


def _dispatcher() -> Kernel:
    """The dialect has no function pointers, so this chains copies of `_branch`, each with globals of its own."""
    run: Kernel = _bypass
    for kind, kernel in enumerate(KERNELS):
        run = logic(FunctionType(_branch.__code__, {**globals(), "_kind": kind, "_kernel": kernel, "_otherwise": run}))
    return run


run_kernel = _dispatcher()
