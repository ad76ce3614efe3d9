"""Which part of a clip a voice plays."""

import functools
from typing import NamedTuple

from ecs_audio.clips.resample.timeline import converted, converted_length
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.common import NEVER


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


_ALL_ONCE = Region(None, None)
_ALL_LOOPED = Region(0, None)


def choose_region(
    options: PlayOptions, frequency: int, frames: int | None, loop_points: tuple[int, int] | None
) -> Region:
    """`frames` is None while the length is only a guess."""
    end = None if options.end is None else round(options.end * frequency)
    if end is not None and end <= round(options.start * frequency):
        end = None
    if not options.loop:
        return _ALL_ONCE if end is None else Region(None, end)
    if end is None and options.loop_start is None:
        return Region(*loop_points) if loop_points else _ALL_LOOPED
    last = min((bound for bound in (end, frames) if bound is not None), default=float("inf"))
    start = round(options.start * frequency)
    loop_start = start if options.loop_start is None else round(options.loop_start * frequency)
    if loop_start >= last:
        loop_start = start if start < last else 0
    return Region(loop_start, end)


@functools.lru_cache(maxsize=256)  # Many voices play the same part of a clip.
def bounds_of(region: Region, frames: int | None, frequency: int, rate_out: int) -> Bounds:
    """`frames` is None while the clip's length is unknown."""
    rates = (frequency, rate_out)
    start = region.loop_start
    end = region.end
    if frames is not None and (end is None or end > frames):
        end = frames
    if start is None or frames == 0:
        return Bounds(NEVER if end is None else converted_length(end, *rates), 0, NEVER)
    if end is None:
        return Bounds(NEVER, converted(start, *rates), NEVER)
    start = start if start < end else 0
    lap_start = converted(start, *rates)
    return Bounds(NEVER, lap_start, lap_start + max(1, converted(end - start, *rates)))
