"""What libsndfile leaves out of a WAV file: its loop, cue points and speakers, and data of unstated size."""

import struct
from functools import partial

from ecs_audio.clips.formats.chunks import MAX_LABEL_BYTES, MAX_MARKERS, is_cut, label_text, walk_chunks
from ecs_audio.clips.formats.decoder import CUT_SHORT, Decoder
from ecs_audio.clips.formats.mp3 import open_mp3
from ecs_audio.clips.formats.mpeg import first_packet
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.clips.formats.source import ByteSource
from ecs_audio.clips.samples import masked_speakers

_PCM = 0x0001
_MPEG = 0x0050
_MP3 = 0x0055
_EXTENSIBLE = 0xFFFE
_CUE_POINT = struct.Struct("<I16xI")
_PROBE_BYTES = 1 << 16


def open_wav(source: ByteSource) -> Decoder:
    if source.at(0, 4) == b"RIFX":
        return SndfileDecoder(source, "wav")
    listed = list(walk_chunks(source, 12, source.size, "little"))
    chunks = {name: (offset, size) for name, offset, size in reversed(listed)}
    data, data_size = chunks.get(b"data", (source.size, 0))
    offset, size = chunks.get(b"fmt ", (0, 0))
    codec, channels, rate, byte_rate, frame_bytes, bits, mask = struct.unpack(
        "<HHIIHH4xI", source.at(offset, min(size, 24)).ljust(24, b"\0")
    )
    decoder: Decoder
    if codec in (_MPEG, _MP3) and (start := first_packet(source, data, _PROBE_BYTES)):
        decoder = open_mp3(source, start, False)
    elif data_size == 0 and data < source.size and not _is_chunk(source, data):
        if b"ds64" in chunks:
            patch = chunks[b"ds64"][0] + 8, struct.pack("<Q", source.size - data)
        else:
            patch = data - 4, b"\xff\xff\xff\xff"
        decoder = SndfileDecoder(source, "wav", partial(source.patched, *patch))
    else:
        decoder = SndfileDecoder(source, "wav")
    is_padded = codec in (_PCM, _EXTENSIBLE) and byte_rate == rate * frame_bytes > rate * channels * -(-bits // 8)
    if is_padded and not decoder.stores_floats:
        decoder.close()
        decoder = _open_padded(source, offset, data, bits, frame_bytes // channels)
    if codec == _EXTENSIBLE and decoder.channels > 2:
        decoder.speakers = masked_speakers(mask)
    if is_cut(source, data, data_size):
        decoder.damage = CUT_SHORT
    if b"smpl" in chunks:
        decoder.loop = _first_loop(source, *chunks[b"smpl"])
    if b"cue " in chunks:
        decoder.cue_points = _cue_points(source, *chunks[b"cue "], _labels(source, listed))
    return decoder


def _open_padded(source: ByteSource, format_chunk: int, data: int, bits: int, width: int) -> Decoder:
    """Samples with spare bytes. The standard puts those at the low end, but some recorders put them at the high."""
    probe = source.at(data, _PROBE_BYTES)
    if width > 4 or any(probe[::width]) or not any(probe):
        raise source.error(
            f"it stores {bits}-bit samples in {width} bytes each, and does not say in which; save it as an ordinary WAV"
        )
    return SndfileDecoder(source, "wav", partial(source.patched, format_chunk + 14, struct.pack("<H", 8 * width)))


def _is_chunk(source: ByteSource, offset: int) -> bool:
    header = source.at(offset, 8)
    return header[:4].rstrip().isalnum() and offset + 8 + int.from_bytes(header[4:], "little") <= source.size


def _first_loop(source: ByteSource, offset: int, size: int) -> tuple[int, int] | None:
    body = source.at(offset, min(size, 52))
    if len(body) < 52:
        return None
    loops, start, last = struct.unpack("<28xI12xII", body)
    return (start, last + 1) if loops and last > start else None


def _labels(source: ByteSource, chunks: list[tuple[bytes, int, int]]) -> dict[int, str]:
    """By the id of the cue point."""
    for name, start, list_size in chunks:
        if name == b"LIST" and source.at(start, 4) == b"adtl":
            # A cue point may also have a note and a length.
            parts = walk_chunks(source, start + 4, start + list_size, "little", 3 * MAX_MARKERS)
            bodies = (source.at(offset, min(size, MAX_LABEL_BYTES)) for name, offset, size in parts if name == b"labl")
            return {int.from_bytes(body[:4], "little"): label_text(body[4:]) for body in bodies}
    return {}


def _cue_points(source: ByteSource, offset: int, size: int, labels: dict[int, str]) -> list[tuple[int, str]]:
    count = min(int.from_bytes(source.at(offset, 4), "little"), MAX_MARKERS)
    table = source.at(offset + 4, min(size - 4, count * _CUE_POINT.size))
    points = _CUE_POINT.iter_unpack(table[: len(table) - len(table) % _CUE_POINT.size])
    return [(frame, labels.get(id) or str(id)) for id, frame in points]
