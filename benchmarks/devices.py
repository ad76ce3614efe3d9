"""Latency, reconnection, a frozen server and the heard clock, on a virtual card: `python -m benchmarks.devices`."""

import argparse
import os
import statistics
import subprocess
import time

import numpy as np

import ecs_audio
from benchmarks.witness import witness
from tests.support import games
from tests.support.soundcard import RATE, SoundCard, wait_until


def clicks(count: int) -> dict[str, list[float]]:
    """Times each click from `play` to the engine, and to a recorder on the sink's monitor."""
    command = ["parec", "-d", "out.monitor", "--format=float32le", "--channels=1", f"--rate={RATE}", "--latency-msec=2"]
    random = np.random.default_rng(0)
    times: dict[str, list[float]] = {"handed": [], "arrived": []}
    with ecs_audio.Audio() as mixer, subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout
        pipe = recorder.stdout.fileno()
        machine = mixer.backend.controller
        os.set_blocking(pipe, False)

        def has_sound() -> bool:
            try:
                return any(os.read(pipe, 1 << 20).strip(b"\0\x80"))
            except BlockingIOError:
                return False

        click = mixer.load_samples("click", np.full(48, 0.5), RATE)
        for _ in range(count):
            games.run(mixer, random.uniform(0.15, 0.2), "idle")
            has_sound()
            began = time.perf_counter()
            mixer.play(click)
            mixer.update()
            while machine.taken() < machine.sent:
                time.sleep(0.0001)
            times["handed"].append(time.perf_counter() - began)
            while not has_sound():
                time.sleep(0.0002)
            times["arrived"].append(time.perf_counter() - began)
        recorder.terminate()
    return times


def spread(seconds: list[float]) -> str:
    return f"median {1000 * statistics.median(seconds):.1f} ms, worst {1000 * max(seconds):.1f} ms"


def latency(card: SoundCard) -> None:
    times = card.launch(clicks, 40).result()
    print(f"play to the callback that mixes it: {spread(times['handed'])}")
    print(f"play to the sink's monitor: {spread(times['arrived'])}")


def restarts(card: SoundCard, count: int) -> None:
    game = card.launch(games.playing_world)
    waits = []
    reports = []
    game.hear()
    for index in range(count):
        time.sleep(0.3)
        card.stop()
        game.hear()
        time.sleep((0.0, 0.3, 1.0, 2.5)[index % 4])
        began = time.perf_counter()
        card.start()
        recorder = card.record()
        wait_until(lambda: recorder.samples().any())  # noqa: B023
        waits.append(time.perf_counter() - began)
        recorder.stop()
        reports.append(game.hear())
    game.tell()
    game.wait()
    first = reports[0]
    last = reports[-1]
    print(f"{count} restarts, from starting the server to sound: {spread(waits)}")
    print(
        f"  longest update {1000 * last['longest_update']:.1f} ms; faults {last['faults']}, reopens {last['reopens']}"
    )
    for name in ("threads", "files", "bytes"):
        print(f"  {name}: {first[name]:,} after the first, {last[name]:,} after the last")


def frozen(card: SoundCard) -> None:
    for destroy in (True, False):
        for pause in (0.0, 3.0):
            game = card.launch(games.leave_when_told, destroy)
            game.hear()
            card.freeze()
            time.sleep(pause)
            game.tell()
            took = game.hear()
            began = time.perf_counter()
            game.wait()
            first = f"destroy {took:.2f} s" if destroy else "no destroy"
            print(f"frozen for {pause:g} s: {first}, exit {time.perf_counter() - began:.2f} s")
            card.thaw()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=20)
    count = parser.parse_args().restarts
    with SoundCard() as card, witness():
        card.start()
        latency(card)
        restarts(card, count)
        frozen(card)
        heard = card.launch(games.heard_times, 10).result()
        print(f"heard_time: at most {1000 * heard['deviation']:.2f} ms from a straight line", end=", ")
        print(f"{1000 * heard['behind']:.1f} ms behind the mix, with {heard['underflows']} underflows")


if __name__ == "__main__":
    main()
