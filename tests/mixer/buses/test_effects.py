"""The compressor, the reverb's dry level, and what holds for every kind of effect."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Compressor, Delay, HighPass, LowPass, Reverb
from ecs_audio.effects import EFFECT_TYPES
from tests.support.rig import RATE, decibels, fit, largest_step, tone

EXAMPLES = [LowPass(9000), HighPass(300), Delay(0.05, feedback=0.7), Reverb(0.2, dry=0.5), Compressor(0.1, 8, gain=2)]


def through(rig, effect, samples, frames=None):
    rig.mixer.group("fx").effects = [effect]
    rig.mixer.play(rig.add("input", samples), group="fx")
    return rig.render(frames or len(samples))


@pytest.mark.parametrize("seed", range(30))
def test_the_compressor_follows_its_static_curve(make_rig, seed):
    random = np.random.default_rng(seed)
    threshold, peak = 10 ** random.uniform(-2.5, 0, 2)
    ratio, gain, hertz = random.choice([1, 2, 4, 20, 1000]), random.uniform(0.5, 2), 40 * 300 ** random.random()
    times = {"attack": random.choice([0, 0.01, 0.04]), "release": random.choice([0, 0.01, 0.1, 1])}
    out = through(make_rig(), Compressor(threshold, ratio, gain=gain, **times), tone(hertz, level=peak))
    amplitude, distortion = fit(out[RATE // 2 :, 0], hertz)
    expected = gain * min(peak, threshold * (peak / threshold) ** (1 / ratio))
    assert abs(decibels(amplitude / expected)) < 0.2 and distortion < -40


def test_the_compressor_attacks_and_releases_in_its_times_with_one_gain_for_both_sides(rig):
    left = np.r_[np.full(2400, 0.8), np.full(4800, 0.001)]
    out = through(rig, Compressor(0.01, 1e6, attack=0.005, release=0.05), np.stack([left, left * 0 + 0.001], axis=1))
    followed = 0.01 / (out[:, 1] / 0.001)
    assert followed[240] == pytest.approx(0.8 * (1 - 1 / np.e), rel=0.01)
    assert followed[2400 + 600 + 2400] == pytest.approx(0.8 / np.e, rel=0.01)


def test_changing_a_compressor_never_clicks(rig):
    compressor = Compressor(1, 1)
    parts = [through(rig, compressor, np.full(RATE, 0.5), 1000)]
    for name, value in [("threshold", 0.01), ("ratio", 1000), ("gain", 20), ("ratio", 2), ("attack", 0)]:
        setattr(compressor, name, value)
        parts.append(rig.render(1500))
    assert largest_step(*parts) < 0.005 and parts[-1][-1, 0] == pytest.approx(20 * (0.5 * 0.01) ** 0.5, rel=1e-3)


def test_dry_scales_the_sound_and_leaves_the_tail(make):
    whole, part = (through(make(), Reverb(dry=dry), [1.0], 4000) for dry in (1, 0.25))
    assert (whole[0, 0], part[0, 0]) == (1, 0.25) and whole[1:].any()
    assert_allclose(part[1:], whole[1:])


def test_every_kind_has_an_example_here_and_a_public_name():
    assert {type(effect) for effect in EXAMPLES} == {getattr(ecs_audio, name) for name in EFFECT_TYPES}


@pytest.mark.parametrize("effect", EXAMPLES, ids=repr)
def test_a_channel_that_falls_silent_leaves_no_denormals(make_rig, effect):
    rig = make_rig()
    samples = np.zeros((16 * RATE, 2), np.float32)
    samples[:, 0], samples[:100, 1] = 0.5, 0.5
    out = through(rig, effect, samples, 15 * RATE)
    running = rig.mixer.backend.controller.engine.master.next.effect
    for numbers in (out, running.lines, running.state):
        assert not ((numbers != 0) & (np.abs(numbers) < np.finfo(np.float32).tiny)).any()
    assert np.abs(out[:200, 1]).max() > 0.01


@pytest.mark.parametrize("effect", EXAMPLES, ids=repr)
def test_every_kind_is_saved_and_is_the_same_on_both_paths(make_rig, effect):
    noise = np.random.default_rng(1).uniform(-0.5, 0.5, (3000, 2))
    first = make_rig(world=True)
    expected = through(first, dataclasses.replace(effect), noise)
    saved = ecs_audio.snapshot()
    first.mixer.destroy()
    second = make_rig(compiled=False, world=True)
    ecs_audio.restore(saved)
    assert second.mixer.group("fx").effects == [effect]
    second.mixer.play(second.add("input", noise), group="fx")
    assert_allclose(second.render(3000, block=77), expected, atol=1e-5)


def test_an_effect_may_have_any_number_of_parameters(make_rig):
    class Wide(LowPass):
        def _parameters(self, frequency):
            return (*super()._parameters(frequency), *range(40))

    rig = make_rig()
    assert fit(through(rig, Wide(440), tone(440))[4800:, 0], 440)[0] == pytest.approx(0.5 * 0.5**0.5, rel=1e-3)
    running = rig.mixer.backend.controller.engine.master.next.effect
    assert [parameter.target for parameter in running.parameters[1:]] == list(range(40))


def test_an_unknown_kind_does_not_run_as_another(rig):
    through(rig, LowPass(10), np.full(RATE, 0.5), 100)
    rig.mixer.backend.controller.engine.master.next.effect.kind = 99
    assert (rig.render(100) == 0.5).all()
