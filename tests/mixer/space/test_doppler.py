"""Doppler when physics steps at another rate than the game updates."""

import numpy as np
import pytest

from tests.support.rig import RATE, frequency_of, tone


def pitches(make_rig, physics, steps, place, listener=False):
    """The frequency that a 1 kHz note has in each update, when its place is that of the latest step of physics."""
    rig, heard = make_rig(doppler=1), []
    handle = rig.mixer.play(rig.add("note", tone(1000)), loop=True, spatial=True, max_distance=1e4)
    for time, frames in zip(np.cumsum(steps) / RATE, steps, strict=True):
        x, y = place(np.floor(time * physics + 1e-9) / physics)
        if listener:
            rig.mixer.listener.x, rig.mixer.listener.y = x, y
        else:
            rig.mixer.set_position(handle, x, y)
        heard.append(frequency_of(rig.render(int(frames)).sum(axis=1)))
    return np.array(heard)


RATES = [
    (60, 75),
    (60, 90),
    (60, 144),
    (50, 60),
    (60, 50),
    (60, 60),
    (60, 59),
    (60, 61),
    (30, 144),
    (120, 90),
    (50, 30),
]


@pytest.mark.parametrize(("physics", "fps"), RATES)
@pytest.mark.parametrize("jitter", [0, 0.1])
def test_a_steady_speed_gives_a_steady_pitch(make_rig, physics, fps, jitter):
    steps = np.round(RATE / fps * np.random.default_rng(fps).uniform(1 - jitter, 1 + jitter, 3 * fps))
    heard = pitches(make_rig, physics, steps, lambda time: (5 + 30 * time, 0))
    assert np.abs(heard[fps // 2 :] - 1000 / (1 + 30 / 343.3)).max() < 5


def test_so_does_a_listeners(make_rig):
    heard = pitches(make_rig, 60, [533] * 180, lambda time: (5 + 30 * time, 0), listener=True)
    assert np.abs(heard[45:] - 1000 * (1 - 30 / 343.3)).max() < 5


def test_an_uneven_path_still_turns_stops_and_teleports_at_once(make_rig):
    def place(time):
        return 100 + 30 * min(time, 1) - 30 * np.clip(time - 1, 0, 1) + 200 * (time > 0.7), 0

    heard = pitches(make_rig, 60, [640] * 190, place)
    assert np.abs(heard[38:74] - 1000 / (1 + 30 / 343.3)).max() < 5
    assert np.abs(heard[83:149] - 1000 / (1 - 30 / 343.3)).max() < 7
    assert np.abs(heard[165:] - 1000).max() < 0.5
