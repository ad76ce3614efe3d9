"""What `observe` returns."""

import os
from dataclasses import dataclass, field

from ecs_audio.mixer.base.reasons import Silence
from ecs_audio.mixer.link.plot import Map, Mark, save_map
from ecs_audio.mixer.monitor.audibility import Gains
from ecs_audio.mixer.monitor.monitor import Levels
from ecs_audio.mixer.space.level import Route
from ecs_audio.mixer.space.rooms import Room


@dataclass(frozen=True)
class Source:
    """A Sound, or a voice that has none.

    `silence` is None if it is audible, and `detail` says more. `position` and `duration` are in seconds, `bytes` is
    what its clip and its stream hold, and `distance` is None unless it is positioned. `route` is the way by which a
    positioned voice is heard, as points on the plane of the Walls: the listener, each corner, and the voice.
    """

    entity: int | None
    handle: int
    clip: str | None
    group: str | None
    position: float | None
    duration: float | None
    bytes: int
    distance: float | None
    gain: Gains | None
    silence: Silence | None
    detail: str
    route: Route | None = None

    @property
    def audible(self) -> bool:
        """Whether it reaches the output above -60 dB."""
        return self.silence is None


@dataclass(frozen=True)
class ListenerReport:
    """Where the ears are, the entity that has them if any, and how many Listeners are active."""

    x: float
    y: float
    z: float
    forward: tuple[float, float, float]
    up: tuple[float, float, float]
    entity: int | None
    count: int


@dataclass(frozen=True)
class Observation:
    """From `observe()`. It prints as a table."""

    listener: ListenerReport
    sources: list[Source]
    levels: Levels
    _map: Map | None = field(default=None, repr=False, compare=False)
    states: dict[str, float] = field(default_factory=dict)
    """The present weight of each state that is above 0."""
    room: Room | None = None
    """How the listener's room or Zone rings, as of the last pass or update. None if it is in neither."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Saves a picture of the walls, rooms, Zones, listeners and routes. It needs the `plot` extra."""
        if self._map is None:
            raise ValueError("only an Observation from observe() can be drawn")
        marks = [
            Mark(_cell(source.clip) + (f": {source.silence}" if source.silence else ""), source.route, source.audible)
            for source in self.sources
            if source.route
        ]
        save_map(self._map, marks, path)

    def __str__(self) -> str:
        ears = self.listener
        rows = [("entity", "clip", "group", "at", "voice", "distance", "groups", "master", "state")]
        for source in self.sources:
            gain = source.gain
            stages = (gain.voice, gain.distance * gain.walls, gain.groups, gain.master) if gain else (None,) * 4
            state = f"{source.silence}: {source.detail}" if source.silence else "audible"
            cells = (source.entity, source.clip, source.group, source.position, *stages, state)
            rows.append(tuple(map(_cell, cells)))  # type: ignore[arg-type]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        heard = sum(source.audible for source in self.sources)
        title = f"{heard} of {len(self.sources)} sources audible; ears at ({ears.x:g}, {ears.y:g}, {ears.z:g})"
        if self.states:
            title += "; states: " + ", ".join(f"{_cell(name)} {weight:.2g}" for name, weight in self.states.items())
        return "\n".join([title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])


def _cell(value: object) -> str:
    text = "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
