"""The rows that the mix works on."""

from ..dialect import Floats, Gains, Ref, Row, row
from .common import Bus
from .groups import GroupBus
from .sources import SampleSource

# Another voice ends where this one starts, or starts where it ends.
JOINS_IN = 1
JOINS_OUT = 2
BATCH = 4  # The runs that the compiled mix adds to a bus in one pass.
LOOKAHEAD = 3 * BATCH  # How many runs ahead it begins to fetch their samples.


@row
class MixState(Row):
    """What mixing needs of a voice: a read position, and gains that move in a straight line until `due`.

    A copy that fades by itself is a *tail*. A copy that covers part of one chunk is a *run*.
    """

    time: int  # Planned up to here.
    due: int
    moving: int
    audible: int
    frame: int
    phase: int
    step: int
    edge: int  # The source is silent from here on.
    joins: int
    source: Ref[SampleSource]
    group: Ref[GroupBus]
    bus: Ref[Bus]
    split: int  # A stereo clip that stays stereo: each side has its own gain.
    began: int
    ramping: int
    coefficient: float  # Of its one-pole low-pass; 1 is no filter.
    coefficient_slope: float
    index: int
    frames: int  # These two belong to runs.
    next_run: int
    width: int
    fresh_at: int  # Its low-pass remembers nothing from before this time.
    memory: int  # Which is its low-pass's. A tail takes it along, as the runs before may have yet to be mixed.
    gains: Gains
    slopes: Gains
    send: float  # The gain into its group's `send` bus.
    send_slope: float


@row
class FilterMemory(Row):
    """The last output of a voice's low-pass, and the time that follows it."""

    until: int
    left: float
    right: float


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
class Lane(Row):
    """A run's place in the queue of the compiled mix."""

    run: int
    source: Floats  # The frames that it reads. If they must be stitched, it is empty, and begins where they do.
    signal: Floats
    scratch: Floats  # Shared with the lanes that are whole batches away.
