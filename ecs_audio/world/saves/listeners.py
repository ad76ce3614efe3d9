"""A `Listener` in a snapshot."""

from typing import Any

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.options import Coordinate, Vector, first_good
from ecs_audio.world.saves.schema import Bucket, SavedListener
from ecs_audio.world.world_audio import WorldAudio

_Direction = Vector | None
_POSE_TYPES = {"x": Coordinate, "y": Coordinate, "z": Coordinate, "forward": _Direction, "up": _Direction}
_AT_REST = (0.0, 0.0, 0.0, None, None)


def save_listener(world: WorldAudio, ears: Listener) -> SavedListener:
    """In place of a bad value, it stores the one that the world is heard with."""
    hearing = [*world.listeners.hearing.values(), *world.listeners.resting]
    poses = zip(hearing, world.link.heard_from(), strict=False)
    heard = next((pose for listener, pose in poses if listener is ears), _AT_REST)
    pose: dict[str, Any] = {}
    for (name, kind), last_good in zip(_POSE_TYPES.items(), heard, strict=True):
        value = first_good(kind, getattr(ears, name), last_good)[0]
        pose[name] = list(value) if type(value) is tuple else value  # A snapshot equals its JSON, which has no tuples.
    return SavedListener(**pose, active=bool(ears.active), bucket=first_good(Bucket, ears.bucket, None)[0])
