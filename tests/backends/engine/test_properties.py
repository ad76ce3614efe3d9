"""Under random use, the two paths agree, and the size of a block changes nothing."""

import subprocess
import sys
from pathlib import Path

import esper
import numpy as np
import pytest

import ecs_audio
from ecs_audio import OfflineBackend
from ecs_audio.mixer.audio import core_of
from tests.support.chaos import CONFIG, Chaos, write_files
from tests.support.rig import CLICK, RATE, largest_step, rms, tone

pytestmark = pytest.mark.no_cover
FORMATS = [{}, {"hrtf": True, "doppler": 1}, {"channels": 6, "quality": "high"}, {"channels": 1, "frequency": 22_050}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    write_files(folder)
    return folder


def play(folder, seed, compiled=True, splits=False):
    backend, cuts, parts = OfflineBackend(compiled), np.random.default_rng(seed), []
    with ecs_audio.install(backend=backend, root=folder, **CONFIG, **FORMATS[seed % len(FORMATS)]) as mixer:
        chaos = Chaos(mixer, seed, wild=False)
        for _ in range(50):
            for _ in range(10):
                chaos.step()
            frames = chaos.random.choice([1, 100, 256, 801, 1500])
            mixer.update(frames / mixer.frequency)
            edges = [0, *sorted(cuts.integers(0, frames, 4 * splits)), frames]
            parts += [backend.render(count) for count in np.diff(edges)]
    esper.clear_database()
    return np.concatenate(parts)


@pytest.mark.parametrize("seed", range(8))
def test_the_compiled_and_numpy_paths_agree(folder, seed):
    compiled = play(folder, seed)
    assert rms(compiled) > 1e-3
    np.testing.assert_allclose(compiled, play(folder, seed, compiled=False), atol=2e-5)


@pytest.mark.parametrize("seed", [*range(40), 48, 240, 368])
def test_rendering_in_pieces_equals_rendering_whole(folder, seed):
    np.testing.assert_allclose(play(folder, seed), play(folder, seed, splits=True), atol=2e-5)


@pytest.mark.parametrize("seed", range(60))
def test_no_order_of_changes_makes_a_click(make_rig, seed):
    """One voice of DC under random changes, at any spacing: a ramp of 256 frames bounds every step."""
    rig, random = make_rig(max_voices=1), np.random.default_rng(seed)
    mixer, handle, parts = rig.mixer, 0, [np.zeros((1, 2))]

    def fade():
        return random.choice([0, 0, 1e-4, 0.006, 0.05])

    changes = [
        lambda: mixer.stop(handle, fade(), at=random.choice([None, mixer.time + 0.003])),
        lambda: mixer.pause(handle),
        lambda: mixer.resume(handle, at=random.choice([None, mixer.time + 0.001])),
        lambda: mixer.set_gain(handle, random.choice([0, 1, 0.3]), fade()),
        lambda: mixer.set_pitch(handle, random.uniform(0.5, 2), fade()),
        lambda: mixer.seek(handle, random.uniform(0.1, 0.9)),
        lambda: mixer.set_position(handle, *random.choice([-1, 0, 1, 30], 3)),
        lambda: mixer.set_stereo(handle, *random.choice([0, 1], 2)),
        lambda: mixer.clear_spatial(handle),
        lambda: mixer.set_group_gain("g", random.choice([0, 1]), fade()),
        lambda: mixer.set_group_muted("g", random.random() < 0.3),
        lambda: setattr(mixer.listener, "x", random.uniform(-2, 2)),
    ]
    for _ in range(150):
        if not mixer.playing(handle):
            handle = rig.dc(start=0.5, group="g", fade_in=fade(), occlusion=random.choice([0, 0.5]))
        for index in random.integers(0, len(changes), random.integers(1, 4)):
            changes[index]()
        parts.append(rig.render(int(random.choice([1, 3, 64, 255, 256, 700]))))
    assert largest_step(*parts) < CLICK and rms(np.concatenate(parts)) > 0.01


@pytest.mark.parametrize("block", [None, 250])
@pytest.mark.parametrize("ending", ["end", "a dry feed", "no room for a declick"])
def test_a_muffled_voice_that_is_cut_off_fades_from_what_was_heard(make, ending, block):
    """The filter leaves 0.0033 of this wave, so any raw sample would be a click."""
    rig = make(max_voices=1)
    wave = np.tile([0.5, -0.5], 2400) * np.minimum(1, np.arange(4800) / 500)
    rig.add("shrill", wave)
    if ending == "end":
        rig.mixer.play("shrill", end=1000 / RATE, low_pass=100)
    elif ending == "a dry feed":
        rig.mixer.open_feed("feed", RATE).write(wave[:1000])
        rig.mixer.play("feed", low_pass=100)
    else:
        handle = rig.mixer.play("shrill", low_pass=100)
        rig.render(1000, block)
        engine = core_of(rig.mixer).controller.engine
        engine.next_declick += len(engine.states) - len(engine.slots)
        rig.mixer.stop(handle)
    assert np.abs(rig.render(2000, block)).max() == pytest.approx(0.0033, abs=1e-4)


@pytest.mark.parametrize("follower_first", [False, True])
def test_muffled_clips_that_are_joined_sound_as_one(make, follower_first):
    wave = np.tile([0.5, -0.5], 1000) * np.minimum(1, np.arange(2000) / 500)
    whole, joined = make(), make()
    whole.mixer.play(whole.add("whole", wave), low_pass=100)
    spare = joined.mixer.play("dc") if follower_first else 0  # It leaves a slot before the leader's.
    leader = joined.mixer.play(joined.add("first", wave[:1000]), low_pass=100)
    joined.mixer.stop(spare)
    joined.mixer.play(joined.add("second", wave[1000:]), low_pass=100, after=leader)
    np.testing.assert_allclose(joined.render(2000), whole.render(2000), atol=1e-5)


@pytest.mark.parametrize("block", [None, 100])
@pytest.mark.parametrize("follower_first", [False, True])
@pytest.mark.parametrize("change", ["group", "to stereo", "to mono"])
def test_a_low_pass_goes_on_across_a_join_between_groups_or_layouts(make, change, follower_first, block):
    wave = tone(440, 2000)
    both_sides = np.stack([wave, wave], axis=1)
    if change == "to mono":  # The follower takes up the mean of the two sides.
        both_sides *= np.float32([1.5, 0.5])
    whole, joined = make(), make()
    whole.mixer.play(whole.add("whole", wave), low_pass=500)
    first = joined.add("first", (both_sides if change == "to mono" else wave)[:1010])
    second = joined.add("second", (both_sides if change == "to stereo" else wave)[1010:])
    spare = joined.mixer.play("dc") if follower_first else 0
    leader = joined.mixer.play(first, low_pass=500, group="a")
    joined.mixer.stop(spare)
    joined.mixer.play(second, low_pass=500, after=leader, group="b" if change == "group" else "a")
    np.testing.assert_allclose(joined.render(2000, block).mean(axis=1), whole.left(2000), atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_pitched_feeds_that_run_dry_make_no_click_and_sound_the_same_in_blocks_of_any_size(make_rig, seed):
    def render(block, compiled=True):
        rig, random = make_rig(compiled, quality=["cubic", "high"][seed % 2]), np.random.default_rng(seed)
        feeds = [rig.mixer.open_feed(name, RATE) for name in "ab"]
        for feed in feeds:
            rig.mixer.play(feed, pitch=random.uniform(0.5, 2), fade_in=0.01)
        parts = []
        for _ in range(5):
            for feed in feeds:
                feed.write(np.full(random.integers(300, 700), 0.5))
            parts.append(rig.render(1700, block))
            assert parts[-1].max() > 0.3 and not parts[-1][-1].any() and feeds[0].queued == feeds[1].queued == 0
        return np.concatenate(parts)

    whole = render(None)
    assert largest_step(whole) < CLICK
    np.testing.assert_allclose(render(37), whole, atol=1e-5)
    if seed < 2:
        np.testing.assert_allclose(render(None, compiled=False), whole, atol=1e-5)


@pytest.mark.parametrize("way", ["play", "resume"])
def test_a_feed_that_is_dry_at_its_scheduled_time_loses_nothing_that_is_written_later(rig, way):
    feed = rig.mixer.open_feed("feed", RATE)
    handle = rig.mixer.play(feed, at=0.01 if way == "play" else None)
    if way == "resume":
        rig.mixer.pause(handle)
        rig.render(100)
        rig.mixer.resume(handle, at=0.01)
    rig.render(3000)
    feed.write(tone(440, 1000))
    np.testing.assert_allclose(rig.left(1000), tone(440, 1000), atol=1e-6)


def test_a_feed_that_starts_late_skips_no_more_than_it_holds(rig):
    feed = rig.mixer.open_feed("feed", RATE)
    feed.write(np.ones(100))
    rig.mixer.play(feed, at=0.01)
    rig.mixer.backend.render(3000)  # The start is sent only after its time.
    assert not rig.render(500).any()
    feed.write(np.full(1000, 0.5))
    assert rig.left(1000)[300:] == pytest.approx(0.5)


@pytest.mark.parametrize("pitch", [0.7, 1.3, 3.6, 16])
def test_high_quality_is_the_same_in_blocks_of_any_size(make, pitch):
    def render(block):
        rig = make(quality="high")
        rig.mixer.play(rig.add("noise", np.random.default_rng(0).uniform(-1, 1, (9000, 2))), pitch=pitch)
        return rig.render(500, block)

    np.testing.assert_allclose(render(7), render(None), atol=5e-6)


def test_a_fade_stands_still_through_a_pause(rig):
    handle = rig.dc()
    rig.render(100)
    rig.mixer.set_gain(handle, 0, fade=2000 / RATE)
    rig.render(500)
    rig.mixer.pause(handle)
    rig.render(3000)
    rig.mixer.resume(handle)
    assert rig.left(501)[-1] == pytest.approx(0.25, abs=1e-4)


@pytest.mark.parametrize("arguments", [["--operations", "40000"], ["--operations", "3000", "--uncompiled"]])
def test_a_short_soak(arguments):
    command = [sys.executable, "-m", "benchmarks.soak", *arguments]
    result = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 5)
