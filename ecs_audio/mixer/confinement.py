"""Which files an owner may play: those under its root, wherever their links lead."""

import contextlib
import os
import posixpath
from pathlib import Path

from ecs_audio.clips.archives import Traversable, is_archived, spelled, under
from ecs_audio.clips.origins import Origin, is_file


class Outside(ValueError):
    """A name leaves the root, or cannot be shown to stay in it. The message continues a sentence about the name."""

    def __init__(self, reason: str = "is outside the root") -> None:
        super().__init__(reason)


class Folder:
    """A root on disk."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = Path(os.path.realpath(location))

    def resolve(self, name: str) -> str:
        """The file at a path from this root. It is free of links, so what is opened is what was checked."""
        path = self.location / _without_nul(name).replace("\\", "/")
        # Before the disk is asked: on Windows, looking at a path can reach a network share or a device.
        self._require_inside(os.path.abspath(path))  # noqa: PTH100
        return self._follow_links(path)

    def check(self, origin: Origin) -> str:
        """Like `resolve`, for a file that the library has located."""
        if not isinstance(origin, str | os.PathLike):
            raise Outside
        return self._follow_links(_without_nul(os.fspath(origin)))

    def size(self, file: str | Traversable, limit: int) -> int | None:
        """The bytes in a file that was resolved or checked. None if there is no such file."""
        return _size_on_disk(str(file))

    def _follow_links(self, path: str | os.PathLike[str]) -> str:
        # Unless it is strict, realpath gives up at a loop or an overlong path, and leaves later links unresolved.
        try:
            try:
                real = os.path.realpath(path, strict=True)
            except (FileNotFoundError, NotADirectoryError):
                real = os.path.realpath(path)
                if os.path.lexists(real):  # A `..` has cancelled the missing part.
                    real = os.path.realpath(real, strict=True)
        except (OSError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or "too many links"
            raise Outside(f"cannot be followed ({cause}) within the root") from None
        return self._require_inside(real)

    def _require_inside(self, path: str) -> str:
        if not Path(path).is_relative_to(self.location):
            raise Outside
        return path


class Archive:
    """A root within an archive, or among a package's resources."""

    def __init__(self, location: Traversable) -> None:
        self.location = location
        self._sizes: dict[str, int] = {}

    def resolve(self, name: str) -> str | Traversable:
        parts = posixpath.normpath(_without_nul(name).replace("\\", "/")).split("/")
        if parts[0] in ("", ".", "..") or ":" in name:  # Where resources lie on disk, a colon could name a drive.
            raise Outside
        member = under(self.location, "/".join(parts))
        if isinstance(member, Path):  # On disk, there may be links.
            return Folder(member.parents[len(parts) - 1]).check(member)
        return member

    def check(self, origin: Origin) -> str | Traversable:
        """Members cannot be compared, so this looks for an ending of the path that leads there from the root."""
        path = spelled(origin)
        parts = path.replace("\\", "/").split("/")
        for name in ("/".join(parts[first:]) for first in reversed(range(1, len(parts)))):
            member = under(self.location, name)
            if spelled(member) == path and is_archived(member) == is_archived(origin):
                return self.resolve(name)
        raise Outside

    def size(self, file: str | Traversable, limit: int) -> int | None:
        """Like `Folder.size`. Only unpacking a member tells its true size, so this stops counting past `limit`."""
        if isinstance(file, str):
            return _size_on_disk(file)
        if (name := spelled(file)) not in self._sizes:
            if not file.is_file():
                return None
            self._sizes[name] = 0
            # The load will say what is wrong with a damaged member. Each kind of archive has errors of its own.
            with contextlib.suppress(Exception), file.open("rb") as stream:
                self._sizes[name] = len(stream.read(limit + 1))
        return self._sizes[name]


def open_root(base: Path | Traversable, root: str | os.PathLike[str] | Traversable | None) -> Folder | Archive:
    """A `root` that is a path is relative to `base`."""
    if isinstance(root, str | os.PathLike):
        if "\0" in (name := os.fspath(root)):
            raise ValueError(f"root cannot be {name!r}: it holds a NUL")
        root = under(base, name) if Path(name).parts else base
    elif root is not None and not is_archived(root):
        raise TypeError(f"root must be a path or None, not {root!r}")
    location = base if root is None else root
    return Folder(location) if isinstance(location, os.PathLike) else Archive(location)


def _size_on_disk(path: str) -> int | None:
    return Path(path).stat().st_size if is_file(Path(path)) else None


def _without_nul(name: str) -> str:
    if "\0" in name:  # Windows would end the path there.
        raise Outside("holds a NUL, so it names no file in the root")
    return name
