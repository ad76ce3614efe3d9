"""Doppler under uneven steps, from a voice's first sample, and while it is virtual."""

import json
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Listener, Sound, Sounds, play_one_shot, restore, snapshot
from tests.support.rig import RATE, frequency_of, rms, tone


def pitches(make_rig, physics, steps, place, listener=False):
    """The frequency that a 1 kHz note has in each update, when its place is that of the latest step of physics."""
    rig, heard = make_rig(doppler=1), []
    handle = rig.mixer.play(rig.add("note", tone(1000)), loop=True, spatial=True, max_distance=1e4)
    for time, frames in zip(np.cumsum(steps) / RATE, steps, strict=True):
        x, y = place(np.floor(time * physics + 1e-9) / physics)
        if listener:
            rig.mixer.listener.x, rig.mixer.listener.y = x, y
        else:
            rig.mixer.set_position(handle, x, y)
        heard.append(frequency_of(rig.render(int(frames)).sum(axis=1)))
    return np.array(heard)


RATES = [
    (60, 75),
    (60, 90),
    (60, 144),
    (50, 60),
    (60, 50),
    (60, 60),
    (60, 59),
    (60, 61),
    (30, 144),
    (120, 90),
    (50, 30),
]


@pytest.mark.parametrize(("physics", "fps"), RATES)
@pytest.mark.parametrize("jitter", [0, 0.1])
def test_a_steady_speed_gives_a_steady_pitch(make_rig, physics, fps, jitter):
    steps = np.round(RATE / fps * np.random.default_rng(fps).uniform(1 - jitter, 1 + jitter, 3 * fps))
    heard = pitches(make_rig, physics, steps, lambda time: (5 + 30 * time, 0))
    assert np.abs(heard[fps // 2 :] - 1000 / (1 + 30 / 343.3)).max() < 5


def test_so_does_a_listeners(make_rig):
    heard = pitches(make_rig, 60, [533] * 180, lambda time: (5 + 30 * time, 0), listener=True)
    assert np.abs(heard[45:] - 1000 * (1 - 30 / 343.3)).max() < 5


def test_an_uneven_path_still_turns_stops_and_teleports_at_once(make_rig):
    def place(time):
        return 100 + 30 * min(time, 1) - 30 * np.clip(time - 1, 0, 1) + 200 * (time > 0.7), 0

    heard = pitches(make_rig, 60, [640] * 190, place)
    assert np.abs(heard[38:74] - 1000 / (1 + 30 / 343.3)).max() < 5
    assert np.abs(heard[83:149] - 1000 / (1 - 30 / 343.3)).max() < 7
    assert np.abs(heard[165:] - 1000).max() < 0.5


SPEED = 45.0
APPROACHING = 1000 * 343.3 / (343.3 - SPEED)


@dataclass
class Position:
    x: float
    y: float = 0.0


def cents(hertz, expected):
    return 1200 * np.log2(hertz / expected)


class Road:
    """A car that starts 40 m to the left of the listener. Both may drive to the right."""

    def __init__(self, make, ears_speed=0.0, car_speed=SPEED, **config):
        self.rig = make(world=True, position=Position, **{"doppler": 1, **config})
        self.rig.add("note", tone(1000))
        self.car, self.ears, self.ears_speed = Position(-40.0), Position(0.0), ears_speed
        self.car_speed = car_speed
        self.entity = esper.create_entity(self.car)
        esper.create_entity(self.ears, Listener())

    def drive(self, frames, before_pass=lambda: None):
        """The pitch that is heard in each frame."""
        heard = []
        for index in range(frames):
            self.car.x += self.car_speed / 60
            self.ears.x += self.ears_speed / 60
            if index == 0:
                before_pass()
            out = self.rig.frame().sum(axis=1)
            heard.append(frequency_of(out) if out.any() else None)
        return heard


HORNS = {
    "a Sound": lambda road: esper.add_component(road.entity, Sounds(horn=Sound("note"))),
    "a one-shot": lambda road: play_one_shot(road.entity, "note"),
}


@pytest.mark.parametrize("horn", HORNS)
@pytest.mark.parametrize("has_engine", [False, True])
def test_a_new_voice_that_moves_with_the_listener_is_never_shifted(make, horn, has_engine):
    road = Road(make, ears_speed=SPEED)
    if has_engine:
        esper.add_component(road.entity, Sound("dc", loop=True, gain=0))
    road.drive(5)
    assert np.abs(cents(np.array(road.drive(8, lambda: HORNS[horn](road))), 1000)).max() < 0.1


@pytest.mark.parametrize("horn", HORNS)
def test_a_new_voice_has_its_entitys_velocity_from_its_first_sample(make, horn):
    road = Road(make)
    esper.add_component(road.entity, Sound("dc", loop=True, gain=0))
    road.drive(10)
    play_one_shot(road.entity, "blip", gain=0)  # One that has come and gone must not hide the engine.
    road.drive(2)
    assert np.abs(cents(np.array(road.drive(6, lambda: HORNS[horn](road))), APPROACHING)).max() < 0.1


@pytest.mark.parametrize("horn", HORNS)
@pytest.mark.parametrize("car_speed", [SPEED, 0])
def test_so_does_the_first_voice_of_a_silent_entity(make, horn, car_speed):
    road = Road(make, ears_speed=car_speed - SPEED, car_speed=car_speed)
    esper.create_entity(Position("bad"))
    road.drive(10)
    expected = APPROACHING if car_speed else 1000 * (343.3 + SPEED) / 343.3
    assert np.abs(cents(np.array(road.drive(6, lambda: HORNS[horn](road))), expected)).max() < 0.1


@pytest.mark.parametrize("horn", HORNS)
def test_a_restored_game_goes_on_with_the_same_shift(make_rig, horn):
    def go_on(road):
        parts = []
        for _ in range(10):
            for entity, position in esper.get_component(Position):
                position.x += 0.75 if entity == road.entity else -0.2
            parts.append(road.rig.frame())
        return np.concatenate(parts)[800:]

    road = Road(make_rig)
    HORNS[horn](road)
    go_on(road)
    saved = json.dumps(snapshot(positions=True, components=[Position]))
    unbroken = go_on(road)
    for _ in range(10):
        road.rig.frame()
    restore(saved, components=[Position])
    assert rms(go_on(road) - unbroken) < 1e-3 * rms(unbroken)


def test_a_voice_of_unknown_velocity_has_no_shift_until_it_has_moved_twice(make_rig):
    road = Road(make_rig)
    heard = road.drive(8, lambda: HORNS["a Sound"](road))
    assert heard[:2] == pytest.approx([1000, 1000], abs=0.1) and heard[5:] == pytest.approx([APPROACHING] * 3, abs=0.1)


def test_a_one_shot_that_is_placed_away_from_its_entity_does_not_take_its_velocity(make_rig):
    road = Road(make_rig)
    esper.add_component(road.entity, Sound("dc", loop=True, gain=0))
    road.drive(10)
    assert road.drive(3, lambda: play_one_shot(road.entity, "note", x=20)) == pytest.approx([1000] * 3, abs=0.1)


def test_entities_that_have_gone_are_forgotten(make_rig):
    rig = make_rig(world=True, position=Position, doppler=1, max_voices=8)
    for _ in range(300):
        play_one_shot(esper.create_entity(Position(1.0)), "blip")
        rig.frame()
    assert max(len(tracks.elders) for tracks in rig.mixer._core.doppler._tracks.values()) <= 129


@pytest.mark.parametrize(("mixers", "own"), [(1, 0), (1, 2), (0.5, 2), (0, 1)])
def test_the_play_option_multiplies_the_mixers(make_rig, mixers, own):
    road = Road(make_rig, doppler=mixers)
    esper.add_component(road.entity, sound := Sound("note", loop=True, doppler=own))
    assert road.drive(12)[-1] == pytest.approx(1000 * 343.3 / (343.3 - mixers * own * SPEED), abs=0.1)
    sound.doppler = 0
    assert road.drive(6)[-1] == pytest.approx(1000, abs=0.1)


def test_an_extent_shifts_by_its_nearest_point(make):
    rig = make(doppler=1)
    rig.mixer.play(rig.add("note", tone(1000)), loop=True, x=300, z=-20, extent=(1000, 4))
    for along, across, expected in [(30, 0, 1000), (0, -30, 1000 * (1 + 30 / 343.3))]:
        for _ in range(12):
            rig.mixer.listener.x += along / 60
            rig.mixer.listener.z += across / 60
            out = rig.render(800).sum(axis=1)
        assert frequency_of(out) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("compiled", "seed"), [(False, 0), *((True, seed) for seed in range(4))])
def test_a_shifted_loop_that_was_virtual_is_in_phase_with_its_twin_at_any_block_size(make_rig, compiled, seed):
    def run(loses_slot, block):
        rig, random = make_rig(compiled, doppler=1, max_voices=1), np.random.default_rng(seed)
        handle = rig.mixer.play("sine", loop=True, x=5, pitch=1.1)
        for step in range(60):
            rig.mixer.set_position(handle, 20 * np.sin(step / 15), 0, -3)
            if step == 20:
                rig.mixer.set_pitch(handle, 0.9, fade=0.2)
            if loses_slot and step == 10:
                rival = rig.dc(priority=1)
            if loses_slot and step == 45:
                assert rig.mixer.virtual(handle)
                rig.mixer.stop(rival)
            out = rig.render(int(random.integers(500, 1500)), block)
        return out

    twin = run(False, None)
    assert rms(twin) > 0.1
    assert_allclose(run(True, None), twin, atol=1e-5)
    assert_allclose(run(False, 77), twin, atol=1e-6)


def test_the_repeats_of_a_sound_are_shifted_from_their_first_sample_and_keep_their_time(make_rig):
    road = Road(make_rig)
    road.car.x = -49.0
    road.rig.add("beep", tone(1000, 700))
    esper.add_component(road.entity, Sound("beep", every=0.1))
    parts = []
    for _ in range(50):
        road.car.x += SPEED / 60
        parts.append(road.rig.frame().sum(axis=1))
    for beep in np.concatenate(parts)[4800 : 8 * 4800].reshape(7, -1):
        assert frequency_of(beep[:600]) == pytest.approx(APPROACHING, abs=0.5) and not beep[700:4700].any()


def test_a_voice_that_fades_out_keeps_its_shift_when_another_listener_takes_over(make_rig):
    road = Road(make_rig)
    esper.add_component(road.entity, Sound("note", loop=True, fade_out=1))
    road.drive(12)
    esper.clear_database()
    esper.create_entity(Position(-500.0), Listener())
    assert road.drive(20) == pytest.approx([APPROACHING] * 20, abs=0.5)


def test_a_loop_that_comes_from_out_of_range_has_kept_the_time_of_its_shift(make_rig):
    rig = make_rig(world=True, doppler=1)
    rig.add("long", tone(1000, 4 * RATE))
    sound = Sound("long", loop=True, x=-300.0, z=-100.0)
    esper.create_entity(sound)
    expected = 0.0
    for step in range(120):
        sound.x += 1.0
        approach = 60 * -sound.x / np.hypot(sound.x, sound.z)
        expected += (1 / (1 - approach / 343.3) if step >= 2 else 1) / 60  # Two moves show its velocity.
        esper.process()
        rig.render(RATE // 60)
    assert rig.mixer.virtual(sound.voice)
    assert rig.mixer.tell(sound.voice) == pytest.approx(expected, abs=0.005)
