"""A virtual sound card: a private PulseAudio server whose null sinks can be recorded, stopped and frozen.

Only a process that is started with `env` uses it, and that process sees no other default device.
"""

import ctypes.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_audio_backends import library

RATE = 48000
ROOT = Path(__file__).resolve().parents[2]
_ALSA_CONFIG = """
pcm.!default { type pulse }
ctl.!default { type pulse }
pcm.second { type pulse device second hint.description "A sink that add_sink plugs in" }
"""


def missing() -> str | None:
    """What has to be installed first, if anything."""
    for program in ("pulseaudio", "parec", "pactl"):
        if not shutil.which(program):
            return program
    return None if ctypes.util.find_library("portaudio") else "PortAudio"


def wait_until(
    is_done: Callable[[], object], timeout: float = 20.0, step: Callable[[], object] = lambda: None
) -> float:
    """Calls `step` until something is true, and returns how long that took."""
    began = time.perf_counter()
    while not is_done():
        if time.perf_counter() - began > timeout:
            raise TimeoutError(f"still waiting after {timeout} s")
        step()
        time.sleep(0.002)
    return time.perf_counter() - began


class Recorder:
    """What arrives at a sink from now until `stop`."""

    def __init__(self, card: "SoundCard", sink: str) -> None:
        handle, name = tempfile.mkstemp(dir=card.home)
        self._path, self._channels = Path(name), card.channels
        layout = [
            "--format=float32le",
            f"--rate={RATE}",
            f"--channels={card.channels}",
            *card.channel_map("--channel-map"),
        ]
        command = ["parec", "-d", f"{sink}.monitor", "--latency-msec=20", *layout]
        self._process = subprocess.Popen(command, env=card.env, stdout=handle, stderr=subprocess.DEVNULL)
        os.close(handle)
        wait_until(lambda: self._path.stat().st_size)

    def samples(self) -> NDArray[np.float32]:
        """So far, of shape (frames, channels)."""
        flat = np.fromfile(self._path, np.float32)
        return flat[: len(flat) - len(flat) % self._channels].reshape(-1, self._channels)

    def stop(self) -> NDArray[np.float32]:
        self._process.terminate()
        self._process.wait()
        return self.samples()


class SoundCard:
    """A context manager. The server is not running until `start`, and its default sink is called `out`."""

    def __init__(self, channels: int = 2) -> None:
        self.channels = channels
        self.home = Path(tempfile.mkdtemp(prefix="soundcard"))
        (self.home / ".asoundrc").write_text(_ALSA_CONFIG)
        self._socket = self.home / "socket"
        self._server: subprocess.Popen[bytes] | None = None
        self._children: list[subprocess.Popen[Any]] = []
        self.env = {
            **os.environ,
            **dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], str(self.home)),
            "XDG_CACHE_HOME": str(library.cache().parent),  # Or each game would build the engine again.
            "PULSE_SERVER": f"unix:{self._socket}",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        }

    def __enter__(self) -> "SoundCard":
        return self

    def __exit__(self, *exception: object) -> None:
        for child in self._children:
            child.kill()
            child.communicate()
        self.stop()
        shutil.rmtree(self.home, ignore_errors=True)

    def channel_map(self, option: str) -> list[str]:
        """5.1 is in WAV order."""
        wav = "front-left,front-right,front-center,lfe,rear-left,rear-right"
        return [f"{option}={wav}"] if self.channels == 6 else []

    def _sink(self, name: str) -> list[str]:
        format = [f"rate={RATE}", f"channels={self.channels}", "format=float32le", *self.channel_map("channel_map")]
        return ["module-null-sink", f"sink_name={name}", "norewinds=1", *format]

    def start(self) -> None:
        self._socket.unlink(missing_ok=True)
        options = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--disable-shm=yes", "--use-pid-file=no"]
        protocol = f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"
        command = ["pulseaudio", *options, "-L", " ".join(self._sink("out")), "-L", protocol]
        self._server = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(self._socket.exists)

    def stop(self) -> None:
        if self._server:
            self._server.kill()
            self._server.wait()
            self._server = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        assert self._server
        self._server.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        assert self._server
        self._server.send_signal(signal.SIGCONT)

    def add_sink(self) -> None:
        """Plugs in the device called `second`."""
        sink = *self._sink("second"), "sink_properties=device.description=Headset"
        subprocess.run(["pactl", "load-module", *sink], env=self.env, check=True, capture_output=True)

    def record(self, sink: str = "out") -> Recorder:
        recorder = Recorder(self, sink)
        self._children.append(recorder._process)
        return recorder

    def launch(self, function: Callable[..., Any], *arguments: Any) -> "Game":
        """Calls a module's function in a process that uses this card. Arguments and results travel as JSON."""
        module = Path(function.__code__.co_filename).resolve().relative_to(ROOT).with_suffix("")
        game = Game(".".join(module.parts), function.__name__, arguments, self.env)
        self._children.append(game.process)
        return game


class Game:
    """A child process. Its function may `say` things, and ask `told` whether the parent has called `tell`."""

    def __init__(self, module: str, function: str, arguments: Sequence[Any], env: dict[str, str]) -> None:
        code = f"import {module} as m; from tests.support.soundcard import say; say(m.{function}(*{list(arguments)!r}))"
        pipe = subprocess.PIPE
        self._errors = tempfile.TemporaryFile("w+", dir=env["HOME"])  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-c", code], env=env, stdin=pipe, stdout=pipe, stderr=self._errors
        )
        self.stderr = ""

    def hear(self) -> Any:
        """The next thing that it says."""
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            self.wait()
            raise RuntimeError(f"the game ended early:\n{self.stderr}")
        return json.loads(line)

    def tell(self) -> None:
        assert self.process.stdin
        self.process.stdin.write(b".")
        self.process.stdin.flush()

    def wait(self, timeout: float = 20.0) -> None:
        """Waits for a clean exit."""
        status = self.process.wait(timeout)
        with self._errors:
            self._errors.seek(0)
            self.stderr = self._errors.read()
        if status:
            raise RuntimeError(f"the game ended with status {status}:\n{self.stderr}")

    def result(self) -> Any:
        """What its function returned, once it has exited."""
        result = self.hear()
        self.wait()
        return result


def say(value: Any) -> None:
    print(json.dumps(value), flush=True)


def told() -> bool:
    os.set_blocking(0, False)
    try:
        return bool(os.read(0, 1))
    except BlockingIOError:
        return False
