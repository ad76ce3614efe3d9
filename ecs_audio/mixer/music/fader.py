"""The gain of one layer, along its track's timeline."""

from typing import NamedTuple

from ecs_audio.mixer.music.grid import Boundary


class Move(NamedTuple):
    """A straight line between two gains, over frames of the track."""

    origin: float
    target: float
    begin: int
    frames: int

    def level_at(self, frame: float) -> float:
        if frame >= self.begin + self.frames:
            return self.target
        return self.origin + (self.target - self.origin) * max(0.0, frame - self.begin) / max(1, self.frames)


class Fader:
    """Has a move that has begun, and may have one that waits for a boundary."""

    def __init__(self, gain: float) -> None:
        self.move = Move(gain, gain, 0, 0)
        self.pending: Move | None = None
        self.on: Boundary = "beat"
        """What the pending move waits for."""
        self.asked_fade: float | None = None
        """The seconds that the newest move was asked to take, if they are known."""

    @property
    def target(self) -> float:
        return (self.pending or self.move).target

    def is_doing(self, gain: float, fade: float, on: Boundary | None, frame: float) -> bool:
        """Whether a call that comes at this frame of the track asks for nothing new."""
        if gain != self.target or (on is None and self.pending is not None):
            return False
        has_arrived = self.pending is None and self.move.level_at(frame) == gain
        return has_arrived or self.asked_fade in (fade, None)

    def reach(self, frame: float) -> None:
        """Begins the pending move, if the track has got to it."""
        if self.pending and self.pending.begin <= frame:
            self.move = self.pending
            self.pending = None

    def move_now(self, frame: int, gain: float, frames: int) -> None:
        self.move = Move(self.move.level_at(frame), gain, frame, frames)
        self.pending = None

    def move_on(self, on: Boundary, frame: int, gain: float, frames: int) -> None:
        self.on = on
        self.pending = Move(self.move.level_at(frame), gain, frame, frames)

    def shift(self, frames: int) -> None:
        """Carries the move along with a seek, so that a fade goes on."""
        self.move = self.move._replace(begin=self.move.begin + frames)
