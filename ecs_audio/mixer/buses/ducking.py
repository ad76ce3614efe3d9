"""Ducks and holds. Both are counted, so that two parts of a game never undo each other."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from typing_extensions import Self

from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import Groups, GroupSettings
from ecs_audio.suggestions import FixedAttributes


class Lease(FixedAttributes):
    """A duck or a hold. It lasts until `release()`, or to the end of a `with` block."""

    def __init__(self, guard: Guard, undo: Callable[[], None]) -> None:
        self._guard = guard
        self._undo: Callable[[], None] | None = undo

    def release(self) -> None:
        """Safe twice."""
        self._guard.check()
        undo = self._undo
        self._undo = None
        if undo:
            undo()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


class _Duck(NamedTuple):
    """How far a group is turned down, how fast, and under which other."""

    node: GroupSettings
    gain: float
    fade: float
    under: GroupSettings | None


class Ducking:
    """The ducks that are in force, and those that wait for another group to be heard."""

    def __init__(self, guard: Guard, groups: Groups, pool: Pool, is_heard: Callable[[int], bool]) -> None:
        self._guard = guard
        self._groups = groups
        self._pool = pool
        self._is_heard = is_heard
        self._rules: dict[object, _Duck] = {}
        self._active: dict[GroupSettings, dict[object, float]] = {}

    def duck(self, node: GroupSettings, gain: float, fade: float, under: GroupSettings | None = None) -> Lease:
        self._guard.check()
        token = object()
        duck = _Duck(node, gain, fade, under)
        nodes = [node] if under is None else [node, under]
        for used in nodes:
            used.leases += 1
        if under is None:
            self._switch(token, duck, True)
        else:
            self._rules[token] = duck

        def undo() -> None:
            self._rules.pop(token, None)
            self._switch(token, duck, False)
            for used in nodes:
                used.leases -= 1

        return Lease(self._guard, undo)

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def follow_rules(self) -> None:
        for token, duck in self._rules.items():
            self._switch(token, duck, duck.under is not None and any(map(self._is_heard, duck.under.all_handles())))

    def _switch(self, token: object, duck: _Duck, on: bool) -> None:
        gains = self._active.setdefault(duck.node, {})
        if on == (token in gains):
            return
        if on:
            gains[token] = duck.gain
        else:
            del gains[token]
        self._groups.set_duck(duck.node, min(gains.values(), default=1.0), duck.fade)

    def hold(self, keep: frozenset[str]) -> Lease:
        self._guard.check()
        nodes = [node for node in self._groups.by_name.values() if not _is_kept(node, keep)]
        handles = np.fromiter(itertools.chain.from_iterable(node.handles for node in nodes), np.int64).data
        self._pool.add_holds(handles, 1)
        return Lease(self._guard, lambda: self._pool.add_holds(handles, -1))


def _is_kept(node: GroupSettings, keep: frozenset[str]) -> bool:
    return any(ancestor.name in keep for ancestor in node.lineage())
