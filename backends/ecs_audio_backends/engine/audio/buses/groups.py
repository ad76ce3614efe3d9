"""The tree of groups: each one runs its effects, applies its gains and adds itself to its parent."""

from ...dialect import Floats, logic
from ...rows.common import METER_FRAMES, NEVER, Bus, Meter, Ramp
from ...rows.engine import Engine
from ...rows.groups import MAX_DEPTH, GroupBus, GroupParams
from ...shared.ramps import aim, level, steer
from ..mix.blocks import add, clear, energy, plane, plane_from, sane_peak, scale_by
from .binaural import decode_ambisonic
from .effects.chain import run_effects, run_zone_reverbs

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
def take_group_params(engine: Engine, params: GroupParams) -> None:
    group = params.group
    now = engine.now
    smooth = engine.ramp if group.speakers.used_until >= now else 0  # What is silent need not ramp.
    if params.moved and params.parent is not group.parent:
        group.former = group.parent
        group.parent = params.parent
        aim(group.share, now, 0.0, 1.0, smooth)
    _begin_changes(engine, group, now - 1)
    if params.gain_from >= 0.0 or params.gain_frames:
        present = level(group.gain, now)
        origin = params.gain_from if params.gain_from >= 0.0 else present
        aim(group.gain, now, origin, params.gain, max(smooth, params.gain_frames) if params.gain_frames else 0)
        _smooth_from(group.gain, present, now, smooth)
    _take_schedule(engine, group, params, smooth)
    steer(group.duck, now, params.duck, max(smooth, params.duck_frames))
    if group is engine.master:
        # Up to 1, the master's slider acts after the limiter, which holds the last of a sound back a little.
        steer(group.trim, now, max(1.0, params.trim), smooth)
        sounding = group.speakers.used_until + 2 * engine.limiter.span >= now
        steer(engine.slider, now, min(1.0, params.trim), engine.ramp if sounding else 0)
    else:
        steer(group.trim, now, params.trim, smooth)
    group.effects = params.effects
    if params.effects:
        group.effect = params.effect


@logic
def _smooth_from(gain: Ramp, present: float, now: int, frames: int) -> None:
    """Joins a ramp that has jumped from the level `present`."""
    jumped_to = level(gain, now)
    if frames and jumped_to != present:
        aim(gain, now, jumped_to, gain.target, gain.end - now)
        gain.excess = present - jumped_to
        gain.knee = now + frames


@logic
def _take_schedule(engine: Engine, group: GroupBus, params: GroupParams, smooth: int) -> None:
    """Skips the changes that an earlier schedule began. One that arrives late joins its fade part-way."""
    now = engine.now
    known = group.newest_change
    present = level(group.gain, engine.now)
    late = False
    group.changes = params.changes
    group.next_change = 0
    for index in range(params.changes):
        group.schedule = params.schedule
        change = params.schedule.changes[index]
        group.newest_change = max(group.newest_change, change.serial)
        if change.at < now:
            group.next_change = index + 1
            late |= change.serial > known
            if late:
                origin = level(group.gain, max(change.at, group.gain.begin))
                aim(group.gain, change.at, origin, change.gain, change.frames)
    if late:
        _smooth_from(group.gain, present, now, smooth)


@logic
def _begin_changes(engine: Engine, group: GroupBus, time: int) -> int:
    """Begins the scheduled changes up to and including `time`, and returns when the next is due."""
    while group.next_change < group.changes:
        change = group.schedule.changes[group.next_change]
        if change.at > time:
            return change.at
        aim(group.gain, change.at, level(group.gain, change.at), change.gain, max(change.frames, engine.ramp))
        group.next_change += 1
    return NEVER


@logic
def mix_groups(engine: Engine, frames: int) -> None:
    """Leaves the whole mix on the master's speakers, and drops the groups that have fallen silent."""
    master = engine.master
    engine.decoding |= engine.commit.hrtf
    _count_inputs(engine)
    # A group is ready once all its inputs are mixed. One lap does it, unless a group is changing parents.
    while master.inputs >= 0:
        start = master.next
        progress = False
        while master.inputs >= 0:
            group = start
            while group.inputs == 0:
                _mix_group(engine, group, frames)
                group = group.parent
                progress = True
            if start is master:
                break
            start = start.next
        if not progress:
            _end_crossfades(engine)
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
            before = _former_gain(engine, group.former)
            after = _former_gain(engine, group.parent)
            aim(group.share, engine.now, before / after if after > 1e-6 else 1.0, 1.0, group.share.end - engine.now)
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
def _former_gain(engine: Engine, group: GroupBus) -> float:
    """From a group's input to the master, as the tree was before its latest moves."""
    gain = 1.0
    now = engine.now
    for _ in range(MAX_DEPTH):
        if group is not engine.master:
            gain *= level(group.gain, now) * level(group.duck, now) * level(group.trim, now)
            group = group.former if group.crossfading else group.parent
    return gain


@logic
def _mix_group(engine: Engine, group: GroupBus, frames: int) -> None:
    now = engine.now
    speakers = group.speakers
    _play_residue(speakers, now, frames)
    if engine.decoding:
        _play_residue(group.ambisonic, now, frames)
        decode_ambisonic(engine, group.ambisonic, speakers, frames)
    # Once a group has carried a send, that is one more plane, which its effects and gains treat like the rest.
    bus = group.planes if group.send.used_until >= 0 else speakers
    if group is engine.master and bus is not speakers:
        if engine.commit.reverbs:
            run_zone_reverbs(engine, frames)
        clear(group.send.samples)
        bus = speakers
    if group.effects:
        run_effects(engine, group, bus, frames)
    if speakers.used_until > now:
        _apply_gains(engine, group, bus, frames)
    group.inputs = -1
    if group is engine.master:
        return
    if speakers.used_until > now:
        measure(group.meter, speakers, now, frames)
        _feed_parents(group, bus, now, frames)
    group.parent.inputs -= 1
    if group.crossfading:
        group.former.inputs -= 1


@logic
def _apply_gains(engine: Engine, group: GroupBus, bus: Bus, frames: int) -> None:
    now = engine.now
    done = 0
    while done < frames:
        until = min(frames, _begin_changes(engine, group, now + done) - now)
        for channel in range(bus.width):
            block = plane_from(bus, channel, done, until - done)
            _apply(block, group.gain, now + done)
            _apply(block, group.duck, now + done)
            _apply(block, group.trim, now + done)
        done = until


@logic
def _apply(block: Floats, ramp: Ramp, now: int) -> None:
    if ramp.target != 1.0 or now < ramp.end or now < ramp.knee:
        scale_by(block, ramp, now)


@logic
def _feed_parents(group: GroupBus, bus: Bus, now: int, frames: int) -> None:
    if group.crossfading:
        _feed(group.former, group, bus, frames, 1.0)
    for channel in range(bus.width):
        _apply(plane(bus, channel, frames), group.share, now)
    if group.crossfading:
        _feed(group.former, group, bus, frames, -1.0)
    _feed(group.parent, group, bus, frames, 1.0)
    clear(bus.samples)


@logic
def _feed(parent: GroupBus, group: GroupBus, bus: Bus, frames: int, gain: float) -> None:
    for channel in range(bus.width):
        add(plane(parent.planes, channel, frames), plane(bus, channel, frames), gain, 0.0)
    parent.speakers.used_until = max(parent.speakers.used_until, group.speakers.used_until)
    parent.send.used_until = max(parent.send.used_until, group.send.used_until)


@logic
def _play_residue(bus: Bus, now: int, frames: int) -> None:
    left = bus.residue_until - now
    if left <= 0:
        return
    bus.used_until = max(bus.used_until, bus.residue_until)
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        slope = bus.residue[channel]
        for index in range(min(frames, left)):
            block[index] += slope * (left - index)


@logic
def measure(meter: Meter, bus: Bus, now: int, frames: int) -> None:
    index = now // METER_FRAMES
    if meter.filling != index:
        meter.filling = index
        meter.peak = meter.energy = 0.0
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        meter.peak = max(meter.peak, sane_peak(block))
        meter.energy += energy(block)
    if (now + frames) % METER_FRAMES == 0:
        meter.last_peak = meter.peak
        meter.last_energy = meter.energy
        meter.closed = index + 1
