"""Rate conversion that gives a streamed voice and a resident one the same samples, and keeps loops seamless.

A voice hears an unrolled timeline: the intro, then lap after lap. soxr cannot start between two frames, so the
timeline is cut into pieces that begin on a whole frame at both rates, and each is converted by itself with the
frames that truly surround it. The last piece of the intro and of a lap is stretched to a whole number of frames.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import gcd
from typing import NamedTuple

import numpy as np
import soxr

from ecs_audio.clips.samples import Samples, join, silence

MAX_BLOCK_FRAMES = 1 << 17
_PIECE_FRAMES = 1 << 16
_MAX_NATIVE_PIECE_FRAMES = 1 << 17
_SMALL_BLOCK_FRAMES = 1 << 14
# How far soxr's filter reaches, with room to spare, at the lower of the two rates.
_CONTEXT_FRAMES = 512
# With more phases than this in a ratio's period, soxr rounds its step and drifts.
_MAX_EXACT_PHASES = 1280
_FAR = 1 << 62


def converted(frames: int, rate_in: int, rate_out: int) -> int:
    """A number of frames at the other rate, rounded half up."""
    return (2 * frames * rate_out + rate_in) // (2 * rate_in)


def head_frames(rate_in: int, rate_out: int) -> int:
    """How many of the file's frames a timeline may read for its first block."""
    return 2 * _piece_frames(rate_in, rate_out) + 2 * _context_frames(rate_in, rate_out) + 1


def convert(samples: Samples, rate_in: int, rate_out: int) -> Samples:
    """A whole one-shot at the other rate. At the same rate it is `samples` itself.

    It takes one call to soxr, unless that would drift away from what a stream of the same file plays.
    """
    if rate_in == rate_out or not len(samples):
        return samples
    frames = _audible_frames(len(samples), rate_in, rate_out)
    if rate_out // gcd(rate_in, rate_out) > _MAX_EXACT_PHASES:
        return _gather(_resident(samples, rate_in, rate_out, None), frames)
    result: Samples = np.ascontiguousarray(soxr.resample(samples, rate_in, rate_out))
    if len(result) < frames:
        # soxr rounded the length down: let it ring on into silence.
        padded = join(
            [np.ascontiguousarray(samples), silence(rate_in // rate_out + 1, samples.shape[1])], samples.shape[1]
        )
        result = np.ascontiguousarray(soxr.resample(padded, rate_in, rate_out))
    return result[:frames]


def convert_loop(samples: Samples, rate_in: int, rate_out: int, a: int, b: int | None) -> tuple[Samples, int, int]:
    """The start of the timeline that loops frames `a` to `b`, and the lap at its end that repeats for ever."""
    a, b = _clamp_loop(a, b, len(samples))
    if rate_in == rate_out or not b:
        return samples[:b], a, b
    lap, lap_out = b - a, _audible_frames(b - a, rate_in, rate_out)
    # The intro rings on into the first lap, so the repeated part begins once that has died away.
    context = _context_frames(rate_in, rate_out)
    ringing = _ceil_div(context, lap) * lap_out if lap < context else _ceil_div(context * lap_out, lap)
    wrap_start = converted(a, rate_in, rate_out) + ringing
    wrap_end = wrap_start + lap_out
    return _gather(_resident(samples, rate_in, rate_out, (a, b)), wrap_end), wrap_start, wrap_end


class _Piece(NamedTuple):
    first: int
    frames: int
    out_first: int
    out_frames: int
    follows_lap: bool = False


class Timeline:
    """A file's frames at the mixer's rate, with its loop unrolled.

    `read(first, count)` gives the file's frames, fewer at its end. `loop` is in those frames, and an end of None is
    the file's. The file's length is learnt only by reading.
    """

    def __init__(
        self,
        read: Callable[[int, int], Samples],
        rate_in: int,
        rate_out: int,
        channels: int,
        loop: tuple[int, int | None] | None,
    ) -> None:
        self._read, self._rates, self.channels = read, (rate_in, rate_out), channels
        self._loops = loop is not None
        # Until the file is found to be shorter, it is taken to reach the loop's end.
        self._a, self._b = _clamp_loop(*(loop or (0, None)), _FAR)
        self._seen_frames = 0
        self._piece = _piece_frames(rate_in, rate_out)
        self._piece_out = converted(self._piece, rate_in, rate_out)
        self._context = _context_frames(rate_in, rate_out)
        self._tiled_laps: Samples | None = None

    @property
    def end(self) -> int | None:
        """The output frame where the first pass ends. It is known before the block that reaches it is given."""
        return self._intro_out + self._lap_out if self._seen_frames >= self._b else None

    @property
    def _intro_out(self) -> int:
        return converted(self._a, *self._rates)

    @property
    def _lap_out(self) -> int:
        return _audible_frames(self._b - self._a, *self._rates)

    @property
    def _tiles(self) -> bool:
        """Whether the lap is known to be a single piece, which is converted once and then repeated."""
        return self._loops and self.end is not None and 0 < self._b - self._a < 2 * self._piece

    def blocks(self, start: int) -> Iterator[Samples]:
        """The timeline from output frame `start`, for ever if it loops. The blocks must not be changed."""
        position = start
        while len(block := self._block_at(position)):
            while self._tiles and len(block) < _SMALL_BLOCK_FRAMES:
                block = join([block, self._block_at(position + len(block))], self.channels)
            for offset in range(0, len(block), MAX_BLOCK_FRAMES):
                yield block[offset : offset + MAX_BLOCK_FRAMES]
            position += len(block)

    def _block_at(self, position: int) -> Samples:
        """The frames from `position` to the end of its piece."""
        while True:
            if self.end is None and position >= self._intro_out + self._lap_out:
                self._fetch(self._b - 1, self._b)
            if not self._b or (not self._loops and position >= self._lap_out):
                return silence(0, self.channels)
            piece = self._piece_at(position)
            repeats = piece.follows_lap and self._tiles
            if repeats and self._tiled_laps is not None:
                return self._tiled_laps[position - piece.out_first :]
            assumed_end = self._b
            lead = min(self._context, piece.first - (self._a if piece.follows_lap else 0))
            # Reading a piece further shows whether this is the last one, which has to be stretched.
            reach = (2 if self._loops else 1) * self._piece + self._context + 1
            native = self._fetch(piece.first - lead, min(piece.first + reach, self._b))
            if self._b != assumed_end:
                continue
            block = self._convert(piece, native, lead)
            if repeats:
                self._tiled_laps = block = np.tile(block, (_ceil_div(_PIECE_FRAMES, len(block)), 1))
            if self._loops or self.end is None:
                return block[position - piece.out_first :]
            return block[position - piece.out_first : self.end - piece.out_first]

    def _piece_at(self, position: int) -> _Piece:
        if not self._loops:
            index = position // self._piece_out
            return _Piece(index * self._piece, self._piece, index * self._piece_out, self._piece_out)
        intro_out, lap, lap_out = self._intro_out, self._b - self._a, self._lap_out
        if position < intro_out:
            return self._piece_of(_Piece(0, self._a, 0, intro_out), position)
        laps_done = (position - intro_out) // lap_out
        # Laps so short that the intro rings on through several are converted together.
        first_laps = max(1, _ceil_div(self._context, lap))
        if laps_done < first_laps:
            return self._piece_of(_Piece(self._a, first_laps * lap, intro_out, first_laps * lap_out), position)
        return self._piece_of(_Piece(self._a, lap, intro_out + laps_done * lap_out, lap_out, True), position)

    def _piece_of(self, span: _Piece, position: int) -> _Piece:
        last = max(0, span.frames // self._piece - 1)
        index = min((position - span.out_first) // self._piece_out, last)
        skipped, skipped_out = index * self._piece, index * self._piece_out
        return _Piece(
            span.first + skipped,
            span.frames - skipped if index == last else self._piece,
            span.out_first + skipped_out,
            span.out_frames - skipped_out if index == last else self._piece_out,
            span.follows_lap,
        )

    def _convert(self, piece: _Piece, native: Samples, lead: int) -> Samples:
        """Convert a piece, given the file's frames from `lead` before it."""
        if self._rates[0] == self._rates[1]:
            return native[: piece.frames]
        wanted = lead + piece.frames + self._context
        parts = [native[:wanted]]
        if len(native) < wanted:
            missing = wanted - len(native)
            parts.append(self._around_seam[1][:missing] if self._loops else silence(self._context, self.channels))
        if piece.follows_lap and lead < self._context:
            parts.insert(0, self._around_seam[0][lead:])
            lead = self._context
        # The piece begins on a whole output frame only after a whole number of the ratio's periods.
        padding = -lead % (piece.frames // gcd(piece.frames, piece.out_frames))
        padded = join([silence(padding, self.channels), *parts], self.channels)
        skipped = (padding + lead) * piece.out_frames // piece.frames
        result = soxr.resample(padded, piece.frames, piece.out_frames)
        return np.ascontiguousarray(result[skipped : skipped + piece.out_frames])

    @cached_property
    def _around_seam(self) -> tuple[Samples, Samples]:
        """The frames before and after the seam between two laps, kept so that a lap takes only one seek."""
        a, b, context = self._a, self._b, self._context
        before = self._fetch(max(a, b - context), b)
        after = self._fetch(a, min(b, a + 2 * context))
        # np.resize repeats a lap that is shorter than the context.
        return (
            np.ascontiguousarray(np.resize(before[::-1], (context, self.channels))[::-1]),
            np.resize(after, (2 * context, self.channels)),
        )

    def _fetch(self, first: int, end: int) -> Samples:
        """Read the file, and bring the loop inside it if it proves to end sooner."""
        samples = np.ascontiguousarray(self._read(first, end - first), np.float32)
        if len(samples) < end - first:
            self._seen_frames = first + len(samples) if len(samples) else self._find_length(first)
            self._a, self._b = _clamp_loop(self._a, self._b, self._seen_frames)
        else:
            self._seen_frames = max(self._seen_frames, end)
        return samples

    def _find_length(self, at_most: int) -> int:
        at_least = self._seen_frames if self._seen_frames <= at_most else 0
        while at_least < at_most:
            first = max(at_least, (at_least + at_most - self._piece) // 2)
            count = len(self._read(first, self._piece))
            if count:
                at_least = first + count
            if count < self._piece:
                at_most = first + count
        return at_most


def _ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def _audible_frames(frames: int, rate_in: int, rate_out: int) -> int:
    return max(min(frames, 1), converted(frames, rate_in, rate_out))


def _piece_frames(rate_in: int, rate_out: int) -> int:
    period = rate_in // gcd(rate_in, rate_out)
    wanted = min(converted(_PIECE_FRAMES, rate_out, rate_in), _MAX_NATIVE_PIECE_FRAMES)
    return max(1, max(wanted, 2 * _context_frames(rate_in, rate_out)) // period) * period


def _context_frames(rate_in: int, rate_out: int) -> int:
    return 0 if rate_in == rate_out else _ceil_div(_CONTEXT_FRAMES * max(rate_in, rate_out), rate_out)


def _clamp_loop(a: int, b: int | None, length: int) -> tuple[int, int]:
    b = length if b is None else min(b, length)
    return a if a < b else 0, b


def _resident(samples: Samples, rate_in: int, rate_out: int, loop: tuple[int, int] | None) -> Timeline:
    return Timeline(lambda first, count: samples[first : first + count], rate_in, rate_out, samples.shape[1], loop)


def _gather(timeline: Timeline, frames: int) -> Samples:
    result = np.empty((frames, timeline.channels), np.float32)
    blocks = timeline.blocks(0)
    filled = 0
    while filled < frames:
        block = next(blocks)[: frames - filled]
        result[filled : filled + len(block)] = block
        filled += len(block)
    return result
