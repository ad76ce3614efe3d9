"""A converted clip's edges are those of a wave that goes on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio.clips.resample.edges import convert_edges
from ecs_audio.clips.resample.timeline import Ratio, reading


@pytest.mark.parametrize("rate", [22_050, 44_100, 96_000])
def test_neither_edge_rings(rate):
    def wave(rate):
        return np.cos(2 * np.pi * 440 * np.arange(rate // 5) / rate, dtype=np.float32)[:, None] / 2

    opening, ending, ending_at = convert_edges(reading(wave(rate)), rate // 5, Ratio(rate, 48_000))
    assert len(opening) > 100 < len(ending)
    assert_allclose(opening, wave(48_000)[: len(opening)], atol=1e-3)
    assert_allclose(ending, wave(48_000)[ending_at:], atol=1e-3)
