"""How a `Sound` stores its fields, and how a subclass's own defaults and properties fit in.

A game writes a Sound's place, gain and pitch on every frame, so those are plain slots, which the pass polls. Any other
field is a `Field`, which tells the pass of each write, and tells an option that was given from one that was not.
"""

import dataclasses
import inspect
import os
import types
from collections.abc import Mapping
from typing import Any

from ecs_audio.clips.archives import is_archived, name_member
from ecs_audio.clips.clip import Clip
from ecs_audio.names import clip_path, group_name
from ecs_audio.options import DEFAULTS, OPTION_TYPES, spelled_name
from ecs_audio.world.playback import CONTROLS, NUMBERS, Playback

FIELD_DEFAULTS = DEFAULTS | CONTROLS
_UNCHANGEABLE = (bool, int, float, str, type(None))


class _NotGiven:
    """The type of `NOT_GIVEN`."""

    def __repr__(self) -> str:
        return "<not given>"


NOT_GIVEN: Any = _NotGiven()
"""A constructor's default for a field. Assigning it does nothing."""


class Field:
    """A field that reads as its default until it is given."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, sound: Any, owner: Any) -> Any:
        if sound is None:  # `@dataclass` asks the class for the default.
            return getattr(owner, "_presets", {}).get(self._name, NOT_GIVEN)
        return sound._playback.fields.get(self._name, FIELD_DEFAULTS[self._name])

    def __set__(self, sound: Any, value: Any) -> None:
        playback = sound._playback
        if self._name in playback.not_given:
            playback.not_given -= {self._name}
        elif value is not NOT_GIVEN:
            write(playback, self._name, value)

    def __delete__(self, sound: Any) -> None:
        sound._playback.fields.pop(self._name, None)
        sound._playback.note_write()


def write(playback: Playback, name: str, value: Any) -> None:
    if name == "clip":
        value = _clip_name(value)
    elif name == "group" and type(value) is int:
        value = group_name(value) or value or None
    old = playback.fields.get(name, CONTROLS.get(name, NOT_GIVEN))
    if type(value) is type(old) and isinstance(value, _UNCHANGEABLE) and value == old:
        return
    restarts = name == "clip" or (name == "playing" and bool(value) and not old)
    playback.fields[name] = value
    playback.note_write(restarts)


def _clip_name(clip: Any) -> Any:
    """Anything that names no clip is returned as it is, for the check to refuse."""
    if type(clip) is str:
        return clip
    if type(clip) is int:
        return clip_path(clip) or clip or None
    if isinstance(clip, Clip):
        return clip.path
    if is_archived(clip):
        return name_member(clip)
    return spelled_name(clip) if isinstance(clip, os.PathLike) else clip


class GivenNames:
    """The dataclass field `_given`, which carries the names of the given options through `dataclasses.replace`."""

    def __get__(self, sound: Any, owner: Any) -> Any:
        return () if sound is None else tuple(sorted(sound._playback.fields.keys() & DEFAULTS))

    def __set__(self, sound: Any, names: Any) -> None:
        """`Sound.__new__` has already read them."""


def copied_defaults(keywords: Mapping[str, Any]) -> frozenset[str]:
    """The options that `dataclasses.replace` passes to the constructor, though nobody gave them.

    It passes the caller's changes, and then all the other fields, of which `_given` is the first.
    """
    names = list(keywords)
    copied = DEFAULTS.keys() & names[names.index("_given") :]
    candidates = copied.difference(keywords["_given"], NUMBERS)
    return frozenset(name for name in candidates if _is_default(name, keywords[name]))


def _is_default(name: str, value: Any) -> bool:
    return isinstance(value, _UNCHANGEABLE) and value == DEFAULTS[name]


def options_base() -> type:
    """A dataclass with `_given` and each of the `PlayOptions`, as fields of a Sound."""
    defaults = {name: default if name in NUMBERS else Field() for name, default in DEFAULTS.items()}
    # Fields keep their first place when they are declared again, so `clip` stays any subclass's first argument.
    annotations = dict.fromkeys(["_given", *CONTROLS], Any) | OPTION_TYPES
    namespace = {"__annotations__": annotations, "_given": GivenNames(), **defaults}
    namespace["__doc__"] = "The play options of a Sound."  # `@dataclass` is slow to make one up.
    return dataclasses.dataclass(init=False, kw_only=True)(type("SoundOptions", (), namespace))


def adopt_overrides(cls: Any, base: type) -> None:
    """Makes the pass hear whatever a subclass, or a mixin of it, has put in the place of a field."""
    cls._presets = dict(cls._presets)
    cls._computed = ()
    cls._slot_defaults = {}
    cls._given = GivenNames()
    if inspect.getattr_static(cls, "voice") is not inspect.getattr_static(base, "voice"):
        raise TypeError(f"{cls.__name__} cannot define `voice`, which is the handle of a Sound: choose another name")
    for name in FIELD_DEFAULTS:
        found = inspect.getattr_static(cls, name)
        if isinstance(found, property):
            _adopt_property(cls, name, found)
        elif hasattr(found, "__get__") and not isinstance(found, Field | types.MemberDescriptorType):
            raise TypeError(
                f"{cls.__name__}.{name} hides a field of Sound: make it a value or a property, or rename it"
            )
        elif name not in NUMBERS:
            _adopt_default(cls, name, found, inspect.getattr_static(base, name))
        elif isinstance(found, types.MemberDescriptorType):
            cls._slot_defaults[name] = DEFAULTS[name]


def _adopt_default(cls: Any, name: str, found: Any, field: Field) -> None:
    if isinstance(found, dataclasses.Field):
        # `@dataclass` would put a plain default in the field's place, but leaves no trace of a factory.
        if (default := found.default) is not dataclasses.MISSING:
            found.default_factory = lambda: default
            found.default = dataclasses.MISSING
    elif found is not field:
        if not isinstance(found, types.MemberDescriptorType):  # That is a slot from `slots=True`.
            cls._presets[name] = found
        setattr(cls, name, field)


class _Computed(property):
    """A subclass's property, which lets a dataclass's constructor assign to it."""


def _adopt_property(cls: Any, name: str, found: property) -> None:
    def assign(sound: Any, value: Any) -> None:
        is_in_world = bool(sound._playback.tracked)
        if value is not NOT_GIVEN and (found.fset or is_in_world):
            found.__set__(sound, value)

    if not isinstance(found, _Computed):
        setattr(cls, name, _Computed(found.fget, assign, found.fdel, found.__doc__))
    cls._presets.pop(name, None)
    if name not in NUMBERS:
        cls._computed += (name,)
