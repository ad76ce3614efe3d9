"""What has been done to a voice, as plain data. Snapshots store it, so add fields only with defaults."""

from typing import Annotated

import msgspec

from ecs_audio.mixer.space.doppler import Movement
from ecs_audio.options import Coordinate, Count, Fraction, Gain, Seconds

_Cosine = Annotated[float, msgspec.Meta(ge=-1.001, le=1.001)]
_Level = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class _Data(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Is checked when it is read, and leaves its defaults out when it is written."""


class Course(_Data, frozen=True):
    """A value or, with `seconds` to go, a fade to it that has got to `level`."""

    target: Gain
    level: Gain = 0.0
    seconds: Seconds = 0.0
    asked: Seconds = 0.0
    """The length that the fade was given, so that asking for it again still leaves it running."""


class Scheduled(_Data, frozen=True):
    """A fade to `target` that begins after `delay`."""

    delay: Seconds
    target: Gain
    seconds: Seconds


class Shot(_Data, frozen=True):
    """Marks a voice as one repeat of a Sound."""

    seed: Count
    """It tells which of its entity's Sounds that is."""
    number: Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]
    due: Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
    """When it begins, in seconds on that Sound's clock."""
    is_scattered: bool = False


class Pinned(_Data, frozen=True):
    """How a voice was last heard by a listener who has gone. The fields are those of the engine's `Panning`."""

    left: _Level
    right: _Level
    side: _Cosine
    front: _Cosine
    up: _Cosine
    width: Annotated[float, msgspec.Meta(ge=0, le=2)]
    coefficient: Fraction
    send: _Level


class VoiceState(_Data, frozen=True):
    """How a voice differs from a new one with the same options. Times are in seconds from now."""

    gain: Course | None = None
    pitch: Course | None = None
    low_pass: Course | None = None
    """The filter's time constant, which unlike a cutoff can be anywhere in a fade from no filter, at 0."""
    paused: bool | None = None
    """Its own pause."""
    positioned: bool | None = None
    place: tuple[Coordinate, Coordinate, Coordinate] | None = None
    loop: bool | None = None
    stereo: bool | None = None
    left: Gain | None = None
    right: Gain | None = None
    occlusion: Fraction | None = None
    shot: Shot | None = None
    equal_power: bool = False
    halted: bool = False
    """It has played, and is standing still."""
    starts_in: Seconds | None = None
    resumes_in: Seconds | None = None
    next_gain: Scheduled | None = None
    stop: Scheduled | None = None
    fade_out: Course | None = None
    """That of a stop which has begun."""
    ends_in: Seconds = 0.0
    """With `fade_out`. It comes before the end of the fade if the voice has been paused."""
    stop_fade: Seconds | None = None
    """The length that the stop was given."""
    copy_gain: Fraction = 1.0
    """What scaled it, as one of several exact copies."""
    movement: Movement | None = None
    """What Doppler had measured."""
    pinned: Pinned | None = None


HANDLE_OPTIONS = ("loop", "stereo", "left", "right", "occlusion")
"""The play options that a setter changes, and that are fields of a `VoiceState`."""
UNTOUCHED = VoiceState()
