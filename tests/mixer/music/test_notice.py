"""On a device the mix runs on between a game's calls, and a boundary needs 80 ms of notice."""

import numpy as np
import pytest

from ecs_audio import OfflineBackend

RATE = 48_000
BAR = 24_000
LEFT = {"stereo": True, "right": 0}
RIGHT = {"stereo": True, "left": 0}


@pytest.mark.parametrize(
    ("milliseconds", "updates", "bars"),
    [(21, False, 1), (21, True, 2), (50, False, 2)],
    ids=["one frame", "two frames", "too late"],
)
def test_calls_of_one_frame_agree_on_the_next_bar(make_rig, monkeypatch, milliseconds, updates, bars):
    backend = OfflineBackend()
    rig = make_rig(backend=backend)
    monkeypatch.setattr(OfflineBackend, "deterministic", False)
    music = rig.mixer.music
    rig.add("click", np.eye(1, RATE)[0] / 2)
    music.play("click", bpm=480, bars=1, **LEFT)
    heard = [rig.render(BAR - 84 * 48)]
    assert music.next("bar") == BAR / RATE
    heard.append(backend.render(milliseconds * 48))
    if updates:
        rig.mixer.update(1 / 60)
    music.stinger("click", "bar", gain=0.25, **RIGHT)
    music.play("click", on="bar", restart=True, loop=False, **RIGHT)
    heard.append(backend.render(2 * BAR))
    right = np.concatenate(heard)[:, 1]
    assert np.flatnonzero(right > 0.01).tolist() == [bars * BAR]
    assert right.max() == pytest.approx(0.625)
