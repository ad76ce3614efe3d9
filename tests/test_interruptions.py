"""Ctrl-C, or a finalizer's calls, at any point of a call. `benchmarks.soak --interruptions` tries every point."""

import gc
import random
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

from ecs_audio import Audio, NullBackend, OfflineBackend
from ecs_audio_backends.engine import audio as audio_thread
from tests.support import interruptions
from tests.support.rig import RATE

POINTS = 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interruptions")
    interruptions.write_files(folder)
    return folder


@pytest.mark.parametrize("name", interruptions.CALLS)
def test_at_worst_the_call_is_lost(name, folder):
    count = len(interruptions.list_points(name, folder))
    chance = random.Random(name)
    for break_in in (interruptions.interrupt, interruptions.finalize):
        reached = [break_in(name, chance.randrange(count), folder) for _ in range(POINTS)]
        assert sum(reached) >= POINTS - 1


@pytest.mark.parametrize("name", ["play", "play for an owner"])
def test_a_loop_whose_handle_the_game_never_got_is_taken_back(name, folder):
    count = len(interruptions.list_points(name, folder))
    assert all(interruptions.interrupt(name, count - before_end, folder) for before_end in (1, 2, 8, 30))


def test_a_finalizer_may_stop_the_voices_that_a_report_is_listing(folder):
    places = interruptions.list_points("ask", folder)
    listing = [point for point, (path, _, _) in enumerate(places) if path.endswith("world_link.py")]
    assert all(interruptions.finalize("ask", point, folder) for point in listing[-8:])


@pytest.fixture
def ctrl_c_raises():
    """A process that is started in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("backend_type", [NullBackend, OfflineBackend])
def test_ctrl_c_waits_for_an_engine_that_runs_as_python(backend_type, ctrl_c_raises):
    def start():
        mixer = Audio(backend=backend_type(compiled=False), max_voices=2, limiter=False)
        mixer.play(mixer.load_samples("dc", np.full(900, 0.5), RATE), loop=True)
        return mixer

    def step():
        mixer.update(128 / RATE)
        return mixer.backend.render(128) if mixer.backend.mixes else None

    engine = str(Path(audio_thread.__file__).parent)
    with start() as mixer:
        count = len(interruptions.run_with(step, -1, None, engine))
    for point in range(0, count, count // 4):
        with start() as mixer:
            with pytest.raises(KeyboardInterrupt):
                interruptions.run_with(step, point, lambda: signal.raise_signal(signal.SIGINT), engine)
            assert mixer.backend.controller.clock() == 128
            heard = step()
            assert mixer.sounding() == 1 and (heard is None or np.allclose(heard[-1], 0.5))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("name", ["play", "play in a full pool", "stop"])
def test_the_pool_recovers_when_the_engine_runs_as_python(name, folder, monkeypatch):
    monkeypatch.setattr(interruptions.Scene, "compiled", False)
    points = random.Random(name).sample(range(len(interruptions.list_points(name, folder))), 3)
    assert all(interruptions.interrupt(name, point, folder) for point in points)


class Enemy:
    """It is in a cycle, so only the collector frees it."""

    def __init__(self, rig):
        self.mixer = rig.mixer
        self.handle = rig.dc(gain=0.01)
        self.itself = self

    def __del__(self):
        self.mixer.stop(self.handle)


def test_objects_in_cycles_may_stop_their_voices(make_rig):
    rig = make_rig(max_voices=2000)
    thresholds = gc.get_threshold()
    gc.set_threshold(7)
    try:
        for _ in range(700):
            Enemy(rig)
            rig.mixer.play("blip")
            rig.render(64)
    finally:
        gc.set_threshold(*thresholds)
    gc.collect()
    assert not rig.settled().any() and rig.mixer.update(0) == 0


def test_a_finalizer_that_runs_on_another_thread_still_stops_its_voice(make_rig):
    rig = make_rig()
    enemy = Enemy(rig)
    assert rig.settled().all()
    del enemy
    collector = threading.Thread(target=gc.collect)
    collector.start()
    collector.join()
    rig.render(64)
    assert not rig.settled().any()
