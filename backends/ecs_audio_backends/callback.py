"""The callback through which a stream runs the engine."""

import contextlib
import ctypes
import signal
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from . import library
from .allocation import build_converter, keep
from .controller import Controller
from .engine.audio.exports import fill_output, output_callback
from .engine.dialect import Floats, new
from .engine.rows.callback import CONVERT_FRAMES, CallbackContext
from .engine.rows.common import STRIDE
from .routing import playback_matrix

_LONGEST_SKIP = 1 << 30  # An unsigned long may have 32 bits.


class StreamCallback:
    """What one output stream calls. It gives silence until `open`, and again after `fence`.

    Only one callback of a controller may run at a time.

    `frequency` is the device's. `matrix` has a row for each device channel, and a column for each of the
    `format.width` channels of the mix. A stream must hold its callback until it has closed.
    """

    def __init__(self, controller: Controller, frequency: int | None = None, matrix: Floats | None = None) -> None:
        format = controller.format
        if matrix is None:
            matrix = playback_matrix(format.channels, format.channels, alsa_order=False)
        self.controller = controller
        context = new(CallbackContext, engine=controller.engine, channels=len(matrix))
        self.context = context
        context.matrix = np.ascontiguousarray(matrix, np.float32).ravel()
        context.headroom = max(1.0, float(np.abs(matrix).sum(axis=1).max()))
        step = format.frequency / (frequency or format.frequency)
        context.converter = keep(context, build_converter(format.width, step, int(step * CONVERT_FRAMES) + STRIDE))
        self.address = library.callback_address(output_callback) if controller.compiled else 0
        self.user_data = ctypes.addressof(context)
        self.callbacks = controller.reader(context, "callbacks")
        self._faded = controller.reader(context, "faded")
        self._set_open = controller.writer(context, "open")
        self._busy = controller.reader(context, "busy")
        self._fill = library.bind(fill_output, controller.compiled, context)

    def open(self, fade_in: bool = False) -> None:
        """`fade_in` is for joining voices that are already under way."""
        self.context.level.target = 0.0 if fade_in else 1.0
        self.context.level.end = 0
        self.context.closing = 0
        self._set_open(1)

    def fade_out(self, timeout: float) -> None:
        """Ramps the output down, and waits until the last of it has been handed over."""
        self.controller.writer(self.context, "closing")(1)
        held_back = 2 * self.context.converter.sinc.taps
        _wait(lambda: bool(self._faded()) and self.controller.clock() >= self.context.level.end + held_back, timeout)

    def fence(self, timeout: float) -> bool:
        """Closes it, and returns whether its thread has left the engine. If not, ask again later."""
        self._set_open(0)
        return _wait(lambda: not self._busy(), timeout)

    @property
    def ends_stream(self) -> bool:
        """Whether it tells PortAudio to end the stream. Writable."""
        return bool(self.context.ends_stream)

    @ends_stream.setter
    def ends_stream(self, ends: bool) -> None:
        self.context.ends_stream = int(ends)

    def fill(self, output: Floats, flags: int = 0, dac_time: float = 0.0, now: float = 0.0) -> None:
        """Runs the callback on this thread, into a C-contiguous array of (frames, device channels)."""
        if self.address:
            self._fill(output, len(output), flags, dac_time, now)
        else:
            with np.errstate(all="ignore"), _ctrl_c_put_off():
                self._fill(output.reshape(-1), len(output), flags, dac_time, now)

    def skip(self, frames: int) -> None:
        """Takes in what was sent and lets frames pass, with every rule running and nothing mixed."""
        for start in range(0, max(frames, 1), _LONGEST_SKIP):
            self.fill(np.zeros((min(frames - start, _LONGEST_SKIP), 0), np.float32))


@contextlib.contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """The audio thread's code has no repair for a step that is half made. Compiled, it cannot be interrupted either."""
    handler = signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
    if not callable(handler):
        yield
        return
    caught = []
    try:
        signal.signal(signal.SIGINT, lambda number, frame: caught.append(frame))
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(signal.SIGINT, caught[0])


def _wait(is_done: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not is_done():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.0005)
    return True
