"""The music's part of a snapshot."""

import json
import random
import time

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Limit, Listener, Reverb, SnapshotError, Sound, encode, play_one_shot, restore, snapshot
from tests.support.music import TRACKS, HeardBeats, random_call, write_tracks
from tests.support.rig import RATE


@pytest.mark.parametrize("seed", [*range(24), 87, 340])
def test_restored_music_goes_on_as_if_unbroken(make_rig, tmp_path, seed):
    write_tracks(tmp_path)
    chance, config = random.Random(seed), {"world": True, "root": tmp_path, "stream_seconds": seed % 2 * 10}
    rig = make_rig(**config)
    rig.mixer.music.play("a.wav", **TRACKS["a.wav"])
    for _ in range(8):
        random_call(chance, rig.mixer)
        rig.frame(chance.randrange(600, 9000))
    saved, saved_at = json.dumps(snapshot(positions=True)), rig.mixer.time

    def go_on(rig):
        heard, music = HeardBeats(rig.mixer), rig.mixer.music
        told = music.playing, music.queued, music.beat and round(music.beat, 4)
        parts = [rig.frame(2000)]
        music.resume()
        parts.append(rig.frames(5, 6000))
        name = list(TRACKS)[seed % 3]
        music.play(name, 0.1, resume=True, **TRACKS[name])
        return np.concatenate([*parts, rig.frames(5, 6000)])[768:], told, heard.beats

    expected, *rest = go_on(rig)
    esper.switch_world("later")
    later = make_rig(**config)
    later.mixer.music.play("sine", fade=0, gain=0)
    # A curved fade is drawn as straight lines between ticks of the clock, so the two clocks must tick together.
    later.frame(1024 + round(saved_at * RATE) % 256)
    restore(saved)
    restored, *same = go_on(later)
    assert same == rest
    assert_allclose(restored, expected, atol=1e-3)


def test_without_positions_the_music_starts_again_with_all_that_was_asked_of_it(make_rig):
    rig = make_rig(world=True)
    music = rig.mixer.music
    rig.add("low", np.full(RATE, 0.125))
    music.play("dc", fade=0, bpm=600, layers={"top": "low"})
    music.set_layer("top", 1.0, fade=3)
    rig.render(5000)
    music.play("low", on="bar", fade=0)
    music.queue("dc")
    restore(json.dumps(snapshot()))
    assert music.playing == "low" and music.queued == ["dc"]
    heard = rig.left(2 * RATE)
    assert (heard[300:19_200] == 0.625).all() and (heard[19_500:67_200] == 0.125).all()
    assert (heard[67_200:] == 0.5).all()


@pytest.mark.parametrize("frames", [3, 9])
def test_an_intro_that_is_asked_for_on_every_frame_plays_once_through_a_pause_menu_and_a_load(make_rig, frames):
    def play_on(rig, frames):
        for _ in range(frames):
            rig.mixer.music.play("intro")
            rig.mixer.music.queue("ramp")
            heard = rig.frame()
        return heard[-1, 0]

    rig = make_rig(world=True)
    rig.add("intro", np.full(5000, 0.25))
    play_on(rig, frames)
    rig.mixer.music.pause()
    rig.frames(3, RATE)
    saved = snapshot(positions=True)
    esper.switch_world("later")
    later = make_rig(world=True)
    later.add("intro", np.full(5000, 0.25))
    restore(saved)
    later.frames(3, RATE)
    later.mixer.music.resume()
    assert play_on(later, 12 - frames) == pytest.approx(4599 / RATE) and later.mixer.music.queued == []


@pytest.mark.parametrize("bpm", [600, 600.01])
@pytest.mark.parametrize("frames", [4799, 4800, 4801, 4900])
def test_each_beat_comes_once_through_a_save_and_a_load(make_rig, frames, bpm):
    rig = make_rig(world=True)
    heard = HeardBeats(rig.mixer)
    rig.mixer.music.play("dc", bpm=bpm)
    rig.frame(frames)
    for _ in range(2):
        restore(json.dumps(snapshot(positions=True)))
    rig.frames(4, 3500)
    assert [beat for beat, _ in heard.beats] == [0, 1, 2, 3]


@pytest.mark.parametrize("first_is_gone", [False, True])
def test_queued_tracks_whose_files_have_gone_are_skipped(make_rig, first_is_gone):
    rig = make_rig(world=True)
    rig.mixer.music.play("blip")
    rig.mixer.music.queue("ramp")
    saved = snapshot(positions=True)
    gone = {"clip": "gone.ogg", "draw": {"path": "gone.ogg", "pitch": 1.0}}
    saved["music"]["following"][:0] = [saved["music"]["following"][0] | gone] * 1500
    if first_is_gone:
        saved["music"] |= gone
    restore(saved)
    assert rig.left(1001)[-1] == pytest.approx((1000 if first_is_gone else 900) / RATE)
    assert rig.mixer.music.playing == "ramp"


@pytest.mark.parametrize(
    ("edit", "given", "level"),
    [
        ({"bars": 9}, {}, 0.375),
        ({"first_beat": 9}, {}, 0.375),
        ({"bars": 1}, {"end": 0.5}, 0.375),
        ({"layers": {"top": "missing.wav"}}, {}, 0.25),
        ({"path": "missing.wav"}, {}, 0.375),
    ],
)
def test_music_still_plays_if_its_entry_no_longer_fits(make_rig, tmp_path, edit, given, level):
    (tmp_path / "a.wav").write_bytes(encode(np.full(RATE, 0.25, np.float32), RATE, "wav"))
    entry = {"path": "a.wav", "bpm": 240, "layers": {"top": "a.wav"}}
    rig = make_rig(world=True, root=tmp_path, catalogue={"song": entry})
    rig.mixer.music.play("song", **given)
    rig.mixer.music.set_layer("top", 0.5)
    rig.frame(12_000)
    saved = snapshot(positions=True)
    esper.switch_world("edited")
    later = make_rig(world=True, root=tmp_path, catalogue={"song": entry | edit})
    restore(saved)
    assert later.frame(12_000)[-1, 0] == level and later.mixer.music.beat == 2


def test_a_resuming_track_that_waits_for_a_slot_keeps_its_place(make_rig):
    rig = make_rig(world=True, max_voices=1)
    music = rig.mixer.music
    music.play("ramp")
    rig.frame(24_000)
    music.play("dc", 0, bpm=600)
    music.play("ramp", on="beat", resume=True)
    restore(snapshot(positions=True))
    assert rig.frames(8)[-1, 0] == pytest.approx(0.5 + 1599 / RATE)


def test_a_stinger_takes_no_defaults_from_its_group_when_it_is_restored(make_rig):
    rig = make_rig(world=True)
    rig.mixer.group("music").defaults = {"max_distance": 2}
    rig.mixer.music.stinger("dc", z=10, rolloff=0)
    rig.frame()
    restore(snapshot(positions=True))
    assert rig.frame(4000)[-1, 0] == pytest.approx(0.5**1.5)


def rich_save(rig):
    """Has nearly every number that the format has."""
    mixer, music = rig.mixer, rig.mixer.music
    mixer.set_limit("bark", Limit(cooldown=5))
    mixer.group("sfx").effects = [Reverb(0.3, size=5)]
    sound = Sound("sine", loop=True, x=2, pitch_variance=0.1, start_variance=0.1, fade_in=3, fade_out=1, group="sfx")
    entity = esper.create_entity(sound, Listener())
    esper.create_entity(Sound("sine", every=(0.02, 0.05), scatter=2, end=0.1, doppler=0.5, x=1))
    for name in ("c.wav", "b.wav", "a.wav"):
        music.play(name, 0 if name == "b.wav" else 3, **TRACKS[name], pitch_variance=0.1)
        music.set_layer("top", 0.5, fade=2)
        rig.frame(3000)
    play_one_shot(entity, "dc", after=play_one_shot(entity, "dc", key="bark"))
    music.play("c.wav", 3, on="beat", in_step=True, **TRACKS["c.wav"])
    rig.frame(5000)
    music.play("b.wav", on="bar", restart=True, in_step=True, **TRACKS["b.wav"])
    music.set_layer("top", 1, on="bar")
    music.queue("a.wav", **TRACKS["a.wav"])
    music.stinger("dc", "bar")
    for handle in (sound.voice, music.handle):
        mixer.set_pitch(handle, 1.5, 2)
        mixer.set_low_pass(handle, 500, 2)
        mixer.set_gain(handle, 0.5, 1, at=mixer.time + 1)
        mixer.stop(handle, 1, at=mixer.time + 5)
    mixer.set_group_pitch("music", 0.9, 1)
    mixer.set_group_gain("sfx", 0.5, 1, at=mixer.time + 1)
    rig.frame(3300)
    return json.dumps(snapshot(positions=True))


def numbers_in(data, path=()):
    for key in data if isinstance(data, dict) else range(len(data)):
        if isinstance(data[key], dict | list):
            yield from numbers_in(data[key], (*path, key))
        elif type(data[key]) in (int, float):
            yield (*path, key)


def try_damaged(rig, text, path, value):
    """Returns whether it was refused. If not, the game must go on, and be able to save and to change its music."""
    damaged = container = json.loads(text)
    for key in path[:-1]:
        container = container[key]
    container[path[-1]] = value
    before, began = snapshot(positions=True), time.thread_time()
    try:
        restore(damaged)
    except SnapshotError:
        assert snapshot(positions=True) == before, (path, value)
        return True
    music = rig.mixer.music
    assert np.isfinite(rig.frames(2, 300)).all(), (path, value)
    assert np.isfinite([music.next("bar") or 0, music.beat or 0]).all(), (path, value)
    music.play("c.wav", on="bar", resume=True, **TRACKS["c.wav"])
    music.set_layer("top", 0.25, on="beat")
    rig.frame(300)
    restore(snapshot(positions=True))
    assert time.thread_time() - began < 5, (path, value)
    return False


@pytest.mark.no_cover
def test_a_save_with_any_number_changed_is_refused_whole_or_plays(make_rig, tmp_path):
    write_tracks(tmp_path)
    rig = make_rig(world=True, root=tmp_path)
    text = rich_save(rig)
    assert {"stingers", "resume_points", "beats", "voices", "cooldowns"} <= json.loads(text).keys()
    paths = list(numbers_in(json.loads(text)))
    refused = sum(try_damaged(rig, text, path, value) for path in paths for value in (0, 99_999_999))
    assert 20 < refused < len(paths)
