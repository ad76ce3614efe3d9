"""The gain of one layer, along its track's unrolled timeline."""

from typing import NamedTuple

from ecs_audio.mixer.music.grid import Boundary


class Move(NamedTuple):
    """A straight line between two gains."""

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

    @property
    def target(self) -> float:
        return (self.pending or self.move).target

    def reach(self, frame: float) -> None:
        if self.pending and self.pending.begin <= frame:
            self.move = self.pending
            self.pending = None

    def move_now(self, frame: int, gain: float, frames: int) -> None:
        self.move = Move(self.move.level_at(frame), gain, frame, frames)
        self.pending = None

    def move_on(self, on: Boundary, frame: int, gain: float, frames: int) -> None:
        self.on, self.pending = on, Move(self.move.level_at(frame), gain, frame, frames)

    def shift(self, frames: int) -> None:
        """For a seek, so that a fade goes on."""
        self.move = self.move._replace(begin=self.move.begin + frames)
