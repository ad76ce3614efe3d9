"""Planning one change: the frame of a track on which the next takes over, and what each does there."""

import math
from collections.abc import Callable

import msgspec

from ecs_audio.mixer.buses.groups import Fade
from ecs_audio.mixer.music.arrangement import Arrangement, FadeOut, NextTrackStart
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.track import Track
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.voice import Start
from ecs_audio.mixer.voices.voices import Voices


class Planner:
    """Gives a track that is to follow another its mark, and a voice that waits for that."""

    def __init__(self, voices: Voices, admission: Admission, drop: Callable[[Track], None]) -> None:
        self._voices = voices
        self._admission = admission
        self._drop = drop

    def link(self, leader: Track, follower: Track, priority: float, needs_voice: bool = False) -> bool:
        """With no slot for the follower, the leader still ends at the boundary, unless `needs_voice`."""
        old = leader.arrangement
        new = follower.arrangement
        rate = self._voices.frequency
        if old is None:  # A feed has no boundary but its end.
            follower.mark = math.inf
            return self._give_voice(leader, follower, None, priority)
        if old.grid is None:  # An edit may have taken its bpm since.
            follower.change = follower.change._replace(on="end", in_step=False)
        change = follower.change
        mark = follower.mark
        if change.on == "end":
            leader.measure()
        plays_out = not change.fade or old.form.rings or old.last_lap is not None
        ends = change.on == "end" and plays_out and not change.in_step
        joins = ends and not old.form.rings and follower.piece.first_beat <= follower.request.options.start
        if new and joins and not follower.voice:
            follower.measure()
            new.joined = True

        entry = None
        is_restored = mark is not None and follower.resume and follower.resume.seconds is not None
        if new and change.in_step and not is_restored:
            mark = leader.soonest if change.on is None else old.boundary(change.on, _after(leader))
            follower.anchor = _same_beat(old, mark, new)
            entry = round(follower.anchor)
        if not self._give_voice(leader, follower, entry, priority) and needs_voice:
            return False
        if entry is None and not is_restored:
            follower.anchor = max(follower.playhead.origin, follower.piece.first_beat * rate)
        if mark is None:
            soonest = max(_after(leader), leader.soonest + _pickup(leader, follower) - 0.25 * leader.speed)
            mark = old.boundary(change.on or "end", soonest)
            if mark < leader.soonest:  # Only its tail is left.
                mark = soonest
                joins = False
        follower.mark = mark
        if ends:
            old.exit = FadeOut(old.form.lap_at(mark - 1), joins)
        else:
            old.exit = FadeOut(fade_at=mark - 0.5 * leader.speed, fade_frames=max(1, self._voices.frames(change.fade)))
        send_transition(leader, follower, always=True)
        return True

    def _give_voice(self, leader: Track, follower: Track, entry: int | None, priority: float) -> bool:
        """One that has begun, or must now enter elsewhere, is replaced."""
        voices = self._voices
        voice = follower.voice
        resume = follower.resume
        assert leader.voice
        if not leader.voice.superseded:
            voices.supersede(leader.voice, expendable=False)
        if voice and follower.handle:
            if not follower.has_begun and entry in (None, follower.playhead.origin):
                follower.follow(leader.voice)
                return True
            resume = self._admission.capture.start_of(voice, positions=False)  # What was done by its handle stays.
        if voice:
            self._drop(follower.part_with_voice())
        start = Start(None if entry is None else entry / voices.frequency, Fade(0.0, follower.fade_in), True)
        if resume:
            start = resume if resume.seconds is not None else msgspec.structs.replace(start, state=resume.state)
        if not follower.start(start, priority):
            return False
        follower.needs_replanning = voice is not None
        if not follower.has_begun:
            follower.follow(leader.voice)
        return True


def _after(track: Track) -> float:
    """A boundary must lie ahead of what has been mixed, and of where the track itself comes in."""
    return max(track.soonest, 0.0 if track.has_begun else track.anchor) + 0.5


def _pickup(leader: Track, follower: Track) -> float:
    """The leader's frames that pass between the follower's start and its anchor."""
    return (follower.anchor - follower.playhead.origin) * leader.speed / follower.speed


def _same_beat(old: Arrangement, frame: float, new: Arrangement) -> float:
    """The frame of the new track that is at the same beat of the piece."""
    if old.grid is None or new.grid is None:
        return 0.0
    beat = old.grid.beat_of_piece(frame)
    if new.grid.frame_of(beat) >= new.end:
        beat %= max(1, new.grid.beats.count_before(new.end - new.grid.slack))
    return max(0.0, new.grid.frame_of(beat))


def send_transition(leader: Track, follower: Track, always: bool = False) -> None:
    """Tells the engine where the follower starts, if that has changed."""
    old = leader.arrangement
    mark = follower.mark
    if old is None or mark is None:
        return
    joins = old.exit.joins
    # The engine takes the first sample that is not before this, so half of one makes that the nearest.
    follower.start_at = mark if joins else mark - _pickup(leader, follower) - 0.5 * leader.speed
    handover = NextTrackStart() if follower.has_begun else NextTrackStart(follower.handle, follower.start_at, joins)
    if always or handover != old.handover:
        old.handover = handover
        leader.rearrange()


def time_of_next(on: Boundary, tracks: list[Track], previous: Track | None, clock: int) -> float | None:
    """When the next boundary is mixed. It is that of a later track, if one takes over first."""
    first = tracks[0]
    time: float = first.playhead.time if first.playhead.is_running else clock
    if not first.has_begun and previous and previous.handle:
        ahead = first.start_at + 0.5 * previous.speed - previous.playhead.frame
        time = previous.playhead.time_after(previous.playhead.time, ahead)
    for track, follower in zip(tracks, [*tracks[1:], None], strict=True):
        arrangement = track.arrangement
        playhead = track.playhead
        if not (arrangement and track.handle) or (arrangement.grid is None and on != "end"):
            return None
        soonest = _after(track) if track is first else track.anchor
        frame = arrangement.boundary(on, soonest)
        if frame < soonest - 0.5:  # Only its tail is left.
            return None
        if follower is None or follower.mark is None or frame <= follower.mark + 0.5:
            return playhead.time_after(time, frame - playhead.frame)
        time = playhead.time_after(time, follower.start_at + 0.5 * track.speed - playhead.frame)
        if follower.has_begun:
            time = follower.playhead.time
    return None
