"""Loading survives Ctrl-C, and a finalizer that loads or releases. The soak tries every point."""

import itertools

import numpy as np
import pytest

from tests.support import interrupted_loads, media
from tests.support.workers import LikeADevice

STRIDE = 6


@pytest.mark.parametrize("with_finalizer", [False, True])
@pytest.mark.parametrize(("call", "backend"), interrupted_loads.CASES)
def test_at_points_all_through_a_call(tmp_path, call, backend, with_finalizer):
    assert interrupted_loads.break_into(call, backend, tmp_path, STRIDE, with_finalizer) >= 4


def test_an_interrupted_first_play_never_closes_a_file_under_its_worker(make_rig, tmp_path, disk, caplog):
    mixer = make_rig(backend=LikeADevice(), frequency=8000, max_voices=1).mixer
    path = media.write_wav(tmp_path / "a.wav", np.zeros(9000), 8000)
    for point in itertools.count(0, STRIDE):
        mixer.stop_all()
        mixer.unload(path)
        disk.clear()
        if not interrupted_loads.interrupt(lambda: mixer.play(path), point):
            break
        disk.set()
        mixer.update(0)
        mixer.backend.let_workers_finish()
    assert not caplog.records
