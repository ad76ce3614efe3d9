"""One running stream, and the thread that watches it and in the end closes it."""

import _thread
import contextlib
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from .provider import Client, Endpoint, RawStream, Settings

AnyClient = TypeVar("AnyClient", bound=Client)

WATCH_SECONDS = 0.05
STALL_SECONDS = 0.5
WAKING_SECONDS = 2.0  # A wireless device may take this long to get going.
_DRAIN_MARGIN_SECONDS = 0.04
_LAST_CALLBACK_MARGIN_SECONDS = 0.1
_WIND_DOWN_SECONDS = 0.02  # A stream counts as inactive a moment before the system has stopped its thread.


class Fault(NamedTuple):
    """Why a stream was lost, and for how long it had been playing nothing."""

    reason: str
    missed_seconds: float


def start_thread(name: str, work: Callable[..., object], *arguments: object) -> None:
    """Does not wait for the thread, as `Thread.start` would: a finalizer that runs there may want the caller's lock."""

    def start() -> None:
        with contextlib.suppress(RuntimeError):  # The interpreter is exiting.
            thread.start()

    thread = threading.Thread(target=work, args=arguments, name=f"ecs-audio {name}", daemon=True)
    with contextlib.suppress(RuntimeError):
        _thread.start_new_thread(start, ())


class Stream(Generic[AnyClient]):
    """A running stream, which holds its client until PortAudio has let go. `close_raw` is called after it stops."""

    def __init__(
        self,
        raw: RawStream,
        endpoint: Endpoint,
        settings: Settings,
        client: AnyClient,
        close_raw: Callable[["Stream[Any]"], None],
    ) -> None:
        self.raw = raw
        self.endpoint = endpoint
        self.settings = settings
        self.client = client
        self.latency = raw.latency
        self.clock_offset = _clock_offset(raw)
        """The stream's clock less `time.perf_counter`."""
        self.system_default: str | None = None
        """The id of the system's default device when this one was chosen, where the system has such ids."""
        self.ending = False
        self.closed = threading.Event()
        self._close_raw = close_raw
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()  # Unlike an Event, safe in a finalizer.

    @property
    def buffered_seconds(self) -> float:
        """The longest that a sample waits to be played, and so the longest gap between two callbacks."""
        return self.latency + self.settings.block / self.settings.frequency

    def watch(self, on_end: Callable[["Stream[AnyClient]", Fault | None], object]) -> None:
        """`on_end` is called on another thread, before the stream is closed, with no fault if `end` was the cause."""
        start_thread("stream", self._run, on_end)

    def end(self) -> None:
        self.ending = True
        self._wake.put(None)

    def discard(self) -> None:
        """Closes a stream that was never watched."""
        self.end()
        self.watch(lambda stream, fault: None)

    def _run(self, on_end: Callable[["Stream[AnyClient]", Fault | None], object]) -> None:
        fault = self._wait_for_end()
        self.ending = True
        try:
            on_end(self, fault)
        finally:
            if fault is None and self.endpoint.kind == "output":
                time.sleep(self.latency + _DRAIN_MARGIN_SECONDS)  # Closing drops what is still buffered.
            self._end_from_callback()
            self.raw.abort()  # It blocks while the server is frozen, which is why each stream has a thread.
            self._close_raw(self)

    def _end_from_callback(self) -> None:
        """On macOS, stopping a running stream from another thread can deadlock PortAudio for good.

        See https://github.com/PortAudio/portaudio/issues/1174.
        """
        self.client.ends_stream = True
        deadline = time.monotonic() + self.buffered_seconds + _LAST_CALLBACK_MARGIN_SECONDS
        while self._is_active() and time.monotonic() < deadline:
            time.sleep(_WIND_DOWN_SECONDS / 4)
        time.sleep(_WIND_DOWN_SECONDS)

    def _wait_for_end(self) -> Fault | None:
        patience = STALL_SECONDS + 2 * self.buffered_seconds
        began = time.monotonic()
        moved_at = began
        callbacks = 0
        idle_looks = 0
        while not self.ending:
            now = time.monotonic()
            if not self._is_active():
                return Fault("the stream stopped", 0.0)
            # Count looks rather than seconds, or a suspended process would seem to be a stalled stream.
            idle_looks += 1
            if (latest := self.client.callbacks()) != callbacks:
                callbacks = latest
                moved_at = now
                idle_looks = 0
            elif idle_looks * WATCH_SECONDS > patience and now - began > WAKING_SECONDS:
                return Fault("the stream stalled", now - moved_at)
            with contextlib.suppress(queue.Empty):
                self._wake.get(timeout=WATCH_SECONDS)
        return None

    def _is_active(self) -> bool:
        try:
            return self.raw.active
        except Exception:
            return False


def _clock_offset(raw: RawStream) -> float:
    # Any delay between the two readings only adds to their difference.
    try:
        return min(-time.perf_counter() + raw.time for _ in range(4))
    except Exception:  # Some host APIs have no clock.
        return float("nan")
