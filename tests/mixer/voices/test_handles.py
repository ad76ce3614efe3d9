"""Calls on a voice's handle, as a careless game makes them."""

import math
import time

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import NullBackend, OfflineBackend, Sound
from tests.support.rig import RATE, frequency_of, ramp


def test_a_stop_on_every_frame_ends_on_time(rig):
    handle = rig.dc()
    heard = []
    for _ in range(12):
        rig.mixer.stop(handle, 0.1)
        heard.append(rig.left(480))
    assert_allclose(np.concatenate(heard), np.maximum(0, 0.5 - np.arange(5760) / 9600), atol=1e-3)
    assert not rig.mixer.playing(handle)


def test_a_fade_of_another_length_replaces_the_one_under_way(rig):
    handle = rig.dc()
    rig.mixer.set_gain(handle, 0, 0.2)
    rig.render(4800)
    rig.mixer.set_gain(handle, 0, 0.4)
    assert rig.left(9600)[-1] == pytest.approx(0.125, abs=1e-3)
    rig.mixer.set_gain(handle, 1)
    rig.mixer.stop(handle, 1.0)
    rig.render(4800)
    rig.mixer.stop(handle, 0.1)
    assert rig.left(2400)[-1] == pytest.approx(0.225, abs=1e-3)


def test_a_fade_may_be_asked_for_anew_once_something_else_has_replaced_it(rig):
    handle = rig.mixer.play("sine", loop=True)
    for replace in (lambda: rig.mixer.set_gain(handle, 1, at=rig.mixer.time), lambda: rig.mixer.set_gain(handle, 1)):
        rig.mixer.set_gain(handle, 0, 0.01)
        rig.mixer.set_pitch(handle, 2, 0.01)
        assert not rig.settled().any()
        replace()
        rig.mixer.set_pitch(handle, 1)
        assert frequency_of(rig.left(3000)[1000:]) == pytest.approx(440, abs=1)


def test_what_is_no_handle_is_refused_with_the_cure(make_rig):
    mixer = make_rig().mixer
    owner = mixer.owner("scene")
    alone = "stop playing pause resume paused virtual clear_spatial looping tell"
    with_a_value = "set_gain set_pitch set_occlusion set_low_pass set_loop seek"
    calls = [(getattr(mixer, name), ()) for name in alone.split()] + [(owner.stop, ()), (owner.set_gain, (1,))]
    calls += [(getattr(mixer, name), (1,)) for name in with_a_value.split()]
    calls += [(mixer.set_position, (1, 1)), (mixer.set_stereo, (1, 1))]
    for call, values in calls:
        for wrong in (mixer.load("dc"), Sound("dc"), None, 1.0):
            with pytest.raises(TypeError, match=r"play\(\) returned.*sound\.voice"):
                call(wrong, *values)
        for stale in (0, -1, 10**30, np.int64(7)):
            call(stale, *values)
    with pytest.raises(TypeError, match="named"):
        mixer.stop("dc")
    with pytest.raises(TypeError, match=r"play\(\) returned"):
        mixer.bulk.set_gains([mixer.load("dc")], [1])


class Late(OfflineBackend):
    """The player hears 30 ms behind the mix, on a smooth clock, while the mix goes in blocks."""

    heard = 0.0

    def heard_frame(self):
        return max(0.0, self.heard - 0.03 * RATE)


def test_the_heard_position_never_steps_back(make_rig):
    backend = Late()
    rig = make_rig(backend=backend)
    mixer = rig.mixer
    handle = mixer.play(rig.add("long", ramp(9 * RATE)))
    calls = {40: mixer.pause, 42: mixer.resume, 80: mixer.pause, 120: mixer.resume}
    calls |= {160: lambda handle: mixer.set_pitch(handle, 3), 200: lambda handle: mixer.set_pitch(handle, 1)}
    told = []
    for step in range(260):
        calls.get(step, int)(handle)
        mixer.update(0.004)
        backend.heard += 0.004 * RATE
        while mixer.time * RATE < backend.heard:
            backend.render(512)
        told.append(mixer.tell(handle, heard=True))
    assert min(np.diff(told)) >= 0
    assert told[30] == pytest.approx(31 * 0.004 - 0.03, abs=1e-4)
    assert told[-1] == pytest.approx(mixer.tell(handle) - (mixer.time - mixer.heard_time), abs=1e-4)
    mixer.seek(handle, 0.1)
    assert mixer.tell(handle, heard=True) == 0.1


@pytest.mark.parametrize("step", [259_200, 1e300])
@pytest.mark.parametrize("backend", [NullBackend, OfflineBackend])
def test_an_update_of_any_length_goes_on(make_rig, backend, step):
    world = make_rig(world=True, backend=backend(), doppler=1)
    mixer = world.mixer
    mixer.set_limit("k", ecs_audio.Limit(cooldown=0.05))
    loops = [mixer.play("blip", loop=True, pitch=16), mixer.music.play("sine", bpm=120)]
    esper.create_entity(Sound("dc", loop=True, x=99))
    esper.process()
    began = time.thread_time()
    for _ in range(2):
        assert mixer.play("dc", key="k") and not mixer.play("dc", key="k")
        mixer.update(step)
        esper.process()
    assert time.thread_time() - began < 5
    assert all(mixer.playing(loop) and 0 <= mixer.tell(loop) <= 1 for loop in loops)
    with pytest.raises(ValueError, match="dt"):
        mixer.update(math.inf)


def test_an_owner_and_a_one_shot_call_on_marker_and_on_end(make_rig, tmp_path):
    (tmp_path / "bite.wav").write_bytes(ecs_audio.encode(np.zeros(2000), RATE, "wav"))
    world = make_rig(world=True, root=tmp_path, catalogue={"bite": {"path": "bite.wav", "markers": {"snap": 0.01}}})
    entity = esper.create_entity(ecs_audio.Listener())
    for play in (world.mixer.owner("scene").play, lambda clip, **how: ecs_audio.play_one_shot(entity, clip, **how)):
        calls = []
        handle = play("bite", on_end=calls.append, on_marker=lambda *marker, calls=calls: calls.append(marker))
        world.frames(6)
        assert calls == [(handle, "snap"), handle]


@pytest.mark.parametrize("lengths", [(0.2, 0.3), (0.3, 0.2), (0.2, 0.21, 0.22, 5)])
def test_stops_of_several_lengths_on_every_frame_end_with_the_shortest(make_rig, lengths):
    rig = make_rig()
    handle = rig.dc()
    rig.render(800)
    parts = []
    for _ in range(13):
        for length in lengths:
            rig.mixer.stop(handle, length)
        parts.append(rig.left(800))
    assert_allclose(np.concatenate(parts), 0.5 * np.maximum(0, 1 - np.arange(10_400) / 9600), atol=1e-3)


def test_after_takes_only_a_handle(make_rig):
    with pytest.raises(TypeError, match="play"):
        make_rig().mixer.play("dc", after="dc")


@pytest.mark.parametrize(
    ("setter", "target"), [("set_gain", 0.1), ("set_pitch", 1.7), *(("set_low_pass", hz) for hz in (100, 150, 300))]
)
def test_a_fade_that_is_asked_for_on_every_frame_goes_on_through_a_save(make_rig, setter, target):
    def game(saves):
        esper.clear_database()
        world = make_rig(world=True)
        entity = esper.create_entity(Sound("sine", loop=True))
        world.frame()
        for frame in range(12):
            if saves and frame == 6:
                ecs_audio.restore(ecs_audio.snapshot(positions=True))
            getattr(world.mixer, setter)(esper.component_for_entity(entity, Sound).voice, target, 0.25)
            last = world.frame()
        return last

    assert_allclose(game(saves=True), game(saves=False), atol=0.01)  # Pitch fades in steps, so the phase may shift.
