"""Finding the audio components of the current world."""

from typing import Any, TypeVar

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, is_sound
from ecs_audio.world.stand_ins import MisfiledWarnings, works_as

Component = TypeVar("Component")
Found = tuple[Any, str | None, Sound]
"""A Sound, after the component type that it is filed under and its name in a `Sounds`."""


def sounds_on(entity: int) -> list[Found]:
    """An entity's Sounds: those that are components themselves, and then those in its `Sounds`."""
    found: list[Found] = []
    components = esper_private.components_of(entity)
    for kind, component in components.items():
        if isinstance(kind, type) and issubclass(kind, Sound) and is_sound(component):
            found.append((kind, None, component))
    if Sounds in components and works_as(Sounds, components[Sounds]):
        found += [(Sounds, name, sound) for name, sound in components[Sounds].items() if is_sound(sound)]
    return found


def listener_on(entity: int) -> Listener | None:
    ears = esper_private.components_of(entity).get(Listener)
    return ears if ears is not None and works_as(Listener, ears) else None


def present(kind: type[Component], misfiled: MisfiledWarnings | None = None) -> dict[int, Component]:
    """By entity, the components of a type that work, and whose entities are neither deleted nor disabled."""
    if not esper_private.holders(kind):
        return {}
    found = dict(zip(*esper_private.query(kind), strict=True))
    deleted = found.keys() & esper_private.dying()
    disabled = found.keys() & esper_private.holders(Disabled)
    for entity in deleted | disabled:
        del found[entity]
    stand_ins = {entity: component for entity, component in found.items() if type(component) is not kind}
    for entity, component in stand_ins.items():
        if not works_as(kind, component):
            del found[entity]
            if misfiled is not None:
                misfiled.warn(entity, kind, component)
    return found


def absent_entities() -> set[int]:
    """Those that are deleted or disabled."""
    return {*esper_private.dying(), *esper_private.holders(Disabled)}
