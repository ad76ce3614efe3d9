"""What is to happen along a track. Every frame here is on the track's own timeline, with its laps laid end to end."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ecs_audio.mixer.music.fader import Fader
from ecs_audio.mixer.music.grid import Boundary


class FadeOut(NamedTuple):
    """How a track makes way for the next: it ends after the lap `lap`, or fades from the frame `fade_at`."""

    lap: int | None = None
    joins: bool = False
    """The next track starts on the very next sample."""
    fade_at: float = 0.0
    fade_frames: int = 0


class NextTrackStart(NamedTuple):
    """The voice of the next track, and the frame at which the engine starts it."""

    handle: int
    start_at: float
    joins: bool


class StingerStart(NamedTuple):
    """The boundary that a stinger waits for."""

    on: Boundary
    frame: float
    start_at: float
    """The frame at which the engine starts it: half a sample early, so that it gets the nearest one."""


@dataclass
class TrackPlan:
    """A track writes this, and each source that is made for its voice is drawn from it."""

    faders: dict[str, Fader]
    """By the name of the layer."""
    last_lap: int | None
    """None while the track loops."""
    fade_out: FadeOut | None = None
    next_start: NextTrackStart | None = None
    stingers: dict[int, StingerStart] = field(default_factory=dict)
    """By the handle of the stinger's voice."""
    joined: bool = False
    """The track starts on the sample after the last of the track before."""
