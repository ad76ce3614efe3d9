"""Breaks into a load at point after point of the clips' code, on one mixer, and checks the clips after each."""

import functools
import itertools
import logging
import threading
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

from ecs_audio import Audio, OfflineBackend, clips, encode
from tests.support import media
from tests.support.interruptions import nothing_logged, run_with
from tests.support.rig import RATE, ramp
from tests.support.workers import LikeADevice

FOLDER = str(Path(clips.__file__).parent)
WAVE = ramp(1000)
BUDGET = 3 * WAVE.nbytes
CALLS = {
    "load": lambda mixer: mixer.load("a.wav"),
    "reload": lambda mixer: mixer.reload("b.wav"),
    "load_bytes": lambda mixer, data=encode(WAVE, RATE): mixer.load_bytes("a.wav", data),  # noqa: B008
    "preload": lambda mixer: mixer.preload("a.wav"),
    "unload": lambda mixer: mixer.unload("b.wav"),
}
CASES = [*((call, LikeADevice) for call in CALLS), ("preload", OfflineBackend)]


def interrupt(call, point):
    """Returns whether the call got as far as that point."""

    def press_ctrl_c():
        raise KeyboardInterrupt

    try:
        places = run_with(call, point, press_ctrl_c, FOLDER)
    except KeyboardInterrupt:
        return True
    assert len(places) <= point, f"Ctrl-C was swallowed at {places[point]}"
    return False


def finalize(call, point, mixer):
    """Returns whether the call got as far as that point."""

    def finalizer():
        mixer.unload("b.wav")
        mixer.preload("d.wav")
        assert_array_equal(mixer.load("a.wav").samples()[:, 0], WAVE)
        mixer.unload("a.wav")

    return len(run_with(call, point, finalizer, FOLDER)) > point


def check_whole(mixer):
    """Workers and other threads can load, every clip has its own samples, and the cache counts rightly."""
    mixer.update(0)
    mixer.preload("a.wav")
    if isinstance(mixer.backend, LikeADevice):
        mixer.backend.let_workers_finish()
    assert "a.wav" in [clip.path for clip in mixer.clips() if clip.status == "ready"]
    loaded = []
    thread = threading.Thread(target=lambda: loaded.extend(mixer.load(f"{n}.wav").samples() for n in "abcd"))
    thread.start()
    thread.join(20)
    assert_array_equal(np.hstack(loaded).T, [WAVE] * 4)
    mixer.update(0)
    assert mixer.monitor.profile().cache_bytes == BUDGET
    for name in "abcd":
        mixer.unload(f"{name}.wav")
    assert mixer.monitor.profile().cache_bytes == 0


def break_into(name, backend, folder, stride, with_finalizer):
    """Tries every `stride`th point of a call, and returns how many that was."""
    for letter in "abcd":
        media.write_wav(folder / f"{letter}.wav", WAVE)
    mixer = Audio(backend=backend(), root=folder, cache_bytes=BUDGET, max_voices=1)
    call = functools.partial(CALLS[name], mixer)
    with nothing_logged(logging.WARNING), mixer:
        for point in itertools.count(0, stride):
            for letter in "bcd":
                mixer.load(f"{letter}.wav")
            reached = finalize(call, point, mixer) if with_finalizer else interrupt(call, point)
            if not reached:
                return point // stride
            check_whole(mixer)
