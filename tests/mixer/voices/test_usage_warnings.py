"""A newcomer's mistakes each get one message, and correct programs get none."""

import asyncio
import time
from dataclasses import dataclass
from types import SimpleNamespace

import esper
import pytest

import ecs_audio
from ecs_audio import Audio, Listener, LoadError, NullBackend, OfflineBackend, Sound, why_silent
from ecs_audio.mixer.voices import usage_warnings
from tests.support.rig import RATE, Rig
from tests.support.workers import LikeADevice


def one_message(caplog, *words):
    [message] = caplog.messages
    return all(word in message for word in words)


def test_a_menu_that_never_updates(make_rig, caplog):
    rig = make_rig()
    rig.render(100)
    click = rig.mixer.play("dc")
    assert why_silent(click, rig.mixer) is None
    for _ in range(10):
        assert not rig.mixer.backend.render(RATE // 2).any()
        rig.mixer.play("blip")
    assert why_silent(click, rig.mixer) == "never_started" and one_message(caplog, "update()")
    assert rig.render(100).any() and why_silent(click, rig.mixer) is None


def test_waiting_for_a_sound_with_no_update(make_rig, caplog, monkeypatch):
    monkeypatch.setattr(usage_warnings, "UNSENT_SECONDS", 0.01)
    mixer = make_rig(backend=NullBackend()).mixer
    handle, deadline = mixer.play("blip"), time.monotonic() + 5
    while mixer.playing(handle) and not caplog.records and time.monotonic() < deadline:
        time.sleep(0.005)
    assert mixer.playing(handle) and one_message(caplog, "update()")


@pytest.mark.parametrize("updates", [False, True])
def test_passes_with_no_update(make_rig, caplog, updates):
    world = make_rig(world=True)
    if updates:
        world.frame()
    world.mixer.backend.render(20 * RATE)  # A game may load for long, and then fast-forward.
    for _ in range(200):
        esper.process()
        world.mixer.backend.render(500)
    world.mixer.update(2.0)
    assert not caplog.records
    for _ in range(700):
        esper.process()
        world.mixer.backend.render(800)
    assert one_message(caplog, "esper.process()", "mixer.update(dt)")


def test_a_script_that_plays_and_sleeps(make_rig, caplog):
    mixer = make_rig(backend=LikeADevice()).mixer
    mixer.play("dc")
    assert not mixer.backend.render(2 * RATE).any()
    mixer.destroy()
    assert one_message(caplog, "update()")


def test_a_game_may_load_for_long_between_play_and_update(make_rig, caplog):
    rig = make_rig(backend=LikeADevice())
    title = rig.dc()
    for _ in range(3):
        rig.mixer.backend.render(4 * RATE)
        assert rig.mixer.playing(title) and all(rig.mixer.play("blip") for _ in range(20))
    assert rig.render(100).any()
    rig.mixer.destroy()
    assert not caplog.records


@pytest.mark.parametrize(
    ("step", "frames", "warns"),
    [
        (17, 800, True),
        (33.3, 1600, True),
        (17, 0, True),
        (17, None, True),
        (2, None, False),
        (60, None, False),
        (2, 0, False),
        (2, 2 * RATE, False),
        (2, 800, False),
    ],
)
def test_a_step_in_milliseconds(make_rig, caplog, step, frames, warns):
    """`frames` are rendered for each step, and None stands for a server."""
    mixer = make_rig(backend=NullBackend() if frames is None else OfflineBackend()).mixer
    for _ in range(30):
        mixer.update(step)
        if frames:
            mixer.backend.render(frames)
    assert one_message(caplog, "milliseconds", "/ 1000") if warns else not caplog.records


@pytest.mark.parametrize("axes", ["y_up", "screen"])
def test_one_far_ambience_and_a_listener_that_comes_late_are_no_mistakes(make_rig, caplog, axes):
    @dataclass
    class Place:
        x: float
        y: float

    world = make_rig(world=True, axes=axes, position=Place)
    esper.create_entity(Sound("dc", loop=True), Place(5600, 300))
    world.frames(100, 10)
    esper.create_entity(Listener(), Place(400, 300))
    world.frames(100, 10)
    assert not caplog.records


def test_wrong_names_are_met_with_the_right_ones(make_rig):
    mixer = make_rig().mixer
    for target, name, hint in [
        (mixer, "master_volume", "`master_gain`"),
        (mixer, "scale", "install"),
        (mixer, "max_voices", "install"),
        (mixer, "mutted", "`muted`"),
        (mixer, "music", "cannot be changed"),
        (mixer, "play", "cannot be changed"),
        (mixer.group("sfx"), "volume", "`gain`"),
        (mixer.volumes, "music", r"volumes\['music'\]"),
        (mixer.music, "volume", r"volumes\['music'\]"),
        (mixer.listener, "position", "`x`, `y` and `z`"),
        (mixer.monitor, "enabled", "no attribute"),
        (mixer.output, "device", "no attribute"),
        (mixer.bulk, "gains", "no attribute"),
        (mixer.music, "volume", "no attribute"),
        (mixer.hold(), "keep", "no attribute"),
    ]:
        with pytest.raises(AttributeError, match=hint):
            setattr(target, name, 0)
    for call in (mixer.play, mixer.music.play, Sound):
        with pytest.raises(TypeError, match="`gain`"):
            call("dc", volume=1)


def test_a_subclass_of_the_mixer_may_have_attributes_of_its_own():
    class Mine(Audio):
        pass

    with Mine(backend=NullBackend()) as mixer:
        mixer.level = 1
        mixer.level = 2
        assert mixer.level == 2


def test_a_wrong_name_on_a_sound_is_refused_but_a_subclass_may_use_it():
    @dataclass
    class Engine(Sound):
        speed: float = 0.0

    car, sound = Engine(speed=3.0), Sound("dc")
    car.volume = car.speed = 2
    assert (car.volume, car.speed) == (2, 2)
    with pytest.raises(AttributeError, match=r"'volume'.*`gain`"):
        sound.volume = 0


def test_a_mistyped_id_is_met_with_the_right_one(make_rig, caplog):
    mixer = make_rig(catalogue={"explosion": {"path": "dc"}}).mixer
    assert not mixer.play("explsion") and not mixer.play("explsion")
    assert one_message(caplog, "catalogue", "`explosion`")
    with pytest.raises(LoadError, match="`explosion`"):
        mixer.load("explosions")


def test_a_full_pool_is_noted_once_with_no_warning_and_not_for_what_nobody_would_hear(make_rig, caplog):
    caplog.set_level("INFO", "ecs_audio")
    rig = make_rig(max_voices=1)
    assert rig.dc() and not rig.dc(gain=0) and not caplog.records
    assert not rig.dc() and not rig.dc() and one_message(caplog, "'dc'", "max_voices")
    assert caplog.records[0].levelname == "INFO"


def test_a_mixer_that_a_thread_pool_made_works_on_the_games_thread():
    def load():
        rig = Rig(Audio(backend=OfflineBackend(), limiter=False))
        rig.dc()
        return rig

    async def game():
        rig = await asyncio.to_thread(load)
        with rig.mixer:
            assert rig.dc() and (rig.render(100) == 1).all()
            with pytest.raises(RuntimeError, match="belongs to"):
                await asyncio.to_thread(rig.dc)

    asyncio.run(game())


def test_why_silent_takes_an_entity_and_refuses_one_in_place_of_a_handle(world):
    heard = esper.create_entity(ecs_audio.Sounds(far=Sound("dc", loop=True, x=99), near=Sound("dc")))
    far, bare = esper.create_entity(Sound("dc", loop=True, x=99)), esper.create_entity()
    world.frame()
    assert [why_silent(entity=entity) for entity in (heard, far, bare)] == [None, "out_of_range", "never_started"]
    for bad in (heard, 1 << 60):
        with pytest.raises(ValueError, match="entity="):
            why_silent(bad)
    assert why_silent(entity=99) == "ended"


def test_a_level_may_take_long_to_start_its_loops_and_its_music(make_rig, caplog):
    rig = make_rig(backend=LikeADevice())
    for _ in range(12):
        rig.dc()
        rig.mixer.play("blip", at=60)
        rig.mixer.music.queue("sine")
        rig.mixer.backend.render(RATE // 4)
    assert rig.render(100).any() and not caplog.records


def test_a_server_may_really_take_steps_of_17_seconds(make_rig, caplog, monkeypatch):
    mixer = make_rig(backend=NullBackend()).mixer
    monkeypatch.setattr(usage_warnings, "time", SimpleNamespace(monotonic=lambda: mixer.time))
    for _ in range(30):
        mixer.update(17)
    assert not caplog.records
