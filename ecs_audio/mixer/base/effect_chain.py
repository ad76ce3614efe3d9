"""The engine's rows that follow a group's effects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecs_audio.effects import Effect
from ecs_audio_backends.allocation import build_effect
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.audio.buses.effects.chain import GLIDE_TICKS
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.common import Bus
from ecs_audio_backends.engine.rows.effects import EffectState, EffectTargets
from ecs_audio_backends.engine.rows.groups import EffectParams
from ecs_audio_backends.engine.shared.sleep import is_asleep


class RunningEffect:
    """One effect's memory in the engine, and what was last sent to it."""

    def __init__(self, controller: Controller, effect: Effect, input: Bus) -> None:
        self._controller = controller
        self.effect = effect
        frequency = controller.format.frequency
        planes = controller.format.width + controller.format.send_planes
        count = len(effect._parameters(frequency))
        self.row = build_effect(type(effect)._kernel, count, *effect._lines(frequency, planes))
        self.params = EffectParams(input=input, effect=self.row, sudden=1)
        self._targets: EffectTargets | None = None
        self._sent: tuple[object, ...] = ()

    def send(self, values: tuple[float, ...], presence: float, following: "RunningEffect") -> None:
        """Sends its parameters, its presence and its place in a list, if any of them has changed."""
        message = (values, presence, following.row)
        if message == self._sent:
            return
        self._sent = ()  # If this is interrupted, the next call sends whatever it is given.
        self._controller.retire(self._targets)
        self._targets = new(EffectTargets, values=np.array(values, np.float32))
        self.params.targets = self._targets
        self.params.next = following.row
        self.params.presence = presence
        self._controller.send_effect(self.params)
        self._sent = message


class _Link(RunningEffect):
    """An effect in a group's chain."""

    def __init__(self, controller: Controller, effect: Effect, input: Bus) -> None:
        super().__init__(controller, effect, input)
        self.is_removed = False
        self._fade_commit = 0  # The commit that begins to fade it out, or 0.
        self._faded_at = 0  # The frame by which that is over, once it is known.
        self._fields: dict[str, Any] = {}  # Those of the effect, when it was last sent.

    @property
    def is_fading(self) -> bool:
        return self._fade_commit != 0

    @property
    def was_edited(self) -> bool:
        return vars(self.effect) != self._fields

    def fade_out(self, frames: int = 0) -> None:
        if not self.is_fading:
            self.params.presence_frames = frames
            self._fade_commit = self._controller.sent + 1

    def has_faded(self) -> bool:
        controller = self._controller
        if not self.is_fading:
            return False
        if self.params.sudden:  # It was never sent.
            return True
        if not self._faded_at and not self.params.presence and controller.taken() >= self._fade_commit:
            tick = controller.engine.ramp
            self._faded_at = controller.clock() + max(self.params.presence_frames, GLIDE_TICKS * tick) + 2 * tick
        return 0 < self._faded_at <= controller.clock()

    def send_effect(self, following: "_Link") -> None:
        fields = vars(self.effect).copy()
        self.send(self.effect._parameters(self._controller.format.frequency), not self.is_fading, following)
        self._fields = fields


class Chain:
    """Keeps one group's running effects in step with its list. A removed one stays linked until it has faded out."""

    def __init__(self, controller: Controller, input: Bus) -> None:
        self._controller = controller
        self._input = input
        self._links: list[_Link] = []

    def __len__(self) -> int:
        return len(self._links)

    @property
    def first(self) -> EffectState:
        return self._links[0].row

    @property
    def is_fading(self) -> bool:
        return any(link.is_fading for link in self._links)

    def was_edited(self) -> bool:
        return any(link.was_edited for link in self._links)

    def end_tails(self, frames: int, is_still_fed: bool) -> None:
        """Fades out each effect that rings in delay lines, or yet may. `follow` then replaces it with a new one."""
        for link in self._links:
            if len(link.row.lines) and (is_still_fed or not is_asleep(link.row)):
                link.fade_out(frames)

    def follow(self, effects: Sequence[Effect]) -> bool:
        """Sends what has changed. Returns whether the chain has other links than before."""
        links = []
        for link in self._line_up(effects):
            if not link.has_faded():
                links.append(link)
                continue
            self._controller.retire(link)
            if not link.is_removed:
                links.append(_Link(self._controller, link.effect, self._input))
        has_changed = links != self._links
        self._links = links
        for link, following in zip(links, links[1:] + links[-1:], strict=True):
            link.send_effect(following)
        return has_changed

    def _line_up(self, effects: Sequence[Effect]) -> list[_Link]:
        """A link for each effect, in order. Links that no effect has any more stay where they are, and fade out."""
        links = []
        rest = self._links
        for effect in effects:
            index = _find_link(rest, effect, effects)
            if index is None:
                links.append(_Link(self._controller, effect, self._input))
            else:
                rest[index].effect = effect
                links += [*map(_removed, rest[:index]), rest[index]]
                rest = rest[index + 1 :]
        return [*links, *map(_removed, rest)]


def _find_link(links: list[_Link], effect: Effect, wanted: Sequence[Effect]) -> int | None:
    """The link of the same effect, else that of a dropped effect of its kind, so that replacing one glides too."""
    staying = [(index, link.effect) for index, link in enumerate(links) if not link.is_removed]
    same = [index for index, old in staying if old is effect]
    alike = [
        index
        for index, old in staying
        if type(old)._kernel is type(effect)._kernel and not any(old is other for other in wanted)
    ]
    return next(iter(same + alike), None)


def _removed(link: _Link) -> _Link:
    link.fade_out()
    link.is_removed = True
    return link
