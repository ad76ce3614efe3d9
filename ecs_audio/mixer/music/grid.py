"""Where a track's beats and bars lie on its unrolled timeline, in frames of the mix."""

import bisect
import math
from typing import Literal, TypeAlias

from ecs_audio.clips.content.laps import LoopLayout
from ecs_audio.clips.music_settings import MusicSettings

Boundary: TypeAlias = Literal["beat", "bar", "end"] | float

_SLACK_SECONDS = 0.01


class Ticks:
    """Beats or bars, numbered from 0 through every lap. With a `form`, each lap has them where the file does."""

    def __init__(
        self, first: float, period: float, slack: float, form: LoopLayout | None, last_lap: int | None
    ) -> None:
        self._first = first
        self.period = period
        self._form = form
        self._last_lap = last_lap
        if form:
            self._in_intro, self._in_file = (
                max(0, math.ceil((frame - slack - first) / period)) for frame in (form.start, form.end_of(0))
            )

    def frame_of(self, number: int) -> float:
        form = self._form
        if form is None or number < self._in_file or self._last_lap == 0:
            return self._first + number * self.period
        in_lap = self._in_file - self._in_intro
        if not in_lap:  # The loop is shorter than a tick, so each lap counts as one.
            return form.end_of(number - self._in_file)
        lap = (number - self._in_intro) // in_lap
        lap = lap if self._last_lap is None else min(lap, self._last_lap)
        return self._first + (number - lap * in_lap) * self.period + lap * form.lap

    def count_before(self, frame: float) -> int:
        """The number of the first tick that is not before the frame."""
        most = 1
        while self.frame_of(most) < frame:
            most *= 4
        return bisect.bisect_left(range(most), frame, key=self.frame_of)


class BeatGrid:
    """The beats and bars of a piece that has a `bpm`."""

    def __init__(self, piece: MusicSettings, form: LoopLayout, last_lap: int | None, frequency: int) -> None:
        assert piece.bpm
        self._form = form
        self._first = piece.first_beat * frequency
        beat = 60 * frequency / piece.bpm
        self.slack = min(_SLACK_SECONDS * frequency, beat / 4)
        """A beat this near to an end is the first of what follows."""
        realigned = None if piece.bars else form
        self.beats = Ticks(self._first, beat, self.slack, realigned, last_lap)
        self.bars = Ticks(self._first, beat * piece.beats_per_bar, self.slack, realigned, last_lap)

    def frame_of(self, beat: float) -> float:
        whole = max(0, math.floor(beat))
        return min(self.beats.frame_of(whole) + (beat - whole) * self.beats.period, self.beats.frame_of(whole + 1))

    def beat_at(self, frame: float, near: int) -> float:
        """It is 0 until the first beat. `near` is a beat that is not far off."""
        beats = self.beats
        while near > 0 and beats.frame_of(near) > frame:
            near -= 1
        while beats.frame_of(near + 1) <= frame:
            near += 1
        beat = near + max(0.0, frame - beats.frame_of(near)) / beats.period
        return min(beat, math.nextafter(near + 1, 0))

    def beat_of_piece(self, frame: float) -> float:
        """The beat that this frame is in the file, whatever the lap. It is negative in the pickup."""
        form = self._form
        return (frame - form.lap_at(frame + 1) * form.lap - self._first) / self.beats.period

    def bar_of(self, beat: int) -> int:
        return max(0, self.bars.count_before(self.beats.frame_of(beat) + 1) - 1)

    def next(self, on: Boundary, frame: float) -> float:
        """The first beat, bar or multiple of some beats that is not before the frame."""
        if isinstance(on, str):
            ticks = self.bars if on == "bar" else self.beats
            return ticks.frame_of(ticks.count_before(frame))
        count = math.floor(self.beat_at(frame, self.beats.count_before(frame)) / on)
        while self.frame_of(count * on) < frame:
            count += 1
        return self.frame_of(count * on)
