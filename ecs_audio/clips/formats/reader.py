"""Opens any sound file, by its content, and reads it as finite mono or stereo float32."""

import contextlib
import importlib.util
import logging
from functools import cached_property, partial

import numpy as np
from typing_extensions import Self

from ecs_audio.clips.formats import ogg
from ecs_audio.clips.formats.aiff import open_aiff
from ecs_audio.clips.formats.containers import caf_damage, open_au, open_caf, open_flac, open_w64
from ecs_audio.clips.formats.decoder import Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.mp3 import open_mp3
from ecs_audio.clips.formats.mpeg import first_packet, id3_end
from ecs_audio.clips.formats.pyav import DEMUXERS, PyavDecoder
from ecs_audio.clips.formats.signatures import SHORT_SIGNATURES, identify
from ecs_audio.clips.formats.sndfile import SndfileDecoder, UnreadableError
from ecs_audio.clips.formats.tags import read_tags, tagged_loop
from ecs_audio.clips.formats.wav import open_wav
from ecs_audio.clips.origins import Origin
from ecs_audio.clips.samples import MAX_CHANNELS, Samples, downmix, join, zero_unplayable
from ecs_audio.errors import LoadError

log = logging.getLogger("ecs_audio")

MIN_FREQUENCY = 1_000
MAX_FREQUENCY = 768_000
MAX_FRAMES = 3600 * 48_000
"""The most frames that are decoded whole: an hour at 48 kHz."""

_SNDFILE_OPENERS = {
    "wav": open_wav,
    "aiff": open_aiff,
    "flac": open_flac,
    "w64": open_w64,
    "caf": open_caf,
    "au": open_au,
}
_NO_FRAMES = "it holds no audio (0 frames)"
_BLOCK_FRAMES = 1 << 18
# How far into a file its first MP3 packet is sought, and how far if it begins like another format.
_MP3_REACH_BYTES = 1 << 20
_SHORT_MP3_REACH_BYTES = 1 << 11
# Little but silence packs tighter, so a header that claims more is not believed until the frames arrive.
_PLAUSIBLE_SAMPLES_PER_BYTE = 64


def decoders() -> list[str]:
    """The formats that this installation can read."""
    extra = ["m4a", "aac", "webm", "wma", "wavpack", "speex", "ac3", "dts", "ape", "tta", "mpc", "amr", "qoa"]
    return ["wav", "flac", "vorbis", "opus", "mp3", "aiff", *(extra if importlib.util.find_spec("av") else [])]


class Reader:
    """An open sound file, for one thread at a time.

    `channels` is the file's own count. `frames` is a guess, which `exact` says to trust unless the file is damaged.
    A cut or damaged file is logged once, when a read reaches its end.
    """

    def __init__(self, file: FileBytes, decoder: Decoder) -> None:
        self._file = file
        self._decoder = decoder
        self.name = file.name
        self.origin = file.origin
        """An absolute path or bytes, from which the file is quick to open again."""
        self.format = decoder.format
        self.frequency = decoder.frequency
        self.channels = decoder.channels
        self.frames = decoder.frames
        self.exact = decoder.exact
        self.cue_points = sorted(point for point in decoder.cue_points if point[0] <= self.frames)
        """The frame and the label of each, in order. One with no label has its number."""
        self._position = 0
        self._has_warned = False

    @property
    def markers(self) -> dict[str, int]:
        """The frame of the first cue point with each label."""
        markers: dict[str, int] = {}
        for frame, label in self.cue_points:
            markers.setdefault(label, frame)
        return markers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoder.close()
        self._file.close()

    @cached_property
    def loop_points(self) -> tuple[int, int] | None:
        """The file's own loop, in frames, with an exclusive end."""
        loop = self._decoder.loop or self._tagged_loop()
        if loop is None:
            return None
        start, end = loop
        if not self.exact and (end is None or not self._has_frame(end - 1)):
            self.measure()
        if self.exact:
            end = self.frames if end is None else min(end, self.frames)
        return (start, end) if end is not None and start < end else None

    def _tagged_loop(self) -> tuple[int, int | None] | None:
        tags = read_tags(self._file, self.format) if self._decoder.tags is None else self._decoder.tags
        return tagged_loop(tags, self.format, self.frequency)

    def read(self, count: int) -> Samples:
        """The next `count` frames, downmixed to stereo. There are fewer only at the end, or where the file is cut."""
        samples = np.empty((count, self.channels), np.float32)
        filled = self._decoder.read_into(samples)
        self._position += filled
        if filled < count:
            samples.resize((filled, self.channels), refcheck=False)
        if filled < count or (self.exact and self._position >= self.frames):
            self._report_damage(self.exact and 0 < self._position < self.frames)
        if self._decoder.stores_floats:
            zero_unplayable(samples)
        return downmix(samples, self._decoder.speakers)

    def _report_damage(self, ends_early: bool) -> None:
        check = self._decoder.damage_check
        self._decoder.damage_check = None
        damage = self._decoder.damage or (check and check())
        if ends_early and not damage:
            damage = (
                f"it is cut short or damaged, and ends before the {self.frames / self.frequency:.3f} s that it states"
            )
        if damage and not self._has_warned:
            self._has_warned = True
            log.warning("%s", self._file.describe(damage))

    def seek(self, frame: int) -> None:
        """Go to exactly this frame. Past the end there is nothing to read."""
        if frame < 0:
            raise ValueError(f"cannot seek to frame {frame}")
        if frame != self._position:
            self._decoder.seek(frame)
            self._position = frame

    def read_all(self, max_frames: int) -> Samples:
        """The whole file from its start. Raises LoadError if that is no frames, or more than `max_frames`."""
        if self.frames > max_frames and self._has_frame(max_frames):
            raise self._too_long(max_frames)
        self.seek(0)
        plausible = _BLOCK_FRAMES + self._file.size * _PLAUSIBLE_SAMPLES_PER_BYTE // self.channels
        # One frame more than expected shows the end without a second read.
        count = min(self.frames if self.exact else self.frames * 9 // 8, plausible, max_frames) + 1
        parts = [self.read(count)]
        while len(parts[-1]) == count and self._position <= max_frames:
            count = min(_BLOCK_FRAMES, max_frames + 1 - self._position)
            parts.append(self.read(count))
        if self._position > max_frames:
            raise self._too_long(max_frames)
        self._end_here()
        return parts[0] if len(parts) == 1 else join(parts, parts[0].shape[1])

    def count_frames(self, step: int, enough: float) -> None:
        """Reads `step` frames at a time, and makes `frames` exact if the file ends within about `enough`.

        Raises LoadError if it has none.
        """
        while len(self.read(step)) == step:
            if self._position >= enough:
                return
        self._end_here()

    def _end_here(self) -> None:
        if not self._position:
            raise self._file.error(_NO_FRAMES)
        self.frames = self._position
        self.exact = True

    def measure(self) -> int:
        """Make `frames` exact, by decoding the whole file if it is only a guess, and return it."""
        if self._decoder.exact:
            self._decoder.confirm_length()
            self.frames = min(self.frames, self._decoder.frames)
        if not self.exact:
            position = self._position
            self.seek(0)
            while len(self.read(_BLOCK_FRAMES)):
                pass
            self.frames = self._position
            self.exact = True
            self.seek(position)
        self._report_damage(False)
        return self.frames

    def _has_frame(self, frame: int) -> bool:
        position = self._position
        self.seek(max(0, frame))
        found = len(self.read(1)) == 1
        self.seek(position)
        return found

    def _too_long(self, max_frames: int) -> Exception:
        return self._file.error(f"it is too long to decode whole (over {max_frames:,} frames); stream it instead")


def open_reader(origin: Origin, name: str) -> Reader:
    """Open a file, its bytes or a member of an archive. Raises LoadError with `name`, the cause and the full path."""
    opened = FileBytes(origin, name)
    try:
        reader = Reader(opened, _open_decoder(opened))
    except BaseException:
        opened.close()
        raise
    if reader.channels > MAX_CHANNELS:
        cause = f"it has {reader.channels} channels, and the most is {MAX_CHANNELS}"
    elif not MIN_FREQUENCY <= reader.frequency <= MAX_FREQUENCY:
        cause = f"its rate of {reader.frequency:,} Hz is outside {MIN_FREQUENCY:,} to {MAX_FREQUENCY:,}"
    elif not reader.frames or not reader.channels:
        cause = _NO_FRAMES
    else:
        return reader
    reader.close()
    raise opened.error(cause)


def _open_decoder(file: FileBytes) -> Decoder:
    if not file.size:
        raise file.error("it is empty")
    tags_end = id3_end(file)
    format = identify(file, tags_end)
    if format is None or format in SHORT_SIGNATURES:
        start = first_packet(file, tags_end, _SHORT_MP3_REACH_BYTES if format else _MP3_REACH_BYTES)
        if start is not None:
            return open_mp3(file, start, start == tags_end)
    if format is None:
        raise file.error(f"it is not audio in a known format ({', '.join(decoders())})")
    if format == "ogg":
        return _open_ogg(file)
    if format in _SNDFILE_OPENERS:
        return _open_container(file, format, tags_end)
    return PyavDecoder(file, format)


def _open_container(file: FileBytes, format: str, tags_end: int) -> Decoder:
    try:
        if tags_end and format in ("wav", "aiff"):
            return SndfileDecoder(file, format, partial(file.view, tags_end))
        return _SNDFILE_OPENERS[format](file)
    except UnreadableError:
        # These containers hold many codecs that only FFmpeg has.
        if format in DEMUXERS:
            with contextlib.suppress(LoadError):
                decoder = PyavDecoder(file, format)
                decoder.damage = caf_damage(file) if format == "caf" else None
                return decoder
        raise


def _open_ogg(file: FileBytes) -> Decoder:
    if codec := ogg.ogg_codec(file):
        return ogg.open_ogg(file, codec)
    decoder = PyavDecoder(file, "ogg")
    decoder.damage_check = partial(ogg.find_damage, file, 0, file.size)
    return decoder
