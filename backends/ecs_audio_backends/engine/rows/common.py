"""The constants and the small rows that the others are made of."""

from ..dialect import Floats, Gains, Row, Shared, row

NEVER = 1 << 62
ONE = 1 << 32  # A step or a phase of one frame, in fixed point.
MAX_CHUNK = 256
STRIDE = MAX_CHUNK + 16  # Room for kernels that round their work up.
MIN_PITCH = 1 / 256
MAX_PITCH = 16.0
MAX_GLIDE_SECONDS = 0.05  # The longest that a voice takes to follow one move of itself or its listener.
METER_FRAMES = 1024
AMBISONIC_WIDTH = 16  # Third-order ambisonics.


@row
class Cell(Row):
    """Any shared integer, as the game thread reaches it."""

    value: Shared


@row
class Ramp(Row):
    """A straight line on the clock, plus an `excess` that is gone by `knee`, which smooths a jump onto the line."""

    origin: float
    target: float
    begin: int
    end: int
    excess: float
    knee: int


@row
class Meter(Row):
    """Levels over windows of METER_FRAMES."""

    peak: float
    energy: float
    filling: int  # The window that `peak` and `energy` belong to.
    last_peak: float
    last_energy: float
    closed: Shared  # How many windows had closed when the last pair was written.


@row
class Bus(Row):
    """One plane of samples for each channel. Planes are silent between chunks."""

    samples: Floats
    width: int
    stride: int
    lead: int  # Frames of history before each plane.
    used_until: int  # Where the last sound on it ends.
    last_mono: int  # The latest run of each kind, counted from 1, while the tuned mix links them.
    last_cubic: int
    last_split: int
    residue: Gains  # What is left of voices that were cut, and decays to nothing.
    residue_until: int
