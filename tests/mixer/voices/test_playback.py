"""What comes out of one voice."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.rig import (
    CENTRE,
    CLICK,
    FAR_EAR,
    RATE,
    TEN_MS,
    at_sides,
    decibels,
    fit,
    frequency_of,
    largest_step,
    ramp,
    rms,
    tone,
)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_plain_voice_comes_out_bit_for_bit(rig, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (1001, channels)).astype(np.float32)
    handle = rig.mixer.play(rig.add("noise", samples), group="sfx")
    out = rig.render(1500, block=97)
    assert_array_equal(out[:1001], np.broadcast_to(samples, (1001, 2)))
    assert not out[1001:].any()
    assert rig.mixer.playing(handle) and rig.mixer.update(0) == 0 and not rig.mixer.playing(handle)


def test_nothing_sounds_until_it_is_sent(rig):
    rig.dc()
    assert not rig.mixer.backend.render(100).any()
    rig.mixer.flush()
    assert_array_equal(rig.mixer.backend.render(100), np.full((100, 2), 0.5))


def test_levels_multiply_from_the_first_sample(rig):
    rig.mixer.master_gain = 0.5
    rig.mixer.set_group_gain("sfx", 0.25)
    rig.dc(gain=3, group="sfx", stereo=True, left=1, right=0.5)
    assert_allclose(rig.render(300), np.tile([0.1875, 0.09375], (300, 1)))


def test_a_positioned_stereo_clip_is_folded_and_panned_at_equal_power(rig):
    rig.mixer.play(rig.add("wide", np.tile([0.8, 0.2], (500, 1))), z=-1)
    assert_allclose(rig.render(500), 0.5 * CENTRE, rtol=1e-6)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ({"loop_start": 100, "end": 200}, [*range(200), *range(100, 200), *range(100, 200)]),
        ({"loop_start": 900}, [*range(1000), *range(900, 1000)]),
        ({"end": 300}, [*range(300), *range(300)]),
        ({"start": 50, "end": 400}, [*range(50, 400), *range(50, 400)]),
        ({"start": 600}, [*range(600, 1000), *range(1000)]),
        ({"start": 600, "end": 500}, [*range(600, 1000), *range(1000)]),
        ({"start": 100, "end": 500, "loop_start": 500}, [*range(100, 500), *range(100, 500)]),
        ({"start": 300, "end": 700, "loop_start": 10}, [*range(300, 700), *range(10, 700)]),
        ({"end": 5000}, [*range(1000), *range(1000)]),
    ],
)
def test_loop_regions_are_sample_exact(rig, frames, expected):
    rig.mixer.play(rig.add("r", ramp(1000)), loop=True, **{name: value / RATE for name, value in frames.items()})
    skip = 256 if frames.get("start") else 0
    assert_array_equal(rig.left(len(expected))[skip:], ramp(1000)[expected][skip:])


def test_a_one_shot_stops_at_its_end(rig):
    rig.mixer.play("ramp", end=700 / RATE)
    out = rig.left(1000)
    assert_array_equal(out[:700], ramp(RATE)[:700])
    assert_allclose(out[700:], out[699] * np.maximum(0, 1 - np.arange(300) / 256), atol=1e-6)


def test_a_cut_has_no_decay_when_another_voice_follows(rig):
    first = rig.mixer.play("ramp", end=700 / RATE)
    rig.mixer.play("ramp", start=700 / RATE, after=first)
    assert_array_equal(rig.left(1500), ramp(RATE)[:1500])


@pytest.mark.parametrize("frames_an_update", [800, 4800])
@pytest.mark.parametrize("length", [1, 3, 100, 257])
def test_a_short_loop_tiles_at_any_frame_rate(rig, length, frames_an_update):
    samples = ramp(length) + np.float32(0.25)
    rig.mixer.play(rig.add("r", samples), loop=True)
    assert_array_equal(
        np.concatenate([rig.left(frames_an_update) for _ in range(3)]), np.resize(samples, 3 * frames_an_update)
    )


def test_an_hours_loop_has_no_gap_and_no_drift(make_rig):
    rig, samples = make_rig(), ramp(44_101)
    handle = rig.mixer.play(rig.add("r", samples), loop=True)
    laps = np.tile(samples, 12)
    for start in range(0, 3600 * RATE, 10 * RATE):
        assert np.array_equal(rig.left(10 * RATE), laps[start % 44_101 :][: 10 * RATE])
    assert rig.mixer.tell(handle) == 3600 * RATE % 44_101 / RATE


def test_an_empty_clip_ends_at_once_and_harms_nothing(rig):
    rig.dc()
    handle = rig.mixer.play(rig.add("empty", np.zeros(0)), loop=True)
    assert_array_equal(rig.left(500), 0.5)
    assert rig.mixer.update(0) == 1 and not rig.mixer.playing(handle)


def catmull_rom(samples, positions):
    index, t = np.floor(positions).astype(int), positions % 1
    a, b, c, d = (np.where(index + tap < 0, 0, samples[(index + tap) % len(samples)]) for tap in (-1, 0, 1, 2))
    return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


@pytest.mark.parametrize("length", [3, 50, 3001])
@pytest.mark.parametrize("pitch", [1 / 256, 0.77, 1.5, 16])
def test_a_pitched_loop_is_interpolated_across_its_seam(rig, length, pitch):
    samples = np.random.default_rng(length).uniform(-0.5, 0.5, (length, 2))
    rig.mixer.play(rig.add("noise", samples), loop=True, pitch=pitch)
    out = rig.render(5000)
    for side in range(2):
        assert_allclose(out[:, side], catmull_rom(samples[:, side], np.arange(5000) * pitch), atol=1e-3)


@pytest.mark.parametrize(("hertz", "least"), [(1000, 85), (5000, 48), (10000, 28)])
def test_cubic_quality(rig, hertz, least):
    rig.mixer.play(rig.add("t", tone(hertz)), loop=True, pitch=1.0371)
    assert -fit(rig.left(9000)[100:], hertz * 1.0371)[1] > least


@pytest.mark.parametrize("pitch", [0.61, 1.0371, 1.45])
@pytest.mark.parametrize("hertz", [1000, 10000])
def test_high_quality_is_clean(make, hertz, pitch):
    rig = make(quality="high")
    rig.mixer.play(rig.add("t", tone(hertz)), loop=True, pitch=pitch)
    level, rest = fit(rig.left(6000)[100:], hertz * pitch)
    assert level == pytest.approx(0.5, rel=0.02) and rest < -80


@pytest.mark.parametrize(("hertz", "pitch"), [(15000, 2), (20000, 1.4), (9000, 4), (2000, 16)])
def test_high_quality_does_not_alias(make, hertz, pitch):
    rig = make(quality="high")
    rig.mixer.play(rig.add("t", tone(hertz)), loop=True, pitch=pitch)
    assert decibels(rms(rig.left(4000)[500:]) / rms(tone(hertz))) < -80


HIGH_PITCHES = [*(2 ** (np.arange(7, 33) / 8 - 0.01)).round(3).tolist(), 2, 4, 16]


def test_high_quality_keeps_level_and_timing_at_every_pitch(make):
    rig, frames = make(quality="high"), np.arange(1500)
    for pitch in HIGH_PITCHES:
        hertz = np.array([round(1000 / pitch), round(9000 / pitch)])
        clip = rig.add("t", np.stack([tone(hertz[0]), tone(hertz[1])], axis=1))
        handle = rig.mixer.play(clip, loop=True, pitch=pitch, start=47_003 / RATE)
        out = np.concatenate([rig.render(count) for count in (700, 1, 37, 762)])
        expected = 0.5 * np.sin(2 * np.pi * np.outer(47_003 + pitch * frames, hertz) / RATE)
        assert_allclose(out[500:], expected[500:], atol=2e-4, err_msg=f"at a pitch of {pitch}")
        rig.mixer.stop(handle)


def test_high_quality_lets_nothing_fold_back_at_any_pitch(make):
    rig, random = make(quality="high"), np.random.default_rng(0)
    for pitch in HIGH_PITCHES:
        # Noise of every frequency that would fold back to below 21 kHz.
        spectrum = np.exp(2j * np.pi * random.random(2049)) * (np.linspace(0, RATE / 2, 2049) * pitch > 27_000)
        samples = np.fft.irfft(spectrum)
        handle = rig.mixer.play(rig.add("noise", samples), loop=True, pitch=pitch)
        assert decibels(rms(rig.left(1500)[500:]) / rms(samples)) < -80, f"at a pitch of {pitch}"
        rig.mixer.stop(handle)


@pytest.mark.parametrize("pitch", [0.3, 0.95, *(2 ** (np.arange(48) / 12 + 0.001)).round(4).tolist()])
def test_each_high_quality_filter_is_clean_and_brighter_than_bsinc12(make_rig, pitch):
    """Each pitch is the lowest, and so the dullest, for its filter. The least levels are OpenAL Soft's at its best."""
    rig, stretch = make_rig(quality="high"), max(1, pitch)
    for hertz, least in [
        (5000, -0.05),
        (10_000, -0.1),
        (14_000, -2.5),
        (16_000, -5.8),
        (18_000, -11.4),
        (20_000, -20.3),
    ]:
        handle = rig.mixer.play(rig.add("t", tone(hertz / stretch, int(2500 * stretch))), pitch=pitch)
        level, rest = fit(rig.left(2000)[500:], hertz / stretch * pitch)
        assert least < decibels(level / 0.5) < 0.05 and rest + decibels(level / 0.5) < -80, hertz
        rig.mixer.stop(handle)


def test_a_clip_that_decays_through_denormal_numbers_gives_none(rig):
    clip = (0.5 * np.exp(-np.arange(3000) / 25)).astype(np.float32)
    least = np.finfo(np.float32).smallest_normal
    assert ((clip > 0) & (clip < least)).sum() > 100
    rig.mixer.play(rig.add("decay", clip))
    assert (rig.left(3000) == np.where(clip < least, 0, clip)).all()
    assert least / np.float32(2) > 0  # The thread has its own mode back.


def test_high_quality_glides_through_its_filters_without_a_click(make):
    rig = make(quality="high")
    handle = rig.mixer.play(rig.add("t", tone(20)), loop=True)
    rig.render(100)
    rig.mixer.set_pitch(handle, 16, fade=0.5)
    # A 320 Hz sine bends by under 0.0009 a frame, and each new step of pitch adds a little.
    assert np.abs(np.diff(rig.left(25_000), 2)).max() < 0.0012


@pytest.mark.parametrize("extreme", [1 / 256, 16])
def test_an_extreme_pitch_is_survived(rig, extreme):
    handle = rig.mixer.play("sine", loop=True, pitch=extreme)
    assert np.abs(rig.left(5000)).max() < 0.51
    rig.mixer.set_pitch(handle, 1)
    assert frequency_of(rig.left(9600)) == pytest.approx(440, abs=0.01)


def test_a_pitch_fade_covers_the_right_distance(rig):
    handle = rig.mixer.play("ramp")
    rig.mixer.set_pitch(handle, 2, fade=0.2)
    rig.render(14_400)
    assert rig.mixer.tell(handle) == pytest.approx(0.2 * 1.5 + 0.1 * 2, abs=1e-4)


CHANGES = {
    "stop": (lambda m, h: m.stop(h), 0),
    "pause": (lambda m, h: m.pause(h), 0),
    "gain 0": (lambda m, h: m.set_gain(h, 0), 0),
    "gain 2": (lambda m, h: m.set_gain(h, 2), 1),
    "short fade": (lambda m, h: m.set_gain(h, 0, fade=1e-4), 0),
    "short fade out": (lambda m, h: m.stop(h, 1e-4), 0),
    "mute": (lambda m, h: setattr(m, "muted", True), 0),
    "master": (lambda m, h: setattr(m, "master_gain", 0.2), 0.1),
    "group mute": (lambda m, h: m.set_group_muted("g", True), 0),
    "group gain": (lambda m, h: m.set_group_gain("g", 0.5), 0.25),
    "group pause": (lambda m, h: m.pause_group("g"), 0),
    "group stop": (lambda m, h: m.stop_group("g"), 0),
    "seek": (lambda m, h: m.seek(h, 0.5), 0.5),
    "pan": (lambda m, h: m.set_stereo(h, 0, 1), 0),
    "place": (lambda m, h: m.set_position(h, 1, 0, 0), 0.5 * FAR_EAR),
    "steal": (lambda m, h: m.play("blip", gain=0, priority=1), 0),
    "volume": (lambda m, h: m.volumes.update(g=0), 0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_change_ramps_within_ten_milliseconds(make, change):
    rig, (act, level) = make(max_voices=1), CHANGES[change]
    handle = rig.dc(group="g")
    before = rig.left(1001)
    act(rig.mixer, handle)
    after = rig.left(1000)
    assert largest_step(before, after) < CLICK
    assert_allclose(after[TEN_MS:], level, atol=1e-6)


def test_a_start_mid_clip_ramps_in(rig):
    rig.dc(start=0.5)
    out = rig.left(1000)
    assert largest_step([0], out) < CLICK and (out[TEN_MS:] == 0.5).all()


def test_pause_holds_the_place_and_resume_ramps(rig):
    handle = rig.mixer.play("ramp", start=0.5)
    rig.render(1000)
    rig.mixer.pause(handle)
    rig.render(5000)
    assert rig.mixer.paused(handle) and rig.mixer.tell(handle) == 25_000 / RATE
    rig.mixer.resume(handle)
    out = rig.left(1000)
    assert largest_step([0], out) < CLICK
    assert_array_equal(out[TEN_MS:], ramp(RATE)[25_000 + TEN_MS : 26_000])


def test_seek_and_tell(rig):
    mixer, handle = rig.mixer, rig.mixer.play("ramp", start=0.25)
    assert mixer.tell(handle) == 0.25
    rig.render(480)
    assert mixer.seek(handle, 0.75) and mixer.tell(handle) == 0.75
    assert not mixer.seek(handle, 1.5)
    assert_array_equal(rig.left(960)[TEN_MS:], ramp(RATE)[36_480:36_960])
    assert mixer.tell(handle) == 0.77
    mixer.stop(handle)
    assert mixer.tell(handle) is None and not mixer.seek(handle, 0)


@pytest.mark.parametrize("block", [64, 1024])
def test_a_fade_is_one_straight_line(rig, block):
    handle = rig.dc()
    rig.render(100)
    rig.mixer.stop(handle, fade_out=0.2)
    assert rig.mixer.voice_list()[0].stopping
    assert_allclose(rig.left(10_000, block), np.maximum(0, 0.5 - np.arange(10_000) / 19_200), atol=1e-6)
    assert rig.mixer.update(0) == 0


def test_a_fade_out_during_a_fade_in_starts_from_the_present_level(rig):
    handle = rig.dc(fade_in=5)
    assert_allclose(rig.left(RATE), np.arange(RATE) / RATE / 10, atol=1e-6)
    rig.mixer.stop(handle, fade_out=0.5)
    assert_allclose(rig.left(24_001)[[0, 12_000, 24_000]], [0.1, 0.05, 0], atol=1e-6)
    rig.dc()
    assert_array_equal(rig.left(100), 0.5)


def test_a_new_fade_replaces_the_old(rig):
    handle = rig.dc(fade_in=0.2)
    rig.render(4800)
    rig.mixer.set_gain(handle, 0.1, fade=0.1)
    assert_allclose(rig.left(2400), np.linspace(0.25, 0.15, 2400, endpoint=False), atol=1e-6)
    rig.mixer.set_gain(handle, 1, fade=0.05)
    assert_allclose(rig.left(4800), np.minimum(0.5, 0.15 + 0.35 * np.arange(4800) / 2400), atol=1e-6)


def test_setting_and_fading_in_one_frame_fades_from_what_was_set(rig):
    handle = rig.dc(gain=0)
    rig.mixer.set_gain(handle, 1, fade=0.1)
    assert_allclose(rig.left(4800), np.arange(4800) / 9600, atol=1e-6)
    rig.mixer.set_group_gain("master", 0)
    rig.mixer.set_group_gain("master", 1, fade=0.1)
    out = rig.left(4800)
    assert largest_step([0.5], out) < CLICK
    assert_allclose(out[TEN_MS:], np.arange(TEN_MS, 4800) / 9600, atol=1e-6)


def test_a_pause_holds_a_fade(rig):
    handle = rig.dc(fade_in=0.2)
    rig.render(4800)
    rig.mixer.pause(handle)
    rig.render(RATE // 2)
    rig.mixer.resume(handle)
    assert rig.left(2401)[-1] == pytest.approx(0.375)


def test_a_second_stop_wins(rig):
    handle = rig.dc()
    rig.mixer.stop(handle, fade_out=10)
    assert rig.left(1000)[-1] > 0.49
    rig.mixer.stop(handle)
    assert not rig.left(1000)[TEN_MS:].any()


@pytest.mark.parametrize("flushes", [False, True])
def test_play_and_stop_in_one_frame(rig, flushes):
    for expected in (0, 1):
        handle = rig.dc()
        if flushes:
            rig.mixer.flush()
        rig.mixer.stop(handle)
        if expected:
            rig.dc()
        assert_array_equal(rig.left(500), 0.5 * expected)
        assert rig.mixer.sounding() == expected


def test_stops_beyond_the_reserve_of_tails_still_do_not_click(make):
    rig, parts = make(max_voices=1), []
    for _ in range(120):
        handle = rig.dc(gain=0.1)
        parts.append(rig.left(1))
        rig.mixer.stop(handle)
    out = np.concatenate([*parts, rig.left(1000)])
    assert np.diff(out).min() > -0.03 and out[119] > 4 and not out[120 + TEN_MS :].any()


def test_set_loop_plays_out_and_keeps_going(rig):
    samples = ramp(100) + np.float32(1)
    handle = rig.mixer.play(rig.add("r", samples))
    rig.render(50)
    rig.mixer.set_loop(handle, True)
    assert rig.mixer.looping(handle)
    assert_array_equal(rig.left(1000), np.resize(samples, 1050)[50:])
    rig.mixer.set_loop(handle, False)
    assert_array_equal(rig.left(200), np.append(samples[50:], np.zeros(150)))
    assert rig.mixer.update(0) == 0


def test_clear_spatial_returns_to_full_level(rig):
    handle = rig.dc(x=25.5)
    assert_allclose(rig.settled(), at_sides(0, 0.25), atol=1e-6)
    rig.mixer.clear_spatial(handle)
    assert_array_equal(rig.settled(), 0.5)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 96000, 192000])
def test_other_mixer_rates_ramp_in_time_too(make, rate):
    rig = make(frequency=rate, limiter=True)
    handle = rig.dc()
    rig.render(1000)
    rig.mixer.stop(handle)
    out = rig.left(rate // 50)
    assert out[0] == 0.5 and largest_step(out) < CLICK and not out[rate // 100 :].any()


def test_rate_conversion_adds_no_tones(make):
    rig = make(frequency=44100)
    rig.mixer.play(rig.add("t", tone(3000), 48000))
    out = rig.left(45_000)
    assert out[44_099] != 0 and not out[44_100:].any()
    assert fit(out[2000:42_000], 3000, 44100)[1] < -80
