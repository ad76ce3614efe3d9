"""Saving a world's audio."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from ecs_audio.errors import SnapshotError
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, sound_types
from ecs_audio.world.processor import current_world_audio
from ecs_audio.world.saves import Codecs
from ecs_audio.world.saves.blame import BAD_DATA
from ecs_audio.world.saves.fields import Converter
from ecs_audio.world.saves.groups import save_group
from ecs_audio.world.saves.last_good import save_listener
from ecs_audio.world.saves.music import save_music
from ecs_audio.world.saves.schema import VERSION
from ecs_audio.world.saves.sounds import SoundSaver
from ecs_audio.world.saves.voices import save_voices
from ecs_audio.world.world_audio import WorldAudio


def save_world(positions: bool, components: Iterable[type], codecs: Codecs | None) -> dict[str, Any]:
    world = current_world_audio()
    converter = Converter(components, codecs)
    core = world.core
    sounds = SoundSaver(world, converter, positions)
    world.take_endings()
    saved = {
        "version": VERSION,
        "master": save_group(core, core.groups.master, positions),
        "groups": {
            name: save_group(core, group, positions)
            for name, group in sorted(core.groups.by_name.items())
            if group.parent
        },
        "random": {
            "state": json.dumps(core.resolver.random.generator().bit_generator.state, default=np.ndarray.tolist),
            "last_variants": dict(core.resolver.last_variants),
        },
        "music": save_music(core, positions),
        "entities": _save_entities(world, converter, sounds),
    }
    extras: dict[str, Any] = {}
    if world.listeners.count > len(world.listeners.entities):
        extras["hearing"] = list(world.listeners.entities)
    if positions:
        extras["voices"] = save_voices(world, sounds.voices)
        cooldowns = core.voices.limits.cooldowns().items()
        extras["cooldowns"] = {key: {"age": age, "loudness": loudness} for key, (age, loudness) in cooldowns}
    return saved | {name: value for name, value in extras.items() if value}


def _save_entities(world: WorldAudio, converter: Converter, sounds: SoundSaver) -> list[dict[str, Any]]:
    entities: dict[int, dict[str, Any]] = {}
    deleted = esper_private.dying()
    disabled = esper_private.holders(Disabled)
    kind: Any
    for kind in [*sound_types(), Sounds, Listener, Disabled, *converter.kinds.values()]:
        is_sound = issubclass(kind, Sound)
        for entity, component in zip(*esper_private.query(kind), strict=True):
            if entity in deleted:
                continue
            saved = entities.setdefault(entity, {"id": entity})
            if is_sound:
                saved.setdefault("sound", []).append(sounds.save(entity, component, kind is Sound, entity in disabled))
            elif kind is Sounds:
                saved["sounds"] = {
                    name: sounds.save(entity, sound, True, entity in disabled) for name, sound in component.items()
                }
            elif kind is Listener:
                saved["listener"] = save_listener(world, entity, component)
            elif kind is Disabled:
                saved["disabled"] = True
            else:
                try:
                    saved.setdefault("components", {})[kind.__qualname__] = converter.save(component, kind)
                except BAD_DATA as error:
                    message = f"cannot save the {kind.__name__} of entity {entity}: {error}"
                    raise SnapshotError(message) from error.__cause__
    return [entities[entity] for entity in sorted(entities)]
