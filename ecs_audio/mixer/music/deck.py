"""The order of the music: what plays, what waits for a boundary, what is queued and what is dying away.

Each track that waits has a voice that the track before it starts, on a frame of its own. So the engine carries a change
out by itself, and the deck only catches up with it.
"""

import logging
import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ecs_audio.clips.music_settings import PIECE_TYPES, PLAIN, MusicSettings, parse_piece
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import MASTER, Fade, Groups
from ecs_audio.mixer.music.beats import Beat, Beats
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.planner import Planner, send_transition, time_of_next
from ecs_audio.mixer.music.track import Change, MixerParts, Track
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.requests import ClipLike, Request, Resolver, Variation, name_of
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import MAX_PRIORITY
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.engine.shared.transport import gain_at, ramp_time

log = logging.getLogger("ecs_audio")

MAX_QUEUED = 10_000
_DEFAULTS = {"loop": True, "group": "music"}
# Above anything that a game can ask for, so that only newer music takes the slot of music.
_CURRENT = 3 * MAX_PRIORITY
_WAITING = 2.5 * MAX_PRIORITY
_OUTGOING = 2 * MAX_PRIORITY
_NOTICE_SECONDS = 0.08
_READY_SECONDS = 5.0  # Queued tracks have voices until there is this much of them, or this many.
_MAX_READY = 32
_CANCEL_SECONDS = 0.05
_MAX_FADING = 8  # Each crossfade prolongs those before it, so quick changes would otherwise take every slot.


class Deck:
    """`tracks` has the playing track, then any pending one, and then the queue."""

    QUEUED = Change("end", queued=True)

    def __init__(
        self, backend: Backend, pool: Pool, resolver: Resolver, admission: Admission, voices: Voices, groups: Groups
    ) -> None:
        self._backend = backend
        self._pool = pool
        self._resolver = resolver
        self._admission = admission
        self._voices = voices
        self._groups = groups
        self._clock = backend.controller.clock
        notice = voices.frames(_NOTICE_SECONDS) if backend.mixes and not backend.deterministic else 0
        self._rack = MixerParts(backend.controller, pool, voices, admission, Scope(), notice)
        self._planner = Planner(voices, admission, self._drop)
        self.tracks: list[Track] = []
        self.outgoing: list[Track] = []
        self._previous: Track | None = None
        """What handed over to the playing track. Its beats count up to that one's mark."""
        self._beats = Beats(voices.frequency)

    # Requests

    def resolve(self, clip: ClipLike, given: Mapping[str, Any]) -> tuple[Request, MusicSettings]:
        """Raises ValueError or TypeError, and changes nothing."""
        fields = {name: given[name] for name in given.keys() & PIECE_TYPES.keys()}
        options = {name: value for name, value in given.items() if name not in fields} if fields else given
        request = self._resolver.resolve(clip, options, _DEFAULTS, inherited={})
        if isinstance(layers := fields.get("layers"), Mapping):
            fields["layers"] = {name: _layer_name(name, layer) for name, layer in layers.items()}
        return request, parse_piece(fields, request.entry.piece if request.entry else PLAIN, request.options.end)

    def make_track(
        self,
        given: Mapping[str, Any],
        request: Request,
        piece: MusicSettings,
        change: Change,
        drawn: Variation | None = None,
    ) -> Track:
        given = {name: getattr(piece, name) if name in PIECE_TYPES else value for name, value in given.items()}
        track = Track(self._rack, given, request, piece, drawn or self._resolver.vary(request), change)
        track.before_jump = self._read_playheads
        return track

    @property
    def pending(self) -> Track | None:
        tracks = self.tracks
        return tracks[1] if len(tracks) > 1 and not tracks[1].change.queued else None

    @property
    def newest(self) -> Track | None:
        first_two = self.tracks[:2]
        return next((track for track in first_two[1:] if not track.change.queued), next(iter(first_two), None))

    def change(self, on: Boundary | None, fade: float, in_step: bool, piece: MusicSettings) -> Change:
        change = Change(on, fade, in_step)
        self._check(change, piece)
        return change

    def _check(self, change: Change, piece: MusicSettings) -> None:
        """Raises ValueError for a change that the playing track has no grid for."""
        leader = self.tracks[0].arrangement if self.tracks else None
        if leader and change.on not in (None, "end"):
            leader.require_grid(f"on={change.on!r}")
        if leader and change.in_step:
            leader.require_grid("in_step")
            if not piece.bpm:
                raise ValueError("in_step needs a bpm for the new track too")

    def play(self, track: Track, clip: object) -> int:
        if not track.load(clip) and self._admission.has_output:
            return 0
        self.catch_up(commits=True)
        tracks = self.tracks
        change = track.change
        pending = self.pending
        self._check(change, track.piece)
        if change.in_step and change.on is None:
            self.set_paused(False)
        if (change.on is not None or change.in_step) and tracks and tracks[0].arrangement and track.loaded:
            if not self._planner.link(tracks[0], track, _WAITING, needs_voice=True):
                return 0
            tracks[1 : 2 if pending else 1] = [track]
            self._drop(pending)
        else:
            if track.loaded and not self._crossfade_to(track):
                return 0
            self._let_fade(tracks[: 2 if pending else 1])
            tracks[: 2 if pending else 1] = [track]
            self._previous = None
            for queued in tracks[1:]:
                self._set_paused(queued, False)
        self._relink(tracks.index(track))
        return track.handle

    def _crossfade_to(self, track: Track) -> bool:
        voices = self._voices
        fade = track.change.fade
        queued = {each.handle for each in self.tracks[1:] if each.change.queued}
        outgoing = [voice for voice in self._rack.scope.voices.values() if voice.handle not in queued]
        for old in outgoing:
            self._supersede(old, _OUTGOING)
        start = Start(fade=Fade(0.0, track.request.options.fade_in or fade), equal_power=True)
        if not track.start(track.resume or start, _CURRENT):
            return False
        track.has_begun = True
        # All fade from their present power over the same time, so the sum holds.
        fading = sorted((old for old in outgoing if old.handle in voices.live), key=self._level, reverse=True)
        for rank, old in enumerate(fading):
            voices.stop(old, fade if rank < _MAX_FADING else 0.0)
        return True

    def _level(self, voice: Voice) -> float:
        row = self._pool.inspect(voice.handle)
        return gain_at(row.transport, ramp_time(row.transport, row.time))

    def _let_fade(self, tracks: list[Track]) -> None:
        """They are being stopped, and must play on to the end of that fade, whatever was to follow."""
        for track in tracks:
            if track.handle and track.has_begun:
                track.call_off_exit()
                self.outgoing.append(track)

    def _supersede(self, voice: Voice, priority: float) -> None:
        self._voices.change(voice, {"priority": priority})
        self._voices.supersede(voice, expendable=False)

    def _drop(self, track: Track | None) -> None:
        """Calls off a track that was to take over. Its pickup may be sounding."""
        if track and track.voice and track.handle:
            self._voices.stop(track.voice, _CANCEL_SECONDS if track.has_begun else 0.0)
            self._let_fade([track])

    def cancel(self) -> None:
        """Keeps the playing track, in place of the pending one."""
        self._drop(self.tracks.pop(1))
        self._relink(0)

    def queue(self, track: Track, clip: object) -> int:
        self.catch_up(commits=True)
        if not self.tracks:
            return self.play(track, clip)
        if len(self.tracks) > MAX_QUEUED:
            raise ValueError(f"the music's queue holds at most {MAX_QUEUED:,} tracks")
        if not track.load(clip) and self._admission.has_output:
            return 0
        self.tracks.append(track)
        self._link_queue()
        return track.handle

    def stop(self, fade: float) -> None:
        self.catch_up(commits=True)
        self._let_fade(self.tracks)
        self.tracks = []
        self._previous = None
        for voice in list(self._rack.scope.voices.values()):
            self._voices.stop(voice, fade)

    def forget(self, group: str) -> None:
        """Drops the tracks of a group that have no voice to be stopped by."""

        def is_dropped(track: Track) -> bool:
            lineage = self._groups.get(track.request.options.group or MASTER).lineage()
            return not track.voice and any(node.name == group for node in lineage)

        self.tracks = [track for track in self.tracks if not is_dropped(track)]

    def set_paused(self, paused: bool) -> None:
        self.catch_up()
        for track in (*self.outgoing, *self.tracks):
            self._set_paused(track, paused)

    def _set_paused(self, track: Track, paused: bool) -> None:
        if track.voice and track.handle:
            self._voices.set_paused(track.voice, paused)
        track.paused = paused and not track.voice and track is self.tracks[0]

    def restore(self, outgoing: list[Track], tracks: list[Track]) -> None:
        """Puts on the tracks of a snapshot, in place of all the music."""
        self.stop(0.0)
        self._beats.clear()
        self.outgoing = []
        self.tracks = tracks
        self._start_first()
        for track in outgoing:
            if _try_to_load(track) and track.resume and track.start(track.resume, _OUTGOING) and track.voice:
                self._voices.supersede(track.voice, expendable=False)
                self.outgoing.append(track)

    def follow_edits(self) -> None:
        """Takes up the edits of layers and tempos that a watcher has brought."""
        self._read_playheads()
        for track in self.tracks:
            if track.voice and track.handle and track.arrangement and track.voice.options.loop:
                try:
                    track.request, piece = track.voice.request, self.resolve(track.name, track.given)[1]
                except ValueError as error:
                    log.warning("An edit was ignored for the music %r: %s", track.name, error)
                else:
                    track.take_edit(
                        piece, track.voice.entry.content or track.arrangement.contents[0], track.voice.options
                    )

    # Keeping up with the engine

    def before_send(self) -> None:
        tracks = self.tracks
        if (
            len(tracks) > 1
            or self._previous
            or self.outgoing
            or (tracks and (tracks[0].piece.bpm or not tracks[0].handle))
        ):
            self.catch_up()
            if len(tracks) > 1 and tracks[1].mark is not None and not tracks[1].has_begun:
                send_transition(tracks[0], tracks[1])  # Either's pitch may have changed.

    def _read_playheads(self) -> None:
        heard = self._backend.heard_frame()
        tracks = self.tracks
        line = [self._previous, *tracks[:_MAX_READY]] if self._previous else tracks[:_MAX_READY]
        for index, track in enumerate(line):
            if not track.voice:
                break
            track.playhead.read(bool(track.handle))
            mark = line[index + 1].mark if index + 1 < len(line) else None
            self._beats.note(track, math.inf if mark is None else mark, heard)
            if not track.has_begun:
                if not track.playhead.has_moved:
                    break
                track.note_start()

    def catch_up(self, commits: bool = False) -> None:
        """With `commits`, a change that is too near to be called off counts as made."""
        self._read_playheads()
        tracks = self.tracks
        has_changed = False
        while tracks and (tracks[0].is_over or self._has_handed_over(commits)):
            old = tracks.pop(0)
            has_changed = True
            self._previous = old if tracks and tracks[0].mark is not None else None
            if old.handle:
                old.set_priority(_OUTGOING)
                self.outgoing.append(old)
            if tracks:
                tracks[0].set_priority(_CURRENT)
                tracks[0].is_due = True
        if self._previous and tracks and tracks[0].playhead.heard(self._backend.heard_frame()) > tracks[0].anchor:
            self._previous = None
        if self.outgoing:
            self.outgoing = [track for track in self.outgoing if track.handle]
            for track in self.outgoing:
                track.note_fade()
        if tracks and not tracks[0].voice:
            self._start_first()
        for index, track in enumerate(tracks[:_MAX_READY]):
            if index and track.is_over and not track.has_begun:  # The game has stopped it by its handle.
                del tracks[index]
                self._relink(index - 1)
                return self.catch_up(commits)
            if track.needs_replanning:
                track.needs_replanning = False
                self._previous = self._previous if index else None
                self._relink(index)
            if not track.voice:
                break
        if has_changed:
            self._link_queue()
        return None

    def _has_handed_over(self, commits: bool) -> bool:
        tracks = self.tracks
        if len(tracks) < 2 or tracks[1].mark is None or not tracks[1].voice or tracks[0].needs_replanning:
            return False
        if tracks[1].is_over and not tracks[1].has_begun:
            return False
        return (tracks[0].soonest if commits else tracks[0].playhead.frame) >= tracks[1].mark

    def _start_first(self) -> None:
        """For a track that has waited for a device, or for a slot."""
        tracks = self.tracks
        while tracks and not tracks[0].voice and self._admission.has_output:
            first = tracks[0]
            first.mark = self._previous = None
            fade = Fade(0.0, first.request.options.fade_in or first.change.fade)
            if _try_to_load(first) and first.start(first.resume or Start(fade=fade, equal_power=True), _CURRENT):
                first.has_begun = True
                self._link_queue()
            else:
                del tracks[0]

    # Linking each track to the next

    def _relink(self, index: int) -> None:
        """Finds the boundary for what follows a track again."""
        leader, *rest = self.tracks[index : index + 2]
        if rest:
            rest[0].mark = None
        leader.call_off_exit()
        self._link_queue()

    def _link_queue(self) -> None:
        tracks = self.tracks
        ready = 0.0
        for index, (leader, follower) in enumerate(pairwise(tracks[:_MAX_READY]), 1):
            if not leader.voice or (ready > _READY_SECONDS and not follower.voice):
                return
            if follower.mark is None or follower.resume:
                if not _try_to_load(follower):
                    tracks.remove(follower)
                    return self._link_queue()
                self._planner.link(leader, follower, _WAITING - index)
            if leader is not tracks[0] and follower.mark is not None:
                ready += (follower.start_at - leader.playhead.origin) / leader.speed / self._voices.frequency
        return None

    # The grid

    def next(self, on: Boundary) -> float | None:
        """In frames of the clock."""
        self.catch_up()
        tracks = self.tracks[:_MAX_READY]
        if not (tracks and tracks[0].voice and tracks[0].handle) or self._voices.is_paused(tracks[0].voice):
            return None
        return time_of_next(on, tracks, self._previous, self._clock())

    @property
    def beat(self) -> float | None:
        self.catch_up()
        if not self.tracks:
            return None
        heard = self._backend.heard_frame()
        track = self.tracks[0]
        until = math.inf
        previous = self._previous
        mark = track.mark
        if previous and previous.arrangement and mark is not None and heard < previous.playhead.time_of(mark):
            track = previous
            until = mark - 1e-3
        grid = track.arrangement.grid if track.arrangement else None
        return grid.beat_at(min(until, track.playhead.heard(heard)), track.next_beat) if grid else None

    @property
    def last_beat_heard(self) -> int:
        """The serial from which a new world goes on."""
        return max((beat.serial for beat in self.beats_heard(0)), default=0)

    def beats_heard(self, serial: int) -> list[Beat]:
        """Those after a serial, as of the last send."""
        return self._beats.heard_since(serial, self._backend.heard_frame())


def _layer_name(name: object, clip: Any) -> str:
    try:
        return name_of(clip)
    except ValueError as error:
        raise ValueError(f"the layer {name!r:.80}: {error}") from None


def _try_to_load(track: Track) -> bool:
    """For when the call that asked for it is long over, and nobody could catch an error."""
    try:
        return track.load()
    except ValueError as error:
        log.warning("%s", error)
        return False
