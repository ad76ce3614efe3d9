"""Reading the rectangles and lines that a game gives, in its own units."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from ecs_audio.options import Coordinate, checked
from ecs_audio_backends.values import plain

MAX_POINTS = 100_000
"""In all the shapes of a level. A rectangle counts as one."""

PlanePoint = tuple[float, float]
_Point = tuple[Coordinate, Coordinate]
_Numbers = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
_Degrees = Annotated[float, Meta(ge=-1e6, le=1e6)]
_SHAPES_ARE = "a rectangle (x, y, width, height), an object with those attributes, or a line of two or more points"


class Rectangle(NamedTuple):
    """It is turned about (x, y) by `rotation`, in degrees from the x axis towards the y axis."""

    x: float
    y: float
    width: float
    height: float
    rotation: float = 0.0

    def point_at(self, across: float, down: float) -> PlanePoint:
        """The point at these shares of its width and its height."""
        return _turned((self.x + across * self.width, self.y + down * self.height), (self.x, self.y), self.rotation)


class Line(NamedTuple):
    """A wall through its points, in order."""

    points: tuple[PlanePoint, ...]


Shape = Rectangle | Line


def read_shapes(shapes: Iterable[Any]) -> Iterator[Shape]:
    if isinstance(shapes, str | bytes) or not isinstance(shapes, Iterable):
        raise TypeError(f"shapes must be a list of rectangles and lines, not {shapes!r:.60}")
    points = 0
    for index, given in enumerate(shapes):
        shape = read_shape(f"shape {index}", given)
        points += len(shape.points) if isinstance(shape, Line) else 1
        if points > MAX_POINTS:
            raise ValueError(f"there are too many shapes: the limit is {MAX_POINTS:,} rectangles and points of lines")
        yield shape


def read_shape(name: str, given: Any) -> Shape:
    """Raises ValueError, with the name, for anything that is no shape."""
    if hasattr(given, "points"):
        return _read_line_object(name, given)
    if all(hasattr(given, field) for field in ("x", "y", "width", "height")):
        return _read_rectangle_object(name, given)
    items = _items_of(name, given)
    if not all(isinstance(item, int | float) for item in items):
        return Line(_read_points(name, items))
    if len(items) != 4:
        raise _no_shape(name, given)
    return Rectangle(*checked(name, items, _Numbers))


def _read_line_object(name: str, given: Any) -> Line:
    """Such as a polyline or a polygon from a Tiled map."""
    points = _read_points(name, _items_of(name, given.points))
    if getattr(given, "closed", False):
        points += points[:1]
    if rotation := _rotation_of(name, given):
        pivot = checked(name, (getattr(given, "x", None), getattr(given, "y", None)), _Point)
        points = tuple(_turned(point, pivot, rotation) for point in points)
    return Line(points)


def _read_rectangle_object(name: str, given: Any) -> Rectangle:
    x, y, width, height = checked(name, (given.x, given.y, given.width, given.height), _Numbers)
    if all(hasattr(given, edge) for edge in ("left", "right", "top", "bottom")):  # Then x and y may be its centre.
        left, right, top, bottom = checked(name, (given.left, given.right, given.top, given.bottom), _Numbers)
        return Rectangle(left, top, right - left, bottom - top)
    return Rectangle(x, y, width, height, _rotation_of(name, given))


def _rotation_of(name: str, given: Any) -> float:
    rotation: float = checked(f"the rotation of {name}", getattr(given, "rotation", 0.0), _Degrees)
    return rotation


def _items_of(name: str, given: Any) -> list[Any]:
    if operator.length_hint(given) > MAX_POINTS:
        raise ValueError(f"{name} has too many points: the limit is {MAX_POINTS:,}")
    items = plain(given)
    if not isinstance(items, list | tuple):
        raise _no_shape(name, given)
    return [plain(item) for item in items]


def _read_points(name: str, items: list[Any]) -> tuple[PlanePoint, ...]:
    if len(items) < 2:
        raise _no_shape(name, items)
    pairs = ((item.x, item.y) if hasattr(item, "x") and hasattr(item, "y") else item for item in items)
    return tuple(checked(f"point {index} of {name}", pair, _Point) for index, pair in enumerate(pairs))


def _no_shape(name: str, given: Any) -> ValueError:
    hint = ". Pass its `rect`" if hasattr(given, "rect") else ""
    return ValueError(f"{name} must be {_SHAPES_ARE}, not {given!r:.60}{hint}")


def _turned(point: PlanePoint, pivot: PlanePoint, degrees: float) -> PlanePoint:
    cosine = math.cos(math.radians(degrees))
    sine = math.sin(math.radians(degrees))
    x = point[0] - pivot[0]
    y = point[1] - pivot[1]
    return pivot[0] + cosine * x - sine * y, pivot[1] + sine * x + cosine * y
