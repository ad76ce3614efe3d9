"""The states that a game holds."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ecs_audio.clips.mix_tables import STATE_FADE, parse_state
from ecs_audio.mixer.base.guard import Guard, guarded
from ecs_audio.mixer.buses.states import MixStates
from ecs_audio.options import checked, checked_name
from ecs_audio.suggestions import FixedAttributes, suggest


class States(FixedAttributes, Mapping[str, float]):
    """`mixer.states`: the weight of each named change to the mix, such as a pause menu's or low health's.

    `states[name] = weight` is clamped from 0 to 1, and takes a bool. Reading gives what was last written. A name that
    neither the catalogue nor `define` has given raises `KeyError`.
    """

    def __init__(self, guard: Guard, states: MixStates) -> None:
        self._guard = guard
        self._states = states

    def _how_to_change(self, name: str) -> str:
        return f". For a state, write mixer.states[{name!r}]"

    @guarded
    def define(
        self,
        name: str,
        *,
        fade: float = STATE_FADE,
        gain: Mapping[str, float] | None = None,
        pitch: Mapping[str, float] | None = None,
        low_pass: Mapping[str, float] | None = None,
    ) -> None:
        """Says what a state does at a weight of 1: a `gain`, a `pitch` and a `low_pass` cutoff, each by group.

        Its weight takes `fade` seconds to go from 0 to 1. Defining it again replaces all this, and keeps its weight.
        """
        changes = {"gain": gain, "pitch": pitch, "low_pass": low_pass}
        entry = parse_state({"fade": fade} | {key: table for key, table in changes.items() if table is not None})
        self._states.define(checked_name("state", name), entry)

    def weight(self, name: str) -> float:
        """The weight that is heard now, with its fade and any Zone."""
        self._require(name)
        return self._states.weight_of(name)

    def __getitem__(self, name: str) -> float:
        self._require(name)
        return self._states.by_name[name].written

    def __setitem__(self, name: str, weight: float) -> None:
        self._require(name)
        number = float(weight) if isinstance(weight, bool | np.bool_) else checked("weight", weight, float)
        if math.isnan(number):
            raise ValueError(f"the weight of the state {name!r} cannot be nan")
        self._guard.run(self._states.write, name, min(1.0, max(0.0, number)))

    def _require(self, name: str) -> None:
        known = self._states.by_name
        if name not in known:
            hint = suggest(str(name), known) or ". Give it in the catalogue, or by mixer.states.define()"
            raise KeyError(f"there is no state {name!r}{hint}")

    def __contains__(self, name: object) -> bool:
        return name in self._states.by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._states.by_name)

    def __len__(self) -> int:
        return len(self._states.by_name)

    def __repr__(self) -> str:
        return f"States({dict(self)})"
