"""Small games for `SoundCard.launch`, and measures of what they put out. The device tests use them too."""

import ctypes
import os
import time
from pathlib import Path
from typing import Any

import esper
import numpy as np
import psutil
import soundfile
from numpy.typing import NDArray

import ecs_audio
from tests.support.soundcard import RATE, say, told, wait_until

kept: list[object] = []  # What has to be alive when the interpreter exits.
_sleep_with_the_gil = ctypes.PyDLL(None).usleep if os.name == "posix" else None


def tone(mixer: ecs_audio.Audio) -> ecs_audio.Clip:
    """A second of 1 kHz at half of full scale."""
    return mixer.load_samples("tone", 0.5 * np.sin(2 * np.pi * 1000 / RATE * np.arange(RATE)), RATE)


def sounding(samples: NDArray[np.float32], trim: int = 0) -> NDArray[np.float32]:
    """From the first sound to the last, less `trim` frames at each end."""
    heard = np.flatnonzero(np.abs(samples).reshape(len(samples), -1).max(axis=1) > 1e-4)
    return samples[heard[0] + trim : heard[-1] + 1 - trim]


def impurity(samples: NDArray[np.float32], hz: float = 1000, rate: int = RATE) -> float:
    """The furthest that one channel strays from a single unbroken sine."""
    angles = 2 * np.pi * hz / rate * np.arange(len(samples))
    basis = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    return float(np.abs(samples - basis @ np.linalg.lstsq(basis, samples, rcond=None)[0]).max())


def spin(seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        sum(range(200))


def run(mixer: ecs_audio.Audio, seconds: float, load: str) -> None:
    """Frames that are `idle`, `busy` in Python, `holding` the GIL for 100 ms each, or `stalling` 250 ms a second."""
    assert _sleep_with_the_gil
    began = stalled_at = time.perf_counter()
    while (now := time.perf_counter()) - began < seconds:
        mixer.update()
        (time.sleep if load == "idle" else spin)(1 / 60)
        if load == "holding":
            _sleep_with_the_gil(100_000)
        elif load == "stalling" and now - stalled_at >= 1:
            stalled_at = now
            _sleep_with_the_gil(250_000)


def pitched_voices(voices: int, seconds: float, load: str, compiled: bool, latency: float = 0.02) -> dict[str, float]:
    """Each voice is pitched to 1 kHz, so the mix is one sine, in which any gap shows."""
    backend = ecs_audio.PortAudioBackend(latency=latency, compiled=compiled)
    with ecs_audio.Audio(max_voices=voices, backend=backend) as mixer:
        periods = [period for period in range(39, 61, 3) if period != 48]  # Pitches that are exact in binary.
        clips = [mixer.load_samples(str(n), np.sin(2 * np.pi / n * np.arange(1000 * n)), RATE) for n in periods]
        run(mixer, 0.3, "idle")
        for index in range(voices):
            which = index % len(periods)
            mixer.play(clips[which], loop=True, pitch=periods[which] / 48, gain=0.5 / voices)
        return _measure(mixer, seconds, load)


def write_vorbis(path: str, seconds: float) -> None:
    noise = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", 44100, 2, format="OGG", subtype="VORBIS") as file:
        for _ in range(round(seconds * 10)):
            file.write(noise.uniform(-0.3, 0.3, (4410, 2)))


def streamed_voices(path: str, voices: int, seconds: float) -> dict[str, float]:
    with ecs_audio.Audio(max_voices=voices) as mixer:
        clips = []
        for index in range(voices):
            copy = Path(path).with_suffix(f".{index}.ogg")
            copy.write_bytes(Path(path).read_bytes())
            clips.append(mixer.load(copy, stream=True))
        for clip in clips:
            mixer.play(clip, loop=True, gain=1 / voices)
        return _measure(mixer, seconds, "stalling")


def _measure(mixer: ecs_audio.Audio, seconds: float, load: str) -> dict[str, float]:
    began, clock, glitches = time.perf_counter(), mixer.time, mixer.output.status().glitches
    run(mixer, seconds, load)
    status, accounting = mixer.output.status(), mixer.monitor.voice_accounting()
    return {
        "delivered": (mixer.time - clock) / (time.perf_counter() - began),
        "underflows": status.glitches - glitches,
        "faults": status.faults,
        "starvations": accounting.starvations,
        "voices": accounting.in_use,
    }


def playing_world() -> None:
    """Runs a world with a looping tone. Until it is told, it reports on each change of state."""
    mixer = ecs_audio.install()
    sound = ecs_audio.Sound(tone(mixer).path, loop=True)
    esper.create_entity(sound)
    process, state, longest = psutil.Process(), None, 0.0
    while not told():
        esper.process()
        began = time.perf_counter()
        mixer.update()
        longest = max(longest, time.perf_counter() - began)
        status = mixer.output.status()
        if status.state != state:
            state = status.state
            use = {"threads": process.num_threads(), "files": process.num_fds(), "bytes": process.memory_info().rss}
            say({**vars(status), **use, "voice": sound.voice, "longest_update": longest})
        time.sleep(1 / 240)


def leave_when_told(destroy: bool, compiled: bool = True) -> float:
    """Plays until it is told, and returns how long `destroy` took."""
    mixer = ecs_audio.Audio(backend=ecs_audio.PortAudioBackend(compiled=compiled))
    kept.append(mixer)
    mixer.play(tone(mixer), loop=True)
    run(mixer, 0.2, "idle")
    say("playing")
    wait_until(told, step=mixer.update)
    began = time.perf_counter()
    if destroy:
        mixer.destroy()
    return time.perf_counter() - began


def heard_times(seconds: float) -> dict[str, Any]:
    """Reads `heard_time` from frames that take anything from 1 to 40 ms."""
    random, readings = np.random.default_rng(0), []
    with ecs_audio.Audio() as mixer:
        run(mixer, 1.0, "idle")
        began, glitches = time.perf_counter(), mixer.output.status().glitches
        while time.perf_counter() - began < seconds:
            mixer.update()
            before, heard, after = time.perf_counter(), mixer.heard_time, time.perf_counter()
            if after - before < 0.0002:  # Else this thread lost the processor, and the reading has no one time.
                readings.append((before - began, heard, mixer.time))
            (spin if random.random() < 0.5 else time.sleep)(random.uniform(0.001, 0.04))
        glitches = mixer.output.status().glitches - glitches
    wall, heard, mixed = np.array(readings).T
    line = np.polyfit(wall, heard, 1)
    return {
        "backwards": bool((np.diff(heard) < 0).any()),
        "deviation": float(np.abs(heard - np.polyval(line, wall)).max()),
        "slope": float(line[0]),
        "behind": float((mixed - heard).mean()),
        "underflows": glitches,
    }
