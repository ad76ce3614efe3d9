"""How much distance and occlusion leave of a voice, and how much of it goes to a reverb."""

import math

from ..dialect import logic

OCCLUDED_GAIN = 0.25
INVERSE_FADE = 0.2  # The last part of its range, over which the inverse model fades to nothing.
SEND_RISE = 17.0  # Under the linear model's defaults, this makes the send gain 9.5 dB on the direct sound by 16 m.
ABOUT_AS_LOUD = 0.44  # -7 dB. A way that has less of the gain of a louder one has no share in a voice.
_LOG_OCCLUDED_GAIN = math.log(OCCLUDED_GAIN)


@logic
def distance_gain(distance: float, near: float, far: float, rolloff: float, inverse: int) -> float:
    if distance > far:
        return 0.0
    beyond = max(0.0, distance - near)
    if inverse:
        fade = min(1.0, (far - distance) / min(INVERSE_FADE * far, far - near))
        return fade * near / (near + rolloff * beyond)
    linear = 1.0 - beyond / (far - near)
    return linear if rolloff == 1.0 else math.pow(linear, rolloff)


@logic
def occlusion_gain(occlusion: float) -> float:
    """Only walls take the occlusion past 1. Each 1 more then leaves a quarter of the gain again."""
    if occlusion <= 1.0:
        return 1.0 - occlusion * (1.0 - OCCLUDED_GAIN)
    return math.exp(occlusion * _LOG_OCCLUDED_GAIN)


@logic
def occlusion_for(gain: float) -> float:
    """The inverse of `occlusion_gain`."""
    if gain >= OCCLUDED_GAIN:
        return (1.0 - gain) / (1.0 - OCCLUDED_GAIN)
    return math.log(gain) / _LOG_OCCLUDED_GAIN


@logic
def send_gain(direct: float, distance: float, near: float, reverb_power: float) -> float:
    """What distance leaves of a voice's send, given the gain `direct` that it leaves of the direct sound.

    The send gains on the direct sound by 3 dB for each doubling of the distance, so that far things sound far. It is
    capped so that the power of the two together only ever falls. `reverb_power` is that of the reverb's answer to a
    direct sound of 1, at a send gain of 1.
    """
    rise = min(SEND_RISE, 1.0 + 2.0 / reverb_power) if reverb_power else SEND_RISE
    wanted = direct * direct * max(1.0, distance / near)
    cap = direct * (1.0 + rise * (1.0 - direct))
    return math.sqrt(min(wanted, cap))
