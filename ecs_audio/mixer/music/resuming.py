"""Where each track last left off."""

from typing import NamedTuple

from ecs_audio.mixer.music.fader import Fader
from ecs_audio.mixer.music.track import Track
from ecs_audio.mixer.voices.requests import Variation

MAX_RESUME_POINTS = 1000


class ResumePoint(NamedTuple):
    """A frame of a track's first lap, with the file that it drew and the gains of its layers."""

    frame: float
    variation: Variation
    layers: dict[str, float]


class ResumePoints:
    """Remembers the newest tracks that have been left, by name."""

    def __init__(self) -> None:
        self.by_name: dict[str, ResumePoint] = {}

    def note(self, track: Track) -> None:
        """A track that has played to its end is forgotten, so that it starts from the top."""
        arrangement = track.arrangement
        if arrangement is None or not (track.has_begun and track.has_taken_over):
            return
        self.by_name.pop(track.name, None)
        frame = track.playhead.frame
        if frame >= arrangement.end:
            return
        if track.plan.last_lap is None and (last_lap := arrangement.ending.lap) is not None:
            frame = min(frame, arrangement.layout.end_of(last_lap))  # What came after that was only its tail.
        layers = {name: fader.target for name, fader in track.plan.faders.items() if fader.target}
        self.by_name[track.name] = ResumePoint(arrangement.frame_in_file(frame), track.variation, layers)
        if len(self.by_name) > MAX_RESUME_POINTS:
            del self.by_name[next(iter(self.by_name))]


def resume_from(point: ResumePoint, track: Track, on_bar: bool) -> None:
    """Sets a new track up to go on from a point, or from the start of the bar that the point is in."""
    for name in track.plan.faders:
        track.plan.faders[name] = Fader(point.layers.get(name, 0.0))
    frame = point.frame
    if on_bar and (grid := track.grid):
        frame = grid.bar_start(frame)
    if track.arrangement is None or frame < track.arrangement.end:  # Its file may have got shorter.
        track.entry_frame = frame
