"""Playing at an entity, and finding who can hear."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from msgspec import Meta
from typing_extensions import Unpack

from ecs_audio.mixer.link import ClipLike
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.options import MAX_COORDINATE, PlayKeywords, Point, Vector, VectorLike, checked, checked_place
from ecs_audio.world import esper_private
from ecs_audio.world.checks import good_values
from ecs_audio.world.components import playback_of
from ecs_audio.world.listeners import active_listeners, place_of_listener
from ecs_audio.world.positions import Positions
from ecs_audio.world.processor import current_world_audio, of
from ecs_audio.world.queries import listener_on, sounds_on
from ecs_audio.world.world_audio import WorldAudio

_Count = Annotated[int, Meta(ge=0)]


def play_one_shot(
    entity: int,
    clip: ClipLike,
    on_end: Callable[[int], object] | None = None,
    *,
    on_marker: Callable[[int, str], object] | None = None,
    **options: Unpack[PlayKeywords],
) -> int:
    """Plays at an entity's place, follows it and outlives it. Returns a handle, or 0.

    The entity needs no Sound. With one, that gives the group and the occlusion, and the range if it is longer than the
    default. An entity that has been deleted will do until the next `esper.process`, and gives 0 from then on.
    `on_end` and `on_marker` are as in `Audio.play`.
    """
    world = current_world_audio()
    entity = checked("entity", entity, int)
    if options.get("loop"):
        raise ValueError("a one-shot outlives its entity, so it cannot loop: use a Sound")
    return world.link.mixer.run(_play_at, world, entity, clip, {**options, "loop": False}, on_end, on_marker) or 0


def _play_at(
    world: WorldAudio, entity: int, clip: ClipLike, options: Mapping[str, Any], on_end: Any, on_marker: Any
) -> int:
    if esper_private.identity(entity) is None:
        return world.link.refuse_for_gone_entity(clip, options, on_end, on_marker)
    world.prepare_play()
    defaults = _inherited(world, entity, clip, options)
    place = world.place_of(entity) if options.keys().isdisjoint(("x", "y", "z", "stereo")) else None
    if place is not None:
        defaults.update(zip("xyz", place, strict=True), spatial=True)
    handle = world.link.play(entity, clip, options, defaults, on_end, on_marker)
    if handle and place is not None:
        world.follow(handle, entity)
    return handle


def _inherited(world: WorldAudio, entity: int, clip: ClipLike, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a one-shot takes from the entity's first Sound."""
    for _, _, sound in sounds_on(entity):
        good = good_values(playback_of(sound))
        return world.link.inherited_options(clip, options, good.clip, good.options, world.tracker.find(entity, sound))
    return {}


def audience(
    near: int | VectorLike,
    radius: float,
    bucket: int | str | None = None,
    *,
    limit: int | None = None,
    include_self: bool = True,
) -> list[int]:
    """The entities whose active Listener is within `radius` of a point or an entity, nearest first.

    With `bucket`, only Listeners of that bucket count. Near an entity with a Listener, it defaults to that one's.
    `bucket=False` means every bucket. `limit` keeps the nearest so many, and `include_self` is about the entity `near`.
    Nobody is near an entity that has gone.
    """
    if not 0 <= radius <= MAX_COORDINATE:
        raise ValueError(f"radius cannot be {radius!r}: it is from 0 to {MAX_COORDINATE:g}")
    limit = None if limit is None else checked("limit", limit, _Count)
    include_self = checked("include_self", include_self, bool)
    world = current_world_audio() if of() else None
    listeners = active_listeners()
    if not isinstance(near, int):
        centre: Sequence[float] = (*checked("near", near, Vector), 0.0)[:3]
    elif esper_private.identity(near) is None:
        return []
    else:
        own = listener_on(near)
        centre = _place_of(world, near, own)
        if bucket is None and own is not None:
            bucket = own.bucket
        if not include_self:
            listeners.pop(near, None)
    if bucket is not None and bucket is not False:
        listeners = {entity: ears for entity, ears in listeners.items() if ears.bucket == bucket}
    distances = _distances(centre, listeners, world.positions if world else Positions())
    return [entity for distance, entity in sorted(distances) if distance <= radius][:limit]


def _place_of(world: WorldAudio | None, entity: int, ears: Listener | None) -> Point:
    place = None
    if world is not None:
        place = world.place_of(entity)
    elif ears is not None:
        place = checked_place(ears.x, ears.y, ears.z)
    if place is None:
        raise ValueError(f"the entity {entity} has no place")
    return place


def _distances(
    centre: Sequence[float], listeners: dict[int, Listener], positions: Positions
) -> list[tuple[float, int]]:
    found = []
    for entity, ears in listeners.items():
        with contextlib.suppress(ValueError):  # One with no readable place hears nothing.
            found.append((math.dist(centre, place_of_listener(entity, ears, positions)), entity))
    return found
