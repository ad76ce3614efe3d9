"""What a player who cannot hear the game should read."""

from collections.abc import Callable
from typing import NamedTuple

from typing_extensions import Self

from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import GroupSettings
from ecs_audio.mixer.voices.voice import Scope, Voice
from ecs_audio_backends.engine.control.rows import AUDIBLE, POSITIONED, VoiceRow

LEAST_SECONDS = 2.0


class _CaptionTuple(NamedTuple):
    """The fields that a `Caption` unpacks into."""

    text: str
    entity: int | None
    pan: float
    gain: float


class Caption(_CaptionTuple):
    """A line from `mixer.captions()`. It is also the tuple `(text, entity, pan, gain)`.

    `entity` is None for a sound that has none. `pan` runs from -1, on the left, to 1. `gain` leaves out the player's
    sliders and every mute.
    """

    group: str | None = None
    """The group that its voice plays in."""
    playing: bool = True
    """False once its voice has ended."""

    def __new__(
        cls, text: str, entity: int | None, pan: float, gain: float, group: str | None = None, playing: bool = True
    ) -> Self:
        caption = super().__new__(cls, text, entity, pan, gain)
        caption.group = group
        caption.playing = playing
        return caption

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, group={self.group!r}, playing={self.playing})"


class Origin(NamedTuple):
    """What the game knew a caption's voice by. The caption may outlast the voice, and must not keep its clip alive."""

    handle: int
    scope: Scope
    name: str | None
    group: GroupSettings


class _Shown(NamedTuple):
    """A caption as it last was, and the game's time until which it stays though its voice is silent."""

    until: float
    caption: Caption
    origin: Origin


class Captions:
    """Knows the voices that have a caption, and keeps a short sound's caption up for long enough to be read."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._voices: dict[int, Voice] = {}
        self._shown: dict[object, _Shown] = {}
        """By handle, or by text and entity if there was no device. Loop over a copy: a finalizer may call `read`."""
        self._unheard: dict[int, Caption] = {}
        """Of the voices that have yet to be found sounding."""
        self._written: dict[int, int] = {}
        """How much had been written to each voice's feed at the last look."""
        self._prune_at = 0

    def add(self, voice: Voice) -> None:
        """For a voice that has a caption, or has just had its caption changed."""
        self.remove(voice)
        if voice.options.caption is None or voice.stop_fade is not None:
            return
        self._voices[voice.handle] = voice
        row = self._pool.inspect(voice.handle)
        if caption := _measure(voice, row):
            self._unheard[voice.handle] = caption
            self._look(voice)

    def show_once(self, voice: Voice) -> None:
        """For a request that has a row, but no output to play on."""
        self.make_way_for(voice)
        if caption := _measure(voice, self._pool.inspect(voice.handle)):
            shown = self._from_now(voice, caption)
            self._shown[caption[:2]] = max(shown, self._shown.get(caption[:2], shown), key=_newest_then_loudest)
            self._prune_if_many()

    def remove(self, voice: Voice) -> None:
        """Takes a voice's caption away at once."""
        self._forget(voice.handle)
        self._shown.pop(voice.handle, None)

    def voice_ended(self, voice: Voice) -> None:
        if voice.stopped:
            self.remove(voice)
        elif voice.ran_out and voice.handle in self._unheard:  # It began and ended while nobody was looking.
            self._shown[voice.handle] = self._from_now(voice, self._unheard[voice.handle])
        self._forget(voice.handle)
        self._prune_if_many()

    def _forget(self, handle: int) -> None:
        self._voices.pop(handle, None)
        self._unheard.pop(handle, None)
        self._written.pop(handle, None)

    def remove_ended(self, is_meant: Callable[[Origin], bool]) -> None:
        """Takes away some of the captions whose voices have ended."""
        for key, shown in self._shown.copy().items():
            if key not in self._voices and is_meant(shown.origin):
                self._shown.pop(key, None)

    def make_way_for(self, voice: Voice) -> None:
        """A new voice replaces the caption of the last one of its name, even if that one has ended."""
        if voice.name is not None:
            self.remove_ended(lambda origin: origin.name == voice.name and origin.scope is voice.scope)

    def read(self) -> list[Caption]:
        """One caption for each text, loudest first."""
        now = self._pool.row.game_time
        # Of the sounds of one text and entity, those that are heard say where to look, or else the newest does.
        sounding = [caption for voice in list(self._voices.values()) if (caption := self._look(voice))]
        heard = {caption[:2] for caption in sounding}
        all_shown = self._shown.copy()
        lingering = [shown for shown in all_shown.values() if shown.until > now and shown.caption[:2] not in heard]
        newest = {shown.caption[:2]: shown.caption for shown in sorted(lingering, key=_newest_then_loudest)}
        playing = {shown.caption.text for key, shown in all_shown.items() if key in self._voices}
        merged: dict[str, Caption] = {}
        for caption in sorted([*sounding, *newest.values()], key=lambda caption: -caption.gain):
            if caption.text not in merged:
                merged[caption.text] = Caption(*caption, caption.group, caption.text in playing)
        return list(merged.values())

    def _look(self, voice: Voice) -> Caption | None:
        """A voice's caption if it is sounding, which also counts as shown from now."""
        if voice.is_virtual:
            return None
        handle = voice.handle
        row = self._pool.inspect(handle)
        transport = row.transport
        if transport.paused or transport.waiting or max(transport.start_at, transport.resume_at) > row.time:
            return None
        caption = _measure(voice, row)
        feed = voice.content if type(voice.content) is FeedContent else None
        if caption is None or (feed and not self._has_played(handle, feed)):
            return None
        self._unheard.pop(handle, None)
        shown = None if feed else self._shown.get(handle)  # A feed's time starts again, to last through gaps in speech.
        self._shown[handle] = shown._replace(caption=caption) if shown else self._from_now(voice, caption)
        return caption

    def _has_played(self, handle: int, feed: FeedContent) -> bool:
        """Whether samples wait in a feed, or any have gone through it since the last look."""
        first = feed.first_frame()
        written = feed.ring.written
        before = self._written.get(handle, first)
        self._written[handle] = written
        return min(first, before) < written

    def _from_now(self, voice: Voice, caption: Caption) -> _Shown:
        origin = Origin(voice.handle, voice.scope, voice.name, voice.group)
        return _Shown(self._pool.row.game_time + LEAST_SECONDS, caption, origin)

    def _prune_if_many(self) -> None:
        """Drops the captions whose time is up, each time that their number has doubled."""
        if len(self._shown) > self._prune_at:
            now = self._pool.row.game_time
            self._shown = {
                key: each for key, each in self._shown.copy().items() if each.until > now or key in self._voices
            }
            self._prune_at = 2 * len(self._shown) + 16


def _newest_then_loudest(shown: _Shown) -> tuple[float, float]:
    return shown.until, shown.caption.gain


def _measure(voice: Voice, row: VoiceRow) -> Caption | None:
    """None if the voice is too quiet to be heard."""
    text = voice.options.caption
    if text is None or row.loudness < AUDIBLE:
        return None
    panning = row.panning
    if row.placement == POSITIONED:
        pan = panning.side
    else:
        pan = (panning.right**2 - panning.left**2) / (panning.right**2 + panning.left**2)
    return Caption(text, voice.entity, pan, row.loudness, voice.group.name if voice.group.parent else None)
