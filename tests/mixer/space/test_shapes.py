"""Walls that are made from rectangles and lines."""

import copy
import itertools
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
from scipy import ndimage

from ecs_audio import Walls, observe
from ecs_audio.mixer.space.walls import grid_of
from tests.support.levels import eyring
from tests.support.rig import decibels, largest_step, rms
from tests.support.walls import gain_and_side, heard, listen, stand


def walls_crossed(make_rig, walls, ears, place):
    """From the level that is heard. The range is so short that no route can go round."""
    rig = make_rig(axes="screen")
    rig.mixer.walls = walls
    stand(rig, *ears)
    distance = math.dist(ears, place)
    gain = listen(rig, *place, ref_distance=1.1 * distance, max_distance=1.2 * distance)[0]
    return (1 - gain) / 0.75 if gain >= 0.25 else math.log(gain, 0.25)


def are_joined(walls, one, other):
    """Whether some route leads from one place to another, on the grid or round it."""
    labels, _ = ndimage.label(np.pad(np.asarray(walls) < 0.5, 1, constant_values=True))
    tiles = (np.floor((np.array([one, other]) - walls.origin) / walls.tile) + 1).clip(0, np.add(walls.shape, 1)[::-1])
    first, second = (labels[int(y), int(x)] for x, y in tiles)
    assert first and second
    return first == second


@pytest.mark.parametrize("tile", [2, 5, 8, 32])
@pytest.mark.parametrize("thick", [None, 0, 1, 8, 13, 32, 100])
def test_crossing_a_shape_counts_as_one_wall(make_rig, tile, thick):
    for x in 0, 3.3, 7.9:
        shape = [(x, -500), (x, 500)] if thick is None else (x, -500, thick, 1000)
        crossed = walls_crossed(make_rig, Walls.from_shapes([shape], tile), (-50, 1), (160, 1))
        assert crossed == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("tile", [3, 8])
@pytest.mark.parametrize("thick", [None, 4, 13, 40])
def test_crossing_a_slanted_shape_counts_as_about_one_wall(make_rig, tile, thick):
    rng = np.random.default_rng(0)
    for degrees in 45, *rng.uniform(0, 360, 5):
        along = np.exp(1j * math.radians(degrees))
        start, end, ears, place = (
            (z.real, z.imag) for z in along * (rng.uniform(0, 8) + np.array([-500, 500, -60j, 90j]))
        )
        turned = SimpleNamespace(x=start[0], y=start[1], width=1000, height=thick, rotation=degrees)
        walls = Walls.from_shapes([[start, end] if thick is None else turned], tile)
        assert 0.99 < walls_crossed(make_rig, walls, ears, place) < 1.6


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("overlap", [0, 12])
def test_a_row_of_blocks_is_one_wall_at_its_seams_too(make_rig, upright, overlap):
    order = -1 if upright else 1
    walls = Walls.from_shapes([(*(x, 0)[::order], *(32 + overlap, 32)[::order]) for x in range(-640, 640, 32)])
    for x in range(2, 40, 6):
        assert walls_crossed(make_rig, walls, (x, -20)[::order], (x, 60)[::order]) == pytest.approx(1, abs=1e-3)


def test_walls_back_to_back_add_up_and_one_that_is_given_twice_does_not(make_rig):
    wall = (0, -500, 24, 1000)
    for other, expected in ((24, -500, 24, 1000), 2), (wall, 1):
        walls = Walls.from_shapes([wall, other])
        assert walls_crossed(make_rig, walls, (-20, 0), (80, 0)) == pytest.approx(expected, abs=1e-3)


def test_a_rectangle_round_the_level_leaves_what_is_in_it(make_rig):
    walls = Walls.from_shapes([(0, 0, 640, 960), (320, 0, 16, 900)])
    assert walls_crossed(make_rig, walls, (280, 100), (380, 100)) == pytest.approx(1, abs=1e-3)
    assert walls_crossed(make_rig, walls, (20, 100), (300, 100)) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_shapes_that_touch_leave_no_gap(seed):
    rng = np.random.default_rng(seed)
    tile = rng.choice([3, 8, 10])
    x, y = rng.uniform(-300, 300, 2)
    left, top, right, bottom = rng.uniform(0.1, 30, 4)
    split = rng.uniform(20, 180)
    room = [
        (x - left, y, left, 200),
        (x, y - top, split, top),
        (x + split, y - top / 2, 200 - split, top / 2),
        (x + 200, y, right, 200),
        [(x + 200, y + 200), (x + split, y + 200 + 3 * bottom), (x, y + 200)],
    ]
    assert not are_joined(Walls.from_shapes(room, tile), (x + 100, y + 100), (-1e4, -1e4))
    assert are_joined(Walls.from_shapes(room[1:], tile), (x + 100, y + 100), (-1e4, -1e4))


@pytest.mark.parametrize("top", [96, 97, 99.9, 100, 103.9])
def test_feet_on_a_platform_are_not_in_it(make_rig, top):
    walls = Walls.from_shapes([(0, top, 640, 32)])
    assert walls_crossed(make_rig, walls, (100, top), (400, top)) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    "shape",
    [
        [16, 8, 32, 24],
        (48, 32, -32, -24),
        np.array([16, 8, 32, 24], np.float32),
        tuple(np.array([16, 8, 32, 24])),
        pygame.Rect(16, 8, 32, 24),
        pygame.FRect(48, 32, -32, -24),
        SimpleNamespace(x=16, y=8, width=32, height=24),
        SimpleNamespace(x=48, y=8, width=24, height=32, rotation=90),
        SimpleNamespace(x=32, y=20, width=32, height=24, left=16, right=48, bottom=8, top=32),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_any_rectangle_is_drawn_as_an_outline(shape):
    walls = Walls.from_shapes(iter([shape, (900, 900, 0, 0)]))
    assert walls.origin == (16, 8) and np.array_equal(walls, [[0.5] * 4, [0.5, 0, 0, 0.5], [0.5] * 4])


@pytest.mark.parametrize(
    "shape",
    [
        [(0, 0), (16, 0), (16, 16), (0, 0)],
        np.array([(0, 0), (16, 0), (16, 16), (0, 0)]),
        [pygame.Vector2(0, 0), SimpleNamespace(x=16, y=0), np.array([16, 16]), [0, 0]],
        # As PyTMX has a polygon: it has a size too, and its points are yet to be turned.
        SimpleNamespace(x=0, y=0, width=16, height=16, points=((0, 0), (0, -16), (16, -16)), closed=True, rotation=90),
    ],
    ids=lambda shape: type(shape).__name__,
)
def test_any_line_is_drawn_at_one(shape):
    assert np.array_equal(Walls.from_shapes([shape]), [[1, 1, 1], [0, 1, 1], [0, 0, 1]])


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (5, "shape 1 must be a rectangle"),
        (None, "must be a rectangle"),
        ("wall", "must be a rectangle"),
        ((), "must be a rectangle"),
        ((1, 2), "must be a rectangle"),
        ([(1, 2)], "two or more points"),
        ({"x": 0, "y": 0, "width": 1, "height": 1}, "must be a rectangle"),
        (np.array(3), "must be a rectangle"),
        (SimpleNamespace(rect=(0, 0, 1, 1)), "Pass its `rect`"),
        ((0, 0, math.nan, 1), "shape 1 cannot be"),
        ((0, 0, 10**400, 1), "shape 1 cannot be"),
        ([(0, 0), (1, math.inf)], "point 1 of shape 1"),
        ([(0, 0, 0), (1, 1, 1)], "point 0 of shape 1"),
        (SimpleNamespace(x=0, y="0", width=1, height=1), "shape 1 cannot be"),
        (SimpleNamespace(x=0, y=0, width=1, height=1, rotation=None), "rotation of shape 1"),
        (np.broadcast_to(0, (10**9, 2)), "too many points"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_shape_is_named_and_changes_nothing(shape, message):
    with pytest.raises(ValueError, match=message):
        Walls.from_shapes([(0, 0, 8, 8), shape])
    walls = Walls.from_shapes([(0, 0, 8, 8)])
    with pytest.raises(ValueError, match=message.replace("shape 1", "shape")):
        walls.set_shape(shape, 0)
    assert np.array_equal(walls, [[1]])


def test_other_bad_arguments(monkeypatch):
    with pytest.raises(ValueError, match=r"125000 by 1 tiles of 8, and the limit is 4096 a side: pass a larger `tile`"):
        Walls.from_shapes([(0, 0, 1e6, 8)])
    with pytest.raises(TypeError, match="a list of rectangles and lines"):
        Walls.from_shapes("level.tmx")
    for keywords in {"tile": 0}, {"bounds": 3}, {"ceiling": -1}, {"origin": 1}:
        with pytest.raises(ValueError, match=next(iter(keywords))):
            Walls.from_shapes([(0, 0, 8, 8)], **keywords)
    for value in -1, math.nan, "1", None, [1]:
        with pytest.raises(ValueError, match="value must be 0"):
            Walls([[0]]).set_shape((0, 0, 8, 8), value)
    monkeypatch.setattr("ecs_audio.mixer.space.shapes.MAX_POINTS", 100)
    with pytest.raises(ValueError, match="too many shapes"):
        Walls.from_shapes(itertools.repeat((0, 0, 8, 8)))


def box(x, y, width, height):
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]


# Rooms A and B lie side by side, with the door between them. C is above both, and its wall meets the door's end.
A, B, C = (100, 200), (300, 200), (200, 40)
FRAME = [box(0, 0, 400, 320), [(0, 100), (400, 100)]]
LINE_DOOR, BOX_DOOR = [(200, 100), (200, 164)], (184, 100, 32, 64)
HOUSES = {
    "a line among the shapes": ([*FRAME, LINE_DOOR, [(200, 164), (200, 320)]], LINE_DOOR),
    "a line in a gap": ([*FRAME, [(200, 164), (200, 320)]], LINE_DOOR),
    "a line on a longer one": ([*FRAME, [(200, 100), (200, 320)]], LINE_DOOR),
    "a box among the shapes": ([*FRAME, BOX_DOOR, (184, 164, 32, 156)], BOX_DOOR),
    "a box in a gap": ([*FRAME, (184, 164, 32, 156)], BOX_DOOR),
    "a box on a longer one": ([*FRAME, (184, 100, 32, 220)], BOX_DOOR),
    "a box that overlaps its jambs": ([*FRAME, (184, 164, 32, 156)], (196, 92, 8, 80)),
    "a line in a thick wall": ([*FRAME, (184, 164, 32, 156)], LINE_DOOR),
}


@pytest.mark.parametrize("house", HOUSES)
@pytest.mark.parametrize("clone", [lambda walls: walls, copy.deepcopy, lambda walls: pickle.loads(pickle.dumps(walls))])
def test_a_door_opens_and_shuts_and_harms_no_other_wall(make_rig, house, clone):
    shapes, door = HOUSES[house]
    walls = Walls.from_shapes(shapes)
    for value in 1, 0, 2, False, True:
        walls = clone(walls)
        walls.set_shape(door, value)
        assert are_joined(walls, A, B) == (not value) and not are_joined(walls, A, C)
        assert walls[30, 25] or not are_joined(walls, A, (200, 240)), "the hollow of the thick wall is open"
        assert walls_crossed(make_rig, walls, (160, 132), (240, 132)) == pytest.approx(float(value), abs=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_any_door_in_any_wall_opens_it(seed):
    """The door is one of the wall's blocks, or lies on the wall, or fills a gap in it."""
    rng = np.random.default_rng(seed)
    order = rng.choice([1, -1])
    x, y = rng.uniform(100, 200, 2)
    thick, wide = rng.choice([0, 6, 16, 32, 50]), rng.choice([28, 32, 64])

    def block(top, height):
        return (*(x, top)[::order], *(thick, height)[::order])

    door, jambs = block(y, wide), [block(0, y), block(y + wide, 400 - y - wide)]
    one, other = (50, 200)[::order], (350, 200)[::order]
    for wall in [*jambs, door], [block(0, 400)], jambs:
        walls = Walls.from_shapes([box(0, 0, 400, 400), *wall])
        for value in 1, 0, 1:
            walls.set_shape(door, value)
            assert are_joined(walls, one, other) == (not value) and not are_joined(walls, one, (-50, -50))


def test_each_leaf_of_a_double_door_opens_on_its_own():
    leaves = (96, 0, 32, 32), (128, 0, 32, 32)
    walls = Walls.from_shapes([(0, 0, 96, 32), *leaves, (160, 0, 96, 32)])
    for values in (0, 1), (0, 0), (1, 0), (0, 0), (1, 1):
        for leaf, value in zip(leaves, values, strict=True):
            walls.set_shape(leaf, value)
        assert (walls[:, 12:16].any(), walls[:, 16:20].any()) == values and walls[:, [11, 20]].all()


def test_a_door_in_a_rectangle_that_is_a_room():
    walls = Walls.from_shapes([(0, 0, 320, 320)])
    walls.set_shape((100, -8, 48, 24), 0)
    assert are_joined(walls, (160, 160), (-100, -100))


def test_a_door_on_a_grid_leaves_the_other_tiles():
    walls = Walls(np.ones((3, 4)), tile=32, origin=(-32, 0))
    for _ in range(2):
        walls.set_shape(pygame.Rect(0, 32, 64, 32), 0)
        assert np.array_equal(walls, [[1, 1, 1, 1], [1, 0, 0, 1], [1, 1, 1, 1]])
        walls[1, 1] = 1


@pytest.mark.parametrize("door", [(192, 80, 16, 40), (188, 80, 28, 40), (198, 80, 4, 40)])
def test_a_door_that_sticks_out_of_an_outer_wall_shuts_as_one_wall(door):
    walls = Walls.from_shapes([box(0, 0, 200, 200)])
    crossed = []
    for value in 0, 1:
        walls.set_shape(door, value)
        crossed.append(walls[12, 1:].sum())
    assert crossed == [0, 1]


def test_a_platform_that_moves_leaves_no_trace(caplog):
    walls = Walls.from_shapes([(0, 200, 640, 32), (0, 0, 32, 200)], bounds=(0, -200, 640, 432))
    before = np.array(walls)
    size = len(pickle.dumps(walls))
    platform = pygame.Rect(32, 184, 96, 16)
    for _ in range(100):
        walls.set_shape(platform, 1)
        assert (walls[:] != before).any()
        walls.set_shape(platform, 0)
        platform.move_ip(3, -3)
    assert np.array_equal(walls, before) and len(pickle.dumps(walls)) == size and not caplog.text
    for x in 600, 1e9:
        walls.set_shape([(x, 0), (700, 50)], 1)
    assert caplog.text.count("goes beyond the grid") == 1


def test_a_door_that_is_set_on_every_frame(make_rig):
    shapes, door = HOUSES["a box among the shapes"]
    rig = make_rig(axes="screen")
    rig.mixer.walls = walls = Walls.from_shapes(shapes)
    stand(rig, 100, 132)
    rig.dc(x=300, y=132)
    shut = heard(rig)[0]
    version = grid_of(walls).version
    walls.set_shape(door, 1)
    parts = []
    for frame in range(80):
        walls.set_shape(door, frame < 40 and frame % 2)
        version = grid_of(walls).version if frame == 40 else version
        parts.append(rig.render(800))
    assert grid_of(walls).version == version and largest_step(*parts) < 0.5 / 2400
    assert gain_and_side(parts[-1][-1])[0] == pytest.approx(4 * shut, rel=1e-3)


@pytest.mark.parametrize("config", [{}, {"hrtf": True}, {"channels": 6}])
@pytest.mark.parametrize(
    ("axes", "plane", "across"), [("z_up", None, "y"), ("screen", None, "y"), ("y_up", None, "z"), ("y_up", "xy", "y")]
)
def test_with_any_axes_and_speakers_an_open_door_is_as_no_wall(make_rig, axes, plane, across, config):
    shapes, door = HOUSES["a line among the shapes"]
    walls = Walls.from_shapes(shapes, plane=plane)
    outputs = []
    for given, value in (None, 0), (walls, 0), (walls, 1):
        walls.set_shape(door, value)
        rig = make_rig(axes=axes, scale=32, **config)
        rig.mixer.walls = given
        vars(rig.mixer.listener).update({"x": 100, across: 120})
        rig.mixer.play("sine", x=300, **{across: 150})
        outputs.append(rig.render(2000))
    assert np.array_equal(outputs[0], outputs[1]) and -15 < decibels(rms(outputs[2]) / rms(outputs[0])) < -12


def test_keywords_pass_through(make_rig):
    class Level(Walls):
        pass

    rig = make_rig(axes="screen")
    rig.mixer.walls = walls = Level.from_shapes([box(100, 100, 328, 200)], origin=(4, 4), ceiling=4, absorption=0.3)
    stand(rig, 200, 200)
    rig.render(800)
    assert type(walls) is Level and walls.origin == (4, 4)
    assert observe(rig.mixer).room.decay == pytest.approx(eyring(10 * 6, 32, 4, 0.3), rel=0.05)
    assert Walls.from_shapes([]).shape == (1, 1)
