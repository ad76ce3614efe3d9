"""How a `Sound` stores its fields.

A game writes a Sound's place, gain and pitch on every frame, so those are plain slots, which the pass polls. Any other
field is a `Field`, which tells the pass of each write, and tells an option that was given from one that was not.
"""

import dataclasses
import os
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
