"""Telling a call that a game makes on every frame from one that asks for something new."""

from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.track import Track

_LONGEST_FRAME_SECONDS = 1.0  # A turn-based game's next frame may come much later, and then it asks anew.


class LastCall:
    """Remembers the track of the last call of one kind, for as long as each frame makes that call again."""

    def __init__(self, parts: MixerParts) -> None:
        self._parts = parts
        self._track: Track | None = None
        self._made_at = 0
        self._is_made_in_this_frame = False
        self._is_from_earlier_frame = False

    def note(self, track: Track | None) -> None:
        """For a call that made a new track. None is for one that supersedes the last."""
        self._is_from_earlier_frame = False
        self._note_repeat()
        self._track = track

    def _note_repeat(self) -> None:
        self._made_at = self._parts.controller.clock()
        self._is_made_in_this_frame = True

    def repeated(self, name: str) -> Track | None:
        """If a call for this name only repeats the last, returns the track of that one."""
        track = self._track
        if track is None or track.name != name or not self._is_from_earlier_frame:
            return None
        waited = self._parts.controller.clock() - self._made_at
        if track.is_over and waited > self._parts.voices.frames(_LONGEST_FRAME_SECONDS):
            return None
        self._note_repeat()
        return track

    def end_frame(self) -> None:
        if not self._is_made_in_this_frame:
            self._track = None
        self._is_made_in_this_frame = False
        self._is_from_earlier_frame = True
