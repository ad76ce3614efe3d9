"""Arrays of samples: their type, checking and joining them, and downmixing surround channels to stereo."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Samples: TypeAlias = NDArray[np.float32]
"""C-contiguous, of shape (frames, channels)."""

MAX_CHANNELS = 8

# BLAS shares a larger product among threads, which spin beside a busy game.
_DOWNMIX_FRAMES = 1 << 14
_HUGE = 1e18
_HALF_POWER = 0.5**0.5
# Each speaker's share of (left, right), after ITU-R BS.775, in the order of a WAV channel mask's bits.
_WEIGHTS = {
    "FL": (1.0, 0.0),
    "FR": (0.0, 1.0),
    "FC": (_HALF_POWER, _HALF_POWER),
    "LFE": (0.0, 0.0),
    "BL": (_HALF_POWER, 0.0),
    "BR": (0.0, _HALF_POWER),
    "FLC": (1.0, 0.0),
    "FRC": (0.0, 1.0),
    "BC": (0.5, 0.5),
    "SL": (_HALF_POWER, 0.0),
    "SR": (0.0, _HALF_POWER),
}
SPEAKERS = tuple(_WEIGHTS)
_WAV_ORDER = {
    3: "FL FR FC",
    4: "FL FR BL BR",
    5: "FL FR FC BL BR",
    6: "FL FR FC LFE BL BR",
    7: "FL FR FC LFE BC SL SR",
    8: "FL FR FC LFE BL BR SL SR",
}


def as_samples(array: ArrayLike) -> Samples:
    """A float32 copy of shape `(frames, 1 or 2)`, with integers scaled to full scale and more channels downmixed."""
    is_byte_view = isinstance(array, memoryview) and array.format == "B" and isinstance(array.obj, bytes | bytearray)
    if is_byte_view or isinstance(array, bytes | bytearray):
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


def downmix(samples: Samples, speakers: list[str]) -> Samples:
    """Mix more than two channels down to stereo, in WAV order unless `speakers` names every channel."""
    channels = samples.shape[1]
    if channels <= 2:
        return samples
    if len(speakers) != channels or not _WEIGHTS.keys() >= set(speakers):
        speakers = _WAV_ORDER[channels].split()
    weights = np.array([_WEIGHTS[speaker] for speaker in speakers], np.float32)
    mixed = np.empty((len(samples), 2), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for first in range(0, len(samples), _DOWNMIX_FRAMES):
            block = slice(first, first + _DOWNMIX_FRAMES)
            np.matmul(samples[block], weights, out=mixed[block])
    return mixed


def as_float(array: NDArray[Any]) -> NDArray[np.float32]:
    """A C-contiguous copy, with integers scaled to full scale."""
    with np.errstate(over="ignore"):
        samples = array.astype(np.float32, order="C")
    if array.dtype.kind != "f":
        samples /= 2.0 ** (8 * array.itemsize - 1)
    if array.dtype.kind == "u":
        samples -= 1
    return samples


def zero_unplayable(samples: Samples) -> None:
    """Zero the samples that are not finite, or so large that a downmix or rate conversion would overflow."""
    # The sum of squares takes one quick pass, and is huge or not finite if any sample is.
    if not np.vdot(samples, samples) < _HUGE:
        samples[~(np.abs(samples) < _HUGE)] = 0


# numpy gives up the GIL for each array that it fills or copies, and beside a busy game thread it takes 5 ms to get
# it back. These three functions keep it.
def silence(frames: int, channels: int) -> Samples:
    return np.frombuffer(bytearray(4 * frames * channels), np.float32).reshape(frames, channels)


def copy_bytes(target: Samples, block: Samples) -> None:
    """Copies to the start of `target`."""
    if len(block):
        target.data.cast("B")[: block.nbytes] = np.ascontiguousarray(block).data.cast("B")


def join(parts: Iterable[Samples], channels: int) -> Samples:
    filled = [part for part in parts if len(part)]
    if len(filled) == 1:
        return filled[0]
    return np.frombuffer(bytearray().join(part.data for part in filled), np.float32).reshape(-1, channels)
