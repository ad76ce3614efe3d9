"""What libsndfile leaves out of a WAV file: its loop, cue points, speakers and true length."""

import struct
from functools import partial
from typing import NamedTuple

from ecs_audio.clips.formats.chunks import MAX_LABEL_BYTES, MAX_MARKERS, is_cut, label_text, walk_chunks
from ecs_audio.clips.formats.decoder import CUT_SHORT, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.mp3 import open_mp3
from ecs_audio.clips.formats.mpeg import first_packet
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.clips.formats.speakers import masked_speakers

_PCM = 0x0001
_MPEG = 0x0050
_MP3 = 0x0055
_EXTENSIBLE = 0xFFFE
_BLOCK_CODECS = 0x0002, 0x0011, 0x0031  # MS ADPCM, IMA ADPCM and GSM.
_FORMAT = struct.Struct("<HHIIHH2xHI")
_CUE_POINT = struct.Struct("<I16xI")
_PROBE_BYTES = 1 << 16

_Chunks = dict[bytes, tuple[int, int]]
"""The offset and the size of each chunk's body, by name."""


class WavFormat(NamedTuple):
    """The fields of a `fmt ` chunk."""

    codec: int
    channels: int
    frequency: int
    bytes_a_second: int
    block_bytes: int
    bits: int
    block_frames: int
    """In a codec that packs frames into blocks, such as ADPCM."""
    channel_mask: int

    @property
    def speakers(self) -> list[str]:
        return masked_speakers(self.channel_mask) if self.codec == _EXTENSIBLE else []

    @property
    def has_spare_bytes(self) -> bool:
        """Whether each sample is stored in more bytes than its bits need."""
        is_consistent = self.codec in (_PCM, _EXTENSIBLE) and self.bytes_a_second == self.frequency * self.block_bytes
        return is_consistent and self.block_bytes > self.channels * -(-self.bits // 8)


def read_format(file: FileBytes, offset: int, size: int) -> WavFormat:
    return WavFormat(*_FORMAT.unpack(file.at(offset, min(size, _FORMAT.size)).ljust(_FORMAT.size, b"\0")))


def open_wav(file: FileBytes) -> Decoder:
    if file.at(0, 4) == b"RIFX":
        return SndfileDecoder(file, "wav")
    listed = list(walk_chunks(file, 12, file.size, "little"))
    chunks = {name: (offset, size) for name, offset, size in reversed(listed)}
    chunks.setdefault(b"data", (file.size, 0))
    chunks.setdefault(b"fmt ", (0, 0))
    decoder = _open_data(file, chunks)
    if is_cut(file, *chunks[b"data"]):
        decoder.damage = CUT_SHORT
    if b"smpl" in chunks:
        decoder.loop = _first_loop(file, *chunks[b"smpl"])
    if b"cue " in chunks:
        decoder.cue_points = _cue_points(file, *chunks[b"cue "], _labels(file, listed))
    return decoder


def _open_data(file: FileBytes, chunks: _Chunks) -> Decoder:
    format = read_format(file, *chunks[b"fmt "])
    data, data_size = chunks[b"data"]
    if format.codec in (_MPEG, _MP3) and (start := first_packet(file, data, _PROBE_BYTES)):
        return open_mp3(file, start, False)
    if data_size == 0 and data < file.size and not _is_chunk(file, data):
        decoder = _open_unsized(file, chunks)
    else:
        decoder = SndfileDecoder(file, "wav")
    if format.has_spare_bytes and not decoder.stores_floats:
        decoder.close()
        decoder = _open_padded(file, chunks[b"fmt "][0], data, format.bits, format.block_bytes // format.channels)
    if format.codec in _BLOCK_CODECS and b"fact" in chunks:
        # The last block is filled up with padding. Some writers state a wrong length, which lies outside that block.
        stated = int.from_bytes(file.at(chunks[b"fact"][0], 4), "little")
        if stated and 0 < decoder.frames - stated < format.block_frames:
            decoder.end_at(stated)
    decoder.speakers = format.speakers
    return decoder


def _open_unsized(file: FileBytes, chunks: _Chunks) -> SndfileDecoder:
    """For a recorder that never went back to fill in the size of the data."""
    data = chunks[b"data"][0]
    if b"ds64" in chunks:
        view = partial(file.patched, chunks[b"ds64"][0] + 8, struct.pack("<Q", file.size - data))
    else:
        view = partial(file.patched, data - 4, b"\xff\xff\xff\xff")
    return SndfileDecoder(file, "wav", view)


def _open_padded(file: FileBytes, format_chunk: int, data: int, bits: int, width: int) -> SndfileDecoder:
    """Samples with spare bytes. The standard puts those at the low end, but some recorders put them at the high."""
    probe = file.at(data, _PROBE_BYTES)
    if width > 4 or any(probe[::width]) or not any(probe):
        raise file.error(
            f"it stores {bits}-bit samples in {width} bytes each, and does not say in which; save it as an ordinary WAV"
        )
    return SndfileDecoder(file, "wav", partial(file.patched, format_chunk + 14, struct.pack("<H", 8 * width)))


def _is_chunk(file: FileBytes, offset: int) -> bool:
    header = file.at(offset, 8)
    return header[:4].rstrip().isalnum() and offset + 8 + int.from_bytes(header[4:], "little") <= file.size


def _first_loop(file: FileBytes, offset: int, size: int) -> tuple[int, int] | None:
    body = file.at(offset, min(size, 52))
    if len(body) < 52:
        return None
    loops, start, last = struct.unpack("<28xI12xII", body)
    return (start, last + 1) if loops and last > start else None


def _labels(file: FileBytes, chunks: list[tuple[bytes, int, int]]) -> dict[int, str]:
    """By the id of the cue point."""
    for name, start, list_size in chunks:
        if name == b"LIST" and file.at(start, 4) == b"adtl":
            # A cue point may also have a note and a length.
            parts = walk_chunks(file, start + 4, start + list_size, "little", 3 * MAX_MARKERS)
            bodies = (file.at(offset, min(size, MAX_LABEL_BYTES)) for name, offset, size in parts if name == b"labl")
            return {int.from_bytes(body[:4], "little"): label_text(body[4:]) for body in bodies}
    return {}


def _cue_points(file: FileBytes, offset: int, size: int, labels: dict[int, str]) -> list[tuple[int, str]]:
    count = min(int.from_bytes(file.at(offset, 4), "little"), MAX_MARKERS)
    table = file.at(offset + 4, min(size - 4, count * _CUE_POINT.size))
    points = _CUE_POINT.iter_unpack(table[: len(table) - len(table) % _CUE_POINT.size])
    return [(frame, labels.get(id) or str(id)) for id, frame in points]
