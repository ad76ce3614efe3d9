"""What esper knows, but has no quick public way to ask. A test holds these to the supported versions."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from typing import Any

import esper

_NO_COMPONENTS: Mapping[type, Any] = {}
_NEEDED = {"_components", "_entities", "_dead_entities", "_context_map", "_processors", "current_world"}


class Nothing:
    """A component type that no entity has, so the query for it costs nothing."""


def is_supported() -> bool:
    return vars(esper).keys() >= _NEEDED


def require_supported_version() -> None:
    if not is_supported():
        version = getattr(esper, "__version__", None) or getattr(esper, "version", "of an unknown version")
        raise RuntimeError(
            f"ecs_audio.install() needs esper 3.4 or a later 3, but this game imports esper {version} from"
            f" {getattr(esper, '__file__', 'nowhere')}. Upgrade it, or use ecs_audio.Audio(), which needs no esper"
        )


def epoch() -> object:
    """The same object until anything at all is added to the current world, or removed."""
    return esper.get_component(Nothing)


class Changes:
    """Tells whether the epoch has changed since the last look, or an entity has been deleted."""

    def __init__(self) -> None:
        self._epoch: object = None
        self._dying: set[int] = set()

    def happened(self) -> bool:
        if epoch() is self._epoch and esper._dead_entities == self._dying:
            return False
        self._epoch = epoch()
        self._dying = set(esper._dead_entities)
        return True


def holders(kind: type) -> Set[int]:
    """The entities that have a component. A query would make a pair for each, after every change."""
    return esper._components.get(kind, frozenset())


def has_none(kinds: Iterable[type]) -> bool:
    return esper._components.keys().isdisjoint(kinds)


def components_of(entity: int) -> Mapping[type, Any]:
    """By the type that each is filed under. An entity that has gone has none."""
    return esper._entities.get(entity, _NO_COMPONENTS)


def components(entities: Iterable[int], kind: type) -> list[Any]:
    """None for an entity that has no such component."""
    table = esper._entities
    return [table[entity].get(kind) if entity in table else None for entity in entities]


def query(kind: type) -> tuple[list[int], list[Any]]:
    """The entities that have a component of this type, and those components."""
    table = esper._entities
    entities = list(holders(kind))
    try:
        return entities, [table[entity][kind] for entity in entities]
    except KeyError:  # Adding a component to an entity that has gone fails half done.
        entities = [entity for entity in entities if kind in components_of(entity)]
        return entities, components(entities, kind)


def dying() -> set[int]:
    """Entities that are deleted, but stay in queries until the next `process`."""
    return esper._dead_entities


def identity(entity: int) -> object | None:
    """Something that differs between two entities that have had the same id, or None if there is none."""
    return esper._entities.get(entity)


def numbering() -> object:
    """The same object until `clear_database`, after which ids are used again."""
    return esper._entity_count


def is_processed(processor: object) -> bool:
    """Whether `esper.process` calls it. `get_processor` still finds one after a game has emptied the list."""
    return processor in esper._processors


def remove_processor(kind: type[Any]) -> None:
    with contextlib.suppress(ValueError):  # The game has emptied the list.
        esper.remove_processor(kind)


def recreate(entities: Collection[int]) -> None:
    """Makes an empty entity under each of these ids that is free or awaits its delete. Later ids are above them all."""
    for entity in entities:
        finish_delete(entity)
        esper._entities.setdefault(entity, {})
    first_free = max(next(esper._entity_count), max(entities, default=0) + 1)
    _replace_global("_entity_count", itertools.count(first_free))
    esper.clear_cache()


def finish_delete(entity: int) -> None:
    """Removes an entity at once, if it awaits its delete."""
    if entity in esper._dead_entities:
        if entity in esper._entities:
            esper.delete_entity(entity, immediate=True)
        esper._dead_entities.remove(entity)


class _ForgivingDeletes(set[int]):
    """The entities that await their delete. Iteration skips those that have gone already."""

    def __iter__(self) -> Iterator[int]:
        return iter([entity for entity in super().__iter__() if entity in esper._entities])


def forgive_double_deletes() -> None:
    """Deleting an entity that has already gone makes every later `process` raise. From now on, in this world, not."""
    if not isinstance(esper._dead_entities, _ForgivingDeletes):
        _replace_global("_dead_entities", _ForgivingDeletes(esper._dead_entities))


def _replace_global(name: str, value: Any) -> None:
    """esper 3.4 does not store its globals when it leaves a world, so the world's own record is changed too."""
    record: Any = esper._context_map[esper.current_world]
    index = {"_entity_count": 0, "_dead_entities": 3}[name]
    esper._context_map[esper.current_world] = (*record[:index], value, *record[index + 1 :])
    setattr(esper, name, value)
