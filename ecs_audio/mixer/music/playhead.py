"""Where the engine has got to in a track, and when."""

from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio_backends.engine.control.rows import NONE
from ecs_audio_backends.engine.rows.common import NEVER, ONE
from ecs_audio_backends.engine.rows.voices import Slot
from ecs_audio_backends.engine.shared.transport import pitch_span, step_of


class Playhead:
    """A frame of a track's timeline, and the clock at which the voice was there. It outlasts the voice."""

    def __init__(self, parts: MixerParts) -> None:
        self._parts = parts
        self._handle = 0
        self._slot = NONE
        self.origin = 0.0
        """The frame that the voice started from, or was last sought to."""
        self.frame = 0.0
        self.time = parts.controller.clock()
        self.speed = 1.0
        """Frames of the track for each frame of the mix, when it was last read."""
        self.is_running = False
        self._jump_commit = 0
        self._last_heard = 0.0
        self._last_deadline = 0.0
        self._deadline_game_time: float | None = None

    def follow(self, handle: int) -> None:
        self._slot = self._parts.pool.slot_of(handle)
        self._handle = handle

    def jump(self, frame: float) -> None:
        """For a start or a seek, which goes out with the next commit."""
        controller = self._parts.controller
        self._jump_commit = controller.sent + 1
        self.origin = frame
        self.frame = frame
        self.time = controller.clock()
        self.is_running = False
        self._last_heard = frame
        self._deadline_game_time = None

    def deadline(self, notice: float) -> float:
        """The frame that lies `notice` frames ahead, as the first call since the last update found it.

        The mix runs on between a game's calls, and they must still agree on which bar is next. That holds while half
        of the notice is left.
        """
        game_time = self._parts.pool.row.game_time
        frames_left = self._last_deadline - self.frame
        if game_time != self._deadline_game_time or not notice / 2 <= frames_left <= notice:
            self._last_deadline = self.frame + notice
            self._deadline_game_time = game_time
        return self._last_deadline

    @property
    def has_moved(self) -> bool:
        return self.frame != self.origin

    @property
    def is_jump_sent(self) -> bool:
        return self._jump_commit <= self._parts.controller.sent

    @property
    def slot(self) -> Slot | None:
        """The audio thread's side of the voice, until another voice takes that."""
        if self._slot == NONE:
            return None
        slot = self._parts.controller.engine.slots[self._slot]
        return slot if slot.handle == self._handle else None

    def take_new_slot(self) -> bool:
        """Returns whether the voice was virtual, and has just got a slot."""
        slot = self._parts.pool.slot_of(self._handle)
        is_new = bool(slot != self._slot)
        self._slot = slot
        return is_new

    def read(self) -> None:
        parts = self._parts
        if parts.controller.taken() < self._jump_commit:
            return
        if self._handle in parts.voices.live and parts.pool.slot_of(self._handle) == NONE:
            row = parts.pool.inspect(self._handle)
            self.frame = row.frame
            self.time = row.time
            self._slot = NONE
        elif self.slot:
            self._read_slot()

    def _read_slot(self) -> None:
        controller = self._parts.controller
        state = controller.engine.states[self._slot]
        report = controller.engine.reports[self._slot]
        self.frame, self.time = controller.playhead(self._slot)
        self.is_running = bool(state.moving)
        if self.has_moved and state.step:
            self.speed = state.step / ONE
        if report.ended == self._handle:  # It ran right up to its end.
            self.time = report.ended_at
            self.is_running = True

    def time_of(self, frame: float) -> float:
        """When a frame that the voice has passed was mixed."""
        return self.time - (self.frame - frame) / self.speed

    def frame_at(self, time: float) -> float:
        """The frame that was mixed at a time just past."""
        return self.frame - max(0.0, self.time - time) * self.speed

    def heard(self, time: float) -> float:
        """As `frame_at`, but it never goes back, except by a seek."""
        self._last_heard = max(self._last_heard, self.frame_at(time) if self.is_running else self.frame)
        return self._last_heard

    def time_after(self, time: float, frames: float) -> float:
        """When the live voice will have gone some frames on from a time, through any fade of the pitch."""
        row = self._parts.pool.inspect(self._handle)
        transport = row.transport  # A copy, which is free to change.
        tick = self._parts.controller.engine.ramp
        if not transport.running:  # Its fade of the pitch stands still until it runs.
            waited = int(time) - transport.halted_at
            transport.running = 1
            transport.pitch.begin += waited
            transport.pitch.end += waited * bool(transport.pitch.end)
        while True:
            pitch, until = pitch_span(transport, int(time), tick)
            speed = step_of(pitch) / ONE
            if until == NEVER or (until - time) * speed >= frames:
                return time + frames / speed
            frames -= (until - time) * speed
            time = until
