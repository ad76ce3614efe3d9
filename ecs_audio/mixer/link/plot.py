"""An observation as a map."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ecs_audio.mixer.space.level import Route
from ecs_audio.mixer.space.rooms import decays_near, has_ceiling
from ecs_audio.mixer.space.walls import Walls

MAX_LABELS = 24
_LABEL_LENGTH = 40
_MARGIN = 0.06
_MAX_TILES = 160  # A larger map is cut down to what is heard.
Place = tuple[float, float]


class Mark(NamedTuple):
    """A source, at the end of its route."""

    label: str
    route: Route
    audible: bool


class Area(NamedTuple):
    """A zone: all that is within `radius` of a box."""

    centre: Place
    half_size: Place  # Infinite along the height of a zone that has none.
    radius: float
    fade: float


class Map(NamedTuple):
    """The level, on the plane of the walls."""

    plane: str
    rows_run_down: bool
    walls: Walls | None
    listeners: Sequence[Place]
    areas: Sequence[Area]
    metre: float  # In game units.


def save_map(drawn: Map, marks: Sequence[Mark], path: str | os.PathLike[str]) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError('drawing needs matplotlib: pip install "ecs-audio[plot]"') from error

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    low, high = _bounds(drawn, marks)
    if drawn.walls is not None:
        _draw_level(axes, drawn, drawn.walls, low, high)
    for index, area in enumerate(drawn.areas):
        _draw_area(axes, area, high - low, None if index else "zone")
    _draw_marks(axes, marks)
    axes.plot(*np.transpose(drawn.listeners), "*", color="tab:red", markersize=14, zorder=5, label="listener")
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="x", ylabel=drawn.plane[1], aspect="equal")
    axes.yaxis.set_inverted(drawn.rows_run_down)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    width, height = high - low
    figure.set_size_inches(9, 1 + 8 * min(1, max(0.25, height / width)))
    figure.savefig(path, dpi=100)


def _bounds(drawn: Map, marks: Sequence[Mark]) -> tuple[Any, Any]:
    places = [*drawn.listeners, *(place for mark in marks if mark.audible for place in mark.route)]
    walls = drawn.walls
    least = 1.0
    if walls is None or max(walls.shape) <= _MAX_TILES:
        places += [mark.route[-1] for mark in marks]
        for area in drawn.areas:
            places += list(area.centre + np.outer((-1, 1), np.nan_to_num(area.half_size, posinf=0) + area.radius))
    if walls is not None and max(walls.shape) <= _MAX_TILES:
        (x, y) = walls.origin
        (rows, columns) = walls.shape
        places += [(x, y), (x + columns * walls.tile, y + rows * walls.tile)]
    elif walls is not None:
        least = _MAX_TILES * walls.tile
    low = np.min(places, axis=0)
    high = np.max(places, axis=0)
    margin = _MARGIN * max(least, *(high - low))
    return low - margin, high + margin


def _draw_level(axes: Any, drawn: Map, walls: Walls, low: Any, high: Any) -> None:
    edges = (np.array([low, high + walls.tile]) - walls.origin) // walls.tile
    first, end = edges.clip(0, walls.shape[::-1]).astype(int)
    if not (first < end).all():
        return
    left, bottom = first * walls.tile + walls.origin
    right, top = end * walls.tile + walls.origin
    in_view = np.s_[first[1] : end[1], first[0] : end[0]]
    placement = {"origin": "lower", "extent": (left, right, bottom, top)}
    axes.imshow(np.minimum(walls[in_view], 1.15), "Greys", vmin=0, vmax=1.15, **placement)
    if has_ceiling(walls):
        decays = decays_near(walls, drawn.metre, drawn.listeners[0])[in_view]
        if not np.isnan(decays).all():
            image = axes.imshow(decays, "YlOrBr", vmin=0, vmax=1.25 * np.nanmax(decays), **placement)
            axes.figure.colorbar(image, label="decay (s)", shrink=0.6)


def _draw_area(axes: Any, area: Area, view: Any, label: str | None) -> None:
    from matplotlib.patches import Circle, FancyBboxPatch

    half = np.where(np.isinf(area.half_size), 2 * view, area.half_size)
    for fade, style in (0.0, {"alpha": 0.18, "label": label}), (area.fade, {"fill": False, "linestyle": ":"}):
        if area.radius:
            axes.add_patch(Circle(area.centre, area.radius + fade, color="tab:green", **style))
        else:
            (x, y) = area.centre - half
            (width, height) = 2 * half
            axes.add_patch(FancyBboxPatch((x, y), width, height, f"round,pad={fade}", color="tab:green", **style))


def _draw_marks(axes: Any, marks: Sequence[Mark]) -> None:
    from matplotlib.collections import LineCollection

    for audible, name, colour, style in (False, "silent", "tab:orange", ":"), (True, "audible", "tab:blue", "-"):
        if routes := [mark.route for mark in marks if mark.audible == audible]:
            width = 1.5 if len(marks) <= MAX_LABELS else 0.6
            axes.add_collection(LineCollection(routes, colors=colour, linestyles=style, linewidths=width, zorder=3))
            axes.scatter(*np.transpose([route[-1] for route in routes]), 24 * width, colour, zorder=4, label=name)
    for mark in marks if len(marks) <= MAX_LABELS else ():
        text = mark.label if len(mark.label) <= _LABEL_LENGTH else "…" + mark.label[-_LABEL_LENGTH:]
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        place = {"xytext": (0, 8), "textcoords": "offset points", "ha": "center"}
        axes.annotate(text, mark.route[-1], fontsize=8, bbox=box, parse_math=False, zorder=6, **place)
