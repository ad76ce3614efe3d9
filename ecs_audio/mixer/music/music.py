"""`mixer.music`."""

from collections.abc import Mapping
from threading import get_ident
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta
from typing_extensions import Unpack

from ecs_audio.mixer.core import Core
from ecs_audio.mixer.voices.requests import ClipLike
from ecs_audio.options import Gain, Options, Seconds, checked
from ecs_audio.suggestions import FixedAttributes

if TYPE_CHECKING:
    from ecs_audio.mixer.music.deck import Deck
    from ecs_audio.mixer.music.grid import Boundary
    from ecs_audio.mixer.music.track import Track

On = Literal["beat", "bar", "end"] | Annotated[float, Meta(ge=1 / 64, le=100_000)]


class MusicOptions(Options, total=False):
    """The play options and the fields of a piece, as keyword arguments, for type checkers."""

    bpm: float | None
    beats_per_bar: int
    first_beat: float
    bars: int | None
    layers: Mapping[str, ClipLike]


class Music(FixedAttributes):
    """`mixer.music`: one track at a time, which keeps time, and which no effect can crowd out.

    A boundary is `"beat"`, `"bar"`, `"end"` (of the lap or the track), or a number of beats to count in.
    """

    def __init__(self, core: Core) -> None:
        self._core = core

    def _how_to_change(self, name: str) -> str:
        return ". For the music's level, write mixer.volumes['music']" if name in ("volume", "gain") else ""

    @property
    def _deck(self) -> "Deck":
        self._core.guard.check()
        return self._core.deck

    def play(
        self,
        clip: ClipLike,
        fade: float = 1.0,
        restart: bool = False,
        *,
        on: "Boundary | None" = None,
        in_step: bool = False,
        **options: Unpack[MusicOptions],
    ) -> int:
        """Loops a clip in the group `"music"`, crossfading at equal power, and returns its handle.

        With `on`, its first beat lands on that boundary at full level, and the old track fades from there. With
        `in_step`, it enters at the same beat of the piece, and they crossfade. `options` are the play options, and
        `bpm`, `beats_per_bar`, `first_beat`, `bars` and `layers`.

        Unless `restart`, asking for the pending track does nothing, and asking for the playing one cancels a change.
        If a clip cannot be loaded, the old track plays on. With no device it returns 0, and starts when one appears.
        """
        deck = self._deck
        fade = checked("fade", fade, Seconds)
        on = _checked_boundary(on)
        request, piece = deck.resolve(clip, options)
        newest = self._newest()
        if not restart and newest and newest.name == request.name:
            return newest.handle
        deck.catch_up(commits=True)
        was_planned = len(deck.tracks) > 1
        if not restart and deck.pending and deck.tracks[0].name == request.name:
            deck.cancel()
            handle = deck.tracks[0].handle
        else:
            change = deck.change(on, fade, bool(in_step), piece)
            handle = deck.play(deck.make_track(options, request, piece, change), clip)
        self._send(was_planned or len(deck.tracks) > 1)
        return handle

    def queue(self, clip: ClipLike, **options: Unpack[MusicOptions]) -> int:
        """Plays a clip after the present lap or track, and after all that is queued, with no gap.

        It takes what `play` does. Returns its handle, or 0 if it cannot be loaded or is too far off to have one yet.
        """
        deck = self._deck
        request, piece = deck.resolve(clip, options)
        handle = deck.queue(deck.make_track(options, request, piece, deck.QUEUED), clip)
        self._send(len(deck.tracks) > 1)
        return handle

    def set_layer(self, name: str, gain: float, fade: float = 0.0, on: "Boundary | None" = None) -> None:
        """Moves the gain of a layer of the newest request, now or from a boundary. With no music it does nothing."""
        gain = checked("gain", gain, Gain)
        fade = checked("fade", fade, Seconds)
        on = _checked_boundary(on)
        self._core.guard.check()
        if track := self._newest():
            was_planned = track.fader(name).pending is not None
            self._send(track.set_layer(name, gain, fade, on) and (was_planned or on is not None))

    def layer(self, name: str) -> float:
        """The gain that a layer of the newest request has, or is to have. 0 with no music."""
        track = self._newest()
        return track.fader(name).target if track else 0.0

    def _send(self, is_planned: bool) -> None:
        """A boundary does not wait for a late update."""
        if is_planned:
            self._core.flush()

    def stop(self, fade: float = 1.0) -> None:
        """Fades the music out, and empties the queue."""
        self._deck.stop(checked("fade", fade, Seconds))

    def pause(self) -> None:
        """Pauses the music where it is, with any change that is pending. Playing another track at once lifts it."""
        self._deck.set_paused(True)

    def resume(self) -> None:
        """Lifts the music's own pause."""
        self._deck.set_paused(False)

    def next(self, on: "Boundary" = "beat") -> float | None:
        """The time of the next boundary on `mixer.time`, for `at=`. None with no running grid."""
        frame = self._deck.next(_checked_boundary(on) or "beat")
        return None if frame is None else frame / self._core.voices.frequency

    @property
    def beat(self) -> float | None:
        """The beat that the player hears, from 0 at the track's first and on through its laps. None with no grid."""
        return self._deck.beat

    def _newest(self) -> "Track | None":
        """Any thread may ask, though only the game's catches up with the engine."""
        deck = self._core.deck
        if deck and get_ident() == self._core.guard.ident:
            deck.catch_up()
        return deck.newest if deck else None

    @property
    def playing(self) -> str | None:
        """The path or id of the newest request: the pending track, or else the present one."""
        track = self._newest()
        return track.name if track else None

    @property
    def handle(self) -> int:
        """That track's voice, or 0."""
        track = self._newest()
        return track.handle if track else 0

    @property
    def queued(self) -> list[str]:
        """The paths or ids in the queue, in order."""
        deck = self._deck
        deck.catch_up()
        return [track.name for track in deck.tracks[1:] if track.change.queued]


def _checked_boundary(on: Any) -> Any:
    try:
        return None if on is None else checked("on", on, On)
    except ValueError:
        raise ValueError(f'on cannot be {on!r:.80}: give "beat", "bar", "end", or 1/64 to 100,000 beats') from None
