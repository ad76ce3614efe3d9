"""A random game that is saved at a random moment and restored elsewhere, against the same game left to run."""

import json
import random

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ecs_audio
from ecs_audio import Disabled, HighPass, Listener, LowPass, OfflineBackend, Sound, Sounds, Walls, play_one_shot
from tests.support.rig import RATE, Rig, tone
from tests.world.scene import Place

pytestmark = pytest.mark.no_cover
FRAME, GLIDES = 3072, 2700
"""A frame is so long that what is not saved, the ramp-in and the glides of a move, is over before its end."""
GROUPS = ("world", "steps", "voice")
CATALOGUE = {
    "step": {"variants": ["a", "b", "c"], "pitch_variance": 0.2, "gain_variance": 0.3, "gain": 0.5, "group": "steps"},
    "shout": {"path": "b", "cooldown": 0.7, "replace": False, "pitch": 0.8},
    "torch": {"path": "c", "loop": True, "start_variance": 0.3},
}
# Whole periods, so that each loops cleanly, and no two places in one sound alike.
CLIPS = {
    "a": tone(100, 24_000, level=0.2) + tone(74, 24_000, level=0.1),
    "b": tone(130, 48_000, level=0.2) + tone(61, 48_000, level=0.1),
    "c": np.stack([tone(90, 72_000, level=0.2), tone(52, 72_000, level=0.2)], axis=1),
}
FINISHED = []


def note_finished(entity):
    FINISHED.append(entity)


def toggle_disabled(entity):
    if esper.has_component(entity, Disabled):
        esper.remove_component(entity, Disabled)
    else:
        esper.add_component(entity, Disabled())


class Game:
    """A world that does random things. Two that are given the same random numbers do the same."""

    catalogue = CATALOGUE

    def __init__(self, name, compiled, seed):
        esper.switch_world(name)
        backend = OfflineBackend(compiled)
        config = {"limiter": False, "seed": seed, "position": Place, "catalogue": self.catalogue}
        self.mixer = ecs_audio.install(backend=backend, **config)
        self.rig = Rig(self.mixer)
        esper.set_handler("sound_finished", note_finished)
        for clip, samples in CLIPS.items():
            self.rig.add(clip, samples)
        self.mixer.group("steps").parent = "world"
        self.filter = LowPass(2000)
        self.mixer.group("voice").effects = [self.filter]

    def act(self, rng, count):
        for _ in range(count):
            sounds = sorted(esper.get_component(Sound), key=lambda pair: pair[0])
            sounds = [pair for pair in sounds if esper.entity_exists(pair[0])]
            roll = rng.random()
            if roll < 0.2 or not sounds:
                self.spawn(rng)
            elif roll < 0.42:
                self.mix(rng)
            elif roll < 0.72:
                self.steer(rng, rng.choice(sounds)[1].voice)
            else:
                self.write(rng, *rng.choice(sounds))

    def spawn(self, rng):
        options = {
            "loop": rng.random() < 0.6,
            "gain": rng.uniform(0.3, 1),
            "pitch": rng.uniform(0.5, 1.5),
            "fade_in": rng.uniform(0, 1),
            "group": rng.choice(GROUPS),
            "low_pass": rng.uniform(80, 400),
            "occlusion": rng.random(),
            "x": rng.choice([3, -8, 200]),
            "extent": (6, 2),
            "end": 0.5,
            "on_finish": rng.choice(["remove", "despawn"]),
        }
        options = {name: value for name, value in options.items() if name == "loop" or rng.random() < 0.4}
        sound = Sound(rng.choice([*CLIPS, *CATALOGUE]), fade_out=rng.choice([0, 0.4, 1]), **options)
        others = [Place(rng.uniform(-20, 20), 2)] if rng.random() < 0.4 else []
        if rng.random() < 0.1:
            others.append(Sounds(hum=Sound("a", loop=True, gain=0.3)))
        esper.create_entity(sound, *others)

    def mix(self, rng):
        mixer, group, level, fade = self.mixer, rng.choice(GROUPS), rng.uniform(0.4, 1.2), rng.choice([0, 0.9])
        rng.choice([
            lambda: mixer.set_group_gain(group, level, fade),
            lambda: mixer.set_group_gain(group, level, fade, at=mixer.time + level / 2),
            lambda: mixer.set_group_gain("master", level, fade),
            lambda: mixer.set_group_pitch("voice" if group == "voice" else "world", level, fade),
            lambda: mixer.set_group_muted("steps", level < 0.6),
            lambda: mixer.pause_group(group) if level < 0.7 else mixer.resume_group(group),
            lambda: setattr(self.filter, "hz", 200 * level),
            lambda: setattr(mixer.group("steps"), "effects", [HighPass(400 * level)]),
            lambda: setattr(esper.get_component(Listener)[0][1], "x", 195 if level < 0.6 else level),
            lambda: mixer.music.play(rng.choice("abc"), fade=fade, gain=level, restart=True),
            lambda: mixer.music.play(rng.choice("abc"), fade=fade, on="end"),
            lambda: mixer.music.queue(rng.choice("abc")),
            lambda: mixer.music.pause() if level < 0.7 else mixer.music.resume(),
            lambda: mixer.music.stop(fade),
            lambda: mixer.set_pitch(mixer.music.handle, level, fade),
            lambda: mixer.set_gain(mixer.music.handle, level, fade),
            lambda: mixer.set_loop(mixer.music.handle, level > 0.8),
        ])()  # fmt: skip

    def steer(self, rng, handle):
        mixer, level, fade = self.mixer, rng.uniform(0.3, 1.3), rng.choice([0, 0.5, 1.5])
        at = mixer.time + rng.randrange(1, RATE // 2) / RATE
        rng.choice([
            lambda: mixer.set_gain(handle, level, fade),
            lambda: mixer.set_gain(handle, level, fade, at=at),
            lambda: mixer.set_pitch(handle, level, fade),
            lambda: mixer.set_low_pass(handle, 200 * level if level < 1 else None, fade),
            lambda: mixer.pause(handle),
            lambda: mixer.resume(handle),
            lambda: (mixer.pause(handle), mixer.resume(handle, at=at)),
            lambda: mixer.set_loop(handle, level > 0.8),
            lambda: mixer.set_stereo(handle, level, 0.2),
            lambda: mixer.clear_spatial(handle),
            lambda: mixer.set_position(handle, 10 * level, 1),
            lambda: mixer.set_occlusion(handle, level / 2),
            lambda: mixer.seek(handle, level / 4),
            lambda: mixer.stop(handle, fade),
            lambda: mixer.stop(handle, fade, at=at),
        ])()  # fmt: skip

    def write(self, rng, entity, sound):
        level, place = rng.uniform(0.3, 1.3), esper.try_component(entity, Place)
        rng.choice([
            lambda: setattr(sound, "gain", level),
            lambda: setattr(sound, "pitch", level),
            lambda: setattr(place or sound, "x", 200 if level < 0.5 else 10 * level),
            lambda: setattr(sound, "paused", level < 0.7),
            lambda: setattr(sound, "playing", level > 0.7),
            lambda: setattr(sound, "loop", level > 0.7),
            lambda: setattr(sound, "occlusion", level / 2),
            lambda: setattr(sound, "group", "voice"),
            lambda: setattr(sound, "clip", "a" if level < 0.8 else "b"),
            lambda: esper.delete_entity(entity),
            lambda: esper.remove_component(entity, Sound),
            lambda: toggle_disabled(entity),
            lambda: play_one_shot(entity, rng.choice(["step", "shout"]), fade_in=level / 4),
            lambda: play_one_shot(entity, "b", at=self.mixer.time + level / 2),
            lambda: play_one_shot(entity, "a", after=play_one_shot(entity, "a", end=level / 3)),
        ])()  # fmt: skip

    def go_on(self, seed, frames):
        """The settled end of each frame, and how many Sounds finished in it."""
        rng, heard, finished = random.Random(seed), [], []
        for _ in range(frames):
            FINISHED.clear()
            heard.append(self.rig.frame(FRAME)[GLIDES:])
            finished.append(len(FINISHED))
            self.act(rng, rng.randrange(3))
        return np.array(heard), finished


class RicherGame(Game):
    """Also has Sounds that repeat, ears that go, exact copies, group defaults, a state, walls and stingers."""

    catalogue = CATALOGUE | {
        "groups": {"world": {"gain": 0.8, "defaults": {"max_distance": 30, "distance_model": "inverse"}}},
        "states": {"hurt": {"fade": 0, "gain": {"voice": 0.5}, "pitch": {"steps": 0.9}}},
    }

    def __init__(self, name, compiled, seed):
        super().__init__(name, compiled, seed)
        self.mixer.states["hurt"] = 0.5
        self.rig.add("long", tone(83, 3 * RATE, level=0.2))
        esper.create_entity(Walls([[0, 0, 0], [0, 1, 0], [0, 0, 0]], tile=2))
        self.rig.frame(FRAME)

    def act(self, rng, count):
        for _ in range(count):
            super().act(rng, 1) if rng.random() < 0.5 else self.act_newly(rng)

    def act_newly(self, rng):
        music, ears = self.mixer.music, esper.get_component(Listener)[0]
        level, group, clip = rng.uniform(0.4, 1.2), rng.choice(GROUPS), rng.choice("abc")
        place = Place(rng.choice([1, 5, 40, 200]), 5)
        repeating = [sound for _, sound in sorted(esper.get_component(Sound), key=lambda pair: pair[0]) if sound.every]
        rng.choice([
            lambda: esper.create_entity(Sound("step", every=(0.1, 0.4), end=0.15, scatter=3), place),
            lambda: esper.create_entity(Sound(clip, every=level / 3, end=0.2, gain=0.3, group=group)),
            lambda: repeating and setattr(repeating[0], "every", level / 4),
            lambda: esper.create_entity(Sound("long", group=group, doppler=level), place),
            lambda: esper.create_entity(Sound("c", loop=True, extent=(9, 3), group=group), place),
            lambda: [esper.create_entity(Sound("b", gain=0.4, group=group)) for _ in range(3)],
            lambda: play_one_shot(esper.create_entity(place), "long", group=group),
            lambda: setattr(ears[1], "active", level > 0.9),
            lambda: music.play(clip, level / 2, on="beat" if level < 0.8 else None, resume=True, bpm=200),
            lambda: music.stinger(clip, "beat" if level < 0.8 else "bar", gain=0.5),
        ])()  # fmt: skip


def save():
    return ecs_audio.snapshot(positions=True, components=[Place])


def compare(seed, compiled, game=Game):
    rng, unbroken = random.Random(seed), game(f"unbroken {seed}", compiled, seed)
    esper.create_entity(Listener())
    unbroken.act(rng, 5)
    for _ in range(rng.randrange(1, 12)):
        unbroken.rig.frame(FRAME)
        unbroken.act(rng, rng.randrange(8))
    saved = save()
    assert json.loads(json.dumps(saved, allow_nan=False)) == saved == save()
    expected, expected_finished = unbroken.go_on(seed, 14)
    unbroken.mixer.destroy()

    restored = game(f"restored {seed}", compiled, None)
    restored.rig.frame(FRAME * rng.randrange(3))
    ecs_audio.restore(json.dumps(saved), components=[Place])
    if seed % 2:  # A game may save again before it has run a frame.
        ecs_audio.restore(save(), components=[Place])
    heard, finished = restored.go_on(seed, 14)
    restored.mixer.destroy()
    assert_allclose(heard, expected, atol=1e-3, err_msg=f"seed {seed}")
    assert finished == expected_finished, seed
    return np.abs(expected).max()


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_a_restored_game_sounds_as_the_unbroken_one(first):
    assert np.median([compare(seed, compiled=True) for seed in range(first, first + 30)]) > 0.1


def test_it_does_so_with_repeats_states_walls_and_stingers():
    assert np.median([compare(seed, True, RicherGame) for seed in [*range(16), 21, 30, 86, 185, 231]]) > 0.1


@pytest.mark.parametrize("seed", [684, 1353, 1947, 2561, 2969])
def test_a_voice_that_is_restored_with_no_slot_or_about_to_pause_finishes_on_time(seed):
    compare(seed, compiled=True)


def test_it_does_so_without_the_compiled_engine():
    assert compare(3, compiled=False) > 0.1


def leaves(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from leaves(data[key])


def test_a_save_that_is_damaged_anywhere_is_refused_whole_or_plays():
    rng, game, refused = random.Random(0), Game("damaged", True, 0), 0
    esper.create_entity(Listener())
    for _ in range(6):
        game.act(rng, 15)
        game.rig.frame(FRAME)
    text = json.dumps(save())
    for _ in range(150):
        damaged, before = json.loads(text), save()
        container, key = rng.choice(list(leaves(damaged)))
        container[key] = rng.choice([None, True, -1, 0, 1, 9e3, 1e8, 1e300, float("nan"), "", "a", "world", [], {}])
        try:
            ecs_audio.restore(damaged, components=[Place])
        except ecs_audio.SnapshotError:
            refused += 1
            assert save() == before
        else:
            assert np.isfinite(game.rig.frame(256)).all()
    game.mixer.destroy()
    assert 50 < refused < 140
