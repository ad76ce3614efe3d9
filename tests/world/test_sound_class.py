"""The class `Sound`: what "not given" means, copies, subclasses and proxies."""

import copy
import dataclasses
import functools
import inspect
import pickle
import sys
import weakref
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import esper
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Audio, Listener, Reverb, Sound, Sounds, Walls, Zone
from ecs_audio.mixer.link import AudioKeywords
from tests.support.rig import at_sides
from tests.world.scene import Voice


@pytest.fixture
def world(make_rig):
    """Its "fire" is 100 frames long, and loops at a quarter of full scale if the catalogue is obeyed."""
    rig = make_rig(world=True, catalogue={"fire": {"path": "blip", "loop": True, "group": "half"}})
    rig.mixer.set_group_gain("half", 0.5)
    return rig


def heard(world, sound):
    esper.clear_database()
    esper.create_entity(sound)
    return world.frames(3)[-1]


@dataclass
class Torch(Sound):
    fuel: float = 1.0


@dataclass(slots=True)
class Slotted(Sound):
    gain: float = 0.5
    fuel: float = 1.0
    notes: list[str] = field(default_factory=list)


def through_a_save(sound):
    esper.create_entity(sound)
    ecs_audio.restore(ecs_audio.snapshot())
    ((_, restored),) = esper.get_component(type(sound))
    return restored


COPIES = {
    "itself": lambda sound: sound,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda sound: pickle.loads(pickle.dumps(sound)),
    "replace": lambda sound: dataclasses.replace(sound, priority=1),
    "asdict": lambda sound: type(sound)(**dataclasses.asdict(sound)),
    "repr": lambda sound: eval(repr(sound)),
    "save": through_a_save,
}


@pytest.mark.parametrize("kind", [Sound, Torch])
@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize(("given", "level"), [({}, 0.25), ({"loop": False}, 0), ({"group": None}, 0.5)], ids=str)
def test_an_option_is_left_to_the_catalogue_only_if_nobody_gave_it(world, kind, way, given, level):
    sound = COPIES[way](kind("fire", **given))
    assert sound.loop is False and sound.group is None
    assert heard(world, sound).tolist() == [level, level]


@pytest.mark.parametrize("kind", [Sound, Torch])
def test_replace_and_writes_can_give_an_option_its_default_value(world, kind):
    assert not heard(world, dataclasses.replace(kind("fire"), loop=False)).any()
    written = kind("fire")
    written.loop = False
    assert not heard(world, written).any() and written != kind("fire")
    del written.loop
    written.voice = 0
    assert written == kind("fire") and heard(world, written)[0] == 0.25


def test_a_dataclass_subclass_checks_its_values_and_takes_a_place_of_zero(world):
    with pytest.raises(ValueError, match="gain"):
        Torch("fire", gain=-1)
    world.mixer.listener.x = 25.5
    assert_allclose(heard(world, Torch("fire", x=0)), at_sides(0.125, 0), atol=1e-6)


class Quiet:
    gain = 0.5


class Looping:
    loop = True


class ToTheRight:
    x = 25.5


@dataclass
class FromField(Sound):
    gain: float = field(default=0.5)
    loop: bool = field(default=True)


class FromMixins(Quiet, Looping, Sound):
    pass


class PlacedByMixin(ToTheRight, Looping, Sound):
    pass


@dataclass
class DataclassWithMixin(Looping, Sound):
    gain: float = 0.5


class WithConstructor(Sound):
    def __init__(self, clip):
        super().__init__(clip, loop=True, gain=0.5)


@pytest.mark.parametrize("kind", [FromField, FromMixins, DataclassWithMixin, WithConstructor, PlacedByMixin])
def test_a_subclass_hears_what_it_reads_back(world, kind):
    sound = kind("blip")
    expected = at_sides(0, 0.25) if kind is PlacedByMixin else [0.25, 0.25]
    assert sound.loop is True
    assert_allclose(heard(world, sound), expected, atol=1e-6)
    sound.loop = False
    assert sound.loop is False and not world.frames(3)[-1].any() and sound.voice < 0


@pytest.mark.parametrize("decorate", [lambda kind: kind, dataclass, dataclass(slots=True)])
def test_a_subclass_has_the_defaults_of_all_its_bases_and_the_first_wins(world, decorate):
    loops = type("Loops", (Sound,), {"loop": True, "pitch_variance": 0.0})
    halved = type("Halved", (Sound,), {"group": "half", "loop": False})
    sound = decorate(type("Both", (loops, halved), {}))("blip")
    assert (sound.loop, sound.group) == (True, "half")
    assert_array_equal(heard(world, sound), [0.25, 0.25])


@pytest.mark.parametrize("target", ["the class", "its base", "its mixin"])
def test_a_default_that_is_set_after_the_class_was_made_is_heard(world, target):
    mixin = type("Mixin", (), {})
    base = type("Base", (mixin, Sound), {})
    kind = type("Fire", (base,), {})
    owner = {"the class": kind, "its base": base, "its mixin": mixin}[target]
    for group, gain, level in [("half", 0.5, 0.125), ("other", 0.25, 0.125), ("half", 1.0, 0.25)]:
        owner.loop = True
        owner.group = group
        owner.gain = gain
        base("blip")
        sound = kind("blip")
        assert (sound.loop, sound.group, sound.gain) == (True, group, gain)
        assert_array_equal(heard(world, sound), [level, level])
        sound.loop = False
        assert not world.frames(3)[-1].any()


def test_a_sound_that_is_playing_still_takes_writes_after_its_class_gets_a_default(world):
    kind = type("Fire", (Sound,), {})
    sound = kind("blip", loop=True)
    assert heard(world, sound)[0] == 0.5
    kind.group = "half"
    assert world.frames(2)[-1, 0] == 0.5 and sound.group is None
    sound.group = "half"
    assert world.frames(2)[-1, 0] == 0.25


@pytest.mark.parametrize("decorate", [lambda kind: kind, dataclass])
def test_properties_are_read_on_every_frame(world, caplog, decorate):
    body = SimpleNamespace(x=25.5, asleep=False, behind_door=0.0)

    @decorate
    class Attached(Sound):
        x = property(lambda self: body.x)
        paused = property(lambda self: body.asleep)
        occlusion = property(lambda self: body.behind_door)

    sound = Attached("dc", loop=True)
    assert_allclose(heard(world, sound), at_sides(0, 0.25), atol=1e-6)
    body.x = -25.5
    body.behind_door = 1.0
    assert_allclose(world.frames(8)[-1], at_sides(0.25 * 0.25, 0), atol=1e-4)
    assert not caplog.records
    del body.x, body.behind_door
    assert_allclose(world.frames(2)[-1], at_sides(0.25 * 0.25, 0), atol=1e-4)
    assert len(caplog.records) == 1
    body.asleep = True
    assert not world.frames(2)[-1].any()
    with pytest.raises(AttributeError):
        sound.x = 3


@pytest.mark.parametrize(
    "members", [{"start": lambda self: None}, {"voice": "alto"}, {"gain": functools.cached_property(lambda self: 1)}]
)
def test_a_subclass_that_cannot_work_is_refused_when_it_is_made(members):
    with pytest.raises(TypeError, match=next(iter(members))):
        type("Broken", (Sound,), members)


@pytest.mark.parametrize("way", [way for way in COPIES if way != "replace"])
def test_a_subclass_with_slots_keeps_its_own_fields(world, way):
    sound = Slotted("fire", fuel=0.3, notes=["lit"])
    twin = COPIES[way](sound)
    assert twin == sound and (twin.fuel, twin.notes) == (0.3, ["lit"])
    assert heard(world, twin)[0] == 0.125
    twin.paused = True
    assert not world.frames(2)[-1].any()


class Wrapper:
    def __init__(self, sound):
        self.sound = sound

    def __getattr__(self, name):
        return getattr(self.sound, name)


def test_a_proxy_plays_and_saves_as_its_sound(world):
    first, second = Sound("dc", loop=True, gain=0.5), Sound("dc", loop=True, gain=0.25)
    esper.create_entity(Sounds(a=weakref.proxy(first)))
    esper.add_component(esper.create_entity(), Wrapper(second), type_alias=Sound)
    assert world.frame()[-1, 0] == 0.375
    first.gain, second.paused = 1, True
    assert world.frames(2)[-1, 0] == 0.5
    ecs_audio.restore(ecs_audio.snapshot())
    assert world.frames(2)[-1, 0] == 0.5


def test_a_wrapper_of_a_zone_is_heard(world):
    world.mixer.states.define("quiet", gain={"hum": 0.5})
    esper.add_component(esper.create_entity(), Wrapper(Zone(radius=9, reverb=None, state="quiet")), type_alias=Zone)
    esper.create_entity(Sound("dc", loop=True, group="hum"))
    assert world.frames(40)[-1, 0] == pytest.approx(0.25)


def test_a_dead_proxy_or_a_stranger_harms_no_other_sound(world, caplog):
    sound = Sound("dc", loop=True, gain=0)
    esper.create_entity(Sounds(a=weakref.proxy(sound), b=Sound("dc", loop=True)))
    esper.add_component(esper.create_entity(), "no sound", type_alias=Sound)
    world.frame()
    del sound
    assert (world.frames(2) == 0.5).all() and "str in the place of a Sound" in caplog.text
    assert len(ecs_audio.snapshot()["entities"]) == 1


@pytest.mark.parametrize("kind", [Sound, Sounds, Listener, Walls, Zone])
@pytest.mark.parametrize("make", [int, str, Mock, lambda: weakref.proxy(Looping())], ids=["int", "str", "mock", "dead"])
def test_a_wrong_object_in_the_place_of_any_component_is_named_once_and_harms_nothing(world, caplog, kind, make):
    esper.create_entity(Sound("dc", loop=True))
    entity = esper.create_entity()
    esper.add_component(entity, make(), type_alias=kind)
    for _ in range(3):
        esper.create_entity(Sounds(new=Sound()))
        assert world.frame()[-1, 0] == 0.5
    (message,) = caplog.messages
    assert "Mock" in message if make is Mock else f"in the place of a {kind.__name__}." in message
    assert ecs_audio.audience((0, 0), 9) == []
    assert ecs_audio.why_silent(entity=entity) == "never_started"
    assert sum(source.audible for source in ecs_audio.observe().sources) == 1
    ecs_audio.restore(ecs_audio.snapshot())
    assert ecs_audio.play_one_shot(esper.create_entity(), "dc", gain=0.5)
    assert world.frames(2)[-1, 0] == 0.75


@pytest.mark.parametrize("value", [float("nan"), "left", None])
def test_a_one_shot_at_a_listener_with_a_bad_place_plays_at_the_ears(world, value):
    ears = Listener()
    player = esper.create_entity(ears)
    ears.x = value
    assert ecs_audio.play_one_shot(player, "dc") and ecs_audio.audience((0, 0), 9) == []
    assert_array_equal(world.frames(2)[-1], [0.5, 0.5])


def test_clearing_one_sound_from_many_entities_takes_linear_work(world):
    def lines_to_clear(count):
        sound = Sound("dc", loop=True, x=900)
        for _ in range(count):
            esper.create_entity(sound)
        world.frame()
        esper.clear_database()
        lines = []

        def trace(frame, event, argument):
            lines.append(event)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        esper.process()
        sys.settrace(before)
        assert sound.voice == 0
        return len(lines)

    assert lines_to_clear(1000) < 11 * lines_to_clear(100)


def test_a_released_pickle_of_a_level_opens_whole(world):
    box, ball, walls, ears, sounds, voice = pickle.loads(Path(__file__).with_name("level-0.1.0.pickle").read_bytes())
    assert (box.x, box.y, box.size, box.fade, box.reverb) == (1, 2, (4, 6), 3, Reverb(1.5, wet=0.4))
    assert isinstance(ball, Zone) and (ball.z, ball.radius, ball.reverb) == (7, 5, Reverb())
    assert_array_equal(walls[:, :], [[0, 1, 0], [1, 0.5, 0]])
    assert (walls.tile, tuple(walls.origin)) == (2, (1, -3))
    assert ears == Listener(1, 2, 3, forward=(1, 0, 0), up=(0, 1, 0), active=False, bucket="cave")
    assert sounds["done"].voice < 0 and sounds["moved"] == Sound("dc", loop=True)
    assert sounds["horn"] == Sound(
        "dc", cone=(60, 180, 0.2), direction=(1, 0), pitch=2, paused=True, on_finish="remove"
    )
    assert (type(voice), voice.clip, voice.gain, voice.loop, voice.speaker) == (Voice, "dc", 0.25, True, "Zoë")

    world.mixer.listener.x = 25.5
    for component in (sounds, voice):
        esper.create_entity(component)
    assert_allclose(world.frames(2)[-1], at_sides(0.25, 0) + 0.125, atol=1e-6)
    for component in (box, ball, walls):
        esper.create_entity(component)
    box.x = walls[0, 0] = 1
    assert world.frames(2)[-1].any()


def test_the_typed_keywords_of_install_are_those_of_audio():
    parameters = inspect.signature(Audio).parameters
    assert AudioKeywords.__annotations__.keys() == parameters.keys()
