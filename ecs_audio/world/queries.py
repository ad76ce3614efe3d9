"""Finding the audio components of the current world."""

from typing import Any

from ecs_audio.world import esper_private
from ecs_audio.world.components import Disabled, Sound, Sounds, is_sound

Found = tuple[Any, str | None, Sound]
"""A Sound, after the component type that it is filed under and its name in a `Sounds`."""


def sounds_on(entity: int) -> list[Found]:
    """An entity's Sounds: those that are components themselves, and then those in its `Sounds`."""
    components = esper_private.components_of(entity)
    found: list[Found] = [(kind, None, each) for kind, each in components.items() if is_sound_type(kind)]
    if isinstance(many := components.get(Sounds), Sounds):
        found += [(Sounds, name, sound) for name, sound in many.items()]
    return [item for item in found if is_sound(item[2])]


def is_sound_type(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Sound)


def absent_entities() -> set[int]:
    """Those that are deleted or disabled."""
    return {*esper_private.dying(), *esper_private.holders(Disabled)}
