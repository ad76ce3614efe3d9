"""Where a sound file comes from, and how to tell that the file there has changed."""

import zipfile
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ecs_audio.clips.archives import Traversable

Origin: TypeAlias = Path | bytes | Traversable
"""A file on disk, the bytes of a file, or a member of an archive."""


class Stamp(NamedTuple):
    """What changes when a file is written or replaced."""

    identity: int
    """The inode of a file on disk, or the checksum of a member of a zip file."""
    size: int
    modified: int


def stamp_of(origin: Origin) -> Stamp | None:
    """None for a file that is missing, and for bytes or a package's resource, which never change."""
    try:
        if isinstance(origin, Path):
            status = origin.stat()
            return Stamp(status.st_ino, status.st_size, status.st_mtime_ns)
        if isinstance(origin, zipfile.Path):
            member = origin.root.getinfo(origin.at)
            return Stamp(member.CRC, member.file_size, 0)
    except (OSError, ValueError, KeyError):
        pass
    return None


def is_file(origin: Path | Traversable) -> bool:
    """False, and not an error, for a name that the system refuses to look up."""
    try:
        return origin.is_file()
    except OSError:
        return False
