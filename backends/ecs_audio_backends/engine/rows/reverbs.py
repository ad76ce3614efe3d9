"""The rows of the reverbs that rooms and Zones share.

Each group has some *send planes* beside its speakers. The first is for what the first listener hears, the next few are
for rooms that ring of their own, and any more are for the other listeners.
"""

from ..dialect import Gains, Ints, Ref, Row, row
from .common import Bus, Ramp
from .effects import EffectState
from .voices import Panning

FIRST_ROOM_PLANE = 1
ROOM_PLANES = 3
MAX_REVERBS = 16


@row
class ReverbMix(Row):
    """What goes into one reverb, and how it is heard."""

    feeds: Gains  # By send plane.
    diffuse: float  # The gain of the tail that comes from all sides.
    panning: Panning  # Of the tail that comes from one direction.
    # When this changes, the tail is multiplied by the exponential of the change. The gains make up for that.
    log_scale: float
    ends_at: int  # It has faded out by this frame, and forgets its tail. NEVER, unless it is being stopped.


@row
class RunningReverb(Row):
    """The audio thread's side of one reverb. Its ramps glide to its latest mix."""

    effect: Ref[EffectState]
    mix: ReverbMix
    feeds: list[Ramp]
    diffuse: Ramp
    speakers: list[Ramp]
    ambisonic: list[Ramp]
    coefficient: Ramp
    gate: Ramp
    filtered: float  # The last output of its low-pass.


@row
class ReverbBank(Row):
    """Reverbs side by side, fed by the master's send planes."""

    reverbs: list[RunningReverb]
    mixes: list[ReverbMix]  # Written by the game: one for each reverb, for each commit that can be under way.
    bus: Ref[Bus]
    peaks: Gains  # Of each send plane, in this chunk.
    sounded_until: Ints  # For each send plane.
