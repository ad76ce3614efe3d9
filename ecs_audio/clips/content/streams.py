"""Clips that are decoded while they play."""

import contextlib
import dataclasses
import functools
import logging
from collections import Counter

from ecs_audio.clips.content.base import LEAD_SECONDS, START_SECONDS, Content, Context
from ecs_audio.clips.content.decoding import JOIN_FRAMES, Decoding, decay
from ecs_audio.clips.content.region import Region, choose_region
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.content.ring import RING_FRAMES, RING_SECONDS, Ring
from ecs_audio.clips.formats.clip_file import ClipFile, open_file
from ecs_audio.clips.formats.reader import MAX_FRAMES, Reader
from ecs_audio.clips.origins import stamp_of
from ecs_audio.clips.resample.timeline import PIECE_FRAMES, Loop, Ratio, clamp_loop, convert
from ecs_audio.clips.samples import Samples, join, silence
from ecs_audio.clips.seams import SEAM_REACH
from ecs_audio.errors import LoadError
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.resampling import MAX_TAPS
from ecs_audio_backends.engine.rows.sources import STREAM, SampleSource

log = logging.getLogger("ecs_audio")

HEAD_SECONDS = 1.35  # At 48 kHz it is converted in one piece.
STREAM_COST_SECONDS = 12.0
"""A voice's ring, decoder and buffers take about the memory of this much sound."""


class Streamed(Content):
    """It keeps only the file's head decoded, so that a voice can start from the beginning at once.

    Each voice decodes the rest for itself. With `may_share`, voices share one decoded copy while that is cheaper.
    With `hurried`, as for a first play, the head is shorter.
    """

    file: ClipFile

    def __init__(self, context: Context, file: ClipFile, reader: Reader, hurried: bool, may_share: bool) -> None:
        super().__init__(context, file.name, file.frequency, file.frames, file)
        self._hurried = hurried
        self._may_share = may_share
        self._streams: dict[int, _Stream] = {}
        """The job of each voice that has a ring of its own, by the id of its source."""
        self._shared: Resident | None = None
        self._sharers: Counter[int] = Counter()
        """How many voices are on each source of a shared copy, by its id."""
        self._decode_head(file, reader, START_SECONDS if hurried else HEAD_SECONDS)

    @property
    def is_partial(self) -> bool:
        return self._hurried

    def samples(self) -> Samples:
        self._follow_file()
        with self.file.reopen() as reader:
            return convert(reader.read_all(MAX_FRAMES), self.frequency, self.rate_out)

    def source(self, options: PlayOptions, start: float) -> SampleSource:
        if not self.context.mixes:
            return self._silent_source(self.region(options))
        self._follow_file()
        shared = self._shared_copy(start)
        source = self._shared_source(shared, options, start) if shared else self._own_source(options, start)
        self.context.on_release[id(source)] = self._take_back
        return source

    def _shared_source(self, shared: Resident, options: PlayOptions, start: float) -> SampleSource:
        source = shared.source(options, start)
        source.kind = STREAM  # Though it may be whole by now, it starts together with other streams.
        self._sharers[id(source)] += 1
        self._count_bytes()
        return source

    def _own_source(self, options: PlayOptions, start: float) -> SampleSource:
        region = self.region(options)
        first = max(0, int(start) - MAX_TAPS)
        frames = max(RING_FRAMES, int(RING_SECONDS * self.rate_out))
        head = self._head_for(region, first)
        ring = Ring(self.context.controller, STREAM, frames, head, first)
        self._lay_out(ring.source, region, self.frames if self.exact else None)
        stream = _Stream(self, ring, head, options)
        self._streams[id(ring.source)] = stream
        self.context.pump.add(stream)
        return ring.source

    def tidy(self) -> None:
        # A short file is streamed only if its length was unknown at its first play. Its shared copy stays.
        is_short = self.frames < self.context.stream_seconds * self.frequency
        if self._shared and not self._sharers and not is_short:
            shared = self._shared
            self._shared = None
            shared.stop_filling()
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

    def _decode_head(self, file: ClipFile, reader: Reader, head_seconds: float) -> None:
        """Decodes the head of a version of the file, and closes the reader. Raises LoadError."""
        # A member of an archive is unpacked only once.
        unpacked = reader.origin if isinstance(reader.origin, bytes) and reader.origin is not file.origin else None
        if unpacked is not None:
            file = dataclasses.replace(file, origin=unpacked, stamp=None)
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
        """Decodes the head again if the file has changed, so that no voice plays parts of two versions."""
        if stamp_of(self.file.origin) not in (None, self.file.stamp):
            with contextlib.suppress(LoadError):  # It may be half written, so its voice waits for it.
                self._decode_head(*open_file(self.file.origin, self.name), START_SECONDS)
                self.context.changed.append(self)

    def _shared_copy(self, start: float) -> Resident | None:
        """The decoded copy for a voice that starts at `start`, or None if the voice should have a ring of its own."""
        seconds = self.frames / self.frequency
        shared = self._shared
        if shared is None or shared.stale:
            is_cheaper = seconds <= STREAM_COST_SECONDS * (len(self._streams) + 1)
            if not (self._may_share and self.exact and is_cheaper):
                return None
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
        elif self._bounds_of(region, self.frames if self.exact else None).limit <= frames:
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
        self._region = content.region(options)
        self._decoding = Decoding(content.file, content.context.controller, functools.partial(_loop_of, options))
        self._decoding.move_to(ring.written, head)
        self._last_frame = head[-1:]
        self._waited_at = -1
        self._seam_checked = not options.loop
        self._before_seam: Samples | None = None

    def urgency(self) -> float:
        ring = self._ring
        room = ring.room
        wanted = room >= PIECE_FRAMES + JOIN_FRAMES and ring.written < ring.source.limit and self._decoding.is_due
        return room if wanted else 0

    def work(self) -> None:
        ring = self._ring
        decoding = self._decoding
        ring.skip_to_voice()
        if decoding.position != ring.written:
            decoding.move_to(ring.written)
        block = decoding.try_read()
        ring.source.stalled = block is None
        if block is None:
            self._wait_for_file()
        elif decoding.replaced and not self._loops:
            self._end_early()
        else:
            self._write(block)

    def close(self) -> None:
        self._decoding.close()

    def _wait_for_file(self) -> None:
        frame = self._ring.read()
        # Only a voice that has stopped moving can end with no click.
        if not self._loops and self._decoding.is_overdue and self._waited_at == frame:
            log.warning("The sound %s ends early, as its file has not come back.", self._content.name)
            self._ring.end_at(frame)
        self._waited_at = frame

    def _end_early(self) -> None:
        log.warning("The sound %s ends early, as its file was replaced while it played.", self._content.name)
        if len(self._last_frame):
            self._ring.write(decay(self._last_frame))
        self._ring.end_at(self._ring.written)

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
        if not self._seam_checked and self._decoding.length:
            with contextlib.suppress(LoadError):  # The next block meets the same error, and reports it.
                self._check_seam(*clamp_loop(self._region.loop_start or 0, None, self._decoding.length))

    def _check_seam(self, start: int, end: int) -> None:
        """Takes each side of the seam while the decoder is there, so that the check costs no seek."""
        decoding = self._decoding
        if self._before_seam is None:
            self._before_seam = decoding.read_original(max(start, end - SEAM_REACH), SEAM_REACH)
        if self._ring.written > self._ring.source.lap_end:
            self._seam_checked = True
            if not decoding.replaced:
                self._content.check_seam(self._before_seam, decoding.read_original(start, SEAM_REACH), start, end)

    def _learn_end(self, end: int) -> None:
        """Takes up where the first pass really ends, as a header's length is only a hint."""
        content = self._content
        source = self._ring.source
        decoding = self._decoding
        if not self._loops:
            self._ring.end_at(min(source.limit, end))
        elif end:
            source.lap_start = source.lap_start if source.lap_start < end else 0
            source.lap_end = end
        if self._region.end is None and decoding.file is content.file and decoding.length:
            content.file.frames = decoding.length
            content.file.exact = True
            content.frames = decoding.length
            content.exact = True
