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
from ecs_audio.clips.formats.mpeg import TAGS, Layout, parse_header, runs
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.clips.formats.source import ByteSource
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
class _Segment:
    """Packets that one decoder can take in turn. The frames from `first` to `end` are played."""

    layout: Layout
    pieces: list[range]
    packets: int = 0
    first: int = 0
    padding: int = 0

    @property
    def end(self) -> int:
        return self.packets * self.layout.frames - self.padding


def open_mp3(source: ByteSource, start: int, is_usual_place: bool) -> Decoder:
    """`start` is the first packet. libsndfile finds it unaided only in its usual place, just after the tags."""
    xing = _read_xing(source, start)
    if xing and xing.stated_frames:
        rest = source.at(start + xing.stream_bytes, _ID3V1_BYTES + 1)
        if start + xing.stream_bytes == source.size or (rest.startswith(b"TAG") and len(rest) == _ID3V1_BYTES):
            decoder = SndfileDecoder(source, "mp3", None if is_usual_place else partial(source.view, start))
            if 0 <= xing.stated_frames - decoder.frames < _MAX_TRIMMED_FRAMES:
                return _Uncounted(source, start, decoder)
            decoder.close()
    return _open_counted(source, start)


class _Uncounted(Decoder):
    """A file that seems whole, and so is opened without reading it through. It is counted if it ends too soon."""

    format = "mp3"
    exact = True

    def __init__(self, source: ByteSource, start: int, decoder: Decoder) -> None:
        self._source = source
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
            counted = _open_counted(self._source, self._start)
            if (counted.frequency, counted.channels) == (self.frequency, self.channels):
                self._decoder, counted = counted, self._decoder
                self._decoder.seek(self._position)
                count = self._decoder.read_into(out)
            counted.close()
        self._position += count
        return count

    def seek(self, frame: int) -> None:
        self._decoder.seek(frame)
        self._position = frame

    def close(self) -> None:
        self._decoder.close()


def _open_counted(source: ByteSource, start: int) -> Decoder:
    streams, damage = _find_streams(source, start)
    if streams and (xing := _read_xing(source, start)):
        packets = sum(stream.packets for stream in streams)
        streams[0].first = xing.priming
        if packets == xing.packets:
            streams[-1].padding = xing.padding
        elif packets + 1 < xing.packets:  # Some encoders count the Xing packet itself.
            damage = damage or CUT_SHORT
    links = [
        ChainLink(partial(_open_stream, source, s), s.layout.frequency, s.layout.channels, s.end - s.first, s.first)
        for s in streams
        if s.end > s.first
    ]
    if not links:
        raise source.error("it holds no audio (0 frames)")
    chain = ChainedDecoder(source, "mp3", links)
    chain.damage = damage
    return chain


def _find_streams(source: ByteSource, start: int) -> tuple[list[_Segment], str | None]:
    """The streams, and any damage. Padding with zeros does not end a stream, but a tag or other data does."""
    streams: list[_Segment] = []
    damage = None
    previous = None
    for run in runs(source, start):
        is_same = previous is not None and run.layout == previous.layout
        if previous and not is_same and (run.packets < _MIN_STREAM_PACKETS or run.layout.layer == 1):
            continue
        gap = source.at(previous.end, min(run.start - previous.end, _MAX_PADDING_BYTES)) if previous else b""
        gap = gap.lstrip(b"\0")
        if gap and run.packets == 1:
            continue
        if previous and gap and not gap.startswith(TAGS):
            damage = DAMAGED
            _silence_from(streams[-1], previous.last)
        first = run.start
        packets = run.packets
        if gap or not is_same:
            streams.append(_Segment(run.layout, []))
            while packets and (xing := _read_xing(source, first)):
                first = first + xing.size
                packets = packets - 1
            if gap and first == run.start:
                # This packet is an encoder's priming, or needs bits from one that is lost.
                streams[-1].first = run.layout.frames
        streams[-1].pieces.append(range(first, run.end))
        streams[-1].packets += packets
        previous = run
    if previous and previous.end > source.size:
        damage = CUT_SHORT
        _silence_from(streams[-1], previous.last)
        streams[-1].packets -= 1
    return streams, damage


def _silence_from(stream: _Segment, last_packet: int) -> None:
    """A broken packet decodes to a burst of noise. Left out, its place is taken by the silence that ends a stream."""
    piece = stream.pieces[-1]
    if last_packet > piece.start or any(stream.pieces[:-1]):
        stream.pieces[-1] = range(piece.start, last_packet)
    else:
        stream.packets = 0


def _open_stream(source: ByteSource, stream: _Segment) -> Decoder:
    header = source.at(next(filter(None, stream.pieces)).start, 4)
    # libsndfile loses a whole read that meets the end of the data, so silent packets follow the real ones.
    silence = 3 * header.ljust((parse_header(header) or (None, 0))[1], b"\0")
    # It also stops at a length guessed from the size and the first bit rate, so overstate the size.
    size = (sum(map(len, stream.pieces)) + len(silence)) * _SIZE_EXAGGERATION
    decoder = SndfileDecoder(source, "mp3", partial(source.spliced, [*stream.pieces, silence], size))
    if (decoder.frequency, decoder.channels) != (stream.layout.frequency, stream.layout.channels):
        decoder.close()
        raise source.error("it is damaged, or has changed since it was opened")
    return decoder


def _read_xing(source: ByteSource, start: int) -> _Xing | None:
    parsed = parse_header(source.at(start, 4))
    if parsed is None or parsed[0].layer != 3:
        return None
    layout, size = parsed
    packet = source.at(start, min(size, 192)).ljust(192, b"\0")
    marker = max(packet.find(b"Xing", 0, 42), packet.find(b"Info", 0, 42))
    if marker < 0:
        return _Xing(size) if packet[36:40] == b"VBRI" else None
    flags, packets, stream_bytes = struct.unpack_from(">III", packet, marker + 4)
    packets = packets if flags & 1 else 0
    stream_bytes = stream_bytes if flags & 3 == 3 else 0
    encoder = marker + 8 + sum(length for bit, length in enumerate((4, 4, 100, 4)) if flags >> bit & 1)
    priming, padding = divmod(int.from_bytes(packet[encoder + 21 : encoder + 24], "big"), 1 << 12)
    if not packet[encoder : encoder + 1].isalpha():
        priming = padding = 0
    # mpg123 takes the packet for audio unless all before the marker, but for a checksum, is zero.
    stated_frames = 0 if any(packet[6:marker]) else packets * layout.frames
    delay = _DECODER_DELAY_FRAMES
    return _Xing(size, packets, stream_bytes, priming + delay, max(0, padding - delay), stated_frames)
