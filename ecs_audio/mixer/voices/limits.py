"""Keys and their limits. The rules that apply them are in the engine's `control/allocator.py`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import Limit
from ecs_audio_backends.engine.control.rows import NONE, REPLACE_NONE, REPLACE_OLDEST, REPLACE_QUIETEST, KeyRow
from ecs_audio_backends.engine.dialect import new

_REPLACE = {None: REPLACE_QUIETEST, True: REPLACE_OLDEST, False: REPLACE_NONE}


def keys_of(voice: Voice) -> tuple[str | None, str | None]:
    """Its `key`, and its catalogue id if that entry has a limit."""
    if voice.superseded:
        return None, None
    key = voice.options.key
    entry = voice.request.entry
    return key, voice.request.name if entry and entry.limit and voice.request.name != key else None


class Limits:
    """Has a row for each key that has a limit, and points voices at those of their keys."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._no_key = pool.no_key
        self.by_key: dict[str, Limit] = {}
        self._rows: dict[Any, KeyRow] = {}

    def set_limit(self, key: str, limit: Limit | None, voices: Iterable[Voice]) -> None:
        """`voices` are all that there are."""
        old = self._rows.pop(key, None)
        self.by_key.pop(key, None)
        if limit is not None:
            self.by_key[key] = limit
            row = self._rows[key] = old or new(KeyRow, started_at=-math.inf, first=NONE, last=NONE)
            row.voices = limit.voices
            row.cooldown = limit.cooldown
            row.replace = _REPLACE[limit.replace]
        if (old is None) != (limit is None):
            for voice in voices:
                if key in (voice.options.key, voice.request.name):
                    self.link(voice)
        self._pool.rate_all()

    def cooldowns(self) -> dict[str, tuple[float, float]]:
        """For each key that is cooling down, the age and the loudness of the start that began it."""
        now = self._pool.row.game_time
        cooling = {key: row for key, row in self._rows.items() if now - row.started_at < row.cooldown}
        return {key: (now - row.started_at, row.started_loudness) for key, row in cooling.items()}

    def set_cooldowns(self, cooldowns: Mapping[str, tuple[float, float]]) -> None:
        """Any other key's is over."""
        for key, row in self._rows.items():
            age, row.started_loudness = cooldowns.get(key, (math.inf, 0.0))
            row.started_at = self._pool.row.game_time - age

    def link(self, voice: Voice) -> None:
        first, second = keys_of(voice)
        self._pool.set_keys(voice.handle, self._rows.get(first, self._no_key), self._rows.get(second, self._no_key))
