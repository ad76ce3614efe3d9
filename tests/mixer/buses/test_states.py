"""States: their gains, pitches and low-passes, by rendered samples."""

import math

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from ecs_audio import Listener, Reverb, Sound, Zone, observe, restore, snapshot, why_silent
from tests.support.rig import CLICK, RATE, decibels, fit, largest_step, tone


def frames_of(rig, count):
    return np.concatenate([rig.left(800) for _ in range(count)])


def test_a_gain_follows_the_weight_with_no_further_update(rig):
    states = rig.mixer.states
    states.define("hurt", fade=0.1, gain={"music": 0.2})
    rig.dc(group="music")
    rig.render(100)
    states["hurt"] = 0.5
    weights = np.minimum(0.5, np.arange(3000) / 4800)
    assert_allclose(rig.left(3000, block=333), 0.5 * (1 - 0.8 * weights), atol=1e-6)
    assert states["hurt"] == states.weight("hurt") == 0.5 and rig.mixer.group_gain("music") == 1
    states["hurt"] = -3
    assert_allclose(rig.left(3000), 0.5 * (1 - 0.8 * (0.5 - weights)), atol=1e-6)


def test_states_multiply_and_the_deepest_duck_multiplies_them(rig):
    states = rig.mixer.states
    states.define("a", gain={"sfx": 0.2})
    states.define("b", fade=0.1, gain={"sfx": 2, "master": 0.5})
    rig.dc(group="sfx")
    rig.render(800)
    states["a"] = states["b"] = True
    a = np.minimum(1, np.arange(12_800) / 12_000)
    b = np.minimum(1, np.arange(12_800) / 4800)
    assert_allclose(frames_of(rig, 16), 0.5 * (1 - 0.8 * a) * (1 + b) * (1 - 0.5 * b), atol=0.01)
    with rig.mixer.group("sfx").duck(0.5, 0), rig.mixer.group("sfx").duck(0.25, 0):
        assert rig.settled()[0] == pytest.approx(0.1 * 0.25)


def test_overlapping_states_arrive_after_a_single_update(rig):
    for name, fade in {"a": 0.05, "b": 0.1}.items():
        rig.mixer.states.define(name, fade=fade, gain={"master": 0.5}, pitch={"master": 0.5})
        rig.mixer.states[name] = 1
    rig.mixer.play("ramp")
    assert np.diff(rig.left(6000)[[4900, 5900]])[0] == pytest.approx(0.25 * 0.25 * 1000 / RATE, rel=1e-3)


def test_a_state_with_no_fade_reaches_a_voice_from_its_first_sample(rig):
    rig.render(100)
    rig.mixer.states.define("s", fade=0, gain={"sfx": 0.5}, low_pass={"master": 500})
    rig.mixer.states["s"] = 1
    rig.mixer.play(rig.add("impulse", [1.0]), group="sfx")
    expected = signal.lfilter(*signal.butter(2, 500, fs=RATE), 0.5 * signal.unit_impulse(1000))
    assert_allclose(rig.left(1000), expected, atol=1e-6)


def test_a_pitch_moves_in_octaves_and_reaches_descendants(rig):
    rig.mixer.group("steps").parent = "sfx"
    rig.mixer.group("steps").pitch = 1.5
    rig.mixer.states.define("slow", pitch={"sfx": 0.25})
    rig.mixer.states["slow"] = 1
    rig.mixer.play("ramp", group="steps")
    rates = 1.5 * 0.25 ** np.minimum(1, np.arange(16_000) / 12_000)
    # A straight line from 1 to 0.25 would be 1,500 frames ahead by the end.
    assert_allclose(frames_of(rig, 20) * RATE, np.cumsum(rates) - rates, atol=25)
    assert rig.mixer.group("sfx").pitch == 1


def test_markers_follow_a_states_pitch(make_rig):
    rig = make_rig(catalogue={"line": {"path": "dc", "markers": {"word": 0.1}}})
    rig.mixer.states.define("slow", fade=0, pitch={"master": 0.5})
    rig.mixer.states["slow"] = 1
    times = []
    rig.mixer.play("line", on_marker=lambda *_: times.append(rig.mixer.time))
    frames_of(rig, 20)
    assert times == [pytest.approx(0.2, abs=0.02)]


@pytest.mark.parametrize(("weights", "hertz"), [((1, 0), 2000), ((1, 1), 200), ((0.2, 0.5), 2000), ((1, 0.25), 2000)])
def test_the_lowest_cutoff_wins_and_is_a_butterworth_filter(rig, weights, hertz):
    for name, cutoff, weight in zip("ab", (2000, 200), weights, strict=True):
        rig.mixer.states.define(name, fade=0, low_pass={"sfx": cutoff})
        rig.mixer.states[name] = weight
    rig.mixer.play(rig.add("impulse", [1.0]), group="sfx")
    expected = signal.lfilter(*signal.butter(2, hertz, fs=RATE), signal.unit_impulse(1000))
    assert_allclose(rig.left(1000), expected, atol=1e-6)


def test_a_cutoff_glides_in_octaves_with_no_further_update(make_rig):
    rig = make_rig()
    rig.mixer.states.define("menu", fade=1, low_pass={"master": 200})
    rig.mixer.play(rig.add("t", tone(4000)), loop=True)
    rig.render(480)
    rig.mixer.states["menu"] = 1
    out = rig.left(RATE)
    for weight in (0.2, 0.5, 0.8):
        response = signal.freqz(*signal.butter(2, 20_000 * 0.01**weight, fs=RATE), [4000], fs=RATE)[1]
        middle = int(weight * RATE)
        assert decibels(fit(out[middle - 120 : middle + 120], 4000)[0] / (0.5 * abs(response[0]))) == pytest.approx(
            0, abs=0.2
        )


def test_at_weight_0_no_sample_changes(make):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, RATE)
    plain, rig = make(), make()
    rig.mixer.states.define("s", fade=0.02, gain={"sfx": 0.3}, low_pass={"sfx": 300, "master": 900})
    rig.mixer.states.define("unused", pitch={"sfx": 0.5})
    for each in (plain, rig):
        each.mixer.play(each.add("noise", noise), group="sfx")
    assert_array_equal(rig.left(1000), plain.left(1000))
    rig.mixer.states["s"] = 1
    assert np.abs(rig.left(2000) - plain.left(2000)).max() > 0.3
    rig.mixer.states["s"] = 0
    assert_array_equal(rig.left(3000)[1500:], plain.left(3000)[1500:])


def play_random_weights(rig, seed, count, block=None):
    random = np.random.default_rng(seed)
    states = rig.mixer.states
    rig.mixer.group("a").parent = "b"
    for name, fade in {"w": 0, "x": 0.03, "y": 0.25, "z": 0.25}.items():
        tables = {
            key: {str(group): random.uniform(*span) for group in random.choice(["a", "b", "master"], 2)}
            for key, span in {"gain": (0.3, 1), "pitch": (0.7, 1), "low_pass": (150, 3000)}.items()
        }
        states.define(name, fade=fade, **tables)
    rig.mixer.play(rig.add("t", tone(60)), loop=True, group="a")
    parts = [rig.left(700)]
    for _ in range(count):
        for name in states:
            states[name] = random.choice([0, 1, random.random()])
        parts.append(rig.left(int(random.integers(100, 1600)), block))
    return np.concatenate(parts)


@pytest.mark.parametrize("seed", range(4))
def test_random_weights_on_every_frame_never_click(make, compiled, seed):
    out = play_random_weights(make(), seed, 200 if compiled else 10)
    assert largest_step(out) < CLICK and np.abs(np.diff(out, 2)).max() < CLICK / 2 and out[700:].max() > 0.05


def test_the_block_size_and_the_engine_change_no_sample(make_rig):
    whole = play_random_weights(make_rig(), 5, 12)
    assert_allclose(play_random_weights(make_rig(), 5, 12, block=37), whole, atol=2e-5)
    assert_allclose(play_random_weights(make_rig(compiled=False), 5, 12), whole, atol=2e-5)


def test_a_low_pass_muffles_the_tail_of_its_groups_reverb(make_rig):
    def treble(weight):
        rig = make_rig()
        rig.mixer.group("sfx").effects = [Reverb(wet=1, damping=0)]
        rig.mixer.states.define("menu", fade=0, low_pass={"sfx": 300})
        rig.mixer.play(rig.add("impulse", [1.0]), group="sfx")
        rig.render(4800)
        rig.mixer.states["menu"] = weight
        return np.linalg.norm(np.diff(rig.left(4800)[1000:], 2))

    assert treble(1) < 0.01 * treble(0)


def test_defining_again_keeps_the_weight_and_lets_go_of_dropped_groups(rig):
    states = rig.mixer.states
    states.define("s", fade=0, gain={"a": 0.5})
    states["s"] = 1
    rig.dc(group="a"), rig.dc(group="b", gain=0.5)
    before = rig.left(1000)
    states.define("s", gain={"b": 0})
    after = rig.left(1000)
    assert (before[-1], after[-1], states["s"]) == (0.5, 0.5, 1) and largest_step(before, after) < CLICK
    states.define("s")
    assert rig.settled()[0] == 0.75


def test_a_state_is_left_out_of_loudness(make_rig):
    rig = make_rig(max_voices=1)
    rig.mixer.states.define("s", fade=0, gain={"quiet": 0.01})
    rig.mixer.states["s"] = 1
    handle = rig.dc(group="quiet")
    rig.render(1000)
    assert not rig.dc(gain=0.5) and rig.mixer.playing(handle)


def test_a_save_made_in_a_muffled_menu_restores_the_games_own_mix(make_rig):
    rig = make_rig(world=True)
    rig.mixer.set_group_gain("sfx", 0.5)
    rig.mixer.states.define("menu", fade=0, gain={"sfx": 0.1}, pitch={"sfx": 0.5}, low_pass={"sfx": 100})
    esper.create_entity(Sound("sine", loop=True, group="sfx"))
    rig.frames(1)
    before = snapshot()
    rig.mixer.states["menu"] = 1
    assert np.abs(rig.frames(5)[-800:]).max() < 0.01
    saved = snapshot()
    assert saved["groups"] == before["groups"]
    restore(saved)
    assert rig.mixer.states["menu"] == 1 and np.abs(rig.frames(5)[-800:]).max() < 0.01
    rig.mixer.states["menu"] = 0
    restore(saved)
    assert fit(rig.frames(8)[-2400:, 0], 440)[0] == pytest.approx(0.25, rel=1e-3)


def test_why_silent_and_observe_take_states_into_account(make_rig):
    rig = make_rig(world=True)
    rig.mixer.states.define("deaf", fade=0.05, gain={"sfx": 0})
    entity = esper.create_entity(Sound("dc", loop=True, group="sfx"))
    rig.mixer.states["deaf"] = 0.75
    rig.frames(4)
    assert observe().sources[0].gain.groups == 0.25 and why_silent(entity=entity) is None
    rig.mixer.states["deaf"] = 1
    rig.frames(2)
    assert why_silent(entity=entity) == "group_silent" and observe().states == {"deaf": 1}
    assert "the state 'deaf'" in observe().sources[0].detail and "deaf 1" in str(observe())


def test_mistakes_name_their_cause(make_rig):
    states = make_rig().mixer.states
    states.define("hurt")
    with pytest.raises(KeyError, match="Did you mean `hurt`"):
        states["hrut"] = 1
    with pytest.raises(KeyError, match="define"):
        states.weight("underwater")
    for bad in (math.nan, "1", None):
        with pytest.raises(ValueError, match="weight"):
            states["hurt"] = bad
    for keywords, words in [({"gain": 0.5}, "for each group"), ({"pitch": {"sfx": 0}}, "pitch of 'sfx'")]:
        with pytest.raises(ValueError, match=words):
            states.define("new", **keywords)
    with pytest.raises(AttributeError, match=r"states\['hurt'\]"):
        states.hurt = 1
    for written, read in [(math.inf, 1), (np.float32(0.5), 0.5), (np.False_, 0), (7, 1)]:
        states["hurt"] = written
        assert dict(states) == {"hurt": read}
    with pytest.raises(ValueError, match="1024 states"):
        for index in range(1024):
            states.define(f"s{index}")


def test_the_musics_beats_and_changes_follow_a_states_pitch(rig):
    mixer = rig.mixer
    mixer.states.define("slow", fade=0, pitch={"music": 0.5})
    mixer.states["slow"] = 1
    mixer.music.play("dc", fade=0, bpm=600)
    rig.render(2400)
    assert mixer.music.next("beat") == pytest.approx(0.2, abs=1e-3)
    mixer.music.play(rig.add("silence", np.zeros(RATE)), on="beat", fade=0)
    assert np.flatnonzero(frames_of(rig, 12) < 0.5)[0] == pytest.approx(9600 - 2400, abs=2)


@pytest.mark.parametrize("config", [{"channels": 1}, {"channels": 8}, {"hrtf": True}, {"frequency": 8000}])
def test_a_low_pass_filters_every_speaker_at_any_rate(make_rig, config):
    def heard(weight):
        rig = make_rig(**config)
        rig.mixer.states.define("s", fade=0, low_pass={"sfx": 200})
        rig.mixer.states["s"] = weight
        for x, z in [(1, 0.2), (-1, 0), (0.1, -1), (0, 1)]:
            rig.mixer.play("sine", group="sfx", x=x, z=z)
        return rig.render(2000), rig.rate

    (plain, rate), (muffled, _) = heard(0), heard(0.5)
    assert_allclose(muffled, signal.lfilter(*signal.butter(2, 2000, fs=rate), plain, axis=0), atol=1e-5)


def test_a_zone_raises_a_state_by_how_far_the_listener_is_in_it(world):
    states = world.mixer.states
    states.define("indoors", fade=0.02, gain={"rain": 0})
    world.dc(group="rain")
    ears = Listener(x=100)
    esper.create_entity(ears)
    zone = esper.create_entity(Zone(radius=5, fade=4, state="indoors", reverb=None))
    parts = []
    for x, written, weight in [(100, 0, 0), (7, 0, 0.5), (7, 0.75, 0.75), (0, 0.25, 1), (100, 0.25, 0.25), (0, 0, 1)]:
        ears.x, states["indoors"] = x, written
        parts.append(world.frames(3)[:, 0])
        assert parts[-1][-1] == pytest.approx(0.5 * (1 - weight)) and states["indoors"] == written
    esper.delete_entity(zone)
    parts.append(world.frames(3)[:, 0])
    assert parts[-1][-1] == 0.5 and largest_step(*parts) < CLICK and observe().room is None


def test_a_world_that_is_left_lets_go_of_its_zones_states(make_rig):
    rig = make_rig(world=True)
    rig.mixer.states.define("indoors", fade=0, gain={"master": 0.5})
    rig.dc()
    esper.create_entity(Zone(radius=5, state="indoors"))
    assert rig.frames(2)[-1, 0] == 0.25
    esper.switch_world("menu")
    assert rig.frames(30)[-1, 0] == 0.5


def test_a_zones_unknown_state_is_logged_once_and_acts_when_it_is_defined(make_rig, caplog):
    rig = make_rig(world=True)
    rig.mixer.states.define("indoor")
    rig.dc()
    esper.create_entity(Zone(radius=5, state="indoors", reverb=None))
    assert rig.frames(3)[-1, 0] == 0.5 and len(caplog.records) == 1 and "`indoor`" in caplog.text
    rig.mixer.states.define("indoors", fade=0, gain={"master": 0.5})
    assert rig.frames(2)[-1, 0] == 0.25
