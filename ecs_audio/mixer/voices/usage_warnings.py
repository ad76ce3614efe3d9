"""One warning for each mistake that would otherwise leave a game silent, or wrong, with no sign of why."""

import logging
import threading
import time

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.space.space import Space, Spaces
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import AUDIBLE

log = logging.getLogger("ecs_audio")

UNSENT_SECONDS = 1.0
_LONG_FRAME_SECONDS = 0.1
_FIRST_UPDATE_SECONDS = 3.0  # A game may start its music, and then load for a moment.
_PASSES = 60
_STEPS_IN_MILLISECONDS = 5
_UPDATES_OUT_OF_RANGE = 20
_MOST_RANGE_CHECKS = 1000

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
_PIXELS = (
    "Every placed sound so far is out of range: one at (%g, %g) is %g away, and carries %g. Positions are in metres"
    ' by default. If yours are pixels, pass axes="screen" to install() or Audio().'
)
_NO_LISTENER = (
    "Sounds have places, but no entity has a Listener, so the ears are at the origin."
    " Add Listener() to the player's entity, or write to mixer.listener."
)
_POOL_FULL = (
    "%r was not played, as all %d voices are in use by sounds that matter as much."
    " Raise max_voices, give it a higher priority, or limit the others with a key."
)


class UsageWarnings:
    """Watches how a mixer is driven. It tells a mistake from a slow or unusual frame by how long it goes on."""

    def __init__(self, backend: Backend, controller: Controller, pool: Pool, spaces: Spaces) -> None:
        self._backend = backend
        self._clock = controller.clock
        self._pool = pool
        self._spaces = spaces
        self._frequency = controller.format.frequency
        self._unsent_frames = round(UNSENT_SECONDS * self._frequency)
        self._said: set[str] = set()
        self._first_unsent = 0
        self._unsent_clock = 0
        self._unsent_time = 0.0
        self._timer: threading.Timer | None = None
        self._updates = self._updated_clock = self._odd_steps = 0
        self.range_checks = _MOST_RANGE_CHECKS
        """How many more placed voices to look at. It is 0 once one has been in range."""
        # Each has the update at which its warning is due.
        self._far_warning: tuple[int, tuple[float, ...]] | None = None
        self._earless: tuple[int, Space] | None = None

    def warn(self, message: str, *arguments: object) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning(message, *arguments)

    # Never calling update

    def started(self, handle: int) -> None:
        if not self._first_unsent:
            self._first_unsent, self._unsent_clock, self._unsent_time = handle, self._clock(), time.monotonic()
            if self._backend.mixes and not self._backend.deterministic and not (self._updates or self._timer):
                self._timer = threading.Timer(_FIRST_UPDATE_SECONDS, self.warn, [_NO_UPDATE])
                self._timer.daemon = True
                self._timer.start()
        elif self._clock() - self._unsent_clock > self._unsent_frames:
            self.warn(_NO_UPDATE)

    def sent(self) -> None:
        self._first_unsent = 0
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def check_sent(self) -> None:
        if self._first_unsent and self._unsent_for() > UNSENT_SECONDS:
            self.warn(_NO_UPDATE)

    def is_overdue(self, handle: int) -> bool:
        """Whether a voice should be sounding by now, but no update has sent it."""
        if not 0 < self._first_unsent <= handle:
            return False
        self.check_sent()
        allowed = 0 if self._backend.deterministic else _LONG_FRAME_SECONDS * self._frequency
        return self._clock() - self._unsent_clock > allowed or self._unsent_for() > UNSENT_SECONDS

    def _unsent_for(self) -> float:
        return max((self._clock() - self._unsent_clock) / self._frequency, time.monotonic() - self._unsent_time)

    def passed(self, passes_since_update: int) -> None:
        stalled = not self._updates or self._clock() - self._updated_clock > self._unsent_frames
        if passes_since_update >= _PASSES and stalled:
            self.warn(_ONLY_PASSES)

    # The step

    def updated(self, dt: float | None) -> None:
        clock = self._clock()
        mixed = (clock - self._updated_clock) / self._frequency
        self._updated_clock = clock
        self._updates += 1
        # A server may well skip whole seconds, so there only pygame's integers count.
        is_odd = dt is not None and 2 <= dt <= 1000 and (type(dt) is int or (self._backend.mixes and mixed < dt / 10))
        self._odd_steps = self._odd_steps + 1 if is_odd else 0
        if self._odd_steps == _STEPS_IN_MILLISECONDS:
            self.warn(_MILLISECONDS, dt)
        if self._far_warning and self._updates >= self._far_warning[0]:
            (_, arguments) = self._far_warning
            self._far_warning = None
            self.range_checks = 0
            self.warn(_PIXELS, *arguments)
        if self._earless and self._updates >= self._earless[0]:
            (_, space) = self._earless
            self._earless = None
            if space.lacks_listener:
                self.warn(_NO_LISTENER)

    # Places

    def check_range(self, handle: int, space: Space, has_own_range: bool) -> None:
        """A game is warned only if none of its first placed sounds is in range."""
        row = self._pool.inspect(handle)
        geometry = self._spaces.geometry
        self.range_checks -= 1
        no_ears = space.lacks_listener
        if no_ears and geometry.axes == "screen" and row.distance:
            self.missing_listener(space)
        if row.in_range or has_own_range:
            if row.distance:  # One on the listener says nothing of the units.
                self.range_checks = 0
                self._far_warning = None
        elif self._far_warning is None and row.distance > 2 * row.max_distance:
            due = self._updates + _UPDATES_OUT_OF_RANGE
            if geometry.scale == 1 and geometry.axes == "y_up" and not row.z:
                self._far_warning = due, (row.x, row.y, row.distance, row.max_distance)
            elif no_ears:
                self.missing_listener(space)

    def missing_listener(self, space: Space, updates: int = _UPDATES_OUT_OF_RANGE) -> None:
        """A game may spawn its level a few frames before its player, so the warning waits."""
        if self._earless is None and _NO_LISTENER not in self._said:
            self._earless = self._updates + updates, space

    def pool_is_full(self, clip: str, handle: int) -> None:
        if _POOL_FULL not in self._said and self._pool.last_loudness(handle) >= AUDIBLE:
            self.warn(_POOL_FULL, clip, self._pool.capacity)
