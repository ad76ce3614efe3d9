"""What a `Sound` shares with the worlds that play it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ecs_audio.mixer.link import Emitter, EmitterProgress

OnFinish = Literal["keep", "remove", "despawn"]
NUMBERS = ("x", "y", "z", "gain", "pitch")
"""The fields that the pass polls."""
CONTROLS: dict[str, Any] = {"clip": None, "playing": True, "paused": False, "fade_out": 0.0, "on_finish": "keep"}
"""The fields that are no play options, with their defaults."""


@dataclass(slots=True, eq=False)
class GoodValues:
    """The last good value of each field of a Sound."""

    options: dict[str, Any]
    """The play options that were given, but for the polled numbers."""
    numbers: dict[str, float]
    """What to use in place of a polled number that is bad."""
    clip: str | None
    playing: bool
    paused: bool
    fade_out: float
    on_finish: OnFinish

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "GoodValues":
        """From fields that have been checked."""
        options = dict(fields)
        numbers = {}
        for name in NUMBERS:
            if name in options:
                numbers[name] = options.pop(name)
        return cls(
            options,
            numbers,
            options.pop("clip", CONTROLS["clip"]),
            options.pop("playing", CONTROLS["playing"]),
            options.pop("paused", CONTROLS["paused"]),
            options.pop("fade_out", CONTROLS["fade_out"]),
            options.pop("on_finish", CONTROLS["on_finish"]),
        )

    def controls(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONTROLS}


_NOTHING_GIVEN = GoodValues.of({})


@dataclass(slots=True, eq=False)
class Playback:
    """The private state of one Sound."""

    fields: dict[str, Any]
    """What was given or written, good or bad, except for the numbers that the pass polls."""
    properties: tuple[str, ...]
    """The fields that a subclass computes, which the pass has to read on each frame."""
    last_good: GoodValues = _NOTHING_GIVEN
    """It is replaced, and never changed."""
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
    resume: EmitterProgress | None = None
    """Where a restored Sound takes up."""

    def note_write(self, restarts: bool = False) -> None:
        """Has the next pass look at the Sound."""
        self.unchecked = True
        if restarts:
            self.finished = False
            self.resume = None
        for tracked in list(self.tracked) if self.tracked else ():
            tracked.restarts |= restarts
            tracked.due[tracked] = None

    def handle(self) -> int:
        """That of its newest voice, or 0."""
        for tracked in reversed(list(self.tracked)):
            if tracked.handle and not tracked.restarts:
                return tracked.handle
        return 0


class Tracked(Emitter, kw_only=True):
    """One Sound on one entity."""

    sound: Any
    playback: Playback
    due: "dict[Tracked, None]"
    """Its world's queue of the Sounds that the next pass must read."""
    identity: object
    """Its entity's, which tells it from a later entity with the same id."""
    found_in: int = 0
    """The number of the pass that had last begun when its Sound was found."""
    restarted_in: int = -2
    """The number of the last pass in which the game asked for it to start again."""
    restarts: bool = False
    """The game has asked for it to start again."""
    absent: bool = False
    """Its entity is disabled or deleted."""
    follows: bool = False
    """It takes its place from the game's own component."""
    announced: bool = False
    """`"sound_finished"` has been dispatched for its last end."""
