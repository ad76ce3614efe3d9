"""How a voice stops without a click. It leaves a *declick*: a copy of its mix state that fades out over one ramp."""

from ...dialect import copy_row, logic
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ..buses.groups import wake
from ..mix.runs import is_filtered
from ..mix.sources import sample_at
from .sends import advance_sends, fade_sends
from .width import is_wide, right_memory


@logic
def declick_at(engine: Engine, number: int) -> MixState:
    """Declicks are numbered as they are made. They lie in a ring after the states of the slots."""
    voices = len(engine.slots)
    return engine.states[voices + number % (len(engine.states) - voices)]


@logic
def rebase(state: MixState, now: int) -> None:
    """Moves the start of a state's ramps to `now`, so that its gains are the present ones."""
    if state.ramping:
        gains = state.gains
        slopes = state.slopes
        elapsed = now - state.began
        for channel in range(state.width):
            gains[channel] += slopes[channel] * elapsed
        advance_sends(state, elapsed)
        state.coefficient += state.coefficient_slope * elapsed
    state.began = now


@logic
def halt(engine: Engine, state: MixState, now: int, has_more: bool) -> None:
    """Stops a mix state where it is. `has_more` says whether its source has frames for a declick to play."""
    if state.moving and state.audible and engine.mixing:
        rebase(state, now)
        if engine.next_declick - engine.oldest_declick < len(engine.states) - len(engine.slots):
            _leave_declick(engine, state, now, has_more)
        else:
            _leave_residue(engine, state, now)
    state.moving = 0


@logic
def _leave_declick(engine: Engine, state: MixState, now: int, has_more: bool) -> None:
    declick = declick_at(engine, engine.next_declick)
    engine.next_declick += 1
    # The declick takes over the voice's filter memory, as the voice's earlier runs may have yet to be mixed.
    spare_memory = declick.memory
    copy_row(declick, state)
    state.memory = spare_memory
    if is_filtered(state) and not has_more:  # A coefficient of 0 holds the filter's last output.
        declick.coefficient = 0.0
        declick.step = 0
    declick.time = now
    declick.due = now + engine.ramp
    declick.ramping = 1
    declick.coefficient_slope = 0.0
    fade_sends(declick, engine.ramp)
    for channel in range(declick.width):
        declick.slopes[channel] = -declick.gains[channel] / engine.ramp


@logic
def _last_output(engine: Engine, state: MixState) -> tuple[float, float]:
    """The left and right samples that a voice played last, before its gains."""
    source = state.source
    frame = max(source.first, min(state.frame, state.edge) - 1)
    left = sample_at(source, frame, 0)
    right = sample_at(source, frame, 1)
    if is_filtered(state):
        left = engine.memories[state.memory].left
        right = right_memory(engine, state).right
    return left, right


@logic
def _output_on(state: MixState, channel: int, left: float, right: float) -> float:
    """What a voice adds to one channel of its bus, for these samples of its clip."""
    if channel >= state.width:
        return 0.0
    if is_wide(state):
        return left * state.gains[channel] + right * state.gains[state.bus.width + channel]
    if state.split:
        return (right if channel else left) * state.gains[channel]
    return 0.5 * (left + right) * state.gains[channel]


@logic
def _leave_residue(engine: Engine, state: MixState, now: int) -> None:
    """With no room for a declick, the voice's last sample decays on its bus instead."""
    bus = state.bus
    left, right = _last_output(engine, state)
    # The bus plays its residue from the start of this chunk, so cancel the part that is not due yet.
    early = now - engine.now
    ends = now + engine.ramp
    kept = max(0, bus.residue_until - engine.now) / (ends - engine.now)
    for channel in range(bus.width):
        slope = _output_on(state, channel, left, right) / engine.ramp
        bus.residue[channel] = bus.residue[channel] * kept + slope
        start = channel * bus.stride + bus.lead
        for index in range(early):
            bus.samples[start + index] -= slope * (ends - engine.now - index)
    bus.residue_until = ends
    wake(engine, state.group)
