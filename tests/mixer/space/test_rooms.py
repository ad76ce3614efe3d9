"""Finding a level's rooms, and how each one rings."""

import copy
import pickle

import esper
import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Listener, Reverb, Walls, Zone
from tests.support import acoustics
from tests.support.levels import carved, cave, dungeon, eyring, hall_and_corridor, longest_walk
from tests.support.rig import RATE, decibels, tone

HALL = eyring(400, 80, openings=1)
CORRIDOR = eyring(80, 84, openings=1)


@pytest.fixture
def level(make_rig):
    """A world whose units are metres, with these walls."""

    def make(grid, compiled=True, tile=1, **settings):
        rig = make_rig(compiled, world=True, axes="z_up")
        rig.walls = Walls(grid, tile, **{"ceiling": 3, **settings})
        esper.create_entity(rig.walls)
        return rig

    return make


def room_at(rig, x, y):
    """The room there, once the listener has settled in it."""
    rig.mixer.listener.x = x
    rig.mixer.listener.y = y
    esper.process()
    rig.mixer.update(2)
    return ecs_audio.observe().room


def decay_at(rig, walls, x, y):
    rig.mixer.walls = walls
    return room_at(rig, x, y).decay


def response_at(rig, x, y, seconds):
    room_at(rig, x, y)
    rig.mixer.play(rig.add("impulse", [1.0]), x=x, y=y)
    return rig.render(int(seconds * RATE))[1:]


def random_room(seed):
    """A box, or for an odd seed an L. Returns its grid, its area and its perimeter."""
    random = np.random.default_rng(seed)
    width, depth = np.round(2 * 25 ** random.random(2)).astype(int) if seed > 1 else [(2, 2), (50, 50)][seed]
    grid = carved((depth + 2, width + 2), (1, 1, width, depth))
    if seed % 2:
        cut_width, cut_depth = (np.array([width, depth]) * random.uniform(0.25, 0.75, 2)).astype(int)
        grid[: 1 + cut_depth, : 1 + cut_width] = True
    return grid, np.sum(~grid), 2 * (width + depth)


@pytest.mark.parametrize("seed", range(12))
def test_a_closed_room_decays_as_eyring_says(level, seed):
    grid, area, perimeter = random_room(seed)
    random = np.random.default_rng(seed)
    height = random.uniform(2.2, 8)
    absorption = random.uniform(0.08, 0.25)
    y, x = random.choice(np.argwhere(~grid)) + 0.5
    expected = eyring(area, perimeter, height, absorption)
    rig = level(grid, ceiling=height, absorption=absorption)
    assert acoustics.decay(response_at(rig, x, y, expected + 0.15)) == pytest.approx(expected, rel=0.1)
    assert ecs_audio.observe().room.decay == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("grid", [random_room(3)[0], random_room(5)[0], dungeon(0), dungeon(1), cave(0)])
def test_mirroring_moving_or_halving_a_map_changes_no_decay(make_rig, grid):
    rig = make_rig(world=True, axes="z_up")
    rows, columns = grid.shape
    moved = np.pad(grid, ((300, 7), (190, 400)), constant_values=True)
    for y, x in np.random.default_rng(0).choice(np.argwhere(~grid), 6) + 0.5:
        decays = [
            decay_at(rig, Walls(grid[::-1, ::-1], 1, ceiling=3), columns - x, rows - y),
            decay_at(rig, Walls(grid.T, 1, ceiling=3), y, x),
            decay_at(rig, Walls(moved, 1, origin=(-1190, 0), ceiling=3), x - 1000, y + 300),
            decay_at(rig, Walls(grid.repeat(2, 0).repeat(2, 1), 0.5, ceiling=3), x, y),
        ]
        assert_allclose(decays, decay_at(rig, Walls(grid, 1, ceiling=3), x, y), rtol=0.05)


def test_a_hall_a_corridor_and_a_closet_are_three_rooms(level, compiled):
    grid = hall_and_corridor()
    grid[21:25, 5] = grid[22:25, 4:7] = False
    rig = level(grid, compiled)
    hall, corridor, closet = room_at(rig, 10, 10), room_at(rig, 23, 30), room_at(rig, 5, 23)
    assert hall.decay == pytest.approx(eyring(400, 80, openings=2), rel=0.03)
    assert corridor.decay == pytest.approx(CORRIDOR, rel=0.03)
    assert closet.decay == pytest.approx(eyring(9, 12, openings=1), rel=0.05)
    assert (hall.size, corridor.size, closet.size) == pytest.approx((20, 3.8, 3), rel=0.1)
    assert hall.wet == corridor.wet == closet.wet == 0.25


@pytest.mark.parametrize("pillars", [np.s_[4:18:4, 4:18:4], np.s_[3, 2:20:2], np.s_[2, 2], np.s_[9:12:2, 19]])
def test_pillars_and_an_open_door_leave_a_hall_a_hall(level, pillars):
    grid = hall_and_corridor()
    grid[pillars] = True
    rig = level(grid)
    for x, y in [(10.5, 10.5), (1.5, 1.5), (2.5, 1.5), (20.5, 7.5), (5.5, 3.5), (18.5, 10.5)]:
        assert room_at(rig, x, y).decay == pytest.approx(HALL, rel=0.18)


def test_a_shut_gate_parts_two_rooms_and_thin_tiles_do_not(level):
    rig = level(carved((12, 33), (1, 1, 31, 10)))
    for value, expected in [(0, eyring(310, 82)), (1, eyring(30, 26)), (0.4, eyring(310, 82)), (0.5, eyring(30, 26))]:
        rig.walls[1:11, 4] = value
        assert room_at(rig, 2, 5).decay == pytest.approx(expected)


def test_a_large_map_follows_edits_on_every_frame_within_a_second(level):
    grid = np.random.default_rng(0).random((200, 200)) < 0.2
    grid[94:106, 84:117] = carved((12, 33), (1, 1, 31, 10))
    rig = level(grid)
    room_at(rig, 86, 100)
    rig.walls[95:105, 88] = 1
    for frame in range(90):
        rig.walls[50, 50] = frame % 2
        rig.frame()
    assert ecs_audio.observe().room.decay == pytest.approx(eyring(30, 26))


@pytest.mark.parametrize("seed", range(6))
def test_any_map_and_any_walk_give_a_sane_sound(make_rig, seed):
    random = np.random.default_rng(seed)
    rig = make_rig(world=True, axes="z_up", split_screen=True, channels=[2, 1, 6][seed % 3])
    mixer = rig.mixer
    listeners = [Listener() for _ in range(1 + seed % 4)]
    for listener in listeners:
        esper.create_entity(listener)
    for frame in range(90):
        if frame % 30 == 0:
            shape = random.choice([1, 2, 30, 200], 2)
            heights = random.choice([0, 1e-30, 3, 1000], shape, p=[0.1, 0.01, 0.88, 0.01])
            tile = random.choice([1e-6, 0.3, 1, 50])
            mixer.walls = Walls(random.random(shape) < random.random() * 0.6, tile, ceiling=heights, wet=1)
            places = random.uniform(-0.1, 1.1, (40, 2)) * shape[::-1] * tile
        mixer.walls[random.integers(shape[0]), random.integers(shape[1])] = frame % 2
        listener = listeners[frame % len(listeners)]
        listener.x, listener.y = random.choice(places)
        mixer.play("blip", x=listener.x + random.normal(), y=listener.y + 3 * random.normal())
        mixer.hrtf = seed == 0 and frame % 20 > 9
        assert np.abs(rig.frame()).max() < 4
    assert 0.099 < ecs_audio.observe().room.decay <= 30.001


def test_the_plot_shades_each_room_by_its_decay(level, tmp_path):
    rig = level(hall_and_corridor())
    room_at(rig, 5, 5)
    ecs_audio.observe().plot(tmp_path / "rooms.png")
    pixels = np.round(255 * imread(tmp_path / "rooms.png")[..., :3]).reshape(-1, 3)
    colours, counts = np.unique(pixels[np.ptp(pixels, axis=1) > 30], axis=0, return_counts=True)
    corridor, hall = np.argsort(counts)[-2:]
    assert counts[hall] / counts[corridor] == pytest.approx(5, rel=0.1)
    assert colours[hall].sum() < colours[corridor].sum()


def test_shapes_make_rooms_and_a_door_parts_them(make_rig):
    rig = make_rig(world=True, axes="screen")
    door = [(640, 160), (640, 208)]
    rig.mixer.walls = Walls.from_shapes([(0, 0, 768, 384), [(640, 0), (640, 384)]], ceiling=3)
    assert room_at(rig, 300, 200).decay == pytest.approx(eyring(240, 64), rel=0.03)
    assert room_at(rig, 700, 200).decay == pytest.approx(eyring(3.75 * 11.5, 30.5), rel=0.05)
    assert room_at(rig, 900, 200).wet == pytest.approx(0.025)
    rig.mixer.walls.set_shape(door, 0)
    assert room_at(rig, 300, 200).decay == pytest.approx(eyring(240, 64, openings=1.75), rel=0.03)
    assert room_at(rig, 700, 200).decay == pytest.approx(eyring(3.75 * 11.5, 30.5, openings=1.75), rel=0.05)


def test_a_diagonal_line_of_tiles_closes_a_room(level):
    grid = carved((32, 32), (1, 1, 30, 30))
    grid[np.arange(1, 7), np.arange(6, 0, -1)] = True
    assert room_at(level(grid), 2, 2).decay == pytest.approx(eyring(15, 20))


def test_open_sky_is_nearly_dry_and_heights_count(level):
    heights = np.full((22, 43), 6.0)
    heights[:, 11:21] = 2
    heights[:, 22:] = 0
    rig = level(carved((22, 43), (1, 1, 20, 20), (21, 10, 1, 1), (22, 1, 20, 20)), ceiling=heights)
    hall = acoustics.level(response_at(rig, 5, 5, 2.5))
    assert ecs_audio.observe().room.decay == pytest.approx(eyring(400, 80, 4, openings=1), rel=0.02)
    assert acoustics.level(response_at(rig, 30, 5, 1)) < hall - 15
    assert acoustics.level(response_at(rig, -30, 5, 1)) < hall - 15


def test_a_huge_map_has_the_same_rooms_everywhere(level):
    wall = np.arange(1024) % 16 == 0
    door = np.arange(1024) % 16 == 8
    rig = level((wall[:, None] | wall) & ~(door[:, None] | door))
    for step in range(1, 60):
        assert room_at(rig, 16 * step + 4, 16 * (step // 2) + 20).decay == pytest.approx(
            eyring(225, 60, openings=4), rel=0.03
        )


@pytest.mark.parametrize("grid", [dungeon(0), dungeon(3), cave(1)])
def test_walking_is_smooth_and_standing_is_still(level, grid):
    heights = np.full(grid.shape, 5.0)
    heights[:, 28:36] = 0
    rig = level(grid, ceiling=heights)
    walk = longest_walk(grid)[:70]
    room_at(rig, *walk[0])
    hum = rig.mixer.play(rig.add("hum", tone(100)), loop=True, x=walk[0][0], y=walk[0][1], fade_in=0.1)
    rig.mixer.play("hum", loop=True, x=walk[35][0], y=walk[35][1], fade_in=0.1)
    rooms = []
    parts = []
    for step in np.arange(0, len(walk) + 8, 8 / 60):
        x, y = (np.interp(step, np.arange(len(walk)), walk[:, axis]) for axis in range(2))
        rig.mixer.listener.x = x
        rig.mixer.listener.y = y
        rig.mixer.set_position(hum, x, y)
        parts.append(rig.frame())
        rooms.append(ecs_audio.observe().room)
    decays = np.array([room.decay for room in rooms])
    assert decays.max() > 1.5 * decays.min()
    assert np.abs(np.diff(np.log(decays))).max() < np.log(1.06)
    assert np.abs(np.diff(decibels(np.array([room.wet for room in rooms])))).max() < 1
    assert len(set(rooms[-10:])) == 1
    # A 100 Hz sine of 1 bends by 1.7e-4 in a frame, and a step by all of its own height.
    assert np.abs(np.diff(np.concatenate(parts), 2, axis=0)).max() < 1e-3


@pytest.mark.parametrize("enters", [True, False])
@pytest.mark.parametrize("outside", ["corridor", "yard"])
def test_the_decay_of_a_shot_changes_smoothly_from_frame_to_frame(level, outside, enters):
    """A blend of two tails has the decay of the longer one, unless that is much the quieter."""
    grid = carved((22, 40), (1, 1, 20, 20), (21, 10, 18, 1))
    heights = np.full(grid.shape, 3.0)
    if outside == "yard":
        grid[1:21, 22:39] = False
        heights[:, 22:] = 0
    rig = level(grid, ceiling=heights)
    rig.add("impulse", [1.0])
    start, end = (22.5, 19.5) if enters else (19.5, 22.5)
    decays = []
    for frames in range(0, 120, 3):
        rig.mixer.stop_all()
        rig.render(1000)
        room_at(rig, start, 10.5)
        rig.mixer.listener.x = end
        for _ in range(frames):
            rig.frame()
        rig.mixer.play("impulse", x=end, y=10.5)
        decays.append(acoustics.decay(np.concatenate([rig.frame(), rig.mixer.backend.render(RATE)])[1:]))
    assert max(decays) > 3 * min(decays)
    assert np.abs(np.diff(np.log(decays))).max() < 3 * np.log(1.06)


def test_so_it_does_from_a_huge_hall_to_open_sky(level):
    heights = np.full((42, 62), 9.0)
    heights[:, 42:] = 0
    rig = level(carved((42, 62), (1, 1, 40, 40), (41, 20, 1, 1), (42, 1, 19, 40)), ceiling=heights)
    rig.add("impulse", [1.0])
    decays = []
    for frames in range(96, 160, 2):  # The part of the glide in which the hall's tail is lost.
        rig.mixer.stop_all()
        rig.render(1000)
        room_at(rig, 30, 20.5)
        room_at(rig, 40.5, 20.5)
        rig.mixer.listener.x = 43.5
        for _ in range(frames):
            rig.mixer.update(1 / 60)
        rig.mixer.play("impulse", x=43.5, y=20.5)
        decays.append(acoustics.decay(np.concatenate([rig.frame(), rig.mixer.backend.render(2 * RATE)])[1:]))
    assert max(decays) > 3 * min(decays)
    assert np.abs(np.diff(np.log(decays))).max() < 2 * np.log(1.06)


def test_one_update_after_a_wait_finishes_the_walk(level):
    """As in a turn-based game, which passes a frame's `dt` for each key."""
    rig = level(hall_and_corridor())
    room_at(rig, 20.5, 10.5)
    rig.mixer.backend.render(RATE)
    rig.mixer.listener.x = 22.5
    rig.frame()
    assert ecs_audio.observe().room.decay == pytest.approx(CORRIDOR, rel=0.03)


def test_a_listener_deep_in_a_wall_keeps_its_room(level):
    rig = level(hall_and_corridor())
    hall = room_at(rig, 10, 20.5)
    assert room_at(rig, 10, 21.5) == room_at(rig, 10, 24.5) == hall


def test_a_zone_overrides_the_room_unless_it_has_no_reverb(level):
    rig = level(hall_and_corridor())
    hall = room_at(rig, 5, 5)
    zone = Zone(x=5, y=5, radius=2, fade=2, reverb=Reverb(0.3, wet=0.5, size=2))
    esper.create_entity(zone)
    assert acoustics.decay(response_at(rig, 5, 5, 1)) == pytest.approx(0.3, rel=0.1)
    assert vars(ecs_audio.observe().room) == pytest.approx({"decay": 0.3, "size": 2, "wet": 0.5})
    assert room_at(rig, 8, 5).wet == pytest.approx(0.375)
    zone.reverb = None
    assert room_at(rig, 5, 5) == hall


def test_the_settings_are_writable(level):
    rig = level(carved((12, 12), (1, 1, 10, 10)), ceiling=None)
    assert room_at(rig, 5, 5) is None
    assert not response_at(rig, 5, 5, 0.2).any()
    rig.walls.ceiling = 4
    rig.walls.absorption = 0.3
    rig.walls.wet = 0.5
    tail = response_at(rig, 5, 5, 1)
    assert acoustics.decay(tail) == pytest.approx(eyring(100, 40, 4, 0.3), rel=0.1)
    assert acoustics.level(tail) == pytest.approx(decibels(0.5), abs=1.5)
    rig.walls.absorption = 1
    assert room_at(rig, 5, 5).wet == 0
    rig.walls.ceiling = None
    assert room_at(rig, 5, 5) is None


def test_copies_and_pickles_keep_the_settings():
    heights = np.array([[0, 2.5]])
    walls = Walls([[0, 1]], ceiling=heights, absorption=0.4, wet=0.1)
    heights[0, 0] = 9
    for other in walls, copy.deepcopy(walls), pickle.loads(pickle.dumps(walls)):
        assert_array_equal(other.ceiling, [[0, 2.5]])
        assert (other.absorption, other.wet) == (0.4, 0.1)
    with pytest.raises(ValueError, match="read-only"):
        walls.ceiling[0, 0] = 1


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("ceiling", -1, "ceiling must be from 0"),
        ("ceiling", float("nan"), "not nan"),
        ("ceiling", 10**400, "ceiling must be"),
        ("ceiling", "3", "a height in metres"),
        ("ceiling", True, "not True or False"),
        ("ceiling", [3, 3], r"shape of the tiles, \(1, 2\), not \(2,\)"),
        ("ceiling", [[3], [3, 3]], "one number for each tile"),
        ("ceiling", [[3, float("inf")]], r"not inf at \[0, 1\]"),
        ("absorption", 0, "absorption"),
        ("wet", 2, "wet"),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(name, value, words):
    with pytest.raises(ValueError, match=words):
        Walls([[0, 1]], **{name: value})
    walls = Walls([[0, 1]], ceiling=3)
    with pytest.raises(ValueError, match=words):
        setattr(walls, name, value)
    assert (walls.ceiling, walls.absorption, walls.wet) == (3, 0.15, 0.25)
