"""Changing a mixer's groups, and keeping the engine in step with them."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ecs_audio.clips.mix_tables import GroupEntry
from ecs_audio.effects import Effect, checked_effects, last_edit
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.adjustments import Adjustment, Weight, ends_of, gain_and_octaves, pitching
from ecs_audio.mixer.buses.defaults import options_left_to
from ecs_audio.mixer.buses.gain import ScheduledGain, is_same_fade
from ecs_audio.mixer.buses.rows import RowStore
from ecs_audio.mixer.buses.sending import GroupSender
from ecs_audio.mixer.buses.settings import GroupSettings as GroupSettings
from ecs_audio.mixer.buses.tree import GroupTree
from ecs_audio.options import MASTER as MASTER
from ecs_audio_backends.allocation import MAX_EFFECTS
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.rows.common import NEVER, Ramp
from ecs_audio_backends.engine.rows.groups import GainChange
from ecs_audio_backends.engine.shared.ramps import aim, level


class Fade(NamedTuple):
    """A fade that is under way: its present level, and the seconds that it has to go."""

    level: float
    seconds: float


class Groups:
    """A mixer's groups.

    Each setter checks, and then changes one field of a group's settings. It brings the totals that voices read up to
    date at once, and leaves the group's bus to the next flush. A setter that asks for what is so already does nothing.
    """

    def __init__(self, controller: Controller, guard: Guard, pool: Pool) -> None:
        self._controller = controller
        self._store = RowStore(controller)
        self._sender = GroupSender(controller, pool)
        self._tree = GroupTree(self._store, self._refresh)
        self.master = self._tree.master
        self.by_name = self._tree.by_name
        self.declared: Mapping[str, GroupEntry] = {}
        """The catalogue's entries for groups."""
        self.defaults_revision = 0
        """It rises when the defaults may have changed for a group that has voices."""
        # What the next flush has to look at.
        self._unsent: dict[GroupSettings, bool] = {}  # True if its adjustments have jumped.
        self._on_a_curve: dict[GroupSettings, int] = {}  # Each with the frame at which it was last sent.
        self._fading: dict[GroupSettings, None] = {}
        self._gliding_pitch: dict[GroupSettings, None] = {}
        self._with_effects: dict[GroupSettings, None] = {}
        self._changing_effects: dict[GroupSettings, None] = {}
        self._last_edit = last_edit()
        self._refresh(self.master)
        guard.add_repair(self.repair)

    def now(self) -> int:
        return self._controller.clock()

    def frames(self, seconds: float) -> int:
        return round(seconds * self._controller.format.frequency)

    def seconds(self, frames: int) -> float:
        return frames / self._controller.format.frequency

    # Finding groups

    def named(self, name: str) -> GroupSettings:
        """Makes the group if it is new. One that stays like new may be forgotten at any flush."""
        return self._tree.named(name)

    def open(self, name: str) -> GroupSettings:
        """A group, opened for a voice. Raises `NoRoomForGroup`."""
        group = self.by_name.get(name) or self.named(name)
        if group.rows is None:
            self._tree.open(group)
        return group

    # Reading

    def gain_of(self, group: GroupSettings) -> ScheduledGain:
        """A group's gain as it is now."""
        return group.gain.at(self.now(), self._controller.engine.ramp)

    def level_now(self, group: GroupSettings) -> float:
        """What this group alone multiplies by, with each fade where it has got to."""
        return self._level_at(group, self.now())

    def level_at_master(self, group: GroupSettings) -> float:
        """What a group and its ancestors below the master will multiply by, once their fades have ended."""
        return self._level_at(group, NEVER) * self.level_at_master(group.parent) if group.parent else 1.0

    def _level_at(self, group: GroupSettings, time: int) -> float:
        adjustment, _ = gain_and_octaves(group.adjustments.values(), time)
        return level(self.gain_of(group).ramp, time) * group.trim * adjustment

    def lowered_by(self, groups: Iterable[GroupSettings]) -> list[str]:
        """Words for each duck and state that is turning down any of these groups."""
        now = self.now()
        adjustments = [each for group in groups for each in group.adjustments.values()]
        return sorted({each.weight.cause for each in adjustments if gain_and_octaves([each], now)[0] < 1.0})

    def defaults_for(self, name: str | None) -> dict[str, Any]:
        """The play options that a voice in this group inherits. A group wins over its ancestors."""
        defaults: dict[str, Any] = {}
        group: GroupSettings | None = self.by_name.get(name or MASTER, self.master)
        while group is not None:
            if group.defaults:
                defaults |= options_left_to(group.defaults, defaults)
            group = group.parent
        return defaults

    # Settings

    def set_gain(self, group: GroupSettings, gain: float, fade: float, at: int | None = None, ago: int = 0) -> None:
        """A change with no `at` cancels those that are yet to begin. One with it replaces any on the same frame.

        `ago` is for a snapshot's fade, which began that many frames before now.
        """
        now = self.now()
        shortest = self._controller.engine.ramp
        frames = self.frames(fade)
        if at is None:
            present = group.gain.at(now, shortest)
            wanted = present.faded_to(now, gain, max(frames, shortest) if frames else 0, ago)
            if wanted is present:
                return
        else:
            wanted = group.gain.with_change(GainChange(at=at, gain=gain, frames=frames))
        group.gain = wanted
        self._fading[group] = None
        self._mark_unsent(group)
        self._sender.write_totals(group, now)

    def set_pitch(self, group: GroupSettings, pitch: float, fade: float, ago: int = 0) -> None:
        now = self.now()
        frames = self.frames(fade)
        if not is_same_fade(group.pitch, now, pitch, frames):
            ramp = Ramp()
            aim(ramp, now - ago, level(group.pitch, now), pitch, frames)
            group.pitch = ramp
            self._sender.write_pitches(group, now)

    def set_muted(self, group: GroupSettings, muted: bool) -> None:
        if muted != group.muted:
            group.muted = muted
            self._mark_unsent(group)
            self._sender.write_totals(group, self.now())

    def set_slider(self, group: GroupSettings, volume: float | None) -> None:
        if volume != group.slider:
            group.slider = volume
            self._mark_unsent(group)
            self._sender.write_totals(group, self.now())

    def set_paused(self, group: GroupSettings, paused: bool) -> None:
        if paused != group.paused:
            group.paused = paused
            self._sender.write_totals(group, self.now())

    def set_parent(self, group: GroupSettings, parent: GroupSettings) -> None:
        if parent is not group.parent:
            self._tree.move(group, parent)
            self._refresh(group)
            self.defaults_revision += any(group.all_handles())

    def set_parents(self, parents: Mapping[str, str]) -> list[tuple[str, ValueError]]:
        """Moves many groups, by name. Returns those that could not move, each with the reason."""
        moves = {self.named(name): self.named(parent) for name, parent in parents.items() if name != MASTER}
        formers = {group: group.parent or self.master for group in moves if group.parent is not moves[group]}
        for group in formers:  # By way of the master, so that no step makes a cycle.
            self.set_parent(group, self.master)
        failures = []
        for group, former in formers.items():
            try:
                self.set_parent(group, moves[group])
            except ValueError as error:
                failures.append((group.name, error))
                with contextlib.suppress(ValueError):
                    self.set_parent(group, former)
        return failures

    def set_defaults(self, group: GroupSettings, defaults: Mapping[str, Any]) -> None:
        if defaults != group.defaults:
            self.defaults_revision += any(group.all_handles())
            group.defaults = defaults

    def set_effects(self, group: GroupSettings, effects: Iterable[Effect]) -> None:
        wanted = checked_effects(effects)
        added = len(wanted) - len(group.effects)
        if added > 0:
            self.require_effects(added + sum(len(other.effects) for other in self._with_effects))
            self._tree.open(group)
        if wanted or group.effects:
            group.effects = wanted
            self._with_effects[group] = None
            self._changing_effects[group] = None

    def require_effects(self, total: int) -> None:
        if total > MAX_EFFECTS:
            raise ValueError(f"a mixer has at most {MAX_EFFECTS} effects")

    def end_tails(self, fade: float) -> None:
        """Fades out what rings in the reverbs and echoes of every group. They are then as new."""
        for group in self._with_effects:
            if group.rows:
                is_still_fed = fade > 0 and any(group.all_handles())
                group.rows.chain.end_tails(self.frames(fade), is_still_fed)
                self._changing_effects[group] = None

    def prepare_hrtf(self) -> None:
        self._store.prepare_hrtf()

    # Ducks and states

    def adjust(self, group: GroupSettings, weight: Weight, adjustment: Adjustment | None) -> None:
        """Sets what a duck or state does to a group, or takes that away."""
        former = group.adjustments.get(weight)
        if adjustment == former:
            return
        if not weight.is_off(self.now()):
            for each in filter(None, (former, adjustment)):
                self._mark_adjusted(group, each, has_jumped=True)
        if adjustment is None:
            del group.adjustments[weight]
        else:
            group.adjustments[weight] = adjustment

    def move_weight(self, weight: Weight, target: float, fade: float, names: Iterable[str]) -> None:
        """Sends a weight to a target, at a rate of 1 in `fade` seconds. `names` are the groups that it adjusts."""
        now = self.now()
        origin = level(weight.ramp, now)
        frames = self.frames(abs(target - origin) * fade)
        has_jumped = frames <= self._controller.engine.ramp  # The engine smooths a jump over that long.
        ramp = Ramp()
        aim(ramp, now, origin, target, 0 if has_jumped else frames)
        weight.ramp = ramp
        for name in names:
            group = self.by_name[name]
            self._mark_adjusted(group, group.adjustments[weight], has_jumped)

    def _mark_adjusted(self, group: GroupSettings, adjustment: Adjustment, has_jumped: bool) -> None:
        if has_jumped or group not in self._unsent:
            self._unsent[group] = has_jumped
        if adjustment.pitch != 1.0:
            self._gliding_pitch[group] = None

    # The flush

    def before_flush(self) -> None:
        now = self.now()
        self._tree.forget_unused(now, keep=self.declared)
        for group in list(self._fading):
            self._follow_gain(group, now)
        if self._gliding_pitch:
            self._follow_pitches(now)
        if self._with_effects:
            self._follow_effects()
        for group, sent_at in self._on_a_curve.items():
            if now - sent_at >= self._controller.engine.ramp:  # The pass and the update both flush, and one is enough.
                self._mark_unsent(group)
        self.send_buses()

    def send_buses(self) -> None:
        if not self._unsent:
            return
        now = self.now()
        for group, has_jumped in self._unsent.items():
            if self._sender.send_bus(group, now, has_jumped):
                self._on_a_curve[group] = now
            else:
                self._on_a_curve.pop(group, None)
        self._unsent = {}

    def _follow_gain(self, group: GroupSettings, now: int) -> None:
        """Loudness counts a fade at its higher end, so it changes as each fade ends."""
        gain = group.gain
        if gain.waiting_since is not None or gain.changes:
            gain = self.gain_of(group).sent()
            group.gain = gain
        if group.rows:
            above = group.parent.totals.gain if group.parent else 1.0
            if gain.peak(now) * above != group.totals.gain:
                self._sender.write_totals(group, now)
        if not gain.changes and now >= gain.ramp.end:
            del self._fading[group]

    def _follow_pitches(self, now: int) -> None:
        gliding = self._gliding_pitch
        for group in gliding:
            if not (group.parent and gliding.keys() & group.parent.lineage()):  # An ancestor's turn covers it.
                self._sender.write_pitches(group, now)
        self._gliding_pitch = {group: None for group in gliding if ends_of(pitching(group.adjustments.values()), now)}

    def _follow_effects(self) -> None:
        if (edit := last_edit()) != self._last_edit:
            self._last_edit = edit
            for group in self._with_effects:
                if group.rows and group.rows.chain.was_edited():
                    self._changing_effects[group] = None
        for group in list(self._changing_effects):
            chain = group.rows.chain if group.rows else None
            if chain is not None and chain.follow(group.effects):
                self._mark_unsent(group)
            if not (chain and chain.is_fading):
                del self._changing_effects[group]
            if not chain:
                del self._with_effects[group]

    def _mark_unsent(self, group: GroupSettings) -> None:
        self._unsent.setdefault(group, False)

    def _refresh(self, group: GroupSettings) -> None:
        """For a group that has new rows or a new parent."""
        now = self.now()
        self._mark_unsent(group)
        self._sender.write_totals(group, now)
        self._sender.write_pitches(group, now)

    def repair(self) -> None:
        self._tree.repair()
        groups = list(self.master.open_family())
        self._fading = dict.fromkeys(self.by_name.values())
        self._gliding_pitch = {group: None for group in self.by_name.values() if group.adjustments}
        self._unsent = dict.fromkeys(groups, False)
        self._with_effects = {group: None for group in groups if group.effects or (group.rows and group.rows.chain)}
        self._changing_effects = self._with_effects.copy()
        self._refresh(self.master)
