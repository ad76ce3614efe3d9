"""The groups' part of a snapshot.

Beside a group's settings, a save has what the catalogue then gave it. A setting that was still the catalogue's is
restored as the catalogue has it now, so a new mix reaches old saves.
"""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from ecs_audio.clips.mix_tables import GroupEntry, lineage_of
from ecs_audio.effects import EFFECT_TYPES, Effect, take_alike
from ecs_audio.mixer.buses.groups import Groups, GroupSettings
from ecs_audio.mixer.saves.schema import SavedEffect, SavedGainFade, SavedGroup, SavedPitchFade, SavedSettings
from ecs_audio.mixer.voices.state import Scheduled
from ecs_audio.options import MASTER, MAX_GAIN, MAX_PITCH, MIN_PITCH
from ecs_audio.save_format import blaming
from ecs_audio_backends.allocation import MAX_GROUPS
from ecs_audio_backends.engine.rows.common import Ramp
from ecs_audio_backends.engine.rows.groups import MAX_DEPTH

log = logging.getLogger("ecs_audio")

_UNDECLARED = SavedSettings(gain=1.0, muted=False, paused=False)


def save_group(groups: Groups, group: GroupSettings, positions: bool) -> SavedGroup:
    """Without `positions`, each fade and scheduled change is at its end."""
    gain = groups.gain_of(group)
    saved = SavedGroup(
        gain=gain.changes[-1].gain if gain.changes and not positions else gain.ramp.target,
        muted=group.muted,
        paused=group.paused,
        parent=group.parent.name if group.parent and group.parent.parent else None,
        effects=[_save_effect(effect) for effect in group.effects],
        pitch=group.pitch.target,
        declared=_save_entry(groups.declared[group.name]) if group.name in groups.declared else None,
    )
    if positions:
        now = groups.now()
        saved.next_gains = [
            Scheduled(groups.seconds(max(0, change.at - now)), change.gain, groups.seconds(change.frames))
            for change in gain.changes
        ]
        if now < gain.ramp.end:
            saved.fade = SavedGainFade(*_fade_along(groups, gain.ramp, 0.0, MAX_GAIN))
        if now < group.pitch.end:
            saved.pitch_fade = SavedPitchFade(*_fade_along(groups, group.pitch, MIN_PITCH, MAX_PITCH))
    return saved


def _fade_along(groups: Groups, ramp: Ramp, least: float, most: float) -> tuple[float, float, float]:
    """The whole fade is kept, so that asking for it again after a restore still leaves it running."""
    now = groups.now()
    return max(least, min(most, ramp.origin)), groups.seconds(ramp.end - now), groups.seconds(now - ramp.begin)


def _save_entry(entry: GroupEntry) -> SavedSettings:
    return SavedSettings(
        gain=entry.gain,
        muted=entry.muted,
        paused=entry.paused,
        parent=entry.parent,
        effects=[_save_effect(effect) for effect in entry.effects],
        pitch=entry.pitch,
    )


def _save_effect(effect: Effect) -> SavedEffect:
    name = next(name for name, kind in EFFECT_TYPES.items() if isinstance(effect, kind))
    fields = dataclasses.fields(EFFECT_TYPES[name])
    return SavedEffect(name, {field.name: getattr(effect, field.name) for field in fields})


def prepare_groups(groups: Groups, saved: Mapping[str, SavedGroup], with_voices: Iterable[str]) -> Callable[[], None]:
    """Checks the groups, the master among them, and changes nothing. Returns what restores them."""
    saved_parents = {name: group.parent for name, group in saved.items() if group.parent}
    wanted = {name: _with_present_catalogue(groups, name, group) for name, group in saved.items()}
    effects = {}
    for name, group in saved.items():
        with blaming(name if name == MASTER else f"groups[{name!r}]"):
            effects[name] = [EFFECT_TYPES[effect.type](**effect.parameters) for effect in wanted[name].effects]
            if group.parent is not None and (group.parent not in saved or name == MASTER):
                raise ValueError(f"`parent` cannot be {group.parent!r}")
            if len(lineage_of(name, saved_parents)) > MAX_DEPTH:
                raise ValueError(f"`parent` makes a cycle, or nests more than {MAX_DEPTH} deep")
    parents = _parents_after(groups, {name: group.parent for name, group in wanted.items() if group.parent})
    with blaming("groups"):
        all_effects = {name: group.effects for name, group in groups.by_name.items()} | effects
        _require_room(groups, all_effects, with_voices, parents)

    def put_back() -> None:
        for name in (*saved, *groups.declared):
            groups.named(name)
        for name, error in groups.set_parents(parents):
            log.warning("The group %r was not moved as the snapshot has it: %s", name, error)
        for name, group in groups.by_name.items():
            _set(groups, group, wanted.get(name) or _with_present_catalogue(groups, name, None))
        _set_effects(groups, effects)

    return put_back


def _with_present_catalogue(groups: Groups, name: str, saved: SavedGroup | None) -> SavedGroup:
    """A saved group, with the present catalogue's value for each setting that the game had left alone."""
    present = _save_entry(groups.declared.get(name, GroupEntry()))
    if saved is None:
        return SavedGroup(**msgspec.structs.asdict(present))
    then = saved.declared or _UNDECLARED
    untouched = {key for key in then.__struct_fields__ if getattr(saved, key) == getattr(then, key)}
    if saved.fade or saved.next_gains:
        untouched.discard("gain")
    if saved.pitch_fade:
        untouched.discard("pitch")
    wanted = msgspec.structs.replace(saved, **{key: getattr(present, key) for key in untouched})
    if wanted.parent is None and then.parent is not None:
        wanted.parent = MASTER
    return wanted


def _parents_after(groups: Groups, saved: Mapping[str, str]) -> dict[str, str]:
    """A group keeps its parent unless the snapshot gives another, or the two together would not make a tree."""
    parents = {name: group.parent.name for name, group in groups.by_name.items() if group.parent} | dict(saved)
    for name in parents:
        while len(lineage := lineage_of(name, parents)) > MAX_DEPTH:
            kept = [member for member in lineage[:-1] if member not in saved] or lineage[:-1]
            parents[kept[-1]] = MASTER
    return parents


def _require_room(
    groups: Groups, effects: Mapping[str, Sequence[Effect]], with_voices: Iterable[str], parents: Mapping[str, str]
) -> None:
    groups.require_effects(sum(map(len, effects.values())))
    in_use = {*with_voices, *filter(effects.get, effects)}
    if len({member for name in in_use for member in lineage_of(name, parents)} - {MASTER}) > MAX_GROUPS:
        raise ValueError(f"a mixer has at most {MAX_GROUPS} groups that have a voice or an effect")


def _set(groups: Groups, group: GroupSettings, saved: SavedGroup) -> None:
    for setter, target, fade in (
        (groups.set_gain, saved.gain, saved.fade),
        (groups.set_pitch, saved.pitch, saved.pitch_fade),
    ):
        if fade:
            setter(group, fade.level, 0.0)
            setter(group, target, fade.ago + fade.seconds, ago=groups.frames(fade.ago))
        else:
            setter(group, target, 0.0)
    for change in saved.next_gains:
        groups.set_gain(group, change.target, change.seconds, groups.now() + groups.frames(change.delay))
    groups.set_muted(group, saved.muted)
    groups.set_paused(group, saved.paused)


def _set_effects(groups: Groups, saved: Mapping[str, list[Effect]]) -> None:
    written: dict[int, Effect] = {}
    # The lists that shrink go first, so that the mixer's limit is never passed on the way.
    for name in sorted(saved, key=lambda name: len(saved[name]) - len(groups.by_name[name].effects)):
        group = groups.by_name[name]
        try:
            groups.set_effects(group, _reuse(list(group.effects), saved[name], written))
        except ValueError as error:  # Voices that the restore leaves alone have taken the room.
            log.warning("The effects of the group %r were not restored: %s", name, error)


def _reuse(present: list[Effect], saved: list[Effect], written: dict[int, Effect]) -> list[Effect]:
    """Writes each saved effect into the group's next one of its kind, which the game may hold.

    One object may be in several groups, and can take only one set of parameters. `written` has them, by its id.
    """
    effects = []
    for effect in saved:
        held = take_alike(present, effect)
        if held is None or written.setdefault(id(held), effect) != effect:
            effects.append(effect)
            continue
        for name, value in vars(effect).items():
            setattr(held, name, value)
        effects.append(held)
    return effects
