"""One voice after another. A *follower* waits for its *leader*, and starts on the sample at which that one ends.

A track of music has a *transition* instead: the frames of its source at which it starts its follower and fades out.
"""

from ...dialect import logic
from ...rows.common import NEVER, ONE
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.voices import EVERY, MANY, Slot
from ...shared.ramps import aim, level
from ...shared.transport import ramp_time
from ..mix.runs import is_filtered
from .position import FARTHEST, frames_since, skip_ahead


@logic
def leader_end(engine: Engine, slot: Slot, now: int) -> int:
    """When a voice's leader ends or starts it, which may be later in this chunk. It is `now` if there is no wait."""
    if not slot.after or slot.transport.begun:
        return now
    if slot.after_slot < 0:
        return NEVER
    leader = engine.slots[slot.after_slot]
    if leader.handle != slot.after:
        return now
    if leader.started_follower == slot.handle:
        return leader.started_follower_at
    return NEVER if leader.alive else leader.transport.ends_at


@logic
def wake_followers(engine: Engine, slot: Slot, now: int) -> None:
    """Makes the voices that wait for this one due, so that the plan comes back to them."""
    first, end = (0, engine.slots_used) if slot.follower == MANY else (max(0, slot.follower - 1), slot.follower)
    for index in range(first, end):
        follower = engine.slots[index]
        if follower.alive and not follower.transport.begun and follower.after == slot.handle:
            # A follower that was started earlier in this chunk has yet to be planned from there.
            is_started = slot.started_follower == follower.handle and slot.started_follower_at >= engine.now
            state = engine.states[index]
            state.time = state.due = slot.started_follower_at if is_started else now
            engine.woken = 1


@logic
def start_every_follower(slot: Slot, state: MixState, now: int) -> None:
    """For a voice that has played to its end."""
    slot.started_follower = EVERY
    slot.started_follower_at = now
    slot.carries = 1
    slot.overshoot = frames_since(state, float(state.source.limit), state.step) if state.moving else 0.0


@logic
def take_over(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> None:
    """Starts a follower as far into its clip as its leader has overshot, so that a wave goes on unbroken."""
    leader = engine.slots[slot.after_slot]
    by_transition = leader.started_follower == slot.handle
    is_started = by_transition or leader.started_follower == EVERY
    if leader.handle != slot.after or not is_started or leader.started_follower_at != now:
        return
    slot.joined = leader.carries != 0 and leader.overshoot < 2.0
    # A clip at its own rate stays on whole frames, which need no resampler.
    skip_ahead(state, leader.overshoot if leader.carries and step != ONE else float(int(leader.overshoot)), step)
    if by_transition:
        slot.transport.start_at = now  # If its stream is late, it skips ahead to stay on the beat.
        if slot.joined:
            _continue_fade_in(slot, leader, now)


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
def _has_follower_to_start(slot: Slot, state: MixState) -> bool:
    follower = state.source.transition.follower
    return follower != 0 and follower != slot.started_follower


@logic
def _has_fade_to_begin(slot: Slot, state: MixState) -> bool:
    return state.source.transition.fade_frames != 0 and not slot.faded


@logic
def follow_transition(engine: Engine, slot: Slot, state: MixState, now: int, step: int) -> None:
    """Carries out each part of a track's transition that the track has reached."""
    transition = state.source.transition
    if _has_follower_to_start(slot, state) and frames_since(state, transition.start_at, step) >= 0.0:
        slot.started_follower = transition.follower
        slot.started_follower_at = now
        slot.carries = transition.joins
        slot.overshoot = frames_since(state, transition.start_at, step)
        wake_followers(engine, slot, now)
    if _has_fade_to_begin(slot, state) and frames_since(state, transition.fade_at, step) >= 0.0:
        _fade_out(engine, slot, now, transition.fade_frames, int(frames_since(state, transition.fade_at, step)))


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
    transition = state.source.transition
    frames = float(FARTHEST)
    if _has_follower_to_start(slot, state):
        frames = min(frames, -frames_since(state, transition.start_at, state.step))
    if _has_fade_to_begin(slot, state):
        frames = min(frames, -frames_since(state, transition.fade_at, state.step))
    whole = int(frames)
    return max(1, whole + (whole < frames))
