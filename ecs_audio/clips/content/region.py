"""Which part of a clip a voice plays."""

from typing import NamedTuple

from ecs_audio.options import PlayOptions


class Region(NamedTuple):
    """In the clip's own frames. A one-shot has no `loop_start`, and an `end` of None is the clip's."""

    loop_start: int | None
    end: int | None


class Bounds(NamedTuple):
    """A region in frames of the mix. A one-shot's `lap_end` and a loop's `limit` are `NEVER`."""

    limit: int
    """Where a voice ends."""
    lap_start: int
    lap_end: int


def choose_region(
    options: PlayOptions, frequency: int, frames: int | None, loop_points: tuple[int, int] | None
) -> Region:
    """`frames` is None while the length is only a guess."""
    end = None if options.end is None else round(options.end * frequency)
    if end is not None and end <= round(options.start * frequency):
        end = None
    if not options.loop:
        return Region(None, end)
    if end is None and options.loop_start is None:
        return Region(*loop_points) if loop_points else Region(0, None)
    start = round(options.start * frequency)
    last = min((bound for bound in (end, frames) if bound is not None), default=float("inf"))
    loop_start = start if options.loop_start is None else round(options.loop_start * frequency)
    if loop_start >= last:
        loop_start = start if start < last else 0
    return Region(loop_start, end)
