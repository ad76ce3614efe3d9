"""The rows of a group."""

from ..dialect import Ref, Row, row
from .common import Bus, Meter, Ramp
from .effects import EffectState, EffectTargets

MAX_DEPTH = 32


@row
class GainChange(Row):
    """A fade that begins on a given frame of the clock."""

    at: int
    gain: float
    frames: int
    serial: int  # Rises with each change that the game asks for.


@row
class GainSchedule(Row):
    """A group's coming changes, in order of time. It never changes once it is sent."""

    changes: list[GainChange]


@row
class GroupBus(Row):
    """A group, as a node of the mix."""

    speakers: Ref[Bus]
    send: Ref[Bus]  # One plane, for the reverbs of Zones.
    planes: Ref[Bus]  # The speakers and then the send, as one bus.
    ambisonic: Ref[Bus]
    live: int
    next: Ref["GroupBus"]  # Live groups form a circle with the master, in no order.
    inputs: int  # The groups that have yet to feed it in this chunk, or -1 once it is mixed.
    parent: Ref["GroupBus"]
    former: Ref["GroupBus"]
    crossfading: int  # It feeds `former` in this chunk.
    share: Ramp  # The part that goes to `parent`; the rest still goes to `former`.
    gain: Ramp
    duck: Ramp
    trim: Ramp  # Its slider and mute.
    schedule: Ref[GainSchedule]
    changes: int  # How many the schedule has.
    next_change: int
    newest_change: int  # The highest serial that it has been sent.
    effect: Ref[EffectState]
    effects: int
    meter: Meter


@row
class GroupParams(Row):
    """What the game wants of a group. `moved`, `gain_from` and `gain_frames` are sent once, and then cleared."""

    group: Ref[GroupBus]
    parent: Ref[GroupBus]
    moved: int
    gain: float
    gain_from: float  # Negative: from the present level.
    gain_frames: int
    schedule: Ref[GainSchedule]
    changes: int
    duck: float
    duck_frames: int
    trim: float
    effect: Ref[EffectState]
    effects: int


@row
class EffectParams(Row):
    """What the game wants of an effect."""

    input: Ref[Bus]  # While this is silent, its presence need not glide.
    effect: Ref[EffectState]
    next: Ref[EffectState]
    targets: Ref[EffectTargets]
    presence: float
    sudden: int  # It is new, so there is nothing to glide from.
