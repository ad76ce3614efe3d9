"""Saving the mixer's own state."""

import json
from collections.abc import Mapping, Set

import numpy as np

from ecs_audio.mixer.core import Core
from ecs_audio.mixer.saves.groups import save_group
from ecs_audio.mixer.saves.music import MusicSaver
from ecs_audio.mixer.saves.schema import SavedCooldown, SavedMixer, SavedRandom
from ecs_audio.mixer.saves.voices import save_voices
from ecs_audio.mixer.voices.voice import Voice


def save_mixer(
    core: Core, positions: bool, voices: Mapping[Voice, float], following: Set[int], last_beat: int
) -> SavedMixer:
    """`positions` adds all that is under way, which includes `voices` and the cooldowns.

    `voices` gives any fade-out that each is about to begin, or 0.
    `following` has the handles of the voices that move with their entities.
    `last_beat` is the serial of the last beat that the world was given.
    """
    groups = sorted(core.groups.by_name.items())
    saved = SavedMixer(
        master=save_group(core.groups, core.groups.master, positions),
        groups={name: save_group(core.groups, group, positions) for name, group in groups if group.parent},
        random=_save_random(core),
        music=None,
    )
    MusicSaver(core, positions).save(saved, last_beat)
    if positions:
        saved.voices = save_voices(core, voices, following)
        saved.cooldowns = {key: SavedCooldown(*start) for key, start in core.voices.limits.cooldowns().items()}
    return saved


def _save_random(core: Core) -> SavedRandom:
    state = core.resolver.random.bit_generator.state
    return SavedRandom(json.dumps(state, default=np.ndarray.tolist), core.resolver.last_variants)
