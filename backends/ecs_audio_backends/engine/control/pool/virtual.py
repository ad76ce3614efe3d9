"""Keeping a voice's time on the game's side, so that one with no slot comes back as if it had never left."""

from ...dialect import logic
from ...rows.common import NEVER, ONE
from ...shared.ramps import level
from ...shared.transport import (
    halt_transport,
    next_scheduled,
    pitch_span,
    ramp_time,
    run_transport,
    runs_from,
    step_of,
    take_commands,
    take_lateness,
    take_scheduled,
)
from ..rows import NONE, PoolRow, VoiceRow

_LONG_TICKS = 16  # Over this many ticks, a single fade of the pitch is summed in one step.


@logic
def advance_row(pool: PoolRow, row: VoiceRow) -> None:
    """Brings a voice's transport and its frame up to the present."""
    transport = row.transport
    tick = pool.engine.ramp
    now = pool.now
    time = row.time if row.flushed else now
    while time < now:
        take_scheduled(transport, time, tick)
        until = min(now, next_scheduled(transport))
        resume = runs_from(transport)
        if resume > time:
            halt_transport(transport, time)
            time = min(until, resume)
            continue
        row.frame += take_lateness(transport, time) * _speed(row, pitch_span(transport, time, tick)[0])
        if not transport.running:
            run_transport(transport, time)
        long = _LONG_TICKS * tick
        pitch, holds_until = pitch_span(transport, time, long)
        if (
            holds_until != time + long
            or holds_until > until
            or time < min(transport.pitch.end, transport.group_pitch.end)
        ):
            pitch, holds_until = pitch_span(transport, time, tick)
        until = min(until, holds_until)
        row.frame += (until - time) * _speed(row, pitch)
        time = until
    row.time = max(time, now)


@logic
def _speed(row: VoiceRow, pitch: float) -> float:
    return step_of(pitch * row.rate) / ONE


@logic
def apply_commands(pool: PoolRow, row: VoiceRow) -> None:
    """Does to the game's copy of a voice what the audio thread does to its own."""
    advance_row(pool, row)
    take_commands(row.transport, row.commands, pool.now)
    if row.commands.seek >= 0.0:
        row.frame = row.commands.seek
    row.rate = row.pitch_factor * row.doppler
    row.flushed = 1
    row.commanded = 0


@logic
def peak_gain(row: VoiceRow) -> float:
    """A fading gain counts at its higher end."""
    transport = row.transport
    gain = transport.gain
    peak = max(gain.origin, gain.target) if ramp_time(transport, row.time) < gain.end else gain.target
    return max(peak, transport.next_gain) if transport.gain_at < NEVER else peak


@logic
def has_run_out(pool: PoolRow, row: VoiceRow) -> bool:
    return pool.now >= row.transport.ends_at or (row.frame >= row.limit and row.transport.begun != 0)


@logic
def next_wake(pool: PoolRow, row: VoiceRow) -> int:
    """When a voice's fade is over or, if it is virtual, when it may end."""
    transport = row.transport
    start = max(pool.now, runs_from(transport))
    time = ramp_time(transport, pool.now)
    wake = next_scheduled(transport)
    if start < NEVER and time < transport.gain.end:
        wake = min(wake, start + transport.gain.end - time)
    if row.slot == NONE:
        wake = min(wake, transport.ends_at)
        if start < NEVER and row.limit < NEVER:
            own = transport.pitch
            group = transport.group_pitch
            fastest = max(level(own, time), own.target) * max(level(group, pool.now), group.target)
            wake = min(wake, start + int((row.limit - row.frame) / _speed(row, fastest)))
    return max(wake, pool.now + 1)
