"""The clip that a game holds."""

from collections.abc import Callable
from typing import Literal

from ecs_audio.clips.clip_file import Stamp
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.formats.source import Origin
from ecs_audio.clips.samples import Samples
from ecs_audio.names import clip_id


class Clip:
    """A sound that voices share. `Audio.load` and its kin make them."""

    path: str
    """The path or name, as it was given."""
    id: int
    """`clip_id(path)`."""
    status: Literal["ready", "failed", "released"]
    """`"ready"`, `"failed"` or `"released"`."""
    error: str | None
    """Why it failed."""
    resident: bool
    """False if each voice streams it."""
    loop_points: tuple[float, float] | None
    """The file's own loop, in seconds."""

    def __init__(self, path: str, fetch: Callable[["Clip"], Content]) -> None:
        self.path = path
        self.id = clip_id(path)
        self.status = "released"
        self.error = None
        self.resident = False
        self.loop_points = None
        self._fetch = fetch
        self._content: Content | None = None
        self._origin: Origin | None = None
        self._duration = 0.0

    @property
    def duration(self) -> float:
        """Seconds. For a long stream whose header has no length, an estimate until a voice has reached its end."""
        content = self._content
        return self._duration if content is None else content.frames / content.frequency

    def samples(self) -> Samples:
        """The clip at the mixer's rate, as float32 of shape `(frames, 1 or 2)`. A streamed one is decoded whole."""
        return self._fetch(self).samples()

    def __repr__(self) -> str:
        return f"<Clip {self.path!r}, {self.status}, {self.duration:.3f} s>"


class Entry:
    """What the library knows of a clip."""

    def __init__(self, clip: Clip) -> None:
        self.clip = clip
        self.content: Content | None = None
        self.generation = 0
        """Counts the calls that replace or release the content, so that a load that began before one is dropped."""
        self.failed_file: tuple[Origin | None, Stamp | None] = None, None
        """What the last load that failed had tried to read."""
        self.provisional = False
        """The content was made in haste for a first play, and a proper load is to replace it."""
        self.stream: bool | None = None
        self.voices = 0
        self.used = 0
        self.kept_until = 0
        self.counted = 0
        """Its share of the library's total of bytes."""

    @property
    def origin(self) -> Origin | None:
        """What the content is read from. Without it, the content is never dropped."""
        return self.clip._origin

    @origin.setter
    def origin(self, origin: Origin | None) -> None:
        self.clip._origin = origin

    def set_content(self, content: Content | None) -> None:
        clip = self.clip
        clip._duration = clip.duration
        self.content = clip._content = content
        if content is not None:
            loop = content.loop_points
            clip.status = "ready"
            clip.error = None
            clip.resident = content.resident
            clip.loop_points = (loop[0] / content.frequency, loop[1] / content.frequency) if loop else None
