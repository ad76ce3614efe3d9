"""Writing the mix to a file while it plays."""

import logging
import os
from pathlib import Path

import numpy as np
from typing_extensions import Self

from ecs_audio.clips.content.pump import Pump
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.dialect import floats, new
from ecs_audio_backends.engine.rows.sources import SampleSource

log = logging.getLogger("ecs_audio")

RING_FRAMES = 1 << 20
_WRITE_FRAMES = 1 << 14  # Vorbis puts each write on the stack.
_FORMATS = {".wav": ("WAV", "FLOAT"), ".flac": ("FLAC", "PCM_24"), ".ogg": ("OGG", "VORBIS")}
_MAX_WAV_BYTES = (1 << 32) - (1 << 20)


class Tap:
    """Drains the engine's ring into a file."""

    def __init__(self, controller: Controller, path: Path) -> None:
        import soundfile  # Most games never record, and it is slow to import.

        if path.suffix.lower() not in _FORMATS:
            raise ValueError(f"cannot record to {path}: the name must end in {', '.join(_FORMATS)}")
        format = controller.format
        container, codec = _FORMATS[path.suffix.lower()]
        path.touch()  # For an OSError that says why, which libsndfile would not give.
        self._file = soundfile.SoundFile(path, "w", format.frequency, format.channels, codec, format=container)
        self._most_frames = _MAX_WAV_BYTES // (4 * format.channels) if container == "WAV" else 1 << 62
        self.source = new(SampleSource, samples=floats(RING_FRAMES * format.width), wrap_end=RING_FRAMES)
        self._ring = self.source.samples.reshape(RING_FRAMES, -1)
        self._written = controller.reader(self.source, "written")
        self.frames = 0
        self.error: str | None = None

    def urgency(self) -> float:
        waiting = self._written() - self.frames
        return waiting if waiting >= _WRITE_FRAMES and self.error is None else 0

    def work(self) -> None:
        end = self._written()
        try:
            if end - self.frames > RING_FRAMES:
                raise OSError("the disk fell too far behind")
            if end > self._most_frames:
                raise OSError("a WAV file holds at most 4 GiB")
            while self.frames < end:
                at = self.frames % RING_FRAMES
                block = self._ring[at : at + min(_WRITE_FRAMES, end - self.frames)]
                self._file.write(block if self._file.channels > 1 else block.mean(axis=1, dtype=np.float32))
                self.frames += len(block)
        except (OSError, RuntimeError) as error:
            self.error = str(error)
            log.warning("The recording ends early: %s", error)

    def close(self) -> None:
        if self.error is None:
            self.work()
        self._file.close()


class Recording:
    """From `mixer.monitor.record(path)`. It ends on `stop()`, at the end of a `with` block, or with the mixer."""

    def __init__(self, controller: Controller, pump: Pump, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._controller = controller
        self._pump = pump
        self._tap = Tap(controller, self.path)
        self.active = True
        controller.record(self._tap.source)
        pump.add(self._tap)

    @property
    def error(self) -> str | None:
        """Why it ended early, such as a full disk."""
        return self._tap.error

    def stop(self) -> None:
        """Completes the file. Safe twice."""
        if self.active:
            self.active = False
            self._controller.record(None)
            self._controller.retire(self._tap.source)
            self._pump.remove(self._tap, wait=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


class Recorder:
    """Has a mixer's recording, of which there is at most one at a time."""

    def __init__(self, controller: Controller, pump: Pump) -> None:
        self._controller = controller
        self._pump = pump
        self._recording: Recording | None = None

    def start(self, path: str | os.PathLike[str]) -> Recording:
        self.stop()
        self._recording = Recording(self._controller, self._pump, path)
        return self._recording

    def stop(self) -> None:
        if self._recording:
            self._recording.stop()

    def abandon(self) -> None:
        """In a forked child, where the file is the parent's."""
        if self._recording:
            self._recording.active = False
