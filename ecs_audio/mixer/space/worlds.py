"""What a mixer asks of the esper worlds that share it."""

from typing import Generic, TypeVar

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.options import Point

AnySpace = TypeVar("AnySpace")


class Worlds(Generic[AnySpace]):
    """These are the answers for a game with no world. `install` attaches a subclass that knows esper."""

    def before_update(self) -> None:
        """Notices the worlds that are paused, have been left or have gone."""

    def current_space(self) -> AnySpace | None:
        """That of the current world, with its listeners where they are now."""
        return None

    def active_spaces(self) -> list[AnySpace]:
        """Those of the worlds that have not been left."""
        return []

    def listener(self) -> Listener | None:
        """The ears of the current world, unless the mixer's own listener hears there."""
        return None

    def take_pose(self, listener: Listener) -> None:
        """Gives the Listener entity that hears, if there is one, the pose that was assigned to `mixer.listener`."""

    def place_of(self, entity: int) -> Point | None:
        """In the current world. None if there is no such entity, or it has no place."""
        return None

    def note_places(self, dt: float) -> None:
        """With Doppler, each update adds to the trails of the current world's entities."""

    def trail_of(self, entity: int) -> list[float]:
        """The x, y, z and dt of an entity at each of the last few updates, oldest first."""
        return []

    def forget_trails(self) -> None:
        """For a restore, after which the entities' past is not their own."""

    def has_gone(self, entity: int) -> bool:
        """Whether there is a current world, and it has no such entity."""
        return False

    def follow(self, handle: int, entity: int) -> None:
        """Keeps a voice at an entity of the current world."""

    def unfollow(self, handle: int) -> None:
        """Leaves a voice where it is."""

    def follow_edits(self, ids: set[str]) -> None:
        """Tells the Sounds that these catalogue entries have been edited."""

    def mixer_destroyed(self) -> None:
        """Takes the mixer out of every world."""
