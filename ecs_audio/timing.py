"""A running total of time spent."""

from dataclasses import dataclass


@dataclass
class Timing:
    """How often something ran, and for how many seconds in all and at worst."""

    calls: int = 0
    seconds: float = 0.0
    longest: float = 0.0

    def add(self, seconds: float) -> None:
        self.calls += 1
        self.seconds += seconds
        self.longest = max(self.longest, seconds)

    def reset(self) -> None:
        self.calls = 0
        self.seconds = 0.0
        self.longest = 0.0
