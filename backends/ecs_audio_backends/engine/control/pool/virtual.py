"""Keeping a voice's time on the game's side, so that one with no slot comes back as if it had never left."""

from ...dialect import logic
from ...rows.common import MAX_GLIDE_SECONDS, NEVER, ONE, Ramp
from ...rows.voices import Transport
from ...shared.ramps import level, steer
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
from ..rows import NONE, POSITIONED, PoolRow, VoiceRow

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
        late = take_lateness(transport, time)
        if late:
            row.frame += late * _speed(pitch_span(transport, time, tick)[0])
        if not transport.running:
            run_transport(transport, time)
        pitch, holds_until = _next_pitch(transport, time, until, tick)
        until = min(until, holds_until)
        row.frame += (until - time) * _speed(pitch)
        time = until
    row.time = max(time, now)


@logic
def _next_pitch(transport: Transport, time: int, until: int, tick: int) -> tuple[float, int]:
    """What `pitch_span` gives. While only one fade is under way, many of its ticks may be taken as one."""
    long = _LONG_TICKS * tick
    fades = int(time < transport.pitch.end) + int(time < transport.group_pitch.end) + int(time < transport.rate.end)
    if fades == 1 and time + long <= until:
        pitch, holds_until = pitch_span(transport, time, long)
        if holds_until == time + long:
            return pitch, holds_until
    return pitch_span(transport, time, tick)


@logic
def _speed(pitch: float) -> float:
    return step_of(pitch) / ONE


@logic
def apply_commands(pool: PoolRow, row: VoiceRow) -> None:
    """Does to the game's copy of a voice what the audio thread does to its own."""
    advance_row(pool, row)
    _aim_rate(pool, row)
    take_commands(row.transport, row.commands, pool.now)
    if row.commands.seek >= 0.0:
        row.frame = row.commands.seek
    row.flushed = 1
    row.commanded = 0


@logic
def _aim_rate(pool: PoolRow, row: VoiceRow) -> None:
    """Doppler glides over the time since it last changed, so that the pitch is smooth at any frame rate."""
    rate = row.commands.rate
    longest = int(MAX_GLIDE_SECONDS * pool.engine.frequency) if row.placement == POSITIONED else 0
    frames = max(pool.engine.ramp, min(pool.now - rate.begin, longest))
    steer(rate, pool.now, row.pitch_factor * row.doppler, frames if row.transport.running else 0)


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
            fastest = _highest(own, time) * _highest(group, pool.now) * _highest(transport.rate, pool.now)
            wake = min(wake, start + int((row.limit - row.frame) / _speed(fastest)))
    return max(wake, pool.now + 1)


@logic
def _highest(ramp: Ramp, time: int) -> float:
    """The highest that a ramp will be from this time on."""
    return max(level(ramp, time), ramp.target)
