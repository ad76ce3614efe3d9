"""Moving every mix state through a span of time, and noting the runs that there are to mix."""

from ...dialect import copy_row, logic
from ...rows.common import NEVER, ONE
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.voices import STAMP_BITS, STAMP_MASK
from ..buses.groups import wake
from .update import update_voice


@logic
def advance(engine: Engine, index: int) -> int:
    """Plans the states from `index` on until the table of runs is full. Returns where to go on, or -1."""
    states = engine.states
    reports = engine.reports
    voices = len(engine.slots)
    room = len(engine.runs)
    slots_used = engine.slots_used
    end = engine.chunk_end
    while True:
        if index < slots_used:
            state = states[index]
        elif index - slots_used < engine.next_tail - engine.oldest_tail:
            state = states[voices + (engine.oldest_tail + index - slots_used) % (len(states) - voices)]
        elif engine.woken:  # A voice has ended, and one that waited for it may lie behind us.
            engine.woken = index = 0
            continue
        else:
            break
        time = state.time
        while time < end:
            if engine.run_count == room:
                return index
            if time >= state.due:
                if index >= slots_used:
                    state.time = NEVER
                    break
                update_voice(engine, engine.slots[index], state, time)
                if state.time == NEVER:
                    break
            frames = min(end, state.due) - time
            if state.moving:
                if state.audible and engine.mixing:
                    _note_run(engine, state, frames)
                travelled = state.phase + state.step * frames
                state.frame += travelled >> 32
                state.phase = travelled & (ONE - 1)
            time += frames
            state.time = time
            if index < slots_used:
                reports[index].playhead = state.frame << STAMP_BITS | time & STAMP_MASK
                reports[index].phase = state.phase
        index += 1
    while engine.oldest_tail < engine.next_tail:
        if states[voices + engine.oldest_tail % (len(states) - voices)].due > end:
            break
        engine.oldest_tail += 1
    return -1


@logic
def _note_run(engine: Engine, state: MixState, frames: int) -> None:
    bus = state.bus
    count = engine.run_count
    if bus.used_until < engine.chunk_end:
        if bus.used_until <= engine.now:
            wake(engine, state.group)
        bus.used_until = max(bus.used_until, state.time + frames)
    run = engine.runs[count]
    engine.run_count = count + 1
    copy_row(run, state)
    run.frames = frames
