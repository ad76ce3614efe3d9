"""Loading survives Ctrl-C, and a finalizer that loads or releases, anywhere in the clips' code.

Set ECS_AUDIO_EVERY_LINE=1 to try each line, and not only every fifth.
"""

import contextlib
import itertools
import linecache
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ecs_audio import Audio, OfflineBackend, clips, encode
from tests.support import media
from tests.support.rig import RATE, ramp
from tests.support.workers import LikeADevice

STRIDE = 1 if os.environ.get("ECS_AUDIO_EVERY_LINE") else 5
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


def disturb(call, point, action):
    """Runs `action` before the line with that number, counted as they run. Returns False if there were fewer."""
    lines, entered, reached = itertools.count(), set(), []

    def on_line(frame, event, argument):
        place = frame, frame.f_lineno
        if event != "line":
            return on_line
        if place in entered:  # CPython visits a `with` line again to leave it, and never delivers a signal there.
            entered.remove(place)
            return on_line
        if linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("with "):
            entered.add(place)
        if next(lines) == point:
            reached.append(True)
            action()
        return on_line

    earlier = sys.gettrace()
    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(FOLDER) else None)
    try:
        call()
    finally:
        sys.settrace(earlier)
    return bool(reached)


def interrupt():
    raise KeyboardInterrupt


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


@pytest.mark.parametrize("disturbance", ["Ctrl-C", "finalizer"])
@pytest.mark.parametrize(("call", "backend"), [*((call, LikeADevice) for call in CALLS), ("preload", OfflineBackend)])
def test_at_each_line(tmp_path, caplog, call, backend, disturbance):
    for name in "abcd":
        media.write_wav(tmp_path / f"{name}.wav", WAVE)

    def finalizer():
        mixer.unload("b.wav")
        mixer.preload("d.wav")
        assert_array_equal(mixer.load("a.wav").samples()[:, 0], WAVE)
        mixer.unload("a.wav")

    with Audio(backend=backend(), root=tmp_path, cache_bytes=BUDGET, max_voices=1) as mixer:
        for point in itertools.count(0, STRIDE):
            for name in "bcd":
                mixer.load(f"{name}.wav")
            try:
                if not disturb(lambda: CALLS[call](mixer), point, interrupt if disturbance == "Ctrl-C" else finalizer):
                    break
                assert disturbance == "finalizer", f"Ctrl-C was swallowed at line {point}"
            except KeyboardInterrupt:
                pass
            check_whole(mixer)
    assert point >= 20 and not caplog.records


def test_an_interrupted_first_play_never_closes_a_file_under_its_worker(make_rig, tmp_path, disk, caplog):
    mixer = make_rig(backend=LikeADevice(), frequency=8000, max_voices=1).mixer
    path = media.write_wav(tmp_path / "a.wav", np.zeros(9000), 8000)
    for point in itertools.count(0, STRIDE):
        mixer.stop_all()
        mixer.unload(path)
        disk.clear()
        with contextlib.suppress(KeyboardInterrupt):
            if not disturb(lambda: mixer.play(path), point, interrupt):
                break
        disk.set()
        mixer.update(0)
        mixer.backend.let_workers_finish()
    assert not caplog.records
