"""What a player who cannot hear the game should read."""

from typing import NamedTuple

from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio_backends.engine.control.rows import AUDIBLE, POSITIONED

LEAST_SECONDS = 2.0


class Caption(NamedTuple):
    """A line from `mixer.captions()`.

    `entity` is None for a sound that has none. `pan` runs from -1, on the left, to 1. `gain` leaves out the player's
    sliders and every mute.
    """

    text: str
    entity: int | None
    pan: float
    gain: float


class Captions:
    """Knows the voices that have a caption, and keeps a short sound's up for long enough to be read."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.voices: dict[int, Voice] = {}
        self._shown: dict[int, float] = {}  # When each live voice's first appeared.
        self._lingering: dict[tuple[str, int | None], tuple[float, Caption]] = {}
        self._unheard: dict[int, tuple[Voice, Caption]] = {}  # One-shots that are yet to begin.
        self._fed: dict[int, int] = {}  # How much had been written to each voice's feed at the last look.

    def add(self, voice: Voice) -> None:
        """For a voice that has a caption, or has just had one changed."""
        self.voices.pop(voice.handle, None)
        self._shown.pop(voice.handle, None)
        if voice.options.caption is not None:
            self.voices[voice.handle] = voice
            if not self._read(voice) and (caption := self._measure(voice)):
                self._unheard[voice.handle] = voice, caption

    def show_once(self, voice: Voice) -> None:
        """For a request that has a row, but no output to play on."""
        if caption := self._measure(voice):
            self._linger(caption, self._pool.row.game_time)

    def voice_ended(self, voice: Voice) -> None:
        self.voices.pop(voice.handle, None)
        self._shown.pop(voice.handle, None)
        self._fed.pop(voice.handle, None)
        unheard = self._unheard.pop(voice.handle, None)
        if unheard and voice.ran_out:  # It began and ended while nobody was looking.
            self._linger(unheard[1], self._pool.row.game_time)

    def read(self) -> list[Caption]:
        captions = [caption for voice in self.voices.values() if (caption := self._read(voice))]
        self._drop_expired()
        sounding = {caption[:2] for caption in captions}
        captions += [caption for key, (_, caption) in self._lingering.items() if key not in sounding]
        merged: dict[str, Caption] = {}
        for caption in sorted(captions, key=lambda caption: -caption.gain):
            merged.setdefault(caption.text, caption)
        return list(merged.values())

    def _read(self, voice: Voice) -> Caption | None:
        """A voice's caption, if it is sounding."""
        caption = None if voice.is_virtual else self._measure(voice)
        if caption is not None:
            row = self._pool.inspect(voice.handle)
            transport = row.transport
            now = row.time
            if transport.paused or transport.waiting or max(transport.start_at, transport.resume_at) > now:
                return None
            if type(voice.content) is FeedContent:
                if not self._has_played(voice.handle, voice.content):
                    return None
                self._shown.pop(voice.handle, None)  # So it stays up through the gaps in speech.
            self._unheard.pop(voice.handle, None)
            self._linger(caption, self._shown.setdefault(voice.handle, self._pool.row.game_time))
        return caption

    def _has_played(self, handle: int, feed: FeedContent) -> bool:
        """Whether samples wait in a feed, or any have gone through it since the last look."""
        first = feed.first_frame()
        written = feed.ring.written
        before = self._fed.get(handle, first)
        self._fed[handle] = written
        return min(first, before) < written

    def _measure(self, voice: Voice) -> Caption | None:
        row = self._pool.inspect(voice.handle)
        text = voice.options.caption
        if text is None or row.loudness < AUDIBLE:
            return None
        left = row.panning.left**2
        right = row.panning.right**2
        pan = row.panning.side if row.placement == POSITIONED else (right - left) / (right + left)
        return Caption(text, voice.entity, pan, row.loudness)

    def _linger(self, caption: Caption, since: float) -> None:
        key = caption[:2]
        now = self._pool.row.game_time
        until, old = self._lingering.pop(key, (0.0, caption))
        # Of two sounds that begin together, the louder says where to look.
        together = until == since + LEAST_SECONDS == now + LEAST_SECONDS and old.gain > caption.gain
        self._lingering[key] = max(until, since + LEAST_SECONDS), old if together else caption
        oldest = next(iter(self._lingering))
        if self._lingering[oldest][0] <= now:  # A game may never read them.
            del self._lingering[oldest]

    def _drop_expired(self) -> None:
        now = self._pool.row.game_time
        self._lingering = {key: item for key, item in self._lingering.items() if item[0] > now}
