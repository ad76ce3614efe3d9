"""A lasting connection to a device, through however many streams it takes."""

import abc
import dataclasses
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Generic

from ..contract import DeviceError, OutputStatus
from .host import NOUNS, Unusable, current_host
from .provider import Endpoint, Kind, Settings
from .stream import AnyClient, Fault, Stream, start_thread

log = logging.getLogger("ecs_audio")

FIRST_RETRY_SECONDS = 0.05
RETRY_SECONDS = 0.8
# Each look for a device starts a helper process, so after a long wait the looks come less often.
LONG_WAIT_SECONDS = 30.0
SLOW_RETRY_SECONDS = 5.0
FOLLOW_SECONDS = 0.5  # Between looks at the system's default.
_FLAPPING_SECONDS = 0.25  # If a stream is lost this soon after it opened, the next try waits longer.
_WAIT_FOR_CLOSE_SECONDS = 0.25  # The caller of `close` waits this long. The device thread goes on after that.


class Connection(abc.ABC, Generic[AnyClient]):
    """Keeps a stream open on a device, through losses, switches and changes of the system's default.

    `status` is replaced whole, from any thread. `lock` is held while one stream gives way to another.
    """

    def __init__(self, kind: Kind, wanted: Settings, reconnect: bool) -> None:
        self.kind = kind
        self.host = current_host()
        self.status = OutputStatus("silent", frequency=wanted.frequency)
        self.loss: str | None = None
        """The last loss, in words."""
        self.stream: Stream[AnyClient] | None = None
        self.lock = threading.RLock()
        self._wanted = wanted
        self._reconnect = reconnect
        self._name: str | None = None
        self._search: object = None  # A token: only the search that holds this one may use the stream that it opens.
        self._adopted_at = 0.0
        self._closed = False

    @abc.abstractmethod
    def _make_client(self, endpoint: Endpoint, settings: Settings) -> AnyClient:
        """A client that does nothing until it is attached."""

    @abc.abstractmethod
    def _attach(self, client: AnyClient) -> None: ...

    @abc.abstractmethod
    def _detach(self, stream: Stream[AnyClient], fault: Fault | None) -> None:
        """After this the client does nothing, even if its stream calls it."""

    def move_to(self, name: str | None) -> None:
        """Opens a device on this thread. On `DeviceError` the connection stays where it was."""
        stream = self._connect(name, look_first=False, interrupt=True)
        with self.lock:
            self._name = name
            self._adopt(stream)

    def switch(self, name: str | None, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """As `move_to`, but it asks afresh which the default is, and leaves a stream that is already there alone.

        Finding and opening take time, so `is_wanted` is asked once they are over.
        """
        target, default = (name, None) if name else self.host.find_default(self.kind)
        opened = None if self._is_on(target) else self._connect(target, look_first=False, interrupt=True)
        with self.lock:
            wanted = is_wanted()
            if opened and wanted and not self._is_on(target):
                self._adopt(opened)
            elif opened:
                opened.discard()
            if wanted:
                self._name = name
                if self.stream and default:
                    self.stream.system_default = default.id

    def _is_on(self, name: str) -> bool:
        stream = self.stream
        return stream is not None and not stream.ending and stream.endpoint.name == name

    def _follow_default(self, stream: Stream[AnyClient]) -> None:
        """Runs on a thread of its own for as long as the stream is in use."""

        def is_following() -> bool:
            return self._name is None and not self._closed

        while stream is self.stream:
            # No wait on `stream.closed`: a finalizer that ran inside it would close the stream, and wait on it again.
            time.sleep(FOLLOW_SECONDS)
            try:
                default = self.host.system_default(self.kind) if stream is self.stream and is_following() else None
                if default and default.id not in ("", stream.system_default):
                    self.switch(None, is_following)
            except DeviceError:
                time.sleep(SLOW_RETRY_SECONDS)

    def wait_for(self, name: str | None) -> None:
        """Goes on looking for a device that was not there at the start."""
        if self._reconnect:
            self._name = name
            self._start_search(RETRY_SECONDS / 2)

    def close(self) -> None:
        """It may be a finalizer that calls this, on any thread."""
        self._closed = True
        self._search = None
        with self.lock:
            stream = self._release_stream(None)
            self._note(state="closed")
        if stream:
            stream.closed.wait(_WAIT_FOR_CLOSE_SECONDS)

    def _note(self, **changes: Any) -> None:
        self.status = dataclasses.replace(self.status, **changes)

    def _connect(self, name: str | None, look_first: bool, interrupt: bool) -> Stream[AnyClient]:
        try:
            return self.host.connect(
                self.kind, name, self._wanted, self._make_client, look_first=look_first, interrupt=interrupt
            )
        except DeviceError as error:
            with self.lock:
                self._note(failed_opens=self.status.failed_opens + 1, last_error=str(error))
            raise

    def _adopt(self, stream: Stream[AnyClient]) -> None:
        self._release_stream(None)
        before = self.status
        name = stream.endpoint.name
        if self._closed or before.state == "failed":
            stream.discard()
            return
        self.stream = stream
        self._search = None
        self._adopted_at = time.monotonic()
        self._attach(stream.client)
        self._note(
            state="playing",
            device=name,
            frequency=stream.settings.frequency,
            latency=stream.latency,
            changes=before.changes + (before.device not in (None, name)),
            reopens=before.reopens + (before.device is not None or before.failed_opens > 0),
        )
        stream.watch(self._stream_ended)
        if self._reconnect and stream.system_default is not None:
            start_thread("default device", self._follow_default, stream)

    def _release_stream(self, fault: Fault | None) -> Stream[AnyClient] | None:
        stream = self.stream
        if stream:
            self._detach(stream, fault)
            self.stream = None
            stream.end()
        return stream

    def _stream_ended(self, stream: Stream[AnyClient], fault: Fault | None) -> None:
        """With no fault, the host wants every stream closed: to restart PortAudio, or for good."""
        with self.lock:
            if stream is not self.stream:
                return
            self._release_stream(fault)
            if fault:
                self._lose(fault.reason)
            if self.status.state != "failed":
                flapping = fault and time.monotonic() - self._adopted_at < _FLAPPING_SECONDS
                self._start_search(RETRY_SECONDS if flapping else FIRST_RETRY_SECONDS)
        if fault:
            self._report_loss()

    def _lose(self, reason: str) -> None:
        reason = f"lost the {NOUNS[self.kind]} device {self.status.device!r}: {reason}"
        self.loss = reason
        state = "reconnecting" if self._reconnect else "failed"
        self._note(state=state, faults=self.status.faults + 1, last_error=reason)

    def _report_loss(self) -> None:
        """Never under the lock: a finalizer that wants it may have interrupted a thread that is logging."""
        log.warning("Audio %s.%s", self.loss, " Reconnecting." if self._reconnect else "")

    def _start_search(self, delay: float) -> None:
        if not self._closed and not self.host.unusable:
            self._search = object()
            start_thread("reconnect", self._search_for_device, self._search, delay)

    def _search_for_device(self, search: object, delay: float) -> None:
        began = time.monotonic()
        look_first = self.status.state == "silent"
        while True:
            time.sleep(delay)
            if self._search is not search:
                return
            try:
                stream = self._connect(self._name, look_first, interrupt=False)
                break
            except Unusable:
                return
            except DeviceError as error:
                with self.lock:
                    # Its stream was closed for a restart of PortAudio, and the device will not open again.
                    lost = self._search is search and self.status.state == "playing"
                    if lost:
                        self._lose(str(error))
                if lost:
                    self._report_loss()
                if not self._reconnect:
                    return
            # PortAudio writes to stderr for each open that fails, so from now on none is tried blind.
            look_first = True
            is_long_wait = time.monotonic() - began > LONG_WAIT_SECONDS
            delay = SLOW_RETRY_SECONDS if is_long_wait else min(2 * delay, RETRY_SECONDS)
        with self.lock:
            if self._search is search:
                self._adopt(stream)
            else:
                stream.discard()
