"""What a catalogue or a call says of a piece of music: its tempo, its loop and its layers."""

from collections.abc import Mapping
from typing import Annotated, Any, Protocol, get_type_hints

import msgspec
from msgspec import Meta

from ecs_audio.options import Name, Seconds, checked

MAX_LAYERS = 32
MAX_TAIL_LAPS = 64
UNEVEN_SECONDS = 0.1
"""Exported stems often differ by less than this, so only more is warned of."""


class MusicSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The fields that `music.play` takes beside the play options."""

    bpm: Annotated[float, Meta(ge=1, le=2000)] | None = None
    beats_per_bar: Annotated[int, Meta(ge=1, le=256)] = 4
    first_beat: Seconds = 0.0
    bars: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    layers: dict[Name, Name] = {}


SETTING_TYPES: dict[str, Any] = get_type_hints(MusicSettings, include_extras=True)
PLAIN = MusicSettings()


class Length(Protocol):
    """A file, or a clip's content."""

    @property
    def frames(self) -> int: ...
    @property
    def frequency(self) -> int: ...
    @property
    def loop_points(self) -> tuple[int, int] | None: ...


def parse_settings(given: Mapping[str, Any], base: MusicSettings, end: float | None) -> MusicSettings:
    """`base` with the given fields. `end` is the play option. Raises ValueError, which names the field."""
    fields = {name: checked(name, value, SETTING_TYPES[name]) for name, value in given.items() if name != "layers"}
    if "layers" in given:
        layers = given["layers"]
        if not isinstance(layers, Mapping) or len(layers) > MAX_LAYERS:
            raise ValueError(f"layers cannot be {layers!r:.80}: give a table of up to {MAX_LAYERS} names and paths")
        fields["layers"] = {
            checked("a name in layers", name, Name): checked(f"the layer {name!r:.80}", path, Name)
            for name, path in layers.items()
        }
    settings = msgspec.structs.replace(base, **fields) if fields else base
    if settings.bars and not settings.bpm:
        raise ValueError("bars needs a bpm")
    if settings.bars and end is not None:
        raise ValueError("end cannot be given with bars, which sets where the loop ends")
    return settings


def loop_in_bars(settings: MusicSettings, track: Length, loop_start: float | None) -> tuple[float, float]:
    """For a track with `bars`: the seconds at which its loop starts, and those that a lap takes."""
    assert settings.bars and settings.bpm
    if loop_start is None:
        loop_start = track.loop_points[0] / track.frequency if track.loop_points else settings.first_beat
    return loop_start, settings.bars * settings.beats_per_bar * 60 / settings.bpm


def uneven_layers(
    settings: MusicSettings, track: Length, layers: Mapping[str, Length], loop_start: float | None
) -> list[str]:
    """A warning for each layer whose length is far from its track's. None needs to ring on past the last bar."""
    seconds = track.frames / track.frequency
    needed = min(seconds, sum(loop_in_bars(settings, track, loop_start))) if settings.bars else seconds
    lengths = {name: layer.frames / layer.frequency for name, layer in layers.items()}
    return [
        f"the layer {name!r} is {own:.3f} s long and its track {seconds:.3f} s, so it is "
        + ("cut" if own > seconds else "padded with silence")
        for name, own in lengths.items()
        if not needed - UNEVEN_SECONDS <= own <= seconds + UNEVEN_SECONDS
    ]


def check_lengths(settings: MusicSettings, track: Length, loop_start: float | None) -> None:
    """Raises ValueError for settings that do not fit the track's file."""
    seconds = track.frames / track.frequency
    if settings.first_beat and settings.first_beat >= seconds:
        raise ValueError(f"first_beat ({settings.first_beat:g} s) is past the end of the file, at {seconds:.3f} s")
    if settings.bars and settings.bpm:
        start, lap = loop_in_bars(settings, track, loop_start)
        loop = f"bars ({settings.bars}) at {settings.bpm:g} bpm end at {start + lap:.3f} s"
        if start + lap - seconds >= 60 / settings.bpm:  # An editor may have trimmed a rest from the last beat.
            raise ValueError(f"{loop}, past the end of the file, at {seconds:.3f} s")
        if seconds - start - lap > MAX_TAIL_LAPS * lap:
            raise ValueError(f"{loop}, so the rest of the file would ring over more than {MAX_TAIL_LAPS} laps")
