"""PortAudio, through sounddevice. Every use of that package's private names is here."""

import atexit
import collections
import contextlib
import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from .provider import Client, Endpoint, FormatRefused, Kind, RawStream, Settings, SystemDefault
from .system_default import system_default

_INVALID_CHANNEL_COUNT = -9998
_INVALID_SAMPLE_RATE = -9997
_WASAPI = "Windows WASAPI"
_WDM_KS = "Windows WDM-KS"
_CORE_AUDIO = "Core Audio"
_KINDS: tuple[Kind, ...] = ("output", "input")
_RATE_TOLERANCE = 0.001  # Under two cents.
_SURVEY = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import print_endpoints; print_endpoints()"


class SounddeviceProvider:
    """The `Provider` for real devices."""

    def __init__(self) -> None:
        self._sd: Any = None
        self._known_defaults: dict[Kind, str | None] = {}  # The system's, just before PortAudio last started.

    def load(self) -> None:
        if sys.platform == "win32":
            ctypes.windll.ole32.CoInitialize(None)  # WASAPI needs it on the thread that opens streams.
        if "sounddevice" not in sys.modules:  # Or else the game started PortAudio, at some earlier time.
            self._note_defaults()
        try:
            import sounddevice
        except OSError as error:
            raise ImportError(str(error)) from error
        self._sd = sounddevice

    def system_default(self, kind: Kind) -> SystemDefault | None:
        id = system_default(kind)
        return None if id is None else SystemDefault(id, bool(id) and id != self._known_defaults.get(kind))

    def _note_defaults(self) -> None:
        self._known_defaults = {kind: system_default(kind) for kind in _KINDS}

    def _host_api(self) -> Any:
        """One API, so that each device is listed once.

        On Windows it is WASAPI, even while that has no device. PortAudio's default there is MME, which is slow and
        has 16 bits, or else WDM-KS, which lists empty jacks and takes a device from every other program.
        """
        apis = self._sd.query_hostapis()
        default = apis[self._sd.default.hostapi]

        def preference(api: Any) -> tuple[bool, ...]:
            return api["name"] == _WASAPI, api["name"] != _WDM_KS, bool(api["devices"]), api == default

        return max(apis, key=preference)

    def endpoints(self) -> list[Endpoint]:
        api = self._host_api()
        found = []
        traits = {"alsa_order": api["name"] == "ALSA", "flags_underflows": api["name"] != _WASAPI}
        seen: collections.Counter[tuple[str, str]] = collections.Counter()
        for number in api["devices"]:
            device = self._sd.query_devices(number)
            for kind in _KINDS:
                if channels := device[f"max_{kind}_channels"]:
                    name = device["name"]
                    is_default = number == api[f"default_{kind}_device"]
                    seen[kind, name] += 1
                    if seen[kind, name] > 1:
                        name = f"{name} ({seen[kind, name]})"
                    frequency = round(device["default_samplerate"])
                    found.append(Endpoint(kind, number, name, frequency, channels, is_default, **traits))
        return found

    def survey(self, timeout: float) -> list[Endpoint] | None:
        """PortAudio finds devices only as it starts, and a restart kills every stream, so a helper process looks."""
        if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith("python"):
            return None  # The executable is the game itself.
        try:
            printed = subprocess.run(
                [sys.executable, "-I", "-c", _SURVEY, *map(os.fspath, sys.path)],
                input=b"",
                capture_output=True,
                check=True,
                timeout=timeout,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            ).stdout
            return [Endpoint(*fields) for fields in json.loads(printed.splitlines()[-1])]
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        except (OSError, subprocess.CalledProcessError, ValueError, IndexError):
            return None

    def restart(self) -> None:
        self._sd.stop()  # Ends any `sounddevice.play` of the game's, whose stale stream would later close one of ours.
        while self._sd._initialized:
            self._sd._terminate()
        self._note_defaults()
        self._sd._initialize()

    def open_stream(self, endpoint: Endpoint, settings: Settings, client: Client) -> RawStream:
        sd = self._sd
        api = self._host_api()["name"]
        latency = settings.latency
        if api == _CORE_AUDIO:
            # It takes the device's own delay off what is asked for, which over Bluetooth would leave no buffer.
            latency += sd.query_devices(endpoint.number)[f"default_low_{endpoint.kind}_latency"]

        def call_python(block: Any, frames: int, times: Any, status: Any) -> None:
            client.fill(block, status._flags, times.outputBufferDacTime, times.currentTime)
            if client.ends_stream:
                raise sd.CallbackAbort

        try:
            # Only the private base class takes a C function, which runs without the GIL.
            stream = sd._StreamBase(
                endpoint.kind,
                device=endpoint.number,
                samplerate=settings.frequency,
                channels=settings.channels,
                blocksize=settings.block,
                latency=latency,
                dtype="float32",
                extra_settings=sd.WasapiSettings(auto_convert=True) if api == _WASAPI else None,
                callback=client.address or call_python,
                userdata=sd._ffi.cast("void*", client.user_data),
                wrap_callback=None if client.address else "array",
            )
        except sd.PortAudioError as error:
            if error.args[1:2] in ((_INVALID_CHANNEL_COUNT,), (_INVALID_SAMPLE_RATE,)):
                raise FormatRefused(str(error)) from error
            raise
        if abs(stream.samplerate / settings.frequency - 1) > _RATE_TOLERANCE:
            stream.close()
            raise FormatRefused(f"it runs at {stream.samplerate:g} Hz when asked for {settings.frequency}")
        return stream  # type: ignore[no-any-return]

    def leave(self) -> None:
        with contextlib.suppress(KeyError, AttributeError):  # It may not have been imported, or only in part.
            sounddevice: Any = sys.modules["sounddevice"]
            atexit.unregister(sounddevice._exit_handler)
            # Python 3.14 still runs a hook that is unregistered during the exit. This leaves it nothing to end.
            sounddevice._initialized = 0


def print_endpoints() -> None:
    """The helper process of `survey`."""
    provider = SounddeviceProvider()
    provider.load()
    print(json.dumps(provider.endpoints()))
