"""Saving a world's audio."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ecs_audio.errors import SnapshotError
from ecs_audio.mixer.saves.blame import BAD_DATA
from ecs_audio.mixer.saves.saving import save_mixer
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, sound_types
from ecs_audio.world.processor import current_world_audio
from ecs_audio.world.saves.fields import Codecs, Converter
from ecs_audio.world.saves.last_good import save_listener
from ecs_audio.world.saves.schema import VERSION, SavedEntity, Snapshot
from ecs_audio.world.saves.sounds import SoundSaver
from ecs_audio.world.saves.voices import voices_to_save
from ecs_audio.world.world_audio import WorldAudio


def snapshot(positions: bool = False, components: Iterable[type] = (), codecs: Codecs | None = None) -> dict[str, Any]:
    """The current world's audio as JSON-safe data, for `restore`.

    It holds the master, the groups, the random stream, the music, and each `Sound`, `Sounds`, `Listener` and
    `Disabled`, but never the player's volumes, ducks or holds. `positions` adds all that is under way: how far each
    sound has got, fades, schedules, cooldowns and the world's one-shots. Of a Sound or a Listener with a bad value it
    stores the last good one.

    `components` lists the game's own types to save as well. `codecs` maps a type that is no dataclass, vector or
    plain data to `(encode, decode)`. Raises `SnapshotError` for a component that could not be restored.
    """
    world = current_world_audio()
    converter = Converter(components, codecs)
    sounds = SoundSaver(world, converter, positions)
    world.take_endings()
    entities = _save_entities(world, converter, sounds)
    mixer = save_mixer(world.core, positions, voices_to_save(world, sounds.voices), world.last_beat)
    saved = Snapshot(version=VERSION, entities=entities, **msgspec.structs.asdict(mixer))
    if world.listeners.count > len(world.listeners.entities):
        saved.hearing = list(world.listeners.entities)
    data: dict[str, Any] = msgspec.to_builtins(saved)
    return data


def _save_entities(world: WorldAudio, converter: Converter, sounds: SoundSaver) -> list[SavedEntity]:
    entities: dict[int, SavedEntity] = {}
    deleted = esper_private.dying()
    disabled = esper_private.holders(Disabled)
    kind: Any
    for kind in [*sound_types(), Sounds, Listener, Disabled, *converter.kinds.values()]:
        is_sound = issubclass(kind, Sound)
        for entity, component in zip(*esper_private.query(kind), strict=True):
            if entity in deleted:
                continue
            saved = entities.setdefault(entity, SavedEntity(entity))
            if is_sound:
                saved.sound.append(sounds.save(entity, component, kind is Sound, entity in disabled))
            elif kind is Sounds:
                saved.sounds = {
                    name: sounds.save(entity, sound, True, entity in disabled) for name, sound in component.items()
                }
            elif kind is Listener:
                saved.listener = save_listener(world, entity, component)
            elif kind is Disabled:
                saved.disabled = True
            else:
                saved.components[kind.__qualname__] = _save_component(converter, entity, component, kind)
    return [entities[entity] for entity in sorted(entities)]


def _save_component(converter: Converter, entity: int, component: object, kind: type) -> Any:
    try:
        return converter.save(component, kind)
    except BAD_DATA as error:
        raise SnapshotError(f"cannot save the {kind.__name__} of entity {entity}: {error}") from error.__cause__
