"""The components that a game puts on its entities."""

import copy
import operator
import weakref
from collections.abc import Iterator, Mapping, MutableMapping, ValuesView
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from typing_extensions import Self, Unpack

from ecs_audio.mixer.link import ClipLike
from ecs_audio.options import DEFAULTS, Options, PlayOptions, VectorLike, parse_options
from ecs_audio.suggestions import OTHER_NAMES, WrongName
from ecs_audio.world.playback import NUMBERS, OnFinish, Playback
from ecs_audio.world.sound_fields import NOT_GIVEN, Field, options_base
from ecs_audio.world.sound_storage import SoundStorage, fill, own_attributes
from ecs_audio.world.subclasses import adopt_overrides

Component = TypeVar("Component")
FINISHED = -1
_KEYWORDS = frozenset([*DEFAULTS, "_given"])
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
class Sound(SoundStorage, _SoundOptions):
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

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        adopt_overrides(cls, Sound)
        _subclasses.append(weakref.ref(cls, _subclasses.remove))

    def __init__(
        self,
        clip: ClipLike | None = NOT_GIVEN,
        playing: bool = NOT_GIVEN,
        paused: bool = NOT_GIVEN,
        fade_out: float = NOT_GIVEN,
        on_finish: OnFinish = NOT_GIVEN,
        **options: Unpack[Options],
    ) -> None:
        if not _KEYWORDS.issuperset(options):
            parse_options(dict.fromkeys(options.keys() - _KEYWORDS))  # It raises, with a hint.
        controls = {"clip": clip, "playing": playing, "paused": paused, "fade_out": fade_out, "on_finish": on_finish}
        for name, value in (controls | options).items():
            if value is not NOT_GIVEN:
                setattr(self, name, value)
        self._check_new([name for name in options if name in self._slot_defaults])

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
        own = own_attributes(self) | {"_placed": playback.placed}
        return _blank_sound, (type(self),), {"fields": fields, "finished": self.voice < 0, "own": own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        own = dict(state["own"])
        self._playback.placed = own.pop("_placed", False)
        fill(self, own, state["fields"])
        self._playback.finished = state["finished"]


for _name in OTHER_NAMES:
    setattr(Sound, _name, WrongName(Sound, _name, DEFAULTS))


def _blank_sound(cls: type[Sound]) -> Sound:
    """Pickles name this function, so it must stay here."""
    return cls.__new__(cls)


def playback_of(sound: Sound) -> Playback:
    return sound._playback


def is_sound(component: Any) -> bool:
    """A game may file anything under `Sound`, by `type_alias`. A proxy for a Sound counts, while that Sound lives."""
    try:
        return isinstance(component._playback, Playback)
    except (AttributeError, ReferenceError):
        return False


def with_subclasses(kind: type[Component]) -> list[type[Component]]:
    """A type of component, and then its subclasses. esper files each under its own type."""
    kinds = [kind]
    for known in kinds:
        kinds += [subclass for subclass in known.__subclasses__() if subclass not in kinds]
    return kinds


def sound_types() -> list[type[Sound]]:
    """`Sound` and its subclasses, oldest first, so that a snapshot can take the newest of a name."""
    return [Sound, *filter(None, [reference() for reference in _subclasses])]


class Sounds(MutableMapping[str, Sound]):
    """Several Sounds on one entity, by name: `Sounds(engine=Sound(...), siren=Sound(...))`."""

    _all_edits: ClassVar[int] = 0
    _edited_at = 0
    _sounds: dict[str, Sound]

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Self:
        """A subclass's constructor may never call this class's."""
        sounds = super().__new__(cls)
        sounds._sounds = {}
        return sounds

    def __init__(self, sounds: Mapping[str, Sound] | None = None, /, **named: Sound) -> None:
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

    def __copy__(self) -> Self:
        twin = self.__new__(type(self))
        vars(twin).update(self.__getstate__(), _sounds={name: copy.copy(sound) for name, sound in self.items()})
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_edited_at"}

    def __repr__(self) -> str:
        return f"{type(self).__qualname__}({self._sounds!r})"


def holder_types() -> list[type]:
    """Every type of component that is a Sound, or holds some."""
    return [*sound_types(), *with_subclasses(Sounds)]


def count_edits() -> int:
    """How often any `Sounds` has been changed."""
    return Sounds._all_edits


def edited_since(containers: Mapping[int, Sounds], count: int) -> list[int]:
    """The entities whose `Sounds` has been changed since `count_edits` gave this count."""
    return [entity for entity, sounds in containers.items() if _edited_at(sounds) > count]


def _edited_at(sounds: Any) -> int:
    """0 for any other object that a game has filed as `Sounds`."""
    try:
        return operator.index(sounds._edited_at)
    except (AttributeError, ReferenceError, TypeError):
        return 0


@dataclass(frozen=True)
class Disabled:
    """While an entity has this, its Sounds are stopped and its Listener is deaf. They start again when it goes."""
