"""The game's functions that wait for a voice to end, or to reach a marker."""

from collections import deque
from collections.abc import Callable, Container

OnEnd = Callable[[int], object]
OnMarker = Callable[[int, str], object]


def check_callbacks(on_end: object, on_marker: object) -> None:
    if on_end is not None and not callable(on_end):
        raise TypeError(f"on_end must be callable, not {on_end!r}: play options are keywords")
    if on_marker is not None and not callable(on_marker):
        raise TypeError(f"on_marker must be callable, not {on_marker!r}")


class Callbacks:
    """Only the `Audio` holds this strongly, so a function that refers to its mixer cannot keep that mixer alive."""

    def __init__(self) -> None:
        self.on_end: dict[int, OnEnd] = {}
        self.on_marker: dict[int, OnMarker] = {}
        self.markers_due: deque[tuple[OnMarker, int, str]] = deque()
        self.ends_due: deque[tuple[OnEnd, int]] = deque()

    @property
    def are_due(self) -> bool:
        return bool(self.ends_due or self.markers_due)

    def voice_ended(self, handle: int) -> None:
        if (on_end := self.on_end.pop(handle, None)) is not None:
            self.ends_due.append((on_end, handle))

    def keep_only(self, handles: Container[int]) -> None:
        """Forgets the functions of voices that never started."""
        self.on_end = {handle: function for handle, function in self.on_end.items() if handle in handles}
        self.on_marker = {handle: function for handle, function in self.on_marker.items() if handle in handles}

    def run(self) -> None:
        """Calls the functions that are due. If one raises, the rest wait for the next update."""
        while self.markers_due:
            on_marker, handle, name = self.markers_due.popleft()
            on_marker(handle, name)
        # A function may end more voices, which wait for the next update, or it may call `update` itself.
        for _ in range(len(self.ends_due)):
            if self.ends_due:
                on_end, handle = self.ends_due.popleft()
                on_end(handle)
