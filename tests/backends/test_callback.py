"""The conversion to a device's rate, with no device."""

import numpy as np
import pytest

from ecs_audio_backends.callback import StreamCallback
from tests.support.rig import fit, tone


@pytest.mark.parametrize("rate", [16_000, 44_100, 96_000])
def test_another_rate_keeps_the_pitch_and_adds_nothing(rig, rate):
    rig.mixer.play(rig.add("t", tone(3000)), loop=True)
    rig.mixer.flush()
    callback = StreamCallback(rig.mixer.backend.controller, rate)
    blocks = [np.zeros((frames, 2), np.float32) for frames in (1, 417, 3001)]
    callback.open()
    for block in blocks:
        callback.fill(block)
    level, rest = fit(np.concatenate(blocks)[200:, 0], 3000, rate)
    assert level == pytest.approx(0.5, rel=1e-3) and rest < -80
