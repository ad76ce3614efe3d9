"""Catching up with what the engine has done to the music, and with what the game has done to it by its handles."""

from itertools import pairwise

from ecs_audio.mixer.music.lineup import Lineup, with_followers
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.planner import OUTGOING_PRIORITY, PLAYING_PRIORITY, Planner, aim_start
from ecs_audio.mixer.music.stingers import Stingers
from ecs_audio.mixer.music.track import Track


class Upkeep:
    """Keeps a lineup and its plans up to date."""

    def __init__(self, parts: MixerParts, lineup: Lineup, planner: Planner, stingers: Stingers) -> None:
        self._parts = parts
        self._voices = parts.voices
        self._lineup = lineup
        self._planner = planner
        self._stingers = stingers

    def before_send(self) -> None:
        if self._is_idle():
            return
        self.catch_up()
        for leader, follower in pairwise(self._lineup.tracks[:2]):
            if not follower.has_begun and aim_start(leader, follower):  # The pitch of either has changed.
                leader.send_plan()
        if self._stingers.scope.voices:
            self._stingers.follow_changes()

    def _is_idle(self) -> bool:
        """Whether a frame has nothing to do: there is no music, or just one track with no grid."""
        lineup = self._lineup
        if len(lineup.tracks) > 1 or lineup.previous or lineup.outgoing or self._stingers.scope.voices:
            return False
        playing = lineup.playing
        return playing is None or (playing.voice is not None and not playing.settings.bpm)

    def catch_up(self, commits: bool = False) -> None:
        """With `commits`, a change that is too near to be called off counts as made."""
        lineup = self._lineup
        self._voices.reap()
        lineup.read_playheads()
        if self._stingers.scope.voices:
            self._stingers.note_starts()
        has_advanced = False
        while True:
            has_advanced |= self._advance(commits)
            self._planner.start_first()
            if not self._replan():
                break
        if has_advanced:
            self._planner.link_queue()
        self._forget_what_has_gone()

    def _advance(self, commits: bool) -> bool:
        """Moves on past each playing track that has ended or handed over. Returns whether there was any."""
        lineup = self._lineup
        has_advanced = False
        while (old := lineup.playing) and ((has_handed_over := self._has_handed_over(commits)) or old.is_over):
            has_advanced = True
            has_run_out = old.arrangement is not None and old.playhead.frame >= old.arrangement.end
            old.is_finished = has_run_out or (has_handed_over and lineup.tracks[1].change.queued)
            old.set_priority(OUTGOING_PRIORITY)
            lineup.outgoing.append(old)
            del lineup.tracks[0]
            new = lineup.playing
            lineup.previous = old if new and new.switch_frame is not None else None
            if new:
                new.set_priority(PLAYING_PRIORITY)
                new.has_taken_over = True
        return has_advanced

    def _has_handed_over(self, commits: bool) -> bool:
        if len(self._lineup.tracks) < 2:
            return False
        leader, follower = self._lineup.tracks[:2]
        if follower.switch_frame is None or not leader.was_started or leader.needs_replanning:
            return False
        if _is_called_off(follower):
            return False
        # A follower with no voice is started by the game's thread, so it cannot be counted on early.
        frame = leader.soonest if commits and follower.was_started else leader.playhead.frame
        return frame >= follower.switch_frame

    def _replan(self) -> bool:
        """Follows what the game has done to the tracks by their handles. Returns True if it must be called again."""
        lineup = self._lineup
        for index, track in enumerate(lineup.ready):
            if not track.was_started:
                break
            if index and _is_called_off(track):
                lineup.replace(index, index + 1, [])
                self._planner.relink(index - 1)
                return True
            if track.needs_replanning:
                if not index:
                    lineup.previous = None
                self._planner.relink(index)
                track.needs_replanning = False
                return True
        return False

    def _forget_what_has_gone(self) -> None:
        lineup = self._lineup
        playing = lineup.playing
        if lineup.previous and playing and playing.playhead.heard(self._parts.backend.heard_frame()) > playing.anchor:
            lineup.previous = None
        if lineup.outgoing:
            for track in lineup.outgoing:
                track.note_fade()
            if self._stingers.scope.voices:
                self._stingers.follow_changes()  # While their tracks are still listed.
            lineup.forget_ended()

    def repair(self) -> None:
        """After an interruption: each voice belongs to a track, each outgoing one ends, and the plans are sent anew."""
        lineup = self._lineup
        lineup.outgoing = [track for track in dict.fromkeys(lineup.outgoing) if track not in lineup.ready]
        owned = {track.handle for track in (*lineup.outgoing, *lineup.ready)}
        self._voices.stop_each([voice for voice in self._parts.scope.voices.values() if voice.handle not in owned], 0.0)
        lineup.read_playheads()
        for track in lineup.outgoing:
            track.note_fade()
            if track.voice and not (track.is_over or track.plan.fade_out):
                self._voices.stop(track.voice, 0.0)
        for track, follower in with_followers(lineup.ready):
            if not _is_linked(track, follower):
                track.needs_replanning = True
        if playing := lineup.playing:
            playing.set_priority(PLAYING_PRIORITY)
        self._stingers.repair()
        for track in (*lineup.outgoing, *lineup.ready):
            if track.voice and track.has_begun and not track.playhead.is_jump_sent:  # A seek may be half made.
                self._voices.playheads.seek(track.voice, track.playhead.frame)
            track.send_plan()
        self.catch_up()


def _is_called_off(follower: Track) -> bool:
    """Whether the game has stopped a waiting track by its handle."""
    return follower.is_over and not follower.has_begun


def _is_linked(leader: Track, follower: Track | None) -> bool:
    """Whether a track's plan is whole, and made for the track that follows it."""
    plan = leader.plan
    if follower is None or follower.switch_frame is None:
        return follower is None and plan.fade_out is None and plan.next_start is None
    starts_follower = follower.has_begun or (plan.next_start is not None and plan.next_start.handle == follower.handle)
    return plan.fade_out is not None and starts_follower
