"""What an MP4 file's header tells sooner, or better, than FFmpeg does.

FFmpeg indexes every packet as it opens a file, and again to apply its edit list. Most versions also keep the padding
after the last frame, which is a gap in a loop.
"""

import struct
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

import numpy as np

from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.tags import gapless_tag

_SHOWN_PACKETS = 1024
_AAC_PACKET_FRAMES = 1024
_MAX_PRIMING_FRAMES = 8 * _AAC_PACKET_FRAMES
_MAX_BOXES = 256
_BOX_HEADER = struct.Struct(">I4sQ")
_TABLES = b"moov/trak/mdia/minf/stbl/"


class Outline(NamedTuple):
    """What the header says of a file's length."""

    seconds: float
    """The length of the whole file, after its edits."""
    abridged: BinaryIO | None
    """For a long file: a view in which the first track has only a few packets, which is quick to open."""
    end: float | None
    """The seconds that the first track plays, if a single edit states them."""
    is_uncut: bool
    """Whether that edit drops nothing but an encoder's priming and padding."""
    priming: float
    """The seconds that it drops at the start."""
    is_whole: bool
    """Whether the file holds all the media data that it announces."""


def outline(file: FileBytes) -> Outline | None:
    """None for a file in fragments, which its header does not count."""
    sizes = _find(file, _TABLES + b"stsz")
    durations = _find(file, _TABLES + b"stts")
    movie_rate, movie_ticks = _fields(file, _find(file, b"moov/mvhd"), "8xII", "16xIQ")
    (rate,) = _fields(file, _find(file, b"moov/trak/mdia/mdhd"), "8xI", "16xI")
    if not (sizes and durations and movie_rate and movie_ticks and rate) or _find(file, b"moov/mvex"):
        return None
    abridged = None
    end = None
    is_uncut = False
    if _fields(file, sizes, "4xI")[0] > _SHOWN_PACKETS:
        abridged = file.patched(sizes + 8, _SHOWN_PACKETS.to_bytes(4, "big"))
    edits, kept_ticks, priming = _fields(file, _find(file, b"moov/trak/edts/elst"), "IIi", "IQq")
    if edits == 1 and kept_ticks and priming >= 0:
        stored = _total_frames(file, durations) - priming
        kept = kept_ticks * rate / movie_rate
        # The movie's clock is coarse, so an edit that ends within a tick of the packets ends with them.
        end = (stored if abs(stored - kept) < rate / movie_rate else kept) / rate
        is_uncut = priming <= _MAX_PRIMING_FRAMES and stored - kept < _AAC_PACKET_FRAMES
    return Outline(movie_ticks / movie_rate, abridged, end, is_uncut, priming / rate, _find(file, b"mdat") is not None)


def tagged_frames(tags: Mapping[str, str], stored: int) -> int:
    """Apple's encoders give the length without padding in a tag, not an edit list. 0 unless it fits `stored`."""
    tag = gapless_tag(tags)
    frames = tag.frames if tag else 0
    return frames if 0 <= stored - frames <= _MAX_PRIMING_FRAMES else 0


def _total_frames(file: FileBytes, durations: int) -> float:
    table = file.at(durations + 8, 8 * _fields(file, durations, "I")[0])
    return float(np.frombuffer(table, ">u4", len(table) // 8 * 2).reshape(-1, 2).prod(axis=1, dtype=np.float64).sum())


def _fields(file: FileBytes, box: int | None, version_0: str, version_1: str = "") -> tuple[int, ...]:
    """What follows a box's version and flags. All are 0 where it is missing."""
    data = (b"" if box is None else file.at(box, 32)).ljust(32, b"\0")
    return struct.unpack_from(">4x" + (version_1 if data[0] and version_1 else version_0), data)


def _find(file: FileBytes, path: bytes) -> int | None:
    """Where the content of a box begins. At each level the first of that name is taken."""
    offset = 0
    end = file.size
    names = path.split(b"/")
    for _ in range(_MAX_BOXES):
        size, name, long_size = file.unpack(_BOX_HEADER, offset)
        header = 16 if size == 1 else 8
        size = long_size if size == 1 else size or end - offset  # A size of 0 means all the rest.
        if not header <= size <= end - offset:
            break
        if name != names[0]:
            offset += size
        elif names := names[1:]:
            end = offset + size
            offset += header
        else:
            return offset + header
    return None
