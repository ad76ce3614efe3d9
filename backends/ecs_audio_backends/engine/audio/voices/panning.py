"""From a voice's direction to a gain for each channel."""

import math

from ...dialect import logic
from ...rows.engine import Engine
from ...rows.voices import Panning


@logic
def find_pan(engine: Engine, panning: Panning) -> None:
    """Fills `engine.pan` with all of a voice's gain that comes from where it is."""
    pan = engine.pan
    gain = panning.left
    if not panning.positioned or engine.channels == 1:
        pan[0] = gain
        pan[1] = panning.right
    elif engine.commit.hrtf:
        _encode_ambisonic(engine, gain, panning.front, -panning.side, panning.up)
    elif engine.channels == 2:
        pan[0] = gain * math.sqrt(0.5 - 0.5 * panning.side)
        pan[1] = gain * math.sqrt(0.5 + 0.5 * panning.side)
    else:
        _pan_between_speakers(engine, gain, panning.side, panning.front)


@logic
def _encode_ambisonic(engine: Engine, gain: float, x: float, y: float, z: float) -> None:
    """Real spherical harmonics to third order (ACN, SN3D), with x ahead, y left and z up."""
    pan = engine.pan
    xx = x * x
    yy = y * y
    zz = z * z
    band = 0.6123724356957945 * gain * (4.0 * zz - xx - yy)
    pan[0] = gain
    pan[1] = gain * y
    pan[2] = gain * z
    pan[3] = gain * x
    pan[4] = 1.7320508075688772 * gain * x * y
    pan[5] = 1.7320508075688772 * gain * y * z
    pan[6] = gain * (zz - 0.5 * (xx + yy))
    pan[7] = 1.7320508075688772 * gain * x * z
    pan[8] = 0.8660254037844386 * gain * (xx - yy)
    pan[9] = 0.7905694150420949 * gain * y * (3.0 * xx - yy)
    pan[10] = 3.872983346207417 * gain * x * y * z
    pan[11] = band * y
    pan[12] = gain * z * (zz - 1.5 * (xx + yy))
    pan[13] = band * x
    pan[14] = 1.9364916731037085 * gain * z * (xx - yy)
    pan[15] = 0.7905694150420949 * gain * x * (xx - 3.0 * yy)


@logic
def _pan_between_speakers(engine: Engine, gain: float, side: float, front: float) -> None:
    """Pulkki's pairwise panning, with the power that has no horizontal direction shared among all speakers."""
    pan = engine.pan
    count = len(engine.speakers)
    focus = min(1.0, side * side + front * front)
    for channel in range(engine.channels):
        pan[channel] = 0.0
    total = 1e-300
    for index in range(count):
        this = engine.speakers[index]
        following = engine.speakers[(index + 1) % count]
        near = front * following.side - side * following.front
        far = side * this.front - front * this.side
        if near > 0.0 and far >= 0.0:
            total += near * near + far * far
            pan[this.channel] = near * near / total
            pan[following.channel] = far * far / total
            break
    for index in range(count):
        channel = engine.speakers[index].channel
        pan[channel] = gain * math.sqrt(focus * pan[channel] + (1.0 - focus) / count)
