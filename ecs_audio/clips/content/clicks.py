"""Telling whether a loop that is playing clicks at its seam."""

import numpy as np

from ecs_audio_backends.engine.rows.sources import SampleSource
from ecs_audio_backends.engine.shared.storage import stitch

REACH_FRAMES = 2048
"""How much is looked at on each side. A shorter lap is a waveform, whose steps are its timbre."""

_SEAM_FRAMES = 4
_RINGING_FRAMES = 48
_TAIL_FRAMES = 256
_QUIETEST_CLICK = 0.05
_SHARPER = 4.0
_SILENT_TAIL = 0.1


def seam_step(source: SampleSource, upsampling: float) -> float:
    """The size of the jump at the end of the first lap, or 0 if nobody would hear it as a click."""
    if source.lap_end - source.lap_start < REACH_FRAMES:
        return 0.0
    flat = np.empty(2 * REACH_FRAMES * source.channels, np.float32)
    stitch(flat, source, source.lap_end - REACH_FRAMES, source.lap_end + REACH_FRAMES)
    samples = flat.reshape(-1, source.channels)
    # Second differences over a frame of the file, in which a smooth wave is small and a step is its own size.
    lag = min(max(1, round(upsampling)), REACH_FRAMES // (2 * _RINGING_FRAMES))
    bends = np.abs(samples[2 * lag :] - 2 * samples[lag:-lag] + samples[: -2 * lag])
    distance = np.abs(np.arange(len(bends)) + lag - REACH_FRAMES) / lag
    step = bends[distance <= _SEAM_FRAMES].max(axis=0)
    usual = bends[distance > _RINGING_FRAMES].max(axis=0)
    # A jump out of silence is the sound's own attack.
    tail = np.abs(samples[REACH_FRAMES - _TAIL_FRAMES * min(lag, 4) : REACH_FRAMES - _SEAM_FRAMES * lag]).mean(axis=0)
    clicks = (step > _QUIETEST_CLICK) & (step > _SHARPER * usual) & (tail > _SILENT_TAIL * step)
    return float(step[clicks].max(initial=0))
