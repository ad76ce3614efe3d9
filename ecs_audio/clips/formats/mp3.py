"""MP3 files. libsndfile reads one rightly only if it is whole and a Xing or Info packet states its length.

Any other has its packets counted here, and libsndfile is given clean streams of them. What is kept around damage
follows FFmpeg, so that a file is as long as in the tools that made it.
"""

import struct
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ecs_audio.clips.formats.chain import ChainedDecoder, ChainLink
from ecs_audio.clips.formats.decoder import CUT_SHORT, DAMAGED, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.mpeg import TAGS, Layout, PacketRun, parse_header, runs
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.clips.formats.tags import GaplessTag, gapless_tag, read_tags
from ecs_audio.clips.samples import Samples

_ID3V1_BYTES = 128
_DECODER_DELAY_FRAMES = 529
# A Xing packet has twelve bits each for the priming and the padding.
_MAX_TRIMMED_FRAMES = 2 << 12
# More than the highest bit rate over the lowest.
_SIZE_EXAGGERATION = 64
# Fewer packets than this in a new layout are taken for false headers.
_MIN_STREAM_PACKETS = 3
_MAX_PADDING_BYTES = 1 << 20
# An encoder's priming and padding each take less than this.
_MAX_GAPLESS_PACKETS = 3


class _Xing(NamedTuple):
    """A first packet that describes the stream instead of holding audio. A count that it leaves out is 0."""

    size: int
    packets: int = 0
    stream_bytes: int = 0
    priming: int = 0
    padding: int = 0
    stated_frames: int = 0
    """0 if libsndfile would not recognise the packet."""


@dataclass
class _Mp3Stream:
    """Packets that one decoder can take in turn. The frames from `first` to `end` are played."""

    layout: Layout
    spans: list[range]
    packets: int = 0
    first: int = 0
    padding: int = 0

    @property
    def end(self) -> int:
        return self.packets * self.layout.frames - self.padding


def open_mp3(file: FileBytes, start: int, is_usual_place: bool) -> Decoder:
    """`start` is the first packet. libsndfile finds it unaided only in its usual place, just after the tags."""
    tags = read_tags(file, "mp3")
    xing = _read_xing(file, start)
    has_lame_tag = xing is not None and xing.priming > _DECODER_DELAY_FRAMES
    gapless = None if has_lame_tag else gapless_tag(tags)
    decoder = _open_uncounted(file, start, xing, is_usual_place) if xing and not gapless else None
    decoder = decoder or _open_counted(file, start, gapless)
    decoder.tags = tags
    return decoder


def _open_uncounted(file: FileBytes, start: int, xing: _Xing, is_usual_place: bool) -> Decoder | None:
    """None unless the file is just as long as its Xing packet says."""
    rest = file.at(start + xing.stream_bytes, _ID3V1_BYTES + 1)
    is_whole = start + xing.stream_bytes == file.size or (rest.startswith(b"TAG") and len(rest) == _ID3V1_BYTES)
    if not (xing.stated_frames and is_whole):
        return None
    decoder = SndfileDecoder(file, "mp3", None if is_usual_place else partial(file.view, start))
    if 0 <= xing.stated_frames - decoder.frames < _MAX_TRIMMED_FRAMES:
        return _Uncounted(file, start, decoder)
    decoder.close()
    return None


class _Uncounted(Decoder):
    """A file that seems whole, and so is opened without reading it through. It is counted if it ends too soon."""

    format = "mp3"
    exact = True

    def __init__(self, file: FileBytes, start: int, decoder: Decoder) -> None:
        self._file = file
        self._start = start
        self._decoder = decoder
        self.frequency = decoder.frequency
        self.channels = decoder.channels
        self.frames = decoder.frames
        self.speakers = decoder.speakers
        self._position = 0

    def read_into(self, out: Samples) -> int:
        count = self._decoder.read_into(out)
        if count < min(len(out), self.frames - self._position) and not isinstance(self._decoder, ChainedDecoder):
            self.damage = DAMAGED
            if self._switch_to_counted():
                count = self._decoder.read_into(out)
        self._position += count
        return count

    def _switch_to_counted(self) -> bool:
        counted = _open_counted(self._file, self._start)
        if (counted.frequency, counted.channels) != (self.frequency, self.channels):
            counted.close()
            return False
        self._decoder.close()
        self._decoder = counted
        counted.seek(self._position)
        return True

    def seek(self, frame: int) -> None:
        self._decoder.seek(frame)
        self._position = frame

    def close(self) -> None:
        self._decoder.close()


def _open_counted(file: FileBytes, start: int, gapless: GaplessTag | None = None) -> Decoder:
    streams, damage = _find_streams(file, start)
    if streams and (xing := _read_xing(file, start)):
        packets = sum(stream.packets for stream in streams)
        streams[0].first = xing.priming
        if packets == xing.packets:
            streams[-1].padding = xing.padding
        elif packets + 1 < xing.packets:  # Some encoders count the Xing packet itself.
            damage = damage or CUT_SHORT
    if gapless and len(streams) == 1:
        _trim_to_tag(streams[0], gapless)
    links = [
        ChainLink(partial(_open_stream, file, s), s.layout.frequency, s.layout.channels, s.end - s.first, s.first)
        for s in streams
        if s.end > s.first
    ]
    if not links:
        raise file.error("it holds no audio (0 frames)")
    chain = ChainedDecoder(file, "mp3", links)
    chain.damage = damage
    return chain


def _trim_to_tag(stream: _Mp3Stream, tag: GaplessTag) -> None:
    """A tag that does not fit is left alone: editors copy tags to files of another length."""
    stored = stream.packets * stream.layout.frames
    most = _MAX_GAPLESS_PACKETS * stream.layout.frames
    if tag.frames and tag.priming < most and 0 <= stored - tag.priming - tag.frames < most:
        stream.first = min(tag.priming + _DECODER_DELAY_FRAMES, stored - tag.frames)
        stream.padding = stored - stream.first - tag.frames


def _find_streams(file: FileBytes, start: int) -> tuple[list[_Mp3Stream], str | None]:
    """The streams, and any damage. Padding with zeros does not end a stream, but a tag or other data does."""
    streams: list[_Mp3Stream] = []
    damage = None
    previous = None
    for run in runs(file, start):
        is_same = previous is not None and run.layout == previous.layout
        if previous and not is_same and (run.packets < _MIN_STREAM_PACKETS or run.layout.layer == 1):
            continue
        gap = _data_between(file, previous, run) if previous else b""
        if gap and run.packets == 1:
            continue
        if previous and gap and not gap.startswith(TAGS):
            damage = DAMAGED
            _silence_from(streams[-1], previous.last)
        if gap or not is_same:
            streams.append(_begin_stream(file, run, bool(gap)))
        else:
            streams[-1].spans.append(range(run.start, run.end))
            streams[-1].packets += run.packets
        previous = run
    if previous and previous.end > file.size:
        damage = CUT_SHORT
        _silence_from(streams[-1], previous.last)
        streams[-1].packets -= 1
    return streams, damage


def _data_between(file: FileBytes, earlier: PacketRun, later: PacketRun) -> bytes:
    """What lies between two runs, after any padding with zeros."""
    return file.at(earlier.end, min(later.start - earlier.end, _MAX_PADDING_BYTES)).lstrip(b"\0")


def _begin_stream(file: FileBytes, run: PacketRun, follows_gap: bool) -> _Mp3Stream:
    start = run.start
    packets = run.packets
    while packets and (xing := _read_xing(file, start)):
        start += xing.size
        packets -= 1
    stream = _Mp3Stream(run.layout, [range(start, run.end)], packets)
    if follows_gap and start == run.start:
        # The first packet is an encoder's priming, or needs bits from one that is lost.
        stream.first = run.layout.frames
    return stream


def _silence_from(stream: _Mp3Stream, last_packet: int) -> None:
    """A broken packet decodes to a burst of noise. Left out, its place is taken by the silence that ends a stream."""
    span = stream.spans[-1]
    if last_packet > span.start or any(stream.spans[:-1]):
        stream.spans[-1] = range(span.start, last_packet)
    else:
        stream.packets = 0


def _open_stream(file: FileBytes, stream: _Mp3Stream) -> Decoder:
    header = file.at(next(filter(None, stream.spans)).start, 4)
    # libsndfile loses a whole read that meets the end of the data, so silent packets follow the real ones.
    silence = 3 * header.ljust((parse_header(header) or (None, 0))[1], b"\0")
    # It also stops at a length guessed from the size and the first bit rate, so overstate the size.
    size = (sum(map(len, stream.spans)) + len(silence)) * _SIZE_EXAGGERATION
    decoder = SndfileDecoder(file, "mp3", partial(file.spliced, [*stream.spans, silence], size))
    if (decoder.frequency, decoder.channels) != (stream.layout.frequency, stream.layout.channels):
        decoder.close()
        raise file.error("it is damaged, or has changed since it was opened")
    return decoder


def _read_xing(file: FileBytes, start: int) -> _Xing | None:
    parsed = parse_header(file.at(start, 4))
    if parsed is None or parsed[0].layer != 3:
        return None
    layout, size = parsed
    packet = file.at(start, min(size, 192)).ljust(192, b"\0")
    marker = max(packet.find(b"Xing", 0, 42), packet.find(b"Info", 0, 42))
    if marker < 0:
        return _Xing(size) if packet[36:40] == b"VBRI" else None
    flags, packets, stream_bytes = struct.unpack_from(">III", packet, marker + 4)
    packets = packets if flags & 1 else 0
    stream_bytes = stream_bytes if flags & 3 == 3 else 0
    encoder = marker + 8 + sum(length for bit, length in enumerate((4, 4, 100, 4)) if flags >> bit & 1)
    priming, padding = divmod(int.from_bytes(packet[encoder + 21 : encoder + 24], "big"), 1 << 12)
    if not packet[encoder : encoder + 1].isalpha():
        priming = 0
        padding = 0
    # mpg123 takes the packet for audio unless all before the marker, but for a checksum, is zero.
    stated_frames = 0 if any(packet[6:marker]) else packets * layout.frames
    delay = _DECODER_DELAY_FRAMES
    return _Xing(size, packets, stream_bytes, priming + delay, max(0, padding - delay), stated_frames)
