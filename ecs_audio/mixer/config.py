"""A mixer's settings, and their ranges."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, get_type_hints

from msgspec import Meta

from ecs_audio.clips.archives import Traversable, is_archived
from ecs_audio.clips.catalogue import Catalogue
from ecs_audio.mixer.space.geometry import Axes
from ecs_audio.options import Distance, DopplerFactor, Fraction, checked
from ecs_audio_backends.allocation import Format
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.engine.control.rows import MAX_LISTENERS

Quality = Literal["cubic", "high"]
VoiceCount = Annotated[int, Meta(ge=1, le=65535)]


def require_headphones(hrtf: bool, channels: int) -> None:
    if hrtf and channels != 2:
        raise ValueError(f"hrtf is for headphones, so it needs channels=2, not {channels}")


class AudioKeywords(TypedDict, total=False):
    """The arguments of `Audio` as keywords of `install`, for type checkers. A test holds the two together."""

    frequency: int
    channels: int
    max_voices: int
    stream_seconds: float
    backend: Backend | None
    device: int | str | None
    reconnect: bool
    limiter: bool
    seed: Any
    root: str | os.PathLike[str] | Traversable | None
    cache_bytes: int
    catalogue: Catalogue | Mapping[str, Any] | str | os.PathLike[str] | Traversable | None
    axes: Axes
    scale: float | None
    hrtf: bool
    doppler: float
    quality: Quality
    air: float
    split_screen: bool
    pan_width: float
    watch: bool


@dataclass
class Config:
    """The checked arguments of `Audio`."""

    frequency: Annotated[int, Meta(ge=8000, le=192000)]
    channels: Literal[1, 2, 4, 6, 8]
    max_voices: VoiceCount
    stream_seconds: Annotated[float, Meta(ge=0)]
    device: int | str | None
    reconnect: bool
    limiter: bool
    seed: Any
    root: Any
    cache_bytes: Annotated[float, Meta(ge=0)]
    catalogue: Any
    axes: Axes
    scale: Distance | None
    hrtf: bool
    doppler: DopplerFactor
    quality: Quality
    air: Annotated[float, Meta(ge=0, le=100)]
    split_screen: bool
    pan_width: Fraction
    watch: bool

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            if kind is not Any:
                setattr(self, name, checked(name, getattr(self, name), kind))
        require_headphones(self.hrtf, self.channels)
        if not is_archived(self.root):
            self.root = Path() if self.root is None else Path(self.root).absolute()
        if isinstance(self.catalogue, str | os.PathLike):
            self.catalogue = Catalogue.load(self.catalogue, self.root)
        elif is_archived(self.catalogue):
            self.catalogue = Catalogue.load(self.catalogue)
        elif self.catalogue is not None and not isinstance(self.catalogue, Catalogue):
            self.catalogue = Catalogue(self.catalogue)

    @property
    def format(self) -> Format:
        return Format(
            frequency=self.frequency,
            channels=self.channels,
            voices=self.max_voices,
            limiter=self.limiter,
            hrtf=self.hrtf,
            high_quality=self.quality == "high",
            listeners=MAX_LISTENERS if self.split_screen else 1,
        )


_KINDS = get_type_hints(Config, include_extras=True)
