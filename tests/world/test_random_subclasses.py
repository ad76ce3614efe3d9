"""Random families of subclasses of `Sound`. Whatever one reads back must be what is heard."""

import copy
import dataclasses
import random

import esper
import numpy as np
import pytest

from ecs_audio import Sound

CLIP_LEVELS = {"loud": 0.5, "soft": 0.125}
GROUP_GAINS = {"half": 0.5, "quarter": 0.25}
VALUES = {
    "clip": list(CLIP_LEVELS),
    "group": list(GROUP_GAINS),
    "gain": [0.5, 0.25],
    "loop": [True, False],
    "paused": [True, False],
    "playing": [True, False],
}


def draw_values(chance, most):
    return {name: chance.choice(VALUES[name]) for name in chance.sample(list(VALUES), chance.randint(0, most))}


def draw_body(chance, is_dataclass):
    body = {"__annotations__": {}}
    for name, value in draw_values(chance, 3).items():
        if is_dataclass and chance.random() < 0.5:
            body["__annotations__"][name] = type(value)
            body[name] = chance.choice([value, dataclasses.field(default=value)])
        else:
            body[name] = chance.choice([value, value, property(lambda self, value=value: value)])
    return body


def draw_class(chance, depth, may_have_slots=True):
    bases = [Sound]
    if depth and chance.random() < 0.6:
        bases = [draw_class(chance, depth - 1, may_have_slots)]
        if chance.random() < 0.5:
            bases.append(draw_class(chance, 0, may_have_slots=False))  # Python lets only one base have slots.
    if chance.random() < 0.3:
        bases.insert(0, type("Mixin", (), draw_body(chance, False)))
    is_dataclass = chance.random() < 0.5
    kind = type("Drawn", tuple(bases), draw_body(chance, is_dataclass))
    if is_dataclass:
        kind = dataclasses.dataclass(kind, slots=may_have_slots and chance.random() < 0.5)
    for name, value in draw_values(chance, 1).items():
        setattr(kind, name, value)
    return kind


def level_of(sound):
    if not sound.playing or sound.paused:
        return 0
    return CLIP_LEVELS[sound.clip] * GROUP_GAINS.get(sound.group, 1) * sound.gain


@pytest.mark.parametrize("seed", range(4))
def test_any_subclass_and_its_copies_sound_as_they_read(make_rig, seed):
    chance = random.Random(seed)
    world = make_rig(world=True)
    for name, level in CLIP_LEVELS.items():
        world.add(name, np.full(3000, level))
    for name, gain in GROUP_GAINS.items():
        world.mixer.set_group_gain(name, gain)
    for _ in range(40):
        original = draw_class(chance, 2)(**{"clip": "loud"} | draw_values(chance, 2))
        sound = chance.choice([lambda same: same, copy.copy, copy.deepcopy, dataclasses.replace])(original)
        assert [getattr(sound, name) for name in VALUES] == [getattr(original, name) for name in VALUES]
        entity = esper.create_entity(sound)
        assert world.frames(2)[-1, 0] == level_of(sound)
        assert world.frames(4)[-1, 0] == level_of(sound) * sound.loop
        esper.delete_entity(entity)
        world.frames(2)
