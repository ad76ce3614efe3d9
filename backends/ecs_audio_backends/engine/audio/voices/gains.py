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
    slot.stale = slot.returning = 0


@logic
def aim_pan(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Glides to a new place over the time since the last move, so that a path is smooth at any frame rate."""
    panning = slot.panning
    pan = engine.pan
    pan_from = slot.pan_from
    pan_to = slot.pan_to
    slot.stale = 0
    find_pan(engine, panning, state)
    frames = max(engine.ramp, panning.glide, slot.glide.end - now)
    interval = now - slot.moved_at
    if panning.positioned and interval < STILL_SECONDS * engine.frequency:
        frames = max(frames, min(interval, int(MAX_GLIDE_SECONDS * engine.frequency)))
    moved = have_sends_moved(slot, state)
    for channel in range(state.width):
        moved |= pan[channel] != pan_to[channel]
    if moved:
        progress = level(slot.glide, now)
        for channel in range(state.width):
            pan_from[channel] += (pan_to[channel] - pan_from[channel]) * progress
            pan_to[channel] = pan[channel]
        turn_sends(slot, state, progress)
        aim(slot.glide, now, 0.0, 1.0, frames)
        slot.moved_at = now
    steer(slot.coefficient, now, panning.coefficient, frames)


@logic
def _coefficient_at(slot: Slot, time: int) -> float:
    return in_series(level(slot.coefficient, time), level(slot.transport.low_pass, time))


@logic
def aim_gains(engine: Engine, slot: Slot, state: MixState, now: int, tick: int) -> int:
    """Draws a straight line from the present gains to those at the next corner, and returns when to draw again."""
    transport = slot.transport
    gain_end = next_corner(transport.gain, now)
    envelope_end = next_corner(transport.envelope, now)
    glide_end = next_corner(slot.glide, now)
    filter_end = min(next_corner(slot.coefficient, now), next_corner(transport.low_pass, now))
    corner = min(gain_end, envelope_end, glide_end, filter_end)
    curves = (gain_end < NEVER) + (envelope_end < NEVER) * (1 + transport.equal_power) + (glide_end < NEVER)
    if now < slot.settle:
        corner = slot.settle
    elif curves > 1 or now < transport.low_pass.end:
        # A whole ramp ahead, so that a line redrawn between ticks is never steep.
        corner = min(corner, tick if tick - now >= engine.ramp else tick + engine.ramp)
    steady = corner == NEVER
    gain = gain_at(transport, corner)
    progress = level(slot.glide, corner)
    gains = state.gains
    slopes = state.slopes
    pan_from = slot.pan_from
    pan_to = slot.pan_to
    per_frame = 1.0 / (corner - now)
    aim_sends(slot, state, gain, progress, 0.0 if steady else per_frame)
    coefficient = _coefficient_at(slot, corner)
    if steady or (filter_end == NEVER and now >= slot.settle):
        state.coefficient = coefficient
    audible = state.sends != 0
    for channel in range(state.width):
        target = gain * (pan_to[channel] * progress + pan_from[channel] * (1.0 - progress))
        if steady:
            gains[channel] = target
        slopes[channel] = 0.0 if steady else (target - gains[channel]) * per_frame
        audible |= target != 0.0 or gains[channel] != 0.0
    state.coefficient_slope = (coefficient - state.coefficient) * per_frame
    state.ramping = not steady
    state.audible = audible
    return corner
