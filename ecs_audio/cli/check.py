"""`ecs-audio check`."""

import difflib
import functools
import string
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from ecs_audio import Catalogue, LoadError, info
from ecs_audio.cli.text import complain, shown


def run(catalogue: Path, root: Path | None) -> int:
    entries = Catalogue.load(catalogue, root or Path())
    root = root or _likely_root(catalogue, entries)
    if not root.is_dir():
        raise ValueError(f"--root is not a folder: {root.absolute()}")
    id_by_path = {path: id for id, entry in entries.items() for path in entry.files}
    names_in = functools.cache(_names_in)
    faults = 0
    for path, id in id_by_path.items():
        if fault := _spelling_fault(root, Path(path), names_in) or _load_fault(root / path):
            complain(f"{catalogue}: {id!r}: {fault}")
            faults += 1
    misfits = entries.music_faults(root)
    for id, misfit in misfits.items():
        complain(f"{catalogue}: {id!r}: {misfit}")
    for doubt in _doubtful_groups(entries):
        complain(f"warning: {catalogue}: {doubt}")
    mix = f"{len(entries.groups)} groups, {len(entries.states)} states, " if entries.groups or entries.states else ""
    for id, warning in entries.music_warnings(root).items():
        complain(f"warning: {catalogue}: {id!r}: {warning}")
    print(f"{shown(catalogue)}: {len(entries)} sounds, {mix}{len(id_by_path)} files, {faults} unreadable")
    return int(faults + len(misfits) > 0)


def _doubtful_groups(entries: Catalogue) -> Iterator[str]:
    """The game's code may play in any group. But one that nothing here plays in, and is close to one, may be a slip."""
    named = {name: f"groups.{name}" for name in entries.groups}
    for name, group in entries.groups.items():
        named |= {duck.other: f"groups.{name}" for duck in group.duck_under}
        named |= {group.parent: f"groups.{name}"} if group.parent else {}
    for name, state in entries.states.items():
        named |= dict.fromkeys([*state.gain, *state.pitch, *state.low_pass], f"states.{name}")
    in_use = {"master", "music"} | {entry.options.get("group") or "master" for entry in entries.values()}
    for name, table in named.items():
        known = in_use if name in entries.groups else in_use | entries.groups.keys()
        matches = [] if name in known else difflib.get_close_matches(name.lower(), known, 1, cutoff=0.65)
        if matches and _is_slip(name, matches[0]):
            yield f"{table!r}: no sound here plays in the group {name!r}. Did you mean {matches[0]!r}?"


def _is_slip(name: str, other: str) -> bool:
    """Names such as `enemy1` and `enemy2`, or `ui` and `ui.clicks`, are alike on purpose."""
    return abs(len(name) - len(other)) <= 1 and name.rstrip(string.digits) != other.rstrip(string.digits)


def _likely_root(catalogue: Path, entries: Catalogue) -> Path:
    """The working directory, as for a mixer, unless more of the files lie beside the catalogue."""
    folder = catalogue.parent
    if len(entries.missing_files(folder)) >= len(entries.missing_files()):
        return Path()
    complain(
        f"warning: these paths start at {folder}, but a mixer looks in the working directory unless it is made with "
        f"root={folder.as_posix()!r}. If the game does that, pass the same --root here."
    )
    return folder


def _load_fault(file: Path) -> str | None:
    try:
        info(file)
    except LoadError as error:
        return str(error)
    return None


def _names_in(folder: Path) -> dict[str, list[str]]:
    """The names in a folder, by their caseless form."""
    names: dict[str, list[str]] = {}
    for child in folder.iterdir():
        name = unicodedata.normalize("NFC", child.name)
        names.setdefault(name.casefold(), []).append(name)
    return names


def _spelling_fault(root: Path, path: Path, names_in: Callable[[Path], dict[str, list[str]]]) -> str | None:
    """Windows and macOS open a path in the wrong case, but Linux and zip archives do not."""
    folder = root / path.anchor
    for part in path.relative_to(path.anchor).parts:
        name = unicodedata.normalize("NFC", part)
        try:
            spellings = names_in(folder).get(name.casefold(), [name])
        except (OSError, ValueError):
            return None  # Loading it names the cause.
        if name not in spellings:
            return f"{path.as_posix()} has {part!r} where the disk has {spellings[0]!r}, and on Linux the case matters"
        folder /= part
    return None
