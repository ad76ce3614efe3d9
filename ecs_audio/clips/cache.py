"""The budget for decoded samples."""

import threading

from ecs_audio.clips.clip import Entry


class Cache:
    """Counts the clips' memory, and drops the least recently used idle ones. Any thread may call it."""

    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.nbytes = 0
        self.lock = threading.RLock()
        """Held while content is dropped, so that whoever holds it can install some safely."""
        self._by_last_use: dict[Entry, None] = {}
        """The entries that have content, with the least recently used first."""

    def note_use(self, entry: Entry) -> None:
        with self.lock:
            self._by_last_use[entry] = self._by_last_use.pop(entry, None)
            content = entry.content
            if content is None or content.nbytes != entry.counted_bytes:
                self.recount(entry)

    def recount(self, entry: Entry) -> None:
        """Takes note that an entry's content has gone, or has changed its size."""
        with self.lock:
            # A finalizer may change the entry meanwhile, hence the loop.
            while change := _bytes_of(entry) - entry.counted_bytes:
                # This is one statement so that Ctrl-C cannot part the two.
                entry.counted_bytes, self.nbytes = entry.counted_bytes + change, self.nbytes + change
            if entry.content is None:
                self._by_last_use.pop(entry, None)

    def trim(self, spared: Entry | None = None) -> None:
        if self.nbytes <= self.budget:
            return
        with self.lock:
            for entry in list(self._by_last_use):
                if self.nbytes <= self.budget:
                    break
                if entry.voices or entry is spared:
                    self.note_use(entry)
                else:
                    entry.drop_content()
                    self.recount(entry)
                    self._by_last_use.pop(entry, None)  # Content that cannot be dropped need not be tried again.


def _bytes_of(entry: Entry) -> int:
    content = entry.content
    return 0 if content is None else content.nbytes
