"""Feeds, heard through the mixer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio.clips.resample.packets import PacketConverter
from tests.support.rig import CLICK, RATE, TEN_MS, fit, largest_step, ramp, tone
from tests.support.workers import LikeADevice


def test_a_feed_plays_what_is_written_and_waits_softly(rig):
    feed, samples = rig.mixer.open_feed("chat", RATE, channels=2), np.stack([0.25 + ramp(3000) / 4] * 2, axis=1)
    handle = rig.mixer.play(feed)
    assert not rig.render(100).any()
    feed.write(samples[:1001])
    feed.write(samples[1001:2000])
    assert feed.queued == 2000 / RATE and len(feed.samples()) == 2000
    out = rig.render(3000)
    assert_array_equal(out[:2000], samples[:2000])
    feed.write(samples[2000:])
    feed.close()
    more = rig.render(1100)
    assert largest_step(out, more[:1000]) < CLICK and not out[2000 + TEN_MS :].any()
    assert_array_equal(more[TEN_MS:], np.append(samples[2000 + TEN_MS :], np.zeros((100, 2)), axis=0))
    assert not rig.mixer.seek(handle, 0) and rig.mixer.update(0) == 0
    with pytest.raises(ValueError, match="closed"):
        feed.write(samples)


def test_a_feed_converts_its_rate_and_wraps_its_ring(make_rig):
    rig = make_rig()
    feed, parts = rig.mixer.open_feed("synth", 16_000), []
    rig.mixer.play("synth")
    feed.write(tone(1000, 16_000, 16_000))
    for _ in range(40):
        feed.write(tone(1000, 16_000, 16_000))
        parts.append(rig.left(RATE))
    amplitude, rest = fit(np.concatenate(parts)[1000:], 1000)
    assert amplitude == pytest.approx(0.5, rel=1e-3) and rest < -100


def test_a_feed_refuses_what_it_cannot_hold_and_has_one_voice(rig):
    feed = rig.mixer.open_feed("chat", RATE)
    feed.write(np.full(29 * RATE, 0.5))
    with pytest.raises(BufferError, match="30 s"):
        feed.write(np.zeros(2 * RATE))
    with pytest.raises(ValueError, match="channel"):
        feed.write(np.zeros((10, 2)))
    first = rig.mixer.play(feed)
    rig.render(1000)
    rig.mixer.set_loop(rig.mixer.play(feed), True)
    assert_allclose(rig.left(1000), 0.5, atol=1e-6)
    assert not rig.mixer.playing(first)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 24_000, 44_100, 96_000])
def test_packets_that_are_on_time_never_drop_out_or_linger(make_rig, rate):
    rig, heard = make_rig(), []
    feed, samples = rig.mixer.open_feed("chat", rate), tone(1000, rate, rate)
    rig.mixer.play(feed)
    for index in range(50):
        feed.write(samples[-(-index * rate // 50) : -(-(index + 1) * rate // 50)])
        heard.append(rig.left(RATE // 50))
    amplitude, rest = fit(np.concatenate(heard)[TEN_MS:], 1000)
    assert amplitude == pytest.approx(0.5, rel=1e-3) and rest < -90
    assert rig.mixer.monitor.voice_accounting().starvations == 0 and not rig.left(RATE // 10)[TEN_MS:].any()
    feed.write(np.zeros(rate // 10))
    assert not rig.left(RATE // 5).any()


def test_a_converter_gives_the_same_for_any_packets():
    random = np.random.default_rng(2)
    for rates in random.choice([1000, 8000, 22_050, 44_101, 48_000, 192_000], (12, 2)).tolist():
        if rates[0] != rates[1]:
            samples = random.uniform(-1, 1, (3000, 2)).astype(np.float32)
            whole, converter = PacketConverter(*rates, 2).convert(samples), PacketConverter(*rates, 2)
            parts = [converter.convert(part) for part in np.split(samples, np.sort(random.integers(0, 3000, 30)))]
            assert_allclose(np.concatenate(parts), whole, atol=1e-5)
            assert len(whole) == pytest.approx(3000 * rates[1] / rates[0], abs=1, rel=5e-4)


def test_clear_drops_what_waits_with_no_click(rig):
    feed = rig.mixer.open_feed("speech", RATE)
    rig.mixer.play(feed)
    feed.write(np.full(RATE, 0.5))
    before = rig.left(1000)
    feed.clear()
    assert feed.queued == 0 and not len(feed.samples())
    feed.write(np.full(2000, -0.25))
    after = rig.left(4000)
    assert largest_step(before, after) < CLICK and (after[2 * TEN_MS : 2000] == -0.25).all() and not after[3000:].any()


@pytest.mark.parametrize("plays_at_first", [True, False])
def test_a_live_feed_keeps_only_the_newest(rig, plays_at_first):
    feed, samples = rig.mixer.open_feed("chat", RATE, live=True), ramp(40 * RATE)
    if plays_at_first:
        rig.mixer.play(feed)
    feed.write(samples[: 35 * RATE])
    heard = [rig.left(1000)]
    for packet in np.split(samples[35 * RATE :], 250):
        feed.write(packet)
        assert 0.19 < feed.queued <= 0.25
    plays_at_first or rig.mixer.play(feed)
    heard.append(rig.left(RATE // 4 + TEN_MS))
    last = heard[1].argmax() + 1
    assert 0.19 * RATE < last <= 0.25 * RATE
    assert_allclose(heard[1][TEN_MS:last], samples[TEN_MS - last :], atol=1e-6)
    assert largest_step(*heard) < CLICK


@pytest.mark.parametrize("block", [256, 441, 1024])
def test_packets_on_time_never_drop_out_whatever_the_devices_blocks(make_rig, block):
    rig, sent = make_rig(backend=LikeADevice()), 0
    feed = rig.mixer.open_feed("chat", 16_000)
    rig.mixer.play(feed)
    for clock in range(0, RATE, block):
        while sent * 960 <= clock:
            feed.write(np.full(320, 0.5))
            sent += 1
        out = rig.left(block)
    assert rig.mixer.monitor.voice_accounting().starvations == 0 and out == pytest.approx(0.5) and feed.queued < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_a_pitched_feed_that_runs_dry_sounds_the_same_in_any_blocks(make_rig, seed):
    def heard(block):
        rig, random, parts = make_rig(max_voices=2), np.random.default_rng(seed), []
        feed = rig.mixer.open_feed("chat", 22_050)
        handle = rig.mixer.play(feed)
        for _ in range(40):
            feed.write(random.uniform(-0.3, 0.3, random.integers(0, 500)))
            rig.mixer.set_pitch(handle, 2 ** random.uniform(-2, 3))
            parts.append(rig.left(int(random.integers(1, 800)), block))
        assert rig.mixer.monitor.voice_accounting().starvations > 5
        return np.concatenate(parts)

    assert_allclose(heard(97), heard(None), atol=1e-5)
