"""The group and the sliders that a game holds."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, MutableSequence
from typing import Any, NamedTuple

from ecs_audio.clips.mix_tables import DUCK_FADE, DUCK_GAIN, parse_defaults, parse_duck
from ecs_audio.effects import Effect
from ecs_audio.mixer.base.guard import Guard, guarded
from ecs_audio.mixer.buses.ducking import Duck, Ducking
from ecs_audio.mixer.buses.groups import Groups, GroupSettings
from ecs_audio.mixer.buses.lease import Lease
from ecs_audio.mixer.monitor.monitor import Levels, read_meter
from ecs_audio.options import MASTER, Fraction, Gain, Pitch, Seconds, checked, checked_name
from ecs_audio.suggestions import FixedAttributes
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.rows.common import Meter


class GroupParts(NamedTuple):
    """The parts of a mixer that a `Group` works on."""

    guard: Guard
    controller: Controller
    groups: Groups
    ducking: Ducking
    stop: Callable[[str, float], None]
    """Stops a group's voices and music, over a fade."""


class Group(FixedAttributes):
    """A bus of the mix, from `mixer.group(name)`. The group `"master"` is the whole mix."""

    def __init__(self, name: str, parts: GroupParts) -> None:
        self._name = name
        self._parts = parts
        self._guard = parts.guard
        self._groups = parts.groups

    def _read(self) -> GroupSettings:
        """An unused group may have been forgotten, so its settings are found by name each time."""
        return self._groups.by_name.get(self._name) or GroupSettings(self._name, self._groups.master)

    def _write(self) -> GroupSettings:
        return self._groups.named(self._name)

    @property
    def name(self) -> str:
        """Its name."""
        return self._name

    @property
    def gain(self) -> float:
        """The gain that it has, or is fading to. Writable."""
        return self._groups.gain_of(self._read()).ramp.target

    @gain.setter
    @guarded
    def gain(self, gain: float) -> None:
        self._groups.set_gain(self._write(), checked("gain", gain, Gain), 0.0)

    @property
    def pitch(self) -> float:
        """What multiplies the pitch of its voices and its descendants': 0.5 is slow motion. Writable."""
        return self._read().pitch.target

    @pitch.setter
    @guarded
    def pitch(self, ratio: float) -> None:
        self._groups.set_pitch(self._write(), checked("pitch", ratio, Pitch), 0.0)

    @property
    def muted(self) -> bool:
        """Silences it, and keeps its gain. Its voices run on. Writable."""
        return self._read().muted

    @muted.setter
    @guarded
    def muted(self, muted: bool) -> None:
        self._groups.set_muted(self._write(), bool(muted))

    @property
    def paused(self) -> bool:
        """Pauses its voices and its descendants', present and future. Writable."""
        return self._read().paused

    @paused.setter
    @guarded
    def paused(self, paused: bool) -> None:
        self._groups.set_paused(self._write(), bool(paused))

    @property
    def parent(self) -> str | None:
        """The name of the group that it feeds, or None for the master. Write a name, a `Group` or None.

        A parent's gain, mute, pause, stop and effects reach all its descendants. A cycle raises `ValueError`.
        """
        parent = self._read().parent
        return None if parent is None or parent.name == MASTER else parent.name

    @parent.setter
    @guarded
    def parent(self, parent: "str | Group | None") -> None:
        if parent is not None or self._name != MASTER:
            self._groups.set_parent(self._write(), self._groups.named(MASTER if parent is None else _name_of(parent)))

    @property
    def effects(self) -> MutableSequence[Effect]:
        """Up to 8 effects, run in order before the group's gain. Change the list, or assign another."""
        return _Effects(self)

    @effects.setter
    @guarded
    def effects(self, effects: Iterable[Effect]) -> None:
        self._groups.set_effects(self._write(), effects)

    @property
    def defaults(self) -> MutableMapping[str, Any]:
        """Play options for the voices that start in it or under it. Change the mapping, or assign another.

        It may hold the distance options, `doppler`, `send`, `walls`, `priority` and the variances.
        """
        return _Defaults(self)

    @defaults.setter
    @guarded
    def defaults(self, options: Mapping[str, Any]) -> None:
        self._groups.set_defaults(self._write(), parse_defaults(options))

    @guarded
    def stop(self, fade_out: float = 0.0) -> None:
        """Stops its voices and its descendants'. Its settings stay."""
        self._parts.stop(self._name, checked("fade_out", fade_out, Seconds))

    def levels(self) -> Levels:
        """What it gives its parent, after its effects and gains."""
        rows = self._read().rows
        return read_meter(self._parts.controller, rows.bus.meter if rows else Meter())

    def duck(self, gain: float = DUCK_GAIN, fade: float = DUCK_FADE) -> Lease:
        """Turns it down until the lease is released. Of several ducks, the deepest wins."""
        return self._begin(Duck(self._name, checked("gain", gain, Fraction), checked("fade", fade, Seconds)))

    def duck_under(
        self,
        other: "str | Group",
        gain: float = DUCK_GAIN,
        fade: float = DUCK_FADE,
        hold: float = 0.0,
        release: float | None = None,
    ) -> Lease:
        """Ducks it whenever `other`, or a group under that, can be heard, until the lease is released.

        It goes down over `fade`. Once `other` is quiet it stays down for `hold`, and comes back over `release`, which
        is `fade` if unset.
        """
        entry = parse_duck({"other": _name_of(other), "gain": gain, "fade": fade, "hold": hold, "release": release})
        return self._begin(Duck(self._name, **dataclasses.asdict(entry)))

    def _begin(self, duck: Duck) -> Lease:
        lease = duck.lease(self._guard, self._parts.ducking.release)
        self._guard.run(self._parts.ducking.add, duck)
        return lease

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Group) and other._groups is self._groups and other._name == self._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"<Group {self.name!r}>"


def _name_of(group: str | Group) -> str:
    return group.name if isinstance(group, Group) else checked_name("group", group)


class _Effects(MutableSequence[Effect]):
    """A live view of a group's effects. Each change assigns a whole list, which is checked first."""

    def __init__(self, group: Group) -> None:
        self._group = group

    def _copy(self) -> list[Effect]:
        return list(self._group._read().effects)

    def __getitem__(self, index: Any) -> Any:
        return self._copy()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        effects = self._copy()
        effects[index] = value
        self._group.effects = effects

    def __delitem__(self, index: Any) -> None:
        effects = self._copy()
        del effects[index]
        self._group.effects = effects

    def insert(self, index: int, value: Effect) -> None:
        self[index:index] = [value]

    def __len__(self) -> int:
        return len(self._copy())

    def __eq__(self, other: object) -> bool:
        return self._copy() == (other._copy() if isinstance(other, _Effects) else other)

    def __repr__(self) -> str:
        return repr(self._copy())


class _Defaults(MutableMapping[str, Any]):
    """A live view of a group's defaults. Each change assigns a whole mapping, which is checked first."""

    def __init__(self, group: Group) -> None:
        self._group = group

    def _copy(self) -> dict[str, Any]:
        return dict(self._group._read().defaults)

    def __getitem__(self, name: str) -> Any:
        return self._copy()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._group.defaults = self._copy() | {name: value}

    def __delitem__(self, name: str) -> None:
        options = self._copy()
        del options[name]
        self._group.defaults = options

    def __iter__(self) -> Iterator[str]:
        return iter(self._copy())

    def __len__(self) -> int:
        return len(self._copy())

    def __repr__(self) -> str:
        return repr(self._copy())


class Volumes(FixedAttributes, MutableMapping[str, float]):
    """The player's sliders, by group or `"master"`. They multiply the gains that the game scripts.

    One that was never set reads 1. Save `dict(mixer.volumes)` with the settings, and bring it back with `update`.
    """

    def __init__(self, guard: Guard, groups: Groups) -> None:
        self._guard = guard
        self._groups = groups

    def _how_to_change(self, name: str) -> str:
        return f". For a slider, write mixer.volumes[{name!r}]"

    def _slider(self, name: Any) -> float | None:
        group = self._groups.by_name.get(name)
        return group.slider if group else None

    def __getitem__(self, name: str) -> float:
        return float(self.get(name))

    @guarded
    def __setitem__(self, name: str, volume: float) -> None:
        volume = checked("volume", volume, Gain)
        self._groups.set_slider(self._groups.named(name), volume)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._guard.run(self._groups.set_slider, self._groups.by_name[name], None)

    # Mapping's own `get`, `setdefault`, `pop` and `in` would take a slider that was never set for one at 1.

    def get(self, name: str, default: Any = 1.0) -> Any:
        volume = self._slider(name)
        return default if volume is None else volume

    def setdefault(self, name: str, default: float = 1.0) -> float:
        if name not in self:
            self[name] = default
        return self[name]

    def pop(self, name: str, *default: Any) -> Any:
        volume = dict(self).pop(name, *default)
        if name in self:
            del self[name]
        return volume

    def __contains__(self, name: object) -> bool:
        return self._slider(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in list(self._groups.by_name) if name in self])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"Volumes({dict(self)})"
