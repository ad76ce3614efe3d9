"""Tracks that go on from where they left off, and tracks that come back while they fade out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.music import LEFT, RIGHT
from tests.support.rig import RATE, largest_step


@pytest.fixture
def rig(make):
    rig = make()
    rig.add("hush", np.zeros(RATE))
    return rig


@pytest.mark.parametrize("leave", ["stop", "crossfade", "handle"])
def test_a_track_resumes_where_its_fade_ended_with_its_layers(rig, leave):
    music = rig.mixer.music
    handle = music.play("ramp", pitch=2, layers={"top": "dc"})
    music.set_layer("top", 0.5)
    rig.render(30_000)  # Into its second lap.
    {
        "stop": lambda: music.stop(0.1),
        "crossfade": lambda: music.play("hush", 0.1),
        "handle": lambda: rig.mixer.stop(handle, 0.1),
    }[leave]()
    rig.render(9000)
    rig.render(9000)
    music.play("ramp", 0, resume=True, layers={"top": "dc"})
    left_off = 2 * (30_000 + 4800) - RATE
    assert_allclose(rig.left(2000)[300:], 0.25 + (left_off + np.arange(300, 2000)) / RATE, atol=1e-5)
    music.stop(0)
    rig.render(800)
    music.play("ramp", layers={"top": "dc"})
    assert_allclose(rig.left(500), np.arange(500) / RATE, atol=1e-6)


def test_on_a_boundary_a_track_resumes_from_the_start_of_its_bar(rig):
    music = rig.mixer.music
    music.play("ramp", bpm=1200)  # A bar is 9,600 frames.
    rig.render(25_000)
    music.play("hush", 0, bpm=600)
    rig.render(1000)
    music.play("ramp", on="beat", resume=True, bpm=1200)
    heard = rig.left(6000)
    assert not heard[:3800].any() and music.beat == pytest.approx(8 + 2200 / 2400)
    assert_allclose(heard[4100:], (19_200 + np.arange(300, 2200)) / RATE, atol=1e-6)


def test_a_track_that_played_to_its_end_or_never_played_starts_from_the_top(rig):
    for _ in range(2):
        rig.mixer.music.play("ramp", resume=True, loop=False, pitch=4)
        assert rig.left(13_000)[6000] == pytest.approx(0.5, abs=1e-4)
        rig.render(0)
        rig.render(0)


def test_a_track_resumes_in_the_variant_that_it_had_drawn(make_rig):
    rig = make_rig(catalogue={"song": {"variants": ["dc", "ramp"]}}, seed=0)
    for _ in range(4):
        rig.mixer.music.play("song", resume=True)
        rig.render(800)
        rig.mixer.music.stop(0)
    assert rig.mixer.tell(rig.mixer.music.play("song", resume=True)) == pytest.approx(3200 / RATE)
    heard = rig.settled()[0]
    twin = make_rig(catalogue={"song": {"variants": ["dc", "ramp"]}}, seed=0)
    twin.mixer.music.play("song")
    assert heard == twin.render(6200)[-1, 0]


@pytest.mark.parametrize("on", [None, "beat"])
def test_a_track_that_is_fading_out_comes_back_and_the_power_holds(rig, on):
    music = rig.mixer.music
    rig.add("other", np.full(RATE, 0.5))
    handle = music.play("dc", bpm=600, **LEFT)
    parts = [rig.render(4000)]
    music.play("other", 0.2, on=on, **RIGHT)
    parts.append(rig.render(4800 if on is None else 5600))
    assert music.play("dc", 0.1) == handle and music.playing == "dc"
    back = rig.render(12_000)
    power = np.interp(np.arange(12_000), [0, 4800], [0.5, 1])
    assert_allclose(back[:, 0], 0.5 * np.sqrt(power), atol=1e-3)
    assert largest_step(parts[0][:, 0], parts[1][:, 0], back[:, 0]) < 1e-4
    assert not back[4900:, 1].any() and rig.mixer.update(0) == 1
    assert music.beat == pytest.approx(rig.mixer.time * 10)
    music.play("other", 0.05, on="beat", **RIGHT)  # It can be changed on a boundary again.
    assert rig.render(9000)[-1].tolist() == [0, 0.5]


def test_a_stopped_track_comes_back_unless_it_is_restarted(rig):
    music = rig.mixer.music
    handle = music.play("ramp")
    for _ in range(2):
        rig.render(2400)
        music.stop(0.2)
        rig.render(2400)
        assert music.play("ramp", 0.01) == handle
    assert rig.left(12_000)[-1] == pytest.approx(21_599 / RATE)
    music.stop(0.2)
    assert music.play("ramp", restart=True) != handle


def test_a_track_whose_tail_rang_out_resumes_at_the_start_of_its_loop_with_no_click(rig):
    music = rig.mixer.music
    settings = {"bpm": 1200, "beats_per_bar": 2, "bars": 4, "loop_start": 0.1}
    music.play("ramp", **settings)
    music.queue("hush")
    rig.render(RATE)
    rig.render(1000)
    music.play("ramp", 0, on="end", resume=True, **settings)
    heard = rig.left(24_000)
    assert not heard[:23_000].any() and largest_step(heard) < 0.001
    assert_allclose(heard[23_300:], (4800 + np.arange(300, 1000)) / RATE, atol=1e-6)


def test_a_change_that_is_called_off_in_its_pickup_leaves_the_place_to_resume_from(rig):
    music = rig.mixer.music
    music.play("ramp")
    rig.render(24_000)
    music.play("hush", 0, bpm=600)
    rig.render(100)
    music.play("ramp", on="beat", first_beat=0.09)
    rig.render(1000)
    music.play("hush")
    rig.render(9000)
    assert rig.mixer.tell(music.play("ramp", resume=True)) == 0.5


def test_the_power_holds_through_crossfades_of_one_length(rig):
    rig.add("other", np.full(RATE, 0.5))
    rig.mixer.music.play("dc", **LEFT)
    for name in ("hush", "other"):
        rig.render(4800)
        rig.mixer.music.play(name, 0.2, **RIGHT)
    assert rig.render(4801)[-1] == pytest.approx([0.25, 0.5**1.5], abs=1e-3)


def test_queueing_a_track_that_is_fading_out_brings_it_back(rig):
    music = rig.mixer.music
    handle = music.play("dc")
    rig.render(4800)
    music.stop(2)
    rig.render(4800)
    assert music.queue("dc") == handle
    heard = rig.left(2 * RATE)
    assert heard.max() <= 0.5 + 1e-6 and heard[-1] == pytest.approx(0.5)
