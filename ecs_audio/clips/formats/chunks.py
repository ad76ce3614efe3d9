"""The chunks that WAV, AIFF and their kin are made of."""

import struct
from collections.abc import Iterator
from typing import Literal

from ecs_audio.clips.formats.source import ByteSource

MAX_MARKERS = 1 << 14
MAX_LABEL_BYTES = 1 << 10
_MAX_CHUNKS = 256
# A program that writes to a pipe cannot know the size, and states one at least this large.
_UNKNOWN_SIZE = 0x7F00_0000


def walk_chunks(
    source: ByteSource, offset: int, end: int, order: Literal["little", "big"], limit: int = _MAX_CHUNKS
) -> Iterator[tuple[bytes, int, int]]:
    """The name of each chunk, and the offset and size of its body."""
    data_size = None
    for _ in range(limit):
        header = source.at(offset, min(8, end - offset))
        if len(header) < 8:
            return
        name = header[:4]
        size = int.from_bytes(header[4:], order)
        if name == b"ds64":
            data_size = int.from_bytes(source.at(offset + 16, 8), order)
        elif name == b"data" and data_size is not None:
            size = data_size
        yield name, offset + 8, size
        offset += 8 + size
        # Some writers omit the zero that pads a chunk to an even size.
        if size % 2 and source.at(offset, 1) == b"\0":
            offset += 1


def is_cut(source: ByteSource, offset: int, size: int) -> bool:
    """Whether a chunk lacks more than its padding."""
    return size < _UNKNOWN_SIZE and offset + size > source.size + 1


def stated_size(source: ByteSource, format: str) -> int:
    """How many bytes the header of a W64, AU or CAF file announces, or 0."""
    start = size = 0
    if format == "w64":
        size = int.from_bytes(source.at(16, 8), "little")
    elif format == "au":
        start, size = struct.unpack(">II", source.at(4, 8).ljust(8, b"\0"))
    elif format == "caf":
        start = 8
        for _ in range(_MAX_CHUNKS):
            start += size + 12
            name, size = struct.unpack(">4sQ", source.at(start - 12, 12).ljust(12, b"\0"))
            if name == b"data":
                break
    return start + size if 0 < size < _UNKNOWN_SIZE else 0


def label_text(label: bytes) -> str:
    return label.partition(b"\0")[0].decode(errors="replace").strip()
