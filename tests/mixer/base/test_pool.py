"""The pool's rows, from below the public API."""

import numpy as np
import pytest

from ecs_audio.mixer.audio import core_of
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.playheads import Playheads
from ecs_audio.mixer.voices.voice import Scope
from tests.support import interruptions


@pytest.mark.parametrize(("part", "step"), [(Admission, "_judge"), (Playheads, "attach")])
def test_a_half_made_row_is_never_sent_even_with_no_repair(rig, monkeypatch, part, step):
    def fail(*_):
        raise KeyboardInterrupt

    core = core_of(rig.mixer)
    rig.dc(gain=0.5)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(part, step, fail)
        core.guard.run(core.admission.play, Scope(), "dc", {"loop": True})  # `Audio.play` would repair at once.
    core.flush()
    assert core.controller.draft.voice_params == 1
    assert (rig.mixer.backend.render(100) == 0.25).all()
    assert rig.mixer.update(0) == 1


def test_tables_beside_the_pool_grow_with_it(make_rig):
    class Table:
        size = 0

        def grow(self, size):
            self.size = size

    rig = make_rig(max_voices=1)
    pool = core_of(rig.mixer).pool
    pool.side_tables.add(table := Table())
    for priority in range(200):
        rig.dc(priority=priority)
    assert table.size == pool.size >= 200


def test_no_interruption_of_its_growth_leaves_an_address_of_memory_that_nobody_keeps(make_rig):
    def press_ctrl_c():
        raise KeyboardInterrupt

    for point in range(40):
        pool = core_of(make_rig(max_voices=1).mixer).pool
        with pytest.raises(KeyboardInterrupt):
            interruptions.run_with(pool.grow, point, press_ctrl_c)
        for name in ("free_rows", "dirty"):
            kept = np.asarray(getattr(pool.row, name))
            assert list(getattr(pool.row, f"_{name}")) == [kept.ctypes.data, len(kept)]
