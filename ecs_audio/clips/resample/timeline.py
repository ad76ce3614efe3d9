"""Rate conversion that gives a streamed voice and a resident one the same samples, and keeps loops seamless.

A voice hears an unrolled timeline: the intro, then lap after lap. soxr cannot start between two frames, so the
timeline is cut into pieces that begin on a whole frame at both rates, and each is converted by itself with the
frames that truly surround it. The piece that crosses a loop's seam is stretched, by under a cent, so that the lap is
a whole number of frames. All the rest is what a one-shot plays, so a loop can share the one-shot's samples.
"""

from collections.abc import Callable
from math import gcd
from typing import NamedTuple, TypeAlias

import numpy as np
import soxr

from ecs_audio.clips.samples import Samples, join, silence

PIECE_FRAMES = 1 << 16
_MAX_FILE_PIECE_FRAMES = 1 << 17
# How far soxr's filter reaches, with room to spare, at the lower of the two rates.
_CONTEXT_FRAMES = 192
# Half a frame in this many is 0.85 cent.
_STRETCH_FRAMES = 1024
# With more phases than this in a ratio's period, soxr rounds its step and drifts.
_MAX_EXACT_PHASES = 1280
_FAR = 1 << 62

Read: TypeAlias = Callable[[int, int], Samples]
"""Gives `count` of a file's frames from `first`, or fewer at its end."""
Loop: TypeAlias = tuple[int, int | None]
"""In a file's frames. An end of None is the file's."""


def converted(frames: int, rate_in: int, rate_out: int) -> int:
    """A number of frames at the other rate, rounded half up."""
    return (2 * frames * rate_out + rate_in) // (2 * rate_in)


def converted_length(frames: int, rate_in: int, rate_out: int) -> int:
    """Like `converted`, but a clip that has any frames keeps at least one."""
    return max(min(frames, 1), converted(frames, rate_in, rate_out))


def convert(samples: Samples, rate_in: int, rate_out: int) -> Samples:
    """A whole one-shot at the other rate. At the same rate it is `samples` itself.

    It takes one call to soxr, unless that would drift away from what a stream of the same file plays.
    """
    if rate_in == rate_out or not len(samples):
        return samples
    frames = converted_length(len(samples), rate_in, rate_out)
    channels = samples.shape[1]
    if rate_out // gcd(rate_in, rate_out) > _MAX_EXACT_PHASES:
        return Timeline(reading(samples), Ratio(rate_in, rate_out), channels).frames(0, frames)
    result = _resample(samples, rate_in, rate_out)
    if len(result) < frames:
        # soxr rounded the length down: let it ring on into silence.
        padded = join([np.ascontiguousarray(samples), silence(rate_in // rate_out + 1, channels)], channels)
        result = _resample(padded, rate_in, rate_out)
    return result[:frames]


def reading(samples: Samples) -> Read:
    return lambda first, count: samples[first : first + count]


def clamp_loop(start: int, end: int | None, length: int) -> tuple[int, int]:
    """A loop brought inside its file. One that starts past its end starts at 0."""
    end = length if end is None else min(end, length)
    return start if start < end else 0, end


class LoopPatch(NamedTuple):
    """Where a converted loop differs from the one-shot, and what repeats. All but the last two are output frames."""

    patch_start: int
    wrap_start: int
    wrap_end: int
    stretch_start: int
    file_stretch_start: int
    file_wrap_end: int


class Ratio:
    """Two rates, and the lengths that follow from them. Those with no `out` in their name are in the file's frames."""

    def __init__(self, rate_in: int, rate_out: int) -> None:
        self.rates = (rate_in, rate_out)
        self.converts = rate_in != rate_out
        common = gcd(rate_in, rate_out)
        self.period = rate_in // common
        """The shortest span that is a whole number of frames at both rates."""
        self.period_out = rate_out // common
        self.context = ceil_div(_CONTEXT_FRAMES * max(rate_in, rate_out), rate_out) if self.converts else 0
        """How many frames on each side of a piece affect its conversion."""
        self.stretch = max(ceil_div(_STRETCH_FRAMES * rate_in, rate_out), 2 * self.context) if self.converts else 0
        """The least span that is stretched to make a lap a whole number of output frames."""

    def patch_start(self, loop_end: int) -> int:
        """The output frame up to which a loop that ends here is the same as the one-shot."""
        return max(0, loop_end + self.context - self.stretch) // self.period * self.period_out

    def seam(self, start: int, end: int) -> LoopPatch:
        rate_in, rate_out = self.rates
        period = self.period
        period_out = self.period_out
        lap = end - start
        # Rounding a short lap would detune it, so several are rounded together.
        if abs(converted(lap, rate_in, rate_out) * rate_in - lap * rate_out) * 2 * _STRETCH_FRAMES > lap * rate_out:
            lap *= ceil_div(_STRETCH_FRAMES * rate_in, lap * rate_out)
        # The intro rings on into the first lap, so what repeats begins once that has died away.
        periods = ceil_div(start + self.context, period)
        file_wrap_end = periods * period + lap
        stretch_periods = max(periods, (end + self.context - self.stretch) // period)
        return LoopPatch(
            patch_start=self.patch_start(end),
            wrap_start=periods * period_out,
            wrap_end=periods * period_out + converted(lap, rate_in, rate_out),
            stretch_start=stretch_periods * period_out,
            file_stretch_start=stretch_periods * period,
            file_wrap_end=file_wrap_end,
        )


class Timeline:
    """A file's frames at the mixer's rate, with its loop unrolled.

    `length` is only an upper bound: a read that comes short shows where the file really ends.
    """

    def __init__(
        self, read: Read, ratio: Ratio, channels: int, loop: Loop | None = None, length: int | None = None
    ) -> None:
        self._read = read
        self._ratio = ratio
        self.channels = channels
        self._loops = loop is not None
        self._start, self._end = clamp_loop(*(loop or (0, None)), _FAR if length is None else length)
        self._seen_frames = 0
        self._tiled_laps: Samples | None = None

    @property
    def length(self) -> int | None:
        """The file's frame at which the first pass ends. It is known before the block that reaches it is given."""
        return self._end if self._seen_frames >= self._end else None

    @property
    def end(self) -> int | None:
        """The output frame at which the first pass ends, once that is known."""
        return None if self.length is None else self._end_out

    @property
    def _end_out(self) -> int:
        rates = self._ratio.rates
        return converted(self._start, *rates) + converted_length(self._end - self._start, *rates)

    def frames(self, position: int, count: int) -> Samples:
        """`count` output frames from `position`, or fewer at a one-shot's end."""
        return self._gather(self.block, position, count)

    def block(self, position: int, most: int = PIECE_FRAMES) -> Samples:
        """Up to `most` output frames from `position`, and none only at a one-shot's end. It must not be changed."""
        if self.length is None and position >= self._end_out:
            self._fetch(self._end - 1 if self._end > 2 * PIECE_FRAMES else 0, self._end)
        if not self._loops or self.length is None or not self._end:
            return self._piece(position, most)
        seam = self._ratio.seam(self._start, self._end)
        lap = seam.wrap_end - seam.wrap_start
        if position < seam.wrap_end:
            return self._piece(position, most)
        into_lap = (position - seam.wrap_start) % lap
        if lap > 2 * PIECE_FRAMES:
            return self._piece(seam.wrap_start + into_lap, most)
        if self._tiled_laps is None:
            samples = self._gather(self._piece, seam.wrap_start, lap)
            self._tiled_laps = join([samples] * ceil_div(PIECE_FRAMES, lap), self.channels)
        return self._tiled_laps[into_lap : into_lap + most]

    def _gather(self, block: Callable[[int, int], Samples], position: int, count: int) -> Samples:
        parts = []
        while count > 0 and len(part := block(position, count)):
            parts.append(part)
            position += len(part)
            count -= len(part)
        return join(parts, self.channels)

    def _piece(self, position: int, most: int) -> Samples:
        """A block of the first pass, or of the laps that finish it."""
        ratio = self._ratio
        assumed_end = self._end
        if not assumed_end or (not self._loops and position >= self._end_out):
            return silence(0, self.channels)
        index, skipped = divmod(position, ratio.period_out)
        periods = ceil_div(skipped + min(most, PIECE_FRAMES), ratio.period_out)
        periods = min(periods, ceil_div(max(_MAX_FILE_PIECE_FRAMES, 4 * ratio.context), ratio.period))
        first = index * ratio.period
        end = (index + periods) * ratio.period
        frames_out = periods * ratio.period_out
        if self.length is None:
            # Reading further shows whether the seam's piece begins within this one.
            reach = end + ratio.context + ratio.stretch + ratio.period
            self._fetch(min(max(0, first - ratio.context), assumed_end - 1), min(reach, assumed_end))
            if self._end != assumed_end:
                return self.block(position, most)
        if self._loops:
            seam = ratio.seam(self._start, self._end)
            if position >= seam.stretch_start:
                first = seam.file_stretch_start
                end = seam.file_wrap_end
                skipped = position - seam.stretch_start
                frames_out = seam.wrap_end - seam.stretch_start
            elif end > seam.file_stretch_start:
                end = seam.file_stretch_start
                frames_out = seam.stretch_start - index * ratio.period_out
        else:
            most = min(most, self._end_out - position)
        return self._convert(first, end, frames_out)[skipped : skipped + most]

    def _convert(self, first: int, end: int, frames_out: int) -> Samples:
        context = self._ratio.context
        frames = end - first
        lead = min(context, first)
        parts = self._unrolled(first - lead, end + context)
        if not self._ratio.converts:
            return join(parts, self.channels)
        return resample_span(parts, lead, frames, frames_out)

    def _unrolled(self, first: int, end: int) -> list[Samples]:
        """The file's frames with its laps laid end to end, or silence after its end."""
        parts = []
        lap = self._end - self._start
        if self._loops and first >= self._end:
            laps = (first - self._start) // lap
            first -= laps * lap
            end -= laps * lap
        if first < self._end:
            parts.append(self._exactly(first, min(end, self._end)))
        beyond = end - max(first, self._end)
        if beyond > 0 and self._loops:
            samples = self._exactly(self._start, self._start + min(beyond, lap))
            parts.append(samples if beyond <= lap else np.resize(samples, (beyond, self.channels)))
        elif beyond > 0:
            parts.append(silence(beyond, self.channels))
        return parts

    def _exactly(self, first: int, end: int) -> Samples:
        """Frames that the file was found to have. Any that a damaged one now lacks are silent."""
        samples = np.ascontiguousarray(self._read(first, end - first))
        return join([samples, silence(end - first - len(samples), self.channels)], self.channels)

    def _fetch(self, first: int, end: int) -> None:
        """Reads the file, and brings the loop inside it if it proves to end sooner."""
        count = len(self._read(first, end - first))
        if count < end - first:
            self._seen_frames = first + count if count else self._find_length(first)
            self._start, self._end = clamp_loop(self._start, self._end, self._seen_frames)
        else:
            self._seen_frames = max(self._seen_frames, end)

    def _find_length(self, at_most: int) -> int:
        """Finds the file's end by bisection."""
        at_least = self._seen_frames if self._seen_frames <= at_most else 0
        while at_least < at_most:
            first = max(at_least, (at_least + at_most - PIECE_FRAMES) // 2)
            count = len(self._read(first, PIECE_FRAMES))
            if count:
                at_least = first + count
            if count < PIECE_FRAMES:
                at_most = first + count
        return at_most


def resample_span(parts: list[Samples], lead: int, frames: int, frames_out: int) -> Samples:
    """Turns `frames` frames into exactly `frames_out`. `parts` holds `lead` frames before them, and some after."""
    channels = parts[0].shape[1]
    # The span begins on a whole output frame only after a whole number of its own ratio's periods.
    padding = -lead % (frames // gcd(frames, frames_out))
    skipped = (padding + lead) * frames_out // frames
    padded = join([silence(padding, channels), *parts], channels)
    return _resample(padded, frames, frames_out)[skipped : skipped + frames_out]


def _resample(samples: Samples, rate_in: int, rate_out: int) -> Samples:
    return np.ascontiguousarray(soxr.resample(samples, rate_in, rate_out))


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
