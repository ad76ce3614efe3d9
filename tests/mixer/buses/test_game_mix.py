"""Sliders, ducks, holds, music, scheduling and names."""

import json

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.rig import CLICK, RATE, TEN_MS, decibels, largest_step, ramp


def test_sliders_multiply_the_scripted_gains(rig):
    mixer = rig.mixer
    mixer.volumes.update(json.loads('{"music": 0.5, "master": 0.5}'))
    mixer.set_group_gain("music", 0.5)
    rig.dc(group="music")
    assert (rig.left(100) == 0.0625).all() and mixer.group_gain("music") == 0.5 and mixer.master_gain == 1
    assert dict(mixer.volumes) == {"music": 0.5, "master": 0.5} and mixer.volumes["sfx"] == 1
    del mixer.volumes["master"]
    assert rig.settled()[0] == 0.125
    with pytest.raises(ValueError, match="volume"):
        mixer.volumes["music"] = -1


def test_overlapping_ducks_release_to_the_level_of_the_slider(rig):
    group = rig.mixer.group("music")
    rig.dc(group="music")
    rig.render(100)
    deep = group.duck(0.25, fade=0.05)
    assert_allclose(rig.left(2400), np.linspace(0.5, 0.125, 2400, endpoint=False), atol=1e-6)
    with group.duck(0.5, fade=0.05):
        assert rig.settled()[0] == 0.125
        rig.mixer.volumes["music"] = 0.75
        deep.release()
        deep.release()
        assert rig.settled()[0] == 0.1875
    assert rig.settled()[0] == 0.375


def test_duck_under_follows_the_other_group(rig):
    mixer = rig.mixer
    mixer.group("radio").parent = "speech"
    rule = mixer.group("music").duck_under("speech", gain=0.5, fade=0.01)
    rig.dc(group="music", stereo=True, right=0)
    assert rig.settled()[0] == 0.5
    line = rig.dc(group="radio", stereo=True, left=0)
    assert rig.settled()[0] == 0.25
    mixer.pause(line)
    assert rig.settled()[0] == 0.5
    mixer.resume(line)
    assert rig.settled()[0] == 0.25
    rule.release()
    assert rig.settled()[0] == 0.5
    with pytest.raises(ValueError, match="contains"):
        mixer.group("radio").duck_under("speech")


def test_holds_are_counted_and_spare_kept_groups_and_newcomers(rig):
    mixer = rig.mixer
    mixer.group("clicks").parent = "ui"
    world, click, paused = rig.dc(), rig.dc(group="clicks", gain=0.5), rig.dc()
    mixer.pause(paused)
    with mixer.hold():
        inner = mixer.hold(keep="ui")
        rig.dc(gain=0.25)
        inner.release()
        assert rig.settled()[0] == 0.375 and mixer.paused(world) and not mixer.paused(click)
    assert rig.settled()[0] == 0.875 and mixer.paused(paused)


def test_a_crossfade_holds_its_power_even_when_interrupted(make):
    rig = make(channels=2)
    for name, sides in {"a": [1, 0], "b": [0, 1], "c": [-1, 0]}.items():
        rig.add(name, np.tile(np.multiply(sides, 0.5), (100, 1)))
    music, twin = rig.mixer.music, make()
    for name, level in {"a": 0.0, "b": 0.0, "c": 0.5}.items():
        twin.add(name, np.full(100, level))
    parts = []
    for clip, fade, frames in [("a", 0, 500), ("b", 0.2, 4000), ("c", 0.1, 6000)]:
        music.play(clip, fade), twin.mixer.music.play(clip, fade)
        out, c = rig.render(frames), twin.left(frames)
        parts.append((out[:, 0] + c) ** 2 + out[:, 1] ** 2 + c**2)  # The twin tells c from a, which share a side.
    assert np.abs(decibels(np.concatenate(parts) / 0.25) / 2).max() < 0.2
    assert rig.settled().tolist() == [-0.5, 0] and rig.mixer.sounding() == 1


def test_music_is_idempotent_and_survives_a_bad_request(rig):
    music = rig.mixer.music
    handle = music.play("dc", fade=0)
    assert music.play("dc") == handle == music.handle and rig.mixer.voice_list()[0].group == "music"
    assert music.play("missing.ogg") == 0 and music.playing == "dc" and (rig.left(RATE + 9) == 0.5).all()
    assert music.play("dc", restart=True) not in (0, handle)
    music.stop(0.01)
    assert music.playing is None and not rig.left(2000)[1000:].any() and rig.mixer.update(0) == 0


def test_effects_never_crowd_music_out(make):
    rig = make(max_voices=1)
    rig.dc(priority=1e9)
    assert rig.mixer.music.play("sine") and not rig.dc(priority=1e9)
    assert rig.mixer.music.play("dc", fade=0) and rig.settled()[0] == 0.5


def test_a_thousand_beats_land_on_their_samples_under_jitter(rig):
    random, mixer, beat = np.random.default_rng(0), rig.mixer, rig.add("beat", [1.0])
    due, parts, scheduled = 2000 + np.arange(1000) * 331, [], 0
    while mixer.time * RATE <= due[-1]:
        while scheduled < 1000 and due[scheduled] / RATE < mixer.time + 0.05:
            assert mixer.play(beat, at=due[scheduled] / RATE)
            scheduled += 1
        parts.append(rig.left(int(random.integers(100, 2000))))
    out = np.concatenate(parts)
    assert_array_equal(np.flatnonzero(out), due)
    assert (out[due] == 1).all()


def test_a_late_start_skips_ahead(rig):
    rig.render(4800)
    rig.mixer.play("ramp", at=0.05)
    out = rig.left(1000)
    assert out[0] == 0
    assert_array_equal(out[TEN_MS:], ramp(RATE)[2400 + TEN_MS : 3400])


def test_scheduled_stops_and_resumes(rig):
    mixer, handle = rig.mixer, rig.dc()
    mixer.pause(handle)
    mixer.resume(handle, at=1001 / RATE)
    mixer.stop(handle, at=2003 / RATE)
    assert mixer.paused(handle) and not mixer.voice_list()[0].stopping
    out = rig.left(3000)
    assert not out[:1001].any() and (out[1001:2004] == 0.5).all() and out[2004] < 0.5
    assert largest_step(out[1001:]) < CLICK and not out[2003 + TEN_MS :].any() and mixer.update(0) == 0


def test_a_plain_resume_overtakes_a_scheduled_one(rig):
    handle = rig.dc()
    rig.mixer.pause(handle)
    rig.mixer.resume(handle, at=9)
    rig.render(100)
    rig.mixer.resume(handle)
    assert rig.settled()[0] == 0.5


def test_a_scheduled_start_holds_its_slot_and_can_be_cancelled(make):
    rig = make(max_voices=1)
    handle = rig.dc(at=0.01)
    assert not rig.dc() and not rig.left(100).any()
    rig.mixer.stop(handle, fade_out=1)
    assert not rig.left(1000).any() and rig.mixer.update(0) == 0


@pytest.mark.parametrize("stream", [False, True])
def test_after_joins_parts_bit_for_bit(rig, tmp_path, stream):
    samples = np.random.default_rng(0).uniform(-1, 1, (5000, 2)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    clip, handle = rig.mixer.load(tmp_path / "a.wav", stream), None
    # Slots are reused last first, so each follower lies before its leader.
    for spare in [rig.dc() for _ in range(4)]:
        rig.mixer.stop(spare)
    for start, end in [(0, 1001), (1001, 1004), (1004, 1010), (1010, 5000)]:
        handle = rig.mixer.play(clip, start=start / RATE, end=end / RATE, after=handle)
    assert_array_equal(rig.render(5100), np.append(samples, np.zeros((100, 2)), axis=0))


def test_a_follower_starts_when_its_leader_is_stopped_or_gone(rig):
    leader = rig.dc(gain=0)
    rig.dc(after=leader)
    assert not rig.left(500).any()
    rig.mixer.stop(leader)
    rig.dc(after=leader)
    assert (rig.left(500) == 1).all()


def test_a_name_replaces_its_sound_even_in_a_full_pool(make):
    rig = make(max_voices=1)
    first, second = rig.dc(name="bell"), rig.dc(name="bell")
    assert not rig.mixer.playing(first) and rig.mixer.named("bell") == second != 0
    assert rig.mixer.play("missing.wav", name="bell") == 0 and rig.mixer.playing(second)
    rig.mixer.stop(second)
    assert rig.mixer.named("bell") == 0


def test_heard_time_takes_off_the_limiters_delay(make):
    rig = make(limiter=True)
    handle = rig.mixer.play("ramp")
    out = rig.left(1000)
    assert rig.mixer.time == 1000 / RATE and rig.mixer.heard_time == 936 / RATE
    assert rig.mixer.tell(handle, heard=True) == pytest.approx(out[-1] + 1 / RATE)


def test_a_pause_and_a_resume_that_is_already_due_leave_a_voice_running(rig):
    handle = rig.mixer.play("ramp")
    rig.render(1000)
    rig.mixer.pause(handle)
    rig.mixer.resume(handle, at=rig.mixer.time)
    rig.render(1000)
    rig.mixer.set_gain(handle, 1)
    assert_array_equal(rig.left(1000), ramp(RATE)[2000:3000])


def test_stopping_the_middle_of_a_chain_closes_the_gap(rig):
    middle = rig.mixer.play("dc", after=rig.mixer.play("ramp", end=1000 / RATE))
    rig.mixer.play("blip", after=middle)
    rig.render(500)
    rig.mixer.stop(middle)
    assert_array_equal(rig.left(600), np.append(ramp(RATE)[500:1000], np.full(100, 0.5)))


def test_a_track_that_is_fading_out_never_blocks_its_own_return(make):
    rig = make(catalogue={"a": {"path": "dc", "max_concurrent": 1}})
    assert all(rig.mixer.music.play(clip, restart=True) for clip in ("a", "sine", "a", "a"))


def test_volumes_is_a_mapping_of_what_was_set(rig):
    volumes = rig.mixer.volumes
    assert (volumes.get("a"), volumes.get("a", 0.3), volumes.pop("a", None), "a" in volumes) == (1, 0.3, None, False)
    assert (volumes.setdefault("a", 0.3), volumes.setdefault("a", 0.9), volumes.pop("a"), len(volumes)) == (
        0.3,
        0.3,
        0.3,
        0,
    )
