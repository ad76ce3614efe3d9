"""What an MP4 file's header tells sooner, or better, than FFmpeg does.

FFmpeg indexes every packet as it opens a file, and again to apply its edit list. Most versions also keep the padding
after the last frame, which is a gap in a loop.
"""

import re
import struct
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

import numpy as np

from ecs_audio.clips.formats.source import ByteSource

_SHOWN_PACKETS = 1024
_AAC_PACKET_FRAMES = 1024
_MAX_PRIMING_FRAMES = 8 * _AAC_PACKET_FRAMES
_MAX_BOXES = 256
_TABLES = b"moov/trak/mdia/minf/stbl/"


class Outline(NamedTuple):
    """What the header says of a file's length."""

    seconds: float
    """Of the whole, after its edits."""
    abridged: BinaryIO | None
    """A long file, as if its first track had only a few packets."""
    end: float | None
    """The seconds that this track plays, if a single edit states them."""
    is_uncut: bool
    """That edit drops nothing but an encoder's priming and padding."""
    is_whole: bool
    """The file holds all the media data that it announces."""


def outline(source: ByteSource) -> Outline | None:
    """None for a file in fragments, which its header does not count."""
    sizes = _find(source, _TABLES + b"stsz")
    durations = _find(source, _TABLES + b"stts")
    movie_rate, movie_ticks = _fields(source, _find(source, b"moov/mvhd"), "8xII", "16xIQ")
    (rate,) = _fields(source, _find(source, b"moov/trak/mdia/mdhd"), "8xI", "16xI")
    if not (sizes and durations and movie_rate and movie_ticks and rate) or _find(source, b"moov/mvex"):
        return None
    abridged = None
    end = None
    is_uncut = False
    if _fields(source, sizes, "4xI")[0] > _SHOWN_PACKETS:
        abridged = source.patched(sizes + 8, _SHOWN_PACKETS.to_bytes(4, "big"))
    edits, kept_ticks, priming = _fields(source, _find(source, b"moov/trak/edts/elst"), "IIi", "IQq")
    if edits == 1 and kept_ticks and priming >= 0:
        stored = _total_frames(source, durations) - priming
        kept = kept_ticks * rate / movie_rate
        # The movie's clock is coarse, so an edit that ends within a tick of the packets ends with them.
        end = (stored if abs(stored - kept) < rate / movie_rate else kept) / rate
        is_uncut = priming <= _MAX_PRIMING_FRAMES and stored - kept < _AAC_PACKET_FRAMES
    return Outline(movie_ticks / movie_rate, abridged, end, is_uncut, _find(source, b"mdat") is not None)


def tagged_frames(tags: Mapping[str, str], stored: int) -> int:
    """Apple's encoders give the length without padding in a tag, not an edit list. 0 unless it fits `stored`."""
    found = re.match(r"(?: +[0-9A-Fa-f]{8}){3} +([0-9A-Fa-f]{16})", " " + tags.get("iTunSMPB", ""))
    frames = int(found[1], 16) if found else 0
    return frames if 0 <= stored - frames <= _MAX_PRIMING_FRAMES else 0


def _total_frames(source: ByteSource, durations: int) -> float:
    table = source.at(durations + 8, 8 * _fields(source, durations, "I")[0])
    return float(np.frombuffer(table, ">u4", len(table) // 8 * 2).reshape(-1, 2).prod(axis=1, dtype=np.float64).sum())


def _fields(source: ByteSource, box: int | None, version_0: str, version_1: str = "") -> tuple[int, ...]:
    """What follows a box's version and flags. All are 0 where it is missing."""
    data = (b"" if box is None else source.at(box, 32)).ljust(32, b"\0")
    return struct.unpack_from(">4x" + (version_1 if data[0] and version_1 else version_0), data)


def _find(source: ByteSource, path: bytes) -> int | None:
    """Where the content of a box begins. At each level the first of that name is taken."""
    offset = 0
    end = source.size
    names = path.split(b"/")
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
