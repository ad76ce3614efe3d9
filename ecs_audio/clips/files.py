"""Look into, decode and encode sound files, with no mixer."""

import io
import os
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecs_audio.clips.formats.reader import MAX_FREQUENCY, MIN_FREQUENCY, Reader, open_reader
from ecs_audio.clips.formats.source import Traversable, spelled
from ecs_audio.clips.resample.timeline import convert
from ecs_audio.clips.samples import MAX_CHANNELS, Samples, as_float, downmix

FileSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Traversable

MAX_FRAMES = 3600 * 48_000
"""The most frames that are decoded whole: an hour at 48 kHz."""
SEAM_NEIGHBOURS = 256
"""How many frames on each side a seam is judged by."""

_SEAM_THRESHOLD = 4.0
# One step of 16-bit audio. Nothing smaller is heard as a click.
_QUIETEST_STEP = 2.0**-15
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


@dataclass(frozen=True)
class Seam:
    """How a loop's end meets its start.

    `ratio` is the jump at the seam over the usual step between the samples near it: about 1 or less for a clean loop,
    tens for one that clicks. `seamless` is `ratio <= threshold`.
    """

    ratio: float
    threshold: float
    seamless: bool


def info(source: FileSource) -> FileInfo:
    """Only the header is read, unless it lacks a reliable length: then the frames are counted."""
    with _open(source) as reader:
        frames = reader.measure()
        frequency = reader.frequency
        loop = reader.loop_points
    seconds = (loop[0] / frequency, loop[1] / frequency) if loop else None
    markers = tuple((label, frame / frequency) for frame, label in reader.cue_points)
    return FileInfo(reader.format, frequency, reader.channels, frames, frames / frequency, seconds, markers)


def decode(source: FileSource) -> tuple[Samples, int]:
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
    import soundfile

    encoded = io.BytesIO()
    try:
        with soundfile.SoundFile(encoded, "w", rate, frames.shape[1], codec, format=container) as file:
            for first in range(0, len(frames), _WRITE_FRAMES):
                file.write(frames[first : first + _WRITE_FRAMES])
    except soundfile.LibsndfileError as error:
        raise ValueError(f"cannot encode {format} at {rate:,} Hz: {error.error_string}") from error
    return encoded.getvalue()


def loop_seam(source: FileSource | ArrayLike) -> Seam:
    """A file with loop points is judged at them."""
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | Traversable):
        with _open(source) as reader:
            lap = reader.read_all(MAX_FRAMES)[slice(*reader.loop_points or (None,))]
    else:
        lap = as_samples(source)
    if len(lap) < 2:
        return Seam(0.0, _SEAM_THRESHOLD, True)
    start = lap[:SEAM_NEIGHBOURS].astype(np.float64)
    end = lap[-SEAM_NEIGHBOURS:].astype(np.float64)
    steps = np.concatenate([np.diff(start, axis=0), np.diff(end, axis=0)])
    usual_step = np.maximum(np.sqrt(np.mean(steps**2, axis=0)), _QUIETEST_STEP)
    ratio = float(np.max(np.abs(start[0] - end[-1]) / usual_step))
    return Seam(ratio, _SEAM_THRESHOLD, ratio <= _SEAM_THRESHOLD)


def as_samples(array: ArrayLike) -> Samples:
    """A float32 copy of shape `(frames, 1 or 2)`, with integers scaled to full scale and more channels downmixed."""
    if isinstance(array.obj if isinstance(array, memoryview) and array.format == "B" else array, bytes | bytearray):
        raise ValueError(
            "bytes do not say what type their samples are: pass numpy.frombuffer(data, numpy.int16), or float32 or "
            "whichever they hold; for the bytes of a whole file, use load_bytes"
        )
    given = np.asarray(array)
    if given.ndim not in (1, 2) or (given.ndim == 2 and not 1 <= given.shape[1] <= MAX_CHANNELS):
        raise ValueError(f"samples must have the shape (frames,) or (frames, 1 to {MAX_CHANNELS}), not {given.shape}")
    if given.dtype.kind not in "fiu":
        raise ValueError(f"samples must be floats or integers, not {given.dtype}")
    if given.dtype.kind != "f" and given.itemsize > 4 and given.size:
        raise ValueError(
            "Python integers and 64-bit ones do not say what full scale is: pass floats from -1 to 1, or "
            "numpy.asarray(samples, numpy.int16) for 16-bit values"
        )
    samples = as_float(given)
    if given.dtype.kind == "f":
        _require_finite(samples)
    if samples.ndim == 1:
        return samples.reshape(-1, 1)
    mixed = downmix(samples, [])
    if mixed is not samples:
        _require_finite(mixed)  # Huge samples overflow when they are added.
    return mixed


def _require_finite(samples: Samples) -> None:
    finite = np.isfinite(samples)
    if not finite.all():
        count = finite.size - np.count_nonzero(finite)
        frame, *channel = np.unravel_index(finite.argmin(), finite.shape)
        place = f"index {frame}" + (f", channel {channel[0]}" if channel else "")
        raise ValueError(f"{count} of the samples {'is' if count == 1 else 'are'} not finite, the first at {place}")


def _open(source: FileSource) -> Reader:
    if isinstance(source, bytes | bytearray | memoryview):
        return open_reader(bytes(source), "the given bytes")
    if not isinstance(source, str | os.PathLike | Traversable):
        raise TypeError(f"a sound file is given by its path or its bytes, not by {type(source).__name__}")
    return open_reader(source, os.fspath(source) if isinstance(source, os.PathLike) else spelled(source))
