"""Owners and cues."""

import json

import esper
import numpy as np
import pytest

from ecs_audio import Cue, CueError, Listener, encode
from tests.support.rig import RATE, TEN_MS, at_sides


@pytest.fixture
def mod(tmp_path):
    (tmp_path / "mod/sfx").mkdir(parents=True)
    for path in ("mod/sfx/hum.wav", "secret.wav"):
        (tmp_path / path).write_bytes(encode(np.full(100, 0.5), RATE))
    return tmp_path / "mod"


def test_nothing_outlives_close(rig, mod):
    with rig.mixer.owner("mod", root=mod) as owner:
        first = owner.play("sfx/hum.wav", loop=True)
        owner.play("sfx\\hum.wav", loop=True, at=0.1)
        owner.play(mod / "sfx/hum.wav", loop=True, after=first)
        owner.stop(owner.play("sfx/../sfx/hum.wav", loop=True), fade_out=60)
        assert rig.left(100)[0] == 1 and owner.sounding() == 4
    assert not rig.mixer.backend.render(RATE // 4)[TEN_MS:].any()
    assert owner.play("sfx/hum.wav") == 0 and rig.mixer.sounding() == 0


def test_an_owner_stays_within_its_cap_and_off_other_owners(make, mod):
    rig = make(max_voices=3)
    quiet, greedy = rig.mixer.owner("quiet", root=mod), rig.mixer.owner("greedy", max_voices=2, root=mod)
    theirs = [quiet.play("sfx/hum.wav", name="hum", priority=-1), quiet.play("sfx/hum.wav", priority=-1)]
    games = rig.mixer.play("dc")
    assert greedy.play("sfx/hum.wav", name="hum", priority=9) and not rig.mixer.playing(games)
    assert greedy.play("sfx/hum.wav", priority=9) == 0 and rig.mixer.last_refusal == "voice_limit"
    greedy.stop(theirs[1])
    greedy.apply(Cue.stop("hum"))
    greedy.apply(Cue.stop())
    assert all(map(rig.mixer.playing, theirs)) and quiet.named("hum") == theirs[0]
    quiet.stop_all()
    assert [bool(greedy.play("sfx/hum.wav", priority=rank)) for rank in range(3)] == [True, True, False]
    assert rig.mixer.last_refusal == "owner_limit"
    rig.mixer.owner("greedy")
    assert greedy.closed and rig.mixer.sounding() == 0


def test_clips_and_ids_are_confined_too(make_rig, mod):
    rig = make_rig(root=mod.parent, catalogue={"hum": {"path": "mod/sfx/hum.wav"}, "secret": {"path": "secret.wav"}})
    owner = rig.mixer.owner("mod", root="mod")
    assert owner.play("hum") and owner.play(rig.mixer.load("mod/sfx/hum.wav"))
    for clip in ("secret", rig.mixer.load("secret.wav")):
        with pytest.raises(ValueError, match="outside"):
            owner.play(clip)
    with pytest.raises(CueError, match="absolute"):
        owner.apply(Cue.play(str(mod / "sfx/hum.wav")))


def test_cues_cross_json_and_are_carried_out(rig, mod):
    owner = rig.mixer.owner("server", root=mod)
    play = Cue.play("sfx/hum.wav", name="hum", loop=True, gain=np.float32(0.5), direction=(1, 0))
    assert Cue.parse(play.to_json()) == play == Cue.parse(json.loads(json.dumps(play.to_dict())))
    assert owner.apply(play.to_json().encode()) and rig.settled()[0] == 0.25
    owner.apply(Cue.set_gain("hum", 0.25, fade=0.01).to_dict())
    assert rig.settled()[0] == 0.125
    owner.apply(Cue.stop("hum", fade=0.01))
    assert rig.settled()[0] == 0


@pytest.mark.parametrize(
    "cue",
    [
        "", "{", "[]", "null", b"\xff", "[" * 4000, " " * 5000, {}, {"action": "exec"}, {"action": "play"},
        {"action": "play", "clip": "x" * 300}, {"action": "play", "clip": "\ud800"}, {"action": "stop", "extra": 1},
        {"action": "gain", "name": "a", "gain": float("nan")},
        {"action": "play", "clip": "sfx/hum.wav", "options": {"gain": 1e9}},
        {"action": "play", "clip": "sfx/hum.wav", "options": {"on_end": "x"}},
        {"action": "play", "clip": "sfx/hum.wav", "options": {"max_distance": 0.1}},
        {"action": "play", "clip": "sfx/hum.wav", "options": {"key": "k" * 4096}},
    ],
    ids=lambda cue: ascii(cue)[:40],
)  # fmt: skip
def test_a_bad_cue_does_nothing(make_rig, mod, cue):
    rig = make_rig()
    with pytest.raises(CueError):
        rig.mixer.owner("server", root=mod).apply(cue)
    assert rig.mixer.sounding() == 0


def test_a_flood_of_cues_cannot_use_up_groups_or_memory(make_rig, mod):
    rig = make_rig()
    owner = rig.mixer.owner("server", root=mod)
    for index in range(3000):
        assert owner.apply(Cue.play(f"missing{index}.wav")) == 0
    with pytest.raises(CueError, match="16 groups"):
        for index in range(17):
            owner.apply(Cue.play("sfx/hum.wav", group=f"g{index}"))
    assert len(rig.mixer.clips()) < 10


def test_a_path_stands_for_its_unnamed_sounds(make_rig, mod):
    (mod / "other.wav").write_bytes(encode(np.full(100, 0.5), RATE))
    rig = make_rig(root=mod, catalogue={"id": {"path": "sfx/hum.wav"}})
    owner = rig.mixer.owner("server")
    for gain, clip in [(1 / 2, "sfx/hum.wav"), (1 / 4, "sfx\\hum.wav"), (1 / 8, "other.wav"), (1 / 16, "id")]:
        owner.apply(Cue.play(clip, loop=True, gain=gain))
    owner.apply(Cue.play("sfx/hum.wav", "named", loop=True, gain=1 / 32))
    rig.mixer.play("sfx/hum.wav", loop=True, gain=1 / 64)
    for cue, sixty_fourths in [
        (Cue.stop("../secret.wav"), 63),
        (Cue.stop("./sfx/hum.wav"), 15),
        (Cue.set_gain("other.wav", 0.5), 39),
        (Cue.stop("id"), 35),
    ]:
        owner.apply(cue.to_json())
        assert rig.settled()[0] == 0.5 * sixty_fourths / 64


def test_an_owners_setters_reach_only_its_own_voices(make_rig, mod):
    rig = make_rig()
    owner, games = rig.mixer.owner("mod", root=mod), rig.dc(gain=0.5)
    ours = owner.play("sfx/hum.wav", loop=True, name="hum")
    for handle in (games, ours):
        owner.set_gain(handle, 0.5)
    assert rig.settled().tolist() == [0.5, 0.5]
    for handle in (games, "hum"):
        owner.set_position(handle, 1, 0)
    assert rig.settled() == pytest.approx(0.25 + at_sides(0, 0.25), abs=1e-6)
    for call in (lambda: owner.set_gain(ours, -1), lambda: owner.set_position(ours, float("nan"), 0)):
        with pytest.raises(ValueError):
            call()
    with pytest.raises(AttributeError):
        owner.max_voices = 99


@pytest.mark.parametrize("ending", ["entity", "world", "owner"])
def test_a_loop_follows_its_entity_and_ends_with_it(make_rig, mod, ending):
    rig = make_rig(world=True)
    owner, place = rig.mixer.owner("mod", root=mod), Listener(x=1.0, active=False)
    car = esper.create_entity(place)
    siren = owner.play("sfx/hum.wav", entity=car, loop=True)
    assert rig.settled() == pytest.approx(at_sides(0, 0.5), abs=1e-6)
    place.x = -1.0
    esper.process()
    rig.render(RATE // 4)
    assert rig.settled() == pytest.approx(at_sides(0.5, 0), abs=1e-6)
    if ending == "entity":
        esper.delete_entity(car)
        esper.process()
    elif ending == "world":
        esper.switch_world("next")
        esper.delete_world("default")
    else:
        owner.close()
    rig.mixer.update(0)
    assert not rig.settled().any() and not rig.mixer.playing(siren)


def test_a_one_shot_outlives_its_entity_and_a_placed_loop_has_left_it(make_rig, mod):
    (mod / "long.wav").write_bytes(encode(np.full(RATE, 0.25), RATE))
    rig = make_rig(world=True)
    owner, car = rig.mixer.owner("mod", root=mod), esper.create_entity(Listener(x=1.0, active=False))
    owner.play("long.wav", entity=car)
    owner.set_position(owner.play("sfx/hum.wav", entity=car, loop=True), -1, 0)
    esper.process()
    assert owner.play("long.wav", entity=99) == 0
    for options in ({"entity": esper.create_entity()}, {"entity": car, "x": 1}):
        with pytest.raises(ValueError, match="entity"):
            owner.play("long.wav", **options)
    esper.delete_entity(car)
    esper.process()
    assert rig.settled() == pytest.approx(at_sides(0.5, 0.25), abs=1e-6)


def test_an_owners_voice_waits_only_for_its_own(rig, mod):
    owner = rig.mixer.owner("mod", root=mod)
    first = owner.play("sfx/hum.wav", loop=True, after=rig.dc(gain=0))
    owner.play("sfx/hum.wav", loop=True, after=first)
    assert (rig.render(TEN_MS) == 0.5).all()
