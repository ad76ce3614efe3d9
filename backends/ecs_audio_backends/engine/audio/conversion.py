"""Converts between the engine's rate and a device's, for the output and for the microphone."""

from ..dialect import copy, logic
from ..rows.common import ONE
from ..rows.resampling import RateConverter
from .mix.blocks import plane
from .mix.resampling import resample_sinc

_ROUNDING = 3  # The resampler makes four frames at a time, so it may make this many too many.


@logic
def frames_convertible(converter: RateConverter) -> int:
    """How many frames the backlog is enough for."""
    if converter.step == ONE:
        return converter.filled
    return (((converter.filled - converter.sinc.taps) << 32) - converter.phase) // converter.step - _ROUNDING


@logic
def frames_missing(converter: RateConverter, count: int) -> int:
    """How many more frames the backlog needs before `count` can be converted."""
    return ((converter.phase + converter.step * (count + _ROUNDING)) >> 32) + converter.sinc.taps - converter.filled


@logic
def convert(converter: RateConverter, count: int) -> None:
    """Makes `count` converted frames, and drops the part of the backlog that they used up."""
    travelled = converter.phase + converter.step * count
    for channel in range(converter.backlog.width):
        waiting = plane(converter.backlog, channel, converter.filled)
        target = plane(converter.converted, channel, (count + _ROUNDING) & -4)
        if converter.step == ONE:
            copy(target, waiting[0:count])
        else:
            resample_sinc(target, waiting, converter.phase, converter.step, converter.sinc)
        copy(waiting, waiting[travelled >> 32 : converter.filled])
    converter.filled -= travelled >> 32
    converter.phase = travelled & (ONE - 1)
