"""What a save does with the game's own references, types and mistakes."""

import json
import math
import pickle
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy.typing import NDArray

import ecs_audio
from ecs_audio import (
    Compressor,
    Delay,
    HighPass,
    Listener,
    LowPass,
    Reverb,
    SnapshotError,
    Sound,
    Walls,
    Zone,
    encode,
    play_one_shot,
    restore,
    snapshot,
)
from tests.support.rig import CENTRE, NEAR_EAR, RATE, at_sides, fit


@pytest.fixture
def world(make_rig):
    return make_rig(world=True)


def reload(positions=True, **how):
    text = json.dumps(snapshot(positions, **how), allow_nan=False)
    esper.clear_database()
    return restore(text, **how)


def the(kind):
    ((_, component),) = esper.get_component(kind)
    return component


# References


@dataclass
class Chase:
    target: int


def test_entities_come_back_under_their_ids_and_later_ones_are_above_them(world):
    for _ in range(5):
        esper.delete_entity(esper.create_entity(), immediate=True)
    enemy, player = esper.create_entity(), esper.create_entity(Listener())
    esper.add_component(enemy, Chase(player))
    assert reload(components=[Chase]) == {6: 6, 7: 7}
    assert esper.has_component(the(Chase).target, Listener) and esper.create_entity() == 8
    esper.switch_world("elsewhere")
    esper.switch_world("default")
    restore(snapshot())
    assert esper.create_entity() == 9


def test_an_id_that_awaits_its_delete_is_freed_first(world):
    entity = esper.create_entity(Sound("dc", loop=True), "stale")
    saved = snapshot()
    esper.delete_entity(entity)
    assert restore(saved) == {entity: entity}
    assert world.frames(2)[-1, 0] == 0.5 and not esper.has_component(entity, str)


def test_a_kept_effect_takes_the_saved_values_and_still_steers_the_mix(world):
    muffle = LowPass(20_000)
    world.mixer.group("sfx").effects = [muffle]
    esper.create_entity(Sound("sine", loop=True, group="sfx"))
    saved = snapshot()
    muffle.hz = 50
    restore(saved)
    assert muffle.hz == 20_000
    muffle.hz = 440
    assert fit(world.frames(12)[-4800:, 0], 440)[0] == pytest.approx(0.5 * CENTRE, rel=0.01)


def test_effects_are_matched_kind_by_kind(world):
    group = world.mixer.group("sfx")
    kept = [LowPass(100), Reverb(dry=0.5), LowPass(200), Compressor(ratio=8)]
    group.effects = kept
    saved = snapshot()
    room, first = Reverb(), LowPass(900)
    group.effects = [Delay(), room, first]
    restore(saved)
    assert group.effects == kept and group.effects[0] is first and group.effects[1] is room


def test_an_effect_that_two_groups_share_takes_one_set_of_values(world):
    a, b = world.mixer.group("a"), world.mixer.group("b")
    a.effects, b.effects = [LowPass(100)], [LowPass(200)]
    saved = snapshot()
    a.effects = b.effects = [LowPass(900)]
    restore(saved)
    assert (a.effects[0].hz, b.effects[0].hz) == (100, 200)


def test_a_group_keeps_a_parent_that_the_save_does_not_know(world):
    mixer = world.mixer
    esper.create_entity(Sound("dc", loop=True, group="steps"))
    world.frame()
    saved = snapshot()
    sfx, thin = mixer.group("sfx"), HighPass(10)
    mixer.group("steps").parent, sfx.effects, sfx.pitch, mixer.volumes["sfx"] = "sfx", [thin], 2, 0
    mixer.set_group_gain("sfx", 0.5, at=mixer.time + 0.01)
    mixer.set_group_muted("sfx", True)
    mixer.pause_group("sfx")
    restore(saved)
    assert not world.frames(3)[-1].any() and sfx.effects[0] is thin
    assert (mixer.group_gain("sfx"), sfx.pitch, mixer.group_muted("sfx"), mixer.group_paused("sfx")) == (1, 1, 0, 0)


def test_a_kept_parent_gives_way_where_it_would_make_a_cycle_or_nest_too_deep(world):
    group = world.mixer.group
    group("a").parent = "b"
    for depth in range(20):
        group(f"low {depth + 1}").parent = f"low {depth}"
    saved = snapshot()
    group("a").parent, group("low 10").parent = "master", "master"
    group("b").parent = "a"
    for depth in range(20):
        group(f"high {depth + 1}").parent = f"high {depth}"
    group("low 0").parent = "high 20"
    restore(saved)
    assert (group("a").parent, group("b").parent, group("low 10").parent) == ("b", None, "low 9")


# Bad values


def test_an_overshot_fade_saves_the_gain_that_is_heard(world):
    sound = Sound("dc", loop=True)
    esper.create_entity(sound)
    while sound.gain > 0:
        world.frame()
        sound.gain -= 0.15
    reload()
    assert world.frame()[-1, 0] == pytest.approx(0.5 * 0.1)


@pytest.mark.parametrize("frames_before, frames_after", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("x", 3.0, math.nan),
        ("y", 3.0, math.inf),
        ("gain", 0.4, -0.05),
        ("pitch", 2.0, 0.0),
        ("occlusion", 0.5, 1.2),
        ("group", "sfx", ""),
        ("direction", (1.0, 0.0), (math.nan, 0)),
        ("loop", True, "yes"),
        ("fade_out", 0.5, -1),
        ("on_finish", "remove", "explode"),
        ("clip", "dc", 1.5),
    ],
)
def test_a_bad_field_is_saved_as_its_last_good_value(world, name, good, bad, frames_before, frames_after):
    sound = Sound(**{"clip": "dc", "loop": True, name: good})
    esper.create_entity(sound)
    for _ in range(frames_before):
        world.frame()
    setattr(sound, name, bad)
    for _ in range(frames_after):
        world.frame()
    reload()
    assert getattr(the(Sound), name) == good and world.frame()[-1].any()


def test_values_that_are_bad_only_together_or_changed_in_place_are_saved_as_they_were(world):
    sound = Sound("dc", loop=True, x=1, ref_distance=2, max_distance=9)
    sound.direction = aim = np.array([1.0, 0.0])
    esper.create_entity(sound)
    world.frame()
    sound.ref_distance, aim[0], sound.left = 20, math.nan, None
    reload()
    assert the(Sound) == Sound("dc", loop=True, x=1, ref_distance=2, max_distance=9, direction=(1, 0))


def test_a_listener_with_a_bad_value_is_saved_where_it_hears_from(world):
    ears, spare = Listener(x=4, forward=(1, 0, 0)), Listener(active=False)
    hearing, _ = esper.create_entity(ears), esper.create_entity(spare)
    world.frame()
    ears.x, ears.forward, spare.y, spare.bucket = math.nan, (math.nan, 0, 0), math.inf, object()
    world.frame()
    reload()
    assert esper.component_for_entity(hearing, Listener) == Listener(x=4, forward=(1, 0, 0))


def test_a_subclass_field_that_cannot_be_saved_is_left_out_with_a_warning(world, caplog):
    @dataclass
    class Line(Sound):
        speaker: str = ""
        portraits: list[Any] = field(default_factory=list)

    esper.create_entity(Line("dc", speaker="Ada", portraits=[object()]))
    reload()
    assert (the(Line).speaker, the(Line).portraits) == ("Ada", []) and "Line.portraits" in caplog.text


# The game's types


class Point(NamedTuple):
    x: float
    y: float


class Sprite:
    def __init__(self, image):
        self.image = image


SPRITES = {Sprite: (lambda sprite: sprite.image, Sprite)}


def test_vectors_are_saved_as_lists(world):
    pygame = pytest.importorskip("pygame")

    @dataclass
    class Body:
        place: pygame.Vector2
        box: pygame.Rect
        path: list[pygame.Vector3]
        home: Point
        goal: pygame.Vector2 | None = None

    body = Body(pygame.Vector2(1.5, 2), pygame.Rect(1, 2, 3, 4), [pygame.Vector3(5, 6, 7)], Point(8, 9))
    esper.create_entity(body)
    saved = snapshot(components=[Body])["entities"][0]["components"][Body.__qualname__]
    assert saved == {"place": [1.5, 2], "box": [1, 2, 3, 4], "path": [[5, 6, 7]], "home": [8, 9], "goal": None}
    reload(components=[Body])
    assert repr(the(Body)) == repr(body).replace("x=8, y=9", "x=8.0, y=9.0")


def test_arrays_keep_their_shape_and_their_annotated_type(world):
    @dataclass
    class Mesh:
        points: NDArray[np.float32]
        tiles: np.ndarray
        scale: np.float32

    esper.create_entity(Mesh(np.float32([[0.1, 2], [3, 4]]), np.array([1, 2]), np.float32(0.1)))
    reload(components=[Mesh])
    mesh = the(Mesh)
    assert mesh.points.dtype == np.float32 and (mesh.points == np.float32([[0.1, 2], [3, 4]])).all()
    assert mesh.tiles.dtype.kind == "i" and mesh.tiles.tolist() == [1, 2] and type(mesh.scale) is np.float32


def test_a_codec_serves_a_component_a_field_and_a_sounds_field(world):
    @dataclass
    class Animation:
        frames: dict[str, Sprite]

    @dataclass
    class Speech(Sound):
        face: Sprite | None = None

    esper.create_entity(Sprite("a.png"), Animation({"run": Sprite("b.png")}), Speech("dc", face=Sprite("c.png")))
    with pytest.raises(SnapshotError, match=r"codecs=\{Sprite"):
        snapshot(components=[Animation])
    saved = snapshot(components=[Animation], codecs={Sprite: (SPRITES[Sprite][0], lambda data: 1 / 0)})
    with pytest.raises(SnapshotError, match=r"codecs=\{Sprite"):
        restore(saved, components=[Animation])
    with pytest.raises(SnapshotError, match="Sprite raised ZeroDivisionError"):
        restore(saved, components=[Animation], codecs={Sprite: (str, lambda data: 1 / 0)})
    reload(components=[Sprite, Animation], codecs=SPRITES)
    assert [sprite.image for sprite in (the(Sprite), the(Animation).frames["run"], the(Speech).face)] == [
        f"{name}.png" for name in "abc"
    ]


@pytest.mark.parametrize("value", [np.zeros(2), Sprite("a.png")])
@pytest.mark.parametrize("annotation", [Any, object])
def test_a_value_that_would_come_back_as_another_type_is_refused(world, value, annotation):
    @dataclass
    class Bag:
        item: annotation

    esper.create_entity(Bag(value))
    with pytest.raises(SnapshotError, match="annotate"):
        snapshot(components=[Bag], codecs=SPRITES)


def test_a_malformed_codec_is_refused(world):
    with pytest.raises(SnapshotError, match=r"\(encode, decode\)"):
        snapshot(codecs={Sprite: str})


# Paths


@pytest.fixture
def with_file(make_rig, tmp_path):
    (tmp_path / "sfx").mkdir()
    (tmp_path / "sfx/a.wav").write_bytes(encode(np.full(RATE, 0.25, np.float32), RATE))
    return make_rig(world=True, root=tmp_path)


def test_a_path_names_its_clip_with_forward_slashes(with_file):
    path = PureWindowsPath("sfx/a.wav")
    esper.create_entity(Sound(path, loop=True))
    assert snapshot()["entities"][0]["sound"] == [{"clip": "sfx/a.wav", "options": {"loop": True}}]
    assert with_file.mixer.load(path) is with_file.mixer.load("sfx/a.wav")
    assert with_file.frame()[-1, 0] == 0.25


@pytest.mark.parametrize("version", [1, 2])
def test_a_save_with_the_backslashes_of_windows_plays(with_file, version):
    sound = {"clip": "sfx\\a.wav", "options": {}, "draw": {"path": "sfx\\a.wav", "pitch": 1.0}, "position": 0.5}
    with_file.add("made\\up", np.full(RATE, 0.125))
    entities = [{"id": 1, "sound": [sound], "sounds": {"more": {"clip": "made\\up", "options": {}}}}]
    restore(snapshot() | {"version": version, "entities": entities, "music": sound})
    assert with_file.frames(2)[-1, 0] == 0.625
    assert the(Sound).clip == ("sfx/a.wav" if version == 1 else "sfx\\a.wav")


def test_a_sound_that_was_pickled_on_windows_plays(with_file):
    esper.create_entity(pickle.loads(pickle.dumps(Sound("sfx\\a.wav"))))
    assert with_file.frames(2)[-1, 0] == 0.25


# What is under way


def test_a_fade_out_goes_on_after_its_entity_has_gone(world):
    entity = esper.create_entity(Sound("dc", loop=True, fade_out=1))
    world.frame()
    esper.delete_entity(entity)
    world.frames(15)
    reload()
    assert_allclose(world.frames(60)[[11_999, 23_999, 36_000], 0], [0.25, 0.125, 0], atol=1e-4)


@pytest.mark.parametrize("name", ["stop", "set_gain", "set_pitch", "set_low_pass", "set_group_gain", "set_group_pitch"])
def test_a_fade_that_is_asked_for_on_every_frame_runs_on_through_a_load(make_rig, name):
    def game(loads):
        esper.switch_world(f"loads {loads}")
        rig, parts = make_rig(world=True), []
        rig.mixer.music.play("sine")
        for frame in range(20):
            target = "music" if "group" in name else rig.mixer.music.handle
            getattr(rig.mixer, name)(target, *{"stop": (), "set_low_pass": (300,)}.get(name, (0.5,)), 0.4)
            parts.append(rig.frame(1024))
            for _ in range(loads if frame == 9 else 0):
                restore(snapshot(positions=True))
        return np.concatenate(parts[11:])

    assert_allclose(game(loads=2), game(loads=0), atol=1e-3)


def test_a_long_one_shot_that_is_out_of_range_keeps_time_and_is_heard_again(world):
    esper.create_entity(Listener())
    esper.create_entity(Sound("ramp", x=1, on_finish="despawn"))
    world.frame()
    the(Listener).z = 500
    world.frame()
    reload()
    world.frames(18)
    the(Listener).z = 0
    assert world.frames(10)[-1].max() == pytest.approx(0.5 * NEAR_EAR, abs=1e-3)


def test_a_one_shot_waits_for_the_sound_that_it_follows(world):
    sound = Sound("dc", pitch=2)
    entity = esper.create_entity(sound)
    world.frames(10)
    play_one_shot(entity, "ramp", after=sound.voice)
    reload()
    assert_allclose(world.frames(50)[[15_999, 16_000 + 12_000], 0], [0.5, 0.25], atol=0.01)


def test_a_one_shot_still_announces_its_marker(make_rig):
    world, heard = make_rig(world=True, catalogue={"bite": {"path": "dc", "markers": {"early": 0.1, "late": 0.5}}}), []

    def note(entity, name):
        heard.append((entity, name))

    entity = esper.create_entity(Listener())
    play_one_shot(entity, "bite")
    world.frames(15)
    reload()
    esper.set_handler("sound_marker", note)
    world.frames(30)
    assert heard == [(entity, "late")]


def test_a_gain_that_was_written_just_before_a_stop_holds_in_the_fade_out(world):
    sound = Sound("dc", loop=True, fade_out=1)
    esper.create_entity(sound)
    world.frame()
    sound.gain, sound.playing = 0.5, False
    reload()
    assert world.frames(30)[-1, 0] == pytest.approx(0.125, abs=1e-4)


def test_walls_and_zones_are_left_alone(world):
    level = Walls([[0, 1]]), Zone(radius=5, reverb=Reverb())
    empty = snapshot()
    entity = esper.create_entity(*level)
    assert snapshot() == empty
    restore(empty)
    assert esper.components_for_entity(entity) == level


def test_whole_numbers_may_have_been_written_with_a_point(world):
    esper.create_entity(Chase(3), Sound("dc"))
    saved = snapshot(components=[Chase])
    restore(json.loads(json.dumps(saved), parse_int=float), components=[Chase])
    assert json.dumps(snapshot(components=[Chase])) == json.dumps(saved)


def test_a_cooldown_goes_on_from_where_it_was(make_rig):
    world = make_rig(world=True, catalogue={"bark": {"path": "blip", "cooldown": 1}})
    world.mixer.play("bark")
    world.render(RATE // 2)
    saved = snapshot(positions=True)
    world.render(5 * RATE)
    restore(saved)
    world.render(RATE // 4)
    assert not world.mixer.play("bark")
    world.render(RATE // 4)
    assert world.mixer.play("bark")


def test_without_positions_a_voice_keeps_its_settings_at_the_ends_of_their_fades(world):
    loop, stopped = Sound("dc", loop=True), Sound("dc")
    for sound in (loop, stopped):
        esper.create_entity(sound)
    world.frame()
    world.mixer.set_gain(loop.voice, 0.5, fade=10)
    world.mixer.set_stereo(loop.voice, 1, 0)
    world.mixer.stop(stopped.voice, fade_out=10)
    world.frame()
    reload(positions=False)
    assert world.frame()[-1].tolist() == [0.25, 0]


def test_the_listener_that_heard_still_does(world):
    first = Listener(z=500, active=False)
    esper.create_entity(first)
    esper.create_entity(Listener())
    esper.create_entity(Sound("dc", loop=True, z=1))
    world.frame()
    first.active = True
    world.frame()
    saved = snapshot()
    esper.clear_database()
    world.frame()
    restore(saved)
    assert world.frame()[-1, 0] == pytest.approx(0.5 * CENTRE)


def test_what_the_first_release_pickled_opens_whole(world):
    loaded = pickle.loads(Path(__file__).parent.with_name("components-0.1.0.pickle").read_bytes())
    assert loaded == [
        Sound("dc", loop=True, gain=0.5, x=0, group="sfx", fade_out=0.25),
        ecs_audio.Sounds(a=Sound("blip", end=0.5)),
        ecs_audio.Listener(x=-1),
        ecs_audio.Disabled(),
        ecs_audio.LowPass(500),
        ecs_audio.Reverb(2.0),
        ecs_audio.Limit(2, 0.1),
        ecs_audio.Cue.play("a.wav", gain=0.5),
    ]
    esper.create_entity(loaded[0], loaded[2])
    assert world.frame()[0] == pytest.approx(at_sides(0, 0.25))
