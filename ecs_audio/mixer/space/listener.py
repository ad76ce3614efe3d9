"""The listener that a game holds."""

from dataclasses import dataclass
from typing import Any

from ecs_audio.mixer.space.geometry import unit
from ecs_audio.options import Coordinate, Point, Vector, VectorLike, checked
from ecs_audio.suggestions import WrongName


@dataclass
class Listener:
    """The ears: a component, or `mixer.listener` in a game with no world."""

    x: float = 0.0
    """Its place, in game units."""
    y: float = 0.0
    z: float = 0.0
    forward: VectorLike | None = None
    """Which way it faces; unset, ahead."""
    up: VectorLike | None = None
    """The top of the head, for roll; unset, up."""
    active: bool = True
    """Only an active one hears."""
    bucket: int | str | None = None
    """A label for `audience` to filter on, such as a room or an instance."""

    def __post_init__(self) -> None:
        checked_pose(self.x, self.y, self.z, self.forward, self.up)


for _name in ("position", "pos"):  # A write to one of these would be lost in silence, so it raises.
    setattr(Listener, _name, WrongName(Listener, _name, ("x",)))


def checked_pose(x: Any, y: Any, z: Any, forward: Any, up: Any) -> tuple[Point, Point | None, Point | None]:
    """A listener's place, and its two directions as unit vectors. Raises ValueError for a bad value."""
    place = checked("x", x, Coordinate), checked("y", y, Coordinate), checked("z", z, Coordinate)
    return (
        place,
        None if forward is None else unit(checked("forward", forward, Vector)),
        None if up is None else unit(checked("up", up, Vector)),
    )
