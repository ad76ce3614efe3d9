"""Finds the engine's native library, checks that it is not stale, and calls into it.

A wheel carries the library in `lib`. A checkout keeps it in a cache under the digest of its sources, and has
`backends/engine_build` make it when it is not there.
"""

import ctypes
import functools
import importlib
import logging
import os
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import MethodType
from typing import Any

from .engine import dialect
from .engine.control.publishing import load_shared, store_shared
from .engine.dialect import Row
from .engine.rows.common import Cell

log = logging.getLogger("ecs_audio")

PACKAGE = Path(__file__).parent
BUILDER = PACKAGE.parent / "engine_build"
# The library links against no Python. It is given these, of the stable ABI, so one library serves every version.
PYTHON_FUNCTIONS = (
    "PyLong_AsLongLong",
    "PyLong_FromLongLong",
    "PyBool_FromLong",
    "PyFloat_AsDouble",
    "PyFloat_FromDouble",
    "PyObject_IsTrue",
    "PyObject_GetBuffer",
    "PyBuffer_Release",
    "PyErr_Occurred",
    "PyErr_SetString",
    "Py_IncRef",
)
PYTHON_OBJECTS = {"None": None, "TypeError": TypeError}
_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


class LibraryError(Exception):
    """Why there is no library to run."""


@functools.cache
def available() -> bool:
    """Whether the library loads. If not, it warns once."""
    try:
        load()
    except LibraryError as error:
        log.warning("The audio engine is running as Python, which is slow and can drop out: %s", error)
        return False
    return True


@functools.cache
def load() -> ctypes.CDLL:
    """The library for this machine. With `ECS_AUDIO_CHECKED=1`, a checkout's build that checks every index."""
    checked = os.environ.get("ECS_AUDIO_CHECKED") == "1"
    try:
        if not checked:
            return open_folder(PACKAGE / "lib")
    except LibraryError:
        if not BUILDER.is_dir():
            raise
    folder = cached_folder(host(), checked)
    if not folder.is_dir():
        _build(checked)
    return open_folder(folder)


class _Address(int):
    """That of a row, which it keeps alive."""

    row: Row


def bind(function: Callable[..., Any], compiled: bool, first: Row | None = None) -> Callable[..., Any]:
    """An `entry`, native or as Python, and with any `first` argument given. The native one keeps the GIL."""
    if not (compiled and available()):
        return function if first is None else MethodType(function, first)
    if first is None:
        return _maker(function)(None, None)
    if type(first) is not next(iter(function.__annotations__.values())):
        raise TypeError(f"{function.__name__} does not begin with a {type(first).__name__}")
    address = _Address(ctypes.addressof(first))
    address.row = first
    return _maker(function)(id(address), None)


@functools.cache
def _maker(function: Callable[..., Any]) -> Callable[[int | None, None], Callable[..., Any]]:
    """The library holds a PyMethodDef for each entry. A built-in function is far quicker to call than ctypes."""
    make = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCFunction_NewEx", ctypes.pythonapi))
    return functools.partial(make, _address(load()[symbol(function)]))


def reader(row: Row, field: str, compiled: bool) -> Callable[[], int]:
    """Reads a shared field."""
    return bind(load_shared, compiled, Cell.from_buffer(row, row.layout[field][2]))


def writer(row: Row, field: str, compiled: bool) -> Callable[[int], None]:
    return bind(store_shared, compiled, Cell.from_buffer(row, row.layout[field][2]))


def callback_address(function: Callable[..., bool]) -> int:
    """Where a `stream_callback` is, for PortAudio."""
    return _address(load()[symbol(function)])


def symbol(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}".replace(".", "_")


def open_folder(folder: Path) -> ctypes.CDLL:
    """Loads the best library there for this processor."""
    library = _open(folder / f"engine{_SUFFIX}")
    if library.ecs_audio_has_avx2():
        library = _open(folder / f"engine-avx2{_SUFFIX}")
    try:
        addresses = [
            *(_address(ctypes.pythonapi[name]) for name in PYTHON_FUNCTIONS),
            *map(id, PYTHON_OBJECTS.values()),
        ]
    except AttributeError as error:
        raise LibraryError(f"this interpreter does not export CPython's C API ({error})") from None
    (ctypes.c_void_p * len(addresses)).in_dll(library, "ecs_audio_python_api")[:] = [*addresses]
    return library


def _open(path: Path) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(path))
        sources, builder, layout, *modules = ctypes.string_at(_address(library.ecs_audio_manifest)).decode().split()
    except (OSError, AttributeError) as error:
        raise LibraryError(f"{path} cannot be loaded ({error})") from None
    # A frozen game has no sources, and only a checkout has the builder.
    edited = (PACKAGE / "engine/dialect/__init__.py").exists() and sources != source_digest()
    if edited or (BUILDER.is_dir() and builder != builder_digest()):
        raise LibraryError(f"{path} was built from other sources")
    if layout != layout_digest(modules):
        raise LibraryError(f"{path} was built for another layout of memory")
    return library


def source_files() -> list[Path]:
    """In the same order on every system, and without the hidden files that editors and macOS leave."""
    return sorted((PACKAGE / "engine").rglob("[!.]*.py"), key=lambda path: path.parts)


def source_digest() -> str:
    # Git may change the line ends of a copy that a game keeps in its own repository.
    return _digest(b"".join(map(Path.read_bytes, source_files())).replace(b"\r", b""))


def builder_digest() -> str:
    return _digest(b"".join(map(Path.read_bytes, [Path(__file__), *sorted(BUILDER.glob("[!.]*.py"))])))


def layout_digest(modules: list[str]) -> str:
    """Of every field of every row in these modules."""
    for module in modules:
        importlib.import_module(module)
    rows = [(cls.__module__, cls.__name__, cls.layout) for cls in dialect.ROWS if cls.__module__ in modules]
    return _digest(repr(sorted(rows, key=lambda row: row[:2])).encode())


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "ecs-audio-engine"


def cached_folder(platform: str, checked: bool) -> Path:
    """Where a checkout keeps the libraries of its present sources."""
    return cache() / f"{platform}{'-checked' * checked}-{source_digest()}-{builder_digest()}"


def _build(checked: bool) -> None:
    import subprocess  # Only a checkout pays for these imports.

    if not BUILDER.is_dir():
        raise LibraryError("ECS_AUDIO_CHECKED needs a checkout of the source")
    command = [sys.executable, "-m", BUILDER.name, *["--checked"] * checked]
    result = subprocess.run(
        command, cwd=BUILDER.parent, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        raise LibraryError(f'it cannot be rebuilt (`pip install -e ".[test]"` brings the tools):\n{result.stderr}')


def host() -> str:
    """The name of this interpreter's platform, as `ECS_AUDIO_TARGET` takes it."""
    import platform
    import sysconfig

    if sys.platform == "win32":  # An emulated Python needs an emulated library.
        return sysconfig.get_platform().replace("-", "_")
    return f"{sys.platform.replace('darwin', 'macosx')}_{platform.machine()}"


def _digest(content: bytes) -> str:
    # It guards against accidents only, and hashlib would load OpenSSL.
    return f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}"


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
