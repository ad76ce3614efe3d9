"""Decoding through PyAV, the optional extra for what libsndfile cannot read."""

import gc
import os
import re
import weakref
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import numpy as np

from ecs_audio.clips.formats.decoder import CUT_SHORT, DAMAGED, Decoder
from ecs_audio.clips.formats.mp4 import Outline, outline, tagged_frames
from ecs_audio.clips.formats.source import ByteSource
from ecs_audio.clips.samples import Samples, as_float, silence
from ecs_audio.options import MAX_SECONDS

DEMUXERS = {
    "m4a": "mov",
    "webm": "matroska",
    "wma": "asf",
    "wavpack": "wv",
    **{name: name for name in ("aac", "ac3", "eac3", "dts", "ape", "tta", "mpc", "mpc8", "amr", "qoa", "xwma")},
    **{name: name for name in ("ogg", "wav", "aiff", "caf")},
}
"""FFmpeg's demuxer for each format. It is never left to choose one, for some open the files and addresses that a file
names (hls, dash, concat, sdp). Of these only mov can, and only with its option `enable_drefs`, which is off."""

# FFmpeg guesses the length of these from the bit rate.
_WITHOUT_LENGTH = "aac", "ac3", "eac3", "dts", "amr", "xwma"
# A container's length may count priming, padding and a whole last packet.
_LENGTH_TOLERANCE_SECONDS = 0.25
_EXACT_LENGTH = "wavpack", "tta", "ape"
_BLOCK_FRAMES = 1 << 16
_MAX_BAD_PACKETS = 64


class PyavDecoder(Decoder):
    """Decodes inside an FFmpeg filter graph, which releases the GIL once a block instead of several times a packet.

    A seek backwards decodes from the start. Nothing else is exact: AAC's noise depends on all that came before,
    and WebM's timestamps are whole milliseconds.
    """

    stores_floats = True
    exact = False

    def __init__(self, source: ByteSource, format: str) -> None:
        try:
            import av
        except ImportError as error:
            raise source.error(f"this {format} file needs PyAV: pip install 'ecs-audio[av]'") from error
        self._source = source
        self.format = format
        self._remove_copy: Callable[[], object] | None = None
        self._end: int | None = None
        self._options = ""
        self._least_seconds = 0.0
        self._blocks: Generator[Samples, None, None] | None = None
        self._url = f"file:{self._copy_to_disk(source.origin) if isinstance(source.origin, bytes) else source.origin}"
        self._restart(0)
        mp4 = outline(source) if format == "m4a" else None
        try:
            with self._open_container((mp4 and mp4.abridged) or self._url) as container:
                stream = container.streams.audio[0]
                codec = stream.codec_context
                self._stream_index = stream.index
                self._layout = codec.layout.name
                self.frequency = codec.sample_rate
                self.channels = codec.layout.nb_channels
                self._names_speakers = not self._layout.endswith(" channels")
                if not self._names_speakers:
                    self._layout = f"{self.channels}c"
                self.speakers = [channel.name for channel in codec.layout.channels]
                seconds = mp4.seconds if mp4 and mp4.abridged else (container.duration or 0) / av.time_base
                self.frames = max(1, round(seconds * self.frequency))
                if format not in _WITHOUT_LENGTH and len(container.streams) == 1:
                    self._least_seconds = seconds - (0.001 if format in _EXACT_LENGTH else _LENGTH_TOLERANCE_SECONDS)
                self.tags = {**container.metadata, **stream.metadata}
                if mp4 and stream.index == 0:
                    self._follow_outline(mp4, stream)
        except (av.FFmpegError, IndexError, AttributeError, ValueError) as error:
            self.close()
            raise source.error(f"it is a damaged {format} file, or holds no audio") from error

    def _copy_to_disk(self, data: bytes) -> str:
        """A filter graph reads only named files."""
        import tempfile

        try:
            with tempfile.NamedTemporaryFile(prefix="ecs-audio-", delete=False) as copy:
                self._remove_copy = weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
                copy.write(data)
        except OSError as error:
            self.close()
            raise self._source.error(f"its temporary copy cannot be written: {error}") from error
        return copy.name

    def _open_container(self, file: Any) -> Any:
        import av

        # From PyAV 19 on, tags that are not UTF-8 are let through without being asked.
        lenient: Any = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
        return av.open(file, "r", DEMUXERS[self.format], **lenient)

    def _follow_outline(self, mp4: Outline, stream: Any) -> None:
        seconds = mp4.end or tagged_frames(self.tags or {}, stream.duration or 0) * stream.time_base
        if seconds > 0:
            self._end = round(min(seconds, MAX_SECONDS) * self.frequency)
            if self._end and mp4.is_whole and (mp4.is_uncut or not mp4.end):
                self.frames = self._end
                self.exact = True
        if not mp4.is_whole:
            self.damage = CUT_SHORT
        if mp4.is_uncut and stream.codec_context.name == "aac":
            # FFmpeg then still drops the priming, but opens a long file in half the time, and leaves the end to us.
            self._options = ":format_opts=advanced_editlist=0"

    def _restart(self, frame: int) -> None:
        if self._blocks:
            self._blocks.close()
        self._blocks = None
        self._pending = silence(0, 1)
        self._position = frame

    def _decode_from(self, frame: int) -> Generator[Samples, None, None]:
        self._source.require_open()
        has_decoded = yield from self._graph_blocks(frame)
        if not has_decoded and not self._names_speakers:
            # A graph refuses every frame of a decoder that names no speakers, such as Speex's.
            yield from self._packet_blocks(frame)
        elif not has_decoded:
            self.damage = self.damage or DAMAGED
        # Each block is used up before the next is asked for, so the position is the file's end.
        if self._position / self.frequency < self._least_seconds:
            self.damage = CUT_SHORT

    def _packet_blocks(self, skipped: int) -> Generator[Samples, None, None]:
        import av

        try:
            with self._open_container(self._url) as container:
                for block in container.decode(container.streams[self._stream_index]):
                    if skipped < block.samples and block.layout.nb_channels == self.channels:
                        stored = block.to_ndarray()
                        interleaved = stored.T if block.format.is_planar else stored.reshape(block.samples, -1)
                        yield as_float(interleaved[skipped:])
                    skipped = max(0, skipped - block.samples)
        except av.FFmpegError:
            self.damage = CUT_SHORT

    def _graph_blocks(self, frame: int) -> Generator[Samples, None, bool]:
        """Returns False if it met nothing but errors."""
        import av

        graph = av.filter.Graph()
        try:
            self._build(graph, frame)
            bad_packets = 0
            has_decoded = False
            while bad_packets < _MAX_BAD_PACKETS:
                try:
                    block: Any = graph.pull()
                except av.EOFError:
                    break
                except av.FFmpegError:
                    # Stopping here would lose the frames that the graph has gathered.
                    bad_packets += 1
                    continue
                if bad_packets:
                    self.damage = self.damage or DAMAGED
                bad_packets = 0
                has_decoded = True
                plane = memoryview(block.planes[0])
                yield np.frombuffer(plane, np.float32, block.samples * self.channels).reshape(-1, self.channels)
            if bad_packets and has_decoded:
                self.damage = CUT_SHORT
            return has_decoded or not bad_packets
        finally:
            _break_cycle(graph)
            del graph  # An exception's traceback would keep it.

    def _build(self, graph: Any, frame: int) -> None:
        import av

        escaped = re.sub(r"[\\':=\s]", r"\\\g<0>", self._url)
        source = (
            f"filename={escaped}:format_name={DEMUXERS[self.format]}:stream_index={self._stream_index}:dec_threads=1"
        )
        try:
            graph.link_nodes(
                graph.add("amovie", os.fsencode(source + self._options)),  # PyAV 17 takes only ASCII as text.
                graph.add("aformat", sample_fmts="flt", sample_rates=str(self.frequency), channel_layouts=self._layout),
                graph.add("atrim", f"start_sample={frame}" + (f":end_sample={self._end}" if self._end else "")),
                graph.add("asetnsamples", nb_out_samples=str(_BLOCK_FRAMES), pad="0"),
                graph.add("abuffersink"),
            ).configure()
            return
        except av.FFmpegError as error:
            cause = str(error)
        del graph  # The traceback would keep it, and its file open.
        raise self._source.error(f"it cannot be decoded ({cause})")

    def _take(self, limit: int) -> Samples:
        self._blocks = self._blocks or self._decode_from(self._position)
        if not len(self._pending):
            self._pending = next(self._blocks, self._pending)
        taken = self._pending[:limit]
        self._pending = self._pending[limit:]
        self._position += len(taken)
        return taken

    def read_into(self, out: Samples) -> int:
        count = 0
        while count < len(out) and len(taken := self._take(len(out) - count)):
            # A memoryview copies without releasing the GIL.
            out[count : count + len(taken)].data.cast("B")[:] = taken.data.cast("B")
            count += len(taken)
        return count

    def seek(self, frame: int) -> None:
        # Starting again is one call into FFmpeg, while going on takes one a block.
        if not 0 <= frame - self._position <= max(self._position // 4, _BLOCK_FRAMES):
            self._restart(frame)
        while self._position < frame and len(self._take(frame - self._position)):
            pass

    def close(self) -> None:
        self._restart(0)
        if self._remove_copy:
            self._remove_copy()


def _break_cycle(graph: object) -> None:
    """In PyAV 18 a graph and its filters refer to each other, so the file would stay open until a collection.

    The graph has no method to close it, and its tables of filters can be reached only as the collector sees them.
    """
    for table in gc.get_referents(graph):
        if isinstance(table, dict | list):
            table.clear()
