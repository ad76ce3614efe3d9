"""Work that must stay in step with its size: ten times as much may cost at most fifteen times."""

import contextlib
import logging
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import esper
import numpy as np

import ecs_audio
from benchmarks.entities import frame, world
from benchmarks.loading import write
from benchmarks.measure import RATE, Row, print_rows, race
from ecs_audio import Audio, Limit, Listener, OfflineBackend, Sound

MOST = 15
Call = Callable[[], object]
Case = Iterator[tuple[Call, Call]]
"""It yields the work to time, and what prepares each round of it."""


def _mixer(voices: int, **config: Any) -> Audio:
    mixer = Audio(backend=OfflineBackend(), max_voices=voices, **config)
    mixer.load_samples("hum", np.full(20 * RATE, 0.001), RATE)
    return mixer


def _mix(mixer: Audio, frames: int = 256) -> None:
    mixer.update(frames / RATE)
    mixer.backend.render(frames)  # type: ignore[attr-defined]


def _plays(mixer: Audio, count: int, **options: Any) -> None:
    for _ in range(count):
        assert mixer.play("hum", **options)
    mixer.update(0)


def _refill(mixer: Audio, count: int, **options: Any) -> None:
    mixer.stop_all()
    _plays(mixer, count, **options)
    _mix(mixer)


def steals(count: int, loop: bool = False) -> Case:
    with _mixer(count) as mixer:
        yield lambda: _plays(mixer, count, priority=1), lambda: _refill(mixer, count, loop=loop)


def key_steals(count: int) -> Case:
    with _mixer(count) as mixer:
        mixer.set_limit("shot", Limit(voices=count, replace=True))
        yield lambda: _plays(mixer, count, key="shot"), lambda: _refill(mixer, count, key="shot")


def small_keys(count: int) -> Case:
    with _mixer(count + 4) as mixer:
        mixer.set_limit("shot", Limit(voices=4, replace=True))
        yield lambda: _plays(mixer, count, key="shot"), lambda: _refill(mixer, count)


def limits(count: int) -> Case:
    with _mixer(count) as mixer:
        _plays(mixer, count, loop=True, key="other")

        yield lambda: mixer.set_limit("shot", Limit(voices=2)), lambda: mixer.set_limit("shot", None)


def owner_steals(count: int) -> Case:
    with tempfile.TemporaryDirectory() as folder, _mixer(count) as mixer:
        write(Path(folder, "mod.wav"), "PCM_16", 1, RATE, 1)
        owner = mixer.owner("mod", count, folder)

        def play() -> None:
            for _ in range(count):
                assert owner.play("mod.wav")

        yield play, lambda: _refill(mixer, count, priority=-1)


def chain(count: int, stop: Callable[[Audio, list[int]], object]) -> Case:
    with _mixer(count) as mixer:
        handles: list[int] = []

        def prepare() -> None:
            handles[:] = [mixer.play("hum")]
            for _ in range(count - 1):
                handles.append(mixer.play("hum", after=handles[-1]))
            _mix(mixer)

        yield lambda: (stop(mixer, handles), mixer.update(0)), prepare


def holds(count: int) -> Case:
    with _mixer(count) as mixer:
        _plays(mixer, count, loop=True)

        def hold() -> None:
            with mixer.hold():
                mixer.update(0)
            mixer.update(0)

        yield hold, lambda: _mix(mixer)


def ducking(count: int) -> Case:
    with _mixer(count) as mixer:
        mixer.group("music").duck_under("dialogue")
        _plays(mixer, count, loop=True, group="dialogue", x=500.0)
        yield lambda: mixer.update(0), lambda: _mix(mixer)


def captions(count: int) -> Case:
    with _mixer(count) as mixer:
        for index in range(count):
            mixer.play("hum", loop=True, caption=f"Line {index}")
        assert len(mixer.captions()) == count
        yield mixer.captions, lambda: _mix(mixer)


def markers(count: int) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "beat.wav"), "PCM_16", 0.1, RATE, 1)
        Path(folder, "sounds.toml").write_text('[beat]\nvariants = ["beat.wav"]\nmarkers = { hit = 0.05 }\n')
        with _mixer(count, root=folder, catalogue="sounds.toml") as mixer:
            heard: list[object] = []
            for _ in range(count):
                mixer.play("beat", loop=True, on_marker=lambda handle, name: heard.append(name))
            mixer.update(0)
            yield lambda: mixer.update(0.1), lambda: mixer.backend.render(RATE // 10)  # type: ignore[attr-defined]
            assert len(heard) >= count


def keyed_loops(count: int, keys: int) -> Case:
    with world(1, count // 10) as mixer:
        ((_, ears),) = esper.get_component(Listener)
        for key in range(keys):
            mixer.set_limit(f"key {key}", Limit(voices=4))
        for index, (x, z) in enumerate(np.random.default_rng(0).uniform(-30, 30, (count, 2)).tolist()):
            esper.create_entity(Sound("hum", loop=True, x=x, z=z, key=f"key {index % keys}"))

        def walk() -> None:
            ears.x += 0.1
            frame(mixer)

        walk()
        yield walk, lambda: _mix(mixer)


def endings(count: int) -> Case:
    with world(1, count + 1) as mixer:

        def prepare() -> None:
            for _ in range(count):
                esper.create_entity(Sound("hum", end=0.002, on_finish="despawn"))
            frame(mixer)
            _mix(mixer)

        yield lambda: (frame(mixer), frame(mixer)), prepare


def kept_worlds(count: int) -> Case:
    with world(1, 32) as mixer:
        names = [f"kept {index}" for index in range(count)]
        for name in names:
            esper.switch_world(name)
            ecs_audio.install(mixer)
            esper.create_entity(Sound("hum", loop=True))
            frame(mixer)
        esper.switch_world("benchmark")
        for _ in range(20):
            frame(mixer)
        yield lambda: frame(mixer), lambda: (frame(mixer), _mix(mixer))
        for name in names:
            esper.delete_world(name)


CASES: list[tuple[str, Callable[[int], Case], int]] = [
    ("{:,} steals", steals, 400),
    ("{:,} steals from loops", lambda count: steals(count, loop=True), 400),
    ("{:,} steals under one key", key_steals, 400),
    ("{:,} plays under a key of 4, beside as many voices", small_keys, 400),
    ("{:,} steals by an owner", owner_steals, 400),
    ("set_limit, beside {:,} voices", limits, 400),
    ("stop_all of {:,} chained voices", lambda count: chain(count, lambda mixer, _: mixer.stop_all()), 300),
    ("stopping them from the end", lambda count: chain(count, lambda mixer, all: [*map(mixer.stop, all[::-1])]), 300),
    ("a hold of {:,} voices, and its release", holds, 400),
    ("an update under duck_under, {:,} voices out of range", ducking, 400),
    ("reading {:,} captions", captions, 100),
    ("an update with {:,} markers heard", markers, 100),
    ("a step among {:,} loops under 4 keys", lambda count: keyed_loops(count, 4), 1000),
    ("a step among {:,} loops, 50 to a key", lambda count: keyed_loops(count, count // 50), 1000),
    ("{:,} Sounds end and despawn", endings, 400),
    ("a frame beside {:,} kept worlds", kept_worlds, 100),
]


def _cost(case: Callable[[int], Case], count: int) -> float:
    with contextlib.contextmanager(case)(count) as (work, prepare):
        return race(work, between=prepare, rounds=5)[0] * 1e3


def rows(word: str = "") -> list[Row]:
    found = []
    logging.disable(logging.WARNING)
    for work, case, count in CASES:
        if word in work:
            usual = _cost(case, count)
            large = _cost(case, 10 * count)
            note = f"at ten times the size: {large:.3g} ({large / usual:.1f}x){' MISSED' * (large > MOST * usual)}"
            found.append(Row(work.format(count), usual, None, "ms", note=note))
    logging.disable(logging.NOTSET)
    return found


if __name__ == "__main__":
    print_rows(rows(*sys.argv[1:2]))
