"""A mixer's clips: loading them now or in the background, and releasing them."""

import functools
import logging
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from pathlib import Path

from ecs_audio.clips.archives import Traversable, member_named, spelled, under
from ecs_audio.clips.cache import Cache
from ecs_audio.clips.catalogue import CatalogueEntry, durations_of
from ecs_audio.clips.clip import Clip, Entry, Version
from ecs_audio.clips.content.base import Absent, Content, Context
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.content.pump import Pump
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.feed import Feed
from ecs_audio.clips.loading import Pace, import_ahead, read_content
from ecs_audio.clips.origins import Origin, Stamp, is_file, stamp_of
from ecs_audio.clips.samples import Samples
from ecs_audio.errors import LoadError
from ecs_audio.names import known_clip_id
from ecs_audio.suggestions import suggest
from ecs_audio.timing import Timing
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller

log = logging.getLogger("ecs_audio")

_CLOSE_SECONDS = 0.25
_MAX_COMPLAINTS = 10_000


class Library:
    """One entry for each name. Of two calls that give a name its content, the one that was made later wins.

    Any thread may call it, even from a finalizer, and a call may be interrupted: content is built first and published
    last, and no call waits for another. `catalogue` is the mixer's own, and follows its edits.
    """

    def __init__(
        self,
        controller: Controller,
        backend: Backend,
        root: Path | Traversable,
        catalogue: Mapping[str, CatalogueEntry],
        stream_seconds: float,
        budget: float,
        watched: bool,
    ) -> None:
        self.root = root
        self.entries: dict[str, Entry] = {}
        self.pump = Pump(threaded=not backend.deterministic)
        self.timing = Timing()
        self.revision = 0
        """Goes up whenever a clip gets content."""
        self._released: weakref.WeakValueDictionary[str, Clip] = weakref.WeakValueDictionary()
        """Released clips that the game still holds, so that a name never has two."""
        self._catalogue = catalogue
        self._durations = durations_of(catalogue.values())
        """Seconds by path, which stand in for absent files where nothing is mixed."""
        self._cache = Cache(budget)
        self.played: dict[Entry, None] = {}
        """The clips that voices have started on since the last update, which counts them as used."""
        copies_files = watched and sys.platform == "win32"
        self._context = Context(controller, self.pump, backend.mixes, stream_seconds, copies_files)
        self._complaints: set[str] = set()
        self._wants_imports = self.pump.threaded and backend.mixes
        self._closed = False

    @property
    def nbytes(self) -> int:
        return self._cache.nbytes

    # Loading. Each of these raises LoadError, but for `preload`.

    def load(self, name: str, stream: bool | None = None) -> tuple[Entry, Content]:
        """Content that a voice can start on, which workers may still be decoding."""
        entry = self._entry(name)
        version = entry.version
        pace: Pace = "start" if self.pump.threaded else "whole"
        return entry, version.content or self._read(entry, version, stream, pace)

    def load_whole(self, name: str, stream: bool | None = None, again: bool = False) -> Clip:
        """With `again` it reads the file anew, and a failure keeps what was there."""
        return self._load_whole(name, stream, again)[0].clip

    def preload(self, name: str, stream: bool | None = None) -> None:
        """Loads in the background. A failure is logged."""
        try:
            entry = self._entry(name)
        except LoadError as error:
            self.complain(error)
            return
        version = entry.version
        if not self.pump.threaded:
            self._preload(entry, version, stream, "whole")
        elif version.content is None:
            self.pump.submit_load(version, functools.partial(self._preload, entry, version, stream, "background"))

    def refresh(self, entry: Entry) -> None:
        """Reads an edited file again, on a thread that runs beside the game."""
        self._read(entry, entry.version, None, "background", replaces=True)

    def add_bytes(self, name: str, data: bytes, stream: bool | None) -> Clip:
        entry = self._entry(name)
        self._read_origin(entry, entry.begin_version(), data, stream, "whole", replaces=True)
        return entry.clip

    def add_samples(self, name: str, samples: Samples, frequency: int) -> Clip:
        entry = self._entry(name)
        version = entry.begin_version()
        self._install(entry, version, Resident.whole(self._context, name, samples, frequency))
        return entry.clip

    def add_feed(self, name: str, frequency: int, channels: int, live: bool = False) -> Feed:
        content = FeedContent(self._context, name, frequency, channels, live)
        feed = Feed(content)
        self.unload(self._entry(name))
        entry = Entry(feed)
        self.entries[name] = entry
        self._install(entry, entry.version, content)
        return feed

    # Finding and releasing.

    def find(self, name: str) -> Clip | None:
        entry = self.entries.get(name)
        return entry.clip if entry else self._released.get(name)

    def clips(self) -> list[Clip]:
        """In the order of their ids. Those that have no id yet come last, in the order in which they were loaded."""
        released = [clip for reference in self._released.valuerefs() if (clip := reference())]
        by_name = {clip.path: clip for clip in released}
        by_name.update((name, entry.clip) for name, entry in self.entries.copy().items())
        return sorted(by_name.values(), key=lambda clip: known_clip_id(clip.path) or sys.maxsize)

    def locate(self, name: str) -> Path | Traversable:
        """Where a name's file is. A path is made absolute, so that a change of directory loses nothing."""
        if (member := member_named(name)) is not None:
            return member
        place = under(self.root, name)
        if not isinstance(place, Path):
            return place
        if "\\" in name and not is_file(place):  # A name that was saved on Windows.
            place = place if Path(name).is_absolute() else Path(str(self.root), name.replace("\\", "/").lstrip("/"))
        try:
            return place.absolute()
        except OSError as error:
            raise LoadError(f"cannot load {name}: the working directory no longer exists") from error

    def unload(self, entry: Entry) -> None:
        clip = entry.clip
        if isinstance(clip, Feed):
            clip.close()
        entry.release()
        self._cache.recount(entry)
        # A game may go through any number of names, so an entry stays only if an id can lead to it.
        if known_clip_id(clip.path) is None and self.entries.get(clip.path) is entry:
            self._released[clip.path] = clip
            self.entries.pop(clip.path, None)

    def drop_if_changed(self, name: str, file: Path | Traversable) -> None:
        """Has a clip read again when it is next played, if `file` is not what it was read from."""
        entry = self.entries.get(name)
        if entry and entry.version.stamp and stamp_of(file) not in (None, entry.version.stamp):
            self._drop(entry)

    # Upkeep.

    def note_catalogue_edit(self, entry: CatalogueEntry) -> None:
        self._durations.update(durations_of([entry]))

    def complain(self, error: LoadError) -> None:
        """Logs an error, unless it has been logged before."""
        if str(error) not in self._complaints:
            if len(self._complaints) >= _MAX_COMPLAINTS:
                self._complaints.clear()
            self._complaints.add(str(error))
            log.warning("%s", error)

    def update(self) -> None:
        if self._wants_imports:
            files = [name for entry in self._catalogue.values() for name in entry.files]
            self.pump.submit_load(import_ahead, functools.partial(import_ahead, files))
            self._wants_imports = False
        self.pump.update()
        for entry in self.played:
            self._cache.note_use(entry)
        self.played.clear()
        changed = self._context.changed
        while changed:
            self._follow_change(changed[0])
            changed.popleft()  # Only now, so that an interruption loses no change.
        self._cache.trim()

    def close(self) -> None:
        self._closed = True
        self.pump.close(_CLOSE_SECONDS)
        self._context.changed.clear()
        for entry in self.entries.copy().values():
            self.unload(entry)

    def abandon(self) -> None:
        """Closes in a forked child, where another thread may have held a lock."""
        self._cache.lock = threading.RLock()
        self._closed = True
        self.pump.abandon()

    def _entry(self, name: str) -> Entry:
        """Finds or makes the entry of a name. A feed that was released is never used again."""
        if self._closed:
            raise LoadError(f"cannot load {name}: the mixer is destroyed")
        entry = self.entries.get(name)
        if entry is not None and isinstance(entry.clip, Feed) and entry.content is None:
            self.entries.pop(name, None)
        elif entry is not None:
            return entry
        clip = self._released.get(name)
        if clip is None or isinstance(clip, Feed):
            clip = Clip(name, self._whole_content)
        return self.entries.setdefault(name, Entry(clip))

    def _load_whole(self, name: str, stream: bool | None, again: bool) -> tuple[Entry, Content]:
        entry = self._entry(name)
        version = entry.version
        content = version.content
        if content is not None:
            changes_kind = stream is not None and stream == content.resident and stream != version.stream
            if version.origin is None or not (again or changes_kind or content.is_partial):
                self._cache.note_use(entry)
                return entry, content
        replaces = again or content is not None
        if replaces:
            version = entry.begin_version()
        return entry, self._read(entry, version, stream, "whole", replaces)

    def _whole_content(self, name: str) -> Content:
        return self._load_whole(name, None, False)[1]

    def _preload(self, entry: Entry, version: Version, stream: bool | None, pace: Pace) -> None:
        try:
            if entry.version is version and version.content is None:
                self._read(entry, version, stream, pace)
        except LoadError as error:
            if entry.version is version and version.content is None:
                self.complain(error)

    def _read(self, entry: Entry, version: Version, stream: bool | None, pace: Pace, replaces: bool = False) -> Content:
        """Reads a clip from where it came before, or else from where its name leads."""
        origin = version.origin
        if not isinstance(origin, Path | bytes):  # The name of an archive's member may lead to a newer archive by now.
            try:
                origin = self.locate(entry.clip.path)
            except LoadError as error:
                version.error = str(error)
                raise
        return self._read_origin(entry, version, origin, version.stream if stream is None else stream, pace, replaces)

    def _read_origin(
        self, entry: Entry, version: Version, origin: Origin, stream: bool | None, pace: Pace, replaces: bool
    ) -> Content:
        began = time.perf_counter()
        stamp = stamp_of(origin)
        try:
            content = self._read_content(origin, entry.clip.path, stream, pace)
        except LoadError as error:
            if version.content is None:
                version.failed_file = (origin, stamp) if isinstance(origin, Path) else None
                version.error = str(error)
            raise
        finally:
            self.timing.add(time.perf_counter() - began)
        other = version.content
        if other is not None and not (replaces or other.is_partial):
            return other  # Another load of the same version was quicker, and voices may be sharing its copy.
        self._install(entry, version, content, origin, stamp, stream)
        return content

    def _read_content(self, origin: Origin, name: str, stream: bool | None, pace: Pace) -> Content:
        try:
            return read_content(self._context, origin, name, stream, pace)
        except LoadError as error:
            if isinstance(origin, bytes) or is_file(origin):
                raise
            return self._stand_in_for_missing(name, error)
        except Exception as error:  # Such as no memory, or a decoder's own error.
            where = "" if isinstance(origin, bytes) or spelled(origin) == name else f" ({spelled(origin)})"
            raise LoadError(f"cannot load {name}: {type(error).__name__}: {error}{where}") from error

    def _stand_in_for_missing(self, name: str, error: LoadError) -> Content:
        """A server needs only the catalogue's duration. Otherwise it raises the error, with its likely cause."""
        context = self._context
        if not context.mixes and name in self._durations:
            rate = context.controller.format.frequency
            return Absent(context, name, rate, round(self._durations[name] * rate))
        if not Path(name).is_absolute() and not self.root.is_dir():
            raise LoadError(f"{error}. The mixer's root, {spelled(self.root)}, is not a folder that exists") from error
        if hint := suggest(name, [id for id in list(self._catalogue) if id != name]):
            raise LoadError(f"{error}, and the catalogue has no such id{hint}") from error
        raise error

    def _install(
        self,
        entry: Entry,
        version: Version,
        content: Content,
        origin: Origin | None = None,
        stamp: Stamp | None = None,
        stream: bool | None = None,
    ) -> None:
        """Gives a version its content. If a later call has replaced that version, nobody sees it."""
        if self._closed:
            return
        with self._cache.lock:
            version.error = None
            version.origin = origin
            version.stamp = stamp
            version.stream = stream
            version.content = content
            self.revision += 1
            self._cache.note_use(entry)
        self._cache.trim(spared=entry)

    def _drop(self, entry: Entry) -> None:
        with self._cache.lock:
            entry.drop_content()
            self._cache.recount(entry)

    def _follow_change(self, content: Content) -> None:
        """Takes note that a content's size or file has changed."""
        content.tidy()
        entry = self.entries.get(content.name)
        if entry is None or entry.content is not content:
            return
        if content.stale:
            self._drop(entry)
        else:
            self._cache.recount(entry)
