"""The backend for servers."""

from .contract import Backend, CatchUp
from .controller import Controller


class NullBackend(Backend):
    """Every rule runs and `update(dt)` moves time, but nothing is mixed."""

    __slots__ = ()
    mixes = False

    def open(self, controller: Controller, device: int | str | None, reconnect: bool, catch_up: CatchUp) -> None:
        super().open(controller, device, reconnect, catch_up)
        self._own_callback.open()
        self.state = "playing"

    def poll(self, dt: float) -> None:
        self._own_callback.skip(self._frames_in(dt))
