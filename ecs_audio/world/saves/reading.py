"""From a snapshot of any version, or its JSON, to a checked `Snapshot`."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from ecs_audio.mixer.link import MixerLink
from ecs_audio.save_format import blaming
from ecs_audio.world.saves.schema import VERSION, Snapshot, Versioned


def read(mixer: MixerLink, data: Any) -> Snapshot:
    with blaming("bad snapshot"):
        if isinstance(data, str | bytes | bytearray):
            data = json.loads(data.encode() if isinstance(data, str) else data)
        version = msgspec.convert(data, Versioned, strict=False).version
        if version > VERSION:
            raise ValueError(f"its `version` is {version}, and this release reads up to {VERSION}")
        saved = msgspec.convert(data, Snapshot, strict=False)  # Some JSON tools write 2 as 2.0.
    if version == 1:
        _use_forward_slashes(mixer, saved)
    return saved


def _use_forward_slashes(mixer: MixerLink, saved: Snapshot) -> None:
    """Version 1 has paths as Windows spelled them. A name that this mixer knows is left as it is."""

    def respelled(name: str) -> str:
        return name if mixer.knows_clip(name) else name.replace("\\", "/")

    for playing in _everything_with_a_clip(saved):
        playing.clip = playing.clip and respelled(playing.clip)
        if playing.draw:
            playing.draw.path = respelled(playing.draw.path)


def _everything_with_a_clip(saved: Snapshot) -> Iterator[Any]:
    if saved.music:
        yield saved.music
    for entity in saved.entities:
        yield from entity.sound
        yield from (entity.sounds or {}).values()
