"""The groups' part of a snapshot."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ecs_audio.mixer.buses.groups import MASTER, MAX_DEPTH, GroupSettings
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.effects import EFFECT_TYPES, Effect
from ecs_audio.options import MAX_PITCH, MIN_PITCH
from ecs_audio.world.saves.blame import blaming
from ecs_audio.world.saves.schema import SavedGroup

_UNTOUCHED = SavedGroup(gain=1.0, muted=False, paused=False)


def save_group(core: Core, node: GroupSettings, positions: bool) -> dict[str, Any]:
    """Without `positions`, each fade and scheduled change is at its end."""
    groups = core.groups
    frequency = core.voices.frequency
    now = core.controller.clock()
    fade = groups.fade_of(node)
    saved: dict[str, Any] = {"gain": node.gain, "muted": node.muted, "paused": node.paused}
    if node.parent and node.parent.parent:
        saved["parent"] = node.parent.name
    if node.effects:
        saved["effects"] = [_save_effect(effect) for effect in node.effects]
    if node.pitch.target != 1.0:
        saved["pitch"] = node.pitch.target
    if node.changes and positions:
        saved["next_gains"] = [
            {"delay": max(0, change.at - now) / frequency, "target": change.gain, "seconds": change.frames / frequency}
            for change in node.changes
        ]
    elif node.changes:
        saved["gain"] = node.changes[-1].gain
    if positions and fade:
        saved["fade"] = fade._asdict()
    if positions and (fade := groups.pitch_fade_of(node)):
        saved["pitch_fade"] = {"level": max(MIN_PITCH, min(MAX_PITCH, fade.level)), "seconds": fade.seconds}
    return saved


def _save_effect(effect: Effect) -> dict[str, Any]:
    name = _kind_of(effect)
    names = [field.name for field in dataclasses.fields(EFFECT_TYPES[name])]
    return {"type": name, "parameters": {name: getattr(effect, name) for name in names}}


def _kind_of(effect: Effect) -> str:
    return next(name for name, kind in EFFECT_TYPES.items() if isinstance(effect, kind))


def prepare_groups(core: Core, saved: Mapping[str, SavedGroup], also_needed: Iterable[str]) -> Callable[[], None]:
    """Checks the groups, the master among them, and changes nothing. Returns what restores them."""
    groups = core.groups
    effects = {}
    needed = {*saved, *also_needed}
    with blaming("groups"):
        for _ in range(2):  # Making room may free an unused group that the snapshot names.
            groups.require_room(len(needed - groups.by_name.keys()))
        kept = sum(len(node.effects) for name, node in groups.by_name.items() if name not in saved)
        groups.require_effects(kept + sum(len(group.effects) for group in saved.values()))
    parents = {name: group.parent for name, group in saved.items() if group.parent}
    for name, group in saved.items():
        with blaming(name if name == MASTER else f"groups[{name!r}]"):
            effects[name] = [EFFECT_TYPES[effect.type](**effect.parameters) for effect in group.effects]
            if group.parent is not None and (group.parent not in saved or name == MASTER):
                raise ValueError(f"`parent` cannot be {group.parent!r}")
            if len(_lineage(name, parents)) > MAX_DEPTH:
                raise ValueError(f"`parent` makes a cycle, or nests more than {MAX_DEPTH} deep")

    def put_back() -> None:
        for name in saved:
            groups.get(name)
        _move(core, parents)
        for name, node in groups.by_name.items():
            _set(core, node, saved.get(name, _UNTOUCHED))
        written: dict[int, Effect] = {}
        # The lists that shrink go first, so that the mixer's limit is never passed on the way.
        for name in sorted(saved, key=lambda name: len(effects[name]) - len(groups.by_name[name].effects)):
            present = groups.by_name[name].effects
            if present or effects[name]:
                present.replace(_reuse(list(present), effects[name], written))

    return put_back


def _lineage(name: str, parents: Mapping[str, str]) -> list[str]:
    """A group and its ancestors below the master. It is cut off just past the greatest depth."""
    names = [name]
    while parents.get(names[-1], MASTER) != MASTER and len(names) <= MAX_DEPTH:
        names.append(parents[names[-1]])
    return names


def _move(core: Core, saved: Mapping[str, str]) -> None:
    """A group keeps its parent unless the snapshot gives another, or the two together would not make a tree."""
    groups = core.groups
    parents = {name: node.parent.name for name, node in groups.by_name.items() if node.parent} | dict(saved)
    for name in parents:
        while len(lineage := _lineage(name, parents)) > MAX_DEPTH:
            kept = [member for member in lineage[:-1] if member not in saved]
            parents[kept[-1]] = MASTER
    moving = [node for name, node in groups.by_name.items() if node.parent and node.parent.name != parents[name]]
    for node in moving:  # By way of the master, so that no step makes a cycle.
        groups.set_parent(node, groups.master)
    for node in moving:
        groups.set_parent(node, groups.by_name[parents[node.name]])


def _set(core: Core, node: GroupSettings, saved: SavedGroup) -> None:
    groups = core.groups
    now = core.controller.clock()
    for setter, target, fade in (
        (groups.set_gain, saved.gain, saved.fade),
        (groups.set_pitch, saved.pitch, saved.pitch_fade),
    ):
        if fade:
            setter(node, fade.level, 0.0)
        setter(node, target, fade.seconds if fade else 0.0)
    for change in saved.next_gains:
        groups.set_gain(node, change.target, change.seconds, now + core.voices.frames(change.delay))
    groups.set_trim(node, saved.muted, node.volume)
    groups.set_paused(node, saved.paused)


def _reuse(present: list[Effect], saved: list[Effect], written: dict[int, Effect]) -> list[Effect]:
    """Writes each saved effect into the group's next one of its kind, which the game may hold."""
    effects = []
    for effect in saved:
        # One object may be in several groups, and can take only one set of parameters.
        alike = [old for old in present if isinstance(old, type(effect)) and written.get(id(old), effect) == effect]
        if alike:
            present.pop(next(index for index, old in enumerate(present) if old is alike[0]))
            written[id(alike[0])] = effect
            for name, value in vars(effect).items():
                setattr(alike[0], name, value)
        effects.append(alike[0] if alike else effect)
    return effects
