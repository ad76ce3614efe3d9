"""Ducks: turning a group down for a while, or whenever another can be heard."""

import functools
import weakref
from collections.abc import Callable

from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.buses.adjustments import Adjustment, Weight, gain_and_octaves
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.buses.lease import Lease
from ecs_audio_backends.engine.rows.common import NEVER


class Duck:
    """One duck of the group `name`. With an `other` group, it is in force only while that can be heard."""

    def __init__(
        self,
        name: str,
        gain: float,
        fade: float,
        other: str | None = None,
        hold: float = 0.0,
        release: float | None = None,
    ) -> None:
        self.name = name
        self.other = other
        self.fade = fade
        self.hold = hold
        self.release = fade if release is None else release
        self.adjustment = Adjustment(
            Weight("a duck" if other is None else f"a duck under {other!r}"), gain, is_duck=True
        )
        self.is_released = False
        self.held_until = 0
        """The frame until which it stays down. NEVER while the other group is heard."""
        self._lease: weakref.ref[Lease] | None = None

    def end(self) -> None:
        self.is_released = True

    def lease(self, guard: Guard) -> Lease:
        lease = Lease(guard, self.end)
        self._lease = weakref.ref(lease)
        return lease

    @property
    def is_for_ever(self) -> bool:
        """The game has let go of its lease, so nothing can end it."""
        return not self.is_released and self._lease is not None and self._lease() is None


class Ducking:
    """A mixer's ducks."""

    def __init__(self, guard: Guard, groups: Groups, is_heard: Callable[[int], bool]) -> None:
        self._groups = groups
        self._is_heard = is_heard
        self.ducks: dict[Duck, None] = {}
        guard.add_repair(self.repair)

    def add(self, duck: Duck) -> None:
        group = self._groups.named(duck.name)
        if duck.other is not None:
            other = self._groups.named(duck.other)
            if other in group.lineage() or group in other.lineage():
                raise ValueError(f"{group.name!r} cannot duck under {other.name!r}: one contains the other")
        self._drop_unheard_twins(duck)
        self.ducks[duck] = None
        self._groups.adjust(group, duck.adjustment.weight, duck.adjustment)

    def _drop_unheard_twins(self, new: Duck) -> None:
        """A game may ask on every frame, and keep no lease. Of such ducks, only those that could be heard are kept."""
        twins = [duck for duck in self.ducks if duck.name == new.name and duck.other == new.other and duck.is_for_ever]
        now = self._groups.now()
        deepest = float("inf")
        for duck in sorted(twins, key=lambda twin: twin.adjustment.gain):
            gain_now, _ = gain_and_octaves([duck.adjustment], now)
            if gain_now < deepest:
                deepest = gain_now
            else:
                self._remove(duck)

    def _remove(self, duck: Duck) -> None:
        self._groups.adjust(self._groups.named(duck.name), duck.adjustment.weight, None)
        del self.ducks[duck]

    def before_commit(self) -> None:
        """Moves each duck's weight by what can now be heard."""
        groups = self._groups
        now = groups.now()
        is_group_heard = functools.cache(self._is_group_heard) if len(self.ducks) > 1 else self._is_group_heard
        for duck in list(self.ducks):
            if duck.other is None or is_group_heard(duck.other):
                duck.held_until = NEVER
            else:
                duck.held_until = min(duck.held_until, now + groups.frames(duck.hold))
            is_down = now < duck.held_until and not duck.is_released
            weight = duck.adjustment.weight
            if is_down != weight.ramp.target:
                groups.move_weight(weight, float(is_down), duck.fade if is_down else duck.release, [duck.name])
            if duck.is_released and weight.is_off(now):
                self._remove(duck)
        groups.send_buses()

    def _is_group_heard(self, name: str) -> bool:
        group = self._groups.by_name.get(name)
        return group is not None and any(map(self._is_heard, group.all_handles()))

    def repair(self) -> None:
        for duck in self.ducks:
            self._groups.adjust(self._groups.named(duck.name), duck.adjustment.weight, duck.adjustment)
