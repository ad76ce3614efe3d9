"""The tutorial's game, played after each of its steps."""

import collections
import sys

import esper
import numpy as np
import pygame
import pytest

import ecs_audio
from ecs_audio.mixer import audio
from tests.support.manual import blocks
from tests.support.rig import RATE, rms

SILENT_GAME, MAKE_SOUNDS = blocks("tutorial.md", "python")
FIRE, FOOTSTEPS, CAMERA, WALLS, MUSIC, MENU, SAVE = range(1, 8)


def game_after(steps):
    code = SILENT_GAME
    for diff in blocks("tutorial.md", "diff")[:steps]:
        for hunk in diff.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert f"\n{code}".count(f"\n{before}") == 1, hunk
            code = f"\n{code}".replace(f"\n{before}", f"\n{after}")[1:]
    return code


@pytest.fixture
def play(tmp_path, monkeypatch, caplog):
    """Runs the game's own loop. Each part of the script is a key, or None, and for how many frames it is held."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(audio, "PortAudioBackend", ecs_audio.OfflineBackend)
    exec(MAKE_SOUNDS, {})
    game = type(sys)("game")
    monkeypatch.setitem(sys.modules, "game", game)
    held, parts = collections.defaultdict(bool), []

    def drive(script):
        for key, frames in script:
            held.clear()
            held[key] = True
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
            heard = []
            for _ in range(frames):
                yield
                heard.append(game.mixer.backend.render(RATE // 20) if hasattr(game, "mixer") else np.zeros((1, 2)))
            parts.append(np.concatenate(heard))
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        yield

    def play(steps, *script):
        driver = drive(script)
        clock = type("Clock", (), {"tick": lambda self, rate: next(driver) or 50})
        monkeypatch.setattr(pygame.time, "Clock", clock)
        monkeypatch.setattr(pygame.key, "get_pressed", lambda: held)
        exec(compile(game_after(steps), "game.py", "exec"), vars(game))
        assert not caplog.records
        return game, parts

    yield play
    pygame.quit()


def place_of_hero(game):
    place = esper.component_for_entity(game.hero, game.Position)
    return place.x, place.y


def treble(samples):
    return rms(np.diff(samples, axis=0)) / rms(samples)


def test_the_silent_game_is_short_and_walks(play):
    game, _ = play(0, (pygame.K_RIGHT, 10), (None, 1))
    assert place_of_hero(game) == (160, 176) and len(list(filter(None, SILENT_GAME.splitlines()))) <= 42


def test_the_fire_grows_louder_and_changes_sides(play):
    _, (far, _, past) = play(FIRE, (None, 10), (pygame.K_RIGHT, 97), (None, 10))
    assert rms(past) > 2 * rms(far) and rms(far[:, 1]) > 2 * rms(far[:, 0]) and rms(past[:, 0]) > rms(past[:, 1])


@pytest.mark.parametrize("steps", [FOOTSTEPS, CAMERA])
def test_footsteps_come_only_while_the_hero_walks(play, steps):
    _, (_, walking, _, standing) = play(steps, (None, 2), (pygame.K_RIGHT, 24), (None, 6), (None, 12))
    loudness = [[rms(frame) for frame in part.reshape(-1, RATE // 20, 2)] for part in (walking, standing)]
    loud = np.array(loudness[0]) > 0.05
    assert np.count_nonzero(np.diff(loud, prepend=False) & loud) == 4 and max(loudness[1]) < 0.03


def test_the_fire_is_fainter_in_the_closet_and_the_hall_rings_longer_than_the_corridor(play, monkeypatch):
    decays, flip = [], pygame.display.flip
    monkeypatch.setattr(pygame.display, "flip", lambda: (flip(), decays.append(ecs_audio.observe().room.decay)))
    script = (None, 10), (pygame.K_UP, 16), (None, 10), (None, 10), (pygame.K_DOWN, 16), (pygame.K_RIGHT, 70)
    _, (in_sight, _, _, in_closet, *_) = play(WALLS, *script)
    assert rms(in_closet) < 0.7 * rms(in_sight) and treble(in_closet) < treble(in_sight)
    assert decays[-1] > 1.5 * decays[62 + 24]


def test_the_music_plays(play):
    game, (heard,) = play(MUSIC, (None, 10))
    assert game.mixer.music.playing == "theme.ogg" and rms(heard[:, 0]) > 0.02


def test_the_menu_pauses_the_fire_and_its_slider_turns_the_music_down(play):
    quieter = [(pygame.K_1, 1)] * 5
    game, parts = play(MENU, (None, 5), (pygame.K_ESCAPE, 10), (None, 10), *quieter, (None, 65), (None, 10))
    assert treble(parts[2]) < 0.1 < treble(parts[0]) and game.mixer.volumes["music"] == pytest.approx(0.5)
    assert rms(parts[-1]) == pytest.approx(0.5 * rms(parts[2]), rel=0.02)  # One lap of the theme later.


def test_a_save_brings_back_the_hero_and_the_music(play):
    script = (None, 5), (pygame.K_F5, 4), (pygame.K_RIGHT, 20), (None, 60), (pygame.K_F9, 4)
    game, (_, after_save, _, _, after_load) = play(SAVE, *script)
    assert place_of_hero(game) == (80, 176)
    assert np.corrcoef(after_save[4800:, 0], after_load[4800:, 0])[0, 1] > 0.95
