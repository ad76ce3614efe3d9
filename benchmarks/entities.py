"""The cost of a frame (the pass and the update) by the number of Sounds, beside esper itself and cyal."""

import contextlib
import itertools
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import esper
import numpy as np

import ecs_audio
from benchmarks.measure import RATE, Row, print_rows, race
from benchmarks.openal import OpenAL, cyal, use_own_context
from ecs_audio import Audio, Disabled, Listener, OfflineBackend, Sound, Sounds

COUNTS = (100, 1000, 10_000, 100_000)
MOST_SOURCES = 10_000
# The frame budgets: the most that a pass and an update may cost, as a multiple of the peer, by the number of Sounds.
STILL_BUDGET = {10_000: 13}
MOVING_BUDGET = {1000: 5}
SPAWN_BUDGET = 5
SPAWNED = 500
UNIT = "ns/entity"


@dataclass(slots=True)
class Position:
    x: float
    y: float
    z: float


@contextlib.contextmanager
def world(count: int, voices: int, reach: float = 20, follows: bool = False) -> Iterator[Audio]:
    """Looping emitters, scattered as far as `reach` each way."""
    esper.switch_world("benchmark")
    mixer = ecs_audio.install(backend=OfflineBackend(), max_voices=voices, position=Position if follows else None)
    mixer.load_samples("hum", np.full(RATE, 0.01), RATE)
    esper.create_entity(Listener())
    for x, z in np.random.default_rng(0).uniform(-reach, reach, (count, 2)).tolist():
        esper.create_entity(Sound("hum", loop=True, x=x, z=z), *([Position(x, 0.0, z)] if follows else []))
    frame(mixer)
    assert mixer.backend.render(256).any() and mixer.sounding() == min(count, voices)  # type: ignore[attr-defined]
    yield mixer
    mixer.destroy()
    esper.switch_world("default")
    esper.delete_world("benchmark")


def frame(mixer: Audio) -> None:
    esper.process(1 / 60)
    mixer.update(1 / 60)


def bare_loop() -> None:
    for _entity, _sound in esper.get_component(Sound):
        pass


def rebuild() -> None:
    esper.clear_cache()
    for kind in (Sound, Sounds, Disabled, Listener):
        esper.get_component(kind)


def make_sources(openal: OpenAL, count: int, voices: int) -> list[Any]:
    """As many of the peer's sources play as we have voices."""
    buffer = openal.buffer(np.zeros((RATE, 1), np.float32))
    sources = [openal.play(buffer, 1, (1, 0, 0)) for _ in range(voices)]
    return sources + [openal.cyal.gen_source() for _ in range(count - voices)]


def compare(count: int, voices: int, follows: bool = False) -> Iterator[Row]:
    openal = OpenAL(min(count, MOST_SOURCES))
    pool = make_sources(openal, min(count, MOST_SOURCES), voices)
    places = np.random.default_rng(0).uniform(-20, 20, (count, 2))
    paths = [[(x + step / 100, step / 100, z) for x, z in places.tolist()] for step in range(2)]
    sources = pool * (count // len(pool))
    with world(count, voices, follows=follows) as mixer:
        movers = [component for _, component in esper.get_component(Position if follows else Sound)]
        entities = [entity for entity, _ in esper.get_component(Sound)]

        def move() -> None:
            paths.reverse()
            for mover, (x, y, z) in zip(movers, paths[0], strict=True):
                mover.x = x
                mover.y = y
                mover.z = z
            frame(mixer)

        def move_theirs() -> None:
            for source, place in zip(sources, paths[0], strict=True):
                source.position = place

        def churn() -> None:
            esper.delete_entity(entities.pop(0))
            entities.append(esper.create_entity(Sound("hum", loop=True, x=15.0), *([Position(15, 0, 0)] * follows)))
            frame(mixer)

        def take_orders() -> None:
            """The audio thread's work, as it is on the peer's side too."""
            mixer.backend.render(1)  # type: ignore[attr-defined]

        label = f"{count:,} Sounds, {voices:,} voices" + (", position=" if follows else "")
        for work, ours, theirs, peer, most in [
            ("still", lambda: frame(mixer), bare_loop, "a bare esper loop", {} if follows else STILL_BUDGET),
            ("moving", move, move_theirs, "cyal's position setter", MOVING_BUDGET),
            ("a spawn and a despawn", churn, rebuild, "esper's own rebuild", {}),
        ]:
            mine, other = (
                seconds * 1e9 / count
                for seconds in race(ours, theirs, repeat=max(2, 2000 // count), rounds=15, between=take_orders)
            )
            target = 1 / most[count] if count in most else None
            yield Row(f"{work}: {label}", mine, other, UNIT, peer, target)
    pool.clear(), sources.clear()
    openal.close()


def repeats() -> Iterator[Row]:
    """Sounds that repeat twice a second, a tenth of them in range, while 20 states change on every frame."""
    count = 1000
    openal = OpenAL(count)
    sources = make_sources(openal, count, 32)
    chance = np.random.default_rng(0)
    places = [tuple(place) for place in chance.uniform(-20, 20, (count, 3)).tolist()]

    def theirs() -> None:
        for source, place in zip(sources, places, strict=True):
            source.position = place

    with world(1, 256) as mixer:
        mixer.load_samples("step", np.full(RATE // 5, 0.01), RATE)
        for index in range(20):
            changes = {"gain": {f"group {index % 4}": 0.5}, "low_pass": {f"group {index % 4}": 2000}}
            mixer.states.define(f"state {index}", **changes)  # type: ignore[arg-type]
        for index in range(count):
            x = chance.uniform(1, 40) if index % 10 == 0 else chance.uniform(100, 500)
            esper.create_entity(Sound("step", every=(0.3, 0.7), x=x, group=f"group {index // 10 % 4}"))
        weights = itertools.cycle(chance.random(101).tolist())
        frames: list[tuple[int, float]] = []
        for _ in range(400):
            started = mixer.monitor.voice_accounting().started
            began = time.thread_time()
            for index in range(20):
                mixer.states[f"state {index}"] = next(weights)
            frame(mixer)
            seconds = time.thread_time() - began
            frames.append((mixer.monitor.voice_accounting().started - started, seconds))
            assert mixer.backend.render(RATE // 60).any()  # type: ignore[attr-defined]
        (peer,) = race(theirs, repeat=5)
    starts, costs = np.transpose(frames[60:])
    label = f"{count:,} Sounds that repeat, 20 states"
    quiet = float(np.median(costs[starts == 0]))
    yield Row(
        f"{label}: a frame that starts none",
        quiet * 1e3,
        peer * 1e3,
        "ms",
        "cyal's position setter",
        1 / MOVING_BUDGET[count],
    )
    yield Row(
        f"{label}: the median frame", float(np.median(costs)) * 1e3, None, "ms", note=f"{starts.mean():.1f} starts"
    )
    yield Row(f"{label}: the worst frame", costs.max() * 1e3, None, "ms")
    sources.clear()
    openal.close()


def walk() -> Row:
    with world(10_000, 64, reach=250) as mixer:
        ((_, ears),) = esper.get_component(Listener)

        def step() -> None:
            ears.x = (ears.x + 100.1) % 200 - 100
            frame(mixer)

        walking, still = race(step, lambda: frame(mixer), repeat=60)
    return Row("a listener walking among 10,000 loops, 64 voices", (walking - still) * 1e3, None, "ms over still")


def spawn(kind: str, reach: float, **options: Any) -> Iterator[Row]:
    """The pass that finds new Sounds and, if they are out of range, the next, which tries them again."""
    context = use_own_context()
    buffer = context.gen_buffer()
    buffer.set_data(bytes(2 * RATE), sample_rate=RATE, format=cyal.BufferFormat.MONO16)
    places = (np.random.default_rng(0).uniform(0.5, 1, (SPAWNED, 2)) * reach).tolist()
    sources: list[object] = []
    with world(1, SPAWNED + 1) as mixer:

        def prepare() -> None:
            sources.clear()
            for entity in entities:
                esper.delete_entity(entity)
            frame(mixer)
            mixer.backend.render(1024)  # type: ignore[attr-defined]
            entities[:] = [esper.create_entity(Sound("hum", x=x, z=z, **options)) for x, z in places]

        def theirs() -> None:
            for x, z in places:
                source = context.gen_source()
                source.buffer = buffer
                source.position = (x, 0.0, z)
                source.looping = bool(options)
                source.play()
                sources.append(source)

        entities: list[int] = []
        mine, other = race(lambda: frame(mixer), theirs, rounds=15, between=prepare)
        yield Row(
            f"a frame with {SPAWNED} new {kind}",
            mine * 1e3,
            other * 1e3,
            "ms",
            "cyal makes and plays",
            1 / SPAWN_BUDGET,
        )
        if reach > 50:
            (again,) = race(esper.process, between=lambda: (prepare(), frame(mixer)))
            yield Row("the pass after that", again * 1e3, None, "ms")
        else:
            esper.process()
            assert mixer.sounding() == SPAWNED + 1
    sources.clear()


def spawns() -> list[Row]:
    return [*spawn("one-shots", 20), *spawn("loops", 20, loop=True), *spawn("one-shots out of range", 200)]


def rows(counts: Sequence[int] = COUNTS) -> list[Row]:
    found = [row for count in counts for row in compare(count, 32)]
    found += [row for count in (1000, 10_000) for row in compare(count, 32, follows=True)]
    return [*found, *compare(MOST_SOURCES, MOST_SOURCES), walk(), *spawns(), *repeats()]


if __name__ == "__main__":
    print_rows(rows([int(count) for count in sys.argv[1:]] or COUNTS))
