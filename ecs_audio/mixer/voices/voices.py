"""The life of a voice after it is admitted: what can be done to it, and how it ends."""

import math
import weakref
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

import msgspec

from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import GroupSettings
from ecs_audio.mixer.space.geometry import Geometry, unit
from ecs_audio.mixer.voices.callbacks import Callbacks
from ecs_audio.mixer.voices.captions import Captions
from ecs_audio.mixer.voices.limits import Limits
from ecs_audio.mixer.voices.markers import Markers
from ecs_audio.mixer.voices.playheads import Playheads
from ecs_audio.mixer.voices.voice import Voice, checked_handle
from ecs_audio.options import PlayOptions, Seconds, checked
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import (
    ENDED,
    GAINED_SLOT,
    LOST_SLOT,
    NONE,
    POSITIONED,
    STEREO,
    STOLEN,
    UNPLACED,
)
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.voices import CANCEL, Transport
from ecs_audio_backends.engine.shared.ramps import level
from ecs_audio_backends.engine.shared.transport import ramp_time

_REGION = frozenset({"loop", "loop_start", "end"})
_region_of = attrgetter(*sorted(_REGION))
_SHAPE = frozenset({"cone", "direction", "extent"})


def _placement(options: PlayOptions, positioned: bool | None) -> int:
    if positioned is None:
        return NONE
    if positioned:
        return POSITIONED
    return STEREO if options.stereo else UNPLACED


def _is_cut_short(voice: Voice, end: float) -> bool:
    """Whether its `end` comes before that of its clip."""
    return voice.options.start < end < voice.content.frames / voice.content.frequency


class Voices:
    """Every live voice of a mixer, by handle."""

    def __init__(
        self, controller: Controller, guard: Guard, pool: Pool, geometry: Geometry, callbacks: Callbacks
    ) -> None:
        self._controller = controller
        self._pool = pool
        self._geometry = geometry
        self.callbacks = weakref.ref(callbacks)
        self.frequency = controller.format.frequency
        self.live: dict[int, Voice] = {}
        """A voice exists from when it is put here until it is taken out. All other lists of voices follow this."""
        self.limits = Limits(pool)
        self.playheads = Playheads(controller, pool)
        self.markers = Markers(pool, self.playheads, self.frequency)
        self.captions = Captions(pool)
        self.started = 0
        self.stolen = 0
        guard.add_repair(self.repair)

    def get(self, handle: int) -> Voice | None:
        """The voice of a handle that the game has given."""
        return self.live.get(checked_handle(handle))

    def in_slots(self) -> list[Voice]:
        """Oldest first."""
        return [self.live[handle] for handle in self._pool.handles_in_slots() if handle in self.live]

    def add(self, voice: Voice) -> None:
        """Makes live a voice that the pool has admitted."""
        self.live[voice.handle] = voice
        self.started += 1
        self._list(voice)
        self.captions.make_way_for(voice)
        if voice.options.caption is not None:
            self.captions.add(voice)

    def _list(self, voice: Voice) -> None:
        """Enters a live voice with its scope, its group, its clip and its leader."""
        voice.scope.voices[voice.handle] = voice
        if voice.name is not None:
            voice.scope.names[voice.name] = voice
        voice.group.handles.add(voice.handle)
        voice.entry.voices += 1
        if voice.leader is not None:
            self.follow(voice, voice.leader if voice.leader.handle in self.live else None)

    def repair(self) -> None:
        """After an interruption: a voice that has both a row and a place in `live` goes on, and any other ends."""
        pool = self._pool
        self.limits.empty_lists()
        pool.rebuild_lists()  # It drops the events, since some may be lost. The rows are compared instead.
        for handle in pool.handles():
            if handle not in self.live:
                pool.close_voice(handle)
        self.markers.repair(self.live)
        entries = {voice.entry for voice in self.live.values()}
        for voice in list(self.live.values()):
            if not pool.is_open(voice.handle):
                voice.ran_out = not (voice.stopped or voice.options.loop)
                self._forget(voice, NEVER)
        for entry in entries:
            entry.voices = 0
        for voice in self.live.values():
            self.playheads.repair(voice)
            self.limits.link(voice)
            pool.set_group(voice.handle, voice.group.totals)
            self.write_options(voice, None)
            self._list(voice)
        if callbacks := self.callbacks():
            callbacks.keep_only(self.live)

    # Options

    def write_options(self, voice: Voice, positioned: bool | None) -> None:
        """Carries a voice's options to its row. With `positioned` None, it stays placed as it is."""
        options = voice.options
        request = voice.request
        variation = voice.variation
        near, far = self._geometry.distances(options)
        self._pool.set_options(
            voice.handle,
            _placement(options, positioned),
            options.loop,
            options.end is not None and _is_cut_short(voice, options.end),
            options.priority,
            request.gain * variation.gain,
            request.pitch * variation.pitch,
            options.left,
            options.right,
            near,
            far,
            options.rolloff,
            options.distance_model == "inverse",
            options.occlusion,
            -1.0 if options.send is None else options.send,
            options.walls,
            options.doppler,
        )

    def write_shape(self, voice: Voice) -> None:
        """The options that few voices have: a cone and an extent."""
        options = voice.options
        facing = unit(options.direction) if options.direction else None
        inner, outer, gain = options.cone if options.cone and facing else (0.0, 0.0, 1.0)
        x, y, z = facing or (0.0, 0.0, 0.0)
        self._pool.set_cone(voice.handle, math.radians(inner / 2), math.radians(outer / 2), gain, x, y, z)
        self._pool.set_extent(voice.handle, *self._geometry.box(options.extent or (0.0, 0.0)))

    def change(self, voice: Voice, changes: Mapping[str, Any], positioned: bool | None = None) -> None:
        """Takes up checked values of some options. All else that was done to the voice stays."""
        options: PlayOptions = msgspec.structs.replace(voice.options, **changes)  # type: ignore[type-var]
        if not _REGION.isdisjoint(changes) and _region_of(options) != _region_of(voice.options):
            self.markers.before_jump(voice)
            self.playheads.change_region(voice, options)
            self.markers.after_jump(voice)
        voice.options = options
        self.write_options(voice, positioned)
        if not _SHAPE.isdisjoint(changes):
            self.write_shape(voice)
        if "caption" in changes:
            self.captions.add(voice)
        if "key" in changes:
            self.limits.link(voice)
        if "low_pass" in changes:
            self.set_low_pass(voice, options.low_pass, 0.0)

    def set_group(self, voice: Voice, group: GroupSettings) -> None:
        voice.group.handles.discard(voice.handle)
        voice.group = group
        group.handles.add(voice.handle)
        self._pool.set_group(voice.handle, group.totals)

    def supersede(self, voice: Voice, expendable: bool) -> None:
        """For a voice that fades out while another takes its place, and must not block that one."""
        voice.superseded = True
        self.limits.link(voice)
        if expendable:
            self._pool.set_expendable(voice.handle)

    # Fades and pauses

    def frames(self, seconds: float) -> int:
        return round(seconds * self.frequency)

    def set_gain(self, voice: Voice, gain: float, fade: float, at: int | None = None) -> None:
        if at is None:
            self._pool.set_gain(voice.handle, gain, self.frames(fade))
        else:
            self._pool.schedule_gain(voice.handle, gain, self.frames(fade), at)
        for shot in voice.shots:
            self.set_gain(shot, gain, fade, at)

    def set_pitch(self, voice: Voice, pitch: float, fade: float) -> None:
        self._pool.set_pitch(voice.handle, pitch, self.frames(fade))

    def set_low_pass(self, voice: Voice, hz: float | None, fade: float) -> None:
        self._pool.set_low_pass(voice.handle, hz or math.inf, self.frames(fade))

    def seek(self, voice: Voice, frame: float) -> None:
        self.markers.before_jump(voice)
        self.playheads.seek(voice, frame)
        self.markers.after_jump(voice)

    def set_position(self, voice: Voice, x: float, y: float, z: float) -> None:
        """Makes a voice positioned, at this place."""
        self._pool.place_voice(voice.handle, x, y, z)

    def move(self, voice: Voice, x: float, y: float, z: float) -> None:
        """Changes a voice's place, but not whether it is positioned."""
        self._pool.move_voice(voice.handle, x, y, z)

    def is_positioned(self, voice: Voice) -> bool:
        """Once a voice has started, only its row knows this."""
        return self._pool.inspect(voice.handle).placement == POSITIONED

    def gain_after(self, voice: Voice, frames: int) -> float:
        """Where a voice's own gain will have got to in this many frames, before a catalogue's factor."""
        row = self._pool.inspect(voice.handle)
        return level(row.transport.gain, ramp_time(row.transport, row.time) + frames)

    def set_paused(self, voice: Voice, paused: bool, at: int | None = None) -> None:
        """`at` is for lifting a pause on a given frame."""
        if at is None or self.is_paused_itself(voice):
            self._pool.set_pause(voice.handle, paused, CANCEL if at is None else at)
        for shot in voice.shots:
            if shot.handle in self.live:
                self.set_paused(shot, paused, at)

    def is_paused_itself(self, voice: Voice) -> bool:
        row = self._pool.inspect(voice.handle)
        return bool(row.own_pause) or row.transport.resume_at > row.time

    def is_paused(self, voice: Voice) -> bool:
        row = self._pool.inspect(voice.handle)
        return bool(row.transport.paused) or row.transport.resume_at > row.time

    def follow(self, voice: Voice, leader: Voice | None, ended_at: int = 0) -> None:
        """Has a voice start when another ends or, with None, from when its leader did."""
        if voice.leader is not None and voice.leader is not leader and voice.leader.followers:
            voice.leader.followers.pop(voice.handle, None)
        voice.leader = leader
        if leader is not None:
            leader.followers = leader.followers or {}
            leader.followers[voice.handle] = voice
            self.playheads.prepare_join(voice)
            self.playheads.prepare_join(leader)
        self._pool.set_leader(voice.handle, leader.handle if leader else 0, ended_at)

    def note_early_start(self, voice: Voice, mixed: Transport) -> None:
        """For a follower that a track has started before its own end. `mixed` is the audio thread's transport."""
        self.follow(voice, None, NEVER)
        self._pool.take_ramps(voice.handle, mixed)

    # Endings

    def stop(self, voice: Voice, fade: float, at: int | None = None) -> None:
        if not fade and at is None:
            self.release(voice)
        elif at is not None or not (fade == voice.stop_fade or self._is_gone_within(voice, fade)):
            voice.stopped = True
            self._pool.schedule_stop(voice.handle, at or 0, self.frames(fade))
            voice.stop_fade = fade if at is None else None
            if not at:
                self.captions.remove(voice)

    def _is_gone_within(self, voice: Voice, fade: float) -> bool:
        """A stop never puts off one that is under way, or stops that come on every frame might never end the voice."""
        return self.frames_of_stop_left(voice) <= max(self.frames(fade), self._controller.engine.ramp)

    def frames_of_stop_left(self, voice: Voice) -> float:
        """Until the end of a stop that has begun. With none, it is infinite."""
        if not self.is_stopping(voice):
            return math.inf
        row = self._pool.inspect(voice.handle)
        transport = row.transport
        return min(transport.ends_at, max(row.time, transport.stop_at) + transport.stop_frames) - row.time

    def fade_back(self, voice: Voice, fade: float) -> None:
        """Calls off a voice's stop, and brings it back to its full level."""
        self._pool.fade_back(voice.handle, self.frames(fade))
        voice.stopped = False
        voice.stop_fade = None
        voice.superseded = False
        self.limits.link(voice)
        self.captions.add(voice)

    def stop_each(self, voices: Iterable[Voice], fade: float) -> None:
        fade = checked("fade_out", fade, Seconds)
        for voice in list(voices):
            self.stop(voice, fade)

    def is_stopping(self, voice: Voice) -> bool:
        """Whether a stop has begun. One that is scheduled for later has not."""
        if not voice.stopped:
            return False
        row = self._pool.inspect(voice.handle)
        transport = row.transport
        is_due = transport.stop_at <= transport.paused_at or (transport.stop_at <= row.time and not transport.paused)
        return is_due or transport.ends_at < NEVER

    def release(self, voice: Voice) -> None:
        """Ends a voice, and frees its slot at once. The engine ramps the sound out by itself."""
        voice.stopped = True
        if voice.handle in self.markers.cursors:
            self.markers.before_jump(voice)
        self._pool.close_voice(voice.handle)
        self._forget(voice, NEVER)

    def reap(self) -> None:
        if self._pool.reap():
            self.take_events()

    def take_events(self) -> None:
        """Catches up with what the pool has decided."""
        events = iter(self._pool.take_events())
        for kind, handle, detail in zip(events, events, events, strict=True):
            voice = self.live[handle]
            if kind == GAINED_SLOT:
                self._gain_slot(voice)
            elif kind == LOST_SLOT:
                self._lose_slot(voice, slot=detail)
            else:
                voice.stopped |= kind == ENDED and detail == NEVER  # Another voice has replaced it by name.
                voice.ran_out = kind == ENDED and not voice.stopped
                self.stolen += kind == STOLEN
                self._forget(voice, ended_at=detail)

    def _gain_slot(self, voice: Voice) -> None:
        pool = self._pool
        if type(voice.content) is FeedContent:
            pool.set_frame(voice.handle, voice.content.nearest_waiting(pool.frame_of(voice.handle)), pool.row.now)
        self.playheads.attach(voice, pool.frame_of(voice.handle))
        if voice.followers:
            self._tell_followers_of_slot(voice)

    def _lose_slot(self, voice: Voice, slot: int) -> None:
        self.playheads.detach(voice, slot)
        self.stolen += bool(self._pool.inspect(voice.handle).in_range)
        self._tell_followers_of_slot(voice)

    def _tell_followers_of_slot(self, voice: Voice) -> None:
        for follower in (voice.followers or {}).values():
            self.follow(follower, voice)

    def _forget(self, voice: Voice, ended_at: int) -> None:
        """For a voice whose row has been freed. A repair may run this again, from the top."""
        handle = voice.handle
        scope = voice.scope
        scope.voices.pop(handle, None)
        if voice.name is not None and scope.names.get(voice.name) is voice:
            del scope.names[voice.name]
        voice.group.handles.discard(handle)
        voice.entry.voices -= 1
        if voice.leader is not None and voice.leader.followers:
            voice.leader.followers.pop(handle, None)
        if voice.followers:
            for follower in list(voice.followers.values()):  # They go on waiting for whatever it still waited for.
                self.follow(follower, voice.leader, ended_at)
            voice.followers = None
        self.playheads.drop_sources(voice)
        if handle in self.markers.cursors:
            self.markers.voice_ended(voice, ended_at)
        if voice.options.caption is not None:
            self.captions.voice_ended(voice)
        if (callbacks := self.callbacks()) and callbacks.on_end:
            callbacks.voice_ended(handle)
        if voice.tag is not None:
            scope.ended.append(voice)
        del self.live[handle]

    # Markers

    def hear_markers(self, heard_clock: float) -> None:
        """Hands each marker that the player has heard by this frame of the clock to its world and its function."""
        callbacks = self.callbacks()
        if callbacks is None:
            return
        for mixed_at, voice, name in self.markers.update(heard_clock):
            if on_marker := callbacks.on_marker.get(voice.handle):
                callbacks.markers_due.append((on_marker, voice.handle, name))
            if voice.entity is not None:
                voice.space.heard_markers.append((mixed_at, voice.entity, name))
        for handle in self.markers.take_finished():
            callbacks.on_marker.pop(handle, None)
