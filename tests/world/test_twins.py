"""A loop that goes virtual, against a twin that never does."""

import json
import random

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Listener, OfflineBackend, Sound, encode
from tests.support.rig import RATE, Rig, tone

pytestmark = pytest.mark.no_cover
# Whole periods, so that it loops cleanly, and no two places in it sound alike.
CLIP = tone(200, 24_000, level=0.3) + tone(74, 24_000, level=0.2)
WAYS_OUT = ("range", "priority", "key")


class Game:
    """One world with one loop, which `leave` takes the slot from, unless this is the twin."""

    def __init__(self, name, compiled, folder, by_play, way_out):
        self.name, self.way_out, self.holds, self.thief = name, way_out, [], 0
        esper.switch_world(name)
        mixer = ecs_audio.install(backend=OfflineBackend(compiled), limiter=False, max_voices=1, root=folder)
        self.rig, self.mixer = Rig(mixer), mixer
        self.rig.add("hush", np.zeros(100))
        mixer.group("a").parent = "top"
        esper.create_entity(Listener())
        self.options = {"loop": True, "x": 5.0, "fade_in": 0.3, "group": "a", "key": "k"}
        self.played = mixer.play("clip.wav", **self.options) if by_play else 0
        if not by_play:
            esper.create_entity(Sound("clip.wav", **self.options))

    @property
    def sound(self):
        return next((sound for _, sound in esper.get_component(Sound)), None)

    @property
    def handle(self):
        return self.played or self.sound.voice

    def leave(self):
        if self.way_out == "range":
            esper.get_component(Listener)[0][1].z = 500.0
        elif self.way_out:
            self.mixer.set_limit("k", ecs_audio.Limit(1, replace=True) if self.way_out == "key" else None)
            self.thief = self.mixer.play("hush", loop=True, priority=99, key="k")

    def come_back(self):
        esper.get_component(Listener)[0][1].z = 0.0
        self.mixer.stop(self.thief)

    def frames(self, count, frames):
        esper.switch_world(self.name)
        return self.rig.frames(count, frames)

    def save_and_restore(self):
        if not self.played:
            ecs_audio.restore(json.dumps(ecs_audio.snapshot(positions=True)))

    def visit_a_menu(self):
        esper.switch_world("menu")
        for _ in range(3):
            self.rig.render(RATE // 6)
        esper.switch_world(self.name)

    def write(self, name, value):
        if self.sound:
            setattr(self.sound, name, value)

    def settle(self):
        """Undoes whatever would leave both silent, as silence is always alike."""
        while self.holds:
            self.holds.pop().release()
        self.mixer.resume(self.handle)
        for group in ("a", "b", "top"):
            self.mixer.resume_group(group)


def random_call(chance):
    fade, value, flag = chance.choice([0, chance.uniform(0.01, 0.6)]), chance.uniform(0.4, 1.6), chance.random() < 0.5
    group, soon = chance.choice(["a", "b", "top"]), chance.uniform(0, 0.1)
    return chance.choice(
        [
            lambda game: game.mixer.set_gain(game.handle, value, fade),
            lambda game: game.mixer.set_gain(game.handle, value, fade, at=game.mixer.time + soon),
            lambda game: game.mixer.set_pitch(game.handle, value, fade),
            lambda game: game.mixer.set_low_pass(game.handle, 900 * value, fade),
            lambda game: game.mixer.set_occlusion(game.handle, value / 2),
            lambda game: game.mixer.seek(game.handle, value / 4),
            lambda game: game.mixer.pause(game.handle) if flag else game.mixer.resume(game.handle),
            lambda game: game.mixer.resume(game.handle, at=game.mixer.time + soon),
            lambda game: game.mixer.pause_group(group) if flag else game.mixer.resume_group(group),
            lambda game: game.mixer.set_group_pitch(group, value, fade),
            lambda game: game.mixer.set_group_gain(group, value, fade),
            lambda game: game.holds.pop().release() if game.holds else game.holds.append(game.mixer.hold(keep="b")),
            lambda game: (game.mixer.set_loop(game.handle, False), game.mixer.set_loop(game.handle, True)),
            lambda game: game.write("gain", value),
            lambda game: game.write("pitch", value),
            lambda game: game.write("group", group),
            lambda game: game.write("priority", round(4 * value)),
            lambda game: game.write("paused", flag),
            lambda game: game.write("end", 0.25 if flag else None),
            Game.save_and_restore,
            Game.visit_a_menu,
        ]
    )


def play_twins(seed, compiled, folder):
    chance = random.Random(seed)
    (folder / "clip.wav").write_bytes(encode(CLIP, RATE))
    by_play = seed % 4 == 0
    way_out = chance.choice(WAYS_OUT[by_play:])
    games = [Game(name, compiled, folder, by_play, way) for name, way in (("leaves", way_out), ("stays", None))]

    def both(call):
        for game in games:
            esper.switch_world(game.name)
            call(game)

    def play_on(calls):
        for _ in range(calls):
            both(random_call(chance))
            frames = chance.randrange(100, 2500)
            both(lambda game, frames=frames: game.frames(1, frames))

    if seed % 5 or by_play:  # The others begin virtual.
        both(lambda game: game.frames(1, 800))
        play_on(chance.randrange(4))
    both(Game.leave)
    both(lambda game: game.frames(1, 800))
    play_on(chance.randrange(1, 12))
    virtual = []
    both(lambda game: virtual.append(game.mixer.virtual(game.handle)))
    assert virtual == [True, False]
    both(Game.come_back)
    both(Game.settle)
    returned, stayed = (game.frames(10, 800)[3200:] for game in games)
    assert np.abs(stayed).max() > 1e-3
    assert_allclose(returned, stayed, atol=2e-4)
    both(lambda game: game.mixer.destroy())


@pytest.mark.parametrize("seed", range(120))
def test_a_loop_that_is_back_sounds_as_a_twin_that_never_left(seed, tmp_path):
    play_twins(seed, True, tmp_path)


@pytest.mark.parametrize("seed", range(1000, 1006))
def test_the_same_holds_with_the_engine_as_python(seed, tmp_path):
    play_twins(seed, False, tmp_path)
