"""With several listeners, a voice is heard by the one who hears it loudest. Near a tie, others have a share."""

from ...dialect import copy_row, logic
from ..attenuation import ABOUT_AS_LOUD, occlusion_gain
from ..rows import Hearing, PoolRow, VoiceRow
from ..vectors import length
from .listener import gain_at_distance, hear
from .offsets import nearest_offset
from .shares import blend

SHARING_DISTANCE = 1.35  # In the open, a listener who is this many times as far as the nearest has no share.
_TIE_BREAK = 1e-3  # Where distance changes no gain, as with no rolloff, the nearer listener still wins by this.
_SILENT = 1e-30


@logic
def hear_by_loudest(pool: PoolRow, row: VoiceRow) -> None:
    """Does what `hear` does, for all the listeners of a voice's space together."""
    space = row.space
    for listener in range(space.listeners):
        _note_hearing(pool, row, listener, space.hearings[listener])
    for listener in range(space.listeners):
        if space.hearings[listener].score > space.hearings[row.listener].score:
            row.listener = listener
    loudest = space.hearings[row.listener]
    copy_row(row.panning, loudest.panning)
    row.distance_gain = loudest.distance_gain
    row.walled = loudest.walled
    shares = 1.0
    for listener in range(space.listeners):
        other = space.hearings[listener]
        share = _share_of(row, other, loudest) if listener != row.listener else 0.0
        if share > 0.0:
            shares += share
            blend(row.panning, other.panning, share / shares)
            row.distance_gain += (other.distance_gain - row.distance_gain) * share / shares
            row.walled |= other.walled


@logic
def _note_hearing(pool: PoolRow, row: VoiceRow, listener: int, hearing: Hearing) -> None:
    hear(pool, row, listener)
    copy_row(hearing.panning, row.panning)
    hearing.distance_gain = row.distance_gain
    hearing.walled = row.walled
    hearing.distance = length(nearest_offset(row, row.space.poses[listener]))
    hearing.clearness = max(_SILENT, row.panning.left) / max(_SILENT, gain_at_distance(row, hearing.distance))
    hearing.score = hearing.clearness * _score_at(row, hearing.distance)


@logic
def _score_at(row: VoiceRow, distance: float) -> float:
    return gain_at_distance(row, distance) * (1.0 - _TIE_BREAK * distance / row.max_distance)


@logic
def _share_of(row: VoiceRow, other: Hearing, loudest: Hearing) -> float:
    """It is 1 at a tie, and 0 for one who hears no more than the loudest would from SHARING_DISTANCE times as far.

    Walls and cones change a level faster than distance does, so behind them a share lasts down to ABOUT_AS_LOUD.
    """
    farther = loudest.distance + (SHARING_DISTANCE - 1.0) * max(loudest.distance, row.ref_distance)
    in_the_open = max(_SILENT, row.gain_factor * occlusion_gain(row.occlusion))
    openness = min(1.0, min(other.clearness, loudest.clearness) / in_the_open)
    least = max(openness * loudest.clearness * _score_at(row, farther), ABOUT_AS_LOUD * loudest.score)
    return (other.score - least) / (loudest.score - least) if other.score > least else 0.0
