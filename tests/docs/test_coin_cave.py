"""The example game, played headless by script, and judged by the samples that it makes."""

import collections
import os
from pathlib import Path

import esper
import numpy as np
import pytest
from scipy import signal

from ecs_audio import OfflineBackend
from tests.support.rig import RATE, decibels, frequency_of, rms

os.environ.update(SDL_VIDEODRIVER="dummy", PYGAME_HIDE_SUPPORT_PROMPT="1")
pygame = pytest.importorskip("pygame")

from pygame import K_DOWN, K_ESCAPE, K_F5, K_F9, K_LEFT, K_LSHIFT, K_RIGHT, K_SPACE, K_UP, K_r  # noqa: E402

from docs.examples import coin_cave  # noqa: E402
from docs.examples.coin_cave import Beast, Coin, Door, Player, centre, each  # noqa: E402

# Bands in hertz that one sound has to itself, in the tests that use them.
GROWL, GLINT, CHIME, WATER, HATS, STAB = (45, 180), (1740, 1780), (2620, 2655), (3000, 5000), (7000, 11e3), (1230, 1260)
STEP = (80, 150)


def only(samples, band):
    return signal.sosfiltfilt(signal.butter(4, band, "bandpass", fs=RATE, output="sos"), samples, axis=0)


def level(samples, band):
    """Of each side."""
    return np.sqrt(np.mean(only(samples * signal.windows.tukey(len(samples), 0.1)[:, None], band) ** 2, axis=0))


class Playthrough:
    """Presses keys, and keeps all that was heard."""

    def __init__(self, folder):
        self.game = coin_cave.Game(folder, backend=OfflineBackend(), seed=0)
        self.mixer, self.heard = self.game.mixer, []
        self.screen, self.font = pygame.display.set_mode(coin_cave.SIZE), pygame.Font(None, 22)

    def run(self, seconds, *held):
        start = len(self.heard)
        for key in held:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
        for _ in range(max(1, round(seconds * 60))):
            self.game.frame(1 / 60, collections.Counter(held))
            self.heard.append(self.mixer.backend.render(800))
        return np.concatenate(self.heard[start:])

    def tap(self, *keys):
        for key in keys:
            self.run(0, key)

    def stage(self, player, beast=None, music=False):
        """Puts the player on a tile, and leaves at most one beast, which stands still until it is near."""
        here = each(Player)[0][1]
        here.x, here.y = centre(player)
        for entity, place, state in each(Beast):
            if beast:
                (place.x, place.y), state.goal, beast = centre(beast), beast, None
            else:
                esper.delete_entity(entity, immediate=True)
        self.mixer.volumes["music"] = float(music)

    def captions(self):
        return {caption.text: caption.pan for caption in self.mixer.captions()}


@pytest.fixture
def play(tmp_path, caplog):
    pygame.display.init(), pygame.font.init()
    play = Playthrough(tmp_path)
    yield play
    coin_cave.draw(play.game, play.screen, play.font)
    # The game's sounds end at 11 kHz, and a click has no such limit.
    heard = np.concatenate(play.heard)
    assert abs(only(heard, (16e3, 23e3))[500:-500]).max() < 0.002 and abs(heard).max() < 0.9
    assert not caplog.get_records("setup") and not caplog.get_records("call")
    play.mixer.destroy()
    pygame.quit()


@pytest.fixture
def still(monkeypatch):
    monkeypatch.setattr(coin_cave, "PROWL", 0)
    monkeypatch.setattr(coin_cave, "CHARGE", 0)


def test_it_is_short_and_can_be_won():
    steps = coin_cave.steps_from(centre(*coin_cave.find("@")), set(coin_cave.find("#~")))
    assert set(coin_cave.find("$")) <= steps.keys()
    assert len(Path(coin_cave.__file__).read_text("utf-8").splitlines()) < 350


def test_a_coin_is_found_by_ear(play):
    play.stage((1, 5))
    left, right = level(play.run(1), GLINT)
    assert right > 1.3 * left > 0 and play.captions()["A coin rings"] > 0.3
    assert level(play.run(0.7, K_RIGHT), CHIME).max() < 1e-4
    assert level(play.run(0.5, K_RIGHT), CHIME).min() > 0.01 and len(each(Coin)) == 7
    assert level(play.run(1), GLINT).max() < left / 10


def test_a_door_muffles_a_beast(play, still):
    play.game.walls.wet = 0  # A room's reverb adds to a steady note in any phase.
    play.stage((6, 3), beast=(9, 3))
    shut = play.run(2)
    play.run(1, K_SPACE)
    assert play.captions()["A door bangs"] > 0
    opened = play.run(2)
    play.run(1, K_SPACE)
    assert level(shut, GROWL) == pytest.approx(level(opened, GROWL) / 4, rel=0.05)
    assert (level(shut, (1000, 1300)) < level(opened, (1000, 1300)) / 6).all()
    assert level(play.run(2), GROWL) == pytest.approx(level(shut, GROWL), rel=0.05)


def test_a_beast_is_heard_round_the_corner(play, still):
    """It is to the right, behind four tiles of rock, and the way round begins to the left."""
    play.stage((5, 4), beast=(6, 10))
    for _, _, door in each(Door):
        door.shut = False
    left, right = level(play.run(2), GROWL)
    assert left > 1.2 * right > 0.001 and play.captions()["Growling"] < -0.1


def test_the_river_is_as_loud_all_along_its_bank(play):
    play.stage((3, 10))
    west = level(play.run(2), WATER)
    play.run(3, K_RIGHT)
    assert level(play.run(2), WATER) == pytest.approx(west, rel=0.05) and west[0] == pytest.approx(west[1], rel=0.02)
    play.stage((15, 2))
    play.run(0.2)
    assert level(play.run(0.5), WATER).max() < west[0] / 100 and west[0] > 0.005


@pytest.mark.parametrize(("tile", "decay"), [((26, 8), 0.97), ((2, 5), 0.57)])
def test_the_high_cave_rings_for_longer_than_a_low_room(play, tile, decay):
    """Eyring's decays for 59 square metres under 14 m, and for 32 under 2.2 m."""
    play.stage(tile)
    play.mixer.volumes["sfx"] = 0
    play.run(1)
    burst = only(np.random.default_rng(0).uniform(-0.3, 0.3, 2400), (700, 1400)) * np.hanning(2400)
    x, y = centre(tile)
    play.mixer.play(play.mixer.load_samples("burst", burst, RATE), x=x, y=y)
    tail = play.run(0.7)
    assert decibels(rms(tail[4800:14_400]) / rms(tail[24_000:])) == pytest.approx(60 * 0.4 / decay, rel=0.15)


def test_footsteps_come_evenly_while_the_player_walks(play):
    play.game.walls.wet = 0
    play.stage((2, 10))
    assert level(play.run(0.5), STEP).max() < 1e-4
    heard = only(np.concatenate([play.run(1.4, K_RIGHT), play.run(1)])[:, 0], STEP)
    loud = np.flatnonzero(abs(heard) > 0.01)
    starts = loud[np.diff(loud, prepend=-RATE) > RATE // 10]
    assert starts / RATE == pytest.approx([0, 0.3, 0.6, 0.9, 1.2], abs=0.02)


def test_drums_come_in_when_a_beast_is_about(play, still):
    play.stage((6, 3), beast=(14, 7), music=True)
    assert level(play.run(1.2), HATS).max() < 1e-5
    waiting = play.run(0.3, K_SPACE)
    play.run(0.5)
    assert level(waiting, HATS).max() < 1e-4 and level(play.run(1), HATS).min() > 0.001


def test_the_chase_begins_on_the_bar_after_a_stinger_on_the_beat(play, still):
    play.stage((6, 3), beast=(9, 3), music=True)
    play.mixer.volumes["sfx"] = 0
    play.run(2.2)
    play.run(3.3, K_SPACE)
    assert play.mixer.music.playing == "chase"
    heard = np.concatenate(play.heard)[64:, 0]  # Without the limiter's delay.
    clips = {}
    coin_cave.synthesize(type("Clips", (), {"load_samples": lambda name, samples, _: clips.update({name: samples})}))
    for name, due in [("stab", 2.5), ("riff", 4)]:
        assert np.argmax(signal.correlate(heard, clips[name][:RATE], "valid")) == due * RATE
    assert abs(heard[round(4.4 * RATE) : 5 * RATE] - clips["riff"][round(0.4 * RATE) : RATE]).max() < 1e-4


def test_slow_motion_is_an_octave_down_and_slows_the_beat(play):
    def glint(samples, hertz):
        ringing = only(samples, (0.9 * hertz, 1.1 * hertz))[:, 1]
        loudest = np.argmax(abs(ringing[:-4800]))
        return frequency_of(ringing[loudest : loudest + 4800])

    play.stage((4, 5))
    assert glint(play.run(1.2), 1760) == pytest.approx(1760, rel=0.002)
    play.run(0.3, K_LSHIFT)
    beat = play.mixer.music.beat
    assert glint(play.run(2.2, K_LSHIFT), 880) == pytest.approx(880, rel=0.002)
    assert play.mixer.music.beat - beat == pytest.approx(2.2, abs=0.01)
    play.run(0.3)
    assert glint(play.run(1.2), 1760) == pytest.approx(1760, rel=0.002)


def test_the_menu_holds_the_world_and_its_sliders_are_kept(play, tmp_path):
    play.stage((3, 10), music=True)
    water = level(play.run(0.5), WATER)
    play.run(0.5, K_ESCAPE)
    full = play.run(1)
    assert level(full, WATER).max() < water[0] / 100 and rms(full) > 0.01
    play.tap(K_DOWN, K_DOWN, K_UP, *[K_LEFT] * 5)
    play.run(7 - 8 / 60)
    assert abs(play.run(1) - full / 2).max() < 1e-4  # One lap later.
    assert level(play.run(0.5, K_ESCAPE), WATER) == pytest.approx(water, rel=0.2)
    esper.switch_world("the next day")
    with coin_cave.Game(tmp_path, backend=OfflineBackend()).mixer as mixer:
        assert dict(mixer.volumes) == {"music": 0.5}


def test_the_menu_muffles_the_music_and_a_save_made_in_it_does_not(play, still):
    play.stage((6, 3), beast=(14, 7), music=True)
    play.mixer.volumes["sfx"] = 0
    play.run(1, K_SPACE)
    hats = level(play.run(1), HATS)
    play.run(0.5, K_ESCAPE)
    assert (level(play.run(1, K_F5), HATS) < hats / 50).all()
    play.tap(K_ESCAPE)
    play.run(0.5, K_F9)
    assert level(play.run(1), HATS) == pytest.approx(hats, rel=0.05)


def test_a_load_brings_back_the_same_sound(play):
    """The save has an open door, prowling beasts, and drums that are yet to come in."""
    play.run(0.6, K_RIGHT)
    play.run(0.1, K_SPACE)
    first = play.run(2.5, K_F5)[RATE // 2 :]
    play.tap(K_SPACE)
    play.run(0.4, K_DOWN)
    play.run(0.4, K_LEFT, K_LSHIFT)
    play.run(0.3)  # Slow motion wears off. It is a state, which a load leaves alone.
    assert len(each(Coin)) == 7
    again = play.run(2.5, K_F9)[RATE // 2 :]
    assert len(each(Coin)) == 8 and rms(again - first) < rms(first) / 100


def test_a_beast_catches_the_player_and_a_restart_puts_all_back(play):
    play.stage((6, 3), beast=(9, 3), music=True)
    play.run(0.1)
    assert level(play.run(2, K_SPACE), (650, 668)).min() > 0.02
    assert tuple(each(Player)[0][1]) == centre((3, 3)) and "A beast has your scent!" in play.captions()
    play.run(0.5, K_r)
    assert len(each(Beast)) == 3 and play.game.walls[3, 7] == 1 and play.mixer.music.playing == "explore"
