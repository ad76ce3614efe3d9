"""A `Sound` in a snapshot."""

import dataclasses
import logging
from typing import Any, get_type_hints

import msgspec

from ecs_audio.mixer.saves.blame import BAD_DATA
from ecs_audio.mixer.saves.progress import load_start, load_variation, save_options, save_start, save_variation
from ecs_audio.mixer.voices.capture import Basis, from_the_top
from ecs_audio.mixer.voices.requests import Variation
from ecs_audio.mixer.voices.voice import Start, Voice
from ecs_audio.options import DEFAULTS, checked, checked_name, given_options
from ecs_audio.world.components import (
    CONTROLS,
    FIELD_TYPES,
    FINISHED,
    POLLED_NUMBERS,
    Resume,
    Sound,
    given_of,
    own_place,
    playback_of,
    sound_from,
    sound_types,
)
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.resuming import start_after_writes, written_to
from ecs_audio.world.saves.fields import Converter
from ecs_audio.world.saves.last_good import good_fields
from ecs_audio.world.saves.schema import SavedSound, SavedSubclass
from ecs_audio.world.world_audio import WorldAudio

log = logging.getLogger("ecs_audio")

_SOUND_FIELDS = {field.name for field in dataclasses.fields(Sound)}
_NUMBERS = [(name, DEFAULTS[name]) for name in POLLED_NUMBERS]
_OVER = Resume(over=True)


class SoundSaver:
    """Saves the Sounds of one snapshot, and notes which voices went with them."""

    def __init__(self, world: WorldAudio, converter: Converter, positions: bool) -> None:
        self._world = world
        self._converter = converter
        self._positions = positions
        self._subclasses = _Subclasses()
        self.voices: set[Voice] = set()

    def save(self, entity: int, sound: Sound, aliased: bool, disabled: bool) -> SavedSound:
        emitter = self._world.tracker.find(entity, sound)
        playback = playback_of(sound)
        saved = self._fields(sound, emitter)
        if playback.voice < 0:
            saved.finished = True
        if playback.placed and not any(own_place(sound)):
            saved.placed = True
        resume = playback.resume
        if resume is None and emitter is not None and emitter.replays == playback.replays:
            if emitter.phase == "ended" and not emitter.announced:
                resume = _OVER
            elif emitter.phase == "wanted" and saved.playing and not disabled:
                resume = self._progress(emitter)
        if resume is not None:
            self._save_resume(entity, sound, resume, saved)
        if type(sound) is not Sound:
            saved.subclass = SavedSubclass(type(sound).__qualname__, aliased, self._own(sound))
        return saved

    def _fields(self, sound: Sound, emitter: Emitter | None) -> SavedSound:
        try:
            return _save_fields(playback_of(sound).controls, given_of(sound))
        except BAD_DATA:
            good = good_fields(self._world, sound, emitter)
            return _save_fields({name: good.pop(name, default) for name, default in CONTROLS.items()}, good)

    def _progress(self, emitter: Emitter) -> Resume:
        core = self._world.core
        voice = emitter.voice
        request = emitter.request
        if voice is None or request is None:
            patience = None if emitter.deadline is None else emitter.deadline - core.game_time
            if patience is not None and patience < 0:
                return _OVER
            return Resume(emitter.variation, emitter.positioned, emitter.start or Start(), patience=patience)
        self.voices.add(voice)
        numbers = self._world.poller.values(emitter.row)
        basis = Basis(request.options, numbers, emitter.positioned, emitter.paused, emitter.playback.controls["paused"])
        start = core.admission.capture.start_of(voice, basis)
        if start.state is None:
            return Resume(emitter.variation, emitter.positioned, start)
        if not (self._positions or request.options.loop) and core.voices.is_stopping(voice):
            return _OVER  # From the top, it would undo its stop.
        sent = msgspec.structs.asdict(request.options) | dict(zip(POLLED_NUMBERS, numbers, strict=True))  # type: ignore[arg-type]
        return Resume(emitter.variation, emitter.positioned, start, written=sent | {"paused": emitter.paused})

    def _save_resume(self, entity: int, sound: Sound, resume: Resume, saved: SavedSound) -> None:
        if resume.variation:
            saved.positioned = resume.positioned
            if saved.clip is None or resume.variation != Variation(saved.clip):
                saved.draw = save_variation(resume.variation)
        if resume.over:
            saved.ending = True
            saved.finished = False
            return
        start = start_after_writes(resume, entity, sound, self._world.positions) if resume.written else resume.start
        save_start(start if self._positions else from_the_top(start), saved)
        if self._positions:
            saved.patience = resume.patience

    def _own(self, sound: Sound) -> dict[str, Any]:
        fields = {}
        try:
            hints = self._subclasses.hints(type(sound))
        except BAD_DATA as error:
            hints = {}
            log.warning("The snapshot leaves out the own fields of a %s: %s", type(sound).__name__, error)
        for name, hint in hints.items():
            try:
                fields[name] = self._converter.save(getattr(sound, name), hint)
            except (*BAD_DATA, AttributeError) as error:
                log.warning("The snapshot leaves out %s.%s: %s", type(sound).__name__, name, error)
        return fields


def _save_fields(controls: dict[str, Any], given: dict[str, Any]) -> SavedSound:
    """Checks them as `restore` will."""
    for name, default in _NUMBERS:  # A Sound always has these, so one at its default says nothing.
        if given.get(name) == default:
            del given[name]
    clip = None if controls["clip"] is None else checked_name("clip", controls["clip"])
    saved = SavedSound(clip=clip, options=save_options(given))
    for name, value in controls.items():
        if value is not CONTROLS[name] and name != "clip":
            value = checked(name, value, FIELD_TYPES[name]) if name in FIELD_TYPES else bool(value)
            if value != CONTROLS[name]:
                setattr(saved, name, value)
    return saved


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

    def __init__(self, world: WorldAudio, converter: Converter) -> None:
        self._world = world
        self._converter = converter
        self._subclasses = _Subclasses()

    def load(self, saved: SavedSound) -> Sound:
        subclass = saved.subclass
        kind, own = self._subclass(subclass.name, subclass.fields) if subclass else (Sound, None)
        controls = {
            "clip": saved.clip,
            "playing": saved.playing,
            "paused": saved.paused,
            "fade_out": saved.fade_out,
            "on_finish": saved.on_finish,
        }
        sound = sound_from(kind, controls, given_options(saved.options))
        if own:
            vars(sound).update(own)
        playback = playback_of(sound)
        playback.voice = FINISHED if saved.finished else 0
        playback.placed = saved.placed
        variation = load_variation(saved.draw) if saved.draw else None
        if variation is None and saved.clip and saved.positioned is not None:
            variation = Variation(saved.clip)
        if variation or saved.position is not None or saved.ending:
            playback.resume = Resume(variation, saved.positioned, load_start(saved), saved.ending, saved.patience)
        return sound

    def _subclass(self, name: str, fields: dict[str, Any]) -> tuple[type[Sound], dict[str, Any]]:
        kind = self._subclasses.by_name.get(name)
        if kind is None:
            raise ValueError(f"`subclass` is {name}, which has not been defined")
        hints = self._subclasses.hints(kind) if fields else {}
        own = {name: self._converter.load(fields[name], hint) for name, hint in hints.items() if name in fields}
        for field in dataclasses.fields(kind):
            if field.name not in own and field.default_factory is not dataclasses.MISSING:
                own[field.name] = field.default_factory()
        return kind, own

    def note_fields(self, entity: int, sound: Sound) -> None:
        """For a Sound that is on its entity now: what the game writes from here on overrides its voice's state."""
        resume = playback_of(sound).resume
        if resume is not None and resume.start.state is not None:
            resume.written = written_to(entity, sound, self._world.positions)
