"""A converted clip's frames at their own rate, from which a loop's seam is converted."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ecs_audio.clips.formats.buffered import BufferedReader
from ecs_audio.clips.formats.clip_file import ClipFile
from ecs_audio.clips.resample.timeline import Ratio, Read, Timeline, reading
from ecs_audio.clips.samples import Samples
from ecs_audio.clips.seams import SEAM_REACH
from ecs_audio.errors import LoadError

_STEP_BLOCK_FRAMES = 64
# What may be kept around steps: a share of the clip, less what a short one needs for its seam.
_STEPS_SHARE = 0.045
_SEAM_FRAMES = 1000


class ConvertedSeam(NamedTuple):
    """A loop's seam at the mixer's rate, and the original frames on each side of it."""

    patch: Samples
    """The frames from the seam's `patch_start` to its `wrap_end`."""
    ending: Samples
    opening: Samples


class Originals:
    """Reads the original frames from the file again. With no file, it converts the clip back.

    Converting back is right but for the ringing around a sudden step, so the frames around the clip's ends and loop
    points are kept as they were.
    """

    def __init__(self, ratio: Ratio, file: ClipFile | None, frames: int, loop_points: Iterable[int]) -> None:
        self._ratio = ratio
        self._file = file
        self._frames = frames
        self._wanted = {self._around(point, point) for point in (0, frames, *loop_points)}
        self._kept: dict[int, Samples] = {}
        self.nbytes = 0

    def keep_from(self, first: int, samples: Samples) -> None:
        """Keeps those of the original frames from `first` on that are wanted."""
        for start, end in [span for span in self._wanted if first <= span[0] and span[1] <= first + len(samples)]:
            self._wanted.discard((start, end))
            if end - start > len(self._kept.get(start, ())):
                self._kept[start] = samples[start - first : end - first].copy()
                self.nbytes += self._kept[start].nbytes

    def want_steps(self, samples: Samples) -> None:
        """For a clip with no file: its sharpest steps may be the edges of sounds that a game loops by region."""
        count = int((_STEPS_SHARE * len(samples) - _SEAM_FRAMES) / (_STEP_BLOCK_FRAMES + 2 * self._ratio.context))
        if count > 0:
            blocks = (len(samples) - 2) // _STEP_BLOCK_FRAMES
            bends = np.diff(samples[: blocks * _STEP_BLOCK_FRAMES + 2], 2, axis=0).reshape(blocks, -1)
            for block in np.argsort(np.abs(bends, out=bends).max(axis=1))[-count:].tolist():
                self._wanted.add(self._around(block * _STEP_BLOCK_FRAMES, (block + 1) * _STEP_BLOCK_FRAMES))

    def convert_seam(self, samples: Samples, start: int, end: int, hurry: bool) -> ConvertedSeam:
        """`samples` is the converted clip. With `hurry`, the file is not read if both ends of the loop were kept."""
        channels = samples.shape[1]
        file = self._file
        if file is not None and not (hurry and self._keeps(start) and self._keeps(end)):
            with contextlib.suppress(LoadError), contextlib.closing(BufferedReader(file.reopen, channels)) as reader:
                converted = self._convert(reader.read, channels, start, end)
                if not file.was_overwritten():
                    return converted
        return self._convert(lambda first, count: self.recover(samples, first, count), channels, start, end)

    def _convert(self, read: Read, channels: int, start: int, end: int) -> ConvertedSeam:
        seam = self._ratio.seam(start, end)
        frames = seam.wrap_end - seam.patch_start
        ending = read(max(start, end - SEAM_REACH), SEAM_REACH)
        patch = Timeline(read, self._ratio, channels, (start, end)).frames(seam.patch_start, frames)
        if len(patch) < frames:
            raise LoadError("the file has no frames now")
        return ConvertedSeam(patch.copy(), ending, read(start, SEAM_REACH))

    def recover(self, samples: Samples, first: int, count: int) -> Samples:
        """Original frames, from the converted clip in `samples` and from those that were kept."""
        end = min(first + count, self._frames)
        channels = samples.shape[1]
        result = np.zeros((max(0, end - first), channels), np.float32)
        back = Timeline(reading(samples), Ratio(*self._ratio.rates[::-1]), channels).frames(first, len(result))
        result[: len(back)] = back
        for start, kept in list(self._kept.items()):
            low = max(first, start)
            high = min(end, start + len(kept))
            if low < high:
                result[low - first : high - first] = kept[low - start : high - start]
        return result

    def _keeps(self, point: int) -> bool:
        start, end = self._around(point, point)
        return len(self._kept.get(start, ())) >= end - start

    def _around(self, start: int, end: int) -> tuple[int, int]:
        return max(0, start - self._ratio.context), min(self._frames, end + self._ratio.context)
