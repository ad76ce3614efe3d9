"""Takes in what the game has sent. A message that is only half made is refused, so it cannot crash the audio thread."""

from ..dialect import copy_row, is_null, logic
from ..rows.common import ONE
from ..rows.engine import Commit, Engine
from ..rows.mixing import MixState
from ..rows.voices import COMMAND, MANY, NO_SWAP, NOT_LET_IN, REARRANGE, START, VACATE, Slot, VoiceParams
from ..shared.transport import halt_transport, take_commands
from .buses.effects import take_effect_params
from .buses.group_params import take_group_params
from .buses.reverb_bank import aim_reverbs, take_reverb_mixes
from .mix.layers import smooth_layers
from .voices.cohorts import join_cohort, release_cohorts
from .voices.endings import empty_slot, halt_voice, report_end
from .voices.position import report_position
from .voices.sends import changes_plane


@logic
def take_commits(engine: Engine) -> None:
    """Takes every commit that has been published, all on the present sample."""
    sent = engine.sent
    if sent != engine.taken:
        _take_commit(engine, engine.commits[sent % len(engine.commits)])
        engine.taken = sent
    if engine.has_cohorts:
        release_cohorts(engine)
    _release_memory(engine, sent)


@logic
def _take_commit(engine: Engine, commit: Commit) -> None:
    last = engine.commit
    _take_bus_messages(engine, last, commit)
    _take_voice_messages(engine, last.voice_params, commit.voice_params)
    has_new_mixes = commit.mixes_from != last.mixes_from
    changes_bus = commit.hrtf != last.hrtf
    if changes_bus:
        _reroute(engine)
    copy_row(last, commit)
    if commit.reverbs and has_new_mixes:
        take_reverb_mixes(engine)
    if commit.reverbs and (has_new_mixes or changes_bus):
        aim_reverbs(engine)


@logic
def _take_bus_messages(engine: Engine, last: Commit, commit: Commit) -> None:
    for index in range(last.group_params, commit.group_params):
        group = engine.group_params[index % len(engine.group_params)]
        if not (is_null(group.group) or is_null(group.parent)):
            take_group_params(engine, group)
    for index in range(last.effect_params, commit.effect_params):
        effect = engine.effect_params[index % len(engine.effect_params)]
        if not (is_null(effect.effect) or is_null(effect.targets) or is_null(effect.input)):
            take_effect_params(engine, effect)


@logic
def _take_voice_messages(engine: Engine, first: int, end: int) -> None:
    ring = engine.voice_params
    has_followers = False
    for index in range(first, end):
        params = ring[index % len(ring)]
        _take_voice_params(engine, params)
        has_followers |= params.kind >= COMMAND and params.after != 0
    if has_followers:
        for index in range(first, end):  # Now that every leader is in its slot.
            _link_to_leader(engine, ring[index % len(ring)])


@logic
def _release_memory(engine: Engine, sent: int) -> None:
    """Tells the game what it may free. A declick may read what a commit dropped for one more ramp."""
    if engine.oldest_declick == engine.next_declick:
        engine.releasing = sent
        engine.release_at = engine.now
    if engine.now >= engine.release_at:
        engine.released = engine.releasing
        engine.releasing = sent
        engine.release_at = engine.now + engine.ramp


@logic
def _link_to_leader(engine: Engine, params: VoiceParams) -> None:
    if params.kind >= COMMAND and params.after and 0 <= params.after_slot < len(engine.slots):
        leader = engine.slots[params.after_slot]
        follower = params.slot + 1
        if leader.handle == params.after and 0 < follower <= len(engine.slots):
            leader.follower = follower if leader.follower == 0 or leader.follower == follower else MANY
            leader.course_until = engine.now
            engine.states[params.after_slot].due = engine.now


@logic
def _reroute(engine: Engine) -> None:
    """Moves positioned voices to another bus, as HRTF was turned on or off."""
    for index in range(engine.slots_used):
        slot = engine.slots[index]
        state = engine.states[index]
        if slot.alive:
            if slot.panning.positioned:
                halt_voice(engine, slot, state, engine.now)
            slot.stale = 1
            state.due = engine.now


@logic
def _is_complete(engine: Engine, params: VoiceParams) -> bool:
    """Whether a message has all that a voice needs to play."""
    if params.kind < COMMAND:
        return True
    if is_null(params.source) or is_null(params.group) or params.after_slot >= len(engine.slots):
        return False
    return 1 <= params.source.channels <= 2 and (params.kind != START or params.commands.seek >= 0.0)


@logic
def _take_voice_params(engine: Engine, params: VoiceParams) -> None:
    if not 0 <= params.slot < len(engine.slots):
        return
    now = engine.now
    slot = engine.slots[params.slot]
    state = engine.states[params.slot]
    if params.kind == VACATE or params.kind == START:
        _vacate(engine, slot, state)
    if not _is_complete(engine, params):
        if params.kind == START:  # The game then frees the voice and its slot.
            report_end(engine, params.slot, params.handle, now)
        return
    if params.kind == START:
        _start(engine, slot, state, params)
    if not slot.alive:
        return
    if params.panning.positioned != slot.panning.positioned or (state.sends and changes_plane(state, params.routes)):
        halt_voice(engine, slot, state, now)
    if params.kind >= COMMAND:
        _command(engine, slot, state, params)
    copy_row(slot.panning, params.panning)
    copy_row(slot.routes, params.routes)
    slot.stale = 1
    state.due = now


@logic
def _vacate(engine: Engine, slot: Slot, state: MixState) -> None:
    if slot.alive:
        halt_voice(engine, slot, state, engine.now)
        empty_slot(engine, slot, state, engine.now)
    slot.handle = 0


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
    slot.follower = 0
    slot.joined = 0
    slot.let_in = NOT_LET_IN
    slot.faded = 0
    state.index = params.slot
    state.time = engine.now


@logic
def _command(engine: Engine, slot: Slot, state: MixState, params: VoiceParams) -> None:
    now = engine.now
    commands = params.commands
    seeks = commands.seek >= 0.0
    if seeks or params.group is not slot.group:
        halt_voice(engine, slot, state, now)
    slot.course_until = now
    slot.source = params.source
    slot.group = params.group
    if params.after != slot.after:
        slot.let_in = NOT_LET_IN
    if commands.fade_back_frames:
        slot.faded = 0
    slot.after = params.after
    slot.after_slot = params.after_slot
    slot.cut = params.cut
    if seeks:
        _seek(engine, slot, state, commands.seek)
    elif commands.swap == REARRANGE:
        if state.moving:
            smooth_layers(params.source, state.source, state.frame, engine.ramp)
        state.source = params.source
    elif commands.swap != NO_SWAP:
        slot.swap = commands.swap
    if params.kind == COMMAND and take_commands(slot.transport, commands, now):
        slot.settle = now + engine.ramp
    if seeks:
        join_cohort(engine, slot, state)


@logic
def _seek(engine: Engine, slot: Slot, state: MixState, frame: float) -> None:
    state.source = slot.source
    state.frame = int(frame)
    state.phase = int((frame - state.frame) * ONE)
    slot.swap = NO_SWAP
    report_position(engine.reports[state.index], state, engine.now)
