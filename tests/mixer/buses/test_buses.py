"""The tree of groups, and effects."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from ecs_audio import Delay, HighPass, LowPass, Reverb
from tests.support.rig import CLICK, RATE, TEN_MS, decibels, fit, largest_step, rms, tone


def impulse_response(rig, effects, frames):
    rig.mixer.group("fx").effects = effects
    rig.mixer.play(rig.add("impulse", [1.0]), group="fx")
    return rig.render(frames).astype(np.float64)


def test_a_parents_settings_reach_its_descendants(rig):
    mixer = rig.mixer
    mixer.group("steps").parent = "player"
    mixer.group("player").parent = mixer.group("sfx")
    mixer.set_group_gain("sfx", 0.5)
    mixer.set_group_gain("player", 0.5)
    handle = rig.dc(group="steps")
    assert rig.settled()[0] == 0.125 == mixer.voice_list()[0].applied / 2
    mixer.set_group_muted("sfx", True)
    assert rig.settled()[0] == 0
    mixer.pause_group("sfx")
    assert mixer.paused(handle) and not mixer.group_paused("steps")
    mixer.group("steps").parent = None
    assert rig.settled()[0] == 0.5 and mixer.group("steps").parent is None
    mixer.group("steps").parent = "player"
    mixer.stop_group("sfx")
    assert not mixer.playing(handle)


def test_cycles_and_limits_are_refused(make_rig):
    mixer = make_rig().mixer
    for depth in range(1, 32):
        mixer.group(f"g{depth}").parent = f"g{depth - 1}"
    for child, parent in [("g0", "g5"), ("g0", "g0"), ("master", "g0")]:
        with pytest.raises(ValueError, match="cycle"):
            mixer.group(child).parent = parent
    with pytest.raises(ValueError, match="32 deep"):
        mixer.group("g32").parent = "g31"
    mixer.group("g31").effects = [LowPass(500)]
    with pytest.raises(ValueError, match="1024 groups"):
        for index in range(1024):
            mixer.group(f"many{index}").effects = [LowPass(500)]
    assert mixer.group("g0").parent is None and index == 1024 - 32


@pytest.mark.parametrize("hertz", [40, 1000, 15000])
@pytest.mark.parametrize(("effect", "kind"), [(LowPass, "low"), (HighPass, "high")])
def test_filters_match_scipy(rig, effect, kind, hertz):
    ours = np.abs(np.fft.rfft(impulse_response(rig, [effect(hertz)], 8192)[:, 0]))
    theirs = np.abs(signal.freqz(*signal.butter(2, hertz, kind, fs=RATE), np.fft.rfftfreq(8192, 1 / RATE), fs=RATE)[1])
    assert np.abs(decibels(ours) - decibels(theirs))[theirs > 1e-3].max() < 0.1


@pytest.mark.parametrize("frames", [48, 1200])
def test_a_delays_echoes_land_on_their_samples_after_the_voice_has_gone(rig, frames):
    expected = np.zeros(5000)
    expected[0], expected[frames::frames] = 1, 0.5 * 0.25 ** np.arange(len(expected[frames::frames]))
    assert_allclose(
        impulse_response(rig, [Delay(frames / RATE, feedback=0.25, wet=0.5)], 5000)[:, 1], expected, atol=1e-7
    )


def test_muting_a_group_silences_its_tail(rig):
    assert impulse_response(rig, [Reverb()], 4800)[-100:].any()
    rig.mixer.set_group_muted("fx", True)
    assert not rig.render(1000)[TEN_MS:].any()


def test_effects_fall_to_true_silence_and_wake_again(make_rig):
    rig, effects = make_rig(), [LowPass(300), Delay(0.05, feedback=0.9), HighPass(20), Reverb(2)]
    first = impulse_response(rig, effects, 4800)
    rig.mixer.play(rig.add("silence", np.zeros(100)), loop=True, group="fx")
    for _ in range(18):
        out = rig.render(10 * RATE)
    assert not out.any()
    assert_allclose(impulse_response(rig, effects, 4800), first, atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda effects: setattr(effects[0], "hz", 60),
        lambda effects: setattr(effects[1], "time", 0.0313),
        lambda effects: setattr(effects[1], "wet", 0),
        lambda effects: effects.append(HighPass(5000)),
        lambda effects: effects.insert(0, Reverb()),
        lambda effects: effects.reverse(),
        lambda effects: effects.clear(),
        lambda effects: effects.__setitem__(0, LowPass(20000)),
    ],
)
def test_changing_effects_while_they_sound_never_clicks(rig, change):
    rig.mixer.group("fx").effects = [LowPass(150), Delay(0.02, feedback=0, wet=1)]
    rig.mixer.play(rig.add("t", tone(100, level=0.4)), loop=True, group="fx")
    before = rig.left(4900)
    change(rig.mixer.group("fx").effects)
    after = np.concatenate([rig.left(800) for _ in range(5)])
    assert largest_step(before[-9:], after) < 0.013 and not np.allclose(
        after[-480:], before[1920 + 100 : 2500], atol=0.003
    )


def test_a_changed_parameter_arrives_and_a_removed_effect_leaves_no_trace(rig):
    low_pass = LowPass(20000)
    rig.mixer.group("master").effects.append(low_pass)
    rig.mixer.play("sine", loop=True)
    rig.render(4800)
    low_pass.hz = 440
    assert fit(rig.left(9600)[4800:], 440)[0] == pytest.approx(0.5 * 0.5**0.5, rel=1e-3)
    rig.mixer.group("master").effects = []
    rig.render(2400), rig.render(2400), rig.render(2400)
    assert_array_equal(rig.left(100), tone(440)[21_600:21_700])


def test_bad_effects_are_refused(rig):
    group, echo = rig.mixer.group("fx"), Delay()
    group.effects = [echo]
    for bad in (lambda: LowPass(0), lambda: Reverb(float("nan")), lambda: setattr(echo, "feedback", 1),
                lambda: group.effects.append("reverb"), lambda: setattr(group, "effects", [echo] * 9)):  # fmt: skip
        with pytest.raises(ValueError):
            bad()
    with pytest.raises(AttributeError, match="delay"):
        echo.delay = 1
    assert group.effects == [Delay()]


def test_meters(rig):
    mixer = rig.mixer
    mixer.set_group_gain("g", 0.5)
    mark = mixer.monitor.levels().windows
    assert mixer.monitor.peak_since(mark) is None
    mixer.play(rig.add("t", tone(750)), group="g")
    mixer.play("blip", gain=1.2)
    out = rig.render(4096)
    levels = mixer.group("g").levels()
    assert (levels.peak, levels.rms, levels.windows) == pytest.approx((0.25, rms(tone(750)) / 2, 4))
    assert mixer.monitor.levels() == levels and mixer.monitor.peak_since(mark) == out.max()
    mixer.stop_all()
    rig.render(4096)
    assert mixer.group("g").levels().peak == mixer.monitor.levels().rms == mixer.monitor.peak_since(6) == 0


@pytest.mark.parametrize("effect", [Delay(0.05), Reverb(wet=1)])
def test_an_effect_that_joins_a_sound_never_echoes_an_edge(rig, effect):
    rig.dc(group="fx", fade_in=0.01)
    before = rig.left(1000)
    rig.mixer.group("fx").effects = [effect]
    assert largest_step(before, rig.left(12_000)) < CLICK
