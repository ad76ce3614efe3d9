"""Checking a Sound's fields, and keeping the last good value of each."""

import contextlib
from collections.abc import Mapping
from typing import Any

from ecs_audio.options import DEFAULTS, OPTION_TYPES, Name, Seconds, checked, parse_options
from ecs_audio.world.playback import CONTROLS, NUMBERS, GoodValues, OnFinish, Playback

_CONTROL_TYPES: dict[str, Any] = {"clip": Name | None, "fade_out": Seconds, "on_finish": OnFinish}


def checked_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The same fields with plain values. Raises ValueError or TypeError, which names the bad one."""
    good = {}
    options = {}
    for name, value in fields.items():
        if name in _CONTROL_TYPES:
            good[name] = checked(name, value, _CONTROL_TYPES[name])
        elif name in CONTROLS:
            good[name] = bool(value)
        else:
            options[name] = value
    parsed = parse_options(options)
    for name in options:
        good[name] = getattr(parsed, name)
    return good


def check(playback: Playback) -> str | None:
    """Takes the good fields into `last_good`, and returns what is wrong with the others."""
    if not playback.unchecked:
        return None
    playback.unchecked = False  # First, so that a write from another thread is not missed.
    fields = playback.fields.copy()
    numbers = playback.last_good.numbers
    try:
        playback.last_good = GoodValues.of(numbers | checked_fields(fields))
    except Exception as error:  # It runs the game's own conversions.
        playback.last_good = GoodValues.of(numbers | _salvage(fields, playback.last_good))
        playback.unchecked = True
        return str(error)
    return None


def _salvage(fields: Mapping[str, Any], last_good: GoodValues) -> dict[str, Any]:
    """Takes each value that is good together with the others, and keeps the last good one in place of the rest."""
    kept = {name: value for name, value in (last_good.options | last_good.controls()).items() if name in fields}
    for name, value in fields.items():
        with contextlib.suppress(Exception):
            kept = checked_fields(kept | {name: value})
    return kept


def good_values(playback: Playback) -> GoodValues:
    check(playback)
    return playback.last_good


def number_problem(sound: Any, names: tuple[str, ...] = NUMBERS) -> str | None:
    """What is wrong with the first bad one of these polled numbers."""
    for name in names:
        try:
            checked(name, getattr(sound, name), OPTION_TYPES[name])
        except ValueError as error:
            return str(error)
        except Exception as error:  # It runs the game's own properties.
            return f"{name} cannot be read: {error!r}"
    return None


def good_number(sound: Any, playback: Playback, name: str) -> float:
    """A polled number if it is good, and otherwise its last good value."""
    last_good = playback.last_good.numbers.get(name, DEFAULTS[name])
    try:
        value = getattr(sound, name)
        return last_good if value is last_good else float(checked(name, value, OPTION_TYPES[name]))
    except Exception:  # It runs the game's own properties.
        return last_good
