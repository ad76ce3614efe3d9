"""Planning the changes: the frame of each track at which the next takes over, and what each does there.

A track that waits has a voice that the track before it starts, so the engine carries a change out by itself.
"""

import math

from ecs_audio.mixer.music.arrangement import Arrangement
from ecs_audio.mixer.music.lineup import MAX_READY, Lineup
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.music.plan import FadeOut, NextTrackStart
from ecs_audio.mixer.music.track import Track
from ecs_audio.options import MAX_PRIORITY
from ecs_audio_backends.engine.rows.common import NEVER

# Above anything that a game can ask for, so that only newer music takes the slot of music.
PLAYING_PRIORITY = 3 * MAX_PRIORITY
WAITING_PRIORITY = 2.5 * MAX_PRIORITY
OUTGOING_PRIORITY = 2 * MAX_PRIORITY

# Queued tracks get voices until they cover this many seconds and have this share of the slots.
_READY_SECONDS = 5.0
_READY_SHARE = 1 / 16


class Planner:
    """Links each track of a lineup to the one after it."""

    def __init__(self, parts: MixerParts, lineup: Lineup) -> None:
        self._parts = parts
        self._lineup = lineup

    def start_first(self) -> None:
        """Starts a playing track that has waited for a device or a slot. Those that cannot play are skipped."""
        lineup = self._lineup
        while (first := lineup.playing) and not first.was_started and self._parts.admission.has_output:
            first.switch_frame = None
            lineup.previous = None
            if first.load_late() and first.start(PLAYING_PRIORITY):
                first.has_begun = True
                first.has_taken_over = True
                self.link_queue()
            else:
                self._skip(0)

    def _skip(self, index: int) -> None:
        tracks = self._lineup.tracks
        del tracks[index]
        if index < len(tracks):  # A restored switch frame was one of the track that has gone.
            tracks[index].switch_frame = None

    def relink(self, index: int) -> None:
        """Finds the boundary again for whatever follows the track at an index."""
        leader, *rest = self._lineup.tracks[index : index + 2]
        for follower in rest:
            follower.switch_frame = None
        leader.call_off_exit()
        self.link_queue()

    def link_queue(self) -> None:
        """Links each track that is near enough, and has not been linked yet."""
        tracks = self._lineup.tracks
        seconds_ready = 0.0
        index = 1
        while index < min(len(tracks), MAX_READY) and tracks[index - 1].voice:
            is_far_off = seconds_ready > _READY_SECONDS and index > _READY_SHARE * self._parts.pool.capacity
            if is_far_off and not tracks[index].was_started:
                return
            if not tracks[index].load_late():
                self._skip(index)
                continue
            if tracks[index].switch_frame is None or tracks[index].saved_start:
                self._link(index)
            if index > 1:
                leader = tracks[index - 1]
                frames = (tracks[index].start_frame - leader.playhead.origin) / leader.speed
                seconds_ready += frames / self._parts.voices.frequency
            index += 1

    def _link(self, index: int) -> None:
        """With no slot for the follower, the leader still ends at the boundary, and the follower starts after it."""
        leader, follower = self._lineup.tracks[index - 1 : index + 1]
        old = leader.arrangement
        if old is None:  # A feed has no boundary but its end.
            self._give_voice(index, joins=False).switch_frame = math.inf
            return
        if old.grid is None:  # An edit may have taken its bpm since.
            follower.change = follower.change._replace(on="end", in_step=False)
        if follower.change.on == "end":
            leader.measure()
        switch_frame = follower.switch_frame
        saved = follower.saved_start
        is_restored = switch_frame is not None and saved is not None and saved.seconds is not None
        if follower.change.in_step and not is_restored:
            switch_frame = _enter_in_step(leader, old, follower)

        joins = _joins(old, follower)
        follower = self._give_voice(index, joins)
        if not is_restored:
            follower.anchor = self._anchor_of(follower)
        if switch_frame is None:
            switch_frame, is_on_boundary = _find_switch(leader, old, follower)
            joins = joins and is_on_boundary

        if _plays_out(old, follower):
            leader.plan.fade_out = FadeOut(old.layout.lap_at(switch_frame - 1), joins)
        else:
            frames = max(1, self._parts.voices.frames(follower.change.fade))
            leader.plan.fade_out = FadeOut(fade_at=switch_frame - 0.5 * leader.speed, fade_frames=frames)
        follower.switch_frame = switch_frame
        aim_start(leader, follower)
        leader.send_plan()

    def _anchor_of(self, follower: Track) -> float:
        """Its first beat lands on the boundary, unless it enters later than that."""
        if follower.entry_frame is not None:
            return follower.entry_frame
        return max(follower.playhead.origin, follower.settings.first_beat * self._parts.voices.frequency)

    def _give_voice(self, index: int, joins: bool) -> Track:
        """Returns the follower. If its voice has begun, or must now enter elsewhere, it is a new track."""
        voices = self._parts.voices
        leader, follower = self._lineup.tracks[index - 1 : index + 1]
        if leader.voice and not leader.voice.superseded:  # It must not keep its follower out by a limit.
            voices.supersede(leader.voice, expendable=False)
        if follower.was_started and not _can_still_wait(follower):
            follower = follower.again()
            self._lineup.call_off(index, [follower])
        if not follower.was_started and index < self._parts.pool.capacity:  # Each track before it needs a slot.
            if joins:
                follower.measure()
                follower.plan.joined = True
            follower.start(WAITING_PRIORITY - index)
        if follower.voice and not follower.has_begun:
            voices.follow(follower.voice, leader.voice, NEVER)
        return follower


def _can_still_wait(follower: Track) -> bool:
    entry_frame = follower.entry_frame
    is_in_place = entry_frame is None or round(entry_frame) == follower.playhead.origin
    return follower.voice is not None and not follower.has_begun and is_in_place


def _plays_out(old: Arrangement, follower: Track) -> bool:
    """Whether the leader ends by finishing its lap, and not by a fade."""
    change = follower.change
    has_natural_end = old.layout.has_tail or old.plan.last_lap is not None
    return change.on == "end" and not change.in_step and (has_natural_end or not change.fade)


def _joins(old: Arrangement, follower: Track) -> bool:
    """Whether the follower's first sample comes straight after the leader's last."""
    starts_on_switch = follower.entry_frame is None and follower.settings.first_beat <= follower.request.options.start
    return _plays_out(old, follower) and not old.layout.has_tail and starts_on_switch


def _enter_in_step(leader: Track, old: Arrangement, follower: Track) -> float:
    """Has the follower enter at the same beat of its file as the leader is at. Returns the switch frame."""
    on = follower.change.on
    switch_frame = leader.soonest if on is None else old.boundary(on, leader.first_free_frame)
    new = follower.arrangement
    if old.grid and new and new.grid:
        beat = old.grid.beat_in_file(switch_frame)
        if new.grid.frame_of(beat) >= new.end:
            beat %= max(1, new.grid.beats.count_before(new.end - new.grid.slack))
        follower.entry_frame = max(0.0, new.grid.frame_of(beat))
    return switch_frame


def _find_switch(leader: Track, old: Arrangement, follower: Track) -> tuple[float, bool]:
    """The first boundary that leaves time for the follower's pickup, and True. If there is none: at once, and False."""
    soonest = max(leader.first_free_frame, leader.soonest + _pickup(leader, follower) - 0.25 * leader.speed)
    boundary = old.boundary(follower.change.on or "end", soonest)
    return (boundary, True) if boundary >= leader.soonest else (soonest, False)


def _pickup(leader: Track, follower: Track) -> float:
    """The leader's frames that pass between the follower's start and its anchor."""
    if not follower.was_started:
        return 0.0
    return (follower.anchor - follower.playhead.origin) * leader.speed / follower.speed


def aim_start(leader: Track, follower: Track) -> bool:
    """Works out where the leader starts the follower, at their present pitches. Returns whether the plan changed."""
    plan = leader.plan
    if follower.switch_frame is None or plan.fade_out is None:
        return False
    joins = plan.fade_out.joins
    follower.start_frame = follower.switch_frame
    if not joins:  # The engine takes the first sample that is not before this, so half of one makes that the nearest.
        follower.start_frame -= _pickup(leader, follower) + 0.5 * leader.speed
    old = plan.next_start
    is_waiting = follower.voice is not None and not follower.has_begun
    plan.next_start = NextTrackStart(follower.handle, follower.start_frame, joins) if is_waiting else None
    return plan.next_start != old
