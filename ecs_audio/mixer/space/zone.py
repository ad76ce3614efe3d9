"""The Zone that a game holds."""

import math
import struct
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from ecs_audio.mixer.effects import Reverb
from ecs_audio.options import MAX_COORDINATE, Coordinate, Size, checked

_Length = Annotated[float, Meta(ge=0, le=MAX_COORDINATE)]
_KINDS = {
    "x": Coordinate,
    "y": Coordinate,
    "z": Coordinate,
    "size": Size | None,
    "radius": _Length | None,
    "fade": _Length,
}
_pack = struct.Struct("8d").pack


@dataclass(kw_only=True, eq=False)
class Zone:
    """A component: a place that rings. While the listener is in it, each positioned voice also feeds its reverb.

    It has a `size` or a `radius`. Every field is writable, and a value that makes no sense raises `ValueError`.
    """

    x: float = 0.0
    """Its centre, in game units, unless its entity has the component that was given as `position=`."""
    y: float = 0.0
    z: float = 0.0
    size: tuple[float, ...] | None = None
    """The full widths of a box: three along x, y and z, or two along the ground, at any height."""
    radius: float | None = None
    """That of a sphere."""
    fade: float = 0.0
    """How far outside its edge the reverb has faded to nothing."""
    reverb: Reverb = field(default_factory=Reverb)
    """Its `dry` is ignored."""

    _edits: ClassVar[int] = 0
    _types: ClassVar["list[type[Zone]]"] = []

    def __init_subclass__(cls) -> None:
        Zone._types.append(cls)

    def __post_init__(self) -> None:
        if (self.size is None) == (self.radius is None):
            raise ValueError("a Zone needs either a size or a radius")
        self._encode()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _KINDS:
            value = checked(name, value, _KINDS[name])
        elif name == "reverb" and not isinstance(value, Reverb):
            raise ValueError(f"reverb must be a Reverb, not {value!r:.80}")
        elif name != "reverb" and type(self) is Zone:
            raise AttributeError(f"a Zone has no field {name!r}")
        fields = vars(self)
        is_made = "_shapes" in vars(self)
        if is_made and name in ("size", "radius"):
            other = "radius" if name == "size" else "size"
            if value is not None:
                fields[other] = None
            elif fields[other] is None:
                raise ValueError("a Zone needs either a size or a radius")
        fields[name] = value
        if is_made:
            self._encode()

    def _encode(self) -> None:
        """Keeps its numbers as `find_zones` reads them, for a world with z up and for one with y up."""
        halves = [width / 2 for width in self.size or (0.0, 0.0, 0.0)]
        boxes = (halves, halves) if len(halves) == 3 else ((*halves, math.inf), (halves[0], math.inf, halves[1]))
        vars(self)["_shapes"] = [_pack(self.x, self.y, self.z, *box, self.radius or 0.0, self.fade) for box in boxes]
        Zone._edits += 1


Zone._types.append(Zone)


def zone_types() -> list[type[Zone]]:
    """`Zone` and its subclasses, which esper keeps apart."""
    return Zone._types


def edits_of_zones() -> int:
    """It changes whenever any Zone does."""
    return Zone._edits


def encode_zones(zones: list[Zone], y_up: bool) -> bytes:
    return b"".join([zone._shapes[y_up] for zone in zones])  # type: ignore[attr-defined]
