"""What every decoder offers to the reader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from ecs_audio.clips.samples import Samples

CUT_SHORT = "it is cut short, so it ends early"
DAMAGED = "part of it is damaged, and is left out"


class Decoder(ABC):
    """Frames with all of the file's channels, and what the file says about them."""

    format: str
    frequency: int
    channels: int
    frames: int
    exact: bool
    """`frames` is the true length, and not a guess."""
    speakers: list[str]
    """The speaker of each channel, or none if the file does not say."""
    stores_floats = False
    """Its samples may be infinite, or not numbers."""
    loop: tuple[int, int] | None = None
    """From a sampler's chunk, with an exclusive end."""
    cue_points: Sequence[tuple[int, str]] = ()
    tags: Mapping[str, str] | None = None
    """By their names in lower case. None if they have not been read."""
    damage: str | None = None
    """What has been found wrong with the file so far."""
    damage_check: Callable[[], str | None] | None = None
    """A slower search for damage, which is run when the end is reached."""

    def confirm_length(self) -> None:  # noqa: B027
        """Corrects `frames` if the file is cut, where that takes too long to do for every file. Keeps the position."""

    @abstractmethod
    def read_into(self, out: Samples) -> int:
        """Fill `out` and return the number of frames, which is short only at the end or at a cut."""

    @abstractmethod
    def seek(self, frame: int) -> None:
        """Go to exactly this frame. Past the end there is nothing to read."""

    @abstractmethod
    def close(self) -> None: ...
