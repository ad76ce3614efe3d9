"""What esper knows, but has no quick public way to ask. A test holds these to the supported versions."""

import itertools
from collections.abc import Collection, Iterable, Set
from typing import Any

import esper


class _Nothing:
    """No entity has one, so the query for it costs nothing."""


def epoch() -> object:
    """The same object until anything at all is added to the current world, or removed."""
    return esper.get_component(_Nothing)


class Changes:
    """Tells whether the epoch has changed since the last look, or an entity has been deleted."""

    def __init__(self) -> None:
        self._epoch: object = None
        self._dying: set[int] = set()

    def happened(self) -> bool:
        if esper.get_component(_Nothing) is self._epoch and esper._dead_entities == self._dying:
            return False
        self._epoch = epoch()
        self._dying = set(esper._dead_entities)
        return True


def holders(kind: type) -> Set[int]:
    """The entities that have a component. A query would make a pair for each, after every change."""
    return esper._components.get(kind, frozenset())


def has_none(kinds: Iterable[type]) -> bool:
    return esper._components.keys().isdisjoint(kinds)


def components(entities: Iterable[int], kind: type) -> list[Any]:
    table = esper._entities
    return [table[entity][kind] for entity in entities]


def query(kind: type, *more: type) -> tuple[list[int], list[Any]]:
    """Every component of these types, after the entity of each."""
    entities = list(holders(kind))
    try:
        found = components(entities, kind)
    except KeyError:  # Adding a component to an entity that has gone fails half done.
        entities = [entity for entity in entities if kind in esper._entities.get(entity, ())]
        found = components(entities, kind)
    for more_entities, more_found in map(query, more):
        entities += more_entities
        found += more_found
    return entities, found


def dying() -> set[int]:
    """Entities that are deleted, but stay in queries until the next `process`."""
    return esper._dead_entities


def identity(entity: int) -> object | None:
    """Something that differs between two entities that have had the same id, or None if there is none."""
    return esper._entities.get(entity)


def recreate(entities: Collection[int]) -> None:
    """Makes an empty entity under each of these ids that is free or awaits its delete. Later ids are above them all."""
    for entity in entities:
        if entity in esper._dead_entities:
            esper._dead_entities.remove(entity)
            if entity in esper._entities:
                esper.delete_entity(entity, immediate=True)
        esper._entities.setdefault(entity, {})
    esper._entity_count = itertools.count(max(next(esper._entity_count), max(entities, default=0) + 1))
    esper.clear_cache()


def forgive_double_deletes() -> None:
    """Deleting an entity that is already gone would make every later `process` raise."""
    esper._dead_entities -= {entity for entity in esper._dead_entities if entity not in esper._entities}
