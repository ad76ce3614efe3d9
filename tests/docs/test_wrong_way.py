"""The racing example, played headless by script, and judged by the samples that it makes."""

import collections
import os
from pathlib import Path

import esper
import numpy as np
import pytest
from scipy import signal

from ecs_audio import OfflineBackend
from tests.support.rig import RATE, frequency_of, rms

os.environ.update(SDL_VIDEODRIVER="dummy", PYGAME_HIDE_SUPPORT_PROMPT="1")
pygame = pytest.importorskip("pygame")

from docs.examples import wrong_way  # noqa: E402
from docs.examples.wrong_way import INNER_LANE, Car, add_car  # noqa: E402


@pytest.fixture
def game(caplog):
    """With no traffic, and the music turned down."""
    game = wrong_way.Game(backend=OfflineBackend(), seed=0)
    game.mixer.volumes["music"] = 0
    for entity, car in esper.get_component(Car):
        if car is not game.player:
            esper.delete_entity(entity)
    yield game
    pygame.font.init()
    game.draw(pygame.Surface((720, 720)), pygame.Font(None, 28))
    assert not caplog.get_records("setup") and not caplog.get_records("call")
    game.mixer.destroy()
    pygame.quit()


def run(game, seconds, *held):
    keys = collections.defaultdict(bool, dict.fromkeys(held, True))
    heard = []
    for _ in range(round(seconds * 60)):
        game.frame(1 / 60, keys)
        heard.append(game.mixer.backend.render(800))
    return np.concatenate(heard)


def only(samples, low, high):
    band = signal.butter(4, (low, high), "bandpass", fs=RATE, output="sos")
    return signal.sosfiltfilt(band, samples * signal.windows.tukey(len(samples), 0.2)[:, None], axis=0)


def pitch(samples, low, high):
    return frequency_of(only(samples, low, high)[len(samples) // 4 : -len(samples) // 4, 0])


def test_it_is_short():
    assert len(Path(wrong_way.__file__).read_text("utf-8").splitlines()) < 150


def test_the_engine_follows_its_revs_and_a_pause_stops_it(game):
    assert pitch(run(game, 0.5), 40, 80) == pytest.approx(60, rel=0.01)
    game.player.speed = wrong_way.TOP_SPEED
    assert pitch(run(game, 0.5, pygame.K_UP), 110, 190) == pytest.approx(150, rel=0.01)
    game.paused = True
    assert not run(game, 0.1)[800:].any()


def test_an_oncoming_car_hoots_sharp_from_its_side_and_then_crashes(game):
    """At 8 pixels a metre it comes at 16.25 m/s, of which 98% is towards the player when it is 23 degrees away."""
    add_car(Car(90 + 43, INNER_LANE, speed=-130))
    run(game, 0.5)
    coming = run(game, 0.3)
    assert pitch(coming, 2250, 2400) == pytest.approx(4 * 554 * 343.3 / (343.3 - 0.98 * 16.25), rel=0.002)
    horn = only(coming, 2250, 2400)
    assert rms(horn[:, 0]) > 2 * rms(horn[:, 1])
    assert rms(only(coming, 2600, 3000)) < 1e-4 and rms(only(run(game, 0.7), 2600, 3000)) > 0.002
    assert rms(only(run(game, 1.5)[RATE:], 2250, 2400)) < 1e-4


@pytest.mark.parametrize(("degrees", "rings"), [(90, False), (270, True)])
def test_the_horn_rings_on_only_in_the_tunnel(game, degrees, rings):
    game.player.degrees = degrees
    run(game, 0.3, pygame.K_SPACE)
    after = rms(only(run(game, 0.5)[RATE // 5 :], 530, 580))
    assert after > 0.002 if rings else after < 1e-4, after


def test_the_last_lap_has_a_bell_on_the_beat_and_higher_music_on_the_bar(game):
    game.mixer.volumes.update(music=1, cars=0)
    game.lap = 2
    heard = [run(game, 0.7)]
    game.player.degrees += 720
    heard = np.concatenate([*heard, run(game, 2)])
    bell = abs(only(heard, 2400, 2900)[:, 0])
    assert np.argmax(bell > bell.max() / 2) / RATE == pytest.approx(1, abs=0.004)
    assert pitch(heard[: RATE // 4], 80, 170) == pytest.approx(110, rel=0.02)
    assert pitch(heard[round(2.2 * RATE) : round(2.4 * RATE)], 80, 170) == pytest.approx(137.5, rel=0.02)
