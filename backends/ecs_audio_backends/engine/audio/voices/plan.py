"""Moves every mix state through a chunk, and notes the runs that there are to mix."""

from ...dialect import copy_row, inline, kernel, logic
from ...rows.common import NEVER, ONE
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ..buses.groups import wake
from .declicks import declick_at
from .position import report_position
from .update import update_voice
from .width import is_wide, keep_one_channel

PLANNED = -1


@kernel
def plan_runs(engine: Engine, index: int) -> int:
    """Fills the table of runs, from the slots and then the declicks. Returns the `index` to go on from, or PLANNED."""
    engine.run_count = 0
    engine.run_limit = len(engine.runs) - 1  # A wide voice adds two runs at once.
    slots_used = engine.slots_used
    while True:
        while index < slots_used:
            if not _plan_voice(engine, index):
                return index
            index += 1
        while index - slots_used < engine.next_declick - engine.oldest_declick:
            if not _plan_declick(engine, declick_at(engine, engine.oldest_declick + index - slots_used)):
                return index
            index += 1
        if not engine.woken:
            _drop_finished_declicks(engine)
            return PLANNED
        # A voice has started its follower, which may be in a slot that has been passed.
        engine.woken = 0
        index = 0


@inline
def _plan_voice(engine: Engine, index: int) -> bool:
    """Returns False if the runs so far must be mixed before it can go on."""
    state = engine.states[index]
    while state.time < engine.chunk_end:
        if state.time >= state.due:
            update_voice(engine, engine.slots[index], state, state.time)
            if state.time == NEVER:
                break
        if engine.run_count >= engine.run_limit:
            return False
        _advance(engine, state)
        report_position(engine.reports[index], state, state.time)
    return True


@logic
def _plan_declick(engine: Engine, declick: MixState) -> bool:
    if declick.time < min(engine.chunk_end, declick.due):
        if engine.run_count >= engine.run_limit:
            return False
        _advance(engine, declick)
    return True


@logic
def _drop_finished_declicks(engine: Engine) -> None:
    while engine.oldest_declick < engine.next_declick:
        if declick_at(engine, engine.oldest_declick).due > engine.chunk_end:
            break
        engine.oldest_declick += 1


@inline
def _advance(engine: Engine, state: MixState) -> None:
    """Moves a state on until it is due or the chunk ends."""
    frames = min(engine.chunk_end, state.due) - state.time
    if state.moving:
        if state.audible and engine.mixing:
            _note_run(engine, state, frames)
        travelled = state.phase + state.step * frames
        state.frame += travelled >> 32
        state.phase = travelled & (ONE - 1)
    state.time += frames


@inline
def _note_run(engine: Engine, state: MixState, frames: int) -> None:
    bus = state.bus
    if bus.used_until < engine.chunk_end:
        if bus.used_until <= engine.now:
            wake(engine, state.group)
        bus.used_until = max(bus.used_until, state.time + frames)
    if is_wide(state):
        for channel in range(2):
            snapshot = _snapshot(engine, state)
            keep_one_channel(engine, snapshot, channel)
            _add_run(engine, snapshot, frames)
    elif state.due < engine.chunk_end:  # The state is about to change, and the run must be mixed as it is now.
        _add_run(engine, _snapshot(engine, state), frames)
    else:
        _add_run(engine, state, frames)


@kernel
def _snapshot(engine: Engine, state: MixState) -> MixState:
    snapshot = engine.snapshots[engine.run_count]
    copy_row(snapshot, state)
    return snapshot


@inline
def _add_run(engine: Engine, state: MixState, frames: int) -> None:
    run = engine.runs[engine.run_count]
    run.state = state
    run.time = state.time
    run.frames = frames
    run.frame = state.frame
    run.phase = state.phase
    engine.run_count += 1
