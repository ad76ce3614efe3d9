"""The music's beat events."""

import esper
import numpy as np
import pytest

import ecs_audio
from ecs_audio import NullBackend, encode
from ecs_audio.clips import watcher
from tests.support.music import HeardBeats
from tests.support.rig import RATE
from tests.support.workers import replace, wait_until


def run(rig, seconds, step):
    for _ in range(round(seconds / step)):
        esper.process(step)
        rig.mixer.update(step)
        if not isinstance(rig.mixer.backend, NullBackend):
            rig.mixer.backend.render(round(step * RATE))
    esper.process(0)


@pytest.mark.parametrize("step", [0.01, 0.5])
@pytest.mark.parametrize("null", [False, True])
def test_each_beat_comes_once_and_in_order(make_rig, step, null):
    rig = make_rig(world=True, **({"backend": NullBackend()} if null else {}))
    music, heard = rig.mixer.music, HeardBeats(rig.mixer)
    rig.add("short", np.zeros(RATE // 5))
    music.play("dc", bpm=300, beats_per_bar=2, bars=2, first_beat=0.055)
    run(rig, 2, step)
    music.play("short", on="bar", bpm=600)
    music.queue("sine", bpm=180, beats_per_bar=3)
    run(rig, 2, step)
    times = [0.055 + 0.2 * beat for beat in range(10)] + [2.055, 2.155] + [2.255 + beat / 3 for beat in range(6)]
    counted = [(beat, beat // 2) for beat in range(10)] + [(0, 0), (1, 0)] + [(beat, beat // 3) for beat in range(6)]
    assert heard.beats == counted and music.beat == pytest.approx(1.745 * 3)
    assert all(0 < late <= step + 1e-9 for late in np.subtract(heard.times, times))


def test_without_bars_each_lap_realigns_the_grid(make_rig):
    rig = make_rig(world=True)
    heard = HeardBeats(rig.mixer)
    rig.mixer.music.play("dc", bpm=150, beats_per_bar=2, first_beat=0.005)
    run(rig, 2.1, 0.01)
    assert heard.beats == [(0, 0), (1, 0), (2, 1), (3, 2), (4, 2), (5, 3), (6, 4)]
    assert heard.times == pytest.approx([0.01, 0.41, 0.81, 1.01, 1.41, 1.81, 2.01])
    assert rig.mixer.music.next("bar") == pytest.approx(2.805)


def test_a_seek_and_a_pause_menu_flood_nothing_in(make_rig):
    rig = make_rig(world=True)
    heard = HeardBeats(rig.mixer)
    handle = rig.mixer.music.play("dc", bpm=600)
    rig.render(RATE // 4)
    rig.mixer.seek(handle, 0.75)
    assert rig.mixer.music.beat == 7.5
    run(rig, 0.1, 0.1)
    assert [beat for beat, _ in heard.beats] == [0, 1, 2, 8]
    for _ in range(6):
        rig.render(RATE // 2)
    esper.process(0)
    assert [beat for beat, _ in heard.beats[4:]] == list(range(29, 39))


def test_beats_are_those_that_are_heard_in_each_world(make_rig):
    rig = make_rig(world=True, limiter=True)
    first = HeardBeats(rig.mixer)
    esper.switch_world("other")
    ecs_audio.install(rig.mixer)
    second = HeardBeats(rig.mixer)
    rig.mixer.music.play("dc", bpm=600)
    for frames, count in ((4830, 1), (60, 2)):  # The limiter delays the mix by 64 frames.
        rig.render(frames)
        for name in ("default", "other"):
            esper.switch_world(name)
            esper.process(0)
        assert first.beats == second.beats == [(0, 0), (1, 0)][:count] and int(rig.mixer.music.beat) == count - 1


@pytest.mark.parametrize("bars", ["", "bars = 1"])
@pytest.mark.parametrize("bpm", [500, 590, 900])
def test_the_beats_go_on_from_the_same_number_through_an_edit_of_the_tempo(make_rig, tmp_path, monkeypatch, bpm, bars):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watcher, "SETTLE_SECONDS", 0.03)
    entry = '[song]\npath = "a.wav"\nbpm = {}\n' + bars
    (tmp_path / "a.wav").write_bytes(encode(np.zeros(3 * RATE, np.float32), RATE, "wav"))
    (tmp_path / "sounds.toml").write_text(entry.format(600))
    rig = make_rig(world=True, watch=True, root=tmp_path, catalogue=tmp_path / "sounds.toml")
    heard = HeardBeats(rig.mixer)
    rig.mixer.music.play("song")
    run(rig, 1.01, 0.01)
    (tmp_path / "draft").write_text(entry.format(bpm))
    replace(tmp_path / "draft", tmp_path / "sounds.toml")
    wait_until(lambda: rig.mixer._core._edits._watcher.edits)
    run(rig, 0.2, 0.01)
    ecs_audio.restore(ecs_audio.snapshot(positions=True))
    run(rig, 0.8, 0.01)
    assert heard.beats == [(beat, beat // 4) for beat in range(len(heard.beats))]
    assert heard.times[-1] - heard.times[-5] == pytest.approx(4 * 60 / bpm, abs=0.011)
    assert int(rig.mixer.music.beat) == heard.beats[-1][0]
