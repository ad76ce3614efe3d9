"""What states cost: on the game's thread when their weights are written on every frame, and in the mix."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.measure import RATE, Row, print_rows, race
from ecs_audio import Audio, OfflineBackend

GROUPS = ("master", "music", "sfx", "speech", "ambience", "ui", "steps", "weapons")
FRAME = RATE // 60


def define_states(mixer: Audio, count: int, seed: int = 0) -> None:
    """Each turns down one or two groups. Half of them also muffle one, and a fifth also slow one."""
    random = np.random.default_rng(seed)
    mixer.group("steps").parent = mixer.group("weapons").parent = "sfx"
    for index in range(count):
        first, second, third = random.choice(GROUPS, 3).tolist()
        mixer.states.define(
            f"state {index}",
            fade=random.uniform(0.1, 0.5),
            gain={first: random.uniform(0.7, 1), second: random.uniform(0.7, 1)},
            low_pass={third: random.uniform(500, 5000)} if index % 2 else None,
            pitch={third: random.uniform(0.9, 1)} if index % 5 == 0 else None,
        )


def weights_of(kind: str, count: int) -> Iterator[list[float]]:
    """A list for each frame. Steady ones stay as they are, drifting ones follow slow sines, and random ones leap."""
    random = np.random.default_rng(1)
    phases = random.uniform(0, 2 * np.pi, count)
    weights = {
        "steady": np.tile(phases > np.pi, (240, 1)) * 1.0,
        "drifting": 0.5 + 0.5 * np.sin(phases + np.linspace(0, 2 * np.pi, 240)[:, None]),
        "random": random.random((240, count)),
    }
    return itertools.cycle(weights[kind].tolist())


def playing_mixer(states: int) -> tuple[Audio, Any]:
    backend: Any = OfflineBackend()
    mixer = Audio(backend=backend)
    define_states(mixer, states)
    play_voices(mixer, backend)
    return mixer, backend


def play_voices(mixer: Audio, backend: Any, voices: int = 100) -> None:
    noise = mixer.load_samples("noise", np.random.default_rng(0).uniform(-0.05, 0.05, RATE), RATE)
    for index in range(voices):
        mixer.play(noise, loop=True, group=GROUPS[index % len(GROUPS)], x=index % 9 - 4, start=index / voices)
    mixer.update(0)
    assert backend.render(FRAME).any()


def writing(count: int, kind: str) -> Row:
    mixer, backend = playing_mixer(count)
    names = list(mixer.states)
    weights = weights_of(kind, count)

    def frame() -> None:
        for name, weight in zip(names, next(weights), strict=True):
            mixer.states[name] = weight
        mixer.update(1 / 60)

    with mixer:
        costs = [race(frame, rounds=1, between=lambda: backend.render(FRAME))[0] * 1e3 for _ in range(150)][30:]
        assert backend.render(FRAME).any()
    work = f"{count} {kind} states, all written on each frame, over 100 voices"
    return Row(work, float(np.median(costs)), None, "ms a frame", note=f"worst {max(costs):.2f}")


def mixing(weight: float) -> Row:
    """The states have been in force, and have then gone to `weight`.

    The voices start after that. One that has ever been pitched lies between two samples, and is mixed as pitched.
    """
    (mixer, backend), (plain, plain_backend) = playing_mixer(20), playing_mixer(0)
    with mixer, plain:
        for each in (1.0, weight):
            for name in mixer.states:
                mixer.states[name] = each
            mixer.update(0)
            backend.render(RATE)
        mixer.stop_all()
        play_voices(mixer, backend)
        ours, theirs = race(lambda: backend.render(4096), lambda: plain_backend.render(4096), rounds=41)
    work = f"mixing 100 voices under 20 states at weight {weight:g}"
    return Row(work, ours * 1e9 / 4096, theirs * 1e9 / 4096, "ns a frame", "no states", None if weight else 0.97)


def rows() -> list[Row]:
    written = [writing(count, kind) for count in (20, 200) for kind in ("steady", "drifting", "random")]
    return [*written, mixing(0), mixing(1)]


if __name__ == "__main__":
    print_rows(rows())
