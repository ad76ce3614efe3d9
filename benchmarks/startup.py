"""From a new process to its first sound, beside pygame-ce and beside a bare `import numpy`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.measure import RATE, Row, print_rows
from ecs_audio_backends import library

OURS = """
import ecs_audio, esper
mixer = ecs_audio.install(backend=ecs_audio.OfflineBackend())
esper.create_entity(ecs_audio.Sound("{0}"))
esper.process(0)
assert mixer.backend.render(256).any() and mixer.backend.controller.compiled
"""
PYGAME = """
import pygame
pygame.mixer.init(48000)
assert pygame.mixer.Sound("{0}").play().get_busy()
"""
REPORT = "\nimport time; print(time.process_time(), flush=True); input()"
FILES = {"first.wav": RATE, "first.ogg": 44_100}
MOST_CPU = 2.5
MOST_MEGABYTES = 50


def start(code: str, folder: str) -> tuple[float, float]:
    """Milliseconds of CPU in all threads, and resident megabytes."""
    environment = {
        **os.environ,
        "PYTHONPYCACHEPREFIX": folder,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
        "SDL_AUDIODRIVER": "dummy",
    }
    command = [sys.executable, "-c", code + REPORT]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, text=True) as child:
        assert child.stdout
        result = float(child.stdout.readline()) * 1e3, psutil.Process(child.pid).memory_info().rss / 1e6
        child.communicate("\n")
    return result


def rows() -> list[Row]:
    """The first round only writes the bytecode, as pip does. Nothing else is kept from one start to the next."""
    library.load()
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for name, rate in FILES.items():
            soundfile.write(Path(folder, name), 0.5 * np.cos(np.arange(rate) * 0.05), rate)
            codes = OURS.format(name), PYGAME.format(name), "import numpy"
            ours, pygame, numpy = np.min([[start(code, folder) for code in codes] for _ in range(8)][1:], axis=0)
            work = f"start to first sound, {name[-3:].upper()} at {rate / 1000:g} kHz"
            memory = f"at most {MOST_MEGABYTES}" + " MISSED" * bool(ours[1] > MOST_MEGABYTES)
            found += [
                Row(work, ours[0], pygame[0], "ms", "pygame-ce"),
                Row(work, ours[0], numpy[0], "ms", "import numpy", 1 / MOST_CPU),
                Row(work, ours[1], pygame[1], "MB", "pygame-ce", note=memory),
            ]
    return found


if __name__ == "__main__":
    print_rows(rows())
