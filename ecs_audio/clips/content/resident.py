"""Clips that are decoded whole, into one copy that every voice and every loop shares."""

import functools
import logging
import threading

import numpy as np

from ecs_audio.clips.clip_file import ClipFile
from ecs_audio.clips.content.base import LEAD_SECONDS, START_SECONDS, Content, Context
from ecs_audio.clips.content.decoding import Decoding
from ecs_audio.clips.content.originals import Originals
from ecs_audio.clips.content.region import Region
from ecs_audio.clips.content.ring import RING_FRAMES, copy_bytes
from ecs_audio.clips.resample.timeline import Ratio, clamp_loop, convert, converted, converted_length
from ecs_audio.clips.samples import Samples, silence
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.sources import SampleSource

log = logging.getLogger("ecs_audio")

_KEPT_SOURCES = 32
_KEPT_PATCHES_SHARE = 0.04  # Of the clip's memory.
_HURRIED_SECONDS = 1.0  # A loop that ends sooner may not have time for its file to be read again.


class Resident(Content):
    """Samples at the mixer's rate.

    A loop at another rate needs a patch over its seam, and a clip that was started quickly lacks all but its start.
    Workers make both, and until they have, a source's `written` keeps its voices short of what is missing.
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
        # By region. The two that most voices play go by `loop` alone, which is quicker.
        self._sources: dict[Region | bool, SampleSource] = {}
        self._patch_bytes: dict[Region | bool, int] = {}
        self._unfilled: list[tuple[SampleSource, Region]] = []
        self._lock = threading.Lock()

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
        moment = round(START_SECONDS * self.rate_out)
        if head is None:
            head = decoding.read(moment)
        else:
            decoding.move_to(len(head), head)
        self._append(head[:moment])
        self._filler = _Filler(self, decoding, head[moment:])
        self._count_bytes()
        return self

    def fill_later(self) -> None:
        if filler := self._filler:
            self.context.pump.add(filler)

    def fill_now(self) -> None:
        """Raises LoadError."""
        if filler := self._filler:
            filler.finish()

    def stop_filling(self) -> None:
        """For when no voice is on it, and none will be."""
        filler = self._filler
        self._filler = None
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
        key = options.loop if options.end is None and options.loop_start is None else self.region(options)
        return self._sources.get(key) or self._add_source(key, self.region(options))

    def _add_source(self, key: Region | bool, region: Region) -> SampleSource:
        samples = self._samples
        loops = region.loop_start is not None
        with self._lock:
            if not self.context.mixes or not self.frames:
                source = self._silent_source(region)
            else:
                source = new(SampleSource, samples=samples.reshape(-1), channels=samples.shape[1])
                source.wrap_end, source.written = len(samples), self._playable(region)
                self._lay_out(source, region, self.frames)
                if self._filler:
                    self._unfilled.append((source, region))
                elif loops and self._originals:
                    self.context.pump.submit(functools.partial(self._complete, source, region))
                else:
                    self._complete(source, region)
                if loops and self._originals:
                    seam = self._ratio.seam(*self._loop(region))
                    self._patch_bytes[key] = (seam.wrap_end - seam.patch_start) * samples[0].nbytes
            self._sources[key] = source
            self._forget_old_sources()
        return source

    def _forget_old_sources(self) -> None:
        sources = self._sources
        patches = self._patch_bytes
        while len(patches) > 1 and sum(patches.values()) > _KEPT_PATCHES_SHARE * self._samples.nbytes:
            self._forget(next(iter(patches)))
        if len(sources) > _KEPT_SOURCES:
            self._forget(next(iter(sources)))
        self._count_bytes()

    def _forget(self, key: Region | bool) -> None:
        del self._sources[key]
        self._patch_bytes.pop(key, None)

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
        samples = self._samples[: self.filled]
        loops = region.loop_start is not None and self.frames > 0
        if loops:
            start, end = self._loop(region)
            if self._originals:
                seam = self._ratio.seam(start, end)
                hurry = self.context.pump.threaded and end < _HURRIED_SECONDS * self.frequency
                source.rest = self._originals.patch(samples, start, end, hurry).reshape(-1)
                source.samples = source.samples[: seam.patch_start * source.channels]
                start = seam.wrap_start
                end = seam.wrap_end
            source.wrap_start = start
            source.wrap_end = end
        elif len(samples):
            source.wrap_end = len(samples)
        self._lay_out(source, region, self.frames)
        self.context.controller.writer(source, "written")(NEVER)
        if loops and self._originals:
            self.check_seam(source)
        elif loops and self.name not in self.context.clicking:
            self.context.pump.submit(functools.partial(self.check_seam, source))

    def _append(self, block: Samples) -> None:
        block = block[: len(self._samples) - self.filled]
        copy_bytes(self._samples[self.filled :], block)
        self.filled += len(block)

    def _publish(self, length: int | None) -> None:
        """Tells the waiting sources of new frames. `length` is the file's, once the last have come."""
        with self._lock:
            if length is not None:
                self.frames = length
                self._samples = self._samples[: self.filled]
                self._filler = None
            filled = converted(self.filled, *self._ratio.rates[::-1]) - 4 * self._ratio.stretch - self._ratio.period
            waiting = self._unfilled
            self._unfilled = []
            for source, region in waiting:
                if length is None and (region.loop_start is None or self._loop(region)[1] > filled):
                    self.context.controller.writer(source, "written")(self._playable(region))
                    self._unfilled.append((source, region))
                else:
                    self.context.pump.submit(functools.partial(self._complete, source, region))

    def _end_one_shots(self) -> bool:
        """For a file that stays away. Returns whether loops still wait for it."""
        with self._lock:
            for source, region in self._unfilled:
                if region.loop_start is None and source.limit > self.filled:
                    log.warning("The sound %s ends early, as its file has not come back.", self.name)
                    self.context.controller.writer(source, "limit")(0)
            self._unfilled = [waiting for waiting in self._unfilled if waiting[1].loop_start is not None]
            self._sources.clear()
            self._patch_bytes.clear()
            return bool(self._unfilled)

    def _count_bytes(self) -> None:
        kept = self._originals.nbytes if self._originals else 0
        self.nbytes = self._samples.nbytes + kept + sum(self._patch_bytes.values())


class _Filler:
    """The job that decodes the rest of a clip that was started quickly."""

    def __init__(self, content: Resident, decoding: Decoding, decoded: Samples) -> None:
        self._content = content
        self._decoding = decoding
        self._decoded = decoded
        self._done = False
        self._lock = threading.RLock()

    def urgency(self) -> float:
        return max(1, RING_FRAMES - self._content.filled) if self._decoding.is_due else 0

    def work(self) -> None:
        content = self._content
        with self._lock:
            if self._done:
                return
            block = self._decoded if len(self._decoded) else self._decoding.try_read()
            if block is not None:
                self._take(block)
            elif self._decoding.is_overdue:
                self._mark_stale()
                if not content._end_one_shots():
                    content.context.pump.remove(self)

    def finish(self) -> None:
        with self._lock:
            try:
                while not self._done:
                    self._take(self._decoded if len(self._decoded) else self._decoding.read())
            finally:
                self._decoding.close()

    def close(self) -> None:
        if self._lock.acquire(blocking=False):  # Otherwise `finish` has it, and closes the file itself.
            self._decoding.close()
            self._lock.release()

    def _take(self, block: Samples) -> None:
        content = self._content
        decoding = self._decoding
        self._decoded = silence(0, 1)
        content._append(block)
        if decoding.replaced:
            self._mark_stale()
        if content.filled == len(content._samples):
            length = content.frames
        elif not len(block):
            length = min(content.frames, converted(content.filled, content.rate_out, content.frequency))
            length = length if decoding.replaced or decoding.length is None else decoding.length
        else:
            content._publish(None)
            return
        self._done = True
        content._publish(length)
        content._count_bytes()
        content.context.changed.append(content)
        content.context.pump.remove(self)

    def _mark_stale(self) -> None:
        self._content.stale = True
        self._content.context.changed.append(self._content)
