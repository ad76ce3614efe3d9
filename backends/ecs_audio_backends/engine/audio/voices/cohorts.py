"""Streams that are started or sought in one commit wait for each other, so that they begin on one sample."""

from ...dialect import logic
from ...rows.common import NEVER
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.resampling import MAX_TAPS
from ...rows.sources import STREAM
from ...rows.voices import Slot
from ...shared.transport import step_of
from ..mix.layers import gather_layers

PATIENCE_SECONDS = 2.0
LEAD_SECONDS = 0.2  # Each must have this much to play, or it might run dry before its worker is back.


@logic
def join_cohort(engine: Engine, slot: Slot, state: MixState) -> None:
    """Makes a stream, or a loop that was sought, wait for the others of its commit, unless it has a schedule."""
    transport = slot.transport
    is_free = transport.start_at < 0 and (transport.begun != 0 or slot.after == 0)
    waits = slot.source.kind == STREAM or (state.frame > 0 and slot.source.lap_end < NEVER)
    slot.cohort = engine.taken + 1 if waits and is_free else 0
    slot.cohort_until = engine.now + int(PATIENCE_SECONDS * engine.frequency)
    engine.has_cohorts |= slot.cohort != 0


@logic
def _holds_up(engine: Engine, slot: Slot, state: MixState) -> bool:
    """Whether a voice has too little to play, and is still worth waiting for."""
    source = state.source
    transport = slot.transport
    if source.layer_count:
        gather_layers(source, state.frame)
    step = step_of(transport.pitch.target * transport.group_pitch.target * transport.rate.target)
    wanted = state.frame + MAX_TAPS + max(int(LEAD_SECONDS * engine.frequency), (4 * engine.ramp * step) >> 32)
    return source.written < min(source.limit, wanted) and not source.stalled and engine.now < slot.cohort_until


@logic
def release_cohorts(engine: Engine) -> None:
    """Lets go of each cohort whose voices are all ready. Each voice is asked once, as its worker goes on writing."""
    slots = engine.slots
    count = engine.slots_used
    for index in range(count):
        slot = slots[index]
        if slot.alive and slot.cohort > 0 and _holds_up(engine, slot, engine.states[index]):
            cohort = slot.cohort
            for other in range(count):
                if slots[other].cohort == cohort:
                    slots[other].cohort = -cohort  # Marks it as held up, until the loop below.
    engine.has_cohorts = 0
    for index in range(count):
        slot = slots[index]
        slot.cohort = max(0, -slot.cohort)
        engine.has_cohorts |= slot.cohort != 0
