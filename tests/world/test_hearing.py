"""A voice's extent, its low-pass, and the air."""

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import Listener, Sound
from tests.support.rig import CENTRE, CLICK, decibels, fit, largest_step, tone


@pytest.mark.parametrize("channels", [2, 6])
@pytest.mark.parametrize(
    ("axes", "extent", "nearest"),
    [
        ("screen", (200, 0), (0, 9, 6)),
        ("screen", (8, 4), (8, 7, 6)),
        ("z_up", (8, 4), (8, 7, 6)),
        ("y_up", (8, 4), (8, 9, 4)),
        ("y_up", (8, 4, 100), (8, 7, 0)),
    ],
)
def test_an_extent_is_as_loud_as_its_nearest_point(make_rig, channels, axes, extent, nearest):
    box, point = make_rig(axes=axes, channels=channels), make_rig(axes=axes, channels=channels)
    box.dc(x=12, y=9, z=6, extent=extent)
    point.dc(spatial=True, **dict(zip("xyz", nearest, strict=True)))
    expected = np.linalg.norm(point.settled())
    assert np.linalg.norm(box.settled()) == pytest.approx(expected, rel=1e-5) and expected > 0.1


def test_inside_an_extent_it_comes_from_all_round(make_rig):
    rig = make_rig(channels=4)
    rig.dc(x=30, z=3, extent=(100, 10))
    assert_allclose(rig.settled(), [0.25] * 4, atol=1e-6)


def test_a_river_is_heard_all_along_its_bank_and_crossing_it_never_clicks(make_rig):
    rig, ears = make_rig(world=True), Listener(x=-480, z=10)
    river = Sound("dc", loop=True, extent=(1000, 4), fade_in=0.01)
    esper.create_entity(ears), esper.create_entity(river)
    parts = [rig.frames(3)]
    for ears.x in np.linspace(-480, 480, 20):
        parts.append(rig.frame())
        assert parts[-1][-1] == pytest.approx([0.5 * CENTRE * 42 / 49] * 2)
    for ears.z in np.linspace(10, -10, 40):
        parts.append(rig.frame())
    river.extent = (10, 4)
    parts.append(rig.frames(30))
    assert largest_step(*parts) < CLICK and rig.mixer.virtual(river.voice)


def level_of(rig, hertz, **options):
    """In decibels, against the clip's own."""
    handle = rig.mixer.play(rig.add("note", tone(hertz, rig.rate, rig.rate)), loop=True, **options)
    out = rig.left(9600)[4800:]
    rig.mixer.stop(handle)
    return decibels(fit(out, hertz, rig.rate)[0] / 0.5)


@pytest.mark.parametrize("frequency", [48_000, 22_050])
@pytest.mark.parametrize("cutoff", [100, 1000, 8000])
def test_a_low_pass_is_3_db_down_at_its_cutoff_and_filters_only_its_voice(make_rig, frequency, cutoff):
    rig = make_rig(frequency=frequency)
    assert level_of(rig, cutoff, low_pass=cutoff) == pytest.approx(-3, abs=0.1)
    assert level_of(rig, cutoff / 10, low_pass=cutoff) > -0.2 and abs(level_of(rig, cutoff)) < 1e-3
    if cutoff < 2000:
        assert level_of(rig, 5 * cutoff, low_pass=cutoff) < -13


def test_set_low_pass_glides_and_none_leaves_no_trace(rig):
    handle = rig.mixer.play(rig.add("note", tone(1000, level=0.05)), loop=True)
    rig.mixer.set_low_pass(handle, 20_000)
    parts = [rig.left(960)]
    rig.mixer.set_low_pass(handle, 100, fade=0.2)
    parts.append(rig.left(14_400))
    levels = [fit(piece, 1000)[0] for piece in np.split(parts[-1], 15)]
    assert (np.diff(levels[:11]) < 0).all() and levels[1] > 0.045 and levels[-1] == pytest.approx(0.005, rel=0.02)
    rig.mixer.set_low_pass(handle, None)
    parts.append(rig.left(1920))
    assert_array_equal(parts[-1][-480:], tone(1000, level=0.05)[16_800:17_280])
    assert largest_step(*parts) < 0.008


def test_a_sounds_low_pass_can_be_written_while_it_is_virtual(make_rig):
    rig = make_rig(world=True)
    esper.create_entity(sound := Sound("sine", loop=True, x=500, low_pass=5000))
    rig.frames(2)
    sound.low_pass = 440
    rig.frames(2)
    sound.x = 0
    assert fit(rig.frames(12)[4800:, 0], 440)[0] == pytest.approx(0.5 * CENTRE * 0.5**0.5, rel=0.01)


@pytest.mark.parametrize(("axes", "scale"), [("y_up", 1), ("screen", 32)])
@pytest.mark.parametrize("metres", [5, 20, 45, 100, 250])
def test_air_takes_the_treble_as_real_air_does(make_rig, axes, scale, metres):
    dry, air = make_rig(axes=axes), make_rig(axes=axes, air=1)
    place = {"y": metres * scale, "rolloff": 0, "max_distance": 1e5}
    assert abs(level_of(dry, 10_000, **place) - decibels(CENTRE)) < 1e-3
    loss = [level_of(dry, hertz, **place) - level_of(air, hertz, **place) for hertz in (10_000, 100)]
    assert 0.08 * metres < loss[0] < 0.32 * metres and loss[1] < 0.1
    assert abs(level_of(air, 10_000)) < 1e-3
