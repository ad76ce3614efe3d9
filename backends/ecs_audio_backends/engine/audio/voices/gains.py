"""The straight lines along which a slot's gains, send and low-pass move."""

from ...dialect import logic
from ...rows.common import MAX_GLIDE_SECONDS, NEVER
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.voices import Slot
from ...shared.one_pole import in_series
from ...shared.ramps import aim, level, next_corner, set_level, steer
from ...shared.transport import gain_at
from .panning import find_pan
from .sends import aim_sends, have_sends_moved, start_sends, turn_sends

RETURN_SECONDS = 0.05
STILL_SECONDS = 0.25  # A move after this long at rest is a jump, not part of a path.


@logic
def start_gains(engine: Engine, slot: Slot, state: MixState, now: int, keeps_attack: bool) -> None:
    find_pan(engine, slot.panning, state)
    gain = gain_at(slot.transport, now) if keeps_attack else 0.0
    for channel in range(max(state.width, state.bus.width)):
        pan = engine.pan[channel] if channel < state.width else 0.0
        slot.pan_from[channel] = 0.0
        slot.pan_to[channel] = pan
        state.gains[channel] = gain * pan
        state.slopes[channel] = 0.0
    start_sends(slot, state, gain)
    set_level(slot.coefficient, slot.panning.coefficient)
    state.coefficient = _coefficient_at(slot, now)
    rise = max(int(RETURN_SECONDS * engine.frequency), slot.panning.glide)
    aim(slot.glide, now, 0.0, 1.0, rise if slot.returning else 0)
    slot.settle = now if keeps_attack else now + engine.ramp
    slot.moved_at = now
    slot.stale = 0
    slot.returning = 0


@logic
def aim_pan(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Glides to a new place over the time since the last move, so that a path is smooth at any frame rate."""
    slot.stale = 0
    find_pan(engine, slot.panning, state)
    frames = _glide_frames(engine, slot, now)
    moved = have_sends_moved(slot, state)
    for channel in range(state.width):
        moved |= engine.pan[channel] != slot.pan_to[channel]
    if moved:
        _begin_glide(engine, slot, state, now, frames)
    steer(slot.coefficient, now, slot.panning.coefficient, frames)


@logic
def _glide_frames(engine: Engine, slot: Slot, now: int) -> int:
    frames = max(engine.ramp, slot.panning.glide, slot.glide.end - now)
    interval = now - slot.moved_at
    if slot.panning.positioned and interval < STILL_SECONDS * engine.frequency:
        return max(frames, min(interval, int(MAX_GLIDE_SECONDS * engine.frequency)))
    return frames


@logic
def _begin_glide(engine: Engine, slot: Slot, state: MixState, now: int, frames: int) -> None:
    """Heads for `engine.pan`, from the point that the last glide has reached."""
    pan = engine.pan
    pan_from = slot.pan_from
    pan_to = slot.pan_to
    progress = level(slot.glide, now)
    for channel in range(state.width):
        pan_from[channel] += (pan_to[channel] - pan_from[channel]) * progress
        pan_to[channel] = pan[channel]
    turn_sends(slot, state, progress)
    aim(slot.glide, now, 0.0, 1.0, frames)
    slot.moved_at = now


@logic
def aim_gains(engine: Engine, slot: Slot, state: MixState, now: int, tick: int) -> int:
    """Draws a straight line from the present gains to those at the next corner, and returns when to draw again."""
    filter_corner = min(next_corner(slot.coefficient, now), next_corner(slot.transport.low_pass, now))
    corner = slot.settle if now < slot.settle else min(filter_corner, _gain_corner(engine, slot, now, tick))
    state.ramping = corner < NEVER
    per_frame = 1.0 / (corner - now) if state.ramping else 0.0
    gain = gain_at(slot.transport, corner)
    progress = level(slot.glide, corner)
    aim_sends(slot, state, gain, progress, per_frame)
    state.audible = _aim_channels(slot, state, gain, progress, per_frame) or state.sends != 0
    coefficient = _coefficient_at(slot, corner)
    if filter_corner == NEVER and now >= slot.settle:
        state.coefficient = coefficient
    state.coefficient_slope = (coefficient - state.coefficient) * per_frame
    return corner


@logic
def _gain_corner(engine: Engine, slot: Slot, now: int, tick: int) -> int:
    """Until when one straight line will do. A product of two ramps is a curve, which takes a line for each tick."""
    transport = slot.transport
    gain_end = next_corner(transport.gain, now)
    envelope_end = next_corner(transport.envelope, now)
    glide_end = next_corner(slot.glide, now)
    corner = min(gain_end, envelope_end, glide_end)
    ramps = (gain_end < NEVER) + (envelope_end < NEVER) * (1 + transport.equal_power) + (glide_end < NEVER)
    if ramps > 1 or now < transport.low_pass.end:
        # A whole ramp ahead, so that a line redrawn between ticks is never steep.
        return min(corner, tick if tick - now >= engine.ramp else tick + engine.ramp)
    return corner


@logic
def _aim_channels(slot: Slot, state: MixState, gain: float, progress: float, per_frame: float) -> bool:
    """With a `per_frame` of 0 the gains jump to their targets. Returns whether any is heard."""
    gains = state.gains
    slopes = state.slopes
    pan_from = slot.pan_from
    pan_to = slot.pan_to
    audible = False
    for channel in range(state.width):
        target = gain * (pan_to[channel] * progress + pan_from[channel] * (1.0 - progress))
        if not per_frame:
            gains[channel] = target
        slopes[channel] = (target - gains[channel]) * per_frame
        audible |= target != 0.0 or gains[channel] != 0.0
    return audible


@logic
def _coefficient_at(slot: Slot, time: int) -> float:
    return in_series(level(slot.coefficient, time), level(slot.transport.low_pass, time))
