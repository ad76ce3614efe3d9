"""How the reverb sounds: its decay, its size, its colour and its steadiness."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Reverb
from tests.support import acoustics
from tests.support.rig import RATE, decibels, rms, tone


def start(rig, reverb, samples, **options):
    rig.mixer.group("fx").effects = [reverb]
    rig.mixer.play(rig.add("input", samples), group="fx", **options)


def response(rig, decay, **settings):
    start(rig, Reverb(decay, **{"wet": 1, "dry": 0, **settings}), [1.0])
    return rig.render(int((decay + 0.15) * rig.rate)).astype(float)


def test_a_small_room_answers_at_once_and_a_large_one_later(make_rig):
    small = response(make_rig(), 0.4)
    large = response(make_rig(), 4)
    assert acoustics.first_reflection(small) <= 0.008
    assert acoustics.half_energy(small) <= 0.035
    assert acoustics.first_reflection(large) >= 0.025
    assert acoustics.early_likeness(small, large) < 0.3
    assert acoustics.ringing(large, 4) <= 6.5
    for each in (small, large):
        assert 0.5 <= acoustics.decay(each, 8000) / acoustics.decay(each) <= 0.75


@pytest.mark.parametrize("seed", range(12))
def test_the_decay_and_the_level_hold_at_any_size_and_damping(make_rig, seed):
    random = np.random.default_rng(seed)
    decay = 0.2 * 30 ** random.random()
    size = min(100, random.choice([1, 30 * decay, (30 * decay) ** random.random()]))
    tail = response(make_rig(), decay, size=size, damping=random.choice([0, 0.3, 1]), wet=0.5)
    assert acoustics.decay(tail) == pytest.approx(decay, rel=0.1)
    assert acoustics.level(tail[:, :1]) == pytest.approx(decibels(0.5), abs=2)
    assert acoustics.first_reflection(tail) == pytest.approx(size / 1000, rel=0.1)


@pytest.mark.parametrize("rate", [8000, 22_050, 192_000])
@pytest.mark.parametrize(("decay", "size"), [(0.2, 1), (5, 100)])
def test_the_decay_holds_at_any_rate(make_rig, rate, decay, size):
    tail = response(make_rig(frequency=rate), decay, size=size)
    assert acoustics.decay(tail, rate=rate) == pytest.approx(decay, rel=0.1)


def test_a_size_too_large_for_its_decay_is_clamped(make_rig):
    assert_allclose(response(make_rig(), 0.5, size=100), response(make_rig(), 0.5, size=15))


def test_the_tail_is_dense_and_wide(rig):
    tail = response(rig, 0.5)
    late = tail[2400:4800, 0]
    # As in noise, about a third of the samples lie beyond one standard deviation.
    assert np.mean(np.abs(late) > late.std()) > 0.28
    assert abs(np.corrcoef(tail.T)[0, 1]) < 0.1


@pytest.mark.parametrize("hertz", [220, 3000])
def test_a_sine_does_not_wobble(make_rig, hertz):
    rig = make_rig()
    start(rig, Reverb(1, wet=1, dry=0), tone(hertz), loop=True)
    level, cents = acoustics.wobble(rig.left(3 * RATE)[int(1.5 * RATE) :], hertz)
    assert level < 0.01
    assert cents < 0.01


def test_the_measure_of_wobble_finds_a_vibrato():
    time = np.arange(RATE) / RATE
    vibrato = np.sin(2 * np.pi * 1000 * time + np.sin(2 * np.pi * 3 * time))  # 3 Hz, or 5.2 cents, either way.
    assert acoustics.wobble(vibrato, 1000)[1] == pytest.approx(5.2 / 2**0.5, rel=0.1)


def test_changing_it_on_every_frame_never_clicks(make_rig):
    rig = make_rig()
    random = np.random.default_rng(0)
    reverb = Reverb(2, wet=1, dry=0)
    start(rig, reverb, tone(100), loop=True, fade_in=0.2)
    parts = [rig.left(RATE // 2)]
    for _ in range(60):
        reverb.size = random.uniform(1, 100)
        reverb.decay = random.uniform(0.2, 8)
        reverb.damping = random.random()
        parts.append(rig.left(800))
    out = np.concatenate(parts)[RATE // 2 :]
    # A 100 Hz sine bends by 1.7e-4 of its peak in a frame, and a step by all of its own height.
    assert np.abs(np.diff(out, 2)).max() < 0.005 * np.abs(out).max()
    assert 0.03 < rms(out) < 1


def test_a_slow_slide_of_the_size_leaves_the_decay_alone(make_rig):
    rig = make_rig()
    reverb = Reverb(3, wet=1, dry=0, size=20)
    start(rig, reverb, [1.0])
    parts = []
    for reverb.size in np.linspace(20, 40, 180):
        parts.append(rig.render(800))
    assert acoustics.decay(np.concatenate(parts)) == pytest.approx(3, rel=0.1)


def test_a_change_sounds_the_same_at_any_block_size_and_on_both_engines(make_rig):
    outs = []
    for compiled, block in [(True, 9000), (True, 37), (False, 200)]:
        rig = make_rig(compiled)
        reverb = Reverb(0.4, wet=1)
        start(rig, reverb, np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 2)))
        before = rig.render(2001, block)
        reverb.size = 12
        reverb.damping = 0.9
        outs.append(np.concatenate([before, rig.render(3000, block)]))
    assert_allclose(outs[1], outs[0], atol=2e-6)
    assert_allclose(outs[2], outs[0], atol=2e-6)


@pytest.mark.parametrize("size", [0.5, 101, float("nan"), "big"])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="size"):
        Reverb(size=size)


def test_a_reverb_that_was_pickled_with_no_size_follows_its_decay():
    stored = b"cecs_audio.mixer.effects\nReverb\n)\x81(dVdecay\nF2.0\nsVwet\nF0.25\nsVdamping\nF0.3\nsVdry\nF1.0\nsb."
    assert pickle.loads(stored) == Reverb(2.0, size=None)
