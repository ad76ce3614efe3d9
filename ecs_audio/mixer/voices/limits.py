"""Keys and their limits. The rules that apply them are in the engine's `control/pool/allocator.py`."""

import math
from collections.abc import Iterable, Mapping

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import Limit
from ecs_audio_backends.engine.control.rows import NONE, REPLACE_NONE, REPLACE_OLDEST, REPLACE_QUIETEST, KeyRow
from ecs_audio_backends.engine.dialect import new

_REPLACE = {None: REPLACE_QUIETEST, True: REPLACE_OLDEST, False: REPLACE_NONE}


def keys_of(voice: Voice) -> tuple[str | None, str | None]:
    """The keys that a voice counts against: its `key`, and its catalogue id if that entry has a limit."""
    if voice.superseded:
        return None, None
    key = voice.options.key
    entry = voice.request.entry
    has_own_limit = entry is not None and entry.limit is not None and voice.request.name != key
    return key, voice.request.name if has_own_limit else None


class Limits:
    """Has a row for each key that has a limit, and points voices at those of their keys."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._no_key = pool.no_key
        self.by_key: dict[str, Limit] = {}
        self._rows: dict[str, KeyRow] = {}

    def set_limit(self, key: str, limit: Limit | None, voices: Iterable[Voice]) -> None:
        """Sets or lifts a key's limit. `voices` are all the live ones."""
        had_limit = key in self.by_key
        if limit is None:
            self.by_key.pop(key, None)
        else:
            row = self._rows.setdefault(key, new(KeyRow, started_at=-math.inf, first=NONE, last=NONE))
            row.voices = limit.voices
            row.cooldown = limit.cooldown
            row.replace = _REPLACE[limit.replace]
            self.by_key[key] = limit
        if had_limit != (limit is not None):
            for voice in voices:
                if key in (voice.options.key, voice.request.name):
                    self.link(voice)
        if limit is None:
            self._rows.pop(key, None)  # Only now does no voice point at it.
        self._pool.rate_all()

    def would_stop_oldest(self, keys: Iterable[str | None]) -> bool:
        """Whether one more voice with these keys would stop the oldest of one of them."""
        rows = [self._rows[key] for key in keys if key in self._rows]
        return any(row.replace == REPLACE_OLDEST and 0 < row.voices <= row.count for row in rows)

    def empty_lists(self) -> None:
        """Forgets which voices count against each key, for the pool to list them again."""
        for row in self._rows.values():
            row.count = 0
            row.first = NONE
            row.last = NONE

    def cooldowns(self) -> dict[str, tuple[float, float]]:
        """For each key that is cooling down, the age and the loudness of the start that began it."""
        now = self._pool.row.game_time
        cooling = {key: row for key, row in self._rows.items() if now - row.started_at < row.cooldown}
        return {key: (now - row.started_at, row.started_loudness) for key, row in cooling.items()}

    def set_cooldowns(self, cooldowns: Mapping[str, tuple[float, float]]) -> None:
        """Takes what `cooldowns` gave. The cooldown of a key that is not listed is over."""
        for key, row in self._rows.items():
            age, row.started_loudness = cooldowns.get(key, (math.inf, 0.0))
            row.started_at = self._pool.row.game_time - age

    def link(self, voice: Voice) -> None:
        """Points a voice's row at the rows of its keys."""
        first, second = keys_of(voice)
        self._pool.set_keys(
            voice.handle,
            self._rows[first] if first in self.by_key else self._no_key,
            self._rows[second] if second in self.by_key else self._no_key,
        )
