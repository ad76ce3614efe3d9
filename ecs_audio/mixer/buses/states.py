"""States: named changes to the mix, each in force by a weight."""

import logging
import math
from collections.abc import Mapping

from ecs_audio.clips.mix_tables import MAX_STATES, StateEntry
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.buses.adjustments import Adjustment, Weight
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.suggestions import suggest
from ecs_audio_backends.engine.rows.groups import OPEN_HERTZ
from ecs_audio_backends.engine.shared.ramps import level

log = logging.getLogger("ecs_audio")


class DefinedState:
    """One state: what it does, and how far."""

    def __init__(self, name: str) -> None:
        self.entry = StateEntry()
        self.written = 0.0
        """The weight that the game last wrote."""
        self.weight = Weight(f"the state {name!r}")
        """It heads for `written`, or for the depth of the listener in a Zone if that is more."""
        self.group_names: set[str] = set()


class MixStates:
    """A mixer's states, by name."""

    def __init__(self, guard: Guard, groups: Groups) -> None:
        self._groups = groups
        self.by_name: dict[str, DefinedState] = {}
        self._due: set[str] = set()  # The states whose weight may have a new target.
        self._unknown: set[str] = set()
        guard.add_repair(self.repair)

    def define(self, name: str, entry: StateEntry) -> None:
        """A state that exists keeps its weight."""
        if name not in self.by_name:
            if len(self.by_name) >= MAX_STATES:
                raise ValueError(f"a mixer has at most {MAX_STATES} states")
            self.by_name[name] = DefinedState(name)
        state = self.by_name[name]
        if entry != state.entry:
            state.entry = entry
            self._adjust_groups(state)

    def _adjust_groups(self, state: DefinedState) -> None:
        entry = state.entry
        names = {*entry.gain, *entry.pitch, *entry.low_pass}
        state.group_names |= names
        for name in sorted(state.group_names):
            octaves = max(0.0, math.log2(OPEN_HERTZ / entry.low_pass.get(name, OPEN_HERTZ)))
            adjustment = Adjustment(state.weight, entry.gain.get(name, 1.0), entry.pitch.get(name, 1.0), octaves)
            self._groups.adjust(self._groups.named(name), state.weight, adjustment if name in names else None)
        state.group_names = names

    def write(self, name: str, weight: float) -> None:
        self._due.add(name)
        self.by_name[name].written = weight

    def weight_of(self, name: str) -> float:
        """Where a state's weight has got to."""
        return level(self.by_name[name].weight.ramp, self._groups.now())

    def in_force(self) -> dict[str, float]:
        """The weight of each state that is above 0."""
        return {name: weight for name in self.by_name if (weight := self.weight_of(name))}

    def before_flush(self, zone_depths: Mapping[str, float]) -> None:
        """`zone_depths` tells, for each state that a Zone names, how far a listener is in such a Zone."""
        if not (self._due or zone_depths):
            return
        for name in self._due.union(zone_depths):
            state = self.by_name.get(name)
            if state is None:
                self._complain_of(name)
                continue
            target = max(state.written, zone_depths.get(name, 0.0))
            if target != state.weight.ramp.target:
                self._groups.move_weight(state.weight, target, state.entry.fade, state.group_names)
        self._due = set(zone_depths)  # The listener may have left them by the next flush.

    def _complain_of(self, name: str) -> None:
        if name not in self._unknown:
            self._unknown.add(name)
            log.warning("A Zone names the state %r, which is not defined%s", name, suggest(name, self.by_name) or ".")

    def repair(self) -> None:
        self._due = set(self.by_name)
        for state in self.by_name.values():
            self._adjust_groups(state)
