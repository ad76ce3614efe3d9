"""Making a world match a snapshot. Everything is checked and built before anything is touched."""

from collections.abc import Iterable, Mapping
from typing import Any

import esper
import msgspec

from ecs_audio.errors import SnapshotError
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.save_format import BAD_DATA, blaming
from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, sound_types, with_subclasses
from ecs_audio.world.processor import current_world_audio
from ecs_audio.world.saves.fields import Codecs, Converter
from ecs_audio.world.saves.reading import read
from ecs_audio.world.saves.schema import SavedEntity, SavedListener, SavedSound
from ecs_audio.world.saves.sounds import SoundLoader
from ecs_audio.world.world_audio import WorldAudio

_Built = list[tuple[Any, Any]]
"""An entity's components, each after the type that it is filed under."""


def restore(
    data: Mapping[str, Any] | str | bytes,
    entities: Mapping[int, int] | None = None,
    components: Iterable[type] = (),
    codecs: Codecs | None = None,
) -> dict[int, int]:
    """Makes the current world match a snapshot, or its JSON, and returns saved id -> present id.

    It trusts the ids that exist, recreates the others under their saved ids, and removes the Sounds (and the listed
    `components`) that were not saved. A game that rebuilt its world itself passes its own mapping as `entities`, and
    unmapped entities are skipped. Anything wrong raises `SnapshotError`, which names the field, before world or mixer
    is touched.
    """
    world = current_world_audio()
    return world.link.mixer.run(_restore, world, data, entities, Converter(components, codecs)) or {}


def _restore(world: WorldAudio, data: Any, entities: Mapping[int, int] | None, converter: Converter) -> dict[int, int]:
    saved = read(world.link.mixer, data)
    built = _build_entities(saved.entities, SoundLoader(converter), converter)
    given = None if entities is None else _read_mapping(entities)
    mapping = _present_ids(built, given)
    hearing = [mapping[entity] for entity in dict.fromkeys(saved.hearing) if entity in mapping]
    resting = [_build_listener(ears) for ears in saved.ears[: world.link.mixer.most_listeners]]
    restore_mixer = world.link.prepare_restore(saved)

    def present_id(entity: int) -> int | None:
        present = entity if given is None else given.get(entity)
        return present if present and esper.entity_exists(present) else None

    # All is checked and built. Only from here on is anything changed.
    _remove_components(converter.kinds.values())
    world.sweep(fades=False)  # Now, or a restored Sound would take over the voice of the one that it replaces.
    if given is None:
        esper_private.recreate(built)
    _add_components(built, mapping)
    world.sweep(fades=False)
    world.listeners.restore(hearing, resting)
    world.listeners.follow()
    for handle, entity in restore_mixer(present_id).items():
        world.follow(handle, entity)
    world.sweep()
    world.catch_up()
    world.emitters.start_restored()
    return dict(sorted(mapping.items()))


def _present_ids(saved_ids: Iterable[int], given: Mapping[int, int] | None) -> dict[int, int]:
    """By saved id. With no mapping from the game, each entity keeps its id."""
    if given is None:
        return {entity: entity for entity in saved_ids}
    mapping = {entity: given[entity] for entity in saved_ids if entity in given}
    _require_entities(mapping)
    return mapping


def _add_components(built: Mapping[int, _Built], mapping: Mapping[int, int]) -> None:
    for saved_id, entity in mapping.items():
        for kind, component in built[saved_id]:
            kept = esper_private.components_of(entity).get(kind)
            if isinstance(kept, Sounds):
                kept.update(component)
            else:
                esper.add_component(entity, component, kind)


def _remove_components(own_kinds: Iterable[type]) -> None:
    kind: Any
    for kind in [*sound_types(), Sounds, Listener, Disabled, *own_kinds]:
        for entity in esper_private.query(kind)[0]:
            esper.remove_component(entity, kind)
    for kind in with_subclasses(Sounds)[1:]:  # These are only emptied, as they may hold the game's own attributes too.
        for sounds in esper_private.query(kind)[1]:
            if isinstance(sounds, Sounds):
                sounds.clear()


def _build_listener(saved: SavedListener) -> Listener:
    return Listener(**msgspec.structs.asdict(saved))


def _read_mapping(entities: Mapping[int, int]) -> dict[int, int]:
    with blaming("entities"):
        # A mapping that went through JSON has strings for keys.
        return msgspec.convert(dict(entities), dict[int, int], strict=False)


def _require_entities(mapping: Mapping[int, int]) -> None:
    for saved_id, present in mapping.items():
        if not esper.entity_exists(present):
            raise SnapshotError(f"entities: {saved_id} is mapped to {present}, which does not exist")
    if len(set(mapping.values())) < len(mapping):
        raise SnapshotError("entities: two saved entities are mapped to the same one")


def _build_entities(saved: list[SavedEntity], sounds: SoundLoader, converter: Converter) -> dict[int, _Built]:
    built: dict[int, _Built] = {}
    for index, entity in enumerate(saved):
        try:
            if entity.id in built:
                raise ValueError(f"the id {entity.id} is there twice")
            built[entity.id] = _build_entity(entity, sounds, converter)
        except (*BAD_DATA, SnapshotError) as error:
            raise SnapshotError(f"entities[{index}]: {error}") from error.__cause__
    return built


def _build_entity(saved: SavedEntity, sounds: SoundLoader, converter: Converter) -> _Built:
    built: _Built = []
    for each in saved.sound:
        sound = sounds.load(each)
        built.append((Sound if each.subclass and each.subclass.aliased else type(sound), sound))
    if saved.sounds is not None:
        built.append((Sounds, sounds.load_named(Sounds, saved.sounds)))
    if saved.listener:
        built.append((Listener, _build_listener(saved.listener)))
    if saved.disabled:
        built.append((Disabled, Disabled()))
    for name, data in saved.components.items():
        with blaming(f"components.{name}"):
            built.append(_build_component(name, data, sounds, converter))
    return built


def _build_component(name: str, data: Any, sounds: SoundLoader, converter: Converter) -> tuple[type, Any]:
    if kind := converter.kinds.get(name):
        return kind, converter.load(data, kind)
    if container := sounds.containers.get(name):
        return container, sounds.load_named(container, msgspec.convert(data, dict[str, SavedSound], strict=False))
    raise ValueError("pass this type in `components`, or it would be lost")
