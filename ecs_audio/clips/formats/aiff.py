"""What libsndfile leaves out of an AIFF file: its sustain loop, its markers and its speakers."""

import struct

from ecs_audio.clips.formats.chunks import MAX_MARKERS, is_cut, label_text, walk_chunks
from ecs_audio.clips.formats.decoder import CUT_SHORT, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.clips.formats.speakers import MAX_LAYOUT_BYTES, core_audio_speakers

_MARKER = struct.Struct(">HIB")
_LONGEST_MARKER_BYTES = _MARKER.size + 255


def open_aiff(file: FileBytes) -> Decoder:
    chunks = {name: (offset, size) for name, offset, size in walk_chunks(file, 12, file.size, "big")}
    decoder = SndfileDecoder(file, "aiff")
    if is_cut(file, *chunks.get(b"SSND", (0, 0))):
        decoder.damage = CUT_SHORT
    offset, size = chunks.get(b"CHAN", (0, 0))
    decoder.speakers = core_audio_speakers(file.at(offset, min(size, MAX_LAYOUT_BYTES)))
    markers = _markers(file, *chunks.get(b"MARK", (0, 0)))
    offset, size = chunks.get(b"INST", (0, 0))
    play_mode, begin, end = struct.unpack(">8xHHH", file.at(offset, min(size, 14)).ljust(14, b"\0"))
    if play_mode and begin != end and begin in markers and end in markers:
        decoder.loop = markers.pop(begin)[0], markers.pop(end)[0]
    decoder.cue_points = list(markers.values())
    return decoder


def _markers(file: FileBytes, offset: int, size: int) -> dict[int, tuple[int, str]]:
    """The frame and the name of each, by id."""
    body = file.at(offset, min(size, MAX_MARKERS * _LONGEST_MARKER_BYTES))
    markers = {}
    offset = 2
    for _ in range(min(int.from_bytes(body[:2], "big"), MAX_MARKERS)):
        if offset + _MARKER.size > len(body):
            break
        id, frame, length = _MARKER.unpack_from(body, offset)
        offset += _MARKER.size
        markers[id] = frame, label_text(body[offset : offset + length]) or str(id)
        offset += length | 1  # With its length byte, a name is padded to an even size.
    return markers
