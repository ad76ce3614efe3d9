"""Properties of the whole API under game code that repeats itself, and never asks what state the mix is in."""

import contextlib
import logging
import random
import shutil
from functools import partial

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Limit, LowPass, NullBackend, OfflineBackend
from tests.support.chaos import CONFIG, FILES, Chaos, write_files
from tests.support.rig import RATE, tone

FRAME = 400
GROUPS = ["sfx", "steps", "music", "master"]


class Repeater:
    """A random game. Each call is about a subject, and stands until another call is about the same one."""

    def __init__(self, rig, seed):
        self.mixer = mixer = rig.mixer
        self.chance = random.Random(seed)
        self.standing = {}
        self.handles = []
        self.owner = mixer.owner("scene")
        for name, hertz in {"low": 110, "high": 170, "top": 260}.items():
            rig.add(name, tone(hertz, RATE // 2, level=0.2))
        mixer.states.define("hurt", gain={"sfx": 0.5}, low_pass={"music": 600}, pitch={"steps": 0.8})
        self.start()

    def fade(self):
        return self.chance.choice([0, 0.02, 0.1, self.chance.uniform(0, 0.3)])

    def level(self):
        return self.chance.choice([0, 1, self.chance.random()])

    def flag(self):
        return self.chance.random() < 0.3

    def ask(self, subject, call, *arguments, replaces=(), **keywords):
        """`replaces` has the kinds of subject that this call also supersedes."""
        self.standing = {old: it for old, it in self.standing.items() if old != subject and old[0] not in replaces}
        self.standing[subject] = partial(call, *arguments, **keywords)
        self.standing[subject]()

    def start(self):
        pick = self.chance.choice
        self.standing.pop(("stop many",), None)
        play = pick([self.mixer.play, self.owner.play])
        options = {"loop": not self.flag(), "group": pick(GROUPS[:2]), "fade_in": self.fade(), "key": "k"}
        self.handles = [*self.handles[-3:], play(self.mixer.load("sine"), gain=0.3, **options)]

    def change_voice(self):
        mixer, pick, uniform = self.mixer, self.chance.choice, self.chance.uniform
        handle = pick(self.handles)
        kind, call, *arguments = pick(
            [
                ("gain", mixer.set_gain, self.level(), self.fade()),
                ("pitch", mixer.set_pitch, uniform(0.5, 2), self.fade()),
                ("filter", mixer.set_low_pass, pick([None, uniform(200, 2000)]), self.fade()),
                ("place", mixer.set_position, uniform(-9, 9), uniform(-9, 9)),
                ("place", mixer.set_stereo, self.level(), self.level()),
                ("place", mixer.clear_spatial),
                ("occlusion", mixer.set_occlusion, self.level()),
                ("loop", mixer.set_loop, not self.flag()),
                ("pause", pick([mixer.pause, mixer.resume])),
                ("stop", mixer.stop, self.fade()),
                ("owner's gain", self.owner.set_gain, self.level(), self.fade()),
            ]
        )
        if kind.endswith("gain"):
            self.standing.pop(("gain", handle), None)
            self.standing.pop(("owner's gain", handle), None)
        self.ask((kind, handle), call, handle, *arguments, replaces=["stop many"] if kind == "stop" else [])

    def change_mix(self):
        mixer, pick = self.mixer, self.chance.choice
        name = pick(GROUPS)
        group = mixer.group(name)
        self.ask(
            *pick(
                [
                    (("gain", name), mixer.set_group_gain, name, self.chance.uniform(0.3, 1), self.fade()),
                    (("pitch", name), mixer.set_group_pitch, name, self.chance.uniform(0.7, 1.4), self.fade()),
                    (("mute", name), mixer.set_group_muted, name, self.flag()),
                    (("pause", name), setattr, group, "paused", self.flag()),
                    (("effects", name), setattr, group, "effects", pick([[], [LowPass(700)]])),
                    (("slider", name), mixer.volumes.__setitem__, name, self.chance.uniform(0.3, 1)),
                    (("parent",), setattr, mixer.group("steps"), "parent", pick(["sfx", None])),
                    (("state",), mixer.states.__setitem__, "hurt", self.level()),
                    (("limit",), mixer.set_limit, "k", pick([None, Limit(3, replace=True)])),
                    (("output",), setattr, mixer, pick(["hrtf", "mono"]), self.flag()),
                    (("width",), setattr, mixer, "pan_width", self.level()),
                ]
            )
        )

    def change_music(self):
        music, pick = self.mixer.music, self.chance.choice
        on = pick([None, None, "beat", "bar"])
        new_track = {"replaces": ["layer", "music pause", "stop many", "queue"]}
        action = pick(["play", "play", "stop", "layer", "layer", "pause", "queue"])
        if action == "play" and ("queue",) not in self.standing:  # It would not say whether the queue is asked anew.
            piece = {"bpm": 960, "layers": {"top": "top"}}
            self.ask(("music",), music.play, pick(["low", "high"]), self.fade(), on=on, **piece, **new_track)
        elif action == "stop":
            self.ask(("music",), music.stop, self.fade(), **new_track)
        elif action == "queue" and not any(subject[0] in ("queue", "stop many") for subject in self.standing):
            self.ask(("queue",), lambda: [music.queue("sine"), music.queue("top")], replaces=["music", "music pause"])
        elif action == "layer":
            self.ask(("layer",), music.set_layer, "top", self.level(), self.fade(), on)
        else:
            self.ask(("music pause",), pick([music.pause, music.resume]))

    def stop_many(self):
        mixer = self.mixer
        call = self.chance.choice([mixer.stop_all, partial(mixer.stop_group, "sfx"), self.owner.stop_all])
        self.standing.pop(("parent",), None)
        self.ask(("stop many",), call, self.fade(), replaces=["stop", "music", "queue"])

    def step(self):
        if self.chance.random() < 0.4:
            actions = [self.start, self.change_voice, self.change_mix, self.change_music, self.stop_many]
            [action] = self.chance.choices(actions, [3, 10, 5, 5, 0.7])
            if action == self.change_mix:  # A group that moves under a stopped one has new voices to stop.
                self.standing.pop(("stop many",), None)
            action()


def render_game(rig, seed, repeats):
    game = Repeater(rig, seed)
    parts = []
    for _ in range(150):
        for call in list(game.standing.values()) if repeats else ():
            call()
        game.step()
        parts.append(rig.render(FRAME))
    return np.concatenate(parts)


@pytest.mark.parametrize("seed", range(20))
def test_a_call_that_is_repeated_on_every_frame_sounds_as_if_made_once(make_rig, seed):
    once, repeated = (render_game(make_rig(max_voices=6, seed=0), seed, repeats) for repeats in (False, True))
    assert once.any()
    assert_allclose(repeated, once, atol=1e-5)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    write_files(folder)
    return folder


class Troubled(Chaos):
    """Makes only well-formed calls, while devices, files, worlds and entities come and go."""

    def __init__(self, mixer, seed, folder):
        super().__init__(mixer, seed, wild=False)
        self.folder = folder

    def step(self):
        if self.random.random() < 0.04:
            self.one_of(self.change_device, self.move_a_file, self.switch_world, self.use_any_entity)
        elif ecs_audio.of():
            super().step()
        else:  # These are all that a world with no mixer can do.
            self.one_of(self.start, self.change_music, lambda: self.mixer.stop(self.handle()), ecs_audio.run_pass)

    def change_device(self):
        self.mixer.backend.state = self.random.choice(["playing", "playing", "silent", "reconnecting", "failed"])

    def move_a_file(self):
        path = self.folder / self.random.choice(list(FILES))
        self.mixer.unload(path.name)
        hidden = path.with_name(path.name + ".hidden")
        with contextlib.suppress(PermissionError):  # Windows moves no file that a stream has open.
            path.rename(hidden) if path.exists() else hidden.rename(path)

    def switch_world(self):
        left = esper.current_world
        esper.switch_world(self.random.choice(["default", "default", "cave", "menu"]))
        if esper.current_world != "menu" and not ecs_audio.of():
            ecs_audio.install(self.mixer)
            self.build_level()
        if left != esper.current_world and self.random.random() < 0.3:
            esper.delete_world(left)

    def use_any_entity(self):
        entity = self.random.randrange(1, 60)
        if ecs_audio.of():
            ecs_audio.play_one_shot(entity, self.clip())
            if esper.entity_exists(entity):
                esper.delete_entity(entity, immediate=self.random.random() < 0.5)

    def rare(self):
        with contextlib.suppress(ecs_audio.LoadError):  # `reload` is meant to raise for a file that has gone.
            super().rare()


@pytest.mark.parametrize("seed", range(9))
def test_a_well_formed_call_never_raises_for_the_state_of_the_mix(originals, tmp_path, caplog, seed):
    folder = shutil.copytree(originals, tmp_path / "sounds")
    backend = OfflineBackend() if seed % 3 else NullBackend()
    mixer = ecs_audio.install(backend=backend, root=folder, max_voices=[1, 4, 32][seed // 3 % 3], **CONFIG)
    game = Troubled(mixer, seed, folder)
    for _ in range(150):
        for _ in range(10):
            game.step()
        esper.process()
        mixer.update(game.random.choice([FRAME / RATE] * 9 + [0.3]))
        if backend.mixes:
            backend.render(FRAME)
    assert mixer.monitor.voice_accounting().started > 10
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_a_destroyed_mixer_takes_any_call_about_voices_groups_or_music(originals):
    mixer = ecs_audio.install(backend=OfflineBackend(), root=originals, **CONFIG)
    game = Chaos(mixer, 0, wild=False)
    for _ in range(200):
        game.step()
    mixer.destroy()
    for _ in range(300):
        game.one_of(game.start, game.change_music, esper.process, mixer.update, mixer.stop_all, mixer.captions)
        mixer.set_gain(game.handle(), 0.5, 1)
        assert not mixer.playing(game.handle())
