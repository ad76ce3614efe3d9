"""Telling a call that a game makes on every frame from one that asks for something new."""

from ecs_audio.mixer.music.lineup import Lineup
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.track import Track

_LONGEST_FRAME_SECONDS = 1.0  # A turn-based game's next frame may come much later, and then it asks anew.


class LastCall:
    """The last call of one kind, for as long as each frame makes it again. Once one has, it is a *standing* call."""

    def __init__(self, parts: MixerParts, lineup: Lineup) -> None:
        self._parts = parts
        self._lineup = lineup
        self.name: str | None = None
        self.track: Track | None = None
        """What the call put on. None if that had finished before a snapshot was made."""
        self.is_standing = False
        self._made_at = 0
        self._is_made_in_this_frame = False
        self._is_from_earlier_frame = False

    def note(self, name: str, track: Track | None, is_standing: bool = False) -> None:
        """For a call that does not repeat the last."""
        self.name = None
        self.track = track
        self.is_standing = is_standing
        self._is_from_earlier_frame = is_standing
        self._note_time()
        self.name = name

    def forget(self) -> None:
        self.name = None
        self.track = None
        self.is_standing = False

    def _note_time(self) -> None:
        self._made_at = self._parts.controller.clock()
        self._is_made_in_this_frame = True

    @property
    def has_finished(self) -> bool:
        """Whether its track has played to its end, or handed over to the queue."""
        return self.track is None or self.track.is_finished

    @property
    def _is_still_on(self) -> bool:
        """Whether its track is on, or the queue that followed that track."""
        if self.track is None or self.track.is_finished:
            return bool(self._lineup.tracks)
        return not self.track.is_over

    def repeat(self, name: str) -> bool:
        """Returns whether a call for this name repeats the last, and if so notes that it was made."""
        if name != self.name or not self._is_from_earlier_frame:
            return False
        waited = self._parts.controller.clock() - self._made_at
        if waited > self._parts.voices.frames(_LONGEST_FRAME_SECONDS) and not self._is_still_on:
            return False
        self._note_time()
        self.is_standing = True
        return True

    @property
    def is_left_off(self) -> bool:
        """Whether it is a standing call that this frame has not made, though its music is on."""
        return self.is_standing and not self._is_made_in_this_frame and self._is_still_on

    def end_frame(self) -> None:
        if not self._is_made_in_this_frame:
            self.forget()
        self._is_made_in_this_frame = False
        self._is_from_earlier_frame = True


class LastCalls:
    """The last call for each name, since one frame may queue a whole playlist."""

    def __init__(self, parts: MixerParts, lineup: Lineup) -> None:
        self._parts = parts
        self._lineup = lineup
        self.by_name: dict[str, LastCall] = {}

    def of(self, name: str) -> LastCall:
        return self.by_name.setdefault(name, LastCall(self._parts, self._lineup))

    def forget(self) -> None:
        self.by_name = {}

    @property
    def is_left_off(self) -> bool:
        return bool(self.by_name) and all(call.is_left_off for call in self.by_name.values())

    def end_frame(self) -> None:
        if self.by_name:
            for call in self.by_name.values():
                call.end_frame()
            self.by_name = {name: call for name, call in self.by_name.items() if call.name is not None}
