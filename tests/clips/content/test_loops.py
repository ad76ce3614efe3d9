"""Loops of clips at another rate than the mixer's, and the warning for one that clicks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import loop_seam
from tests.support import media
from tests.support.rig import RATE, decibels, frequency_of, tone
from tests.support.workers import LikeADevice

KINDS = ["samples", "file", "deleted file", "stream"]


def load(rig, folder, kind, samples, rate):
    if kind == "samples":
        return rig.add("loop", samples, rate)
    path = media.write_wav(folder / "loop.wav", samples, rate)
    clip = rig.mixer.load(path, stream=kind == "stream")
    if kind == "deleted file":
        path.unlink()
    return clip


def roughness(out, hertz):
    """A sine obeys this recurrence, and a click does not."""
    out = out.astype(np.float64)
    return decibels(np.abs(out[2:] + out[:-2] - 2 * np.cos(2 * np.pi * hertz / RATE) * out[1:-1]).max())


@pytest.mark.parametrize("kind", ["samples", "stream"])
@pytest.mark.parametrize(("frames", "rate"), [(50, 44_100), (7, 22_050), (333, 44_100), (701, 32_000), (101, 96_000)])
def test_a_short_loop_is_in_tune(make_rig, tmp_path, kind, frames, rate):
    rig, hertz = make_rig(), rate / frames
    rig.mixer.play(load(rig, tmp_path, kind, tone(hertz, frames, rate), rate), loop=True)
    out = rig.left(RATE)[2000:]
    assert abs(1200 * np.log2(frequency_of(out) / hertz)) < 1 and roughness(out, hertz) < -70


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate", [11_025, 44_100, 96_000])
def test_a_whole_clip_loops_cleanly_from_its_crest(make_rig, tmp_path, caplog, kind, rate):
    rig, frames = make_rig(), 100 * (rate // 137)
    rig.mixer.play(load(rig, tmp_path, kind, np.roll(tone(rate / 100, frames, rate), -25), rate), loop=True)
    assert roughness(rig.left(3 * RATE)[2000:], rate / 100) < -85 and not caplog.records


@pytest.mark.parametrize("kind", ["samples", "file", "stream"])
def test_a_region_loops_with_no_trace_of_its_neighbours(make_rig, tmp_path, kind):
    rig, region = make_rig(), np.roll(tone(441, 20_100, 44_100), -25)
    samples = np.concatenate([np.full(30_011, -0.5), region, np.full(40_000, -0.5)])
    clip = load(rig, tmp_path, kind, samples, 44_100)
    rig.mixer.play(clip, loop=True, start=30_011 / 44_100, end=50_111 / 44_100)
    assert roughness(rig.left(2 * RATE)[2000:], 441) < -85


@pytest.mark.parametrize("kind", ["samples", "file"])
@pytest.mark.parametrize("seconds", [0.5, 9])
def test_a_clip_is_held_once_however_it_is_looped(make_rig, tmp_path, kind, seconds):
    rig = make_rig()
    before = rig.mixer.monitor.profile().cache_bytes
    clip = load(rig, tmp_path, kind, media.noise(int(seconds * 44_100), 2), 44_100)
    for start, end in np.sort(np.random.default_rng(3).uniform(0, seconds, (20, 2))):
        rig.mixer.stop(rig.mixer.play(clip, loop=True, start=start, end=end))
        rig.render(100)
        assert 1 < (rig.mixer.monitor.profile().cache_bytes - before) / (seconds * RATE * 8) < 1.1


@pytest.mark.parametrize("stream", [False, True])
def test_a_voice_waits_softly_for_a_seam_that_is_late(make_rig, tmp_path, disk, stream):
    rig, samples = make_rig(backend=LikeADevice()), np.full(3 * 44_100, 0.5)
    clip = rig.mixer.load(media.write_wav(tmp_path / "a.wav", samples, 44_100), stream)
    decoded = disk.game_frames
    rig.mixer.play(clip, loop=True, start=0.5, end=1.5)
    before = rig.left(2 * RATE)
    disk.set()
    rig.mixer.backend.let_workers_finish()
    after = rig.left(2 * RATE)
    assert before[-1] == 0 and np.abs(np.diff(np.append(before, after))).max() < 0.003 and disk.game_frames == decoded
    assert_allclose(np.append(before[500:38_000], after[500:]), 0.5, atol=1e-4)


def _time(rate):
    return np.arange(rate) / rate


CLEAN = {
    "constant": lambda rate: np.full(rate, 0.5),
    "whole periods": lambda rate: 0.5 * np.cos(2 * np.pi * 440 * _time(rate)),
    "a high tone": lambda rate: 0.9 * np.sin(2 * np.pi * 3001 * _time(rate) + 1),
    "noise": lambda rate: media.noise(rate),
    "a saw": lambda rate: 55 * _time(rate) % 1 - 0.5,
    "one cycle of a saw": lambda rate: np.arange(200) / 200 - 0.5,
    "a drum hit": lambda rate: np.exp(-20 * _time(rate)) * np.cos(2 * np.pi * 60 * _time(rate)),
}
CLICKING = {
    "cut at a crest": lambda rate: 0.5 * np.sin(2 * np.pi * 220.25 * _time(rate)),
    "a fiftieth of a period over": lambda rate: 0.5 * np.sin(2 * np.pi * 110.02 * _time(rate)),
    "begun at a crest": lambda rate: 0.2 * np.cos(2 * np.pi * 100.25 * _time(rate)),
    "one side": lambda rate: np.stack([np.zeros(rate), _time(rate) / 2], axis=1),
}


@pytest.mark.parametrize("kind", ["samples", "stream"])
@pytest.mark.parametrize("name", [*CLEAN, *CLICKING])
def test_only_a_loop_that_clicks_is_warned_of_and_once(make_rig, tmp_path, caplog, kind, name):
    for rate in (RATE, 44_100, 11_025):
        caplog.clear()
        rig = make_rig(max_voices=4)
        clip = load(rig, tmp_path, kind, {**CLEAN, **CLICKING}[name](rate), rate)
        rig.mixer.play(clip)
        rig.render(100)
        assert not caplog.records
        rig.mixer.play(clip, loop=True), rig.mixer.play(clip, loop=True, loop_start=0)
        rig.render(100)
        assert caplog.text.count(f"The loop of {clip.path} clicks") == len(caplog.records) == (name in CLICKING)
        assert loop_seam(clip).seamless == (name in CLEAN)


@pytest.mark.parametrize(("hertz", "clicks"), [(440, False), (440.005, False), (440.02, True), (440.2, True)])
@pytest.mark.parametrize("kind", KINDS[:2])
def test_loop_seam_and_the_warning_give_one_answer(make_rig, tmp_path, caplog, kind, hertz, clicks):
    rig, samples = make_rig(), tone(hertz)
    rig.mixer.play(load(rig, tmp_path, kind, samples, RATE), loop=True)
    rig.render(100)
    assert (not loop_seam(samples).seamless) == bool(caplog.records) == clicks
