"""The engine's memory for one open group, and the store that it comes from."""

from collections import deque
from collections.abc import Iterable

from ecs_audio.mixer.base.effect_chain import Chain
from ecs_audio.mixer.buses.gain import UNITY, ScheduledGain
from ecs_audio_backends.allocation import MAX_GROUPS, build_group, prepare_hrtf, prepare_low_pass
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import GroupTotals
from ecs_audio_backends.engine.dialect import copy_row, new
from ecs_audio_backends.engine.rows.groups import BentLine, GroupBus, GroupParams

_REST_SECONDS = 0.25  # The last sound of a group that was closed has left its bus by then.


class GroupRows:
    """An open group's bus, its running effects, and the totals that its voices read."""

    def __init__(self, controller: Controller, bus: GroupBus) -> None:
        self._controller = controller
        self.bus = bus
        self.totals = new(GroupTotals, bus=bus)
        self.chain = Chain(controller, bus.speakers)
        self.closed_at = 0
        self._params = GroupParams()
        self._sent_gain = UNITY  # The bus refers to its schedule.

    def send(
        self, parent: "GroupRows", gain: ScheduledGain, adjustment: BentLine, octaves: BentLine, trim: float
    ) -> None:
        params = GroupParams(
            group=self.bus,
            parent=parent.bus,
            gain=gain.row,
            adjustment=adjustment,
            octaves=octaves,
            trim=trim,
            effects=len(self.chain),
        )
        if octaves.origin or octaves.via or octaves.target:
            prepare_low_pass(self.bus)
        if self.chain:
            params.effect = self.chain.first
        if self._sent_gain.schedule not in (None, gain.schedule):
            self._controller.retire(self._sent_gain)
        self._sent_gain = gain
        copy_row(self._params, params)
        self._controller.send_group(self._params)


class RowStore:
    """Lends rows to groups. The engine may refer to rows for ever, so they are used again and never freed."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self.master = GroupRows(controller, controller.engine.master)
        self._built: list[GroupRows] = []
        self._spare: deque[GroupRows] = deque()  # The longest closed comes first.

    @property
    def lent(self) -> int:
        return len(self._built) - len(self._spare)

    def take(self) -> GroupRows:
        """Rather than cut into the last sound of a group that has just closed, it builds up to twice the limit."""
        controller = self._controller
        rested_since = controller.clock() - _REST_SECONDS * controller.format.frequency
        if self._spare and (self._spare[0].closed_at <= rested_since or len(self._built) >= 2 * MAX_GROUPS):
            return self._spare.popleft()
        rows = GroupRows(controller, build_group(controller.engine, self.master.bus))
        self._built.append(rows)
        return rows

    def give_back(self, rows: GroupRows) -> None:
        rows.closed_at = self._controller.clock()
        self._spare.append(rows)

    def repair(self, in_use: Iterable[GroupRows]) -> None:
        lent = set(in_use)
        spare = [rows for rows in self._built if rows not in lent]
        self._spare = deque(sorted(spare, key=lambda rows: rows.closed_at))

    def prepare_hrtf(self) -> None:
        prepare_hrtf(self._controller.engine, [rows.bus for rows in (self.master, *self._built)])
