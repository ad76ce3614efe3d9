"""The same looping voices, in our mixer and in each peer."""

import functools
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.measure import RATE
from benchmarks.openal import OpenAL
from ecs_audio import Audio, OfflineBackend, Walls, Zone

LOW_PASS_HZ = 1300  # It takes about 12 dB off 5 kHz, as the filter that OpenAL Soft is given does.
WIDTH = 8.0  # Of a wide voice, in metres.
FRAME = RATE // 60


class Shape(NamedTuple):
    """The clips of a scene, and where in them its voices start. Times are in seconds."""

    clips: int = 45
    shortest: float = 0.4
    longest: float = 3.0
    starts_within: float = 1 / 3
    seed: int = 0


USUAL_SHAPE = Shape()


@functools.lru_cache(maxsize=2)
def _noise(shape: Shape, rate: int, frames: int | None, channels: int) -> list[NDArray[np.float32]]:
    random = np.random.default_rng(shape.seed)
    lengths = random.integers(int(shape.shortest * rate), int(shape.longest * rate), shape.clips)
    return [2 * random.random((frames or length, channels), np.float32) - 1 for length in lengths]


@dataclass(frozen=True)
class Scene:
    """What both mixers play. Mono voices are positioned. Stereo ones are not, unless they are `wide`."""

    voices: int
    pitched: bool = True
    channels: int = 1
    clip_rate: int = RATE
    clip_frames: int | None = None  # By default each clip has a length of its own.
    block: int = 256
    moving: bool = False
    hrtf: bool = False
    wide: bool = False  # Each has an extent, or in OpenAL Soft a radius.
    low_pass: bool = False
    reverb: bool = False
    rooms: bool = False  # With `reverb`: ours has four rooms that all ring, in place of one Zone.
    two_ways: bool = False  # Each is behind the middle of a wall, and is heard round both its ends. Only ours.
    sinc: bool = False
    groups: int = 0
    states: float | None = None  # The weight of a state for each group, which turns it down and muffles it. Only ours.
    transpose: float = 1
    shape: Shape = USUAL_SHAPE

    @property
    def clips(self) -> list[NDArray[np.float32]]:
        return _noise(self.shape, self.clip_rate, self.clip_frames, self.channels)

    def voice_settings(self) -> tuple[Any, Any, Any]:
        """Pitches, places and start frames."""
        random = np.random.default_rng([self.shape.seed, 1])
        pitches = random.uniform(0.8, 1.25, self.voices) if self.pitched else np.ones(self.voices)
        latest = [min(len(clip), self.shape.starts_within * self.clip_rate) for clip in self.clips]
        places = random.uniform(-10, 10, (self.voices, 3))
        if self.two_ways:
            places = places * (0.02, 0, 0.2) + (0, 0, 8)
        return self.transpose * pitches, places, random.integers(0, np.resize(latest, self.voices).astype(int))


def _four_rooms() -> Walls:
    """Round the origin, with a door between each pair."""
    grid = np.pad(np.zeros((23, 23)), 1, constant_values=1)
    grid[14, :] = grid[:, 14] = 1
    grid[14, [7, 19]] = grid[[7, 19], 14] = 0
    return Walls(grid, tile=1, origin=(-12.5, -12.5), ceiling=3)


def _short_walls() -> Walls:
    """One before the origin, and one behind it."""
    grid = np.zeros((25, 25))
    grid[[9, 15], 10:15] = 1
    return Walls(grid, tile=1, origin=(-12.5, -12.5))


class Contender:
    """One mixer that plays a scene. `run` mixes `frames` frames, block by block."""

    def __init__(self, scene: Scene, frames: int) -> None:
        self.scene = scene
        self.frames = frames
        self._paths = [scene.voice_settings()[1] + 0.1 * step for step in range(4)]
        self._clock = self._moves = 0

    def run(self) -> None:
        block = self.scene.block
        render = self.render
        if not self.scene.moving:
            for _ in range(self.frames // block):
                render(block)
            return
        for _ in range(self.frames // block):
            if self._clock >= self._moves * FRAME:
                self._moves += 1
                self.move(self._moves % len(self._paths))
            render(block)
            self._clock += block

    def render(self, frames: int) -> NDArray[np.float32]:
        raise NotImplementedError

    def move(self, step: int) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def rings(self) -> bool:
        """Stops every voice, and tells whether anything is heard a tenth of a second later."""
        self.stop()
        self.render(RATE // 10)
        return bool(abs(self.render(RATE // 100)).max() > 1e-3)


class Ours(Contender):
    """Our mixer, through its public API."""

    def __init__(self, scene: Scene, frames: int, compiled: bool = True) -> None:
        super().__init__(scene, frames)
        backend = OfflineBackend(compiled)
        quality = "high" if scene.sinc else "cubic"
        self.mixer = mixer = Audio(max_voices=scene.voices, backend=backend, hrtf=scene.hrtf, quality=quality)
        if scene.rooms:
            mixer.walls = _four_rooms()
        elif scene.two_ways:
            mixer.walls = _short_walls()
        elif scene.reverb:
            mixer.zones = [Zone(radius=100)]
        for index in range(scene.groups if scene.states is not None else 0):
            group = f"group {index}"
            mixer.states.define(group, fade=0, gain={group: 0.8}, low_pass={group: LOW_PASS_HZ})
            mixer.states[group] = scene.states or 0
        clips = [mixer.load_samples(f"clip {index}", clip, scene.clip_rate) for index, clip in enumerate(scene.clips)]
        handles = []
        for index, (pitch, place, start) in enumerate(zip(*scene.voice_settings(), strict=True)):
            options: Any = dict(zip("xyz", place, strict=True)) if scene.channels == 1 or scene.wide else {}
            if scene.wide:
                options["extent"] = (WIDTH, WIDTH)
            if scene.low_pass:
                options["low_pass"] = LOW_PASS_HZ
            if scene.groups:
                options["group"] = f"group {index % scene.groups}"
            handles.append(
                mixer.play(
                    clips[index % scene.shape.clips], loop=True, pitch=pitch, start=start / scene.clip_rate, **options
                )
            )
        self._handles = np.array(handles)
        self.render = backend.render  # type: ignore[method-assign]
        assert mixer.update(0) == scene.voices

    def move(self, step: int) -> None:
        self.mixer.bulk.set_positions(self._handles, self._paths[step])
        self.mixer.update(1 / 60)

    def stop(self) -> None:
        for handle in self._handles.tolist():  # `stop_all` would end the reverb too.
            self.mixer.stop(handle)
        self.mixer.update(0)

    def close(self) -> None:
        self.mixer.destroy()


class Theirs(Contender):
    """OpenAL Soft."""

    def __init__(self, scene: Scene, frames: int) -> None:
        super().__init__(scene, frames)
        self.openal = OpenAL(scene.voices, scene.hrtf)
        buffers = [self.openal.buffer(clip, scene.clip_rate) for clip in scene.clips]
        self._sources = [
            self.openal.play(buffers[index % scene.shape.clips], pitch, place, start, scene.sinc)
            for index, (pitch, place, start) in enumerate(zip(*scene.voice_settings(), strict=True))
        ]
        if scene.wide:
            self.openal.widen(self._sources, WIDTH / 2)
        if scene.low_pass:
            self.openal.low_pass(self._sources)
        if scene.reverb:
            self.openal.send_to_reverb(self._sources)
        self._places = [list(map(tuple, path.tolist())) for path in self._paths]
        self.render = self.openal.render  # type: ignore[method-assign]

    def move(self, step: int) -> None:
        for source, place in zip(self._sources, self._places[step], strict=True):
            source.position = place

    def stop(self) -> None:
        for source in self._sources:
            source.stop()

    def close(self) -> None:
        self._sources.clear()
        self.openal.close()


def pygame_cost(scene: Scene) -> float:
    """Nanoseconds a voice and frame: 16 bits, panned, unpitched. SDL mixes on its own thread, into a file."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "mix.raw")
        os.environ.update(SDL_AUDIODRIVER="disk", SDL_DISKAUDIOFILE=str(file), SDL_DISKAUDIODELAY="0")
        os.environ.update(PYGAME_HIDE_SUPPORT_PROMPT="1", SDL_LOGGING="*=quiet")
        import pygame

        pygame.mixer.init(RATE, -16, 2, scene.block, allowedchanges=0)
        pygame.mixer.set_num_channels(scene.voices)
        pairs = [np.broadcast_to(clip, (len(clip), 2)) for clip in scene.clips]
        sounds = [pygame.mixer.Sound(buffer=(pair * 1000).astype(np.int16).tobytes()) for pair in pairs]
        pygame.mixer.pause()
        for index in range(scene.voices):
            channel = pygame.mixer.Channel(index)
            channel.play(sounds[index % scene.shape.clips], loops=-1)
            channel.set_volume(0.3, 0.6)
        costs = []
        for _ in range(3):
            size = file.stat().st_size
            spent = time.process_time() - time.thread_time()
            time.sleep(0.15)
            spent = time.process_time() - time.thread_time() - spent
            costs.append(spent * 1e9 / ((file.stat().st_size - size) / 4) / scene.voices)
        pygame.mixer.quit()
        return min(costs)
