"""Seeded random operations over the whole API. The soak and the property tests share them."""

import dataclasses
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import esper
import numpy as np

import ecs_audio
from ecs_audio import (
    Audio,
    Compressor,
    Cue,
    Delay,
    Disabled,
    HighPass,
    Limit,
    Listener,
    LowPass,
    Reverb,
    Sound,
    Sounds,
    Walls,
    Zone,
)
from tests.support.rig import RATE

GROUPS = ("a", "b", "c", "music", "master")
FILES = {
    "short.wav": (900, 1, RATE),
    "other.flac": (30_001, 2, 44_100),
    "long.ogg": (400_000, 2, 44_100),
    "long.wav": (600_000, 1, RATE),
}
CATALOGUE = {"id": {"variants": ["short.wav", "other.flac", "tiny"], "pitch_variance": 0.3, "max_concurrent": 3}}
CATALOGUE["id"]["markers"] = {"first": 0, "second": 0.01}
CONFIG = {"catalogue": CATALOGUE, "stream_seconds": 2, "cache_bytes": 1 << 20, "seed": 0}
PIECES: dict[str, dict[str, Any]] = {
    "noise": {"bpm": 1999, "beats_per_bar": 2, "bars": 1, "first_beat": 0.01, "layers": {"top": "noise"}},
    "wide": {"bpm": 1234},
    "other.flac": {"bpm": 777, "first_beat": 0.1, "layers": {"top": "other.flac"}},
}
_MOST_ENTITIES = 40


def write_files(folder: Path) -> None:
    noise = np.random.default_rng(0)
    for name, (frames, channels, rate) in FILES.items():
        samples = noise.uniform(-0.3, 0.3, (frames, channels))
        (folder / name).write_bytes(ecs_audio.encode(samples, rate, name.rpartition(".")[2]))


class Chaos:
    """It drives a mixer that is installed in the current world. `wild` adds extreme and invalid values."""

    def __init__(self, mixer: Audio, seed: int, wild: bool = True) -> None:
        self.mixer, self.random, self.wild = mixer, random.Random(seed), wild
        noise = np.random.default_rng(seed)
        for name, shape in {"empty": 0, "one": 1, "tiny": (3, 2), "noise": 5000, "wide": (7001, 2)}.items():
            mixer.load_samples(name, noise.uniform(-0.5, 0.5, shape), RATE)
        self.feed = mixer.open_feed("feed", 22_050)
        self.owner = mixer.owner("mod", max_voices=3)
        mixer.states.define("hurt", fade=0.02, gain={"a": 0.5}, low_pass={"b": 600, "master": 3000}, pitch={"c": 0.8})
        self.handles, self.leases, self.ends_owed = [0], list[ecs_audio.Lease](), set[int]()
        self._provoked = False
        """This step has passed something that may rightly be refused."""
        self.saved = ecs_audio.snapshot()
        self.walls = Walls(noise.choice([0, 0, 0, 0, 0.3, 0.7, 1], (20, 20)), tile=3, origin=(-30, -30))
        self.walls.absorption = 0.5
        self.zone = Zone(size=(30, 30), fade=5, reverb=Reverb(0.2))
        self.build_level()
        weighted = [
            (self.start, 8),
            (self.change_voice, 14),
            (self.change_mix, 4),
            (self.change_music, 1.5),
            (self.change_world, 8),
            (self.rare, 0.15),
        ]
        self._actions, self._weights = zip(*weighted, strict=True)

    def build_level(self) -> None:
        for component in (Listener(), self.walls, self.zone):
            esper.create_entity(component)

    def step(self) -> None:
        action = self.random.choices(self._actions, self._weights)[0]
        self._provoked = False
        try:
            action()
        except ValueError:
            if not self._provoked:
                raise

    def one_of(self, *choices: Callable[[], object]) -> None:
        self.random.choice(choices)()

    def number(self, low: float, high: float, *extremes: float) -> float:
        if self.wild and self.random.random() < 0.05:
            value = self.random.choice([0, float("nan"), -1, float("inf"), 1e-30, *extremes])
            self._provoked |= value not in extremes and not low <= value <= high
            return value
        return self.random.uniform(low, high)

    def seconds(self) -> float:
        return self.random.choice([0, self.number(0, 0.004), self.number(0, 0.2, 1e8)])

    def coordinate(self) -> float:
        return self.number(-35, 35, 1e9)

    def gain(self) -> float:
        return self.number(0, 1, 1e4)

    def pitch(self) -> float:
        return self.random.choice([1, self.number(0.5, 2, 1 / 256, 16)])

    def clip(self) -> str:
        names = [
            "empty",
            "one",
            "tiny",
            "noise",
            "wide",
            "id",
            "short.wav",
            "other.flac",
            "feed",
            "long.ogg",
            "long.wav",
            "gone",
        ]
        return self.random.choices(names, [1, 2, 4, 12, 12, 4, 4, 4, 1, 0.3, 0.7, 0.2])[0]

    def options(self, share: float = 0.25) -> dict[str, Any]:
        pick = self.random.choice
        makers: dict[str, Callable[[], Any]] = {
            **dict.fromkeys(["gain", "left", "right"], self.gain),
            **dict.fromkeys(["start", "end", "loop_start", "fade_in"], self.seconds),
            **dict.fromkeys("xyz", self.coordinate),
            **dict.fromkeys(["loop", "stereo", "spatial"], lambda: pick([True, True, False])),
            "pitch": self.pitch,
            "group": lambda: pick(GROUPS),
            "key": lambda: "key",
            "priority": lambda: pick([-1, 0, 1]),
            "occlusion": lambda: pick([0, self.number(0, 1)]),
            "low_pass": lambda: self.number(100, 30_000, 1),
            "extent": lambda: (self.number(0, 9), self.number(0, 9, 1e9)),
            "gain_variance": lambda: self.number(0, 1),
            "start_variance": self.seconds,
            "caption": lambda: pick(["one", "other"]),
            "doppler": lambda: pick([0, 1, 100]),
            "walls": lambda: pick([True, False]),
            "rolloff": lambda: self.number(0, 3, 1e3),
            "distance_model": lambda: pick(["linear", "inverse"]),
            "cone": lambda: (pick([0, 90]), pick([90, 360]), 0.1),
            "direction": lambda: (self.coordinate(), self.coordinate()),
        }
        return {name: make() for name, make in makers.items() if self.random.random() < share}

    def handle(self) -> int:
        return self.random.choice(self.handles)

    def soon(self) -> float | None:
        return max(0, self.mixer.time + self.random.uniform(-0.02, 0.05)) if self.random.random() < 0.2 else None

    def start(self) -> None:
        after, name = (self.handle() if self.random.random() < 0.1 else None), self.random.choice([None] * 9 + ["name"])
        handle = self.mixer.play(
            self.clip(), self.ends_owed.remove, at=self.soon(), after=after, name=name, **self.options()
        )
        if handle:
            self.ends_owed.add(handle)
            self.handles = [*self.handles[-15:], handle]

    def change_voice(self) -> None:
        mixer, handle = self.mixer, self.handle()
        self.one_of(
            lambda: mixer.stop(handle, self.seconds(), at=self.soon()),
            lambda: mixer.pause(handle),
            lambda: mixer.resume(handle, at=self.soon()),
            lambda: mixer.set_gain(handle, self.gain(), self.seconds()),
            lambda: mixer.set_pitch(handle, self.pitch(), self.seconds()),
            lambda: mixer.set_position(handle, self.coordinate(), self.coordinate(), self.coordinate()),
            lambda: mixer.set_stereo(handle, self.gain(), self.gain()),
            lambda: mixer.set_gain(handle, self.gain(), self.seconds(), at=self.soon()),
            lambda: mixer.set_low_pass(handle, self.number(100, 30_000), self.seconds()),
            lambda: mixer.set_occlusion(handle, self.number(0, 1)),
            lambda: mixer.clear_spatial(handle),
            lambda: mixer.set_loop(handle, not mixer.looping(handle)),
            lambda: mixer.seek(handle, self.random.choice([self.seconds(), self.number(0, 8)])),
            lambda: (mixer.tell(handle, heard=True), ecs_audio.why_silent(handle)),
            lambda: mixer.bulk.set_positions(self.handles, [[self.coordinate()] * 3] * len(self.handles)),
            lambda: mixer.bulk.set_gains(self.handles, [self.gain()] * len(self.handles)),
            mixer.flush,
        )

    def change_music(self) -> None:
        music, pick = self.mixer.music, self.random.choice
        clip, piece = pick([(self.clip(), dict[str, Any]()), *PIECES.items()])
        on: Any = pick([None, None, "end", "beat", "bar", 0.5, 3])

        def play() -> None:
            restart, in_step, resume = (self.random.random() < 0.3 for _ in range(3))
            handle = music.play(clip, self.seconds(), restart, on=on, in_step=in_step, resume=resume, **piece)
            self.handles.append(handle)

        self.one_of(
            play,
            play,
            lambda: music.set_layer("top", self.gain(), self.seconds(), on),
            lambda: self.handles.append(music.stinger(self.clip(), on)),
            lambda: len(music.queued) < 3 and self.handles.append(music.queue(clip, **piece)),
            lambda: pick([music.pause, music.resume, music.resume])(),
            lambda: music.stop(self.seconds()) if self.random.random() < 0.3 else music.next(on or "beat"),
        )

    def change_mix(self) -> None:
        mixer, pick = self.mixer, self.random.choice
        name = pick(GROUPS)
        group, seldom = mixer.group(name), self.random.random() < 0.15

        def effect() -> Any:
            hertz, share = self.number(30, 9000, 1, 1e6), self.number(0, 0.9)
            return pick(
                [
                    lambda: LowPass(hertz),
                    lambda: HighPass(hertz),
                    lambda: Delay(0.001 + share / 20, share),
                    lambda: Reverb(0.2 + share),
                    lambda: Compressor(0.01 + share),
                ]
            )()

        def lineage(member: str | None) -> list[str]:
            return [member, *lineage(mixer.group(member).parent)] if member else ["master"]

        def reparent() -> None:
            parent = pick([None, *GROUPS])
            self._provoked = parent is not None and name in lineage(parent)
            group.parent = parent

        def lease() -> None:
            self._provoked = seldom and (name in lineage("a") or "a" in lineage(name))
            self.leases.append(
                pick([mixer.hold, group.duck, lambda: group.duck_under("a")])() if seldom else group.duck(1)
            )
            if len(self.leases) > 2:
                self.leases.pop(0).release()

        self.one_of(
            lambda: mixer.set_group_gain(name, self.gain(), self.seconds()),
            lambda: mixer.set_group_muted(name, seldom),
            lambda: mixer.pause_group(name) if seldom else mixer.resume_group(name),
            lambda: seldom and mixer.stop_group(name, self.seconds()),
            reparent,
            lambda: mixer.set_group_pitch(name, self.pitch(), self.seconds()),
            lambda: setattr(group, "effects", [effect() for _ in range(pick([0, 0, 1, 2]))]),
            lambda: mixer.volumes.update({name: self.number(0.5, 1)}),
            lambda: mixer.set_limit("key", pick([None, Limit(2), Limit(2, replace=True), Limit(0, 0.02)])),
            lambda: self.owner.apply(pick([Cue.play("short.wav", "n", loop=True), Cue.stop(), Cue.set_gain("n", 0.2)])),
            lambda: self.feed.queued < 1 and self.feed.write(np.full(self.random.randrange(3000), 0.2)),
            lease,
            lambda: mixer.set_group_gain(name, self.gain(), self.seconds(), at=self.soon()),
            lambda: setattr(mixer, "mono", seldom),
            lambda: mixer.channels == 2 and setattr(mixer, "hrtf", seldom),
            lambda: setattr(mixer, "pan_width", self.number(0, 1)),
            lambda: mixer.states.__setitem__("hurt", self.number(0, 1)),
            mixer.captions,
        )

    def change_world(self) -> None:
        pick = self.random.choice
        sounds = [pair for pair in esper.get_component(Sound) if esper.entity_exists(pair[0])]

        def sound() -> Sound:
            return Sound(
                self.clip(), fade_out=self.seconds(), on_finish=pick(["keep", "remove", "despawn"]), **self.options()
            )

        if len(sounds) < 3 or (len(sounds) < _MOST_ENTITIES and self.random.random() < 0.2):
            esper.create_entity(sound(), *([Sounds(extra=sound())] if self.random.random() < 0.1 else []))
            return
        entity, target = pick(sounds)

        def one_shot() -> None:
            try:
                dataclasses.replace(target)
            except ValueError:  # It takes its place and its range from a Sound that was given a bad one.
                self._provoked = True
            ecs_audio.play_one_shot(entity, self.clip())

        self.one_of(
            lambda: [setattr(target, name, value) for name, value in self.options(0.1).items()],
            lambda: setattr(
                target,
                *pick(
                    [
                        ("clip", self.clip()),
                        ("voice", 0),
                        ("playing", not target.playing),
                        ("paused", not target.paused),
                    ]
                ),
            ),
            lambda: esper.delete_entity(entity, immediate=pick([True, False])),
            lambda: esper.add_component(entity, sound()),
            lambda: (
                esper.remove_component(entity, Disabled)
                if esper.has_component(entity, Disabled)
                else esper.add_component(entity, Disabled())
            ),
            one_shot,
            lambda: [setattr(ears, "x", self.coordinate()) for _, ears in esper.get_component(Listener)],
            lambda: ecs_audio.why_silent(target),
            lambda: self.walls.__setitem__((self.random.randrange(20), self.random.randrange(20)), pick([0, 0.4, 1])),
            lambda: setattr(self.zone, "x", self.coordinate()),
            lambda: setattr(self.walls, "ceiling", pick([None, 0, 1, 1.5])),
            esper.process,
            esper.process,
        )

    def rare(self) -> None:
        mixer, path = self.mixer, self.random.choice(list(FILES))

        def clear() -> None:
            esper.clear_database()
            self.build_level()

        self.one_of(
            lambda: mixer.reload(path),
            lambda: mixer.unload(path),
            lambda: mixer.preload(path),
            lambda: setattr(self, "saved", ecs_audio.snapshot(positions=self.random.random() < 0.5)),
            lambda: ecs_audio.restore(self.saved),
            lambda: (str(ecs_audio.observe()), mixer.voice_list(), mixer.monitor.voice_accounting()),
            lambda: setattr(self, "owner", mixer.owner("mod", max_voices=3)),
            mixer.stop_all,
            clear,
        )

    def wind_down(self, wait: Callable[[], object]) -> None:
        """Takes everything away, and checks that nothing is left. `wait` lets a little sound pass."""
        mixer = self.mixer
        esper.clear_database()
        esper.process()
        mixer.stop_all()
        for name in GROUPS:
            mixer.group(name).effects = []
        quiet_by = mixer.time + 1
        while mixer.time < quiet_by:
            mixer.update(0)
            wait()
        assert mixer.sounding() == mixer.monitor.voice_accounting().virtual == 0, "a voice leaked"
        assert mixer.key_count("key") == mixer.key_count("id") == 0, "a key leaked"
        assert not self.ends_owed, "an on_end was never called"
        assert mixer.monitor.levels().peak == 0, "the engine plays something that the mixer does not know of"
