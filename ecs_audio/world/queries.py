"""Finding the audio components of the current world."""

from typing import Any

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.world import esper_private
from ecs_audio.world.components import Component, Disabled, Sound, Sounds, is_sound, with_subclasses
from ecs_audio.world.stand_ins import MisfiledWarnings, works_as

Found = tuple[Any, str | None, Sound]
"""A Sound, after the component type that it is filed under and its name in a `Sounds`."""


def sounds_on(entity: int) -> list[Found]:
    """An entity's Sounds: those that are components themselves, and then those in its `Sounds`."""
    alone: list[Found] = []
    named: list[Found] = []
    for kind, component in esper_private.components_of(entity).items():
        bases = getattr(kind, "__mro__", ())  # A `type_alias` need not be a class.
        if Sound in bases and is_sound(component):
            alone.append((kind, None, component))
        elif Sounds in bases and works_as(kind, component):
            named += [(kind, name, sound) for name, sound in component.items() if is_sound(sound)]
    return alone + named


def listener_on(entity: int) -> Listener | None:
    components = esper_private.components_of(entity)
    for kind in with_subclasses(Listener):
        if kind in components and works_as(kind, components[kind]):
            return components[kind]  # type: ignore[no-any-return]
    return None


def present(base: type[Component], misfiled: MisfiledWarnings | None = None) -> dict[int, Component]:
    """As `present_of_type`, with the subclasses. Of several on one entity, the one nearest to the base is taken."""
    found: dict[int, Component] = {}
    for kind in reversed(with_subclasses(base)):
        found |= present_of_type(kind, misfiled)
    return found


def present_of_type(kind: type[Component], misfiled: MisfiledWarnings | None) -> dict[int, Component]:
    """By entity, the components of a type that work, and whose entities are neither deleted nor disabled."""
    if not esper_private.holders(kind):
        return {}
    found = dict(zip(*esper_private.query(kind), strict=True))
    for absent in (esper_private.dying(), *map(esper_private.holders, with_subclasses(Disabled))):
        for entity in found.keys() & absent:
            del found[entity]
    stand_ins = {entity: component for entity, component in found.items() if type(component) is not kind}
    for entity, component in stand_ins.items():
        if not works_as(kind, component):
            del found[entity]
            if misfiled is not None:
                misfiled.warn(entity, kind, component)
    return found


def is_disabled(entity: int) -> bool:
    return not esper_private.components_of(entity).keys().isdisjoint(with_subclasses(Disabled))


def disabled_entities() -> set[int]:
    return set().union(*map(esper_private.holders, with_subclasses(Disabled)))


def absent_entities() -> set[int]:
    """Those that are deleted or disabled."""
    return disabled_entities().union(esper_private.dying())
