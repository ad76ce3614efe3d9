"""Look into, decode and encode sound files, with no mixer."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from ecs_audio.clips.archives import Traversable, spelled
from ecs_audio.clips.formats.reader import MAX_FRAMES, MAX_FREQUENCY, MIN_FREQUENCY, Reader, open_reader
from ecs_audio.clips.resample.timeline import convert
from ecs_audio.clips.samples import Samples, as_samples
from ecs_audio.clips.seams import SEAM_REACH, Seam, judge_seam

FileLike: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Traversable

# libsndfile's Vorbis encoder puts each write on the stack.
_WRITE_FRAMES = 1 << 14
# The container, the codec, and the only rates that the codec has.
_ENCODINGS: dict[str, tuple[str, str, tuple[int, ...]]] = {
    "wav": ("WAV", "FLOAT", ()),
    "flac": ("FLAC", "PCM_24", ()),
    "ogg": ("OGG", "VORBIS", ()),
    "opus": ("OGG", "OPUS", (8_000, 12_000, 16_000, 24_000, 48_000)),
    "mp3": ("MP3", "MPEG_LAYER_III", (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)),
}
_MAX_VORBIS_FREQUENCY = 200_000


@dataclass(frozen=True)
class FileInfo:
    """What a sound file holds. `duration` and `loop_points` are in seconds, and `channels` is the file's own count.

    `markers` are its cue points in order, as `(label, seconds)`.
    """

    format: str
    frequency: int
    channels: int
    frames: int
    duration: float
    loop_points: tuple[float, float] | None
    markers: tuple[tuple[str, float], ...] = ()


def info(file: FileLike) -> FileInfo:
    """Only the header is read, unless it lacks a reliable length: then the frames are counted."""
    with _open(file) as reader:
        frames = reader.measure()
        frequency = reader.frequency
        loop = reader.loop_points
    seconds = (loop[0] / frequency, loop[1] / frequency) if loop else None
    markers = tuple((label, frame / frequency) for frame, label in reader.cue_points)
    return FileInfo(reader.format, frequency, reader.channels, frames, frames / frequency, seconds, markers)


def decode(source: FileLike) -> tuple[Samples, int]:
    """Decode a sound file, given its path or its bytes, to `(samples, frequency)`.

    The samples are float32, of shape `(frames, 1 or 2)`: more channels are downmixed to stereo. Raises `LoadError`,
    also for more frames than an hour has at 48 kHz.
    """
    with _open(source) as reader:
        return reader.read_all(MAX_FRAMES), reader.frequency


def encode(samples: ArrayLike, frequency: int, format: str = "wav") -> bytes:
    """Make the bytes of a `"wav"`, `"flac"`, `"ogg"`, `"opus"` or `"mp3"` file.

    `samples` has the shape `(frames,)` or `(frames, channels)`. Integers of up to 32 bits are scaled, and more than
    two channels are downmixed to stereo. WAV keeps float32 exactly, and FLAC keeps 24 bits and clips at full scale.
    Opus and MP3 have only a few rates, so any other is converted to the next one up, or to 48 kHz. Raises
    `ValueError`, for instance for samples that are not finite.
    """
    if format.lower() not in _ENCODINGS:
        raise ValueError(f"format must be one of {', '.join(_ENCODINGS)}, not {format!r}")
    container, codec, rates = _ENCODINGS[format.lower()]
    highest = _MAX_VORBIS_FREQUENCY if codec == "VORBIS" else MAX_FREQUENCY
    if not MIN_FREQUENCY <= frequency <= highest or frequency % 1:
        raise ValueError(f"frequency must be a whole number from {MIN_FREQUENCY:,} to {highest:,}, not {frequency!r}")
    frequency = int(frequency)
    rate = min((rate for rate in rates if rate >= frequency), default=max(rates, default=frequency))
    frames = convert(as_samples(samples), frequency, rate)
    if not len(frames):
        raise ValueError("there are no samples to encode")
    import soundfile  # It is slow to import, so a mixer starts without it.

    encoded = io.BytesIO()
    try:
        with soundfile.SoundFile(encoded, "w", rate, frames.shape[1], codec, format=container) as file:
            for first in range(0, len(frames), _WRITE_FRAMES):
                file.write(frames[first : first + _WRITE_FRAMES])
    except soundfile.LibsndfileError as error:
        raise ValueError(f"cannot encode {format} at {rate:,} Hz: {error.error_string}") from error
    return encoded.getvalue()


def loop_seam(sound: FileLike | ArrayLike) -> Seam:
    """A file with loop points is judged at them."""
    if isinstance(sound, str | os.PathLike | bytes | bytearray | memoryview | Traversable):
        with _open(sound) as reader:
            samples = reader.read_all(MAX_FRAMES)
            start, end = reader.loop_points or (0, len(samples))
        lap = samples[start:end]
    else:
        lap = as_samples(sound)
    return judge_seam(lap[-SEAM_REACH:], lap[:SEAM_REACH], len(lap))


def _open(file: FileLike) -> Reader:
    if isinstance(file, bytes | bytearray | memoryview):
        return open_reader(bytes(file), "the given bytes")
    if isinstance(file, str | os.PathLike):
        return open_reader(Path(file), os.fspath(file))
    if isinstance(file, Traversable):
        return open_reader(file, spelled(file))
    raise TypeError(f"a sound file is given by its path or its bytes, not by {type(file).__name__}")
