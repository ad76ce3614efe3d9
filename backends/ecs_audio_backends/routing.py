"""Matrices that route channels between a device and the mix. Each has a row for every channel that it puts out."""

import math

import numpy as np

from .engine.dialect import Floats
from .layouts import ALSA_LAYOUTS, LAYOUTS

_HALF_POWER = math.sqrt(0.5)
# Where a speaker's sound goes if the device lacks it: the first choice that it has. The subwoofer's is dropped.
_STAND_INS: dict[str, list[dict[str, float]]] = {
    "C": [{"FL": _HALF_POWER, "FR": _HALF_POWER}],
    "BL": [{"FL": _HALF_POWER}],
    "BR": [{"FR": _HALF_POWER}],
    "SL": [{"BL": 1.0}, {"FL": _HALF_POWER}],
    "SR": [{"BR": 1.0}, {"FR": _HALF_POWER}],
}


def playback_matrix(mix_channels: int, device_channels: int, alsa_order: bool) -> Floats:
    """A mono mix arrives as a pair, to be averaged. A device with no known layout gets its first two channels."""
    layouts = ALSA_LAYOUTS if alsa_order else LAYOUTS
    speakers = layouts.get(max(2, device_channels), LAYOUTS[2])
    sources = LAYOUTS[max(2, mix_channels)]
    matrix = np.zeros((max(2, device_channels), len(sources)), np.float32)
    for column, source in enumerate(sources):
        for speaker, gain in _destination(source, speakers).items():
            matrix[speakers.index(speaker), column] = gain
    if 1 in (mix_channels, device_channels):
        matrix[:2] = matrix[:2].mean(axis=0)
    return matrix[:device_channels]


def _destination(source: str, speakers: tuple[str, ...]) -> dict[str, float]:
    """The gain of one channel of the mix on each of the device's speakers that plays it."""
    for choice in [{source: 1.0}, *_STAND_INS.get(source, [])]:
        if choice.keys() <= set(speakers):
            return choice
    return {}


def capture_matrix(device_channels: int, channels: int) -> Floats:
    """Inputs have no layout: mono is their mean, one input goes to every channel, and otherwise they keep order."""
    if 1 in (device_channels, channels):
        return np.full((channels, device_channels), 1 / device_channels, np.float32)
    return np.eye(channels, device_channels, dtype=np.float32)
