"""One warning for each mistake that would otherwise leave a game silent, or wrong, with no sign of why.

A correct game may load for seconds, run many passes in one frame, or skip time, so each warning waits for evidence
that such a game would not give.
"""

import logging
import time
from dataclasses import dataclass

from ecs_audio.mixer.base.pool import Pool
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import AUDIBLE

log = logging.getLogger("ecs_audio")

UNSENT_SECONDS = 1.0
_LONG_FRAME_SECONDS = 0.1
_CALLS_WITHOUT_UPDATE = 8
_SECONDS_BETWEEN_CALLS = 0.01  # Calls that come closer together count as one.
_PASSES_WITHOUT_UPDATE = 60
_SECONDS_OF_PASSES = 10.0
_STEPS_IN_MILLISECONDS = 10

_NO_UPDATE = (
    "A sound was played, but mixer.update() has not been called since, and nothing sounds until it is."
    " Call it once a frame in every loop: in menus, and while waiting for a sound to end."
)
_ONLY_PASSES = (
    "esper.process() is running, but mixer.update() is not, so no cooldown ends and no on_end is called."
    " Call mixer.update(dt) once a frame."
)
_MILLISECONDS = (
    "mixer.update(%g) looks like milliseconds, but it takes seconds: call mixer.update(clock.tick(60) / 1000)."
)
_POOL_FULL = (
    "%r was not played, as all %d voices are in use by sounds that matter as much."
    " Raise max_voices, give it a higher priority, or limit the others with a key."
)


@dataclass
class _Unsent:
    """The oldest voice that no update has sent yet."""

    handle: int
    clock: int
    time: float
    """Of `time.monotonic`, since a server's clock stands still between updates."""
    calls: int = 0
    """At how many separate moments the game has played or asked after a voice since."""
    last_call: float = 0.0
    """How long the voice had waited at the last of them."""


class UsageWarnings:
    """Watches how a mixer is driven."""

    def __init__(self, backend: Backend, controller: Controller, pool: Pool) -> None:
        self._backend = backend
        self._clock = controller.clock
        self._pool = pool
        self._frequency = controller.format.frequency
        self._said: set[str] = set()
        self._unsent: _Unsent | None = None
        self._updated_clock = 0
        self._first_pass_clock = 0
        # The steps in a row that were too long for a frame, and the clock before the first of them.
        self._long_steps: list[float] = []
        self._long_steps_clock = 0
        self._long_steps_time = 0.0

    def warn(self, message: str, *arguments: object) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning(message, *arguments)

    # A game that never calls update

    def started(self, handle: int, is_urgent: bool = False) -> None:
        """Only a one-shot that is due at once is urgent. A level may take seconds to start its loops and its music."""
        if self._unsent is None:
            self._unsent = _Unsent(handle, self._clock(), time.monotonic())
        elif is_urgent and (self._clock() != self._unsent.clock or not self._backend.mixes):
            self.check_sent()

    def sent(self) -> None:
        self._unsent = None

    def check_sent(self) -> None:
        """For a call about voices. A game that loads makes few of them, but a loop with no update keeps on."""
        unsent = self._unsent
        if unsent is None:
            return
        waited = self._seconds_waited(unsent)
        if waited - unsent.last_call >= _SECONDS_BETWEEN_CALLS:
            unsent.last_call = waited
            unsent.calls += 1
            if unsent.calls >= _CALLS_WITHOUT_UPDATE and waited > UNSENT_SECONDS:
                self.warn(_NO_UPDATE)

    def closing(self) -> None:
        """Warns a script that played a sound on a device, slept, and never called update at all."""
        is_device = self._backend.mixes and not self._backend.deterministic
        unsent = self._unsent
        if is_device and unsent and not self._updated_clock and self._seconds_waited(unsent) > UNSENT_SECONDS:
            self.warn(_NO_UPDATE)
        self._unsent = None

    def is_overdue(self, handle: int) -> bool:
        """Whether a voice should be sounding by now, but no update has sent it."""
        unsent = self._unsent
        if unsent is None or handle < unsent.handle:
            return False
        allowed = 0 if self._backend.deterministic else _LONG_FRAME_SECONDS * self._frequency
        return self._clock() - unsent.clock > allowed or self._seconds_waited(unsent) > UNSENT_SECONDS

    def _seconds_waited(self, unsent: _Unsent) -> float:
        if self._backend.mixes:
            return (self._clock() - unsent.clock) / self._frequency
        return time.monotonic() - unsent.time

    def passed(self, passes_since_update: int) -> None:
        if passes_since_update <= 1:
            self._first_pass_clock = self._clock()
        elif passes_since_update >= _PASSES_WITHOUT_UPDATE:
            since = max(self._first_pass_clock, self._updated_clock)
            if self._clock() - since > _SECONDS_OF_PASSES * self._frequency:
                self.warn(_ONLY_PASSES)

    # A step in milliseconds

    def updated(self, dt: float | None) -> None:
        self._updated_clock = self._clock()
        if dt is None or not 2 <= dt <= 1000:
            self._long_steps.clear()
            return
        if not self._long_steps:
            self._long_steps_clock = self._updated_clock
            self._long_steps_time = time.monotonic()
        self._long_steps.append(dt)
        if len(self._long_steps) == _STEPS_IN_MILLISECONDS:
            if self._are_milliseconds(self._long_steps[1:]):
                self.warn(_MILLISECONDS, dt)
            self._long_steps.clear()

    def _are_milliseconds(self, steps: list[float]) -> bool:
        """Whether the sound went on by that many. Where nothing is mixed, only a frame at 60 Hz is evidence."""
        milliseconds = 1000 * (self._updated_clock - self._long_steps_clock) / self._frequency
        if self._backend.mixes and milliseconds:
            return 0.5 < milliseconds / sum(steps) < 2
        if time.monotonic() - self._long_steps_time > 0.5 * sum(steps):  # A server's steps really are that long.
            return False
        return all(16 <= step <= 17 for step in steps)

    # A full pool

    def pool_is_full(self, clip: str, handle: int) -> None:
        """A busy game may fill its slots on purpose, so this is only information."""
        if _POOL_FULL not in self._said and self._pool.last_loudness(handle) >= AUDIBLE:
            self._said.add(_POOL_FULL)
            log.info(_POOL_FULL, clip, self._pool.capacity)
