"""The low-pass that states put on a group. It runs only while some state has lowered it."""

import math

from ...dialect import logic
from ...rows.common import Bus
from ...rows.engine import Engine
from ...rows.groups import OPEN_HERTZ, GroupBus
from ...shared.ramps import aim, level
from .effects.chain import run_effect
from .effects.filters import cutoff_parameter

_OVERDUE = -1  # As `retune_at`: the group is silent, so the filter may jump.


@logic
def start_muffling(engine: Engine, group: GroupBus, is_sounding: bool) -> None:
    if not is_sounding:
        group.retune_at = _OVERDUE
    elif not group.muffled:
        group.retune_at = (engine.now + engine.chunk - 1) & -engine.chunk
    group.muffled = 1


@logic
def muffle(engine: Engine, group: GroupBus, bus: Bus, frames: int) -> None:
    if engine.now >= group.retune_at:
        _retune(engine, group)
    run_effect(engine, group.low_pass, group, bus, frames)


@logic
def _retune(engine: Engine, group: GroupBus) -> None:
    """Aims the filter for one whole chunk of the clock, so that the size of a block never changes the sound.

    Even an open filter changes samples, so it fades in as it leaves the top and out as it gets back there.
    """
    effect = group.low_pass
    cutoff = effect.parameters[0]
    start = engine.now & -engine.chunk
    end = start + engine.chunk
    if engine.now > group.retune_at:
        before = level(group.octaves, max(start, group.octaves.begin))
        cutoff.target = _parameter_at(engine, before)
        effect.presence.target = 1.0 if before > 0.0 else 0.0
    elif not effect.presence.target:
        cutoff.target = _parameter_at(engine, 0.0)
    after = level(group.octaves, end)
    group.muffled = effect.presence.target > 0.0 or after > 0.0
    aim(cutoff, start, cutoff.target, _parameter_at(engine, after), engine.chunk)
    aim(effect.presence, start, effect.presence.target, 1.0 if after > 0.0 else 0.0, engine.chunk)
    group.retune_at = end


@logic
def _parameter_at(engine: Engine, octaves: float) -> float:
    return cutoff_parameter(OPEN_HERTZ * math.exp(-math.log(2.0) * octaves), engine.frequency)
