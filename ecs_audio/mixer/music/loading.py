"""Loading the files of a track, and checking that they fit its settings."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.music_settings import (
    PLAIN,
    SETTING_TYPES,
    MusicSettings,
    check_lengths,
    parse_settings,
    uneven_layers,
)
from ecs_audio.errors import LoadError
from ecs_audio.mixer.music.parts import MixerParts
from ecs_audio.mixer.voices.requests import ClipLike, Request, Variation, name_of, require_no_repeat
from ecs_audio.options import PlayOptions

log = logging.getLogger("ecs_audio")

_DEFAULTS = {"loop": True, "group": "music"}


def resolve_track(parts: MixerParts, clip: ClipLike, given: Mapping[str, Any]) -> tuple[Request, MusicSettings]:
    """Parts the keywords of a call into play options and settings. Raises ValueError or TypeError for a bad one."""
    require_no_repeat(given)
    options = {name: value for name, value in given.items() if name not in SETTING_TYPES}
    fields = {name: value for name, value in given.items() if name in SETTING_TYPES}
    options["every"] = None  # A catalogue entry that repeats plays as any other track.
    request = parts.resolver.resolve(clip, options, _DEFAULTS, inherited={})  # Music takes no group defaults.
    if isinstance(layers := fields.get("layers"), Mapping):
        fields["layers"] = {name: _path_of_layer(name, layer) for name, layer in layers.items()}
    return request, parse_settings(fields, request.entry.music if request.entry else PLAIN, request.options.end)


def _path_of_layer(name: object, clip: Any) -> str:
    try:
        return name_of(clip)
    except ValueError as error:
        raise ValueError(f"the layer {name!r:.80}: {error}") from None


def load_layers(
    parts: MixerParts, request: Request, settings: MusicSettings, track: Content, options: PlayOptions
) -> tuple[MusicSettings, list[Content]] | None:
    """The settings without any layer that cannot be read, and the track's content followed by each layer's.

    Returns None if the track itself cannot be read, and raises ValueError for a misfit.
    """
    layers = {}
    for name, path in settings.layers.items():
        loaded = parts.admission.fetch(request, Variation(path))
        if loaded and measure(loaded[1]):
            layers[name] = loaded[1]
    settings = msgspec.structs.replace(settings, layers={name: settings.layers[name] for name in layers})
    contents = [track, *layers.values()]
    try:
        if (settings.bpm or layers) and any(type(content) is FeedContent for content in contents):
            raise ValueError("a feed can have neither a bpm nor layers, nor be a layer")
        if (settings.bars or layers) and not measure(track):
            return None
        check_lengths(settings, track, options.loop_start)
    except ValueError as error:
        raise ValueError(f"the music {request.name!r}: {error}") from None
    for warning in uneven_layers(settings, track, layers, options.loop_start):
        parts.warn_once(f"In the music {request.name!r}, {warning}.")
    return settings, contents


def load_what_fits(
    parts: MixerParts, request: Request, settings: MusicSettings, track: Content
) -> tuple[MusicSettings, list[Content]]:
    """For when no call could raise: gives up the loop in bars, then the layers, then the tempo, until the rest fits."""
    without_bars = msgspec.structs.replace(settings, bars=None, first_beat=0.0)
    without_layers = msgspec.structs.replace(settings, layers={})
    for attempt in (settings, without_bars, without_layers, msgspec.structs.replace(without_bars, layers={})):
        try:
            if files := load_layers(parts, request, attempt, track, request.options):
                return files
        except ValueError as error:
            parts.warn_once(f"A setting was ignored for {error}")
    return PLAIN, [track]


def measure(content: Content) -> bool:
    """Makes exact a length that a header only hints at. Returns False, with a warning, if the file cannot be read."""
    if content.exact or not content.file:
        return True
    try:
        with content.file.reopen() as reader:
            frames = reader.measure()
    except LoadError as error:
        log.warning("%s", error)
        return False
    content.frames = frames
    content.file.frames = frames
    content.exact = True
    content.file.exact = True
    return True
