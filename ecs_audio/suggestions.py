"""What a newcomer probably meant by a name that does not exist."""

import re
from collections.abc import Collection, Container
from typing import Any

from ecs_audio_backends.values import closest

# What other libraries call things, and ours for each, best first.
OTHER_NAMES: dict[str, tuple[str, ...]] = {
    "volume": ("gain", "master_gain"),
    "vol": ("gain", "master_gain"),
    "master_volume": ("master_gain",),
    "position": ("x",),
    "pos": ("x",),
    "pan": ("stereo",),
    "looping": ("loop",),
    "loops": ("loop",),
    "speed": ("pitch",),
    "mute": ("muted", "gain"),
    "fade_ms": ("fade_in",),
}
# Names of ours that belong to another call. The name that is spelt most like one would mislead.
_BELONGS_ELSEWHERE = {
    "fade_out": "To fade a voice out, call stop(handle, fade_out). A Sound has a fade_out of its own",
    "fade": "To fade a voice in, give it fade_in. To fade it out, call stop(handle, fade_out)",
    "on_finish": "That is a field of a Sound. play() and play_one_shot() take on_end",
    "on_end": 'play() and play_one_shot() take it. For a Sound, handle the event "sound_finished"',
    "on_marker": 'play() and play_one_shot() take it. For a Sound, handle the event "sound_marker"',
    "entity": "To play at an entity, call ecs_audio.play_one_shot(entity, clip)",
}
_SPELT_OUT = {"x": "`x`, `y` and `z`", "stereo": "`stereo`, with `left` and `right`"}


def suggest(name: str, known: Collection[str]) -> str:
    """A sentence to add to a message, or nothing."""
    match = next((ours for ours in OTHER_NAMES.get(name, ()) if ours in known), None) or closest(name, known)
    return f". Did you mean {_SPELT_OUT.get(match, f'`{match}`')}?" if match else ""


def suggest_option(name: str, known: Collection[str]) -> str:
    """The same, for a play option."""
    return f". {_BELONGS_ELSEWHERE[name]}" if name in _BELONGS_ELSEWHERE else suggest(name, known)


def mistyped_as(name: str, known: Container[str]) -> str | None:
    """A known name that differs only in case, or by two swapped letters. No game means both of such a pair."""
    spellings = [name.lower(), name.upper(), name.capitalize()] if len(name) > 1 else []
    for word in re.finditer(r"[a-z]{5,}", name):  # Shorter ones may be codes, as in "wheel_fl" and "wheel_lf".
        swappable = range(word.start(), word.end() - 1)
        spellings += [name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in swappable]
    return next((spelling for spelling in spellings if spelling != name and spelling in known), None)


class WrongName:
    """Another library's name for a component's field, which would do nothing here. A subclass may use it for itself."""

    def __init__(self, component: type, name: str, fields: Collection[str]) -> None:
        self._component = component
        self._name = name
        self._fields = fields

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None or self._name not in vars(instance):
            raise self._error(owner)
        return vars(instance)[self._name]

    def __set__(self, instance: object, value: Any) -> None:
        if type(instance) is self._component:
            raise self._error(self._component)
        vars(instance)[self._name] = value

    def _error(self, kind: type) -> AttributeError:
        return AttributeError(f"{kind.__name__} has no attribute {self._name!r}{suggest(self._name, self._fields)}")


class FixedAttributes:
    """Refuses a write that would do nothing. Only private names and properties that have a setter can be written.

    An attribute that the class annotates is written once, by its constructor. A game's subclass may add its own.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name.startswith("_") or _has_setter(type(self), name)):
            self._check_write(name)
        super().__setattr__(name, value)

    def _check_write(self, name: str) -> None:
        cls = type(self)
        ours = [base for base in cls.__mro__ if base.__module__.startswith("ecs_audio.")]
        is_annotated = any(name in base.__annotations__ for base in ours)
        if is_annotated and not hasattr(self, name):
            return  # The constructor's write.
        if is_annotated or any(name in vars(base) for base in ours):
            raise AttributeError(f"{cls.__name__}.{name} cannot be changed{self._how_to_change(name)}")
        if cls is ours[0]:  # It is not a game's subclass.
            writable = [each for each in dir(cls) if _has_setter(cls, each)]
            hint = self._how_to_change(name) or suggest(name, writable)
            raise AttributeError(f"{cls.__name__} has no attribute {name!r}{hint}")

    def _how_to_change(self, name: str) -> str:
        """A sentence that names the right way to make this change, or nothing."""
        return ""


def _has_setter(cls: type, name: str) -> bool:
    return getattr(getattr(cls, name, None), "fset", None) is not None
