"""A world's voices that have no Sound: one-shots at entities, and the fade-outs of Sounds that have gone."""

from collections.abc import Set
from typing import Any

import esper

from ecs_audio.mixer.saves.voices import VoiceToSave
from ecs_audio.mixer.voices.state import Course, Scheduled
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import first_good
from ecs_audio.world.components import FIELD_TYPES, POLLED_NUMBERS, Disabled
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.emitters import fade_out_of
from ecs_audio.world.resuming import written_to
from ecs_audio.world.world_audio import WorldAudio


def voices_to_save(world: WorldAudio, with_sounds: Set[Voice]) -> list[VoiceToSave]:
    """All of the world's voices but those that were saved with their Sounds."""
    found = []
    for voice in world.scope.voices.values():
        if voice in with_sounds:
            continue
        emitter = voice.tag
        if not isinstance(emitter, Emitter):
            found.append(VoiceToSave(voice, world.is_following(voice), superseded=False, pending={}))
        elif fade_out := fade_out_of(emitter.sound):
            # Its Sound has gone or stopped, and the next pass would begin this fade.
            pending = {"stop": Scheduled(0.0, 0.0, fade_out), **_last_writes(world, emitter)}
            replayed = emitter.replays != emitter.playback.replays
            found.append(VoiceToSave(voice, world.is_following(voice), replayed, pending))
    return found


def _last_writes(world: WorldAudio, emitter: Any) -> dict[str, Any]:
    """The numbers that the next pass would send, before it stops the voice of a Sound that is still there."""
    if not world.still_has(emitter) or esper.has_component(emitter.entity, Disabled):
        return {}
    written = written_to(emitter.entity, emitter.sound, world.positions)
    sent = world.poller.values(emitter.row)
    numbers = tuple(
        first_good(FIELD_TYPES[name], written[name], old)[0] for name, old in zip(POLLED_NUMBERS, sent, strict=True)
    )
    changes: dict[str, Any] = {} if numbers[:3] == sent[:3] else {"place": numbers[:3]}
    return changes | {name: Course(numbers[at]) for name, at in (("gain", 3), ("pitch", 4)) if numbers[at] != sent[at]}
