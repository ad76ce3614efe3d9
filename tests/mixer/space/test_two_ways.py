"""A voice that has two ways of about equal loudness is heard by both."""

import math

import numpy as np
import pytest

from ecs_audio import Walls, observe
from tests.support import geometry
from tests.support.rig import decibels, largest_step, rms

ACROSS = {"z_up": "y", "screen": "y", "y_up": "z"}


class House:
    """Two rooms, parted from row 14, with a door on each side of column 20. The listener is in the first."""

    def __init__(self, make, gap, thick=1, axes="z_up", **config):
        self.grid = np.pad(np.zeros((29, 39)), 1, constant_values=1)
        self.grid[14 : 14 + thick] = 1
        self.grid[14 : 14 + thick, [20 - gap // 2, 20 + gap // 2]] = 0
        self.axes = axes
        self.tile = 32 if axes == "screen" else 1
        self.rig = make(axes=axes, **config)
        self.rig.mixer.walls = Walls(self.grid, tile=self.tile)

    def at(self, x, y):
        return {"x": float(x * self.tile), ACROSS[self.axes]: float(y * self.tile)}

    def stand(self, x, y):
        vars(self.rig.mixer.listener).update(self.at(x, y))

    def walk(self, xs, y, frames=5000):
        """What is heard at each place. The end of each part is after any glide."""
        parts = []
        for x in xs:
            self.stand(x, y)
            parts.append(self.rig.render(frames).astype(float))
        return parts


def degrees_of(frame):
    left, right = np.square(frame)
    return math.degrees(math.asin((right - left) / (right + left)))


@pytest.mark.parametrize("axes", ACROSS)
@pytest.mark.parametrize("model", ["linear", "inverse"])
@pytest.mark.parametrize(
    ("gap", "thick", "y", "source"), [(8, 1, 12.5, (20.5, 20)), (12, 3, 13.5, (20.5, 23)), (20, 3, 10, (22, 24))]
)
def test_between_two_doors_the_direction_moves_across(make_rig, axes, model, gap, thick, y, source):
    house = House(make_rig, gap, thick, axes)
    reach = gap / 2 - 2
    house.stand(20.5 - reach, y)
    house.rig.dc(**house.at(*source), distance_model=model)
    parts = house.walk(np.arange(20.5 - reach, 20.6 + reach, 0.25), y)
    degrees = np.array([degrees_of(part[-1]) for part in parts])
    levels = decibels([np.linalg.norm(part[-1]) for part in parts])
    assert np.abs(np.diff(degrees)).max() <= 20 and np.abs(np.diff(levels)).max() < 1
    assert degrees.min() < -5 and degrees.max() > 5 and largest_step(*parts) < 5e-4


@pytest.mark.parametrize("axes", ["screen", "z_up"])
@pytest.mark.parametrize(("thick", "y", "source"), [(1, 13.5, 21), (2, 13.5, 17.5), (1, 13.5, 16.5), (1, 10, 21)])
def test_so_it_does_right_past_a_door_and_with_the_line_through_the_wall_as_a_third_way(
    make_rig, axes, thick, y, source
):
    house = House(make_rig, 20, thick, axes, pan_width=1)
    house.stand(10.5, y)
    house.rig.dc(**house.at(20.5, source), distance_model="inverse")
    degrees = [degrees_of(part[-1]) for part in house.walk(np.arange(10.5, 21, 0.25), y)]
    assert np.abs(np.diff(degrees)).max() <= (20 if y > 13 else 10) and min(degrees) < -30


@pytest.mark.parametrize("axes", ["screen", "z_up"])
@pytest.mark.parametrize("model", ["linear", "inverse"])
@pytest.mark.parametrize("channels", [2, 4])
def test_so_it_does_a_quarter_of_a_tile_from_the_wall(make_rig, axes, model, channels):
    house = House(make_rig, 20, 1, axes, pan_width=1, channels=channels)
    house.stand(10.5, 13.75)
    house.rig.dc(**house.at(20.5, 16.5), distance_model=model)
    powers = np.square([part[-1] for part in house.walk(np.arange(10.5, 21, 0.25), 13.75)])
    sides = np.sin(np.radians([-90, 90] if channels == 2 else [-45, 45, -135, 135]))
    degrees = np.degrees(np.arcsin(powers @ sides / powers.sum(1)))
    assert np.abs(np.diff(degrees)).max() <= 20 and degrees.min() < -40 and degrees.max() > 30


def test_on_a_screen_a_far_voice_stays_put_as_it_goes_behind_a_pillar(make_rig):
    degrees = []
    for pillar in 0, 1:
        rig = make_rig(axes="screen", scale=1)
        grid = np.zeros((40, 40))
        grid[28, 7] = pillar
        rig.mixer.walls = Walls(grid, tile=1)
        rig.dc(x=8, y=30)
        degrees.append(degrees_of(rig.settled()))
    assert degrees == pytest.approx([math.degrees(math.asin(0.9 * 0.8))] * 2, abs=2)


@pytest.mark.parametrize("channels", [2, 6])
@pytest.mark.parametrize("x", [20.5, 20.75, 19.9])
def test_the_shares_add_up_to_the_power_of_the_louder_way(make, channels, x):
    house = House(make, 12, 3, channels=channels)
    house.stand(x, 11)
    house.rig.dc(**house.at(20.5, 22))
    ways = [np.array([(x, 11), (jamb, 14), (jamb, 17), (20.5, 22)]) for jamb in (15, 26)]
    gains = [(50 - np.hypot(*np.diff(way, axis=0).T).sum()) / 49 * (1 - 0.75 * geometry.bend(way)) for way in ways]
    frame = house.rig.render(600)[-1]
    assert np.linalg.norm(frame) == pytest.approx(0.5 * max(gains), rel=1e-4)
    left, right = (np.linalg.norm(frame[side::4]) for side in range(2))
    assert decibels(right / left) == pytest.approx(0, abs=1e-3 if x == 20.5 else 4)


def test_with_hrtf_the_ears_trade_level_a_little_at_a_time(make_rig):
    house = House(make_rig, 12, 3, hrtf=True)
    house.stand(16.5, 12)
    noise = house.rig.add("noise", np.random.default_rng(0).uniform(-0.5, 0.5, 2000))
    house.rig.mixer.play(noise, loop=True, **house.at(20.5, 22))
    parts = house.walk(np.arange(16.5, 24.6, 0.25), 12, frames=8000)
    balance = np.array([decibels(rms(part[-2000:, 1]) / rms(part[-2000:, 0])) for part in parts])
    assert balance[:8].max() < -3 and balance[-8:].min() > 3 and np.abs(np.diff(balance)).max() < 2.5


def test_the_line_through_a_wall_and_a_far_door_hand_over_smoothly(make_rig):
    house = House(make_rig, 30)
    house.grid[14, 5] = 1
    house.rig.mixer.walls = Walls(house.grid, tile=1)
    house.rig.dc(**house.at(22, 17))
    parts = house.walk(np.arange(20, 33, 0.25), 12)
    degrees = np.array([degrees_of(part[-1]) for part in parts])
    assert degrees[8] == pytest.approx(0, abs=25) and degrees.max() > 40 and np.abs(np.diff(degrees)).max() <= 20


def test_a_longer_way_is_heard_when_a_curtain_hangs_in_the_nearer_door(make_rig):
    house = House(make_rig, 12, 3)
    house.rig.mixer.walls[14:17, 14] = 0.45
    house.stand(19.5, 11)
    house.rig.dc(**house.at(20.5, 22))
    assert degrees_of(house.rig.settled()) > 50
    assert observe(house.rig.mixer).sources[0].route == ((19.5, 11), (26, 14), (26, 17), (20.5, 22))


def test_a_door_that_shuts_leaves_the_other_way_without_a_click(make_rig):
    house = House(make_rig, 12, 3)
    house.stand(20.4, 11)
    house.rig.dc(**house.at(20.5, 22))
    before = house.rig.render(6000)
    house.rig.mixer.walls[14:17, 26] = 1
    after = house.rig.render(6000)
    assert abs(degrees_of(before[-1])) < 10 and degrees_of(after[-1]) < -50
    assert largest_step(before, after) < 0.15 / 4000
