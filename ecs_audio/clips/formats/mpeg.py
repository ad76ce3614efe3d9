"""Finds the MPEG audio frames in a file, among tags, padding and damage.

To keep them apart from frames of samples, an MPEG frame is called a packet here.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ecs_audio.clips.formats.file_bytes import FileBytes

TAGS = b"TAG", b"ID3", b"APETAGEX", b"LYRICSBEGIN"

_MPEG1 = 3
_FREQUENCY_DIVISORS = {_MPEG1: 1, 2: 2, 0: 4}
_MPEG1_KILOBITS = {
    1: (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    2: (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    3: (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
}
_MPEG2_KILOBITS = {
    1: (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    **dict.fromkeys((2, 3), (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)),
}
_SYNC = re.compile(rb"\xff(?=[\xe2-\xff][\x10-\xef].)", re.DOTALL)
_SEARCH_BYTES = 1 << 14
_WALK_BYTES = 1 << 18
# Other data holds a false packet often, but not so many in a row.
_CONVINCING_PACKETS = 4


class Layout(NamedTuple):
    """What every packet of one stream shares. `frames` is the number of frames of samples in a packet."""

    layer: int
    frequency: int
    channels: int
    frames: int


class PacketRun(NamedTuple):
    """Packets of one layout that follow one another. `end` lies beyond the file's if the last is cut."""

    layout: Layout
    start: int
    last: int
    end: int
    packets: int


@functools.lru_cache(1024)
def parse_header(header: bytes) -> tuple[Layout, int] | None:
    """The layout and the size of the packet that begins with these four bytes, if one does."""
    bits = int.from_bytes(header, "big")
    version = bits >> 19 & 3
    layer = 4 - (bits >> 17 & 3)
    bit_rate = bits >> 12 & 15
    frequency = bits >> 10 & 3
    if bits >> 21 != 0x7FF or version == 1 or layer == 4 or bit_rate in (0, 15) or frequency == 3:
        return None
    kilobits = (_MPEG1_KILOBITS if version == _MPEG1 else _MPEG2_KILOBITS)[layer][bit_rate - 1]
    frames = 384 if layer == 1 else 1152 if version == _MPEG1 or layer == 2 else 576
    hertz = (44_100, 48_000, 32_000)[frequency] // _FREQUENCY_DIVISORS[version]
    slot = 4 if layer == 1 else 1
    size = (frames // slot * kilobits * 125 // hertz + (bits >> 9 & 1)) * slot
    return Layout(layer, hertz, 1 if bits >> 6 & 3 == 3 else 2, frames), size


def id3_end(file: FileBytes) -> int:
    """The offset of the first byte after any ID3v2 tags."""
    offset = 0
    while len(header := file.at(offset, 10)) == 10 and header.startswith(b"ID3"):
        has_footer = header[5] & 0x10
        offset += (20 if has_footer else 10) + (header[6] << 21 | header[7] << 14 | header[8] << 7 | header[9])
    return offset


def first_packet(file: FileBytes, offset: int, reach: int) -> int | None:
    """Where MPEG audio begins, within `reach` bytes of `offset`. Padding or part of a packet may come first."""
    for start in _headers(file, offset, offset + reach):
        run = _run(file, start, _SEARCH_BYTES)
        # Layer I is not used for files, and text in UTF-16 looks like it.
        if run.layout.layer == 1:
            continue
        after = file.at(run.end, 11)
        is_closed = not after.strip(b"\0") or after.startswith(TAGS)
        if run.packets >= (_CONVINCING_PACKETS if start > offset and not is_closed else 2):
            return start
        if (start, run.end) == (offset, file.size):
            return start
    return None


def runs(file: FileBytes, offset: int) -> Iterator[PacketRun]:
    """Every run from `offset` on. A false header in other data makes a short one."""
    while (start := next(_headers(file, offset, file.size), None)) is not None:
        run = _run(file, start, file.size)
        yield run
        offset = run.end


def _headers(file: FileBytes, start: int, end: int) -> Iterator[int]:
    for offset in range(start, min(end, file.size), _SEARCH_BYTES):
        data = file.at(offset, min(_SEARCH_BYTES, end - offset) + 3)
        for found in _SYNC.finditer(data):
            if parse_header(data[found.start() : found.start() + 4]):
                yield offset + found.start()


def _run(file: FileBytes, start: int, reach: int) -> PacketRun:
    """The packets that begin within `reach` bytes of `start`, where there is a header."""
    layout, size = parse_header(file.at(start, 4)) or (Layout(1, 0, 0, 0), 4)  # The file may have just changed.
    sizes: dict[bytes, int] = {}
    end = start + size
    packets = 1
    step = _SEARCH_BYTES
    while (data := file.at(end, min(step, start + reach - end))) and len(data) >= 4:
        offset = 0
        final = len(data) - 4
        while offset <= final:
            header = data[offset : offset + 4]
            if header not in sizes:
                parsed = parse_header(header)
                if parsed is None or parsed[0] != layout:
                    return PacketRun(layout, start, end + offset - size, end + offset, packets)
                sizes[header] = parsed[1]
            size = sizes[header]
            offset += size
            packets += 1
        end += offset
        step = _WALK_BYTES
    return PacketRun(layout, start, end - size, end, packets)
