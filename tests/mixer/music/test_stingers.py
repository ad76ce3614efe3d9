"""One-shots on the music's boundaries."""

import random

import numpy as np
import pytest

from tests.support.music import LEFT, RIGHT
from tests.support.rig import RATE


@pytest.fixture
def rig(make):
    rig = make()
    rig.add("hush", np.zeros(RATE))
    rig.add("rest", np.zeros(RATE))
    return rig


def onsets(samples):
    return np.flatnonzero(np.diff(samples, prepend=0) > 0.2).tolist()


def test_stingers_and_a_change_each_land_on_their_own_boundary(rig):
    music = rig.mixer.music
    music.play("hush", bpm=600)
    rig.render(1000)
    handles = [music.stinger("blip", on, **LEFT) for on in ("beat", 2, "bar", "beat")]
    music.play("dc", on="bar", **RIGHT)
    assert handles[0] == handles[3] and len(set(handles)) == 3
    left, right = rig.mixer.backend.render(20_000).T  # With no update.
    expected = np.zeros(20_000)
    for frame in (3800, 8600, 18_200):
        expected[frame : frame + 100] = 0.5
    assert (left == expected).all() and onsets(right) == [18_200]


@pytest.mark.parametrize("seed", range(12))
def test_a_stinger_stays_on_its_boundary_through_any_pitch_pause_or_hold(make_rig, seed):
    chance, rig = random.Random(seed), make_rig()
    mixer, music = rig.mixer, rig.mixer.music
    rig.add("step", np.repeat([0.0, 0.5], [19_200, RATE]))
    handle = music.play("step", bpm=600, **LEFT)
    rig.render(500)
    music.stinger("dc", "bar", group=chance.choice(["music", "sfx"]), **RIGHT)
    for _ in range(4):
        pitch, fade = chance.uniform(0.5, 2), chance.choice([0, 0.5])
        mixer.set_pitch(handle, pitch, fade) if chance.random() < 0.5 else mixer.set_group_pitch("music", pitch, fade)
        assert not rig.render(chance.randrange(1000)).any()
        music.pause()
        assert not rig.render(chance.randrange(30_000)).any()
        music.resume()
        with mixer.hold(keep=()):
            assert not rig.render(chance.randrange(30_000)).any()
    left, right = rig.render(2 * RATE).T
    assert abs(np.argmax(left > 0.25) - np.argmax(right > 0.25)) <= 2 and right.any()


@pytest.mark.parametrize(("held", "frame"), [(1000, 2800), (12_000, 1400)])
def test_a_stinger_that_is_held_while_the_music_goes_on_takes_the_next_boundary(rig, held, frame):
    rig.mixer.music.play("hush", bpm=600)
    rig.render(1000)
    rig.mixer.music.stinger("blip", group="sfx")
    with rig.mixer.hold(keep="music"):
        assert not rig.render(held).any()
    assert onsets(rig.left(9000)) == [frame]


def test_with_no_grid_a_stinger_plays_at_once_in_the_group_music(rig):
    rig.mixer.volumes["music"] = 0.5
    rig.render(800)
    for _ in range(2):
        assert rig.mixer.music.stinger("blip") and rig.left(800)[0] == 0.25
        rig.mixer.music.play("hush")
    assert rig.mixer.music.stinger("missing.ogg") == 0
    with pytest.raises(ValueError, match="cannot loop"):
        rig.mixer.music.stinger("blip", loop=True)


def test_after_a_seek_a_stinger_takes_the_next_boundary(rig):
    handle = rig.mixer.music.play("hush", bpm=600)
    rig.render(1000)
    rig.mixer.music.stinger("blip")
    rig.mixer.seek(handle, 0.55)
    assert onsets(rig.left(9000)) == [2400]


@pytest.mark.parametrize("stinger_first", [False, True])
def test_a_stinger_takes_the_grid_of_a_track_that_takes_over_first(rig, stinger_first):
    music = rig.mixer.music
    music.play("hush", bpm=600)
    rig.render(1000)
    calls = [lambda: music.play("rest", 0, on="beat", bpm=300), lambda: music.stinger("blip", "bar")]
    for call in calls[::-1] if stinger_first else calls:
        call()
    assert onsets(rig.left(24_000)) == [3800]  # The new track's first bar.


def test_a_stinger_goes_back_to_the_playing_track_if_the_change_is_called_off(rig):
    music = rig.mixer.music
    music.play("hush", bpm=600)
    rig.render(1000)
    music.play("rest", on="beat", bpm=300)
    music.stinger("blip", "bar")
    music.play("hush")
    assert onsets(rig.left(24_000)) == [18_200]


@pytest.mark.parametrize(("fade", "frame"), [(1, 3800), (0.05, 2400), (0, 0)])
def test_a_stinger_is_not_lost_when_the_music_stops(rig, fade, frame):
    rig.mixer.music.play("hush", bpm=600)
    rig.render(1000)
    rig.mixer.music.stinger("blip")
    rig.mixer.music.stop(fade)
    assert onsets(np.concatenate([rig.left(700) for _ in range(9)])) == [frame]


def test_a_sounding_stinger_pauses_with_the_music_and_a_waiting_one_can_be_stopped(rig):
    music = rig.mixer.music
    music.play("hush", bpm=600)
    rig.render(1000)
    rig.mixer.stop(music.stinger("dc"))
    music.stinger("ramp")
    rig.render(5800)
    music.pause()
    assert not rig.render(9000)[300:].any()
    music.resume()
    assert rig.left(1001)[-1] == pytest.approx(3000 / RATE)


@pytest.mark.parametrize("call", [lambda music: music.stop(0), lambda music: music.play("dc")])
def test_a_paused_stinger_ends_with_the_paused_music_and_the_next_track_starts_at_full_level(rig, call):
    music = rig.mixer.music
    music.play("hush")
    handle = music.stinger("ramp")
    rig.render(1000)
    music.pause()
    rig.render(1000)
    call(music)
    assert not rig.mixer.playing(handle) and (rig.left(500) == (0.5 if music.playing else 0)).all()


def test_the_music_refuses_every_and_ignores_that_of_an_entry(make_rig):
    rig = make_rig(catalogue={"step": {"path": "blip", "every": 0.1}})
    music = rig.mixer.music
    for call in (music.play, music.queue, music.stinger):
        with pytest.raises(ValueError, match="only a Sound repeats"):
            call("blip", every=0.1, loop=False)
    assert music.stinger("step")
    assert onsets(rig.left(RATE // 2)) == [0]
    assert rig.mixer.looping(music.play("step"))
