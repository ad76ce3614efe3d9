"""A new Sound whose file is not loaded."""

import itertools
import time
from types import SimpleNamespace

import esper
import numpy as np

import ecs_audio
from ecs_audio import NullBackend, Sound, encode
from ecs_audio.mixer.link import loader
from tests.support.rig import RATE


def write_files(folder, count):
    for index in range(count):
        (folder / f"{index}.wav").write_bytes(encode(np.full(RATE, 0.01), RATE))


def test_one_pass_starts_it(make_rig, tmp_path):
    write_files(tmp_path, 1)
    mixer = make_rig(world=True, backend=NullBackend(), root=tmp_path, cache_bytes=0).mixer
    sounds = [Sound("0.wav", loop=loop) for loop in (False, True)]
    for sound in sounds:
        esper.create_entity(sound)
    esper.process()
    assert mixer.sounding() == 2 and all(sound.voice > 0 for sound in sounds)


def test_a_pass_stops_opening_files_after_8_ms_and_takes_the_nearest_first(make_rig, tmp_path, monkeypatch):
    ticks = itertools.count(step=0.003)
    monkeypatch.setattr(loader, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    write_files(tmp_path, 7)
    mixer = make_rig(world=True, backend=NullBackend(), root=tmp_path).mixer
    places = [900, 800, 40, 30, 20, 10, 5]
    sounds = [Sound(f"{index}.wav", loop=x > 50, x=x) for index, x in enumerate(places)]
    for sound in sounds:
        esper.create_entity(sound)
    started = []
    for _ in range(3):
        esper.process()
        started.append(sum(sound.voice > 0 for sound in sounds))
        assert [sound.voice > 0 for sound in sounds] == sorted(sound.voice > 0 for sound in sounds)
        assert ecs_audio.why_silent(sounds[0]) == ("not_resident" if started[-1] < 7 else "out_of_range")
        mixer.update(0.2)  # Longer than a one-shot that is refused would wait.
    assert started in ([3, 6, 7], [3, 7, 7])  # A worker may have opened the farthest by the second pass.


def test_workers_open_the_files_of_far_sounds_after_the_first_2_ms(make_rig, tmp_path, monkeypatch):
    ticks = itertools.count(step=0.0015)
    monkeypatch.setattr(loader, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    write_files(tmp_path, 12)
    mixer = make_rig(world=True, backend=NullBackend(), root=tmp_path).mixer
    sounds = [Sound(f"{index}.wav", loop=True, x=100 + index) for index in range(12)]
    for sound in sounds:
        esper.create_entity(sound)
    esper.process()
    assert [sound.voice > 0 for sound in sounds[:2]] == [True, True]
    assert next(ticks) < 0.007  # Two files were timed.

    deadline = time.monotonic() + 10
    while any(clip.status != "ready" for clip in mixer.clips()) and time.monotonic() < deadline:
        time.sleep(0.005)
    esper.process()
    assert all(sound.voice > 0 for sound in sounds)
