"""A sound rings in the room or the Zone that it is in, and its tail is heard from there."""

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Listener, Reverb, Walls, Zone
from tests.support import acoustics
from tests.support.levels import carved, eyring, hall_and_corridor
from tests.support.rig import RATE, decibels, fit, rms, tone

HALL = eyring(400, 80, height=6, openings=1)
DOOR = 10, 21
OUTSIDE = 22.5, 10.5
LATE = RATE // 5


class Game:
    """Places are in metres on the ground, under any axes."""

    def __init__(self, rig, axes):
        self.rig = rig
        self.mixer = rig.mixer
        self.axes = axes
        self.metre = 32 if axes == "screen" else 1
        rig.add("impulse", [1.0])

    def place(self, x, y):
        return {"x": x * self.metre, "z" if self.axes == "y_up" else "y": y * self.metre}

    def build(self, grid, **settings):
        self.walls = Walls(grid, self.metre, **{"ceiling": 6, **settings})
        esper.create_entity(self.walls)

    def stand(self, x, y):
        for name, value in self.place(x, y).items():
            setattr(self.mixer.listener, name, value)
        esper.process()
        self.mixer.update(2)

    def shot(self, x, y, seconds=2.2, **options):
        self.mixer.play("impulse", **self.place(x, y), **options)
        return self.rig.render(int(seconds * RATE))


@pytest.fixture
def make_game(make_rig):
    def make(grid=None, axes="z_up", compiled=True, **config):
        game = Game(make_rig(compiled, world=True, axes=axes, **config), axes)
        if grid is not None:
            game.build(grid)
        return game

    return make


def loudness(samples):
    return decibels(np.linalg.norm(samples))


def lean(samples):
    """Decibels by which the left is louder than the right, on any speakers."""
    sides = np.delete(samples, [2, 3], axis=1) if samples.shape[1] >= 6 else samples
    return loudness(sides[:, 0::2]) - loudness(sides[:, 1::2])


@pytest.mark.parametrize(
    "config",
    [{}, {"hrtf": True}, {"channels": 6}, {"channels": 4}, {"axes": "y_up"}, {"axes": "screen"}],
    ids=str,
)
def test_a_shot_in_the_hall_rings_through_its_door(make_game, config):
    game = make_game(hall_and_corridor(), **config)
    game.stand(19.5, 10.5)
    inside = game.shot(10.5, 10.5)[LATE:]
    game.stand(*OUTSIDE)
    outside = game.shot(10.5, 10.5)[LATE:]
    assert abs(lean(inside)) < 1
    assert abs(loudness(outside) - loudness(inside)) < 4
    assert acoustics.decay(outside) == pytest.approx(HALL, rel=0.12)
    assert lean(outside) > 4


@pytest.mark.parametrize("place", [(1.5, 1.5), (20.5, 1.5), (20.5, 20.5), (19.5, 10.5)])
def test_from_outside_the_door_the_tail_is_within_10_db_wherever_the_shot_is(make_game, place):
    game = make_game(hall_and_corridor())
    game.stand(20.5, 10.5)
    inside = game.shot(*place)[LATE:]
    game.stand(*OUTSIDE)
    assert abs(loudness(game.shot(*place)[LATE:]) - loudness(inside)) < 10


def test_the_tail_comes_by_the_route_and_turns_with_the_listener(make_game):
    game = make_game(hall_and_corridor())
    game.mixer.listener.forward = (1, 0, 0)
    game.stand(23, 16)  # The door is on the right, and the shot behind and to the left.
    assert lean(game.shot(5.5, 19.5, 0.5)[LATE:]) < -4
    game.mixer.listener.forward = (-1, 0, 0)
    assert lean(game.rig.frames(20)[2400:]) > 4


def test_a_tail_loses_half_as_much_to_a_bend_as_the_shot_does(make_game):
    game = make_game(hall_and_corridor())
    game.stand(22.5, 10.5)
    straight = game.shot(11.5, 10.5)
    bent = game.shot(20.5, 19.9)  # Its route is about as long.
    direct = decibels(np.linalg.norm(bent[:100].sum(axis=0)) / np.linalg.norm(straight[:100].sum(axis=0)))
    assert direct < -2.5
    assert acoustics.level(bent[LATE:], 250) - acoustics.level(straight[LATE:], 250) == pytest.approx(
        direct / 2, abs=0.7
    )


def test_an_edit_of_the_listeners_room_leaves_its_tail_all_round(make_game):
    game = make_game(hall_and_corridor())
    game.stand(18, 10)
    game.shot(3, 10, 0.1)
    game.walls[1, 1] = 1
    assert abs(lean(game.rig.frames(60)[RATE // 2 :])) < 1


def test_the_listeners_own_steps_glide_into_a_room_with_it(make_game):
    game = make_game(hall_and_corridor())
    game.stand(22.5, 10.5)
    game.mixer.listener.x = 20.5
    game.shot(20.5, 10.5, 1 / 60)
    at_once = game.mixer.backend.render(3 * RATE)
    game.stand(20.5, 10.5)
    assert loudness(at_once[RATE // 2 :]) < loudness(game.shot(20.5, 10.5)[RATE // 2 :]) - 10


def test_a_shut_door_muffles_the_tail_as_it_does_the_shot(make_game):
    game = make_game(hall_and_corridor())
    game.stand(*OUTSIDE)
    opened = game.shot(10.5, 10.5)
    game.walls[DOOR] = 1
    game.stand(*OUTSIDE)
    shut = game.shot(10.5, 10.5)
    for hertz in 250, 4000:
        direct = acoustics.level(np.pad(shut[:100], ((0, 4000), (0, 0))), hertz)
        direct -= acoustics.level(np.pad(opened[:100], ((0, 4000), (0, 0))), hertz)
        assert direct < -11
        assert acoustics.level(shut[LATE:], hertz) - acoustics.level(opened[LATE:], hertz) == pytest.approx(
            direct, abs=3
        )


def test_a_door_that_shuts_on_a_ringing_tail_muffles_it(make_game):
    game = make_game(hall_and_corridor())
    tails = []
    for value in 0, 1:
        game.stand(*OUTSIDE)
        game.shot(10.5, 10.5, 0.2)
        game.walls[DOOR] = value
        tails.append(game.rig.frames(150)[9600:])
    bass, treble = (acoustics.level(tails[1], hertz) - acoustics.level(tails[0], hertz) for hertz in (250, 4000))
    assert bass == pytest.approx(-12, abs=2.5)
    assert treble < bass - 10


def test_no_coming_and_going_makes_a_tail_swell(make_game):
    game = make_game()
    esper.create_entity(Zone(radius=3, reverb=Reverb(30)))
    game.stand(0, 0)
    first = rms(game.shot(0, 0, 1)[RATE // 2 :])
    levels = []
    for x in [49.9, 4, 49.9, 0, 49.9, 4, 0] * 2:
        game.mixer.listener.x = x
        game.mixer.play("impulse", x=x, gain=float(x == 0))
        levels.append(rms(game.rig.frames(15)[-2400:]))
    assert levels[0] < 0.1 * first
    assert levels[1] > 0.5 * first
    assert max(levels) < 2.5 * first  # Five shots in all.


def test_a_steady_sound_keeps_its_reverb_through_any_number_of_teleports(make_game):
    game = make_game()
    esper.create_entity(Zone(radius=3, reverb=Reverb(0.4)))
    game.stand(0, 0)
    game.mixer.play(game.rig.add("hum", tone(120)), x=0, loop=True, fade_in=0.1)
    first = game.rig.frames(40)[-800:]
    for _ in range(6):
        game.mixer.listener.x = 60
        game.rig.frames(15)
        game.mixer.listener.x = 0
        back = game.rig.frames(40)
        assert_allclose(back[-800:], first, atol=1e-3)
        assert np.abs(np.diff(back, 2, axis=0)).max() < 2e-3


def test_a_voice_feeds_its_listeners_room_too_and_a_room_that_they_share_once(make_game):
    game = make_game(hall_and_corridor())
    game.stand(5, 5)
    shared = game.shot(9, 5, 3.5)
    room = ecs_audio.observe().room
    zone = esper.create_entity(Zone(radius=100, reverb=Reverb(room.decay, size=room.size)))
    game.stand(5, 5)
    assert_allclose(shared, game.shot(9, 5, 3.5), atol=1e-6)
    esper.delete_entity(zone)
    game.stand(*OUTSIDE)
    early = game.shot(10.5, 10.5)[1:700]  # The hall's first reflection takes 20 ms, and the corridor's 4.
    assert loudness(early) > -20


def test_a_zone_rings_for_a_listener_outside_it_with_no_walls(make_game):
    game = make_game()
    esper.create_entity(Zone(x=-10, radius=5, reverb=Reverb(1)))
    esper.create_entity(Zone(x=10, radius=5, reverb=Reverb(0.4)))
    game.stand(0, 0)
    left, right, neither = (game.shot(x, 0, 1.5)[1:] for x in (-10, 10, 3))
    assert (acoustics.decay(left), acoustics.decay(right)) == pytest.approx((1, 0.4), rel=0.1)
    assert lean(left) > 6 and lean(right) < -6
    assert np.abs(neither).max() < 1e-7


def test_zones_with_the_same_settings_are_one_place(make_game):
    game = make_game()
    esper.create_entity(Zone(radius=5, reverb=Reverb(0.3)))
    game.stand(0, 0)
    alone = game.shot(8, 0, 1)
    esper.create_entity(Zone(x=10, radius=5, reverb=Reverb(0.3)))
    game.stand(0, 0)
    assert_allclose(game.shot(8, 0, 1), alone, atol=1e-6)


def test_only_the_loudest_places_ring_and_swapping_them_never_clicks(make_game):
    game = make_game()
    mixer = game.mixer
    hums = []
    for index in range(6):
        x, y = 9 * np.cos(index), 9 * np.sin(index)
        esper.create_entity(Zone(x=x, y=y, radius=2, reverb=Reverb(0.5 + index / 100)))
        hums.append((game.rig.add(f"note{index}", tone(250 << index, 9600) * np.hanning(9600)), x, y))
    game.stand(0, 0)
    for index, (clip, x, y) in enumerate(hums):
        mixer.play(clip, x=x, y=y, gain=1 if index % 2 else 0.5)
    tail = game.rig.render(RATE)[9600:19_200, 0] * np.hanning(9600)
    levels = np.array([fit(tail, 250 << index)[0] for index in range(6)])
    assert levels[1::2].min() > 100 * levels[0::2].max()

    game.rig.add("hum", tone(100, level=0.2))
    handles = [mixer.play("hum", loop=True, x=x, y=y, fade_in=0.1) for _, x, y in hums]
    game.rig.frames(30)
    random = np.random.default_rng(0)
    parts = []
    for _ in range(60):
        mixer.set_gain(random.choice(handles).item(), random.uniform(0, 1) ** 3, fade=0.05)
        mixer.set_position(random.choice(handles).item(), *hums[random.integers(6)][1:])
        parts.append(game.rig.frame())
    assert np.abs(np.diff(np.concatenate(parts), 2, axis=0)).max() < 2e-3


def test_in_split_screen_each_player_hears_only_their_own_room(make_game):
    game = make_game(carved((22, 90), (1, 1, 20, 20), (80, 1, 4, 4)), split_screen=True)
    esper.create_entity(Listener(x=10, y=10))
    esper.create_entity(Listener(x=82, y=3))
    esper.process()
    hall = game.shot(10, 10, 3)[1:]
    closet = game.shot(82, 3, 3)[1:]
    assert acoustics.decay(hall) == pytest.approx(eyring(400, 80, 6), rel=0.1)
    assert acoustics.decay(closet) == pytest.approx(eyring(16, 16, 6), rel=0.1)


def test_both_engines_and_any_block_size_agree(make_game):
    outs = []
    for compiled, block in [(True, 800), (True, 37), (False, 800)]:
        game = make_game(carved((8, 14), (1, 1, 6, 6), (7, 3, 1, 1), (8, 1, 5, 6)), compiled=compiled)
        game.stand(9.5, 3.5)
        game.mixer.play("sine", x=2, y=2, group="sfx", end=0.03)
        parts = []
        for frame in range(6):
            game.mixer.listener.y += 0.2
            game.walls[3, 7] = frame >= 3
            esper.process()
            parts.append(game.rig.render(800, block))
        outs.append(np.concatenate(parts))
        game.mixer.destroy()
    assert rms(outs[0][-800:]) > 1e-3
    assert_allclose(outs[1], outs[0], atol=2e-6)
    assert_allclose(outs[2], outs[0], atol=2e-6)


def test_turning_hrtf_on_and_off_under_a_tail_never_clicks(make_game):
    game = ringing_game(make_game)
    parts = []
    for frame in range(30):
        game.mixer.hrtf = frame % 10 < 5
        parts.append(game.rig.frame())
    assert np.abs(np.diff(np.concatenate(parts), 2, axis=0)).max() < 0.005


def test_a_zone_raises_its_state_by_the_depth_of_the_deepest_listener(make_game):
    game = make_game(split_screen=True)
    game.mixer.states.define("indoors", fade=0, gain={"music": 0})
    game.rig.dc(group="music")
    zone = esper.create_entity(Zone(radius=2, fade=4, state="indoors", reverb=None))
    esper.create_entity(Listener(x=5))
    esper.create_entity(Listener(x=3))
    assert game.rig.frames(3)[-1, 0] == pytest.approx(0.5 * 0.25)
    assert ecs_audio.observe().room is None
    esper.delete_entity(zone)
    assert game.rig.frames(3)[-1, 0] == 0.5


def ringing_game(make_game):
    """The listener's Zone and the hall are both in mid-tail."""
    game = make_game(hall_and_corridor())
    esper.create_entity(Zone(x=23, y=10, radius=2, reverb=Reverb(10)))
    game.stand(*OUTSIDE)
    game.mixer.play(game.rig.add("hum", tone(100)), x=10, y=10, loop=True, fade_in=0.1)
    assert rms(game.rig.frames(30)) > 0.05
    return game


@pytest.mark.parametrize("fade", [0, 0.5])
@pytest.mark.parametrize("repeats", [False, True])
def test_stop_all_ends_the_tails_over_its_fade_and_the_next_sound_rings(make_game, fade, repeats):
    game = ringing_game(make_game)
    parts = [game.rig.frame()]
    for frame in range(40):
        if repeats or not frame:
            game.mixer.stop_all(fade)
        parts.append(game.rig.frame())
    out = np.concatenate(parts)
    end = 800 + int(fade * RATE)
    assert not out[end + 480 :].any()
    assert not fade or out[end - 2400 : end - 1200].any()
    assert np.abs(np.diff(out, axis=0)).max() < 0.02
    after = game.shot(*OUTSIDE, 1)
    assert acoustics.level(after[-4800:]) > -30
    assert acoustics.level(after[1:], 100) < acoustics.level(after[1:]) + 6  # The hum has not come back.


def test_a_sound_that_starts_during_the_fade_of_stop_all_keeps_its_tail(make_game):
    game = ringing_game(make_game)
    game.mixer.stop_all(0.2)
    assert acoustics.level(game.shot(*OUTSIDE, 1)[-4800:]) > -30


@pytest.mark.parametrize("leave", ["switch", "switch to a level", "delete"])
def test_a_world_falls_silent_soon_after_it_is_left(make_game, leave):
    game = ringing_game(make_game)
    for voice in game.mixer.voice_list():
        game.mixer.stop(voice.handle)
    esper.switch_world("next")
    ecs_audio.install(game.mixer)
    if leave == "delete":
        esper.delete_world("default")
    elif leave == "switch to a level":
        game.build(hall_and_corridor())
    out = game.rig.frames(30)
    assert out[:800].any()
    assert not out[int(0.3 * RATE) :].any()
    assert np.abs(np.diff(out, axis=0)).max() < 0.02
    assert game.shot(*OUTSIDE, 0.5)[LATE:].any() == (leave == "switch to a level")
