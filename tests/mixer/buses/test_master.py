"""The master's slider, and the switches of an options menu."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from tests.support.rig import CLICK, largest_step, tone


@pytest.mark.parametrize("slider", [0.013, 0.1, 0.7])
def test_the_masters_slider_is_a_ceiling_for_the_output_its_meter_and_a_recording(make, tmp_path, slider):
    rig = make(limiter=True, max_voices=200)
    rig.mixer.volumes["master"] = slider
    recording = rig.mixer.monitor.record(tmp_path / "mix.wav")
    for _ in range(200):
        rig.mixer.play("sine")
    out = rig.render(2048)
    recording.stop()
    assert 0.95 * slider < float(np.abs(out).max()) <= slider
    assert 0.95 * slider < rig.mixer.monitor.levels().peak <= slider
    assert np.abs(soundfile.read(tmp_path / "mix.wav")[0]).max() == pytest.approx(np.abs(out).max(), abs=1e-4)


def test_a_slider_above_one_acts_before_the_limiter_and_crossing_one_never_clicks(make):
    rig = make(limiter=True)
    rig.dc(fade_in=0.01)
    parts = [rig.left(1000)]
    for slider, expected in [(1.5, 0.75), (0.2, 0.1), (3, 1), (0, 0), (1, 0.5)]:
        rig.mixer.volumes["master"] = slider
        parts.append(rig.left(6000))
        assert parts[-1][-1] == pytest.approx(expected, abs=1e-5)
    assert largest_step(*parts) < 2 * CLICK


def orbit(make, **config):
    """A low note to the right and behind, and DC on the left speaker."""
    rig = make(**config)
    rig.mixer.play(rig.add("hum", tone(100)), loop=True, x=0.8, z=0.6, group="sfx")
    rig.mixer.set_stereo(rig.dc(), 0.5, 0)
    return rig


@pytest.mark.parametrize("frequency", [48_000, 44_100])
def test_hrtf_switched_while_playing_sounds_as_if_it_had_always_been_so(make, frequency):
    rig, plain, binaural = (orbit(make, frequency=frequency, hrtf=hrtf) for hrtf in (False, False, True))
    parts = []
    for hrtf in (False, True, False, True):
        rig.mixer.hrtf = hrtf
        parts.append(rig.render(1500))
        twins = plain.render(1500), binaural.render(1500)
        assert_allclose(parts[-1][-500:], twins[hrtf][-500:], atol=1e-5)
        assert rig.mixer.hrtf is hrtf and not np.allclose(*twins, atol=0.01)
    assert largest_step(*parts) < CLICK


def test_mono_is_the_mean_of_the_sides_and_overrides_hrtf(make):
    rig, plain = orbit(make, hrtf=True), orbit(make)
    parts = [rig.render(1000)]
    plain.render(1000)
    rig.mixer.mono = True
    parts.append(rig.render(2000))
    mean = plain.render(2000).mean(axis=1)
    assert_allclose(parts[-1][-500:], np.stack([mean, mean], axis=1)[-500:], atol=1e-6)
    assert rig.mixer.hrtf and rig.mixer.mono
    rig.mixer.mono = False
    parts.append(rig.render(2000))
    assert_allclose(parts[-1][-500:], orbit(make, hrtf=True).render(5000)[-500:], atol=1e-5)
    assert largest_step(*parts) < CLICK


def test_mono_brings_what_is_behind_to_the_front_pair_from_the_first_sample(make):
    rig = make(channels=6)
    rig.mixer.mono = True
    rig.dc(z=1)
    out = rig.render(10)
    assert_allclose(out, [[0.25, 0.25, 0, 0, 0, 0]] * 10, atol=1e-6)
    with pytest.raises(ValueError, match="channels=2"):
        rig.mixer.hrtf = True
    assert not rig.mixer.hrtf


@pytest.mark.parametrize("seed", range(5))
def test_flipping_the_switches_at_any_rate_never_clicks(make_rig, seed):
    rig, random, parts = orbit(make_rig), np.random.default_rng(seed), []
    for _ in range(60):
        parts.append(rig.render(int(random.choice([1, 50, 256, 800]))))
        setattr(rig.mixer, random.choice(["hrtf", "mono"]), random.random() < 0.6)
    assert largest_step(*parts) < CLICK
