"""A mixer, as its worlds see it."""

from dataclasses import dataclass, field
from typing import Any

from ecs_audio.mixer.audio import Audio, core_of
from ecs_audio.mixer.core import Core, newest_core
from ecs_audio.mixer.link.reports import Reports
from ecs_audio.mixer.saves.restoring import knows_clip
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.worlds import Worlds


@dataclass
class MixerLink:
    """What all of a mixer's worlds share. It does not keep the `Audio` alive, and two links to one mixer are equal."""

    core: Core = field(repr=False)
    """For the other modules of this package only."""

    def __post_init__(self) -> None:
        guard = self.core.guard
        self.run = guard.run
        self.run_now = guard.run_now
        self.check_thread = guard.check
        self.add_repair = guard.add_repair
        self.reports = Reports(self.core)

    @classmethod
    def of(cls, mixer: Audio) -> "MixerLink":
        return cls(core_of(mixer))

    @classmethod
    def newest(cls) -> "MixerLink | None":
        """To the mixer that was made last, of those that are not destroyed."""
        core = newest_core()
        return cls(core) if core else None

    @property
    def destroyed(self) -> bool:
        return self.core.destroyed

    @property
    def game_time(self) -> float:
        return self.core.game_time

    @property
    def listener(self) -> Listener:
        """The mixer's own, which hears in a world that has none."""
        return self.core.spaces.listener

    @property
    def most_listeners(self) -> int:
        return self.core.spaces.most_listeners

    @property
    def worlds(self) -> Worlds[Any]:
        return self.core.spaces.worlds

    def attach(self, worlds: Worlds[Any]) -> None:
        """Has the mixer ask these worlds from now on."""
        self.core.spaces.attach(worlds)

    def knows_clip(self, name: str) -> bool:
        """Whether a name is an id in the catalogue, or a clip that is loaded."""
        return knows_clip(self.core, name)
