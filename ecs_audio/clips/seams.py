"""Telling whether a loop clicks at its seam, where its end meets its start."""

from dataclasses import dataclass

import numpy as np

from ecs_audio.clips.samples import Samples

SEAM_REACH = 2048
"""How many frames on each side a seam is judged by. A lap that is no longer is a waveform, and its steps are timbre."""

_THRESHOLD = 4.0
_AT_SEAM_FRAMES = 4
_RINGING_FRAMES = 48  # A filter or a codec spreads a step over this many frames.
_FADED_FRAMES = 256
# A step is not heard below a tenth of the peak around it, nor below -50 dBFS.
_MASKED_SHARE = 0.1
_QUIETEST_CLICK = 0.003


@dataclass(frozen=True)
class Seam:
    """How a loop's end meets its start.

    `ratio` is the jump at the seam over the sharpest bend of the wave near it: about 1 or less for a clean loop, and
    tens for one that clicks. `seamless` is `ratio <= threshold`.
    """

    ratio: float
    threshold: float
    seamless: bool


def judge_seam(ending: Samples, opening: Samples, lap_frames: int) -> Seam:
    """Judges a lap by its last and its first `SEAM_REACH` frames, at the clip's own rate. The worse channel counts."""
    if lap_frames <= SEAM_REACH or min(len(ending), len(opening)) < SEAM_REACH:
        return Seam(0.0, _THRESHOLD, True)
    wave = np.concatenate([ending, opening], dtype=np.float64)
    # In second differences a smooth wave is small, and a step keeps its size.
    bends = np.abs(np.diff(wave, 2, axis=0))
    distance = np.abs(np.arange(len(bends)) + 1 - SEAM_REACH)
    jump = bends[distance <= _AT_SEAM_FRAMES].max(axis=0)
    usual_bend = bends[distance > _RINGING_FRAMES].max(axis=0)
    quietest_heard = np.maximum(_MASKED_SHARE * np.abs(wave).max(axis=0), _QUIETEST_CLICK)
    ratios = jump / np.maximum(usual_bend, quietest_heard / _THRESHOLD)
    # A jump out of silence is the sound's own attack, as when a drum hit repeats.
    last_level = np.abs(ending[-_FADED_FRAMES:-_AT_SEAM_FRAMES]).mean(axis=0)
    ratio = float(ratios[last_level > _MASKED_SHARE * jump].max(initial=0))
    return Seam(ratio, _THRESHOLD, ratio <= _THRESHOLD)
