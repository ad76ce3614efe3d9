"""A voice with an extent is as wide as it looks."""

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Reverb, Sound, Zone, restore, snapshot
from tests.support.rig import CENTRE, CLICK, decibels, largest_step, panned, rms

OUTPUTS = [{}, {"hrtf": True}, {"channels": 6}, {"channels": 8}]
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 2)).astype(np.float32)
BOOST = 2**0.25


def listen(rig, samples, **options):
    handle = rig.mixer.play(rig.add("clip", samples), loop=True, rolloff=0, spatial=True, **options)
    out = rig.render(4500)[500:].astype(float)
    rig.mixer.stop(handle)
    rig.render(600)
    return out


def correlation(out):
    """Between the left speakers and the right ones."""
    left, right = (out[:, [each for each in range(side, out.shape[1], 2) if each // 2 != 1]].sum(1) for side in (0, 1))
    return np.corrcoef(left, right)[0, 1]


@pytest.mark.parametrize("pan_width", [0.9, 0.2])
def test_inside_it_a_stereo_clip_keeps_its_channels_and_a_mono_one_is_in_the_middle(make, pan_width):
    rig, box = make(pan_width=pan_width), {"x": 3, "z": 1, "extent": (20, 6)}
    assert_allclose(listen(rig, NOISE, **box), 0.5 * BOOST * np.roll(NOISE, -500, 0), atol=1e-6)
    assert_allclose(listen(rig, np.full(100, 0.5), **box), 0.5 * CENTRE, atol=1e-6)


@pytest.mark.parametrize("config", OUTPUTS, ids=str)
def test_it_is_wide_inside_and_a_point_from_far_away(make, config):
    rig = make(**config)
    assert abs(correlation(listen(rig, NOISE, extent=(10, 10)))) < 0.3
    only_left = listen(rig, NOISE * [1, 0], extent=(10, 10))
    assert decibels(rms(only_left[:, 1::2]) / rms(only_left[:, 0::2])) < -8
    far = {"x": 1000, "z": -3000, "max_distance": 1e4}
    point = listen(rig, NOISE, **far)
    assert rms(listen(rig, NOISE, extent=(10, 10), **far) - point) < 0.02 * rms(point)


@pytest.mark.parametrize("config", OUTPUTS, ids=str)
@pytest.mark.parametrize("samples", [NOISE, NOISE[:, [0, 0]], NOISE[:, 0]], ids=["unrelated", "alike", "mono"])
def test_its_width_changes_its_loudness_by_at_most_3_db(make_rig, config, samples):
    rig = make_rig(**config)
    for metres in 0, 1, 2, 5, 10, 30:
        for axis, sign in ("z", -1), ("x", 1), ("z", 1):
            box = listen(rig, samples, extent=(10, 10), **{axis: sign * (metres + 5)})
            point = listen(rig, samples, **{axis: sign * metres})
            assert abs(decibels(rms(box) / rms(point))) <= 3


@pytest.mark.parametrize("behind", [0.3, 0.5, 0.7])
def test_with_hrtf_that_holds_for_a_river_just_behind_the_head(make_rig, behind):
    rig = make_rig(hrtf=True)
    river = listen(rig, NOISE[:, 0], z=behind, extent=(40, 0))
    assert abs(decibels(rms(river) / rms(listen(rig, NOISE[:, 0], z=behind)))) <= 3


@pytest.mark.parametrize("samples", [NOISE, NOISE[:, [0, 0]], NOISE[:, 0]], ids=["unrelated", "alike", "mono"])
def test_with_hrtf_it_holds_all_round_the_head(make_rig, samples):
    rig = make_rig(hrtf=True)
    for metres in 0.3, 0.65, 1, 5:
        for angle in np.radians([0, 60, 100, 120, 150, 180]):
            x = metres * np.sin(angle)
            z = -metres * np.cos(angle)
            point = rms(listen(rig, samples, x=x, z=z))
            for width, depth in (2, 0), (20, 20):
                middle = {"x": x + np.sign(x.round(9)) * width / 2, "z": z + np.sign(z) * depth / 2}
                box = rms(listen(rig, samples, extent=(width, depth), **middle))
                assert abs(decibels(box / point)) <= 3


@pytest.mark.parametrize(("axes", "long_way"), [("y_up", "z"), ("z_up", "y"), ("screen", "y")])
def test_a_mono_river_at_the_side_is_heard_from_the_mean_direction_of_its_bank(make_rig, axes, long_way):
    rig = make_rig(axes=axes, scale=1)
    half_angle = np.arctan(200 / 10)
    out = listen(rig, np.full(100, 0.5), x=12, extent=(4, 400), **{long_way: 0})
    assert_allclose(out[-1], 0.5 * panned(np.sin(half_angle) / half_angle), atol=1e-6)
    assert decibels(out[-1, 1] / out[-1, 0]) < 7


def test_a_tall_thin_extent_is_not_wide(rig):
    assert correlation(listen(rig, NOISE, z=-5, extent=(0.1, 100, 0.1))) > 0.999


@pytest.mark.parametrize("config", OUTPUTS[:3], ids=str)
@pytest.mark.parametrize("heading", [(1, 0), (0, 1), (0, -1), (0.6, 0.8)])
@pytest.mark.parametrize("extent", [(8, 8), (0, 8)])
def test_walking_in_changes_it_smoothly(make_rig, config, heading, extent):
    rig, parts = make_rig(**config), []
    rig.mixer.play(rig.add("steady", np.tile([0.5, -0.25], (100, 1))), loop=True, spatial=True, extent=extent)
    for metres in np.arange(12, -12, -0.05):
        rig.mixer.listener.x, rig.mixer.listener.z = np.multiply(heading, metres)
        parts.append(rig.render(800))
    assert largest_step(*parts[1:]) < 2e-4 and np.ptp([part[-1] for part in parts], axis=0).max() > 0.02


def test_giving_a_playing_voice_an_extent_and_taking_it_away_never_clicks(make):
    rig = make(world=True)
    rig.add("steady", np.tile([0.5, -0.25], (100, 1)))
    esper.create_entity(sound := Sound("steady", loop=True, spatial=True))
    parts = [rig.frame()]
    for sound.extent, expected in [((4, 4), [0.25 * BOOST, -0.125 * BOOST]), (None, [0.125 * CENTRE] * 2)]:
        parts.append(rig.frames(2))
        assert_allclose(parts[-1][-1], expected, atol=1e-6)
    assert largest_step(*parts) < CLICK


@pytest.mark.parametrize("quality", ["cubic", "high"])
def test_each_channel_is_pitched_and_filtered_as_in_an_unplaced_voice_at_any_block_size(make, quality):
    def play(block, **options):
        rig = make(quality=quality)
        rig.mixer.play(rig.add("noise", NOISE), pitch=1.3, low_pass=2000, **options)
        return rig.render(3500, block)

    plain = play(None)
    for block in None, 37:
        assert_allclose(play(block, spatial=True, extent=(4, 4)), 0.5 * BOOST * plain, atol=2e-6)


def test_it_feeds_a_reverb_as_a_point_does(make):
    tails = []
    for extent in None, (4, 4):
        rig = make()
        rig.mixer.zones = [Zone(radius=10, reverb=Reverb(0.3))]
        rig.render(3000)
        rig.mixer.play(rig.add("burst", NOISE[:200]), spatial=True, extent=extent)
        tails.append(rig.render(2000)[500:])
    assert rms(tails[0]) > 1e-3 and rms(tails[1] - tails[0]) < 1e-6


def test_more_wide_voices_than_one_table_of_runs_holds_all_play_and_stop_without_a_click(make_rig):
    rig = make_rig(max_voices=200)
    rig.add("steady", np.tile([0.004, -0.002], (100, 1)))
    rig.dc(gain=0.0001)
    parts = []
    for _ in range(3):  # Stopping them so often uses up the declicks.
        handles = [rig.mixer.play("steady", loop=True, spatial=True, extent=(4, 4)) for _ in range(199)]
        parts.append(rig.render(20))
        for handle in handles:
            rig.mixer.stop(handle)
    out = rig.render(400)
    one = 199 * 0.5 * BOOST * np.array([0.004, -0.002])
    assert_allclose(parts[0][-1], one + 0.00005, rtol=1e-4)
    assert_allclose(out[0], one * (3 - 60 / 256), rtol=1e-3)
    assert largest_step(out) < CLICK and out[-1] == pytest.approx(0.00005)


@pytest.mark.parametrize("config", OUTPUTS[:3], ids=str)
def test_a_river_that_was_saved_or_virtual_sounds_as_its_twin(make_rig, config):
    def play(interrupt):
        esper.clear_database()
        rig = make_rig(world=True, max_voices=1, **config)
        rig.add("noise", NOISE)
        esper.create_entity(Sound("noise", loop=True, x=1, z=-3, extent=(30, 2), low_pass=3000, pitch=1.1))
        rig.frames(3)
        interrupt(rig)
        return rig.frames(12)[-800:]

    twin = play(lambda rig: None)
    assert rms(twin) > 0.01
    assert_allclose(play(lambda rig: restore(snapshot(positions=True))), twin, atol=1e-4)
    assert_allclose(play(lambda rig: rig.mixer.play("dc", end=0.05, priority=1)), twin, atol=1e-4)
