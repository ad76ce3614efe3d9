"""What the voice in a slot does when its mix state comes due."""

from ...dialect import logic
from ...rows.common import NEVER, ONE
from ...rows.engine import Engine
from ...rows.mixing import JOINS_IN, JOINS_OUT, MixState
from ...rows.sources import FEED, WHOLE
from ...rows.voices import CROSSFADE, EVERY, MANY, NO_SWAP, Slot
from ...shared.ramps import aim, level, set_level
from ...shared.storage import wrap
from ...shared.transport import (
    halt_transport,
    next_scheduled,
    pitch_span,
    ramp_time,
    run_transport,
    runs_from,
    step_of,
    take_lateness,
    take_scheduled,
)
from ..mix.layers import gather_layers
from ..mix.runs import MAX_TAPS
from .gains import aim_gains, aim_pan, start_gains
from .tails import halt, rebase

FAR = 1 << 26  # Frames to look ahead at most, so that fixed point cannot overflow.


@logic
def halt_voice(engine: Engine, slot: Slot, state: MixState, now: int, has_more: bool) -> None:
    halt_transport(slot.transport, now)
    halt(engine, state, now, has_more)


@logic
def finish(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Empties a slot, and wakes the voices that follow it."""
    slot.alive = 0
    slot.transport.ends_at = now
    state.moving = 0
    state.time = NEVER
    _wake_followers(engine, slot, now)


@logic
def _wake_followers(engine: Engine, slot: Slot, now: int) -> None:
    first, end = (0, engine.slots_used) if slot.follower == MANY else (max(0, slot.follower - 1), slot.follower)
    for index in range(first, end):
        follower = engine.slots[index]
        if follower.alive and not follower.transport.begun and follower.after == slot.handle:
            # One that it started earlier in this chunk has yet to be planned from there.
            is_started = slot.started_follower == follower.handle and slot.started_follower_at >= engine.now
            engine.states[index].time = engine.states[index].due = slot.started_follower_at if is_started else now
            engine.woken = 1


@logic
def update_voice(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Decides what a voice does from `now` until its state is next due."""
    transport = slot.transport
    # First, so that a voice that is stopped together with its leader never starts.
    if take_scheduled(transport, now, engine.ramp):
        slot.settle = now + engine.ramp
    leader_end = _leader_end(engine, slot, now) if slot.after and not transport.begun else now
    takes_over = transport.waiting != 0 and leader_end <= now and slot.after != 0
    transport.waiting = leader_end > now
    if slot.swap != NO_SWAP:
        _swap_source(engine, slot, state, now)
    if not state.moving:
        set_level(slot.rate, slot.panning.rate)
    step = step_of(pitch_span(transport, now, engine.ramp)[0] * level(slot.rate, now))
    resume = runs_from(transport)
    if takes_over and resume <= now:
        _take_over(engine, slot, state, now, step)
        resume = runs_from(transport)
    if 0 <= resume <= now:
        _skip(state, float(take_lateness(transport, now)), step)

    source = state.source
    is_layered = source.layer_count != 0
    if is_layered:
        gather_layers(source, state.frame)
        if resume <= now:
            _follow_transition(engine, slot, state, now, state.step if state.moving else step)
    if state.frame < source.skip_to:  # A feed has dropped its oldest frames.
        halt_voice(engine, slot, state, now, True)
        state.frame = source.skip_to
    written = source.written
    limit = source.limit
    spare = NEVER  # Frames that it can play before it runs dry.
    if source.kind != WHOLE:
        source.read = state.frame
    if written < limit:
        spare = _frames_until(state, written, step)
        if source.kind != FEED:  # Keep enough for a tail, even if the pitch rises.
            spare = _frames_until(state, written - MAX_TAPS, 2 * step) - engine.ramp
    if not engine.mixing and source.kind != FEED:  # Nothing is read, so it keeps time, and its worker skips ahead.
        spare = NEVER
    elif slot.cohort:
        spare = 0
    ended = now >= transport.ends_at or state.frame >= limit
    # A scheduled start of an empty region still waits, so that what follows it does too.
    if ended and (resume <= now or transport.begun or now >= transport.ends_at):
        _end(engine, slot, state, now, state.frame >= limit)
    elif resume > now or spare <= 0:
        if state.moving and resume <= now:
            engine.starvations += 1
        slot.joined = 0
        halt_voice(engine, slot, state, now, resume > now or source.kind != FEED)
        due = leader_end if transport.waiting else resume if resume > now else engine.chunk_end
        state.due = min(due, next_scheduled(transport), transport.ends_at)
    else:
        state.edge = min(written, limit)
        if slot.cut and not is_layered:  # The resampler needs the frames past the cut.
            state.edge = max(state.edge, min(written, source.wrap_end) if source.kind == WHOLE else written)
        due = _play(engine, slot, state, now)
        if slot.follower:
            state.joins |= JOINS_OUT
        if is_layered:
            due = min(due, now + _frames_until_transition(slot, state))
        if source.kind != WHOLE or written < limit or slot.swap != NO_SWAP:
            due = min(due, (now | (engine.ramp - 1)) + 1, now + spare)
        if limit < NEVER:
            due = min(due, now + _frames_until(state, limit, state.step))
        state.due = min(due, next_scheduled(transport), transport.ends_at)


@logic
def _play(engine: Engine, slot: Slot, state: MixState, now: int) -> int:
    """Sets a voice's gains and its step, and returns until when they hold."""
    if state.moving:
        rebase(state, now)
    else:
        _set_going(engine, slot, state, now)
    if slot.stale:
        aim_pan(engine, slot, state, now)
    tick = (now | (engine.ramp - 1)) + 1
    due = aim_gains(engine, slot, state, now, tick)
    pitch, until = pitch_span(slot.transport, now, engine.ramp)
    state.step = step_of(pitch * level(slot.rate, (now + tick) >> 1))
    return min(due, until, tick if now < slot.rate.end else NEVER)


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
    state.width = state.bus.width if positioned else 2
    state.split = state.source.channels == 2 and not positioned
    state.moving = 1
    state.began = state.fresh_at = now
    if state.joins:
        _take_filter(engine, slot, state)
    start_gains(engine, slot, state, now, keeps_attack)


@logic
def _take_filter(engine: Engine, slot: Slot, state: MixState) -> None:
    """Lets a low-pass go on across a join. Only the runs of one bus and layout are sure to be mixed in order."""
    leader = engine.slots[slot.after_slot]
    last = engine.states[slot.after_slot]
    has_played = leader.handle == slot.after and not leader.alive and leader.transport.begun
    if has_played and last.bus is state.bus and last.split == state.split:
        state.memory, last.memory, state.fresh_at = last.memory, state.memory, -1


@logic
def _end(engine: Engine, slot: Slot, state: MixState, now: int, played_out: bool) -> None:
    transport = slot.transport
    if transport.ends_at <= now < max(slot.settle, transport.envelope.end):  # A change or a pause delayed its fade.
        halt(engine, state, now, True)
    elif played_out and slot.cut and not slot.follower:  # A cut would click, so the last frame stays and fades.
        state.frame = max(0, state.source.limit - 1)
        state.phase = 0
        state.step = 0
        halt(engine, state, now, True)
    if played_out and not slot.started_follower:
        slot.started_follower = EVERY
        slot.started_follower_at = now
        slot.carries = 1
        slot.overshoot = _overshoot(state, float(state.source.limit), state.step) if state.moving else 0.0
    report = engine.reports[state.index]
    report.ended_at = now
    report.ended = slot.handle
    engine.endings += 1
    finish(engine, slot, state, now)


@logic
def _frames_until(state: MixState, frame: int, step: int) -> int:
    return ((max(0, min(FAR, frame - state.frame)) << 32) - state.phase + step - 1) // step


@logic
def _skip(state: MixState, frames: float, step: int) -> None:
    travelled = frames * (step / ONE) + state.phase / ONE
    state.frame += int(travelled)
    state.phase = int((travelled - int(travelled)) * ONE)


@logic
def _leader_end(engine: Engine, slot: Slot, now: int) -> int:
    """When the voice that it follows ends, or starts it. That one may have been planned further into this chunk."""
    if slot.after_slot < 0:
        return NEVER
    leader = engine.slots[slot.after_slot]
    if leader.handle != slot.after:
        return now
    if leader.started_follower == slot.handle:
        return leader.started_follower_at
    return NEVER if leader.alive else leader.transport.ends_at


@logic
def _take_over(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> None:
    """Starts a follower as far into its clip as its leader has overshot, so that a wave goes on unbroken."""
    leader = engine.slots[slot.after_slot]
    is_started = leader.started_follower == slot.handle
    if (
        leader.handle == slot.after
        and (is_started or leader.started_follower == EVERY)
        and leader.started_follower_at == now
    ):
        slot.joined = leader.carries != 0 and leader.overshoot < 2.0
        # A clip at its own rate stays on whole frames, which need no resampler.
        _skip(state, leader.overshoot if leader.carries and step != ONE else float(int(leader.overshoot)), step)
        if is_started:  # If its stream is late, it skips ahead to stay on the beat.
            slot.transport.start_at = now
        own = slot.transport.envelope
        fade = leader.transport.envelope
        if is_started and slot.joined and not own.end and fade.target == 1.0 and now < fade.end:
            aim(own, slot.transport.halted_at, level(fade, now), 1.0, fade.end - now)  # The fade-in goes on.


@logic
def _overshoot(state: MixState, frame: float, step: int) -> float:
    """How many frames of the mix ago a voice passed a frame of its source. It is negative until then."""
    return ((state.frame - frame) * ONE + state.phase) / step


@logic
def _follow_transition(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> None:
    transition = state.source.transition
    transport = slot.transport
    if (
        transition.follower
        and slot.started_follower != transition.follower
        and _overshoot(state, transition.start_at, step) >= 0.0
    ):
        slot.started_follower = transition.follower
        slot.started_follower_at = now
        slot.carries = transition.joins
        slot.overshoot = _overshoot(state, transition.start_at, step)
        _wake_followers(engine, slot, now)
    if transition.fade_frames and not slot.faded and _overshoot(state, transition.fade_at, step) >= 0.0:
        slot.faded = 1
        left = max(engine.ramp, transition.fade_frames - int(_overshoot(state, transition.fade_at, step)))
        if now + left < transport.ends_at:
            time = ramp_time(transport, now)
            origin = level(transport.envelope, time) * min(1.0, left / transition.fade_frames)
            aim(transport.envelope, time, origin, 0.0, left)
            transport.ends_at = now + left
            if left < transition.fade_frames:
                slot.settle = now + engine.ramp


@logic
def _frames_until_transition(slot: Slot, state: MixState) -> int:
    transition = state.source.transition
    frames = float(FAR)
    if transition.follower and slot.started_follower != transition.follower:
        frames = min(frames, -_overshoot(state, transition.start_at, state.step))
    if transition.fade_frames and not slot.faded:
        frames = min(frames, -_overshoot(state, transition.fade_at, state.step))
    whole = int(frames)
    return max(1, whole + (whole < frames))


@logic
def _swap_source(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Moves to another source of the same clip, at the same place, once that place is on it."""
    old = state.source
    source = slot.source
    frame = wrap(state.frame, old.lap_start, old.lap_end)
    if source.layer_count:  # Music counts on through its laps.
        frame = state.frame
        gather_layers(source, frame)
    written = source.written
    limit = source.limit
    if frame >= source.first and (written >= limit or written > frame + 64 * engine.ramp):
        if slot.swap == CROSSFADE or frame >= min(limit, source.lap_end):
            halt_voice(engine, slot, state, now, True)
        state.source = source
        state.frame = frame
        slot.swap = NO_SWAP
