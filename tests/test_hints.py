"""A name that is wrong is met with the cure, and one that may be right is left alone."""

import esper
import pytest

import ecs_audio
from ecs_audio import Catalogue, CatalogueError, Sound


@pytest.mark.parametrize(
    ("option", "hint"),
    [("fade_out", r"stop\(handle, fade_out\)"), ("fade", "fade_in"), ("on_finish", "on_end"), ("gian", "`gain`")],
)
def test_an_option_that_play_does_not_have(make_rig, option, hint):
    mixer = make_rig(world=True).mixer
    entity = esper.create_entity()
    for play in (mixer.play, lambda clip, **options: ecs_audio.play_one_shot(entity, clip, **options)):
        with pytest.raises(TypeError, match=hint):
            play("dc", **{option: 1})


def test_a_function_for_a_sound_is_met_with_the_event():
    with pytest.raises(TypeError, match="sound_finished"):
        Sound("dc", on_end=print)


def test_volume_in_a_catalogue():
    with pytest.raises(CatalogueError, match="`gain`"):
        Catalogue({"hit": {"path": "hit.wav", "volume": 0.5}})


@pytest.mark.parametrize(("typed", "meant"), [("musci", "music"), ("Master", "master"), ("SFX", "sfx")])
def test_a_mistyped_group_is_named_once_beside_the_right_one(make_rig, caplog, typed, meant):
    rig = make_rig()
    rig.dc(group="sfx")
    for _ in range(3):
        rig.mixer.volumes[typed] = 0.5
        rig.dc(group=typed)
        rig.render(10)
    [message] = caplog.messages
    assert repr(typed) in message and repr(meant) in message


def test_groups_whose_names_are_only_alike_get_no_warning(make_rig, caplog):
    rig = make_rig()
    for name in ("voice", "voices", "enemy12", "enemy21", "left top", "top left", "a", "A", "magic", "caster"):
        rig.dc(group=name)
    for name in ("wheel_fl", "wheel_lf", "form", "from"):
        rig.dc(group=name)
    assert not caplog.records
