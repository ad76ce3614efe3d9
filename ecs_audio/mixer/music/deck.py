"""Carrying out the calls on the music."""

import logging
from collections.abc import Mapping
from typing import Any

from ecs_audio.clips.music_settings import MusicSettings
from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.music.beats import Beat
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.last_call import LastCall, LastCalls
from ecs_audio.mixer.music.lineup import MAX_READY, Lineup
from ecs_audio.mixer.music.loading import resolve_track
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.planner import OUTGOING_PRIORITY, PLAYING_PRIORITY, Planner
from ecs_audio.mixer.music.resuming import resume_from
from ecs_audio.mixer.music.stingers import Stingers
from ecs_audio.mixer.music.track import QUEUED, Change, Track
from ecs_audio.mixer.music.upkeep import Upkeep
from ecs_audio.mixer.voices.requests import ClipLike, Request, Variation
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import MASTER
from ecs_audio_backends.engine.shared.transport import gain_at, ramp_time

log = logging.getLogger("ecs_audio")

MAX_QUEUED = 10_000
DEFAULT_FADE = 1.0
_MAX_FADING = 8  # Each crossfade prolongs those before it, so quick changes would otherwise take every slot.


class Deck:
    """What is behind `mixer.music`. Its arguments have been checked, but for the clip and its options."""

    def __init__(self, parts: MixerParts, groups: Groups, guard: Guard) -> None:
        self.parts = parts
        self._voices = parts.voices
        self._groups = groups
        self.lineup = Lineup(parts)
        self.stingers = Stingers(parts, self.lineup)
        self._planner = Planner(parts, self.lineup)
        self._upkeep = Upkeep(parts, self.lineup, self._planner, self.stingers)
        self.last_play = LastCall(parts, self.lineup)
        self.last_queue = LastCalls(parts, self.lineup)
        self.needs_flush = False
        """The last call planned something for a boundary or called it off, which must not wait for a late update."""
        guard.add_repair(self._upkeep.repair)

    def make_track(
        self, given: Mapping[str, Any], request: Request, settings: MusicSettings, variation: Variation, change: Change
    ) -> Track:
        return Track(self.parts, self.lineup.read_playheads, given, request, settings, variation, change)

    # Playing a track

    def play(
        self,
        clip: ClipLike,
        given: Mapping[str, Any],
        fade: float | None,
        on: Boundary | None,
        in_step: bool,
        restart: bool,
        resume: bool,
    ) -> int:
        request, settings = resolve_track(self.parts, clip, given)
        name = request.name
        self.catch_up()
        is_repeat = not restart and self.last_play.repeat(name)
        if is_repeat and self.last_play.has_finished:  # Asking on every frame must not start it again.
            return 0
        track = None if restart else self._keep_or_bring_back(name, fade)
        if track is None:
            point = self.lineup.resume_point(name) if resume and not restart else None
            variation = point.variation if point else self.parts.resolver.vary(request)
            track = self.make_track(given, request, settings, variation, Change())
            if not self._load(track, clip):
                return 0
            self.catch_up(commits=True)  # Again, as loading takes time.
            track.change = self._possible_change(track, fade, on, in_step)
            if point:
                resume_from(point, track, on_bar=on is not None)
            if not self._put_on(track):
                return 0
        if not (is_repeat and track is self.last_play.track):
            self.last_play.note(name, track)
        return track.handle

    def _load(self, track: Track, clip: ClipLike) -> bool:
        """With no device, a track waits unloaded."""
        return track.load(clip) or not self.parts.admission.has_output

    def _keep_or_bring_back(self, name: str, fade: float | None) -> Track | None:
        """The track of this name that will do for a call, if there is one."""
        lineup = self.lineup
        if lineup.newest and lineup.newest.name == name:
            return lineup.newest
        self.catch_up(commits=True)
        if lineup.playing and lineup.playing.name == name:
            if lineup.pending:
                self._cancel_pending()
            return lineup.playing
        for track in reversed(lineup.outgoing):
            if track.name == name and self._can_come_back(track):
                self._bring_back(track, DEFAULT_FADE if fade is None else fade)
                return track
        return None

    def _cancel_pending(self) -> None:
        self.lineup.call_off(1, [])
        self._planner.relink(0)
        self.needs_flush = True

    def _possible_change(self, track: Track, fade: float | None, on: Boundary | None, in_step: bool) -> Change:
        """What was asked for, less what the playing track has no grid for."""
        leader = self.lineup.playing
        if not (leader and track.loaded and on is not None and leader.has_boundary(on)):
            on = None
        in_step = in_step and leader is not None and leader.grid is not None and track.grid is not None
        if fade is None:
            fade = DEFAULT_FADE if on is not None or in_step or self._is_sounding() else 0.0
        return Change(on, fade, in_step)

    def _is_sounding(self) -> bool:
        tracks = (*self.lineup.outgoing, *self.lineup.ready)
        return any(
            track.has_begun and track.voice and not self._voices.is_paused_itself(track.voice) for track in tracks
        )

    def _put_on(self, track: Track, lets_fades_end: bool = False) -> bool:
        """Makes a new track the playing or the pending one, unless its voice is refused."""
        if track.change.is_planned:
            return self._make_pending(track)
        if track.loaded:
            self._make_way()
            if not track.start(PLAYING_PRIORITY):
                return False
            track.has_begun = True
        self._crossfade_to(track, None if lets_fades_end else track.change.fade)
        return True

    def _make_pending(self, track: Track) -> bool:
        lineup = self.lineup
        self.needs_flush = True
        if track.change.on is None:
            self.set_paused(False)
        if lineup.pending:
            lineup.call_off(1, [])
        for queued in lineup.tracks[1:2]:
            queued.switch_frame = None
        lineup.tracks.insert(1, track)
        self._planner.relink(0)
        # With one slot it gets that of the playing track. Any other refusal is a limit's, which may last.
        if track.was_started or self.parts.pool.capacity == 1:
            return True
        self._cancel_pending()
        return False

    def _make_way(self) -> None:
        """Lets a new track take the slot, or the place under a limit, of any that it replaces."""
        for track in (*self.lineup.outgoing, self.lineup.playing, self.lineup.pending):
            if track and track.voice:
                track.set_priority(OUTGOING_PRIORITY)
                self._voices.supersede(track.voice, expendable=False)

    def _crossfade_to(self, track: Track, fade: float | None) -> None:
        """Makes a track the playing one at once, and fades out all others but for the queue.

        With None for `fade`, those that are dying away do so in their own time.
        """
        lineup = self.lineup
        self.needs_flush |= len(lineup.tracks) > 1
        track.has_taken_over = True
        lineup.previous = None
        lineup.replace(0, 2 if lineup.pending else 1, [track])
        # All fade from their present power over the same time, so the sum holds.
        fading = sorted((old.voice for old in lineup.outgoing if old.voice), key=self._level, reverse=True)
        for rank, voice in enumerate(fading):
            if fade == 0 or rank >= _MAX_FADING:
                self._voices.release(voice)
            elif fade is not None:
                self._voices.stop(voice, fade, at=0)  # With a time, it replaces a fade that is under way.
        self.stingers.stop_paused()
        for other in lineup.ready:
            self._set_paused(other, False)
        self._planner.relink(0)

    def _level(self, voice: Voice) -> float:
        row = self.parts.pool.inspect(voice.handle)
        return gain_at(row.transport, ramp_time(row.transport, row.time))

    def _can_come_back(self, track: Track) -> bool:
        """Whether an outgoing track is fading, and will still be when the engine hears of this call."""
        voice = track.voice
        if voice is None or not (track.has_begun and track.has_taken_over):
            return False
        if track.plan.fade_out:
            return track.plan.fade_out.lap is None and track.plan.fade_out.fade_frames > self.parts.notice
        if track.arrangement and track.soonest >= track.arrangement.end:
            return False
        return self._voices.is_stopping(voice) and self._voices.frames_of_stop_left(voice) > self.parts.notice

    def _bring_back(self, track: Track, fade: float) -> None:
        voice = track.voice
        assert voice
        self._make_way()
        track.call_off_exit()
        track.change = Change()
        track.switch_frame = None
        track.is_finished = False
        if grid := track.grid:
            track.beats.next = max(track.beats.next, grid.beats.count_before(track.playhead.frame))
        track.set_priority(PLAYING_PRIORITY)
        self._voices.fade_back(voice, fade)
        self.lineup.outgoing.remove(track)
        self._crossfade_to(track, fade)
        self.needs_flush = True

    # The other calls

    def queue(self, clip: ClipLike, given: Mapping[str, Any]) -> int:
        lineup = self.lineup
        request, settings = resolve_track(self.parts, clip, given)
        self.catch_up(commits=True)
        last_call = self.last_queue.of(request.name)
        if last_call.repeat(request.name):
            return last_call.track.handle if last_call.track else 0
        if len(lineup.tracks) > MAX_QUEUED:
            raise ValueError(f"the music's queue holds at most {MAX_QUEUED:,} tracks")
        if not lineup.tracks and (track := self._keep_or_bring_back(request.name, None)):
            last_call.note(track.name, track)
            return track.handle
        track = self.make_track(given, request, settings, self.parts.resolver.vary(request), QUEUED)
        if not self._load(track, clip):
            return 0
        if lineup.tracks:
            lineup.tracks.append(track)
            self._planner.link_queue()
            self.needs_flush = True
        else:
            track.change = Change()
            if not self._put_on(track, lets_fades_end=True):
                return 0
        last_call.note(track.name, track)
        return track.handle

    def stinger(self, clip: ClipLike, given: Mapping[str, Any], on: Boundary | None) -> int:
        request = self.stingers.resolve(clip, given)
        self.catch_up()
        self.needs_flush = True
        return self.stingers.play(request, clip, on)

    def with_layer(self, name: str) -> list[Track]:
        """Those of the playing and the pending track that have a layer, the newest last."""
        tracks = self.lineup.playing, self.lineup.pending
        return [track for track in tracks if track and name in track.settings.layers]

    def set_layer(self, name: str, gain: float, fade: float, on: Boundary | None) -> None:
        self.catch_up()
        tracks = self.with_layer(name)
        for track in tracks:
            was_planned = track.plan.faders[name].pending is not None
            if track.set_layer(name, gain, fade, on) and (was_planned or on is not None):
                self.needs_flush = True
        if not tracks and (newest := self.lineup.newest):
            known = ", ".join(map(repr, newest.settings.layers)) or "none"
            self.parts.warn_once(f"The music {newest.name!r} has no layer {name!r:.80}: it has {known}.")

    def stop(self, fade: float) -> None:
        lineup = self.lineup
        self.catch_up(commits=True)
        self.last_play.forget()
        self.last_queue.forget()
        lineup.previous = None
        lineup.replace(0, len(lineup.tracks), [])
        self._voices.stop_each(self.parts.scope.voices.values(), fade)
        self.stingers.stop_paused()

    def forget(self, group: str) -> None:
        """For when a group is stopped: drops its tracks that have no voice to be stopped by."""

        def is_dropped(track: Track) -> bool:
            name = track.request.options.group or MASTER
            own = self._groups.by_name.get(name)
            lineage = [member.name for member in own.lineage()] if own else [name, MASTER]
            return not track.was_started and group in lineage

        tracks = self.lineup.tracks
        kept = [track for track in tracks if not is_dropped(track)]
        if len(kept) < len(tracks):
            self.lineup.tracks = kept
            for index, track in enumerate(kept[:MAX_READY]):
                track.needs_replanning |= tracks[index + 1 : index + 2] != kept[index + 1 : index + 2]

    def set_paused(self, paused: bool) -> None:
        self.catch_up()
        for track in (*self.lineup.outgoing, *self.lineup.ready):
            self._set_paused(track, paused)
        self.stingers.set_paused(paused)

    def _set_paused(self, track: Track, paused: bool) -> None:
        if (voice := track.voice) and (paused or self._voices.is_paused_itself(voice)):
            self._voices.set_paused(voice, paused)
        track.starts_paused = paused and track is self.lineup.playing

    def next(self, on: Boundary) -> float | None:
        """The clock at the next boundary, or None if the music has none or is paused."""
        self.catch_up()
        playing = self.lineup.playing
        if not (playing and playing.voice) or self._voices.is_paused(playing.voice):
            return None
        boundary = self.lineup.next_boundary(on)
        return self.lineup.time_of(*boundary) if boundary else None

    def restore(self, outgoing: list[Track], tracks: list[Track]) -> None:
        """Puts on the tracks of a snapshot, in place of all the music."""
        lineup = self.lineup
        self.stop(0.0)
        self._voices.stop_each(self.stingers.scope.voices.values(), 0.0)
        lineup.outgoing = []
        lineup.beats.clear()
        lineup.tracks = tracks
        self._planner.start_first()
        for track in outgoing:
            if track.load_late() and track.start(OUTGOING_PRIORITY) and track.voice:
                self._voices.supersede(track.voice, expendable=False)
                lineup.outgoing.append(track)

    def follow_edits(self) -> None:
        """Takes up the edits of layers and tempos that a watcher has brought."""
        self.lineup.read_playheads()
        for track in self.lineup.ready:
            voice = track.voice
            if not (voice and track.arrangement and voice.options.loop):
                continue
            try:
                _, settings = resolve_track(self.parts, track.name, track.given)
            except ValueError as error:
                log.warning("An edit was ignored for the music %r: %s", track.name, error)
            else:
                track.request = voice.request
                track.take_edit(settings, voice.entry.content or voice.content, voice.options)

    # Beats

    def beats_since(self, serial: int) -> list[Beat]:
        """The beats after a serial that had been mixed by the last send."""
        return self.lineup.beats.since(serial, self.parts.backend.heard_frame())

    def beats_heard(self, serial: int) -> list[Beat]:
        """Those of `beats_since` that the player has heard."""
        return [beat for beat in self.beats_since(serial) if beat.time < self.parts.backend.heard_frame()]

    @property
    def last_beat_heard(self) -> int:
        """The serial from which a new world goes on."""
        return max((beat.serial for beat in self.beats_heard(0)), default=0)

    # Each frame

    def end_frame(self) -> None:
        # A game that asked for an intro and its loop on every frame, and now asks for neither, is in a pause menu.
        if not (self.last_play.is_left_off and self.last_queue.is_left_off):
            self.last_play.end_frame()
            self.last_queue.end_frame()

    def before_send(self) -> None:
        self.needs_flush = False
        self._upkeep.before_send()

    def catch_up(self, commits: bool = False) -> None:
        self._upkeep.catch_up(commits)
