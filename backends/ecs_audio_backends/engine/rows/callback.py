"""One stream's share of the engine."""

from ..dialect import Floats, Ref, Row, Shared, row
from .common import Ramp
from .engine import Engine
from .resampling import RateConverter

CONVERT_FRAMES = 64  # The most that is converted to the device's rate at a time.


@row
class CallbackContext(Row):
    """The state of one stream's callback. It gives silence unless it is open."""

    engine: Ref[Engine]
    open: Shared  # The game's half of the handshake.
    busy: Shared  # The callback's half.
    closing: Shared
    faded: Shared
    ends_stream: Shared  # The next callback is the last.
    callbacks: Shared
    underflows: int
    infers_underflows: int  # From the times, for a host API that never sets PortAudio's flag.
    drained_at: float  # The stream time at which the device will have played all that it has been given.
    dac_origin: float  # The stream time at which frame 0 of the clock was heard.
    level: Ramp
    channels: int
    matrix: Floats  # For each device channel, its share of each of the engine's.
    headroom: float  # By how much folding to fewer speakers can raise a peak.
    converter: Ref[RateConverter]
