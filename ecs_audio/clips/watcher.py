"""Noticing edits to the catalogue and to loaded files, on a thread of its own."""

import collections
import logging
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ecs_audio.clips.catalogue import Catalogue, CatalogueEntry
from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.pump import contained
from ecs_audio.clips.library import Library
from ecs_audio.clips.origins import Stamp, stamp_of
from ecs_audio.errors import CatalogueError, LoadError

log = logging.getLogger("ecs_audio")

POLL_SECONDS = 0.14
SETTLE_SECONDS = 0.25
# Beside a busy game each look at a file waits for the GIL. Idle clips get this long, so that the rest stay prompt.
_SWEEP_SECONDS = 0.2
_CLOSE_SECONDS = 0.25


class CatalogueEdit(NamedTuple):
    """The ids that have changed, each with its new entry, or None if it has gone."""

    entries: dict[str, CatalogueEntry | None]


class _Watched:
    """What is known of one file."""

    def __init__(self, path: Path, stamp: Stamp | None) -> None:
        self.path = path
        self.handled = stamp
        self._seen = stamp
        self._seen_at = 0.0

    @property
    def is_changing(self) -> bool:
        return self._seen is not None and self._seen != self.handled

    def has_new_version(self) -> bool:
        """True once for each version that has stayed the same for long enough. A file that is away has none."""
        stamp = stamp_of(self.path)
        now = time.monotonic()
        if stamp != self._seen:
            self._seen = stamp
            self._seen_at = now
        if not self.is_changing or now - self._seen_at < SETTLE_SECONDS:
            return False
        self.handled = stamp
        return True


class Watcher:
    """Reads what was edited, and leaves it in `edits` for the game's thread. A clip's entry has its new content."""

    def __init__(self, library: Library, catalogue: Catalogue | None) -> None:
        self.edits: collections.deque[Entry | CatalogueEdit] = collections.deque()
        self._library = library
        self._entries = dict(catalogue or {})
        file = None if catalogue is None else catalogue._file
        self._catalogue = _Watched(*file) if file else None
        self._files: weakref.WeakKeyDictionary[Entry, _Watched] = weakref.WeakKeyDictionary()
        self._sweep: Iterator[Entry] = iter(())
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="ecs-audio watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_SECONDS)

    def _serve(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            contained(self._poll)

    def _poll(self) -> None:
        if self._catalogue and self._catalogue.has_new_version():
            self._read_catalogue(self._catalogue.path)
        entries = list(self._library.entries.values())
        files = self._files
        for entry in entries:
            if entry.voices or (entry in files and files[entry].is_changing):
                self._look_at(entry)
        deadline = time.monotonic() + _SWEEP_SECONDS
        for _ in entries:
            if (idle := next(self._sweep, None)) is None:
                self._sweep = iter(entries)
                idle = next(self._sweep)
            self._look_at(idle)
            if time.monotonic() > deadline:
                break

    def _look_at(self, entry: Entry) -> None:
        watched = self._watched(entry)
        if watched is None or self._closed.is_set() or not watched.has_new_version():
            return
        try:
            self._library.refresh(entry)
        except LoadError as error:
            log.warning("An edit was ignored: %s", error)
        else:
            self.edits.append(entry)

    def _watched(self, entry: Entry) -> _Watched | None:
        """A clip that failed is watched too, as its file may be mended."""
        content = entry.content
        watched = self._files.get(entry)
        if content is not None and content.file is not None and isinstance(content.file.origin, Path):
            if watched is None or watched.path != content.file.origin:
                watched = self._files[entry] = _Watched(content.file.origin, content.file.stamp)
        elif entry.clip.status != "failed":
            watched = None
            self._files.pop(entry, None)
        elif watched is None and (failed_file := entry.version.failed_file):
            watched = self._files[entry] = _Watched(*failed_file)
        return watched

    def _read_catalogue(self, path: Path) -> None:
        try:
            old = self._entries
            new = dict(Catalogue.load(path))
            changed = {id: new.get(id) for id in [*old, *new] if old.get(id) != new.get(id)}
            for id, entry in changed.items():
                if entry and id in old and any(self._is_loaded(name) for name in old[id].paths):
                    for name in set(entry.files) - set(old[id].files):
                        self._library.load_whole(name, entry.stream)
        except (CatalogueError, LoadError) as error:
            log.warning("An edit was ignored: %s", error)
        else:
            self._entries = new
            self.edits.append(CatalogueEdit(changed))

    def _is_loaded(self, name: str) -> bool:
        entry = self._library.entries.get(name)
        return entry is not None and entry.content is not None
