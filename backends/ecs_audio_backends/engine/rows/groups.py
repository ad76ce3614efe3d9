"""The rows of a group."""

from ..dialect import Ref, Row, row
from .common import Bus, Meter, Ramp
from .effects import EffectState, EffectTargets

MAX_DEPTH = 32
OPEN_HERTZ = 20_000.0  # The cutoff from which the low-pass of a state glides down.


@row
class GainChange(Row):
    """A fade that begins on a given frame of the clock."""

    at: int
    gain: float
    frames: int


@row
class GainSchedule(Row):
    """A group's coming changes, in order of time. It never changes once it is sent."""

    changes: list[GainChange]


@row
class GroupGain(Row):
    """A group's gain from now on: its present fade, and its scheduled ones. The game sends it whole."""

    ramp: Ramp
    schedule: Ref[GainSchedule]
    changes: int  # How many the schedule has.
    next_change: int
    serial: int  # It differs each time that the game has changed the gain.


@row
class BentLine(Row):
    """Two straight lines, from `origin` through `via` to `target`. Frames count from when the line is taken."""

    origin: float
    via: float
    via_frames: int
    target: float
    frames: int


@row
class GroupBus(Row):
    """A group, as the audio thread mixes it."""

    speakers: Ref[Bus]
    sends: Ref[Bus]  # The send planes, for the reverbs of rooms and Zones.
    planes: Ref[Bus]  # The speakers and then the sends, as one bus. It widens as more of the sends are used.
    ambisonic: Ref[Bus]
    live: int  # It has sound to mix, and is linked by `next`.
    next: Ref["GroupBus"]  # Live groups form a circle with the master, in no order.
    inputs: int  # The groups that have yet to feed it in this chunk, or -1 once it is mixed.
    parent: Ref["GroupBus"]
    former: Ref["GroupBus"]  # Its parent before the last move.
    crossfading: int  # It feeds `former` in this chunk.
    share: Ramp  # The part that goes to `parent`; the rest still goes to `former`.
    divisor: Ramp  # Of the share, after a move that could not be crossfaded.
    gain: GroupGain
    adjustment: Ramp  # The gain of its ducks and states.
    trim: Ramp  # Its slider and mute.
    effect: Ref[EffectState]  # The first of its effects.
    effects: int
    octaves: Ramp  # How far below OPEN_HERTZ its states put its cutoff.
    muffled: int  # `octaves` is, or soon will be, above 0.
    low_pass: Ref[EffectState]  # The filter that follows `octaves`.
    retune_at: int  # When `low_pass` is next aimed.
    meter: Meter


@row
class GroupParams(Row):
    """What the game wants of a group's bus."""

    group: Ref[GroupBus]
    parent: Ref[GroupBus]
    gain: GroupGain
    adjustment: BentLine
    octaves: BentLine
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
    presence_frames: int  # How long a change of presence takes, if that is more than the usual glide.
    sudden: int  # It is new, so there is nothing to glide from.
