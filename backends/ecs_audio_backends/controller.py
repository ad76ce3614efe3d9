"""The game's side of the engine: it sends changes in commits, and reads what the engine reports."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

from . import library
from .allocation import Format, build_engine
from .engine.control.publishing import publish
from .engine.dialect import Row
from .engine.rows.common import ONE, Ramp
from .engine.rows.engine import Commit
from .engine.rows.groups import EffectParams, GroupParams
from .engine.rows.sources import SampleSource
from .engine.rows.voices import STAMP_BITS
from .engine.shared.ramps import level


class Progress(NamedTuple):
    """How far a ramp has got."""

    level: float
    frames_left: int
    target: float


class Controller:
    """Owns the engine's memory, which outlives any stream."""

    def __init__(self, format: Format, compiled: bool) -> None:
        self.format = format
        self.compiled = compiled and library.available()
        engine = build_engine(format, self.compiled)
        self.engine = engine
        self.draft = Commit(hrtf=format.hrtf)
        """The next commit. Whoever writes to it sets `changed`."""
        self.changed = True
        self._group_params: dict[int, GroupParams] = {}
        self._effect_params: dict[int, EffectParams] = {}
        self._retired: dict[int, tuple[int, object]] = {}  # Each with the commit that drops it.
        self.clock = self.reader(engine, "clock")
        self.taken = self.reader(engine, "taken")
        self._released = self.reader(engine, "released")
        self._publish = library.bind(publish, self.compiled, engine)

    @property
    def sent(self) -> int:
        """How many commits have been published."""
        return self.engine.sent

    def reader(self, row: Row, field: str) -> Callable[[], int]:
        """Reads a shared field."""
        return library.reader(row, field, self.compiled)

    def writer(self, row: Row, field: str) -> Callable[[int], None]:
        return library.writer(row, field, self.compiled)

    def send_group(self, params: GroupParams) -> None:
        self.changed = True
        self._group_params[id(params)] = params

    def send_effect(self, params: EffectParams) -> None:
        self.changed = True
        self._effect_params[id(params)] = params

    def retire(self, memory: object) -> None:
        """Keeps what the game no longer refers to until the engine has finished with it too."""
        self.changed = True
        self._retired[id(memory)] = self.sent + 1, memory

    def has_room(self, voice_params: int) -> bool:
        """Whether the rings can take a commit with this many messages to slots."""
        engine = self.engine
        draft = self.draft
        taken = self.taken()
        if taken == self.sent:
            return True
        commits = engine.commits
        oldest = commits[taken % len(commits)]
        return (
            self.sent + 1 - taken < len(commits)
            and draft.voice_params + voice_params - oldest.voice_params <= len(engine.voice_params)
            and draft.group_params + len(self._group_params) - oldest.group_params <= len(engine.group_params)
            and draft.effect_params + len(self._effect_params) - oldest.effect_params <= len(engine.effect_params)
        )

    def commit(self, post: Callable[[Commit], None]) -> None:
        """Sends all that has changed, to take effect on one sample. `post` adds the voices' part, and needs room.

        If this is interrupted, the next call sends it all. A message may then be sent twice, which is harmless.
        """
        had_changed = self.changed
        self.changed = True
        posted_before = self.draft.voice_params
        post(self.draft)
        if had_changed or self.draft.voice_params != posted_before:
            self._post_groups()
            self._post_effects()
            self._publish(self.draft)
        self.changed = False

    def _post_groups(self) -> None:
        ring = self.engine.group_params
        for params in self._group_params.values():
            ring[self.draft.group_params % len(ring)] = params
            self.draft.group_params += 1
        self._group_params.clear()

    def _post_effects(self) -> None:
        ring = self.engine.effect_params
        for params in self._effect_params.values():
            ring[self.draft.effect_params % len(ring)] = params
            self.draft.effect_params += 1
            params.sudden = 0
        self._effect_params.clear()

    def free_retired(self) -> None:
        if self._retired:
            released = self._released()
            self._retired = {key: entry for key, entry in self._retired.items() if entry[0] > released}

    def forget_retired(self) -> None:
        """For when the engine will never run again."""
        self._retired.clear()

    def record(self, source: SampleSource | None) -> None:
        self.changed = True
        if source is not None:
            self.draft.recorder = source
        self.draft.recording = source is not None

    def has_ended(self, slot: int, handle: int) -> bool:
        return self.engine.reports[slot].ended == handle

    def playhead(self, slot: int) -> tuple[float, int]:
        """A slot's frame on its source, and the clock at which it was there."""
        report = self.engine.reports[slot]
        packed = report.playhead
        frame = _unwrap(packed >> STAMP_BITS, 64 - STAMP_BITS, near=report.frame)
        return frame + report.phase / ONE, _unwrap(packed, STAMP_BITS, near=self.clock())

    def is_on(self, slot: int, source: SampleSource) -> bool:
        """Whether the engine has this source in the slot."""
        return bool(self.engine.states[slot]._source == ctypes.addressof(source))


def progress_of(ramp: Ramp, time: int) -> Progress:
    """For reports: the engine may be writing the ramp, so this reads a copy, and trusts only one that makes sense."""
    ramp = Ramp.from_buffer_copy(ramp)
    ramp.knee = 0
    if ramp.begin <= time < ramp.end:
        return Progress(level(ramp, time), ramp.end - time, ramp.target)
    return Progress(ramp.target, 0, ramp.target)


def _unwrap(value: int, bits: int, near: int) -> int:
    """The number nearest to `near` that has the same low bits as `value`."""
    half = 1 << (bits - 1)
    return near + (value - near + half) % (2 * half) - half
