"""Taking in what the game has sent."""

from ..dialect import copy_row, logic
from ..rows.common import ONE
from ..rows.engine import Engine
from ..rows.mixing import MixState
from ..rows.voices import COMMAND, MANY, NO_SWAP, REARRANGE, STAMP_BITS, STAMP_MASK, START, VACATE, Slot, VoiceParams
from ..shared.transport import halt_transport, take_commands
from .buses.effects import take_effect_params
from .buses.groups import take_group_params
from .mix.layers import smooth_layers
from .voices.cohorts import join_cohort, release_cohorts
from .voices.update import finish, halt_voice


@logic
def take_commits(engine: Engine) -> None:
    sent = engine.sent
    if sent != engine.taken:
        last = engine.commit
        commit = engine.commits[sent % len(engine.commits)]
        for index in range(last.group_params, commit.group_params):
            take_group_params(engine, engine.group_params[index % len(engine.group_params)])
        for index in range(last.effect_params, commit.effect_params):
            take_effect_params(engine, engine.effect_params[index % len(engine.effect_params)])
        for index in range(last.voice_params, commit.voice_params):
            _take_voice_params(engine, engine.voice_params[index % len(engine.voice_params)])
        for index in range(last.voice_params, commit.voice_params):  # Now that every leader is in its slot.
            _link_to_leader(engine, engine.voice_params[index % len(engine.voice_params)])
        if commit.hrtf != last.hrtf or commit.sending != last.sending:
            _reroute(engine, commit.hrtf != last.hrtf)
        copy_row(last, commit)
        engine.taken = sent
    if engine.has_cohorts:
        release_cohorts(engine)
    # A tail may read what a commit dropped for one more ramp.
    if engine.oldest_tail == engine.next_tail:
        engine.releasing = sent
        engine.release_at = engine.now
    if engine.now >= engine.release_at:
        engine.released = engine.releasing
        engine.releasing = sent
        engine.release_at = engine.now + engine.ramp


@logic
def _link_to_leader(engine: Engine, params: VoiceParams) -> None:
    if params.kind >= COMMAND and params.after and params.after_slot >= 0:
        leader = engine.slots[params.after_slot]
        follower = params.slot + 1
        if leader.handle == params.after:
            leader.follower = follower if leader.follower == 0 or leader.follower == follower else MANY
            engine.states[params.after_slot].due = engine.now


@logic
def _reroute(engine: Engine, changes_bus: bool) -> None:
    for index in range(engine.slots_used):
        slot = engine.slots[index]
        state = engine.states[index]
        if slot.alive:
            if changes_bus and slot.panning.positioned:
                halt_voice(engine, slot, state, engine.now, True)
            slot.stale = 1
            state.due = engine.now


@logic
def _take_voice_params(engine: Engine, params: VoiceParams) -> None:
    now = engine.now
    slot = engine.slots[params.slot]
    state = engine.states[params.slot]
    if params.kind == VACATE or params.kind == START:
        if slot.alive:
            halt_voice(engine, slot, state, now, True)
            finish(engine, slot, state, now)
        slot.handle = 0
        if params.kind == START:
            _start(engine, slot, state, params)
    if not slot.alive:
        return
    if params.panning.positioned != slot.panning.positioned:
        halt_voice(engine, slot, state, now, True)
    if params.kind >= COMMAND:
        _command(engine, slot, state, params)
    copy_row(slot.panning, params.panning)
    slot.stale = 1
    state.due = now


@logic
def _start(engine: Engine, slot: Slot, state: MixState, params: VoiceParams) -> None:
    transport = slot.transport
    copy_row(transport, params.transport)
    slot.returning = transport.running
    if transport.running:  # It was virtual, and skips ahead by however long it has taken to get here.
        halt_transport(transport, params.sent_at)
        transport.start_at = max(transport.start_at, params.sent_at)
    engine.slots_used = max(engine.slots_used, params.slot + 1)
    slot.alive = 1
    slot.handle = params.handle
    slot.group = params.group
    slot.follower = slot.joined = slot.started_follower = slot.faded = 0
    state.index = params.slot
    state.time = engine.now


@logic
def _command(engine: Engine, slot: Slot, state: MixState, params: VoiceParams) -> None:
    now = engine.now
    commands = params.commands
    if commands.seek >= 0.0 or params.group is not slot.group:
        halt_voice(engine, slot, state, now, True)
    slot.source = params.source
    slot.group = params.group
    slot.after = params.after
    slot.after_slot = params.after_slot
    slot.cut = params.cut
    if commands.seek >= 0.0:
        state.source = params.source
        state.frame = int(commands.seek)
        state.phase = int((commands.seek - state.frame) * ONE)
        slot.swap = NO_SWAP
        engine.reports[params.slot].playhead = state.frame << STAMP_BITS | now & STAMP_MASK
        engine.reports[params.slot].phase = state.phase
    elif commands.swap == REARRANGE:
        if state.moving:
            smooth_layers(params.source, state.source, state.frame, engine.ramp)
        state.source = params.source
    elif commands.swap != NO_SWAP:
        slot.swap = commands.swap
    if params.kind == COMMAND and take_commands(slot.transport, commands, now):
        slot.settle = now + engine.ramp
    if commands.seek >= 0.0:
        join_cohort(engine, slot, state)
