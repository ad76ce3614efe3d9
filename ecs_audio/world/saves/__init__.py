"""Snapshots of a world. The mixer's own state is saved by `mixer/saves/`."""

from ecs_audio.world.saves.restoring import restore
from ecs_audio.world.saves.saving import snapshot

__all__ = ["restore", "snapshot"]
