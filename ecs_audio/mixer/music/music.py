"""`mixer.music`."""

from collections.abc import Callable, Mapping
from threading import get_ident
from typing import Any, TypeVar

from typing_extensions import Unpack

from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.music.deck import DEFAULT_FADE, Deck
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.voices.requests import ClipLike
from ecs_audio.options import Gain, Name, Options, Seconds, checked
from ecs_audio.suggestions import FixedAttributes

Result = TypeVar("Result")


class MusicOptions(Options, total=False):
    """The play options and the settings of a track, as keyword arguments, for type checkers."""

    bpm: float | None
    beats_per_bar: int
    first_beat: float
    bars: int | None
    layers: Mapping[str, ClipLike]


class Music(FixedAttributes):
    """`mixer.music`: one track at a time, which keeps time, and which no effect can crowd out.

    A boundary is `"beat"`, `"bar"`, `"end"` (of the lap or the track), or a number of beats to count in.
    """

    def __init__(self, deck: Deck, guard: Guard, flush: Callable[[], None]) -> None:
        self._deck = deck
        self._guard = guard
        self._flush = flush

    def _how_to_change(self, name: str) -> str:
        return ". For the music's level, write mixer.volumes['music']" if name in ("volume", "gain") else ""

    def _call(self, method: Callable[..., Result], *arguments: Any) -> Result | None:
        def call_and_flush() -> Result:
            result = method(*arguments)
            if self._deck.needs_flush:
                self._flush()
            return result

        return self._guard.run(call_and_flush)

    def _catch_up(self) -> None:
        """Any thread may read the music's state, but only the game's brings it up to date."""
        if get_ident() == self._guard.ident:
            self._guard.run(self._deck.catch_up)

    def play(
        self,
        clip: ClipLike,
        fade: float | None = None,
        restart: bool = False,
        *,
        on: Boundary | None = None,
        in_step: bool = False,
        resume: bool = False,
        **options: Unpack[MusicOptions],
    ) -> int:
        """Loops a clip in the group `"music"`, and returns its handle.

        It crossfades at equal power over `fade`. Unset, that is 1 s, or nothing if no music is sounding. With `on`, its
        first beat lands on that boundary at full level, and the old track fades from there. With `in_step`, it enters
        at the same beat as the old track is at, and they crossfade. With `resume`, it goes on from where it last left
        off. `options` are the play options, and `bpm`, `beats_per_bar`, `first_beat`, `bars` and `layers`.

        Unless `restart`, asking for the pending track does nothing, asking for the playing one cancels a change, and
        asking for one that is fading out brings it back. If a clip cannot be loaded, the old track plays on. With no
        device it returns 0, and starts when one appears.
        """
        fade = None if fade is None else checked("fade", fade, Seconds)
        on = _checked_boundary(on)
        return self._call(self._deck.play, clip, options, fade, on, bool(in_step), bool(restart), bool(resume)) or 0

    def queue(self, clip: ClipLike, **options: Unpack[MusicOptions]) -> int:
        """Plays a clip after the present lap or track, and after all that is queued, with no gap.

        It takes the options that `play` does. The same call on each following frame queues nothing more. Returns its
        handle, or 0 if it cannot be loaded or is too far off to have one yet.
        """
        return self._call(self._deck.queue, clip, options) or 0

    def stinger(self, clip: ClipLike, on: Boundary | None = "beat", **options: Unpack[Options]) -> int:
        """Plays a one-shot on the next boundary, or at once if there is none. Returns its handle, or 0.

        It is in the group `"music"` unless it is given another. It stays on its boundary through any pitch, pause or
        hold. Asking for a clip that already waits for the same boundary does nothing.
        """
        return self._call(self._deck.stinger, clip, options, _checked_boundary(on)) or 0

    def set_layer(self, name: str, gain: float, fade: float = 0.0, on: Boundary | None = None) -> None:
        """Moves the gain of a layer, now or from a boundary, in the playing and the pending track.

        If there is music but neither has the layer, that is logged once.
        """
        name = checked("name", name, Name)
        gain = checked("gain", gain, Gain)
        fade = checked("fade", fade, Seconds)
        self._call(self._deck.set_layer, name, gain, fade, _checked_boundary(on))

    def layer(self, name: str) -> float:
        """The gain that a layer has or is to have, in the pending track or else the playing one. Otherwise 0."""
        name = checked("name", name, Name)
        self._catch_up()
        tracks = self._deck.with_layer(name)
        return tracks[-1].plan.faders[name].target if tracks else 0.0

    def stop(self, fade: float = DEFAULT_FADE) -> None:
        """Fades the music out, and empties the queue."""
        self._call(self._deck.stop, checked("fade", fade, Seconds))

    def pause(self) -> None:
        """Pauses the music where it is, with any change that is pending. Playing another track at once lifts it."""
        self._call(self._deck.set_paused, True)

    def resume(self) -> None:
        """Lifts the music's own pause."""
        self._call(self._deck.set_paused, False)

    def next(self, on: Boundary = "beat") -> float | None:
        """The time of the next boundary on `mixer.time`, for `at=`. None with no running grid."""
        clock = self._guard.run(self._deck.next, _checked_boundary(on) or "beat")
        return None if clock is None else clock / self._deck.parts.voices.frequency

    @property
    def beat(self) -> float | None:
        """The beat that the player hears, from 0 at the track's first and on through its laps. None with no grid."""
        self._catch_up()
        return self._deck.lineup.heard_beat()

    @property
    def playing(self) -> str | None:
        """The path or id of the newest request: the pending track, or else the present one."""
        self._catch_up()
        track = self._deck.lineup.newest
        return track.name if track else None

    @property
    def handle(self) -> int:
        """That track's voice, or 0."""
        self._catch_up()
        track = self._deck.lineup.newest
        return track.handle if track else 0

    @property
    def queued(self) -> list[str]:
        """The paths or ids in the queue, in order."""
        self._catch_up()
        return [track.name for track in self._deck.lineup.tracks[1:] if track.change.queued]


def _checked_boundary(on: Any) -> Any:
    try:
        return None if on is None else checked("on", on, Boundary)
    except ValueError:
        raise ValueError(f'on cannot be {on!r:.80}: give "beat", "bar", "end", or 1/64 to 100,000 beats') from None
