"""One world's share of a mixer, and its audio pass."""

import logging
import time
from typing import Any

import esper

from ecs_audio.mixer.core import Core
from ecs_audio.mixer.space.geometry import Point
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.voices.poller import Poller
from ecs_audio.mixer.voices.voice import Scope, Voice
from ecs_audio.options import MAX_COORDINATE
from ecs_audio.world import esper_private
from ecs_audio.world.components import Sound, Sounds, has_place, own_place, sound_types
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.emitters import Emitters
from ecs_audio.world.listeners import Listeners
from ecs_audio.world.positions import Positions
from ecs_audio.world.requests import absent_entities, component_at
from ecs_audio.world.tracker import Tracker
from ecs_audio.world.zones import WorldZones

log = logging.getLogger("ecs_audio")

FINISHED_EVENT = "sound_finished"
MARKER_EVENT = "sound_marker"
BEAT_EVENT = "music_beat"


def _dispatch(event: str, *arguments: object) -> None:
    try:
        esper.dispatch_event(event, *arguments)
    except Exception:
        log.exception("A handler of %r failed.", event)


def sounds_on(entity: int) -> list[tuple[Any, str | None, Sound]]:
    """An entity's Sounds, each with the component type and the name that it is found under."""
    found: list[tuple[Any, str | None, Any]] = [
        (kind, None, esper.try_component(entity, kind)) for kind in sound_types()
    ]
    found += [(Sounds, name, sound) for name, sound in (esper.try_component(entity, Sounds) or {}).items()]
    return [item for item in found if item[2] is not None]


class WorldAudio:
    """A world's Sounds and Listeners. Its methods may be called only while that world is current, but for `close` and
    `follow_edits`.
    """

    def __init__(self, core: Core, positions: Positions | None) -> None:
        self.core = core
        self.positions = positions
        self.name = esper.current_world
        self.listeners = Listeners(core.spaces, positions)
        self.space = self.listeners.space
        self.zones = WorldZones(core.zones, self.space, positions)
        self.scope = Scope(space=self.space)
        self.poller = poller = Poller(core.pool)
        self.tracker = Tracker(poller, positions)
        self.emitters = Emitters(core, self.scope, poller, positions)
        self.passes = self.passes_since_update = 0
        self.passed_at = core.game_time
        self.closed = False
        self.last_beat = core.deck.last_beat_heard if core.deck else 0
        self._due: dict[Emitter, None] = {}
        self._absent: set[int] = set()
        self._changes = esper_private.Changes()
        self._followers: dict[Voice, tuple[int, object]] = {}
        self._heard_from = self.space.last_good
        self._has_despawned = False

    def run_pass(self) -> None:
        core = self.core
        emitters = self.emitters
        began = time.perf_counter()
        core.guard.check()
        self.passes += 1
        self.passed_at = core.game_time
        self.sweep()
        self.listeners.follow()
        self.zones.follow()
        if self.space.level is not None:
            self.space.level.before_pass()
        self.passes_since_update += 1
        core.usage_warnings.passed(self.passes_since_update)
        changed = self.tracker.poll(self.space.distance_from(self._heard_from) if emitters.out_of_range else 0.0)
        if changed or self._due:
            due = self._due | dict.fromkeys(changed)
            self._due = {}
            for emitter in due:
                emitters.sync(emitter)
        if self._followers:
            self._move_followers()
        emitters.start_waiting()
        if emitters.out_of_range:
            self._heard_from = self.space.last_good
        core.send()
        if self.scope.ended:
            emitters.take_endings()
        core.pass_timing.add(time.perf_counter() - began)
        core.hear_markers()
        # Last, when all is consistent: a handler may do anything.
        if core.deck is not None:
            self._announce_beats()
        if self.space.heard_markers:
            self._announce_markers()
        if emitters.finished:
            finished = emitters.finished
            emitters.finished = []
            for emitter in finished:
                self._announce(emitter)
            if esper.current_world == self.name and not self.closed:
                self.sweep()  # So that a Sound which was removed, and is put back before the next pass, counts as new.

    def _announce_beats(self) -> None:
        assert self.core.deck
        for beat in self.core.deck.beats_heard(self.last_beat):
            if beat.serial > self.last_beat and esper.current_world == self.name:
                self.last_beat = beat.serial
                _dispatch(BEAT_EVENT, beat.beat, beat.bar)

    def _announce_markers(self) -> None:
        markers = self.space.heard_markers
        while markers and esper.current_world == self.name:
            time, entity, name = markers.popleft()
            if self.core.voices.markers.is_fresh(time, self.core.backend.heard_frame()):
                _dispatch(MARKER_EVENT, entity, name)

    def take_endings(self) -> None:
        """Lets the Sounds know of voices that have ended. It changes nothing that the game has done."""
        self.core.voices.reap()
        if self.scope.ended:
            self.emitters.take_endings()

    def sweep(self, fades: bool = True) -> None:
        """Stops what has gone. What has come waits for a pass."""
        if self._has_despawned:
            esper_private.forgive_double_deletes()
        self.take_endings()
        added = self.tracker.refresh(lambda emitter: self._drop(emitter, fades))
        if not (self._changes.happened() or added):
            return
        absent = absent_entities()
        changed = absent ^ self._absent
        self._absent = absent
        for emitter in self.tracker.emitters_on(changed) if changed else ():
            emitter.absent = emitter.entity in absent
            self._due[emitter] = None
            if emitter.absent:
                self.emitters.silence(emitter, fades)
        for emitter in added:
            emitter.absent = emitter.entity in absent
            self._due[emitter] = None
            # A restored or copied one-shot stays finished. One that played out here plays when it is put on again.
            if emitter.playback.voice < 0:
                if emitter.playback.played_out:
                    emitter.playback.voice = 0
                else:
                    emitter.phase = "ended"
                    emitter.announced = True
                    self.emitters.finished.append(emitter)  # In case it was saved before `on_finish` was carried out.

    def _drop(self, emitter: Emitter, fades: bool) -> None:
        self._due.pop(emitter, None)
        self.emitters.silence(emitter, fades)

    def follow_edits(self, ids: set[str]) -> None:
        """A Sound of an edited entry that has no voice, as when its file was missing, begins afresh."""
        for emitter in self.tracker.by_key.values():
            if isinstance(emitter.sound.clip, str) and emitter.sound.clip in ids:
                if emitter.voice is None:
                    self.emitters.silence(emitter)
                    self._due[emitter] = None
                else:
                    self.emitters.follow_entry(emitter)

    def idle(self) -> None:
        """In place of a pass, while the world is current but paused."""
        self.passed_at = self.core.game_time
        self.space.set_suspended(False)
        self.sweep()
        self.zones.follow()

    def close(self) -> None:
        self.closed = True
        self.zones.close()
        for emitter in self.tracker.by_key.values():
            self.emitters.silence(emitter)
        for voice in list(self._followers):
            self._leave_behind(voice)
        voices = self.core.voices
        for voice in list(self.scope.voices.values()):
            if not voices.is_stopping(voice):
                voices.release(voice)

    def _announce(self, emitter: Emitter) -> None:
        entity = emitter.entity
        sound = emitter.sound
        if not self.still_has(emitter):
            return
        if not emitter.announced:
            emitter.announced = True
            _dispatch(FINISHED_EVENT, entity)
        on_finish = sound.on_finish
        if on_finish == "keep" or sound.voice >= 0 or not self.still_has(emitter):
            return
        if on_finish == "despawn":
            esper.delete_entity(entity)
            self._has_despawned = True
        elif on_finish == "remove":
            for kind, name, other in sounds_on(entity):
                if other is sound and name is not None:
                    del esper.component_for_entity(entity, Sounds)[name]
                elif other is sound:
                    esper.remove_component(entity, kind)

    def still_has(self, emitter: Emitter) -> bool:
        if esper.current_world != self.name or not esper.entity_exists(emitter.entity):
            return False
        sound = emitter.sound
        return esper.try_component(emitter.entity, type(sound)) is sound or any(
            other is sound for _, _, other in sounds_on(emitter.entity)
        )

    def occlusion_of(self, entity: int, sound: Sound) -> float | None:
        """What the game has set through a Sound's voice, unless it has written the Sound's own since."""
        emitter = self.tracker.find(entity, sound)
        if emitter and emitter.voice and emitter.request:
            sent = emitter.request.options.occlusion
            now = emitter.voice.options.occlusion
            if now != sent == emitter.playback.given.get("occlusion", sent):
                return now
        return None

    def place_of(self, entity: int) -> Point | None:
        """From the game's component, else from a positioned Sound, else from a Listener."""
        component = component_at(entity, self.positions)
        if self.positions and component is not None:
            return self.positions.read(component)
        for _, _, sound in sounds_on(entity):
            if sound.spatial or (sound.spatial is None and has_place(sound)):
                return own_place(sound)
        ears = esper.try_component(entity, Listener)
        return (ears.x, ears.y, ears.z) if ears else None

    def follow(self, voice: Voice, entity: int) -> None:
        """Keeps a voice that has no Sound at an entity's place, while both last. A loop ends with its entity."""
        if voice.request.positioned:
            self._followers[voice] = entity, esper_private.identity(entity)

    def is_following(self, voice: Voice) -> bool:
        entity, identity = self._followers.get(voice, (0, None))
        return identity is not None and esper_private.identity(entity) is identity

    def unfollow(self, voice: Voice) -> None:
        self._followers.pop(voice, None)

    def _leave_behind(self, voice: Voice) -> None:
        del self._followers[voice]
        voices = self.core.voices
        if voice.options.loop and voice.handle in voices.live and not voices.is_stopping(voice):
            voices.release(voice)

    def _move_followers(self) -> None:
        for voice, (entity, identity) in list(self._followers.items()):
            if voice.handle not in self.core.voices.live or esper_private.identity(entity) is not identity:
                self._leave_behind(voice)
            elif (place := self.place_of(entity)) and all(abs(value) <= MAX_COORDINATE for value in place):
                self.core.voices.move(voice, *place)
