"""Runs a group's effects one after another."""

from ....dialect import copy, logic
from ....rows.common import STRIDE, Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....rows.groups import EffectParams, GroupBus
from ....shared.ramps import level, steer
from ....shared.sleep import is_asleep
from ...mix.blocks import add, plane, sane_peak, scale
from .lines import copy_flushed
from .registry import run_kernel

GLIDE_TICKS = 4
QUIET = 1e-7


@logic
def take_effect_params(engine: Engine, params: EffectParams) -> None:
    effect = params.effect
    now = engine.now
    effect.next = params.next
    glide = 0 if params.sudden or is_asleep(effect) else glide_frames(engine, 0)
    values = params.targets.values
    for index in range(len(values)):
        steer(effect.parameters[index], now, float(values[index]), glide)
    is_sounding = params.input.used_until >= now
    steer(effect.presence, now, params.presence, glide_frames(engine, params.presence_frames) if is_sounding else 0)


@logic
def glide_frames(engine: Engine, at_least: int) -> int:
    """A glide ends on a tick, so that it is one straight line within any chunk."""
    end = engine.now + max(at_least, GLIDE_TICKS * engine.ramp)
    return (end | (engine.ramp - 1)) + 1 - engine.now


@logic
def run_effects(engine: Engine, group: GroupBus, bus: Bus, frames: int) -> None:
    effect = group.effect
    for _ in range(group.effects):
        run_effect(engine, effect, group, bus, frames)
        effect = effect.next


@logic
def run_effect(engine: Engine, effect: EffectState, group: GroupBus, bus: Bus, frames: int) -> None:
    """Skips an effect that has faded out, or that has no input and has rung out."""
    now = engine.now
    loudest = 0.0
    for channel in range(bus.width):
        loudest = max(loudest, sane_peak(plane(bus, channel, frames)))
    presence = level(effect.presence, now)
    slope = (level(effect.presence, now + frames) - presence) / frames
    is_awake = loudest > QUIET or not is_asleep(effect)
    if not is_awake or not (presence or slope):
        return
    if slope:
        _run_fading(engine, effect, bus, frames, loudest, presence, slope)
    else:
        run_awake(engine, effect, bus, frames, loudest)
    group.speakers.used_until = max(group.speakers.used_until, now + frames)


@logic
def _run_fading(
    engine: Engine, effect: EffectState, bus: Bus, frames: int, loudest: float, presence: float, slope: float
) -> None:
    """Adds a share of what the effect changes. Its input fades as well, or an echo would repeat the edge."""
    dry = engine.signal
    copy(dry, bus.samples)
    for channel in range(bus.width):
        scale(plane(bus, channel, frames), presence, slope)
    run_awake(engine, effect, bus, frames, loudest)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        before = dry[channel * STRIDE : channel * STRIDE + frames]
        add(block, before, -presence, -slope)
        scale(block, presence, slope)
        add(block, before, 1.0, 0.0)


@logic
def run_awake(engine: Engine, effect: EffectState, bus: Bus, frames: int, loudest: float) -> None:
    stored = run_kernel(engine, effect, bus, frames)
    effect.quiet_frames = 0 if max(loudest, stored) > QUIET else effect.quiet_frames + frames
    # One channel may decay towards denormal numbers while another keeps the effect awake.
    copy_flushed(effect.state, effect.state)
