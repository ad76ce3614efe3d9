"""Games that only the tests play. Each runs in a child process, on a virtual sound card."""

import ctypes
import ctypes.util
import os
import sys
import time
import warnings
from types import SimpleNamespace
from unittest import mock

import numpy as np

import ecs_audio
from ecs_audio_backends.device.provider import Settings
from ecs_audio_backends.device.sounddevice_provider import SounddeviceProvider
from tests.support.games import impurity, kept, run, tone
from tests.support.soundcard import say, told, wait_until


def humming(**config):
    mixer = ecs_audio.Audio(**config)
    mixer.play(tone(mixer), loop=True)
    run(mixer, 0.2, "idle")
    return mixer


def raw_callback():
    calls, void, ulong = [], ctypes.c_void_p, ctypes.c_ulong

    @ctypes.CFUNCTYPE(ctypes.c_int, void, void, ulong, void, ulong, void)
    def callback(unused, output, frames, times, flags, user_data):
        (ctypes.c_float * (2 * frames)).from_address(output)[:] = [0.25, -0.5] * frames
        calls.append([frames, user_data])
        return 0

    provider = SounddeviceProvider()
    provider.load()
    provider.restart()
    [endpoint] = [each for each in provider.endpoints() if each.is_default and each.kind == "output"]
    client = SimpleNamespace(address=ctypes.cast(callback, void).value, user_data=1234)
    stream = provider.open_stream(endpoint, Settings(48000, 2, 128, 0.05), client)
    stream.start()
    wait_until(lambda: len(calls) > 150)
    stream.abort()
    stream.close()
    provider.leave()
    return calls[0], callable(sys.modules["sounddevice"]._exit_handler)


def no_devices_wanted():
    for backend in (ecs_audio.OfflineBackend(compiled=False), ecs_audio.NullBackend(compiled=False)):
        humming(backend=backend).destroy()
    return [name for name in sys.modules if name in ("sounddevice", "_sounddevice")]


def no_portaudio():
    ctypes.util.find_library = lambda name, find=ctypes.util.find_library: None if "portaudio" in name else find(name)
    mixer = humming()
    return mixer.available, mixer.failure_reason, mixer.last_refusal


def early_music():
    with ecs_audio.Audio() as mixer:
        say([mixer.music.play(tone(mixer), fade=0), mixer.output.status().state])
        wait_until(told, step=mixer.update)


def streamed_loop(path, destroy, compiled):
    mixer = ecs_audio.Audio(backend=ecs_audio.PortAudioBackend(compiled=compiled))
    kept.extend([mixer, ecs_audio.open_microphone(compiled=compiled)])
    mixer.play(mixer.load(path, stream=True), loop=True)
    mixer.play(tone(mixer), loop=True)
    wait_until(lambda: mixer.monitor.levels().peak, step=mixer.update)
    if destroy:
        mixer.destroy()


def forking():
    warnings.simplefilter("ignore", DeprecationWarning)  # Newer Pythons warn of any fork beside threads.
    mixer, microphone = humming(backend=ecs_audio.PortAudioBackend(latency=0.1)), ecs_audio.open_microphone()
    child = os.fork()
    if not child:
        mixer.update()
        sys.exit(mixer.available or ecs_audio.Audio().available or "fork" not in microphone.failure)
    status = os.waitpid(child, 0)[1]
    run(mixer, 0.3, "idle")
    return status, mixer.output.status().faults, microphone.failure


def listening(frequency, channels):
    mixer = humming(backend=ecs_audio.PortAudioBackend(latency=0.1))
    microphone = ecs_audio.open_microphone(frequency=frequency, channels=channels, buffer_frames=5 * frequency)
    run(mixer, 1.0, "holding")
    names = [[device.name for device in found()] for found in (ecs_audio.playback_devices, ecs_audio.recording_devices)]
    ecs_audio.Audio().destroy()
    run(mixer, 1.0, "busy")
    frames = microphone.read()[frequency // 10 :]
    return {
        "seconds": len(frames) / frequency,
        "impurity": max(impurity(channel, 1000, frequency) for channel in frames.T),
        "peak": microphone.peak(),
        "level": microphone.level(),
        "overruns": microphone.overruns,
        "names": names,
    }


def switching():
    with humming(backend=ecs_audio.PortAudioBackend(latency=0.1)) as mixer:
        mixer.output.switch("second")
        run(mixer, 0.4, "idle")
        return mixer.output.status().device


def behind_on_the_left():
    with ecs_audio.Audio(channels=6) as mixer:
        angle = np.radians(-110)
        mixer.play(tone(mixer), x=2 * np.sin(angle), z=-2 * np.cos(angle))
        mixer.update()
        time.sleep(0.4)


def ends_by_the_exit_hook(leaves: bool) -> int:
    """How often sounddevice's hook would end PortAudio, if it ran even after being unregistered."""
    provider = SounddeviceProvider()
    provider.load()
    sounddevice = sys.modules["sounddevice"]
    if leaves:
        provider.leave()
    with mock.patch.object(sounddevice, "_terminate", wraps=sounddevice._terminate) as terminate:
        sounddevice._exit_handler()
    return terminate.call_count
