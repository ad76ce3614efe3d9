"""A piece of music with its laps laid out one by one, so that a tail rings over the next and no rounding adds up."""

import math
from typing import NamedTuple

import numpy as np

from ecs_audio.clips.content.base import START_SECONDS, Content
from ecs_audio.clips.content.decoding import Decoding
from ecs_audio.clips.content.joins import edges_of
from ecs_audio.clips.content.ring import RING_FRAMES, RING_SECONDS, Ring
from ecs_audio.clips.content.streams import Streamed
from ecs_audio.clips.resample.timeline import PIECE_FRAMES, converted_length
from ecs_audio.clips.samples import Samples, silence
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.resampling import MAX_TAPS
from ecs_audio_backends.engine.rows.sources import STREAM

_STRETCHED_FRAMES = 256


class Ending(NamedTuple):
    """After which lap a track stops, counted from 0, and how."""

    lap: int | None = None
    plays_on: bool = False
    """What the file has after its loop is played too."""
    joins: bool = False
    """Another track starts on the next sample."""


class LoopLayout(NamedTuple):
    """A track's loop, in frames of the mix. Only `lap` may have a fraction."""

    start: int
    lap: float
    length: int
    has_tail: bool
    """What follows the loop is a tail, which sounds over every later lap."""

    def offset(self, lap: int) -> int:
        """From a frame of the file to that of a lap on the unrolled timeline."""
        return math.floor(lap * self.lap + 0.5)

    def end_of(self, lap: int) -> int:
        return self.start + self.offset(lap + 1)

    def lap_at(self, frame: float) -> int:
        lap = max(0, int((frame - self.start) // self.lap) - 1)
        while self.end_of(lap) <= frame:
            lap += 1
        return lap

    def limit(self, ending: Ending) -> int:
        if ending.lap is None:
            return NEVER
        return self.offset(ending.lap) + self.length if ending.plays_on else self.end_of(ending.lap)


def slack_of(content: Content) -> int:
    """The frames of the mix by which rounding can make a file miss the end of its loop."""
    return math.ceil(2 * max(1.0, content.rate_out / content.frequency))


class Laps:
    """The job that fills the ring of one layer, from the frame `first` on. `joined`: it starts where a track ends."""

    def __init__(
        self, content: Content, layout: LoopLayout, ending: Ending, channels: int, first: int, joined: bool
    ) -> None:
        self._content = content
        self._layout = layout
        self._ending = ending
        self._joined = joined
        self._length = converted_length(content.frames, content.frequency, content.rate_out)
        context = content.context
        frames = max(RING_FRAMES, int(RING_SECONDS * content.rate_out))
        self._ring = Ring(context.controller, STREAM, frames, silence(0, channels), max(0, first - MAX_TAPS))
        source = self._ring.source
        self.source = source
        source.limit = layout.limit(ending)
        source.lap_start = layout.start
        source.lap_end = layout.end_of(0)
        self._decoding = None
        self._head = silence(0, 1)
        if isinstance(content, Streamed):
            self._decoding = Decoding(content.file, context.controller)
            self._head = content.head
        # The first piece is short, as all the layers wait for it.
        self._piece_frames = min(PIECE_FRAMES, int(START_SECONDS * content.rate_out))

    def urgency(self) -> float:
        ring = self._ring
        is_due = self._decoding is None or self._decoding.is_due
        return ring.room if ring.room >= PIECE_FRAMES and ring.written < self.source.limit and is_due else 0

    def work(self) -> None:
        ring = self._ring
        ring.skip_to_voice()
        end = min(ring.written + self._piece_frames, self.source.limit)
        try:
            block = self._block(ring.written, max(ring.written, end))
        except _FileIsAway:
            self.source.stalled = 1
            return
        self.source.stalled = 0
        self._piece_frames = PIECE_FRAMES
        ring.write(block)

    def close(self) -> None:
        if self._decoding:
            self._decoding.close()

    def _laps_heard(self, first: int, end: int) -> range:
        """The laps that sound between two frames, with the earlier ones whose tails still ring."""
        layout = self._layout
        last = self._ending.lap
        tail_frames = max(0, layout.length - layout.start - int(layout.lap))
        oldest = layout.lap_at(first - tail_frames - 1)
        newest = layout.lap_at(end - 1)
        if last is None:
            return range(oldest, newest + 1)
        return range(min(oldest, last), min(newest, last) + 1)

    def _block(self, first: int, end: int) -> Samples:
        """The sum of the laps between two frames of the timeline."""
        layout = self._layout
        last = self._ending.lap
        block = np.zeros((end - first, self.source.channels), np.float32)
        for lap in self._laps_heard(first, end):
            offset = layout.offset(lap)
            plays_on = layout.has_tail or (lap == last and self._ending.plays_on)
            stop = layout.length if plays_on else layout.end_of(lap) - offset
            low = max(first - offset, layout.start if lap else 0)
            high = min(end - offset, stop)
            if low < high:
                samples = self._lap(lap, low, high, stop, plays_on)
                block[low + offset - first : high + offset - first] += samples
        return block

    def _lap(self, lap: int, first: int, end: int, stop: int, plays_on: bool) -> Samples:
        """The frames of the file for a lap that stops at `stop`. One with no tail is fitted to meet the next."""
        layout = self._layout
        length = self._length
        opens = self._joined if lap == 0 else not layout.has_tail and layout.start == 0
        closes = not plays_on or (self._ending.joins and lap == self._ending.lap)
        samples = self._read(first, end, opens, closes)
        fitted = max(layout.start, stop - _STRETCHED_FRAMES)
        if closes and 0 < abs(length - stop) <= slack_of(self._content) and end > fitted and length > fitted:
            whole = self._read(fitted, length, opens, closes)
            places = np.arange(max(first, fitted) - fitted, end - fitted) * (len(whole) / (stop - fitted))
            for side in range(whole.shape[1]):
                samples[-len(places) :, side] = np.interp(places, np.arange(len(whole)), whole[:, side])
        return samples

    def _read(self, first: int, end: int, opens: bool, closes: bool) -> Samples:
        """Frames of the clip at the mixer's rate, with silence after its end, and with its edges mended if asked."""
        samples = np.zeros((end - first, self.source.channels), np.float32)
        decoding = self._decoding
        head = self._head if self._decoding else self._content.samples()
        done = first + _place(samples, head, -first)
        while decoding and done < min(end, self._length):
            if decoding.position != done:
                decoding.move_to(done)
            block = decoding.try_read(end - done)
            if block is None:
                raise _FileIsAway
            done += _place(samples, block, done - first) or end
        if (opens or closes) and (edges := edges_of(self._content)):
            if opens:
                _place(samples, edges.opening, -first)
            if closes:
                _place(samples, edges.ending, edges.ending_at - first)
        return samples


class _FileIsAway(Exception):
    """The decoder has logged why, and says when to try again."""


def _place(target: Samples, samples: Samples, at: int) -> int:
    """Copies what overlaps, and returns how many frames that is."""
    first = max(0, at)
    end = min(len(target), at + len(samples))
    if first < end:
        target[first:end] = samples[first - at : end - at]
    return max(0, end - first)
