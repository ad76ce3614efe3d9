"""What the game holds for as long as a duck or a hold is to last."""

from collections.abc import Callable

from typing_extensions import Self

from ecs_audio.mixer.base.guard import Guard, guarded
from ecs_audio.suggestions import FixedAttributes


class Lease(FixedAttributes):
    """A duck or a hold. It lasts until `release()`, or to the end of a `with` block."""

    def __init__(self, guard: Guard, undo: Callable[[], None]) -> None:
        self._guard = guard
        self._undo = undo

    @guarded
    def release(self) -> None:
        """Safe twice."""
        self._undo()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()
