"""Pausing the voices that are sounding now. Each voice counts its holds, so that two never undo each other."""

import functools
import weakref
from collections.abc import Set

import numpy as np

from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.buses.lease import Lease


class Hold:
    """One hold, on all voices but those under the groups `keep`."""

    def __init__(self, groups: Groups, pool: Pool, keep: Set[str]) -> None:
        self._groups = groups
        self._pool = pool
        self.keep = keep
        self._handles: list[int] = []

    def begin(self) -> None:
        for group in self._groups.master.open_family():
            if not any(member.name in self.keep for member in group.lineage()):
                self._handles += group.handles
        self._pool.add_holds(np.array(self._handles, np.int64).data, 1)

    def end(self) -> None:
        """Safe twice."""
        handles = np.array(self._handles, np.int64).data
        self._handles = []
        self._pool.add_holds(handles, -1)


class Holds:
    """A mixer's holds. A game may ask for one on every frame of its menu, and release only the last."""

    def __init__(self, guard: Guard, groups: Groups, pool: Pool) -> None:
        self._guard = guard
        self._groups = groups
        self._pool = pool
        self._leases: dict[Hold, weakref.ref[Lease]] = {}

    def add(self, keep: Set[str]) -> Lease:
        hold = Hold(self._groups, self._pool, keep)
        lease = Lease(self._guard, functools.partial(self._release, hold))
        self._guard.run(self._begin, hold, lease)
        return lease

    def _begin(self, hold: Hold, lease: Lease) -> None:
        self._leases[hold] = weakref.ref(lease)
        hold.begin()
        self._end_dropped_twins(hold)

    def _release(self, hold: Hold) -> None:
        if hold in self._leases:
            self._end_dropped_twins(hold)
            self._end(hold)

    def _end_dropped_twins(self, hold: Hold) -> None:
        """Nothing else could end a hold whose lease the game has let go of, so one like it takes its place."""
        for other, lease in list(self._leases.items()):
            if other is not hold and other.keep == hold.keep and lease() is None:
                self._end(other)

    def _end(self, hold: Hold) -> None:
        hold.end()
        del self._leases[hold]
