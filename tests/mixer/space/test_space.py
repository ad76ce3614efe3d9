import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Listener
from tests.support import hrtf_measures
from tests.support.rig import (
    CENTRE,
    CLICK,
    FAR_EAR,
    NEAR_EAR,
    RATE,
    at_sides,
    decibels,
    fit,
    frequency_of,
    largest_step,
    rms,
    tone,
)


def gains(rig, **options):
    """Of a new voice, at its first sample."""
    handle = rig.dc(**options)
    out = rig.render(2)[0] / 0.5
    rig.mixer.stop(handle)
    rig.render(300)
    return out


@pytest.mark.parametrize(
    ("options", "distance", "expected"),
    [
        ({}, 0.5, 1),
        ({}, 25.5, 0.5),
        ({}, 50, 0),
        ({"rolloff": 2}, 25.5, 0.25),
        ({"rolloff": 0}, 49, 1),
        ({"rolloff": 0}, 51, 0),
        ({"ref_distance": 10, "max_distance": 20}, 17.5, 0.25),
        ({"distance_model": "inverse"}, 4, 0.25),
        ({"distance_model": "inverse", "ref_distance": 2, "rolloff": 0.5}, 14, 0.25),
        ({"distance_model": "inverse"}, 40, 1 / 40),
        ({"distance_model": "inverse"}, 47.5, 0.25 / 47.5),
        ({"distance_model": "inverse"}, 50, 0),
        ({"distance_model": "inverse", "ref_distance": 9, "max_distance": 10}, 9, 1),
        ({"distance_model": "inverse"}, 60, 0),
    ],
)
def test_the_distance_curves(rig, options, distance, expected):
    assert_allclose(gains(rig, z=-distance, **options), expected * CENTRE, atol=1e-6)


def test_the_pan_keeps_its_power_and_narrows_inside_the_reference(rig):
    for x, z, side in [(1, 0, 1), (-1, 0, -1), (0.6, 0.8, 0.6), (0.5, 0, 0.5), (0, 0, 0), (1e-30, 0, 0)]:
        assert_allclose(gains(rig, x=x, z=z) ** 2, [(1 - 0.9 * side) / 2, (1 + 0.9 * side) / 2], atol=1e-6)


def test_a_far_voice_never_starts_loud_in_a_near_ones_slot(make):
    rig = make(max_voices=1)
    near = rig.dc(x=-1)
    rig.render(500)
    rig.mixer.stop(near)
    rig.dc(x=45)
    stopped = 0.5 * FAR_EAR * np.maximum(0, 1 - np.arange(2000) / 256)
    assert_allclose(rig.render(2000)[:, 1], NEAR_EAR * 0.5 * 5 / 49 + stopped, rtol=1e-5)


def test_a_one_shot_out_of_range_is_refused_from_where_the_ears_are_now(rig):
    assert rig.mixer.play("dc", x=51) == 0 and rig.mixer.last_refusal == "out_of_range"
    rig.mixer.listener.x = 10
    assert rig.mixer.play("dc", x=51)


@pytest.mark.parametrize(
    ("axes", "right", "ahead"),
    [("y_up", (1, 0, 0), (0, 0, -1)), ("z_up", (1, 0, 0), (0, 1, 0)), ("screen", (32, 0, 0), (0, -32, 0))],
)
def test_the_axes_agree(make, axes, right, ahead):
    rig = make(axes=axes, channels=4)
    for way, sign, speakers in [(right, 1, {1, 3}), (right, -1, {0, 2}), (ahead, 1, {0, 1}), (ahead, -1, {2, 3})]:
        out = gains(rig, **dict(zip("xyz", np.multiply(way, 10 * sign), strict=True)))
        assert_allclose(out, [CENTRE * 40 / 49 if channel in speakers else 0 for channel in range(4)], atol=1e-6)


def test_on_a_screen_the_pan_follows_the_horizontal_offset(make):
    rig = make(axes="screen")
    left, right = gains(rig, x=160, y=-400, rolloff=0) ** 2
    assert (left, right) == pytest.approx((0.275, 0.725))
    assert_allclose(gains(rig, x=-320, y=900, rolloff=0), at_sides(1, 0), atol=1e-6)


@pytest.mark.parametrize(
    ("ears", "source", "side"),
    [
        (Listener(x=5), (4, 0, 0), -1),
        (Listener(forward=(0, 0, 7)), (1, 0, 0), -1),
        (Listener(forward=(1, 0, 0)), (0, 0, 1), 1),
        (Listener(up=(1, 0, 0)), (0, 1, 0), -1),
        (Listener(forward=(0, 0, 0), up=(0, 0, 0)), (1, 0, 0), 1),
        (Listener(forward=(0, 1, 0), up=(0, 2, 0)), (1, 0, 0), 1),
        (Listener(forward=(1, 0, 0), up=(1, 0, 0)), (0, 0, 1), 1),
    ],
)
def test_the_listeners_pose(rig, ears, source, side):
    rig.mixer.listener = ears
    assert_allclose(gains(rig, **dict(zip("xyz", source, strict=True))), at_sides(side < 0, side > 0), atol=1e-6)


@pytest.mark.parametrize("bad", ["here", None, float("nan"), 1e300, 10**400])
def test_range_is_judged_from_the_last_good_place_of_a_bad_listener(rig, bad):
    rig.mixer.listener.x = 100
    rig.mixer.update(0)
    rig.mixer.listener.x = bad
    assert rig.mixer.play("dc", x=149) and not rig.mixer.play("dc", x=49)


def test_a_bad_listener_is_logged_once_and_ignored(rig, caplog):
    rig.dc(x=1)
    rig.mixer.listener.x = float("nan")
    rig.render(10)
    assert_allclose(rig.settled(), at_sides(0, 0.5))
    assert [record.levelno for record in caplog.records] == [logging.WARNING]


@pytest.mark.parametrize(("degrees", "expected"), [(0, 1), (29, 1), (60, 0.6), (91, 0.2), (180, 0.2)])
def test_cones(rig, degrees, expected):
    angle = np.radians(degrees)
    out = gains(rig, z=-1, cone=(60, 180, 0.2), direction=np.array([3 * np.sin(angle), 0, 3 * np.cos(angle)]))
    assert_allclose(out, expected * CENTRE, rtol=1e-5)


def test_occlusion_is_quieter_and_duller(rig):
    def level(hertz, occlusion):
        rig.mixer.stop_all()
        rig.mixer.play(rig.add("t", np.tile(tone(hertz)[:, None], 2)), occlusion=occlusion)
        return fit(rig.render(4800)[2400:, 1], hertz)[0] / 0.5

    pole = np.exp(-2 * np.pi * 800 / RATE)
    for hertz in (60, 6000):
        assert level(hertz, 1) == pytest.approx(
            0.25 * abs((1 - pole) / (1 - pole * np.exp(-2j * np.pi * hertz / RATE))), rel=1e-3
        )
    assert level(6000, 1) < level(6000, 0.5) < level(60, 0.5) < level(60, 0)


@pytest.mark.parametrize(
    ("channels", "azimuths"),
    [(4, [-45, 45, -135, 135]), (6, [-30, 30, 0, None, -110, 110]), (8, [-30, 30, 0, None, -150, 150, -90, 90])],
)
def test_surround_reaches_each_speaker_and_keeps_its_power(make, channels, azimuths):
    rig = make(channels=channels)

    def at(degrees, y=0):
        return gains(rig, x=np.sin(np.radians(degrees)), y=y, z=-np.cos(np.radians(degrees)), rolloff=0)

    for channel, degrees in enumerate(azimuths):
        if degrees is not None:
            assert_allclose(at(degrees), np.eye(channels)[channel], atol=1e-5)
    for degrees in range(0, 360, 15):
        assert [(at(degrees, y) ** 2).sum() for y in (0, 3)] == pytest.approx([1, 1])
    assert_allclose(gains(rig), [1, 1] + [0] * (channels - 2))


def test_mono_output(make):
    rig = make(channels=1)
    assert gains(rig).tolist() == [1] and gains(rig, x=25.5) == pytest.approx([0.5])
    rig.mixer.play(rig.add("wide", np.tile([0.75, 0.25], (10, 1))))
    assert (rig.render(10) == 0.5).all()


@pytest.mark.parametrize("hrtf", [False, True])
def test_circling_the_head_at_thirty_updates_a_second_makes_no_zipper(make, hrtf):
    rig, parts = make(hrtf=hrtf), []
    handle = rig.mixer.play("sine", loop=True, z=-2)
    for step in range(1, 31):
        rig.mixer.set_position(handle, 2 * np.sin(step * np.pi / 15), 0, -2 * np.cos(step * np.pi / 15))
        parts.append(rig.left(1600))
    spectrum = np.abs(np.fft.rfft(np.concatenate(parts) * np.hanning(RATE)))
    assert decibels(np.linalg.norm(spectrum[700:]) / np.linalg.norm(spectrum)) < -65


def test_a_teleport_across_the_listener_makes_no_blip(rig):
    handle = rig.dc(x=-45)
    before = rig.render(800)
    rig.mixer.set_position(handle, 45, 0, 0)
    after = rig.render(3000)
    assert after.max() <= before.max() + 1e-6 and largest_step(before, after) < CLICK


@pytest.mark.parametrize("moves", ["source", "listener"])
@pytest.mark.parametrize("jitter", [0, 0.6])
def test_a_pass_by_shifts_pitch_as_physics_does(make, moves, jitter):
    rig, random, x = make(doppler=1), np.random.default_rng(0), -30.0
    handle = rig.mixer.play(rig.add("t", tone(1000)), loop=True, x=x, z=-1, rolloff=0)
    heard = {-1: [], 1: []}
    while x < 30:
        frames = int(800 * (1 + jitter * random.uniform(-1, 1)))
        x += 30 * frames / RATE
        if moves == "source":
            rig.mixer.set_position(handle, x, 0, -1)
        else:
            rig.mixer.listener.x = -30 - x
        out = rig.render(frames).sum(axis=1)
        if 12 < abs(x) < 24:
            heard[np.sign(x)].append(frequency_of(out))
    for side, pitches in heard.items():
        physical = 343.3 / (343.3 + 30 * side) if moves == "source" else (343.3 - 30 * side) / 343.3
        assert_allclose(pitches, 1000 * physical, rtol=0.002)


@pytest.mark.parametrize("jump", [0.5, 40])
def test_a_teleport_makes_no_chirp(make, jump):
    rig = make(doppler=1)
    handle = rig.mixer.play("ramp", x=1)
    for step in range(12):
        rig.mixer.set_position(handle, 1 + jump * (step > 5), 0, 0)
        rig.render(800)
    assert rig.mixer.tell(handle) == 0.2


def test_doppler_is_steady_when_physics_steps_less_often_than_the_game(make):
    rig = make(doppler=1)
    handle = rig.mixer.play(rig.add("t", tone(1000)), loop=True, x=5, rolloff=0)
    for step in range(40):
        rig.mixer.set_position(handle, 5 + step // 2 * 1.0, 0, 0)
        out = rig.render(800)[:, 1]
        assert step < 10 or frequency_of(out) == pytest.approx(1000 * 343.3 / 373.3, rel=0.002)


def test_bulk_setters_match_single_ones(make):
    one, many, places = make(), make(), np.random.default_rng(0).uniform(-9, 9, (8, 3)).astype(np.float32)
    handles = [[rig.dc() for _ in range(8)] for rig in (one, many)][1]
    for handle, place, gain in zip(handles[:7], places, np.linspace(0, 1, 8), strict=False):
        one.mixer.set_position(handle, *place)
        one.mixer.set_gain(handle, gain)
    stale = [*handles[:7], handles[7] + (1 << 20)]
    many.mixer.bulk.set_positions(stale, places)
    many.mixer.bulk.set_gains(np.array(stale), np.linspace(0, 1, 8))
    many.mixer.bulk.set_positions([], [])
    assert one.mixer.voice_list() == many.mixer.voice_list() and (one.render(500) == many.render(500)).all()


def ear_responses(rig, degrees):
    angle = np.radians(degrees)
    rig.mixer.play(rig.add("impulse", [1.0]), x=-np.sin(angle), z=-np.cos(angle))
    return rig.render(512, block=100).T.astype(np.float64)


def test_hrtf_follows_the_kemar_data(make):
    measure, rig = hrtf_measures, make(hrtf=True, frequency=hrtf_measures.KEMAR_RATE)
    if not measure.KEMAR_SOFA.exists():
        pytest.skip("libmysofa1 is not installed")
    data, rate = measure.kemar_circle(), measure.KEMAR_RATE
    ours = {degrees: ear_responses(rig, degrees) for degrees in list(data)[::2]}
    assert np.mean([abs(measure.band_ild(ours[d], rate) - measure.band_ild(data[d], rate)) for d in ours]) < 1.5
    assert max(abs(measure.itd(ours[d], rate) - measure.itd(data[d], rate)) for d in ours) < 0.15e-3
    ahead_over_behind = [
        np.ravel(measure.third_octave_spectrum(pairs[0], rate) - measure.third_octave_spectrum(pairs[180], rate))
        for pairs in (ours, data)
    ]
    assert np.corrcoef(ahead_over_behind)[0, 1] > 0.9 and rms(np.subtract(*ahead_over_behind)) < 1.5


def test_hrtf_leaves_unplaced_voices_alone_and_centres_a_source_on_the_ears(make):
    rig = make(hrtf=True)
    assert gains(rig).tolist() == [1, 1]
    rig.dc(spatial=True)
    left, right = rig.settled()
    assert left == right == pytest.approx(0.5 * CENTRE, rel=0.1)


@pytest.mark.parametrize(("axes", "ahead"), [("y_up", {"z": -1}), ("screen", {"y": -320})])
def test_with_hrtf_a_voice_at_or_near_the_ears_is_as_loud_and_as_bright_as_one_ahead(make, axes, ahead):
    rig = make(hrtf=True, axes=axes)
    rig.add("noise", np.random.default_rng(0).uniform(-0.5, 0.5, 2000))

    def measure(**place):
        rig.mixer.play("noise", spatial=True, rolloff=0, **place)
        out = rig.render(2300)
        return np.array([hrtf_measures.loudness(out), hrtf_measures.treble(out)])

    reference = measure(**ahead)
    assert measure() == pytest.approx(reference, abs=1e-3)
    for axis in "xyz":
        for offset in np.array([-0.15, 0.15]) * abs(*ahead.values()):
            assert measure(**{axis: offset}) == pytest.approx(reference, abs=1.5)


@pytest.mark.parametrize("config", [{"hrtf": True}, {"channels": 6}], ids=str)
def test_pan_width_leaves_hrtf_and_surround_alone(make_rig, config):
    narrow, full = (gains(make_rig(pan_width=width, **config), x=3, z=-1) for width in (0.1, 1))
    assert (narrow == full).all() and full.any()


def test_pan_width_glides_when_it_is_written_and_leaves_set_stereo_and_captions_alone(rig):
    mixer = rig.mixer
    rig.dc(x=1, caption="hum")
    parts = [rig.render(800)]
    for mixer.pan_width, expected in [(1, [0, 1]), (0, [CENTRE, CENTRE]), (0.28, [0.6, 0.8])]:
        parts.append(rig.render(3000))
        assert_allclose(parts[-1][-1], np.multiply(expected, 0.5), atol=1e-6)
    assert largest_step(*parts) < CLICK and mixer.captions()[0].pan == 1
    for bad in -0.1, 1.1, float("nan"), "wide":
        with pytest.raises(ValueError, match="pan_width"):
            mixer.pan_width = bad
    mixer.stop_all()
    rig.render(300)
    assert gains(rig, stereo=True, left=0).tolist() == [0, 1] and mixer.pan_width == 0.28


def test_with_hrtf_a_voice_that_passes_through_the_head_changes_a_little_at_a_time(make_rig):
    rig = make_rig(hrtf=True)
    rig.add("impulse", [1.0])
    responses = []
    for z in np.arange(-1, 1.01, 0.01):
        rig.mixer.play("impulse", z=z, spatial=True)
        responses.append(rig.render(256))
    assert max(map(rms, np.diff(responses, axis=0))) < 0.2 * rms(responses[0])
