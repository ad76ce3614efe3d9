"""Applying the catalogue's groups and states to a mixer: all of them at first, and then what an edit has changed."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ecs_audio.clips.catalogue import Catalogue
from ecs_audio.clips.mix_tables import DuckEntry, GroupEntry, StateEntry
from ecs_audio.effects import Effect, take_alike
from ecs_audio.mixer.buses.ducking import Duck, Ducking
from ecs_audio.mixer.buses.groups import Groups, GroupSettings
from ecs_audio.mixer.buses.states import MixStates
from ecs_audio.options import MASTER


class DeclaredMix:
    """Writes only the keys that differ from the catalogue's last version, so what the game has set since stays."""

    def __init__(self, groups: Groups, ducking: Ducking, states: MixStates) -> None:
        self._groups = groups
        self._ducking = ducking
        self._states = states
        self._state_entries: Mapping[str, StateEntry] = {}
        self._ducks: dict[tuple[str, DuckEntry], Duck] = {}

    def apply(self, catalogue: Catalogue) -> list[str]:
        """Returns a sentence for each table that clashes with what the game has set. All the others are applied."""
        edits = list(_differences(self._groups.declared, catalogue.groups, GroupEntry()))
        parents = {name: new.parent or MASTER for name, old, new in edits if new.parent != old.parent}
        faults = [f"'groups.{name}': {error}" for name, error in self._groups.set_parents(parents)]
        for name, old_group, new_group in edits:
            try:
                self._write_group(self._groups.named(name), old_group, new_group)
            except ValueError as error:
                faults.append(f"'groups.{name}': {error}")
        self._groups.declared = catalogue.groups
        for name, old_state, new_state in _differences(self._state_entries, catalogue.states, StateEntry()):
            try:
                self._write_state(name, old_state, new_state)
            except ValueError as error:
                faults.append(f"'states.{name}': {error}")
        self._state_entries = catalogue.states
        return faults

    def _write_group(self, group: GroupSettings, old: GroupEntry, new: GroupEntry) -> None:
        groups = self._groups
        if new.gain != old.gain:
            groups.set_gain(group, new.gain, 0.0)
        if new.pitch != old.pitch:
            groups.set_pitch(group, new.pitch, 0.0)
        if new.muted != old.muted:
            groups.set_muted(group, new.muted)
        if new.paused != old.paused:
            groups.set_paused(group, new.paused)
        groups.set_defaults(group, _with_edit(group.defaults, old.defaults, new.defaults))
        if new.effects != old.effects:
            groups.set_effects(group, _edited_effects(group.effects, old.effects, new.effects))
        self._write_ducks(group.name, old.duck_under, new.duck_under)

    def _write_ducks(self, name: str, old: Sequence[DuckEntry], new: Sequence[DuckEntry]) -> None:
        for entry in old:
            if entry not in new and (duck := self._ducks.get((name, entry))):
                self._ducking.release(duck)
                del self._ducks[name, entry]
        for entry in new:
            if (name, entry) not in self._ducks:
                duck = Duck(name, **dataclasses.asdict(entry))
                self._ducking.add(duck)
                self._ducks[name, entry] = duck

    def _write_state(self, name: str, old: StateEntry, new: StateEntry) -> None:
        """A state whose table has gone keeps its name, as the game is still writing its weight."""
        state = self._states.by_name.get(name)
        present = state.entry if state else old
        entry = StateEntry(
            fade=new.fade if new.fade != old.fade else present.fade,
            gain=_with_edit(present.gain, old.gain, new.gain),
            pitch=_with_edit(present.pitch, old.pitch, new.pitch),
            low_pass=_with_edit(present.low_pass, old.low_pass, new.low_pass),
        )
        self._states.define(name, entry)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], blank: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each name whose entry differs, with its old and its new one. An absent entry counts as `blank`."""
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            yield name, old.get(name, blank), new.get(name, blank)


def _with_edit(present: Mapping[str, Any], old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """`present`, less the keys that the edit from `old` to `new` removed, and with those that it changed."""
    kept = {key: value for key, value in present.items() if key in new or key not in old}
    return kept | {key: value for key, value in new.items() if key not in old or old[key] != value}


def _edited_effects(present: Sequence[Effect], old: Sequence[Effect], new: Sequence[Effect]) -> list[Effect]:
    """Writes the changed parameters into the running effects. Those that the game added stay, after the rest."""
    removed = list(old)
    games_own = list(present)
    declared = []
    for effect in new:
        before = take_alike(removed, effect)
        if before is None:
            declared.append(copy.copy(effect))
        elif (running := take_alike(games_own, effect)) is not None:  # Otherwise the game has taken it out.
            _write_parameters(running, before, effect)
            declared.append(running)
    if list(map(type, old)) == list(map(type, new)):  # Only parameters were edited, so the game's order stays.
        return list(present)
    for effect in removed:
        take_alike(games_own, effect)
    return declared + games_own


def _write_parameters(running: Effect, old: Effect, new: Effect) -> None:
    for name, value in vars(new).items():
        if value != getattr(old, name):
            setattr(running, name, value)
