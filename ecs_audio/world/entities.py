"""Playing at an entity, and finding who can hear."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import esper
from msgspec import Meta
from typing_extensions import Unpack

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.voices.requests import ClipLike
from ecs_audio.options import MAX_COORDINATE, PlayKeywords, Vector, checked
from ecs_audio.world import esper_private
from ecs_audio.world.components import playback_of
from ecs_audio.world.listeners import active_listeners, place_of_listener
from ecs_audio.world.processor import current_world_audio, of
from ecs_audio.world.requests import component_at
from ecs_audio.world.world_audio import sounds_on

_Count = Annotated[int, Meta(ge=0)]
_INHERITED = ("group", "ref_distance", "max_distance", "rolloff", "distance_model", "occlusion")


def play_one_shot(entity: int, clip: ClipLike, **options: Unpack[PlayKeywords]) -> int:
    """Plays at an entity's place, follows it and outlives it. Returns a handle, or 0.

    The entity needs no Sound; with one, that gives the group, the range and the occlusion. One that has been
    deleted will do until the next `esper.process`.
    """
    world = current_world_audio()
    if esper_private.identity(entity) is None:
        raise ValueError(f"there is no entity {entity!r}")
    if options.get("loop"):
        raise ValueError("a one-shot outlives its entity, so it cannot loop: use a Sound")
    defaults: dict[str, Any] = {}
    for _, _, sound in sounds_on(entity)[:1]:
        entry = world.core.resolver.catalogue.get(sound.clip)
        inherited = {**(entry.options if entry else {}), **playback_of(sound).given}
        defaults = {name: inherited[name] for name in _INHERITED if name in inherited}
        if (occlusion := world.occlusion_of(entity, sound)) is not None:
            defaults["occlusion"] = occlusion
    place = world.place_of(entity)
    follows = place is not None and not options.keys() & {"x", "y", "z", "stereo"}
    if place is not None and follows:
        defaults.update(zip("xyz", place, strict=True), spatial=True)
    world.listeners.follow()
    handle = world.core.admission.play(world.scope, clip, {**options, "loop": False}, defaults=defaults, entity=entity)
    if handle and follows:
        world.follow(world.core.voices.live[handle], entity)
    return handle


def audience(
    near: int | Sequence[float],
    radius: float,
    bucket: int | str | None = None,
    *,
    limit: int | None = None,
    include_self: bool = True,
) -> list[int]:
    """The entities whose active Listener is within `radius` of a point or an entity, nearest first.

    With `bucket`, only Listeners of that bucket count. Near an entity with a Listener, it defaults to that one's.
    `bucket=False` means every bucket. `limit` keeps the nearest so many, and `include_self` is about the entity `near`.
    """
    if not 0 <= radius <= MAX_COORDINATE:
        raise ValueError(f"radius cannot be {radius!r}: it is from 0 to {MAX_COORDINATE:g}")
    limit = None if limit is None else checked("limit", limit, _Count)
    excluded = None if checked("include_self", include_self, bool) or not isinstance(near, int) else near
    world = current_world_audio() if of() else None
    positions = world.positions if world else None
    places = {
        entity: place_of_listener(ears, component_at(entity, positions), positions)
        for entity, ears in esper.get_component(Listener)
    }
    centre: Sequence[float] | None
    if isinstance(near, int):
        centre = world.place_of(near) if world else places.get(near)
        if centre is None:
            raise ValueError(f"the entity {near} has no place")
        if bucket is None and near in places:
            bucket = esper.component_for_entity(near, Listener).bucket
    else:
        centre = (*checked("near", near, Vector), 0.0)[:3]
    hearing = [
        (math.dist(centre, places[entity]), entity)
        for entity, ears in active_listeners().items()
        if entity != excluded and (bucket is False or bucket in (None, ears.bucket))
    ]
    return [entity for _, entity in sorted(item for item in hearing if item[0] <= radius)][:limit]
