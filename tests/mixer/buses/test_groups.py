"""Scheduled gains, pitch, and many groups."""

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Delay, LowPass, Sound, restore, snapshot
from ecs_audio.mixer.buses import tree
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


@pytest.mark.parametrize("weights", [(0, 0, 0), (1, 0.2, 0.9)])
def test_a_virtual_loop_keeps_the_time_of_its_groups_pitch_and_its_states(make_rig, weights):
    def heard(far):
        rig = make_rig(world=True)
        sound = Sound("ramp", loop=True, x=far, group="sfx")
        esper.create_entity(sound)
        rig.mixer.states.define("slow", pitch={"sfx": 0.3})
        for (ratio, fade), weight in zip([(0.5, 0.1), (2, 0), (0.7, 0.3)], weights, strict=True):
            rig.mixer.states["slow"] = weight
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


@pytest.mark.parametrize("moves_a_frame", [1, 8])
@pytest.mark.parametrize("seed", range(5))
def test_any_moves_give_the_new_trees_level_with_no_click(make, compiled, seed, moves_a_frame):
    rig, random, names = make(), np.random.default_rng(seed), list("abcdef")
    gains = {name: random.uniform(0.3, 1) for name in names}
    parents = dict.fromkeys(names)
    for name in names:
        rig.mixer.set_group_gain(name, gains[name])
        rig.dc(group=name, gain=0.3)

    def lineage(name):
        return [name, *lineage(parents[name])] if name else []

    parts = [rig.left(100)]
    for _ in range(20 if compiled else 5):
        for child, parent in zip(random.choice(names, moves_a_frame), random.choice([*names, None], 8), strict=False):
            if child in lineage(parent):
                with pytest.raises(ValueError, match="cycle"):
                    rig.mixer.group(child).parent = parent
            else:
                rig.mixer.group(child).parent = parents[child] = parent
        parts.append(rig.left(300, block=int(random.choice([300, 41]))))
        expected = sum(np.prod([gains[member] for member in lineage(name)]) for name in names)
        assert parts[-1][-1] == pytest.approx(0.15 * expected, rel=1e-5)
        assert sum(voice.applied for voice in rig.mixer.voice_list()) == pytest.approx(0.3 * expected)
    assert largest_step(*parts) < CLICK and len({round(part[-1], 5) for part in parts}) > 2


def test_groups_that_swap_places_go_to_their_new_level_in_a_straight_line(rig):
    mixer = rig.mixer
    mixer.group("b").gain, mixer.group("c").gain = 0.5, 0.1
    rig.dc(group="a")
    mixer.group("a").parent, mixer.group("c").parent = "c", "b"
    rig.dc(group="b")
    rig.render(1000)
    mixer.group("c").parent, mixer.group("b").parent = None, "a"
    expected = np.interp(np.arange(400), [0, 256], [0.5 * (0.05 + 0.5), 0.5 * (0.1 + 0.05)])
    assert_allclose(rig.left(400, block=41), expected, atol=1e-6)


def test_a_fade_begins_at_the_update_that_sends_it_however_late(rig):
    rig.dc(group="g")
    rig.render(100)
    rig.mixer.set_group_gain("g", 0, fade=1000 / RATE)
    rig.mixer.backend.render(5000)
    assert_allclose(rig.left(1000), np.linspace(0.5, 0, 1000, endpoint=False), atol=1e-6)


def test_a_group_that_was_set_while_it_had_no_voice_joins_its_fades_in_step(rig):
    rig.mixer.set_group_gain("g", 0.5, fade=4000 / RATE)
    rig.mixer.set_group_gain("g", 1, fade=1000 / RATE, at=5000 / RATE)
    rig.mixer.group("g").duck(0.5, fade=0)
    rig.render(2000)
    rig.dc(group="g")
    expected = 0.25 * np.interp(np.arange(2000, 7000), [0, 4000, 5000, 6000], [1, 0.5, 0.5, 1])
    assert_allclose(rig.left(5000), expected, atol=1e-6)


def test_only_groups_with_a_voice_count_and_the_others_keep_their_settings(make_rig):
    rig = make_rig()
    mixer = rig.mixer
    mixer.set_group_gain("enemies", 0.5)
    for index in range(2200):
        group = mixer.group(f"enemy {index}")
        group.parent, group.gain = "enemies", 1 / (1 + index % 4)
        assert mixer.play("blip", group=group.name) and rig.left(400)[50] == np.float32(0.25 * group.gain)
    assert len(mixer.groups()) == 2201
    rig.dc(group="enemy 3")
    assert (rig.left(100) == 0.0625).all()


def test_the_limit_counts_voices_and_ancestors_and_frees_at_once(make_rig):
    rig = make_rig(max_voices=2000)
    mixer = rig.mixer
    handles = []
    for index in range(512):
        mixer.group(f"child {index}").parent = f"parent {index}"
        handles.append(rig.dc(group=f"child {index}", gain=1 / 512))
    before = rig.left(300)
    for one_more in (lambda: rig.dc(group="new"), lambda: setattr(mixer.group("child 0"), "parent", "new")):
        with pytest.raises(ValueError, match="1024 groups"):
            one_more()
    assert mixer.group("child 0").parent == "parent 0"
    mixer.stop(handles[1])
    mixer.set_group_gain("new", 50)
    rig.dc(group="new", gain=1 / 512 / 50, fade_in=256 / RATE)
    assert_allclose(np.append(before, rig.left(600)), 0.5, atol=2e-5)


def test_a_save_may_have_more_groups_than_can_sound(make_rig):
    rig = make_rig(world=True)
    for index in range(1100):
        rig.mixer.set_group_gain(f"g{index}", 0.5)
    saved = snapshot()
    rig.mixer.set_group_gain("g1099", 1)
    restore(saved)
    rig.dc(group="g1099")
    assert rig.settled()[0] == 0.25


def test_past_the_limit_the_pass_plays_every_sound_that_has_room(make_rig, caplog):
    rig = make_rig(world=True, max_voices=1100)
    sounds = [Sound("dc", loop=True, gain=1 / 2048, group=f"enemy {index}") for index in range(1030)]
    entities = [esper.create_entity(sound) for sound in sounds]
    for sound in sounds:
        rig.mixer.group(sound.group).parent = "enemies"
    esper.create_entity(Sound("dc", loop=True))
    assert rig.frames(2)[-1, 0] == 0.5 + 0.5 * 1023 / 2048 and "no room for the group" in caplog.text
    for entity in entities[:100]:
        esper.delete_entity(entity)
    assert rig.frames(70)[-1, 0] == 0.5 + 0.5 * 930 / 2048


def test_a_bus_is_not_passed_on_with_an_echo_in_it(make_rig, monkeypatch):
    monkeypatch.setattr(tree, "MAX_GROUPS", 1)
    rig = make_rig()
    rig.mixer.group("old").effects = [Delay(0.01, feedback=0.99)]
    rig.mixer.play("blip", group="old")
    rig.render(1000), rig.render(1000)
    rig.mixer.group("old").effects = []
    with pytest.raises(ValueError, match="no room"):
        rig.dc(group="new")
    for _ in range(3):
        rig.render(2000)
    rig.dc(group="new")
    assert (rig.left(2000) == 0.5).all()


def test_a_restored_fade_goes_on_from_where_it_was_saved(world):
    world.dc(group="g")
    world.mixer.set_group_gain("g", 0, fade=4000 / RATE)
    world.render(2000)
    restore(snapshot(positions=True))
    assert_allclose(world.left(2000), np.linspace(0.25, 0, 2000, endpoint=False), atol=1e-6)
