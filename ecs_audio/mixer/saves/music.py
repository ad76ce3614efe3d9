"""The music's part of a snapshot. Every place is in seconds along a track's laps, laid end to end."""

from collections.abc import Sequence

import msgspec

from ecs_audio.clips.music_settings import SETTING_TYPES, MusicSettings
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.music.fader import Fader, Move
from ecs_audio.mixer.music.last_call import LastCall
from ecs_audio.mixer.music.loading import resolve_track
from ecs_audio.mixer.music.plan import FadeOut
from ecs_audio.mixer.music.resuming import ResumePoint
from ecs_audio.mixer.music.track import Change, Track
from ecs_audio.mixer.saves.progress import load_start, load_variation, save_start, save_variation
from ecs_audio.mixer.saves.schema import (
    SavedBeat,
    SavedChange,
    SavedExit,
    SavedLayer,
    SavedMixer,
    SavedMove,
    SavedMusic,
    SavedResumePoint,
    SavedStinger,
    SavedTrack,
)
from ecs_audio.mixer.saves.voices import resolve_voices, save_voice, start_voice
from ecs_audio.mixer.voices.requests import Request
from ecs_audio.mixer.voices.voice import Start
from ecs_audio.options import MAX_SECONDS, given_options
from ecs_audio.save_format import blaming, save_options


def _standing(call: LastCall) -> str | None:
    was_stopped = call.track is not None and call.track.is_over and not call.has_finished
    return call.name if call.is_standing and not was_stopped else None


class MusicSaver:
    """Saves the music into one snapshot. Without `positions`, it is saved as if from the top."""

    def __init__(self, core: Core, positions: bool) -> None:
        self._core = core
        self._deck = core.deck
        self._rate = core.voices.frequency
        self._positions = positions

    def save(self, into: SavedMixer, last_beat: int) -> None:
        """`last_beat` is the serial of the last beat that the world was given."""
        lineup = self._deck.lineup
        self._deck.catch_up()
        self._deck.stingers.follow_changes()
        outgoing = [track for track in lineup.outgoing if track.has_begun and self._positions]
        into.music = self._music(outgoing, lineup.tracks)
        into.standing_play = _standing(self._deck.last_play)
        queued = [name for name, call in self._deck.last_queue.by_name.items() if _standing(call)]
        into.standing_queue = queued[0] if len(queued) == 1 else queued or None
        if self._positions:
            into.stingers = self._stingers([*outgoing, *lineup.ready])
            into.beats = [SavedBeat(beat.beat, beat.bar) for beat in self._deck.beats_since(last_beat)]
            into.resume_points = {
                name: SavedResumePoint(self._seconds(point.frame), save_variation(point.variation), point.layers)
                for name, point in lineup.resume_points.by_name.items()
            }

    def _seconds(self, frames: float) -> float:
        return max(-MAX_SECONDS, min(MAX_SECONDS, frames / self._rate))

    def _music(self, outgoing: list[Track], tracks: list[Track]) -> SavedMusic | None:
        dying = [self._outgoing(track) for track in outgoing]
        if not (tracks or dying):
            return None
        first = self._track(tracks[0]) if tracks else dying.pop()
        following = [self._follower(track) for track in tracks[1:]]
        return SavedMusic(**msgspec.structs.asdict(first), following=following, outgoing=dying, stopped=not tracks)

    def _track(self, track: Track) -> SavedTrack:
        saved = SavedTrack(
            clip=track.name,
            options=save_options({name: value for name, value in track.given.items() if name not in SETTING_TYPES}),
            draw=save_variation(track.variation),
            settings={name: value for name, value in track.given.items() if name in SETTING_TYPES},
        )
        if start := self._start_of(track):
            save_start(start, saved)
        for name, fader in track.plan.faders.items():
            if fader.target or (self._positions and (fader.move.frames or fader.pending)):
                saved.layers[name] = self._layer(fader)
        if self._positions:
            saved.last_lap = track.plan.last_lap or None
            saved.next_beat = track.beats.next
            saved.extra_bars = track.beats.extra_bars
            if track.entry_frame is not None and not track.has_taken_over:
                saved.entry = self._seconds(track.entry_frame)
        return saved

    def _start_of(self, track: Track) -> Start | None:
        if track.voice is None:
            return track.saved_start
        start = self._core.admission.capture.start_of(track.voice, positions=self._positions)
        if track.arrangement and self._positions:  # A voice's own position would leave out the laps.
            track.playhead.read()
            return msgspec.structs.replace(start, seconds=self._seconds(track.playhead.frame))
        return start

    def _layer(self, fader: Fader) -> SavedLayer:
        if not self._positions:
            return SavedLayer(SavedMove(fader.target, fader.target, 0.0, 0.0))
        pending = self._move(fader.pending) if fader.pending else None
        return SavedLayer(self._move(fader.move), pending, fader.on, fader.asked_fade)

    def _move(self, move: Move) -> SavedMove:
        return SavedMove(move.origin, move.target, self._seconds(move.begin), self._seconds(move.frames))

    def _follower(self, track: Track) -> SavedTrack:
        saved = self._track(track)
        saved.change = SavedChange(*track.change)
        if self._positions:
            saved.change.anchor = self._seconds(track.anchor)
            saved.change.begun = track.has_begun
            if track.switch_frame is not None and track.switch_frame < MAX_SECONDS * self._rate:
                saved.change.switch_at = self._seconds(track.switch_frame)
        return saved

    def _outgoing(self, track: Track) -> SavedTrack:
        saved = self._track(track)
        saved.called_off = not track.has_taken_over
        if out := track.plan.fade_out:
            saved.exit = SavedExit(out.lap, out.joins, self._seconds(out.fade_at), self._seconds(out.fade_frames))
        return saved

    def _stingers(self, tracks: list[Track]) -> list[SavedStinger]:
        stingers = self._deck.stingers
        saved = {voice: SavedStinger(save_voice(self._core, voice)) for voice in stingers.scope.voices.values()}
        for index, track in enumerate(tracks):
            for voice, start in stingers.waiting_on(track):
                saved[voice] = SavedStinger(saved[voice].voice, index, start.on, self._seconds(start.frame))
        return list(saved.values())


class MusicRestore:
    """Making one checks the saved music and builds its tracks. Only `apply` changes the mixer."""

    def __init__(self, core: Core, saved: SavedMixer) -> None:
        self._core = core
        self._deck = core.deck
        self._rate = core.voices.frequency
        self._saved = saved
        self._outgoing: list[Track] = []
        self._tracks: list[Track] = []
        if saved.music:
            with blaming("music"):
                self._build_tracks(saved.music)
        self._stingers = resolve_voices(core, [stinger.voice for stinger in saved.stingers], "stingers")
        for index, stinger in enumerate(saved.stingers):
            with blaming(f"stingers[{index}]"):
                if stinger.track is not None and stinger.track >= len(self._outgoing) + len(self._tracks):
                    raise ValueError("`track` is none of the music's")

    @property
    def requests(self) -> Sequence[Request]:
        """Those of the voices that `apply` may start."""
        return [*self._stingers, *(track.request for track in (*self._outgoing, *self._tracks))]

    def apply(self) -> None:
        """The groups must have been restored."""
        deck = self._deck
        hosts = [*self._outgoing, *self._tracks]
        deck.restore(self._outgoing, self._tracks)
        self._restore_standing(deck.last_play, self._saved.standing_play, deck.lineup.newest)
        last_of_name = {track.name: track for track in deck.lineup.tracks}
        queued = self._saved.standing_queue or []
        for name in [queued] if isinstance(queued, str) else queued:
            self._restore_standing(deck.last_queue.of(name), name, last_of_name.get(name))
        deck.lineup.resume_points.by_name = {
            name: ResumePoint(self._frame(point.position), load_variation(point.draw), point.layers)
            for name, point in self._saved.resume_points.items()
        }
        for beat in self._saved.beats:  # The next pass hands them out.
            deck.lineup.beats.add(self._core.backend.heard_frame() - 1, beat.beat, beat.bar)
        for saved, request in zip(self._saved.stingers, self._stingers, strict=True):
            voice = start_voice(self._core, deck.stingers.scope, saved.voice, request, None)
            host = None if saved.track is None else hosts[saved.track]
            if voice and host and host.voice and host.arrangement:
                deck.stingers.wait_for(voice, saved.on, host, self._frame(saved.at))

    @staticmethod
    def _restore_standing(call: LastCall, name: str | None, track: Track | None) -> None:
        if name is not None:
            call.note(name, track if track and track.name == name else None, is_standing=True)

    def _frame(self, seconds: float) -> float:
        return round(seconds * self._rate, 6)

    def _build_tracks(self, saved: SavedMusic) -> None:
        if saved.change or any(track.change for track in saved.outgoing):
            raise ValueError("only a track of `following` can have a `change`")
        changes = [track.change for track in saved.following]
        if not all(change and (change.queued or not index) for index, change in enumerate(changes)):
            raise ValueError("each track of `following` needs a `change`, and only the first may be not `queued`")
        self._outgoing = [
            self._dying(track) for track in ([*saved.outgoing, saved] if saved.stopped else saved.outgoing)
        ]
        self._tracks = [
            self._track(track) for track in (saved.following if saved.stopped else [saved, *saved.following])
        ]

    def _dying(self, saved: SavedTrack) -> Track:
        track = self._track(saved)
        track.has_begun = True
        track.has_taken_over = not saved.called_off
        if out := saved.exit:
            track.plan.fade_out = FadeOut(out.lap, out.joins, self._frame(out.fade_at), round(out.fade * self._rate))
        return track

    def _track(self, saved: SavedTrack) -> Track:
        if unknown := saved.settings.keys() - SETTING_TYPES.keys():
            raise ValueError(f"`piece` has the unknown field {min(unknown)!r}")
        given = given_options(saved.options) | saved.settings
        request, settings = self._resolve(saved.clip, given)
        how = saved.change or SavedChange()
        change = Change(how.on, how.fade, how.in_step, how.queued)
        track = self._deck.make_track(given, request, settings, load_variation(saved.draw), change)
        track.saved_start = load_start(saved)
        track.entry_frame = None if saved.entry is None else self._frame(saved.entry)
        track.switch_frame = None if how.switch_at is None else self._frame(how.switch_at)
        track.anchor = self._frame(how.anchor)
        track.has_begun = how.begun
        track.beats.next = saved.next_beat
        track.beats.extra_bars = saved.extra_bars
        loops = request.options.loop if saved.voice is None or saved.voice.loop is None else saved.voice.loop
        track.plan.last_lap = None if loops else saved.last_lap or 0
        for name, layer in saved.layers.items():
            if fader := track.plan.faders.get(name):  # The catalogue may have lost the layer since.
                self._load_layer(layer, fader, settings)
        return track

    def _resolve(self, clip: str, given: dict[str, object]) -> tuple[Request, MusicSettings]:
        try:
            return resolve_track(self._deck.parts, clip, given)
        except ValueError:
            if "bars" in given:
                raise
            # The catalogue may have gained `bars` since, which the game's own keywords rule out.
            return resolve_track(self._deck.parts, clip, given | {"bars": None})

    def _load_layer(self, saved: SavedLayer, fader: Fader, settings: MusicSettings) -> None:
        fader.move = self._move(saved.move)
        fader.on = saved.on
        fader.asked_fade = saved.asked_fade
        if saved.pending and (saved.on == "end" or settings.bpm):
            fader.pending = self._move(saved.pending)

    def _move(self, saved: SavedMove) -> Move:
        return Move(saved.origin, saved.target, round(saved.at * self._rate), round(saved.seconds * self._rate))
