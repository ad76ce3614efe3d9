"""Where a track's beats and bars lie on its timeline, in frames of the mix."""

import bisect
import math
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from ecs_audio.clips.content.laps import LoopLayout
from ecs_audio.clips.music_settings import MusicSettings

Boundary: TypeAlias = Literal["beat", "bar", "end"] | Annotated[float, Meta(ge=1 / 64, le=100_000)]
"""A number stands for the multiples of that many beats."""

_SLACK_SECONDS = 0.01


class Ticks:
    """Beats or bars, numbered from 0 through every lap.

    With a `layout`, each lap has them where the file does. Without one, they are evenly spaced for ever.
    """

    def __init__(
        self, first: float, period: float, slack: float, layout: LoopLayout | None, last_lap: int | None
    ) -> None:
        self.period = period
        self._first = first
        self._layout = layout
        self._last_lap = last_lap
        if layout:
            self._before_loop = max(0, math.ceil((layout.start - slack - first) / period))
            self._in_first_lap = max(0, math.ceil((layout.end_of(0) - slack - first) / period))

    def frame_of(self, number: int) -> float:
        layout = self._layout
        if layout is None or number < self._in_first_lap or self._last_lap == 0:
            return self._first + number * self.period
        in_each_lap = self._in_first_lap - self._before_loop
        if not in_each_lap:  # The loop is shorter than a tick, so each lap counts as one.
            return layout.end_of(number - self._in_first_lap)
        lap = (number - self._before_loop) // in_each_lap
        if self._last_lap is not None:
            lap = min(lap, self._last_lap)
        return self._first + (number - lap * in_each_lap) * self.period + lap * layout.lap

    def count_before(self, frame: float) -> int:
        """The number of the first tick that is not before the frame."""
        most = 1
        while self.frame_of(most) < frame:
            most *= 4
        return bisect.bisect_left(range(most), frame, key=self.frame_of)

    def last_by(self, frame: float) -> int:
        """The number of the last tick that is not after the frame, or 0."""
        return max(0, self.count_before(math.nextafter(frame, math.inf)) - 1)


class BeatGrid:
    """The beats and bars of a track that has a `bpm`."""

    def __init__(self, settings: MusicSettings, layout: LoopLayout, last_lap: int | None, frequency: int) -> None:
        assert settings.bpm
        beat = 60 * frequency / settings.bpm
        self._layout = layout
        self._first = settings.first_beat * frequency
        self.beats_per_bar = settings.beats_per_bar
        self.slack = min(_SLACK_SECONDS * frequency, beat / 4)
        """A beat that is this near to the end of a lap or a track counts as the first of what follows."""
        realigned = None if settings.bars else layout
        self.beats = Ticks(self._first, beat, self.slack, realigned, last_lap)
        self.bars = Ticks(self._first, beat * settings.beats_per_bar, self.slack, realigned, last_lap)

    def frame_of(self, beat: float) -> float:
        whole = max(0, math.floor(beat))
        return min(self.beats.frame_of(whole) + (beat - whole) * self.beats.period, self.beats.frame_of(whole + 1))

    def beat_at(self, frame: float) -> float:
        """The beat at a frame, with its fraction. It is 0 until the first beat."""
        whole = self.beats.last_by(frame)
        beat = whole + max(0.0, frame - self.beats.frame_of(whole)) / self.beats.period
        return min(beat, math.nextafter(whole + 1, 0))

    def beat_in_file(self, frame: float) -> float:
        """The beat that this frame is in the file, whatever the lap. It is negative in the pickup."""
        layout = self._layout
        return (frame - layout.lap_at(frame + 1) * layout.lap - self._first) / self.beats.period

    def bar_of(self, beat: int) -> int:
        return self.bars.last_by(self.beats.frame_of(beat) + 1)

    def bar_start(self, frame: float) -> float:
        """The start of the bar that a frame is in."""
        return self.bars.frame_of(self.bars.last_by(frame + self.slack))

    def next(self, on: Boundary, frame: float) -> float:
        """The first beat, bar or multiple of some beats that is not before the frame."""
        if isinstance(on, str):
            ticks = self.bars if on == "bar" else self.beats
            return ticks.frame_of(ticks.count_before(frame))
        count = math.floor(self.beat_at(frame) / on)
        while self.frame_of(count * on) < frame:
            count += 1
        return self.frame_of(count * on)
