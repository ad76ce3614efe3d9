"""The default backend: the mix runs in sounddevice's stream."""

import dataclasses
import logging
import time
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from .contract import Backend, CatchUp, DeviceError, OutputStatus
from .controller import Controller
from .device.heard import HeardClock
from .device.host import UnknownDevice
from .device.listing import device_name
from .device.output_connection import OutputConnection
from .device.provider import Settings
from .values import checked

log = logging.getLogger("ecs_audio")

_Block = Annotated[int, Meta(ge=0, le=16384)]
_Latency = Annotated[float, Meta(ge=0, le=2)]


class PortAudioBackend(Backend):
    """Plays on a device, opens one again by itself when it is lost, and follows the system's default.

    `block` is the frames mixed at a time (0 lets the device choose), and `latency` the seconds of buffering to ask
    for. With `compiled` off the mix runs as Python, and drops out whenever the game keeps the GIL busy.
    """

    __slots__ = ("_block", "_connection", "_heard", "_heard_reopens", "_latency", "_status")

    def __init__(self, block: int = 256, latency: float = 0.02, compiled: bool = True) -> None:
        super().__init__(compiled)
        self._block: int = checked("block", block, _Block)
        self._latency: float = checked("latency", latency, _Latency)

    @property
    def block(self) -> int:
        """As it was given."""
        return self._block

    @property
    def latency(self) -> float:
        """As it was given. `mixer.output.status()` has what the device made of it."""
        return self._latency

    def open(self, controller: Controller, device: int | str | None, reconnect: bool, catch_up: CatchUp) -> None:
        super().open(controller, device, reconnect, catch_up)
        format = controller.format
        wanted = Settings(format.frequency, format.channels, self.block, self.latency)
        self._connection = OutputConnection(self._own_callback, wanted, reconnect)
        self._heard = HeardClock(format.frequency)
        self._heard_reopens = 0
        name = None
        try:
            name = device_name("output", device)
            self._connection.move_to(name)
        except UnknownDevice:
            raise
        except DeviceError as error:
            log.warning("Audio is silent, because %s.", error)
            self._connection.wait_for(name)
        self._take_status()

    def make_room(self) -> None:
        self._connection.pass_time(0)

    def poll(self, dt: float) -> None:
        self._connection.pass_time(self._frames_in(dt))
        self._take_status()

    def _take_status(self) -> None:
        status = self._connection.status
        self._status = status
        self.state = status.state
        self.failure_reason = self._connection.loss if status.state in ("reconnecting", "failed") else None

    def close(self) -> None:
        self._connection.close()
        super().close()

    def when_engine_stops(self, then: Callable[[], object]) -> None:
        self._connection.when_engine_stops(then)

    def status(self) -> OutputStatus:
        return dataclasses.replace(self._status, state=self.state, glitches=self._connection.glitches())

    def switch(self, device: int | str | None) -> None:
        if self.state == "closed":
            raise DeviceError("the mixer is destroyed")
        if self._connection.status.state == "failed":
            raise DeviceError(f"with reconnect=False a loss is final, and the mixer {self._connection.loss}")
        name = device_name("output", device)
        try:
            self._connection.switch(name)
        finally:
            self._take_status()

    def heard_frame(self) -> float:
        stream = self._connection.stream
        mixed = self.controller.clock()
        frequency = self.controller.format.frequency
        look_ahead = 2 * self.controller.engine.limiter.span
        if stream is None or self.state == "closed":
            frame = self._heard.reach(mixed - self._status.latency * frequency)
        else:
            if self._heard_reopens != self._connection.status.reopens:
                self._heard_reopens = self._connection.status.reopens
                self._heard.forget()
            origin = stream.client.context.dac_origin - stream.clock_offset
            frame = self._heard.read(time.perf_counter(), mixed, stream.latency, origin)
        return max(0.0, frame - look_ahead)
