"""The game's copy of a group's gain."""

import itertools
from dataclasses import dataclass, replace

from ecs_audio_backends.engine.dialect import copy_row, new, table
from ecs_audio_backends.engine.rows.common import Ramp
from ecs_audio_backends.engine.rows.groups import GainChange, GainSchedule, GroupGain
from ecs_audio_backends.engine.shared.group_gain import begin_changes
from ecs_audio_backends.engine.shared.ramps import aim, level, postpone

MAX_CHANGES = 256
_serials = itertools.count(1)


def is_same_fade(ramp: Ramp, now: int, target: float, frames: int) -> bool:
    """Whether asking for this fade would change nothing: it is under way, or the ramp rests at its target."""
    return ramp.target == target and (now >= ramp.end or ramp.end - ramp.begin == frames)


@dataclass(frozen=True, eq=False)
class ScheduledGain:
    """A group's gain from now on. It never changes: each method gives another, which the engine is then sent whole."""

    row: GroupGain
    schedule: GainSchedule | None = None
    """Keeps alive what `row` refers to."""
    waiting_since: int | None = None
    """Its fade stands where it was on this frame until the next flush, however late that is. None once it is sent."""

    @property
    def ramp(self) -> Ramp:
        return self.row.ramp

    @property
    def changes(self) -> list[GainChange]:
        """Those that are yet to begin, in order of time."""
        return self.schedule.changes[self.row.next_change :] if self.schedule else []

    def peak(self, now: int) -> float:
        """The highest level that its fade and its changes reach."""
        ramp = self.ramp
        start = ramp.origin if now < ramp.end else 0.0
        return max(start, ramp.target, *(change.gain for change in self.changes))

    def at(self, now: int, shortest: int) -> "ScheduledGain":
        """The same gain at a later time, with the changes that have come due begun."""
        if self.waiting_since is None and not self.changes:
            return self
        row = GroupGain.from_buffer_copy(self.row)
        if self.waiting_since is not None:
            postpone(row.ramp, now - self.waiting_since)
        begin_changes(row, now - 1, shortest)
        still_waits = self.waiting_since is not None and row.next_change == self.row.next_change
        return ScheduledGain(row, self.schedule, now if still_waits else None)

    def sent(self) -> "ScheduledGain":
        return replace(self, waiting_since=None)

    def faded_to(self, now: int, target: float, frames: int, ago: int = 0) -> "ScheduledGain":
        """With a fade from its present level, as if begun `ago` frames before, and no scheduled changes."""
        row = GroupGain(ramp=self.ramp, serial=next(_serials))
        if is_same_fade(self.ramp, now, target, frames):
            return ScheduledGain(row, None, self.waiting_since) if self.changes else self
        aim(row.ramp, now - ago, level(self.ramp, now), target, frames)
        return ScheduledGain(row, None, waiting_since=now)

    def with_change(self, change: GainChange) -> "ScheduledGain":
        """With one more scheduled change, which replaces any on the same frame."""
        changes = [other for other in self.changes if other.at != change.at]
        if len(changes) >= MAX_CHANGES:
            raise ValueError(f"a group has at most {MAX_CHANGES} scheduled changes of gain")
        changes = sorted([*changes, change], key=lambda each: each.at)
        schedule = new(GainSchedule, changes=table(GainChange, len(changes)))
        for target, source in zip(schedule.changes, changes, strict=True):
            copy_row(target, source)
        row = GroupGain(ramp=self.ramp, schedule=schedule, changes=len(changes), serial=next(_serials))
        return ScheduledGain(row, schedule, self.waiting_since)


UNITY = ScheduledGain(GroupGain(ramp=Ramp(target=1.0)))
