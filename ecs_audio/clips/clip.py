"""The clip that a game holds, and the library's record of it."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.origins import Origin, Stamp
from ecs_audio.clips.samples import Samples
from ecs_audio.errors import LoadError
from ecs_audio.names import clip_id
from ecs_audio.suggestions import FixedAttributes

_VOICE_HINT = (
    ". A clip is only the samples, which its voices share. Give options such as `gain` to `mixer.play` or to a `Sound`,"
    " and change a voice through the handle that `play` returns, as in `mixer.set_gain(handle, 0.5)`"
)


@dataclasses.dataclass(eq=False)
class Version:
    """What a clip holds, from one call that replaces or releases it until the next.

    Such a call begins by giving the clip a new version, and a load writes only to the version that it began with. So
    of two calls the later wins, whichever ends first, and no load ever waits for another.
    """

    content: Content | None = None
    origin: Origin | None = None
    """What the content was read from. Content with no origin cannot be read again, so it is never dropped."""
    stamp: Stamp | None = None
    """Of the origin, when it was read."""
    stream: bool | None = None
    """What the game chose, if it did."""
    was_dropped: bool = False
    """The content was dropped, and is read again when it is next needed."""
    error: str | None = None
    """Why the last load failed, if there was no content to keep."""
    failed_file: tuple[Path, Stamp | None] | None = None
    """The file on disk that the failed load tried to read."""


class _Summary(NamedTuple):
    """What a clip can still tell once its content has gone."""

    duration: float = 0.0
    resident: bool = False
    loop_points: tuple[float, float] | None = None


class Clip(FixedAttributes):
    """A sound that voices share. `Audio.load` and its kin make them."""

    path: str
    """The path or name, as it was given."""

    def __init__(self, path: str, load_content: Callable[[str], Content]) -> None:
        self.path = path
        self._load_content = load_content
        self._version = Version()
        self._last_summary = _Summary()

    @property
    def id(self) -> int:
        """`clip_id(path)`."""
        return clip_id(self.path)

    @property
    def status(self) -> Literal["ready", "failed", "released"]:
        """`"ready"`, `"failed"` or `"released"`."""
        if self.error is not None:
            return "failed"
        version = self._version
        return "ready" if version.content is not None or version.was_dropped else "released"

    @property
    def error(self) -> str | None:
        """Why it failed."""
        version = self._version
        return version.error if version.content is None else None

    @property
    def resident(self) -> bool:
        """False if each voice streams it."""
        return self._summary().resident

    @property
    def loop_points(self) -> tuple[float, float] | None:
        """The file's own loop, in seconds."""
        return self._summary().loop_points

    @property
    def duration(self) -> float:
        """Seconds. For a long stream whose header has no length, an estimate until a voice has reached its end."""
        return self._summary().duration

    def samples(self) -> Samples:
        """The clip at the mixer's rate, as float32 of shape `(frames, 1 or 2)`. A streamed one is decoded whole."""
        ready_version(self)
        return self._load_content(self.path).samples()

    def __repr__(self) -> str:
        return f"<Clip {self.path!r}, {self.status}, {self.duration:.3f} s>"

    if not TYPE_CHECKING:  # A type checker would take this to allow any attribute.

        def __getattr__(self, name: str) -> object:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}{self._how_to_change(name)}")

    def _how_to_change(self, name: str) -> str:
        if name == "loop_points":
            return ". Give `loop_start` and `end` to `mixer.play` or to a `Sound`"
        if name == "resident":
            return ". Use `mixer.load(clip, stream=...)`"
        return "" if name == "path" or name.startswith("_") or hasattr(type(self), name) else _VOICE_HINT

    def _summary(self) -> _Summary:
        content = self._version.content
        if content is None:
            return self._last_summary
        rate = content.frequency
        loop = content.loop_points
        return _Summary(content.frames / rate, content.resident, (loop[0] / rate, loop[1] / rate) if loop else None)


def ready_version(clip: Clip) -> Version:
    """Raises LoadError for a clip that failed or was released."""
    if clip.status != "ready":
        raise LoadError(clip.error or f"the clip {clip.path} was released")
    return clip._version


class Entry:
    """The library's record of a clip. Only this class changes the clip."""

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self.voices = 0
        """How many voices are playing the clip."""
        self.counted_bytes = 0
        """Its share of the cache's total."""

    @property
    def version(self) -> Version:
        return self.clip._version

    @property
    def content(self) -> Content | None:
        return self.clip._version.content

    def begin_version(self) -> Version:
        """Cancels the loads that are queued or under way. The present content stays until it is replaced."""
        version = dataclasses.replace(self.version)
        self.clip._version = version
        return version

    def drop_content(self) -> None:
        """Frees content that can be read again."""
        version = self.version
        if version.content is not None and version.origin is not None:
            self.clip._last_summary = self.clip._summary()
            version.was_dropped = True
            version.content = None

    def release(self) -> None:
        self.clip._last_summary = self.clip._summary()
        self.clip._version = Version(stream=self.version.stream)
