"""The calls into libsndfile. Importing this loads the library, so it waits for the first file.

`SoundFile.read` seeks after every read, which corrupts MP3, and loses the frames before a cut. So reads and seeks go
straight to the library that soundfile loaded, which also takes one release of the GIL instead of six.
"""

import ctypes
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import soundfile

from ecs_audio.clips.samples import Samples

SoundFile = soundfile.SoundFile
Error = soundfile.LibsndfileError
_ffi = soundfile._ffi
_library = soundfile._snd


def _address(pointer: Any) -> int:
    return int(_ffi.cast("uintptr_t", pointer))


def _keeping_gil(name: str, *arguments: Any) -> Callable[..., int]:
    signature = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, *arguments)
    return signature(_address(_ffi.addressof(_library, name)))


# A Python file object is called back for every few hundred bytes. Were the GIL released, each call would wait for it.
_read_keeping_gil = _keeping_gil("sf_readf_float", ctypes.c_void_p, ctypes.c_int64)
_seek_keeping_gil = _keeping_gil("sf_seek", ctypes.c_int64, ctypes.c_int)


def read(file: Any, out: Samples, frames: int, calls_back: bool) -> int:
    buffer = _ffi.from_buffer("float[]", out)
    if calls_back:
        return _read_keeping_gil(_address(file._file), _address(buffer), frames)
    return int(_library.sf_readf_float(file._file, buffer, frames))


def read_shorts(file: Any, out: Samples, frames: int) -> int:
    """The same samples from a 16-bit file, which numpy scales several times quicker than libsndfile does."""
    shorts = np.empty((frames, out.shape[1]), np.int16)
    count = int(_library.sf_readf_short(file._file, _ffi.from_buffer("short[]", shorts), frames))
    np.multiply(shorts[:count], np.float32(2**-15), out=out[:count])
    return count


def seek(file: Any, frame: int, calls_back: bool) -> int:
    if calls_back:
        return _seek_keeping_gil(_address(file._file), frame, io.SEEK_SET)
    return int(_library.sf_seek(file._file, frame, io.SEEK_SET))
