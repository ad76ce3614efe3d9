"""Ogg files, of which libsndfile reads only the first link when several are chained."""

import struct
import zlib
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ecs_audio.clips.formats.chain import ChainedDecoder, ChainLink
from ecs_audio.clips.formats.decoder import CUT_SHORT, DAMAGED, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.errors import LoadError

_PAGE = b"OggS\0"
# The flag that begins a stream, then a granule position of zero.
_FIRST_PAGE = _PAGE + b"\x02" + bytes(8)
_ENDS_STREAM = 0x04
_HEADER_BYTES = 27
_LONGEST_PAGE_BYTES = _HEADER_BYTES + 255 + 255 * 255
# Room for a tag or padding after the last page.
_TRAILER_BYTES = 1 << 14
_SCAN_BYTES = 1 << 18
_PROBE_SPACING = 1.25
_PAGE_HEADER = struct.Struct("<6xqII")
_CHECKED_BYTES = 1 << 17
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Place(NamedTuple):
    """Where a page lies in its stream. `granule` counts frames, and is -1 on a page in which no packet ends."""

    granule: int
    serial: int
    sequence: int


def ogg_codec(file: FileBytes, offset: int = 0) -> str | None:
    """`vorbis` or `opus` for the stream that begins at `offset`, or None for any other."""
    packet = file.at(_page(file, offset)[0], 8)
    if packet.startswith(b"\x01vorbis"):
        return "vorbis"
    return "opus" if packet == b"OpusHead" else None


def open_ogg(file: FileBytes, codec: str) -> Decoder:
    starts = _link_starts(file, _SCAN_BYTES)
    if file.size > _SCAN_BYTES and (len(starts) > 1 or _may_be_chained(file)):
        starts = _link_starts(file, file.size)
    if len(starts) > 1:
        return _open_chain(file, codec, starts)
    decoder = SndfileDecoder(file, codec)
    decoder.damage_check = partial(find_damage, file, 0, file.size)
    return decoder


def _may_be_chained(file: FileBytes) -> bool:
    """Looks at a few pages, as a scan of a long file is slow. In a single stream, their numbers only go up.

    Each lies a quarter further into the file than the one before, so the numbers fall sharply where a link begins.
    """
    ends = [_SCAN_BYTES // 2]
    while ends[-1] < file.size:
        ends.append(min(file.size, int(ends[-1] * _PROBE_SPACING)))
    pages = [0, *(_last_page(file, end) for end in ends)]
    places = [_Place(*file.unpack(_PAGE_HEADER, page)) for page in pages]
    return any(
        later.serial != earlier.serial or later.sequence < earlier.sequence or 0 <= later.granule < earlier.granule
        for earlier, later in pairwise(places)
    )


def find_damage(file: FileBytes, start: int, end: int) -> str | None:
    """Checks a stream's first pages and its last. The length is read from those, so it cannot show their loss."""
    last = _last_page(file, end)
    if not (sum(file.at(last + len(_PAGE), 1)) & _ENDS_STREAM and _valid_page_end(file, last)):
        return CUT_SHORT
    offset: int | None = start
    while offset is not None and offset < min(last, start + _CHECKED_BYTES):
        offset = _valid_page_end(file, offset)
    return DAMAGED if offset is None else None


def _open_chain(file: FileBytes, codec: str, starts: list[int]) -> Decoder:
    links: list[ChainLink] = []
    spans = list(pairwise([*starts, file.size]))
    for start, end in spans:
        open_link = partial(SndfileDecoder, file, ogg_codec(file, start) or codec, partial(file.view, start, end))
        try:
            link = open_link()
        except LoadError:
            if not links:
                raise
            continue
        link.close()
        frames = link.frames if link.exact else _count_frames(open_link())
        links.append(ChainLink(open_link, link.frequency, link.channels, frames))
    chain = ChainedDecoder(file, codec, links)
    chain.damage = DAMAGED if len(links) < len(spans) else None
    chain.damage_check = lambda: next(filter(None, (find_damage(file, *span) for span in spans)), None)
    return chain


def _count_frames(decoder: SndfileDecoder) -> int:
    frames = decoder.skip_to_end()
    decoder.close()
    return frames


def _page(file: FileBytes, offset: int) -> tuple[int, bytes]:
    """The offset of a page's body, and the sizes of its segments."""
    count = sum(file.at(offset + _HEADER_BYTES - 1, 1))
    return offset + _HEADER_BYTES + count, file.at(offset + _HEADER_BYTES, count)


def _last_page(file: FileBytes, end: int) -> int:
    """The offset of the last page that begins before `end`, or 0 if there is none near it."""
    for reach in _TRAILER_BYTES, _TRAILER_BYTES + _LONGEST_PAGE_BYTES:  # Most pages are short.
        start = max(0, end - reach)
        found = file.at(start, end - start).rfind(_PAGE, 0, -_HEADER_BYTES + len(_PAGE))
        if found >= 0:
            return start + found
    return 0


def _valid_page_end(file: FileBytes, offset: int) -> int | None:
    """Where the page at `offset` ends, or None if it fails its checksum."""
    body, segments = _page(file, offset)
    end = body + sum(segments)
    # Ogg's CRC is zlib's with the bits the other way round, and with no inversion.
    page = file.at(offset, end - offset).translate(_REVERSED_BITS)
    checksum = zlib.crc32(page[:22] + bytes(4) + page[26:], 0xFFFFFFFF) ^ 0xFFFFFFFF
    return end if checksum and checksum == int.from_bytes(page[22:26], "big") else None


def _link_starts(file: FileBytes, end: int) -> list[int]:
    """The offset of each link that begins before `end`."""
    starts = []
    previous_end = -1
    for offset in range(0, end, _SCAN_BYTES):
        data = file.at(offset, _SCAN_BYTES + len(_FIRST_PAGE) - 1)
        found = -1
        while (found := data.find(_FIRST_PAGE, found + 1)) >= 0:
            # First pages side by side begin the parallel streams of one link.
            if offset + found != previous_end:
                starts.append(offset + found)
            body, segments = _page(file, offset + found)
            previous_end = body + sum(segments)
    return starts
