import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.rig import RATE, fit, tone


def test_it_only_delays_what_fits(make):
    rig, samples = make(limiter=True), np.random.default_rng(0).uniform(-1, 1, 2000).astype(np.float32)
    samples[7] = 1
    rig.mixer.play(rig.add("n", samples))
    assert_array_equal(rig.left(2064, block=50), np.append(np.zeros(64), samples))


@pytest.mark.parametrize("hertz", [50, 440, 3000])
def test_an_overload_is_turned_down_without_distortion(make, hertz):
    rig = make(limiter=True)
    rig.mixer.play(rig.add("t", tone(hertz)), loop=True, gain=8)
    out = rig.left(RATE // 2)
    level, rest = fit(out[12_000:], hertz)
    assert np.abs(out).max() <= 1 and level > 0.98 and rest < -75


def test_it_recovers_completely_soon_after(make):
    rig = make(limiter=True)
    rig.dc()
    rig.mixer.play("blip", gain=1e4, at=0.01)
    out = rig.left(12_000)
    assert out.max() <= 1 and (out[64:480] == 0.5).all() and (out[7000:] == 0.5).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_gain_is_down_before_any_peak_arrives(make, seed):
    """Two sides share one gain, so a quiet right side shows it. Clipping would break the proportion."""
    random, rig = np.random.default_rng(seed), make(limiter=True)
    left = random.uniform(-1, 1, 6000) * np.where(random.random(6000) < 0.01, 50, 0.5)
    rig.mixer.play(rig.add("n", np.stack([left, np.full(6000, 0.01)], axis=1)))
    out = rig.render(6064, block=int(random.integers(1, 300)))[64:]
    np.testing.assert_allclose(out[:, 0], left * out[:, 1] / 0.01, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("limiter", [False, True])
def test_an_overflow_never_reaches_the_output(make, limiter):
    rig = make(limiter=limiter)
    rig.mixer.play(rig.add("huge", np.full(100, 3e38)), gain=1e4)
    rig.dc()
    out = rig.left(12_000)
    assert np.isfinite(out).all() and out[-1] == 0.5
