"""From a voice's direction to a gain for each channel of its bus."""

import math

from ...dialect import inline, logic
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.voices import Panning
from ..buses.point_pan import find_point_pan, heard_side, pan_point
from .width import is_wide

# Parting a clip's channels loses 3 dB if they are alike, and nothing if they are unrelated. This gives half of it back.
_WIDE_BOOST = 2.0**0.25 - 1.0
_WIDE_BOOST_WITH_HRTF = 0.1
_NARROWING_BEHIND = 0.8
_TINY = 1e-12


@inline
def find_pan(engine: Engine, panning: Panning, state: MixState) -> None:
    """Fills `engine.pan` with all of a voice's gain that comes from where it is."""
    if panning.positioned and engine.channels > 1 and is_wide(state):
        _pan_wide(engine, panning, heard_side(engine, panning), state.bus.width)
    else:
        find_point_pan(engine, panning)


@logic
def _pan_wide(engine: Engine, panning: Panning, side: float, bus_width: int) -> None:
    """Puts the clip's two channels at the two ends of the extent, as far apart as there is room for."""
    reach = min(math.sin(0.5 * math.pi * panning.width), 1.0 - abs(panning.side))
    boost = _WIDE_BOOST
    if engine.commit.hrtf:
        # The ears hear more from the sides than from ahead, and far more than from behind.
        boost = _WIDE_BOOST_WITH_HRTF
        reach *= 1.0 - _NARROWING_BEHIND * max(0.0, -panning.front)
    gain = 0.5 * panning.left * (1.0 + boost * reach)
    room = max(1.0 - panning.side * panning.side, _TINY)
    for channel in range(2):
        shift = reach if channel else -reach
        end = panning.side + shift
        scale = math.sqrt(max(0.0, 1.0 - end * end) / room)  # This keeps each end within the sphere.
        pan_point(engine, channel * bus_width, gain, side + shift, scale * panning.front, scale * panning.up)
