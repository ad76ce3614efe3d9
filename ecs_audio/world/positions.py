"""Reading places from the game's own component."""

import math
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from ecs_audio.options import Coordinate, Point, checked
from ecs_audio.world import esper_private

PositionSpec = type | tuple[type, str]
Columns = list[list[Any]]
"""Every x, every y and every z."""
_NOWHERE = (math.nan, math.nan, math.nan)


class Positions:
    """Reads the place out of the component that was given as `position=`. With none given, no entity has one."""

    def __init__(self, spec: PositionSpec | None = None) -> None:
        self.follow(spec)

    def follow(self, spec: PositionSpec | None) -> None:
        kind, path = spec if isinstance(spec, tuple) and len(spec) == 2 else (spec or esper_private.Nothing, None)
        if not isinstance(kind, type) or not (path is None or (isinstance(path, str) and path)):
            raise ValueError(f"position must be a component type, or a type and an attribute's path, not {spec!r}")
        self.spec = spec
        self.kind: type = kind
        self._label = f"{kind.__name__}.{path}" if path else kind.__name__
        self._axis_names = [f"{self._label}'s {axis}" for axis in "xyz"]
        self._vector_of: Callable[[Any], Any] | None = attrgetter(path) if path else None

    def component_of(self, entity: int) -> object | None:
        return esper_private.components_of(entity).get(self.kind)

    def read(self, component: Any) -> Point:
        """Raises ValueError, which says why the component has no place."""
        x, y, z = self.read_unchecked(component)
        x_name, y_name, z_name = self._axis_names
        return checked(x_name, x, Coordinate), checked(y_name, y, Coordinate), checked(z_name, z, Coordinate)

    def read_unchecked(self, component: Any) -> tuple[Any, Any, Any]:
        """Raises ValueError if the component has no vector, but takes any values that the vector has."""
        try:
            vector = self._vector_of(component) if self._vector_of else component
        except Exception as error:  # It runs the game's own properties.
            raise ValueError(f"position= names {self._label}, which cannot be read: {error}") from None
        try:
            (x,), (y,), (z,) = _columns([vector])
        except Exception as error:
            raise ValueError(f"position= names {self._label}, {_why_no_vector(vector, error)}") from None
        return x, y, z

    def read_all(self, components: list[Any]) -> Columns:
        """The values are not checked. They are NaN for a component that cannot be read."""
        try:
            return _columns(list(map(self._vector_of, components)) if self._vector_of else components)
        except Exception:  # One bad component must not harm the others.
            return [list(axis) for axis in zip(*map(self._read_or_nowhere, components), strict=True)]

    def _read_or_nowhere(self, component: Any) -> Point:
        try:
            return self.read(component)
        except ValueError:
            return _NOWHERE


def _columns(vectors: list[Any]) -> Columns:
    """Takes the first vector as a sample, and raises if the others may differ from it."""
    by_name = hasattr(vectors[0], "x")
    has_z = hasattr(vectors[0], "z") if by_name else len(vectors[0]) > 2
    if not has_z and len(vectors) > 1 and len(set(map(type if by_name else len, vectors))) > 1:
        raise ValueError("some may have a z")
    # Comprehensions are about twice as quick as `attrgetter`.
    if by_name:
        zs = [vector.z for vector in vectors] if has_z else [0.0] * len(vectors)
        return [[vector.x for vector in vectors], [vector.y for vector in vectors], zs]
    zs = [vector[2] for vector in vectors] if has_z else [0.0] * len(vectors)
    return [[vector[0] for vector in vectors], [vector[1] for vector in vectors], zs]


def _why_no_vector(vector: Any, error: Exception) -> str:
    if callable(vector):
        return "which is a method: name an attribute or a property"
    if isinstance(vector, Mapping):
        return f"which is a {type(vector).__name__}: it needs the attributes x and y, or to be a sequence of numbers"
    if hasattr(vector, "x"):
        return f"which cannot be read: {error}"
    return "which has no x and y, and is no sequence of numbers: pass the type and the path to its vector"
