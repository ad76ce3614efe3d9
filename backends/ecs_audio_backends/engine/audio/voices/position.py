"""Arithmetic on a voice's read position: a whole `frame` of its source, and a `phase` in fixed point."""

from ...dialect import logic
from ...rows.common import ONE
from ...rows.mixing import MixState
from ...rows.voices import STAMP_BITS, STAMP_MASK, Report

FARTHEST = 1 << 26  # The most frames to look ahead, so that fixed point cannot overflow.


@logic
def frames_until(state: MixState, frame: int, step: int) -> int:
    """How many frames of the mix a voice plays before it reaches a frame of its source."""
    return ((max(0, min(FARTHEST, frame - state.frame)) << 32) - state.phase + step - 1) // step


@logic
def frames_since(state: MixState, frame: float, step: int) -> float:
    """How many frames of the mix ago a voice passed a frame of its source. It is negative until then."""
    return ((state.frame - frame) * ONE + state.phase) / step


@logic
def skip_ahead(state: MixState, frames: float, step: int) -> None:
    """Moves a voice as far as it would go in some frames of the mix."""
    travelled = frames * (step / ONE) + state.phase / ONE
    state.frame += int(travelled)
    state.phase = int((travelled - int(travelled)) * ONE)


@logic
def report_position(report: Report, state: MixState, time: int) -> None:
    report.playhead = state.frame << STAMP_BITS | time & STAMP_MASK
    report.frame = state.frame
    report.phase = state.phase
