"""A scope for the sounds of a scene or a mod."""

import contextlib
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from typing_extensions import Self, Unpack

from ecs_audio.clips.archives import Traversable, is_archived, spelled
from ecs_audio.clips.clip import Clip
from ecs_audio.clips.library import Library
from ecs_audio.errors import CueError
from ecs_audio.mixer.base.guard import Guard, guarded
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.confinement import Archive, Folder, Outside
from ecs_audio.mixer.cues import Cue
from ecs_audio.mixer.space.space import Spaces
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.callbacks import OnEnd, OnMarker
from ecs_audio.mixer.voices.requests import ClipLike, Request, Resolver, name_of
from ecs_audio.mixer.voices.voice import Scope, Voice, checked_handle
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import Gain, ParsedRequest, PlayKeywords, Seconds, checked, checked_place
from ecs_audio_backends.contract import Backend

log = logging.getLogger("ecs_audio")

MAX_NEW_GROUPS = 16
MAX_LOGGED_PATHS = 100


class OwnerParts(NamedTuple):
    """What an owner needs of its mixer."""

    guard: Guard
    backend: Backend
    library: Library
    resolver: Resolver
    spaces: Spaces
    groups: Groups
    voices: Voices
    admission: Admission
    flush: Callable[[], None]


class Owner:
    """From `mixer.owner(...)`. Nothing that it started outlives `close()`, or the end of a `with` block."""

    __slots__ = (
        "__weakref__",
        "_closed",
        "_guard",
        "_max_bytes",
        "_missing",
        "_name",
        "_new_groups",
        "_parts",
        "_root",
        "_scope",
    )

    def __init__(
        self, parts: OwnerParts, name: str, max_voices: int, root: Folder | Archive, max_bytes: int | None
    ) -> None:
        self._name = name
        self._root = root
        self._max_bytes = max_bytes
        self._parts = parts
        self._guard = parts.guard
        self._scope = Scope(cap=max_voices)
        self._new_groups = 0
        self._missing: set[str] = set()
        self._closed = False

    @property
    def name(self) -> str:
        """As it was given."""
        return self._name

    @property
    def max_voices(self) -> int:
        """The most voices that it may have."""
        return self._scope.cap or 0

    @property
    def max_bytes(self) -> int | None:
        """The largest file that it may play."""
        return self._max_bytes

    @property
    def root(self) -> Any:
        """Its folder: a `Path` with links resolved, or a path within an archive."""
        return self._root.location

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    def play(
        self,
        clip: ClipLike,
        on_end: Callable[[int], object] | None = None,
        *,
        entity: int | None = None,
        on_marker: Callable[[int, str], object] | None = None,
        **options: Unpack[PlayKeywords],
    ) -> int:
        """As `Audio.play`, within the owner's cap and with names of its own.

        It takes a file under its root and within `max_bytes`, or a catalogue id whose files are. Any other raises
        `ValueError`. It never steals another owner's voice. Once closed, it gives 0.

        With `entity`, the voice follows that entity of the current world. A loop ends with it; a one-shot plays out.
        For an entity that has gone it gives 0.
        """
        receipt: list[Request] = []
        try:
            return self._guard.run(self._play, clip, options, on_end, on_marker, entity, receipt) or 0
        except BaseException:
            if receipt:
                self._guard.run(self._parts.admission.take_back, receipt[0])
            raise

    def _play(
        self,
        clip: ClipLike,
        options: Mapping[str, Any],
        on_end: OnEnd | None,
        on_marker: OnMarker | None,
        entity: int | None,
        receipt: list[Request],
    ) -> int:
        parts = self._parts
        if self._closed:
            return parts.admission.refuse(Refusal.owner_limit)
        if parts.backend.state == "closed":
            return parts.admission.refuse(Refusal.no_device)
        group = options.get("group")
        new_group = isinstance(group, str) and group not in parts.groups.by_name
        if new_group and self._new_groups >= MAX_NEW_GROUPS:
            raise ValueError(f"the owner {self.name!r} may add at most {MAX_NEW_GROUPS} groups")
        if entity is not None and parts.spaces.worlds.has_gone(entity):
            return parts.admission.refuse(Refusal.no_entity)
        given = options if entity is None else self._at_entity(entity, options)
        confined, exists = self._confine(clip)
        if not exists:
            return self._refuse_missing(spelled(confined), given)
        handle = parts.admission.play(self._scope, confined, given, on_end, on_marker, receipt, entity=entity)
        self._new_groups += new_group
        if entity is not None and handle:
            parts.spaces.worlds.follow(handle, entity)
        return handle

    def _at_entity(self, entity: int, options: Mapping[str, Any]) -> Mapping[str, Any]:
        if options.keys() & {"x", "y", "z", "stereo"}:
            raise ValueError("a voice takes its place from entity, or from x, y and z or stereo, but not from both")
        place = self._parts.spaces.worlds.place_of(entity)
        if place is None:
            raise ValueError(f"there is no entity {entity!r} with a place in a world that this mixer is installed in")
        return {"spatial": True, **options, **dict(zip("xyz", place, strict=True))}

    def _refuse_missing(self, path: str, options: Mapping[str, Any]) -> int:
        """Paths from a network are endless, so those that name no file are never listed as clips."""
        resolver = self._parts.resolver
        resolver.vary(resolver.resolve(path, options, schema=ParsedRequest))
        if path not in self._missing and len(self._missing) < MAX_LOGGED_PATHS:
            self._missing.add(path)
            log.warning("The owner %r cannot play %r: no such file", self.name, path)
        return self._parts.admission.refuse(Refusal.clip_unavailable)

    def _confine(self, clip: ClipLike) -> tuple[ClipLike, bool]:
        """What to play in place of `clip`, and whether there is any such thing."""
        name = name_of(clip)
        library = self._parts.library
        entry = None if isinstance(clip, Clip) else self._parts.resolver.catalogue.get(name)
        try:
            if entry or isinstance(clip, Clip) or is_archived(clip):
                for path in entry.paths if entry else [name]:
                    located = library.locate(path)
                    self._check_size(self._root.check(located), path)
                    library.drop_if_changed(path, located)
                return clip, True
            file = self._root.resolve(name)
        except Outside as error:
            raise ValueError(f"{name!r} {error} of the owner {self.name!r}") from None
        library.drop_if_changed(spelled(file), Path(file) if isinstance(file, str) else file)
        return file, self._check_size(file, name) or spelled(file) in library.entries

    def _check_size(self, file: str | Traversable, name: str) -> bool:
        """Returns whether there is such a file."""
        size = self._root.size(file, self._max_bytes or 0)
        if size and self._max_bytes and size > self._max_bytes:
            raise ValueError(f"{name!r} is larger than the owner {self.name!r} may play: max_bytes={self._max_bytes}")
        return size is not None

    def apply(self, cue: Cue | Mapping[str, Any] | str | bytes) -> int:
        """Checks a cue whole and carries it out. Returns the handle of what it started, or 0.

        Raises `CueError`, also for a path that is absolute or leaves the root.
        """
        cue = Cue.parse(cue)
        if cue.clip is not None:
            try:
                if cue.clip.startswith(("/", "\\")) or ":" in cue.clip[:2]:
                    raise ValueError(f"{cue.clip!r} is an absolute path")
                return self.play(cue.clip, name=cue.name, **cue.options)
            except ValueError as error:
                raise CueError(f"bad cue: {error}") from None
        if cue.name is None:
            self.stop_all(cue.fade)
        elif cue.gain is None:
            self.stop(cue.name, cue.fade)
        else:
            self.set_gain(cue.name, cue.gain, cue.fade)
        return 0

    def named(self, name: str) -> int:
        """The handle of its sound of that name, or 0."""
        return self._scope.named(name)

    def sounding(self) -> int:
        """How many voices it has."""
        return len(self._scope.voices)

    @guarded
    def stop(self, handle: int | str, fade_out: float = 0.0) -> None:
        """Stops one of its own voices. Any other handle is left alone.

        Here and in the setters, text means the voice of that name, and the unnamed ones of that path or id.
        """
        self._parts.voices.stop_each(self._voices(handle), fade_out)
        self._parts.voices.captions.remove_ended(
            lambda origin: origin.scope is self._scope and handle in (origin.handle, origin.name)
        )

    @guarded
    def set_gain(self, handle: int | str, gain: float, fade: float = 0.0) -> None:
        """As `Audio.set_gain`, for its own voices."""
        gain = checked("gain", gain, Gain)
        fade = checked("fade", fade, Seconds)
        for voice in self._voices(handle):
            self._parts.voices.set_gain(voice, gain, fade)

    @guarded
    def set_position(self, handle: int | str, x: float, y: float, z: float = 0.0) -> None:
        """As `Audio.set_position`, for its own voices. One that followed an entity no longer does."""
        place = checked_place(x, y, z)
        for voice in self._voices(handle):
            self._parts.spaces.worlds.unfollow(voice.handle)
            self._parts.voices.set_position(voice, *place)

    def _voices(self, handle: int | str) -> list[Voice]:
        voices = self._scope.voices
        if not isinstance(handle, str):
            voice = voices.get(checked_handle(handle))
            return [voice] if voice else []
        path = handle if handle in self._parts.resolver.catalogue else None
        if path is None and any(voice.name is None for voice in voices.values()):
            with contextlib.suppress(ValueError):
                path = spelled(self._root.resolve(handle))
        return [one for one in voices.values() if one.name == handle or (not one.name and one.request.name == path)]

    @guarded
    def stop_all(self, fade_out: float = 0.0) -> None:
        """Stops all of its voices."""
        self._stop_all(fade_out)

    def _stop_all(self, fade: float) -> None:
        self._parts.voices.stop_each(self._scope.voices.values(), fade)
        self._parts.voices.captions.remove_ended(lambda origin: origin.scope is self._scope)

    @guarded
    def close(self) -> None:
        """Stops all of its voices, scheduled ones too, and sends that at once. Safe twice."""
        self._closed = True
        self._stop_all(0.0)
        self._parts.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
