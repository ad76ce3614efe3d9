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

    A copy that fades by itself is a *declick*. A copy that covers part of one chunk is a *run*.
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
    memory: int  # The index of its low-pass's `FilterMemory`.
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
class Lane(Row):
    """A run's place in the queue of the compiled mix."""

    run: int
    samples: Floats  # What the run reads. If that must be stitched, this is empty, and begins at its first frame.
    signal: Floats
    scratch: Floats  # Shared with the lanes that are whole batches away.
