"""Ducks: turning a group down for a while, or whenever another can be heard."""

import functools
import math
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

    def lease(self, guard: Guard, release: Callable[["Duck"], None]) -> Lease:
        lease = Lease(guard, functools.partial(release, self))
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
        self.ducks: dict[str | None, dict[str, list[Duck]]] = {}
        """By the group that they duck under, and then by the group that they turn down."""
        guard.add_repair(self.repair)

    def add(self, duck: Duck) -> None:
        group = self._groups.named(duck.name)
        if duck.other is not None:
            other = self._groups.named(duck.other)
            if other in group.lineage() or group in other.lineage():
                raise ValueError(f"{group.name!r} cannot duck under {other.name!r}: one contains the other")
        twins = self.ducks.setdefault(duck.other, {}).setdefault(duck.name, [])
        twins.append(duck)
        self._groups.adjust(group, duck.adjustment.weight, duck.adjustment)
        self._drop_unheard([twin for twin in twins if twin.is_for_ever])

    def release(self, duck: Duck) -> None:
        """A game may call `duck` on every frame, and release only the last lease. That ends those that it dropped."""
        if duck.other is None and not duck.is_released:
            for twin in self.ducks.get(None, {}).get(duck.name, ()):
                if twin.is_for_ever and twin.adjustment.gain == duck.adjustment.gain:
                    twin.is_released = True
        duck.is_released = True

    def _drop_unheard(self, twins: list[Duck]) -> None:
        """A game may ask on every frame, and keep no lease. Of such ducks, only those that could be heard are kept."""
        now = self._groups.now()
        deepest = math.inf
        for duck in sorted(twins, key=lambda twin: twin.adjustment.gain):
            gain_now, _ = gain_and_octaves([duck.adjustment], now)
            if gain_now < deepest:
                deepest = gain_now
            else:
                self._remove(duck)

    def _remove(self, duck: Duck) -> None:
        self._groups.adjust(self._groups.named(duck.name), duck.adjustment.weight, None)
        by_group = self.ducks[duck.other]
        by_group[duck.name].remove(duck)
        if not by_group[duck.name]:
            del by_group[duck.name]
        if not by_group:
            del self.ducks[duck.other]

    def _under(self, other: str | None) -> list[Duck]:
        return [duck for twins in self.ducks[other].values() for duck in twins]

    def before_commit(self) -> None:
        """Moves each duck's weight by what can now be heard."""
        now = self._groups.now()
        for other in list(self.ducks):
            is_triggered = other is None or self._is_group_heard(other)
            for duck in self._under(other):
                self._follow(duck, is_triggered, now)
        self._groups.send_buses()

    def _follow(self, duck: Duck, is_triggered: bool, now: int) -> None:
        if is_triggered:
            duck.held_until = NEVER
        elif duck.held_until == NEVER:
            duck.held_until = now + self._groups.frames(duck.hold)
        is_down = now < duck.held_until and not duck.is_released
        weight = duck.adjustment.weight
        if is_down != weight.ramp.target:
            self._groups.move_weight(weight, float(is_down), duck.fade if is_down else duck.release, [duck.name])
        if duck.is_released and weight.is_off(now):
            self._remove(duck)

    def _is_group_heard(self, name: str) -> bool:
        group = self._groups.by_name.get(name)
        return group is not None and any(map(self._is_heard, group.all_handles()))

    def repair(self) -> None:
        for other in self.ducks:
            for duck in self._under(other):
                self._groups.adjust(self._groups.named(duck.name), duck.adjustment.weight, duck.adjustment)
