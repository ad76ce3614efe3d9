"""A file's tags, and what they say of its loop and its length."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.mpeg import id3_end

_LOOP_TAG = re.compile("loop[-_]?(start|length|end)")
_ITUNES_TAG = re.compile(r"\s*[0-9a-f]{8} +([0-9a-f]{8}) +[0-9a-f]{8} +([0-9a-f]{16})", re.IGNORECASE)
_FRAMES = re.compile(r"\+?(\d{1,18})(?:\.\d*)?")
_TIME = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):(\d{1,6}(?:\.\d*)?)")
# Opus counts at this rate, whatever rate it is decoded at.
_OPUS_FREQUENCY = 48_000


class GaplessTag(NamedTuple):
    """How many frames an encoder put before the sound, and how many the sound has."""

    priming: int
    frames: int


def read_tags(file: FileBytes, format: str) -> dict[str, str]:
    """The free-form tags of an MP3, FLAC or Ogg file, by their names in lower case."""
    if format not in ("mp3", "flac", "vorbis", "opus"):
        return {}
    import tinytag  # Like the decoders, it is left out of a mixer's start.

    start = id3_end(file) if format == "flac" else 0  # tinytag would take a FLAC behind an ID3 tag for an MP3.
    try:
        tags = tinytag.TinyTag.get(file_obj=file.view(start), duration=False)
    except tinytag.TinyTagException:
        return {}
    return {name: values[0] for name, values in tags.other.items() if values}


def gapless_tag(tags: Mapping[str, str]) -> GaplessTag | None:
    """What Apple's encoders write as `iTunSMPB`."""
    found = _ITUNES_TAG.match(tags.get("itunsmpb", ""))
    return GaplessTag(int(found[1], 16), int(found[2], 16)) if found else None


def tagged_loop(tags: Mapping[str, str], format: str, frequency: int) -> tuple[int, int | None] | None:
    """The start and the exclusive end in frames. An end of None is the file's."""
    values = {}
    for name, text in tags.items():
        if named := _LOOP_TAG.fullmatch(name):
            frames = _frames_in(text.strip(), format, frequency)
            if frames is None:
                return None
            values[named[1]] = frames
    if not values:
        return None
    start = values.pop("start", 0)
    if not values:
        return start, None
    name, frames = values.popitem()  # Of a length and an end, the last one wins.
    return start, (start + frames if name == "length" else frames)


def _frames_in(text: str, format: str, frequency: int) -> int | None:
    """A loop tag's value is a time or a number of frames. None if it is neither."""
    if time := _TIME.fullmatch(text):
        hours, minutes, seconds = map(float, time.groups("0"))
        return round(((hours * 60 + minutes) * 60 + seconds) * frequency)
    if count := _FRAMES.fullmatch(text):
        return round(int(count[1]) * frequency / _OPUS_FREQUENCY) if format == "opus" else int(count[1])
    return None
