"""The tree of groups, and the settings that each one sends to the engine."""

import itertools
import math
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from ecs_audio.mixer.base.effect_chain import Chain, EffectList
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.effects import edits_since
from ecs_audio.options import checked_name
from ecs_audio_backends.allocation import MAX_EFFECTS, MAX_GROUPS, build_group, prepare_hrtf
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import GroupTotals
from ecs_audio_backends.engine.dialect import copy_row, new, table
from ecs_audio_backends.engine.rows.common import Ramp
from ecs_audio_backends.engine.rows.groups import MAX_DEPTH as MAX_DEPTH
from ecs_audio_backends.engine.rows.groups import GainChange, GainSchedule, GroupBus, GroupParams
from ecs_audio_backends.engine.shared.ramps import aim, level

MASTER = "master"
MAX_CHANGES = 256
_NO_PARENT = GroupTotals(gain=1.0)
_serials = itertools.count(1)


class Fade(NamedTuple):
    """One that is under way: its present level, and the seconds that it has to go."""

    level: float
    seconds: float


class GroupSettings:
    """A group's settings. `row` is its bus in the engine, and `state` is what it does to the voices in it."""

    def __init__(self, name: str, row: GroupBus, parent: "GroupSettings | None", effects: EffectList) -> None:
        self.name = name
        self.bus = row
        self.parent = parent
        self.effects = effects
        self.children: dict[GroupSettings, None] = {}
        self.handles: set[int] = set()
        """Of its own voices."""
        self.gain_ramp = Ramp(target=1.0)
        self.changes: list[GainChange] = []
        """Of its gain, yet to begin, in order of time."""
        self.schedule: GainSchedule | None = None
        self.peak_gain = self.volume = self.duck = 1.0
        """`peak_gain` is the highest that its fade and its changes reach."""
        self.leases = 0
        """The ducks that refer to it."""
        self.duck_ends = 0
        self.pitch = Ramp(target=1.0)
        self.muted = self.paused = False
        self.totals = new(GroupTotals, bus=row)
        self.params = GroupParams(group=row, parent=row.parent, gain=1, gain_from=-1, duck=1, trim=1)

    @property
    def gain(self) -> float:
        """What it has, or is fading to."""
        return self.gain_ramp.target

    def is_unused(self, now: int) -> bool:
        """Whether a new group would be just the same."""
        is_at_top = self.parent is not None and self.parent.parent is None
        in_use = self.handles or self.children or self.effects or self.leases or self.changes
        is_set = self.muted or self.paused or (self.gain, self.volume, self.pitch.target) != (1, 1, 1)
        return is_at_top and not (in_use or is_set) and now >= max(self.gain_ramp.end, self.pitch.end, self.duck_ends)

    @property
    def level(self) -> float:
        """What this group alone multiplies by."""
        return 0.0 if self.muted else self.gain * self.volume * self.duck

    @property
    def level_at_master(self) -> float:
        """What it and its ancestors below the master multiply by."""
        return self.level * self.parent.level_at_master if self.parent else 1.0

    def lineage(self) -> Iterator["GroupSettings"]:
        """Itself and its ancestors, the master last."""
        node: GroupSettings | None = self
        while node:
            yield node
            node = node.parent

    def family(self) -> Iterator["GroupSettings"]:
        """Itself and its descendants, each after its parent."""
        yield self
        for child in self.children:
            yield from child.family()

    def all_handles(self) -> Iterator[int]:
        """Of its voices and its descendants'."""
        return itertools.chain.from_iterable(node.handles for node in self.family())


class Groups:
    """A mixer's groups, by name."""

    def __init__(self, controller: Controller, guard: Guard, pool: Pool) -> None:
        self._controller = controller
        self._guard = guard
        self._pool = pool
        self.by_name: dict[str, GroupSettings] = {}
        self._spare: list[GroupSettings] = []  # The engine may still refer to a freed group, so its memory is reused.
        self._freed_effects: weakref.WeakValueDictionary[str, EffectList] = weakref.WeakValueDictionary()
        self._fading: dict[GroupSettings, None] = {}
        self._flushed = 0  # Changes with lower serials have been sent.
        self._chains: dict[GroupSettings, Chain] = {}
        self._stale_chains: dict[GroupSettings, None] = {}
        self._effect_edits = edits_since(0)[0]
        self._effect_count = 0
        self.master = self._latest = GroupSettings(MASTER, controller.engine.master, None, self._effect_list(MASTER))
        self.by_name[MASTER] = self.master
        self._spread(self.master, pitch=True)

    def get(self, name: str) -> GroupSettings:
        """Makes the group if it is new. That may free unused ones, but never the one that the last call gave."""
        self._guard.check()
        node = self._latest = self.by_name.get(name) or self._add(checked_name("group", name))
        return node

    def find(self, name: str) -> GroupSettings | None:
        return self.by_name.get(checked_name("group", name))

    def require_room(self, count: int) -> None:
        if len(self.by_name) + count > MAX_GROUPS + 1:
            self._free_unused()
        if len(self.by_name) + count > MAX_GROUPS + 1:
            raise ValueError(f"a mixer has at most {MAX_GROUPS} groups that have a voice or a setting")

    def _add(self, name: str) -> GroupSettings:
        if name in self.by_name:  # It was given as a path.
            return self.by_name[name]
        self.require_room(1)
        effects = self._freed_effects.pop(name, None)
        effects = self._effect_list(name) if effects is None else effects
        if self._spare:
            node = self._spare.pop()
            node.name = name
            node.effects = effects
        else:
            node = GroupSettings(name, build_group(self._controller.engine, self.master.bus), self.master, effects)
        self.by_name[name] = node
        self.master.children[node] = None
        self._spread(node, pitch=True)
        return node

    def _free_unused(self) -> None:
        now = self._controller.clock()
        for node in list(self.master.children):
            if node.is_unused(now) and node is not self._latest and node not in self._chains:
                del self.by_name[node.name], self.master.children[node]
                self._freed_effects[node.name] = node.effects  # The game may hold it, and add to it later.
                self._spare.append(node)

    def _effect_list(self, name: str) -> EffectList:
        return EffectList(lambda added: self._approve_effects(self.get(name), added))

    def require_effects(self, total: int) -> None:
        if total > MAX_EFFECTS:
            raise ValueError(f"a mixer has at most {MAX_EFFECTS} effects")

    def _approve_effects(self, node: GroupSettings, added: int) -> None:
        self.require_effects(self._effect_count + added)
        self._effect_count += added
        if node not in self._chains:
            self._chains[node] = Chain(self._controller, node.params)
        self._stale_chains[node] = None

    def prepare_hrtf(self) -> None:
        prepare_hrtf(self._controller.engine, [node.bus for node in (*self.by_name.values(), *self._spare)])

    def set_gain(self, node: GroupSettings, gain: float, fade: float, at: int | None = None) -> None:
        """A change with no `at` cancels those that are yet to begin. One with it replaces any of the same frame."""
        now = self._controller.clock()
        frames = self._frames(fade)
        if at is None:
            self._begin_changes(node, now)
            aim(node.gain_ramp, now, level(node.gain_ramp, now), gain, frames)
            node.params.gain = gain
            node.params.gain_frames = frames
            if not frames:
                node.params.gain_from = gain
            node.changes = []
            node.params.changes = 0
        else:
            changes = [change for change in node.changes if change.at != at]
            if len(changes) >= MAX_CHANGES:
                raise ValueError(f"a group has at most {MAX_CHANGES} scheduled changes of gain")
            changes.append(GainChange(at=at, gain=gain, frames=frames, serial=next(_serials)))
            self._schedule(node, sorted(changes, key=lambda change: change.at))
        self._fading[node] = None
        self._send(node)
        self._find_peak(node, now)

    def _schedule(self, node: GroupSettings, changes: list[GainChange]) -> None:
        self._controller.retire(node.schedule)
        rows = table(GainChange, len(changes))
        for row, change in zip(rows, changes, strict=True):
            copy_row(row, change)
        node.changes, node.schedule = changes, new(GainSchedule, changes=rows)
        node.params.schedule = node.schedule
        node.params.changes = len(changes)

    def _begin_changes(self, node: GroupSettings, now: int) -> None:
        """Follows the engine, which begins each on its own frame. A late one is kept until it is sent."""
        while node.changes and node.changes[0].at < now and node.changes[0].serial < self._flushed:
            change = node.changes.pop(0)
            ramp = node.gain_ramp
            aim(ramp, change.at, level(ramp, max(change.at, ramp.begin)), change.gain, change.frames)

    def _find_peak(self, node: GroupSettings, now: int) -> None:
        ramp = node.gain_ramp
        peak = max(ramp.target, ramp.origin if now < ramp.end else 0.0, *(change.gain for change in node.changes))
        if peak != node.peak_gain:
            node.peak_gain = peak
            self._spread(node)

    def fade_of(self, node: GroupSettings) -> Fade | None:
        self.catch_up(node)
        return self._fade_along(node.gain_ramp)

    def pitch_fade_of(self, node: GroupSettings) -> Fade | None:
        return self._fade_along(node.pitch)

    def catch_up(self, node: GroupSettings) -> None:
        """Makes its gain follow the changes that have begun since the last flush."""
        self._begin_changes(node, self._controller.clock())

    def _fade_along(self, ramp: Ramp) -> Fade | None:
        now = self._controller.clock()
        return Fade(level(ramp, now), (ramp.end - now) / self._controller.format.frequency) if now < ramp.end else None

    def level_now(self, node: GroupSettings) -> float:
        """Its level, with any fade of its gain where it has got to."""
        return 0.0 if node.muted else level(node.gain_ramp, self._controller.clock()) * node.volume * node.duck

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._controller.format.frequency)

    def set_trim(self, node: GroupSettings, muted: bool, volume: float) -> None:
        node.muted = muted
        node.volume = volume
        node.params.trim = 0.0 if muted else volume
        self._send(node)
        self._spread(node)

    def set_duck(self, node: GroupSettings, gain: float, fade: float) -> None:
        if gain != node.duck:
            node.duck = node.params.duck = gain
            node.params.duck_frames = self._frames(fade)
            node.duck_ends = self._controller.clock() + node.params.duck_frames
            self._send(node)

    def set_paused(self, node: GroupSettings, paused: bool) -> None:
        node.paused = paused
        self._spread(node)

    def set_pitch(self, node: GroupSettings, pitch: float, fade: float) -> None:
        now = self._controller.clock()
        aim(node.pitch, now, level(node.pitch, now), pitch, self._frames(fade))
        self._spread(node, pitch=True)

    def set_parent(self, node: GroupSettings, parent: GroupSettings) -> None:
        if node in parent.lineage():
            raise ValueError(f"{node.name!r} cannot be under {parent.name!r}: that would make a cycle")
        if node.parent is parent or node.parent is None:
            return
        below = max(len(list(member.lineage())) for member in node.family()) - len(list(node.lineage()))
        if len(list(parent.lineage())) + below > MAX_DEPTH:
            raise ValueError(f"groups nest at most {MAX_DEPTH} deep")
        del node.parent.children[node]
        parent.children[node] = None
        node.parent = parent
        node.params.parent = parent.bus
        node.params.moved = 1
        self._send(node)
        self._spread(node, pitch=True)

    def _spread(self, top: GroupSettings, pitch: bool = False) -> None:
        """Works out again what a group and those under it do to their voices."""
        for node in top.family():
            state = node.totals
            above = node.parent.totals if node.parent else _NO_PARENT
            state.gain = node.peak_gain * above.gain
            state.silenced = node.muted or not node.volume or above.silenced
            state.paused = node.paused or above.paused
            if pitch:
                self._multiply_pitch(node)
            if node.handles:
                self._pool.rate_all()

    def _multiply_pitch(self, node: GroupSettings) -> None:
        """Fades that overlap become one straight line, which ends with the last of them."""
        now = self._controller.clock()
        ramps = [member.pitch for member in node.lineage()]
        origin = math.prod(level(ramp, now) for ramp in ramps)
        target = math.prod(ramp.target for ramp in ramps)
        aim(node.totals.pitch, now, origin, target, max(ramp.end for ramp in ramps) - now)
        node.totals.pitch_serial = next(_serials)

    def _send(self, node: GroupSettings) -> None:
        self._controller.send_group(node.params)

    def before_flush(self) -> None:
        if self._fading:
            now = self._controller.clock()
            self._flushed = next(_serials)
            for node in list(self._fading):
                if node.changes or now >= node.gain_ramp.end:
                    self._begin_changes(node, now)
                    self._find_peak(node, now)
                    if not node.changes and now >= node.gain_ramp.end:
                        del self._fading[node]
        if self._chains:
            self._follow_effects()

    def _follow_effects(self) -> None:
        self._effect_edits, edited = edits_since(self._effect_edits)
        stale = self._stale_chains
        self._stale_chains = {}
        if edited is None or edited:
            stale |= {node: None for node, chain in self._chains.items() if edited is None or edited & chain.ids}
        for node in stale:
            chain = self._chains[node]
            chain.follow(node.effects)
            if chain.fading:
                self._stale_chains[node] = None
            elif not chain:
                del self._chains[node]
