"""The world's half of the snapshot format. Snapshots are written and read through these structs.

What has been released must open for ever, so give each new field a default, or migrate.
"""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from ecs_audio.mixer.link import SavedEmitter, SavedMixer
from ecs_audio.options import Coordinate, Name, Seconds, Vector
from ecs_audio.save_format import EntityId, Saved, SavedOptions
from ecs_audio.world.playback import OnFinish

VERSION = 3

Bucket = int | str | None


class SavedSubclass(Saved):
    """What a game's subclass of `Sound` adds."""

    name: Name
    aliased: bool
    fields: dict[str, Any]


class SavedSound(SavedEmitter, kw_only=True):
    """A `Sound`, and its voice."""

    options: SavedOptions
    playing: bool = True
    paused: bool = False
    fade_out: Seconds = 0.0
    on_finish: OnFinish = "keep"
    finished: bool = False
    placed: bool = False
    subclass: SavedSubclass | None = None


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


class Snapshot(SavedMixer):
    """A whole snapshot. Each version has every field of those before it, so this reads them all."""

    version: int
    entities: list[SavedEntity]
    hearing: list[EntityId] = field(default_factory=list)
    """The entities of the Listeners that hear, if more are active than can."""
    ears: Annotated[list[SavedListener], Meta(max_length=4)] = field(default_factory=list)
    """Where the ears have stayed since the last Listener went."""


class Versioned(msgspec.Struct):
    """What is read first, as a newer version may have fields that this one does not know."""

    version: Annotated[int, Meta(ge=1)]
