"""Rate conversion for a feed, whose packets must come out whole and at once."""

import math
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecs_audio.clips.samples import Samples

_MAX_PERIOD = 1000  # A ratio with a longer one is rounded, by less than a cent.
_MIN_DELAY_FRAMES = 16  # At the lower of the two rates.
_DELAY_SECONDS = 0.001
_KAISER_BETA = 10.0
_BATCH_FRAMES = 1 << 14


class PacketConverter:
    """A short polyphase sinc that gives out as much time as it is given, 1 to 2 ms late at the rates of speech.

    soxr holds back up to 76 ms and gives it out in bursts, which a voice hears as dropouts.
    """

    def __init__(self, rate_in: int, rate_out: int, channels: int) -> None:
        low, high = sorted((rate_in, rate_out))
        ratio = Fraction(low, high).limit_denominator(_MAX_PERIOD)
        self._period = ratio.numerator if rate_in < rate_out else ratio.denominator
        self._period_out = ratio.denominator if rate_in < rate_out else ratio.numerator
        cutoff = low / rate_in
        delay = math.ceil(max(_MIN_DELAY_FRAMES, _DELAY_SECONDS * low) / cutoff)
        self._delay = delay
        # A column for each output frame of a period, over that period's input and the frames before it.
        times = np.arange(self._period_out) * self._period / self._period_out - delay
        offsets = np.arange(-2 * delay, self._period)[:, None] - times
        taper = np.i0(_KAISER_BETA * np.sqrt(np.maximum(0, 1 - (offsets / delay) ** 2))) * (np.abs(offsets) < delay)
        weights = np.sinc(cutoff * offsets) * taper
        self._weights = (weights / weights.sum(axis=0)).astype(np.float32)
        self._channels = channels
        self.clear()

    def clear(self) -> None:
        """Forgets the sound so far."""
        self._history = np.zeros((2 * self._delay, self._channels), np.float32)
        self._given = 0

    def convert(self, block: Samples) -> Samples:
        period = self._period
        reach = 2 * self._delay
        samples = np.concatenate([self._history, block, np.zeros((period, self._channels), np.float32)])
        frames = len(samples) - reach - period
        windows = sliding_window_view(samples, reach + period, axis=0)[::period]
        step = max(1, _BATCH_FRAMES // period)
        parts = [windows[at : at + step] @ self._weights for at in range(0, len(windows), step)]
        # The last period is unfinished. What its input settles is given now, and the rest the next time.
        ready = -(-frames * self._period_out // period)
        whole = frames // period
        result = np.concatenate(parts).transpose(0, 2, 1).reshape(-1, self._channels)[self._given : ready]
        self._history = samples[whole * period : reach + frames].copy()
        self._given = ready - whole * self._period_out
        return np.ascontiguousarray(result)

    def flush(self) -> Samples:
        """The frames that the delay still holds."""
        return self.convert(np.zeros((self._delay, self._channels), np.float32))
