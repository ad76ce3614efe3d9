"""The chunks that WAV, AIFF and their kin are made of."""

from collections.abc import Iterator
from typing import Literal

from ecs_audio.clips.formats.file_bytes import FileBytes

MAX_MARKERS = 1 << 14
MAX_LABEL_BYTES = 1 << 10
MAX_CHUNKS = 256
# A program that writes to a pipe cannot know the size, and states one at least this large.
_UNKNOWN_SIZE = 0x7F00_0000


def walk_chunks(
    file: FileBytes, offset: int, end: int, order: Literal["little", "big"], limit: int = MAX_CHUNKS
) -> Iterator[tuple[bytes, int, int]]:
    """The name of each chunk, and the offset and size of its body."""
    data_size = None
    for _ in range(limit):
        header = file.at(offset, min(8, end - offset))
        if len(header) < 8:
            return
        name = header[:4]
        size = int.from_bytes(header[4:], order)
        if name == b"ds64":
            data_size = int.from_bytes(file.at(offset + 16, 8), order)
        elif name == b"data" and data_size is not None:
            size = data_size
        yield name, offset + 8, size
        offset += 8 + size
        # Some writers omit the zero that pads a chunk to an even size.
        if size % 2 and file.at(offset, 1) == b"\0":
            offset += 1


def is_cut(file: FileBytes, offset: int, size: int) -> bool:
    """Whether a chunk lacks more than its padding."""
    return size < _UNKNOWN_SIZE and offset + size > file.size + 1


def label_text(label: bytes) -> str:
    return label.partition(b"\0")[0].decode(errors="replace").strip()
