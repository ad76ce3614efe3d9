"""One world's share of a mixer."""

import time
from collections.abc import Callable, Mapping, Set
from typing import Any, Generic

import numpy as np

from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.link.emitter import AnyEmitter
from ecs_audio.mixer.link.emitters import Emitters
from ecs_audio.mixer.link.mixer_link import MixerLink
from ecs_audio.mixer.link.poller import as_floats
from ecs_audio.mixer.saves.restoring import MixerRestore
from ecs_audio.mixer.saves.saving import save_mixer
from ecs_audio.mixer.saves.schema import SavedMixer
from ecs_audio.mixer.space.space import Reading
from ecs_audio.mixer.space.walls import Walls
from ecs_audio.mixer.space.zone import Zone
from ecs_audio.mixer.voices.callbacks import OnEnd, OnMarker, check_callbacks
from ecs_audio.mixer.voices.requests import ClipLike
from ecs_audio.mixer.voices.voice import Scope
from ecs_audio.options import MAX_COORDINATE, ParsedRequest, Point

_RANGE = ("ref_distance", "max_distance", "rolloff", "distance_model")
PresentId = Callable[[int], int | None]


class WorldLink(Generic[AnyEmitter]):
    """A world's ears, level, emitters and one-shots. Call what changes the mixer through `mixer.run`."""

    def __init__(self, mixer: MixerLink) -> None:
        self.mixer = mixer
        self._core = mixer.core
        self.space = self._core.spaces.make()
        """The world only hands this back to the mixer."""
        self._scope = Scope(space=self.space)
        self.emitters: Emitters[AnyEmitter] = Emitters(self._core, self._scope, self.space)
        self._zone_table = self._core.zones.make_table([])
        self._zone_followers: list[int] = []
        self._zone_indices = np.zeros(0, np.intp)
        self._passes_since_update = 0
        self._last_beat = self._core.deck.last_beat_heard

    # A frame

    def begin_pass(self) -> None:
        if self.space.level is not None:
            self.space.level.before_pass()
        self._passes_since_update += 1
        self._core.usage_warnings.passed(self._passes_since_update)

    def end_pass(self, began: float) -> None:
        """Sends what has changed. `began` is the pass's start on `time.perf_counter`."""
        self._core.send(self.space)
        self._core.pass_timing.add(time.perf_counter() - began)
        self._core.hear_markers()

    def note_update(self) -> None:
        self._passes_since_update = 0

    def reap(self) -> None:
        """Catches up with the voices that have played to their end."""
        self._core.voices.reap()

    @property
    def suspended(self) -> bool:
        return self.space.suspended

    def set_suspended(self, suspended: bool) -> None:
        self.space.set_suspended(suspended)

    def close(self) -> None:
        """Stops all that is not fading out already."""
        voices = self._core.voices
        self._core.zones.remove(self.space)
        for voice in list(self._scope.voices.values()):
            if not voices.is_stopping(voice):
                voices.release(voice)

    # The ears and the level

    def hear_from(self, readings: list[Reading], walls: Walls | None) -> None:
        """With no readings or no walls, the mixer's own are used."""
        spaces = self._core.spaces
        self.space.follow(readings or [spaces.reading()], spaces.walls if walls is None else walls)

    def heard_from(self) -> list[Reading]:
        """The last good pose of each listener."""
        return self.space.last_good

    def pin_fade_outs(self) -> None:
        """Has the voices that are fading out with no Sound keep their level and direction, wherever the ears go."""
        voices = self._core.voices
        for voice in self._scope.voices.values():
            if voice.tag is None and voices.is_stopping(voice):
                self._core.pool.pin(voice.handle)

    def set_zones(self, zones: list[Zone], followers: list[int], places: list[list[Any]] | None) -> None:
        """`places` has every x, y and z for the Zones at the indices `followers`. Pass new lists after any change."""
        if zones is not self._zone_table.zones or followers is not self._zone_followers:
            self._zone_table = self._core.zones.make_table(zones)
            self._zone_indices = np.array(followers, np.intp)
            self._zone_followers = followers
        if places is not None:
            self._zone_table.move(self._zone_indices, np.array([as_floats(column) for column in places]).T)
        if zones:
            self._core.zones.tables[self.space] = self._zone_table
        else:
            self._core.zones.remove(self.space)

    # Voices that have no Sound

    def play(
        self,
        entity: int,
        clip: ClipLike,
        options: Mapping[str, Any],
        defaults: Mapping[str, Any],
        on_end: OnEnd | None,
        on_marker: OnMarker | None,
    ) -> int:
        admission = self._core.admission
        return admission.play(self._scope, clip, options, on_end, on_marker, defaults=defaults, entity=entity)

    def refuse_for_gone_entity(
        self, clip: ClipLike | None, options: Mapping[str, Any], on_end: OnEnd | None, on_marker: OnMarker | None
    ) -> int:
        """It checks the call and draws for it as `play` would, so that a server and its clients stay in step."""
        check_callbacks(on_end, on_marker)
        resolver = self._core.resolver
        if clip is not None:
            resolver.vary(resolver.resolve(clip, options, schema=ParsedRequest))
        return self._core.admission.refuse(Refusal.no_entity)

    def inherited_options(
        self,
        clip: ClipLike | None,
        options: Mapping[str, Any],
        sound_clip: str | None,
        sound_options: Mapping[str, Any],
        emitter: AnyEmitter | None,
    ) -> dict[str, Any]:
        """What a one-shot takes from a Sound on its entity: the group, the occlusion, and a range that is longer."""
        resolver = self._core.resolver
        entry = resolver.catalogue.get(sound_clip or "")
        of_sound = {**(entry.options if entry else {}), **sound_options}
        inherited: dict[str, Any] = {name: of_sound[name] for name in ("group", "occlusion") if name in of_sound}
        if emitter and emitter.voice and emitter.request:
            sent = emitter.request.options.occlusion
            if of_sound.get("occlusion", sent) == sent != emitter.voice.options.occlusion:
                inherited["occlusion"] = emitter.voice.options.occlusion  # It was set through the handle.
        if clip is not None and (reach := of_sound.get("max_distance")) and options.get("max_distance") is None:
            request = resolver.resolve(clip, options, inherited, ParsedRequest)
            is_declared = request.entry is not None and request.entry.options.get("max_distance") is not None
            if not is_declared and reach > self._core.geometry.distances(request.options)[1]:
                inherited |= {name: of_sound[name] for name in _RANGE if name in of_sound}
        return inherited

    def is_live(self, handle: int) -> bool:
        return handle in self._core.voices.live

    def move(self, handle: int, place: Point) -> None:
        """A place that is bad is ignored."""
        if all(abs(value) <= MAX_COORDINATE for value in as_floats(list(place))):
            self._core.voices.move(self._core.voices.live[handle], *map(float, place))

    def stop_if_looping(self, handle: int) -> None:
        voices = self._core.voices
        voice = voices.live.get(handle)
        if voice is not None and voice.options.loop and not voices.is_stopping(voice):
            voices.release(voice)

    def one_shots_at(self, entity: int) -> list[int]:
        """The handles of the voices that were played at an entity, and have no Sound."""
        return [handle for handle, voice in self._scope.voices.items() if voice.entity == entity and voice.tag is None]

    def forget_entities(self) -> None:
        """For a world that uses its ids again. The markers of earlier voices would go to the wrong entities."""
        voices = self._core.voices
        self.space.heard_markers.clear()
        for voice in [*voices.live.values(), *voices.markers.unheard_voices()]:
            if voice.space is self.space and voice.tag is None:
                voice.entity = None

    # Events

    def next_beat(self) -> tuple[int, int] | None:
        """The beat and the bar of the oldest beat that the player has heard, and this world has not been told of."""
        for beat in self._core.deck.beats_heard(self._last_beat):
            self._last_beat = beat.serial
            return beat.beat, beat.bar
        return None

    def next_marker(self) -> tuple[int, str] | None:
        """Likewise, the entity and the name of a marker."""
        while self.space.heard_markers:
            mixed_at, entity, name = self.space.heard_markers.popleft()
            if self._core.voices.markers.is_fresh(mixed_at, self._core.backend.heard_frame()):
                return entity, name
        return None

    # Snapshots

    def save(self, positions: bool, following: Set[int], leaving: Mapping[AnyEmitter, float]) -> SavedMixer:
        """The mixer's own state, and this world's voices that have no Sound.

        `following` has the handles of those that move with their entities. `leaving` has the fade-out of each emitter
        whose Sound has gone since the last pass.
        """
        fades = dict.fromkeys((voice for voice in self._scope.voices.values() if voice.tag is None), 0.0)
        for emitter, fade_out in leaving.items():
            if emitter.repeat is not None:
                for voice in self.emitters.shots_that_end_with(emitter):
                    del fades[voice]
            elif emitter.voice is not None and fade_out:
                fades[emitter.voice] = fade_out
        saved = save_mixer(self._core, positions, fades, following, self._last_beat)
        if positions and (doppler := self._core.doppler):
            saved.listener_movements = doppler.save_listeners(self.space)
        return saved

    def prepare_restore(self, saved: SavedMixer) -> Callable[[PresentId], dict[int, int]]:
        """Raises SnapshotError, and changes nothing. The function that it returns makes the change.

        That takes a function from a saved entity to the present one, and returns handle -> the entity to follow.
        """
        prepared = MixerRestore(self._core, saved)

        def apply(present_id: PresentId) -> dict[int, int]:
            if doppler := self._core.doppler:
                doppler.restore_listeners(self.space, saved.listener_movements)
            return {voice.handle: entity for voice, entity in prepared.apply(self._scope, present_id).items()}

        return apply
