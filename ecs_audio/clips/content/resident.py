"""Clips that are decoded whole, into one copy that every voice and every loop shares."""

import functools
import logging
import threading

import numpy as np

from ecs_audio.clips.content.base import LEAD_SECONDS, START_SECONDS, Content, Context
from ecs_audio.clips.content.decoding import Decoding
from ecs_audio.clips.content.originals import Originals
from ecs_audio.clips.content.region import Region
from ecs_audio.clips.content.ring import RING_FRAMES
from ecs_audio.clips.formats.clip_file import ClipFile
from ecs_audio.clips.resample.timeline import Ratio, clamp_loop, convert, converted, converted_length
from ecs_audio.clips.samples import Samples, copy_bytes, silence
from ecs_audio.clips.seams import SEAM_REACH
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.sources import SampleSource

log = logging.getLogger("ecs_audio")

_KEPT_SOURCES = 32
_KEPT_PATCHES_SHARE = 0.04  # Of the clip's memory.
_SHORT_LOOP_FRAMES = 2048  # A shorter loop is repeated up to this, so that the mix seldom has to stitch its laps.
_HURRIED_SECONDS = 1.0  # A loop that ends sooner may not have time for its file to be read again.


class Resident(Content):
    """Samples at the mixer's rate.

    Two things may be left to workers: the rest of a clip of which only the start was decoded, and the patch over the
    seam of a loop at another rate. Until they are there, a source's `written` keeps its voices short of them.
    """

    resident = True
    shares_sources = True

    def __init__(self, context: Context, name: str, frequency: int, frames: int, file: ClipFile | None) -> None:
        """Use `whole` or `started`."""
        super().__init__(context, name, frequency, frames, file)
        self.exact = True
        self._ratio = Ratio(frequency, self.rate_out)
        self._originals = Originals(self._ratio, file, frames, self.loop_points or ()) if self._ratio.converts else None
        self._samples = silence(0, 1)
        self._filler: _Filler | None = None
        self.filled = 0
        """How many frames of the samples have been decoded."""
        self._sources: dict[Region, SampleSource] = {}
        self._unfilled: list[tuple[SampleSource, Region]] = []
        """The sources that wait for frames."""
        self._lock = threading.RLock()

    @classmethod
    def whole(
        cls, context: Context, name: str, samples: Samples, frequency: int, file: ClipFile | None = None
    ) -> "Resident":
        self = cls(context, name, frequency, len(samples), file)
        self._samples = convert(samples, frequency, self.rate_out)
        self.filled = len(self._samples)
        if self._originals:
            if file is None:
                self._originals.want_steps(samples)
            self._originals.keep_from(0, samples)
        self._count_bytes()
        return self

    @classmethod
    def started(cls, context: Context, decoding: Decoding, head: Samples | None = None) -> "Resident":
        """Only the first moment is there, from `head` or decoded now. `fill_later` or `fill_now` brings the rest."""
        file = decoding.file
        self = cls(context, file.name, file.frequency, file.frames, file)
        self._samples = np.empty((converted_length(file.frames, *self._ratio.rates), file.channels), np.float32)
        decoding.observer = self._originals.keep_from if self._originals else None
        if head is None:
            head = decoding.read(round(START_SECONDS * self.rate_out))
        else:
            decoding.move_to(len(head), head)
        self.append(head)
        self._filler = _Filler(self, decoding)
        self._count_bytes()
        return self

    @property
    def is_partial(self) -> bool:
        return self._filler is not None

    @property
    def is_full(self) -> bool:
        return self.filled == len(self._samples)

    def fill_later(self) -> None:
        if filler := self._filler:
            self.context.pump.add(filler)

    def fill_now(self) -> None:
        """Decodes the rest on this thread, and waits for any worker that is at it. Raises LoadError."""
        if filler := self._filler:
            filler.finish()

    def stop_filling(self) -> None:
        """For when no voice is on it, and none will be."""
        filler = self._filler
        self._filler = None  # The two refer to each other, which would keep the samples until a collection.
        if filler:
            self.context.pump.remove(filler)

    def samples(self) -> Samples:
        self.fill_now()
        view = self._samples.view()
        view.flags.writeable = False
        return view

    def original_frames(self, first: int, count: int) -> Samples:
        """Frames at the clip's own rate."""
        samples = self.samples()
        return self._originals.recover(samples, first, count) if self._originals else samples[first : first + count]

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        region = self.region(options)
        source = self._sources.get(region)
        if source is None:
            source = self._new_source(region) if self.context.mixes and self.frames else self._silent_source(region)
            self._keep_source(region, source)
        return source

    def _new_source(self, region: Region) -> SampleSource:
        with self._lock:
            samples = self._samples
            source = new(SampleSource, samples=samples.reshape(-1), channels=samples.shape[1])
            source.wrap_end = len(samples)
            source.written = self._playable(region)
            self._lay_out(source, region, self.frames)
            if self._filler:
                self._unfilled.append((source, region))
                return source
        if self._patch_bytes(region):
            self.context.pump.submit(functools.partial(self._complete, source, region))
        else:
            self._complete(source, region)
        return source

    def _keep_source(self, region: Region, source: SampleSource) -> None:
        """Keeps a source for later voices, and forgets the oldest while there are too many or they are too large."""
        sources = {**self._sources, region: source}
        patches = {each: size for each in sources if (size := self._patch_bytes(each))}
        while len(patches) > 1 and sum(patches.values()) > _KEPT_PATCHES_SHARE * self._samples.nbytes:
            oldest = next(iter(patches))
            del patches[oldest]
            del sources[oldest]
        if len(sources) > _KEPT_SOURCES:
            del sources[next(iter(sources))]
        self._sources = sources
        self._count_bytes()

    def _patch_bytes(self, region: Region) -> int:
        """The size of the patch over a region's seam. Only a loop at another rate has one."""
        if region.loop_start is None or not (self._originals and self.frames and self.context.mixes):
            return 0
        seam = self._ratio.seam(*self._loop(region))
        return (seam.wrap_end - seam.patch_start) * self._samples[:1].nbytes

    def _loop(self, region: Region) -> tuple[int, int]:
        return clamp_loop(region.loop_start or 0, region.end, self.frames)

    def _playable(self, region: Region) -> int:
        """How far a voice may go on a source that is not complete."""
        if region.loop_start is None:
            return self.filled
        frames = min(self.filled, self._ratio.patch_start(self._loop(region)[1]))
        return frames if frames >= LEAD_SECONDS * self.rate_out else 0

    def _complete(self, source: SampleSource, region: Region) -> None:
        """Lets voices play all of a source. The engine reads none of what changes here until `written` does."""
        if source.written == NEVER:
            return
        loops = region.loop_start is not None and self.frames > 0
        if loops:
            self._close_loop(source, *self._loop(region))
        elif self.filled:
            source.wrap_end = self.filled
        self._lay_out(source, region, self.frames)
        self.context.controller.writer(source, "written")(NEVER)

    def _close_loop(self, source: SampleSource, start: int, end: int) -> None:
        if self._originals is None:
            lap = self._samples[start:end]
            more_laps = _SHORT_LOOP_FRAMES // len(lap)
            if more_laps:
                source.rest = np.tile(lap, (more_laps, 1)).reshape(-1)
                source.samples = source.samples[: end * source.channels]
            source.wrap_start = start
            source.wrap_end = end + more_laps * len(lap)
            self.context.pump.submit(lambda: self.check_seam(lap[-SEAM_REACH:], lap[:SEAM_REACH], start, end))
            return
        seam = self._ratio.seam(start, end)
        hurry = self.context.pump.threaded and end < _HURRIED_SECONDS * self.frequency
        patch, ending, opening = self._originals.convert_seam(self._samples[: self.filled], start, end, hurry)
        source.rest = patch.reshape(-1)
        source.samples = source.samples[: seam.patch_start * source.channels]
        source.wrap_start = seam.wrap_start
        source.wrap_end = seam.wrap_end
        self.check_seam(ending, opening, start, end)

    def _count_bytes(self) -> None:
        originals = self._originals.nbytes if self._originals else 0
        self.nbytes = self._samples.nbytes + originals + sum(map(self._patch_bytes, self._sources))

    # The rest is for the job that fills the clip.

    def append(self, block: Samples) -> None:
        block = block[: len(self._samples) - self.filled]
        copy_bytes(self._samples[self.filled :], block)
        self.filled += len(block)

    def publish_frames(self) -> None:
        """Lets the waiting sources play the frames that have come, and completes each loop that has all of its own."""
        ratio = self._ratio
        # The patch over a seam needs some frames from after it.
        decoded = converted(self.filled, self.rate_out, self.frequency) - 4 * ratio.stretch - ratio.period
        completed = []
        with self._lock:
            waiting = []
            for source, region in self._unfilled:
                if region.loop_start is not None and self._loop(region)[1] <= decoded:
                    completed.append((source, region))
                else:
                    self.context.controller.writer(source, "written")(self._playable(region))
                    waiting.append((source, region))
            self._unfilled = waiting
        self._complete_later(completed)

    def end_filling(self, frames: int) -> None:
        """`frames` is the file's true length."""
        with self._lock:
            self.frames = frames
            self._samples = self._samples[: self.filled]
            self._filler = None
        self._complete_later(self._unfilled)
        self._unfilled = []
        self._count_bytes()
        self.context.changed.append(self)

    def end_one_shots(self) -> bool:
        """For a file that stays away. Returns whether loops still wait for it."""
        with self._lock:
            one_shots = [source for source, region in self._unfilled if region.loop_start is None]
            self._unfilled = [(source, region) for source, region in self._unfilled if region.loop_start is not None]
            self._sources = {}
        for source in one_shots:
            if source.limit > self.filled:
                log.warning("The sound %s ends early, as its file has not come back.", self.name)
                self.context.controller.writer(source, "limit")(0)
        return bool(self._unfilled)

    def mark_stale(self) -> None:
        self.stale = True
        self.context.changed.append(self)

    def _complete_later(self, sources: list[tuple[SampleSource, Region]]) -> None:
        for source, region in sources:
            self.context.pump.submit(functools.partial(self._complete, source, region))


class _Filler:
    """The job that decodes the rest of a clip of which only the start was decoded."""

    def __init__(self, content: Resident, decoding: Decoding) -> None:
        self._content = content
        self._decoding = decoding
        self._lock = threading.RLock()

    def urgency(self) -> float:
        return max(1, RING_FRAMES - self._content.filled) if self._decoding.is_due else 0

    def work(self) -> None:
        content = self._content
        with self._lock:
            if content.is_partial:
                self._try_next_block()
        if not content.is_partial:
            content.context.pump.remove(self)

    def finish(self) -> None:
        with self._lock:
            try:
                while self._content.is_partial:
                    self._take(self._decoding.read())
            finally:
                self._decoding.close()

    def close(self) -> None:
        if self._lock.acquire(blocking=False):  # Otherwise `finish` has it, and closes the file itself.
            try:
                self._decoding.close()
            finally:
                self._lock.release()

    def _try_next_block(self) -> None:
        content = self._content
        block = self._decoding.try_read()
        if block is not None:
            self._take(block)
        elif self._decoding.is_overdue:
            content.mark_stale()
            if not content.end_one_shots():
                content.context.pump.remove(self)

    def _take(self, block: Samples) -> None:
        content = self._content
        content.append(block)
        if self._decoding.replaced:
            content.mark_stale()
        if content.is_full:
            content.end_filling(content.frames)
        elif not len(block):
            content.end_filling(self._true_length())
        else:
            content.publish_frames()

    def _true_length(self) -> int:
        """For a file that has ended sooner than its header said."""
        content = self._content
        decoding = self._decoding
        if decoding.length is not None and not decoding.replaced:
            return decoding.length
        return min(content.frames, converted(content.filled, content.rate_out, content.frequency))
