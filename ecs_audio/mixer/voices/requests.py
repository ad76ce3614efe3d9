"""From what was asked for to what will play: catalogue entries, and what is drawn at random."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from ecs_audio.clips.archives import is_archived, name_member
from ecs_audio.clips.catalogue import Catalogue, CatalogueEntry
from ecs_audio.clips.clip import Clip
from ecs_audio.clips.formats.source import Traversable
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.voices.random_stream import RandomStream
from ecs_audio.names import clip_path
from ecs_audio.options import MAX_NAME, ParsedOptions, PlayOptions, asks_for_place, checked_name, parse_options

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
    entry: CatalogueEntry | None = None
    gain: float = 1.0
    """What the catalogue multiplies by."""
    pitch: float = 1.0
    asked: tuple[Mapping[str, Any], Mapping[str, Any] | None] | None = None
    """With an entry: the given options and the defaults, to resolve again if the entry is edited."""

    @property
    def stream(self) -> bool | None:
        return self.entry.stream if self.entry and self.options.stream is None else self.options.stream

    def refit(self, drawn: Variation) -> Variation:
        """An earlier draw. If the catalogue has since dropped its file, the entry's first takes its place."""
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


class Resolver:
    """Holds the catalogue and the mixer's random stream."""

    def __init__(self, catalogue: Catalogue | None, seed: Any, geometry: Geometry) -> None:
        self.catalogue: dict[str, CatalogueEntry] = dict(catalogue or {})
        self.last_variants: dict[str, int] = {}
        self._geometry = geometry
        self.random = RandomStream(seed)

    def reseed(self, seed: Any) -> None:
        self.random = RandomStream(seed)
        self.last_variants = {}

    def resolve(
        self,
        clip: ClipLike,
        given: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
        schema: Any = ParsedOptions,
        parsed: PlayOptions | None = None,
    ) -> Request:
        """Raises ValueError or TypeError, and changes nothing. `parsed` is `given`, if that has been checked."""
        if isinstance(clip, Clip):
            name = clip.path
            entry = None
        else:
            name = clip if type(clip) is str and 0 < len(clip) <= MAX_NAME else name_of(clip)
            entry = self.catalogue.get(name)
        if entry is not None or defaults:
            asked = (dict(given), defaults)
            parsed = None
            declared = {**entry.options, "gain": 1.0, "pitch": 1.0} if entry else {}
            given = {**(defaults or {}), **declared, **given}
        options = parsed or parse_options(given, schema)
        if options.ref_distance or options.max_distance:
            self._geometry.distances(options)
        positioned = options.spatial
        if positioned is None:
            positioned = True if options.x or options.y or options.z or options.extent else asks_for_place(given)
        if entry is None:
            return Request(name, options, positioned)
        gain = entry.options.get("gain", 1.0)
        pitch = entry.options.get("pitch", 1.0)
        return Request(name, options, positioned, entry, gain, pitch, asked)

    def files_of(self, clip: ClipLike) -> tuple[tuple[str, ...], bool | None]:
        """The names of the clips that it may play, and whether the catalogue has them streamed."""
        name = name_of(clip)
        entry = None if isinstance(clip, Clip) else self.catalogue.get(name)
        return (entry.files, entry.stream) if entry else ((name,), None)

    def vary(self, request: Request) -> Variation:
        """Drawn whether or not the voice is then admitted, so that a server and its clients stay in step."""
        path = request.name
        options = request.options
        if request.entry is not None:
            paths = request.entry.paths
            index = 0
            if len(paths) > 1:
                last = self.last_variants.get(request.name)
                choices = len(paths) if last is None else len(paths) - 1
                index = (int(self.random.draw() * choices) + (0 if last is None else last + 1)) % len(paths)
                self.last_variants[request.name] = index
            path = paths[index]
        return Variation(
            path,
            1.0 + options.pitch_variance * (2.0 * self.random.draw() - 1.0) if options.pitch_variance else 1.0,
            1.0 + options.gain_variance * (2.0 * self.random.draw() - 1.0) if options.gain_variance else 1.0,
            self.random.draw() if options.start_variance else 0.0,
        )
