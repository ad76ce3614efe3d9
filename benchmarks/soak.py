"""Long runs with the engine's bounds checks on.

Random operations, offline or for minutes on the virtual sound card, or an interruption at every point of each call.
"""

import argparse
import gc
import itertools
import logging
import os
import sys
import tempfile
import time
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
from tests.support import interruptions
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


def interrupt_everywhere(names: list[str], stride: int, seed: int) -> bool:
    """Breaks into each call at every `stride`th point, in both ways. Returns whether all went well."""
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        interruptions.write_files(folder)
        for name in names:
            points = range(seed % stride, interruptions.count_points(name, folder), stride)
            for point, break_in in itertools.product(points, (interruptions.interrupt, interruptions.finalize)):
                try:
                    break_in(name, point, folder)
                except Exception as error:
                    failures += 1
                    print(f"{break_in.__name__}({name!r}, {point}): {error!r:.200}", flush=True)
            print(f"{name}: {len(points):,} points", flush=True)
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
    arguments = parser.parse_args()
    if arguments.interruptions is not None:
        fail_on_engine_errors()
        names = arguments.interruptions or list(interruptions.CALLS)
        sys.exit(0 if interrupt_everywhere(names, arguments.stride, arguments.seed) else 1)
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
