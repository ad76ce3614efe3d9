"""Levels for the tests of walls. With a steady signal, the two channels give a voice's gain and its side."""

import math

import numpy as np

from ecs_audio import Walls

FAR = 50


def occluded(amount):
    return 1 - 0.75 * amount if amount <= 1 else 0.25**amount


def gain_at(length, occlusion, far=FAR):
    return min(1, max(0, 1 - (length - 1) / (far - 1))) * occluded(occlusion)


def gain_and_side(frame):
    left, right = np.square(frame.astype(float))
    return 2 * math.sqrt(left + right), (right - left) / max(left + right, 1e-300) / 0.9


def heard(rig):
    """Once a glide is over."""
    return gain_and_side(rig.render(6000)[-1])


def stand(rig, x, y):
    rig.mixer.listener.x, rig.mixer.listener.y = float(x), float(y)


def level(make, grid, listener, **config):
    rig = make(axes="z_up", **config)
    rig.mixer.walls = Walls(grid, tile=1)
    stand(rig, *listener)
    return rig


def listen(rig, x, y, **options):
    voice = rig.dc(x=float(x), y=float(y), **options)
    result = gain_and_side(rig.render(600)[-1])
    rig.mixer.stop(voice)
    rig.render(600)
    return result


def two_rooms(*doors, thick=1):
    """A closed house of 21 by 21, parted along row 10."""
    grid = np.pad(np.zeros((19, 19)), 1, constant_values=1)
    grid[10 : 10 + thick] = 1
    grid[10 : 10 + thick, list(doors)] = 0
    return grid
