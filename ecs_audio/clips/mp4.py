"""A quick look at a long MP4 file. FFmpeg indexes every packet as it opens one, and again to apply its edit list."""

import struct
from typing import BinaryIO, NamedTuple

from ecs_audio.clips.source import Source

_SHOWN_PACKETS = 1024
_AAC_PACKET_FRAMES = 1024
_MAX_PRIMING_FRAMES = 8 * _AAC_PACKET_FRAMES
_MAX_BOXES = 256


class Outline(NamedTuple):
    abridged: BinaryIO
    """The file as if its first track had only a few packets."""
    seconds: float
    """Of the whole, after its edits."""
    is_uncut: bool
    """That track's edit list drops nothing but an encoder's priming and padding."""


def outline(source: Source) -> Outline | None:
    """None for a file that is short anyway, or in fragments, which its header does not count."""
    sizes = _find(source, b"moov/trak/mdia/minf/stbl/stsz")
    (packets,) = _fields(source, sizes, "4xI", "4xI")
    movie_rate, movie_ticks = _fields(source, _find(source, b"moov/mvhd"), "8xII", "16xIQ")
    if sizes is None or packets <= _SHOWN_PACKETS or not movie_rate or not movie_ticks or _find(source, b"moov/mvex"):
        return None
    rate, frames = _fields(source, _find(source, b"moov/trak/mdia/mdhd"), "8xII", "16xIQ")
    edits, kept_ticks, priming = _fields(source, _find(source, b"moov/trak/edts/elst"), "IIi", "IQq")
    padding = frames - priming - kept_ticks * rate / movie_rate
    return Outline(
        source.view(patch=(sizes + 8, _SHOWN_PACKETS.to_bytes(4, "big"))),
        movie_ticks / movie_rate,
        edits == 1 and 0 <= priming <= _MAX_PRIMING_FRAMES and padding < _AAC_PACKET_FRAMES,
    )


def _fields(source: Source, box: int | None, version_0: str, version_1: str) -> tuple[int, ...]:
    """What follows a box's version and flags. All are 0 where it is missing."""
    data = (b"" if box is None else source.at(box, 32)).ljust(32, b"\0")
    return struct.unpack_from(">4x" + (version_1 if data[0] else version_0), data)


def _find(source: Source, path: bytes) -> int | None:
    """Where the content of a box begins. At each level the first of that name is taken."""
    offset, end, names = 0, source.size, path.split(b"/")
    for _ in range(_MAX_BOXES):
        size, name, long_size = struct.unpack(">I4sQ", source.at(offset, 16).ljust(16, b"\0"))
        header, size = (16, long_size) if size == 1 else (8, size or end - offset)
        if not header <= size <= end - offset:
            break
        if name != names[0]:
            offset += size
        elif names := names[1:]:
            offset, end = offset + header, offset + size
        else:
            return offset + header
    return None
