"""Finding the audio components of the current world."""

from typing import Any

from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, is_sound

Found = tuple[Any, str | None, Sound]
"""A Sound, after the component type that it is filed under and its name in a `Sounds`."""


def sounds_on(entity: int) -> list[Found]:
    """An entity's Sounds: those that are components themselves, and then those in its `Sounds`."""
    found: list[Found] = []
    components = esper_private.components_of(entity)
    for kind, component in components.items():
        if isinstance(kind, type) and issubclass(kind, Sound) and is_sound(component):
            found.append((kind, None, component))
    if Sounds in components:
        found += [(Sounds, name, sound) for name, sound in components[Sounds].items() if is_sound(sound)]
    return found


def absent_entities() -> set[int]:
    """Those that are deleted or disabled."""
    return {*esper_private.dying(), *esper_private.holders(Disabled)}
