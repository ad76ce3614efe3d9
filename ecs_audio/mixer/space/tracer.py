"""The memory in which the engine finds the ways from every voice to one listener."""

import numpy as np

from ecs_audio_backends.engine.control.walls.sides import MAX_SIDES
from ecs_audio_backends.engine.control.walls.sweep import MAX_WEDGES
from ecs_audio_backends.engine.control.walls.taut import MAX_POINTS
from ecs_audio_backends.engine.control.walls.tracing import MAX_OBSTACLES
from ecs_audio_backends.engine.control.walls.window import MAX_VERTICES
from ecs_audio_backends.engine.dialect import Row, new, table
from ecs_audio_backends.engine.rows.reverbs import MAX_REVERBS
from ecs_audio_backends.engine.rows.walls import Path, Point, Route, Search, Side, Tracer, Way, Wedge, Window


def allocate_tracer(tracer: Tracer, voices: int) -> list[Row]:
    """Gives a tracer its tables. Returns the rows that it only refers to, which the caller must keep alive.

    The tables are for the largest window that there can be. Only the pages that are used take up memory.
    """
    window = new(Window, masks=np.empty(MAX_VERTICES, np.int16))
    route = new(Route, points=table(Point, MAX_POINTS, stable=False, lazy=True))
    shortest = new(Route, points=table(Point, MAX_POINTS // 8, stable=False))
    tracer.window = window
    tracer.route = route
    tracer.shortest = shortest
    tracer.searches = table(Search, MAX_SIDES)
    for search in tracer.searches:
        _allocate_search(search, window)
    tracer.listener_sides = table(Side, MAX_SIDES + 1)
    tracer.voice_sides = table(Side, MAX_SIDES + 1)
    tracer.candidates = table(Path, 1 + MAX_SIDES * MAX_SIDES * (1 + MAX_OBSTACLES))
    tracer.ways = table(Way, voices, stable=False)
    tracer.tail_ways = table(Way, MAX_REVERBS, stable=False)
    return [window, route, shortest]


def _allocate_search(search: Search, window: Window) -> None:
    search.window = window
    search.distances = np.empty(MAX_VERTICES, np.float64)
    search.parents = np.empty(MAX_VERTICES, np.int64)
    search.heap = np.empty(MAX_VERTICES, np.int64)
    search.heap_places = np.empty(MAX_VERTICES, np.int64)
    search.wedges = table(Wedge, MAX_WEDGES, stable=False, lazy=True)
