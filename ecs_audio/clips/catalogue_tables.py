"""Telling a catalogue's tables apart: which is a sound, a group or a state, and what its name is.

TOML reads `[ui.click]` as a table within a table, but its author meant the id `ui.click`. So an inner table continues
the name, unless it is a key that takes a table. A table under `groups` or `states` that names a file is a sound.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ecs_audio.suggestions import suggest

Kind = Literal["sounds", "groups", "states"]

_KEYS_WITH_TABLES: dict[Kind, tuple[str, ...]] = {
    "sounds": ("markers", "layers"),
    "groups": ("defaults", "effects", "duck_under"),
    "states": ("gain", "pitch", "low_pass"),
}
_SECTIONS: tuple[Kind, ...] = ("groups", "states")
_MAX_PARTS = 10_000  # Of one name. It also stops a dict that holds itself.


class Table(NamedTuple):
    """One table, less those within it that have longer names."""

    kind: Kind
    id: str
    """Its whole name, as in its header."""
    content: Any

    @property
    def name(self) -> str:
        """The id of a sound, or the name of a group or state."""
        return self.id if self.kind == "sounds" else self.id.partition(".")[2]


def list_tables(tables: Mapping[str, Any]) -> Iterator[Table]:
    """In the order of the file."""
    pending = [(id, content, 1) for id, content in reversed(list(tables.items()))]
    while pending:
        id, content, parts = pending.pop()
        kind = _kind_of(id, content)
        if type(content) is not dict or parts > _MAX_PARTS:
            yield Table(kind, id, content)
            continue
        inner = [key for key in content if _continues_name(kind, id, content, key)]
        pending += [(f"{id}.{key}", content[key], parts + 1) for key in reversed(inner)]
        own = {key: value for key, value in content.items() if key not in inner} if inner else content
        if own or not (inner or id in _SECTIONS):
            yield Table(kind, id, own)


def _kind_of(id: Any, content: Any) -> Kind:
    first = str(id).partition(".")[0]
    return next((kind for kind in _SECTIONS if kind == first and not _names_a_file(content)), "sounds")


def _continues_name(kind: Kind, id: str, content: dict[str, Any], key: str) -> bool:
    """Whether a key is the next part of a longer name, and not a setting of the table `id`."""
    value = content[key]
    if type(value) is not dict:
        return False
    if key not in _KEYS_WITH_TABLES[kind]:
        return True
    if kind == "sounds":  # `markers` and `layers` are settings only of a sound, and only if they are no sound.
        return not _names_a_file(content) or _names_a_file(value)
    return id in _SECTIONS or _holds_a_sound(value)  # A state may be called `gain`, and a sound `groups.x.effects`.


def _names_a_file(content: Any) -> bool:
    return isinstance(content, Mapping) and (
        isinstance(content.get("path"), str) or isinstance(content.get("variants"), list | tuple)
    )


def _holds_a_sound(content: dict[str, Any]) -> bool:
    """At any depth."""
    tables = [content]
    for table in tables:
        if _names_a_file(table):
            return True
        if len(tables) < _MAX_PARTS:
            tables += [value for value in table.values() if type(value) is dict]
    return False


def hint_for_header(table: Table) -> str:
    """For a table that is wrong: a sentence if its name looks like a misspelt section, or a misspelt key."""
    parts = str(table.id).split(".")
    if table.kind != "sounds":
        hint = suggest(parts[-1], _KEYS_WITH_TABLES[table.kind]) if len(parts) > 2 else ""
    else:
        hint = "" if _names_a_file(table.content) else suggest(parts[0].lower(), _SECTIONS)
    return f". Or is its name misspelt?{hint.removeprefix('.')}" if hint else ""
