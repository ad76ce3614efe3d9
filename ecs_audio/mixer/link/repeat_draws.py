"""What chance decides for each repeat of a Sound. It depends only on the Sound's seed and the repeat's number."""

import math
from collections.abc import Sequence

from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.options import MAX_COORDINATE, Point
from ecs_audio_backends.engine.control.pool import repeats
from ecs_audio_backends.library import bind

# What a number is drawn for. The engine draws the intervals.
_VARIANT, _PITCH, _GAIN, _START, _DISTANCE, _ANGLE = range(repeats.INTERVAL + 1, repeats.INTERVAL + 7)


class RepeatDraws:
    """Draws the variant, the variances and the place of any repeat."""

    def __init__(self, geometry: Geometry, compiled: bool) -> None:
        self._geometry = geometry
        self._draw = bind(repeats.draw, compiled)

    def variation(self, request: Request, seed: int, number: int) -> Variation:
        options = request.options
        return Variation(
            path=self._variant(request.entry.paths, seed, number) if request.entry else request.name,
            pitch=1.0 + options.pitch_variance * (2.0 * self._draw(seed, number, _PITCH) - 1.0),
            gain=1.0 + options.gain_variance * (2.0 * self._draw(seed, number, _GAIN) - 1.0),
            start=self._draw(seed, number, _START) if options.start_variance else 0.0,
        )

    def _variant(self, paths: Sequence[str], seed: int, number: int) -> str:
        """Never the same one twice running: even repeats draw freely, and odd ones avoid both their neighbours."""

        def pick(among: Sequence[int], number: int) -> int:
            return among[int(self._draw(seed, number, _VARIANT) * len(among))]

        indices = range(len(paths))
        if len(paths) <= 2:
            return paths[(pick(indices, 0) + number) % len(paths)]
        if number % 2 == 0:
            return paths[pick(indices, number)]
        neighbours = pick(indices, number - 1), pick(indices, number + 1)
        return paths[pick([index for index in indices if index not in neighbours], number)]

    def place(self, centre: Point, radius: float, seed: int, number: int) -> Point:
        """Anywhere on a disc on the ground, evenly."""
        distance = radius * math.sqrt(self._draw(seed, number, _DISTANCE))
        angle = math.tau * self._draw(seed, number, _ANGLE)
        offset = self._geometry.box((distance * math.cos(angle), distance * math.sin(angle)))
        x, y, z = (max(-MAX_COORDINATE, min(MAX_COORDINATE, a + b)) for a, b in zip(centre, offset, strict=True))
        return x, y, z
