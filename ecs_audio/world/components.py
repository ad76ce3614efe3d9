"""The components that a game puts on its entities."""

import copy
import itertools
import types
import weakref
from collections.abc import Iterator, Mapping, MutableMapping, ValuesView
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from typing_extensions import Self, Unpack

from ecs_audio.mixer.link import ClipLike
from ecs_audio.options import DEFAULTS, Options, PlayOptions, VectorLike, asks_for_place, parse_options
from ecs_audio.suggestions import OTHER_NAMES, WrongName
from ecs_audio.world.checks import checked_fields
from ecs_audio.world.playback import CONTROLS, NUMBERS, GoodValues, OnFinish, Playback
from ecs_audio.world.sound_fields import (
    NOT_GIVEN,
    Field,
    adopt_overrides,
    copied_defaults,
    options_base,
    write,
)

FINISHED = -1
_KEYWORDS = frozenset([*DEFAULTS, "_given"])
_AXES = frozenset("xyz")
_subclasses: list["weakref.ref[type[Sound]]"] = []

if TYPE_CHECKING:

    @dataclass(kw_only=True)
    class _SoundOptions(PlayOptions):
        """A Sound takes any library's vectors, where checked options hold tuples."""

        direction: VectorLike | None = None  # type: ignore[assignment]
        extent: VectorLike | None = None  # type: ignore[assignment]

else:
    _SoundOptions = options_base()


_Field: Any = Field  # So that a type checker takes one as the default of any field.


@dataclass(init=False, repr=False)
class Sound(_SoundOptions):
    """A sound on an entity. It plays while it is there, follows what is written to it, and stops when it goes.

    It takes every one of the `PlayOptions`, and leaves those that are not given to the catalogue. A bad value raises
    `ValueError` here; written later, it is logged once by the pass, and the voice keeps its last good one.
    """

    clip: Any = _Field()  # noqa: RUF009
    """Reads back as a path or a catalogue id. Writing another restarts on it."""
    playing: bool = _Field()
    """True at first. Clear it to stop, and set it again to start again."""
    paused: bool = _Field()
    """Pauses the voice where it is."""
    fade_out: float = _Field()
    """Seconds to fade over, whenever the Sound stops its voice; 0 at first."""
    on_finish: OnFinish = _Field()  # noqa: RUF009
    """After a one-shot: `"keep"` the component (the default), `"remove"` it, or `"despawn"` the entity."""

    __slots__ = (*NUMBERS, "_playback")
    # What `adopt_overrides` finds in a subclass: its defaults, its properties, and the numbers that it leaves alone.
    _presets: ClassVar[dict[str, Any]] = {}
    _computed: ClassVar[tuple[str, ...]] = ()
    _slot_defaults: ClassVar[dict[str, float]] = {name: DEFAULTS[name] for name in NUMBERS}

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        adopt_overrides(cls, Sound)
        _subclasses.append(weakref.ref(cls, _subclasses.remove))

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Does what every Sound needs, as a subclass's constructor may never call this class's."""
        sound = super().__new__(cls)
        sound._playback = playback = Playback({}, cls._computed)
        for name, default in cls._slot_defaults.items():
            setattr(sound, name, default)
        for name, value in cls._presets.items():
            write(playback, name, value)
        if "_given" in keywords:
            playback.not_given = copied_defaults(keywords)
        if not _AXES.isdisjoint(keywords) and _is_placed_at_origin(keywords):
            write(playback, "spatial", True)
        return sound

    def __init__(
        self,
        clip: ClipLike | None = NOT_GIVEN,
        playing: bool = NOT_GIVEN,
        paused: bool = NOT_GIVEN,
        fade_out: float = NOT_GIVEN,
        on_finish: OnFinish = NOT_GIVEN,
        **options: Unpack[Options],
    ) -> None:
        self._playback: Playback
        if not _KEYWORDS.issuperset(options):
            parse_options(dict.fromkeys(options.keys() - _KEYWORDS))  # It raises, with a hint.
        controls = {"clip": clip, "playing": playing, "paused": paused, "fade_out": fade_out, "on_finish": on_finish}
        for name, value in (controls | options).items():
            if value is not NOT_GIVEN:
                setattr(self, name, value)
        self._check_new([name for name in options if name in self._slot_defaults])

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

    @property
    def voice(self) -> int:
        """0 before it starts, its handle from then on, virtual or not, and negative once a one-shot has ended.

        Write 0 to play it again.
        """
        return self._playback.handle() or (FINISHED if self._playback.finished else 0)

    @voice.setter
    def voice(self, value: int) -> None:
        if value != 0:
            raise ValueError(f"only 0 may be written to a Sound's voice, not {value!r}")
        if self.voice:
            self._playback.note_write(restarts=True)

    def __repr__(self) -> str:
        numbers = {name: getattr(self, name, None) for name in NUMBERS}
        shown = self._playback.fields | {name: value for name, value in numbers.items() if value != DEFAULTS[name]}
        return f"{type(self).__qualname__}({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        playback = self._playback
        fields = playback.fields | {name: getattr(self, name) for name in NUMBERS if hasattr(self, name)}
        own = _own_attributes(self) | {"_placed": playback.placed}
        return _blank_sound, (type(self),), {"fields": fields, "finished": self.voice < 0, "own": own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        own = dict(state["own"])
        self._playback.placed = own.pop("_placed", False)
        fill(self, own, state["fields"])
        self._playback.finished = state["finished"]


for _name in OTHER_NAMES:
    setattr(Sound, _name, WrongName(Sound, _name, DEFAULTS))


def _is_placed_at_origin(keywords: Mapping[str, Any]) -> bool:
    """Whether a constructor is given a place of 0, which nothing else would tell from having no place."""
    try:
        if keywords.get("x") or keywords.get("y") or keywords.get("z") or keywords.get("stereo"):
            return False
    except ValueError:  # An array has no truth. The check of the fields will name it.
        return False
    # `dataclasses.replace` passes the caller's changes, and then every other field.
    return asks_for_place(dict.fromkeys(itertools.takewhile(lambda name: name != "_given", keywords)))


def _blank_sound(cls: type[Sound]) -> Sound:
    """Pickles name this function, so it must stay here."""
    return cls.__new__(cls)


def _own_attributes(sound: Sound) -> dict[str, Any]:
    """What a subclass or the game has added to a Sound, in slots or not."""
    own = dict(vars(sound))
    for base in type(sound).__mro__:
        for name, member in vars(base).items():
            if isinstance(member, types.MemberDescriptorType) and base is not Sound and hasattr(sound, name):
                own[name] = getattr(sound, name)
    return own


def fill(sound: Sound, own: Mapping[str, Any], fields: Mapping[str, Any], is_checked: bool = False) -> None:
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


def playback_of(sound: Sound) -> Playback:
    return sound._playback


def is_sound(component: Any) -> bool:
    """A game may file anything under `Sound`, by `type_alias`. A proxy for a Sound counts, while that Sound lives."""
    try:
        return isinstance(component._playback, Playback)
    except (AttributeError, ReferenceError):
        return False


def read_properties(sound: Sound) -> None:
    """Takes the values of the fields that a subclass computes, as if the game had written them."""
    for name in sound._computed:
        try:
            write(sound._playback, name, getattr(sound, name))
        except Exception as error:  # It runs the game's own code. As the field's value, the error is logged.
            if name not in CONTROLS or name == "clip":
                write(sound._playback, name, error)


def sound_types() -> list[type[Sound]]:
    """`Sound` and its subclasses, which esper keeps apart."""
    return [Sound, *filter(None, [reference() for reference in _subclasses])]


class Sounds(MutableMapping[str, Sound]):
    """Several Sounds on one entity, by name: `Sounds(engine=Sound(...), siren=Sound(...))`."""

    _all_edits: ClassVar[int] = 0
    _edited_at = 0

    def __init__(self, sounds: Mapping[str, Sound] | None = None, /, **named: Sound) -> None:
        self._sounds: dict[str, Sound] = {}
        self.update(sounds or {}, **named)

    def __getitem__(self, name: str) -> Sound:
        return self._sounds[name]

    def __setitem__(self, name: str, sound: Sound) -> None:
        if not isinstance(name, str) or not isinstance(sound, Sound):
            raise TypeError(f"Sounds maps a name to a Sound, not {name!r} to {sound!r}")
        self._sounds[name] = sound
        self._note_edit()

    def __delitem__(self, name: str) -> None:
        del self._sounds[name]
        self._note_edit()

    def _note_edit(self) -> None:
        Sounds._all_edits += 1
        self._edited_at = Sounds._all_edits

    def __iter__(self) -> Iterator[str]:
        return iter(self._sounds)

    def __len__(self) -> int:
        return len(self._sounds)

    def values(self) -> ValuesView[Sound]:
        return self._sounds.values()

    def __copy__(self) -> "Sounds":
        return Sounds({name: copy.copy(sound) for name, sound in self.items()})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_edited_at"}

    def __repr__(self) -> str:
        return f"Sounds({self._sounds!r})"


def holder_types() -> list[type]:
    """Every type of component that is a Sound, or holds some."""
    return [*sound_types(), Sounds]


def count_edits() -> int:
    """How often any `Sounds` has been changed."""
    return Sounds._all_edits


def edited_since(containers: Mapping[int, Sounds], count: int) -> list[int]:
    """The entities whose `Sounds` has been changed since `count_edits` gave this count."""
    return [entity for entity, sounds in containers.items() if getattr(sounds, "_edited_at", 0) > count]


@dataclass(frozen=True)
class Disabled:
    """While an entity has this, its Sounds are stopped and its Listener is deaf. They start again when it goes."""
