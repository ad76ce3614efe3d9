"""Making a mixer match a snapshot."""

import json
from collections.abc import Callable

import numpy as np

from ecs_audio.mixer.buses.groups import MASTER
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.saves.groups import prepare_groups
from ecs_audio.mixer.saves.music import MusicRestore
from ecs_audio.mixer.saves.schema import SavedMixer
from ecs_audio.mixer.saves.voices import resolve_voices, start_voices
from ecs_audio.mixer.voices.voice import Scope, Voice
from ecs_audio.save_format import blaming

_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


class MixerRestore:
    """Making one checks the saved state and builds from it, and may raise `SnapshotError`. Only `apply` changes the
    mixer.
    """

    def __init__(self, core: Core, saved: SavedMixer) -> None:
        self._core = core
        self._saved = saved
        self._requests = resolve_voices(core, saved.voices, "voices")
        self._music = MusicRestore(core, saved)
        needed = [request.options.group or MASTER for request in (*self._requests, *self._music.requests)]
        self._restore_groups = prepare_groups(core.groups, {**saved.groups, MASTER: saved.master}, needed)
        with blaming("random.state"):
            self._random = _build_random(saved.random.state)

    def apply(self, scope: Scope, present_id: Callable[[int], int | None]) -> dict[Voice, int]:
        """Replaces the voices of `scope` too. Returns those that should follow an entity, each with that entity.

        `present_id` gives the entity that stands for a saved one, if any does.
        """
        core = self._core
        saved = self._saved
        core.voices.stop_each(scope.voices.values(), 0.0)
        self._restore_groups()
        core.resolver.random = self._random
        core.resolver.last_variants = saved.random.last_variants
        self._music.apply()
        core.voices.captions.remove_ended(lambda _: True)
        followers = start_voices(core, scope, saved.voices, self._requests, present_id)
        core.voices.limits.set_cooldowns({key: (one.age, one.loudness) for key, one in saved.cooldowns.items()})
        return followers


def _build_random(text: str) -> "np.random.Generator":
    state = json.loads(text)
    if state["bit_generator"] not in _GENERATORS:
        raise ValueError(f"its generator is none of {', '.join(_GENERATORS)}")
    generator = getattr(np.random, state["bit_generator"])()
    generator.state = state
    return np.random.Generator(generator)


def knows_clip(core: Core, name: str) -> bool:
    """Whether a name is an id in the mixer's catalogue, or a clip that it has loaded."""
    entry = core.library.entries.get(name)
    return name in core.resolver.catalogue or (entry is not None and entry.content is not None)
