"""Saving a world's audio."""

from collections.abc import Iterable
from typing import Any

import msgspec

from ecs_audio.errors import SnapshotError
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.save_format import BAD_DATA
from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, holder_types
from ecs_audio.world.processor import current_world_audio
from ecs_audio.world.saves.fields import Codecs, Converter
from ecs_audio.world.saves.listeners import save_listener
from ecs_audio.world.saves.schema import VERSION, SavedEntity, Snapshot
from ecs_audio.world.saves.sounds import SoundSaver
from ecs_audio.world.stand_ins import works_as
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
    return world.link.mixer.run_now(_snapshot, world, positions, Converter(components, codecs))


def _snapshot(world: WorldAudio, positions: bool, converter: Converter) -> dict[str, Any]:
    world.catch_up()
    entities = _save_entities(world, converter, SoundSaver(world, converter, positions))
    mixer = world.link.save(positions, world.following(), world.leaving())
    saved = Snapshot(version=VERSION, entities=entities, **msgspec.structs.asdict(mixer))
    listeners = world.listeners
    if listeners.count > len(listeners.hearing):
        saved.hearing = list(listeners.hearing)
    saved.ears = [save_listener(world, ears) for ears in listeners.resting]
    data: dict[str, Any] = msgspec.to_builtins(saved)
    return data


def _save_entities(world: WorldAudio, converter: Converter, sounds: SoundSaver) -> list[SavedEntity]:
    entities: dict[int, SavedEntity] = {}
    deleted = esper_private.dying()
    kind: Any
    ours = [*holder_types(), Listener]
    for kind in [*ours, Disabled, *converter.kinds.values()]:
        holds_sound = issubclass(kind, Sound)
        is_ours = kind in ours
        for entity, component in zip(*esper_private.query(kind), strict=True):
            if entity in deleted or (is_ours and not works_as(kind, component)):
                continue
            if entity not in entities:
                entities[entity] = SavedEntity(entity)
            saved = entities[entity]
            if holds_sound:
                saved.sound.append(sounds.save(entity, component, aliased=kind is Sound))
            elif kind is Sounds:
                saved.sounds = sounds.save_named(entity, component)
            elif Sounds in kind.__mro__:
                saved.components[kind.__qualname__] = sounds.save_named(entity, component)
            elif kind is Listener:
                saved.listener = save_listener(world, component)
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
