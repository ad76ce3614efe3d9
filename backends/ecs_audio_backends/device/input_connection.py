"""A recording device, and the ring that its streams fill."""

import ctypes
import functools
import os
from collections.abc import Callable

import numpy as np

from .. import library
from ..allocation import build_converter, keep
from ..engine.audio.capture import capture
from ..engine.audio.exports import input_callback
from ..engine.dialect import Floats, floats, new
from ..engine.rows.capture import PIECE_FRAMES, CaptureRing, Intake
from ..routing import capture_matrix
from .connection import Connection
from .provider import Endpoint, Settings
from .stream import Fault, Stream

_SLACK_SECONDS = 0.25  # The callback may write on for this long without reaching frames that are being read.


class InputCallback:
    """What one input stream calls."""

    def __init__(self, ring: CaptureRing, frequency: int, device: Settings, address: int) -> None:
        intake = new(Intake)
        self.intake = intake
        intake.ring = keep(intake, ring)
        intake.matrix = capture_matrix(device.channels, ring.channels).ravel()
        converter = build_converter(device.channels, device.frequency / frequency, 2 * PIECE_FRAMES)
        intake.converter = keep(intake, converter)
        self.address = address
        self.user_data = ctypes.addressof(intake)
        self.callbacks: Callable[[], int] = functools.partial(getattr, intake, "callbacks")

    @property
    def ends_stream(self) -> bool:
        """Whether it tells PortAudio to end the stream. Writable."""
        return bool(self.intake.ends_stream)

    @ends_stream.setter
    def ends_stream(self, ends: bool) -> None:
        self.intake.ends_stream = int(ends)

    def fill(self, block: Floats, flags: int = 0, dac_time: float = 0.0, now: float = 0.0) -> None:
        capture(self.intake, block.reshape(-1))


class InputConnection(Connection[InputCallback]):
    """A microphone's connection to a recording device. The last `kept_frames` frames can always be read."""

    def __init__(self, wanted: Settings, kept_frames: int, compiled: bool) -> None:
        super().__init__("input", wanted, reconnect=False)
        frames = kept_frames + PIECE_FRAMES + int(_SLACK_SECONDS * wanted.frequency)
        ring = new(CaptureRing, samples=floats(frames * wanted.channels), frames=frames, channels=wanted.channels)
        self.ring = ring
        self._process = os.getpid()
        self._frames = ring.samples.reshape(frames, -1)
        compiled = compiled and library.available()
        self._address = library.callback_address(input_callback) if compiled else 0
        self.written = library.reader(ring, "written", compiled)

    def open(self, name: str | None) -> None:
        """The connection keeps to the device that it first opened, even if the default changes."""
        self.move_to(name)
        self._name = self.status.device

    @property
    def name(self) -> str:
        return self.status.device or ""

    @property
    def failure(self) -> str | None:
        return self.loss if self._process == os.getpid() else self.host.unusable

    def set_paused(self, paused: bool) -> None:
        self.ring.paused = int(paused)

    def close(self) -> None:
        if self._process == os.getpid():  # In a forked child the stream is the parent's.
            super().close()

    def copy(self, first: int, target: Floats) -> bool:
        """Fills `target` from frame `first` on, and returns whether the callback left those frames alone meanwhile."""
        at = first % len(self._frames)
        fit = min(len(target), len(self._frames) - at)
        np.copyto(target[:fit], self._frames[at : at + fit])
        np.copyto(target[fit:], self._frames[: len(target) - fit])
        return self.written() + PIECE_FRAMES - first <= len(self._frames)

    def _make_client(self, endpoint: Endpoint, settings: Settings) -> InputCallback:
        return InputCallback(self.ring, self._wanted.frequency, settings, self._address)

    def _attach(self, client: InputCallback) -> None:
        client.intake.open = 1

    def _detach(self, stream: Stream[InputCallback], fault: Fault | None) -> None:
        stream.client.intake.open = 0
