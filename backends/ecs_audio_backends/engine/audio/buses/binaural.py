"""From a group's ambisonic bus to two ears."""

from ...dialect import logic
from ...rows.common import STRIDE, Bus
from ...rows.engine import Engine
from ..mix.blocks import add, clear, convolve, copy, plane

_SIDE_CHANNELS = 0b111000110010  # The ambisonic channels that change sign between left and right.


@logic
def decode_ambisonic(engine: Engine, ambisonic: Bus, speakers: Bus, frames: int) -> None:
    """The head is symmetric, so one filter a channel serves both ears."""
    now = engine.now
    taps = engine.hrtf_taps
    if ambisonic.used_until + taps <= now:
        return
    speakers.used_until = max(speakers.used_until, ambisonic.used_until + taps)
    rounded = (frames + 15) & -16
    mid = engine.scratch[0:rounded]
    side = engine.scratch[STRIDE : STRIDE + rounded]
    clear(engine.scratch[0 : 2 * STRIDE])
    for channel in range(ambisonic.width):
        history = ambisonic.samples[channel * ambisonic.stride : (channel + 1) * ambisonic.stride]
        weights = engine.hrtf[channel * taps : (channel + 1) * taps]
        convolve(side if _SIDE_CHANNELS >> channel & 1 else mid, history[1 : len(history)], weights)
        copy(history, history[frames : frames + taps])
        clear(history[taps : taps + frames])
    for ear in range(2):
        block = plane(speakers, ear, frames)
        add(block, mid[0:frames], 1.0, 0.0)
        add(block, side[0:frames], 1.0 - 2.0 * ear, 0.0)
