"""The music's part of a snapshot. Every place is in seconds along a track's laps, laid end to end."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

from ecs_audio.clips.music_settings import PIECE_TYPES
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.music.music import On
from ecs_audio.options import Count, Gain, Name, Seconds, given_options, storable
from ecs_audio.world.saves.progress import (
    Saved,
    SavedDraw,
    SavedOptions,
    SavedProgress,
    as_json,
    load_start,
    load_variation,
    save_start,
    save_variation,
)

if TYPE_CHECKING:
    from ecs_audio.mixer.music.deck import Deck
    from ecs_audio.mixer.music.fader import Move
    from ecs_audio.mixer.music.track import Track

_Place = Annotated[float, Meta(ge=-1e8, le=1e8)]


class SavedMove(Saved):
    """A fade of a layer."""

    origin: Gain
    target: Gain
    at: _Place
    seconds: Seconds


class SavedLayer(Saved):
    """A layer's gain or fade, and any fade that waits for the boundary `on`."""

    move: SavedMove
    pending: SavedMove | None = None
    on: On = "beat"


class SavedChange(Saved):
    """How a track is to take over, and at which place of the one before."""

    on: On | None = None
    fade: Seconds = 0.0
    in_step: bool = False
    queued: bool = False
    mark: _Place | None = None
    anchor: Seconds = 0.0
    """The place of its own that lands there."""
    begun: bool = False


class SavedExit(Saved):
    """How a track that has handed over dies away: after a last lap, or by a fade from a place."""

    lap: Count | None = None
    joins: bool = False
    fade_at: _Place = 0.0
    fade: Seconds = 0.0


class SavedTrack(SavedProgress, kw_only=True):
    """One track. `piece` has the fields of a piece that were given as keywords."""

    clip: Name
    options: SavedOptions
    draw: SavedDraw
    piece: dict[str, Any] = msgspec.field(default_factory=dict)
    layers: dict[Name, SavedLayer] = msgspec.field(default_factory=dict)
    last_lap: Count | None = None
    change: SavedChange | None = None
    exit: SavedExit | None = None


class SavedMusic(SavedTrack, kw_only=True):
    """The track that is playing, those that follow it, and those that are dying away.

    If it has been `stopped`, it is itself dying away.
    """

    following: Annotated[list[SavedTrack], Meta(max_length=10_001)] = msgspec.field(default_factory=list)
    outgoing: Annotated[list[SavedTrack], Meta(max_length=65_535)] = msgspec.field(default_factory=list)
    stopped: bool = False


def save_music(core: Core, positions: bool) -> dict[str, Any] | None:
    """As JSON would give a `SavedMusic` back."""
    if (deck := core.deck) is None:
        return None
    deck.catch_up()
    tracks = [_save_track(core, track, positions, follows=index > 0) for index, track in enumerate(deck.tracks)]
    outgoing = [_save_outgoing(core, track) for track in deck.outgoing if positions and track.has_begun]
    if not (tracks or outgoing):
        return None
    saved = tracks[0] if tracks else {**outgoing.pop(), "stopped": True}
    return saved | {name: some for name, some in (("following", tracks[1:]), ("outgoing", outgoing)) if some}


def _save_track(core: Core, track: "Track", positions: bool, follows: bool) -> dict[str, Any]:
    rate = core.voices.frequency
    given = track.given
    arrangement = track.arrangement
    options = storable({name: value for name, value in given.items() if name not in PIECE_TYPES})
    saved: dict[str, Any] = {"clip": track.name, "options": options, "draw": save_variation(track.variation)}
    if piece := {name: value for name, value in given.items() if name in PIECE_TYPES}:
        saved["piece"] = as_json(piece)
    start = track.resume
    if track.voice and track.handle:
        track.playhead.read(True)
        start = core.admission.capture.start_of(track.voice, positions=positions)
        if arrangement:
            start = msgspec.structs.replace(start, seconds=track.playhead.frame / rate if positions else None)
    if start:
        saved |= save_start(start)
    layers = {}
    for name, fader in track.faders.items():
        if positions and (fader.move.frames or fader.pending or fader.target):
            pending = fader.pending and _save_move(fader.pending, rate)
            layers[name] = as_json(SavedLayer(_save_move(fader.move, rate), pending, fader.on))
        elif fader.target:
            layers[name] = as_json(SavedLayer(SavedMove(fader.target, fader.target, 0.0, 0.0)))
    if layers:
        saved["layers"] = layers
    if positions and arrangement and arrangement.last_lap:
        saved["last_lap"] = arrangement.last_lap
    if follows:
        mark = track.mark / rate if positions and track.mark is not None and track.mark < 1e8 * rate else None
        saved["change"] = as_json(SavedChange(*track.change, mark, track.anchor / rate, positions and track.has_begun))
    return saved


def _save_move(move: "Move", rate: int) -> SavedMove:
    return SavedMove(move.origin, move.target, move.begin / rate, min(1e8, move.frames / rate))


def _save_outgoing(core: Core, track: "Track") -> dict[str, Any]:
    saved = _save_track(core, track, True, follows=False)
    rate = core.voices.frequency
    exit = track.arrangement.exit if track.arrangement else None
    if exit and (exit.lap is not None or exit.fade_frames):
        saved["exit"] = as_json(SavedExit(exit.lap, exit.joins, exit.fade_at / rate, exit.fade_frames / rate))
    return saved


def prepare_music(core: Core, saved: SavedMusic | None) -> Callable[[], None]:
    """Checks the music and changes nothing. Returns what puts it on, for when the groups have been restored."""
    if saved is None:
        return lambda: core.deck.restore([], []) if core.deck else None
    deck = core.open_deck()
    rate = core.voices.frequency
    if saved.change or any(not each.change or not each.change.queued for each in saved.following[1:]):
        raise ValueError("only the first of `following` can be a `change` that is not queued")
    tracks = [_load_track(deck, each, rate) for each in (saved, *saved.following)]
    outgoing = [_load_track(deck, each, rate) for each in saved.outgoing]
    if saved.stopped:
        outgoing.append(tracks.pop(0))
    return functools.partial(deck.restore, outgoing, tracks)


def _load_track(deck: "Deck", saved: SavedTrack, rate: int) -> "Track":
    # Here, so that a game with no music never imports these.
    from ecs_audio.mixer.music.arrangement import FadeOut
    from ecs_audio.mixer.music.fader import Move
    from ecs_audio.mixer.music.track import Change

    def load_move(move: SavedMove) -> Move:
        return Move(move.origin, move.target, round(move.at * rate), round(move.seconds * rate))

    if unknown := saved.piece.keys() - PIECE_TYPES.keys():
        raise ValueError(f"`piece` has the unknown field {min(unknown)!r}")
    given = given_options(saved.options) | saved.piece
    change = saved.change or SavedChange()
    how = Change(change.on, change.fade, change.in_step, change.queued)
    request, piece = deck.resolve(saved.clip, given)
    track = deck.make_track(given, request, piece, how, request.refit(load_variation(saved.draw)))
    track.resume = start = msgspec.structs.replace(load_start(saved), equal_power=True)
    track.mark = None if change.mark is None else round(change.mark * rate, 6)
    track.anchor = round(change.anchor * rate, 6)
    track.has_begun = change.begun or not saved.change
    loops = start.state.loop if start.state and start.state.loop is not None else track.request.options.loop
    track.last_lap = None if loops else saved.last_lap or 0
    if exit := saved.exit:
        track.exit = FadeOut(exit.lap, exit.joins, round(exit.fade_at * rate, 6), round(exit.fade * rate))
    for name, layer in saved.layers.items():
        if fader := track.faders.get(name):  # The catalogue may have lost it since.
            fader.move = load_move(layer.move)
            fader.on = layer.on
            is_timed = layer.on == "end" or track.piece.bpm
            fader.pending = load_move(layer.pending) if layer.pending and is_timed else None
    return track
