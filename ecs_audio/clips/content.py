"""What a clip holds, and the tapes that voices play it from."""

from abc import ABC, abstractmethod

import numpy as np

from ecs_audio.clips.region import Region, choose_region
from ecs_audio.clips.samples import Samples
from ecs_audio.clips.timeline import convert, convert_loop, converted
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.runs import fold
from ecs_audio_backends.engine.tables import NEVER, Tape

_KEPT_TAPES = 32
_KEPT_CONVERTED_LOOPS = 4


def frame_on(tape: Tape, frame: float) -> float:
    """From a frame of the unrolled timeline to one of the clip."""
    frame = min(frame, tape.limit)
    return fold(int(frame), tape.lap_start, tape.lap_end) + frame % 1


class Content(ABC):
    resident = False
    shares_tapes = False
    """One tape serves any voice from any place. Otherwise each start and each seek needs its own."""

    def __init__(self, frequency: int, rate_out: int, frames: int, loop_points: tuple[int, int] | None) -> None:
        self.frequency, self.rate_out, self.frames, self.loop_points = frequency, rate_out, frames, loop_points
        self.exact = True
        self.nbytes = 0

    @abstractmethod
    def tape(self, options: PlayOptions, start: float) -> Tape:
        """A tape that has the frames from `start` on, or soon will."""

    @abstractmethod
    def samples(self) -> Samples:
        """All of it, at the mixer's rate."""

    def release(self, tape: Tape) -> None:  # noqa: B027
        """The voice that asked for this tape has left it."""

    def region(self, options: PlayOptions) -> Region:
        return choose_region(options, self.frequency, self.frames if self.exact else None, self.loop_points)

    def fold(self, options: PlayOptions, frame: float) -> float:
        """Where in the clip a voice with these options is, after this many unrolled frames."""
        return frame_on(self._lay_out(Tape(), self.region(options), self.frames), frame)

    def _lay_out(self, tape: Tape, region: Region, frames: int | None) -> Tape:
        """Sets where a tape ends or loops, as far as that is known."""
        rates = self.frequency, self.rate_out
        end = min((bound for bound in (region.end, frames) if bound is not None), default=None)
        tape.limit = tape.lap_end = NEVER
        if region.loop_start is None or frames == 0:
            if end is not None:
                tape.limit = max(min(end, 1), converted(end, *rates))
        else:
            tape.lap_start = converted(region.loop_start, *rates)
            if end is not None:
                tape.lap_end = tape.lap_start + max(1, converted(end - region.loop_start, *rates))
        return tape

    def _whole_tape(self, samples: Samples, region: Region) -> Tape:
        if not len(samples):
            samples = np.zeros((1, 1), np.float32)
        tape = new(Tape, samples=samples.reshape(-1), channels=samples.shape[1], wrap_end=len(samples), written=NEVER)
        return self._lay_out(tape, region, self.frames)


class Resident(Content):
    """Decoded samples that every voice shares.

    At another rate than the mixer's it keeps the original as well: a loop is converted across its own seam.
    """

    resident = True
    shares_tapes = True

    def __init__(
        self, samples: Samples, frequency: int, rate_out: int, loop_points: tuple[int, int] | None = None
    ) -> None:
        super().__init__(frequency, rate_out, len(samples), loop_points)
        self._original, self._samples = samples, convert(samples, frequency, rate_out)
        # By region. The two that most voices play go by `loop` alone, which is quicker.
        self._tapes: dict[Region | bool, Tape] = {}
        self._loops: dict[Region | bool, Tape] = {}
        self._count_bytes()

    def samples(self) -> Samples:
        view = self._samples.view()
        view.flags.writeable = False
        return view

    def tape(self, options: PlayOptions, start: float) -> Tape:
        key = options.loop if options.end is None and options.loop_start is None else self.region(options)
        tape = self._tapes.get(key) or self._loops.get(key)
        if tape is None:
            region = self.region(options)
            converts = region.loop_start is not None and self._samples is not self._original
            kept, most = (self._loops, _KEPT_CONVERTED_LOOPS) if converts else (self._tapes, _KEPT_TAPES)
            if len(kept) >= most:
                del kept[next(iter(kept))]
            tape = kept[key] = self._make_tape(region)
            self._count_bytes()
        return tape

    def _make_tape(self, region: Region) -> Tape:
        if region.loop_start is None or not self.frames:
            return self._whole_tape(self._samples, region)
        samples, wrap_start, _ = convert_loop(
            self._original, self.frequency, self.rate_out, region.loop_start, region.end
        )
        tape = self._whole_tape(samples, region)
        tape.wrap_start = wrap_start
        return tape

    def _count_bytes(self) -> None:
        self.nbytes = self._samples.nbytes + sum(tape.samples.nbytes for tape in self._loops.values())
        if self._samples is not self._original:
            self.nbytes += self._original.nbytes
