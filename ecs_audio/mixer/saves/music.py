"""The music's part of a snapshot. Every place is in seconds along a track's laps, laid end to end."""

import functools
from collections.abc import Callable

import msgspec

from ecs_audio.clips.music_settings import PIECE_TYPES
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.music.arrangement import FadeOut
from ecs_audio.mixer.music.deck import Deck
from ecs_audio.mixer.music.fader import Move
from ecs_audio.mixer.music.track import Change, Track
from ecs_audio.mixer.saves.progress import load_start, load_variation, save_options, save_start, save_variation
from ecs_audio.mixer.saves.schema import SavedChange, SavedExit, SavedLayer, SavedMove, SavedMusic, SavedTrack
from ecs_audio.options import given_options


def save_music(core: Core, positions: bool) -> SavedMusic | None:
    deck = core.deck
    deck.catch_up()
    tracks = [_save_track(core, track, positions, follows=index > 0) for index, track in enumerate(deck.tracks)]
    outgoing = [_save_outgoing(core, track) for track in deck.outgoing if positions and track.has_begun]
    if not (tracks or outgoing):
        return None
    first = tracks[0] if tracks else outgoing.pop()
    return SavedMusic(**msgspec.structs.asdict(first), following=tracks[1:], outgoing=outgoing, stopped=not tracks)


def _save_track(core: Core, track: Track, positions: bool, follows: bool) -> SavedTrack:
    rate = core.voices.frequency
    given = track.given
    arrangement = track.arrangement
    saved = SavedTrack(
        clip=track.name,
        options=save_options({name: value for name, value in given.items() if name not in PIECE_TYPES}),
        draw=save_variation(track.variation),
        settings={name: value for name, value in given.items() if name in PIECE_TYPES},
    )
    start = track.resume
    if track.voice and track.handle:
        track.playhead.read(True)
        start = core.admission.capture.start_of(track.voice, positions=positions)
        if arrangement:
            start = msgspec.structs.replace(start, seconds=track.playhead.frame / rate if positions else None)
    if start:
        save_start(start, saved)
    for name, fader in track.faders.items():
        if positions and (fader.move.frames or fader.pending or fader.target):
            pending = _save_move(fader.pending, rate) if fader.pending else None
            saved.layers[name] = SavedLayer(_save_move(fader.move, rate), pending, fader.on)
        elif fader.target:
            saved.layers[name] = SavedLayer(SavedMove(fader.target, fader.target, 0.0, 0.0))
    if positions and arrangement and arrangement.last_lap:
        saved.last_lap = arrangement.last_lap
    if follows:
        mark = track.mark / rate if positions and track.mark is not None and track.mark < 1e8 * rate else None
        saved.change = SavedChange(*track.change, mark, track.anchor / rate, positions and track.has_begun)
    return saved


def _save_move(move: Move, rate: int) -> SavedMove:
    return SavedMove(move.origin, move.target, move.begin / rate, min(1e8, move.frames / rate))


def _save_outgoing(core: Core, track: Track) -> SavedTrack:
    saved = _save_track(core, track, True, follows=False)
    rate = core.voices.frequency
    exit = track.arrangement.exit if track.arrangement else None
    if exit and (exit.lap is not None or exit.fade_frames):
        saved.exit = SavedExit(exit.lap, exit.joins, exit.fade_at / rate, exit.fade_frames / rate)
    return saved


def prepare_music(core: Core, saved: SavedMusic | None) -> Callable[[], None]:
    """Checks the music and changes nothing. Returns what puts it on, for when the groups have been restored."""
    if saved is None:
        return lambda: core.deck.restore([], [])
    deck = core.deck
    rate = core.voices.frequency
    if saved.change or any(not each.change or not each.change.queued for each in saved.following[1:]):
        raise ValueError("only the first of `following` can be a `change` that is not queued")
    tracks = [_load_track(deck, each, rate) for each in (saved, *saved.following)]
    outgoing = [_load_track(deck, each, rate) for each in saved.outgoing]
    if saved.stopped:
        outgoing.append(tracks.pop(0))
    return functools.partial(deck.restore, outgoing, tracks)


def _load_track(deck: Deck, saved: SavedTrack, rate: int) -> Track:
    def load_move(move: SavedMove) -> Move:
        return Move(move.origin, move.target, round(move.at * rate), round(move.seconds * rate))

    if unknown := saved.settings.keys() - PIECE_TYPES.keys():
        raise ValueError(f"`piece` has the unknown field {min(unknown)!r}")
    given = given_options(saved.options) | saved.settings
    change = saved.change or SavedChange()
    how = Change(change.on, change.fade, change.in_step, change.queued)
    request, piece = deck.resolve(saved.clip, given)
    track = deck.make_track(given, request, piece, how, request.refit(load_variation(saved.draw)))
    track.resume = start = msgspec.structs.replace(load_start(saved), equal_power=True)
    track.mark = None if change.switch_at is None else round(change.switch_at * rate, 6)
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
