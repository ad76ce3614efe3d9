"""What a world knows of one Sound on one entity."""

from dataclasses import dataclass
from typing import Literal

from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.voice import Start, Voice
from ecs_audio.world.components import Playback, Sound


@dataclass(slots=True, eq=False)
class Emitter:
    """One Sound on one entity. While it is `"wanted"` it has a voice, or waits for one."""

    entity: int
    sound: Sound
    playback: Playback
    row: int
    """In its world's tracker."""
    replays: int
    """How many of the Sound's replays it has acted on."""
    phase: Literal["idle", "wanted", "ended"] = "idle"
    absent: bool = False
    """Its entity is disabled or deleted."""
    request: Request | None = None
    variation: Variation | None = None
    start: Start | None = None
    """How its next voice begins, if not as usual."""
    voice: Voice | None = None
    last_handle: int = 0
    positioned: bool = False
    paused: bool = False
    """The Sound's `paused`, as last sent to the voice."""
    loading: bool = False
    deadline: float | None = None
    """When a one-shot that is being refused gives up."""
    announced: bool = False
    refusal: Refusal | None = None
    problem: str | None = None
    """What is wrong with its Sound now."""
    complained: bool = False
