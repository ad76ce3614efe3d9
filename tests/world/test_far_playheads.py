"""A loop's frames are counted on through its laps, so the count can be vast."""

import esper
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import NullBackend, Sound

LONGEST = 1e8
WEEK = 7 * 86_400


@pytest.mark.parametrize("frequency", [48_000, 96_000, 192_000])
def test_a_loop_that_starts_years_in_is_told_marked_and_saved_as_any_other(make, frequency):
    world = make(world=True, frequency=frequency, catalogue={"clock": {"path": "ramp", "markers": {"tick": 0.05}}})
    ticks = []

    def on_marker(entity, name):
        ticks.append(name)

    esper.set_handler("sound_marker", on_marker)
    sound = Sound("clock", loop=True, start=LONGEST)
    esper.create_entity(sound)
    tenth = frequency // 10
    world.frames(3, tenth)
    assert world.mixer.tell(sound.voice) == pytest.approx(0.3) and ticks == ["tick"]
    saved = ecs_audio.snapshot(positions=True)
    expected = world.frame(tenth)
    assert expected[-1, 0] == pytest.approx(0.4, abs=1e-4)
    ecs_audio.restore(saved)
    assert_allclose(world.frame(tenth)[tenth // 2 :], expected[tenth // 2 :], atol=1e-6)


def test_a_servers_fast_loop_is_in_step_after_months(make_rig):
    world = make_rig(world=True, backend=NullBackend(), frequency=192_000)
    sound = Sound("ramp", loop=True, pitch=16)
    esper.create_entity(sound)
    esper.process()
    for weeks in range(1, 13):
        world.mixer.update(WEEK)
        world.mixer.update(1 / 256)
        assert world.mixer.tell(sound.voice) == pytest.approx(weeks / 16)
    assert ecs_audio.snapshot(positions=True)["entities"][0]["sound"][0]["position"] == pytest.approx(0.75)


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("frequency", [8000, 192_000])
def test_music_that_starts_years_in_can_be_restored(make_rig, frequency, loop):
    world = make_rig(world=True, frequency=frequency)
    world.mixer.music.play("ramp", loop=loop, start=LONGEST)
    for _ in range(3):
        ecs_audio.restore(ecs_audio.snapshot(positions=True))
        world.frame()
    assert (world.mixer.music.playing == "ramp") == loop
