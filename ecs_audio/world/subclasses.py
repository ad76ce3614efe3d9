"""Making the pass hear what a game's subclass of `Sound`, or a mixin of it, has put in the place of a field."""

import dataclasses
import inspect
import types
from typing import Any

from ecs_audio.options import DEFAULTS
from ecs_audio.world.playback import NUMBERS
from ecs_audio.world.sound_fields import FIELD_DEFAULTS, NOT_GIVEN, Field, GivenNames

_UNPOLLED = frozenset(FIELD_DEFAULTS).difference(NUMBERS)
_WATCHED = frozenset([*FIELD_DEFAULTS, "_own_presets"])


class _Computed(property):
    """A subclass's property, which lets a dataclass's constructor assign to it."""


def adopt_overrides(cls: Any, base: type) -> None:
    """`base` is `Sound`. Raises TypeError for a subclass that cannot work."""
    if inspect.getattr_static(cls, "voice") is not inspect.getattr_static(base, "voice"):
        raise TypeError(f"{cls.__name__} cannot define `voice`, which is the handle of a Sound: choose another name")
    cls._given = GivenNames()
    cls._own_presets = _presets_in(cls)  # First, as fields are about to take their places.
    for name in FIELD_DEFAULTS:
        _adopt(cls, name, inspect.getattr_static(base, name))

    members = {name: inspect.getattr_static(cls, name) for name in FIELD_DEFAULTS}
    presets: dict[str, Any] = {}
    for owner in reversed(_own_classes(cls, base)):
        presets |= _presets_in(owner)
    cls._computed = tuple(name for name in members if name in _UNPOLLED and isinstance(members[name], property))
    cls._presets = {name: value for name, value in presets.items() if name not in cls._computed}
    cls._slot_defaults = {name: DEFAULTS[name] for name in NUMBERS if _is_slot(members[name])}
    cls._adopted = base, _overrides(cls, base)


def adopt_later_overrides(cls: Any) -> None:
    """A decorator or a game's set-up code may give a class a default after the class was made."""
    base, overrides = cls._adopted
    if _overrides(cls, base) != overrides:
        adopt_overrides(cls, base)


def _own_classes(cls: type, base: type) -> list[type]:
    """The game's classes that a subclass is made of, the one that wins first."""
    return [owner for owner in cls.__mro__ if owner not in base.__mro__]


def _overrides(cls: type, base: type) -> set[tuple[type, str, int]]:
    """It differs after any assignment to a field's name on one of the game's classes."""
    found = set()
    for owner in _own_classes(cls, base):
        members = vars(owner)
        for name in _WATCHED.intersection(members):
            found.add((owner, name, id(members[name])))
    return found


def _presets_in(owner: type) -> dict[str, Any]:
    """The defaults that one class gives in its own body, for the fields that are not polled."""
    members = vars(owner)
    presets = dict(members.get("_own_presets", {}))
    for name, member in members.items():
        if name in _UNPOLLED and not (hasattr(member, "__get__") or isinstance(member, dataclasses.Field)):
            presets[name] = member
    return presets


def _is_slot(member: Any) -> bool:
    return isinstance(member, types.MemberDescriptorType)


def _adopt(cls: type, name: str, field: Any) -> None:
    found = inspect.getattr_static(cls, name)
    if isinstance(found, property):
        _adopt_property(cls, name, found)
    elif hasattr(found, "__get__") and not (isinstance(found, Field) or _is_slot(found)):
        raise TypeError(f"{cls.__name__}.{name} hides a field of Sound: make it a value or a property, or rename it")
    elif name in NUMBERS or found is field:
        return
    elif isinstance(found, dataclasses.Field):
        _turn_into_factory(found)
    else:
        setattr(cls, name, field)


def _turn_into_factory(found: "dataclasses.Field[Any]") -> None:
    """`@dataclass` would put a plain default in the field's place, but leaves no trace of a factory."""
    if (default := found.default) is not dataclasses.MISSING:
        found.default_factory = lambda: default
        found.default = dataclasses.MISSING


def _adopt_property(cls: type, name: str, found: property) -> None:
    def assign(sound: Any, value: Any) -> None:
        is_in_world = bool(sound._playback.tracked)
        if value is not NOT_GIVEN and (found.fset or is_in_world):
            found.__set__(sound, value)

    if not isinstance(found, _Computed):
        setattr(cls, name, _Computed(found.fget, assign, found.fdel, found.__doc__))
