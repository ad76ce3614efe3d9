"""Sounds by id, declared in a file."""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ecs_audio.clips.archives import Traversable, read_at_most, spelled, under
from ecs_audio.clips.formats.clip_file import ClipFile, open_file
from ecs_audio.clips.music_settings import PIECE_TYPES, PLAIN, MusicSettings, check_lengths, parse_piece
from ecs_audio.clips.origins import Stamp, is_file, stamp_of
from ecs_audio.errors import CatalogueError, LoadError
from ecs_audio.options import MAX_SECONDS, Count, Limit, Name, Seconds, given_options, options_struct

_Place = str | os.PathLike[str] | Traversable

MAX_CATALOGUE_BYTES = 64 << 20
_TABLE_FIELDS = ("markers", "layers")
_CONTROL = re.compile("[\x00-\x1f]")

_Table = options_struct(
    "Entry",
    [
        ("path", Name | None, None),
        ("variants", Annotated[list[Name], msgspec.Meta(min_length=1)] | None, None),
        ("duration", Annotated[float, msgspec.Meta(gt=0, le=MAX_SECONDS)] | None, None),
        ("markers", dict[Name, Seconds] | None, None),
        *((name, Any, msgspec.UNSET) for name in PIECE_TYPES),
        ("max_concurrent", Count, 0),
        ("cooldown", Seconds, 0.0),
        ("replace", bool | None, None),
    ],
)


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
    piece: MusicSettings = PLAIN
    """Its tempo, bars and layers, for `music.play`."""

    @property
    def files(self) -> tuple[str, ...]:
        """Its paths, and then those of its layers."""
        return (*self.paths, *self.piece.layers.values())


class Catalogue(Mapping[str, CatalogueEntry]):
    """Sounds by id. Pass it as `Audio(catalogue=...)`, and ids work wherever a path does.

    `Catalogue(tables)` takes what a file holds: a table for each id.
    """

    def __init__(self, tables: Mapping[str, Any], source: str = "catalogue") -> None:
        self._entries: dict[str, CatalogueEntry] = {}
        self._file: tuple[Path, Stamp | None] | None = None
        problems = []
        for id, table in _flatten(tables):
            try:
                if id in self._entries or not id:
                    raise ValueError("an id must be unique and not empty")
                self._entries[id] = _parse_entry(table)
            except (ValueError, msgspec.ValidationError) as error:
                problems.append(f"{source}: {id!r}: {error}")
        if problems:
            raise CatalogueError("\n".join(problems))

    @classmethod
    def load(cls, path: _Place, root: _Place = ".") -> "Catalogue":
        """Reads a `.json` file, or else TOML. Raises `CatalogueError`, with a line for each bad entry.

        A relative path is looked for under `root`, and then in the working directory.
        """
        file = _find(path, _traversable(root))
        stamp = stamp_of(file)
        name = spelled(file)
        try:
            text = io.TextIOWrapper(io.BytesIO(read_at_most(file, MAX_CATALOGUE_BYTES)), "utf-8-sig").read()
            if file.name.lower().endswith(".json"):
                tables = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
            else:
                tables = msgspec.toml.decode(text)
            tables = msgspec.convert(tables, dict[str, Any])
        except FileNotFoundError:
            raise CatalogueError(f"{file.absolute() if isinstance(file, Path) else name}: no such file") from None
        except UnicodeDecodeError:
            raise CatalogueError(f"{name}: it is not UTF-8 text; save it as UTF-8") from None
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            is_bad_escape = "scape" in str(error) or "'\\'" in str(error)
            hint = " (write paths with / or in 'single quotes')" if is_bad_escape else ""
            raise CatalogueError(f"{name}: {error}{hint}") from None
        catalogue = cls(tables, name)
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
        """By id, why an entry's bars or layers do not fit its files. It passes over files that cannot be read."""
        faults = {}
        folder = _traversable(root)
        for id, entry in self.items():
            try:
                with contextlib.suppress(LoadError):
                    layers = {name: _measured(folder, path) for name, path in entry.piece.layers.items()}
                    for path in entry.paths if entry.piece != PLAIN else ():
                        check_lengths(entry.piece, _measured(folder, path), layers, entry.options.get("loop_start"))
            except ValueError as error:
                faults[id] = str(error)
        return faults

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


def _flatten(tables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads `[ui.click]` as a table within a table, but its author meant the id `ui.click`."""
    pending = list(tables.items())[::-1]
    while pending:
        id, table = pending.pop()
        if type(table) is not dict or dict not in map(type, table.values()):
            yield id, table
            continue
        inner = {name: table[name] for name in table if _is_inner(table, name)}
        pending += [(f"{id}.{name}", value) for name, value in inner.items()][::-1]
        if len(inner) < len(table):
            yield id, {name: value for name, value in table.items() if name not in inner}


def _is_inner(table: dict[str, Any], name: str) -> bool:
    """Whether a value is the table of a longer id, and not a field that takes a table."""
    value = table[name]
    if type(value) is not dict:
        return False
    return not (name in _TABLE_FIELDS and _names_a_file(table) and not _names_a_file(value))


def _names_a_file(table: dict[str, Any]) -> bool:
    return type(table.get("path")) is str or type(table.get("variants")) is list


def _parse_entry(table: Any) -> CatalogueEntry:
    entry: Any = msgspec.convert(table, _Table)
    if (entry.path is None) == (entry.variants is None):
        raise ValueError("give either `path` or `variants`")
    paths = tuple([_tidy_path("`path`", path) for path in entry.variants or [entry.path]])
    limit = (
        Limit(entry.max_concurrent, entry.cooldown, entry.replace) if entry.max_concurrent or entry.cooldown else None
    )
    options = given_options(entry)
    piece = parse_piece({name: table[name] for name in PIECE_TYPES if name in table}, PLAIN, options.get("end"))
    for name, path in piece.layers.items():
        piece.layers[name] = _tidy_path(f"the layer {name!r}:", path)
    return CatalogueEntry(paths, options, options.pop("stream", None), limit, entry.duration, entry.markers, piece)


def _tidy_path(field: str, path: str) -> str:
    if _CONTROL.search(path):
        raise ValueError(f"{field} {path!r} holds a control character: write / for \\, or double it")
    return path.replace("\\", "/")
