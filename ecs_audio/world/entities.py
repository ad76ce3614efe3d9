"""Playing at an entity, and finding who can hear."""

import math
from collections.abc import Sequence
from typing import Any

import esper
from typing_extensions import Unpack

from ecs_audio.mixer.casting import ClipLike
from ecs_audio.mixer.space import Listener
from ecs_audio.options import MAX_COORDINATE, Request, Vector, checked
from ecs_audio.world import peeks
from ecs_audio.world.components import Disabled
from ecs_audio.world.processor import current_stage, of
from ecs_audio.world.stage import sounds_on

_INHERITED = ("group", "ref_distance", "max_distance", "rolloff", "distance_model")


def play_one_shot(entity: int, clip: ClipLike, **options: Unpack[Request]) -> int:
    """Plays at an entity's place, follows it and outlives it. Returns a handle, or 0.

    The entity needs no Sound; with one, that gives the group and the range. One that has been deleted will do until
    the next `esper.process`.
    """
    stage = current_stage()
    if peeks.identity(entity) is None:
        raise ValueError(f"there is no entity {entity!r}")
    if options.get("loop"):
        raise ValueError("a one-shot outlives its entity, so it cannot loop: use a Sound")
    defaults: dict[str, Any] = {}
    for _, _, sound in sounds_on(entity)[:1]:
        entry = stage.core.casting.catalogue.get(sound.clip)
        inherited = {**(entry.options if entry else {}), **sound._given}
        defaults = {name: inherited[name] for name in _INHERITED if name in inherited}
    place = stage.place_of(entity)
    follows = place is not None and not options.keys() & {"x", "y", "z", "stereo"}
    if place is not None and follows:
        defaults.update(zip("xyz", place, strict=True), spatial=True)
    stage.follow_ears(needs_them=place is not None)
    handle = stage.core.player.play(stage.scope, clip, {**options, "loop": False}, defaults=defaults)
    if handle and follows:
        stage.follow(stage.core.voices.live[handle], entity)
    return handle


def audience(near: int | Sequence[float], radius: float, bucket: int | str | None = None) -> list[int]:
    """The entities whose active Listener is within `radius` of a point or an entity, nearest first.

    With `bucket`, only Listeners of that bucket count. Near an entity with a Listener, it defaults to that one's.
    """
    if not 0 <= radius <= MAX_COORDINATE:
        raise ValueError(f"radius cannot be {radius!r}: it is from 0 to {MAX_COORDINATE:g}")
    stage = current_stage() if of() else None
    places = {
        entity: stage.ears.place_of(entity, ears) if stage else (ears.x, ears.y, ears.z)
        for entity, ears in esper.get_component(Listener)
    }
    centre: Sequence[float] | None
    if isinstance(near, int):
        centre = stage.place_of(near) if stage else places.get(near)
        if centre is None:
            raise ValueError(f"the entity {near} has no place")
        if bucket is None and near in places:
            bucket = esper.component_for_entity(near, Listener).bucket
    else:
        centre = (*checked("near", near, Vector), 0.0)[:3]
    hearing = [
        (math.dist(centre, places[entity]), entity)
        for entity, ears in esper.get_component(Listener)
        if ears.active
        and bucket in (None, ears.bucket)
        and esper.entity_exists(entity)
        and not esper.has_component(entity, Disabled)
    ]
    return [entity for _, entity in sorted(item for item in hearing if item[0] <= radius)]
