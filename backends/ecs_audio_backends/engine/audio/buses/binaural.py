"""From a group's ambisonic bus to two ears."""

from ...dialect import clear, copy, logic
from ...rows.common import STRIDE, Bus
from ...rows.engine import Engine
from ..mix.blocks import add, convolve, plane

_SIDE_CHANNELS = 0b111000110010  # The ambisonic channels that change sign between left and right.


@logic
def decode_ambisonic(engine: Engine, ambisonic: Bus, speakers: Bus, frames: int) -> None:
    """Adds the bus to the speakers. The head is symmetric, so the left ear is mid + side, and the right mid - side."""
    now = engine.now
    taps = engine.hrtf_taps
    if ambisonic.used_until + taps <= now:
        return
    speakers.used_until = max(speakers.used_until, ambisonic.used_until + taps)
    rounded = (frames + 15) & -16  # `convolve` works on 16 frames at a time.
    mid = engine.scratch[0:rounded]
    side = engine.scratch[STRIDE : STRIDE + rounded]
    clear(engine.scratch[0 : 2 * STRIDE])
    for channel in range(ambisonic.width):
        history = ambisonic.samples[channel * ambisonic.stride : (channel + 1) * ambisonic.stride]
        weights = engine.hrtf[channel * taps : (channel + 1) * taps]
        changes_sign = _SIDE_CHANNELS >> channel & 1
        convolve(side if changes_sign else mid, history[1 : len(history)], weights)
        copy(history, history[frames : frames + taps])
        clear(history[taps : taps + frames])
    for ear in range(2):
        block = plane(speakers, ear, frames)
        add(block, mid[0:frames], 1.0, 0.0)
        add(block, side[0:frames], -1.0 if ear else 1.0, 0.0)
