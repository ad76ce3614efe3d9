"""The shape of a track whose files are loaded: where its laps, its beats and its end lie."""

import copy
import math

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.laps import Ending, LoopLayout, slack_of
from ecs_audio.clips.content.region import Bounds
from ecs_audio.clips.music_settings import MusicSettings, loop_in_bars
from ecs_audio.clips.resample.timeline import converted_length
from ecs_audio.mixer.music.grid import BeatGrid, Boundary
from ecs_audio.mixer.music.plan import TrackPlan
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.common import NEVER


class Arrangement:
    """A track's files, fitted to its settings. An edit makes a new one. It only reads the track's plan."""

    def __init__(self, settings: MusicSettings, contents: list[Content], options: PlayOptions, plan: TrackPlan) -> None:
        self.settings = settings
        self.contents = contents
        """The track's own, and then each layer's."""
        self.options = options
        self.plan = plan
        self._shape: tuple[object, LoopLayout, BeatGrid | None] | None = None

    @property
    def layout(self) -> LoopLayout:
        return self._current_shape()[1]

    @property
    def grid(self) -> BeatGrid | None:
        return self._current_shape()[2]

    def _current_shape(self) -> tuple[object, LoopLayout, BeatGrid | None]:
        """Works the shape out again when a stream has learnt its length, or the last lap has changed."""
        track = self.contents[0]
        inputs = track.frames, self.plan.last_lap
        if self._shape is None or self._shape[0] != inputs:
            layout = self._layout_in_bars() if self.settings.bars else self._layout_of_file()
            grid = BeatGrid(self.settings, layout, self.plan.last_lap, track.rate_out) if self.settings.bpm else None
            self._shape = inputs, layout, grid
        return self._shape

    def _layout_in_bars(self) -> LoopLayout:
        track = self.contents[0]
        rate = track.rate_out
        start, lap = loop_in_bars(self.settings, track, self.options.loop_start)
        length = converted_length(track.frames, track.frequency, rate)
        has_tail = length > (start + lap) * rate + slack_of(track)
        return LoopLayout(round(start * rate), lap * rate, length, has_tail)

    def _layout_of_file(self) -> LoopLayout:
        track = self.contents[0]
        _, lap_start, lap_end = track.bounds(self.options_with(loop=True))
        length = track.bounds(self.options_with(loop=False)).limit
        return LoopLayout(lap_start, lap_end - lap_start if track.frames else 1, length, has_tail=False)

    def options_with(self, loop: bool) -> PlayOptions:
        options = copy.copy(self.options)
        options.loop = loop
        return options

    @property
    def own_ending(self) -> Ending:
        """How the track ends if no other takes over."""
        return Ending(self.plan.last_lap, plays_on=self.plan.last_lap is not None)

    @property
    def ending(self) -> Ending:
        """How the track ends as things stand."""
        fade_out = self.plan.fade_out
        if fade_out is None:
            return self.own_ending
        if self.plan.last_lap is None and fade_out.lap is not None:
            return Ending(fade_out.lap, self.layout.has_tail, fade_out.joins)
        return self.own_ending._replace(joins=fade_out.joins)

    @property
    def end(self) -> float:
        """Where the music of a track that does not loop is over. A tail may ring on."""
        if self.plan.last_lap is None:
            return math.inf
        layout = self.layout
        return layout.end_of(self.plan.last_lap) if layout.has_tail else layout.limit(self.own_ending)

    @property
    def bounds(self) -> Bounds:
        layout = self.layout
        ending = self.ending
        return Bounds(layout.limit(ending), layout.start, NEVER if ending.lap == 0 else layout.end_of(0))

    def has_boundary(self, on: Boundary) -> bool:
        return on == "end" or self.grid is not None

    def boundary(self, on: Boundary, frame: float) -> float:
        """The first boundary of a kind that is not before the frame. With no grid, or none left, it is the end."""
        if on != "end" and (grid := self.grid):
            return min(self.end, grid.next(on, frame))
        if self.plan.last_lap is not None:
            return self.end
        layout = self.layout
        return layout.end_of(layout.lap_at(math.ceil(frame) - 1))

    def frame_in_file(self, frame: float) -> float:
        """From a frame of any lap to the same place in the first."""
        lap = self.layout.lap_at(frame)
        if self.plan.last_lap is not None:
            lap = min(lap, self.plan.last_lap)
        return frame - self.layout.offset(lap)
