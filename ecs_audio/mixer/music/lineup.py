"""The order of the music: what is dying away, what plays, what waits for a boundary and what is queued."""

import math
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from ecs_audio.mixer.music.beats import BeatLog
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.resuming import ResumePoint, ResumePoints
from ecs_audio.mixer.music.track import Track

MAX_READY = 32
"""The most tracks, from the playing one on, that have voices."""
_CANCEL_SECONDS = 0.05


class Lineup:
    """Holds the tracks, and reads where the engine has got to in them."""

    def __init__(self, parts: MixerParts) -> None:
        self._parts = parts
        self.tracks: list[Track] = []
        """The playing track, then any pending one, and then the queue."""
        self.outgoing: list[Track] = []
        """Every track that has had a voice comes here when it leaves `tracks`, and stays until that voice has gone."""
        self.previous: Track | None = None
        """The track that handed over to the playing one, for as long as the player may still hear its beats."""
        self.beats = BeatLog(parts.voices.frequency)
        self.resume_points = ResumePoints()

    @property
    def playing(self) -> Track | None:
        return next(iter(self.tracks), None)

    @property
    def pending(self) -> Track | None:
        return next((track for track in self.tracks[1:2] if not track.change.queued), None)

    @property
    def newest(self) -> Track | None:
        return self.pending or self.playing

    @property
    def ready(self) -> list[Track]:
        """The tracks that may have voices."""
        return self.tracks[:MAX_READY]

    # Leaving

    def replace(self, start: int, end: int, tracks: list[Track]) -> None:
        """Puts tracks in place of `self.tracks[start:end]`. Those that leave play on, whatever was to follow them."""
        leaving = [track for track in self.tracks[start:end] if track.was_started]
        self.outgoing += leaving
        self.tracks[start:end] = tracks
        for track in leaving:
            track.call_off_exit()

    def call_off(self, index: int, tracks: list[Track]) -> None:
        """Replaces a track that was to take over. Its pickup may be sounding."""
        track = self.tracks[index]
        self.replace(index, index + 1, tracks)
        if voice := track.voice:
            self._parts.voices.stop(voice, _CANCEL_SECONDS if track.has_begun else 0.0)

    def forget_ended(self) -> None:
        """Lets go of the outgoing tracks whose voices have gone, and notes where they left off."""
        for track in self.outgoing:
            if not track.voice:
                self.resume_points.note(track)
        self.outgoing = [track for track in self.outgoing if track.voice]

    def resume_point(self, name: str) -> ResumePoint | None:
        """Where a track left off, or where it is now if the last of it is still sounding."""
        for track in self.outgoing:
            if track.name == name:
                self.resume_points.note(track)
        return self.resume_points.by_name.get(name)

    # Reading the engine

    def read_playheads(self) -> None:
        """Also logs the beats that have been mixed, and notes which voices the engine has started."""
        for track in self.outgoing:
            track.playhead.read()
        heard = self._parts.backend.heard_frame()
        for track, follower in with_followers([self.previous, *self.ready] if self.previous else self.ready):
            if not track.was_started:
                break
            track.playhead.read()
            if track.playhead.has_moved:
                self._log_beats(track, follower, heard)
                if not track.has_begun:
                    track.note_start()
            if not track.has_begun:
                break

    def _log_beats(self, track: Track, follower: Track | None, heard: float) -> None:
        if track.arrangement and (grid := track.grid):
            switch_frame = math.inf if follower is None or follower.switch_frame is None else follower.switch_frame
            self.beats.note(track.beats, grid, track.playhead, min(switch_frame, track.arrangement.end), heard)

    def heard_beat(self) -> float | None:
        """The beat that the player hears. Just after a change, that is still one of the track before."""
        track = self.playing
        if track is None:
            return None
        heard = self._parts.backend.heard_frame()
        until = math.inf
        previous = self.previous
        switch_frame = track.switch_frame
        if previous and switch_frame is not None and heard < previous.playhead.time_of(switch_frame):
            track = previous
            until = switch_frame - 1e-3
        grid = track.grid
        return track.beats.number(grid, grid.beat_at(min(until, track.playhead.heard(heard)))) if grid else None

    # Looking ahead

    def next_boundary(self, on: Boundary) -> tuple[Track, float] | None:
        """The next boundary, as a track and a frame of it. It is that of a later track, if one takes over first."""
        for track, follower in with_followers(self.ready):
            if not (track.arrangement and track.voice and track.has_boundary(on)):
                return None
            soonest = track.first_free_frame if track is self.playing else track.anchor
            frame = track.arrangement.boundary(on, soonest)
            if frame < soonest - 0.5:  # Only its tail is left.
                return None
            if not is_after_switch(frame, follower):
                return track, frame
        return None

    def time_of(self, target: Track, frame: float) -> float:
        """The clock at which the playing track, or one that follows it, will be at a frame."""
        first = self.tracks[0]
        time: float = first.playhead.time if first.playhead.is_running else self._parts.controller.clock()
        if not first.has_begun and self.previous and self.previous.voice:
            time = _start_time(self.previous, self.previous.playhead.time, first)
        for leader, follower in pairwise(self.tracks[: self.tracks.index(target) + 1]):
            time = follower.playhead.time if follower.has_begun else _start_time(leader, time, follower)
        return target.playhead.time_after(time, frame - target.playhead.frame)


def with_followers(tracks: list[Track]) -> Iterator[tuple[Track, Track | None]]:
    return zip_longest(tracks, tracks[1:])


def is_after_switch(frame: float, follower: Track | None) -> bool:
    """Whether a frame of a track comes after its follower has taken over."""
    return follower is not None and follower.switch_frame is not None and frame > follower.switch_frame + 0.5


def _start_time(leader: Track, time: float, follower: Track) -> float:
    """When a leader, whose playhead was read at a time, will start its follower."""
    return leader.playhead.time_after(time, follower.start_frame + 0.5 * leader.speed - leader.playhead.frame)
