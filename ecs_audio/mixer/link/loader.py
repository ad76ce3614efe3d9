"""Loading clips within a pass."""

import math
import time

from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.library import Library
from ecs_audio.errors import LoadError

LOAD_SECONDS = 0.008
_FAR_SHARE = 0.25  # The most of that which goes to Sounds out of earshot. They lose little by waiting for a worker.
Loaded = tuple[Entry, Content]


class PassLoader:
    """Opens files as `play` does, until a pass has spent LOAD_SECONDS on them."""

    def __init__(self, library: Library, is_offline: bool) -> None:
        self._library = library
        # An offline mix must not depend on the speed of the disk.
        self._allowance = math.inf if is_offline else LOAD_SECONDS
        self.spent = 0.0
        """The seconds that this pass has spent on opening files."""

    def begin_pass(self) -> None:
        self.spent = 0.0

    @property
    def has_time(self) -> bool:
        return self.spent < self._allowance

    def far_deadline(self) -> float:
        """The value of `spent` at which to stop opening files for Sounds out of earshot, if that begins now."""
        return min(self._allowance, self.spent + _FAR_SHARE * self._allowance)

    def at_hand(self, path: str) -> Loaded | None:
        entry = self._library.entries.get(path)
        content = entry.content if entry else None
        return (entry, content) if entry and content is not None else None

    def load(self, path: str, stream: bool | None) -> Loaded | None:
        """None for a file that cannot be loaded, which is logged."""
        began = time.perf_counter()
        try:
            return self.at_hand(path) or self._library.load(path, stream)
        except LoadError as error:
            self._library.complain(error)
            return None
        finally:
            self.spent += time.perf_counter() - began
