"""The group and the sliders that a game holds."""

from collections.abc import Iterable, Iterator, MutableMapping, MutableSequence
from typing import Any

from ecs_audio.mixer.base.guard import guarded
from ecs_audio.mixer.buses.ducking import Lease
from ecs_audio.mixer.buses.groups import MASTER, Groups, GroupSettings
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.effects import Effect
from ecs_audio.mixer.monitor.monitor import Levels, read_meter
from ecs_audio.options import Fraction, Gain, Pitch, Seconds, checked
from ecs_audio.suggestions import FixedAttributes


class Group(FixedAttributes):
    """A bus of the mix, from `mixer.group(name)`. The group `"master"` is the whole mix."""

    def __init__(self, name: str, core: Core) -> None:
        self._name = name
        self._core = core
        self._guard = core.guard
        self._groups = core.groups

    @property
    def _node(self) -> GroupSettings:
        """For reading. An unused group may be freed and made again, so it is found by name each time."""
        return self._groups.by_name.get(self._name) or self._node_of(self)

    @property
    def name(self) -> str:
        """Its name."""
        return self._name

    @property
    def gain(self) -> float:
        """The gain that it has, or is fading to. Writable."""
        return self._node.gain

    @gain.setter
    def gain(self, gain: float) -> None:
        self._groups.set_gain(self._node_of(self), checked("gain", gain, Gain), 0.0)

    @property
    def muted(self) -> bool:
        """Silences it, and keeps its gain. Its voices run on. Writable."""
        return self._node.muted

    @muted.setter
    def muted(self, muted: bool) -> None:
        node = self._node_of(self)
        self._groups.set_trim(node, bool(muted), node.volume)

    @property
    def paused(self) -> bool:
        """Pauses its voices and its descendants', present and future. Writable."""
        return self._node.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._groups.set_paused(self._node_of(self), bool(paused))

    @guarded
    def stop(self, fade_out: float = 0.0) -> None:
        """Stops its voices and its descendants'. Its settings stay."""
        node = self._groups.find(self._name)
        voices = self._core.voices
        voices.stop_each([voices.live[handle] for handle in sorted(node.all_handles())] if node else (), fade_out)
        self._core.deck.forget(self._name)

    @property
    def parent(self) -> str | None:
        """The name of the group that it feeds, or None for the master. Write a name, a `Group` or None.

        A parent's gain, mute, pause, stop and effects reach all its descendants. A cycle raises `ValueError`.
        """
        parent = self._node.parent
        return None if parent is None or parent.name == MASTER else parent.name

    @parent.setter
    def parent(self, parent: "str | Group | None") -> None:
        if parent is not None or self._node.parent is not None:
            self._groups.set_parent(self._node_of(self), self._node_of(MASTER if parent is None else parent))

    @property
    def effects(self) -> MutableSequence[Effect]:
        """Up to 8 effects, run in order before the group's gain. Change the list, or assign another."""
        return self._node.effects

    @effects.setter
    def effects(self, effects: Iterable[Effect]) -> None:
        self._node.effects.replace(effects)

    @property
    def pitch(self) -> float:
        """What multiplies the pitch of its voices and its descendants': 0.5 is slow motion. Writable."""
        return self._node.pitch.target

    @pitch.setter
    def pitch(self, ratio: float) -> None:
        self._groups.set_pitch(self._node_of(self), checked("pitch", ratio, Pitch), 0.0)

    def levels(self) -> Levels:
        """What it gives its parent, after its effects and gains."""
        return read_meter(self._core.controller, self._node.bus.meter)

    def duck(self, gain: float = 0.3, fade: float = 0.2) -> Lease:
        """Turns it down until the lease is released. Of several ducks, the deepest wins."""
        return self._core.ducking.duck(self._node, checked("gain", gain, Fraction), checked("fade", fade, Seconds))

    def duck_under(self, other: "str | Group", gain: float = 0.3, fade: float = 0.2) -> Lease:
        """Ducks it whenever `other`, or a group under that, can be heard, until the lease is released."""
        gain = checked("gain", gain, Fraction)
        fade = checked("fade", fade, Seconds)
        under = self._node_of(other)
        if under in self._node.lineage() or self._node in under.lineage():
            raise ValueError(f"{self.name!r} cannot duck under {under.name!r}: one contains the other")
        return self._core.ducking.duck(self._node, gain, fade, under)

    def _node_of(self, group: "str | Group") -> GroupSettings:
        return self._groups.get(group.name if isinstance(group, Group) else group)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Group) and (other._core, other._name) == (self._core, self._name)

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"<Group {self.name!r}>"


class Volumes(FixedAttributes, MutableMapping[str, float]):
    """The player's sliders, by group or `"master"`. They multiply the gains that the game scripts.

    One that was never set reads 1. Save `dict(mixer.volumes)` with the settings, and bring it back with `update`.
    """

    def __init__(self, groups: Groups) -> None:
        self._groups = groups
        self._set: dict[str, float] = {}

    def _how_to_change(self, name: str) -> str:
        return f". For a slider, write mixer.volumes[{name!r}]"

    def __getitem__(self, name: str) -> float:
        return self._set.get(name, 1.0)

    def __setitem__(self, name: str, volume: float) -> None:
        volume = checked("volume", volume, Gain)
        node = self._groups.get(name)
        self._groups.set_trim(node, node.muted, volume)
        self._set[node.name] = volume

    def __delitem__(self, name: str) -> None:
        if name not in self._set:
            raise KeyError(name)
        self[name] = 1.0
        del self._set[name]

    def get(self, name: str, default: Any = 1.0) -> Any:
        return self._set.get(name, default)

    def setdefault(self, name: str, default: float = 1.0) -> float:
        if name not in self._set:
            self[name] = default
        return self[name]

    def pop(self, name: str, *default: Any) -> Any:
        volume = self._set.copy().pop(name, *default)
        if name in self._set:
            del self[name]
        return volume

    def __contains__(self, name: object) -> bool:
        return name in self._set

    def __iter__(self) -> Iterator[str]:
        return iter(self._set)

    def __len__(self) -> int:
        return len(self._set)

    def __repr__(self) -> str:
        return f"Volumes({self._set})"
