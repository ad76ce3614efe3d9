"""The rows that the mix works on."""

from ..dialect import Floats, Gains, Ref, Row, row
from .common import Bus
from .groups import GroupBus
from .sources import SampleSource

# Another voice ends where this one starts, or starts where it ends.
JOINS_IN = 1
JOINS_OUT = 2
BATCH = 4  # The runs that the compiled mix adds to a bus in one pass.
# The kinds of run that share a batch. One that is CUBIC can be resampled as it is added.
MONO, CUBIC, SPLIT = range(3)
LOOKAHEAD = 3 * BATCH  # How many runs ahead it begins to fetch their samples.


@row
class Send(Row):
    """A gain into one of a group's send planes."""

    plane: int
    gain: float
    slope: float


@row
class MixState(Row):
    """What mixing needs of a voice: a read position, and gains that move in a straight line until `due`.

    The mix of many voices is bound by memory, so what every voice needs in every chunk comes first.
    """

    time: int  # Planned up to here.
    due: int
    moving: int
    audible: int
    frame: int
    phase: int
    step: int
    edge: int  # The source is silent from here on.
    source: Ref[SampleSource]
    bus: Ref[Bus]
    joins: int
    split: int  # A stereo clip that stays stereo: each side has its own gain.
    ramping: int
    width: int  # How many gains it has. A wide voice has a bus's width for each of its clip's two channels.
    coefficient: float  # Of its one-pole low-pass; 1 is no filter.
    coefficient_slope: float
    sends: int  # One of its sends is sounding.
    began: int  # The time at which its gains, its sends and `coefficient` hold.
    gains: Gains
    slopes: Gains
    group: Ref[GroupBus]
    index: int  # Of its slot.
    fresh_at: int  # Its low-pass remembers nothing from before this time.
    memory: int  # The index of its low-pass's `FilterMemory`.
    left_share: float  # The left channel's part in a stereo clip that is folded to one.
    listener_send: Send
    room_send: Send


@row
class Run(Row):
    """A part of one chunk over which a mix state holds, and the read position at its start."""

    state: Ref[MixState]
    time: int
    frames: int
    frame: int
    phase: int

    # The compiled mix's own.
    taps: int
    samples: Floats  # What it reads. If that must be stitched, this is empty, and begins at its first frame.
    signal: Floats  # What it adds to its bus, once that has been made.
    sends: int
    next: int  # The run after it in the queue.
    kind: int
    follows_its_like: int  # The run before it in the queue has the same bus and the same kind.


@row
class FilterMemory(Row):
    """The last output of a voice's low-pass, and the time that follows it."""

    until: int
    left: float
    right: float
