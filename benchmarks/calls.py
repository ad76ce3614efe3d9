"""What the game's thread pays for each call, beside cyal."""

from collections.abc import Callable
from functools import partial

import esper
import numpy as np

import ecs_audio
from benchmarks.measure import RATE, Row, print_rows, race
from benchmarks.openal import cyal, use_own_context
from ecs_audio import Audio, Limit, Listener, OfflineBackend

CALLS = 1000
SAMPLES = np.full((RATE, 1), 0.1, np.float32)
X, Y, Z = np.array([1.0, 2.0, 3.0])


def rows() -> list[Row]:
    found = []

    def compare(work: str, ours: object, theirs: object, calls: int, most: float) -> None:
        mine, peer = (seconds * 1e9 / calls for seconds in race(ours, theirs, rounds=25))  # type: ignore[arg-type]
        found.append(Row(work, mine, peer, "ns", "cyal", 1 / most))
        mixer.update(0)
        backend.render(256)

    backend = OfflineBackend()
    context = use_own_context()
    mixer = Audio(backend=backend, max_voices=4097)
    clip = mixer.load_samples("clip", SAMPLES, RATE)
    buffer = context.gen_buffer()
    buffer.set_data(bytes(2 * RATE), sample_rate=RATE, format=cyal.BufferFormat.MONO16)

    play = mixer.play
    plays: dict[str, Callable[[], int]] = {
        "a loop": lambda: play(clip, gain=0.5, pitch=1.1, x=1.0, y=2.0, z=3.0, loop=True),
        "a one-shot": lambda: play(clip, gain=0.5, pitch=1.1, x=1.0, y=2.0, z=3.0, loop=False),
        "with a limited key": lambda: play(clip, gain=0.5, pitch=1.1, x=1.0, y=2.0, z=3.0, key="shot"),
        "with a variance": lambda: play(clip, gain=0.5, pitch=1.1, x=1.0, y=2.0, z=3.0, pitch_variance=0.1),
        "with numpy's numbers": lambda: play(clip, gain=0.5, pitch=1.1, x=X, y=Y, z=Z),
    }

    def play_and_stop(start: Callable[[], int]) -> None:
        for _ in range(CALLS // 10):
            mixer.stop(start())
        assert mixer.last_refusal is None

    def source_life(loop: bool) -> None:
        for _ in range(CALLS // 10):
            source = context.gen_source()
            source.buffer = buffer
            source.gain = 0.5
            source.pitch = 1.1
            source.looping = loop
            source.position = (1.0, 2.0, 3.0)
            source.play()
            source.stop()
            del source

    def compare_plays(where: str) -> None:
        for kind, start in plays.items():
            ours = partial(play_and_stop, start)
            theirs = partial(source_life, kind == "a loop")
            compare(f"play and stop {kind}{where}", ours, theirs, CALLS // 10, 3)

    mixer.set_limit("shot", Limit(voices=4))
    compare_plays("")

    handles: list[int] = []
    sources = []
    for count in (256, 4096):
        while len(handles) < count:
            handles.append(mixer.play(clip, loop=True, x=1.0))
            sources.append(context.gen_source())
            sources[-1].buffer = buffer
            sources[-1].looping = True
            sources[-1].play()
        mixer.update(0)
        backend.render(256)
        array = np.array(handles)
        places = np.random.default_rng(0).uniform(-9, 9, (count, 3))
        points = list(map(tuple, places.tolist()))

        def their_positions(points: list[tuple[float, ...]] = points) -> None:
            for source, point in zip(sources, points, strict=True):
                source.position = point

        def bulk(array: np.ndarray = array, places: np.ndarray = places) -> None:
            mixer.bulk.set_positions(array, places)

        if count == 256:

            def our_positions(points: list[tuple[float, ...]] = points) -> None:
                for handle, (x, y, z) in zip(handles, points, strict=True):
                    mixer.set_position(handle, x, y, z)

            def our_gains() -> None:
                for handle in handles:
                    mixer.set_gain(handle, 0.5)

            def their_gains() -> None:
                for source in sources:
                    source.gain = 0.5

            def our_pitches() -> None:
                for handle in handles:
                    mixer.set_pitch(handle, 1.5)

            def their_pitches() -> None:
                for source in sources:
                    source.pitch = 1.5

            compare("set_position", our_positions, their_positions, count, 3)
            compare("set_gain", our_gains, their_gains, count, 3)
            compare("set_pitch", our_pitches, their_pitches, count, 3)
        compare(f"bulk.set_positions, for each of {count:,} voices", bulk, their_positions, count, 0.2)
        (idle,) = race(lambda: mixer.update(1 / 60), repeat=200)
        found.append(Row(f"update with nothing changed, {count:,} voices", idle * 1e9, None, "ns"))
    sources.clear()
    mixer.stop_all()
    esper.switch_world("benchmark")
    ecs_audio.install(mixer)
    esper.create_entity(Listener())
    compare_plays(", in a world")
    mixer.destroy()
    esper.switch_world("default")
    esper.delete_world("benchmark")
    return found


if __name__ == "__main__":
    print_rows(rows())
