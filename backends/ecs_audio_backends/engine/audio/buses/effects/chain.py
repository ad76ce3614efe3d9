"""Runs a group's effects one after another, and the reverbs of Zones side by side."""

from ....dialect import logic
from ....rows.common import STRIDE, Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....rows.groups import EffectParams, GroupBus
from ....shared.ramps import level, steer
from ...mix.blocks import add, clear, copy, plane, sane_peak, scale
from .lines import copy_flushed
from .registry import run_kernel

GLIDE_TICKS = 4
QUIET = 1e-7


@logic
def take_effect_params(engine: Engine, params: EffectParams) -> None:
    effect = params.effect
    now = engine.now
    effect.next = params.next
    is_asleep = effect.quiet_frames >= effect.ring_frames
    glide = 0 if params.sudden or is_asleep else _glide_frames(engine, 0)
    values = params.targets.values
    for index in range(len(values)):
        steer(effect.parameters[index], now, float(values[index]), glide)
    is_sounding = params.input.used_until >= now
    steer(effect.presence, now, params.presence, _glide_frames(engine, params.presence_frames) if is_sounding else 0)


@logic
def _glide_frames(engine: Engine, at_least: int) -> int:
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
    is_awake = loudest > QUIET or effect.quiet_frames < effect.ring_frames
    if not is_awake or not (presence or slope):
        return
    if slope:
        _run_fading(engine, effect, bus, frames, loudest, presence, slope)
    else:
        _run(engine, effect, bus, frames, loudest)
    group.speakers.used_until = max(group.speakers.used_until, now + frames)
    if bus is group.planes:
        group.send.used_until = group.speakers.used_until


@logic
def _run_fading(
    engine: Engine, effect: EffectState, bus: Bus, frames: int, loudest: float, presence: float, slope: float
) -> None:
    """Adds a share of what the effect changes. Its input fades as well, or an echo would repeat the edge."""
    dry = engine.signal
    copy(dry, bus.samples)
    for channel in range(bus.width):
        scale(plane(bus, channel, frames), presence, slope)
    _run(engine, effect, bus, frames, loudest)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        before = dry[channel * STRIDE : channel * STRIDE + frames]
        add(block, before, -presence, -slope)
        scale(block, presence, slope)
        add(block, before, 1.0, 0.0)


@logic
def run_zone_reverbs(engine: Engine, frames: int) -> None:
    """Gives each reverb the master's send, times its presence, and adds what comes back to the master's speakers."""
    now = engine.now
    effect = engine.commit.reverb
    bus = engine.reverb_bus
    speakers = engine.master.speakers
    send = plane(engine.master.send, 0, frames)
    sent = sane_peak(send)
    for _ in range(engine.commit.reverbs):
        weight = level(effect.presence, now)
        slope = (level(effect.presence, now + frames) - weight) / frames
        loudest = sent if weight or slope else 0.0
        if loudest > QUIET or effect.quiet_frames < effect.ring_frames:
            clear(bus.samples)
            for side in range(2):
                add(plane(bus, side, frames), send, weight, slope)
            _run(engine, effect, bus, frames, loudest)
            add(speakers.samples, bus.samples, 1.0, 0.0)
            speakers.used_until = max(speakers.used_until, now + frames)
        effect = effect.next


@logic
def _run(engine: Engine, effect: EffectState, bus: Bus, frames: int, loudest: float) -> None:
    stored = run_kernel(engine, effect, bus, frames)
    effect.quiet_frames = 0 if max(loudest, stored) > QUIET else effect.quiet_frames + frames
    # One channel may decay towards denormal numbers while another keeps the effect awake.
    copy_flushed(effect.state, effect.state)
