"""How the voice in a slot halts, and how it ends."""

from ...dialect import logic
from ...rows.common import NEVER
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.voices import Slot
from ...shared.transport import halt_transport
from .declicks import halt
from .joins import start_every_follower, wake_followers


@logic
def halt_voice(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Stops a voice where it is, with a declick. Its next update may set it going again."""
    halt_transport(slot.transport, now)
    halt(engine, state, now, True)


@logic
def empty_slot(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    slot.alive = 0
    slot.transport.ends_at = now
    state.moving = 0
    state.time = NEVER
    wake_followers(engine, slot, now)


@logic
def report_end(engine: Engine, index: int, handle: int, now: int) -> None:
    """Tells the game that the voice in a slot has ended by itself."""
    report = engine.reports[index]
    report.ended_at = now
    report.ended = handle
    engine.endings += 1


@logic
def end_voice(engine: Engine, slot: Slot, state: MixState, now: int) -> None:
    """Ends a voice that has faded out, or has played to the end of its source."""
    transport = slot.transport
    played_out = state.frame >= state.source.limit
    if transport.ends_at <= now < max(slot.settle, transport.envelope.end):  # A change or a pause delayed its fade.
        halt(engine, state, now, True)
    elif played_out and slot.cut and not slot.follower:  # A cut would click, so the last frame stays and fades.
        state.frame = max(0, state.source.limit - 1)
        state.phase = 0
        state.step = 0
        halt(engine, state, now, False)
    if played_out:
        start_every_follower(engine, slot, state, now)
    report_end(engine, state.index, slot.handle, now)
    empty_slot(engine, slot, state, now)
