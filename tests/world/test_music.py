"""The music's beat events, and its part of a snapshot."""

import json
import random

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import NullBackend, encode
from tests.support.rig import RATE, tone

KEPT = []  # esper cannot forget a handler while another world is current.


class Heard:
    """The beat events of the current world."""

    def __init__(self, mixer):
        self.mixer, self.beats, self.times = mixer, [], []
        esper.set_handler("music_beat", self.on_beat)
        KEPT.append(self)

    def on_beat(self, beat, bar):
        self.beats.append((beat, bar))
        self.times.append(self.mixer.heard_time)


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
    music, heard = rig.mixer.music, Heard(rig.mixer)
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
    heard = Heard(rig.mixer)
    rig.mixer.music.play("dc", bpm=150, beats_per_bar=2, first_beat=0.005)
    run(rig, 2.1, 0.01)
    assert heard.beats == [(0, 0), (1, 0), (2, 1), (3, 2), (4, 2), (5, 3), (6, 4)]
    assert heard.times == pytest.approx([0.01, 0.41, 0.81, 1.01, 1.41, 1.81, 2.01])
    assert rig.mixer.music.next("bar") == pytest.approx(2.805)


def test_a_seek_and_a_pause_menu_flood_nothing_in(make_rig):
    rig = make_rig(world=True)
    heard = Heard(rig.mixer)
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
    first = Heard(rig.mixer)
    esper.switch_world("other")
    ecs_audio.install(rig.mixer)
    second = Heard(rig.mixer)
    rig.mixer.music.play("dc", bpm=600)
    for frames, count in ((4830, 1), (60, 2)):  # The limiter delays the mix by 64 frames.
        rig.render(frames)
        for name in ("default", "other"):
            esper.switch_world(name)
            esper.process(0)
        assert first.beats == second.beats == [(0, 0), (1, 0)][:count] and int(rig.mixer.music.beat) == count - 1


PIECES = {
    "a.wav": {"bpm": 665, "bars": 1, "first_beat": 0.05, "layers": {"top": "b.wav"}},
    "b.wav": {"bpm": 480, "layers": {"top": "c.wav"}},
    "c.wav": {"bpm": 900, "first_beat": 0.1, "bars": 1, "layers": {"top": "a.wav"}},
}


def random_call(chance, mixer):
    music, name, fade = mixer.music, chance.choice(list(PIECES)), chance.choice([0, 0.1, 0.6])
    on, value = chance.choice([None, "beat", "bar", "end"]), chance.uniform(0.6, 1.4)
    chance.choice(
        [
            lambda: music.play(name, fade, on=on, **PIECES[name]),
            lambda: music.play(name, fade, on=on, **PIECES[name]),
            lambda: music.play(name, fade, on=on, in_step=True, **PIECES[name]),
            lambda: music.queue(name, **PIECES[name]),
            lambda: music.set_layer("top", value, fade, on),
            lambda: mixer.set_gain(music.handle, value, fade),
            lambda: mixer.set_pitch(music.handle, value),
            lambda: mixer.set_loop(music.handle, value > 1),
            lambda: mixer.seek(music.handle, value / 4),
            lambda: music.pause() if value < 0.9 else music.resume(),
            lambda: music.stop(fade) if value < 0.8 else None,
        ]
    )()


@pytest.mark.parametrize("seed", [*range(24), 73, 119, 158, 171, 196, 241, 345, 497, 738, 1175])
def test_restored_music_goes_on_as_if_unbroken(make_rig, tmp_path, seed):
    for name, hertz in zip(PIECES, (40, 62, 90), strict=True):
        (tmp_path / name).write_bytes(encode(tone(hertz, RATE // 2, level=0.2), RATE, "wav"))
    chance, config = random.Random(seed), {"world": True, "root": tmp_path, "stream_seconds": seed % 2 * 10}
    rig = make_rig(**config)
    rig.mixer.music.play("a.wav", **PIECES["a.wav"])
    for _ in range(8):
        random_call(chance, rig.mixer)
        rig.frame(chance.randrange(600, 9000))
    esper.process(0)
    saved = json.dumps(ecs_audio.snapshot(positions=True))

    def go_on(rig):
        heard, music = Heard(rig.mixer), rig.mixer.music
        told = music.playing, music.queued, music.beat and round(music.beat, 4)
        parts = [rig.frame(2000)]
        music.resume()
        return np.concatenate([*parts, rig.frames(12, 6000)])[300:], told, heard.beats

    expected, *rest = go_on(rig)
    esper.switch_world("later")
    later = make_rig(**config)
    later.mixer.music.play("sine", fade=0, gain=0)
    later.frame(777)
    ecs_audio.restore(saved)
    restored, *same = go_on(later)
    assert same == rest
    assert_allclose(restored, expected, atol=0.02)


def test_without_positions_the_music_starts_again_with_all_that_was_asked_of_it(make_rig):
    rig = make_rig(world=True)
    music = rig.mixer.music
    rig.add("low", np.full(RATE, 0.125))
    music.play("dc", fade=0, bpm=600, layers={"top": "low"})
    music.set_layer("top", 1.0, fade=3)
    rig.render(5000)
    music.play("low", on="bar", fade=0)
    music.queue("dc")
    ecs_audio.restore(json.dumps(ecs_audio.snapshot()))
    assert music.playing == "low" and music.queued == ["dc"]
    heard = rig.left(2 * RATE)
    assert (heard[300:19_200] == 0.625).all() and (heard[19_500:67_200] == 0.125).all()
    assert (heard[67_200:] == 0.5).all()
