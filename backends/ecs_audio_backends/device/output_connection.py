"""Hands the engine from one stream to the next, and to the game's thread in between."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from ..callback import StreamCallback
from ..routing import playback_matrix
from .connection import Connection
from .provider import Endpoint, Settings
from .stream import Fault, Stream, start_thread

_FADE_SECONDS = 0.1
_LONGEST_FADE_SECONDS = 0.4
FENCE_SECONDS = 0.5  # The callback never waits on anything, so only a starved one takes any time at all.
_STUCK_POLL_SECONDS = 0.05


class OutputConnection(Connection[StreamCallback]):
    """A mixer's connection to a playback device. It lets only one thread at a time run the engine.

    That is a stream's thread while there is a stream, and otherwise any other, through `own_callback`, which
    is only ever called under a lock.
    """

    def __init__(self, own_callback: StreamCallback, wanted: Settings, reconnect: bool) -> None:
        super().__init__("output", wanted, reconnect)
        self._own_callback = own_callback
        self._controller = own_callback.controller
        self._engine_lock = threading.RLock()  # Held to run `own_callback`, and to change who may run the engine.
        self._attached: StreamCallback | None = None
        self._stuck: StreamCallback | None = None  # A former stream's callback that is still inside the engine.
        self._joining = False
        self._frames_due = 0  # How many frames have gone by with no stream. Only the game's thread adds to it.
        self._frames_skipped = 0  # How many of those the engine has been moved through.
        self._past_glitches = 0
        own_callback.open()

    def pass_time(self, frames: int) -> None:
        """With no stream, takes in what was sent and lets frames pass. If the engine is in use, they pass later."""
        if self._attached is None or self._stuck:
            self._frames_due += frames
            with self._engine_is_idle() as idle:
                if idle:
                    self._catch_up()

    def when_engine_stops(self, then: Callable[[], object]) -> None:
        """After `close`: calls `then` now, or on another thread once a stuck callback has left the engine."""
        if stuck := self._stuck:
            start_thread("stuck callback", _wait_for_exit, stuck, then)
        else:
            then()

    def glitches(self) -> int:
        past = self._past_glitches
        stream = self.stream
        return past + (stream.client.context.underflows if stream else 0)

    @contextlib.contextmanager
    def _engine_is_idle(self) -> Iterator[bool]:
        """Whether the caller may run the engine meanwhile. It never waits."""
        if self._engine_lock.acquire(blocking=False):
            try:
                yield not (self._attached or self._stuck or self._closed)
            finally:
                self._engine_lock.release()
        else:
            yield False

    def _catch_up(self) -> None:
        due = self._frames_due
        self._own_callback.skip(due - self._frames_skipped)
        self._frames_skipped = due

    def _make_client(self, endpoint: Endpoint, settings: Settings) -> StreamCallback:
        matrix = playback_matrix(self._wanted.channels, settings.channels, endpoint.alsa_order)
        callback = StreamCallback(self._controller, settings.frequency, matrix)
        callback.context.infers_underflows = not endpoint.flags_underflows
        return callback

    def _attach(self, client: StreamCallback) -> None:
        with self._engine_lock:
            self._joining = self.status.device is not None
            self._hand_over(client)

    def _detach(self, stream: Stream[StreamCallback], fault: Fault | None) -> None:
        callback = stream.client
        with self._engine_lock:
            if not self._stuck:  # Behind a stuck callback, this one was never opened.
                if fault is None:
                    block = stream.settings.block / stream.settings.frequency
                    callback.fade_out(min(_FADE_SECONDS + stream.latency + 2 * block, _LONGEST_FADE_SECONDS))
                # What was played into a stalled stream must not all come out afterwards.
                missed = round(fault.missed_seconds * self._wanted.frequency) if fault else 0
                self._frames_skipped = self._frames_due - missed
                if not callback.fence(FENCE_SECONDS):
                    self._stuck = callback
                    start_thread("stuck callback", _wait_for_exit, callback, self._take_engine_back)
            underflows = callback.context.underflows
            callback.context.underflows = 0
            self._past_glitches += underflows
            self._hand_over(None)

    def _take_engine_back(self) -> None:
        with self._engine_lock:
            self._stuck = None
            self._hand_over(self._attached)

    def _hand_over(self, callback: StreamCallback | None) -> None:
        """Gives the engine to a stream's callback, or with None to our own. Behind a stuck one, that has to wait."""
        if not (self._stuck or self._closed):
            if self._frames_due > self._frames_skipped:
                self._catch_up()
            if callback:
                held_back = 2 * self._controller.engine.limiter.span
                if self._joining and held_back:  # The limiter holds frames from before the gap, which would click.
                    self._own_callback.fill(np.empty((held_back, self._wanted.channels), np.float32))
                if not self._closed:  # A finalizer may have closed the connection meanwhile, even on this thread.
                    callback.open(fade_in=self._joining)
        self._attached = callback


def _wait_for_exit(callback: StreamCallback, then: Callable[[], object]) -> None:
    while not callback.fence(0):
        time.sleep(_STUCK_POLL_SECONDS)
    then()
