"""The play options and `Limit`, with their ranges. Sounds, catalogues, cues and snapshots all reuse them."""

import dataclasses
import os
import typing
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, TypedDict

import msgspec
from msgspec import Meta

from ecs_audio.suggestions import suggest_option
from ecs_audio_backends.values import PLAIN_TYPES, plain
from ecs_audio_backends.values import checked as checked

MAX_GAIN = 1e4
MIN_PITCH = 1 / 256
MAX_PITCH = 16.0
MAX_COORDINATE = 1e9
MIN_DISTANCE = 1e-9
MAX_SECONDS = 1e8
MIN_INTERVAL = 0.01
MAX_PRIORITY = 1e9
MAX_NAME = 4096
MASTER = "master"
"""The group that is the whole mix."""

Gain = Annotated[float, Meta(ge=0, le=MAX_GAIN)]
Pitch = Annotated[float, Meta(ge=MIN_PITCH, le=MAX_PITCH)]
Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Distance = Annotated[float, Meta(ge=MIN_DISTANCE, le=MAX_COORDINATE)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
# `parse_options` checks its range. msgspec corrupts memory on a union of a constrained number and a fixed tuple.
Interval = float | tuple[float, float]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Hertz = Annotated[float, Meta(ge=1, le=1e6)]
Degrees = Annotated[float, Meta(ge=0, le=360)]
DopplerFactor = Annotated[float, Meta(ge=0, le=100)]
Choice = bool | None
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]
Count = Annotated[int, Meta(ge=0, le=1 << 31)]
Vector = Annotated[tuple[Coordinate, ...], Meta(min_length=2, max_length=3)]
Point = tuple[float, float, float]
Size = Annotated[tuple[Annotated[float, Meta(ge=0, le=MAX_COORDINATE)], ...], Meta(min_length=2, max_length=3)]

if TYPE_CHECKING:

    class VectorLike(Protocol):
        """A tuple, a list, an array, or any library's vector."""

        def __len__(self) -> int: ...

        def __iter__(self) -> Iterator[Any]: ...

        def __getitem__(self, index: int, /) -> Any: ...

else:
    VectorLike = tuple[float, ...]  # What msgspec stores, if a game's own component holds one of ours.


@dataclass(kw_only=True)
class PlayOptions:
    """How a voice plays. Time is in seconds, gain is linear amplitude and pitch is a playback rate."""

    gain: Gain = 1.0
    """0 to 10,000."""
    loop: bool = False
    """Go round until it is stopped."""
    loop_start: Seconds | None = None
    """Where a loop returns to at the end of each lap."""
    start: Seconds = 0.0
    """How far into the clip it begins."""
    end: Seconds | None = None
    """Where in the clip it ends, or each lap of a loop does."""
    fade_in: Seconds = 0.0
    """How long to rise from silence."""
    pitch: Pitch = 1.0
    """1/256 to 16; 2 is an octave up."""
    pitch_variance: Fraction = 0.0
    """Each voice draws its pitch from within this fraction either side of `pitch`."""
    group: Name | None = None
    """The group that it plays in."""
    key: Name | None = None
    """The limit that it counts against."""
    priority: Annotated[float, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] = 0
    """When the slots are full, a lower priority gives way to a higher, and among equals a quieter voice."""
    spatial: bool | None = None
    """Whether it is positioned. Unset, it is if it has a position or an extent."""
    x: Coordinate = 0.0
    """Its position, in game units."""
    y: Coordinate = 0.0
    z: Coordinate = 0.0
    stereo: bool = False
    """Pan it by `left` and `right`, unless it is positioned."""
    left: Gain = 1.0
    right: Gain = 1.0
    ref_distance: Distance | None = None
    """Full volume within this distance; 1 m if unset."""
    max_distance: Distance | None = None
    """Silent beyond this distance; 50 m if unset."""
    rolloff: Annotated[float, Meta(ge=0, le=1e3)] = 1.0
    """How fast it fades with distance; 0 for not at all."""
    distance_model: Literal["linear", "inverse"] = "linear"
    """The shape of that fade."""
    cone: tuple[Degrees, Degrees, Fraction] | None = None
    """Around `direction`: the full inner angle, the full outer angle, and the gain outside it."""
    direction: Vector | None = None
    """Which way the cone points."""
    occlusion: Fraction = 0.0
    """0 to 1: quieter and duller."""
    low_pass: Hertz | None = None
    """The cutoff of a one-pole filter on this voice alone."""
    extent: Size | None = None
    """The widths of a box around its position. It is heard from the nearest point, and is as wide as it looks."""
    send: Gain | None = None
    """How much it feeds the reverb of a room or a Zone. Unset, 1 if it is positioned and otherwise 0."""
    walls: bool = True
    """Whether Walls affect it."""
    gain_variance: Fraction = 0.0
    """Each voice draws its gain from within this fraction either side of `gain`."""
    start_variance: Seconds = 0.0
    """Each voice begins up to this much after `start`."""
    caption: Name | None = None
    """What `mixer.captions()` lists while it is heard."""
    stream: bool | None = None
    """Whether its file is streamed, if this voice is the one to load it. Unset, the file's length decides."""
    doppler: DopplerFactor = 1.0
    """Multiplies the mixer's `doppler` for this voice; 0 keeps it in tune."""
    every: Interval | None = None
    """For a Sound: play it again after this many seconds (0.01 or more), or after a time drawn from this range."""
    scatter: Annotated[float, Meta(ge=0, le=MAX_COORDINATE)] = 0.0
    """With `every`: each repeat is at a random place on the ground within this distance."""


class Options(TypedDict, total=False):
    """`PlayOptions` as keyword arguments, for type checkers."""

    gain: float
    loop: bool
    loop_start: float | None
    start: float
    end: float | None
    fade_in: float
    pitch: float
    pitch_variance: float
    group: str | None
    key: str | None
    priority: float
    spatial: bool | None
    x: float
    y: float
    z: float
    stereo: bool
    left: float
    right: float
    ref_distance: float | None
    max_distance: float | None
    rolloff: float
    distance_model: Literal["linear", "inverse"]
    cone: tuple[float, float, float] | None
    direction: VectorLike | None
    occlusion: float
    low_pass: float | None
    extent: VectorLike | None
    send: float | None
    walls: bool
    gain_variance: float
    start_variance: float
    caption: str | None
    stream: bool | None
    doppler: float
    every: float | tuple[float, float] | None
    scatter: float


class PlayKeywords(Options, total=False):
    """What `play` takes: the options, and these."""

    at: Seconds | None
    after: int | None
    name: Name | None


@dataclass(frozen=True)
class Limit:
    """What a key allows: this many voices at once, and this many seconds between starts. 0 is no limit.

    With `replace` unset, a voice that is at least twice as loud takes the place of the key's quietest, and starts
    within the cooldown of one half as loud. With True, any new voice stops the oldest. With False, it is refused.
    """

    voices: int = 0
    cooldown: float = 0.0
    replace: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "voices", checked("voices", self.voices, Count))
        object.__setattr__(self, "cooldown", checked("cooldown", self.cooldown, Seconds))
        object.__setattr__(self, "replace", checked("replace", self.replace, Choice))


OPTION_TYPES: dict[str, Any] = typing.get_type_hints(PlayOptions, include_extras=True)
DEFAULTS: dict[str, Any] = dataclasses.asdict(PlayOptions())
# The same fields as a struct, which msgspec checks and makes six times as fast.
ParsedOptions: Any = msgspec.defstruct(
    "PlayOptions",
    [(name, kind, DEFAULTS[name]) for name, kind in OPTION_TYPES.items()],
    forbid_unknown_fields=True,
    gc=False,
)
ParsedRequest: Any = msgspec.defstruct(
    "Request",
    [(name, kind, None) for name, kind in PlayKeywords.__annotations__.items() if name not in DEFAULTS],
    bases=(ParsedOptions,),
)


def checked_place(x: Any, y: Any, z: Any) -> Point:
    return checked("x", x, Coordinate), checked("y", y, Coordinate), checked("z", z, Coordinate)


def first_good(kind: Any, *values: Any) -> list[Any]:
    """A list of the first value that is good, or an empty one."""
    for value in values:
        try:
            return [checked("", value, kind)]
        except (ValueError, TypeError):
            pass
    return []


def spelled_name(path: "os.PathLike[str]") -> str:
    """With forward slashes, so that a name is the same on every system."""
    return path.as_posix() if isinstance(path, PurePath) else os.fspath(path)


def checked_name(what: str, name: Any) -> str:
    if type(name) is not str and isinstance(name, os.PathLike):
        name = spelled_name(name)
    if type(name) is str and 0 < len(name) <= MAX_NAME:
        return name
    return typing.cast(str, checked(what, name, Name))


def parse_options(given: Mapping[str, Any], schema: Any = ParsedOptions) -> PlayOptions:
    """Checks keyword options. Raises TypeError for an unknown name, and ValueError for a bad value."""
    if not PLAIN_TYPES.issuperset(map(type, given.values())):
        given = {name: plain(value) for name, value in given.items()}
    try:
        options: PlayOptions = msgspec.convert(given, schema)
    except msgspec.ValidationError:
        _blame_option(given, schema.__annotations__ | OPTION_TYPES)
        raise
    if options.cone and options.cone[0] > options.cone[1]:
        raise ValueError(f"cone cannot be {options.cone}: its inner angle is wider than its outer")
    if options.ref_distance and options.max_distance:
        require_distances(options.ref_distance, options.max_distance)
    if options.every is not None:
        _require_interval(options.every, options.loop)
    return options


def _require_interval(every: Interval, loop: bool) -> None:
    if loop:
        raise ValueError("`every` cannot go with `loop`: a sound either repeats at an interval, or loops with no gap")
    shortest, longest = interval_range(every)
    if not MIN_INTERVAL <= shortest <= longest <= MAX_SECONDS:
        raise ValueError(f"every cannot be {every}: it is {MIN_INTERVAL} s or more, or a range with the shorter first")


def interval_range(every: Interval) -> tuple[float, float]:
    return every if isinstance(every, tuple) else (every, every)


def _blame_option(given: Mapping[str, Any], kinds: Mapping[str, Any]) -> None:
    """Raises an error that names the option which is unknown or bad."""
    if unknown := given.keys() - kinds.keys():
        raise TypeError(f"unknown play option {min(unknown)!r}{suggest_option(min(unknown), kinds)}") from None
    for name, value in given.items():
        checked(name, value, kinds[name])


def require_distances(ref_distance: float, max_distance: float) -> None:
    if ref_distance >= max_distance:
        raise ValueError(f"ref_distance ({ref_distance:g}) must be less than max_distance ({max_distance:g})")


def starts_positioned(given: Mapping[str, Any], follows: bool = False) -> bool:
    """Whether a new voice is positioned, from the options that were given and whether it `follows` an entity."""
    if given.get("spatial") is not None:
        return bool(given["spatial"])
    if follows:
        return not given.get("stereo")
    if given.get("x") or given.get("y") or given.get("z") or given.get("extent") is not None:
        return True
    return asks_for_place(given)


def asks_for_place(given: Mapping[str, Any]) -> bool:
    """Whether a coordinate was given on purpose, even 0. Whoever passes every option passes `spatial` too."""
    has_coordinate = "x" in given or "y" in given or "z" in given
    return has_coordinate and "spatial" not in given and not given.get("stereo")


def options_struct(name: str, extra: Iterable[tuple[Any, ...]] = ()) -> type[msgspec.Struct]:
    """A schema for stored options, which refuses unknown fields and tells which ones were given."""
    fields = [(option, kind | msgspec.UnsetType, msgspec.UNSET) for option, kind in OPTION_TYPES.items()]
    return msgspec.defstruct(name, [*fields, *extra], kw_only=True, forbid_unknown_fields=True, gc=False)


def given_options(struct: msgspec.Struct) -> dict[str, Any]:
    """The play options that were given in a struct from `options_struct`, checked against each other."""
    fields: dict[str, Any] = msgspec.to_builtins(struct)  # It leaves out what is unset.
    given = {name: value for name, value in fields.items() if name in DEFAULTS}
    if "cone" in given or "ref_distance" in given or "every" in given:
        parse_options(given)
    return given


def storable(given: Mapping[str, Any]) -> dict[str, Any]:
    """Given options, checked, as JSON would give them back."""
    options = parse_options(given)
    return {name: list(value) if type(value := getattr(options, name)) is tuple else value for name in sorted(given)}
