"""The tree of groups: each one runs its effects, applies its gains and adds itself to its parent."""

from ...dialect import Floats, clear, logic
from ...rows.common import Bus, Ramp
from ...rows.engine import Engine
from ...rows.groups import MAX_DEPTH, GroupBus
from ...shared.group_gain import begin_changes
from ...shared.ramps import aim, level, set_level
from ..mix.blocks import add, plane, plane_from, scale_by
from .binaural import decode_ambisonic
from .effects.chain import run_effects
from .meter import measure
from .muffle import muffle
from .reverb_bank import run_reverb_bank

_MIXED = -1  # As `inputs`: it has been mixed in this chunk.
_SILENT = 1e-6
_CUT = 2  # As `crossfading`: it is about to stop feeding its former parent.


@logic
def wake(engine: Engine, group: GroupBus) -> None:
    """Lists a group among the live ones."""
    _link_after(engine.master, group)


@logic
def _link_after(before: GroupBus, group: GroupBus) -> None:
    if not group.live:
        group.live = 1
        group.next = before.next
        before.next = group


@logic
def mix_groups(engine: Engine, frames: int) -> None:
    """Leaves the whole mix on the master's speakers."""
    engine.decoding |= engine.commit.hrtf
    _count_inputs(engine)
    while engine.master.inputs != _MIXED:  # One lap does it, unless a group is changing parents.
        if not _mix_ready_groups(engine, frames):
            _end_crossfades(engine)
    _unlink_silent_groups(engine)


@logic
def _mix_ready_groups(engine: Engine, frames: int) -> bool:
    """Goes once round the live groups, and mixes each whose inputs are all mixed. Returns whether any was."""
    mixed_any = False
    start = engine.master
    while True:
        start = start.next
        group = start
        while group.inputs == 0:
            _mix_group(engine, group, frames)
            group = group.parent
            mixed_any = True
        if start is engine.master:
            return mixed_any


@logic
def _unlink_silent_groups(engine: Engine) -> None:
    """Also clears each count of inputs for the next chunk."""
    master = engine.master
    master.inputs = 0
    before = master
    while before.next is not master:
        group = before.next
        group.inputs = 0
        if group.speakers.used_until > engine.now:
            before = group
        else:
            group.live = 0
            before.next = group.next


@logic
def _count_inputs(engine: Engine) -> None:
    """Wakes all that the live groups feed, and counts the inputs of each."""
    group = engine.master.next
    while group is not engine.master:
        group.parent.inputs += 1
        _link_after(group, group.parent)
        group.crossfading = engine.now < group.share.end and group.former is not group.parent
        if group.crossfading:
            group.former.inputs += 1
            _link_after(group, group.former)
        group = group.next


@logic
def _end_crossfades(engine: Engine) -> None:
    """Breaks a cycle, in which a group has moved under one that is still crossfading out of it.

    Such a group feeds only its new parent, and fades from the level that its former one gave it.
    """
    group = engine.master.next
    while group is not engine.master:
        if group.crossfading and group.inputs > 0:
            _fade_across_move(engine, group)
            group.crossfading = _CUT
        group = group.next
    group = engine.master.next
    while group is not engine.master:
        if group.crossfading == _CUT:
            group.crossfading = 0
            group.former.inputs -= 1
            group.former = group.parent
        group = group.next


@logic
def _fade_across_move(engine: Engine, group: GroupBus) -> None:
    """Takes a group's level at the master along a straight line, from what its former parent gave it.

    The way from its new parent to the master is on a line of its own meanwhile, which the `divisor` takes out again.
    """
    now = engine.now
    frames = group.share.end - now
    by_former = _gain_to_master(engine, group.former, True)
    by_parent = _gain_to_master(engine, group.parent, True)
    at_end = max(_SILENT, _gain_to_master(engine, group.parent, False))
    if by_parent > _SILENT:
        aim(group.share, now, by_former / at_end, 1.0, frames)
        aim(group.divisor, now, by_parent / at_end, 1.0, frames)
    else:
        set_level(group.share, 1.0)


@logic
def _gain_to_master(engine: Engine, group: GroupBus, before_moves: bool) -> float:
    """The gain from a group's input to the master, in the present tree or in the one before its latest moves."""
    gain = 1.0
    now = engine.now
    for _ in range(MAX_DEPTH):
        if group is not engine.master:
            gain *= level(group.gain.ramp, now) * level(group.adjustment, now) * level(group.trim, now)
            group = group.former if before_moves and group.crossfading else group.parent
    return gain


@logic
def _mix_group(engine: Engine, group: GroupBus, frames: int) -> None:
    now = engine.now
    speakers = group.speakers
    bus = group.planes  # Its effects and gains treat the sends that it has carried like its speakers.
    if group is engine.master:
        _end_sends(engine, frames)
        bus = speakers
    _play_residue(speakers, now, frames)
    if engine.decoding:
        _play_residue(group.ambisonic, now, frames)
        decode_ambisonic(engine, group.ambisonic, speakers, frames)
    if group.effects:
        run_effects(engine, group, bus, frames)
    if group.muffled:
        muffle(engine, group, bus, frames)
    if speakers.used_until > now:
        _apply_gains(engine, group, bus, frames)
    group.inputs = _MIXED
    if group is engine.master:
        return
    if speakers.used_until > now:
        measure(group.meter, speakers, now, frames)
        _feed_parents(group, bus, now, frames)
    group.parent.inputs -= 1
    if group.crossfading:
        group.former.inputs -= 1


@logic
def _end_sends(engine: Engine, frames: int) -> None:
    if engine.commit.reverbs:
        run_reverb_bank(engine, frames)
    if engine.master.planes.width > engine.width:
        clear(engine.master.sends.samples)


@logic
def _apply_gains(engine: Engine, group: GroupBus, bus: Bus, frames: int) -> None:
    """Works in spans that end where a scheduled change begins."""
    now = engine.now
    done = 0
    while done < frames:
        until = min(frames, begin_changes(group.gain, now + done, engine.ramp) - now)
        for channel in range(bus.width):
            block = plane_from(bus, channel, done, until - done)
            _apply(block, group.gain.ramp, now + done)
            _apply(block, group.adjustment, now + done)
            _apply(block, group.trim, now + done)
        done = until


@logic
def _apply(block: Floats, ramp: Ramp, now: int) -> None:
    if ramp.target != 1.0 or now < ramp.end or now < ramp.knee:
        scale_by(block, ramp, now)


@logic
def _feed_parents(group: GroupBus, bus: Bus, now: int, frames: int) -> None:
    """Gives the parent its share. A former parent gets the rest: the whole, less that share."""
    if group.crossfading:
        _feed(group.former, group, bus, frames, 1.0)
    for channel in range(bus.width):
        _apply(plane(bus, channel, frames), group.share, now)
        if now < group.divisor.end and not group.crossfading:
            _divide(plane(bus, channel, frames), group.divisor, now)
    if group.crossfading:
        _feed(group.former, group, bus, frames, -1.0)
    _feed(group.parent, group, bus, frames, 1.0)
    clear(bus.samples[0 : bus.width * bus.stride])


@logic
def _divide(block: Floats, ramp: Ramp, now: int) -> None:
    for index in range(len(block)):
        block[index] /= level(ramp, now + index)


@logic
def _feed(parent: GroupBus, group: GroupBus, bus: Bus, frames: int, gain: float) -> None:
    for channel in range(bus.width):
        add(plane(parent.planes, channel, frames), plane(bus, channel, frames), gain, 0.0)
    parent.speakers.used_until = max(parent.speakers.used_until, group.speakers.used_until)
    parent.planes.width = max(parent.planes.width, bus.width)


@logic
def _play_residue(bus: Bus, now: int, frames: int) -> None:
    """Adds the last samples of voices that were cut off, as a line that falls to nothing."""
    left = bus.residue_until - now
    if left <= 0:
        return
    bus.used_until = max(bus.used_until, bus.residue_until)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        slope = bus.residue[channel]
        for index in range(min(frames, left)):
            block[index] += slope * (left - index)
