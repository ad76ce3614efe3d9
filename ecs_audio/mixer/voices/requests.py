"""From what was asked for to what will play: catalogue entries, and what is drawn at random."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from ecs_audio.clips.archives import Traversable, is_archived, name_member
from ecs_audio.clips.catalogue import Catalogue, CatalogueEntry
from ecs_audio.clips.clip import Clip
from ecs_audio.mixer.buses.defaults import options_left_to
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.names import clip_path
from ecs_audio.options import ParsedOptions, PlayOptions, checked_name, parse_options, starts_positioned

ClipLike = Clip | str | os.PathLike[str] | Traversable | int


class Variation(msgspec.Struct, frozen=True, gc=False):
    """What chance decided for one voice: its file, factors for its pitch and gain, and a share of `start_variance`."""

    path: str
    pitch: float = 1.0
    gain: float = 1.0
    start: float = 0.0


class Request(msgspec.Struct, gc=False):
    """A clip and its options, checked, with a catalogue's filled in."""

    name: str
    options: PlayOptions
    positioned: bool
    """How its voice starts."""
    entry: CatalogueEntry | None = None
    gain: float = 1.0
    """The factor that the catalogue gives, as it does for `pitch`."""
    pitch: float = 1.0
    asked: tuple[Mapping[str, Any], Mapping[str, Any] | None] | None = None
    """With an entry: the given options and the defaults, to resolve again if the entry is edited."""
    inherited: Mapping[str, Any] = {}
    """The defaults that its group had, which hold for as long as its voice does."""

    @property
    def stream(self) -> bool | None:
        return self.entry.stream if self.entry and self.options.stream is None else self.options.stream

    def refit(self, drawn: Variation) -> Variation:
        """Fits an earlier draw to this request: if the entry has lost that file, its first is played instead."""
        if self.entry is None or drawn.path in self.entry.paths:
            return drawn
        return msgspec.structs.replace(drawn, path=self.entry.paths[0])


def name_of(clip: Any) -> str:
    if type(clip) is str:
        return checked_name("clip", clip)
    if isinstance(clip, Clip):
        return clip.path
    if type(clip) is int:
        path = clip_path(clip)
        if path is None:
            raise ValueError(f"no clip has the id {clip}")
        return path
    return checked_name("clip", name_member(clip) if is_archived(clip) else clip)


def require_no_repeat(given: Mapping[str, Any]) -> None:
    if given.get("every") is not None:
        raise ValueError("only a Sound repeats: put Sound(clip, every=...) on an entity")


class Resolver:
    """Holds the catalogue and the mixer's random stream."""

    def __init__(self, catalogue: Catalogue | None, seed: Any, geometry: Geometry, groups: Groups) -> None:
        self.catalogue: dict[str, CatalogueEntry] = dict(catalogue or {})
        self.last_variants: dict[str, int] = {}
        self._geometry = geometry
        self._groups = groups
        if seed is not None:
            self.reseed(seed)

    @functools.cached_property
    def random(self) -> "np.random.Generator":
        """With no seed, it is made at the first draw: `numpy.random` would add 10 ms and 8 MB to every start."""
        return np.random.default_rng()

    def reseed(self, seed: Any) -> None:
        self.random = np.random.default_rng(seed)
        self.last_variants = {}

    def resolve(
        self,
        clip: ClipLike,
        given: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
        schema: Any = ParsedOptions,
        inherited: Mapping[str, Any] | None = None,
    ) -> Request:
        """Raises ValueError or TypeError, and changes nothing.

        What is `given` wins over the catalogue, that over `defaults`, and they over what is `inherited`, which unless
        passed is the present defaults of the voice's group.
        """
        name = name_of(clip)
        entry = None if isinstance(clip, Clip) else self.catalogue.get(name)
        if entry is not None or defaults:
            asked = (dict(given), defaults)
            declared = {**entry.options, "gain": 1.0, "pitch": 1.0} if entry else {}
            given = {**(defaults or {}), **declared, **given}
        options = parse_options(given, schema)
        if inherited is None:
            inherited = self._groups.defaults_for(options.group)
        if inherited:
            left = options_left_to(inherited, given)
            if not (options.ref_distance or options.max_distance):
                left |= self._geometry.missing_distance(left.get("ref_distance"), left.get("max_distance"))
            options = msgspec.structs.replace(options, **left)  # type: ignore[type-var]
        if options.ref_distance or options.max_distance:
            self._geometry.distances(options)
        positioned = starts_positioned(given)
        if entry is None:
            return Request(name, options, positioned, inherited=inherited)
        gain = entry.options.get("gain", 1.0)
        pitch = entry.options.get("pitch", 1.0)
        return Request(name, options, positioned, entry, gain, pitch, asked, inherited)

    def files_of(self, clip: ClipLike) -> tuple[tuple[str, ...], bool | None]:
        """The names of the clips that it may play, and whether the catalogue has them streamed."""
        name = name_of(clip)
        entry = None if isinstance(clip, Clip) else self.catalogue.get(name)
        return (entry.files, entry.stream) if entry else ((name,), None)

    def vary(self, request: Request) -> Variation:
        """Draws a variation. Refused voices draw too, so that a server and its clients stay in step."""
        options = request.options
        path = request.name if request.entry is None else self._draw_path(request.name, request.entry.paths)
        if not (options.pitch_variance or options.gain_variance or options.start_variance):
            return Variation(path)
        draw = self.random.random
        pitch = 1.0 + options.pitch_variance * (2.0 * draw() - 1.0) if options.pitch_variance else 1.0
        gain = 1.0 + options.gain_variance * (2.0 * draw() - 1.0) if options.gain_variance else 1.0
        start = draw() if options.start_variance else 0.0
        return Variation(path, pitch, gain, start)

    def _draw_path(self, name: str, paths: Sequence[str]) -> str:
        """Any variant but the one that was drawn last."""
        if len(paths) == 1:
            return paths[0]
        last = self.last_variants.get(name)
        if last is None:
            index = int(self.random.random() * len(paths))
        else:
            index = (last + 1 + int(self.random.random() * (len(paths) - 1))) % len(paths)
        self.last_variants[name] = index
        return paths[index]
