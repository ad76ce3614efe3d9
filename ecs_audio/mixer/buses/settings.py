"""What the game has set on one group."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from ecs_audio.effects import Effect
from ecs_audio.mixer.buses.adjustments import Adjustment, Weight
from ecs_audio.mixer.buses.gain import UNITY
from ecs_audio.mixer.buses.rows import GroupRows
from ecs_audio_backends.engine.control.rows import GroupTotals
from ecs_audio_backends.engine.rows.common import Ramp


class GroupSettings:
    """A group's settings, and its place in the tree. Only `Groups` writes them.

    A group is *open* while it has rows in the engine. It needs them for a voice, an effect or an open child.
    """

    def __init__(self, name: str, parent: "GroupSettings | None") -> None:
        self.name = name
        self.parent = parent
        """None only for the master."""
        self.gain = UNITY
        self.pitch = Ramp(target=1.0)
        self.muted = False
        self.paused = False
        self.slider: float | None = None
        """The player's volume, if that was ever set."""
        self.effects: tuple[Effect, ...] = ()
        self.defaults: Mapping[str, Any] = {}
        """Play options for the voices that start in it or under it."""
        self.adjustments: dict[Weight, Adjustment] = {}
        """What ducks and states do to it."""
        self.handles: set[int] = set()
        """Its own voices."""
        self.rows: GroupRows | None = None
        self.children: dict[GroupSettings, None] = {}
        self.open_children: dict[GroupSettings, None] = {}

    @property
    def totals(self) -> GroupTotals:
        """What the rows of its voices refer to. Only an open group has them."""
        assert self.rows is not None
        return self.rows.totals

    @property
    def trim(self) -> float:
        """The gain of its mute and its slider."""
        if self.muted:
            return 0.0
        return 1.0 if self.slider is None else self.slider

    def is_like_new(self, now: int) -> bool:
        """Whether it could be forgotten and made again with no change."""
        is_at_top = self.parent is not None and self.parent.parent is None
        is_in_use = self.rows or self.children or self.adjustments
        is_set = self.muted or self.paused or self.slider is not None or self.defaults or self.gain.changes
        is_at_rest = all(ramp.target == 1.0 and now >= ramp.end for ramp in (self.gain.ramp, self.pitch))
        return is_at_top and is_at_rest and not (is_in_use or is_set)

    def lineage(self) -> Iterator["GroupSettings"]:
        """Itself and its ancestors, the master last."""
        group: GroupSettings | None = self
        while group:
            yield group
            group = group.parent

    def height(self) -> int:
        """How many levels it and its descendants fill."""
        return 1 + max((child.height() for child in self.children), default=0)

    def open_family(self) -> Iterator["GroupSettings"]:
        """Itself and its descendants, as far as they are open, each after its parent."""
        if self.rows:
            yield self
            for child in self.open_children:
                yield from child.open_family()

    def all_handles(self) -> Iterator[int]:
        """Its voices and its descendants'."""
        return itertools.chain.from_iterable(group.handles for group in self.open_family())
