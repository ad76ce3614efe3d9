"""The rows of a microphone."""

from ..dialect import Floats, Ref, Row, Shared, row
from .resampling import RateConverter

PIECE_FRAMES = 256  # The most that is written to the ring before `written` says so.


@row
class CaptureRing(Row):
    """Frame `n` lies at `n % frames` until a later one overwrites it."""

    samples: Floats
    frames: int
    channels: int
    written: Shared
    paused: Shared


@row
class Intake(Row):
    """One stream's way into a ring. It does nothing unless it is open."""

    ring: Ref[CaptureRing]
    open: Shared
    ends_stream: Shared  # The next callback is the last.
    callbacks: Shared
    matrix: Floats  # For each of the ring's channels, its share of each of the device's.
    converter: Ref[RateConverter]
