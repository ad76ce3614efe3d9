"""What a mixer asks of a backend. A backend only opens, closes and reports: the controller is the mixer's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .callback import StreamCallback
from .controller import Controller

State = Literal["playing", "silent", "reconnecting", "failed", "closed"]
CatchUp = Callable[[], bool]
"""Fills every stream on the calling thread, and returns whether there are any."""


class DeviceError(Exception):
    """A device does not exist, or could not be opened."""


@dataclass(frozen=True)
class OutputStatus:
    """What the output is doing, and what it has been through.

    `state` is `"playing"`, `"silent"` (no device has opened yet), `"reconnecting"`, `"failed"` (lost for good) or
    `"closed"`. `frequency` is the device's, and `latency` is in seconds. The counts are of losses (`faults`), moves
    to another device (`changes`), streams opened after the start (`reopens`), attempts that failed
    (`failed_opens`) and underflows (`glitches`).
    """

    state: State
    device: str | None = None
    frequency: int = 0
    latency: float = 0.0
    faults: int = 0
    changes: int = 0
    reopens: int = 0
    failed_opens: int = 0
    glitches: int = 0
    last_error: str | None = None


class Backend:
    """Where a mixer's output goes. It serves one mixer, once.

    Methods are called on the game's thread, but a finalizer may `close` it on any.
    """

    __slots__ = (
        "__weakref__",
        "_compiled",
        "_controller",
        "_own_callback",
        "_part_frame",
        "catch_up",
        "failure_reason",
        "state",
    )

    mixes = True
    deterministic = False
    """It waits for loads and for file streams."""

    def __init__(self, compiled: bool = True) -> None:
        self._compiled = compiled
        self.state: State = "silent"
        self.failure_reason: str | None = None
        self._controller: Controller | None = None
        self._part_frame = 0.0

    @property
    def compiled(self) -> bool:
        """Whether the compiled engine was asked for."""
        return self._compiled

    @property
    def controller(self) -> Controller:
        if self._controller is None:
            raise RuntimeError("this backend has no mixer yet: pass it as Audio(backend=...)")
        return self._controller

    def open(self, controller: Controller, device: int | str | None, reconnect: bool, catch_up: CatchUp) -> None:
        if self._controller is not None:
            raise ValueError("this backend already has a mixer: make a new one for each Audio")
        self._controller = controller
        self.catch_up = catch_up
        self._own_callback = StreamCallback(controller)
        """For running the engine on the game's thread."""

    def make_room(self) -> None:
        """Has the engine take in what was sent, if the game's thread may run it."""
        self._own_callback.skip(0)

    def poll(self, dt: float) -> None:
        """Called once a frame, after the changes were sent."""

    def close(self) -> None:
        """After this the engine is never entered again."""
        self.state = "closed"

    def when_engine_stops(self, then: Callable[[], object]) -> None:
        """After `close`: calls `then` once no thread is inside the engine, which may be later and on another thread."""
        then()

    def abandon(self) -> None:
        """Closes in a forked child, where the device and the threads are the parent's."""
        self.state = "closed"

    def status(self) -> OutputStatus:
        return OutputStatus(self.state, frequency=self.controller.format.frequency)

    def switch(self, device: int | str | None) -> None:
        raise DeviceError(f"{type(self).__name__} has no devices")

    def heard_frame(self) -> float:
        """The frame of the clock that the player hears now."""
        return max(0, self.controller.clock() - 2 * self.controller.engine.limiter.span)

    def _frames_in(self, dt: float) -> int:
        """Whole frames. The rest is carried to the next call."""
        exact = self._part_frame + dt * self.controller.format.frequency
        frames = round(exact)
        self._part_frame = exact - frames
        return frames
