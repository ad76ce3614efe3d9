"""The bytes of a sound file: on disk, in memory or in an archive."""

import io
import stat
import struct
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from ecs_audio.clips.archives import Traversable, read_at_most, spelled
from ecs_audio.clips.origins import Origin
from ecs_audio.errors import LoadError

MAX_ARCHIVED_BYTES = 1 << 30

_HEAD_BYTES = 1 << 14
_VIEW_BUFFER_BYTES = 1 << 18

ViewPart: TypeAlias = range | bytes
"""Part of a view: a range of the file's bytes, or other bytes."""


class FileBytes:
    """Random access to a file's bytes. The first few are kept, as most headers fit in them.

    `origin` becomes an absolute path or bytes. A member of an archive is read whole, since seeking in one is slow.
    """

    def __init__(self, origin: Origin, name: str) -> None:
        self.name = name
        self._location = name
        self.origin: Path | bytes
        self._file: BinaryIO
        if isinstance(origin, Path):
            self._open(origin)
        else:
            self.origin = origin if isinstance(origin, bytes) else self._extract(origin)
            self.size = len(self.origin)
            self._file = io.BytesIO(self.origin)
        self._head = b""
        self._head = self.at(0, _HEAD_BYTES)

    def _open(self, path: Path) -> None:
        try:
            self.origin = path.absolute()
            self._location = str(self.origin)
            # Look before opening: opening a FIFO would wait for a writer.
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                raise self.error("it is a directory")
            if not stat.S_ISREG(status.st_mode):
                raise self.error("it is a FIFO or a device, not a file")
            self.size = status.st_size
            self._file = io.FileIO(path)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise self._missing() from error
        except (OSError, ValueError) as error:
            raise self.error(getattr(error, "strerror", None) or str(error)) from error

    def _extract(self, member: Traversable) -> bytes:
        self._location = spelled(member)
        try:
            return read_at_most(member, MAX_ARCHIVED_BYTES)
        except FileNotFoundError as error:
            raise self._missing() from error
        except OSError as error:
            raise self.error("it is a directory" if isinstance(error, IsADirectoryError) else str(error)) from error

    def _missing(self) -> LoadError:
        where = "" if self._location == self.name else f" (looked for {self._location})"
        return LoadError(f"cannot load {self.name}: no such file{where}")

    def describe(self, fault: str) -> str:
        """The file's name, the fault and the full path."""
        return f"{self.name}: {fault}" + ("" if self._location == self.name else f" ({self._location})")

    def error(self, cause: str) -> LoadError:
        return LoadError(f"cannot load {self.describe(cause)}")

    def require_open(self) -> None:
        if self._file.closed:
            raise self.error("it has been closed")

    def at(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes from `offset`. A disk that fails reads as a file that ends."""
        count = min(count, self.size - offset)
        if count <= 0:
            return b""
        if offset + count <= len(self._head):
            return self._head[offset : offset + count]
        try:
            self._file.seek(offset)
            return self._file.read(count)
        except OSError:
            return b""

    def unpack(self, layout: struct.Struct, offset: int) -> tuple[Any, ...]:
        """The fields at `offset`. What lies past the file's end reads as zeros."""
        return layout.unpack(self.at(offset, layout.size).ljust(layout.size, b"\0"))

    def view(self, start: int = 0, end: int | None = None) -> BinaryIO:
        """A file of the bytes from `start` to `end`."""
        return self.spliced([range(start, self.size if end is None else end)])

    def patched(self, offset: int, patch: bytes) -> BinaryIO:
        """The file with `patch` laid over it."""
        return self.spliced([range(offset), patch, range(offset + len(patch), self.size)])

    def spliced(self, parts: Sequence[ViewPart], size: int = 0) -> BinaryIO:
        """A file of these parts, filled up to `size` with zeros."""
        return io.BufferedReader(_View(self, parts, size), _VIEW_BUFFER_BYTES)

    def close(self) -> None:
        self._file.close()


class _View(io.RawIOBase):
    """A read-only file that is spliced from parts as it is read."""

    def __init__(self, file: FileBytes, parts: Sequence[ViewPart], size: int) -> None:
        self._file = file
        self._parts = parts
        self._starts = list(accumulate(map(len, parts), initial=0))
        self._size = max(size, self._starts[-1])
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index < len(self._parts):
            part = self._parts[index][self._position - self._starts[index] :][: len(buffer)]
            data = self._file.at(part.start, len(part)) if isinstance(part, range) else part
        else:
            data = bytes(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
