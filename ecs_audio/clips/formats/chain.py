"""Several streams in one file, played one after another: a chained Ogg, or MP3s that were joined or damaged."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import soxr

from ecs_audio.clips.formats.decoder import DAMAGED, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.samples import Samples

# A link in another rate or layout is converted whole, in memory. This is 23 minutes at 48 kHz.
_MAX_CONVERTED_FRAMES = 1 << 26


class ChainLink(NamedTuple):
    """One stream of a chain. It plays `frames` of its frames, from `first` on."""

    open: Callable[[], Decoder]
    frequency: int
    channels: int
    frames: int
    first: int = 0


class ChainedDecoder(Decoder):
    """Plays links at the rate of the first, with one of them open at a time."""

    exact = True

    def __init__(self, file: FileBytes, format: str, links: list[ChainLink]) -> None:
        self.format = format
        self._links = links
        self.frequency = links[0].frequency
        self.channels = max(link.channels for link in links)
        self._lengths = [round(link.frames * self.frequency / link.frequency) for link in links]
        for link, length in zip(links, self._lengths, strict=True):
            if link.channels != self.channels > 2:
                raise file.error("it joins surround streams that differ in channels")
            if self._differs(link) and max(link.frames, length) > _MAX_CONVERTED_FRAMES:
                raise file.error("it joins long streams that differ in rate or channels; save it again as one")
        *self._starts, self.frames = accumulate(self._lengths, initial=0)
        self._index = 0
        self._decoder = links[0].open()
        self.speakers = self._decoder.speakers
        self._converted: Samples | None = None
        self._offset = 0
        """The position within the open link."""

    def _differs(self, link: ChainLink) -> bool:
        return (link.frequency, link.channels) != (self.frequency, self.channels)

    def _select(self, index: int, offset: int) -> None:
        if index != self._index:
            self._decoder.close()
            self._decoder = self._links[index].open()
            self._index = index
            self._converted = None
        self._offset = offset

    def read_into(self, out: Samples) -> int:
        count = self._read_link(out)
        while count < len(out) and self._index + 1 < len(self._links):
            self._select(self._index + 1, 0)
            count += self._read_link(out[count:])
        return count

    def _read_link(self, out: Samples) -> int:
        link = self._links[self._index]
        out = out[: max(0, self._lengths[self._index] - self._offset)]
        if not len(out):
            return 0
        if self._differs(link):
            if self._converted is None:
                self._converted = self._convert(link)
            part = self._converted[self._offset :][: len(out)]
            out[: len(part)] = part
            out[len(part) :] = 0
            count = len(out)
        else:
            count = self._decode(link.first + self._offset, out)
        self._offset += count
        return count

    def _decode(self, frame: int, out: Samples) -> int:
        self._decoder.seek(frame)
        count = self._decoder.read_into(out)
        if count < len(out):
            self.damage = DAMAGED
        return count

    def _convert(self, link: ChainLink) -> Samples:
        samples = np.zeros((link.frames, link.channels), np.float32)
        self._decode(link.first, samples)
        return samples if link.frequency == self.frequency else soxr.resample(samples, link.frequency, self.frequency)

    def seek(self, frame: int) -> None:
        index = bisect_right(self._starts, frame) - 1
        self._select(index, frame - self._starts[index])

    def close(self) -> None:
        self._decoder.close()
