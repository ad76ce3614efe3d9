"""What the provider makes of host APIs that cannot be run here, over a stand-in for sounddevice."""

import ctypes
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from ecs_audio_backends.device import sounddevice_provider, system_default
from ecs_audio_backends.device.provider import FormatRefused, Settings
from ecs_audio_backends.device.sounddevice_provider import SounddeviceProvider

SETTINGS, CLIENT = Settings(48000, 2, 256, 0.02), SimpleNamespace(address=1, user_data=2)


class PortAudioError(Exception):
    pass


def api(name, devices):
    default = max(devices, default=-1)
    return {"name": name, "devices": devices, "default_output_device": default, "default_input_device": -1}


@pytest.fixture
def windows(monkeypatch):
    sd = Mock(PortAudioError=PortAudioError, default=SimpleNamespace(hostapi=0))
    sd.query_hostapis.return_value = api("MME", [0, 1]), api("Windows WASAPI", [2, 3])
    device = {"name": "Speakers", "max_output_channels": 2, "max_input_channels": 0, "default_samplerate": 48000.0}
    sd.query_devices.return_value = device
    sd._StreamBase.return_value.samplerate = 48000.0
    monkeypatch.setitem(sys.modules, "sounddevice", sd)
    provider = SounddeviceProvider()
    provider.load()
    return provider, sd


def test_windows_gets_wasapi_and_twins_get_names_of_their_own(windows):
    provider, sd = windows
    found = provider.endpoints()
    assert [(e.number, e.name, e.is_default) for e in found] == [(2, "Speakers", False), (3, "Speakers (2)", True)]
    provider.open_stream(found[0], SETTINGS, CLIENT)
    sd.WasapiSettings.assert_called_once_with(auto_convert=True)
    assert sd._StreamBase.call_args.kwargs["latency"] == 0.02 and not found[0].flags_underflows


@pytest.mark.parametrize("wasapi", [[api("Windows WASAPI", [])], []])
def test_with_no_active_endpoint_windows_lists_no_empty_jack(windows, wasapi):
    provider, sd = windows
    sd.query_hostapis.return_value = api("Windows WDM-KS", [0, 1]), api("MME", []), *wasapi
    assert provider.endpoints() == []


@pytest.mark.parametrize("delay", [0.001, 0.18])
def test_core_audio_is_left_the_buffer_that_was_asked_for(windows, delay):
    provider, sd = windows
    sd.query_hostapis.return_value = [api("Core Audio", [0])]
    sd.query_devices.return_value["default_low_output_latency"] = delay + 64 / 48000
    provider.open_stream(provider.endpoints()[0], SETTINGS, CLIENT)
    assert sd._StreamBase.call_args.kwargs["latency"] - delay == pytest.approx(0.02, abs=0.002)


def test_a_default_is_new_until_portaudio_has_started_with_it(windows, monkeypatch):
    (provider, sd), ids = windows, {"output": "speakers", "input": ""}
    monkeypatch.setattr(sounddevice_provider, "system_default", ids.get)
    sd._initialized = 0
    assert provider.system_default("output") == ("speakers", True)  # The game had imported sounddevice itself.
    provider.restart()
    assert provider.system_default("output") == ("speakers", False)
    ids["output"] = "headset"
    assert (provider.system_default("output"), provider.system_default("input")) == (("headset", True), ("", False))


@pytest.mark.parametrize(("status", "expected"), [(0, ["73", ""]), (-50, ["", ""])])
def test_macos_is_asked_for_the_system_objects_default_devices(monkeypatch, status, expected):
    uint, void = ctypes.c_uint32, ctypes.c_void_p
    pointer, asked = ctypes.POINTER(uint), []

    @ctypes.CFUNCTYPE(ctypes.c_int32, uint, pointer, uint, void, pointer, pointer)
    def get_property(object, address, qualifier_size, qualifier, size, data):
        asked.append((object, *address[:3], qualifier_size, qualifier, size[0]))
        data[0] = 73 if len(asked) == 1 else 0
        return status

    monkeypatch.setattr(system_default, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(system_default, "_library", lambda _: SimpleNamespace(AudioObjectGetPropertyData=get_property))
    assert [system_default.system_default(kind) for kind in ("output", "input")] == expected
    assert asked == [(1, selector, 0x676C6F62, 0, 0, None, 4) for selector in (0x644F7574, 0x64496E20)]


@pytest.mark.parametrize(("code", "raised"), [(-9997, FormatRefused), (-9998, FormatRefused), (-9985, PortAudioError)])
def test_only_a_refused_format_invites_another_try(windows, code, raised):
    provider, sd = windows
    sd._StreamBase.side_effect = PortAudioError("no", code)
    with pytest.raises(raised):
        provider.open_stream(provider.endpoints()[0], SETTINGS, CLIENT)


def test_a_rate_that_is_only_near_counts_as_refused(windows):
    provider, sd = windows
    sd._StreamBase.return_value.samplerate = 47700.0
    with pytest.raises(FormatRefused, match="47700"):
        provider.open_stream(provider.endpoints()[0], SETTINGS, CLIENT)
    sd._StreamBase.return_value.close.assert_called_once()


def test_a_frozen_game_is_never_started_as_the_helper(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(subprocess, "run", Mock(side_effect=AssertionError))
    assert SounddeviceProvider().survey(1) is None


def test_a_helper_that_fails_or_hangs_is_told_apart(monkeypatch):
    monkeypatch.setattr(subprocess, "run", Mock(side_effect=[OSError, subprocess.TimeoutExpired("python", 1)]))
    assert SounddeviceProvider().survey(1) is None
    with pytest.raises(TimeoutError):
        SounddeviceProvider().survey(1)
