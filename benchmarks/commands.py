"""What the command line and a new mixer cost, at a usual size and at ten times it."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import esper

import ecs_audio
from benchmarks.feature_frames import write_groups
from benchmarks.loading import write
from benchmarks.measure import race
from ecs_audio import cli


def _command(*arguments: object) -> float:
    """Milliseconds, without the start of Python, which `benchmarks.startup` times."""

    def run() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            assert cli.main(list(map(str, arguments))) == 0

    return 1e3 * race(run, rounds=2, between=esper.clear_database)[0]


def in_a_folder(cost: Callable[[Path, int], float]) -> Callable[[int], float]:
    def run(count: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return cost(Path(folder), count)

    return run


def _write_mix(folder: Path, count: int) -> Path:
    """A catalogue with this many sounds that repeat, and a fifth as many groups and a twentieth as many states."""
    catalogue = write_groups(folder / "sounds.toml", count // 5)
    first = write(folder / "0.ogg", "VORBIS", 0.5, 44_100, 1)
    for index in range(1, count):
        shutil.copy(first, first.with_stem(str(index)))
    with catalogue.open("a") as file:
        for index in range(count):
            file.write(f'[sound{index}]\npath = "{index}.ogg"\ngroup = "group{index // 10}"\nevery = [0.5, 1]\n')
        for index in range(count // 20):
            file.write(f"[states.state{index}]\ngain = {{ group{index} = 0.5 }}\nlow_pass = {{ group0 = 800 }}\n")
    return catalogue


@in_a_folder
def check(folder: Path, count: int) -> float:
    return _command("check", _write_mix(folder, count), "--root", folder)


@in_a_folder
def info(folder: Path, seconds: int) -> float:
    return _command("info", write(folder / "clip.flac", "PCM_16", seconds, 44_100, 2))


def demo() -> float:
    with tempfile.TemporaryDirectory() as folder:
        return _command("demo", "--output", Path(folder, "demo.wav"))


@in_a_folder
def install(folder: Path, count: int) -> float:
    """Each replaces the mixer before it."""
    catalogue = _write_mix(folder, count)
    esper.switch_world("benchmark")
    (seconds,) = race(
        lambda: ecs_audio.install(backend=ecs_audio.OfflineBackend(), root=folder, catalogue=catalogue), rounds=3
    )
    ecs_audio.of().destroy()  # type: ignore[union-attr]
    esper.switch_world("default")
    esper.delete_world("benchmark")
    return 1e3 * seconds
