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
# Beside a busy game, each look at a file waits for the GIL. A poll spends at most this long on clips that are not
# playing, so that edits to those that are stay prompt.
_SWEEP_SECONDS = 0.2
_CLOSE_SECONDS = 0.25


class CatalogueEdit(NamedTuple):
    """A new version of the catalogue."""

    catalogue: Catalogue
    entries: dict[str, CatalogueEntry | None]
    """The sounds that have changed, each with its new entry, or None if it has gone."""


class _Watched:
    """What is known of one file."""

    def __init__(self, path: Path, stamp: Stamp | None) -> None:
        self.path = path
        self._handled = stamp  # The version that was last reported.
        self._seen = stamp  # The version at the last look, which has stayed the same since `_seen_at`.
        self._seen_at = 0.0

    @property
    def is_changing(self) -> bool:
        return self._seen is not None and self._seen != self._handled

    def has_new_version(self) -> bool:
        """True once for each version that has stayed the same for long enough. A missing file has none."""
        stamp = stamp_of(self.path)
        now = time.monotonic()
        if stamp != self._seen:
            self._seen = stamp
            self._seen_at = now
        if not self.is_changing or now - self._seen_at < SETTLE_SECONDS:
            return False
        self._handled = stamp
        return True


class Watcher:
    """Reads what was edited, and leaves it in `edits` for the game's thread. An edited clip is already reloaded."""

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
        for entry in entries:
            watched = self._files.get(entry)
            if entry.voices or (watched and watched.is_changing):
                self._look_at(entry)
        self._sweep_on(entries)

    def _sweep_on(self, entries: list[Entry]) -> None:
        """Looks at every clip in turn, from where the last poll left off, for as long as there is time."""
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
                watched = _Watched(content.file.origin, content.file.stamp)
                self._files[entry] = watched
        elif entry.clip.status != "failed":
            watched = None
            self._files.pop(entry, None)
        elif watched is None and (failed_file := entry.version.failed_file):
            watched = _Watched(*failed_file)
            self._files[entry] = watched
        return watched

    def _read_catalogue(self, path: Path) -> None:
        old = self._entries
        try:
            new = Catalogue.load(path)
            changed = {id: new.get(id) for id in [*old, *new] if old.get(id) != new.get(id)}
            for id in changed.keys() & old.keys() & new.keys():
                self._load_added_files(old[id], new[id])
        except (CatalogueError, LoadError) as error:
            log.warning("An edit was ignored: %s", error)
        else:
            self._entries = dict(new)
            self.edits.append(CatalogueEdit(new, changed))

    def _load_added_files(self, old: CatalogueEntry, new: CatalogueEntry) -> None:
        """If the sound is in use, so that its loops can change files with no wait on the game's thread."""
        if any(map(self._is_loaded, old.paths)):
            for name in set(new.files) - set(old.files):
                self._library.load_whole(name, new.stream)

    def _is_loaded(self, name: str) -> bool:
        entry = self._library.entries.get(name)
        return entry is not None and entry.content is not None
