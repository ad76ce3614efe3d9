"""Reading places from the game's own component."""

import math
import struct
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

PositionSpec = type | tuple[type, str]
_Reader = Callable[[list[Any]], list[Any]]
_BY_NAME: list[_Reader] = [
    lambda vectors: [vector.x for vector in vectors],
    lambda vectors: [vector.y for vector in vectors],
    lambda vectors: [vector.z for vector in vectors],
]
_BY_INDEX: list[_Reader] = [
    lambda vectors: [vector[0] for vector in vectors],
    lambda vectors: [vector[1] for vector in vectors],
    lambda vectors: [vector[2] for vector in vectors],
]


class Positions:
    """Reads the place out of the component that was given as `position=`."""

    def __init__(self, spec: PositionSpec) -> None:
        kind, path = spec if isinstance(spec, tuple) and len(spec) == 2 else (spec, None)
        if not isinstance(kind, type) or not (path is None or (isinstance(path, str) and path)):
            raise ValueError(f"position must be a component type, or a type and an attribute's path, not {spec!r}")
        self.kind: type = kind
        self._vector_of = attrgetter(path) if path else None

    def read(self, component: Any) -> tuple[float, float, float]:
        """NaN for a component with no readable place."""
        try:
            vector = self._vector_of(component) if self._vector_of else component
            readers = _readers(vector)
            one = [vector]
            z = float(readers[2](one)[0]) if len(readers) > 2 else 0.0
            return float(readers[0](one)[0]), float(readers[1](one)[0]), z
        except Exception:  # It runs the game's own properties.
            return math.nan, math.nan, math.nan

    def read_all(self, components: list[Any]) -> NDArray[np.float64]:
        """Rows of x, y and z."""
        try:
            vectors = list(map(self._vector_of, components)) if self._vector_of else components
            readers = _readers(vectors[0])
            layout = f"{len(vectors)}d"
            if len(readers) < 3 and len(set(map(type if hasattr(vectors[0], "x") else len, vectors))) > 1:
                raise ValueError("some may have a z")
            axes = [struct.Struct(layout).pack(*reader(vectors)) for reader in readers]
            return np.frombuffer(b"".join(axes).ljust(3 * len(axes[0]), b"\0")).reshape(3, -1)
        except Exception:  # One bad component must not harm the others.
            return np.array([self.read(component) for component in components]).T.copy()


def _readers(vector: Any) -> list[_Reader]:
    """For each axis, from vectors like this one to their numbers. A comprehension beats `attrgetter`."""
    if hasattr(vector, "x"):
        return _BY_NAME[: 3 if hasattr(vector, "z") else 2]
    return _BY_INDEX[: max(2, len(vector))]
