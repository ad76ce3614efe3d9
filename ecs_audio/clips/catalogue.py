"""Sounds by id, and the groups and states of the mix, declared in a file."""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any

import msgspec

from ecs_audio.clips.archives import Traversable, read_at_most, spelled, under
from ecs_audio.clips.catalogue_tables import Kind, Table, hint_for_header, list_tables
from ecs_audio.clips.formats.clip_file import ClipFile, open_file
from ecs_audio.clips.mix_tables import MAX_STATES, GroupEntry, StateEntry, faults_between, parse_group, parse_state
from ecs_audio.clips.music_settings import (
    PLAIN,
    SETTING_TYPES,
    MusicSettings,
    check_lengths,
    parse_settings,
    uneven_layers,
)
from ecs_audio.clips.origins import Stamp, is_file, stamp_of
from ecs_audio.errors import CatalogueError, LoadError
from ecs_audio.options import MAX_NAME, MAX_SECONDS, Count, Limit, Name, Seconds, given_options, options_struct
from ecs_audio.suggestions import suggest_option

_Place = str | os.PathLike[str] | Traversable

MAX_CATALOGUE_BYTES = 64 << 20
_CONTROL = re.compile("[\x00-\x1f]")

_Table = options_struct(
    "Entry",
    [
        ("path", Name | None, None),
        ("variants", Annotated[list[Name], msgspec.Meta(min_length=1)] | None, None),
        ("duration", Annotated[float, msgspec.Meta(gt=0, le=MAX_SECONDS)] | None, None),
        ("markers", dict[Name, Seconds] | None, None),
        *((name, Any, msgspec.UNSET) for name in SETTING_TYPES),
        ("max_concurrent", Count, 0),
        ("cooldown", Seconds, 0.0),
        ("replace", bool | None, None),
    ],
)
_SOUND_KEYS = frozenset(_Table.__struct_fields__)


@dataclass(frozen=True)
class CatalogueEntry:
    """One id: its file or variants, the play options that it gives, and its limit."""

    paths: tuple[str, ...]
    options: Mapping[str, Any]
    stream: bool | None
    limit: Limit | None
    duration: float | None = None
    """Seconds, for a `NullBackend` that does not have the file."""
    markers: Mapping[str, float] | None = None
    """Seconds into the clip, by name."""
    music: MusicSettings = PLAIN
    """Its tempo, bars and layers, for `music.play`."""

    @property
    def files(self) -> tuple[str, ...]:
        """Its paths, and then those of its layers."""
        return (*self.paths, *self.music.layers.values())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Released pickles call the music's settings `piece`."""
        vars(self).update({"music" if name == "piece" else name: value for name, value in state.items()})


class Catalogue(Mapping[str, CatalogueEntry]):
    """Sounds by id. Pass it as `Audio(catalogue=...)`, and ids work wherever a path does.

    `Catalogue(tables)` takes what a file holds: a table for each id, and any under `groups` and `states`.
    """

    groups: Mapping[str, GroupEntry] = MappingProxyType({})
    """The tables under `groups`, by name."""
    states: Mapping[str, StateEntry] = MappingProxyType({})
    """The tables under `states`, by name."""

    def __init__(self, tables: Mapping[str, Any], source: str = "catalogue") -> None:
        entries, faults = _parse_tables(tables)
        if faults:
            raise CatalogueError("\n".join(f"{source}: {fault}" for fault in faults))
        self._entries: dict[str, CatalogueEntry] = entries["sounds"]
        self.groups = entries["groups"]
        self.states = entries["states"]
        self._file: tuple[Path, Stamp | None] | None = None

    @classmethod
    def load(cls, path: _Place, root: _Place = ".") -> "Catalogue":
        """Reads a `.json` file, or else TOML. Raises `CatalogueError`, with a line for each bad entry.

        A relative path is looked for under `root`, and then in the working directory.
        """
        file = _find(path, _traversable(root))
        stamp = stamp_of(file)
        catalogue = cls(_read_tables(file), spelled(file))
        catalogue._file = (file.absolute(), stamp) if isinstance(file, Path) else None
        return catalogue

    def validate(self) -> None:
        """Checks every entry, with no need of its files, and raises `CatalogueError` if one is wrong.

        Making a catalogue does this too.
        """
        Catalogue({id: {**entry.options, "variants": list(entry.paths)} for id, entry in self.items()})

    def missing_files(self, root: _Place = ".") -> list[str]:
        """The paths that are not files under `root`, sorted."""
        paths = {path for entry in self.values() for path in entry.files}
        return sorted(path for path in paths if not _traversable(root).joinpath(path).is_file())

    def music_faults(self, root: _Place = ".") -> dict[str, str]:
        """By id, why an entry's `bars` or `first_beat` do not fit its file. Unreadable files are passed over."""
        faults = {}
        for id, entry, track in self._measured_tracks(root):
            try:
                check_lengths(entry.music, track, entry.options.get("loop_start"))
            except ValueError as error:
                faults[id] = str(error)
        return faults

    def music_warnings(self, root: _Place = ".") -> dict[str, str]:
        """By id, which of an entry's layers are much longer or shorter than its track."""
        warnings = {}
        for id, entry, track in self._measured_tracks(root):
            with contextlib.suppress(LoadError):
                layers = {name: _measured(_traversable(root), path) for name, path in entry.music.layers.items()}
                if uneven := uneven_layers(entry.music, track, layers, entry.options.get("loop_start")):
                    warnings[id] = "; ".join(uneven)
        return warnings

    def _measured_tracks(self, root: _Place) -> Iterator[tuple[str, CatalogueEntry, ClipFile]]:
        for id, entry in self.items():
            for path in entry.paths if entry.music != PLAIN else ():
                with contextlib.suppress(LoadError):
                    yield id, entry, _measured(_traversable(root), path)

    def __getitem__(self, id: str) -> CatalogueEntry:
        return self._entries[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def durations_of(entries: Iterable[CatalogueEntry]) -> dict[str, float]:
    return {path: entry.duration for entry in entries if entry.duration for path in entry.files}


def _measured(folder: Traversable, path: str) -> ClipFile:
    file, reader = open_file(folder.joinpath(path), path)
    with reader:
        file.frames = reader.measure()
    return file


def _find(path: _Place, root: Traversable) -> Traversable:
    if not isinstance(path, str | os.PathLike):
        return path
    in_root = under(root, path)
    return Path(path) if is_file(Path(path)) and not is_file(in_root) else in_root


def _traversable(path: _Place) -> Traversable:
    return Path(path) if isinstance(path, str | os.PathLike) else path


def _number(text: str) -> float:
    """JSON has one kind of number, so some tools write a count as 3.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in pairs:
        if name in table:
            raise ValueError(f"{name!r} is given twice")
        table[name] = value
    return table


def _parse_entry(table: Any) -> CatalogueEntry:
    if isinstance(table, Mapping) and not _SOUND_KEYS.issuperset(table):
        key = next(key for key in table if key not in _SOUND_KEYS)
        raise ValueError(f"a sound has no key {key!r:.80}{suggest_option(str(key), _SOUND_KEYS)}")
    entry: Any = msgspec.convert(table, _Table)
    if (entry.path is None) == (entry.variants is None):
        raise ValueError("give either `path` or `variants`")
    paths = tuple([_tidy_path("`path`", path) for path in entry.variants or [entry.path]])
    limit = None
    if entry.max_concurrent or entry.cooldown:
        limit = Limit(entry.max_concurrent, entry.cooldown, entry.replace)
    options = given_options(entry)
    stream = options.pop("stream", None)
    settings = parse_settings({name: table[name] for name in SETTING_TYPES if name in table}, PLAIN, options.get("end"))
    for name, path in settings.layers.items():
        settings.layers[name] = _tidy_path(f"the layer {name!r}:", path)
    return CatalogueEntry(paths, options, stream, limit, entry.duration, entry.markers, settings)


def _parse_tables(tables: Mapping[str, Any]) -> tuple[dict[Kind, dict[str, Any]], list[str]]:
    """The entries of each kind by name, and a line for each fault."""
    parsers = {"sounds": _parse_entry, "groups": parse_group, "states": parse_state}
    entries: dict[Kind, dict[str, Any]] = {"sounds": {}, "groups": {}, "states": {}}
    faults = []
    for table in list_tables(tables):
        try:
            _require_new_name(table, entries[table.kind])
            entries[table.kind][table.name] = parsers[table.kind](table.content)
        except (ValueError, msgspec.ValidationError) as error:
            faults.append(f"{table.id!r}: {error}{hint_for_header(table)}")
    faults += [f"{f'groups.{name}'!r}: {fault}" for name, fault in faults_between(entries["groups"])]
    if len(entries["states"]) > MAX_STATES:
        faults.append(f"'states': a mixer has at most {MAX_STATES} states")
    return entries, faults


def _require_new_name(table: Table, known: Mapping[str, Any]) -> None:
    if table.kind != "sounds" and not 0 < len(table.name) <= MAX_NAME:
        raise ValueError(f"each of these is a table with a name, as in [{table.kind}.NAME]")
    if table.name in known or not table.name:
        raise ValueError("an id must be unique and not empty")


def _read_tables(file: Traversable) -> dict[str, Any]:
    name = spelled(file)
    try:
        text = io.TextIOWrapper(io.BytesIO(read_at_most(file, MAX_CATALOGUE_BYTES)), "utf-8-sig").read()
        if file.name.lower().endswith(".json"):
            tables = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
        else:
            tables = msgspec.toml.decode(text)
        return msgspec.convert(tables, dict[str, Any])
    except FileNotFoundError:
        raise CatalogueError(f"{file.absolute() if isinstance(file, Path) else name}: no such file") from None
    except UnicodeDecodeError:
        raise CatalogueError(f"{name}: it is not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        is_bad_escape = "escape" in str(error).lower() or "'\\'" in str(error)
        hint = " (write paths with / or in 'single quotes')" if is_bad_escape else ""
        raise CatalogueError(f"{name}: {error}{hint}") from None


def _tidy_path(field: str, path: str) -> str:
    if _CONTROL.search(path):
        raise ValueError(f"{field} {path!r} holds a control character: write / for \\, or double it")
    return path.replace("\\", "/")
