"""The mix on demand."""

import operator
import threading

import numpy as np

from .contract import Backend, CatchUp
from .controller import Controller
from .engine.dialect import Floats

_FLOAT32 = np.dtype(np.float32)
_LONGEST_CALL = 1 << 24
_SLICE_FRAMES = 4096  # Even at the highest pitch, a full stream holds more than this takes.


class OfflineBackend(Backend):
    """Mixes when `render` is called. It waits for loads and file streams, so the result never varies."""

    __slots__ = ("_running",)
    deterministic = True

    def open(self, controller: Controller, device: int | str | None, reconnect: bool, catch_up: CatchUp) -> None:
        super().open(controller, device, reconnect, catch_up)
        self._own_callback.open()
        self._running = threading.RLock()
        self.state = "playing"

    def render(self, frames: int) -> Floats:
        """The next frames of the mix, as float32 of shape `(frames, channels)`.

        Like a device, it hears only what `update`, `flush` or the pass has sent. It gives silence once the mixer
        is destroyed. One other thread may call it while the game runs.
        """
        if operator.index(frames) < 0:
            raise ValueError(f"frames must not be negative, not {frames}")
        controller = self.controller
        output = np.empty((frames, controller.format.channels), _FLOAT32)
        done = 0
        with self._running:
            while done < frames and self.state == "playing":
                has_streams = self.catch_up()
                # As Python the engine is slow, and Ctrl-C waits for the end of a slice.
                count = _SLICE_FRAMES if has_streams or not controller.compiled else _LONGEST_CALL
                self._own_callback.fill(output if frames <= count and not done else output[done : done + count])
                done += count
        if done < frames:
            output[done:] = 0.0
        return output

    def make_room(self) -> None:
        with self._running:
            super().make_room()

    def close(self) -> None:
        with self._running:
            super().close()
