"""The beats that have been mixed, kept until each world has heard them."""

from collections import deque
from typing import NamedTuple

from ecs_audio.mixer.music.track import Track

KEPT_SECONDS = 1.0


class Beat(NamedTuple):
    """`serial` counts every beat of a mixer, and `time` is on its clock."""

    serial: int
    time: float
    beat: int
    bar: int


class Beats:
    """Each world keeps the serial of the last beat that it was given."""

    def __init__(self, frequency: int) -> None:
        self._kept_frames = KEPT_SECONDS * frequency
        self._log: deque[Beat] = deque()
        self._count = 0

    def note(self, track: Track, until: float, heard: float) -> None:
        """Adds those that a track has passed, short of the frame `until`."""
        arrangement = track.arrangement
        playhead = track.playhead
        log = self._log
        if arrangement is None or (grid := arrangement.grid) is None or not playhead.has_moved:
            return
        end = min(playhead.frame, min(until, arrangement.end) - grid.slack)
        oldest = heard - self._kept_frames
        while (frame := grid.beats.frame_of(track.next_beat)) < end:
            time = playhead.time_of(frame)
            if time >= oldest:
                self._count += 1
                log.append(Beat(self._count, time, track.next_beat, grid.bar_of(track.next_beat)))
                while log[0].time < oldest:
                    log.popleft()
            track.next_beat += 1

    def heard_since(self, serial: int, heard: float) -> list[Beat]:
        due: list[Beat] = []
        if serial < self._count:
            for beat in self._log:
                if beat.time >= heard:
                    break
                if beat.serial > serial and heard - beat.time <= self._kept_frames:
                    due.append(beat)
        return due

    def clear(self) -> None:
        self._log.clear()
