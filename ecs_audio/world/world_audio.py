"""One world's share of a mixer, and its audio pass."""

import contextlib
import time
from collections.abc import Callable

import esper

from ecs_audio.mixer.link import MixerLink, WorldLink
from ecs_audio.options import Point, checked_place
from ecs_audio.world import esper_private
from ecs_audio.world.checks import good_values
from ecs_audio.world.events import Events, where_filed
from ecs_audio.world.listeners import Listeners
from ecs_audio.world.playback import Tracked
from ecs_audio.world.positions import Positions
from ecs_audio.world.queries import absent_entities, listener_on, sounds_on
from ecs_audio.world.stand_ins import MisfiledWarnings
from ecs_audio.world.syncing import own_place, sync
from ecs_audio.world.tracker import Tracker
from ecs_audio.world.zones import WorldZones


def _fade_outs_of_gone(suspects: list[Tracked], absent: set[int]) -> dict[Tracked, float]:
    """For those that still have a voice, though their Sound has gone or their entity is absent."""
    gone = [each for each in suspects if each.handle and (each.entity in absent or not where_filed(each))]
    return {tracked: good_values(tracked.playback).fade_out for tracked in gone}


class WorldAudio:
    """A world's Sounds and Listeners. Only `close`, `repair` and `follow_edits` work while another world is current."""

    def __init__(self, mixer: MixerLink, positions: Positions) -> None:
        self.name = esper.current_world
        self.positions = positions
        self.link: WorldLink[Tracked] = WorldLink(mixer)
        self.emitters = self.link.emitters
        misfiled = MisfiledWarnings()
        self.tracker = Tracker(self.emitters, positions, misfiled)
        self.listeners = Listeners(self.link, positions, misfiled, self._pin_fade_outs)
        self._zones = WorldZones(self.link, positions, misfiled)
        self._events = Events(self.link)
        self.passed_at = mixer.game_time
        self.closed = False
        self._followers: dict[int, tuple[int, object]] = {}
        """By handle, for the voices that have no Sound: the entity that each follows, and that entity's identity."""
        self._numbering = esper_private.numbering()
        mixer.add_repair(self.repair)

    # The pass

    @property
    def passes(self) -> int:
        return self.tracker.passes

    def run_pass(self) -> None:
        self.link.mixer.run(self._step)
        # Last, when all is consistent, and outside the mixer's guard.
        had_finished = bool(self._events.finished)
        self._events.announce()
        if had_finished and esper.current_world == self.name and not self.closed:
            # So that a Sound which `on_finish` removed counts as new, if it is put back before the next pass.
            self.link.mixer.run(self.sweep)

    def _step(self) -> None:
        began = time.perf_counter()
        self.tracker.passes += 1
        self.passed_at = self.link.mixer.game_time
        self._events.finish_despawns()
        self.sweep()
        self.listeners.follow()
        self._zones.follow()
        self.link.begin_pass()
        self._read_sounds()
        self.emitters.start_waiting()
        self.link.end_pass(began)
        self._take_endings()

    def catch_up(self) -> None:
        """The part of a pass that carries the game's writes to the voices. It starts none, and sends nothing.

        The voices of Sounds that have gone are left to the next pass: see `leaving`.
        """
        self._refresh(None)
        self.listeners.follow()
        self._read_sounds()
        self._take_endings()

    def leaving(self) -> dict[Tracked, float]:
        """The Sounds that have gone or been disabled but still have a voice, each with its fade-out."""
        absent = absent_entities()
        suspects = self.tracker.on_entities(absent | self.tracker.unsettled)
        return _fade_outs_of_gone(suspects, absent)

    def idle(self) -> None:
        """In place of a pass, while the world is current but paused."""
        self.passed_at = self.link.mixer.game_time
        self.sweep()
        self._zones.follow()

    def sweep(self, fades: bool = True) -> None:
        """Stops what has gone. What has come waits for a pass."""
        self._refresh(self._stop if fades else self.emitters.stop)

    def _refresh(self, stop: Callable[[Tracked], None] | None) -> None:
        self.refresh_endings()
        for tracked in self.tracker.refresh(stop):
            if tracked.playback.finished:
                self._take_finished_sound(tracked)
        if stop is not None and self._numbering is not esper_private.numbering():
            self.link.forget_entities()
            self._numbering = esper_private.numbering()

    def _take_finished_sound(self, tracked: Tracked) -> None:
        """A restored or copied one-shot stays finished. One that played out here plays when it is put on again."""
        if tracked.playback.played_out:
            tracked.playback.finished = False
        else:
            tracked.phase = "ended"
            tracked.announced = True
            self._events.finished[tracked] = None  # It may have been saved before `on_finish` was carried out.

    def _stop(self, tracked: Tracked) -> None:
        self.emitters.stop(tracked, good_values(tracked.playback).fade_out)

    def _read_sounds(self) -> None:
        self.tracker.poll()
        due = self.tracker.due
        for tracked in list(due):
            del due[tracked]
            if tracked.restarts:
                self._drop_standing_restart(tracked)
            sync(tracked, self.emitters, self.positions)
        if self._followers:
            self._move_followers()

    def _drop_standing_restart(self, tracked: Tracked) -> None:
        """A game may clear `playing` on every frame, and then set it if a key is down. A loop plays on through that."""
        is_standing = self.passes - tracked.restarted_in <= 1
        tracked.restarted_in = self.passes
        voice = tracked.voice
        if is_standing and tracked.lasts and voice and voice.request.name == tracked.playback.fields.get("clip"):
            tracked.restarts = False

    def _take_endings(self) -> None:
        for tracked in self.emitters.take_finished():
            self._note_end(tracked)

    def _note_end(self, tracked: Tracked) -> None:
        if not tracked.restarts:
            tracked.announced = False
            tracked.playback.finished = True
            tracked.playback.played_out = True
            self._events.finished[tracked] = None

    def refresh_endings(self) -> None:
        """Lets the Sounds know of the voices that have ended since the pass."""
        self.link.reap()
        self._take_endings()

    # Changes from outside

    def follow_edits(self, ids: set[str]) -> None:
        """A Sound of an edited catalogue entry that has no voice, as when its file was missing, begins afresh."""
        for tracked in self.emitters:
            if tracked.playback.last_good.clip in ids:
                if tracked.repeat:
                    self.tracker.due[tracked] = None
                elif tracked.handle:
                    self.emitters.follow_entry(tracked)
                else:
                    self.emitters.stop(tracked)
                    self.tracker.due[tracked] = None

    def _pin_fade_outs(self) -> None:
        """Before the ears move to another Listener. The pass may not yet have seen that a Sound has gone."""
        fading = [tracked for tracked in self.emitters if tracked.playback.fields.get("fade_out")]
        for tracked, fade_out in _fade_outs_of_gone(fading, absent_entities()).items():
            self.emitters.stop(tracked, fade_out)
            self.tracker.due[tracked] = None
        self.link.pin_fade_outs()

    def repair(self) -> None:
        """After an interruption, reads the whole world again."""
        if self.closed:
            return
        self.emitters.repair()
        self.tracker.rebuild()
        self.listeners.search_again()
        self._zones.search_again()
        for tracked in self.emitters:
            tracked.playback.unchecked = True
            if tracked.phase == "ended" and not tracked.announced:
                self._note_end(tracked)

    def close(self) -> None:
        for tracked in list(self.emitters):
            self._stop(tracked)
            self.tracker.remove(tracked)
        for handle in list(self._followers):
            self._leave_behind(handle)
        self.link.close()
        self.closed = True

    # Voices that have no Sound

    def place_of(self, entity: int) -> Point | None:
        """From the game's component, else from a positioned Sound, else from a Listener."""
        component = self.positions.component_of(entity)
        if component is not None:
            with contextlib.suppress(ValueError):
                return self.positions.read(component)
            return self._last_place(entity)
        for _, _, sound in sounds_on(entity):
            if (place := own_place(sound)) is not None:
                return place
        if (ears := listener_on(entity)) is not None:
            with contextlib.suppress(ValueError):
                return checked_place(ears.x, ears.y, ears.z)
        return None

    def _last_place(self, entity: int) -> Point | None:
        """For an entity whose component has a bad value."""
        for _, _, sound in sounds_on(entity):
            if (tracked := self.tracker.find(entity, sound)) and tracked.last_handle:
                return self.emitters.numbers(tracked)[:3]
        return None

    def prepare_play(self) -> None:
        """Before a voice starts at an entity, whose id may have belonged to another."""
        if self._numbering is not esper_private.numbering():
            self.sweep()
        self.listeners.follow()

    def follow(self, handle: int, entity: int) -> None:
        """Keeps a positioned voice at an entity's place, while both last. A loop ends with its entity."""
        self._followers[handle] = entity, esper_private.identity(entity)

    def unfollow(self, handle: int) -> None:
        self._followers.pop(handle, None)

    def following(self) -> set[int]:
        """The handles of the voices that follow an entity."""
        return set(self._followers)

    def _leave_behind(self, handle: int) -> None:
        self.link.stop_if_looping(handle)
        del self._followers[handle]

    def _move_followers(self) -> None:
        for handle, (entity, identity) in list(self._followers.items()):
            if not self.link.is_live(handle) or esper_private.identity(entity) is not identity:
                self._leave_behind(handle)
            elif (place := self.place_of(entity)) is not None:
                self.link.move(handle, place)
