"""The microphone's callback: from the device's rate and channels into a ring. It never waits for the reader."""

import math

from ..dialect import Floats, logic
from ..rows.capture import PIECE_FRAMES, Intake
from ..rows.resampling import RateConverter
from .conversion import convert, frames_convertible
from .mix.blocks import interleave, plane_from


@logic
def capture(intake: Intake, block: Floats) -> None:
    """Takes in interleaved frames."""
    converter = intake.converter
    done = 0 if intake.open and not intake.ring.paused else len(block)
    while done + converter.backlog.width <= len(block):
        done += _fill_backlog(converter, block[done : len(block)])
        while frames_convertible(converter) > 0:
            _write_piece(intake)
    intake.callbacks += 1


@logic
def _fill_backlog(converter: RateConverter, block: Floats) -> int:
    """Takes as many interleaved frames as there is room for, and returns their number of samples."""
    backlog = converter.backlog
    count = min(len(block) // backlog.width, backlog.stride - converter.filled)
    for channel in range(backlog.width):
        room = plane_from(backlog, channel, converter.filled, count)
        for index in range(count):
            room[index] = block[index * backlog.width + channel]
    converter.filled += count
    return count * backlog.width


@logic
def _write_piece(intake: Intake) -> None:
    ring = intake.ring
    at = ring.written % ring.frames
    count = min(frames_convertible(intake.converter), PIECE_FRAMES, ring.frames - at)
    convert(intake.converter, count)
    room = ring.samples[at * ring.channels : (at + count) * ring.channels]
    interleave(room, intake.converter.converted, count, intake.matrix, math.inf)
    ring.written += count
