"""The beats that have been mixed, kept until each world has heard them."""

from collections import deque
from typing import NamedTuple

from ecs_audio.mixer.music.grid import BeatGrid
from ecs_audio.mixer.music.playhead import Playhead

KEPT_SECONDS = 1.0


class Beat(NamedTuple):
    """`serial` counts every beat of a mixer, and `time` is on its clock."""

    serial: int
    time: float
    beat: int
    bar: int


class BeatCount:
    """How far the beats of one track have been counted."""

    def __init__(self) -> None:
        self.next = 0
        """The first beat of the track's grid that has not been logged."""
        self.extra_bars = 0
        """What is added to the grid's numbers, so that the count goes on through an edit of the tempo."""

    def number(self, grid: BeatGrid, beat: float) -> float:
        """What the game is told that a beat of the grid is."""
        return beat + self.extra_bars * grid.beats_per_bar

    def go_on_from(self, number: int, grid: BeatGrid, frame: float) -> None:
        """Makes `number` the next on a new grid. To keep its place in the bar, it may have to wait for some beats."""
        self.extra_bars = (number - grid.beats.count_before(frame)) // grid.beats_per_bar
        self.next = number - self.extra_bars * grid.beats_per_bar


class BeatLog:
    """Each world keeps the serial of the last beat that it was given."""

    def __init__(self, frequency: int) -> None:
        self._kept_frames = KEPT_SECONDS * frequency
        self._beats: deque[Beat] = deque()
        self._serial = 0

    def note(self, count: BeatCount, grid: BeatGrid, playhead: Playhead, until: float, heard: float) -> None:
        """Adds the beats that a track has passed, short of its frame `until`. `heard` is the clock at the ears."""
        end = min(playhead.frame, until - grid.slack)
        oldest = min(end, playhead.frame_at(heard - self._kept_frames))
        if grid.beats.frame_of(count.next) < oldest:
            count.next = grid.beats.count_before(oldest)
        while (frame := grid.beats.frame_of(count.next)) < end:
            beat = count.next
            count.next += 1
            self.add(playhead.time_of(frame), int(count.number(grid, beat)), grid.bar_of(beat) + count.extra_bars)

    def add(self, time: float, beat: int, bar: int) -> None:
        self._serial += 1
        self._beats.append(Beat(self._serial, time, beat, bar))
        while self._beats[0].time < time - 2 * self._kept_frames:  # Twice, as the ears are behind the mix.
            self._beats.popleft()

    def since(self, serial: int, heard: float) -> list[Beat]:
        """The beats after a serial that are not too old, whether they have been heard yet or not."""
        if serial >= self._serial:
            return []
        return [beat for beat in self._beats if beat.serial > serial and heard - beat.time <= self._kept_frames]

    def clear(self) -> None:
        self._beats.clear()
