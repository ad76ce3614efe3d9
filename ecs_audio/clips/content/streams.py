"""Clips that are decoded while they play."""

import contextlib
import dataclasses
import functools
import logging
from collections import Counter

from ecs_audio.clips.clip_file import ClipFile, open_file, stamp_of
from ecs_audio.clips.content.base import LEAD_SECONDS, START_SECONDS, Content, Context
from ecs_audio.clips.content.clicks import REACH_FRAMES
from ecs_audio.clips.content.decoding import JOIN_FRAMES, Decoding, decay
from ecs_audio.clips.content.region import Region, choose_region
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.ring import KEPT_BEHIND, RING_FRAMES, Ring
from ecs_audio.clips.files import MAX_FRAMES
from ecs_audio.clips.formats.reader import Reader
from ecs_audio.clips.resample.timeline import PIECE_FRAMES, Loop, Ratio, convert
from ecs_audio.clips.samples import Samples, join, silence
from ecs_audio.errors import LoadError
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.resampling import MAX_TAPS
from ecs_audio_backends.engine.rows.sources import STREAM, SampleSource

log = logging.getLogger("ecs_audio")

HEAD_SECONDS = 1.35  # At 48 kHz it is converted in one piece.
RING_SECONDS = 5.5
STREAM_COST_SECONDS = 12.0
"""A voice's ring, decoder and buffers take about the memory of this much sound."""


class Streamed(Content):
    """It keeps only the file's head decoded, so that a voice can start from the beginning at once.

    Each voice decodes the rest for itself. With `may_share`, voices share one decoded copy while that is cheaper.
    """

    file: ClipFile

    def __init__(self, context: Context, file: ClipFile, reader: Reader, head_seconds: float, may_share: bool) -> None:
        super().__init__(context, file.name, file.frequency, file.frames, file)
        self._may_share = may_share
        self._streams: dict[int, _Stream] = {}
        self._shared: Resident | None = None
        self._sharers: Counter[int] = Counter()  # By the id of their source.
        self._take_up(file, reader, head_seconds)

    def samples(self) -> Samples:
        self._follow_file()
        with self.file.reopen() as reader:
            return convert(reader.read_all(MAX_FRAMES), self.frequency, self.rate_out)

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        if not self.context.mixes:
            return self._silent_source(self.region(options))
        self._follow_file()
        if shared := self._shared_copy(start):
            source = shared.source(options, start)
            source.kind = STREAM  # Though it may be whole by now, it starts together with other streams.
            self._sharers[id(source)] += 1
            self.context.on_release[id(source)] = self._take_back
            self._count_bytes()
            return source
        region = self.region(options)
        first = max(0, int(start) - MAX_TAPS)
        frames = max(RING_FRAMES, int(RING_SECONDS * self.rate_out))
        head = self._head_for(region, first)
        ring = Ring(self.context.controller, STREAM, frames, head, first)
        self._lay_out(ring.source, region, self.frames if self.exact else None)
        stream = self._streams[id(ring.source)] = _Stream(self, ring, head, options)
        self.context.on_release[id(ring.source)] = self._take_back
        self.context.pump.add(stream)
        return ring.source

    def tidy(self) -> None:
        if self._shared and not self._sharers:
            self._shared.stop_filling()
            self._shared = None
        self._count_bytes()

    def own_bytes(self, source: SampleSource) -> int:
        return source.rest.nbytes if id(source) in self._streams else 0

    def _take_back(self, source: SampleSource) -> None:
        key = id(source)
        if stream := self._streams.pop(key, None):
            self.context.pump.remove(stream)
        elif self._sharers[key] > 1:
            self._sharers[key] -= 1
            return
        else:
            del self._sharers[key]
            self.context.changed.append(self)
        del self.context.on_release[key]

    def _take_up(self, file: ClipFile, reader: Reader, head_seconds: float) -> None:
        """Decodes the head of a version of the file, and closes the reader. Raises LoadError."""
        # A member of an archive is unpacked only once.
        unpacked = reader.origin if isinstance(reader.origin, bytes) and reader.origin is not file.origin else None
        file = file if unpacked is None else dataclasses.replace(file, origin=unpacked)
        with contextlib.closing(Decoding(file, self.context.controller, reader=reader)) as decoding:
            wanted = round(head_seconds * self.rate_out)
            parts = list[Samples]()
            while decoding.position < wanted and len(block := decoding.read(wanted - decoding.position)):
                parts.append(block)
            if not parts:
                raise LoadError(f"cannot load {file.name}: it holds no audio (0 frames)")
            if decoding.length is not None:
                file.frames = decoding.length
                file.exact = True
        self.head = join([*parts, silence(0, file.channels)], file.channels)
        self._shared = None
        self._ratio = Ratio(file.frequency, self.rate_out)
        self._unpacked_bytes = len(unpacked or b"")
        self.file = file
        self.frequency = file.frequency
        self.frames = file.frames
        self.exact = file.exact
        self.loop_points = file.loop_points
        file.copied = self.context.copies_files
        self._count_bytes()

    def _follow_file(self) -> None:
        """So that a voice never plays the head of one file and the rest of another."""
        if stamp_of(self.file.origin) not in (None, self.file.stamp):
            with contextlib.suppress(LoadError):  # It may be half written, so its voice waits for it.
                self._take_up(*open_file(self.file.origin, self.name), START_SECONDS)
                self.context.changed.append(self)

    def _shared_copy(self, start: float) -> Resident | None:
        shared = None if self._shared is None or self._shared.stale else self._shared
        seconds = self.frames / self.frequency
        if shared is None and not (
            self._may_share and self.exact and seconds <= STREAM_COST_SECONDS * (len(self._streams) + 1)
        ):
            return None
        if shared is None:
            shared = Resident.started(self.context, Decoding(self.file, self.context.controller), self.head)
            shared.fill_later()
            self._shared = shared
            self.context.changed.append(self)
        # Decoding up to a far place would take longer than seeking to it.
        ahead = min(start / self.rate_out, seconds) - shared.filled / self.rate_out
        return shared if ahead <= 2 * STREAM_COST_SECONDS else None

    def _head_for(self, region: Region, first: int) -> Samples:
        """As much of the head as a voice can play, if that gives its worker time to follow it up."""
        frames = len(self.head)
        if region.loop_start is not None:
            frames = min(frames, self._ratio.patch_start(min(region.end or self.frames, self.frames)))
        elif self._extent(region, self.frames if self.exact else None)[0] <= frames:
            return self.head
        return self.head[: frames if frames - first >= LEAD_SECONDS * self.rate_out else 0]

    def _count_bytes(self) -> None:
        self.nbytes = self.head.nbytes + self._unpacked_bytes + (self._shared.nbytes if self._shared else 0)


def _loop_of(options: PlayOptions, file: ClipFile) -> Loop | None:
    region = choose_region(options, file.frequency, file.frames if file.exact else None, file.loop_points)
    return None if region.loop_start is None else (region.loop_start, region.end)


class _Stream:
    """The job that keeps one voice's ring full."""

    def __init__(self, content: Streamed, ring: Ring, head: Samples, options: PlayOptions) -> None:
        self._content = content
        self._ring = ring
        self._loops = options.loop
        self._to_the_end = content.region(options).end is None
        self._decoding = Decoding(content.file, content.context.controller, functools.partial(_loop_of, options))
        self._decoding.move_to(ring.written, head)
        self._last_frame = head[-1:]
        self._waited_at = -1
        self._seam_checked = not options.loop

    def urgency(self) -> float:
        ring = self._ring
        room = ring.room
        wanted = room >= PIECE_FRAMES + JOIN_FRAMES and ring.written < ring.source.limit and self._decoding.is_due
        return room if wanted else 0

    def work(self) -> None:
        ring = self._ring
        decoding = self._decoding
        if ring.read() - MAX_TAPS > ring.written:  # A late start has skipped ahead.
            ring.source.first = ring.written = ring.read() - MAX_TAPS
            decoding.move_to(ring.written)
        block = decoding.try_read()
        ring.source.stalled = block is None
        if block is None:
            # Only a voice that has stopped moving can end with no click.
            if not self._loops and decoding.is_overdue and self._waited_at == ring.read():
                log.warning("The sound %s ends early, as its file has not come back.", self._content.name)
                ring.end_at(self._waited_at)
            self._waited_at = ring.read()
        elif decoding.replaced and not self._loops:
            log.warning("The sound %s ends early, as its file was replaced while it played.", self._content.name)
            if len(self._last_frame):
                ring.write(decay(self._last_frame))
            ring.end_at(ring.written)
        else:
            self._write(block)

    def close(self) -> None:
        self._decoding.close()

    def _write(self, block: Samples) -> None:
        ring = self._ring
        source = self._ring.source
        if (end := self._decoding.end) is not None:
            self._learn_end(end)
        if not len(block):
            ring.end_at(min(source.limit, ring.written))
            return
        ring.write(block)
        self._last_frame = block[-1:].copy()
        if not self._seam_checked and ring.written >= source.lap_end + REACH_FRAMES:
            self._seam_checked = True
            if source.lap_end - REACH_FRAMES >= max(source.first, ring.written - ring.frames + KEPT_BEHIND):
                self._content.check_seam(source)

    def _learn_end(self, end: int) -> None:
        """A header's length is only a hint."""
        content = self._content
        source = self._ring.source
        decoding = self._decoding
        if not self._loops:
            self._ring.end_at(min(source.limit, end))
        elif end:
            source.lap_start = source.lap_start if source.lap_start < end else 0
            source.lap_end = end
        if self._to_the_end and decoding.file is content.file and decoding.length:
            content.frames = content.file.frames = decoding.length
            content.exact = content.file.exact = True
