"""A smooth estimate of the frame that is leaving the speakers."""

import math

_SMOOTHING_SECONDS = 1.0
_JUMP_SECONDS = 0.05
_PLAUSIBLE_SECONDS = 0.5


class HeardClock:
    """Smooths the playback position through its origin: the time at which frame 0 would have been heard."""

    def __init__(self, frequency: int) -> None:
        self._frequency = frequency
        self._origin = math.nan
        self._since = math.nan
        self._read_at = math.nan
        self._last = 0.0

    def forget(self) -> None:
        """For when another stream takes over."""
        self._origin = math.nan

    def read(self, now: float, mixed: int, latency: float, reported_origin: float) -> float:
        """`mixed` is the engine's clock. `reported_origin` is the device's own figure, which may be missing."""
        origin = now + latency - mixed / self._frequency
        if abs(reported_origin - origin) < latency + _PLAUSIBLE_SECONDS:
            origin = reported_origin
        if not abs(origin - self._origin) < latency + _JUMP_SECONDS:
            self._origin = origin
            self._since = now
        elif now > self._read_at:
            # A new stream's first reports are rough, so they are soon forgotten.
            memory = min(_SMOOTHING_SECONDS, (now - self._since) / 4)
            self._origin -= (origin - self._origin) * math.expm1((self._read_at - now) / memory)
        self._read_at = now
        return self.reach(min(mixed, (now - self._origin) * self._frequency))

    def reach(self, frame: float) -> float:
        """Returns `frame`, or the last frame returned if that is later, so that the clock never runs backwards."""
        self._last = max(self._last, frame)
        return self._last
