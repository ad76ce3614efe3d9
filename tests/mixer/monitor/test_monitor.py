"""Counts, costs and recordings."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from tests.support.rig import RATE


@pytest.mark.parametrize("channels", [1, 2])
def test_recording_holds_what_was_rendered(make, tmp_path, channels):
    rig = make(channels=channels, limiter=True)
    rig.mixer.play("sine", loop=True, x=0.5)
    rig.render(100)
    with rig.mixer.monitor.record(tmp_path / "mix.WAV") as recording:
        out = rig.render(40_000)
    rig.render(100)
    assert_array_equal(soundfile.read(recording.path, dtype="float32", always_2d=True)[0], out)
    assert recording.error is None
    with pytest.raises(ValueError, match=r"\.wav"):
        rig.mixer.monitor.record(tmp_path / "mix.txt")
    with pytest.raises(FileNotFoundError):
        rig.mixer.monitor.record(tmp_path / "no" / "mix.wav")


def test_a_long_recording_is_completed_by_destroy(make_rig, tmp_path):
    rig = make_rig()
    rig.mixer.monitor.record(tmp_path / "mix.flac")
    rig.dc()
    rig.render(30 * RATE)
    rig.mixer.destroy()
    assert_array_equal(soundfile.read(tmp_path / "mix.flac")[0], np.full((30 * RATE, 2), 0.5))


def test_accounting_and_profile(make):
    rig = make(max_voices=2)
    monitor = rig.mixer.monitor
    rig.mixer.play("dc")
    rig.mixer.play("dc")
    assert not rig.dc()
    rig.mixer.pause(rig.dc(x=1, priority=1))
    counts = monitor.voice_accounting()
    assert (counts.in_use, counts.free, counts.spatial, counts.paused) == (2, 0, 1, 1)
    assert (counts.started, counts.stolen, counts.refused) == (3, 1, 1)
    rig.render(1)
    monitor.reset_profile()
    rig.render(1), rig.render(1)
    profile = monitor.profile()
    assert profile.frames == 2 and 0 < profile.update.longest <= profile.update.seconds
    assert profile.cache_bytes == 4 * (3 * RATE + 100)


def test_virtual_voices_are_counted_apart(make_rig):
    rig = make_rig(max_voices=2)
    for priority in range(5):
        rig.dc(priority=priority)
    counts = rig.mixer.monitor.voice_accounting()
    assert (counts.in_use, counts.virtual, counts.started, counts.stolen) == (2, 3, 5, 3)


def test_a_new_recording_completes_the_last(make_rig, tmp_path):
    rig = make_rig()
    rig.dc()
    first = rig.mixer.monitor.record(tmp_path / "first.wav")
    rig.render(100)
    with rig.mixer.monitor.record(tmp_path / "second.wav"):
        assert not first.active and soundfile.info(tmp_path / "first.wav").frames == 100
        rig.render(200)
    assert soundfile.info(tmp_path / "second.wav").frames == 200
