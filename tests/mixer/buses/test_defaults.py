"""The play options that a group gives its voices."""

import esper
import pytest

from ecs_audio import Listener, Sound, play_one_shot, restore, snapshot
from tests.support.rig import CENTRE


def level_at_11(max_distance):
    """Of "dc", 11 m ahead, by the linear model."""
    return pytest.approx(0.5 * CENTRE * (1 - 10 / (max_distance - 1)), rel=1e-4)


def test_a_call_wins_over_an_entry_that_over_the_group_and_that_over_its_ancestors(make):
    rig = make(catalogue={"far": {"path": "dc", "max_distance": 81, "group": "steps"}})
    mixer = rig.mixer
    mixer.group("master").defaults = {"max_distance": 21, "rolloff": 1}
    mixer.group("sfx").defaults["max_distance"] = 41
    mixer.group("steps").parent = "sfx"
    for clip, options, max_distance in [
        ("dc", {}, 21),
        ("dc", {"group": "never named"}, 21),
        ("dc", {"group": "steps"}, 41),
        ("far", {}, 81),
        ("far", {"max_distance": 31}, 31),
    ]:
        mixer.play(clip, z=-11, **options)
        assert rig.left(1000)[-1] == level_at_11(max_distance)
        mixer.stop_all()


def test_a_voice_reads_them_once_at_its_start(make_rig):
    rig = make_rig(world=True)
    rig.mixer.group("sfx").defaults["max_distance"] = 21
    sound = Sound("dc", loop=True, z=-11, group="sfx")
    esper.create_entity(sound)
    assert rig.frames(2)[-1, 0] == level_at_11(21) and sound.max_distance is None
    rig.mixer.group("sfx").defaults["max_distance"] = 41
    sound.priority = 1
    assert rig.frames(2)[-1, 0] == level_at_11(21)
    sound.playing = False
    rig.frames(1)
    sound.playing = True
    assert rig.frames(2)[-1, 0] == level_at_11(41)


def test_a_one_shot_keeps_them_through_a_save_and_a_short_hum_does_not_cut_them(make_rig):
    rig = make_rig(world=True)
    rig.mixer.group("master").defaults["max_distance"] = 201
    esper.create_entity(Listener())
    play_one_shot(esper.create_entity(Sound("dc", loop=True, gain=0, z=-11, max_distance=60)), "dc")
    assert rig.frames(2)[-1, 0] == level_at_11(201)
    restore(snapshot(positions=True))
    assert rig.frames(2)[-1, 0] == level_at_11(201)


def test_variances_and_priority_are_inherited_but_not_by_music(make_rig):
    rig = make_rig(max_voices=21, seed=0)
    mixer = rig.mixer
    mixer.group("master").defaults = {"pitch_variance": 0.2, "priority": 5}
    mixer.music.play("dc")
    assert all(rig.dc() for _ in range(20)) and not rig.dc(priority=4, gain=9)
    music, *pitches = [voice.pitch for voice in mixer.voice_list()]
    assert music == 1 and len(set(pitches)) == 20 and 0.8 <= min(pitches) < 0.9 < 1.1 < max(pitches) <= 1.2


def test_an_inherited_distance_gives_way_to_a_nearer_one_that_it_clashes_with(make_rig):
    rig = make_rig()
    rig.mixer.group("master").defaults = {"ref_distance": 30, "max_distance": 300}
    rig.mixer.group("small").defaults = {"max_distance": 21}
    for options in ({"max_distance": 21}, {"group": "small"}):
        rig.dc(z=-11, **options)
        assert rig.left(1000)[-1] == level_at_11(21)
        rig.mixer.stop_all()


def test_bad_defaults_are_refused_and_change_nothing(make_rig):
    defaults = make_rig().mixer.group("sfx").defaults
    defaults.update(max_distance=9, walls=False)
    for name, value, words in [
        ("gain", 0.5, "cannot hold `gain`"),
        ("rolof", 1, "`rolloff`"),
        ("send", -1, "send"),
        ("ref_distance", 10, "less than"),
    ]:
        with pytest.raises(ValueError, match=words):
            defaults[name] = value
    del defaults["walls"]
    assert defaults == {"max_distance": 9}


@pytest.mark.parametrize(
    ("defaults", "distance", "gain"),
    [({"ref_distance": 80}, 80 + 980, 0.75), ({"max_distance": 0.5}, 0.255, 0.5)],
)
def test_one_distance_that_clashes_with_the_usual_other_keeps_their_proportion(rig, defaults, distance, gain):
    rig.mixer.group("master").defaults = defaults
    rig.dc(z=-distance)
    assert rig.left(1000)[-1] == pytest.approx(0.5 * CENTRE * gain, rel=1e-4)
