"""One voice after another. A *follower* waits for its *leader*, and starts on the sample at which that one ends.

A track of music has a *transition* instead: the frames of its source at which it starts its followers and fades out.
"""

from ...dialect import logic
from ...rows.common import NEVER, ONE
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.sources import FollowerStart
from ...rows.voices import BY_END, BY_TRANSITION, MANY, Slot
from ...shared.ramps import aim, level
from ...shared.transport import ramp_time
from ..mix.runs import is_filtered
from .position import FARTHEST, frames_since, skip_ahead


@logic
def leader_end(engine: Engine, slot: Slot, now: int) -> int:
    """When a voice's leader ends or starts it, which may be later in this chunk. It is `now` if there is no wait."""
    if not slot.after or slot.transport.begun:
        return now
    if slot.let_in:
        return slot.let_in_at
    if slot.after_slot < 0:
        return NEVER
    leader = engine.slots[slot.after_slot]
    if leader.handle != slot.after:
        return now
    return NEVER if leader.alive else leader.transport.ends_at


@logic
def _follower_slots(engine: Engine, leader: Slot) -> tuple[int, int]:
    """The range of slots that holds all of a leader's followers."""
    if leader.follower == MANY:
        return 0, engine.slots_used
    return max(0, leader.follower - 1), leader.follower


@logic
def _waits_for(follower: Slot, leader: Slot) -> bool:
    return follower.alive != 0 and follower.after == leader.handle and not (follower.transport.begun or follower.let_in)


@logic
def _wake(engine: Engine, index: int, now: int) -> None:
    """Makes a voice that has waited due, so that the plan comes back to it."""
    state = engine.states[index]
    state.time = now
    state.due = now
    engine.woken = 1


@logic
def wake_followers(engine: Engine, slot: Slot, now: int) -> None:
    """For a voice that has gone."""
    first, end = _follower_slots(engine, slot)
    for index in range(first, end):
        if _waits_for(engine.slots[index], slot):
            _wake(engine, index, now)


@logic
def _let_in(engine: Engine, index: int, how: int, now: int, overshoot: float, carries: int) -> None:
    follower = engine.slots[index]
    follower.let_in = how
    follower.let_in_at = now
    follower.overshoot = overshoot
    follower.carries = carries
    _wake(engine, index, now)


@logic
def start_every_follower(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """For a voice that has played to its end."""
    first, end = _follower_slots(engine, slot)
    for index in range(first, end):
        if _waits_for(engine.slots[index], slot):
            overshoot = frames_since(state, float(state.source.limit), state.step) if state.moving else 0.0
            _let_in(engine, index, BY_END, now, overshoot, 1)


@logic
def take_over(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> None:
    """Starts a follower as far into its clip as its leader has overshot, so that a wave goes on unbroken."""
    if not slot.let_in or slot.let_in_at != now:
        return
    slot.joined = slot.carries != 0 and slot.overshoot < 2.0
    # A clip at its own rate stays on whole frames, which need no resampler.
    skip_ahead(state, slot.overshoot if slot.carries and step != ONE else float(int(slot.overshoot)), step)
    if slot.let_in == BY_TRANSITION:
        slot.transport.start_at = now  # If its stream is late, it skips ahead to stay on the beat.
        if slot.joined:
            _continue_fade_in(slot, engine.slots[slot.after_slot], now)


@logic
def _continue_fade_in(slot: Slot, leader: Slot, now: int) -> None:
    own = slot.transport.envelope
    fade = leader.transport.envelope
    if not own.end and fade.target == 1.0 and now < fade.end:
        aim(own, slot.transport.halted_at, level(fade, now), 1.0, fade.end - now)


@logic
def take_filter_memory(engine: Engine, slot: Slot, state: MixState) -> None:
    """Lets a low-pass go on across a join."""
    leader = engine.slots[slot.after_slot]
    if leader.handle != slot.after or leader.alive or not leader.transport.begun:
        return
    leader_state = engine.states[slot.after_slot]
    state.memory, leader_state.memory = leader_state.memory, state.memory
    state.fresh_at = -1
    if is_filtered(leader_state):
        # The mix reorders the runs of different buses, and the leader's must go through the filter first.
        engine.run_limit = engine.run_count


@logic
def _has_fade_to_begin(slot: Slot, state: MixState) -> bool:
    return state.source.fade_frames != 0 and not slot.faded


@logic
def follow_transition(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> None:
    """Carries out each part of a track's transition that the track has reached."""
    source = state.source
    for index in range(source.follower_start_count):
        start = source.follower_starts[index]
        overshoot = frames_since(state, start.start_at, step)
        if overshoot >= 0.0:
            _start_follower(engine, slot, start, now, overshoot)
    if _has_fade_to_begin(slot, state) and frames_since(state, source.fade_at, step) >= 0.0:
        _fade_out(engine, slot, now, source.fade_frames, int(frames_since(state, source.fade_at, step)))


@logic
def _start_follower(engine: Engine, slot: Slot, start: FollowerStart, now: int, overshoot: float) -> None:
    first, end = _follower_slots(engine, slot)
    for index in range(first, end):
        follower = engine.slots[index]
        if follower.handle == start.handle and _waits_for(follower, slot):
            _let_in(engine, index, BY_TRANSITION, now, overshoot, start.joins)


@logic
def _fade_out(engine: Engine, slot: Slot, now: int, frames: int, late: int) -> None:
    """A fade that is `late` frames overdue is joined part of the way through."""
    transport = slot.transport
    slot.faded = 1
    left = max(engine.ramp, frames - late)
    if now + left < transport.ends_at:
        time = ramp_time(transport, now)
        aim(transport.envelope, time, level(transport.envelope, time) * min(1.0, left / frames), 0.0, left)
        transport.ends_at = now + left
        if left < frames:
            slot.settle = now + engine.ramp


@logic
def frames_until_transition(slot: Slot, state: MixState) -> int:
    source = state.source
    frames = float(FARTHEST)
    for index in range(source.follower_start_count):
        ahead = -frames_since(state, source.follower_starts[index].start_at, state.step)
        if ahead > 0.0:
            frames = min(frames, ahead)
    if _has_fade_to_begin(slot, state):
        frames = min(frames, -frames_since(state, source.fade_at, state.step))
    whole = int(frames)
    return max(1, whole + (whole < frames))
