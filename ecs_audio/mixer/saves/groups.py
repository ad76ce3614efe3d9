"""The groups' part of a snapshot."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping

from ecs_audio.mixer.buses.groups import MASTER, MAX_DEPTH, GroupSettings
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.effects import EFFECT_TYPES, Effect
from ecs_audio.mixer.saves.blame import blaming
from ecs_audio.mixer.saves.schema import SavedEffect, SavedFade, SavedGroup, SavedPitchFade
from ecs_audio.mixer.voices.state import Scheduled
from ecs_audio.options import MAX_PITCH, MIN_PITCH

_UNTOUCHED = SavedGroup(gain=1.0, muted=False, paused=False)


def save_group(core: Core, group: GroupSettings, positions: bool) -> SavedGroup:
    """Without `positions`, each fade and scheduled change is at its end."""
    groups = core.groups
    fade = groups.fade_of(group)  # First, as it brings the group's gain up to date.
    saved = SavedGroup(
        gain=group.gain,
        muted=group.muted,
        paused=group.paused,
        parent=group.parent.name if group.parent and group.parent.parent else None,
        effects=[_save_effect(effect) for effect in group.effects],
        pitch=group.pitch.target,
    )
    if not positions:
        if group.changes:
            saved.gain = group.changes[-1].gain
        return saved
    frequency = core.voices.frequency
    now = core.controller.clock()
    saved.next_gains = [
        Scheduled(max(0, change.at - now) / frequency, change.gain, change.frames / frequency)
        for change in group.changes
    ]
    if fade:
        saved.fade = SavedFade(fade.level, fade.seconds)
    if fade := groups.pitch_fade_of(group):
        saved.pitch_fade = SavedPitchFade(max(MIN_PITCH, min(MAX_PITCH, fade.level)), fade.seconds)
    return saved


def _save_effect(effect: Effect) -> SavedEffect:
    name = next(name for name, kind in EFFECT_TYPES.items() if isinstance(effect, kind))
    fields = dataclasses.fields(EFFECT_TYPES[name])
    return SavedEffect(name, {field.name: getattr(effect, field.name) for field in fields})


def prepare_groups(core: Core, saved: Mapping[str, SavedGroup], also_needed: Iterable[str]) -> Callable[[], None]:
    """Checks the groups, the master among them, and changes nothing. Returns what restores them."""
    groups = core.groups
    effects = {}
    needed = {*saved, *also_needed}
    with blaming("groups"):
        for _ in range(2):  # Making room may free an unused group that the snapshot names.
            groups.require_room(len(needed - groups.by_name.keys()))
        kept = sum(len(group.effects) for name, group in groups.by_name.items() if name not in saved)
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
        for name, group in groups.by_name.items():
            _set(core, group, saved.get(name, _UNTOUCHED))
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
    parents = {name: group.parent.name for name, group in groups.by_name.items() if group.parent} | dict(saved)
    for name in parents:
        while len(lineage := _lineage(name, parents)) > MAX_DEPTH:
            kept = [member for member in lineage[:-1] if member not in saved]
            parents[kept[-1]] = MASTER
    moving = [group for name, group in groups.by_name.items() if group.parent and group.parent.name != parents[name]]
    for group in moving:  # By way of the master, so that no step makes a cycle.
        groups.set_parent(group, groups.master)
    for group in moving:
        groups.set_parent(group, groups.by_name[parents[group.name]])


def _set(core: Core, group: GroupSettings, saved: SavedGroup) -> None:
    groups = core.groups
    now = core.controller.clock()
    for setter, target, fade in (
        (groups.set_gain, saved.gain, saved.fade),
        (groups.set_pitch, saved.pitch, saved.pitch_fade),
    ):
        if fade:
            setter(group, fade.level, 0.0)
        setter(group, target, fade.seconds if fade else 0.0)
    for change in saved.next_gains:
        groups.set_gain(group, change.target, change.seconds, now + core.voices.frames(change.delay))
    groups.set_trim(group, saved.muted, group.volume)
    groups.set_paused(group, saved.paused)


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
