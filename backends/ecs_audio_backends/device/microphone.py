"""The microphone that a game holds."""

import time
import weakref
from collections.abc import Callable
from typing import Annotated, NamedTuple, Protocol

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike
from typing_extensions import Self

from ..contract import DeviceError
from ..engine.dialect import Floats
from ..values import checked
from .array_input import ArrayInput
from .input_connection import InputConnection
from .listing import device_name
from .provider import Settings

_LATENCY_SECONDS = 0.04
_MAX_CHANNELS = 8
_TINY = 1e-20

_Frequency = Annotated[int, Meta(ge=8000, le=192_000)]
_Channels = Annotated[int, Meta(ge=1, le=32)]
_BufferFrames = Annotated[int, Meta(ge=1, le=1 << 27)]
_FftSize = Annotated[int, Meta(ge=16, le=1 << 16)]
_Frames = Annotated[int, Meta(ge=0)]


class Peak(NamedTuple):
    """The strongest tone: its frequency, and its amplitude. Both are 0 in silence."""

    hz: float
    amplitude: float


class Input(Protocol):
    """Where a microphone's frames come from. They are numbered from 0, and those before that are silence."""

    @property
    def name(self) -> str: ...

    @property
    def failure(self) -> str | None: ...

    @property
    def written(self) -> Callable[[], int]: ...

    def copy(self, first: int, target: Floats) -> bool: ...

    def set_paused(self, paused: bool) -> None: ...

    def close(self) -> None: ...


def open_microphone(
    device: int | str | None = None,
    frequency: int = 48000,
    channels: int = 1,
    buffer_frames: int | None = None,
    fft_size: int = 1024,
    *,
    compiled: bool = True,
    source: ArrayLike | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> "Microphone":
    """Starts recording from a device, by id or name, or from the system's default. Raises `DeviceError`.

    Frames come at `frequency` with `channels` (up to 8), whatever the device's own are. `buffer_frames` of them are
    kept, one second's unless given. The meters look at the last `fft_size` frames. With `compiled` off the callback
    is Python, and loses frames whenever the game keeps the GIL busy.

    For a game's tests, `source` is an array of floats at `frequency`, which is played in once with no device. It
    keeps pace with `clock`, which gives seconds.
    """
    frequency = checked("frequency", frequency, _Frequency)
    channels = checked("channels", channels, _Channels)
    capacity = frequency if buffer_frames is None else checked("buffer_frames", buffer_frames, _BufferFrames)
    fft_size = checked("fft_size", fft_size, _FftSize)
    if channels > _MAX_CHANNELS:
        raise DeviceError(f"cannot record {channels} channels: the most is {_MAX_CHANNELS}")
    if source is not None:
        if device is not None:
            raise ValueError("give a device or a source, not both")
        return Microphone(ArrayInput(source, frequency, channels, clock), frequency, channels, capacity, fft_size)
    name = device_name("input", device)
    wanted = Settings(frequency, channels, 256, _LATENCY_SECONDS)
    connection = InputConnection(wanted, max(capacity, fft_size), compiled)
    connection.open(name)
    return Microphone(connection, frequency, channels, capacity, fft_size)


class Microphone:
    """A recording device, from `open_microphone`. It is a context manager, and one thread at a time may use it.

    It records into a bounded buffer, which drops its oldest frames if the game does not read in time.
    """

    __slots__ = (
        "__weakref__", "_capacity", "_channels", "_dropped", "_finalizer", "_frequency", "_input", "_next",
        "_paused_at", "_window",
    )  # fmt: skip

    def __init__(self, input: Input, frequency: int, channels: int, capacity: int, fft_size: int) -> None:
        self._input = input
        self._frequency = frequency
        self._channels = channels
        self._capacity = capacity
        self._next = 0
        self._dropped = 0
        self._paused_at: int | None = None
        self._window = np.hanning(fft_size + 1)[:-1]
        self._finalizer = weakref.finalize(self, input.close)

    @property
    def frequency(self) -> int:
        """The rate that was asked for."""
        return self._frequency

    @property
    def channels(self) -> int:
        """The channels that were asked for."""
        return self._channels

    @property
    def device(self) -> str:
        """The device's name, or `"array"`."""
        return self._input.name

    @property
    def failure(self) -> str | None:
        """Why recording stopped for good, or None. What was recorded before can still be read."""
        return self._input.failure

    @property
    def available_frames(self) -> int:
        """How many frames are waiting to be read."""
        return self._catch_up()

    @property
    def overruns(self) -> int:
        """How many frames have been dropped because nothing read them in time. 0 once destroyed."""
        self._catch_up()
        return self._dropped if self._finalizer.alive else 0

    def read(self, max_frames: int | None = None) -> Floats:
        """Takes the waiting frames, or up to `max_frames`, as float32 of shape `(frames, channels)`. It never waits.

        Raises `DeviceError` once destroyed, and after a failure once every frame has been read.
        """
        limit = self._capacity if max_frames is None else checked("max_frames", max_frames, _Frames)
        # Ask for at least one frame, so that `read_into` reports a failure once the buffer is empty.
        out = np.empty((min(limit, max(1, self._catch_up())), self.channels), np.float32)
        return out[: self.read_into(out)]

    def read_into(self, out: Floats) -> int:
        """As `read`, but into the start of a float32 array of shape `(frames, channels)`. Returns the frames written.

        A flat array takes them interleaved.
        """
        if not isinstance(out, np.ndarray) or out.dtype != np.float32 or not out.flags.writeable:
            raise ValueError("out must be a writable numpy array of float32")
        if out.ndim == 1:
            out = out[: len(out) - len(out) % self.channels].reshape(-1, self.channels)
        if out.shape[1:] != (self.channels,):
            raise ValueError(f"out must be flat or have the shape (frames, {self.channels}), not {out.shape}")
        if not self._finalizer.alive:
            raise DeviceError("the microphone is destroyed")
        failure = self.failure
        while True:
            count = min(len(out), self._catch_up())
            if self._input.copy(self._next, out[:count]):
                break
        if failure and len(out) and not count:
            raise DeviceError(failure)
        self._next += count
        return count

    def pause(self) -> bool:
        """Stops recording, and keeps what is waiting. The device stays open. False once destroyed."""
        self._paused_at = self._end()
        self._input.set_paused(True)
        return self._finalizer.alive

    def resume(self) -> bool:
        """Records again. False once destroyed, or after a `failure`."""
        if self.failure or not self._finalizer.alive:
            return False
        self._input.set_paused(False)
        self._paused_at = None
        return True

    def destroy(self) -> None:
        """Closes the device, and drops what has not been read. Safe twice, and so is forgetting it."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def level(self) -> float:
        """The RMS of the last `fft_size` frames, read or not. The meters are at 0 while nothing is being recorded."""
        return float(np.sqrt(np.mean(np.square(self._latest(), dtype=np.float64))))

    def spectrum(self) -> Floats:
        """The amplitude at each of `frequencies()` over those frames, as mono: a full-scale sine reads 1."""
        size = len(self._window)
        amplitudes = np.abs(np.fft.rfft(self._latest().mean(axis=1) * self._window)) / self._window.sum()
        amplitudes[1 : (size + 1) // 2] *= 2
        return np.asarray(amplitudes, np.float32)

    def frequencies(self) -> Floats:
        """The `fft_size // 2 + 1` frequencies of the spectrum, in hertz."""
        return np.fft.rfftfreq(len(self._window), 1 / self.frequency).astype(np.float32)

    def peak(self) -> Peak:
        """The strongest tone in the spectrum, placed between its bins."""
        spectrum = self.spectrum()
        top = 1 + int(spectrum[1:-1].argmax())
        below, middle, above = map(float, spectrum[top - 1 : top + 2])
        if middle < _TINY:
            return Peak(0.0, 0.0)
        # Both follow from the shape of a Hann window's main lobe.
        offset = min(0.5, max(-0.5, 2 * (above - below) / (below + 2 * middle + above)))
        amplitude = middle * (1 - offset**2) / float(np.sinc(offset))
        return Peak((top + offset) * self.frequency / len(self._window), amplitude)

    def _end(self) -> int:
        # A block that was under way at the pause stays hidden until the resume.
        return self._input.written() if self._paused_at is None else self._paused_at

    def _catch_up(self) -> int:
        """Drops what no longer fits, and returns how many frames are left."""
        if not self._finalizer.alive:
            return 0
        written = self._end()
        dropped = max(0, written - self._next - self._capacity)
        self._next += dropped
        self._dropped += dropped
        return written - self._next

    def _latest(self) -> Floats:
        latest = np.zeros((len(self._window), self.channels), np.float32)
        if self._finalizer.alive and self._paused_at is None and not self.failure:
            while not self._input.copy(self._input.written() - len(latest), latest):
                pass
        return latest
