"""What each feature adds to the game's thread, frame by frame, at a usual size and at ten times it.

`python -m benchmarks.feature_frames WORD` runs only the rows that have that word in them.
"""

import logging
import math
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import esper
import numpy as np

import ecs_audio
from benchmarks.level import rooms
from benchmarks.loading import LikeADevice, write
from benchmarks.measure import RATE, Row, print_rows
from ecs_audio import Listener, Reverb, Sound, Walls, Zone

FRAMES = 40
ROUNDS = 3
FILES = 300
EachFrame = Callable[[int], object]
"""The game's calls on the frame of this number."""


class Game:
    """A world seen from above, in metres, whose listener walks on every frame."""

    def __init__(self, folder: Path, **config: Any) -> None:
        self.backend = LikeADevice()
        self.mixer = ecs_audio.install(backend=self.backend, root=folder, axes="z_up", max_voices=256, **config)
        noise = np.random.default_rng(0).uniform(-0.01, 0.01, 3 * RATE)
        self.mixer.load_samples("long", noise, RATE)
        self.mixer.load_samples("short", noise[: RATE // 10], RATE)
        self.ears = Listener(x=70.0, y=70.0)
        esper.create_entity(self.ears)

    def places(self, count: int, reach: float = 30) -> list[list[float]]:
        return (70 + np.random.default_rng(1).uniform(-reach, reach, (count, 2))).tolist()

    def sounds(self, count: int, clip: str = "long", kind: Any = Sound, reach: float = 30, **options: Any) -> list[Any]:
        sounds = [kind(clip, x=x, y=y, **options) for x, y in self.places(count, reach)]
        for sound in sounds:
            esper.create_entity(sound)
        return sounds

    def plays(self, count: int, clip: str = "long", **options: Any) -> list[int]:
        return [self.mixer.play(clip, x=x, y=y, **options) for x, y in self.places(count)]

    def end_frame(self) -> None:
        self.ears.x += 0.07
        esper.process(1 / 60)
        self.mixer.update(1 / 60)


def _nothing(frame: int) -> None:
    pass


def _wave(frame: int) -> float:
    return 0.5 + 0.4 * math.sin(frame / 5)


def moving_sounds(game: Game, count: int, **options: Any) -> EachFrame:
    sounds = game.sounds(count, loop=True, **options)

    def move(frame: int) -> None:
        for sound in sounds:
            sound.y += 0.05

    return move


def moving_voices(game: Game, count: int, **options: Any) -> EachFrame:
    handles = np.array(game.plays(count, loop=True, **options))
    places = np.c_[game.places(count), np.zeros(count)]
    step = np.array([0, 0.05, 0])
    return lambda frame: game.mixer.bulk.set_positions(handles, places + frame * step)


def pan_width(game: Game, count: int) -> EachFrame:
    game.sounds(count, loop=True)
    return lambda frame: setattr(game.mixer, "pan_width", _wave(frame))


def copies_played(game: Game, count: int) -> EachFrame:
    return lambda frame: frame % 10 or game.plays(count, "short")


def copies_spawned(game: Game, count: int) -> EachFrame:
    return lambda frame: frame % 10 or game.sounds(count, "short", on_finish="despawn")


def reverb_sizes(game: Game, count: int, in_zones: bool) -> EachFrame:
    reverbs = [Reverb(size=10) for _ in range(count)]
    for index, (reverb, (x, y)) in enumerate(zip(reverbs, game.places(count, 10), strict=True)):
        game.mixer.play("long", loop=True, x=x, y=y, group=f"group {index}")
        if in_zones:
            esper.create_entity(Zone(x=x, y=y, radius=8, reverb=reverb))
        else:
            game.mixer.group(f"group {index}").effects = [reverb]

    def resize(frame: int) -> None:
        for reverb in reverbs:
            reverb.size = 40 * _wave(frame)

    return resize


def sounds_in_rooms(game: Game, count: int) -> EachFrame:
    esper.create_entity(Walls(rooms(256), 1, ceiling=3))
    return moving_sounds(game, count)


def voices_in_rooms(game: Game, count: int) -> EachFrame:
    walls = game.mixer.walls = Walls(rooms(256), 1, ceiling=3)
    game.plays(count, loop=True)
    return lambda frame: setattr(walls, "absorption", _wave(frame))


def shapes(game: Game, count: int) -> EachFrame:
    side = 14 * math.sqrt(count)
    boxes = np.random.default_rng(0).uniform((0, 0, 1, 1), (side, side, 8, 8), (count, 4)).tolist()
    door = [(75, 68), (75, 72)]
    walls = Walls.from_shapes([*boxes, door], tile=0.5, ceiling=3)
    esper.create_entity(walls)
    game.sounds(100, loop=True)
    return lambda frame: walls.set_shape(door, frame // 10 % 2)


def _define_states(game: Game, count: int) -> list[str]:
    for index in range(count):
        group = f"group {index % 8}"
        game.mixer.states.define(f"state {index}", gain={group: 0.9}, low_pass={group: 3000}, pitch={group: 0.99})
    for index in range(8):
        game.sounds(12, loop=True, group=f"group {index}")
    return list(game.mixer.states)


def written_states(game: Game, count: int) -> EachFrame:
    names = _define_states(game, count)

    def set_weights(frame: int) -> None:
        for index, name in enumerate(names):
            game.mixer.states[name] = _wave(frame + index)

    return set_weights


def zone_states(game: Game, count: int) -> EachFrame:
    for name, (x, y) in zip(_define_states(game, count), game.places(count), strict=True):
        esper.create_entity(Zone(x=x, y=y, radius=8, fade=4, state=name, reverb=None))
    return _nothing


def group_defaults(game: Game, count: int, spawns: bool) -> EachFrame:
    def start(frame: int) -> None:
        for index in range(5 * frame, 5 * frame + 5):
            group = f"group{index % count}"
            if spawns:
                esper.create_entity(Sound("short", group=group, x=75, y=70, on_finish="despawn"))
            else:
                game.mixer.play("short", group=group, x=75, y=70)

    return start


def repeats(game: Game, count: int) -> EachFrame:
    game.sounds(count, "short", reach=100, every=(0.3, 0.7), scatter=2, pitch_variance=0.1)
    return _nothing


def ducks(game: Game, count: int) -> EachFrame:
    for index in range(count):
        game.mixer.group(f"group {index}").duck_under(f"speech {index % 4}", hold=0.1, release=0.3)
        game.mixer.play("long", loop=True, group=f"group {index}")
    return lambda frame: frame % 5 or game.mixer.play("short", group=f"speech {frame % 4}")


def captions(game: Game, count: int) -> EachFrame:
    for index, sound in enumerate(game.sounds(count, loop=True)):
        sound.caption = f"Line {index}"
    return lambda frame: game.mixer.captions()


def stingers(game: Game, count: int) -> EachFrame:
    game.mixer.music.play("long", bpm=240, bars=3)
    for index in range(count):
        game.mixer.music.stinger("short", on=1 + index / 4)
    return _nothing


def resumed_tracks(game: Game, count: int) -> EachFrame:
    return lambda frame: frame % 2 or game.mixer.music.play(f"{frame // 2 % count}.ogg", resume=True, fade=0.2)


def far_one_shots(game: Game, count: int) -> EachFrame:
    game.sounds(count, reach=2000)
    return _nothing


def unloaded_sounds(game: Game, count: int, reach: float) -> EachFrame:
    for index, (x, y) in enumerate(game.places(count, reach)):
        esper.create_entity(Sound(f"{index}.ogg", loop=True, x=x, y=y))
    return _nothing


def installs(game: Game, count: int) -> EachFrame:
    game.sounds(count, loop=True)
    return lambda frame: ecs_audio.install(game.mixer)


@dataclass
class Torch(Sound):
    loop: bool = True
    fuel: float = 1.0


class Engine(Sound):
    revs = 1.0

    @property
    def pitch(self) -> float:  # type: ignore[override]
        return self.revs

    @property
    def loop(self) -> bool:  # type: ignore[override]
        return True


def subclasses(game: Game, count: int, kind: type[Sound]) -> EachFrame:
    game.sounds(count, kind=kind)
    return _nothing


@dataclass
class Case:
    work: str
    prepare: Callable[[Game, int], EachFrame]
    count: int
    doppler: float = 0.0
    has_catalogue: bool = False


CASES = [
    Case("{:,} moving Sounds", moving_sounds, 100),
    Case("{:,} moving voices", moving_voices, 25),
    Case("{:,} moving Sounds with Doppler", moving_sounds, 100, doppler=1),
    Case("{:,} moving voices with Doppler", moving_voices, 25, doppler=1),
    Case("{:,} moving Sounds with extents", partial(moving_sounds, extent=(6, 2)), 100),
    Case("{:,} moving voices with extents", partial(moving_voices, extent=(6, 2)), 25),
    Case("pan_width written over {:,} Sounds", pan_width, 100),
    Case("bursts of {:,} exact copies, played", copies_played, 30),
    Case("bursts of {:,} exact copies, as Sounds", copies_spawned, 30),
    Case("the size of {:,} groups' reverbs written", partial(reverb_sizes, in_zones=False), 2),
    Case("the size of {:,} Zones' reverbs written", partial(reverb_sizes, in_zones=True), 2),
    Case("{:,} moving Sounds in rooms", sounds_in_rooms, 100),
    Case("{:,} voices in rooms, with absorption written", voices_in_rooms, 25),
    Case("a door among {:,} shapes, and 100 Sounds", shapes, 200),
    Case("{:,} states written", written_states, 10),
    Case("{:,} Zones with states", zone_states, 10),
    Case("5 plays a frame in {:,} groups with defaults", partial(group_defaults, spawns=False), 20, has_catalogue=True),
    Case("5 Sounds a frame in {:,} groups with defaults", partial(group_defaults, spawns=True), 20, has_catalogue=True),
    Case("{:,} Sounds that repeat", repeats, 100),
    Case("{:,} ducks that hold", ducks, 4),
    Case("{:,} captions read", captions, 10),
    Case("{:,} stingers waiting", stingers, 4),
    Case("{:,} tracks resumed in turn", resumed_tracks, 2),
    Case("{:,} long one-shots out of range", far_one_shots, 100),
    Case("{:,} Sounds of files that are not loaded, near", partial(unloaded_sounds, reach=30), FILES // 10),
    Case("{:,} Sounds of files that are not loaded, far", partial(unloaded_sounds, reach=2000), FILES // 10),
    Case("install on every frame, beside {:,} Sounds", installs, 100),
    Case("{:,} Sounds of a dataclass subclass", partial(subclasses, kind=Torch), 100),
    Case("{:,} Sounds of a subclass with two properties", partial(subclasses, kind=Engine), 100),
]


def write_groups(path: Path, count: int) -> Path:
    """A catalogue of groups, in a tree with four to a parent."""
    tables = ['[groups.group0]\ndefaults = { max_distance = 70, distance_model = "inverse" }\n']
    for index in range(1, count):
        parent = f"group{(index - 1) // 4}"
        tables.append(
            f'[groups.group{index}]\nparent = "{parent}"\ngain = 0.9\ndefaults = {{ pitch_variance = 0.1 }}\n'
        )
    path.write_text("".join(tables))
    return path


def frame_times(case: Case, count: int, folder: Path) -> list[float]:
    """In milliseconds. The first frame includes making all that the feature needs."""
    esper.switch_world("benchmark")
    catalogue = write_groups(folder / "groups.toml", count) if case.has_catalogue else None
    game = Game(folder, doppler=case.doppler, catalogue=catalogue)
    times = []
    began = time.thread_time()
    each_frame = case.prepare(game, count)
    for frame in range(FRAMES):
        each_frame(frame)
        game.end_frame()
        times.append(1e3 * (time.thread_time() - began))
        game.backend.render(RATE // 60)
        time.sleep(0)  # The workers' turn.
        began = time.thread_time()
    assert game.mixer.monitor.voice_accounting().started
    game.mixer.destroy()
    esper.switch_world("default")
    esper.delete_world("benchmark")
    return times


def _row(case: Case, folder: Path) -> Row:
    # Each round does the same work, so the best of each frame leaves out only the machine's noise.
    usual, large = (
        np.min([frame_times(case, count, folder) for _ in range(ROUNDS)], axis=0)
        for count in (case.count, 10 * case.count)
    )
    note = (
        f"worst {usual[1:].max():.2f}, first {usual[0]:.1f}."
        f" At ten times the size: {large[1:].mean():.2f}, worst {large[1:].max():.2f}, first {large[0]:.1f}"
    )
    return Row(case.work.format(case.count), usual[1:].mean(), None, "ms a frame", note=note)


def rows(word: str = "") -> list[Row]:
    logging.disable(logging.WARNING)  # The loops are noise, whose seams click.
    with tempfile.TemporaryDirectory() as name:
        first = write(Path(name, "0.ogg"), "VORBIS", 2, 44_100, 1)
        for index in range(1, FILES):
            shutil.copy(first, first.with_stem(str(index)))
        found = [_row(case, Path(name)) for case in CASES if word in case.work]
    logging.disable(logging.NOTSET)
    return found


if __name__ == "__main__":
    print_rows(rows(*sys.argv[1:2]))
