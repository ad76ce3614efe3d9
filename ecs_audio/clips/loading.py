"""From a file to content: resident or streamed, whole or only begun, now or in the background."""

import collections
import contextlib
import importlib
import threading
import time
from collections.abc import Callable
from typing import Literal, TypeAlias

from ecs_audio.clips.clip_file import open_file
from ecs_audio.clips.content.base import START_SECONDS, Content, Context
from ecs_audio.clips.content.decoding import Decoding
from ecs_audio.clips.content.pump import contained
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.streams import HEAD_SECONDS, Streamed
from ecs_audio.clips.files import MAX_FRAMES
from ecs_audio.clips.formats.source import Origin
from ecs_audio.clips.resample.timeline import PIECE_FRAMES, converted
from ecs_audio.errors import LoadError

Pace: TypeAlias = Literal["start", "whole", "background"]
"""Only what a voice needs to start; all, as quickly as can be; or all, in pieces that never hold the GIL for long."""

LOADER_THREADS = 2
_COUNTED_SECONDS = 10.0  # A file whose header has no length is counted up to here, and estimated beyond.
_MAX_OPEN_FILES = 32  # In a greater burst of first plays, each worker opens its file again.


def read_content(context: Context, origin: Origin, name: str, stream: bool | None, pace: Pace) -> Content:
    """Raises LoadError."""
    file, reader = open_file(origin, name)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(reader.close)
        rate = file.frequency
        rate_out = context.controller.format.frequency
        most = converted(MAX_FRAMES, rate_out, min(rate, rate_out))
        resident_frames = most if stream is False else 0 if stream else int(min(most, context.stream_seconds * rate))
        if not file.exact and not context.mixes:
            reader.measure()
        elif not file.exact and pace != "start" and stream is not False:
            reader.read_start(PIECE_FRAMES, max(resident_frames, _COUNTED_SECONDS * rate))
        file.frames = reader.frames
        file.exact = reader.exact

        is_short = file.exact and file.frames < resident_frames
        if not is_short and (stream is not False or (pace == "start" and not file.exact)):
            cleanup.pop_all()
            return Streamed(context, file, reader, START_SECONDS if pace == "start" else HEAD_SECONDS, stream is None)
        if pace == "whole" or not is_short or file.frames <= 2 * START_SECONDS * rate:
            return Resident.whole(context, name, reader.read_all(most), rate, file)
        decoding = Decoding(file, context.controller, reader=reader)
        content = Resident.started(context, decoding)
        cleanup.pop_all()
    if pace == "background" or not content.filled:
        content.fill_now()
        if not content.frames:
            raise LoadError(f"cannot load {name}: it holds no audio (0 frames)")
    else:
        if context.pump.jobs > _MAX_OPEN_FILES:
            decoding.close()
        content.fill_later()
    return content


def import_decoders() -> None:
    """They are left out of a mixer's start, and should not fall on the frame of its first file either."""
    for module in ("ecs_audio.clips.formats.libsndfile", "soxr"):
        importlib.import_module(module)


class Loader:
    """Runs loads in order, on threads that exist only while there is work."""

    def __init__(self) -> None:
        self._queue: collections.deque[Callable[[], object]] = collections.deque()
        self._threads: set[threading.Thread] = set()
        self._lock = threading.RLock()

    def submit(self, load: Callable[[], object]) -> None:
        with self._lock:
            self._queue.append(load)
            if len(self._threads) < LOADER_THREADS:
                thread = threading.Thread(target=self._serve, name="ecs-audio loader", daemon=True)
                thread.start()
                self._threads.add(thread)

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._threads.remove(threading.current_thread())
                    return
                load = self._queue.popleft()
            contained(load)

    def close(self, timeout: float) -> None:
        with self._lock:
            self._queue.clear()
            threads = self._threads - {threading.current_thread()}
        deadline = time.monotonic() + timeout
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
