"""The snapshot format. What has been released must open for ever: add fields with defaults, or migrate."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from ecs_audio.mixer.base.effect_chain import MAX_CHAIN
from ecs_audio.mixer.buses.groups import MAX_CHANGES
from ecs_audio.mixer.effects import EFFECT_TYPES
from ecs_audio.mixer.voices.state import Scheduled
from ecs_audio.options import Coordinate, Count, Gain, Name, Pitch, Seconds, Vector
from ecs_audio.world.components import OnFinish
from ecs_audio.world.saves.music import SavedMusic
from ecs_audio.world.saves.progress import Saved, SavedDraw, SavedFade, SavedOptions, SavedProgress

VERSION = 2

EffectName: Any = Literal[tuple(EFFECT_TYPES)]
EntityId = Annotated[int, Meta(ge=1, le=2_000_000_000)]  # The tracker packs an id into 31 bits.
Bucket = int | str | None


class SavedSubclass(Saved):
    """What a game's subclass of `Sound` adds."""

    name: Name
    aliased: bool
    fields: dict[str, Any]


class SavedSound(SavedProgress, kw_only=True):
    """A `Sound`, and its voice."""

    clip: Name | None
    options: SavedOptions
    playing: bool = True
    paused: bool = False
    fade_out: Seconds = 0.0
    on_finish: OnFinish = "keep"
    finished: bool = False
    ending: bool = False
    placed: bool = False
    draw: SavedDraw | None = None
    positioned: bool | None = None
    patience: Seconds | None = None
    subclass: SavedSubclass | None = None


class SavedVoice(SavedProgress, kw_only=True):
    """A voice of the world that has no Sound: a one-shot at an entity, or the fade-out of a Sound that has gone."""

    clip: Name
    options: SavedOptions
    draw: SavedDraw
    entity: EntityId | None = None
    follows: bool = False
    name: Name | None = None
    after: Count | None = None
    superseded: bool = False


class SavedListener(Saved):
    """A `Listener`."""

    x: Coordinate
    y: Coordinate
    z: Coordinate
    forward: Vector | None
    up: Vector | None
    active: bool
    bucket: Bucket = None


class SavedEntity(Saved):
    """An entity's saved components."""

    id: EntityId
    sound: list[SavedSound] = field(default_factory=list)
    sounds: dict[str, SavedSound] | None = None
    listener: SavedListener | None = None
    disabled: bool = False
    components: dict[str, Any] = field(default_factory=dict)


class SavedEffect(Saved):
    """One of a group's effects."""

    type: EffectName
    parameters: dict[str, float]


class SavedPitchFade(Saved):
    """A fade of a group's pitch that is under way."""

    level: Pitch
    seconds: Seconds


class SavedGroup(Saved):
    """A group's settings, or the master's."""

    gain: Gain
    muted: bool
    paused: bool
    parent: Name | None = None
    effects: Annotated[list[SavedEffect], Meta(max_length=MAX_CHAIN)] = field(default_factory=list)
    fade: SavedFade | None = None
    next_gains: Annotated[list[Scheduled], Meta(max_length=MAX_CHANGES)] = field(default_factory=list)
    pitch: Pitch = 1.0
    pitch_fade: SavedPitchFade | None = None


class SavedRandom(Saved):
    """The mixer's random stream."""

    state: str  # JSON within JSON: its integers have 128 bits, which many readers would round.
    last_variants: dict[str, Count]


class SavedCooldown(Saved):
    """The start that began a key's cooldown."""

    age: Seconds
    loudness: Annotated[float, Meta(ge=0)]


class Snapshot(Saved):
    """A whole snapshot. Version 2 has every field of version 1, so this reads both."""

    version: int
    master: SavedGroup
    groups: dict[Name, SavedGroup]
    random: SavedRandom
    music: SavedMusic | None
    entities: list[SavedEntity]
    voices: list[SavedVoice] = field(default_factory=list)
    cooldowns: dict[Name, SavedCooldown] = field(default_factory=dict)
    hearing: list[EntityId] = field(default_factory=list)


class Versioned(msgspec.Struct):
    """What is read first, as a newer version may have fields that this one does not know."""

    version: Annotated[int, Meta(ge=1)]
