"""Loop points written as LOOPSTART, LOOPLENGTH and LOOPEND tags."""

import re
from collections.abc import Mapping

from ecs_audio.clips.formats.mpeg import id3_end
from ecs_audio.clips.formats.ogg import comment_span
from ecs_audio.clips.formats.source import ByteSource

_SEARCH_BYTES = 1 << 16
_FLAC_COMMENTS = 4
_FLAC_LAST_BLOCK = 0x80
_MAX_FLAC_BLOCKS = 256
_NAME = "loop[-_]?(start|length|end)"
_FRAMES = re.compile(r"\+?(\d{1,18})(?:\.\d*)?")
_TIME = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):(\d{1,6}(?:\.\d*)?)")
# Opus counts at this rate, whatever rate it is decoded at.
_OPUS_FREQUENCY = 48_000


def read_tags(source: ByteSource, format: str) -> dict[str, str]:
    """The tags that may hold a loop. Parsing costs more than decoding a short effect, so look at the bytes first."""
    start = 0
    if format == "mp3":
        offset = 0
        size = id3_end(source)
    elif format == "flac":
        start = id3_end(source)
        offset, size = _flac_comment_span(source, start)
    elif format in ("vorbis", "opus"):
        offset, size = comment_span(source)
    else:
        return {}
    # Without its zeros, UTF-16 reads as ASCII.
    if size <= _SEARCH_BYTES and not re.search(_NAME.encode(), source.at(offset, size).replace(b"\0", b"").lower()):
        return {}
    from tinytag import TinyTag, TinyTagException

    try:
        tags = TinyTag.get(file_obj=source.view(start), duration=False)
    except TinyTagException:
        return {}
    return {name: values[0] for name, values in tags.other.items() if values}


def tagged_loop(tags: Mapping[str, str], format: str, frequency: int) -> tuple[int, int | None] | None:
    """The start and the exclusive end in frames, as SDL_mixer reads them. An end of None is the file's."""
    start = None
    last_bound = None
    for name, text in tags.items():
        if named := re.fullmatch(_NAME, name.lower()):
            if time := _TIME.fullmatch(text.strip()):
                hours, minutes, seconds = map(float, time.groups("0"))
                frames = round(((hours * 60 + minutes) * 60 + seconds) * frequency)
            elif count := _FRAMES.fullmatch(text.strip()):
                frames = round(int(count[1]) * frequency / _OPUS_FREQUENCY) if format == "opus" else int(count[1])
            else:
                return None
            if named[1] == "start":
                start = frames
            else:
                last_bound = named[1], frames
    if last_bound is None:
        return None if start is None else (start, None)
    start = start or 0
    return start, last_bound[1] + (start if last_bound[0] == "length" else 0)


def _flac_comment_span(source: ByteSource, start: int) -> tuple[int, int]:
    offset = start + 4
    for _ in range(_MAX_FLAC_BLOCKS):
        kind, size = divmod(int.from_bytes(source.at(offset, 4), "big"), 1 << 24)
        if kind & ~_FLAC_LAST_BLOCK == _FLAC_COMMENTS:
            return offset + 4, size
        if kind & _FLAC_LAST_BLOCK:
            break
        offset += 4 + size
    return 0, 0
