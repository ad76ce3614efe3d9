"""What lies under a `Sound`: its slots and its `Playback`, and how they are filled, whatever a subclass does."""

import itertools
import types
from collections.abc import Mapping
from typing import Any, ClassVar

from typing_extensions import Self

from ecs_audio.options import DEFAULTS, asks_for_place
from ecs_audio.world.checks import checked_fields
from ecs_audio.world.playback import CONTROLS, NUMBERS, GoodValues, Playback
from ecs_audio.world.sound_fields import copied_defaults, write
from ecs_audio.world.subclasses import adopt_later_overrides

_AXES = frozenset("xyz")


class SoundStorage:
    """The base of `Sound`. It has a slot for each number that the pass polls, and a `Playback` for all else."""

    __slots__ = (*NUMBERS, "_playback")
    _playback: Playback
    # What `adopt_overrides` finds in a subclass: its defaults, its properties, and the numbers that it leaves alone.
    _presets: ClassVar[dict[str, Any]] = {}
    _computed: ClassVar[tuple[str, ...]] = ()
    _slot_defaults: ClassVar[dict[str, float]] = {name: DEFAULTS[name] for name in NUMBERS}
    _adopted: ClassVar[object] = None
    """What a subclass had under the names of the fields, when it was last looked at. None for `Sound` itself."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Does what every Sound needs, as a subclass's constructor may never call this class's."""
        if cls._adopted is not None:
            adopt_later_overrides(cls)
        sound = super().__new__(cls)
        playback = Playback({}, cls._computed)
        sound._playback = playback
        for name, default in cls._slot_defaults.items():
            setattr(sound, name, default)
        for name, value in cls._presets.items():
            write(playback, name, value)
        if "_given" in keywords:
            playback.not_given = copied_defaults(keywords)
        if not _AXES.isdisjoint(keywords) and _is_placed_at_origin(keywords):
            write(playback, "spatial", True)
        return sound

    def __post_init__(self, *init_vars: Any) -> None:
        """The constructor of a `@dataclass` subclass calls this."""
        self._check_new([name for name in NUMBERS if not isinstance(getattr(type(self), name, None), property)])

    def _check_new(self, numbers: list[str]) -> None:
        """Checks these numbers and all the other fields, and makes their values plain."""
        playback = self._playback
        fields = playback.fields.copy()
        for name in numbers:
            fields[name] = getattr(self, name)
        good = checked_fields(fields)
        playback.last_good = GoodValues.of(good)
        for name in numbers:
            setattr(self, name, good.pop(name))
        playback.fields = good
        playback.unchecked = False


def _is_placed_at_origin(keywords: Mapping[str, Any]) -> bool:
    """Whether a constructor is given a place of 0, which nothing else would tell from having no place."""
    try:
        if keywords.get("x") or keywords.get("y") or keywords.get("z") or keywords.get("stereo"):
            return False
    except ValueError:  # An array has no truth. The check of the fields will name it.
        return False
    # `dataclasses.replace` passes the caller's changes, and then every other field.
    return asks_for_place(dict.fromkeys(itertools.takewhile(lambda name: name != "_given", keywords)))


def own_attributes(sound: SoundStorage) -> dict[str, Any]:
    """What a subclass or the game has added to a Sound, in slots or not."""
    own = dict(vars(sound))
    for base in type(sound).__mro__:
        for name, member in vars(base).items():
            if isinstance(member, types.MemberDescriptorType) and base is not SoundStorage and hasattr(sound, name):
                own[name] = getattr(sound, name)
    return own


def fill(sound: SoundStorage, own: Mapping[str, Any], fields: Mapping[str, Any], is_checked: bool = False) -> None:
    """Gives a Sound that no constructor has run on a subclass's attributes, and just these fields."""
    for name, value in own.items():
        object.__setattr__(sound, name, value)
    playback = sound._playback
    playback.fields = dict(fields)
    for name in (*NUMBERS, *sound._computed):
        if name in fields:
            try:
                setattr(sound, name, playback.fields.pop(name))
            except AttributeError:  # A subclass's property may need what was not stored.
                continue
    try:
        playback.last_good = GoodValues.of(fields if is_checked else checked_fields(fields))
    except (ValueError, TypeError):  # A bad value is copied too, and the pass logs it.
        return
    playback.unchecked = bool(sound._computed)


def read_properties(sound: SoundStorage) -> None:
    """Takes the values of the fields that a subclass computes, as if the game had written them."""
    for name in sound._computed:
        try:
            write(sound._playback, name, getattr(sound, name))
        except Exception as error:  # It runs the game's own code. As the field's value, the error is logged.
            if name not in CONTROLS or name == "clip":
                write(sound._playback, name, error)
