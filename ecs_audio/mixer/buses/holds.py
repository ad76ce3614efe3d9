"""Pausing the voices that are sounding now. Each voice counts its holds, so that two never undo each other."""

from collections.abc import Set

import numpy as np

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import Groups


class Hold:
    """One hold, on all voices but those under the groups `keep`."""

    def __init__(self, groups: Groups, pool: Pool, keep: Set[str]) -> None:
        self._groups = groups
        self._pool = pool
        self._keep = keep
        self._handles: list[int] = []

    def begin(self) -> None:
        for group in self._groups.master.open_family():
            if not any(member.name in self._keep for member in group.lineage()):
                self._handles += group.handles
        self._pool.add_holds(np.array(self._handles, np.int64).data, 1)

    def end(self) -> None:
        """Safe twice."""
        handles = np.array(self._handles, np.int64).data
        self._handles = []
        self._pool.add_holds(handles, -1)
