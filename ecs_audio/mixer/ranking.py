"""Which voice gives way when the pool is full."""

from ecs_audio.mixer.voice import Scope, Voice

_SPARE_RANKS = 16


class Ranking:
    def __init__(self) -> None:
        self.ranks: dict[float, dict[int, Voice]] = {}
        """The voices of each priority by handle, oldest first. An emptied rank stays a while, as most fill again."""
        self._sweep_at = _SPARE_RANKS

    def rank(self, priority: float) -> dict[int, Voice]:
        if priority not in self.ranks:
            if len(self.ranks) >= self._sweep_at:
                self._sweep()
            self.ranks[priority] = {}
        return self.ranks[priority]

    def _sweep(self) -> None:
        self.ranks = {priority: voices for priority, voices in self.ranks.items() if voices}
        self._sweep_at = 2 * len(self.ranks) + _SPARE_RANKS

    def lowest(self) -> float:
        """The lowest priority of any voice. There must be one."""
        while not self.ranks[lowest := min(self.ranks)]:
            self._sweep()
        return lowest

    def victim(self, priority: float, scope: Scope) -> Voice | None:
        """The oldest voice of the lowest priority below this one. An owner never takes from another owner."""
        if scope.cap is None:
            lowest = self.lowest()
            return next(iter(self.ranks[lowest].values())) if lowest < priority else None
        lower = (voice for rank in sorted(self.ranks) if rank < priority for voice in self.ranks[rank].values())
        return next((voice for voice in lower if voice.scope is scope or voice.scope.cap is None), None)
