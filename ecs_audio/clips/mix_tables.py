"""A catalogue's tables for groups and states. The mixer's own calls check their values here too."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ecs_audio.effects import EFFECT_TYPES, Effect, checked_effects
from ecs_audio.options import (
    MASTER,
    OPTION_TYPES,
    Fraction,
    Gain,
    Hertz,
    Name,
    Pitch,
    Seconds,
    checked,
    checked_name,
    parse_options,
)
from ecs_audio.suggestions import suggest
from ecs_audio_backends.allocation import MAX_EFFECTS, MAX_GROUPS
from ecs_audio_backends.engine.rows.groups import MAX_DEPTH

MAX_STATES = 1024
MAX_DUCKS = 64
STATE_FADE = 0.25
DUCK_GAIN = 0.3
DUCK_FADE = 0.2
GROUP_DEFAULTS = (
    *("ref_distance", "max_distance", "rolloff", "distance_model", "doppler", "send", "walls", "priority"),
    *("pitch_variance", "gain_variance", "start_variance"),
)
"""The play options that a group may give its voices."""

_GROUP_KINDS: dict[str, Any] = {"parent": Name | None, "gain": Gain, "pitch": Pitch, "muted": bool, "paused": bool}
_DUCK_KINDS: dict[str, Any] = {
    "other": Name,
    "gain": Fraction,
    "fade": Seconds,
    "hold": Seconds,
    "release": Seconds | None,
}
_STATE_KINDS: dict[str, Any] = {"gain": Gain, "pitch": Pitch, "low_pass": Hertz}


@dataclass(frozen=True)
class DuckEntry:
    """The arguments of `Group.duck_under`."""

    other: str
    gain: float = DUCK_GAIN
    fade: float = DUCK_FADE
    hold: float = 0.0
    release: float | None = None


@dataclass(frozen=True)
class GroupEntry:
    """A group's table in a catalogue. Each field is as on `Group`."""

    parent: str | None = None
    gain: float = 1.0
    pitch: float = 1.0
    muted: bool = False
    paused: bool = False
    effects: tuple[Effect, ...] = ()
    """Each mixer runs copies of these."""
    duck_under: tuple[DuckEntry, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class StateEntry:
    """A state's table in a catalogue: the arguments of `States.define`."""

    fade: float = STATE_FADE
    gain: Mapping[str, float] = field(default_factory=dict)
    pitch: Mapping[str, float] = field(default_factory=dict)
    low_pass: Mapping[str, float] = field(default_factory=dict)


GROUP_KEYS = tuple(each.name for each in dataclasses.fields(GroupEntry))
STATE_KEYS = tuple(each.name for each in dataclasses.fields(StateEntry))


def parse_group(table: Any) -> GroupEntry:
    table = _known_keys("a group", table, GROUP_KEYS)
    settings = {key: checked(key, value, _GROUP_KINDS[key]) for key, value in table.items() if key in _GROUP_KINDS}
    if settings.get("parent") == MASTER:
        del settings["parent"]
    ducks = _listed("duck_under", table.get("duck_under", ()))
    if len(ducks) > MAX_DUCKS:
        raise ValueError(f"`duck_under` has at most {MAX_DUCKS} entries")
    return GroupEntry(
        **settings,
        effects=checked_effects(map(_parse_effect, _listed("effects", table.get("effects", ())))),
        duck_under=tuple(map(parse_duck, ducks)),
        defaults=parse_defaults(table.get("defaults", {})),
    )


def parse_duck(table: Any) -> DuckEntry:
    """A name alone stands for a duck under that group."""
    table = _known_keys("`duck_under`", {"other": table} if isinstance(table, str) else table, _DUCK_KINDS)
    if "other" not in table:
        raise ValueError("`duck_under` needs `other`, the group to duck under")
    return DuckEntry(**{key: checked(key, value, _DUCK_KINDS[key]) for key, value in table.items()})


def parse_defaults(table: Any) -> dict[str, Any]:
    for key in table if isinstance(table, Mapping) else ():
        if key in OPTION_TYPES and key not in GROUP_DEFAULTS:
            raise ValueError(f"`defaults` cannot hold `{key}`, only {', '.join(GROUP_DEFAULTS)}")
    options = parse_options(_known_keys("`defaults`", table, GROUP_DEFAULTS))
    return {key: getattr(options, key) for key in table}


def _parse_effect(table: Any) -> Effect:
    if isinstance(table, Effect):
        return table
    if not isinstance(table, Mapping) or not isinstance(table.get("type"), str):
        raise ValueError(f"each of `effects` is a table with a `type`, one of {', '.join(EFFECT_TYPES)}")
    name = table["type"]
    if name not in EFFECT_TYPES:
        hint = suggest(name.capitalize(), EFFECT_TYPES) or f". The effects are {', '.join(EFFECT_TYPES)}"
        raise ValueError(f"there is no effect {name!r}{hint}")
    fields = dataclasses.fields(EFFECT_TYPES[name])
    parameters = {key: value for key, value in table.items() if key != "type"}
    _known_keys(name, parameters, [each.name for each in fields])
    for each in fields:
        if each.default is dataclasses.MISSING and each.name not in parameters:
            raise ValueError(f"{name} needs `{each.name}`")
    return EFFECT_TYPES[name](**parameters)


def parse_state(table: Any) -> StateEntry:
    table = _known_keys("a state", table, STATE_KEYS)
    changes = {key: _by_group(key, table[key]) for key in _STATE_KINDS if key in table}
    return StateEntry(checked("fade", table.get("fade", STATE_FADE), Seconds), **changes)


def _by_group(key: str, table: Any) -> dict[str, float]:
    """TOML reads `ui.clicks = 0.5` as a table within a table, but its author meant the group `ui.clicks`."""
    if not isinstance(table, Mapping):
        raise ValueError(f"`{key}` is a table of a value for each group, not {table!r:.80}. The whole mix is `master`")
    values = {}
    pending = [(checked_name("group", name), value) for name, value in table.items()]
    while pending:
        name, value = pending.pop()
        if isinstance(value, Mapping):
            pending += [(checked_name("group", f"{name}.{inner}"), value[inner]) for inner in value]
        elif name in values:
            raise ValueError(f"`{key}` gives {name!r} twice")
        else:
            values[name] = checked(f"the {key} of {name!r}", value, _STATE_KINDS[key])
    return dict(reversed(values.items()))


def _known_keys(what: str, table: Any, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(table, Mapping):
        raise ValueError(f"{what} must be a table, not {table!r:.80}")
    for key in table:
        if key not in keys:
            hint = suggest(str(key), keys) or f". It takes {', '.join(keys)}"
            raise ValueError(f"{what} has no key {key!r:.80}{hint}")
    return table


def _listed(key: str, value: Any) -> list[Any]:
    """One table or name counts as a list of one."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping | str | Effect):
        return [value]
    raise ValueError(f"`{key}` must be a list of tables, not {value!r:.80}")


def lineage_of(name: str, parents: Mapping[str, str]) -> list[str]:
    """A group and its ancestors below the master. A cycle is cut off just past the greatest depth."""
    names = [name]
    while parents.get(names[-1], MASTER) != MASTER and len(names) <= MAX_DEPTH:
        names.append(parents[names[-1]])
    return names


def faults_between(groups: Mapping[str, GroupEntry]) -> Iterator[tuple[str, str]]:
    """What is wrong with groups that are each right alone, as the name of a group and a sentence."""
    parents = {name: entry.parent for name, entry in groups.items() if entry.parent}
    for name, entry in groups.items():
        lineage = lineage_of(name, parents)
        if name == MASTER and entry.parent:
            yield name, "the master has no `parent`"
        elif len(lineage) > MAX_DEPTH:
            yield name, f"`parent` makes a cycle, or nests more than {MAX_DEPTH} deep"
        for duck in entry.duck_under:
            if MASTER in (name, duck.other) or duck.other in lineage or name in lineage_of(duck.other, parents):
                yield name, f"it cannot duck under {duck.other!r}: one contains the other"
    with_effects = [name for name, entry in groups.items() if entry.effects]
    if sum(len(entry.effects) for entry in groups.values()) > MAX_EFFECTS:
        yield with_effects[-1], f"a mixer has at most {MAX_EFFECTS} effects"
    elif len({member for name in with_effects for member in lineage_of(name, parents)} - {MASTER}) > MAX_GROUPS:
        yield with_effects[-1], f"a mixer has at most {MAX_GROUPS} groups that have an effect, with their ancestors"
