"""The process's one PortAudio: finding and opening devices, restarting it, and leaving it at exit and after a fork."""

import atexit
import contextlib
import ctypes
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from ..contract import DeviceError
from .device_thread import DeviceThread, NoAnswer
from .provider import Endpoint, FormatRefused, Kind, Provider, Settings, SystemDefault
from .sounddevice_provider import SounddeviceProvider
from .stream import AnyClient, Stream

ANSWER_SECONDS = 4.0
_CLOSE_SECONDS = 1.5
_EXIT_SECONDS = 0.3
NOUNS = {"output": "playback", "input": "recording"}


class Unusable(DeviceError):
    """No device will ever open in this process."""


class UnknownDevice(DeviceError):
    """There are devices, but not the one that was asked for."""

    def __init__(self, kind: Kind, device: int | str, endpoints: list[Endpoint]) -> None:
        listing = ", ".join(f"{id}: {endpoint.name!r}" for id, endpoint in enumerate(endpoints, 1))
        super().__init__(f"there is no {NOUNS[kind]} device {device!r}; the devices are {listing}")


def find(endpoints: list[Endpoint], kind: Kind, device: int | str | None) -> Endpoint:
    """By name, by position from 1, or the default."""
    endpoints = [endpoint for endpoint in endpoints if endpoint.kind == kind]
    if not endpoints:
        raise DeviceError(f"there is no {NOUNS[kind]} device: plug one in, or start the sound server")
    if device is None:
        return max(endpoints, key=lambda endpoint: endpoint.is_default)
    for id, endpoint in enumerate(endpoints, 1):
        if device in (id, endpoint.name):
            return endpoint
    raise UnknownDevice(kind, device, endpoints)


class Host:
    """Owns every stream of the process. Any thread may call it: it makes its calls to PortAudio on one of its own."""

    def __init__(self, provider: Provider) -> None:
        self.listed: dict[Kind, list[Endpoint]] = {}
        """The last listings, which give ids their meaning."""
        self.unusable: str | None = None
        self._provider = provider
        self._thread = DeviceThread()
        self._loaded = False
        self._streams: set[Stream[Any]] = set()
        self._opening = threading.RLock()  # Held over a restart, so that no stream opens into one.
        # The devices at the last restart that did not help. There is no other until they change.
        self._restarted_in_vain: list[Endpoint] | None = None

    def survey(self, interrupt: bool = True) -> list[Endpoint]:
        """The devices attached now. Where only a restart can tell, `interrupt` allows one while streams are open."""
        self._load()
        try:
            found = self._provider.survey(ANSWER_SECONDS)
        except TimeoutError:
            raise NoAnswer from None
        if found is None:
            with self._opening:
                if interrupt or not self._streams:
                    self._restart()
                return self._call(self._provider.endpoints)  # type: ignore[no-any-return]
        # A device that we hold exclusively does not show from outside.
        names = {(endpoint.kind, endpoint.name) for endpoint in found}
        held = {stream.endpoint for stream in self._streams.copy() if not stream.ending}
        defaults = {endpoint.kind for endpoint in found if endpoint.is_default}
        held = {each._replace(is_default=False) if each.kind in defaults else each for each in held}
        return found + sorted(endpoint for endpoint in held if (endpoint.kind, endpoint.name) not in names)

    def system_default(self, kind: Kind) -> SystemDefault | None:
        """Cheap enough to poll. None where the default is a sound server, which moves its streams by itself."""
        self._load()
        return self._call(lambda: self._provider.system_default(kind))  # type: ignore[no-any-return]

    def find_default(self, kind: Kind) -> tuple[str, SystemDefault | None]:
        """The default device's name, and the system's word on it. It surveys only if PortAudio may be out of date."""
        with self._opening:  # So that one restart serves all who noticed a change.
            default = self.system_default(kind)
            is_known = default and default.id and not default.is_new
            return find(self._call(self._provider.endpoints) if is_known else self.survey(), kind, None).name, default

    def connect(
        self,
        kind: Kind,
        name: str | None,
        wanted: Settings,
        make_client: Callable[[Endpoint, Settings], AnyClient],
        *,
        look_first: bool = False,
        interrupt: bool = True,
    ) -> Stream[AnyClient]:
        """A running stream. PortAudio is restarted only if the device is there and cannot be opened otherwise.

        `look_first` surveys the devices before any is tried, and `interrupt` is as for `survey`.
        """
        with self._opening:
            default = self.system_default(kind)
            if name is None and default and default.is_new:
                name = self.find_default(kind)[0]
        stream = self._connect(kind, name, wanted, make_client, look_first, interrupt)
        stream.system_default = default.id if default else None
        return stream

    def _connect(
        self,
        kind: Kind,
        name: str | None,
        wanted: Settings,
        make_client: Callable[[Endpoint, Settings], AnyClient],
        look_first: bool,
        interrupt: bool,
    ) -> Stream[AnyClient]:
        def open_named(name: str | None) -> Stream[AnyClient]:
            def job() -> Stream[AnyClient]:
                return self._open(find(self._provider.endpoints(), kind, name), wanted, make_client)

            with self._opening:
                return self._call(job, Stream.discard)  # type: ignore[no-any-return]

        if not look_first:
            try:
                return open_named(name)
            except NoAnswer:
                raise
            except DeviceError:
                pass
        attached = self.survey(interrupt)
        if attached != self._restarted_in_vain:
            self._restarted_in_vain = None
        name = find(attached, kind, name).name
        with self._opening:  # Or else another caller could restart between this failure and our own restart.
            try:
                return open_named(name)
            except DeviceError as error:
                if isinstance(error, NoAnswer) or self._restarted_in_vain is not None:
                    raise
            self._restart()
            self._restarted_in_vain = attached
            stream = open_named(name)
            self._restarted_in_vain = None
            return stream

    def _call(self, job: Callable[[], Any], if_late: Callable[[Any], object] = lambda _: None) -> Any:
        def guarded() -> Any:
            self._require_usable()
            return job()

        self._require_usable()
        return self._thread.call(guarded, ANSWER_SECONDS, if_late)

    def _require_usable(self) -> None:
        if self.unusable:
            raise Unusable(self.unusable)

    def _load(self) -> None:
        def load() -> None:
            try:
                self._provider.load()
            except ImportError as error:
                self.unusable = f"PortAudio is missing ({error}): install it, as in `apt install libportaudio2`"
            else:
                # Hooks run last in, first out, so this one comes before sounddevice's, which ends PortAudio.
                atexit.unregister(self.shut_down)
                atexit.register(self.shut_down)
                self._loaded = True

        if not self._loaded:
            self._call(load)
        self._require_usable()

    def _open(
        self, endpoint: Endpoint, wanted: Settings, make_client: Callable[[Endpoint, Settings], AnyClient]
    ) -> Stream[AnyClient]:
        counts = dict.fromkeys(min(count, endpoint.channels) for count in (wanted.channels, 2, endpoint.channels, 1))
        rates = dict.fromkeys(rate for rate in (wanted.frequency, endpoint.frequency, 48000, 44100) if rate)
        reason = ""
        for channels, frequency in itertools.product(counts, rates):
            settings = wanted._replace(frequency=frequency, channels=channels)
            client = make_client(endpoint, settings)
            try:
                return self._start(endpoint, settings, client)
            except Exception as error:
                reason = str(error)
                if not isinstance(error, FormatRefused):
                    break
        raise DeviceError(f"cannot open {endpoint.name!r}: {reason}")

    def _start(self, endpoint: Endpoint, settings: Settings, client: AnyClient) -> Stream[AnyClient]:
        raw = self._provider.open_stream(endpoint, settings, client)
        try:
            raw.start()
        except Exception:
            raw.close()
            raise
        stream = Stream(raw, endpoint, settings, client, self._close)
        self._streams.add(stream)
        return stream

    def _close(self, stream: Stream[Any]) -> None:
        self._thread.call(stream.raw.close, None)
        self._streams.discard(stream)
        stream.closed.set()

    def _restart(self) -> None:
        """Closes every stream first. PortAudio reuses addresses, so a later close could hit a new stream."""
        streams = self._streams.copy()
        # A stream plays out its buffer, and then waits for one more callback.
        timeout = _CLOSE_SECONDS + 2 * max((stream.buffered_seconds for stream in streams), default=0.0)
        # If one that is already closing is stuck, no restart can follow, so the others are left playing.
        if not _end([stream for stream in streams if stream.ending], timeout):
            raise NoAnswer
        if not _end(self._streams.copy(), timeout):
            raise NoAnswer

        def restart() -> None:
            if self._streams:  # An open that timed out has succeeded since.
                raise NoAnswer
            self._provider.restart()

        self._call(restart)

    def shut_down(self) -> None:
        """At exit: closes every stream, or leaves PortAudio running if that would hang."""
        if self.unusable:
            return
        self.unusable = "the interpreter is exiting"
        if _end(self._streams.copy(), _EXIT_SECONDS):
            with contextlib.suppress(NoAnswer):
                if not self._thread.call(self._streams.copy, _EXIT_SECONDS / 2):
                    return
        self._provider.leave()
        # A stream may yet wake and call back, so its memory has to outlast the interpreter.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def forked(self) -> None:
        """In the child, PortAudio's threads are gone and its connections are the parent's."""
        self.unusable = "devices cannot be used after a fork: start the process with 'spawn'"
        self._provider.leave()


def _end(streams: Iterable[Stream[Any]], timeout: float) -> bool:
    """Ends the streams, and returns whether they all closed in time."""
    deadline = time.monotonic() + timeout
    for stream in streams:
        stream.end()
    return all(stream.closed.wait(max(0.0, deadline - time.monotonic())) for stream in streams)


_host: Host | None = None
_making = threading.Lock()


def current_host() -> Host:
    global _host
    if _host is None:
        with _making:
            _host = _host or Host(SounddeviceProvider())
    return _host


def _after_fork() -> None:
    global _making
    _making = threading.Lock()
    if _host is not None:
        _host.forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
