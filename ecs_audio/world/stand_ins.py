"""With `type_alias`, a game may file any object as one of our components. A proxy or a wrapper is heard."""

import logging
from collections.abc import Callable, ValuesView
from typing import Any

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.walls import Walls
from ecs_audio.mixer.space.zone import Zone
from ecs_audio.world.components import Sound, Sounds, is_sound

log = logging.getLogger("ecs_audio")

_TESTS: dict[type, Callable[[Any], bool]] = {
    Sound: is_sound,
    Sounds: lambda sounds: isinstance(sounds.values(), ValuesView),
    Listener: lambda ears: all(hasattr(ears, name) for name in ("x", "y", "z", "forward", "up", "active")),
    Walls: lambda walls: isinstance(walls.tile, float) and hasattr(walls, "set_shape"),
    Zone: lambda zone: isinstance(zone._shapes, list),
}


def works_as(kind: type, component: Any) -> bool:
    """Whether an object can do the job of the component type that it is filed under."""
    if type(component) is kind:
        return True
    test = next(test for base, test in _TESTS.items() if issubclass(kind, base))
    try:
        return test(component)
    except (AttributeError, ReferenceError, TypeError):
        return False


class MisfiledWarnings:
    """Warns once for each type of component in a world."""

    def __init__(self) -> None:
        self._kinds: set[type] = set()

    def warn(self, entity: int, kind: type, component: Any) -> None:
        if kind not in self._kinds:
            self._kinds.add(kind)
            message = "Entity %d has an object of type %s in the place of a %s. It is ignored."
            log.warning(message, entity, type(component).__name__, kind.__name__)
