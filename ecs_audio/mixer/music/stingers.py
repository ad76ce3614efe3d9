"""One-shots that start on a boundary of the music. The track starts each of them, as it starts the next track."""

from collections.abc import Mapping
from typing import Any

from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.lineup import Lineup, is_after_switch, with_followers
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.plan import StingerStart
from ecs_audio.mixer.music.track import Track
from ecs_audio.mixer.voices.requests import ClipLike, Request, require_no_repeat
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.options import MAX_PRIORITY, MAX_SECONDS
from ecs_audio_backends.engine.control.rows import NONE
from ecs_audio_backends.engine.rows.common import NEVER

_DEFAULTS = {"group": "music", "priority": MAX_PRIORITY}  # No effect takes its slot while it waits.


class Stingers:
    """A stinger that waits is listed in the plan of one track, and its voice follows that track's."""

    def __init__(self, parts: MixerParts, lineup: Lineup) -> None:
        self._parts = parts
        self._lineup = lineup
        self.scope = Scope()

    def resolve(self, clip: ClipLike, given: Mapping[str, Any]) -> Request:
        """Raises ValueError or TypeError for a bad option."""
        require_no_repeat(given)
        if given.get("loop"):
            raise ValueError("a stinger cannot loop: make it a layer, or use mixer.play")
        return self._parts.resolver.resolve(clip, {**given, "loop": False, "every": None}, _DEFAULTS, inherited={})

    def play(self, request: Request, clip: object, on: Boundary | None) -> int:
        admission = self._parts.admission
        boundary = None if on is None else self._lineup.next_boundary(on)
        if boundary and (handle := self._already_waiting(request.name, *boundary)):
            return handle
        variation = self._parts.resolver.vary(request)
        loaded = admission.fetch(request, variation, clip)
        if loaded is None:
            admission.caption_without_output(self.scope, request, variation, None)
            return 0
        voice = admission.start(self.scope, request, variation, loaded, Start())
        if voice is None:
            return 0
        admission.usage_warnings.started(voice.handle)
        if boundary and on is not None:
            self.wait_for(voice, on, *boundary)
        return voice.handle

    def _already_waiting(self, name: str, track: Track, frame: float) -> int:
        for handle, start in track.plan.stingers.items():
            voice = self.scope.voices.get(handle)
            if voice and voice.request.name == name and start.frame == frame:
                return handle
        return 0

    def wait_for(self, voice: Voice, on: Boundary, track: Track, frame: float) -> None:
        self._parts.voices.follow(voice, track.voice, NEVER)
        track.plan.stingers[voice.handle] = track.stinger_start(on, frame)
        track.send_plan()

    def waiting_on(self, track: Track) -> list[tuple[Voice, StingerStart]]:
        voices = self.scope.voices
        return [(voices[handle], start) for handle, start in track.plan.stingers.items() if handle in voices]

    def note_starts(self) -> None:
        """Takes the stingers that have begun, or have gone, out of the plans."""
        for track in self._hosts():
            for handle in list(track.plan.stingers):
                voice = self.scope.voices.get(handle)
                if voice is None or self._note_start(voice):
                    del track.plan.stingers[handle]

    def _note_start(self, voice: Voice) -> bool:
        parts = self._parts
        index = parts.pool.slot_of(voice.handle)
        slot = None if index == NONE else parts.controller.engine.slots[index]
        if slot is None or slot.handle != voice.handle or not slot.transport.begun:
            return False
        parts.voices.note_early_start(voice, slot.transport)
        return True

    def follow_changes(self) -> None:
        """Keeps each stinger on a boundary, whatever has been done to it or to the music."""
        followers = dict(with_followers(self._lineup.ready))
        for track in self._hosts():
            for voice, start in self.waiting_on(track):
                is_overtaken = track not in followers or is_after_switch(start.frame, followers[track])
                self._follow_change(voice, start, track, is_overtaken and bool(followers))

    def _follow_change(self, voice: Voice, start: StingerStart, track: Track, is_overtaken: bool) -> None:
        voices = self._parts.voices
        never = voices.frames(MAX_SECONDS)
        if track.voice and track.has_begun and start.frame < track.soonest + 0.5:
            return  # It is too late to call it off.
        frame = start.frame
        if track.voice and voices.is_paused(voice) and not voices.is_paused(track.voice):
            frame = never  # It is paused while the music goes on, so it takes a boundary once it is resumed.
        elif is_overtaken or frame >= never:
            self._move(voice, start.on, track)
            return
        if start != track.stinger_start(start.on, frame):  # The pitch matters too.
            self.wait_for(voice, start.on, track, frame)

    def _move(self, voice: Voice, on: Boundary, old: Track) -> None:
        del old.plan.stingers[voice.handle]
        old.send_plan()
        if boundary := self._lineup.next_boundary(on):
            self.wait_for(voice, on, *boundary)
        else:
            self._parts.voices.follow(voice, None, NEVER)

    def _hosts(self) -> list[Track]:
        return [track for track in (*self._lineup.outgoing, *self._lineup.ready) if track.plan.stingers]

    def set_paused(self, paused: bool) -> None:
        """One that waits for a boundary needs no pause of its own."""
        for voice in self.scope.voices.values():
            if voice.leader is None or not paused:
                self._parts.voices.set_paused(voice, paused)

    def stop_paused(self) -> None:
        """For when the music that was paused with them will not go on."""
        voices = self._parts.voices
        voices.stop_each(filter(voices.is_paused_itself, self.scope.voices.values()), 0.0)

    def repair(self) -> None:
        """After an interruption: a stinger that no track would start plays at once."""
        waiting = {handle for track in self._hosts() for handle in track.plan.stingers}
        for voice in self.scope.voices.values():
            if voice.leader and voice.handle not in waiting:
                self._parts.voices.follow(voice, None, NEVER)
