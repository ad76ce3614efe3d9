"""Calls on the music that are repeated on every frame, or made whatever happens to be playing."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Limit, NullBackend, encode, restore, snapshot
from ecs_audio.cli import main
from tests.support.music import LEFT, RIGHT, TRACKS, random_call, repeatable_calls, write_tracks
from tests.support.rig import RATE, ramp


def each_frame(rig, call, frames):
    parts = []
    for _ in range(frames):
        call()
        parts.append(rig.left(800))
    return np.concatenate(parts)


def test_a_stop_on_every_frame_is_over_when_its_fade_is(make_rig):
    rig = make_rig()
    rig.mixer.music.play("dc")
    rig.render(800)
    heard = each_frame(rig, lambda: rig.mixer.music.stop(1), 62)
    assert_allclose(heard[:47_000], 0.5 * np.sqrt(1 - np.arange(47_000) / RATE), atol=1e-3)
    assert not heard[RATE:].any() and rig.mixer.update(0) == 0


@pytest.mark.parametrize("seed", range(12))
def test_a_call_on_every_frame_sounds_as_one_call(make_rig, tmp_path, seed):
    write_tracks(tmp_path)

    def game(repeats):
        chance, rig, parts = random.Random(seed), make_rig(root=tmp_path), []
        rig.mixer.music.play("a.wav", **TRACKS["a.wav"])
        for _ in range(8):
            call = chance.choice(repeatable_calls(chance, rig.mixer))
            for frame in range(chance.choice([2, 5, 14])):
                if repeats or not frame:
                    call()
                parts.append(rig.render(2400))
            parts.append(rig.render(100))  # A frame with no call, so that the next is never taken for a repeat.
        return np.concatenate(parts)

    once = game(repeats=False)
    assert np.abs(once).max() > 0.1
    assert_allclose(game(repeats=True), once, atol=1e-6)


def test_an_intro_and_its_loop_may_both_be_asked_for_on_every_frame(make_rig):
    rig = make_rig()
    rig.add("intro", np.full(5000, 0.25))
    heard = each_frame(rig, lambda: (rig.mixer.music.play("intro"), rig.mixer.music.queue("ramp")), 20)
    assert (heard == np.concatenate([np.full(5000, 0.25), ramp(RATE)[:11_000]])).all()
    assert rig.mixer.music.queued == []


def test_a_call_that_was_made_once_starts_its_track_again_after_the_queue_has_moved_on(make_rig):
    rig = make_rig()
    for _ in range(2):
        rig.mixer.music.play("blip", 0)
        rig.mixer.music.queue("sine")
        assert rig.mixer.music.playing == "blip"
        each_frame(rig, lambda: None, 3)
        assert rig.mixer.music.playing == "sine"


def test_a_track_is_queued_again_in_the_same_frame_or_after_a_frame_without(make_rig):
    rig = make_rig()
    music = rig.mixer.music
    music.play("dc")
    for calls, queued in [(2, 2), (2, 2), (0, 2), (1, 3)]:
        each_frame(rig, lambda calls=calls: [music.queue("sine") for _ in range(calls)], 1)
        assert music.queued == ["sine"] * queued


def test_a_turn_based_game_hears_its_jingle_on_each_turn(make_rig):
    rig = make_rig()
    for _ in range(2):
        rig.mixer.music.play("blip", loop=False)
        assert rig.left(2 * RATE)[50] == 0.5


def test_music_that_is_asked_for_on_every_frame_comes_back_after_stop_all(make_rig):
    rig = make_rig()
    each_frame(rig, lambda: rig.mixer.music.play("dc"), 2)
    rig.mixer.stop_all()
    assert each_frame(rig, lambda: rig.mixer.music.play("dc"), 2)[-1] == 0.5


def test_a_layer_that_is_set_on_every_frame_takes_its_fade_and_a_shorter_fade_hurries_it(make_rig):
    rig = make_rig()
    rig.add("hush", np.zeros(RATE))
    rig.mixer.music.play("hush", layers={"top": "dc"})
    heard = each_frame(rig, lambda: rig.mixer.music.set_layer("top", 1, fade=1), 15)
    assert_allclose(heard, 0.5 * np.arange(12_000) / RATE, atol=1e-6)
    heard = each_frame(rig, lambda: rig.mixer.music.set_layer("top", 1, fade=0.1), 9)
    assert_allclose(heard, np.interp(np.arange(7200), [0, 4800], [0.125, 0.5]), atol=1e-6)


def test_with_no_music_sounding_a_track_starts_at_full_level_unless_it_has_a_fade(make_rig):
    rig = make_rig()
    music = rig.mixer.music
    music.play("dc", **LEFT)
    assert (rig.left(500) == 0.5).all()
    music.play("dc", restart=True, **RIGHT)
    assert rig.render(RATE // 4)[-1] == pytest.approx([0.5 * 0.75**0.5, 0.25], abs=1e-3)
    music.stop(0)
    rig.render(800)
    music.play("dc", fade=1)
    assert rig.left(RATE // 4)[-1] == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize("how", [{"on": "bar"}, {"on": 8}, {"in_step": True}, {"on": "beat", "in_step": True}])
def test_with_no_grid_to_wait_for_a_change_is_made_at_once(make_rig, how):
    rig = make_rig()
    rig.mixer.music.play("dc", **LEFT)
    rig.render(800)
    assert rig.mixer.music.play("dc", 0.1, restart=True, bpm=120, **how, **RIGHT)
    assert_allclose(rig.render(6000)[[2400, 5000]], [[0.5**1.5, 0.5**1.5], [0, 0.5]], atol=1e-3)


def test_a_layer_is_set_in_whichever_track_has_it(make_rig, caplog):
    rig = make_rig()
    music = rig.mixer.music
    rig.add("hush", np.zeros(RATE))
    rig.add("rest", np.zeros(RATE))
    music.set_layer("drums", 1)
    music.play("hush", bpm=600, layers={"drums": "dc", "both": "dc"})
    music.play("rest", 0, on="bar", layers={"bass": "dc", "both": "dc"})
    for name, gain in (("drums", 0.5), ("bass", 0.25), ("both", 0.125)):
        music.set_layer(name, gain)
    assert not caplog.text and [music.layer(name) for name in ("drums", "bass", "flute")] == [0.5, 0.25, 0]
    rig.render(100)
    heard = rig.left(22_000)
    assert_allclose([heard[1000], heard[-1]], [0.5 * 0.625, 0.5 * 0.375])
    for _ in range(3):
        music.set_layer("drums", 1)
    music.set_layer("bass", 1, on="bar")  # This track has no grid.
    assert rig.settled()[0] == 0.5 * 1.125 and music.layer("drums") == 0
    assert caplog.messages == ["The music 'rest' has no layer 'drums': it has 'bass', 'both'."]


@pytest.mark.parametrize("fade", [0, 1])
def test_with_one_slot_a_change_comes_in_the_frame_after_its_boundary(make_rig, caplog, fade):
    rig = make_rig(max_voices=1)
    rig.mixer.music.play("dc", bpm=600, **LEFT)
    rig.render(1000)
    rig.mixer.music.play("ramp", fade, on="beat", **RIGHT)
    left, right = np.concatenate([rig.render(800) for _ in range(8)]).T
    assert (left[:3800] == 0.5).all() and not left[4300:].any() and rig.mixer.music.playing == "ramp"
    assert (right == np.concatenate([np.zeros(4000), ramp(RATE)[:2400]])).all() and "max_voices" not in caplog.text


def test_a_change_that_a_limit_refuses_leaves_the_music_playing(make_rig):
    rig = make_rig()
    rig.mixer.set_limit("theme", Limit(cooldown=5, replace=False))
    rig.mixer.music.play("dc", bpm=600, key="theme")
    assert rig.mixer.music.play("ramp", 0, on="beat", key="theme") == 0
    assert (each_frame(rig, lambda: None, 12) == 0.5).all() and rig.mixer.music.playing == "dc"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("extra", [-5000, -96, 2064, 5000])
def test_a_layer_is_padded_or_cut_to_the_length_of_its_track(make_rig, tmp_path, caplog, streamed, extra):
    stem = np.random.default_rng(0).integers(-4000, 4000, 12_000 + extra) / 32768
    for name, samples in (("track", np.full(12_000, 0.25)), ("stem", stem)):
        (tmp_path / f"{name}.wav").write_bytes(encode(samples.astype(np.float32), RATE, "wav"))
    rig = make_rig(root=tmp_path, stream_seconds=0 if streamed else 10)
    for _ in range(2):
        rig.mixer.music.play("track.wav", 0, restart=True, layers={"stem": "stem.wav"})
    rig.mixer.music.set_layer("stem", 1)
    lap = 0.25 + np.pad(stem, (0, 5000))[:12_000]
    assert_allclose(rig.left(36_000), np.tile(lap, 3), atol=1e-6)
    assert caplog.text.count("the layer 'stem' is") == (abs(extra) > 4800)


@pytest.mark.parametrize(("frames", "warning"), [(RATE - 2000, ""), (RATE // 2, "0.500 s long and its track 1.000 s")])
def test_check_warns_of_a_layer_whose_length_is_far_off(tmp_path, capsys, frames, warning):
    for name, count in (("track", RATE), ("stem", frames)):
        (tmp_path / f"{name}.wav").write_bytes(encode(np.zeros(count, np.float32), RATE, "wav"))
    (tmp_path / "sounds.toml").write_text('[song]\npath = "track.wav"\nlayers = { stem = "stem.wav" }\n')
    assert main(["check", str(tmp_path / "sounds.toml"), "--root", str(tmp_path)]) == 0
    errors = capsys.readouterr().err
    assert warning in errors and bool(errors) == bool(warning)


@pytest.mark.parametrize(("seconds", "is_logged"), [(0.8, True), (1, False), (1.3, False), (1.7, True)])
def test_a_layer_that_fills_the_bars_need_not_ring_as_long_as_its_track(make_rig, caplog, seconds, is_logged):
    rig = make_rig()
    rig.add("track", np.zeros(round(1.5 * RATE))), rig.add("stem", np.zeros(round(seconds * RATE)))
    assert rig.mixer.music.play("track", bpm=240, bars=1, layers={"stem": "stem"})
    assert ("the layer 'stem' is" in caplog.text) == is_logged


def test_a_playlist_goes_on_with_no_update(make_rig):
    rig = make_rig(frequency=8000, max_voices=128)
    for index in range(6):
        rig.add(str(index), np.full(6 * 8000, (index + 1) / 8))
        assert rig.mixer.music.queue(str(index))
    assert (rig.left(36 * 8000) == np.repeat(np.arange(1, 7) / 8, 6 * 8000)).all()


def test_a_weekend_in_one_update_leaves_the_music_on_its_beat(make_rig):
    rig = make_rig(backend=NullBackend(), frequency=8000)
    rig.mixer.music.play("dc", bpm=240, bars=1)
    rig.mixer.update(259_200)
    rig.mixer.update(0.125)
    assert rig.mixer.music.beat == pytest.approx(4 * rig.mixer.time) and rig.mixer.time > 1000


@pytest.mark.parametrize("seed", range(12))
def test_no_call_raises_whatever_is_playing(make_rig, tmp_path, seed):
    write_tracks(tmp_path)
    chance, rig = random.Random(seed), make_rig(root=tmp_path, max_voices=[1, 2, 3, 64][seed % 4])
    mixer, music = rig.mixer, rig.mixer.music
    mixer.open_feed("feed", RATE)
    for _ in range(60):
        name, on = chance.choice(["dc", "blip", "feed", "missing.ogg"]), chance.choice([None, "bar", "end", 3])
        chance.choice([
            *[lambda: random_call(chance, mixer)] * 6,
            lambda: music.play(name, on=on, in_step=chance.random() < 0.3, resume=True),  # noqa: B023
            lambda: music.queue(name),  # noqa: B023
            lambda: (music.next(on or "beat"), music.beat, music.layer("top"), music.stinger("dc", on)),  # noqa: B023
            lambda: mixer.stop(music.handle, chance.choice([0, 0.2])),
        ])()  # fmt: skip
        assert np.isfinite(rig.render(chance.choice([0, 300, 4000]))).all()
    music.stop(0.01)
    music.play("dc", restart=True)
    assert rig.render(3 * RATE)[-1].tolist() == [0.5, 0.5] and mixer.update(0) == 1


@pytest.mark.parametrize("playlist", [["sine", "ramp"], ["sine", "ramp", "sine"]])
@pytest.mark.parametrize("saves", [False, True])
def test_a_playlist_that_is_queued_on_every_frame_is_queued_once(make_rig, playlist, saves):
    world = make_rig(world=True)
    music = world.mixer.music
    for frame in range(8):
        if saves and frame == 4:
            restore(snapshot(positions=True))
        music.play("dc")
        for name in playlist:
            music.queue(name)
        world.frame()
    assert music.queued == playlist


def test_a_track_that_is_queued_during_a_fade_out_lets_that_end(make_rig):
    rig = make_rig()
    rig.add("quiet", np.full(RATE, 0.125))
    rig.mixer.music.play("dc")
    rig.render(800)
    rig.mixer.music.stop(1)
    rig.render(8000)
    rig.mixer.music.queue("quiet")
    assert_allclose(rig.left(30_000), 0.125 + 0.5 * np.sqrt(1 - np.arange(8000, 38_000) / RATE), atol=1e-3)


def test_a_track_plays_without_a_layer_whose_file_is_missing(make_rig, caplog):
    rig = make_rig()
    rig.add("bass", np.full(RATE, 0.125))
    assert rig.mixer.music.play("dc", layers={"drums": "gone.wav", "bass": "bass"})
    [message] = caplog.messages
    assert "gone.wav" in message
    rig.mixer.music.set_layer("drums", 1)
    rig.mixer.music.set_layer("bass", 1)
    assert rig.settled().tolist() == [0.625, 0.625]
