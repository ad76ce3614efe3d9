"""A world with something of everything, for snapshots. Run it to restore one in a fresh process."""

import json
import sys
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import esper
import numpy as np

import ecs_audio
from ecs_audio import (
    Compressor,
    Disabled,
    Limit,
    Listener,
    LowPass,
    OfflineBackend,
    Reverb,
    Sound,
    Sounds,
    play_one_shot,
)
from tests.support.rig import Rig, tone

CATALOGUE = {"step": {"variants": ["low", "mid", "high"], "pitch_variance": 0.2, "group": "sfx", "gain": 0.2}}


class Team(Enum):
    RED = "red"


@dataclass
class Place:
    x: float
    y: float


@dataclass
class Stats:
    team: Team
    home: tuple[int, int]
    bag: dict[int, Place] = field(default_factory=dict)


@dataclass
class Voice(Sound):
    speaker: str = "nobody"


COMPONENTS = [Place, Stats]


def install(seed=7, order=1, compiled=True):
    backend = OfflineBackend(compiled)
    rig = Rig(ecs_audio.install(backend=backend, limiter=False, seed=seed, position=Place, catalogue=CATALOGUE))
    for name, hertz in [("low", 200), ("mid", 300), ("high", 500)][::order]:
        rig.add(name, tone(hertz, 9600))
        rig.mixer.group(f"{name} group")
    return rig


def populate(rig, fade=1):
    mixer = rig.mixer
    mixer.master_gain = 0.5
    mixer.set_group_gain("sfx", 0.8, fade=fade)
    mixer.set_group_muted("hushed", True)
    mixer.pause_group("frozen")
    mixer.group("steps").parent = "sfx"
    mixer.group("sfx").effects = [LowPass(5000)]
    mixer.music.play("ramp", fade=fade, gain=0.2, loop_start=0.1, end=0.25)
    esper.delete_entity(esper.create_entity(), immediate=True)
    esper.create_entity(Listener(forward=(1, 0, 0)), Place(1, 2), Stats(Team.RED, (1, 2), {3: Place(4, 5)}))
    esper.create_entity(Sound("step", loop=True, group="steps"), Place(3, 0))
    esper.create_entity(Sound("sine", loop=True, start=0.01, loop_start=0.05, end=0.3, pitch=1.1, z=4, fade_out=0.5))
    esper.create_entity(Sounds(done=Sound("blip"), swell=Sound("dc", loop=True, fade_in=2, stereo=True, left=0.2)))
    esper.create_entity(Sound("dc", loop=True), Disabled())
    esper.create_entity(Sound("dc", group="hushed"))
    esper.create_entity(Sound("dc", group="frozen", on_finish="despawn"))
    esper.create_entity(Voice("mid", gain=0.1, loop=True, speaker="Zoë"))
    esper.create_entity(Sound("high", loop=True, z=60, rolloff=0))


def add_what_version_2_holds(rig):
    mixer = rig.mixer
    rig.add("long", tone(120, 96_000, level=0.2))
    mixer.set_limit("bark", Limit(cooldown=2))
    steered = Sound("long", loop=True, low_pass=900, gain_variance=0.3, start_variance=1, x=2, extent=(2, 2), send=0.5)
    leaving = esper.create_entity(Sound("long", loop=True, pitch=1.5, fade_out=1))
    entity = esper.create_entity(steered, Place(2, 1))
    mixer.group("low group").effects = [Compressor(ratio=8), Reverb(wet=0, dry=0.5)]
    mixer.music.play("long", fade=1, bpm=120, bars=1, layers={"drums": "long"}, gain=0.3)
    rig.frames(2)
    esper.delete_entity(leaving)
    mixer.music.set_layer("drums", 0.5, fade=1)
    mixer.music.play("low", on="beat", fade=0.5, gain=0.2)
    mixer.set_group_pitch("steps", 0.5, fade=1)
    mixer.set_group_gain("sfx", 0.3, fade=0.2, at=mixer.time + 0.3)
    mixer.set_gain(steered.voice, 0.5, fade=1)
    mixer.set_pitch(steered.voice, 1.5, fade=1)
    mixer.set_low_pass(steered.voice, 200, fade=1)
    mixer.stop(steered.voice, 0.5, at=mixer.time + 0.4)
    first = play_one_shot(entity, "long", end=0.3, key="bark", name="line")
    play_one_shot(entity, "long", after=first, pitch=2)
    mixer.set_occlusion(steered.voice, 0.5)
    rig.frames(5)


def ask_for_music(rig):
    rig.mixer.music.play("mid", 0.5, bpm=600, gain=0.2)
    rig.mixer.music.queue("high", bpm=600, gain=0.2)


def add_what_version_3_holds(rig):
    mixer, music = rig.mixer, rig.mixer.music
    rig.add("long", tone(120, 96_000, level=0.2))
    mixer.group("low group").effects = [Reverb(wet=0, dry=0.5, size=12)]
    mixer.group("mid group").defaults = {"max_distance": 9}
    esper.create_entity(Sound("step", every=(0.05, 0.2), scatter=2), Place(2, 2))
    hum = Sound("long", loop=True, doppler=0.5, x=5, group="mid group")
    esper.create_entity(hum)
    music.play("long", 0, gain=0.2, layers={"top": "long"})
    music.set_layer("top", 0.5)
    for _ in range(2):
        rig.frames(3)
        music.stop(0)
    mixer.group("mid group").defaults = {}
    mixer.set_gain(hum.voice, 0.5, fade=1)
    mixer.set_group_gain("mid group", 0.5, fade=1)
    for _, ears in esper.get_component(Listener):
        ears.active = False
    music.stinger("long", gain=0.3)
    for _ in range(7):
        ask_for_music(rig)
        rig.frame()
    music.stinger("low", 3, gain=0.3)


def go_on_from_version_3(rig):
    parts = []
    for _ in range(12):
        ask_for_music(rig)
        parts.append(rig.frame())
    rig.mixer.music.play("long", 0, on="beat", resume=True, gain=0.2, layers={"top": "long"})
    return np.concatenate([*parts, go_on(rig)])


def go_on(rig):
    """The rest of the game: later draws, and a virtual loop that comes into range."""
    parts = [rig.frames(4)]
    for _, sound in esper.get_component(Sound):
        sound.z = min(sound.z, 40)
    for _ in range(6):
        rig.mixer.play("step")
        parts.append(rig.frames(5))
    return np.concatenate(parts)


if __name__ == "__main__":
    fresh = install(seed=99, order=-1)
    ecs_audio.restore(json.loads(Path(sys.argv[1]).read_text()), components=COMPONENTS)
    np.save(sys.argv[2], go_on(fresh))
