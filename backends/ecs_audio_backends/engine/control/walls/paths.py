"""Which of the paths that were found to a voice it is heard by, and the share of each.

The best path always has a share. So may two others, if they are about as loud. The direction therefore moves across as
one path takes over from another.
"""

import math

from ...dialect import copy_row, logic
from ...rows.walls import Path, Tracer, Way
from ..attenuation import ABOUT_AS_LOUD
from .grid import length_of

_TINY = 1e-9


@logic
def path_at(way: Way, index: int) -> Path:
    return way.first if index == 0 else way.second if index == 1 else way.third


@logic
def choose_paths(tracer: Tracer, way: Way) -> None:
    """Fills a way from the tracer's candidates."""
    best = tracer.candidates[0]
    for index in range(1, tracer.candidate_count):
        if tracer.candidates[index].score > best.score:
            best = tracer.candidates[index]
    for index in range(tracer.candidate_count):
        tracer.candidates[index].share = _share_beside(tracer, index, best)
    way.path_count = 0
    _add_path(way, best, best.score)
    way.first.share = 1.0
    _add_rival(tracer, way)
    _add_rival(tracer, way)


@logic
def _share_beside(tracer: Tracer, index: int, best: Path) -> float:
    """A candidate's share, less that of any which lies beyond it on the same hand of the best path.

    The direction is then midway between the outermost paths at a tie, whichever of them is the best.
    """
    path = tracer.candidates[index]
    if path is best or path.score <= ABOUT_AS_LOUD * best.score:
        return 0.0
    hand = _hand_of(path, best)
    separation = _separation(path, best)
    beyond = ABOUT_AS_LOUD * best.score
    for other_index in range(tracer.candidate_count):
        other = tracer.candidates[other_index]
        if other.score > beyond and other_index != index and _hand_of(other, best) == hand:
            lead = _separation(other, best) - separation
            if lead > 0.0 or (lead == 0.0 and other_index < index):
                beyond = other.score
    return max(0.0, _share_at(path.score / best.score) - _share_at(beyond / best.score))


@logic
def _add_rival(tracer: Tracer, way: Way) -> None:
    """Of the candidates that are left, adds the one whose share moves the direction most."""
    best = way.first
    rival = -1
    strongest = _TINY
    for index in range(tracer.candidate_count):
        path = tracer.candidates[index]
        pull = path.share * _separation(path, best) if path.share else 0.0
        if pull > strongest:
            rival = index
            strongest = pull
    if rival >= 0:
        best.share -= tracer.candidates[rival].share
        _add_path(way, tracer.candidates[rival], best.score)
        tracer.candidates[rival].share = 0.0


@logic
def _add_path(way: Way, path: Path, level: float) -> None:
    path.boost = level / path.gain if path.gain else 1.0
    copy_row(path_at(way, way.path_count), path)
    way.path_count += 1


@logic
def _share_at(ratio: float) -> float:
    """From 0 at ABOUT_AS_LOUD to a half at a tie. Between opposite paths, the direction then turns evenly."""
    lead = max(0.0, 1.0 - math.log(ratio) / math.log(ABOUT_AS_LOUD))
    return 0.5 - 0.5 * math.cos(0.5 * math.pi * lead)


@logic
def _hand_of(path: Path, other: Path) -> float:
    return 1.0 if path.offset.x * other.offset.y >= path.offset.y * other.offset.x else -1.0


@logic
def _separation(path: Path, other: Path) -> float:
    """The distance between two directions, as unit vectors."""
    scale = 1.0 / max(length_of(path.offset.x, path.offset.y), _TINY)
    other_scale = 1.0 / max(length_of(other.offset.x, other.offset.y), _TINY)
    x = scale * path.offset.x - other_scale * other.offset.x
    y = scale * path.offset.y - other_scale * other.offset.y
    return length_of(x, y)


@logic
def mean_of(way: Way) -> tuple[float, float, float]:
    """The occlusion, and the x and y of the offset, averaged over a way's paths."""
    occlusion = 0.0
    x = 0.0
    y = 0.0
    for index in range(way.path_count):
        path = path_at(way, index)
        occlusion += path.share * path.occlusion
        x += path.share * path.offset.x
        y += path.share * path.offset.y
    return occlusion, x, y
