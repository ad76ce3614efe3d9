"""Asks Windows or macOS which device is the default now. PortAudio asks only once, as it starts."""

import contextlib
import ctypes
import functools
import struct
import sys
import uuid
from typing import Any

from .provider import Kind

_MM_DEVICE_ENUMERATOR = uuid.UUID("bcde0395-e52f-467c-8e3d-c4579291692e").bytes_le
_IMM_DEVICE_ENUMERATOR = uuid.UUID("a95664d2-9614-4f35-a746-de8db63617e6").bytes_le
_CLSCTX_INPROC_SERVER = 1
# Places in the interfaces' tables of methods.
_RELEASE = 2
_GET_DEFAULT_AUDIO_ENDPOINT = 4
_GET_ID = 5
_DATA_FLOWS = {"output": 0, "input": 1}
_MULTIMEDIA = 1  # The role whose default PortAudio takes.
_PROTOTYPE = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)

_CORE_AUDIO = "/System/Library/Frameworks/CoreAudio.framework/CoreAudio"
_SYSTEM_OBJECT = 1
_SELECTORS = {"output": b"dOut", "input": b"dIn "}


def system_default(kind: Kind) -> str | None:
    """An opaque id, or "" if there is no device. None on other systems, whose sound server moves a stream itself."""
    query = {"win32": _windows_default, "darwin": _macos_default}.get(sys.platform)
    return query(kind) if query else None


@functools.cache
def _library(name: str) -> Any:
    return getattr(ctypes, "WinDLL", ctypes.CDLL)(name)


def _windows_default(kind: Kind) -> str:
    """The calling thread has initialised COM."""
    ole = _library("ole32")
    out = ctypes.byref
    enumerator = ctypes.c_void_p()
    device = ctypes.c_void_p()
    id = ctypes.c_wchar_p()
    flow = ctypes.c_int(_DATA_FLOWS[kind])
    role = ctypes.c_int(_MULTIMEDIA)
    with contextlib.ExitStack() as cleanup:
        if ole.CoCreateInstance(
            _MM_DEVICE_ENUMERATOR, None, _CLSCTX_INPROC_SERVER, _IMM_DEVICE_ENUMERATOR, out(enumerator)
        ):
            return ""
        cleanup.callback(_call_method, enumerator, _RELEASE)
        if _call_method(enumerator, _GET_DEFAULT_AUDIO_ENDPOINT, flow, role, ctypes.pointer(device)):
            return ""
        cleanup.callback(_call_method, device, _RELEASE)
        if _call_method(device, _GET_ID, ctypes.pointer(id)):
            return ""
        cleanup.callback(ole.CoTaskMemFree, id)
        return id.value or ""


def _call_method(interface: ctypes.c_void_p, index: int, *arguments: Any) -> int:
    """Calls a COM method, and returns its HRESULT."""
    methods = ctypes.cast(interface, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
    signature = _PROTOTYPE(ctypes.c_int32, ctypes.c_void_p, *map(type, arguments))
    return int(signature(methods[index])(interface, *arguments))


def _macos_default(kind: Kind) -> str:
    """PortAudio has given Core Audio a thread for its notifications, so the answer is fresh with no run loop."""
    address = (ctypes.c_uint32 * 3)(*struct.unpack(">II", _SELECTORS[kind] + b"glob"), 0)  # Selector, scope, element.
    device = ctypes.c_uint32()
    size = ctypes.c_uint32(4)
    failed = _library(_CORE_AUDIO).AudioObjectGetPropertyData(
        _SYSTEM_OBJECT, address, 0, None, ctypes.byref(size), ctypes.byref(device)
    )
    return "" if failed or not device.value else str(device.value)
