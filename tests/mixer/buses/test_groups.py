"""Scheduled gains, pitch, and many groups."""

import contextlib

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import LowPass, Sound
from tests.support.rig import CLICK, RATE, fit, frequency_of, largest_step, ramp


def test_a_group_has_the_mixers_settings_as_attributes(rig):
    mixer, group, handle = rig.mixer, rig.mixer.group("sfx"), rig.dc(group="sfx")
    group.gain = 0.5
    assert rig.settled()[0] == 0.25 and group.gain == mixer.group_gain("sfx") == 0.5
    group.muted = group.paused = True
    assert rig.settled()[0] == 0 and group.muted and group.paused and mixer.paused(handle)
    group.stop()
    assert not mixer.playing(handle)
    with pytest.raises(AttributeError):
        group.volume = 0


@pytest.mark.parametrize("name", ["g", "master"])
def test_scheduled_gains_begin_on_their_samples_with_no_update(rig, name):
    rig.dc(group="g")
    rig.mixer.set_group_gain(name, 1, fade=1000 / RATE, at=3001 / RATE)
    rig.mixer.set_group_gain(name, 0.7, at=1001 / RATE)
    rig.mixer.set_group_gain(name, 0.2, fade=500 / RATE, at=1001 / RATE)
    assert rig.mixer.group_gain(name) == 1
    expected = 0.5 * np.interp(np.arange(5000), [1001, 1501, 3001, 4001], [1, 0.2, 0.2, 1])
    assert_allclose(rig.left(5000, block=333), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_random_schedules_follow_their_curve_whether_or_not_the_group_sounds(make_rig, seed):
    rig, random, changes, out = make_rig(), np.random.default_rng(seed), {}, []
    silent_blocks = seed % 2 * 10
    for block in range(20):
        if block == silent_blocks:
            rig.dc(group="g")
        at, gain, frames = block * 500 + random.integers(1500), random.random(), random.integers(256, 2000)
        changes[at] = gain, frames
        rig.mixer.set_group_gain("g", gain, frames / RATE, at=at / RATE)
        rig.mixer.set_group_muted("g", False)  # Sends the schedule again.
        out.append(rig.left(500))
    expected = np.ones(12_000)
    for at, (gain, frames) in sorted(changes.items()):
        expected[at:] = np.interp(np.arange(12_000 - at), [0, frames], [expected[at], gain])
    assert_allclose(np.concatenate(out[silent_blocks:]), 0.5 * expected[500 * silent_blocks : 10_000], atol=1e-5)


def test_a_late_change_joins_its_fade_and_an_unscheduled_one_cancels_the_rest(rig):
    rig.dc(group="g")
    before = rig.left(2000)
    rig.mixer.set_group_gain("g", 0, fade=4000 / RATE, at=0)
    rig.mixer.set_group_gain("g", 0, at=5000 / RATE)
    late = rig.left(1001)
    assert late[-1] == pytest.approx(0.5 * 0.25) and rig.mixer.group_gain("g") == 0
    rig.mixer.set_group_gain("g", 0.6)
    after = rig.left(4000)
    assert after[-1] == pytest.approx(0.3) and largest_step(before, late, after) < CLICK


def test_pitch_multiplies_down_the_tree_from_a_voices_first_sample(rig):
    rig.mixer.group("steps").parent = "sfx"
    rig.mixer.group("sfx").pitch = 0.5
    rig.mixer.set_group_pitch("steps", 1.5)
    rig.mixer.play("ramp", group="steps", pitch=2)
    assert_allclose(rig.left(1000)[2:], 1.5 * ramp(RATE)[2:1000], atol=1e-6)
    rig.mixer.group("steps").parent = None
    assert np.diff(rig.left(2000)[[1000, 1999]])[0] == pytest.approx(3 * 999 / RATE, rel=1e-3)


def test_pitch_glides_and_a_voice_that_starts_meanwhile_joins_the_glide(make):
    for late in (0, 2400):
        rig = make()
        rig.mixer.set_group_pitch("master", 0.5, fade=0.2)
        rig.render(late)
        rig.mixer.play("ramp", group="sfx")
        rates = np.interp(late + np.arange(12_000), [0, 9600], [1, 0.5])
        assert_allclose(rig.left(12_000) * RATE, np.cumsum(rates) - rates, atol=3)


def test_a_virtual_loop_keeps_the_time_of_its_groups_pitch(make_rig):
    def heard(far):
        rig = make_rig(world=True)
        sound = Sound("ramp", loop=True, x=far, group="sfx")
        esper.create_entity(sound)
        for ratio, fade in [(0.5, 0.1), (2, 0), (0.7, 0.3)]:
            rig.mixer.set_group_pitch("sfx", ratio, fade)
            rig.frames(8)
        assert rig.mixer.virtual(sound.voice) == (far > 50)
        sound.x = 1
        out = rig.frames(10)[-2000:]
        rig.mixer.destroy()
        esper.clear_database()
        return out

    assert_allclose(heard(500), heard(1), atol=1e-4)


def test_a_group_for_each_entity_can_be_made_and_dropped_for_ever(make_rig):
    rig = make_rig()
    mixer = rig.mixer
    held, effects, lease = mixer.group("held"), mixer.group("fx").effects, mixer.group("a").duck_under("b")
    mixer.group("child").parent, mixer.volumes["slider"], mixer.group("slow").pitch = "parent", 0.5, 0.5
    mixer.set_group_gain("later", 0, at=1000)
    for index in range(2500):
        name = f"entity {index}"
        mixer.set_group_gain(name, 0.5)
        assert mixer.play("blip", group=name) and rig.left(400)[50] == 0.25
        mixer.set_group_gain(name, 1)
    names = set(mixer.groups())
    assert names >= {"a", "child", "parent", "slider", "slow", "later"} and not names & {"held", "fx"}
    lease.release()
    held.gain = 0.5
    effects.append(LowPass(440))
    mixer.group("fx").parent = held
    mixer.play("sine", group="fx")
    out = rig.left(9600)[4800:]
    assert fit(out, 440)[0] == pytest.approx(0.25 * 0.5**0.5, rel=1e-3) and frequency_of(out) == pytest.approx(440)


def test_a_thousand_sounding_groups_move_in_one_frame_with_no_click(make_rig):
    rig, random = make_rig(max_voices=1000), np.random.default_rng(0)
    for index in range(1000):
        rig.dc(group=f"g{index}", gain=0.001)
    before = rig.left(300)
    rig.mixer.set_group_gain("g0", 0.5)
    for index in range(1, 1000):
        rig.mixer.group(f"g{index}").parent = f"g{random.integers(index)}"
    after = rig.left(600)
    assert after[-1] == pytest.approx(0.25, rel=1e-4) and largest_step(before, after) < CLICK


def test_two_groups_can_swap_places_in_one_frame(rig):
    mixer = rig.mixer
    mixer.group("a").parent = "b"
    mixer.group("a").gain, mixer.group("b").gain = 0.5, 0.25
    rig.dc(group="a"), rig.dc(group="b")
    before = rig.left(1000)
    mixer.group("a").parent, mixer.group("b").parent = None, "a"
    after = rig.left(1000)
    assert after[-1] == 0.5 * (0.5 + 0.125) and largest_step(before, after) < CLICK


@pytest.mark.parametrize("seed", range(10))
def test_any_moves_in_one_frame_give_the_new_trees_level_with_no_click(make_rig, seed):
    rig, random, names = make_rig(), np.random.default_rng(seed), list("abcdef")
    groups = {name: rig.mixer.group(name) for name in names}
    for name, group in groups.items():
        group.gain = random.uniform(0.3, 1)
        rig.dc(group=name, gain=0.3)

    def gain_of(name):
        return groups[name].gain * gain_of(groups[name].parent) if name else 1

    parts = [rig.left(100)]
    for _ in range(20):
        for child, parent in random.choice([*names, None], (8, 2)):
            with contextlib.suppress(ValueError, KeyError):
                groups[child].parent = parent
        parts.append(rig.left(300, block=int(random.choice([300, 41]))))
        assert parts[-1][-1] == pytest.approx(0.15 * sum(map(gain_of, names)), rel=1e-5)
    assert largest_step(*parts) < CLICK
