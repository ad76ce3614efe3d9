"""Until mixer/audio.py imports from the new place."""

from ecs_audio.clips.archives import Traversable

__all__ = ["Traversable"]
