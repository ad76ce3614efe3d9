"""Ten minutes of a scripted game over a thousand files: its worst frames on the game's thread, and their causes.

Clips load on workers, as they do with a device. The clock is simulated unless `--real-time` is given.
"""

import argparse
import contextlib
import gc
import itertools
import json
import logging
import math
import random
import shutil
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import esper
import numpy as np

import ecs_audio
from benchmarks.level import rooms
from benchmarks.loading import CODECS, LikeADevice, write
from benchmarks.measure import RATE, Row, print_rows
from ecs_audio import Limit, Listener, LowPass, Reverb, Sound, Walls, Zone

FPS = 60
LEVEL_SECONDS = 120
SIDE = 128
TILE = 32
CEILING = 3.0
AMBIENT_LOOPS = 400
ZONES = 24
ENEMIES = 80
WAVE = 40
DEBRIS = 100
# How many files of each kind, and their lengths in seconds.
FILES = {"effect": (850, (0.15, 0.6, 2.5)), "loop": (130, (4, 12)), "music": (20, (30,))}
NEW_LEVEL = "a new level"
COLLECTION = "garbage collection"


@dataclass(slots=True)
class Position:
    x: float
    y: float


def write_files(folder: Path) -> dict[str, list[str]]:
    """Each kind comes in every format, at three rates. Files that are alike are copies, which the mixer cannot tell."""
    names: dict[str, list[str]] = defaultdict(list)
    for kind, (count, lengths) in FILES.items():
        rates, channels = ((44_100, RATE), (2,)) if kind == "music" else ((22_050, 44_100, RATE), (1, 1, 2))
        codecs = [CODECS["Vorbis"], CODECS["MP3"]] if kind == "music" else CODECS.values()
        recipes = list(itertools.product(codecs, lengths, rates, channels))
        random.Random(0).shuffle(recipes)
        made: dict[object, Path] = {}
        for index, recipe in zip(range(count), itertools.cycle(recipes)):
            (suffix, codec), seconds, rate, width = recipe
            path = folder / f"{kind}{index}.{suffix}"
            if recipe in made:
                shutil.copy(made[recipe], path)
            else:
                made[recipe] = write(path, codec, seconds, rate, width)
            names[kind].append(path.name)
    return names


class Stopwatch:
    """Charges the game thread's CPU time in each frame to its causes."""

    def __init__(self) -> None:
        self.frames: list[dict[str, float]] = []
        self._thread = threading.get_ident()
        self._collecting_since = 0.0
        self._collected = 0.0

    @contextlib.contextmanager
    def __call__(self, cause: str) -> Iterator[None]:
        frame, self._collected, began = self.frames[-1], 0.0, time.thread_time()
        yield
        frame[cause] = frame.get(cause, 0.0) + time.thread_time() - began - self._collected
        if self._collected:
            frame[COLLECTION] = frame.get(COLLECTION, 0.0) + self._collected

    def on_collection(self, phase: str, info: dict[str, int]) -> None:
        if threading.get_ident() == self._thread:
            if phase == "start":
                self._collecting_since = time.thread_time()
            else:
                self._collected += time.thread_time() - self._collecting_since


class Game:
    """A player walks through rooms, among enemies that come in waves. Only what it asks of the mixer is timed."""

    def __init__(self, folder: Path, names: dict[str, list[str]], timed: Stopwatch) -> None:
        self.names = names
        self.timed = timed
        self.random = random.Random(1)
        self.frame = 0
        self.mixer = mixer = ecs_audio.install(
            backend=LikeADevice(), root=folder, axes="screen", position=Position, doppler=1, cache_bytes=128 << 20
        )
        mixer.set_limit("shot", Limit(voices=12))
        mixer.group("music").duck_under("dialogue")
        mixer.states.define("hurt", fade=0.5, gain={"music": 0.5}, low_pass={"sfx": 600, "music": 2000})
        mixer.states.define("slow motion", pitch={"sfx": 0.6, "ambience": 0.8})
        mixer.states.define("indoors", gain={"ambience": 0.7}, low_pass={"ambience": 3000})
        self.health = 1.0
        self.saved = ""

    def near_player(self, reach: float) -> Position:
        x, y = (self.random.uniform(-reach, reach) * TILE for _ in range(2))
        return Position(self.place.x + x, self.place.y + y)

    def begin_level(self, number: int) -> None:
        chance = self.random
        names = self.names
        self.effects, self.loops = chance.sample(names["effect"], 300), chance.sample(names["loop"], 40)
        self.place = Position(SIDE * TILE / 2, SIDE * TILE / 2)
        with self.timed(NEW_LEVEL):
            esper.clear_database()
            self.walls = Walls(rooms(SIDE), TILE, ceiling=CEILING)
            esper.create_entity(self.walls)
            self.player = esper.create_entity(Listener(), self.place)
            for index in range(ZONES):
                reverb = Reverb(decay=chance.choice([0.5, 1.5, 3]))
                zone = Zone(
                    size=(15 * TILE, 15 * TILE), fade=TILE, reverb=reverb, state=None if index % 2 else "indoors"
                )
                esper.create_entity(zone, self.near_player(40))
            for _ in range(AMBIENT_LOOPS):
                sound = Sound(chance.choice(self.loops), loop=True, gain=0.3, group="ambience", max_distance=20 * TILE)
                esper.create_entity(sound, self.near_player(SIDE / 2))
            self.mixer.preload(*self.effects[::2])  # The rest load when they are first played.
        self.enemies: list[int] = []

    def every(self, seconds: float, offset: float = 0.0) -> bool:
        return self.frame % round(seconds * FPS) == round(offset * FPS)

    def step(self) -> None:
        if self.every(LEVEL_SECONDS):
            self.begin_level(self.frame // (LEVEL_SECONDS * FPS))
        self.move()
        self.fight()
        self.set_states()
        self.tell_story()
        self.save_and_load()
        with self.timed("the pass"):
            esper.process(1 / FPS)
        with self.timed("update"):
            self.mixer.update(1 / FPS)
        with self.timed("captions"):
            self.mixer.captions()
        self.frame += 1

    def move(self) -> None:
        angle = self.frame / FPS / 8
        self.place.x, self.place.y = ((SIDE / 2 + 30 * turn(angle)) * TILE for turn in (math.cos, math.sin))
        for enemy in self.enemies:
            place = esper.component_for_entity(enemy, Position)
            place.x += math.cos(angle + enemy)
            place.y += math.sin(angle + enemy)
        if self.every(0.3):
            with self.timed("play_one_shot"):
                ecs_audio.play_one_shot(self.player, self.random.choice(self.effects[:8]), pitch_variance=0.1)
        if self.every(7, 3):
            with self.timed("a door"):
                tile = int(self.place.y / TILE) // 16 * 16, int(self.place.x / TILE) // 16 * 16 + 8
                self.walls[tile] = 1 - self.walls[tile]

    def fight(self) -> None:
        chance = self.random
        if self.every(10, 1):
            with self.timed("a wave of enemies"):
                for _ in range(WAVE):
                    sound = Sound(chance.choice(self.loops), loop=True, group="sfx", fade_out=0.2, start_variance=3)
                    self.enemies.append(esper.create_entity(sound, self.near_player(25)))
                while len(self.enemies) > ENEMIES:
                    esper.delete_entity(self.enemies.pop(0))
        if chance.random() < 0.3:
            place = self.near_player(20)
            clip = chance.choice(self.effects)
            with self.timed("play"):
                self.mixer.play(clip, x=place.x, y=place.y, key="shot", group="sfx")
        if self.every(15, 6):
            with self.timed("an explosion"):
                for _ in range(DEBRIS):
                    sound = Sound(chance.choice(self.effects), group="sfx", gain=0.2, on_finish="despawn")
                    esper.create_entity(sound, self.near_player(60))

    def set_states(self) -> None:
        """The player is hit every 20 s and heals in 10, and time slows after each explosion."""
        self.health = 0.2 if self.every(20, 8) else min(1.0, self.health + 0.08 / FPS)
        with self.timed("states"):
            self.mixer.states["hurt"] = 1 - self.health
            self.mixer.states["slow motion"] = 6 <= self.frame / FPS % 15 < 8

    def tell_story(self) -> None:
        mixer = self.mixer
        chance = self.random
        if self.every(40):
            with self.timed("music.play"):
                mixer.music.play(chance.choice(self.names["music"]), fade=2)
        if self.every(12, 4):
            with self.timed("a line of dialogue"):
                mixer.play(chance.choice(self.names["effect"]), group="dialogue", caption=f"Line {self.frame}")
        if self.every(60, 50):
            with self.timed("the pause menu"):
                self.hold, mixer.group("music").effects = mixer.hold(), [LowPass(800)]
        if self.every(60, 53):
            with self.timed("the pause menu"):
                self.hold.release()
                mixer.group("music").effects = []

    def save_and_load(self) -> None:
        if self.every(30, 28):
            with self.timed("a save"):
                self.saved = json.dumps(ecs_audio.snapshot(positions=True))
        if self.every(LEVEL_SECONDS, 89):
            with self.timed("a restore"):
                ecs_audio.restore(self.saved)


def play(seconds: int, real_time: bool = False) -> list[dict[str, float]]:
    """The seconds that each frame spent on each cause."""
    timed = Stopwatch()
    heard = 0
    with tempfile.TemporaryDirectory() as folder:
        names = write_files(Path(folder))
        esper.switch_world("playthrough")
        game = Game(Path(folder), names, timed)
        backend: Any = game.mixer.backend
        logging.disable(logging.WARNING)  # The loops are noise, whose seams click.
        gc.callbacks.append(timed.on_collection)
        began = time.perf_counter()
        for frame in range(seconds * FPS):
            timed.frames.append({})
            game.step()
            heard += bool(backend.render(RATE // FPS).any())
            # In simulated time, this only gives the workers a turn.
            time.sleep(max(0.0, began + frame / FPS - time.perf_counter()) if real_time else 0.0)
        gc.callbacks.remove(timed.on_collection)
        logging.disable(logging.NOTSET)
        game.mixer.destroy()
    esper.switch_world("default")
    esper.delete_world("playthrough")
    assert heard > 0.9 * len(timed.frames)
    return timed.frames


def _causes(frame: dict[str, float]) -> str:
    return "; ".join(f"{cause} {spent * 1e3:.1f}" for cause, spent in Counter(frame).most_common(3) if spent > 1e-4)


def rows(seconds: int = 600, real_time: bool = False) -> list[Row]:
    frames = play(seconds, real_time)
    totals = np.array([sum(frame.values()) for frame in frames]) * 1e3
    found = [
        Row(f"a frame: {name}", float(np.quantile(totals, share)), None, "ms")
        for name, share in [("the median", 0.5), ("1 in 100", 0.99), ("1 in 1,000", 0.999)]
    ]
    # Frames that are slow for the same reason would crowd out the others.
    worst: dict[str, int] = {}
    for index in np.argsort(-totals).tolist():
        worst.setdefault(max(frames[index], key=frames[index].__getitem__), index)
    for cause, index in worst.items():
        costs = [frame[cause] for frame in frames if cause in frame]
        note = f"at {index / FPS:.0f} s: {_causes(frames[index])}. Usually {np.median(costs) * 1e3:.2g}"
        found.append(Row(f"the worst frame led by {cause}", float(totals[index]), None, "ms", note=note))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.playthrough", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--real-time", action="store_true")
    arguments = parser.parse_args()
    print_rows(rows(arguments.seconds, arguments.real_time))
