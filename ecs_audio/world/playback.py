"""What a `Sound` shares with the worlds that play it."""

from dataclasses import dataclass, field
from typing import Any

from ecs_audio.mixer.link import Emitter, Progress


@dataclass(slots=True, eq=False)
class Playback:
    """The private state of one Sound."""

    fields: dict[str, Any]
    """What was given or written, good or bad, except for the numbers that the pass polls."""
    last_good: dict[str, Any] = field(default_factory=dict)
    """The last good value of each of those. A polled number here is the one to use if the Sound's own is bad."""
    unchecked: bool = True
    """`fields` may differ from `last_good`."""
    not_given: frozenset[str] = frozenset()
    """The options that `dataclasses.replace` is about to assign, though nobody gave them."""
    tracked: "dict[Tracked, None]" = field(default_factory=dict)
    """One for each entity that the Sound is on."""
    finished: bool = False
    played_out: bool = False
    """It finished in this process, and was not restored or copied as finished."""
    placed: bool = False
    """It has had a place, so the origin counts as one too."""
    resume: Progress | None = None
    """Where a restored Sound takes up."""

    def note_write(self, restarts: bool = False) -> None:
        """Has the next pass look at the Sound."""
        self.unchecked = True
        if restarts:
            self.finished = False
            self.resume = None
        for tracked in list(self.tracked):
            tracked.restarts |= restarts
            tracked.due[tracked] = None

    def handle(self) -> int:
        """That of its newest voice, or 0."""
        for tracked in reversed(list(self.tracked)):
            if tracked.handle and not tracked.restarts:
                return tracked.handle
        return 0


@dataclass(slots=True, eq=False, kw_only=True)
class Tracked(Emitter):
    """One Sound on one entity."""

    sound: Any
    playback: Playback
    due: "dict[Tracked, None]"
    """Its world's queue of the Sounds that the next pass must read."""
    restarts: bool = False
    """The game has asked for it to start again."""
    absent: bool = False
    """Its entity is disabled or deleted."""
    follows: bool = False
    """It takes its place from the game's own component."""
    announced: bool = False
    """`"sound_finished"` has been dispatched for its last end."""
