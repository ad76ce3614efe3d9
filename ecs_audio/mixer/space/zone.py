"""The Zone that a game holds."""

import math
import struct
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from ecs_audio.effects import Reverb
from ecs_audio.options import MAX_COORDINATE, Coordinate, Size, VectorLike, checked
from ecs_audio.suggestions import suggest

_Length = Annotated[float, Meta(ge=0, le=MAX_COORDINATE)]
_FIELD_TYPES = {
    "x": Coordinate,
    "y": Coordinate,
    "z": Coordinate,
    "size": Size | None,
    "radius": _Length | None,
    "fade": _Length,
    "state": Annotated[str, Meta(min_length=1)] | None,
}
_NEEDS_SHAPE = "a Zone needs either a size or a radius"
_SHAPE = struct.Struct("8d")  # As the engine's `ZoneShape`.


@dataclass(kw_only=True, eq=False)
class Zone:
    """A component: a place that has a reverb, or that turns on a state of the mix while the listener is in it.

    It has a `size` or a `radius`. Every field is writable, and a value that makes no sense raises `ValueError`.
    """

    x: float = 0.0
    """Its centre, in game units, unless its entity has the component that was given as `position=`."""
    y: float = 0.0
    z: float = 0.0
    size: VectorLike | None = None
    """The full widths of a box: three along x, y and z, or two along the ground, at any height."""
    radius: float | None = None
    """The radius of a sphere."""
    fade: float = 0.0
    """How far outside its edge it has faded to nothing."""
    reverb: Reverb | None = field(default_factory=Reverb)
    """Its `dry` is ignored. With None, the Zone leaves alone the reverb of any room or larger Zone."""
    state: str | None = None
    """The name of a state, whose weight is raised to how far the listener is in the Zone."""

    _shapes: ClassVar[list[bytes]]  # Each Zone has its own. As a ClassVar, it is no field of the dataclass.
    _edits: ClassVar[int] = 0

    def __post_init__(self) -> None:
        if (self.size is None) == (self.radius is None):
            raise ValueError(_NEEDS_SHAPE)
        self._pack_shapes()

    def __setattr__(self, name: str, value: Any) -> None:
        changes = {name: self._checked(name, value)}
        is_made = "_shapes" in vars(self)
        if is_made and name in ("size", "radius"):
            other = "radius" if name == "size" else "size"
            if value is None and getattr(self, other) is None:
                raise ValueError(_NEEDS_SHAPE)
            if value is not None:  # The new shape takes the place of the old.
                changes[other] = None
        vars(self).update(changes)
        if is_made:
            self._pack_shapes()

    def _checked(self, name: str, value: Any) -> Any:
        if name in _FIELD_TYPES:
            return checked(name, value, _FIELD_TYPES[name])
        if name == "reverb" and not (value is None or isinstance(value, Reverb)):
            raise ValueError(f"reverb must be a Reverb or None, not {value!r:.80}")
        if name != "reverb" and type(self) is Zone:  # A subclass may have fields of its own.
            raise AttributeError(f"a Zone has no field {name!r}{suggest(name, [*_FIELD_TYPES, 'reverb'])}")
        return value

    def _pack_shapes(self) -> None:
        """Keeps its shape as the engine reads it: first for a world with z up, and then for one with y up."""
        halves = [width / 2 for width in self.size or (0.0, 0.0, 0.0)]
        boxes = [halves, halves]
        if len(halves) == 2:
            boxes = [[halves[0], halves[1], math.inf], [halves[0], math.inf, halves[1]]]
        centre = self.x, self.y, self.z
        vars(self)["_shapes"] = [_SHAPE.pack(*centre, *box, self.radius or 0.0, self.fade) for box in boxes]
        Zone._edits += 1


def last_zone_edit() -> int:
    """A number that changes whenever any Zone does."""
    return Zone._edits


def packed_shapes(zones: list[Zone], y_up: bool) -> bytes:
    return b"".join([zone._shapes[y_up] for zone in zones])
