"""The resamplers' filters, and the state of a conversion between the engine's rate and a device's."""

from ..dialect import Floats, Ref, Row, row
from .common import Bus

# A table of weights has a row for each value of this many of a phase's top bits.
CUBIC_BITS = 10
SINC_BITS = 6
CUBIC_TAPS = 4
MAX_TAPS = 640  # The most frames that any resampler reads around a position.
SHORT_SINC_TAPS = 8
LONG_SINC_TAPS = 12  # For a step that is hardly above the stride, where the signal's images lie nearest to it.
LEAST_FILTERED = 16  # The fewest frames that a prefilter makes.


@row
class Sinc(Row):
    """A windowed sinc. For each phase it has `taps` weights, and after every four their change to the next phase's."""

    taps: int
    weights: Floats


@row
class VoiceFilter(Row):
    """How `quality="high"` resamples at steps up to `step`, in three stages.

    The `decimator` is a short low-pass, of which only every `stride`th output is made. With a stride of 1 it is left
    out. The `prefilter` cuts off all that would alias, and makes up for the other two stages' loss of treble. So the
    `sinc` can be short, which matters, as its taps cost three times what the others' do.
    """

    step: int
    stride: int
    decimator: Floats
    prefilter: Floats
    sinc: Ref[Sinc]
    reach: int  # The frames around a position that the three read between them, with a few to spare.
    skipped: int  # The spare ones at the start.


@row
class RateConverter(Row):
    """Frames wait in `backlog` at one rate, and come out in `converted` at another."""

    step: int  # Frames of the backlog for each converted one, in fixed point.
    sinc: Ref[Sinc]
    phase: int
    filled: int  # How many frames wait.
    backlog: Ref[Bus]
    converted: Ref[Bus]
