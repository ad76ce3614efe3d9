"""A sound file as it was when it was opened, so that a later read can tell whether it is still the same."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ecs_audio.clips.formats.reader import Reader, open_reader
from ecs_audio.clips.origins import Origin, Stamp, stamp_of
from ecs_audio.errors import LoadError

MAX_COPIED_BYTES = 256 << 20


@dataclass
class ClipFile:
    """One version of a file. `frames` is a guess unless it is `exact`, and `channels` is 1 or 2."""

    name: str
    origin: Origin
    stamp: Stamp | None
    frequency: int
    channels: int
    frames: int
    exact: bool
    loop_points: tuple[int, int] | None
    cue_points: list[tuple[int, str]]
    copied: bool = False
    """Whether each reader takes a copy into memory, rather than keep the file open."""

    def has_changed(self) -> bool:
        """Whether it is missing now, or is another version."""
        return stamp_of(self.origin) != self.stamp

    def was_overwritten(self) -> bool:
        """Whether a reader that is open now gets other bytes. It still gets the old ones of a file that was moved."""
        now = stamp_of(self.origin)
        if now is None or self.stamp is None:
            return False
        return now != self.stamp and now.identity == self.stamp.identity

    def reopen(self) -> Reader:
        origin = self.origin
        if self.copied and isinstance(origin, Path) and self.stamp and self.stamp.size <= MAX_COPIED_BYTES:
            with contextlib.suppress(OSError):  # Opening it says what is wrong.
                origin = origin.read_bytes()
        reader = open_reader(origin, self.name)
        if self.has_changed():
            reader.close()
            raise self.changed_error()
        return reader

    def changed_error(self) -> LoadError:
        return LoadError(f"cannot read {self.name}: the file has changed since it was loaded ({self.origin!s})")


def open_file(origin: Origin, name: str) -> tuple[ClipFile, Reader]:
    """The file as it is now, and a reader for the caller to close. Raises LoadError."""
    stamp = stamp_of(origin)
    reader = open_reader(origin, name)
    try:
        loop_points = reader.loop_points  # First, as finding them may make the length exact.
    except BaseException:
        reader.close()
        raise
    file = ClipFile(
        name=name,
        origin=origin,
        stamp=stamp,
        frequency=reader.frequency,
        channels=min(reader.channels, 2),
        frames=reader.frames,
        exact=reader.exact,
        loop_points=loop_points,
        cue_points=reader.cue_points,
    )
    return file, reader
