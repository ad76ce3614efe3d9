"""Long runs with the engine's bounds checks on.

Random operations, offline or for minutes on the virtual sound card, or an interruption at every point of each call.
"""

import argparse
import collections
import gc
import itertools
import logging
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("ECS_AUDIO_CHECKED", "1")  # Before the library is loaded.

import esper
import numpy as np
import psutil

import ecs_audio
from benchmarks.witness import follows_a_stall, milliseconds, witness
from ecs_audio import OfflineBackend
from ecs_audio_backends import library
from tests.support import interrupted_loads, interruptions
from tests.support.chaos import CONFIG, Chaos, write_files
from tests.support.soundcard import SoundCard

FORMATS: list[dict[str, Any]] = [
    {},
    {"hrtf": True, "doppler": 1},
    {"channels": 6, "quality": "high"},
    {"channels": 1, "frequency": 8000, "max_voices": 3},
    {"channels": 8, "frequency": 96_000, "axes": "screen", "max_voices": 200},
]


def fail_on_engine_errors() -> None:
    """The checked library aborts on an index out of bounds. Without it, the soak would prove nothing of the kind."""
    library.load()
    logging.getLogger("ecs_audio").setLevel(logging.ERROR)


def offline(operations: int, seed: int, compiled: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for index, format in enumerate(FORMATS):
            backend = OfflineBackend(compiled)
            loud = 0
            with ecs_audio.install(backend=backend, root=folder, **CONFIG, **format) as mixer:
                chaos = Chaos(mixer, seed + index)
                renders = operations // len(FORMATS) // 10
                for _ in range(renders):
                    for _ in range(10):
                        chaos.step()
                    frames = chaos.random.choice([0, 1, 7, 64, 256, 300, 800])
                    mixer.update(frames / mixer.frequency)
                    peak = np.abs(backend.render(frames)).max(initial=0)
                    assert peak <= 1, f"a sample of {peak}"
                    loud += peak > 0
                assert loud > renders / 10, "the soak was mostly silent"
                chaos.wind_down(lambda backend=backend: backend.render(2048))  # type: ignore[misc]
                print(f"{format or 'defaults'}: {10 * renders:,} operations, {mixer.time:.0f} s of sound", flush=True)


def _rounds(names: list[str], folder: Path, seed: int) -> dict[str, list[tuple[str, int]]]:
    """Every point of the calls, in three rounds, so that those most likely to show something new come first."""
    new_lines: list[tuple[str, int]] = []
    shared_lines: list[tuple[str, int]] = []
    repeats: list[tuple[str, int]] = []
    calls_at: dict[object, set[str]] = collections.defaultdict(set)
    points = [(name, *each) for name in names for each in enumerate(interruptions.list_points(name, folder))]
    random.Random(seed).shuffle(points)
    for name, point, place in points:
        if name in calls_at[place]:
            repeats.append((name, point))
        elif calls_at[place]:
            shared_lines.append((name, point))
        else:
            new_lines.append((name, point))
        calls_at[place].add(name)
    return {"each line": new_lines, "each line in each other call": shared_lines, "each later visit": repeats}


def _fails(check: Callable[..., object], *arguments: object) -> bool:
    try:
        check(*arguments)
    except Exception as error:
        print(f"{check.__name__}{arguments}: {error!r:.300}", flush=True)
        return True
    return False


def interrupt_everywhere(names: list[str], rounds: int, stride: int, seed: int) -> bool:
    """Breaks into each call at every `stride`th point, in both ways. Returns whether all went well."""
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        interruptions.write_files(folder)
        for (name, backend), with_finalizer in itertools.product(interrupted_loads.CASES, (False, True)):
            failures += _fails(interrupted_loads.break_into, name, backend, folder, stride, with_finalizer)
        print(f"the loads: {failures} failures", flush=True)
        all_rounds = _rounds(names, folder, seed)
        gc.freeze()  # Each scene sets off the collector, which need not walk the imported modules each time.
        for title, points in list(all_rounds.items())[:rounds]:
            tried = points[::stride]
            for break_in in (interruptions.interrupt, interruptions.finalize):
                for count, (name, point) in enumerate(tried, 1):
                    failures += _fails(break_in, name, point, folder)
                    if count % 2000 == 0 or count == len(tried):
                        print(f"{title}, {break_in.__name__}: {count:,} of {len(tried):,} points", flush=True)
    return not failures


def on_the_card(seconds: float, seed: int, latency: float) -> dict[str, Any]:
    fail_on_engine_errors()
    backend = ecs_audio.PortAudioBackend(latency=latency)
    with tempfile.TemporaryDirectory() as folder, ecs_audio.install(root=folder, backend=backend, **CONFIG) as mixer:
        write_files(Path(folder))
        chaos = Chaos(mixer, seed)
        megabytes = []
        operations = 0
        underflows: list[tuple[float, float]] = []  # Between which two looks each came.
        began = time.perf_counter()
        looked = time.monotonic()
        while (elapsed := time.perf_counter() - began) < seconds:
            for _ in range(20):
                chaos.step()
            operations += 20
            esper.process()
            mixer.update()
            time.sleep(1 / 60)
            before = looked
            looked = time.monotonic()
            underflows += [(before, looked)] * (mixer.output.status().glitches - len(underflows))
            if elapsed >= (len(megabytes) + 1) * seconds / 10.1:
                gc.collect()
                megabytes.append(round(psutil.Process().memory_info().rss / 1e6))
        status = mixer.output.status()
        chaos.wind_down(lambda: time.sleep(0.1))
        return {"operations": operations, "state": status.state, "underflows": underflows, "resident MB": megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--operations", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--uncompiled", action="store_true")
    parser.add_argument("--card", type=float, metavar="SECONDS")
    parser.add_argument("--latency", type=float, default=0.02, help="on the card")
    parser.add_argument("--interruptions", nargs="*", metavar="CALL", help="all the calls, unless some are named")
    parser.add_argument("--stride", type=int, default=1, help="between the points that are interrupted")
    parser.add_argument("--rounds", type=int, default=3, help="1: each line; 2: in each call; 3: every point")
    arguments = parser.parse_args()
    if arguments.interruptions is not None:
        fail_on_engine_errors()
        names = arguments.interruptions or list(interruptions.CALLS)
        sys.exit(0 if interrupt_everywhere(names, arguments.rounds, arguments.stride, arguments.seed) else 1)
    if arguments.card is None:
        fail_on_engine_errors()
        offline(arguments.operations, arguments.seed, not arguments.uncompiled)
        return
    with SoundCard() as card, witness() as stalls:
        card.start()
        game = card.launch(on_the_card, arguments.card, arguments.seed, arguments.latency)
        result = game.hear()
        game.wait()
    spans = result["underflows"]
    result["underflows"] = len(spans)
    result["of them just after a stall"] = sum(follows_a_stall(*span, stalls) for span in spans)
    result["stalls of the machine, ms"] = milliseconds(stalls)
    print(result)
    if result["underflows"] or result["state"] != "playing":
        sys.exit(1)


if __name__ == "__main__":
    main()
