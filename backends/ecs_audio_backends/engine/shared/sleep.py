"""An effect that has rung out sleeps, and costs nothing until it has an input again."""

from ..dialect import logic
from ..rows.effects import EffectState


@logic
def is_asleep(effect: EffectState) -> bool:
    return effect.quiet_frames >= effect.ring_frames
