"""What music costs, and whether its layers starve beside a busy game: `python -m benchmarks.music`."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import esper

import ecs_audio
from benchmarks.measure import RATE, Row, print_rows, race
from tests.support import games, soundcard

LAYERS = 8
FRAME = RATE // 60
Step = Callable[[ecs_audio.Audio], object]


def write_layers(folder: Path, seconds: float) -> None:
    """Stereo Vorbis at 44.1 kHz, so each must be converted too."""
    games.write_vorbis(str(folder / "0.ogg"), seconds)
    for index in range(1, LAYERS + 1):
        shutil.copy(folder / "0.ogg", folder / f"{index}.ogg")


def play_layers(mixer: ecs_audio.Audio, bars: int | None) -> int:
    layers = {str(index): f"{index}.ogg" for index in range(1, LAYERS + 1)}
    handle = mixer.music.play("0.ogg", fade=0, gain=0.1, stream=True, bpm=135, bars=bars, layers=layers)
    for name in layers:
        mixer.music.set_layer(name, 1.0)
    return handle


def beside_a_busy_game(folder: str, seconds: float, load: str, bars: int | None) -> dict[str, float]:
    """For `SoundCard.launch`. `start` is how long the track took to begin, with its files not loaded before."""
    with ecs_audio.Audio(root=folder, backend=ecs_audio.PortAudioBackend(latency=0.08)) as mixer:
        games.run(mixer, 0.3, "idle")
        began = time.perf_counter()
        handle = play_layers(mixer, bars)
        while not mixer.tell(handle):
            games.run(mixer, 0.001, "busy")
        start = time.perf_counter() - began
        games.run(mixer, 0.3, "busy")  # Until it is heard.
        first = mixer.music.beat or 0.0
        clock = mixer.heard_time
        games.run(mixer, seconds, load)
        played = ((mixer.music.beat or 0.0) - first) * 60 / 135 / (mixer.heard_time - clock)
        return {"start": start, "played": played, "starvations": mixer.monitor.voice_accounting().starvations}


def _nothing(mixer: ecs_audio.Audio) -> None:
    pass


def _ask_for_a_change(mixer: ecs_audio.Audio) -> None:
    mixer.music.play("1.ogg", on=16, bpm=135)
    mixer.play(None, at=mixer.music.next("beat"), gain=(mixer.music.beat or 0) % 1)


def _wait_with_stingers(mixer: ecs_audio.Audio, count: int) -> None:
    play_layers(mixer, 4)
    mixer.load_samples("hit", [0.1] * 100, RATE)
    for index in range(count):
        mixer.music.stinger("hit", on=8 + index / 4)


def _queue_tracks(mixer: ecs_audio.Audio, count: int) -> None:
    for index in range(count):
        mixer.music.queue(f"{index % LAYERS}.ogg")


def _swap_tracks(mixer: ecs_audio.Audio) -> None:
    """Each comes back while it fades out."""
    mixer.music.play("1.ogg" if mixer.music.playing == "0.ogg" else "0.ogg", resume=True)


def _frame_times(folder: Path, prepare: Step, each_frame: Step) -> tuple[float, float]:
    """The mean and the worst of the game thread's work in a frame, each the best of five rounds."""
    rounds = []
    for _ in range(5):
        backend = ecs_audio.OfflineBackend()
        times = []
        with ecs_audio.install(root=folder, backend=backend) as mixer:
            prepare(mixer)
            for _ in range(90):
                began = time.thread_time()
                each_frame(mixer)
                esper.process(1 / 60)
                mixer.update(1 / 60)
                times.append(time.thread_time() - began)
                backend.render(FRAME)
        rounds.append((sum(times[5:]) / len(times[5:]), max(times[5:])))
    return min(mean for mean, _ in rounds), min(worst for _, worst in rounds)


def _mixing(folder: Path) -> Row:
    """Decoding is left out of both."""
    backends = ecs_audio.OfflineBackend(), ecs_audio.OfflineBackend()
    with (
        ecs_audio.Audio(root=folder, backend=backends[0]) as ours,
        ecs_audio.Audio(root=folder, backend=backends[1]) as peer,
    ):
        play_layers(ours, 4)
        for index in range(LAYERS + 1):
            peer.play(f"{index}.ogg", loop=True, gain=0.1, stream=True)
        ours.flush()
        peer.flush()
        costs = race(
            lambda: backends[0].render(4096),
            lambda: backends[1].render(4096),
            between=lambda: [backend.catch_up() for backend in backends],
        )
    layered, apart = (1e9 * cost / 4096 for cost in costs)
    return Row(f"mixing a track and {LAYERS} layers", layered, apart, "ns a frame", f"{LAYERS + 1} voices")


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = []
        write_layers(folder, 8)
        cases: list[tuple[str, Step, Step]] = [
            ("no music", _nothing, _nothing),
            ("music with no grid", lambda mixer: mixer.music.play("0.ogg"), _nothing),
            (f"a grid and {LAYERS} layers", lambda mixer: play_layers(mixer, 4), _nothing),
            ("the same, asking for a change and the beat", lambda mixer: play_layers(mixer, 4), _ask_for_a_change),
            ("the same, with a stinger waiting", lambda mixer: _wait_with_stingers(mixer, 1), _nothing),
            ("the same, with 10 stingers waiting", lambda mixer: _wait_with_stingers(mixer, 10), _nothing),
            ("a queue of 10 tracks", lambda mixer: _queue_tracks(mixer, 10), _nothing),
            ("a queue of 100 tracks", lambda mixer: _queue_tracks(mixer, 100), _nothing),
            ("going back to the last track on every frame", _nothing, _swap_tracks),
        ]
        for work, prepare, each_frame in cases:
            mean, worst = _frame_times(folder, prepare, each_frame)
            result.append(Row(f"a frame: {work}", 1e6 * mean, None, "us", note=f"worst {1e6 * worst:.0f}"))
        return [*result, _mixing(folder)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20.0, help="for each row on the sound card")
    seconds = parser.parse_args().seconds
    print_rows(rows())
    if missing := soundcard.missing():
        print(f"\nThe sound card's rows need {missing}.")
        return
    print("\n| loop | game thread | start, ms | played | starvations |\n|---|---|---|---|---|")
    with soundcard.SoundCard() as card:
        card.start()
        write_layers(card.home, 12)
        for bars, load in ((None, "busy"), (5, "busy"), (5, "stalling")):
            result = card.launch(beside_a_busy_game, str(card.home), seconds, load, bars).result()
            figures = f"{1000 * result['start']:.0f} | {result['played']:.1%} | {result['starvations']}"
            print(f"| {'bars and a tail' if bars else 'the whole file'} | {load} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
