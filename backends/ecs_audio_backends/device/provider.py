"""The interface between the device layer and PortAudio. Tests put a fake behind it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

Kind = Literal["output", "input"]


class Endpoint(NamedTuple):
    """One direction of a device. `number` means something only until the provider restarts."""

    kind: Kind
    number: int
    name: str
    frequency: int
    channels: int
    is_default: bool
    alsa_order: bool = False
    flags_underflows: bool = True
    """Whether its host API sets PortAudio's underflow flag."""


class SystemDefault(NamedTuple):
    """The system's default device now. `id` is opaque, and empty if there is no device."""

    id: str
    is_new: bool
    """It may not be the one that `Provider.endpoints` marks as the default."""


class Settings(NamedTuple):
    """What a stream is opened with. `block` is in frames, and `latency` in seconds."""

    frequency: int
    channels: int
    block: int
    latency: float


class Client(Protocol):
    """What a stream calls: the C function at `address` with `user_data`, or `fill` if the address is 0."""

    address: int
    user_data: int
    callbacks: Callable[[], int]

    @property
    def ends_stream(self) -> bool:
        """Once this is set, the next callback is the stream's last."""

    @ends_stream.setter
    def ends_stream(self, ends: bool) -> None: ...

    def fill(self, block: Any, flags: int, dac_time: float, now: float, /) -> None: ...


class RawStream(Protocol):
    """Any of these but `active` and `latency` may block for as long as a sound server is frozen."""

    @property
    def active(self) -> bool: ...

    @property
    def latency(self) -> float: ...

    @property
    def time(self) -> float: ...

    def start(self) -> None: ...

    def abort(self) -> None: ...

    def close(self) -> None: ...


class FormatRefused(Exception):
    """The device is there, but wants another rate or number of channels."""


class Provider(Protocol):
    """All but `survey` and `leave` are called on one thread."""

    def load(self) -> None:
        """Raises ImportError if there is no PortAudio."""

    def system_default(self, kind: Kind) -> SystemDefault | None:
        """Cheap. None where the default is a sound server, which moves its streams by itself."""

    def endpoints(self) -> list[Endpoint]:
        """The devices as of the last load or restart."""

    def survey(self, timeout: float) -> list[Endpoint] | None:
        """The devices now, with no stream disturbed, or None if that cannot be done. It may raise TimeoutError."""

    def restart(self) -> None:
        """Finds the devices again. No stream may be open."""

    def open_stream(self, endpoint: Endpoint, settings: Settings, client: Client) -> RawStream:
        """A float32 stream, not yet started."""

    def leave(self) -> None:
        """Keeps the interpreter's exit from touching PortAudio."""
