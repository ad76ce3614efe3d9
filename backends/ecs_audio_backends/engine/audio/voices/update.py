"""What the voice in a slot does when its mix state comes due."""

from ...dialect import kernel, logic
from ...rows.common import NEVER
from ...rows.engine import Engine
from ...rows.mixing import JOINS_IN, JOINS_OUT, MixState
from ...rows.resampling import MAX_TAPS
from ...rows.sources import FEED, WHOLE
from ...rows.voices import CROSSFADE, NO_SWAP, OVER_EXTENT, UNSET, Slot
from ...shared.storage import wrap
from ...shared.transport import (
    halt_transport,
    next_scheduled,
    pitch_span,
    run_transport,
    runs_from,
    step_of,
    take_lateness,
    take_scheduled,
)
from ..mix.layers import gather_layers
from .declicks import halt, rebase
from .endings import end_voice, halt_voice
from .gains import aim_gains, aim_pan, start_gains
from .joins import follow_transition, frames_until_transition, leader_end, take_filter_memory, take_over
from .position import frames_until, skip_ahead

_SWAP_LEAD_RAMPS = 64  # A new source must have this much ready to play before a voice moves to it.


@kernel
def update_voice(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Sets a voice's mix state from `now` until it is next due. A voice that has only moved keeps its course."""
    if now >= slot.course_until or not state.moving:
        _set_course(engine, slot, state, now)
    state.due = slot.course_until
    if state.moving:
        state.due = min(state.due, _set_gains(engine, slot, state, now))


@logic
def _set_gains(engine: Engine, slot: Slot, state: MixState, now: int) -> int:
    """Returns until when they hold."""
    rebase(state, now)
    if slot.stale:
        aim_pan(engine, slot, state, now)
    return aim_gains(engine, slot, state, now, _next_tick(engine, now))


@kernel
def _set_course(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Decides whether a voice ends, waits or plays, at what pitch, and until when."""
    transport = slot.transport
    # First, so that a voice that is stopped together with its leader never starts.
    if take_scheduled(transport, now, engine.ramp):
        slot.settle = now + engine.ramp
    if slot.swap != NO_SWAP:
        _swap_source(engine, slot, state, now)
    step = step_of(pitch_span(transport, now, engine.ramp)[0])
    resume_at = _follow_schedule(engine, slot, state, now, step)
    may_run = resume_at <= now
    _follow_source(engine, slot, state, now, step, may_run)
    # A worker may change these at any time, so each is read once, and in this order.
    written = state.source.written
    limit = state.source.limit
    ready = _frames_ready(engine, slot, state, written, limit, step)
    # A scheduled start of an empty region still waits, so that what follows it does too.
    if now >= transport.ends_at or (state.frame >= limit and (may_run or transport.begun)):
        end_voice(engine, slot, state, now)
        return
    if not may_run:
        _wait(engine, slot, state, now, True)
        due = resume_at
    elif ready <= 0:
        engine.starvations += state.moving
        _wait(engine, slot, state, now, state.source.kind != FEED)
        due = engine.chunk_end
    else:
        due = min(_play(engine, slot, state, now), _bound_reading(engine, slot, state, now, written, limit, ready))
    slot.course_until = min(due, next_scheduled(transport), transport.ends_at)


@logic
def _next_tick(engine: Engine, now: int) -> int:
    return (now | (engine.ramp - 1)) + 1


@logic
def _swap_source(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Moves to another source of the same clip, at the same place, once the new source has that place."""
    old = state.source
    source = slot.source
    frame = wrap(state.frame, old.lap_start, old.lap_end)
    if source.layer_count:  # Music counts on through its laps.
        frame = state.frame
        gather_layers(source, frame)
    written = source.written
    limit = source.limit
    if frame >= source.first and (written >= limit or written > frame + _SWAP_LEAD_RAMPS * engine.ramp):
        if slot.swap == CROSSFADE or frame >= min(limit, source.lap_end):
            halt_voice(engine, slot, state, now)
        state.source = source
        state.frame = frame
        slot.swap = NO_SWAP


@logic
def _follow_schedule(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> int:
    """Returns from when a voice may run. One that should have been running already skips ahead, to be in step."""
    transport = slot.transport
    was_waiting = transport.waiting != 0 and slot.after != 0
    leader_ends_at = leader_end(engine, slot, now)
    transport.waiting = leader_ends_at > now
    if transport.waiting:
        return leader_ends_at
    if was_waiting and runs_from(transport) <= now:
        take_over(engine, slot, state, now, step)
    resume_at = runs_from(transport)
    if 0 <= resume_at <= now:
        _catch_up(slot, state, take_lateness(transport, now), step)
    return resume_at


@logic
def _catch_up(slot: Slot, state: MixState, late: int, step: int) -> None:
    """A feed has no timeline to keep to. It skips only what has been written, and time spent dry is not lateness."""
    frame = state.frame
    skip_ahead(state, float(late), step)
    if state.source.kind == FEED:
        slot.transport.start_at = UNSET
        state.frame = min(state.frame, max(frame, state.source.written))


@logic
def _follow_source(engine: Engine, slot: Slot, state: MixState, now: int, step: int, may_run: bool) -> None:
    """Does what the source asks of its voice, and tells the source's worker how far the voice has got."""
    source = state.source
    if source.layer_count:
        gather_layers(source, state.frame)
        if may_run:
            follow_transition(engine, slot, state, now, state.step if state.moving else step)
    if state.frame < source.skip_to:  # A feed has dropped its oldest frames.
        halt_voice(engine, slot, state, now)
        state.frame = source.skip_to
    if source.kind != WHOLE:
        source.read = state.frame


@logic
def _frames_ready(engine: Engine, slot: Slot, state: MixState, written: int, limit: int, step: int) -> int:
    """How many frames of the mix a voice can play before it runs dry."""
    is_feed = state.source.kind == FEED
    if not engine.mixing and not is_feed:  # Nothing is read, so the voice keeps time, and its worker skips ahead.
        return NEVER
    if slot.cohort:
        return 0
    if written >= limit:
        return NEVER
    if is_feed:
        return frames_until(state, written, step)
    # A stream keeps enough for a declick, even if the pitch rises.
    return frames_until(state, written - MAX_TAPS, 2 * step) - engine.ramp


@logic
def _wait(engine: Engine, slot: Slot, state: MixState, now: int, has_more: bool) -> None:
    slot.joined = 0
    halt_transport(slot.transport, now)
    halt(engine, state, now, has_more)


@logic
def _play(engine: Engine, slot: Slot, state: MixState, now: int) -> int:
    """Sets a voice's step, and returns until when it holds."""
    if not state.moving:
        _set_going(engine, slot, state, now)
    if slot.follower:
        state.joins |= JOINS_OUT
    pitch, pitch_until = pitch_span(slot.transport, now, engine.ramp)
    state.step = step_of(pitch)
    return pitch_until


@logic
def _set_going(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Starts a halted voice, in place from its first sample."""
    positioned = slot.panning.positioned
    keeps_attack = not slot.transport.begun and (state.frame == 0 or slot.joined != 0)
    state.joins = JOINS_IN if slot.joined else 0
    slot.joined = 0
    run_transport(slot.transport, now)
    state.group = slot.group
    state.bus = slot.group.ambisonic if positioned and engine.commit.hrtf else slot.group.speakers
    is_wide = positioned == OVER_EXTENT and state.source.channels == 2 and engine.channels > 1
    state.width = 2 * state.bus.width if is_wide else state.bus.width if positioned else 2
    state.left_share = 0.5
    state.split = state.source.channels == 2 and not positioned
    state.moving = 1
    state.began = now
    state.fresh_at = now
    if state.joins:
        take_filter_memory(engine, slot, state)
    start_gains(engine, slot, state, now, keeps_attack)


@logic
def _bound_reading(engine: Engine, slot: Slot, state: MixState, now: int, written: int, limit: int, ready: int) -> int:
    """Sets how far a playing voice may read its source, and returns when the source must next be looked at."""
    source = state.source
    due = NEVER
    state.edge = min(written, limit)
    if source.layer_count:
        due = now + frames_until_transition(slot, state)
    elif slot.cut:  # The resampler needs the frames past the cut.
        state.edge = max(state.edge, min(written, source.wrap_end) if source.kind == WHOLE else written)
    if source.kind != WHOLE or written < limit or slot.swap != NO_SWAP:
        due = min(due, _next_tick(engine, now), now + ready)
    if limit < NEVER:
        due = min(due, now + frames_until(state, limit, state.step))
    return due
