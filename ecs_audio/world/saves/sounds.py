"""A `Sound` in a snapshot."""

import dataclasses
import logging
from typing import Any, get_type_hints

from ecs_audio.mixer.link import EmitterProgress
from ecs_audio.options import DEFAULTS, given_options
from ecs_audio.save_format import BAD_DATA, save_options
from ecs_audio.world.checks import good_number, good_values
from ecs_audio.world.components import Sound, Sounds, is_sound, playback_of, sound_types, with_subclasses
from ecs_audio.world.playback import CONTROLS, NUMBERS, Tracked
from ecs_audio.world.queries import disabled_entities
from ecs_audio.world.saves.fields import Converter
from ecs_audio.world.saves.schema import SavedSound, SavedSubclass
from ecs_audio.world.sound_storage import fill
from ecs_audio.world.world_audio import WorldAudio

log = logging.getLogger("ecs_audio")

_SOUND_FIELDS = {field.name for field in dataclasses.fields(Sound)}
_DEFAULT_NUMBERS = {name: DEFAULTS[name] for name in NUMBERS}


class SoundSaver:
    """Saves the Sounds of one snapshot. Their world has caught up, so each voice matches its Sound."""

    def __init__(self, world: WorldAudio, converter: Converter, positions: bool) -> None:
        self._world = world
        self._converter = converter
        self._positions = positions
        self._disabled = disabled_entities()
        self._subclasses = _Subclasses()

    def save(self, entity: int, sound: Sound, aliased: bool) -> SavedSound:
        tracked = self._world.tracker.find(entity, sound)
        assert tracked is not None
        playback = tracked.playback
        good = good_values(playback)
        numbers = self._numbers(tracked)
        options = save_options(good.options)
        for name, value in numbers.items():
            if value != DEFAULTS[name]:
                setattr(options, name, value)
        saved = SavedSound(clip=None, options=options)
        for name, default in CONTROLS.items():
            if (value := getattr(good, name)) != default:
                setattr(saved, name, value)
        saved.placed = playback.placed and not (numbers["x"] or numbers["y"] or numbers["z"])
        if progress := self._progress(tracked):
            saved.take_progress(progress)
        saved.finished = playback.finished and not saved.ending and tracked.phase == "ended"
        kind = sound.__class__  # Unlike `type`, this sees through a proxy.
        if kind is not Sound and issubclass(kind, Sound):
            saved.subclass = SavedSubclass(kind.__qualname__, aliased, self._own_fields(sound))
        return saved

    def save_named(self, entity: int, sounds: Sounds) -> dict[str, SavedSound]:
        return {name: self.save(entity, sound, aliased=True) for name, sound in sounds.items() if is_sound(sound)}

    def _numbers(self, tracked: Tracked) -> dict[str, float]:
        emitters = self._world.emitters
        x, y, z, gain, pitch = emitters.numbers(tracked)
        numbers = {"x": x, "y": y, "z": z, "gain": gain, "pitch": pitch}
        # The pass has not read the own place of a Sound that follows a component.
        unread = NUMBERS if emitters.has_bad_number(tracked) else NUMBERS[:3] if tracked.follows else ()
        for name in unread:
            numbers[name] = good_number(tracked.sound, tracked.playback, name)
        return numbers

    def _progress(self, tracked: Tracked) -> EmitterProgress | None:
        if tracked.phase == "ended" and not tracked.announced:
            return EmitterProgress(over=True)
        if tracked.entity in self._disabled:
            return None
        return self._world.emitters.progress_of(tracked, self._positions) or tracked.playback.resume

    def _own_fields(self, sound: Sound) -> dict[str, Any]:
        kind = sound.__class__
        try:
            hints = self._subclasses.hints(kind)
        except BAD_DATA as error:
            log.warning("The snapshot leaves out the own fields of a %s: %s", kind.__name__, error)
            return {}
        fields = {}
        for name, hint in hints.items():
            try:
                fields[name] = self._converter.save(getattr(sound, name), hint)
            except (*BAD_DATA, AttributeError) as error:
                log.warning("The snapshot leaves out %s.%s: %s", kind.__name__, name, error)
        return fields


class _Subclasses:
    """The game's subclasses of `Sound`, worked out once for a snapshot."""

    def __init__(self) -> None:
        self.by_name = {kind.__qualname__: kind for kind in sound_types()}
        self._hints: dict[type, dict[str, Any]] = {}

    def hints(self, kind: type[Sound]) -> dict[str, Any]:
        """The types of the fields that it adds."""
        if kind not in self._hints:
            hints = get_type_hints(kind)
            names = [field.name for field in dataclasses.fields(kind)]
            self._hints[kind] = {name: hints[name] for name in names if name not in _SOUND_FIELDS}
        return self._hints[kind]


class SoundLoader:
    """Makes the Sounds of one snapshot."""

    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._subclasses = _Subclasses()
        self.containers = {kind.__qualname__: kind for kind in with_subclasses(Sounds)[1:]}
        """The game's subclasses of `Sounds`, by name."""

    def load_named(self, kind: type[Sounds], saved: dict[str, SavedSound]) -> Sounds:
        """A subclass's constructor is not run, as it may need arguments, or add Sounds of its own."""
        sounds = kind.__new__(kind)
        for name, each in saved.items():
            sounds[name] = self.load(each)
        return sounds

    def load(self, saved: SavedSound) -> Sound:
        subclass = saved.subclass
        kind, own = self._subclass(subclass.name, subclass.fields) if subclass else (Sound, {})
        fields = given_options(saved.options)
        for name, default in CONTROLS.items():
            if (value := getattr(saved, name)) != default:
                fields[name] = value
        sound = kind.__new__(kind)
        fill(sound, own, _DEFAULT_NUMBERS | fields if subclass else fields, is_checked=True)
        playback = playback_of(sound)
        playback.finished = saved.finished
        playback.placed = saved.placed
        playback.resume = saved.progress()
        return sound

    def _subclass(self, name: str, fields: dict[str, Any]) -> tuple[type[Sound], dict[str, Any]]:
        kind = self._subclasses.by_name.get(name)
        if kind is None:
            raise ValueError(f"`subclass` is {name}, which has not been defined")
        hints = self._subclasses.hints(kind) if fields else {}
        own = {name: self._converter.load(fields[name], hint) for name, hint in hints.items() if name in fields}
        for field in dataclasses.fields(kind):
            if field.name in own or field.name in _SOUND_FIELDS:
                continue
            if field.default_factory is not dataclasses.MISSING:
                own[field.name] = field.default_factory()
            elif field.default is not dataclasses.MISSING:
                own[field.name] = field.default
        return kind, own
