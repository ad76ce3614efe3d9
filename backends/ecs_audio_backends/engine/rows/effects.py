"""The rows of an effect."""

from ..dialect import Floats, Ref, Row, row
from .common import Ramp


@row
class EffectState(Row):
    """One running effect. What its parameters, state and lines mean is up to its engine function."""

    kind: int
    next: Ref["EffectState"]
    parameters: list[Ramp]
    state: Floats  # Numbers that it keeps from one chunk to the next.
    lines: Floats
    line_frames: int
    presence: Ramp  # How far it has faded in.
    quiet_frames: int
    ring_frames: int  # After this much quiet, nothing is left in it, and it sleeps.


@row
class EffectTargets(Row):
    """A value for each parameter of an effect. It never changes once it is sent."""

    values: Floats
