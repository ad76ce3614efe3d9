"""A mixer's clips: loading them now or in the background, and releasing them. Any thread may call it."""

import functools
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from ecs_audio.clips.archives import member_named, under
from ecs_audio.clips.cache import Cache
from ecs_audio.clips.clip import Clip, Entry
from ecs_audio.clips.clip_file import stamp_of
from ecs_audio.clips.content.base import Absent, Content, Context
from ecs_audio.clips.content.pump import Pump
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.streams import Streamed
from ecs_audio.clips.feed import Fed, Feed
from ecs_audio.clips.formats.source import Origin, Traversable, spelled
from ecs_audio.clips.loading import Loader, Pace, import_decoders, read_content
from ecs_audio.clips.samples import Samples
from ecs_audio.errors import LoadError
from ecs_audio.suggestions import suggest
from ecs_audio.timing import Timing
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller

log = logging.getLogger("ecs_audio")

_GRACE_UPDATES = 3  # A clip that came in the background stays at least until its Sound has had a pass.
_CLOSE_SECONDS = 0.25
_MAX_COMPLAINTS = 10_000


class Library:
    """One entry for each name. Of two calls that give a name its content, the one that was made later wins."""

    def __init__(
        self,
        controller: Controller,
        backend: Backend,
        root: Path | Traversable,
        stream_seconds: float,
        budget: float,
        watched: bool,
    ) -> None:
        self.root = root
        self.entries: dict[str, Entry] = {}
        self.ids: Callable[[], Collection[str]] = tuple
        """Those of the catalogue, for the message about a name that is none of them."""
        self.durations: dict[str, float] = {}
        """Seconds by path, which stand in for absent files where nothing is mixed."""
        self.pump = Pump(threaded=not backend.deterministic)
        self.timing = Timing()
        self.revision = 0
        """Counts the loads that have finished, well or badly."""
        self._cache = Cache(budget)
        self.ticks = self._cache.ticks
        self._context = Context(
            controller, self.pump, backend.mixes, stream_seconds, watched and sys.platform == "win32"
        )
        # Each has threads of its own, so that no preload is ever in the way of a sound that is wanted now.
        self._wanted_loader = Loader()
        self._preloader = Loader()
        self._wanted: dict[str, int] = {}
        self._preloading: dict[str, int] = {}
        self._lock = threading.Condition()
        self._reading: set[str] = set()
        self._complaints: set[str] = set()
        self._updates = 0
        self._closed = False

    @property
    def nbytes(self) -> int:
        return self._cache.nbytes

    def load(self, name: str, stream: bool | None = None, again: bool = False) -> tuple[Entry, Content]:
        """Content that a voice can start on, which workers may still be decoding. Raises LoadError."""
        return self._load(name, stream, "start" if self.pump.threaded and not again else "whole", again)

    def load_whole(self, name: str, stream: bool | None = None, again: bool = False) -> Clip:
        """Raises LoadError. With `again` it reads the file anew, and a failure keeps what was there."""
        entry, content = self._load(name, stream, "whole", again)
        if isinstance(content, Resident):
            content.fill_now()
        return entry.clip

    def refresh(self, entry: Entry) -> None:
        """Reads an edited file again, on a thread that runs beside the game. Raises LoadError."""
        self._read(entry, entry.origin, entry.stream, "background", entry.generation, replaces=True)

    def add_bytes(self, name: str, data: bytes, stream: bool | None) -> Clip:
        with self._lock:
            entry = self._entry(name)
            generation = self._supersede(entry)
        self._read(entry, data, stream, "whole", generation, replaces=True)
        return entry.clip

    def add_samples(self, name: str, samples: Samples, frequency: int) -> Clip:
        with self._lock:
            entry = self._entry(name)
            generation = self._supersede(entry)
        content = Resident.whole(self._context, name, samples, frequency)
        with self._lock:
            if entry.generation == generation:
                self._install(entry, content, None)
        return entry.clip

    def add_feed(self, name: str, frequency: int, channels: int, live: bool = False) -> Feed:
        fed = Fed(self._context, name, frequency, channels, live)
        feed = Feed(fed)
        with self._lock:
            self.unload(self._entry(name))
            self.entries[name] = entry = Entry(feed)
            self._install(entry, fed, None)
        return feed

    def request(self, name: str, stream: bool | None = None, retry: bool = True) -> tuple[Entry, Content] | None:
        """The content if it is at hand, else None while it loads in the background. Raises LoadError once it failed."""
        entry = self.entries.get(name)
        if entry is not None and (content := entry.content) is not None:
            return entry, content
        if name in self._wanted:
            return None
        if entry is not None and entry.clip.status == "failed" and not retry:
            raise LoadError(entry.clip.error)
        if not self.pump.threaded or self._closed:
            return self.load(name, stream)
        self._queue(self._wanted_loader, self._wanted, name, stream, "start")
        return None

    def preload(self, name: str, stream: bool | None = None) -> None:
        """Loads in the background, behind all that is wanted now. A failure is logged."""
        entry = self.entries.get(name)
        if name in self._preloading or (entry is not None and entry.content is not None):
            return
        try:
            if self.pump.threaded:
                self._queue(self._preloader, self._preloading, name, stream, "background")
            else:
                self.load(name, stream)
        except LoadError as error:
            self.complain(error)

    def is_loading(self, name: str) -> bool:
        """Whether a `request` for it has yet to be answered."""
        return name in self._wanted

    def locate(self, name: str) -> Origin:
        """Where a name's file is. A path is made absolute, so that a change of directory loses nothing."""
        if (member := member_named(name)) is not None:
            return member
        if os.path.isabs(name):  # noqa: PTH117 (pathlib would take a tenth of a short load)
            return name
        if not isinstance(self.root, Path):
            return under(self.root, name)
        try:
            root = self.root if self.root.is_absolute() else os.path.join(os.getcwd(), *self.root.parts)  # noqa: PTH109, PTH118
        except OSError as error:
            raise LoadError(f"cannot load {name}: the working directory no longer exists") from error
        path = os.path.join(root, name)  # noqa: PTH118
        if "\\" in name and not os.path.exists(path):  # noqa: PTH110 (a name that was saved on Windows)
            return os.path.join(root, name.replace("\\", "/").lstrip("/"))  # noqa: PTH118
        return path

    def complain(self, error: LoadError) -> None:
        if str(error) not in self._complaints:
            if len(self._complaints) >= _MAX_COMPLAINTS:
                self._complaints.clear()
            self._complaints.add(str(error))
            log.warning("%s", error)

    def unload(self, entry: Entry) -> None:
        with self._lock:
            self._supersede(entry)
            if isinstance(entry.clip, Feed):
                entry.clip.close()
            entry.set_content(None)
            self._cache.recount(entry)
            entry.origin = None
            entry.clip.status = "released"

    def recount(self, entry: Entry) -> None:
        with self._lock:
            self._cache.recount(entry)

    def update(self) -> None:
        if not self._updates and self.pump.threaded and self._context.mixes and not self._closed:
            self._preloader.submit(import_decoders)
        self._updates += 1
        changed = self._context.changed
        cache = self._cache
        self.pump.limit_backlog()
        if changed or cache.nbytes > cache.budget:
            with self._lock:
                while changed:
                    self._follow(changed.popleft())
                cache.trim(self._updates)

    def close(self) -> None:
        self._closed = True
        self._wanted_loader.close(_CLOSE_SECONDS)
        self._preloader.close(_CLOSE_SECONDS)
        self.pump.close(_CLOSE_SECONDS)
        self._context.changed.clear()
        for entry in list(self.entries.values()):
            self.unload(entry)

    def abandon(self) -> None:
        """Closes in a forked child, where another thread may have held the lock."""
        self._lock = threading.Condition()
        self._closed = True
        self._reading.clear()
        self.pump.abandon()

    def _entry(self, name: str) -> Entry:
        if self._closed:
            raise LoadError(f"cannot load {name}: the mixer is destroyed")
        entry = self.entries.get(name)
        if entry is None or (entry.content is None and isinstance(entry.clip, Feed)):
            entry = self.entries[name] = Entry(Clip(name, self._content_of))
        return entry

    def _supersede(self, entry: Entry) -> int:
        """Drops the loads of an entry that are queued or under way."""
        entry.generation += 1
        self._preloading.pop(entry.clip.path, None)
        if self._wanted.pop(entry.clip.path, None) is not None:
            self.revision += 1
        return entry.generation

    def _load(self, name: str, stream: bool | None, pace: Pace, again: bool = False) -> tuple[Entry, Content]:
        with self._lock:
            while pace == "whole" and name in self._reading:
                self._lock.wait()
            entry = self._entry(name)
            content = entry.content
            if content is not None:
                switches = stream is not None and stream == content.resident and stream != entry.stream
                if entry.origin is None or not (again or switches or (entry.provisional and pace == "whole")):
                    entry.used = next(self.ticks)
                    return entry, content
                self._supersede(entry)
            generation = entry.generation
            stream = entry.stream if stream is None else stream
            if pace == "whole":
                self._reading.add(name)
        try:
            return entry, self._read(entry, entry.origin, stream, pace, generation, replaces=content is not None)
        finally:
            if pace == "whole":
                with self._lock:
                    self._reading.discard(name)
                    self._lock.notify_all()

    def _read(
        self, entry: Entry, origin: Origin | None, stream: bool | None, pace: Pace, generation: int, replaces: bool
    ) -> Content:
        """Reads content, and gives it to the entry unless a later call, or a quicker load, has come first."""
        began = time.perf_counter()
        name = entry.clip.path
        try:
            origin = origin if isinstance(origin, str | bytes) else self.locate(name)
            content = self._read_content(origin, name, stream, pace)
        except LoadError as error:
            with self._lock:
                if entry.content is None and entry.generation == generation:
                    entry.failed_file = (origin, stamp_of(origin)) if isinstance(origin, str) else (None, None)
                    entry.clip.status, entry.clip.error = "failed", str(error)
            raise
        finally:
            with self._lock:
                self.timing.add(time.perf_counter() - began)
        with self._lock:
            provisional = pace == "start" and isinstance(content, Streamed)
            improves = entry.content is None or (entry.provisional and not provisional)
            if entry.generation != generation or not (replaces or improves):
                return entry.content or content
            entry.stream = stream
            self._install(entry, content, origin)
            entry.provisional = provisional
            if provisional and name not in self._preloading and not self._closed:
                self._queue(self._preloader, self._preloading, name, stream, "background")
        return content

    def _read_content(self, origin: Origin, name: str, stream: bool | None, pace: Pace) -> Content:
        context = self._context
        try:
            return read_content(context, origin, name, stream, pace)
        except LoadError as error:
            if isinstance(origin, bytes) or (os.path.exists(origin) if isinstance(origin, str) else _is_file(origin)):  # noqa: PTH110
                raise
            if not context.mixes and name in self.durations:
                rate = context.controller.format.frequency
                return Absent(context, name, rate, round(self.durations[name] * rate))
            if not os.path.isabs(name) and not self.root.is_dir():  # noqa: PTH117
                raise LoadError(
                    f"{error}. The mixer's root, {spelled(self.root)}, is not a folder that exists"
                ) from error
            if hint := suggest(name, [id for id in self.ids() if id != name]):
                raise LoadError(f"{error}, and the catalogue has no such id{hint}") from error
            raise
        except Exception as error:  # Such as no memory, or a decoder's own error.
            where = "" if isinstance(origin, bytes) or origin == name else f" ({spelled(origin)})"
            raise LoadError(f"cannot load {name}: {type(error).__name__}: {error}{where}") from error

    def _install(self, entry: Entry, content: Content, origin: Origin | None) -> None:
        if not self._closed:
            entry.origin, entry.used, entry.provisional = origin, next(self.ticks), False
            entry.set_content(content)
            self._cache.recount(entry)
            self.revision += 1
            self._cache.trim(self._updates, entry)

    def _queue(self, loader: Loader, queued: dict[str, int], name: str, stream: bool | None, pace: Pace) -> None:
        with self._lock:
            entry = self._entry(name)
            queued[name] = entry.generation
            loader.submit(functools.partial(self._load_queued, queued, entry, entry.generation, stream, pace))

    def _load_queued(
        self, queued: dict[str, int], entry: Entry, generation: int, stream: bool | None, pace: Pace
    ) -> None:
        name = entry.clip.path
        is_wanted = queued is self._wanted
        try:
            if is_wanted:
                entry.kept_until = 1 << 62
            if entry.generation == generation and (entry.content is None or (entry.provisional and not is_wanted)):
                self._read(entry, entry.origin, entry.stream if stream is None else stream, pace, generation, False)
        except LoadError as error:
            if not self._closed and entry.generation == generation and entry.content is None:
                self.complain(error)
        finally:
            with self._lock:
                if is_wanted:
                    entry.kept_until = self._updates + _GRACE_UPDATES
                if entry.generation == generation:
                    queued.pop(name, None)
                self.revision += 1

    def _follow(self, content: Content) -> None:
        """Takes note that a content's size or file has changed."""
        content.tidy()
        entry = self.entries.get(content.name)
        if entry is not None and entry.content is content:
            entry.set_content(None if content.stale else content)
            self._cache.recount(entry)

    def _content_of(self, clip: Clip) -> Content:
        if clip.status != "ready":
            raise LoadError(clip.error or f"the clip {clip.path} was released")
        return self._load(clip.path, None, "whole")[1]


def _is_file(origin: os.PathLike[str] | Traversable) -> bool:
    return Path(origin).is_file() if isinstance(origin, os.PathLike) else origin.is_file()
