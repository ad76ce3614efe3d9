"""A voice that is heard by several ways, or by several listeners, gets the mean of their pannings by their shares."""

from ...dialect import logic
from ...rows.voices import Panning
from ..vectors import clamp


@logic
def blend(mean: Panning, one: Panning, part: float) -> None:
    """Moves a running mean towards one more panning. `part` is that one's share over the sum of the shares so far."""
    kept = 1.0 - part
    mean.left = kept * mean.left + part * one.left
    mean.right = kept * mean.right + part * one.right
    mean.side = clamp(kept * mean.side + part * one.side, 1.0)
    mean.front = kept * mean.front + part * one.front
    mean.up = kept * mean.up + part * one.up
    mean.width = kept * mean.width + part * one.width
    mean.coefficient += part * (one.coefficient - mean.coefficient)  # In this form, no filter stays exactly 1.
    mean.send = kept * mean.send + part * one.send
