"""`ecs-audio demo`: a short scene of entities."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import esper
import numpy as np

import ecs_audio
from ecs_audio import Audio, Limit, Listener, OfflineBackend, Sound, Walls
from ecs_audio.cli import synth
from ecs_audio.cli.text import shown

DEFAULT_OUTPUT = Path("ecs-audio-demo.wav")
FRAME = 1 / 60
ROOM = """
##########
#........#
#........#
#........#
#........#
#........#
#........#
#........#
##++######
"""
DOOR = 8, slice(2, 4)
STRIDE_METRES = 1.5
STRIDE_FRAMES = 30


@dataclass
class Position:
    """Where an entity is, in metres."""

    x: float
    y: float
    z: float


@dataclass
class Velocity:
    """How fast an entity moves to the right, in metres a second."""

    x: float


class MovementProcessor(esper.Processor):
    """Moves the entities that have a Velocity."""

    def process(self, dt: float) -> None:
        for _, (position, velocity) in esper.get_components(Position, Velocity):
            position.x += velocity.x * dt


def scene(mixer: Audio) -> Iterator[bool]:
    """Yields once a frame: whether the world runs."""

    def wait(seconds: float, running: bool = True) -> list[bool]:
        return [running] * round(seconds / FRAME)

    for make in (synth.calm, synth.battle, synth.footstep, synth.engine):
        mixer.load_samples(make.__name__, make(), synth.RATE)
    mixer.set_limit("footstep", Limit(voices=2, cooldown=0.2))
    esper.add_processor(MovementProcessor())
    ears = Listener()
    esper.create_entity(ears)

    print("Music: an intro, and then a loop.")
    mixer.music.play("calm", fade=0, gain=0.4, bpm=synth.BPM, loop_start=synth.BAR_SECONDS, bars=2)
    yield from wait(1)

    print("Footsteps from left to right. Each frame asks for one, and a key's limit lets five a second through.")
    walker = esper.create_entity(Position(-4, 0, -2), Velocity(4))
    for running in wait(2):
        ecs_audio.play_one_shot(walker, "footstep", key="footstep", pitch_variance=0.15)
        yield running

    print("A generator starts in the room ahead. The door is shut, so it is heard through the wall.")
    walls = Walls([[tile != "." for tile in line] for line in ROOM.split()], tile=1, origin=(-5, -11))
    room = esper.create_entity(walls)
    generator = esper.create_entity(Position(1, 0, -9), Sound("engine", loop=True, fade_in=0.2, fade_out=0.2))
    yield from wait(1.3)
    print("The door opens, on your left. The sound comes round through the doorway.")
    walls[DOOR] = 0
    yield from wait(1.5)
    print("The door shuts.")
    walls[DOOR] = 1
    yield from wait(1)
    esper.delete_entity(generator)

    print("The game asks for battle music in the middle of a bar...")
    mixer.music.play("battle", on="bar", fade=0.1, gain=0.4, bpm=synth.BPM, bars=1)
    yield from wait(1.2)
    print("...and it comes in on the first beat of the next.")
    esper.delete_entity(room)
    yield from wait(1.5)

    print("A vehicle passes. Its Sound follows the entity, with Doppler.")
    vehicle = esper.create_entity(Position(50, 0, -4), Velocity(-25), Sound("engine", loop=True, rolloff=2))
    yield from wait(2.5)

    print("The world pauses. The vehicle is held, and the music is ducked but plays on.")
    with mixer.hold(), mixer.group("music").duck():
        yield from wait(1.2, running=False)

    print("The world goes on. Then the vehicle is deleted, and its sound goes with it.")
    yield from wait(0.8)
    esper.delete_entity(vehicle)
    mixer.music.stop(fade=0.8)
    yield from wait(1)

    print("You walk along a low corridor. The map has a ceiling, so each place rings by its own size and shape.")
    esper.create_entity(_corridor_and_hall())
    for stride in range(10):
        if stride == 5:
            print("The corridor opens into a high hall.")
        mixer.play("footstep", x=0, y=-1, z=ears.z)
        for _ in range(STRIDE_FRAMES):
            ears.z -= STRIDE_METRES / STRIDE_FRAMES
            yield True
    yield from wait(2)


def _corridor_and_hall() -> Walls:
    """The corridor runs ahead of the origin for 7 m."""
    hall = np.s_[1:21, 1:25]
    corridor = np.s_[21:31, 12:14]
    grid = np.ones((32, 26))
    grid[hall] = 0
    grid[corridor] = 0
    heights = np.full(grid.shape, 2.2)
    heights[hall] = 9
    return Walls(grid, tile=1, origin=(-13, -28), ceiling=heights, wet=0.4)


def run(output: Path | None) -> int:
    if output is None:
        with ecs_audio.install(position=Position, doppler=1, seed=0) as mixer:
            if mixer.available:
                _play(mixer)
                return 0
        output = DEFAULT_OUTPUT
        print("There is no audio device, so the demo goes to a file.")
    backend = OfflineBackend()
    with ecs_audio.install(position=Position, doppler=1, seed=0, backend=backend) as mixer:
        recording = mixer.monitor.record(output)
        for running in scene(mixer):
            _frame(mixer, running)
            backend.render(round(FRAME * mixer.frequency))
        recording.stop()
        if recording.error:
            raise OSError(f"cannot write {output}: {recording.error}")
        print(f"Rendered {mixer.time:.1f} s to {shown(output)}")
    return 0


def _play(mixer: Audio) -> None:
    due = time.perf_counter()
    for running in scene(mixer):
        _frame(mixer, running)
        due += FRAME
        time.sleep(max(0.0, due - time.perf_counter()))


def _frame(mixer: Audio, running: bool) -> None:
    if running:
        esper.process(FRAME)
    mixer.update(FRAME)
