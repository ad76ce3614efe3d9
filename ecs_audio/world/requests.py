"""From a Sound's fields to a checked request."""

import math

import esper

from ecs_audio.mixer.voices.requests import Request, Resolver
from ecs_audio.options import OPTION_TYPES, Coordinate, checked, first_good
from ecs_audio.world import esper_private
from ecs_audio.world.components import POLLED_NUMBERS, Disabled, Sound, given_of, playback_of
from ecs_audio.world.positions import Positions


def component_at(entity: int, positions: Positions | None) -> object | None:
    """The game's own component, if the entity has one for its Sounds to follow."""
    return esper.try_component(entity, positions.kind) if positions else None


def absent_entities() -> set[int]:
    """Those that are deleted or disabled."""
    return esper_private.dying().union(esper_private.holders(Disabled))


def check_numbers(entity: int, sound: Sound, positions: Positions | None) -> None:
    """Raises ValueError for any that the poller has refused."""
    numbers = given_of(sound)
    followed = tuple[str, ...]()
    if positions and (component := component_at(entity, positions)) is not None:
        followed = "x", "y", "z"
        for axis, value in zip(followed, positions.read(component), strict=True):
            checked(f"{positions.kind.__name__}'s {axis}", value, Coordinate)
    for name in POLLED_NUMBERS[len(followed) :]:
        checked(name, getattr(sound, name) if math.isnan(numbers[name]) else numbers[name], OPTION_TYPES[name])


def salvage(resolver: Resolver, sound: Sound, last: Request) -> Request:
    """The good values of a Sound that has a bad one, so that those still reach its voice."""
    given = {
        name: first_good(OPTION_TYPES[name], value, getattr(last.options, name))[0]
        for name, value in playback_of(sound).given.items()
    }
    try:
        return resolver.resolve(last.name, given)
    except ValueError:  # They are bad only together.
        return last


def is_one_shot(resolver: Resolver, sound: Sound) -> bool:
    """For a Sound that has a bad value."""
    entry = resolver.catalogue.get(sound.clip) if isinstance(sound.clip, str) else None
    return playback_of(sound).given.get("loop", bool(entry and entry.options.get("loop"))) is False
