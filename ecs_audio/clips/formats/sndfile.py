"""Decoding through libsndfile, with its reads and seeks made exact."""

import io
from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from ecs_audio.clips.formats.decoder import CUT_SHORT, Decoder
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.libsndfile import OpenError, SoundFile
from ecs_audio.clips.formats.speakers import vorbis_speakers
from ecs_audio.clips.samples import Samples
from ecs_audio.errors import LoadError

_FLOAT_SUBTYPES = (0x0006, 0x0007)
_UNKNOWN_LENGTH = 1 << 62
_DISCARD_FRAMES = 1 << 18
# How long each lossy decoder takes to forget that it began in mid-stream.
_PREROLL_FRAMES = {"mp3": 16_384, "opus": 48_000}
_LONGEST_VORBIS_PAGE_FRAMES = 1 << 18
_FLAC_BLOCK_FRAMES = 4096


class UnreadableError(LoadError):
    """libsndfile cannot open the file, though another decoder may."""


class SndfileDecoder(Decoder):
    """Decodes `file`, or the mended or partial file that `view` makes of it."""

    def __init__(self, file: FileBytes, format: str, view: Callable[[], BinaryIO] | None = None) -> None:
        self._file = file
        self._view = view
        self._open()
        header = self._handle.header
        self.format = format
        self.frequency = header.samplerate
        self.channels = header.channels
        self._claimed_frames: int = header.frames
        self.exact = header.frames < _UNKNOWN_LENGTH
        # A FLAC that was written to a pipe has no length. It takes about a byte a sample.
        self.frames = header.frames if self.exact else max(1, file.size // self.channels)
        self.speakers = vorbis_speakers(self.channels) if format in ("vorbis", "opus") else []
        self.stores_floats = header.format & 0xFFFF in _FLOAT_SUBTYPES

    def end_at(self, frame: int) -> None:
        """Leaves out the frames from there on."""
        self.frames = frame
        self._claimed_frames = frame

    def confirm_length(self) -> None:
        """A FLAC's header keeps the whole length when the file is cut, but a seek past the cut fails."""
        if self.format != "flac" or not self.exact or self.damage:
            return
        position = self._position
        if not self._jump(self.frames - 1):
            self._jump(self._last_reachable_block())
            self.end_at(self.skip_to_end())
            self.damage = CUT_SHORT
        self._jump(0)
        self.seek(position)

    def _last_reachable_block(self) -> int:
        present = 0
        absent = self.frames - 1
        while absent - present > _FLAC_BLOCK_FRAMES:
            middle = (present + absent) // 2
            if self._jump(middle):
                present = middle
            else:
                absent = middle
        return present

    def skip_to_end(self) -> int:
        """Decodes the rest, and returns the frame at which it ends."""
        self._skip_to(self._claimed_frames)
        return self._position

    def _open(self) -> None:
        origin = self._file.origin
        try:
            if self._view:
                self._handle = SoundFile(self._view())
            else:
                self._handle = SoundFile(io.BytesIO(origin) if isinstance(origin, bytes) else origin)
        except OpenError as error:
            cause = f"it is damaged, or its codec is not supported: {str(error).rstrip('.')}"
            raise UnreadableError(*self._file.error(cause).args) from error
        self._position = 0
        self._ended = False

    def read_into(self, out: Samples) -> int:
        # At the end libsndfile would fill the rest of the buffer with zeros, touching all its memory.
        wanted = min(len(out), self._claimed_frames - self._position)
        if self._ended or wanted <= 0:
            return 0
        count = self._open_handle().read(out, wanted)
        self._position += count
        self._ended = count < wanted
        return count

    def seek(self, frame: int) -> None:
        preroll = _PREROLL_FRAMES.get(self.format, 0)
        if frame >= self._claimed_frames:
            self._ended = True
            return
        if self._ended or not 0 <= frame - self._position <= preroll:
            self._land_before(frame - preroll)
        self._skip_to(frame)

    def _skip_to(self, frame: int) -> None:
        scratch = np.empty((min(frame - self._position, _DISCARD_FRAMES), self.channels), np.float32)
        while self._position < frame and self.read_into(scratch[: frame - self._position]):
            pass

    def _land_before(self, frame: int) -> None:
        if self.format == "vorbis":
            # Short hops forward and seeks into the last page land in the wrong place.
            self._jump(0)
            frame = min(frame, self._claimed_frames - max(3 * self.frequency, _LONGEST_VORBIS_PAGE_FRAMES))
        retreat = 1 << 14
        while not self._jump(max(0, frame)):
            frame -= retreat
            retreat *= 4
            if frame <= 0:
                return

    def _jump(self, frame: int) -> bool:
        """Returns whether the seek worked. One near a cut fails, and leaves the decoder at the start."""
        if self._open_handle().seek(frame):
            self._position = frame
            self._ended = False
            return True
        # The failure leaves the FLAC decoder unusable.
        self.close()
        self._open()
        return False

    def _open_handle(self) -> SoundFile:
        if self._handle.closed:
            raise self._file.error("it has been closed")
        return self._handle

    def close(self) -> None:
        self._handle.close()
