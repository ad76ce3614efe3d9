"""The components that a game puts on its entities."""

import copy
import itertools
import operator
import os
import weakref
from collections.abc import Iterator, Mapping, MutableMapping, ValuesView
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import msgspec
from typing_extensions import Self, Unpack

from ecs_audio.clips.archives import is_archived, name_member
from ecs_audio.clips.clip import Clip
from ecs_audio.mixer.voices.poller import POLLED_FIELDS, unbox
from ecs_audio.mixer.voices.requests import ClipLike, Variation, name_of
from ecs_audio.mixer.voices.voice import Start
from ecs_audio.names import clip_path, group_name
from ecs_audio.options import (
    DEFAULTS,
    OPTION_TYPES,
    Name,
    Options,
    PlayOptions,
    Seconds,
    asks_for_place,
    checked,
    parse_options,
    spelled_name,
)
from ecs_audio.suggestions import OTHER_NAMES, WrongName

OnFinish = Literal["keep", "remove", "despawn"]
FINISHED = -1
POLLED_NUMBERS = ("x", "y", "z", "gain", "pitch")

CONTROLS: dict[str, Any] = {"clip": None, "playing": True, "paused": False, "fade_out": 0.0, "on_finish": "keep"}
_USUAL_CONTROLS = tuple(CONTROLS.values())[1:]
FIELD_TYPES = OPTION_TYPES | {"clip": Name | None, "fade_out": Seconds, "on_finish": OnFinish}
"""Of the fields that can have a bad value."""
_IMMUTABLE = bool | str | float | None
_next_serial = itertools.count(1).__next__
_subclasses: list["weakref.ref[type[Sound]]"] = []


class Resume(msgspec.Struct):
    """Where a restored Sound takes up."""

    variation: Variation | None = None
    positioned: bool | None = None
    start: Start = Start()
    over: bool = False
    """It had ended, and no pass had announced that."""
    patience: float | None = None
    """For how much longer a one-shot that is being refused tries."""
    written: dict[str, Any] | None = None
    """Its fields when its voice had the state in `start`."""


@dataclass(slots=True, eq=False)
class Playback:
    """What a Sound shares with the worlds that play it."""

    controls: dict[str, Any]
    """Its fields that are no play options."""
    given: dict[str, Any]
    """The play options that were given or written, but for the polled ones. The others are left to the catalogue."""
    last_good: dict[str, Any]
    """What it was made with, and the good values that have been written over since, for snapshots."""
    parsed: PlayOptions | None = None
    """The given options as its constructor checked them, until one is written or a pass takes them."""
    voice: int = 0
    handles: tuple[int, ...] = ()
    """More than one if it is on several entities."""
    replays: int = 0
    """How often the game has asked for it to start again."""
    played_out: bool = False
    """It finished in this process, and was not restored or copied that way."""
    placed: bool = False
    """It has had a place, so the origin is one too."""
    resume: Resume | None = None


class _Polled:
    """What games write every frame lies in slots: the quickest to write, and the pass reads them with no Python."""

    __slots__ = tuple(name if name in POLLED_NUMBERS else "_" + name for name in POLLED_FIELDS)
    _revision: float


polled_of = operator.attrgetter(*_Polled.__slots__)


class _Field:
    """Any other field. A write counts as a revision, which is how the pass notices it."""

    def __init__(self, name: str, default: Any) -> None:
        self._name = name
        self._default = default
        self._store = operator.attrgetter("_playback.controls" if name in CONTROLS else "_playback.given")

    def __get__(self, sound: "Sound | None", owner: type) -> Any:
        return self._default if sound is None else self._store(sound).get(self._name, self._default)

    def __set__(self, sound: "Sound", value: Any) -> None:
        name = self._name
        values = self._store(sound)
        if name == "clip":
            value = _clip_name(value)
        elif name == "group" and type(value) is int:
            value = group_name(value) or value or None
        if name in values and values[name] is value and isinstance(value, _IMMUTABLE):
            return
        if (name == "clip" and value != sound.clip) or (name == "playing" and value and not sound.playing):
            sound._replay()
        if name in values and name in FIELD_TYPES:
            try:  # noqa: SIM105 (`suppress` would double the cost of a write)
                sound._playback.last_good[name] = checked(name, values[name], FIELD_TYPES[name])
            except (ValueError, TypeError):
                pass
        values[name] = value
        sound._playback.parsed = None
        sound._revision += 1


def _clip_name(clip: Any) -> Any:
    if type(clip) is str:
        return clip
    if type(clip) is int:
        return clip_path(clip) or clip or None
    if is_archived(clip):
        return name_member(clip)
    return clip.path if isinstance(clip, Clip) else spelled_name(clip) if isinstance(clip, os.PathLike) else clip


@dataclass(init=False)
class Sound(_Polled, PlayOptions):
    """A sound on an entity. It plays while it is there, follows what is written to it, and stops when it goes.

    It takes every one of the `PlayOptions`. A bad value raises `ValueError` here; written later, it is logged once
    by the pass, and the voice keeps its last good one.
    """

    clip: Any = None
    """Reads back as a path or a catalogue id. Writing another restarts on it."""
    playing: bool = True
    """Clear it to stop, and set it again to start again."""
    paused: bool = False
    """Pauses the voice where it is."""
    fade_out: float = 0.0
    """Seconds to fade over, whenever the Sound stops its voice."""
    on_finish: OnFinish = "keep"
    """After a one-shot: `"keep"` the component, `"remove"` it, or `"despawn"` the entity."""

    __slots__ = ("_playback", "_serial")
    _presets: ClassVar[dict[str, Any]] = {}

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        sound = super().__new__(cls)
        sound.x = sound.y = sound.z = sound._revision = 0.0
        sound.gain = sound.pitch = 1.0
        sound._playback, sound._serial = Playback(CONTROLS.copy(), {}, {}), _next_serial()
        for name, value in cls._presets.items():
            setattr(sound, name, value)
        return sound

    def __init__(
        self,
        clip: ClipLike | None = None,
        playing: bool = True,
        paused: bool = False,
        fade_out: float = 0.0,
        on_finish: OnFinish = "keep",
        **options: Unpack[Options],
    ) -> None:
        self._playback: Playback
        self._serial: int
        given: dict[str, Any] = options  # type: ignore[assignment]
        if type(given.get("group")) is int:
            self.group = given["group"]
            given["group"] = self.group
        parsed = parse_options(given)
        if len(given) == len(DEFAULTS):  # From `dataclasses.replace`: the defaults must not hide a catalogue's values.
            given = {name: given[name] for name, default in DEFAULTS.items() if getattr(parsed, name) != default}
        playback = self._playback
        controls = self._playback.controls
        playback.last_good = given
        playback.parsed = None if playback.given else parsed
        for name in given:
            if name in POLLED_NUMBERS:
                setattr(self, name, getattr(parsed, name))
            else:
                playback.given[name] = getattr(parsed, name)
        if asks_for_place(given) and not (self.x or self.y or self.z):
            self.spatial = True  # At the origin there is no other sign of a place.
        if clip is not None:
            controls["clip"] = clip = _clip_name(clip)
            name_of(clip)
        if (playing, paused, fade_out, on_finish) != _USUAL_CONTROLS:
            asked = {"playing": playing, "paused": paused, "fade_out": fade_out, "on_finish": on_finish}
            controls.update({name: value for name, value in asked.items() if value != CONTROLS[name]})
        check_controls(controls)

    def __init_subclass__(cls) -> None:
        """esper finds components by exact type, so the pass asks for each subclass too."""
        _subclasses.append(weakref.ref(cls, _subclasses.remove))
        # A subclass's own default must not hide the field that it belongs to.
        presets = {name: value for name, value in vars(cls).items() if name in DEFAULTS or name in CONTROLS}
        cls._presets = {**cls._presets, **presets}
        for name, value in presets.items():
            setattr(cls, name, _Preset(name, value) if name in POLLED_NUMBERS else _Field(name, value))

    @property
    def voice(self) -> int:
        """0 before it starts, its handle from then on, virtual or not, and negative once a one-shot has ended.

        Write 0 to play it again.
        """
        return self._playback.voice

    @voice.setter
    def voice(self, value: int) -> None:
        if value != 0:
            raise ValueError(f"only 0 may be written to a Sound's voice, not {value!r}")
        if self.voice:
            self._replay()

    def _replay(self) -> None:
        self._playback.voice = 0
        self._playback.resume = None
        self._playback.replays += 1
        self._revision += 1

    def __reduce__(self) -> tuple[Any, ...]:
        own = vars(self) | {"_placed": self._playback.placed}
        return _blank_sound, (type(self),), {"fields": fields_of(self), "finished": self.voice < 0, "own": own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state["fields"].items():
            setattr(self, name, value)
        self._playback.last_good = dict(state["fields"])
        vars(self).update(state["own"])
        self._playback.placed = vars(self).pop("_placed", False)
        self._playback.voice = FINISHED if state["finished"] else 0


class _Preset:
    """A polled field, with a subclass's default."""

    def __init__(self, name: str, default: float) -> None:
        self._field = getattr(_Polled, name)
        self._default = default

    def __get__(self, sound: Sound | None, owner: type) -> Any:
        return self._default if sound is None else self._field.__get__(sound, owner)

    def __set__(self, sound: Sound, value: float) -> None:
        self._field.__set__(sound, value)


for _name in OTHER_NAMES:
    setattr(Sound, _name, WrongName(Sound, _name, DEFAULTS))
for _name, _default in {**DEFAULTS, **CONTROLS}.items():
    if _name not in POLLED_NUMBERS:
        setattr(Sound, _name, _Field(_name, _default))


def _blank_sound(cls: type[Sound]) -> Sound:
    """Pickles name this function, so it must stay here."""
    return cls.__new__(cls)


def given_of(sound: Sound) -> dict[str, Any]:
    """The play options that were given or written, with the polled ones."""
    given = sound._playback.given.copy()
    given["x"], given["y"], given["z"] = own_place(sound)
    given["gain"], given["pitch"] = unbox(sound.gain), unbox(sound.pitch)
    return given


def own_place(sound: Sound) -> tuple[float, float, float]:
    """With NaN for what is no number."""
    return unbox(sound.x), unbox(sound.y), unbox(sound.z)


def fields_of(sound: Sound) -> dict[str, Any]:
    """Its given options, and its controls."""
    return sound._playback.controls | given_of(sound)


def sound_from(kind: type[Sound], controls: dict[str, Any], options: dict[str, Any]) -> Sound:
    """From values that have been checked. It keeps the dicts, and a subclass's own defaults do not apply."""
    sound = kind.__new__(kind)
    sound._playback = Playback(controls, options, options.copy())
    sound.x, sound.y, sound.z = options.pop("x", 0.0), options.pop("y", 0.0), options.pop("z", 0.0)
    sound.gain, sound.pitch = options.pop("gain", 1.0), options.pop("pitch", 1.0)
    return sound


def playback_of(sound: Sound) -> Playback:
    return sound._playback


def has_place(sound: Sound) -> bool:
    """Whether it has, or has had, a place of its own."""
    return sound._playback.placed or any(own_place(sound)) or sound.extent is not None


def serials_of(sounds: list[Sound]) -> list[int]:
    """They rise in the order that Sounds were made in."""
    return [sound._serial for sound in sounds]


def edits_of_sounds() -> int:
    """How often any `Sounds` has been changed."""
    return Sounds._edits


def check_controls(controls: dict[str, Any]) -> None:
    """But for the clip, which is checked wherever it is resolved."""
    if controls["fade_out"] is not CONTROLS["fade_out"]:
        checked("fade_out", controls["fade_out"], Seconds)
    if controls["on_finish"] is not CONTROLS["on_finish"]:
        checked("on_finish", controls["on_finish"], OnFinish)


def sound_types() -> list[type[Sound]]:
    return [Sound, *filter(None, [reference() for reference in _subclasses])]


class Sounds(MutableMapping[str, Sound]):
    """Several Sounds on one entity, by name: `Sounds(engine=Sound(...), siren=Sound(...))`."""

    _edits: ClassVar[int] = 0

    def __init__(self, sounds: Mapping[str, Sound] | None = None, /, **named: Sound) -> None:
        self._sounds: dict[str, Sound] = {}
        self.update(sounds or {}, **named)

    def __getitem__(self, name: str) -> Sound:
        return self._sounds[name]

    def __setitem__(self, name: str, sound: Sound) -> None:
        if not isinstance(name, str) or not isinstance(sound, Sound):
            raise TypeError(f"Sounds maps a name to a Sound, not {name!r} to {sound!r}")
        self._sounds[name] = sound
        Sounds._edits += 1

    def __delitem__(self, name: str) -> None:
        del self._sounds[name]
        Sounds._edits += 1

    def __iter__(self) -> Iterator[str]:
        return iter(self._sounds)

    def __len__(self) -> int:
        return len(self._sounds)

    def values(self) -> ValuesView[Sound]:
        return self._sounds.values()

    def __copy__(self) -> "Sounds":
        return Sounds({name: copy.copy(sound) for name, sound in self.items()})

    def __repr__(self) -> str:
        return f"Sounds({self._sounds!r})"


@dataclass(frozen=True)
class Disabled:
    """While an entity has this, its Sounds are stopped and its Listener is deaf. They start again when it goes."""
