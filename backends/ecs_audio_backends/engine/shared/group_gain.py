"""The rule for a group's scheduled gain. The game and the audio thread each move a copy of the gain by it."""

from ..dialect import logic
from ..rows.common import NEVER
from ..rows.groups import GroupGain
from .ramps import aim, level


@logic
def begin_changes(gain: GroupGain, time: int, shortest: int) -> int:
    """Begins the changes up to and including `time`, each over at least `shortest` frames.

    Returns when the next is due. A change that was scheduled late joins its fade part-way.
    """
    ramp = gain.ramp
    while gain.next_change < gain.changes:
        change = gain.schedule.changes[gain.next_change]
        if change.at > time:
            return change.at
        origin = level(ramp, max(change.at, ramp.begin))
        aim(ramp, change.at, origin, change.gain, max(change.frames, shortest))
        gain.next_change += 1
    return NEVER
