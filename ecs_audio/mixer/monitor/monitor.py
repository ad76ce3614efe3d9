"""Meters, counts and costs."""

import dataclasses
import math
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ecs_audio.clips.library import Library
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.monitor.recording import Recorder, Recording
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.suggestions import FixedAttributes
from ecs_audio.timing import Timing
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.rows.common import METER_FRAMES, Meter

_WINDOWS_BEING_WRITTEN = 24  # The oldest peaks in the ring, which the audio thread may overwrite during a read.


@dataclass(frozen=True)
class Levels:
    """`peak` and `rms` over the last whole window of 1,024 frames, and how many `windows` have passed."""

    peak: float
    rms: float
    windows: int


@dataclass(frozen=True)
class VoiceAccounting:
    """The pool now, and what has become of the requests so far.

    `owned` voices belong to worlds. `starvations` counts the times that a stream or a feed ran dry. `virtual`
    loops have no slot, and are in none of the other counts of the pool.
    """

    capacity: int
    in_use: int
    free: int
    spatial: int
    paused: int
    owned: int
    started: int
    stolen: int
    refused: int
    starvations: int
    virtual: int


@dataclass(frozen=True)
class Profile:
    """Where time went since the last reset, over this many `frames` (updates). `cache_bytes` is held now."""

    frames: int
    update: Timing
    audio_pass: Timing
    load: Timing
    stream: Timing
    cache_bytes: int


def read_meter(controller: Controller, meter: Meter) -> Levels:
    windows = controller.clock() // METER_FRAMES
    if controller.reader(meter, "closed")() < windows:  # Nothing passed through it in that window.
        return Levels(0.0, 0.0, windows)
    return Levels(meter.last_peak, math.sqrt(meter.last_energy / (METER_FRAMES * controller.format.width)), windows)


class Monitor(FixedAttributes):
    """`mixer.monitor`: what comes out, and what it costs."""

    def __init__(
        self,
        guard: Guard,
        backend: Backend,
        library: Library,
        voices: Voices,
        admission: Admission,
        recorder: Recorder,
        update_timing: Timing,
        pass_timing: Timing,
        flush: Callable[[], None],
    ) -> None:
        self._guard = guard
        self._backend = backend
        self._controller = backend.controller
        self._library = library
        self._voices = voices
        self._admission = admission
        self._recorder = recorder
        self._timings = [update_timing, pass_timing, library.timing, library.pump.timing]
        self._flush = flush

    def levels(self) -> Levels:
        """The whole mix, after the limiter."""
        return read_meter(self._controller, self._controller.engine.master.meter)

    def peak_since(self, mark: int | Levels) -> float | None:
        """The highest peak since `levels().windows` was `mark`.

        None if no window has closed since, or if the mark is over 1,000 windows old (21 s at 48 kHz).
        """
        peaks = self._controller.engine.peaks
        windows = self.levels().windows
        first = mark.windows if isinstance(mark, Levels) else mark
        if not max(0, windows - len(peaks) + _WINDOWS_BEING_WRITTEN) <= first < windows:
            return None
        return float(peaks.take(np.arange(first, windows), mode="wrap").max())

    def voice_accounting(self) -> VoiceAccounting:
        """How full the pool is, and with what."""
        return self._guard.run_now(self._count_voices)

    def _count_voices(self) -> VoiceAccounting:
        voices = self._voices
        capacity = self._controller.format.voices
        live = voices.in_slots()
        return VoiceAccounting(
            capacity=capacity,
            in_use=len(live),
            free=capacity - len(live),
            spatial=sum(map(voices.is_positioned, live)),
            paused=sum(map(voices.is_paused, live)),
            owned=sum(voice.scope.space is not None for voice in live),
            started=voices.started,
            stolen=voices.stolen,
            refused=self._admission.refused,
            starvations=self._controller.engine.starvations,
            virtual=len(voices.live) - len(live),
        )

    def profile(self) -> Profile:
        """Totals, not figures for one frame: divide by `frames`."""
        update, audio_pass, load, stream = (dataclasses.replace(timing) for timing in self._timings)
        return Profile(update.calls, update, audio_pass, load, stream, self._library.nbytes)

    def reset_profile(self) -> None:
        """Starts the totals again."""
        for timing in self._timings:
            timing.reset()

    def record(self, path: str | os.PathLike[str]) -> Recording:
        """Writes the mix from now on to a `.wav`, `.flac` or `.ogg` file. It ends any earlier recording."""
        self._guard.check()
        if self._backend.state == "closed":
            raise RuntimeError("the mixer is destroyed")
        recording = self._guard.run_now(self._recorder.start, path)
        self._guard.run(self._flush)
        return recording
