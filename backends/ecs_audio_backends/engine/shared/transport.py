"""A voice's fades, pauses and schedule. A voice in a slot and a virtual one both run on these rules."""

import math

from ..dialect import copy_row, logic
from ..rows.common import MAX_PITCH, MIN_PITCH, NEVER, ONE, Ramp
from ..rows.voices import CANCEL, UNSET, Commands, FadeCommand, Transport
from .ramps import aim, level, next_corner, postpone, set_level


@logic
def ramp_time(transport: Transport, now: int) -> int:
    return now if transport.running else transport.halted_at


@logic
def take_commands(transport: Transport, commands: Commands, now: int) -> bool:
    """Returns whether the gain or the low-pass took a new course."""
    if transport.paused:
        _delay_schedule(transport, now - transport.paused_at)
    transport.paused = commands.paused
    transport.paused_at = now
    _take_schedule(transport, commands, now)
    copy_row(transport.group_pitch, commands.group_pitch)
    copy_row(transport.rate, commands.rate)
    time = ramp_time(transport, now)
    _fade(transport.pitch, time, commands.pitch)
    _fade(transport.low_pass, time, commands.low_pass)
    gain = commands.gain
    if gain.target >= 0.0 and _fade_gain(transport, time, gain.origin, gain.target, gain.frames):
        return True
    return commands.low_pass.origin >= 0.0


@logic
def _take_schedule(transport: Transport, commands: Commands, now: int) -> None:
    if commands.start_at != UNSET and not transport.begun:  # A follower may have begun before the game heard of it.
        transport.start_at = commands.start_at
    if commands.resume_at != UNSET:
        transport.resume_at = UNSET if commands.resume_at == CANCEL else commands.resume_at
    if commands.fade_back_frames:
        _fade_back(transport, ramp_time(transport, now), commands.fade_back_frames)
    if commands.stop_at != UNSET:
        transport.stop_at = commands.stop_at
        transport.stop_frames = commands.stop_frames
    if commands.gain_at != UNSET:
        transport.gain_at = commands.gain_at
        transport.next_gain = commands.next_gain
        transport.next_gain_frames = commands.next_gain_frames


@logic
def _fade_back(transport: Transport, time: int, frames: int) -> None:
    transport.stop_at = NEVER
    transport.ends_at = NEVER
    aim(transport.envelope, time, level(transport.envelope, time), 1.0, frames)


@logic
def _delay_schedule(transport: Transport, frames: int) -> None:
    if transport.start_at >= 0:
        transport.start_at += frames
    if transport.resume_at >= 0:
        transport.resume_at += frames
    if transport.paused_at < transport.stop_at < NEVER:
        transport.stop_at += frames
    if transport.paused_at < transport.gain_at < NEVER:
        transport.gain_at += frames


@logic
def _fade(ramp: Ramp, time: int, fade: FadeCommand) -> None:
    if fade.target >= 0.0:
        origin = fade.origin if fade.origin >= 0.0 else level(ramp, time)
        aim(ramp, time, origin, fade.target, fade.frames)


@logic
def _fade_gain(transport: Transport, time: int, origin: float, target: float, frames: int) -> bool:
    gain = transport.gain
    if origin < 0.0:
        origin = level(gain, time) if frames else target
    if frames and transport.ends_at == NEVER and not transport.equal_power:
        origin *= level(transport.envelope, time)  # A new fade replaces a fade-in.
        set_level(transport.envelope, 1.0)
    changes = origin != target or origin != gain.target or time < gain.end
    aim(gain, time, origin, target, frames)
    return changes


@logic
def next_scheduled(transport: Transport) -> int:
    """When a stop or a change of gain comes due. A pause keeps back those that lay ahead when it began."""
    time = min(transport.stop_at, transport.gain_at)
    return NEVER if transport.paused and time > transport.paused_at else time


@logic
def take_scheduled(transport: Transport, now: int, ramp: int) -> bool:
    """Carries out what has come due. Returns whether the gain took a new course."""
    due = transport.paused_at if transport.paused else now
    time = ramp_time(transport, now)
    changes = False
    if transport.gain_at <= due:
        transport.gain_at = NEVER
        changes = _fade_gain(transport, time, -1.0, transport.next_gain, transport.next_gain_frames)
    if transport.stop_at <= due:
        frames = max(transport.stop_frames, ramp)
        set_level(transport.gain, level(transport.gain, time))
        aim(transport.envelope, time, level(transport.envelope, time), 0.0, frames)
        transport.stop_at = NEVER
        transport.ends_at = now + frames if transport.begun or runs_from(transport) <= now else now
    return changes


@logic
def runs_from(transport: Transport) -> int:
    """The time from which it may run. If it is past and not negative, the voice is late by that much."""
    return NEVER if transport.paused or transport.waiting else max(transport.start_at, transport.resume_at)


@logic
def halt_transport(transport: Transport, now: int) -> None:
    if transport.running:
        transport.running = 0
        transport.halted_at = now


@logic
def take_lateness(transport: Transport, now: int) -> int:
    """For a voice that may run: the frames that it must skip to be in step."""
    due = runs_from(transport)
    transport.resume_at = UNSET
    transport.start_at = UNSET if due < 0 or transport.running else now
    return now - due if due >= 0 and not transport.running else 0


@logic
def run_transport(transport: Transport, now: int) -> None:
    """Sets a halted voice going, with its ramps where they stood."""
    waited = now - transport.halted_at
    postpone(transport.gain, waited)
    postpone(transport.envelope, waited)
    postpone(transport.pitch, waited)
    postpone(transport.low_pass, waited)
    transport.running = 1
    transport.begun = 1
    transport.start_at = UNSET


@logic
def gain_at(transport: Transport, time: int) -> float:
    envelope = level(transport.envelope, time)
    return level(transport.gain, time) * (math.sqrt(max(0.0, envelope)) if transport.equal_power else envelope)


@logic
def pitch_span(transport: Transport, now: int, tick: int) -> tuple[float, int]:
    """The pitch, and until when it holds. A fade is a step on each tick, so it is the same however it is cut up."""
    own = transport.pitch
    group = transport.group_pitch
    rate = transport.rate
    if not transport.running:
        return level(own, transport.halted_at) * level(group, now) * level(rate, now), NEVER
    if now >= max(own.end, group.end, rate.end):
        return own.target * group.target * rate.target, NEVER
    first = max(now & -tick, _last_corner(own, now), _last_corner(group, now), _last_corner(rate, now))
    until = min((now | (tick - 1)) + 1, next_corner(own, now), next_corner(group, now), next_corner(rate, now))
    middle = (first + until) >> 1
    return level(own, middle) * level(group, middle) * level(rate, middle), until


@logic
def _last_corner(ramp: Ramp, now: int) -> int:
    return ramp.begin if now < ramp.end else ramp.end


@logic
def step_of(pitch: float) -> int:
    """Frames of the clip for each frame of the mix, in fixed point."""
    return int(ONE * (MIN_PITCH if pitch < MIN_PITCH else pitch if pitch < MAX_PITCH else MAX_PITCH))
