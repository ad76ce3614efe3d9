"""Decoding through PyAV, the optional extra for what libsndfile cannot read."""

import gc
import os
import re
import tempfile
import weakref
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import numpy as np

from ecs_audio.clips.formats.decoder import CUT_SHORT, DAMAGED, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.mp4 import Outline, outline, tagged_frames
from ecs_audio.clips.samples import Samples, as_float, copy_bytes, silence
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

    Beside a busy game, each release can cost milliseconds, and decoding packet by packet is many times slower.

    A seek backwards decodes from the start. Nothing else is exact: AAC's noise depends on all that came before,
    and WebM's timestamps are whole milliseconds.
    """

    stores_floats = True
    exact = False

    def __init__(self, file: FileBytes, format: str) -> None:
        try:
            import av
        except ImportError as error:
            raise file.error(f"this {format} file needs PyAV: pip install 'ecs-audio[av]'") from error
        self._file = file
        self.format = format
        self._remove_copy: Callable[[], object] | None = None
        self._end: int | None = None
        self._options = ""
        self._priming = 0
        """The frames at the start that are ours to drop."""
        self._least_seconds = 0.0
        self._blocks: Generator[Samples, None, None] | None = None
        path = self._copy_to_disk(file.origin) if isinstance(file.origin, bytes) else file.origin
        self._url = f"file:{path}"
        self._restart(0)
        mp4 = outline(file) if format == "m4a" else None
        try:
            with self._open_container((mp4 and mp4.abridged) or self._url) as container:
                stream = container.streams.audio[0]
                self._read_layout(stream)
                tags = {**container.metadata, **stream.metadata}
                self.tags = {name.lower(): text for name, text in tags.items()}
                seconds = mp4.seconds if mp4 and mp4.abridged else (container.duration or 0) / av.time_base
                self._guess_length(seconds, len(container.streams) == 1)
                if mp4 and stream.index == 0:
                    self._follow_outline(mp4, stream)
        except (av.FFmpegError, IndexError, AttributeError, ValueError) as error:
            self.close()
            raise file.error(f"it is a damaged {format} file, or holds no audio") from error

    def _read_layout(self, stream: Any) -> None:
        layout = stream.codec_context.layout
        self._stream_index = stream.index
        self.frequency = stream.codec_context.sample_rate
        self.channels = layout.nb_channels
        self.speakers = [channel.name for channel in layout.channels]
        self._names_speakers = not layout.name.endswith(" channels")
        self._layout = layout.name if self._names_speakers else f"{self.channels}c"

    def _guess_length(self, seconds: float, is_only_stream: bool) -> None:
        """Also notes how short the audio may be before the file counts as cut."""
        self.frames = max(1, round(seconds * self.frequency))
        if is_only_stream and self.format not in _WITHOUT_LENGTH:
            tolerance = 0.001 if self.format in _EXACT_LENGTH else _LENGTH_TOLERANCE_SECONDS
            self._least_seconds = seconds - tolerance

    def _copy_to_disk(self, data: bytes) -> str:
        """A filter graph reads only named files."""
        try:
            with tempfile.NamedTemporaryFile(prefix="ecs-audio-", delete=False) as copy:
                self._remove_copy = weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
                copy.write(data)
        except OSError as error:
            self.close()
            raise self._file.error(f"its temporary copy cannot be written: {error}") from error
        return copy.name

    def _open_container(self, target: Any) -> Any:
        import av

        # From PyAV 19 on, tags that are not UTF-8 are let through without being asked.
        lenient: Any = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
        return av.open(target, "r", DEMUXERS[self.format], **lenient)

    def _follow_outline(self, mp4: Outline, stream: Any) -> None:
        seconds = mp4.end or tagged_frames(self.tags or {}, stream.duration or 0) * stream.time_base
        if seconds > 0:
            self._end = round(min(seconds, MAX_SECONDS) * self.frequency)
            if self._end and mp4.is_whole and (mp4.is_uncut or not mp4.end):
                self.frames = self._end
                self.exact = True
        if not mp4.is_whole:
            self.damage = CUT_SHORT
        # Recent versions of FFmpeg end a track by the movie's coarse clock, which cuts off up to a millisecond.
        codec = stream.codec_context.name
        if mp4.is_uncut and codec == "aac":
            # FFmpeg then still drops the priming, but opens a long file in half the time, and leaves the end to us.
            self._options = ":format_opts=advanced_editlist=0"
        elif mp4.is_uncut:
            self._options = ":format_opts=ignore_editlist=1"
            # The Opus decoder drops its priming by itself.
            self._priming = 0 if codec == "opus" else round(mp4.priming * self.frequency)

    def _restart(self, frame: int) -> None:
        if self._blocks:
            self._blocks.close()
        self._blocks = None
        self._pending = silence(0, 1)
        self._position = frame

    def _decode_from(self, frame: int) -> Generator[Samples, None, None]:
        self._file.require_open()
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
        movie = (
            f"filename={escaped}:format_name={DEMUXERS[self.format]}:stream_index={self._stream_index}:dec_threads=1"
        )
        trim = f"start_sample={self._priming + frame}"
        if self._end:
            trim += f":end_sample={self._priming + self._end}"
        try:
            graph.link_nodes(
                graph.add("amovie", os.fsencode(movie + self._options)),  # PyAV 17 takes only ASCII as text.
                graph.add("aformat", sample_fmts="flt", sample_rates=str(self.frequency), channel_layouts=self._layout),
                graph.add("atrim", trim),
                graph.add("asetnsamples", nb_out_samples=str(_BLOCK_FRAMES), pad="0"),
                graph.add("abuffersink"),
            ).configure()
            return
        except av.FFmpegError as error:
            cause = str(error)
        del graph  # The traceback would keep it, and its file open.
        raise self._file.error(f"it cannot be decoded ({cause})")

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
            copy_bytes(out[count:], taken)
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
