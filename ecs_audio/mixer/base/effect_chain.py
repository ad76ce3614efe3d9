"""A group's list of effects, and the engine's rows that follow it."""

from collections.abc import Callable, Iterable, MutableSequence
from typing import Any

import numpy as np

from ecs_audio.mixer.effects import EFFECT_TYPES, Effect
from ecs_audio_backends.allocation import build_effect
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.audio.buses.effects.chain import GLIDE_TICKS
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.common import Bus
from ecs_audio_backends.engine.rows.effects import EffectTargets
from ecs_audio_backends.engine.rows.groups import EffectParams, GroupParams

MAX_CHAIN = 8


class EffectList(MutableSequence[Effect]):
    """A list that checks each change before it makes it."""

    def __init__(self, approve: Callable[[int], None]) -> None:
        self._items: list[Effect] = []
        self._approve = approve

    def replace(self, effects: Iterable[Effect]) -> None:
        items = list(effects)
        for item in items:
            if not isinstance(item, tuple(EFFECT_TYPES.values())):
                raise ValueError(f"an effect is one of {', '.join(EFFECT_TYPES)}, not {item!r}")
        if len(items) > MAX_CHAIN:
            raise ValueError(f"a group has at most {MAX_CHAIN} effects, not {len(items)}")
        self._approve(len(items) - len(self._items))
        self._items = items

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        items = self._items.copy()
        items[index] = value
        self.replace(items)

    def __delitem__(self, index: Any) -> None:
        items = self._items.copy()
        del items[index]
        self.replace(items)

    def insert(self, index: int, value: Effect) -> None:
        self[index:index] = [value]

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return self._items == (other._items if isinstance(other, EffectList) else other)

    def __repr__(self) -> str:
        return repr(self._items)


class RunningEffect:
    """One effect's memory in the engine, and what was last sent to it."""

    def __init__(self, controller: Controller, effect: Effect, input: Bus) -> None:
        self._controller = controller
        self.effect = effect
        # The last is the send.
        frequency = controller.format.frequency
        planes = controller.format.width + 1
        count = len(effect._parameters(frequency))
        self.row = build_effect(type(effect)._kernel, count, *effect._lines(frequency, planes))
        self.params = EffectParams(input=input, effect=self.row, sudden=1)
        self._values: tuple[float, ...] | None = None
        self._targets: EffectTargets | None = None

    @property
    def is_asleep(self) -> bool:
        """It has rung out, and nothing is let in."""
        return not self.params.presence and self.row.quiet_frames >= self.row.ring_frames

    def send(self, values: tuple[float, ...], presence: float, following: "RunningEffect") -> None:
        """Sends its parameters, its presence and its place in a list, if any of them has changed."""
        params = self.params
        before = bytes(self.params)
        if values != self._values:
            self._controller.retire(self._targets)
            self._values, self._targets = values, new(EffectTargets, values=np.array(values, np.float32))
            params.targets = self._targets
        params.next = following.row
        params.presence = presence
        if bytes(params) != before:
            self._controller.send_effect(params)


class _Link(RunningEffect):
    """An effect in a group's chain."""

    left_in = 0  # The commit that fades it out.
    gone_at = 0  # The frame by which it has.


class Chain:
    """Keeps one group's running effects in step with its list. A removed one stays linked until it has faded out."""

    def __init__(self, controller: Controller, group_params: GroupParams) -> None:
        self._controller = controller
        self._group_params = group_params
        self._links: list[_Link] = []
        self.ids: set[int] = set()
        """Of the effects that it follows."""

    def __len__(self) -> int:
        return len(self._links)

    @property
    def fading(self) -> bool:
        return any(link.left_in for link in self._links)

    def follow(self, effects: EffectList) -> None:
        controller = self._controller
        links = []
        rest = self._links
        self.ids = set(map(id, effects))
        for effect in effects:
            match = self._match(rest, effect, effects)
            if match is None:
                links.append(_Link(controller, effect, self._group_params.group.speakers))
            else:
                links += [self._leave(link) for link in rest[:match]] + [rest[match]]
                rest[match].effect = effect
                rest = rest[match + 1 :]
        links += [self._leave(link) for link in rest]
        self._links = []
        for link in links:
            if self._has_faded(link):
                controller.retire(link)
            else:
                self._links.append(link)

        for link, following in zip(self._links, self._links[1:] + self._links[-1:], strict=True):
            link.send(link.effect._parameters(controller.format.frequency), not link.left_in, following)
        before = bytes(self._group_params)
        self._group_params.effects = len(self._links)
        if self._links:
            self._group_params.effect = self._links[0].row
        if bytes(self._group_params) != before:
            controller.send_group(self._group_params)

    @staticmethod
    def _match(links: list[_Link], effect: Effect, wanted: EffectList) -> int | None:
        """The same effect, else one of its kind that has been dropped, so that replacing one glides too."""
        staying = [(index, link) for index, link in enumerate(links) if not link.left_in]
        same = [index for index, link in staying if link.effect is effect]
        alike = [
            index
            for index, link in staying
            if type(link.effect)._kernel is type(effect)._kernel and not any(link.effect is other for other in wanted)
        ]
        return next(iter(same + alike), None)

    def _leave(self, link: _Link) -> _Link:
        link.left_in = link.left_in or self._controller.sent + 1
        return link

    def _has_faded(self, link: _Link) -> bool:
        controller = self._controller
        if not link.left_in or link.params.sudden:
            return bool(link.left_in)
        if not link.gone_at and controller.taken() >= link.left_in:
            link.gone_at = controller.clock() + (GLIDE_TICKS + 2) * controller.engine.ramp
        return 0 < link.gone_at <= controller.clock()
