"""The cost of mixing a voice, beside OpenAL Soft. Run with words to pick rows: `python -m benchmarks.voices HRTF`."""

import dataclasses
import re
import sys
from collections.abc import Iterator, Sequence

from benchmarks.measure import RATE, Row, print_rows, race
from benchmarks.scenes import Ours, Scene, Shape, Theirs, pygame_cost
from ecs_audio_backends import library

COUNTS = (32, 256, 1024, 4096)
UNIT = "ns/voice/frame"
FLOOR = 2.0  # For every row that has no higher one, and for every row at 32 voices.
TIMES = "\N{MULTIPLICATION SIGN}"
PLAIN = {
    "pitched mono": Scene(0),
    "unpitched mono": Scene(0, pitched=False),
    "pitched stereo": Scene(0, channels=2),
    "unpitched stereo": Scene(0, pitched=False, channels=2),
}
# Each with its floor, from 256 voices up.
WORK = {
    "pitched mono": (PLAIN["pitched mono"], 3.3),
    "unpitched mono": (PLAIN["unpitched mono"], 4.0),
    "pitched stereo": (PLAIN["pitched stereo"], 3.3),
    "unpitched stereo": (PLAIN["unpitched stereo"], 4.0),
    "44.1 kHz clips": (Scene(0, pitched=False, clip_rate=44_100), 3.0),
    "moving, pitched": (Scene(0, moving=True), 3.3),
    "moving, unpitched": (Scene(0, pitched=False, moving=True), 3.3),
    "low-passed": (Scene(0, low_pass=True), 3.5),
    "low-passed, to a reverb": (Scene(0, low_pass=True, reverb=True), 4.0),
    "low-passed, to a reverb, HRTF": (Scene(0, low_pass=True, reverb=True, hrtf=True), 6.0),
    "low-passed, to a reverb, moving": (Scene(0, low_pass=True, reverb=True, moving=True), FLOOR),
    "low-passed, in four rooms, the peer in one": (Scene(0, low_pass=True, reverb=True, rooms=True), FLOOR),
    "low-passed, by two ways": (Scene(0, low_pass=True, two_ways=True), FLOOR),
    "low-passed, by two ways, moving": (Scene(0, low_pass=True, two_ways=True, moving=True), FLOOR),
    "HRTF": (Scene(0, hrtf=True), 3.0),
    "wide stereo, pitched": (Scene(0, channels=2, wide=True), FLOOR),
    "wide stereo, unpitched": (Scene(0, pitched=False, channels=2, wide=True), FLOOR),
    "wide stereo, HRTF": (Scene(0, channels=2, wide=True, hrtf=True), FLOOR),
    "blocks of 64, pitched": (Scene(0, block=64), FLOOR),
    "blocks of 64, unpitched": (Scene(0, pitched=False, block=64), FLOOR),
    "blocks of 1,024, pitched": (Scene(0, block=1024), FLOOR),
    "blocks of 1,024, unpitched": (Scene(0, pitched=False, block=1024), FLOOR),
    "100-frame loops, pitched": (Scene(0, clip_frames=100), FLOOR),
    "100-frame loops, unpitched": (Scene(0, pitched=False, clip_frames=100), FLOOR),
    "16 groups, unpitched": (Scene(0, pitched=False, groups=16), FLOOR),
    "4 groups with states at weight 0": (Scene(0, groups=4, states=0), 3.0),
    "4 groups muffled by states, the peer unfiltered": (Scene(0, groups=4, states=0.7), FLOOR),
    'quality="high", against bsinc12': (Scene(0, sinc=True), FLOOR),
    'quality="high", half an octave down': (Scene(0, sinc=True, transpose=0.7), FLOOR),
    'quality="high", an octave up': (Scene(0, sinc=True, transpose=2), FLOOR),
    'quality="high", two octaves up': (Scene(0, sinc=True, transpose=4), 1.5),
    'quality="high", three octaves up': (Scene(0, sinc=True, transpose=8), 1.5),
    'quality="high", stereo': (Scene(0, sinc=True, channels=2), FLOOR),
    'quality="high", stereo, an octave up': (Scene(0, sinc=True, channels=2, transpose=2), FLOOR),
}
# The headline rows again, on other scenes: each is a number of voices and a shape.
HEADLINES = ("unpitched mono", "pitched mono", "moving, pitched", 'quality="high", against bsinc12')
OTHER_SCENES = {
    "700 voices of 45 clips": (700, Shape(seed=1)),
    "700 of 45 others": (700, Shape(seed=2)),
    "300 of 12 short clips": (300, Shape(12, 0.1, 0.6, seed=3)),
    "500 anywhere in 45 clips": (500, Shape(starts_within=3.0, seed=4)),
    "400 anywhere in 100 long clips": (400, Shape(100, 2.0, 6.0, 6.0, seed=5)),
}


def costs(scene: Scene, compiled: bool = True) -> tuple[float, float]:
    """Ours and OpenAL Soft's."""
    frames = 1024 * max(1, (3 if scene.moving else 1) * max(2, 4096 // scene.voices) // (1 if compiled else 4))
    library.load()  # It raises, where a mixer would fall back to Python.
    contenders = Ours(scene, frames, compiled), Theirs(scene, frames)
    for contender in contenders:
        contender.run()
        assert abs(contender.render(scene.block)).max() > 0.01, "the mix is silent"
    seconds = race(*(contender.run for contender in contenders), rounds=9 if compiled else 3)
    for contender in contenders:
        assert not scene.reverb or contender.rings(), "the reverb is silent"
        contender.close()
    ours, theirs = (each * 1e9 / frames / scene.voices for each in seconds)
    return ours, theirs


def compiled_rows(words: Sequence[str] = ()) -> Iterator[Row]:
    for name, (scene, floor) in WORK.items():
        for count in COUNTS if name in PLAIN else COUNTS[1:]:
            work = f"{name}, {count:,} voices"
            if all(word in work for word in words):
                ours, theirs = costs(dataclasses.replace(scene, voices=count))
                yield Row(work, ours, theirs, UNIT, "OpenAL Soft", FLOOR if count == 32 else floor)


def other_scene_rows(words: Sequence[str] = ()) -> Iterator[Row]:
    for label, (count, shape) in OTHER_SCENES.items():
        for name in HEADLINES:
            scene, floor = WORK[name]
            work = f"{name}, {label}"
            if all(word in work for word in words):
                ours, theirs = costs(dataclasses.replace(scene, voices=count, shape=shape))
                yield Row(work, ours, theirs, UNIT, "OpenAL Soft", floor)


def uncompiled_rows(words: Sequence[str] = ()) -> Iterator[Row]:
    extra = {
        "3-frame loops, pitched": Scene(0, clip_frames=3),
        **{name: WORK[name][0] for name in ("100-frame loops, pitched", "moving, pitched")},
    }
    for name, scene in {**PLAIN, **extra}.items():
        for count in COUNTS[:3] if name in PLAIN else COUNTS[:1]:
            work = f"compiled=False, {name}, {count:,} voices"
            if all(word in work for word in words):
                ours, theirs = costs(dataclasses.replace(scene, voices=count), compiled=False)
                yield Row(work, ours, theirs, UNIT, "OpenAL Soft", note=f"{ours * count * RATE / 1e9:.0%} of real time")


def pygame_rows(ours: Sequence[Row]) -> Iterator[Row]:
    for count in COUNTS:
        for row in ours:
            if row.work == f"unpitched mono, {count:,} voices":
                yield Row(row.work, row.ours, pygame_cost(Scene(count, pitched=False)), UNIT, "pygame-ce")


def half_core_rows() -> Iterator[Row]:
    """The count is refined by measuring at it, as the cost of a voice depends on how many there are."""
    contenders = {
        "ecs-audio": lambda scene: costs(scene)[0],
        "OpenAL Soft": lambda scene: costs(scene)[1],
        "compiled=False": lambda scene: costs(scene, compiled=False)[0],
        "pygame-ce": pygame_cost,
    }
    for pitched in (True, False):
        for name, cost in contenders.items():
            count = 256
            for _ in range(0 if pitched and name == "pygame-ce" else 3):
                count = min(65535, int(0.5e9 / RATE / cost(Scene(count, pitched))))
            if count != 256:
                yield Row(f"half a core of {name}, {'' if pitched else 'un'}pitched mono", count, None, "voices")


def rows(words: Sequence[str] = ()) -> list[Row]:
    found = [*compiled_rows(words), *other_scene_rows(words)]
    return [*found, *uncompiled_rows(words), *(() if words else (*pygame_rows(found), *half_core_rows()))]


def print_tables(found: Sequence[Row]) -> None:
    """The rows of a whole run, as the tables of docs/performance.md."""
    counts = [f"{COUNTS[0]} voices", *(f"{count:,}" for count in COUNTS[1:])]
    compiled: dict[str, dict[str, str]] = {}
    uncompiled: dict[str, dict[str, str]] = {}
    others: dict[str, dict[str, str]] = {}
    most: dict[str, dict[str, str]] = {}
    for row in found:
        work, _, last = row.work.rpartition(", ")
        count = last if last in counts else last.removesuffix(" voices")
        if row.speed is None:
            most.setdefault(work.removeprefix("half a core of "), {})[last.capitalize()] = f"{row.ours:,}"
        elif last in OTHER_SCENES:
            others.setdefault(last, {})[work] = f"{row.speed:.1f}{TIMES}"
        elif work.startswith("compiled=False"):
            uncompiled.setdefault(work.partition(", ")[2], {})[count] = (
                f"{row.note.split()[0]} ({row.speed:.2f}{TIMES})"
            )
        else:
            cells = compiled.setdefault(work if row.peer_name == "OpenAL Soft" else f"{work}, against pygame-ce", {})
            cells[count] = f"{row.speed:.{2 if row.speed < 1.2 else 1}f}{TIMES} ({row.ours:.2f})"
            cells["Floor"] = f"{row.target:g}{TIMES}" if row.target else ""
    _print_table("Work", [*counts, "Floor"], compiled)
    _print_table("Scene", list(HEADLINES), others)
    _print_table("Mixer", ["Pitched mono", "Unpitched mono"], most)
    _print_table("Work", counts[:3], uncompiled)


def _print_table(corner: str, columns: list[str], table: dict[str, dict[str, str]]) -> None:
    print(f"\n| {' | '.join([corner, *columns])} |\n{'|---' * (1 + len(columns))}|")
    for name, cells in table.items():
        label = re.sub(r"\w+=[^,]+", r"`\g<0>`", name)
        print(f"| {' | '.join([label, *(cells.get(column, '') for column in columns)])} |")


if __name__ == "__main__":
    measured = rows(sys.argv[1:])
    print_rows(measured)
    if not sys.argv[1:]:
        print_tables(measured)
