"""Everything else that users call, at a usual size and at ten times it."""

import json
import shutil
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import esper
import numpy as np

import ecs_audio
from benchmarks import commands, feature_frames
from benchmarks.entities import frame, world
from benchmarks.loading import write
from benchmarks.measure import RATE, Row, print_rows, race
from ecs_audio import Audio, Catalogue, Compressor, Delay, LowPass, OfflineBackend, Reverb, Sound


def best(call: Callable[[], object]) -> float:
    return race(call, rounds=3)[0] * 1e3


def snapshot(count: int) -> float:
    with world(count, 32):
        return best(lambda: json.dumps(ecs_audio.snapshot(positions=True)))


def restore(count: int) -> float:
    with world(count, 32) as mixer:
        saved = ecs_audio.snapshot(positions=True)
        return best(lambda: (ecs_audio.restore(saved), frame(mixer)))


def spawn(count: int) -> float:
    with world(1, 32) as mixer:

        def fill() -> None:
            esper.clear_database()
            for index in range(count):
                esper.create_entity(Sound("hum", loop=True, x=index / 100))
            frame(mixer)

        return best(fill)


def observe(count: int) -> float:
    with world(count, 32):
        return best(lambda: str(ecs_audio.observe()))


def a_second_of(effect: Callable[[], object]) -> Callable[[int], float]:
    def cost(count: int) -> float:
        backend = OfflineBackend()
        with Audio(backend=backend, max_voices=count) as mixer:
            clip = mixer.load_samples("noise", np.random.default_rng(0).uniform(-0.01, 0.01, RATE), RATE)
            for index in range(count):
                mixer.group(f"bus {index}").effects = [effect()]  # type: ignore[list-item]
                mixer.play(clip, loop=True, group=f"bus {index}")
            mixer.flush()
            return best(lambda: backend.render(RATE))

    return cost


def parent_groups(count: int) -> float:
    with Audio(backend=OfflineBackend(), max_voices=count) as mixer:
        clip = mixer.load_samples("clip", np.full(100, 0.001), 48_000)
        groups = [mixer.group(f"bus {index}") for index in range(count)]
        for group in groups:
            mixer.play(clip, loop=True, group=group.name)

        def move() -> None:
            for index, group in enumerate(groups[1:]):
                group.parent = None if group.parent else groups[index // 2]
            mixer.update(0)
            mixer.backend.render(256)  # type: ignore[attr-defined]

        return best(move)


def streams(count: int) -> float:
    backend = OfflineBackend()
    with tempfile.TemporaryDirectory() as folder, Audio(backend=backend, max_voices=count) as mixer:
        path = write(Path(folder, "music.ogg"), "VORBIS", 20, 44_100, 2)
        for index in range(count):  # Loops of one file would share their samples.
            mixer.play(shutil.copy(path, path.with_stem(str(index))), loop=True)
        mixer.flush()
        return best(lambda: backend.render(10 * RATE)) / 10


def catalogue(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        entry = '[sound{0}]\nvariants = ["a{0}.ogg", "b{0}.ogg"]\ngain = 0.5\ngroup = "sfx"\nmax_concurrent = 3\n'
        Path(folder, "sounds.toml").write_text("".join(map(entry.format, range(count))))
        return best(lambda: Catalogue.load(Path(folder, "sounds.toml")))


def kilobytes(make: Callable[[], object]) -> float:
    tracemalloc.start()
    kept = make()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del kept
    return size / 1e3


def voice_memory(count: int) -> float:
    def fill(voices: int) -> Audio:
        mixer = Audio(backend=OfflineBackend(), max_voices=voices)
        clip = mixer.load_samples("clip", [0.5], RATE)
        assert all(mixer.play(clip, loop=True) for _ in range(voices))
        return mixer

    return kilobytes(lambda: fill(count + 1)) - kilobytes(lambda: fill(1))


def clip_memory(rate: int) -> Callable[[int], float]:
    def cost(count: int) -> float:
        with Audio(backend=OfflineBackend()) as mixer:
            for index in range(count):
                mixer.load_samples(f"{index}", np.zeros(rate), rate)
            return mixer.monitor.profile().cache_bytes / 1e3

    return cost


def rows() -> list[Row]:
    found = []
    for work, cost, count, unit in [
        ("snapshot to JSON, {:,} Sounds", snapshot, 1000, "ms"),
        ("restore and a frame, {:,} Sounds", restore, 1000, "ms"),
        ("spawn and a frame, {:,} Sounds", spawn, 1000, "ms"),
        ("observe and print, {:,} Sounds", observe, 1000, "ms"),
        ("a second of {} low-passes", a_second_of(lambda: LowPass(500)), 4, "ms"),
        ("a second of {} delays", a_second_of(Delay), 4, "ms"),
        ("parenting {} sounding groups", parent_groups, 100, "ms"),
        ("a second of {} compressors", a_second_of(Compressor), 4, "ms"),
        ("a second of {} reverbs", a_second_of(Reverb), 4, "ms"),
        ("a second of {} Vorbis streams at 44.1 kHz", streams, 4, "ms"),
        ("load and check a catalogue of {:,} entries", catalogue, 1000, "ms"),
        ("install with a catalogue of {:,} sounds, groups and states", commands.install, 200, "ms"),
        ("`ecs-audio check` of such a catalogue of {:,}", commands.check, 200, "ms"),
        ("`ecs-audio info` of {} s of FLAC", commands.info, 18, "ms"),
        ("memory of {} voices", voice_memory, 256, "kB"),
        ("samples of {} mono clips of 1 s", clip_memory(RATE), 10, "kB"),
        ("samples of {} mono clips of 1 s at 44.1 kHz", clip_memory(44_100), 10, "kB"),
    ]:
        usual = cost(count)
        large = cost(10 * count)
        found.append(
            Row(
                work.format(count),
                usual,
                None,
                unit,
                note=f"at ten times the size: {large:,.1f} ({large / usual:.1f}x)",
            )
        )
    return [*found, Row("`ecs-audio demo --output`", commands.demo(), None, "ms"), *feature_frames.rows()]


if __name__ == "__main__":
    print_rows(rows())
