"""Files that have no path on disk, such as those in a zip file, and the names that their clips go by."""

import functools
import os
import posixpath
from pathlib import Path
from typing import Any, Protocol, TypeGuard, runtime_checkable

_READ_BYTES = 1 << 22


@runtime_checkable
class Traversable(Protocol):
    """What is used of a `zipfile.Path`, or of a path from `importlib.resources`."""

    @property
    def name(self) -> str: ...

    def is_dir(self) -> bool: ...

    def is_file(self) -> bool: ...

    def joinpath(self, child: str, /) -> "Traversable": ...

    def open(self, mode: Any, /) -> Any: ...


_members: dict[str, Traversable] = {}
"""By the name of the clip. Like ids, these names hold within one process."""


def spelled(path: Any) -> str:
    """A path as text. A zip file in memory has no name, so it is given one."""
    try:
        return str(path)
    except TypeError:
        return f"<archive {id(path.root):x}>/{path.at}"


def read_at_most(file: Traversable, limit: int) -> bytes:
    """A file's bytes. Raises OSError, also past `limit`, which is a whole number of MiB."""
    parts = []
    size = 0
    try:
        with file.open("rb") as stream:
            while size <= limit and (part := stream.read(_READ_BYTES)):
                parts.append(part)
                size += len(part)
    except OSError:
        raise
    except KeyError as error:
        raise FileNotFoundError(str(file)) from error
    except Exception as error:  # Each kind of archive and of compression has errors of its own.
        raise OSError(str(error)) from error
    if size > limit:
        raise OSError(f"it is larger than {limit >> 20:,} MiB")
    return b"".join(parts)


def is_archived(path: Any) -> TypeGuard[Traversable]:
    return not hasattr(path, "__fspath__") and hasattr(path, "joinpath") and hasattr(path, "open")


def name_member(member: Traversable) -> str:
    """The name of its clip, by which `member_named` finds it again."""
    name = spelled(member)
    _members[name] = member
    return name


def member_named(name: str) -> Traversable | None:
    return _members.get(name)


def under(root: Path | Traversable, name: str | os.PathLike[str]) -> Path | Traversable:
    """`root / name`. An archive knows nothing of `.`, `..` or backslashes, so they are resolved by name."""
    if isinstance(root, Path):
        return root / name
    if Path(name).is_absolute():
        return Path(name)
    parts = posixpath.normpath(os.fspath(name).replace("\\", "/")).split("/")
    return functools.reduce(lambda folder, part: folder.joinpath(part), parts, root)
