"""The OpenAL Soft that cyal bundles, mixing into memory, with cyal's own objects for its sources."""

import ctypes
import functools
import gc
import os
from pathlib import Path
from typing import Any

os.environ.setdefault("ALSOFT_DRIVERS", "null")

import cyal
import numpy as np
from numpy.typing import NDArray

from benchmarks.measure import RATE

_library = ctypes.CDLL(str(next(Path(cyal.__file__).parent.glob("*[oO]pen[aA][lL]*"))))
for _name in ("alcLoopbackOpenDeviceSOFT", "alcCreateContext"):
    getattr(_library, _name).restype = ctypes.c_void_p
_library.alGetStringiSOFT.restype = _library.alGetString.restype = ctypes.c_char_p
_library.alcRenderSamplesSOFT.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int]
_library.alGetProcAddress.restype = ctypes.c_void_p


def _enum(name: str) -> int:
    key = name.encode()
    return int(_library.alcGetEnumValue(None, key) if name.startswith("ALC") else _library.alGetEnumValue(key))


def _efx(name: str, *arguments: Any) -> None:
    """Calls a function of the effects extension."""
    ctypes.CFUNCTYPE(None)(_library.alGetProcAddress(name.encode()))(*arguments)


def _generate(kind: str) -> int:
    name = ctypes.c_uint()
    _efx(f"alGen{kind}s", 1, ctypes.byref(name))
    return name.value


@functools.cache
def own_context() -> Any:
    """cyal cannot open a loopback device, but its objects act on whichever context is current."""
    return cyal.Context(cyal.Device(), make_current=True, mono_sources=8192)


def use_own_context() -> Any:
    """It mixes to nowhere, on a thread of its own. It is the only one in which cyal can delete its objects."""
    gc.collect()
    own_context().make_current()
    _library.alGetError()  # Left by deleting objects that belonged to other contexts.
    return own_context()


class OpenAL:
    """Its limiter is off. Only the newest one may be given orders."""

    def __init__(self, sources: int, hrtf: bool = False) -> None:
        self.cyal = own_context()
        settings = {
            "ALC_FREQUENCY": RATE,
            "ALC_FORMAT_CHANNELS_SOFT": _enum("ALC_STEREO_SOFT"),
            "ALC_FORMAT_TYPE_SOFT": _enum("ALC_FLOAT_SOFT"),
            "ALC_MONO_SOURCES": sources + 8,
            "ALC_HRTF_SOFT": int(hrtf),
            "ALC_OUTPUT_LIMITER_SOFT": 0,
        }
        flat = [number for name, value in settings.items() for number in (_enum(name), value)]
        self._device = ctypes.c_void_p(_library.alcLoopbackOpenDeviceSOFT(None))
        self._context = ctypes.c_void_p(_library.alcCreateContext(self._device, (ctypes.c_int * 13)(*flat)))
        _library.alcMakeContextCurrent(self._context)
        granted = ctypes.c_int()
        _library.alcGetIntegerv(self._device, _enum("ALC_HRTF_SOFT"), 1, ctypes.byref(granted))
        assert granted.value == hrtf
        count = _library.alGetInteger(_enum("AL_NUM_RESAMPLERS_SOFT"))
        self._resamplers = [_library.alGetStringiSOFT(_enum("AL_RESAMPLER_NAME_SOFT"), index) for index in range(count)]
        self.version = _library.alGetString(_enum("AL_VERSION")).decode()
        self._out = np.zeros((RATE, 2), np.float32)
        self._address = self._out.ctypes.data
        self._buffers: list[Any] = []

    def buffer(self, samples: NDArray[np.float32], rate: int = RATE) -> Any:
        buffer = self.cyal.gen_buffer()
        kind = _enum("AL_FORMAT_MONO_FLOAT32" if samples.shape[1] == 1 else "AL_FORMAT_STEREO_FLOAT32")
        _library.alBufferData(buffer.id, kind, samples.tobytes(), samples.nbytes, rate)
        self._buffers.append(buffer)
        return buffer

    def play(self, buffer: Any, pitch: float, place: Any, start: int = 0, sinc: bool = False, loop: bool = True) -> Any:
        source = self.cyal.gen_source()
        source.buffer, source.looping, source.pitch, source.position = buffer, loop, pitch, tuple(place)
        resampler = self._resamplers.index(b"11th order Sinc" if sinc else b"Cubic")
        _library.alSourcei(source.id, _enum("AL_SOURCE_RESAMPLER_SOFT"), resampler)
        _library.alSourcei(source.id, _enum("AL_SAMPLE_OFFSET"), int(start))
        source.play()
        assert _library.alGetError() == 0
        return source

    def widen(self, sources: list[Any], radius: float) -> None:
        """Gives each source a size, and has it placed even if it is stereo."""
        for source in sources:
            _library.alSourcei(source.id, _enum("AL_SOURCE_SPATIALIZE_SOFT"), 1)
            _library.alSourcef(source.id, _enum("AL_SOURCE_RADIUS"), ctypes.c_float(radius))
        assert _library.alGetError() == 0

    def move_together(self, source: Any, velocity: tuple[float, float, float]) -> None:
        """Gives a source and the listener one velocity."""
        _library.alSource3f(source.id, _enum("AL_VELOCITY"), *map(ctypes.c_float, velocity))
        _library.alListener3f(_enum("AL_VELOCITY"), *map(ctypes.c_float, velocity))
        assert _library.alGetError() == 0

    def low_pass(self, sources: list[Any]) -> None:
        """Filters the direct path of each source."""
        low_pass = _generate("Filter")
        _efx("alFilteri", low_pass, _enum("AL_FILTER_TYPE"), _enum("AL_FILTER_LOWPASS"))
        _efx("alFilterf", low_pass, _enum("AL_LOWPASS_GAINHF"), ctypes.c_float(0.25))
        for source in sources:
            _library.alSourcei(source.id, _enum("AL_DIRECT_FILTER"), low_pass)
        assert _library.alGetError() == 0

    def send_to_reverb(self, sources: list[Any], **settings: float) -> None:
        """Feeds one reverb from all the sources. A setting is named as in `AL_REVERB_DECAY_TIME`: `decay_time`."""
        effect = _generate("Effect")
        slot = _generate("AuxiliaryEffectSlot")
        _efx("alEffecti", effect, _enum("AL_EFFECT_TYPE"), _enum("AL_EFFECT_REVERB"))
        for name, value in settings.items():
            _efx("alEffectf", effect, _enum(f"AL_REVERB_{name.upper()}"), ctypes.c_float(value))
        _efx("alAuxiliaryEffectSloti", slot, _enum("AL_EFFECTSLOT_EFFECT"), effect)
        for source in sources:
            _library.alSource3i(source.id, _enum("AL_AUXILIARY_SEND_FILTER"), slot, 0, 0)
        assert _library.alGetError() == 0

    def render(self, frames: int) -> NDArray[np.float32]:
        _library.alcRenderSamplesSOFT(self._device, self._address, frames)
        return self._out[:frames]

    def close(self) -> None:
        self._buffers.clear()
        _library.alcMakeContextCurrent(None)
        _library.alcDestroyContext(self._context)
        _library.alcCloseDevice(self._device)
