"""From a voice's direction to a gain for each channel of its bus."""

import math

from ...dialect import inline, logic
from ...rows.engine import Engine
from ...rows.mixing import MixState
from ...rows.voices import Panning
from ...shared.speakers import focus_of
from ..buses.point_pan import find_point_pan, heard_side, onto_sphere, pan_point
from .head_level import power_of_one, power_of_pair
from .width import is_wide

# Parting a clip's channels loses 3 dB if they are alike, and nothing if they are unrelated. This gives half of it back.
_WIDE_BOOST = 2.0**0.25 - 1.0
# With HRTF, two ends that are far apart behind the head differ from a point in tone, and no one gain suits every clip.
_NARROWING_BEHIND = 1.5
_LEAST_REACH_BEHIND = 0.4
_TINY = 1e-12


@inline
def find_pan(engine: Engine, panning: Panning, state: MixState) -> None:
    """Fills `engine.pan` with all of a voice's gain that comes from where it is."""
    if panning.width and engine.commit.hrtf and panning.positioned and engine.channels > 1:
        _pan_extent_with_hrtf(engine, panning, state)
    elif is_wide(state) and panning.positioned and engine.channels > 1:
        _pan_wide(engine, panning, state.bus.width)
    else:
        find_point_pan(engine, panning)


@logic
def _pan_wide(engine: Engine, panning: Panning, bus_width: int) -> None:
    reach = _reach_within(panning, 1.0 - abs(panning.side))
    gain = 0.5 * panning.left * (1.0 + _WIDE_BOOST * reach)
    _pan_ends(engine, panning, bus_width, gain, reach, panning.front, panning.up)


@logic
def _pan_extent_with_hrtf(engine: Engine, panning: Panning, state: MixState) -> None:
    """The ears hear far more from some directions than from others, so an extent is made as loud as its nearest point.

    Only its side moves towards the middle. It keeps that point's front and up, and so most of its tone.
    """
    focus = focus_of(panning.width)
    point_front = panning.front / focus
    point_up = panning.up / focus
    pan_point(engine, 0, 1.0, max(-1.0, min(1.0, panning.side / focus)), point_front, point_up)
    wanted = power_of_one(engine)
    front, up = onto_sphere(panning.side, point_front, point_up)
    if is_wide(state):
        room = 1.0 - abs(panning.side)
        reach = _reach_within(panning, room * room)  # Squared, as the tone changes fastest beside an ear.
        reach *= max(_LEAST_REACH_BEHIND, 1.0 - _NARROWING_BEHIND * max(0.0, -point_front))
        _pan_ends(engine, panning, state.bus.width, 0.5, reach, front, up)
        power = power_of_pair(engine)
    else:
        pan_point(engine, 0, 1.0, panning.side, front, up)
        power = power_of_one(engine)
    gain = panning.left * math.sqrt(wanted / power)
    for channel in range(state.width):
        engine.pan[channel] = gain * engine.pan[channel]


@logic
def _reach_within(panning: Panning, room: float) -> float:
    """How far each end of an extent lies to the side of its middle."""
    return min(math.sin(0.5 * math.pi * panning.width), room)


@logic
def _pan_ends(
    engine: Engine, panning: Panning, bus_width: int, gain: float, reach: float, front: float, up: float
) -> None:
    """Puts the clip's two channels at the two ends of the extent."""
    side = heard_side(engine, panning)
    room = max(1.0 - panning.side * panning.side, _TINY)
    for channel in range(2):
        shift = reach if channel else -reach
        end = panning.side + shift
        scale = math.sqrt(max(0.0, 1.0 - end * end) / room)  # This keeps each end within the sphere.
        pan_point(engine, channel * bus_width, gain, side + shift, scale * front, scale * up)
