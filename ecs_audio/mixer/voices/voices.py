"""The life of a voice after it is admitted: what can be done to it, and how it ends."""

import math
import weakref
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

import msgspec

from ecs_audio.clips.feed import Fed
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import GroupSettings
from ecs_audio.mixer.space.geometry import Geometry, unit
from ecs_audio.mixer.voices.callbacks import Callbacks
from ecs_audio.mixer.voices.captions import Captions
from ecs_audio.mixer.voices.limits import Limits
from ecs_audio.mixer.voices.markers import Markers
from ecs_audio.mixer.voices.playheads import Playheads
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import PlayOptions, Seconds, checked
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import (
    ENDED,
    GAINED_SLOT,
    LOST_SLOT,
    NONE,
    POSITIONED,
    STEREO,
    UNPLACED,
)
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.engine.rows.voices import CANCEL

_REGION = frozenset({"loop", "loop_start", "end"})
_region_of = attrgetter(*sorted(_REGION))
_SHAPE = frozenset({"cone", "direction", "extent"})


class Voices:
    """Every live voice of a mixer, by handle."""

    def __init__(
        self, controller: Controller, guard: Guard, pool: Pool, geometry: Geometry, callbacks: Callbacks
    ) -> None:
        self._controller = controller
        self._guard = guard
        self._pool = pool
        self._geometry = geometry
        self.callbacks = weakref.ref(callbacks)
        self.frequency = controller.format.frequency
        self.live: dict[int, Voice] = {}
        self.limits = Limits(pool)
        self.playheads = Playheads(controller, pool)
        self.markers = Markers(pool, self.playheads, self.frequency)
        self.captions = Captions(pool)
        self.started = self.stolen = 0

    def get(self, handle: int) -> Voice | None:
        self._guard.check()
        return self.live.get(handle)

    def in_slots(self) -> list[Voice]:
        """Oldest first."""
        return [self.live[handle] for handle in self._pool.handles_in_slots()]

    # Options

    def write_options(self, voice: Voice, positioned: bool | None) -> None:
        """Carries a voice's options to its row. With `positioned` None, it stays placed as it is."""
        options = voice.options
        request = voice.request
        variation = voice.variation
        near, far = self._geometry.distances(options)
        self._pool.set_options(
            voice.handle,
            POSITIONED if positioned else NONE if positioned is None else STEREO if options.stereo else UNPLACED,
            options.loop,
            options.end is not None and options.start < options.end < voice.content.frames / voice.content.frequency,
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
        )

    def write_shape(self, voice: Voice) -> None:
        """The options that few voices have: a cone and an extent."""
        options = voice.options
        facing = unit(options.direction) if options.direction else None
        inner, outer, gain = options.cone if options.cone and facing else (0.0, 0.0, 1.0)
        self._pool.set_cone(voice.handle, math.radians(inner / 2), math.radians(outer / 2), gain, *facing or (0.0,) * 3)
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
        voice.group.handles.remove(voice.handle)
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

    def set_pitch(self, voice: Voice, pitch: float, fade: float) -> None:
        self._pool.set_pitch(voice.handle, pitch, self.frames(fade))

    def set_low_pass(self, voice: Voice, hz: float | None, fade: float) -> None:
        self._pool.set_low_pass(voice.handle, hz or math.inf, self.frames(fade))

    def seek(self, voice: Voice, frame: float) -> None:
        self.markers.before_jump(voice)
        self.playheads.seek(voice, frame)
        self.markers.after_jump(voice)

    def move(self, voice: Voice, x: float, y: float, z: float) -> None:
        self._pool.move_voice(voice.handle, x, y, z)

    def is_positioned(self, voice: Voice) -> bool:
        return self._pool.inspect(voice.handle).placement == POSITIONED

    def gain_of(self, voice: Voice) -> float:
        """What was last asked of it, before a catalogue's factor."""
        return self._pool.inspect(voice.handle).transport.gain.target

    def set_paused(self, voice: Voice, paused: bool, at: int | None = None) -> None:
        """`at` is for lifting a pause on a given frame."""
        if at is None or self.is_paused_itself(voice):
            self._pool.set_pause(voice.handle, paused, CANCEL if at is None else at)

    def is_paused_itself(self, voice: Voice) -> bool:
        row = self._pool.inspect(voice.handle)
        return bool(row.own_pause) or row.transport.resume_at > row.time

    def is_paused(self, voice: Voice) -> bool:
        row = self._pool.inspect(voice.handle)
        return bool(row.transport.paused) or row.transport.resume_at > row.time

    def follow(self, voice: Voice, leader: Voice | None, ended_at: int = 0) -> None:
        """Has a voice start when another ends or, with None, from when its leader did."""
        voice.leader = leader
        if leader is not None:
            leader.followers = leader.followers or {}
            leader.followers[voice.handle] = voice
            self.playheads.prepare_join(voice)
            self.playheads.prepare_join(leader)
        self._pool.set_leader(voice.handle, leader.handle if leader else 0, ended_at)

    # Endings

    def stop(self, voice: Voice, fade: float, at: int | None = None) -> None:
        if not fade and at is None:
            self.release(voice)
        else:
            voice.stopped = True
            self._pool.schedule_stop(voice.handle, at or 0, self.frames(fade))

    def stop_each(self, voices: Iterable[Voice], fade: float) -> None:
        self._guard.check()
        fade = checked("fade_out", fade, Seconds)
        for voice in list(voices):
            self.stop(voice, fade)

    def is_stopping(self, voice: Voice) -> bool:
        if not voice.stopped:
            return False
        row = self._pool.inspect(voice.handle)
        return (
            row.transport.ends_at < NEVER
            or row.transport.stop_at <= row.transport.paused_at
            or (row.transport.stop_at <= row.time and not row.transport.paused)
        )

    def release(self, voice: Voice) -> None:
        """Ends a voice, and frees its slot at once. The engine ramps the sound out by itself."""
        if self.markers.cursors:
            self.markers.before_jump(voice)
        self._pool.close_voice(voice.handle)
        self._forget(voice, NEVER)

    def reap(self) -> None:
        if self._pool.reap():
            self.take_events()

    def take_events(self) -> None:
        """Catches up with what the pool has decided."""
        events = iter(self._pool.take_events())
        pool = self._pool
        for kind, handle, detail in zip(events, events, events, strict=True):
            voice = self.live[handle]
            if kind == GAINED_SLOT:
                if type(voice.content) is Fed:
                    pool.set_frame(handle, voice.content.nearest_waiting(pool.frame_of(handle)), pool.row.now)
                self.playheads.attach(voice, pool.frame_of(handle))
            elif kind == LOST_SLOT:
                self.playheads.detach(voice, detail)
                self.stolen += bool(pool.inspect(handle).in_range)
            else:
                voice.ran_out = kind == ENDED and not voice.stopped
                self.stolen += kind != ENDED
                self._forget(voice, detail)
                continue
            if voice.followers:
                for follower in voice.followers.values():  # They must hear of its slot.
                    self.follow(follower, voice)

    def _forget(self, voice: Voice, ended_at: int) -> None:
        handle = voice.handle
        scope = voice.scope
        del self.live[handle], scope.voices[handle]
        voice.group.handles.remove(handle)
        voice.entry.voices -= 1
        if voice.name is not None:
            del scope.names[voice.name]
        if voice.leader is not None and voice.leader.followers:
            del voice.leader.followers[handle]
        if voice.followers:  # They go on waiting for whatever it still waited for.
            followers = voice.followers
            voice.followers = None
            for follower in followers.values():
                self.follow(follower, voice.leader, ended_at)
        self.playheads.drop_sources(voice)
        if self.markers.cursors:
            self.markers.voice_ended(voice, ended_at)
        if voice.options.caption is not None:
            self.captions.voice_ended(voice)
        if voice.has_callback and (callbacks := self.callbacks()):
            callbacks.voice_ended(handle)
        if voice.tag is not None:
            scope.ended.append(voice)
