"""What the mixer knows of one Sound on one entity."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.voice import Start, Voice

log = logging.getLogger("ecs_audio")


class RepeatProgress(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How far a Sound that repeats has got. Snapshots store it, so add fields only with defaults."""

    seed: Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)]
    count: Annotated[int, msgspec.Meta(ge=0, le=1 << 53)] = 0
    """The number of its next repeat."""
    wait: Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)] = 0.0
    """Seconds until that. It is negative for a Sound that has been out of range."""
    time: Annotated[float, msgspec.Meta(ge=0, le=1e12)] | None = None
    """Its clock, by which its saved shots are due. None if no shots were saved with it."""
    frame_length: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    """The game's last, in seconds, which decides how far ahead repeats are scheduled."""


@dataclass(frozen=True, slots=True)
class Rhythm:
    """Where a Sound that repeats had got to when it stopped."""

    progress: RepeatProgress
    game_time: float
    clock: int


@dataclass(slots=True, eq=False)
class Repeat:
    """What an emitter repeats."""

    request: Request
    given: Mapping[str, Any]
    """The options that each repeat is resolved from."""
    interval: tuple[float, float]
    begins: RepeatProgress | None = None
    """Where its timekeeper takes up. None until the seed has been drawn."""
    shots: list[Voice] = field(default_factory=list)
    """The voices of its repeats, of which some may have ended. Its timekeeper has the same list."""
    numbers: tuple[float, ...] = ()
    """The x, y, z, gain and pitch that the shots have."""


class Emitter(msgspec.Struct, eq=False):
    """A wish for a voice at an entity. While it is `"wanted"` it has a voice, or waits for one."""

    entity: int
    row: int = -1
    """In its world's poller."""
    phase: Literal["idle", "wanted", "ended"] = "idle"
    request: Request | None = None
    variation: Variation | None = None
    """It is drawn just before the first attempt to start."""
    start: Start | None = None
    """How its next voice begins, if not as usual."""
    voice: Voice | None = None
    repeat: Repeat | None = None
    """If it repeats. `request` and `voice` are then those of its timekeeper."""
    rhythm: Rhythm | None = None
    """That of the repeats which it last stopped."""
    last_handle: int = 0
    paused: bool = False
    """The pause that was last asked for."""
    on_feed: bool = False
    deadline: float | None = None
    """The game time at which a one-shot that is being refused gives up."""
    refusal: Refusal | None = None
    problem: str | None = None
    """What is wrong with it now."""
    complained: bool = False

    @property
    def handle(self) -> int:
        return self.voice.handle if self.voice else 0

    @property
    def positioned(self) -> bool:
        return self.request is not None and self.request.positioned

    @property
    def lasts(self) -> bool:
        """Whether it goes on waiting for a voice, where a one-shot would give up."""
        return self.on_feed or (self.request is not None and self.request.options.loop)

    @property
    def takes_a_place(self) -> bool:
        """Whether a place makes it positioned."""
        if self.request is None:
            return False
        return self.request.options.spatial is None and not self.request.options.stereo

    def complain(self, clip: str | None, problem: str) -> None:
        """Only its first problem is logged."""
        self.problem = problem
        if not self.complained:
            self.complained = True
            log.warning("The Sound %r on entity %d is invalid: %s", clip, self.entity, problem)


AnyEmitter = TypeVar("AnyEmitter", bound=Emitter)


class EmitterProgress(msgspec.Struct, frozen=True):
    """How far an emitter has got, which is where a restored one takes up."""

    variation: Variation | None = None
    positioned: bool | None = None
    start: Start = Start()
    over: bool = False
    """It had ended, and no pass had announced that."""
    patience: float | None = None
    """For how much longer a one-shot that is being refused tries."""
    repeat: RepeatProgress | None = None
    inherited: Mapping[str, Any] | None = None
    """The group defaults that its voice started with, if they have changed since."""
