"""Named moments in a clip, announced when the player hears them."""

import bisect
import heapq
import itertools
import math
from array import array
from collections.abc import Container, Iterator

import msgspec

from ecs_audio.clips.content.region import Bounds
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.playheads import Playheads, clip_frame
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio_backends.engine.control.pool.markers import find_passed
from ecs_audio_backends.engine.rows.common import NEVER

MAX_AGE_SECONDS = 1.0
Marker = tuple[float, str]
"""A frame of the clip, at the mixer's rate, and its name."""


class _Cursor(msgspec.Struct, eq=False):
    """How far one voice's markers have been looked for, on its unrolled timeline."""

    voice: Voice
    markers: list[Marker]
    index: int
    frame: float
    speed: float = 1.0
    bounds: Bounds = Bounds(NEVER, 0, NEVER)
    """The limit and the lap of the timeline that `frame` is on."""


class Markers:
    """Follows the voices that have markers and someone to tell. A game with none pays for one test a frame."""

    def __init__(self, pool: Pool, playheads: Playheads, frequency: int) -> None:
        self._pool = pool
        self._playheads = playheads
        self._frequency = frequency
        self._find_passed = pool.bind(find_passed)
        self.cursors: dict[int, _Cursor] = {}
        # For each cursor: its handle, and the frame of its next marker.
        self._handles = array("q")
        self._next_frames = array("d")
        self._passed = array("q")
        self.mixed: list[tuple[float, int, Voice, str]] = []
        """A heap of the markers that have been mixed, by the time on the clock."""
        self._order = itertools.count()
        self._ended: list[int] = []

    @property
    def are_awaited(self) -> bool:
        """Whether `update` or `take_finished` may have anything to give."""
        return bool(self.cursors or self.mixed or self._ended)

    def _markers_of(self, voice: Voice) -> list[Marker]:
        """A catalogue's markers take the place of the file's."""
        entry = voice.request.entry
        content = voice.content
        if entry is not None and entry.markers:
            return sorted((round(seconds * self._frequency, 6), name) for name, seconds in entry.markers.items())
        if content.file is not None and content.file.cue_points:
            return [(frame * self._frequency / content.frequency, name) for frame, name in content.file.cue_points]
        return []

    def add(self, voice: Voice, even_with_none: bool = False) -> None:
        """Follows a voice, if it has markers. An edit may bring some to one that has none."""
        markers = self._markers_of(voice)
        if voice.handle in self.cursors or not (markers or even_with_none):
            return
        self.cursors[voice.handle] = _Cursor(voice, markers, len(self._handles), 0.0)
        self._handles.append(voice.handle)
        self._next_frames.append(0.0)
        self._passed.append(0)
        self.after_jump(voice)

    def repair(self, live: Container[int]) -> None:
        """Drops the cursors of voices that have gone, and has the next update look at all the others."""
        self.cursors = {handle: cursor for handle, cursor in self.cursors.items() if handle in live}
        for index, cursor in enumerate(self.cursors.values()):
            cursor.index = index
        self._handles = array("q", self.cursors)
        self._next_frames = array("d", [0.0] * len(self.cursors))
        self._passed = array("q", [0] * len(self.cursors))

    def refresh(self, voice: Voice) -> None:
        """For a voice whose entry or file has been edited."""
        if cursor := self.cursors.get(voice.handle):
            self._scan(cursor)
            cursor.markers = self._markers_of(voice)
            self._move(cursor, cursor.frame)
        elif voice.entity is not None:
            self.add(voice)

    def before_jump(self, voice: Voice) -> None:
        if cursor := self.cursors.get(voice.handle):
            self._scan(cursor)

    def after_jump(self, voice: Voice) -> None:
        """Markers that a seek has skipped are not announced."""
        if cursor := self.cursors.get(voice.handle):
            self._move(cursor, self._playheads.whereabouts(voice)[0])

    def voice_ended(self, voice: Voice, ended_at: int) -> None:
        cursor = self.cursors.pop(voice.handle, None)
        if cursor is None:
            return
        if voice.ran_out and ended_at < NEVER:
            self._note_rest(cursor, ended_at)
        self._ended.append(voice.handle)
        # The last cursor takes its place in the arrays.
        last_handle = self._handles.pop()
        last_frame = self._next_frames.pop()
        self._passed.pop()
        if last_handle != voice.handle:
            self._handles[cursor.index] = last_handle
            self._next_frames[cursor.index] = last_frame
            self.cursors[last_handle].index = cursor.index

    def update(self, heard: float) -> Iterator[tuple[float, Voice, str]]:
        """Yields the markers that the player has heard by this frame of the clock, in order."""
        if self.cursors:
            count = self._find_passed(self._handles, self._next_frames, self._passed)
            for handle in self._passed[:count]:
                self._scan(self.cursors[handle])
        while self.mixed and self.mixed[0][0] <= heard:
            time, _, voice, name = heapq.heappop(self.mixed)
            if self.is_fresh(time, heard):
                yield time, voice, name

    def unheard_voices(self) -> list[Voice]:
        """Those with a marker that has been mixed, and not yet heard. They may have ended."""
        return [voice for _, _, voice, _ in self.mixed]

    def is_fresh(self, time: float, heard: float) -> bool:
        """An old marker is dropped, so that none floods in after a pause menu."""
        return heard - time <= MAX_AGE_SECONDS * self._frequency

    def take_finished(self) -> list[int]:
        """The handles that have ended, and have no marker left to be heard."""
        waiting = {voice.handle for _, _, voice, _ in self.mixed} if self._ended else set()
        ended = self._ended
        self._ended = [handle for handle in self._ended if handle in waiting]
        return [handle for handle in ended if handle not in waiting]

    def _scan(self, cursor: _Cursor) -> None:
        frame, time = self._playheads.whereabouts(cursor.voice)
        bounds = self._playheads.bounds(cursor.voice)
        if bounds != cursor.bounds and frame < cursor.frame:  # It has taken up a new region, and counts laps anew.
            cursor.frame = min(frame, clip_frame(cursor.frame, *cursor.bounds))
        cursor.bounds = bounds
        cursor.speed = self._playheads.speed(cursor.voice)
        self._note(cursor, frame, time)
        self._move(cursor, frame)

    def _move(self, cursor: _Cursor, frame: float) -> None:
        voice = cursor.voice
        cursor.frame = frame
        cursor.bounds = self._playheads.bounds(voice)
        cursor.speed = self._playheads.speed(voice)
        # While it is changing regions, its frame may fall.
        settled = cursor.bounds == self._playheads.bounds(voice, newest=True)
        self._next_frames[cursor.index] = next(_markers_from(cursor, frame), (math.inf, ""))[0] if settled else 0.0

    def _note_rest(self, cursor: _Cursor, ended_at: int) -> None:
        """For a voice that has played to its end."""
        if cursor.bounds.limit >= NEVER:  # It began or ceased to loop since it was last looked at.
            bounds = cursor.voice.source_maker.bounds(cursor.voice.options)
            if bounds[1:] != cursor.bounds[1:]:
                cursor.frame = clip_frame(cursor.frame, *cursor.bounds)
            cursor.bounds = bounds
        if cursor.bounds.limit < NEVER:
            self._note(cursor, math.nextafter(cursor.bounds.limit, math.inf), ended_at)

    def _note(self, cursor: _Cursor, end: float, time: int) -> None:
        """Notes the markers from the cursor up to a frame, which was reached at `time`."""
        oldest = end - 2 * MAX_AGE_SECONDS * self._frequency * cursor.speed
        for frame, name in _markers_from(cursor, max(cursor.frame, oldest)):
            if frame >= end:
                break
            heapq.heappush(self.mixed, (time - (end - frame) / cursor.speed, next(self._order), cursor.voice, name))


def _markers_from(cursor: _Cursor, first: float) -> Iterator[Marker]:
    """The markers on an unrolled timeline, from a frame on."""
    markers = cursor.markers
    limit, lap_start, lap_end = cursor.bounds
    lap = lap_end - lap_start
    offset = 0 if first < lap_end else (first - lap_start) // lap * lap
    index = bisect.bisect_left(markers, (first - offset,))
    lap_index = bisect.bisect_left(markers, (lap_start,))
    end = bisect.bisect_left(markers, (min(limit + 1, lap_end),))
    while True:
        yield from ((frame + offset, name) for frame, name in itertools.islice(markers, index, end))
        if lap_end == NEVER or lap_index >= end:
            return
        index = lap_index
        offset = offset + lap
