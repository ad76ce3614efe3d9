"""The calls into libsndfile, through the copy of it that soundfile loads.

`soundfile.SoundFile` seeks after every read, which corrupts MP3 and loses the frames before a cut. It also takes a
Ctrl-C during a read from memory for the end of the file. So files are opened and read here, with the C functions.
"""

import ctypes
import functools
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from ecs_audio.clips.samples import Samples

_READ_MODE = 0x10


class OpenError(Exception):
    """libsndfile does not take the file. The message is its own."""


class _Bindings:
    """The library's functions, and two of them in a form that keeps the GIL.

    A Python file object is called back for every few hundred bytes. Were the GIL released, each of those calls would
    wait for a busy game to hand it back.
    """

    def __init__(self) -> None:
        import soundfile  # It is slow to import, so a mixer starts without it.

        self.ffi = soundfile._ffi
        self.c = soundfile._snd
        self.read_keeping_gil = self._keeping_gil("sf_readf_float", ctypes.c_void_p, ctypes.c_int64)
        self.seek_keeping_gil = self._keeping_gil("sf_seek", ctypes.c_int64, ctypes.c_int)

    def address(self, pointer: Any) -> int:
        return int(self.ffi.cast("uintptr_t", pointer))

    def _keeping_gil(self, name: str, *arguments: Any) -> Callable[..., int]:
        signature = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, *arguments)
        return signature(self.address(self.ffi.addressof(self.c, name)))


@functools.cache
def bindings() -> _Bindings:
    return _Bindings()


class SoundFile:
    """A file that libsndfile has open. `header` is its `SF_INFO`."""

    def __init__(self, target: Path | BinaryIO) -> None:
        """Raises OpenError."""
        self._bindings = bindings()
        ffi = self._bindings.ffi
        c = self._bindings.c
        self.header = ffi.new("SF_INFO*")
        self._callbacks: dict[str, Any] = {}
        self._callback_errors: list[BaseException] = []
        handle = self._open(target)
        self._handle = ffi.gc(handle, c.sf_close) if handle else None
        self._raise_callback_error()
        if not handle:
            raise OpenError(ffi.string(c.sf_error_number(c.sf_error(ffi.NULL))).decode(errors="replace"))

    @property
    def closed(self) -> bool:
        return self._handle is None

    def read(self, out: Samples, frames: int) -> int:
        """Decodes up to `frames` frames into `out`, and returns how many there were."""
        library = self._bindings
        buffer = library.ffi.from_buffer("float[]", out)
        if self._callbacks:
            count = library.read_keeping_gil(library.address(self._handle), library.address(buffer), frames)
        else:
            count = library.c.sf_readf_float(self._handle, buffer, frames)
        self._raise_callback_error()
        return count

    def seek(self, frame: int) -> bool:
        """Returns whether it got there."""
        library = self._bindings
        if self._callbacks:
            reached = library.seek_keeping_gil(library.address(self._handle), frame, io.SEEK_SET)
        else:
            reached = library.c.sf_seek(self._handle, frame, io.SEEK_SET)
        self._raise_callback_error()
        return reached == frame

    def close(self) -> None:
        handle = self._handle
        self._handle = None
        if handle is not None:
            self._bindings.ffi.release(handle)

    def _open(self, target: Path | BinaryIO) -> Any:
        ffi = self._bindings.ffi
        c = self._bindings.c
        if not isinstance(target, Path):
            self._callbacks = _callbacks_for(target, self._callback_errors)
            return c.sf_open_virtual(ffi.new("SF_VIRTUAL_IO*", self._callbacks), _READ_MODE, self.header, ffi.NULL)
        if sys.platform == "win32":
            return c.sf_wchar_open(str(target), _READ_MODE, self.header)
        return c.sf_open(os.fsencode(target), _READ_MODE, self.header)

    def _raise_callback_error(self) -> None:
        if self._callback_errors:
            raise self._callback_errors.pop()


def _callbacks_for(stream: BinaryIO, errors: list[BaseException]) -> dict[str, Any]:
    """The fields of an `SF_VIRTUAL_IO`. An exception cannot pass through C, so it is left in `errors`."""
    ffi = bindings().ffi
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    readinto = stream.readinto  # type: ignore[attr-defined]
    functions = {
        "get_filelen": lambda _: size,
        "seek": lambda offset, whence, _: stream.seek(offset, whence),
        "read": lambda pointer, count, _: readinto(ffi.buffer(pointer, count)),
        "tell": lambda _: stream.tell(),
    }

    def keep_error(kind: type[BaseException], error: BaseException, traceback: object) -> None:
        # A damaged file can ask for an impossible seek. libsndfile then sees that it failed.
        if not isinstance(error, OSError | ValueError | OverflowError):
            errors.append(error)

    return {name: ffi.callback(f"sf_vio_{name}", function, onerror=keep_error) for name, function in functions.items()}
