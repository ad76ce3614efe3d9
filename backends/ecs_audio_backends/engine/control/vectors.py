"""Arithmetic on places and directions in the game's space."""

import math

from ..dialect import logic

Vector = tuple[float, float, float]


@logic
def dot(one: Vector, other: Vector) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@logic
def length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@logic
def opposite(vector: Vector) -> Vector:
    return -vector[0], -vector[1], -vector[2]


@logic
def shortened(vector: Vector, most: float) -> Vector:
    scale = most / max(most, length(vector))
    return scale * vector[0], scale * vector[1], scale * vector[2]


@logic
def clamp(value: float, most: float) -> float:
    """Keeps a value between `-most` and `most`."""
    return most if value > most else -most if value < -most else value


@logic
def cosine_between(one: Vector, other: Vector) -> float:
    """A vector of no length counts as parallel to any other."""
    lengths = math.sqrt(dot(one, one) * dot(other, other))
    return clamp(dot(one, other) / lengths, 1.0) if lengths else 1.0
