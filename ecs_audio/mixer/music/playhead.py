"""Where the engine has got to in a track, and when."""

import copy

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import NONE
from ecs_audio_backends.engine.rows.common import NEVER, ONE
from ecs_audio_backends.engine.rows.voices import Slot
from ecs_audio_backends.engine.shared.transport import pitch_span


class Playhead:
    """A frame of a voice's unrolled timeline, and the clock at which it was there. It outlasts the voice."""

    def __init__(self, controller: Controller, pool: Pool) -> None:
        self._controller = controller
        self._pool = pool
        self._voice: Voice | None = None
        self._slot = NONE
        self.speed = 1.0
        self.is_running = False
        self.jump(0.0)

    def follow(self, voice: Voice) -> None:
        self._voice, self._slot = voice, self._pool.slot_of(voice.handle)

    def jump(self, frame: float) -> None:
        self.frame = self.origin = self._heard = frame
        self.time = self._controller.clock()
        self.is_running = False

    @property
    def has_moved(self) -> bool:
        return self.frame != self.origin

    @property
    def slot(self) -> Slot | None:
        """The engine's side of its voice, until another voice takes that."""
        slot = self._controller.engine.slots[self._slot]
        return slot if self._voice and self._slot != NONE and slot.handle == self._voice.handle else None

    def is_returning(self) -> bool:
        """Whether a new source is for a voice that was virtual and has got a slot, rather than for a seek."""
        assert self._voice
        slot = self._pool.slot_of(self._voice.handle)
        returns = bool(slot != self._slot)
        self._slot = slot
        return returns

    def read(self, is_live: bool) -> None:
        voice = self._voice
        controller = self._controller
        if voice is None or controller.taken() < voice.sought_commit:
            return
        if is_live and self._pool.slot_of(voice.handle) == NONE:
            row = self._pool.inspect(voice.handle)
            self.frame = row.frame
            self.time = row.time
            self._slot = NONE
        elif self.slot:
            self.frame, self.time = controller.playhead(self._slot)
            state = controller.engine.states[self._slot]
            report = controller.engine.reports[self._slot]
            self.is_running = bool(state.moving)
            if self.has_moved:
                self.speed = state.step / ONE or self.speed
            if report.ended == voice.handle:
                self.time = report.ended_at
                self.is_running = True

    def time_of(self, frame: float) -> float:
        """When a frame that it has just passed was mixed."""
        return self.time - (self.frame - frame) / self.speed

    def heard(self, time: float) -> float:
        """The frame that was mixed at a time just past. It never goes back, but for a seek."""
        frame = self.frame - max(0.0, self.time - time) * self.speed if self.is_running else self.frame
        self._heard = max(self._heard, frame)
        return self._heard

    def time_after(self, time: float, frames: float) -> float:
        """When its live voice will have gone some frames on from a time, through any fade of the pitch."""
        assert self._voice
        row = self._pool.inspect(self._voice.handle)
        transport = copy.copy(row.transport)
        tick = self._controller.engine.ramp
        if not transport.running:  # A voice that has just been started.
            transport.running = 1
            waited = int(time) - transport.halted_at
            transport.pitch.begin += waited
            transport.pitch.end += waited * bool(transport.pitch.end)
        while True:
            pitch, until = pitch_span(transport, int(time), tick)
            speed = pitch * row.rate
            if until == NEVER or (until - time) * speed >= frames:
                return time + frames / speed
            frames = frames - (until - time) * speed
            time = until
