"""A world's voices that have no Sound: one-shots at entities, and the fade-outs of Sounds that have gone."""

from collections.abc import Callable, Set
from typing import Any

import esper
import msgspec

from ecs_audio.clips.feed import Fed
from ecs_audio.mixer.voices.capture import Basis
from ecs_audio.mixer.voices.requests import Request
from ecs_audio.mixer.voices.state import UNTOUCHED, Course, Scheduled
from ecs_audio.mixer.voices.voice import Start, Voice
from ecs_audio.options import DEFAULTS, MAX_SECONDS, first_good, given_options, storable
from ecs_audio.world.components import FIELD_TYPES, POLLED_NUMBERS, Disabled
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.emitters import fade_out_of
from ecs_audio.world.resuming import written_to
from ecs_audio.world.saves.blame import blaming
from ecs_audio.world.saves.progress import load_start, load_variation, save_start, save_variation
from ecs_audio.world.saves.schema import SavedVoice
from ecs_audio.world.world_audio import WorldAudio


def save_voices(world: WorldAudio, with_sounds: Set[Voice]) -> list[dict[str, Any]]:
    """All of the world's voices but those that were saved with their Sounds."""
    starts = {}
    for voice in world.scope.voices.values():
        if voice not in with_sounds and (start := _start_of(world, voice)):
            starts[voice] = start
    indices = {voice: index for index, voice in enumerate(starts)}
    saved = []
    for voice, start in starts.items():
        emitter = voice.tag
        replayed = isinstance(emitter, Emitter) and emitter.replays != emitter.playback.replays
        extras = {
            "entity": voice.entity,
            "follows": world.is_following(voice) or None,
            "name": voice.name,
            "after": indices.get(voice.leader) if voice.leader else None,
            "superseded": voice.superseded or replayed or None,
        }
        saved.append(
            {"clip": voice.request.name, "options": _options_of(world, voice), "draw": save_variation(voice.variation)}
            | save_start(start)
            | {name: value for name, value in extras.items() if value is not None}
        )
    return saved


def _start_of(world: WorldAudio, voice: Voice) -> Start | None:
    """None for a voice that has nothing left to play."""
    core = world.core
    options = voice.options
    leader = voice.leader
    fade_out = fade_out_of(voice.tag.sound) if isinstance(voice.tag, Emitter) else None
    if fade_out == 0.0 or type(voice.content) is Fed:
        return None
    numbers = options.x, options.y, options.z, options.gain, options.pitch
    start = core.admission.capture.start_of(voice, Basis(options, numbers, core.voices.is_positioned(voice)))
    state = start.state or UNTOUCHED
    if fade_out is not None:  # Its Sound has gone or stopped, and the next pass would begin this fade.
        state = msgspec.structs.replace(state, stop=Scheduled(0.0, 0.0, fade_out), **_last_writes(world, voice.tag))
    if leader is not None and (leader.scope is not world.scope or leader.tag is not None):
        wait = core.admission.capture.seconds_left(leader)
        if wait > MAX_SECONDS:
            return None
        state = msgspec.structs.replace(state, starts_in=max(wait, state.starts_in or 0.0))
    return msgspec.structs.replace(start, state=None if state == UNTOUCHED else state)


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


def _options_of(world: WorldAudio, voice: Voice) -> dict[str, Any]:
    declared = voice.request.entry.options if voice.request.entry else {}
    values = {name: getattr(voice.options, name) for name in DEFAULTS}
    given = {name: value for name, value in values.items() if value != DEFAULTS[name] or name in declared}
    return storable(given | {"spatial": world.core.voices.is_positioned(voice)})


def resolve_voices(world: WorldAudio, saved: list[SavedVoice]) -> list[Request]:
    """Checks them, and changes nothing."""
    requests = []
    names = set[str | None]()
    for index, voice in enumerate(saved):
        with blaming(f"voices[{index}]"):
            requests.append(world.core.resolver.resolve(voice.clip, given_options(voice.options)))
            if voice.after is not None and voice.after >= index:
                raise ValueError("`after` must be an earlier voice")
            if voice.name is not None and voice.name in names:
                raise ValueError(f"the name {voice.name!r} is there twice")
            names.add(voice.name)
    return requests


def start_voices(
    world: WorldAudio, saved: list[SavedVoice], requests: list[Request], present_id: Callable[[int], int | None]
) -> None:
    admission = world.core.admission
    voices = world.core.voices
    started: dict[int, Voice] = {}
    # Those that are superseded go first, as they count against their keys until they are marked.
    for index in sorted(range(len(saved)), key=lambda index: not saved[index].superseded):
        each = saved[index]
        request = requests[index]
        variation = request.refit(load_variation(each.draw))
        start = load_start(each)
        start = msgspec.structs.replace(start, name=each.name, persistent=start.persistent or request.options.loop)
        entity = present_id(each.entity) if each.entity else None
        loaded = admission.fetch(request, variation)
        voice = admission.start(world.scope, request, variation, loaded, start, entity) if loaded else None
        if voice is None:
            continue
        started[index] = voice
        admission.usage_warnings.started(voice.handle)
        if each.superseded:
            voices.supersede(voice, expendable=True)
        if each.after in started and started[each.after].handle in voices.live:
            voices.follow(voice, started[each.after])
        if each.follows and entity is not None:
            world.follow(voice, entity)
