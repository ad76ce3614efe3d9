"""Ducks that hold, and a game that asks for the same thing on every frame."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import Delay, LowPass, Reverb
from tests.support.rig import CLICK, RATE, largest_step, tone


def test_a_duck_holds_through_a_gap_and_comes_back_over_its_release(rig):
    rig.mixer.group("music").duck_under("speech", gain=0.5, fade=0.02, hold=0.05, release=0.1)
    rig.dc(group="music", stereo=True, right=0)
    parts = []
    for frame in range(18):
        if frame in (1, 5):
            line = rig.dc(group="speech", stereo=True, left=0)
        if frame in (3, 6):
            rig.mixer.stop(line)
        parts.append(rig.left(800))
    expected = np.interp(np.arange(18 * 800), [800, 1760, 7200, 12_000], [0.5, 0.25, 0.25, 0.5])
    assert_allclose(np.concatenate(parts), expected, atol=1e-6)


def test_release_is_the_fade_if_unset_and_a_released_lease_does_not_hold(rig):
    lease = rig.mixer.group("music").duck_under("speech", gain=0, fade=0.02, hold=9)
    rig.dc(group="music", stereo=True, right=0), rig.dc(group="speech", stereo=True, left=0)
    assert rig.settled()[0] == 0
    lease.release()
    assert_allclose(rig.left(1200), np.interp(np.arange(1200), [0, 960], [0, 0.5]), atol=1e-6)


@pytest.mark.parametrize("bad", [{"hold": -1}, {"release": float("nan")}, {"gain": 2}])
def test_a_bad_duck_is_refused(make_rig, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_rig().mixer.group("music").duck_under("speech", **bad)


def raise_state(mixer):
    mixer.states.define("s", fade=0.1, gain={"g": 0.5}, pitch={"g": 0.5}, low_pass={"g": 300})
    mixer.states["s"] = 1


REPEATABLE = {
    "gain": lambda mixer: mixer.set_group_gain("g", 0.1, fade=0.1),
    "gain at once": lambda mixer: setattr(mixer.group("g"), "gain", 0.1),
    "scheduled gain": lambda mixer: mixer.set_group_gain("g", 0.1, fade=0.05, at=0.06),
    "master gain": lambda mixer: mixer.set_group_gain("master", 0.1, fade=0.1),
    "pitch": lambda mixer: mixer.set_group_pitch("g", 0.5, fade=0.1),
    "stop": lambda mixer: mixer.stop_group("g", fade_out=0.1),
    "stop all": lambda mixer: mixer.stop_all(fade_out=0.1),
    "mute": lambda mixer: mixer.set_group_muted("g", True),
    "pause": lambda mixer: mixer.pause_group("g"),
    "slider": lambda mixer: mixer.volumes.update(g=0.5),
    "parent": lambda mixer: setattr(mixer.group("g"), "parent", "half"),
    "effects": lambda mixer: setattr(mixer.group("g"), "effects", [LowPass(200), Delay(0.02), Reverb()]),
    "duck": lambda mixer: mixer.group("g").duck(0.2, fade=0.1),
    "duck under": lambda mixer: mixer.group("g").duck_under("speech", fade=0.1),
    "hold": lambda mixer: mixer.hold(),
    "state": raise_state,
}


def heard_with(rig, ask, times):
    rig.mixer.set_group_gain("half", 0.5)
    rig.mixer.play("sine", loop=True, group="g"), rig.dc(group="speech", gain=0.1)
    rig.render(800)
    parts = []
    for frame in range(12):
        if frame < times:
            ask(rig.mixer)
        parts.append(rig.left(800))
    return np.concatenate(parts)


@pytest.mark.parametrize("ask", REPEATABLE.values(), ids=REPEATABLE)
def test_asking_on_every_frame_sounds_as_asking_once(make_rig, ask):
    never, once, always = (heard_with(make_rig(), ask, times) for times in (0, 1, 12))
    assert np.abs(once - never).max() > 0.1
    assert_allclose(always, once, atol=1e-6)


def test_a_fade_of_another_length_is_a_new_fade(rig):
    rig.dc(group="g")
    rig.mixer.set_group_gain("g", 0, fade=0.1)
    rig.render(2400)
    rig.mixer.set_group_gain("g", 0, fade=0.01)
    assert_allclose(rig.left(600), np.interp(np.arange(600), [0, 480], [0.25, 0]), atol=1e-6)


@pytest.mark.parametrize("gain_at", [lambda frame: 0.3, lambda frame: 1 - frame / 2000, lambda frame: frame % 7 / 7])
def test_ducks_and_effects_that_are_asked_for_on_every_frame_do_not_pile_up(make_rig, gain_at):
    rig = make_rig()
    music = rig.mixer.group("music")
    rig.mixer.play(rig.add("t", tone(60)), loop=True, group="music"), rig.dc(group="speech", gain=0.01)

    def play(frames):
        last = rig.left(200)
        for frame in frames:
            music.duck_under("speech", gain=gain_at(frame), fade=0.05)
            music.effects = [LowPass(5000), Delay(wet=0)]
            previous, last = last, rig.left(200)
            assert largest_step(previous, last) < CLICK

    tracemalloc.start()
    play(range(50))
    gc.collect()
    before = tracemalloc.get_traced_memory()[0]
    play(range(50, 350))
    gc.collect()
    grown = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    assert grown < 40_000  # A duck takes 500 bytes.
    deepest = min(map(gain_at, range(350)))
    assert rig.left(4800)[2400:].max() == pytest.approx(0.5 * deepest + 0.005, abs=1e-3)


@pytest.mark.parametrize(("kind", "level"), [("hold", 0), ("duck", 0.25)])
def test_the_last_lease_ends_a_hold_or_a_duck_that_was_asked_for_on_every_frame(rig, kind, level):
    def ask():
        return rig.mixer.hold() if kind == "hold" else rig.mixer.group("sfx").duck(0.5, 0)

    rig.dc(group="sfx")
    kept = ask()
    for last_level in level, 0.5:
        for _ in range(5):
            lease = ask()
            assert rig.settled()[0] == level
        lease.release()
        assert rig.settled()[0] == last_level
        kept.release()


def test_a_duck_whose_lease_is_kept_outlives_its_twins(rig):
    music = rig.mixer.group("music")
    rig.dc(group="music")
    kept = music.duck(0.25, 0)
    for _ in range(3):
        music.duck(0.5, 0)
    assert rig.settled()[0] == 0.125
    kept.release()
    assert rig.settled()[0] == 0.25


@pytest.mark.parametrize("fade", [0, 0.1])
@pytest.mark.parametrize("effect", [lambda: Reverb(decay=9, wet=1), lambda: Delay(0.01, feedback=0.95)])
def test_stop_all_ends_tails_over_its_fade_and_the_effect_then_works_as_new(make_rig, effect, fade):
    rig = make_rig()
    rig.mixer.group("g").effects = [effect()]
    burst = rig.add("burst", tone(100, 960, level=0.2) * np.hanning(960))
    rig.mixer.play(burst, group="g")
    first = rig.left(9600)
    rig.mixer.stop_all(fade)
    end = round(fade * RATE) + 1400
    out = np.concatenate([rig.left(800) for _ in range(12)])
    assert out[: end - 1400 or 500][-500:].any() and not out[end:].any() and largest_step(first, out) < CLICK
    assert_array_equal(np.concatenate([rig.left(800) for _ in range(3)]), 0)
    rig.mixer.play(burst, group="g")
    assert_allclose(rig.left(9600), first, atol=0.02 * np.abs(first).max())


def test_stop_all_leaves_alone_an_effect_that_is_silent(rig):
    rig.mixer.group("g").effects = [Delay(0.01, feedback=0)]
    rig.render(100)
    rig.mixer.stop_all(5)
    rig.mixer.play("blip", group="g")
    assert rig.left(600)[500] == 0.25
