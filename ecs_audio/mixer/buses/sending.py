"""From the settings of an open group to what its bus and its voices are told."""

import itertools
import math

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.adjustments import ends_of, gain_and_octaves, pitch_at, pitching
from ecs_audio.mixer.buses.settings import GroupSettings
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import GroupTotals
from ecs_audio_backends.engine.rows.common import Ramp
from ecs_audio_backends.engine.rows.groups import BentLine
from ecs_audio_backends.engine.shared.ramps import aim, bend, level

_EXACT_SECONDS = 0.035
_ABOVE_MASTER = GroupTotals(gain=1.0)
_pitch_serials = itertools.count(1)


class GroupSender:
    """Writes the rows of open groups.

    The engine follows straight lines, but several weights together make a curve, and so does a pitch. A curve is sent
    as two lines: one to where it will be a frame or two from now, and one from there to its end. Each flush sends it
    anew. So it is followed closely while the game runs, and still arrives if the game makes no more calls.
    """

    def __init__(self, controller: Controller, pool: Pool) -> None:
        self._controller = controller
        self._pool = pool
        self._exact_frames = round(_EXACT_SECONDS * controller.format.frequency)

    def send_bus(self, group: GroupSettings, now: int, has_jumped: bool) -> bool:
        """Returns whether its adjustments are on a curve, so that the next flush must send it again."""
        rows = group.rows
        parent = (group.parent or group).rows
        if rows is None or parent is None:
            return False
        in_force = [each for each in group.adjustments.values() if not each.weight.is_off(now)]
        ends = ends_of(in_force, now)
        is_curve = bool(ends) and len(in_force) > 1
        end = max(ends, default=now)
        via = end
        if ends and (is_curve or has_jumped):
            via = min(now + (self._controller.engine.ramp if has_jumped else self._exact_frames), *ends)
        values = {time: gain_and_octaves(in_force, time) for time in {now, via, end}}
        gain, octaves = (
            BentLine(at_start, at_via, via - now, at_end, end - now)
            for at_start, at_via, at_end in zip(values[now], values[via], values[end], strict=True)
        )
        rows.send(parent, group.gain, gain, octaves, group.trim)
        return is_curve

    def write_totals(self, top: GroupSettings, now: int) -> None:
        """Works out again the gain, silence and pause that reach the voices of a group and its descendants."""
        for group in top.open_family():
            totals = group.totals
            above = group.parent.totals if group.parent else _ABOVE_MASTER
            totals.gain = group.gain.peak(now) * above.gain
            totals.silenced = not group.trim or above.silenced
            totals.paused = group.paused or above.paused
            if group.handles:
                self._pool.rate_all()

    def write_pitches(self, top: GroupSettings, now: int) -> None:
        """The same for their pitch."""
        for group in top.open_family():
            totals = group.totals
            has_own = group.pitch.target != 1.0 or now < group.pitch.end or pitching(group.adjustments.values())
            if has_own or group.parent is None:
                totals.pitch = self._total_pitch(group, now)
                totals.pitch_serial = next(_pitch_serials)
            else:
                above = group.parent.totals
                totals.pitch = above.pitch
                totals.pitch_serial = above.pitch_serial
            if group.handles:
                self._pool.rate_all()

    def _total_pitch(self, group: GroupSettings, now: int) -> Ramp:
        """Unless a state is moving, fades that overlap become one straight line, which ends with the last of them."""
        lineage = list(group.lineage())
        ramps = [member.pitch for member in lineage]
        adjustments = [each for member in lineage for each in pitching(member.adjustments.values())]

        def product(time: int) -> float:
            return math.prod(level(ramp, time) for ramp in ramps) * pitch_at(adjustments, time)

        ends = ends_of(adjustments, now)
        end = max(now, *ends, *(ramp.end for ramp in ramps))
        total = Ramp()
        if ends:
            via = min(now + self._exact_frames, *ends)
            bend(total, now, product(now), product(via), via - now, product(end), end - now)
        else:
            target = product(end)
            aim(total, now, product(now) if end > now else target, target, end - now)
        return total
