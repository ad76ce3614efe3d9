"""What libsndfile leaves out of FLAC, CAF, W64 and AU files: their speakers, and whether they are cut."""

import contextlib
import struct

from ecs_audio.clips.formats.chunks import MAX_CHUNKS, is_cut
from ecs_audio.clips.formats.decoder import CUT_SHORT, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.sndfile import SndfileDecoder
from ecs_audio.clips.formats.speakers import MAX_LAYOUT_BYTES, core_audio_speakers, masked_speakers
from ecs_audio.clips.formats.tags import read_tags
from ecs_audio.clips.formats.wav import read_format

# A shorter file is about to be decoded whole, which shows its length at no cost.
_CONFIRMED_SECONDS = 10
_CAF_CHUNK = struct.Struct(">4sQ")
_W64_CHUNK = struct.Struct("<4s12xQ")
_W64_FIRST_CHUNK = 40


def open_flac(file: FileBytes) -> Decoder:
    decoder = SndfileDecoder(file, "flac")
    if decoder.frames >= _CONFIRMED_SECONDS * decoder.frequency > 0:
        decoder.confirm_length()
    decoder.tags = read_tags(file, "flac")
    with contextlib.suppress(ValueError):
        decoder.speakers = masked_speakers(int(decoder.tags.get("waveformatextensible_channel_mask", "0"), 16))
    return decoder


def open_caf(file: FileBytes) -> Decoder:
    decoder = SndfileDecoder(file, "caf")
    offset, size = _caf_chunk(file, b"chan")
    decoder.speakers = core_audio_speakers(file.at(offset, min(size, MAX_LAYOUT_BYTES)))
    decoder.damage = caf_damage(file)
    return decoder


def caf_damage(file: FileBytes) -> str | None:
    return CUT_SHORT if is_cut(file, *_caf_chunk(file, b"data")) else None


def _caf_chunk(file: FileBytes, wanted: bytes) -> tuple[int, int]:
    """The offset and the size of a chunk's body, or zeros if there is none."""
    offset = 8
    for _ in range(MAX_CHUNKS):
        name, size = file.unpack(_CAF_CHUNK, offset)
        offset += _CAF_CHUNK.size
        if name == wanted:
            return offset, size
        offset += size
        if offset >= file.size:
            break
    return 0, 0


def open_w64(file: FileBytes) -> Decoder:
    decoder = SndfileDecoder(file, "w64")
    if is_cut(file, 0, file.unpack(_W64_CHUNK, 0)[1]):
        decoder.damage = CUT_SHORT
    offset = _W64_FIRST_CHUNK
    for _ in range(MAX_CHUNKS):
        name, size = file.unpack(_W64_CHUNK, offset)
        if name == b"fmt ":
            decoder.speakers = read_format(file, offset + _W64_CHUNK.size, size - _W64_CHUNK.size).speakers
            break
        offset += size + -size % 8  # A size counts the header, but not the padding.
    return decoder


def open_au(file: FileBytes) -> Decoder:
    decoder = SndfileDecoder(file, "au")
    if is_cut(file, *file.unpack(struct.Struct(">II"), 4)):
        decoder.damage = CUT_SHORT
    return decoder
