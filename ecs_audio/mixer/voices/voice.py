"""The one record of a voice, and whom it belongs to."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, Protocol

import msgspec

from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.region import Bounds
from ecs_audio.mixer.buses.groups import Fade, GroupSettings
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.state import Shot, VoiceState
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.rows.sources import SampleSource

_owner_ids = itertools.count(1)


def checked_handle(handle: Any) -> int:
    """Any integer is a handle, if only a stale one."""
    try:
        return operator.index(handle)
    except TypeError:
        raise TypeError(
            f"a handle is the integer that play() returned, not {handle!r:.80}. Keep that, or play with name=... and"
            " ask named(name) for it. A Sound's handle is sound.voice, and 0 stands for no voice"
        ) from None


class Scope:
    """Whom a voice belongs to: the mixer itself, the music deck, an owner or a world."""

    def __init__(self, cap: int | None = None, space: Space | None = None) -> None:
        self.cap = cap
        """The most voices that an owner may have. None for any other scope."""
        self.owner_id = 0 if cap is None else next(_owner_ids)
        self.space = space
        """Where a world's voices are heard. Other voices are heard in the world that is current when they start."""
        self.voices: dict[int, Voice] = {}
        self.names: dict[str, Voice] = {}
        self.ended: list[Voice] = []
        """The tagged voices that have ended since their world last looked."""

    def named(self, name: str) -> int:
        voice = self.names.get(name)
        return voice.handle if voice else 0


class Arranger(Protocol):
    """Makes the sources of one voice in place of its clip's content, as a track of music does. See `Content`."""

    shares_sources: bool

    def source(self, options: PlayOptions, start: float) -> SampleSource: ...

    def release(self, source: SampleSource) -> None: ...

    def own_bytes(self, source: SampleSource) -> int: ...

    def bounds(self, options: PlayOptions) -> Bounds: ...

    def take_change(self, options: PlayOptions, content: Content | None) -> None:
        """Brings the voice onto new loop options, or other content."""


class Voice(msgspec.Struct, eq=False):
    """One playing of a clip, with or without a slot. Its numbers lie in the pool's row for its handle."""

    handle: int
    request: Request
    variation: Variation
    options: PlayOptions
    """The request's, until a setter changes a copy. The place, the gain and the pitch in it are only the first."""
    group: GroupSettings
    scope: Scope
    space: Space
    entry: Entry
    content: Content
    entity: int | None = None
    """The entity that it was played at."""

    arranger: Arranger | None = None
    sources: tuple[SampleSource, ...] = ()
    """Empty while it is virtual. Its source is the last, though the engine may still be on an earlier one."""
    sources_commit: int = 0
    """The commit that first sends any of its sources."""
    sought: float = 0.0
    """The frame that it was last sent to, in `sought_commit`."""
    sought_commit: int = 0
    last_heard: tuple[float, object] = (0.0, None)
    """The frame that `tell(heard=True)` last gave, and the timeline that this frame is on."""
    name: str | None = None
    tag: object = None
    """What its world knows it by."""
    shot: Shot | None = None
    shots: "Sequence[Voice]" = ()
    """For a timekeeper: its repeats, of which some may have ended. Its pause and its gain reach them."""
    superseded: bool = False
    """It is fading out while another takes its place, so it counts against no key."""
    stopped: bool = False
    """The game has stopped it, or asked for it to stop later."""
    stop_fade: float | None = None
    """The length of the last stop's fade, if that stop was not scheduled."""
    ran_out: bool = False
    """It ended by reaching the end of its clip."""
    leader: "Voice | None" = None
    """The voice whose end it waits for."""
    followers: "dict[int, Voice] | None" = None

    @property
    def is_virtual(self) -> bool:
        return not self.sources

    @property
    def source_maker(self) -> Content | Arranger:
        return self.arranger or self.content


class Start(msgspec.Struct, frozen=True):
    """How a voice begins, where its options do not say it all."""

    seconds: float | None = None
    """Its position in the clip. This overrides its `start`."""
    fade: Fade | None = None
    """This overrides its `fade_in`."""
    equal_power: bool = False
    resumes: bool = False
    """It takes up an earlier voice, so no cooldown applies."""
    persistent: bool = False
    """For a looping Sound: it is never refused, and holds no slot out of range."""
    keeps_time: bool = False
    """It is the clock of a Sound that repeats, and never gets a slot."""
    name: str | None = None
    at: int | None = None
    after: Voice | None = None
    arranger: Arranger | None = None
    state: VoiceState | None = None
    """What had been done to the voice that it takes up."""
