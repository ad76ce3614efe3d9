"""From what was asked for to what will play: catalogue entries, variants and pitch draws."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from ecs_audio.clips.catalogue import Catalogue, CatalogueEntry
from ecs_audio.clips.clip import Clip
from ecs_audio.mixer.keys import Keys
from ecs_audio.mixer.space import Space
from ecs_audio.names import clip_path
from ecs_audio.options import (
    MAX_GAIN,
    MAX_NAME,
    MAX_PITCH,
    MIN_PITCH,
    ParsedOptions,
    PlayOptions,
    checked_name,
    parse_options,
)

ClipLike = Clip | str | os.PathLike[str] | int


class Draw(msgspec.Struct, frozen=True, gc=False):
    """What chance decided."""

    path: str
    pitch: float


class Cast(msgspec.Struct, gc=False):
    """A checked request."""

    name: str
    options: PlayOptions
    keys: tuple[str, ...]
    entry: CatalogueEntry | None = None
    gain: float = 1.0
    """What the catalogue multiplies by."""
    pitch: float = 1.0

    def gain_for(self, gain: float) -> float:
        gain *= self.gain
        return gain if gain < MAX_GAIN else MAX_GAIN

    def pitch_for(self, pitch: float, draw: Draw) -> float:
        pitch *= self.pitch * draw.pitch
        return MIN_PITCH if pitch < MIN_PITCH else MAX_PITCH if pitch > MAX_PITCH else pitch


def name_of(clip: Any) -> str:
    if isinstance(clip, Clip):
        return clip.path
    if type(clip) is int:
        path = clip_path(clip)
        if path is None:
            raise ValueError(f"no clip has the id {clip}")
        return path
    return checked_name("clip", clip)


class Casting:
    def __init__(self, catalogue: Catalogue | None, seed: Any, keys: Keys, space: Space) -> None:
        self.catalogue: dict[str, CatalogueEntry] = dict(catalogue or {})
        self.random = np.random.default_rng(seed)
        self.last_variants: dict[str, int] = {}
        self._space = space
        for id, entry in self.catalogue.items():
            keys.set_limit(id, entry.limit)

    def cast(
        self,
        clip: ClipLike,
        given: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
        schema: Any = ParsedOptions,
    ) -> Cast:
        """Raises ValueError or TypeError, and changes nothing."""
        if isinstance(clip, Clip):
            name, entry = clip.path, None
        else:
            name = clip if type(clip) is str and 0 < len(clip) <= MAX_NAME else name_of(clip)
            entry = self.catalogue.get(name)
        if entry is not None or defaults:
            declared = {**entry.options, "gain": 1.0, "pitch": 1.0} if entry else {}
            given = {**(defaults or {}), **declared, **given}
        options = parse_options(given, schema)
        if options.ref_distance or options.max_distance:
            self._space.window(options)
        keys = (options.key,) if options.key else ()
        if entry is None:
            return Cast(name, options, keys)
        own_key = (name,) if entry.limit and name != options.key else ()
        return Cast(
            name, options, keys + own_key, entry, entry.options.get("gain", 1.0), entry.options.get("pitch", 1.0)
        )

    def draw(self, cast: Cast) -> Draw:
        """Drawn whether or not the voice is then admitted, so that a server and its clients stay in step."""
        path, variance = cast.name, cast.options.pitch_variance
        if cast.entry is not None:
            paths, index = cast.entry.paths, 0
            if len(paths) > 1:
                last = self.last_variants.get(cast.name)
                choices = len(paths) if last is None else len(paths) - 1
                index = (int(self.random.random() * choices) + (0 if last is None else last + 1)) % len(paths)
                self.last_variants[cast.name] = index
            path = paths[index]
        return Draw(path, 1.0 + variance * (2.0 * self.random.random() - 1.0) if variance else 1.0)
