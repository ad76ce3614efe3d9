"""Taking in what the game wants of a group, with no step in its sound."""

from ...dialect import copy_row, is_null, logic
from ...rows.common import Ramp
from ...rows.engine import Engine
from ...rows.groups import BentLine, GroupBus, GroupGain, GroupParams
from ...shared.group_gain import begin_changes
from ...shared.ramps import aim, bend, level, steer
from .muffle import start_muffling


@logic
def take_group_params(engine: Engine, params: GroupParams) -> None:
    group = params.group
    now = engine.now
    smooth = engine.ramp if group.speakers.used_until >= now else 0  # A silent group can jump.
    if params.parent is not group.parent:
        group.former = group.parent
        group.parent = params.parent
        aim(group.share, now, 0.0, 1.0, smooth)
    if params.gain.serial != group.gain.serial:
        _take_gain(engine, group.gain, params.gain, smooth)
    _take_line(group.adjustment, params.adjustment, now, smooth)
    _take_line(group.octaves, params.octaves, now, smooth)
    is_lowered = group.octaves.target > 0.0 or now < group.octaves.end
    if group.muffled or (is_lowered and not is_null(group.low_pass)):
        start_muffling(engine, group, smooth > 0)
    _take_trim(engine, group, params.trim, smooth)
    group.effects = params.effects
    if params.effects:
        group.effect = params.effect


@logic
def _take_gain(engine: Engine, gain: GroupGain, wanted: GroupGain, smooth: int) -> None:
    """Replaces the gain, and joins the new one from the level that the old one had."""
    now = engine.now
    ramp = gain.ramp
    begin_changes(gain, now - 1, engine.ramp)
    before = level(ramp, now)
    copy_row(gain, wanted)
    begin_changes(gain, now - 1, engine.ramp)
    after = level(ramp, now)
    if smooth and after != before:
        aim(ramp, now, after, ramp.target, ramp.end - now)
        ramp.excess = before - after
        ramp.knee = now + smooth


@logic
def _take_line(ramp: Ramp, line: BentLine, now: int, smooth: int) -> None:
    is_arriving = not line.frames and ramp.target == line.target and ramp.end <= now + smooth
    if not is_arriving:
        origin = level(ramp, now) if smooth else line.origin
        bend(ramp, now, origin, line.via, max(smooth, line.via_frames), line.target, line.frames)


@logic
def _take_trim(engine: Engine, group: GroupBus, trim: float, smooth: int) -> None:
    now = engine.now
    if group is engine.master:
        # Up to 1, the master's slider acts after the limiter, whose delay makes the sound last a little longer.
        is_sounding = group.speakers.used_until + 2 * engine.limiter.span >= now
        steer(engine.slider, now, min(1.0, trim), engine.ramp if is_sounding else 0)
        steer(group.trim, now, max(1.0, trim), smooth)
    else:
        steer(group.trim, now, trim, smooth)
