"""The budget for decoded samples."""

import heapq
import itertools

from ecs_audio.clips.clip import Entry

_MAX_BUSY_SEEN = 32  # By one trim. The next goes on from there.


class Cache:
    """Counts the clips' memory, and drops the least recently used idle ones. The library's lock guards it."""

    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.nbytes = 0
        self.ticks = itertools.count(1)
        # A play only writes its entry's `used`, so a key here may be too early. It is put right when it comes up.
        self._heap: list[tuple[int, int, Entry]] = []
        self._listed: set[Entry] = set()

    def recount(self, entry: Entry) -> None:
        counted = entry.counted
        entry.counted = entry.content.nbytes if entry.content else 0
        self.nbytes += entry.counted - counted
        if entry.content and entry.origin is not None and entry not in self._listed:
            self._listed.add(entry)
            heapq.heappush(self._heap, (entry.used, id(entry), entry))

    def trim(self, updates: int, spared: Entry | None = None) -> None:
        heap = self._heap
        busy = list[Entry]()
        while self.nbytes > self.budget and heap and len(busy) < _MAX_BUSY_SEEN:
            used, _, entry = heapq.heappop(heap)
            if entry.content is None or entry.origin is None:
                self._listed.remove(entry)
            elif used != entry.used:
                heapq.heappush(heap, (entry.used, id(entry), entry))
            elif entry.voices or entry is spared or entry.kept_until > updates:
                busy.append(entry)
            else:
                self._listed.remove(entry)
                entry.set_content(None)
                self.recount(entry)
        for entry in busy:
            entry.used = next(self.ticks)
            heapq.heappush(heap, (entry.used, id(entry), entry))
