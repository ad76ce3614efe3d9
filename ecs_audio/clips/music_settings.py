"""What a catalogue or a call says of a piece of music: its tempo, its loop and its layers."""

from collections.abc import Mapping
from typing import Annotated, Any, Protocol, get_type_hints

import msgspec
from msgspec import Meta

from ecs_audio.options import Name, Seconds, checked

MAX_LAYERS = 32
MAX_TAIL_LAPS = 64


class MusicSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The fields that `music.play` takes beside the play options."""

    bpm: Annotated[float, Meta(ge=1, le=2000)] | None = None
    beats_per_bar: Annotated[int, Meta(ge=1, le=256)] = 4
    first_beat: Seconds = 0.0
    bars: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    layers: dict[Name, Name] = {}


PIECE_TYPES: dict[str, Any] = get_type_hints(MusicSettings, include_extras=True)
PLAIN = MusicSettings()


class Length(Protocol):
    """A file, or a clip's content."""

    @property
    def frames(self) -> int: ...
    @property
    def frequency(self) -> int: ...
    @property
    def loop_points(self) -> tuple[int, int] | None: ...


def parse_piece(given: Mapping[str, Any], base: MusicSettings, end: float | None) -> MusicSettings:
    """`base` with the given fields. `end` is the play option. Raises ValueError, which names the field."""
    fields = {name: checked(name, value, PIECE_TYPES[name]) for name, value in given.items() if name != "layers"}
    if "layers" in given:
        layers = given["layers"]
        if not isinstance(layers, Mapping) or len(layers) > MAX_LAYERS:
            raise ValueError(f"layers cannot be {layers!r:.80}: give a table of up to {MAX_LAYERS} names and paths")
        fields["layers"] = {
            checked("a name in layers", name, Name): checked(f"the layer {name!r:.80}", path, Name)
            for name, path in layers.items()
        }
    piece = msgspec.structs.replace(base, **fields) if fields else base
    if piece.bars and not piece.bpm:
        raise ValueError("bars needs a bpm")
    if piece.bars and end is not None:
        raise ValueError("end cannot be given with bars, which sets where the loop ends")
    return piece


def loop_in_bars(piece: MusicSettings, track: Length, loop_start: float | None) -> tuple[float, float]:
    """For a piece with `bars`: the seconds at which its loop starts, and those that a lap takes."""
    assert piece.bars and piece.bpm
    if loop_start is None:
        loop_start = track.loop_points[0] / track.frequency if track.loop_points else piece.first_beat
    return loop_start, piece.bars * piece.beats_per_bar * 60 / piece.bpm


def check_lengths(piece: MusicSettings, track: Length, layers: Mapping[str, Length], loop_start: float | None) -> None:
    """Raises ValueError for a piece that does not fit its files."""
    seconds = track.frames / track.frequency
    for name, layer in layers.items():
        own = layer.frames / layer.frequency
        if abs(own - seconds) > 1.001 / min(layer.frequency, track.frequency):
            raise ValueError(
                f"the layer {name!r} is {own:.5f} s long and its track {seconds:.5f} s: layers must have one length"
            )
    if piece.first_beat and piece.first_beat >= seconds:
        raise ValueError(f"first_beat ({piece.first_beat:g} s) is past the end of the file, at {seconds:.3f} s")
    if piece.bars and piece.bpm:
        start, lap = loop_in_bars(piece, track, loop_start)
        loop = f"bars ({piece.bars}) at {piece.bpm:g} bpm end at {start + lap:.3f} s"
        if start + lap - seconds >= 60 / piece.bpm:  # An editor may have trimmed a rest from the last beat.
            raise ValueError(f"{loop}, past the end of the file, at {seconds:.3f} s")
        if seconds - start - lap > MAX_TAIL_LAPS * lap:
            raise ValueError(f"{loop}, so the rest of the file would ring over more than {MAX_TAIL_LAPS} laps")
