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
    values = params.targets.values
    # A glide ends on a tick, so that it is one straight line within any chunk.
    glide = (now | (engine.ramp - 1)) + 1 + GLIDE_TICKS * engine.ramp - now
    asleep = effect.quiet_frames >= effect.ring_frames
    effect.next = params.next
    for index in range(len(values)):
        steer(effect.parameters[index], now, float(values[index]), 0 if params.sudden or asleep else glide)
    steer(effect.presence, now, params.presence, glide if params.input.used_until >= now else 0)


@logic
def run_effects(engine: Engine, group: GroupBus, bus: Bus, frames: int) -> None:
    now = engine.now
    effect = group.effect
    dry = engine.signal
    for _ in range(group.effects):
        loudest = 0.0
        for channel in range(bus.width):
            loudest = max(loudest, sane_peak(plane(bus, channel, frames)))
        presence = level(effect.presence, now)
        slope = (level(effect.presence, now + frames) - presence) / frames
        if (presence or slope) and (loudest > QUIET or effect.quiet_frames < effect.ring_frames):
            if slope:  # What goes in fades as well as what comes out, or an echo would repeat the edge.
                copy(dry, bus.samples)
                for channel in range(bus.width):
                    scale(plane(bus, channel, frames), presence, slope)
            _run(engine, effect, bus, frames, loudest)
            if slope:
                for channel in range(bus.width):
                    block = plane(bus, channel, frames)
                    before = dry[channel * STRIDE : channel * STRIDE + frames]
                    add(block, before, -presence, -slope)
                    scale(block, presence, slope)
                    add(block, before, 1.0, 0.0)
            group.speakers.used_until = max(group.speakers.used_until, now + frames)
            if bus is group.planes:
                group.send.used_until = group.speakers.used_until
        effect = effect.next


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
