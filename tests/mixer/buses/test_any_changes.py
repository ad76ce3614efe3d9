"""Random and interrupted changes to groups, effects, ducks and states, beside a model of what should be heard."""

import contextlib
import gc
import math

import numpy as np
import pytest

from ecs_audio import Delay, LowPass
from ecs_audio.mixer.buses import rows, tree
from tests.support.interruptions import run_with
from tests.support.rig import CLICK, largest_step

NAMES = list("abcdefghij")
LEVEL = 0.1


class Game:
    """Makes random changes to a mixer, and keeps its own account of each group's level."""

    def __init__(self, rig, seed):
        self.rig, self.mixer, self.random = rig, rig.mixer, np.random.default_rng(seed)
        self.parents = dict.fromkeys(NAMES)
        self.gains = dict.fromkeys(NAMES, 1.0)
        self.state_gains = {name: self.random.random() for name in NAMES[::2]}
        self.mixer.states.define("s", fade=0.03, gain=self.state_gains, low_pass=dict.fromkeys(NAMES[::3], 2000))
        self.weight, self.voices, self.ducks, self.refused = 0.0, [], [], 0

    def lineage(self, name):
        return [name, *self.lineage(self.parents[name])] if name else []

    def level(self):
        def own(name):
            duck = min([gain for ducked, gain, _ in self.ducks if ducked == name], default=1)
            return self.gains[name] * duck * (1 + self.weight * (self.state_gains.get(name, 1) - 1))

        return sum(LEVEL * math.prod(map(own, self.lineage(name))) for name, _ in self.voices)

    def change(self):
        name, other = self.random.choice(NAMES, 2).tolist()
        group, value, fade = self.mixer.group(name), self.random.random(), self.random.choice([0, 0.01, 0.03])
        kind = self.random.integers(9)
        try:
            if kind == 0 and name not in self.lineage(other):
                group.parent = parent = other if value < 0.5 else None
                self.parents[name] = parent
            elif kind == 1:
                self.mixer.set_group_gain(name, self.gains[name])
                self.mixer.set_group_gain(name, value, fade, at=self.mixer.time + 0.005 if value < 0.5 else None)
                self.gains[name] = value
            elif kind == 2:
                self.mixer.states["s"] = self.weight = round(value * 2) / 2
            elif kind == 3:
                self.ducks.append((name, value, group.duck(value, fade)))
            elif kind == 4 and self.ducks:
                self.ducks.pop(0)[2].release()
            elif kind == 5:
                group.effects = [LowPass(3000)] if value < 0.2 else []
            elif kind == 6:
                self.voices.append((name, self.rig.dc(group=name, gain=2 * LEVEL, fade_in=0.006)))
            elif self.voices:
                self.mixer.stop(self.voices.pop(0)[1])
        except tree.NoRoomForGroup:
            self.refused += 1


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_settle_at_the_right_level_while_groups_share_a_few_buses(make, compiled, monkeypatch, seed):
    monkeypatch.setattr(tree, "MAX_GROUPS", 5)
    monkeypatch.setattr(rows, "MAX_GROUPS", 5)
    game = Game(make(), seed)
    parts = []
    for _ in range(60 if compiled else 6):
        for _ in range(4):
            for _ in range(game.random.integers(6)):
                game.change()
            parts.append(game.rig.left(int(game.random.integers(300, 800))))
        parts.append(game.rig.left(3000))
        assert parts[-1][-1] == pytest.approx(game.level(), abs=1e-5)
    assert largest_step(*parts) < CLICK and (game.refused or not compiled)


def change_everything(mixer, leases):
    mixer.group("a").parent = "new"
    mixer.set_group_gain("new", 0.5, fade=0.01)
    mixer.set_group_gain("a", 0.5, at=mixer.time + 0.01)
    mixer.group("a").pitch = 2
    mixer.group("a").effects = [Delay(0.005, feedback=0, wet=1)]
    mixer.group("b").effects[0].hz = 5000
    mixer.group("a").duck_under("b", gain=0.5, fade=0.01)
    leases[0].release()
    mixer.volumes["a"] = 0.5
    mixer.states.define("s", fade=0.01, gain={"a": 0.5}, pitch={"a": 0.5}, low_pass={"master": 2000})
    mixer.states["s"] = 1
    mixer.update(0)


def interrupt():
    raise KeyboardInterrupt


def check_interruption_at(make_rig, point):
    """Returns the points that the changes got to, if they were not interrupted."""
    rig = make_rig(max_voices=4)
    mixer = rig.mixer
    mixer.group("a").effects = [LowPass(900)]
    mixer.group("b").effects = [LowPass(900)]
    mixer.set_group_gain("a", 0.9, at=9)
    mixer.states.define("s", gain={"b": 0.5})
    leases = [mixer.group("b").duck(0.5, 0)]
    rig.dc(group="a"), rig.dc(group="b", gain=0.25)
    rig.render(500)
    reached = []
    with contextlib.suppress(KeyboardInterrupt):
        reached = run_with(lambda: change_everything(mixer, leases), point, interrupt)
    assert np.isfinite([rig.left(800) for _ in range(4)]).all()
    assert rig.settled()[0] > 0.06, "a voice was lost"
    change_everything(mixer, leases)
    gc.collect(0)
    rig.render(3000)
    assert rig.settled()[0] == pytest.approx(0.5 * 2 * 0.5**5 + 0.125, rel=1e-4), f"at point {point}"
    mixer.destroy()
    return reached


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # A point may be in a closing generator.
def test_after_an_interruption_at_any_point_the_same_calls_give_the_same_mix(make_rig):
    points = check_interruption_at(make_rig, math.inf)
    for point in np.random.default_rng(0).choice(len(points), 60, replace=False):
        check_interruption_at(make_rig, point)
