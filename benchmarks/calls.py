"""What a frame full of calls on the mixer costs the game's thread, beside cyal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import esper
import numpy as np

import ecs_audio
from benchmarks.entities import Position
from benchmarks.measure import RATE, Row, print_rows, race
from benchmarks.openal import cyal, use_own_context
from ecs_audio import Audio, Limit, Listener, OfflineBackend

BUDGET = 6
"""A frame of 100 plays and stops, with its pass and its update, may cost this many times cyal's."""
SAMPLES = np.full((RATE, 1), 0.1, np.float32)
PLAIN = {"gain": 0.5, "pitch": 1.1, "x": 1.0, "y": 2.0, "z": 3.0}
PLAYS: dict[str, dict[str, Any]] = {
    "one-shots": PLAIN,
    "loops": {**PLAIN, "loop": True},
    "with a limited key": {**PLAIN, "key": "shot"},
    "with a variance": {**PLAIN, "pitch_variance": 0.1},
    "with numpy's numbers": {name: np.float64(value) for name, value in PLAIN.items()},
}


class Contest:
    """A mixer in a world, and cyal, each with the same clip."""

    def __init__(self) -> None:
        self.backend = OfflineBackend()
        self.mixer: Audio = ecs_audio.install(backend=self.backend, max_voices=4096, position=Position)
        self.mixer.load_samples("clip", SAMPLES, RATE)
        self.mixer.set_limit("shot", Limit(voices=4))
        self.player = esper.create_entity(Listener())
        self.context = use_own_context()
        self.buffer = self.context.gen_buffer()
        self.buffer.set_data(bytes(2 * RATE), sample_rate=RATE, format=cyal.BufferFormat.MONO16)

    def compare(self, work: str, ours: Callable[[], None], theirs: Callable[[], None], budget: float = 0) -> Row:
        def frame() -> None:
            ours()
            esper.process()
            self.mixer.update(1 / 60)

        mine, peer = race(frame, theirs, rounds=100, between=lambda: self.backend.render(256))
        return Row(work, mine * 1e3, peer * 1e3, "ms", "cyal", 1 / budget if budget else None)

    def start_source(self, loop: bool) -> Any:
        source = self.context.gen_source()
        source.buffer = self.buffer
        source.gain = 0.5
        source.pitch = 1.1
        source.looping = loop
        source.position = (1.0, 2.0, 3.0)
        source.play()
        return source

    def plays_and_stops(self, kind: str, count: int, note: str = "") -> Row:
        mixer = self.mixer
        options = PLAYS[kind]

        def ours() -> None:
            for _ in range(count):
                mixer.stop(mixer.play("clip", **options))
            assert mixer.last_refusal is None

        def theirs() -> None:
            for _ in range(count):
                self.start_source("loop" in options).stop()

        return self.compare(f"{count:,} plays and stops, {kind}{note}", ours, theirs, BUDGET)

    def moves(self, count: int) -> list[Row]:
        mixer = self.mixer
        handles = [mixer.play("clip", loop=True, x=1.0) for _ in range(count)]
        sources = [self.start_source(loop=True) for _ in range(count)]
        places = np.random.default_rng(0).uniform(-9, 9, (count, 3))
        points = list(map(tuple, places.tolist()))

        def one_by_one() -> None:
            for handle, point in zip(handles, points, strict=True):
                mixer.set_position(handle, *point)

        def theirs() -> None:
            for source, point in zip(sources, points, strict=True):
                source.position = point

        in_bulk = partial(mixer.bulk.set_positions, np.array(handles), places)
        found = [
            self.compare(f"{count:,} voices moved by set_position", one_by_one, theirs),
            self.compare(f"{count:,} voices moved by bulk.set_positions", in_bulk, theirs),
        ]
        mixer.stop_all()
        return found


def rows() -> list[Row]:
    esper.switch_world("benchmark")
    contest = Contest()
    found = [contest.plays_and_stops(kind, 100) for kind in PLAYS]
    found += [contest.plays_and_stops("one-shots", 1000), *contest.moves(256), *contest.moves(2560)]
    esper.add_component(contest.player, Position(0.0, 0.0, 0.0))
    found.insert(len(PLAYS), contest.plays_and_stops("one-shots", 100, ", the Listener following position="))
    contest.mixer.destroy()
    esper.switch_world("default")
    esper.delete_world("benchmark")
    return found


if __name__ == "__main__":
    print_rows(rows())
