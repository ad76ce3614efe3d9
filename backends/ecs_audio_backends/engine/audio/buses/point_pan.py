"""From a direction to a gain for each channel of a bus."""

import math

from ...dialect import Gains, inline, logic
from ...rows.engine import Engine
from ...rows.voices import Panning
from ...shared.speakers import pan_in_stereo, pan_in_surround

_ROOT_3 = math.sqrt(3.0)
_ROOT_15 = math.sqrt(15.0)
_ROOT_3_8 = math.sqrt(3.0 / 8.0)
_ROOT_5_8 = math.sqrt(5.0 / 8.0)
_OVERHEAD = 8.0  # The higher a voice passes over the head, the more evenly it goes from dull behind to bright ahead.


@inline
def find_point_pan(engine: Engine, panning: Panning) -> None:
    """Fills `engine.pan` for one channel of sound."""
    if panning.positioned and engine.channels > 1:
        pan_point(engine, 0, panning.left, heard_side(engine, panning), panning.front, panning.up)
    else:
        engine.pan[0] = panning.left
        engine.pan[1] = panning.right


@logic
def heard_side(engine: Engine, panning: Panning) -> float:
    return panning.stereo_side if engine.channels == 2 and not engine.commit.hrtf else panning.side


@inline
def pan_point(engine: Engine, first: int, gain: float, side: float, front: float, up: float) -> None:
    if engine.commit.hrtf:
        front, up = onto_sphere(side, front, up)
        _encode_ambisonic(engine.pan, first, gain, front, -side, up)
    elif engine.channels == 2:
        pan_in_stereo(engine.pan, first, gain, side)
    else:
        pan_in_surround(engine.pan, first, engine.channels, engine.speakers, gain, side, front)


@logic
def onto_sphere(side: float, front: float, up: float) -> tuple[float, float]:
    """The front and up that give a short direction the length 1, with the same side.

    The head's filters hold only on the sphere: inside it they lose level and treble. So a voice at the ears is heard
    from ahead, and one that comes up from behind passes overhead.
    """
    reach = math.sqrt(side * side + front * front + up * up)
    slack = max(0.0, 1.0 - reach)
    behind = max(0.0, -front)
    up += _OVERHEAD * slack * behind * behind
    front += slack * slack
    size = math.sqrt(front * front + up * up)
    radius = math.sqrt(max(0.0, 1.0 - side * side))
    return (radius * front / size, radius * up / size) if size else (radius, 0.0)


@logic
def _encode_ambisonic(gains: Gains, first: int, gain: float, x: float, y: float, z: float) -> None:
    """Real spherical harmonics to third order (ACN, SN3D), with x ahead, y left and z up."""
    xx = x * x
    yy = y * y
    zz = z * z
    gains[first] = gain
    gains[first + 1] = gain * y
    gains[first + 2] = gain * z
    gains[first + 3] = gain * x
    gains[first + 4] = gain * _ROOT_3 * x * y
    gains[first + 5] = gain * _ROOT_3 * y * z
    gains[first + 6] = gain * (zz - 0.5 * (xx + yy))
    gains[first + 7] = gain * _ROOT_3 * x * z
    gains[first + 8] = gain * 0.5 * _ROOT_3 * (xx - yy)
    gains[first + 9] = gain * _ROOT_5_8 * y * (3.0 * xx - yy)
    gains[first + 10] = gain * _ROOT_15 * x * y * z
    gains[first + 11] = gain * _ROOT_3_8 * y * (4.0 * zz - xx - yy)
    gains[first + 12] = gain * z * (zz - 1.5 * (xx + yy))
    gains[first + 13] = gain * _ROOT_3_8 * x * (4.0 * zz - xx - yy)
    gains[first + 14] = gain * 0.5 * _ROOT_15 * z * (xx - yy)
    gains[first + 15] = gain * _ROOT_5_8 * x * (xx - 3.0 * yy)
