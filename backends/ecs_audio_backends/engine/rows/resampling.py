"""The resamplers' filters, and the state of a conversion between the engine's rate and a device's."""

from ..dialect import Floats, Ref, Row, row
from .common import Bus

# A table of weights has a row for each value of this many of a phase's top bits.
CUBIC_BITS = 10
SINC_BITS = 6
MAX_TAPS = 640  # The most frames that any resampler reads around a position.
SPARE_STRIDES = 7  # On each side of a decimator's reach, as its work is rounded up to eight frames.


@row
class Sinc(Row):
    """A windowed sinc for steps up to `step`: for each phase, its weights and then their change to the next.

    For a long step it reads every `stride`th frame of a low-pass, the `decimator`, which costs far less than more taps.
    """

    step: int
    taps: int
    weights: Floats
    stride: int
    decimator: Floats
    reach: int  # The frames around a position that the two read between them.


@row
class RateConverter(Row):
    """Frames wait in `backlog` at one rate, and come out in `converted` at another."""

    step: int  # Frames of the backlog for each converted one, in fixed point.
    sinc: Ref[Sinc]
    phase: int
    filled: int  # How many frames wait.
    backlog: Ref[Bus]
    converted: Ref[Bus]
