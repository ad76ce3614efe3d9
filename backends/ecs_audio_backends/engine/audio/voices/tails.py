"""How a voice leaves without a click: a copy plays on and fades, while the voice goes elsewhere."""

from ...dialect import copy_row, logic
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ..buses.groups import wake
from ..mix.runs import is_filtered
from ..mix.sources import last_frame


@logic
def rebase(state: MixState, now: int) -> None:
    """Makes `gains` the present ones."""
    if state.ramping:
        gains = state.gains
        slopes = state.slopes
        elapsed = now - state.began
        for channel in range(state.width):
            gains[channel] += slopes[channel] * elapsed
        state.send += state.send_slope * elapsed
        state.coefficient += state.coefficient_slope * elapsed
    state.began = now


@logic
def halt(engine: Engine, state: MixState, now: int, has_more: bool) -> None:
    """Stops a mix state where it is. With no more to read, or no room for a tail, its last sample decays instead."""
    if not state.moving:
        return
    if state.audible and engine.mixing:
        rebase(state, now)
        voices = len(engine.slots)
        reserve = len(engine.states) - voices
        if (has_more or is_filtered(state)) and engine.next_tail - engine.oldest_tail < reserve:
            tail = engine.states[voices + engine.next_tail % reserve]
            engine.next_tail += 1
            spare = tail.memory
            copy_row(tail, state)
            state.memory = spare
            if is_filtered(state) and not (has_more and state.step):  # What stays is the filter's last output.
                tail.coefficient = 0.0
                tail.step = 0
            tail.time = now
            tail.due = now + engine.ramp
            tail.ramping = 1
            tail.coefficient_slope = 0.0
            tail.send_slope = -tail.send / engine.ramp
            for channel in range(tail.width):
                tail.slopes[channel] = -tail.gains[channel] / engine.ramp
        else:
            _leave_residue(engine, state, now)
    state.moving = 0


@logic
def _leave_residue(engine: Engine, state: MixState, now: int) -> None:
    source = state.source
    bus = state.bus
    last = max(source.first, min(state.frame, state.edge) - 1)
    left = last_frame(source, last, 0)
    right = last_frame(source, last, 1)
    if is_filtered(state):
        left = engine.memories[state.memory].left
        right = engine.memories[state.memory].right
    if not state.split:
        left = right = 0.5 * (left + right)
    # The bus plays its residue from the start of this chunk, so cancel the part that is not due yet.
    early = now - engine.now
    ends = now + engine.ramp
    kept = max(0, bus.residue_until - engine.now) / (ends - engine.now)
    for channel in range(bus.width):
        slope = (right if channel else left) * state.gains[channel] / engine.ramp if channel < state.width else 0.0
        bus.residue[channel] = bus.residue[channel] * kept + slope
        start = channel * bus.stride + bus.lead
        for index in range(early):
            bus.samples[start + index] -= slope * (ends - engine.now - index)
    bus.residue_until = ends
    wake(engine, state.group)
